"""Merging frontmatter key by key, keeping comments and order.

A line merge would make `description` and `version` clash just because they are neighbours.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from skillkit.base import yamltree
from skillkit.base.text import split_lines
from skillkit.base.yamltree import Node, Table, unwrap
from skillkit.merge.conflicts import Clash, Piece, Resolver, both_changed, changed_side
from skillkit.merge.lines import is_clean, merge_lines
from skillkit.merge.values import is_merge_of, value_of


@dataclass(frozen=True, slots=True)
class _Entry:
    """A key's own lines, and the comments and blank lines above them."""

    comments: str
    text: str
    value: Any


@dataclass(frozen=True, slots=True)
class _Block:
    """A YAML mapping cut into its entries. `tail` is the comments after the last."""

    entries: dict[str, _Entry]
    tail: str
    indent: int


def merge_frontmatter(base: str, ours: str, theirs: str, resolver: Resolver) -> str:
    """Merge YAML mappings whose lines end in LF. The result's value is checked against the values of the three."""
    if not both_changed(base, ours, theirs):
        return changed_side(base, ours, theirs)
    old, mine, other = value_of(base), value_of(ours), value_of(theirs)
    if mine is None or other is None:
        return resolver.join(merge_lines(base, ours, theirs))
    merged = resolver.join(merge_lines(base, ours, theirs) if old is None else _merge_mappings(base, ours, theirs))
    if resolver.has_markers:
        return merged
    value = value_of(merged)
    if value is not None and (old is None or is_merge_of(value, old, mine, other, chosen=bool(resolver.clashes))):
        return merged
    return resolver.start_over(ours, theirs, "merging would give the frontmatter a value that neither side wrote")


def with_missing_keys(ours: str, theirs: str) -> str:
    """`ours` plus the keys, at any depth, that only `theirs` has."""
    mine, others = _cut(ours), _cut(theirs)
    if mine is None or others is None:
        return ours
    parts = []
    for key in _order(mine.entries, others.entries):
        entry, other = mine.entries.get(key), others.entries.get(key)
        if entry is None and other:
            parts.append(_indented(other.comments + other.text, mine.indent - others.indent))
        elif entry and other and isinstance(other.value, dict) and (inner := _split_nested(entry)):
            missing = not isinstance(entry.value, dict) or other.value.keys() - entry.value.keys()
            added = with_missing_keys(inner[1], (_split_nested(other) or inner)[1])
            parts.append(entry.comments + (inner[0] + added if missing else entry.text))
        elif entry:
            parts.append(entry.comments + entry.text)
    return "".join(parts) + mine.tail


def _merge_mappings(base: str, ours: str, theirs: str) -> list[Piece]:
    if not both_changed(base, ours, theirs):
        return [changed_side(base, ours, theirs)]
    old, mine, other = _cut(base), _cut(ours), _cut(theirs)
    if old and mine and other:
        return list(_merge_blocks(old, mine, other))
    return _merge_values_by_line(base, ours, theirs)


def _merge_values_by_line(base: str, ours: str, theirs: str) -> list[Piece]:
    """For a list, or a mapping that can't be cut into keys. Unlike git, this takes edits to neighbouring lines."""
    pieces = merge_lines(base, ours, theirs)
    if is_clean(pieces) or not base.count("\n") == ours.count("\n") == theirs.count("\n"):
        return pieces
    rows = list(zip(split_lines(base), split_lines(ours), split_lines(theirs), strict=True))
    return pieces if any(both_changed(*row) for row in rows) else [changed_side(*row) for row in rows]


def _merge_blocks(base: _Block, ours: _Block, theirs: _Block) -> Iterator[Piece]:
    indent = _merged_indent(base, ours, theirs)
    for key in _merged_order(base, ours, theirs):
        old, mine, other = (_at_indent(block.entries.get(key), indent - block.indent) for block in (base, ours, theirs))
        if mine and other:
            yield from _comments(old.comments if old else "", mine.comments, other.comments)
            yield from _merge_entry(old, mine, other)
        elif kept := mine or other:
            if old is None:
                yield kept.comments + kept.text
            elif kept.value != old.value or (kept is mine and kept.text != old.text):
                yield kept.comments
                reason = "one side changed a key that the other deleted"
                yield Clash(mine.text if mine else "", other.text if other else "", reason)
            elif kept.comments != old.comments:
                yield kept.comments
    yield from _comments(base.tail, ours.tail, theirs.tail)


def _merged_indent(base: _Block, ours: _Block, theirs: _Block) -> int:
    """Ours, unless only they changed it. A block without keys has no indent of its own."""
    if not theirs.entries:
        return ours.indent
    if not ours.entries:
        return theirs.indent
    return changed_side(base.indent, ours.indent, theirs.indent) if base.entries else ours.indent


