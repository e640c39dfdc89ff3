"""Merging frontmatter key by key, keeping its comments and its order.

A merge by lines would make `description` and `version` clash just because they are neighbours. The result is parsed and
compared with the merge of the three parsed values, so a mistake in the layout can't change a value unnoticed.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from skillkit.base import yamltree
from skillkit.base.frozen import frozen
from skillkit.base.text import split_lines
from skillkit.base.yamltree import Table, unwrap
from skillkit.merge.conflicts import Clash, Piece, Resolver, have_both_changed, pick_changed_side
from skillkit.merge.lines import is_clean, merge_lines
from skillkit.skill.repair import repair


@frozen
class _MappingEntry:
    """One key of a mapping: the comments and blank lines above it, its own lines, and its parsed value."""

    comments: str
    text: str
    value: Any


@frozen
class _MappingBlock:
    """A YAML mapping that is split into its entries. `tail` is the comments after the last entry."""

    entries: dict[str, _MappingEntry]
    tail: str
    indent: int


def merge_frontmatter(base: str, ours: str, theirs: str, resolver: Resolver) -> str:
    """Merge three YAML mappings whose lines end in LF.

    The result is parsed and checked. If a value is wrong, the whole difference between the sides becomes one clash.
    If `ours` or `theirs` is not a valid mapping, the texts are merged by lines and the result is not checked.
    """
    if not have_both_changed(base, ours, theirs):
        return pick_changed_side(base, ours, theirs)
    old, mine, other = parse_frontmatter_value(base), parse_frontmatter_value(ours), parse_frontmatter_value(theirs)
    if mine is None or other is None:
        return resolver.join(merge_lines(base, ours, theirs))
    merged = resolver.join(merge_lines(base, ours, theirs) if old is None else _merge_mappings(base, ours, theirs))
    if resolver.has_markers:
        return merged
    value = parse_frontmatter_value(merged)
    if value is not None and (
        old is None or is_correct_merge(value, old, mine, other, has_choices=bool(resolver.clashes))
    ):
        return merged
    return resolver.start_over(ours, theirs, "merging would give the frontmatter a value that neither side wrote")


def add_missing_keys(ours: str, theirs: str) -> str:
    """Return the YAML `ours` with the keys added that only `theirs` has, at any depth.

    Nothing is added if either mapping can't be split into its keys, as when it uses an alias.
    """
    mine, others = _split_entries(ours), _split_entries(theirs)
    if mine is None or others is None:
        return ours
    shift = mine.indent - others.indent if mine.entries else 0  # An empty mapping has no indent to match.
    parts = []
    for key in _interleave_keys(mine.entries, others.entries):
        entry, other = mine.entries.get(key), _shift_entry(others.entries.get(key), shift)
        if entry is None and other:
            parts.append(other.comments + other.text)
        elif entry and other and isinstance(other.value, dict) and (inner := _split_nested(entry)):
            key_line, nested = inner
            grown = add_missing_keys(nested, (_split_nested(other) or inner)[1])
            parts.append(entry.comments + (entry.text if grown == nested else key_line + grown))
        elif entry:
            parts.append(entry.comments + entry.text)
    return "".join(parts) + mine.tail


def _merge_mappings(base: str, ours: str, theirs: str) -> list[Piece]:
    if not have_both_changed(base, ours, theirs):
        return [pick_changed_side(base, ours, theirs)]
    old, mine, other = _split_entries(base), _split_entries(ours), _split_entries(theirs)
    if old and mine and other:
        return list(_merge_blocks(old, mine, other))
    return _merge_values_by_line(base, ours, theirs)


def _merge_values_by_line(base: str, ours: str, theirs: str) -> list[Piece]:
    """Merge a list, or a mapping that can't be split into keys.

    Unlike git, this merges edits to neighbouring lines, as long as all three versions have the same number of lines.
    """
    pieces = merge_lines(base, ours, theirs)
    if is_clean(pieces) or not base.count("\n") == ours.count("\n") == theirs.count("\n"):
        return pieces
    rows = list(zip(split_lines(base), split_lines(ours), split_lines(theirs), strict=True))
    return pieces if any(have_both_changed(*row) for row in rows) else [pick_changed_side(*row) for row in rows]


def _merge_blocks(base: _MappingBlock, ours: _MappingBlock, theirs: _MappingBlock) -> Iterator[Piece]:
    indent = _merge_indents(base, ours, theirs)
    for key in _merge_key_order(base, ours, theirs):
        old, mine, other = (
            _shift_entry(block.entries.get(key), indent - block.indent) for block in (base, ours, theirs)
        )
        if mine and other:
            yield from _merge_comments(old.comments if old else "", mine.comments, other.comments)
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
    yield from _merge_comments(base.tail, ours.tail, theirs.tail)


def _merge_indents(base: _MappingBlock, ours: _MappingBlock, theirs: _MappingBlock) -> int:
    """Return the indent for a merged mapping: our side's, unless only their side changed it.

    A side whose mapping has no keys is ignored.
    """
    if not theirs.entries:
        return ours.indent
    if not ours.entries:
        return theirs.indent
    return pick_changed_side(base.indent, ours.indent, theirs.indent) if base.entries else ours.indent


def _merge_key_order(base: _MappingBlock, ours: _MappingBlock, theirs: _MappingBlock) -> list[str]:
    """Return the keys of both sides in our side's order, unless only their side changed the order."""
    if _is_reordered(base, theirs) and not _is_reordered(base, ours):
        return _interleave_keys(theirs.entries, ours.entries)
    return _interleave_keys(ours.entries, theirs.entries)


