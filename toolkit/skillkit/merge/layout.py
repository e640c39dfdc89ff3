"""Tidying a merge where nodes have new neighbours: blank lines between blocks, and the numbers of steps."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from skillkit.merge.outline import Node


def kept_apart(blocks: Sequence[Node], ours: Sequence[Node], theirs: Sequence[Node]) -> list[Node]:
    """Put a blank line between blocks that might read as one, unless a side has those kinds without one."""
    touching = {(above.kind, below.kind) for side in (ours, theirs) for above, below in pairwise(side) if not below.gap}
    spaced = list(blocks[:1])
    for above, below in pairwise(blocks):
        needs_gap = not below.gap and (above.kind, below.kind) not in touching
        spaced.append(replace(below, gap="\n") if needs_gap else below)
    return spaced


def as_one_list(items: Sequence[Node], ours: Sequence[Node], theirs: Sequence[Node]) -> list[Node]:
    """The items with no gap above the first, and counting up if both sides' do."""
    items = [*(replace(item, gap="") for item in items[:1]), *items[1:]]
    if not (_counts_up(ours) and _counts_up(theirs) and ours[0].number == theirs[0].number):
        return items
    return [item.numbered(str(number)) for number, item in enumerate(items, int(ours[0].number))]


def _counts_up(items: Sequence[Node]) -> bool:
    if not all(item.number for item in items):
        return False
    return all(int(below.number) == int(above.number) + 1 for above, below in pairwise(items))
