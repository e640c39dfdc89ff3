"""Merging Markdown by its structure.

Each node is merged only with its own versions on the other sides, so a new line can't land in another section, list,
table or code block. Changes to different nodes are independent. git merges the lines within one paragraph or code
block.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

from skillkit.base.text import collapse_to_line, split_lines
from skillkit.merge.conflicts import (
    BOTH_ADDED,
    BOTH_CHANGED,
    Clash,
    OnConflict,
    Piece,
    Resolver,
    have_both_changed,
    pick_changed_side,
)
from skillkit.merge.edits import NodeEdit, apply_edits, find_edits, group_collisions, pair_nodes
from skillkit.merge.lines import is_clean, merge_code, merge_lines
from skillkit.merge.outline import OutlineKind, OutlineNode, build_outline, join_nodes, read_blocks, split_blank_tail
from skillkit.merge.wording import (
    LEAST_SIMILARITY,
    can_follow,
    extract_number,
    extract_topic,
    extract_words,
    is_reworded,
    measure_similarity,
)
from skillkit.skill.markdown import TooCostlyError

T = TypeVar("T")
_Nodes = Sequence[OutlineNode]


def merge_markdown(base: str, ours: str, theirs: str, resolver: Resolver) -> str:
    """Merge texts that have no frontmatter, and whose every line ends in LF.

    A result without conflict markers is checked. It must parse into the structure that the merge built, and must not
    lose or repeat a line. If the user resolved clashes, sections are counted instead of lines. If a check fails, the
    merge is dropped, and the whole difference between the two sides becomes one clash.
    """
    texts, tails = zip(*map(split_blank_tail, (base, ours, theirs)), strict=True)
    if not have_both_changed(*texts):
        return str(pick_changed_side(*texts) + pick_changed_side(*tails))
    try:
        blocks = [read_blocks(text) for text in texts]
        has_title = sum(block.level == 1 for block in blocks[0]) <= 1
        old, mine, other = (build_outline(each, has_title=has_title) for each in blocks)
        base_text, our_text, their_text = map(_SearchableText, texts)
        merged = _MarkdownMerger(resolver, base_text, our_text, their_text).merge_children(old, mine, other)
        is_misread = not resolver.has_markers and not _parses_as_built(merged, has_title)
    except TooCostlyError:
        return resolver.start_over(ours, theirs, "both sides changed it, and it is too large to merge safely")
    if is_misread:
        return resolver.start_over(ours, theirs, "merging would put lines into another section, list or code block")
    if resolver.clashes and not resolver.has_markers and not _keeps_shared_sections(merged, old, mine, other):
        return resolver.start_over(ours, theirs, "sections were moved, and merging would lose or repeat one")
    if not resolver.clashes and (fault := _find_miscounted_line(merged.text, base, ours, theirs)):
        return resolver.start_over(ours, theirs, fault)
    return str(merged.text + pick_changed_side(*tails))


def _find_miscounted_line(merged: str, base: str, ours: str, theirs: str) -> str | None:
    """Return the reason for a conflict if the merge has duplicated or lost a line, and otherwise None."""
    found, old, mine, other = (
        Counter(filter(None, (line.strip().lstrip("0123456789") for line in split_lines(text))))
        for text in (merged, base, ours, theirs)
    )
    for line in old | mine | other:
        # A line that moved can end up in both places, or come back after the other side removed it.
        is_unique = old[line] == 1 and max(mine[line], other[line]) == 1
        if is_unique and found[line] > min(mine[line], other[line]):
            return "one side moved lines that the other moved, changed or deleted"
        # Both sides may have added the same copies of a line, and each may have removed different ones.
        added = max(mine[line], other[line], old[line]) - old[line]
        removed = max(old[line] - mine[line], 0) + max(old[line] - other[line], 0)
        if found[line] < old[line] + added - removed:
            return "merging would lose a line that appears more than once"
    for line, following in pairwise(filter(None, map(str.strip, split_lines(merged)))):
        if line == following and line[0].isalpha() and not old[line] and mine[line] == other[line] == 1:
            return "both sides added the same line, and merging would repeat it"
    return None


class _PlacedSection(NamedTuple):
    """A section, described by the topic of the section around it and by the text below its own heading."""

    parent: str
    text: str

    def is_version_of(self, other: "_PlacedSection") -> bool:
        """Return whether two sections with one topic also have the same parent, or similar text.

        If they have neither, they only share a heading such as "Example", and are different sections.
        """
        if self.parent == other.parent or self.text == other.text:
            return True
        return measure_similarity(extract_words(self.text), extract_words(other.text)) >= LEAST_SIMILARITY


def _keeps_shared_sections(merged: OutlineNode, base: OutlineNode, ours: OutlineNode, theirs: OutlineNode) -> bool:
    """Return whether each section that occurs once in all three versions also occurs once in `merged`.

    A moved section is deleted in one place and added in another. If a clash covers only one of those two edits,
    choosing a side for that clash can lose or repeat the section.
    """
    found, old, mine, other = (_index_unique(_walk_sections(each)) for each in (merged, base, ours, theirs))
    lost_or_repeated = (old.keys() & mine.keys() & other.keys()) - found.keys()
    return not any(
        mine[topic].is_version_of(old[topic]) and other[topic].is_version_of(old[topic]) for topic in lost_or_repeated
    )


def _walk_sections(node: OutlineNode, parent: str = "") -> Iterator[tuple[str, _PlacedSection]]:
    """Yield each section inside a node, at any depth, with its topic. `parent` is the node's own topic."""
    for section in node.sections:
        topic = extract_topic(section.head)
        yield topic, _PlacedSection(parent, section.inside)
        yield from _walk_sections(section, topic)