def _is_reordered(base: _MappingBlock, side: _MappingBlock) -> bool:
    return [key for key in base.entries if key in side.entries] != [key for key in side.entries if key in base.entries]


def _merge_entry(old: _MappingEntry | None, mine: _MappingEntry, other: _MappingEntry) -> Iterable[Piece]:
    """Merge a key that both sides have. `old` is None if both sides added it."""
    if mine.text == other.text or (old and other.text == old.text):
        return [mine.text]
    if old and mine.text == old.text:
        return [other.text]
    base, ours, theirs = _split_nested(old) if old else ("", ""), _split_nested(mine), _split_nested(other)
    if base and ours and theirs:
        key_lines, mappings = zip(base, ours, theirs, strict=True)
        return [pick_changed_side(*key_lines), *_merge_mappings(*mappings)]
    if mine.value == other.value or (old and other.value == old.value):
        return [mine.text]
    if old and mine.value == old.value:
        # Our side changed only the layout or the comment. The comment moves above their new value.
        comment = _extract_trailing_comment(mine)
        return [comment if comment.strip() not in other.text + old.text else "", other.text]
    if old and all(isinstance(entry.value, list) for entry in (old, mine, other)):
        pieces = _merge_values_by_line(old.text, mine.text, other.text)
        if _is_valid_list_merge(pieces, old.value, mine.value, other.value):
            return pieces
    return [Clash(mine.text, other.text, "both sides changed the same key")]


def _is_valid_list_merge(pieces: list[Piece], base: list[Any], ours: list[Any], theirs: list[Any]) -> bool:
    """Return whether the result of merging a YAML list line by line can be used.

    Without conflicts, the merged list must have the right items. Otherwise each conflict must be one in which the lines
    of both sides can be kept.
    """
    if not is_clean(pieces):
        return all(isinstance(piece, str) or piece.allows_both for piece in pieces)
    entry = parse_frontmatter_value("".join(map(str, pieces))) or {}
    return any(is_correct_merge(merged, base, ours, theirs, has_choices=False) for merged in entry.values())


def _merge_comments(base: str, ours: str, theirs: str) -> Iterator[str]:
    """Merge comments. They never conflict, since both sides' comments are kept."""
    for piece in merge_lines(base, ours, theirs):
        yield piece if isinstance(piece, str) else piece.ours + piece.theirs


def _interleave_keys(ours: Iterable[str], theirs: Iterable[str]) -> list[str]:
    """Return our side's keys in order, with their side's new keys inserted.

    Each new key goes after the key that it follows on their side.
    """
    new_after: dict[str | None, list[str]] = {key: [] for key in (None, *ours)}  # None stands for the start.
    previous = None
    for key in theirs:
        if key in new_after:
            previous = key
        else:
            new_after[previous].append(key)
    return [key for our_key, new_keys in new_after.items() for key in (our_key, *new_keys) if key is not None]


def _split_entries(text: str) -> _MappingBlock | None:
    """Split a mapping into its entries. Return None for anything but a block mapping whose keys can be separated."""
    try:
        root = yamltree.parse(text)
    except yamltree.YamlError:
        return None
    if root is None:
        return _MappingBlock({}, text, 0)
    if not isinstance(root, Table) or root.flow or any(yamltree.find_repeated_keys(root)):
        return None
    entries, done = {}, 0
    for key, value in root.pairs:
        start = text.rfind("\n", 0, key.start) + 1
        if start < done or value.start < key.end:  # An alias, whose text lies elsewhere.
            return None
        end = text.find("\n", max(key.end, value.end - 1)) + 1 or len(text)
        if not _parses_alone(text[start:end]):
            return None
        entries[key.text] = _MappingEntry(text[done:start], text[start:end], unwrap(value))
        done = end
    return _MappingBlock(entries, text[done:], root.start - text.rfind("\n", 0, root.start) - 1)


