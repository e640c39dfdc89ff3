"""Checking merged frontmatter by what it means, whatever its layout."""

from collections import Counter
from typing import Any

from skillkit.base import yamltree
from skillkit.merge.conflicts import both_changed, changed_side
from skillkit.skill.repair import repair


def value_of(frontmatter: str) -> dict[str, Any] | None:
    """The mapping as agents read it, forgiving the usual slips. None if it is no mapping, or has a key twice."""
    try:
        root = yamltree.parse(frontmatter)
    except yamltree.YamlError:
        try:
            root = yamltree.parse(repair(frontmatter)[0])
        except yamltree.YamlError:
            return None
    value = {} if root is None else yamltree.unwrap(root)
    return value if isinstance(value, dict) and not any(yamltree.repeated_keys(root)) else None


def is_merge_of(merged: Any, base: Any, ours: Any, theirs: Any, *, chosen: bool) -> bool:
    """Whether a value is the three-way merge of three others. None stands for a key that is absent.

    With `chosen`, the user resolved some clashes, so a value may be one side's although the other changed it too.
    """
    if chosen and merged in (ours, theirs):
        return True
    if not both_changed(base, ours, theirs):
        return bool(merged == changed_side(base, ours, theirs))
    if all(isinstance(value, list) for value in (base, ours, theirs)):
        return _is_merged_list([] if merged == "" else merged, base, ours, theirs, chosen=chosen)
    # A key with nothing below it reads as an empty text.
    values: list[Any] = [{} if value == "" else value for value in (merged, base or "", ours, theirs)]
    if not all(isinstance(value, dict) for value in values):
        return False
    keys = {key for value in values for key in value}
    return all(is_merge_of(*(value.get(key) for value in values), chosen=chosen) for key in keys)


def _is_merged_list(merged: Any, base: list[Any], ours: list[Any], theirs: list[Any], *, chosen: bool) -> bool:
    """Whether each item appears as often as it does on the side that added or removed it."""
    if not isinstance(merged, list):
        return False
    found, old, mine, other = (Counter(map(repr, items)) for items in (merged, base, ours, theirs))
    for item in found | mine | other:
        allowed = (mine[item], other[item]) if chosen else (changed_side(old[item], mine[item], other[item]),)
        if found[item] not in allowed:
            return False
    return True