def _parses_as_built(document: OutlineNode, has_title: bool) -> bool:
    """Return whether the merged text parses into the structure that the merge built.

    It doesn't if two lists have run together, or if text has fallen into a fence that is never closed.
    """
    parsed = build_outline(read_blocks(document.text), has_title=has_title)
    return list(parsed.walk_lines()) == list(document.walk_lines())


class _SearchableText:
    """A text in which many passages can be counted, without reading the whole text for each."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._counts: dict[str, int] = {}

    @cached_property
    def _lines_by_ending(self) -> list[tuple[str, int]]:
        """Each line reversed, with the offset of its end, sorted so that lines with the same ending are neighbours."""
        lines = split_lines(self._text)
        return sorted(zip((line[::-1] for line in lines), accumulate(map(len, lines)), strict=True))

    def count(self, passage: str) -> int:
        """Return how often a passage occurs. It may start within a line, but must end at the end of one."""
        if passage not in self._counts:
            longest = max(split_lines(passage), key=len)
            lead = passage.index(longest) + len(longest)
            lines, ending = self._lines_by_ending, longest[::-1]
            first = bisect_left(lines, ending, key=lambda line: line[0][: len(ending)])
            last = bisect_right(lines, ending, key=lambda line: line[0][: len(ending)])
            self._counts[passage] = sum(self._text.startswith(passage, end - lead) for _, end in lines[first:last])
        return self._counts[passage]

    def has_any_line_of(self, passage: str) -> bool:
        """Return whether this text has any line of `passage`. A heading counts at any level."""
        lines = (line.lstrip("# ") for line in split_lines(passage))
        return any(self.count(line) for line in lines if line.strip())


@dataclass(frozen=True)
class _MarkdownMerger:
    """Merges three outlines from the top down.

    `heading` is the heading of the section that is being merged, which tells the user where a clash is.
    """

    resolver: Resolver
    base_text: _SearchableText
    our_text: _SearchableText
    their_text: _SearchableText
    heading: str = ""

    def merge_children(self, base: OutlineNode, ours: OutlineNode, theirs: OutlineNode) -> OutlineNode:
        """Return our side's node, with its blocks and sections replaced by the merge of all three versions."""
        blocks = self._merge_siblings(base.blocks, ours.blocks, theirs.blocks)
        if base.kind is OutlineKind.LIST:
            blocks = _tidy_list(blocks, base.blocks, ours.blocks, theirs.blocks)
        elif base.kind is not OutlineKind.TABLE:
            blocks = _separate_blocks(blocks, ours.blocks, theirs.blocks)
        sections = self._merge_siblings(*self._pair_sections(base, ours, theirs))
        return replace(ours, blocks=tuple(blocks), sections=tuple(sections))

    def _merge_node(self, base: OutlineNode, ours: OutlineNode, theirs: OutlineNode) -> list[OutlineNode]:
        """Merge three versions of one node."""
        gap = pick_changed_side(base.gap, ours.gap, theirs.gap)
        number = pick_changed_side(base.number, ours.number, theirs.number)
        base, ours, theirs = (replace(node.renumber(number), gap=gap) for node in (base, ours, theirs))
        if not have_both_changed(base.text, ours.text, theirs.text):
            return [theirs if ours.text == base.text else ours]
        if _has_stranded_lines(base, ours, theirs) or _has_stranded_lines(base, theirs, ours):
            reason = f"one side added text to a {base.kind} that the other renamed or restructured"
            return self._resolve_clash([ours], [theirs], reason)
        inner = replace(self, heading=ours.heading) if base.level else self
        head = self.resolver.join(map(self._add_heading_to_clash, _merge_heads(base, ours, theirs)))
        return [replace(inner.merge_children(base, ours, theirs), head=head)]

    def _merge_siblings(self, base: _Nodes, ours: _Nodes, theirs: _Nodes) -> list[OutlineNode]:
        """Merge three versions of a sequence of nodes, such as the items of one list."""
        edits = [*find_edits(base, ours, is_ours=True), *find_edits(base, theirs, is_ours=False)]
        edit_at = {(index, edit.is_ours): edit for edit in edits for index in range(edit.start, edit.end)}
        merged: list[OutlineNode] = []
        done = 0
        for group in group_collisions(edits):
            merged += base[done : group[0].start]
            if len(group) > 1:
                merged += self._merge_collision(base, group)
            else:
                merged += self._apply_lone_edit(base, group[0], edit_at)
            done = max(edit.end for edit in group)
        return _drop_doubled_items([*merged, *base[done:]], base, edits)

    def _apply_lone_edit(self, base: _Nodes, edit: NodeEdit, edit_at: dict[tuple[int, bool], NodeEdit]) -> _Nodes:
        """Return the nodes for an edit that collides with no other edit.

        An insertion still becomes a clash if the other side moved the text beside it, or removed the part between two
        horizontal rules that it was added to.
        """
        if not edit.is_insertion:
            return edit.nodes
        # The other side's edits of the nodes above and below the new lines. At the top, there is only the one below.
        neighbours = [(index, edit_at.get((index, not edit.is_ours))) for index in (max(edit.start - 1, 0), edit.start)]
        nearest, nearest_edit = neighbours[0]
        if nearest_edit and self._moves_away(nearest_edit, base[nearest]):
            reason = "one side added lines beside text that the other moved"
        elif any(other and other.removes_ruler and not base[index].is_ruler for index, other in neighbours):
            reason = "one side added lines between two horizontal rules, and the other removed that part"
        else:
            return edit.nodes
        return (
            self._resolve_clash(edit.nodes, (), reason) if edit.is_ours else self._resolve_clash((), edit.nodes, reason)
        )

    def _moves_away(self, edit: NodeEdit, node: OutlineNode) -> bool:
        """Return whether `edit` moves the last lines of `node` elsewhere, rather than deleting or rewriting them."""
        if node.level:  # `_pair_sections` deals with sections that move.
            return False
        last_part = node.blocks[-1] if node.blocks else node
        while not last_part.head:  # A list without a label has no lines of its own.
            last_part = last_part.blocks[-1]
        text = last_part.head.lstrip(" 0123456789")  # Moving a list item may change its indent and its number.
        if edit.is_revision and text in join_nodes(edit.nodes):
            return False
        side_text = self.our_text if edit.is_ours else self.their_text
        return side_text.count(text) >= self.base_text.count(text)

    def _merge_collision(self, base: _Nodes, group: list[NodeEdit]) -> _Nodes:
        """Return the nodes that replace the part of `base` which a group of colliding edits covers."""
        start, end = group[0].start, max(edit.end for edit in group)
        old = base[start:end]
        ours = apply_edits(base, start, end, [edit for edit in group if edit.is_ours])
        theirs = apply_edits(base, start, end, [edit for edit in group if not edit.is_ours])
        if all(edit.is_revision for edit in group):
            return self._merge_node(old[0], ours[0], theirs[0])
        if not have_both_changed(_list_contents(old), _list_contents(ours), _list_contents(theirs)):
            return theirs if _list_contents(ours) == _list_contents(old) else ours
        if not old:
            return self._merge_additions(ours, theirs)
        if not ours or not theirs:
            return self._resolve_clash(ours, theirs, "one side changed what the other deleted")
        return self._resolve_clash(ours, theirs, BOTH_CHANGED)

    def _merge_additions(self, ours: _Nodes, theirs: _Nodes) -> _Nodes:
        """Merge the nodes that the two sides added at one place."""
        # Upstream often takes in the user's addition, and adds more beside it.
        if _is_contained(theirs, ours):
            return ours
        if _is_contained(ours, theirs):
            return theirs
        if not ours[0].level:
            return self._resolve_clash(ours, theirs, BOTH_ADDED, allows_both=True)
        if _collect_step_numbers(ours) & _collect_step_numbers(theirs):
            return self._resolve_clash(
                ours, theirs, "both sides added a section with the same step number", allows_both=True
            )
        # New sections are independent. Subsections come first, or they would fall under the other side's section.
        return sorted([*ours, *theirs], key=lambda section: -section.level)

    def _pair_sections(
        self, base: OutlineNode, ours: OutlineNode, theirs: OutlineNode
    ) -> tuple[_Nodes, _Nodes, _Nodes]:
        """Return the sections of all three versions, adjusted so that no section appears twice in the merged text.

        That would happen to a section that one side moved, or that both sides added. Such a section is merged here and
        given to one side. The other side is rewritten so that it adds nothing.
        """
        old = _index_by_topic(base.sections)
        mine, others = _index_by_topic(ours.sections), _index_by_topic(theirs.sections)
        we_placed, they_placed = _find_added_or_moved(base, ours), _find_added_or_moved(base, theirs)
        base_swaps: dict[str, _Nodes] = {}
        our_swaps: dict[str, _Nodes] = {}
        their_swaps: dict[str, _Nodes] = {}
        for topic in sorted(mine.keys() & others.keys() & (we_placed | they_placed)):
            both_placed = topic in we_placed and topic in they_placed

            # 1. Merge the section, and choose whether it goes where our side has it or where their side has it.
            if topic in old:  # It was moved, and goes to its new place. If both sides moved it, ours wins.
                merged = self._merge_node(old[topic], mine[topic], others[topic])
                takes_our_place = topic in we_placed
            elif both_placed:  # Both sides added it.
                merged = self._merge_new_section(mine[topic], others[topic])
                takes_our_place = merged[0] is not others[topic]
            else:
                continue

            # 2. Give the merged section to the chosen side. Make the other side agree with the base, so that it has
            # no edit to this section. If both sides added or moved the section, that means dropping it from the base.
            if both_placed:
                base_swaps[topic] = []
            remainder = [] if both_placed else [old[topic]]
            if takes_our_place:
                our_swaps[topic], their_swaps[topic] = merged, remainder
            else:
                our_swaps[topic], their_swaps[topic] = remainder, merged

        # 3. A section that one side moved and the other deleted is a clash in its new place.
        for topic in sorted(old.keys() & (mine.keys() ^ others.keys()) & (we_placed | they_placed)):
            reason = "one side moved a section that the other deleted"
            if topic in mine and not self.their_text.has_any_line_of(old[topic].text):
                our_swaps[topic] = self._resolve_clash([mine[topic]], [], reason)
            elif topic in others and not self.our_text.has_any_line_of(old[topic].text):
                their_swaps[topic] = self._resolve_clash([], [others[topic]], reason)
        return (
            _swap_sections(base.sections, base_swaps),
            _swap_sections(ours.sections, our_swaps),
            _swap_sections(theirs.sections, their_swaps),
        )

    def _merge_new_section(self, ours: OutlineNode, theirs: OutlineNode) -> list[OutlineNode]:
        """Merge a section that both sides added. The two clash unless they are equal."""
        if ours.content == theirs.content:
            return [ours]
        return self._resolve_clash([ours], [theirs], "both sides added this section")

    def _resolve_clash(
        self, ours: _Nodes, theirs: _Nodes, reason: str, *, allows_both: bool = False
    ) -> list[OutlineNode]:
        """Record a clash, and return the nodes that the user chose, or else one node with conflict markers."""
        first = [*ours, *theirs][0]
        texts = [join_nodes(nodes).removeprefix(nodes[0].gap) if nodes else "" for nodes in (ours, theirs)]
        clash = Clash(texts[0], texts[1], self._add_heading_to_reason(reason), allows_both=allows_both)
        match self.resolver.choose(clash):
            case OnConflict.OURS:
                return list(ours)
            case OnConflict.THEIRS:
                return list(theirs)
            case OnConflict.BOTH:
                return _keep_both(ours, theirs)
            case _:
                return [OutlineNode(OutlineKind.OTHER, clash.marked_text, first.gap, level=first.level)]

    def _add_heading_to_clash(self, piece: Piece) -> Piece:
        return piece if isinstance(piece, str) else replace(piece, reason=self._add_heading_to_reason(piece.reason))

    def _add_heading_to_reason(self, reason: str) -> str:
        title = collapse_to_line(self.heading, 60)
        return f'{reason}, under "{title}"' if title else reason


