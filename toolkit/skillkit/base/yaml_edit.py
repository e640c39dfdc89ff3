"""Editing YAML in place, so that comments, layout and line ends stay as people wrote them.

A `path` is the keys and list positions that lead to a value, such as `("metadata", "version")`. A new value is given
as one line of YAML, which `yamltree.format_scalar` and `yamltree.quote_scalar` make from text.

`set_value`, `delete_key` and `append_item` parse their result again. They raise `YamlError` unless it differs from
the original in exactly the way that was asked for, which protects files with aliases or an unusual layout.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from skillkit.base.text import detect_newline, splice, split_lines
from skillkit.base.yamltree import Items, Node, Scalar, Table, YamlError, parse, unwrap

KeyPath: TypeAlias = Sequence[str | int]

_INDENT = "  "


class _HeldValue(NamedTuple):
    """A value and the mapping or list that holds it. An item of a list has no `key`."""

    parent: Table | Items
    key: Scalar | None
    value: Node


def set_value(text: str, path: KeyPath, written: str) -> str:
    """Return `text` with the value at `path` set. A missing key is added, along with any missing keys above it."""
    root = parse(text)
    entries = _follow_path(root, path)
    if len(entries) == len(path):
        edited = _replace_value(text, entries[-1], written)
    else:
        edited = _add_keys(text, root, entries, [str(key) for key in path[len(entries) :]], written)
    return _verify(edited, _set_in_data(unwrap(root), path, _parse_value(written)))


def delete_key(text: str, path: Sequence[str]) -> str:
    """Return `text` without the key at `path`. A missing key is no error.

    If the key is the only one in a nested mapping, that mapping is deleted too.
    """
    root = parse(text)
    entries = _follow_path(root, path)
    if len(entries) < len(path):
        return text
    parent, key, value = entries[-1]
    assert isinstance(parent, Table)
    assert key is not None
    if len(parent.pairs) == 1 and len(path) > 1:
        return delete_key(text, path[:-1])
    edited = _delete_flow_pair(text, parent, key, value) if parent.flow else _delete_block_pair(text, key, value)
    remaining = {name: item for name, item in unwrap(parent).items() if name != key.text}
    return _verify(edited, _set_in_data(unwrap(root), path[:-1], remaining))


def append_item(text: str, path: KeyPath, item: str | Mapping[str, str]) -> str:
    """Return `text` with `item` at the end of the list at `path`. A missing list is created.

    `item` is one line of YAML, or a mapping from keys to such lines, which is laid out to suit the list.
    """
    existing = find_node(text, path)
    if existing is None or (isinstance(existing, Scalar) and existing.kind == "null"):
        text = set_value(text, path, "[]")
    root = parse(text)
    entries = _follow_path(root, path)
    if len(entries) < len(path):
        raise YamlError(1, f"{path[-1]} is set only through a merge key")
    parent, key, listed = entries[-1]
    if not isinstance(listed, Items):
        raise YamlError(listed.line, f"{path[-1]} is not a list")

    on_one_line = item if isinstance(item, str) else format_flow_mapping(item)
    if not _is_flow(text, listed):
        edited = _insert_lines(text, listed.end, _format_block_item(item, _indent_to(text, listed.start)))
    elif listed.items:
        end = listed.items[-1].end
        edited = splice(text, [(end, end, f", {on_one_line}")])
    elif isinstance(item, str) or key is None or _is_flow(text, parent):
        edited = replace_node(text, listed, f"[{on_one_line}]")
    else:
        # A list of mappings is easier to read as a block, so the empty brackets go.
        edited = _insert_lines(text, listed.end, _format_block_item(item, _indent_to(text, key.start) + _INDENT))
        edited = splice(edited, [(len(text[: listed.start].rstrip(" ")), listed.end, "")])
    return _verify(edited, _set_in_data(unwrap(root), path, [*unwrap(listed), _parse_value(on_one_line)]))


def copy_items(text: str, other: str, path: KeyPath, positions: Sequence[int]) -> str:
    """Copy the items at `positions` from the list at `path` in `other` to the end of the same list in `text`.

    Returns the new text. Each item brings the comments above it. Nothing is copied unless both lists are written as
    blocks, so the caller must check the result.
    """
    ours, theirs = _follow_path(parse(text), path), _follow_path(parse(other), path)
    if not (len(ours) == len(theirs) == len(path)):
        return text
    target, (_, key, source) = ours[-1].value, theirs[-1]
    if not (key and isinstance(target, Items) and isinstance(source, Items)):
        return text
    if _is_flow(text, target) or _is_flow(other, source):
        return text
    spans = list(pairwise(_find_next_line_start(other, node.end) for node in (key, *source.items)))
    lines = [line.rstrip("\r\n") for position in positions for line in split_lines(other[slice(*spans[position])])]
    our_indent, their_indent = _indent_to(text, target.start), _indent_to(other, source.start)
    return _insert_lines(text, target.end, [our_indent + line.removeprefix(their_indent) for line in lines])


def replace_node(text: str, node: Node, written: str) -> str:
    """Return `text` with one node replaced, for a caller that has parsed it already. The result is not checked."""
    return splice(text, [(node.start, _find_content_end(text, node), written)])


def find_node(text: str, path: KeyPath) -> Node | None:
    """Return the value that is written at `path`, or None."""
    entries = _follow_path(parse(text), path)
    return entries[-1].value if len(entries) == len(path) else None


def format_flow_mapping(fields: Mapping[str, str]) -> str:
    """Return a mapping on one line, as in `{source: x, version: "^1"}`. The values must be YAML already."""
    return "{" + ", ".join(f"{key}: {written}" for key, written in fields.items()) + "}"


def _follow_path(node: Node | None, path: KeyPath) -> list[_HeldValue]:
    """Return the YAML entry for each key or index in `path`, stopping at the first that doesn't exist."""
    entries = []
    for step in path:
        if isinstance(node, Table) and (pair := next((pair for pair in node.pairs if pair[0].text == step), None)):
            entries.append(_HeldValue(node, *pair))
        elif isinstance(node, Items) and isinstance(step, int) and step < len(node.items):
            entries.append(_HeldValue(node, None, node.items[step]))
        else:
            break
        node = entries[-1].value
    return entries


