"""YAML as nodes that remember their position and how they were written.

Scalars stay text, so `1.10` and `off` are never silently read as a number and a boolean.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, TypeAlias

import yaml

from skillkit.base import limits
from skillkit.base.frozen import frozen
from skillkit.base.text import find_line_number

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", _STANDARD_TAG + "str"}
_KNOWN_TAGS = {None, *_TEXT_TAGS} | {_STANDARD_TAG + tag for tag in ("int", "float", "bool", "null", "map", "seq")}
_NOT_IN_YAML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]"
_COMMON_MISTAKES = (
    (
        r"(?m)^ *+(?:[\w.-]++:|-)?\xa0",
        "there is a no-break space (U+00A0) where YAML needs a plain space",
        "type a plain space",
    ),
    (r"(?m)^\ufeff", "the line starts with an invisible byte-order mark (U+FEFF)", "delete that character"),
    (r"(?m)^ *+[\w-]++:(?!//)\S", "a space is missing after the colon", "write it as key: value"),
    (r'(?m)^ *+[\w-]++: +"[^"\\\n]*+\\(?!")', "in double quotes, a backslash starts an escape", "use single quotes"),
    (r"(?m)^ *+[\w-]++: +'[^'\n]*+'\w", "in single quotes, an apostrophe ends the text", "use double quotes"),
)
_GENERAL_HINT = "indent with spaces, and quote values that start with a symbol or have a colon"
_NEEDS_ESCAPE = r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"


class YamlError(ValueError):
    def __init__(self, line: int, message: str, hint: str = _GENERAL_HINT) -> None:
        super().__init__(message)
        self.line = line
        self.hint = hint


class YamlLimitError(YamlError):
    """The YAML may be valid, but reading it would cost too much."""


@frozen
class Scalar:
    """A single value. `start` and `end` are offsets in the text.

    `plain` means that the value has no quotes, is not a block scalar, and has no tag that marks it as text.
    """

    line: int
    start: int
    end: int
    text: str
    plain: bool

    @property
    def kind(self) -> str:
        """The type that a YAML 1.1 parser gives the value: str, int, float, bool, null or timestamp."""
        return _infer_kind(self.text) if self.plain else "str"


@frozen
class Items:
    """A YAML list."""

    line: int
    start: int
    end: int
    items: tuple["Node", ...]


@frozen
class Table:
    """A YAML mapping. `flow` means that it is written in braces."""

    line: int
    start: int
    end: int
    pairs: tuple[tuple[Scalar, "Node"], ...]
    flow: bool

    def list_entries(self) -> Iterator[tuple[Scalar, "Node"]]:
        """Yield the pairs as written, and then those that a `<<` merge key brings in."""
        merged: list[Node] = []
        for key, value in self.pairs:
            if key.text == "<<":
                merged += list(value.items) if isinstance(value, Items) else [value]
            else:
                yield key, value
        for table in merged:
            if isinstance(table, Table):
                yield from table.list_entries()

    def get(self, name: str) -> "Node | None":
        is_merged = False
        for key, value in self.pairs:
            if key.text == name:
                return value
            is_merged = is_merged or key.text == "<<"
        return next((value for key, value in self.list_entries() if key.text == name), None) if is_merged else None


Node: TypeAlias = Scalar | Items | Table


def parse(text: str, start: int = 0, end: int | None = None) -> Node | None:
    """Parse one document from a slice of `text`. Lines and offsets refer to the whole text."""
    source, first_line = text[start:end], find_line_number(text, start)
    if len(source[: limits.YAML_BYTES + 1].encode(errors="replace")) > limits.YAML_BYTES:
        raise YamlLimitError(first_line, f"the YAML is over the limit of {limits.format_size(limits.YAML_BYTES)}")
    if not source.replace("\n", "").isprintable() and (control := re.search(_NOT_IN_YAML, source)):
        line = find_line_number(text, start + control.start())
        raise YamlError(line, f"the control character {control[0]!a} is not allowed", "delete that character")
    if source.startswith("\ufeff"):  # libyaml skips it without counting it, which would shift every offset.
        raise YamlError(first_line, "a stray byte-order mark is not allowed")
    try:
        return _Composer(source, start, first_line).compose_document()
    except yaml.MarkedYAMLError as error:
        unclosed = error.context in ("while scanning a quoted scalar", "while scanning a simple key")
        mark = error.context_mark if unclosed else error.problem_mark
        offset = min(mark.index if mark else 0, max(len(source) - 1, 0))
        # Some builds of libyaml read ahead, and hit their own depth limit before ours.
        if "maximum nesting depth" in (error.problem or ""):
            raise _make_depth_error(find_line_number(text, start + offset)) from None
        problem = " ".join(filter(None, (error.problem, error.context)))
        raise YamlError(find_line_number(text, start + offset), problem) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise YamlError(first_line, str(error)) from None


def _make_depth_error(line: int) -> YamlLimitError:
    return YamlLimitError(line, f"the YAML nesting is over the limit of {limits.YAML_DEPTH} levels")


class _Composer:
    """Builds nodes from parser events, counting what aliases would expand to."""

    def __init__(self, source: str, offset: int, first_line: int) -> None:
        self._next = _Loader(source).get_event
        self._offset = offset
        self._first_line = first_line
        self._line_ends = [match.start() for match in re.finditer("\n", source)]
        # Each anchor's node, with the number of nodes, characters and levels that an alias of it adds.
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}
        self._nodes = self._chars = self._deepest = 0

    def compose_document(self) -> Node | None:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        node = self._compose_node(self._next(), 0)
        self._next()
        if not isinstance(event := self._next(), yaml.StreamEndEvent):
            raise YamlError(self._find_line(event), "a second YAML document starts here")
        return None if isinstance(node, Scalar) and node.kind == "null" else node

    def _find_line(self, event: Any) -> int:
        """Return an event's line, counting only LF.

        The parser's own count also includes a lone CR, U+0085, U+2028 and U+2029.
        """
        return self._first_line + bisect_left(self._line_ends, event.start_mark.index)

    def _compose_node(self, event: Any, depth: int) -> Node:
        line = self._find_line(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise YamlError(line, f"the alias *{event.anchor} has no anchor before it")
            node, nodes, chars, height = self._anchors[event.anchor]
            self._count(line, nodes, chars, depth + height)
            return node
        if event.tag not in _KNOWN_TAGS:
            raise YamlError(line, f"the tag {event.tag} is not supported")
        nodes_before, chars_before = self._nodes, self._chars
        start, end = self._offset + event.start_mark.index, self._offset + event.end_mark.index
        if isinstance(event, yaml.ScalarEvent):
            self._count(line, 1, len(event.value), depth)
            node = Scalar(line, start, end, event.value, not event.style and event.tag not in _TEXT_TAGS)
        else:
            node = self._compose_collection(event, line, depth)
        if event.anchor:
            nodes, chars = self._nodes - nodes_before, self._chars - chars_before
            self._anchors[event.anchor] = node, nodes, chars, self._deepest - depth
        return node

    def _compose_collection(self, event: Any, line: int, depth: int) -> Node:
        start = self._offset + event.start_mark.index
        self._count(line, 1, 0, depth)
        children = []
        while not isinstance(child := self._next(), yaml.CollectionEndEvent):
            children.append(self._compose_node(child, depth + 1))
        closing: Any = child.end_mark
        end = self._offset + closing.index if event.flow_style else max([start] + [each.end for each in children])
        if isinstance(event, yaml.SequenceStartEvent):
            return Items(line, start, end, tuple(children))
        pairs = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                raise YamlError(key.line, "a key must be plain text; quote a value that starts with {")
            pairs.append((key, value))
        return Table(line, start, end, tuple(pairs), bool(event.flow_style))

    def _count(self, line: int, nodes: int, chars: int, depth: int) -> None:
        self._nodes += nodes
        self._chars += chars
        if depth > self._deepest:
            self._deepest = depth
            if depth > limits.YAML_DEPTH:
                raise _make_depth_error(line)
        if self._nodes > limits.YAML_NODES or self._chars > limits.YAML_EXPANDED_CHARS:
            limit = f"{limits.YAML_NODES:,} values or {limits.format_size(limits.YAML_EXPANDED_CHARS)}"
            raise YamlLimitError(line, f"the YAML, with its aliases expanded, is over the limit of {limit}")


def _infer_kind(text: str) -> str:
    for tag, pattern in yaml.resolver.Resolver.yaml_implicit_resolvers.get(text[:1], ()):
        if pattern.match(text):
            kind: str = tag.removeprefix(_STANDARD_TAG)
            return kind if kind in ("int", "float", "bool", "null", "timestamp") else "str"
    return "str"


def explain(error: YamlError, text: str, start: int = 0, end: int | None = None) -> tuple[int, str, str]:
    """Return the line, cause and hint for an error.

    Common typing mistakes are named, since YAML's own messages don't do that.
    """
    for pattern, cause, hint in _COMMON_MISTAKES:
        if match := re.compile(pattern).search(text, start, end or len(text)):
            line = find_line_number(text, match.start())
            if abs(line - error.line) <= 1:
                return line, cause, hint
    return error.line, str(error), error.hint


def find_repeated_keys(node: Node | None) -> Iterator[tuple[Scalar, Scalar]]:
    """Yield each key that appears again in its mapping, together with its first occurrence."""
    if isinstance(node, Items):
        for item in node.items:
            yield from find_repeated_keys(item)
    elif isinstance(node, Table):
        seen: dict[str, Scalar] = {}
        for key, value in node.pairs:
            if key.text in seen:
                yield key, seen[key.text]
            seen.setdefault(key.text, key)
            if not isinstance(value, Scalar):
                yield from find_repeated_keys(value)


def unwrap(node: Node | None) -> Any:
    """Return a node as plain lists, dicts and strings, for comparing values whatever their layout."""
    if isinstance(node, Items):
        return [unwrap(item) for item in node.items]
    if isinstance(node, Table):
        return {key.text: unwrap(value) for key, value in reversed(list(node.list_entries()))}
    return node.text if node else None


def quote_scalar(text: str) -> str:
    """Return a double-quoted scalar that every YAML reader takes for exactly `text`."""
    return re.sub(_NEEDS_ESCAPE, lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))


def format_scalar(text: str) -> str:
    """Return `text` as a YAML scalar. It is quoted, unless it is ASCII words or a path that YAML reads as text."""
    simple = re.fullmatch(r"[A-Za-z_./][\w./-]*( [\w./-]+)*", text, re.ASCII)
    return text if simple and _infer_kind(text) == "str" else quote_scalar(text)