def _has_stranded_lines(base: OutlineNode, writer: OutlineNode, other: OutlineNode) -> bool:
    """Return whether the side `writer` added lines to a node that the `other` side renamed or restructured."""
    if base.kind is not OutlineKind.FENCE and set(split_lines(writer.inside)) <= set(
        split_lines(base.inside + other.inside)
    ):
        return False
    if base.form and other.form not in (base.form, writer.form):
        return True
    if base.kind is OutlineKind.FENCE or other.head == base.head:
        return False
    if base.kind is OutlineKind.SECTION:
        return extract_topic(other.head) != extract_topic(writer.head)
    return not is_reworded(writer.head, other.head)


def _merge_heads(base: OutlineNode, ours: OutlineNode, theirs: OutlineNode) -> list[Piece]:
    """Merge the lines of three versions of a node, without its children.

    Unlike in git, a sentence that one side added on a new line below a paragraph doesn't clash with the other side's
    edit of that paragraph.
    """
    if base.kind is OutlineKind.FENCE:
        return merge_code(base.head, ours.head, theirs.head)
    pieces = merge_lines(base.head, ours.head, theirs.head)
    if is_clean(pieces) or base.kind not in (OutlineKind.PARAGRAPH, OutlineKind.ITEM):
        return pieces
    for appended, edited in ((ours.head, theirs.head), (theirs.head, ours.head)):
        if not appended.startswith(base.head):
            continue
        added = appended.removeprefix(base.head)
        if f"\n{added}" in edited and added not in base.head:  # The other side added these lines too.
            return [edited]
        has_grown = edited.count("\n") > base.head.count("\n")
        if not has_grown and added.strip() not in edited and can_follow(added, base.head, edited):
            return [edited, added]
    return pieces