def _replace_value(text: str, entry: _HeldValue, written: str) -> str:
    """Replace an entry's value. Comments among the lines of the old value move above the entry."""
    _, key, value = entry
    start, end = value.start, _find_content_end(text, value)
    is_block = not isinstance(value, Scalar) and not _is_flow(text, value)
    if key and (is_block or start == end):
        start, written = key.end, f": {written}"
    line_start = _find_line_start(text, (key or value).start)
    return splice(text, [(line_start, line_start, _format_comments(text, value, start)), (start, end, written)])


def _add_keys(text: str, root: Node | None, entries: Sequence[_HeldValue], keys: Sequence[str], written: str) -> str:
    """Add `keys`, each inside the one before, below the last of the existing `entries`."""
    parent = entries[-1].value if entries else root
    if isinstance(parent, Table) and parent.flow:
        pair = ": {".join(keys) + f": {written}" + "}" * (len(keys) - 1)
        start = text.index("{", parent.start) + 1
        return splice(text, [(start, start, f"{pair}, " if parent.pairs else pair)])

    if isinstance(parent, Table):
        indent, end = _indent_to(text, parent.pairs[0][0].start), parent.end
    elif parent is None:
        indent, end = "", len(text)
    elif parent.start == parent.end and entries and (key := entries[-1].key):
        indent, end = _indent_to(text, key.start) + _INDENT, parent.end
    else:
        raise YamlError(parent.line, f"{keys[0]} can't be added to a value that is not a mapping")
    if not entries:
        # A top-level key goes below any closing comments, but above the `...` that may end a document.
        document_end = re.search(r"(?m)^\.\.\.\s*\Z", text)
        end = document_end.start() if document_end else len(text)
    lines = [f"{indent}{_INDENT * depth}{name}:" for depth, name in enumerate(keys)]
    return _insert_lines(text, end, [*lines[:-1], f"{lines[-1]} {written}"])