def _parses_alone(entry: str) -> bool:
    """Return whether one key and its value are valid YAML by themselves.

    They aren't if they use an alias, or if the key starts on an earlier line.
    """
    try:
        root = yamltree.parse(entry)
    except yamltree.YamlError:
        return False
    return isinstance(root, Table) and len(root.pairs) == 1


def _split_nested(entry: _MappingEntry) -> tuple[str, str] | None:
    """Split an entry into its key's line and the lines of the mapping below it, which may be empty.

    Return None if the value is not a mapping. A mapping in braces is rewritten with one key on each line.
    """
    root = yamltree.parse(entry.text)
    assert isinstance(root, Table)
    key, value = root.pairs[0]
    head, _, rest = entry.text.partition("\n")
    if isinstance(value, Table) and value.flow:
        indent = " " * (key.start + 2)
        rows = [f"{indent}{entry.text[k.start : k.end]}: {entry.text[v.start : v.end]}\n" for k, v in value.pairs]
        return f"{entry.text[: key.end]}:{entry.text[value.end :]}", "".join(rows)
    return (head + "\n", rest) if isinstance(value, Table) or value.start == value.end else None


def _extract_trailing_comment(entry: _MappingEntry) -> str:
    """Return the comment after an entry's value as a line of its own. It is empty if there is no comment."""
    root = yamltree.parse(entry.text)
    comment = entry.text[root.end :].strip() if root else ""
    return " " * root.start + comment + "\n" if root and comment.startswith("#") else ""


def _shift_entry(entry: _MappingEntry | None, shift: int) -> _MappingEntry | None:
    return entry and _MappingEntry(_shift_lines(entry.comments, shift), _shift_lines(entry.text, shift), entry.value)


def _shift_lines(text: str, shift: int) -> str:
    """Indent each line by `shift` more spaces, or by fewer if it is negative."""
    if shift > 0:
        return "".join(" " * shift + line if line != "\n" else line for line in split_lines(text))
    return "".join(line.removeprefix(" " * -shift) for line in split_lines(text))


def parse_frontmatter_value(frontmatter: str) -> dict[str, Any] | None:
    """Return the mapping as agents read it, forgiving common mistakes such as an unquoted colon.

    Return None if the text is not a mapping, or has a key twice.
    """
    try:
        root = yamltree.parse(frontmatter)
    except yamltree.YamlError:
        try:
            root = yamltree.parse(repair(frontmatter)[0])
        except yamltree.YamlError:
            return None
    value = {} if root is None else yamltree.unwrap(root)
    return value if isinstance(value, dict) and not any(yamltree.find_repeated_keys(root)) else None


def is_correct_merge(merged: Any, base: Any, ours: Any, theirs: Any, *, has_choices: bool) -> bool:
    """Return whether `merged` is the three-way merge of the other values. None stands for a key that is absent.

    `has_choices` means that the user resolved some clashes, so a value may be one side's although both changed it.
    """
    if has_choices and merged in (ours, theirs):
        return True
    if not have_both_changed(base, ours, theirs):
        return bool(merged == pick_changed_side(base, ours, theirs))
    if all(isinstance(value, list) for value in (base, ours, theirs)):
        return _is_merged_list([] if merged == "" else merged, base, ours, theirs, has_choices=has_choices)
    # A key with nothing below it reads as an empty text.
    values: list[Any] = [{} if value == "" else value for value in (merged, base or "", ours, theirs)]
    if not all(isinstance(value, dict) for value in values):
        return False
    keys = {key for value in values for key in value}
    return all(is_correct_merge(*(value.get(key) for value in values), has_choices=has_choices) for key in keys)


def _is_merged_list(merged: Any, base: list[Any], ours: list[Any], theirs: list[Any], *, has_choices: bool) -> bool:
    """Return whether `merged` is the correct merge of two lists, ignoring their order.

    Each item must appear as often as it does on the side that added or removed it.
    """
    if not isinstance(merged, list):
        return False
    found, old, mine, other = (Counter(map(repr, items)) for items in (merged, base, ours, theirs))
    for item in found | mine | other:
        allowed = (mine[item], other[item]) if has_choices else (pick_changed_side(old[item], mine[item], other[item]),)
        if found[item] not in allowed:
            return False
    return True
