"""What one side did to a row of sibling nodes, and which of the two sides' edits collide."""

import difflib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from skillkit.merge.outline import Kind, Node
from skillkit.merge.wording import LEAST_SIMILARITY, similarity, topic_of, words_of

_MOST_COMPARISONS = 40_000
_MOST_EXACT_NODES = 1_000  # Beyond this, difflib may ignore much-repeated nodes, which cost it quadratic time.


@dataclass(frozen=True)
class Edit:
    """The base's nodes from `start` up to `end` become `nodes`.

    `is_revision` means that one node was edited in place.
    """

    start: int
    end: int
    nodes: tuple[Node, ...]
    is_ours: bool
    is_revision: bool = False

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end

    @property
    def grows(self) -> bool:
        return len(self.nodes) > self.end - self.start


def pair_up(base: Sequence[Node], side: Sequence[Node]) -> dict[int, int]:
    """For each node of `base` that `side` still has, changed or not, its index there. The pairs keep their order."""
    matcher = difflib.SequenceMatcher(
        None, [node.content for node in base], [node.content for node in side], len(side) > _MOST_EXACT_NODES
    )
    shared_topics = _topics(base) & _topics(side)
    pairs: dict[int, int] = {}
    for tag, start, end, low, high in matcher.get_opcodes():
        if tag == "equal":
            pairs.update(zip(range(start, end), range(low, high), strict=True))
        elif (end - start) * (high - low) <= _MOST_COMPARISONS:
            similar = _pair_similar(base[start:end], side[low:high], shared_topics)
            pairs.update((start + old, low + new) for old, new in similar)
    return pairs


def edits_of(base: Sequence[Node], side: Sequence[Node], *, is_ours: bool) -> Iterator[Edit]:
    start = low = 0
    for old, new in [*pair_up(base, side).items(), (len(base), len(side))]:
        gone, added = base[start:old], side[low:new]
        if [node.kind for node in gone] == [node.kind for node in added]:
            # Each node was rewritten in place. A rewritten section, list or table counts as a different node.
            for index, node in enumerate(added, start):
                is_revision = node.kind in (Kind.PARAGRAPH, Kind.ITEM, Kind.FENCE, Kind.OTHER)
                yield Edit(index, index + 1, (node,), is_ours, is_revision)
        else:
            yield Edit(start, old, tuple(added), is_ours)
        if old < len(base) and base[old].text != side[new].text:
            yield Edit(old, old + 1, (side[new],), is_ours, is_revision=True)
        start, low = old + 1, new + 1


def collisions(edits: Sequence[Edit]) -> list[list[Edit]]:
    """The edits in order, with those that collide put together."""
    groups: list[list[Edit]] = []
    last: dict[bool, Edit] = {}  # The latest edit of each side. No earlier edit of that side reaches further.
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end, not edit.is_ours)):
        groups.append([edit])
        rival = last.get(not edit.is_ours)
        if rival and _collide(rival, edit):
            while not any(each is rival for each in groups[-1]):
                later = groups.pop()
                groups[-1] += later
        last[edit.is_ours] = edit
    return groups


def applied(base: Sequence[Node], start: int, end: int, edits: Sequence[Edit]) -> list[Node]:
    nodes: list[Node] = []
    for edit in edits:
        nodes += [*base[start : edit.start], *edit.nodes]
        start = edit.end
    return [*nodes, *base[start:end]]


def without_repeats(edits: Sequence[Edit]) -> list[Edit]:
    """If both sides inserted the same item or row at different places, keep only ours."""
    ours = [edit for edit in edits if edit.is_ours and edit.is_insertion]
    places = {edit.start for edit in ours}
    inserted = [node for edit in ours for node in edit.nodes]
    kept = []
    for edit in edits:
        if not edit.is_insertion or edit.start in places:
            kept.append(edit)
        elif nodes := not_among(edit.nodes, inserted):
            kept.append(replace(edit, nodes=tuple(nodes)))
    return kept


def not_among(nodes: Sequence[Node], others: Sequence[Node]) -> list[Node]:
    """Without the items and rows that `others` has too. Other nodes, such as a ruler, may well be repeated."""
    known = {node.content for node in others if node.kind in (Kind.ITEM, Kind.ROW)}
    return [node for node in nodes if node.content not in known]


def _collide(first: Edit, second: Edit) -> bool:
    """Edits collide if they overlap, or if both add nodes at one place, since those have no known order."""
    if second.start < first.end:
        return True
    if second.start > first.end or not (first.grows and second.grows):
        return False
    are_sections = first.nodes[0].level > 0
    return not are_sections or (first.is_insertion and second.is_insertion)


def _topics(nodes: Sequence[Node]) -> set[str]:
    return {topic_of(node.head) for node in nodes if node.level}


def _pair_similar(gone: Sequence[Node], added: Sequence[Node], shared_topics: set[str]) -> list[tuple[int, int]]:
    """Pair the most similar nodes first, and then whichever others fit in around them."""
    new_traits = [_Traits.of(node) for node in added]
    scores = [
        (old_traits.score(traits, shared_topics), old, new)
        for old, old_traits in enumerate(map(_Traits.of, gone))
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
    """What a node is recognised by. Only a section has a `topic`."""

    kind: Kind
    topic: str
    words: frozenset[str]

    @classmethod
    def of(cls, node: Node) -> "_Traits":
        topic = topic_of(node.head) if node.level else ""
        has_label = node.level or node.kind in (Kind.LIST, Kind.TABLE)
        return cls(node.kind, topic, words_of(node.inside if has_label else node.content))

    def score(self, other: "_Traits", shared_topics: set[str]) -> float:
        """How sure it is that the two are one node. Zero if they aren't."""
        if self.kind is not other.kind:
            return 0
        overlap = len(self.words & other.words) / max(len(self.words | other.words), 1)
        if self.kind is Kind.TITLE or (self.topic and self.topic == other.topic):
            return 1 + overlap
        if self.topic in shared_topics or other.topic in shared_topics:  # It was moved, not retitled.
            return 0
        return overlap if similarity(self.words, other.words) >= LEAST_SIMILARITY else 0