def _delete_block_pair(text: str, key: Scalar, value: Node) -> str:
    """Delete the lines of a key, and leave the comments that were on them."""
    start, end = _find_line_start(text, key.start), _find_content_end(text, value)
    next_line = _find_next_line_start(text, end)
    last_comment = text[end:next_line].lstrip()
    kept = _format_comments(text, value, key.end) + (last_comment and text[start : key.start] + last_comment)
    return splice(text, [(start, next_line, kept)])


def _delete_flow_pair(text: str, table: Table, key: Scalar, value: Node) -> str:
    """Delete a key from between braces, with the comma that separates it from a neighbour."""
    position = table.pairs.index((key, value))
    if position > 0:
        return splice(text, [(table.pairs[position - 1][1].end, value.end, "")])
    return splice(text, [(key.start, table.pairs[1][0].start if len(table.pairs) > 1 else value.end, "")])


def _format_block_item(item: str | Mapping[str, str], indent: str) -> list[str]:
    first, *others = [item] if isinstance(item, str) else [f"{key}: {written}" for key, written in item.items()]
    return [f"{indent}- {first}", *(f"{indent}  {line}" for line in others)]


def _format_comments(text: str, value: Node, start: int) -> str:
    """Return the comments between `start` and the end of `value` as whole lines, indented like the line of `start`."""
    # A `#` inside a scalar is no comment, so only the gaps between the scalars are searched.
    edges = [start, *(edge for scalar in _list_scalars(value) for edge in (scalar.start, scalar.end)), value.end]
    gaps = (text[gap_start:gap_end] for gap_start, gap_end in zip(edges[::2], edges[1::2], strict=True))
    line = text[_find_line_start(text, start) : start]
    indent = line[: len(line) - len(line.lstrip(" "))]
    return "".join(indent + comment + detect_newline(text) for gap in gaps for comment in re.findall(r"#[^\r\n]*", gap))


def _list_scalars(node: Node) -> Iterator[Scalar]:
    if isinstance(node, Scalar):
        yield node
        return
    for child in node.items if isinstance(node, Items) else (each for pair in node.pairs for each in pair):
        yield from _list_scalars(child)


def _insert_lines(text: str, end: int, lines: Sequence[str]) -> str:
    """Insert whole lines below a piece of text that ends at the offset `end`, starting on the next line."""
    offset, newline = _find_next_line_start(text, end), detect_newline(text)
    missing_newline = newline if offset and text[offset - 1] != "\n" else ""
    return splice(text, [(offset, offset, missing_newline + "".join(line + newline for line in lines))])


def _is_flow(text: str, node: Table | Items) -> bool:
    """Return whether a mapping is written in braces, or a list in brackets."""
    return node.flow if isinstance(node, Table) else text[node.start] == "["


def _find_content_end(text: str, node: Node) -> int:
    """Return the offset just after a node's text. Unlike `node.end`, this leaves out a block scalar's line end."""
    return node.start + len(text[node.start : node.end].rstrip())


def _find_line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def _find_next_line_start(text: str, end: int) -> int:
    """Return the first offset at or after `end` where a line starts, or else the length of the text."""
    return end and (text.find("\n", end - 1) + 1 or len(text))


def _indent_to(text: str, offset: int) -> str:
    """Return the spaces that indent a new line to the column of `offset`."""
    return " " * (offset - _find_line_start(text, offset))


def _parse_value(written: str) -> Any:
    return unwrap(parse(f"value: {written}"))["value"]


def _set_in_data(data: Any, path: KeyPath, value: Any) -> Any:
    """Return plain lists and dicts with the value at `path` set. This is what the edited text must parse to."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(data, list) and isinstance(step, int):
        return [*data[:step], _set_in_data(data[step], rest, value), *data[step + 1 :]]
    mapping = data if isinstance(data, dict) else {}
    return {**mapping, step: _set_in_data(mapping.get(step), rest, value)}


def _verify(edited: str, expected: Any) -> str:
    if (unwrap(parse(edited)) or {}) != expected:
        raise YamlError(1, "the edit would change other values too")
    return edited
