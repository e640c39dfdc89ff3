"""Merging Markdown by its structure.

Each node is merged with its own counterparts only, so a new line can't land in another section, list, table or fence.
Changes to different nodes are independent, and git merges the lines of one paragraph or code block.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base.text import one_line, split_lines
from skillkit.merge.conflicts import (
    BOTH_ADDED,
    BOTH_CHANGED,
    Clash,
    OnConflict,
    Piece,
    Resolver,
    both_changed,
    changed_side,
)
from skillkit.merge.edits import Edit, applied, collisions, edits_of, not_among, pair_up, without_repeats
from skillkit.merge.layout import as_one_list, kept_apart
from skillkit.merge.lines import is_clean, merge_code, merge_lines
from skillkit.merge.outline import Kind, Node, join, outline, read_blocks, split_tail
from skillkit.merge.wording import can_follow, is_reworded, number_of, topic_of
from skillkit.skill.markdown import TooCostlyError

_Nodes = Sequence[Node]


def merge_markdown(base: str, ours: str, theirs: str, resolver: Resolver) -> str:
    """Merge texts that have no frontmatter, and whose every line ends in LF."""
    texts, tails = zip(*map(split_tail, (base, ours, theirs)), strict=True)
    if not both_changed(*texts):
        return str(changed_side(*texts) + changed_side(*tails))
    try:
        blocks = [read_blocks(text) for text in texts]
        has_title = sum(block.level == 1 for block in blocks[0]) <= 1
        old, mine, other = (outline(each, has_title=has_title) for each in blocks)
        merged = _Merger(resolver, *texts).merge_inside(old, mine, other)
        is_misread = not resolver.has_markers and not _reads_back(merged, has_title)
    except TooCostlyError:
        return resolver.start_over(ours, theirs, "both sides changed it, and it is too large to merge safely")
    if is_misread:
        return resolver.start_over(ours, theirs, "merging would put lines into another section, list or code block")
    if not resolver.clashes and _has_surplus_line(merged.text, base, ours, theirs):
        return resolver.start_over(ours, theirs, "one side moved lines that the other moved, changed or deleted")
    return str(merged.text + changed_side(*tails))


def _has_surplus_line(merged: str, base: str, ours: str, theirs: str) -> bool:
    """Whether the merge repeated a line, or kept one that a side removed. Moved lines can cause both."""
    found, old, mine, other = (
        Counter(line.strip().lstrip("0123456789") for line in split_lines(text))
        for text in (merged, base, ours, theirs)
    )
    unique = (line for line in old if line and old[line] == 1 and max(mine[line], other[line]) == 1)
    return any(found[line] > min(mine[line], other[line]) for line in unique)


def _reads_back(document: Node, has_title: bool) -> bool:
    """Whether the merged text parses into the structure that was built.

    It may not: two lists can run together, and text can fall into a fence that is never closed.
    """
    return list(outline(read_blocks(document.text), has_title=has_title).shape()) == list(document.shape())


@dataclass(frozen=True)
class _Merger:
    """`heading` is that of the section being merged, which tells the user where a clash is."""

    resolver: Resolver
    base_text: str
    our_text: str
    their_text: str
    heading: str = ""

    def merge_inside(self, base: Node, ours: Node, theirs: Node) -> Node:
        """`ours`, with the merge of what is inside the three."""
        blocks = self._merge_siblings(base.blocks, ours.blocks, theirs.blocks)
        if base.kind is Kind.LIST:
            blocks = as_one_list(blocks, ours.blocks, theirs.blocks)
        elif base.kind is not Kind.TABLE:
            blocks = kept_apart(blocks, ours.blocks, theirs.blocks)
        sections = self._merge_siblings(base.sections, *self._pair_sections(base, ours, theirs))
        return replace(ours, blocks=tuple(blocks), sections=tuple(sections))

    def _merge_node(self, base: Node, ours: Node, theirs: Node) -> list[Node]:
        gap, number = (
            changed_side(base.gap, ours.gap, theirs.gap),
            changed_side(base.number, ours.number, theirs.number),
        )
        base, ours, theirs = (replace(node.numbered(number), gap=gap) for node in (base, ours, theirs))
        if not both_changed(base.text, ours.text, theirs.text):
            return [theirs if ours.text == base.text else ours]
        if _strands_lines(base, ours, theirs) or _strands_lines(base, theirs, ours):
            return self._clash([ours], [theirs], f"one side wrote in a {base.kind} that the other retitled or reshaped")
        inner = replace(self, heading=ours.head) if base.level else self
        head = self.resolver.join(map(self._with_heading, _merge_heads(base, ours, theirs)))
        return [replace(inner.merge_inside(base, ours, theirs), head=head)]

    def _merge_siblings(self, base: _Nodes, ours: _Nodes, theirs: _Nodes) -> list[Node]:
        edits = [*edits_of(base, ours, is_ours=True), *edits_of(base, theirs, is_ours=False)]
        edit_at = {(index, edit.is_ours): edit for edit in edits for index in range(edit.start, edit.end)}
        merged: list[Node] = []
        done = 0
        for group in collisions(without_repeats(edits)):
            merged += base[done : group[0].start]
            if len(group) > 1:
                merged += self._merge_collision(base, group)
            else:
                merged += self._lone_edit(base, group[0], edit_at)
            done = max(edit.end for edit in group)
        return [*merged, *base[done:]]

    def _lone_edit(self, base: _Nodes, edit: Edit, edit_at: dict[tuple[int, bool], Edit]) -> _Nodes:
        """Apply an edit that nothing collides with, unless it adds lines beside text that the other side moved."""
        index = max(edit.start - 1, 0)  # The node above the edit, or the first node for an edit at the top.
        other_edit = edit_at.get((index, not edit.is_ours))
        if not edit.is_insertion or other_edit is None or not self._moves_away(other_edit, base[index]):
            return edit.nodes
        reason = "one side added lines beside text that the other moved"
        return self._clash(edit.nodes, [], reason) if edit.is_ours else self._clash([], edit.nodes, reason)

    def _moves_away(self, edit: Edit, node: Node) -> bool:
        """Whether an edit takes the end of a block from its place, while that side still has the text elsewhere."""
        if node.level:  # It is a section, and `_pair_sections` deals with those.
            return False
        last_part = node.blocks[-1] if node.blocks else node
        text = last_part.head.lstrip(" 0123456789")  # Moving a list item may change its indent and its number.
        side_text = self.our_text if edit.is_ours else self.their_text
        is_still_in_place = edit.is_revision and text in join(edit.nodes)
        is_deleted = side_text.count(text) < self.base_text.count(text)
        return not is_still_in_place and not is_deleted

    def _merge_collision(self, base: _Nodes, group: list[Edit]) -> _Nodes:
        start, end = group[0].start, max(edit.end for edit in group)
        old = base[start:end]
        ours = applied(base, start, end, [edit for edit in group if edit.is_ours])
        theirs = applied(base, start, end, [edit for edit in group if not edit.is_ours])
        if all(edit.is_revision for edit in group):
            return self._merge_node(old[0], ours[0], theirs[0])
        if not both_changed(_contents(old), _contents(ours), _contents(theirs)):
            return theirs if _contents(ours) == _contents(old) else ours
        if not old:
            return self._merge_additions(ours, theirs)
        if not ours or not theirs:
            return self._clash(ours, theirs, "one side changed what the other deleted")
        return self._clash(ours, theirs, BOTH_CHANGED)

    def _merge_additions(self, ours: _Nodes, theirs: _Nodes) -> _Nodes:
        """Merge what the two sides added at one place."""
        # Upstream often takes in the user's addition, and adds more beside it.
        if _is_part_of(theirs, ours):
            return ours
        if _is_part_of(ours, theirs):
            return theirs
        if not ours[0].level:
            return self._clash(ours, theirs, BOTH_ADDED, allows_both=True)
        if _numbers(ours) & _numbers(theirs):
            return self._clash(ours, theirs, "both sides added a section with this number", allows_both=True)
        # New sections are independent. The deeper come first, or they would fall under the others.
        return sorted([*ours, *theirs], key=lambda section: -section.level)

    def _pair_sections(self, base: Node, ours: Node, theirs: Node) -> tuple[_Nodes, _Nodes]:
        """Each side's sections, rewritten so that no section ends up in the merge twice.

        That would happen to one that a side moved, or that both added. Its merged text is given to one side, and the
        other side is rewritten so that it adds nothing.
        """
        old = _by_topic(base.sections)
        mine, others = _by_topic(ours.sections), _by_topic(theirs.sections)
        we_placed, they_placed = _added_or_moved(base, ours), _added_or_moved(base, theirs)
        our_swaps: dict[str, _Nodes] = {}
        their_swaps: dict[str, _Nodes] = {}
        for topic in sorted(mine.keys() & others.keys() & (we_placed | they_placed)):
            both_placed = topic in we_placed and topic in they_placed

            # 1. Merge the section, and choose whose place it takes.
            if topic in old:  # It was moved, and goes to its new place. If both sides moved it, ours wins.
                merged = self._merge_node(old[topic], mine[topic], others[topic])
                takes_our_place = topic in we_placed
            elif both_placed:  # Both sides added it.
                merged = self._rival_sections(mine[topic], others[topic])
                takes_our_place = merged[0] is not others[topic]
            else:
                continue

            # 2. The other side drops the section if it added or moved it too, and otherwise gets the base's back.
            leftover = [] if both_placed else [old[topic]]
            if takes_our_place:
                our_swaps[topic], their_swaps[topic] = merged, leftover
            else:
                our_swaps[topic], their_swaps[topic] = leftover, merged
        return _swapped(ours.sections, our_swaps), _swapped(theirs.sections, their_swaps)

    def _rival_sections(self, ours: Node, theirs: Node) -> list[Node]:
        if ours.content == theirs.content:
            return [ours]
        return self._clash([ours], [theirs], "both sides added this section")

    def _clash(self, ours: _Nodes, theirs: _Nodes, reason: str, *, allows_both: bool = False) -> list[Node]:
        first = [*ours, *theirs][0]
        texts = [join(nodes).removeprefix(nodes[0].gap) if nodes else "" for nodes in (ours, theirs)]
        clash = Clash(texts[0], texts[1], self._reason_with_heading(reason), allows_both=allows_both)
        match self.resolver.choose(clash):
            case OnConflict.OURS:
                return list(ours)
            case OnConflict.THEIRS:
                return list(theirs)
            case OnConflict.BOTH:
                return [*ours, *not_among(theirs, ours)]
            case _:
                return [Node(Kind.OTHER, clash.marked(), first.gap, level=first.level)]

    def _with_heading(self, piece: Piece) -> Piece:
        return piece if isinstance(piece, str) else replace(piece, reason=self._reason_with_heading(piece.reason))

    def _reason_with_heading(self, reason: str) -> str:
        title = one_line(self.heading.strip("#=- \n"), 60)
        return f'{reason}, under "{title}"' if title else reason


def _strands_lines(base: Node, writer: Node, other: Node) -> bool:
    """Whether `writer` has new lines in a node that `other` gave another meaning or form."""
    if base.kind is not Kind.FENCE and set(split_lines(writer.inside)) <= set(split_lines(base.inside + other.inside)):
        return False
    if base.form and other.form not in (base.form, writer.form):
        return True
    if base.kind is Kind.FENCE or other.head == base.head:
        return False
    if base.kind is Kind.SECTION:
        return topic_of(other.head) != topic_of(writer.head)
    return not is_reworded(writer.head, other.head)


def _merge_heads(base: Node, ours: Node, theirs: Node) -> list[Piece]:
    """git's merge, except that a sentence on a new line below a paragraph is independent of the paragraph."""
    if base.kind is Kind.FENCE:
        return merge_code(base.head, ours.head, theirs.head)
    pieces = merge_lines(base.head, ours.head, theirs.head)
    if is_clean(pieces) or base.kind not in (Kind.PARAGRAPH, Kind.ITEM):
        return pieces
    for appended, edited in ((ours.head, theirs.head), (theirs.head, ours.head)):
        if not appended.startswith(base.head):
            continue
        added = appended.removeprefix(base.head)
        if f"\n{added}" in edited and added not in base.head:  # The other side added these lines too.
            return [edited]
        has_grown = edited.count("\n") > base.head.count("\n")
        if not has_grown and added not in edited and can_follow(added, base.head, edited):
            return [edited, added]
    return pieces


def _contents(nodes: _Nodes) -> list[str]:
    return [node.content for node in nodes]


def _is_part_of(part: _Nodes, whole: _Nodes) -> bool:
    wanted, found = _contents(part), _contents(whole)
    return any(found[start : start + len(wanted)] == wanted for start, each in enumerate(found) if each == wanted[0])


def _numbers(sections: _Nodes) -> set[str]:
    return {number_of(section.head) for section in sections} - {""}


def _by_topic(sections: _Nodes) -> dict[str, Node]:
    """The sections whose topic no other has."""
    topics = [topic_of(section.head) for section in sections]
    times = Counter(topics)
    return {topic: section for topic, section in zip(topics, sections, strict=True) if times[topic] == 1}


def _added_or_moved(base: Node, side: Node) -> set[str]:
    """The topics of the sections that a side added or moved."""
    in_place = set(pair_up(base.sections, side.sections).values())
    return {topic_of(section.head) for index, section in enumerate(side.sections) if index not in in_place}


def _swapped(sections: _Nodes, swaps: dict[str, _Nodes]) -> list[Node]:
    return [node for section in sections for node in swaps.get(topic_of(section.head), [section])]