def _list_contents(nodes: _Nodes) -> list[str]:
    return [node.content for node in nodes]


def _is_contained(part: _Nodes, whole: _Nodes) -> bool:
    """Return whether `whole` has all the nodes of `part`, in order and with nothing between them."""
    # NUL can separate the nodes, since a file that has one is never merged as text.
    wanted, found = ("\0".join(["", *_list_contents(nodes), ""]) for nodes in (part, whole))
    return wanted in found


def _drop_doubled_items(merged: _Nodes, base: _Nodes, edits: Sequence[NodeEdit]) -> list[OutlineNode]:
    """Return the merged nodes without the duplicate of a list item or table row that both sides added.

    This is for an item that the sides added in different places. Our side's copy is kept.

    If the base has that item too, or one side wrote it twice, it is meant to be repeated, and all its copies stay.
    """
    written = Counter(_list_contents([*base, *(node for edit in edits for node in edit.nodes)]))
    kept = Counter(_list_contents(merged))
    insertions = [edit for edit in edits if edit.is_insertion]
    ours = {node.content for edit in insertions if edit.is_ours for node in edit.nodes if node.is_item_or_row}
    theirs = [node for edit in insertions if not edit.is_ours for node in edit.nodes if node.content in ours]
    doubled = {id(node) for node in theirs if written[node.content] == kept[node.content] == 2}
    return [node for node in merged if id(node) not in doubled]


