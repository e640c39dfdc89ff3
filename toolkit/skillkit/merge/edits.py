"""Finding the edits that each side made to a sequence of sibling nodes, and which of those edits collide."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TypeAlias

from skillkit.merge.outline import OutlineKind, OutlineNode
from skillkit.merge.wording import LEAST_SIMILARITY, extract_topic, extract_words, measure_similarity

_MOST_COMPARISONS = 40_000  # Similar nodes are not searched for if that would take more comparisons than this.

_PairingStep: TypeAlias = Callable[[Sequence[OutlineNode], Sequence[OutlineNode]], list[tuple[int, int]]]


@dataclass(frozen=True)
class NodeEdit:
    """One side's edit, which replaces the base's nodes from `start` up to `end` with `nodes`.

    `is_revision` means that a single node was edited in place, rather than replaced by a different one.
    """

    start: int
    end: int
    nodes: tuple[OutlineNode, ...]
    is_ours: bool
    is_revision: bool = False
    removes_ruler: bool = False

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end

    @property
    def adds_nodes(self) -> bool:
        return len(self.nodes) > self.end - self.start


def pair_nodes(base: Sequence[OutlineNode], side: Sequence[OutlineNode]) -> dict[int, int]:
    """Map the index of each base node that `side` still has, changed or not, to its index in `side`.

    The pairs keep their order, so a node that was moved has no partner.
    """
    pair_similar = partial(_pair_similar, shared_topics=_collect_topics(base) & _collect_topics(side))
    # Each step looks only in the gaps between earlier pairs. Horizontal rules are all alike, so the text between them
    # is paired first. The last step is for a gap that was too long to search until the horizontal rules divided it.
    steps: list[_PairingStep] = [partial(_pair_equal, with_rulers=False), pair_similar, _pair_equal, pair_similar]
    pairs: list[tuple[int, int]] = []
    for step in steps:
        for old, new in list(_find_gaps(pairs, len(base), len(side))):
            found = step(base[old], side[new])
            pairs += [(old.start + in_base, new.start + in_side) for in_base, in_side in found]
        pairs.sort()
    return dict(pairs)


def _find_gaps(pairs: list[tuple[int, int]], base_length: int, side_length: int) -> Iterator[tuple[slice, slice]]:
    """Yield each gap between neighbouring pairs, as a slice of the base's nodes and a slice of the side's.

    The gaps before the first pair and after the last count too. A gap is left out if either slice would be empty.
    """
    for (old_above, new_above), (old_below, new_below) in pairwise([(-1, -1), *pairs, (base_length, side_length)]):
        if old_below > old_above + 1 and new_below > new_above + 1:
            yield slice(old_above + 1, old_below), slice(new_above + 1, new_below)


def _pair_equal(
    base: Sequence[OutlineNode], side: Sequence[OutlineNode], *, with_rulers: bool = True
) -> list[tuple[int, int]]:
    """Return the indexes of as many equal nodes as can be paired without changing their order."""
    from rapidfuzz.distance import LCSseq

    # RapidFuzz compares the hashes of texts, which can be equal by chance. Numbering the texts makes it exact.
    numbers: dict[str, int] = {}
    old = [numbers.setdefault(node.content, len(numbers)) for node in base]
    no_match = len(numbers)
    new = [numbers.get(node.content, no_match) if with_rulers or not node.is_ruler else no_match for node in side]
    runs = LCSseq.editops(old, new).as_matching_blocks()
    return [(run.a + offset, run.b + offset) for run in runs for offset in range(run.size)]


def find_edits(base: Sequence[OutlineNode], side: Sequence[OutlineNode], *, is_ours: bool) -> Iterator[NodeEdit]:
    """Yield, in order, the edits that turn `base` into `side`."""
    base_start = side_start = 0
    for old, new in [*pair_nodes(base, side).items(), (len(base), len(side))]:
        removed, added = base[base_start:old], side[side_start:new]
        if [node.kind for node in removed] == [node.kind for node in added]:
            # Each node was rewritten in place. A rewritten section, list or table counts as a different node.
            for index, node in enumerate(added, base_start):
                is_revision = node.kind in (
                    OutlineKind.PARAGRAPH,
                    OutlineKind.ITEM,
                    OutlineKind.FENCE,
                    OutlineKind.OTHER,
                )
                yield NodeEdit(index, index + 1, (node,), is_ours, is_revision)
        else:
            yield NodeEdit(base_start, old, tuple(added), is_ours, removes_ruler=any(node.is_ruler for node in removed))
        if old < len(base) and base[old].text != side[new].text:
            yield NodeEdit(old, old + 1, (side[new],), is_ours, is_revision=True)
        base_start, side_start = old + 1, new + 1


def group_collisions(edits: Sequence[NodeEdit]) -> list[list[NodeEdit]]:
    """Return the edits in order, in groups. Edits that collide share a group, and any other edit is alone in one."""
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end, not edit.is_ours))
    group_starts: list[int] = []
    latest: dict[bool, int] = {}  # The index of each side's latest edit. No earlier edit of that side reaches further.
    for index, edit in enumerate(ordered):
        rival = latest.get(not edit.is_ours)
        if rival is not None and _collide(ordered[rival], edit):
            while group_starts[-1] > rival:
                group_starts.pop()
        else:
            group_starts.append(index)
        latest[edit.is_ours] = index
    return [ordered[start:end] for start, end in pairwise([*group_starts, len(ordered)])]


def _collide(first: NodeEdit, second: NodeEdit) -> bool:
    """Return whether two edits overlap, or both add nodes at one place, where their order would be a guess.

    `first` must not start after `second`. Two edits that add sections at one place collide only if neither replaces any
    node.
    """
    if second.start < first.end:
        return True
    if second.start > first.end or not (first.adds_nodes and second.adds_nodes):
        return False
    are_sections = first.nodes[0].level > 0
    return not are_sections or (first.is_insertion and second.is_insertion)


def apply_edits(base: Sequence[OutlineNode], start: int, end: int, edits: Sequence[NodeEdit]) -> list[OutlineNode]:
    """Return the base's nodes from `start` up to `end`, with one side's edits applied to them."""
    nodes: list[OutlineNode] = []
    for edit in edits:
        nodes += [*base[start : edit.start], *edit.nodes]
        start = edit.end
    return [*nodes, *base[start:end]]


def _collect_topics(nodes: Sequence[OutlineNode]) -> set[str]:
    return {extract_topic(node.head) for node in nodes if node.level}


def _pair_similar(
    removed: Sequence[OutlineNode], added: Sequence[OutlineNode], shared_topics: set[str]
) -> list[tuple[int, int]]:
    """Pair each removed node with the added node that is an edited version of it, and return the pairs of indexes.

    The most similar nodes are paired first. A later pair is kept only if it doesn't cross an earlier one.
    """
    if len(removed) * len(added) > _MOST_COMPARISONS:
        return []
    new_traits = [_Traits.extract(node) for node in added]
    scores = [
        (old_traits.score(traits, shared_topics), old, new)
        for old, old_traits in enumerate(map(_Traits.extract, removed))
        for new, traits in enumerate(new_traits)
    ]
    pairs: list[tuple[int, int]] = []
    for score, old, new in sorted(scores, key=lambda each: -each[0]):
        at = bisect_left(pairs, (old, new))
        follows = at == 0 or (pairs[at - 1][0] < old and pairs[at - 1][1] < new)
        precedes = at == len(pairs) or (old < pairs[at][0] and new < pairs[at][1])
        if score and follows and precedes:
            pairs.insert(at, (old, new))
    return pairs


@dataclass(frozen=True)
class _Traits:
    """The features by which an edited node is matched with its earlier version. Only a section has a `topic`."""

    kind: OutlineKind
    topic: str
    words: frozenset[str]

    @classmethod
    def extract(cls, node: OutlineNode) -> "_Traits":
        topic = extract_topic(node.head) if node.level else ""
        has_label = node.level or node.kind in (OutlineKind.LIST, OutlineKind.TABLE)
        return cls(node.kind, topic, extract_words(node.inside if has_label else node.content))

    def score(self, other: "_Traits", shared_topics: set[str]) -> float:
        """Return a score for how likely two nodes are to be versions of one node, or zero if they can't be."""
        if self.kind is not other.kind:
            return 0
        overlap = len(self.words & other.words) / max(len(self.words | other.words), 1)
        if self.kind is OutlineKind.TITLE or (self.topic and self.topic == other.topic):
            return 1 + overlap
        if self.topic in shared_topics or other.topic in shared_topics:  # The section was moved, not retitled.
            return 0
        return overlap if measure_similarity(self.words, other.words) >= LEAST_SIMILARITY else 0
