"""Rebuilding `skillkit.yaml` when each side added to it, as `install --save`, `link` and `remove` do."""

from dataclasses import replace
from typing import Any

from skillkit.base import yaml_edit, yamltree
from skillkit.base.hints import Hint
from skillkit.base.markers import has_markers
from skillkit.base.text import decode, detect_newline, split_lines
from skillkit.merge.conflicts import Choices, OnConflict, Resolver
from skillkit.merge.frontmatter import merge_frontmatter, parse_frontmatter_value
from skillkit.project.declaration import Declaration
from skillkit.project.settings import edit_settings, parse_settings
from skillkit.sync.resolve.draft import RUN_AGAIN, ResolutionDraft, make_conflict_error
from skillkit.sync.resolve.sides import MergeSides

_LISTS_OF_WORDS = ("agents", "skip")
_LISTS_TO_JOIN = (*_LISTS_OF_WORDS, "skills")


def rebuild_settings(draft: ResolutionDraft) -> None:
    """Rebuild the settings with the changes of both sides of the merge.

    People write this file, so it is touched only while it has conflict markers, and only if nothing in it gets lost.
    """
    path = draft.project.settings_path
    data = draft.project.read(path)
    if data is None or not has_markers(data):
        return
    sides = draft.read_sides(path, _read_valid_text, keep_edits=True).map(lambda text: text or "")
    values, shown = sides.map(lambda text: parse_frontmatter_value(text) or {}), draft.project.show(path)
    keys = {*values.base, *values.ours, *values.theirs} - {*_LISTS_TO_JOIN}
    if disputed := sorted(f"`{key}`" for key in keys if _is_disputed(_get_key(values, key))):
        message = f"both sides changed {', '.join(disputed)} in {shown}"
        raise make_conflict_error(message, Hint("edit the file to keep the value that you want, and ", RUN_AGAIN))
    merged = _merge_settings(sides, values)
    if merged is None:
        message = f"the two sides' changes to {shown} can't be combined without losing a value or a comment"
        raise make_conflict_error(message, Hint("edit the file to keep the text that you want, and ", RUN_AGAIN))
    on_disk, encoding = decode(data)
    rebuilt = encoding.encode(merged.replace("\n", detect_newline(on_disk)))
    draft.rebuild(path, rebuilt, "combined the settings of both sides")


def _read_valid_text(data: bytes, shown: str) -> str:
    parse_settings(data, shown)
    return decode(data)[0].replace("\r\n", "\n").removesuffix("\n") + "\n"


def _merge_settings(sides: MergeSides[str], values: MergeSides[Any]) -> str | None:
    """Return the merged settings, or None if the merge would lose a value or a comment. `values` is `sides`, parsed."""
    text = merge_frontmatter(sides.base, sides.ours, sides.theirs, Resolver(Choices(OnConflict.OURS), ""))

    for key in _LISTS_OF_WORDS:
        text = _join_words(text, sides, key)

    declared = sides.map(_parse_declarations)
    if declared.is_contested:
        if not all(_is_kept(old, side) for old in declared.base for side in (declared.ours, declared.theirs)):
            return None
        added = [each for each in declared.theirs if each not in (*declared.base, *_parse_declarations(text))]
        text = yaml_edit.copy_items(text, sides.theirs, ["skills"], [declared.theirs.index(each) for each in added])
        if not all(_is_kept(each, _parse_declarations(text)) for each in (*declared.ours, *declared.theirs)):
            return None
    new_comments = (_list_comments(sides.ours) | _list_comments(sides.theirs)) - _list_comments(sides.base)
    return text if new_comments <= _list_comments(text) and _has_their_changes(text, values) else None


def _join_words(text: str, sides: MergeSides[str], key: str) -> str:
    """Return the settings `text` with both sides' changes to the list at `key` merged.

    The merged list has the words that either side added, and none that either side removed.
    """
    words = sides.map(lambda side: set(getattr(parse_settings(side.encode()), key)))
    if not words.is_contested:
        return text
    chosen = sorted((words.ours & words.theirs) | ((words.ours | words.theirs) - words.base))
    listed = f"[{', '.join(map(yamltree.format_scalar, chosen))}]"
    return edit_settings(text.encode(), {key: listed if chosen else None}).decode()


def _get_key(values: MergeSides[Any], key: str) -> MergeSides[Any]:
    return values.map(lambda mapping: (mapping or {}).get(key))


def _is_disputed(values: MergeSides[Any]) -> bool:
    """Return whether the sides gave one setting different new values. Mappings are compared key by key."""
    if values.is_contested and all(isinstance(each, dict) for each in (values.base or {}, values.ours, values.theirs)):
        return any(_is_disputed(_get_key(values, key)) for key in {*values.ours, *values.theirs})
    return values.is_contested


def _has_their_changes(text: str, values: MergeSides[Any]) -> bool:
    """Return whether the merged text has the new value of each top-level setting that only their side changed.

    This needs checking because the merge silently keeps our side's text wherever it can't combine the two.
    """
    result = parse_frontmatter_value(text) or {}
    changed = (key for key in {*values.base, *values.theirs} if _get_key(values, key).merged != values.ours.get(key))
    return all(result.get(key) == values.theirs.get(key) for key in changed)


def _parse_declarations(text: str) -> list[Declaration]:
    return [replace(each, place="") for each in parse_settings(text.encode()).skills]


def _is_kept(declaration: Declaration, others: list[Declaration]) -> bool:
    """Return whether one of the `others` is the same declaration, or differs only in having a longer `select`."""
    alike = (other for other in others if replace(other, select=declaration.select) == declaration)
    return any(other == declaration or set() < set(declaration.select) <= set(other.select) for other in alike)


def _list_comments(text: str) -> set[str]:
    return {f" {line}".partition(" #")[2].strip() for line in split_lines(text)}