def _keep_both(ours: _Nodes, theirs: _Nodes) -> list[OutlineNode]:
    """Return our nodes and then theirs, without repeating a list item or table row that both sides have.

    Items are matched one for one, so if we have an item once and they have it twice, it appears twice.
    """
    unmatched = Counter(node.content for node in ours if node.is_item_or_row)
    kept = list(ours)
    for node in theirs:
        if unmatched[node.content]:
            unmatched[node.content] -= 1
        else:
            kept.append(node)
    return kept


def _collect_step_numbers(sections: _Nodes) -> set[str]:
    return {extract_number(section.head) for section in sections} - {""}


def _index_by_topic(sections: _Nodes) -> dict[str, OutlineNode]:
    """Return the sections by their topics, leaving out sections that share a topic."""
    return _index_unique((extract_topic(section.head), section) for section in sections)


def _index_unique(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Return pairs of a key and a value as a dictionary, leaving out each key that occurs more than once."""
    listed = list(pairs)
    times = Counter(key for key, _ in listed)
    return {key: value for key, value in listed if times[key] == 1}


def _find_added_or_moved(base: OutlineNode, side: OutlineNode) -> set[str]:
    """Return the topics of the sections that a side added or moved."""
    in_place = set(pair_nodes(base.sections, side.sections).values())
    return {extract_topic(section.head) for index, section in enumerate(side.sections) if index not in in_place}


def _swap_sections(sections: _Nodes, swaps: dict[str, _Nodes]) -> list[OutlineNode]:
    """Replace each section whose topic is in `swaps` with the nodes that are given there."""
    return [node for section in sections for node in swaps.get(extract_topic(section.head), [section])]


def _separate_blocks(blocks: _Nodes, ours: _Nodes, theirs: _Nodes) -> list[OutlineNode]:
    """Put a blank line between blocks that the merge made neighbours, so that they don't read as one block.

    No blank line is added if either side already has blocks of those two kinds with no blank line between them.
    """
    touching = {(above.kind, below.kind) for side in (ours, theirs) for above, below in pairwise(side) if not below.gap}
    spaced = list(blocks[:1])
    for above, below in pairwise(blocks):
        needs_gap = not below.gap and (above.kind, below.kind) not in touching
        spaced.append(replace(below, gap="\n") if needs_gap else below)
    return spaced


def _tidy_list(items: _Nodes, base: _Nodes, ours: _Nodes, theirs: _Nodes) -> list[OutlineNode]:
    """Remove the blank lines above a list's first item, and renumber the items.

    They are renumbered only if both sides' numbers count up. If one side changed the first number, the list starts
    there. If both changed it differently, the numbers stay as they are.
    """
    items = [*(replace(item, gap="") for item in items[:1]), *items[1:]]
    starts = [side[0].number for side in (base, ours, theirs)]
    if not (_counts_up(ours) and _counts_up(theirs)) or have_both_changed(*starts):
        return items
    first = pick_changed_side(*starts)  # It may be padded with zeros, as in `01.`
    return [item.renumber(str(number).zfill(len(first))) for number, item in enumerate(items, int(first))]


def _counts_up(items: _Nodes) -> bool:
    if not all(item.number for item in items):
        return False
    return all(int(below.number) == int(above.number) + 1 for above, below in pairwise(items))