def _merged_order(base: _Block, ours: _Block, theirs: _Block) -> list[str]:
    """Ours, unless only they changed it."""
    if _is_reordered(base, theirs) and not _is_reordered(base, ours):
        return _order(theirs.entries, ours.entries)
    return _order(ours.entries, theirs.entries)


def _is_reordered(base: _Block, side: _Block) -> bool:
    return [key for key in base.entries if key in side.entries] != [key for key in side.entries if key in base.entries]


def _merge_entry(old: _Entry | None, mine: _Entry, other: _Entry) -> Iterable[Piece]:
    if mine.text == other.text or (old and other.text == old.text):
        return [mine.text]
    if old and mine.text == old.text:
        return [other.text]
    nested = [_split_nested(old) if old else ("", ""), _split_nested(mine), _split_nested(other)]
    if nested[0] and nested[1] and nested[2]:
        head = nested[2][0] if nested[1][0] == nested[0][0] else nested[1][0]
        return [head, *_merge_mappings(nested[0][1], nested[1][1], nested[2][1])]
    if mine.value == other.value or (old and other.value == old.value):
        return [mine.text]
    if old and mine.value == old.value:
        # We only changed its layout or its comment, which moves above their new value.
        comment = _trailing_comment(mine)
        return [comment if comment.strip() not in other.text + old.text else "", other.text]
    if old and all(isinstance(entry.value, list) for entry in (old, mine, other)):
        pieces = _merge_values_by_line(old.text, mine.text, other.text)
        if all(isinstance(piece, str) or piece.allows_both for piece in pieces):
            return pieces
    return [Clash(mine.text, other.text, "both sides changed the same key")]


def _comments(base: str, ours: str, theirs: str) -> Iterator[str]:
    """Merge comments. They never conflict, since those of both sides are kept."""
    for piece in merge_lines(base, ours, theirs):
        yield piece if isinstance(piece, str) else piece.ours + piece.theirs


def _order(ours: Iterable[str], theirs: Iterable[str]) -> list[str]:
    """Our keys in our order, and each new one of theirs after the key that it follows on their side."""
    order = list(ours)
    position = 0
    for key in theirs:
        if key not in order:
            order.insert(position, key)
        position = order.index(key) + 1
    return order


def _parse(text: str) -> Node | None:
    root = yamltree.parse(text)
    if any(yamltree.repeated_keys(root)):
        raise yamltree.YamlError(1, "a key is repeated")
    return root


def _cut(text: str) -> _Block | None:
    try:
        root = _parse(text)
    except yamltree.YamlError:
        return None
    if root is None:
        return _Block({}, text, 0)
    if not isinstance(root, Table) or root.flow:
        return None
    entries, done = {}, 0
    for key, value in root.pairs:
        start = text.rfind("\n", 0, key.start) + 1
        if start < done or value.start < key.end:  # An alias, whose text lies elsewhere.
            return None
        end = text.find("\n", max(key.end, value.end - 1)) + 1 or len(text)
        if not _stands_alone(text[start:end]):
            return None
        entries[key.text] = _Entry(text[done:start], text[start:end], unwrap(value))
        done = end
    return _Block(entries, text[done:], root.start - text.rfind("\n", 0, root.start) - 1)


def _stands_alone(entry: str) -> bool:
    """Whether an entry parses by itself. It doesn't if it holds an alias, or if its key starts on an earlier line."""
    try:
        root = yamltree.parse(entry)
    except yamltree.YamlError:
        return False
    return isinstance(root, Table) and len(root.pairs) == 1


def _split_nested(entry: _Entry) -> tuple[str, str] | None:
    """A key that holds a mapping, or nothing, as its own line and the mapping's lines."""
    root = yamltree.parse(entry.text)
    assert isinstance(root, Table)
    key, value = root.pairs[0]
    head, _, rest = entry.text.partition("\n")
    if isinstance(value, Table) and value.flow:
        indent = " " * (key.start + 2)
        rows = [f"{indent}{entry.text[k.start : k.end]}: {entry.text[v.start : v.end]}\n" for k, v in value.pairs]
        return f"{entry.text[: key.end]}:{entry.text[value.end :]}", "".join(rows)
    return (head + "\n", rest) if isinstance(value, Table) or value.start == value.end else None


def _trailing_comment(entry: _Entry) -> str:
    root = yamltree.parse(entry.text)
    comment = entry.text[root.end :].strip() if root else ""
    return " " * root.start + comment + "\n" if root and comment.startswith("#") else ""


def _at_indent(entry: _Entry | None, shift: int) -> _Entry | None:
    return entry and _Entry(_indented(entry.comments, shift), _indented(entry.text, shift), entry.value)


def _indented(text: str, shift: int) -> str:
    if shift > 0:
        return "".join(" " * shift + line if line != "\n" else line for line in split_lines(text))
    return "".join(line.removeprefix(" " * -shift) for line in split_lines(text))
