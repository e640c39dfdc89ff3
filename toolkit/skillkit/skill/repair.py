"""Repairing the mistakes that make hand-typed frontmatter invalid YAML, although it is clear what was meant.

No repair changes the number of lines, so a line number is right for both the saved and the repaired text.
"""

import re
from collections.abc import Iterator

from skillkit.base import yamltree
from skillkit.base.text import split_lines

_KEY_AND_VALUE = re.compile(r"( *)([\w.-]+):[ \t]+(?=[^\s#])")
_INDICATOR = re.compile(r"""[][{},*%@`"']|[-?:](?!\S)""")  # What YAML takes for syntax at the start of a value.
_LIST_KEYS = ("paths", "globs", "tags", "keywords", "allowed-tools", "disallowed-tools")
# A comma in quotes or in brackets, as in `*.{js,ts}`, doesn't end an item.
_LIST_ITEM = r"""\s*(?:"[^"]*"|'[^']*')\s*(?![^,])|(?:\([^()]*\)|\{[^{}]*\}|[^,])+"""
_FLAT_LIST = r"\[((?:[^][\n]|\[\[?[^][\s,]+\]\]?)*)\](\s*)"  # An item may have brackets too, as in `*.[ch]`.
# These match a repaired line in which the added quotes turned a mistyped list or mapping into text.
_QUOTED_COLLECTIONS = (
    rf'({"|".join(_LIST_KEYS)}):\s+"(\[(?![\w-]+\][\w*.])|- )',  # A list, but not a glob such as `[Mm]akefile`.
    r'metadata:\s+"',  # This key always holds a mapping.
    r'[\w.-]+:\s+"\{\\"',  # A JSON object.
)
_TAB_WIDTHS = (2, 4, 8)
_LOOKS_LIKE_A_KEY = re.compile(r"\s*[a-z][\w-]*:(\s|$)")


def repair(frontmatter: str, tab_width: int = _TAB_WIDTHS[0]) -> tuple[str, list[tuple[int, str]]]:
    """Return the repaired text, and for each repair its line (counted from 0) and what was wrong."""
    lines = split_lines(frontmatter)
    repairs = [*_indent_with_spaces(lines, tab_width), *_quote_values(lines)]
    return "".join(lines), repairs


def is_repair_certain(frontmatter: str) -> bool:
    """Return whether `repair` gives the only thing that the author can have meant, so that it is safe to save.

    A repair is a guess if it turns a mistyped list or mapping into text, or if the nesting depends on a tab's width.
    """
    repaired, repairs = repair(frontmatter)
    lines = split_lines(repaired)
    if any(_is_quoted_collection(lines[number]) for number, _ in repairs):
        return False
    if "\t" not in frontmatter:
        return True
    texts = {repair(frontmatter, width)[0] for width in _TAB_WIDTHS}
    return len({tuple(_list_key_paths(yamltree.unwrap(yamltree.parse(text)))) for text in texts if _parses(text)}) == 1


def _is_quoted_collection(line: str) -> bool:
    return any(re.match(pattern, line.lstrip()) for pattern in _QUOTED_COLLECTIONS)


def _list_key_paths(value: object, above: str = "") -> Iterator[str]:
    """Yield the path of every key in a parsed value, such as `.metadata.version`."""
    if isinstance(value, list):
        for item in value:
            yield from _list_key_paths(item, above)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield f"{above}.{key}"
            yield from _list_key_paths(inner, f"{above}.{key}")


def _indent_with_spaces(lines: list[str], tab_width: int) -> Iterator[tuple[int, str]]:
    """Replace tabs in the indents of `lines`, in place, and yield each repair."""
    block_indent = None  # Inside a block scalar, a tab after the indent is content.
    for number, line in enumerate(lines):
        content = line.lstrip(" \t")
        indent = line[: len(line) - len(content)]
        if block_indent is not None and (not content.strip() or indent.startswith(" " * (block_indent + 1))):
            continue
        if "\t" in indent:
            indent = indent.replace("\t", " " * tab_width)
            lines[number] = indent + content
            yield number, "YAML is indented with spaces, and this line has a tab"
        block_indent = len(indent) if re.search(r":\s+[|>][+-]?\s*$", content) else None


def _quote_values(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Put quotes around the values in `lines` that don't parse without them, in place, and yield each repair."""
    first = 0
    while first < len(lines):
        match = _KEY_AND_VALUE.match(lines[first])
        if not match:
            first += 1
            continue
        last = _find_end_of_value(lines, first, len(match[1]))
        entry = "".join(lines[first:last])
        continues_with_key = any(map(_LOOKS_LIKE_A_KEY.match, lines[first + 1 : last]))
        if not continues_with_key and not _parses(entry) and (repair := _repair_value(match[2], entry[match.end() :])):
            value, problem = repair
            lines[first:last] = split_lines(match[0] + value)
            yield first, f"the value of {match[2]} {problem}"
        first = last


def _repair_value(key: str, value: str) -> tuple[str, str] | None:
    """Return a value with the quotes that it lacks, and what was wrong with it. Return None if that is unclear."""
    if key in _LIST_KEYS and (quoted := _quote_items(value)):
        return quoted, "has items that need quotes"
    if quoted := _quote(value):
        if _is_quoted_collection(f"{key}: {quoted}"):
            return quoted, "is not a valid list or mapping"
        indicator = _INDICATOR.match(value)
        culprit = f"starts with {indicator[0]}" if indicator else "contains a colon"
        return quoted, f"{culprit}, so it needs quotes"
    return None


def _find_end_of_value(lines: list[str], first: int, indent: int) -> int:
    end = first + 1
    for number in range(first + 1, len(lines)):
        if lines[number].strip():
            if not lines[number].startswith(" " * (indent + 1)):
                break
            end = number + 1
    return end


def _parses(entry: str) -> bool:
    try:
        yamltree.parse(entry)
    except yamltree.YamlError:
        return False
    return True


def _quote_items(value: str) -> str | None:
    """Return a list such as `[*.py, *.pyi]` with each item in quotes, or None if it is not a flat list on one line."""
    match = re.fullmatch(_FLAT_LIST, value)
    if match is None:
        return None
    items = filter(None, (item.strip() for item in re.findall(_LIST_ITEM, match[1])))
    quoted = "[" + ", ".join(item if item[0] in "\"'" else yamltree.quote_scalar(item) for item in items) + "]"
    return quoted + match[2] if _parses(quoted) else None


def _quote(value: str) -> str | None:
    """Return `value` in double quotes, or None if the author may have meant something other than plain text."""
    comment = re.search(r"\s#\s", value)
    text = value[: comment.start() if comment else None].rstrip()
    rest, opener = value[len(text) :], text[0]
    meant_as_yaml = (
        opener in "|>&!"
        or (opener == "*" and not re.search(r"\s", text))
        or (opener in "\"'" and (text.count(opener) % 2 == 1 or text.endswith(opener)))
        or (opener in "[{" and text.count(opener) != text.count("]" if opener == "[" else "}"))
    )
    may_be_cut_short = comment and " " in text and not text.endswith(".")
    if meant_as_yaml or may_be_cut_short or rest.count("\n") > 1:
        return None
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' + rest
