"""Reading Markdown into a tree of sections, blocks, list items and table rows, which joins back into the same text."""

import enum
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from skillkit.base.text import split_lines
from skillkit.skill.markdown import parse_block_tokens

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_NUMBER = re.compile(r"\A( *)(\d+)(?=[.)])")
_LABEL = re.compile(r"(?s).*[:\uff1a][*_]*|(\*\*|__)[^\n]*\1")
_BELOW_ALL_LEVELS = 7


class OutlineKind(enum.StrEnum):
    DOCUMENT = "document"
    TITLE = "title"
    SECTION = "section"
    PARAGRAPH = "paragraph"
    LIST = "list"
    ITEM = "list item"
    TABLE = "table"
    ROW = "table row"
    FENCE = "code block"
    RULER = "ruler"
    OTHER = "block"


@dataclass(frozen=True)
class OutlineNode:
    """A part of the text: the blank lines above it (`gap`), its own lines (`head`), and the parts inside it.

    A section's head is its heading, and a list item's head is its first paragraph. A list's head is the label that
    introduces it, such as "Never do these:", if it has one. A table's head is its label and its header row.

    `level` is a heading's level, and 0 for any other node. A title's level is 7, so that no section falls under it.
    `form` is what a new line in the node has to fit: a list's bullet, a table's columns or a code block's language.
    `heading` is the text of a section's heading, without the #s or the underline.
    """

    kind: OutlineKind
    head: str
    gap: str = ""
    blocks: tuple["OutlineNode", ...] = ()
    sections: tuple["OutlineNode", ...] = ()
    level: int = 0
    form: str = ""
    heading: str = ""

    @cached_property
    def inside(self) -> str:
        return join_nodes((*self.blocks, *self.sections))

    @property
    def text(self) -> str:
        return self.gap + self.head + self.inside

    @cached_property
    def content(self) -> str:
        """The text to compare nodes by. It leaves out the gap and an item's number, which depend on the neighbours."""
        return self.renumber("0").head + self.inside

    @property
    def number(self) -> str:
        match = _NUMBER.match(self.head) if self.kind is OutlineKind.ITEM else None
        return match[2] if match else ""

    @property
    def is_ruler(self) -> bool:
        return self.kind is OutlineKind.RULER

    @property
    def is_item_or_row(self) -> bool:
        return self.kind in (OutlineKind.ITEM, OutlineKind.ROW)

    def renumber(self, number: str) -> "OutlineNode":
        """Return a numbered list item with another number. Any other node is returned as it is."""
        if not self.number or not number:
            return self
        return replace(self, head=_NUMBER.sub(rf"\g<1>{number}", self.head))

    def walk_lines(self, depth: int = 0) -> Iterator[tuple[int, OutlineKind, str]]:
        """Yield each line with its depth and the kind of its node.

        Two trees with the same result have the same structure and text.
        """
        if self.kind is not OutlineKind.PARAGRAPH:  # Breaks between paragraphs don't count.
            yield depth, self.kind, ""
        yield from ((depth, self.kind, line) for line in split_lines(self.head) if line.strip())
        for child in (*self.blocks, *self.sections):
            yield from child.walk_lines(depth + 1)


def join_nodes(nodes: Sequence[OutlineNode]) -> str:
    return "".join(node.text for node in nodes)


def split_blank_tail(text: str) -> tuple[str, str]:
    """Return a text without the blank lines at its end, and then those lines."""
    content = text.rstrip(" \t\n")
    end = text.index("\n", len(content)) + 1 if content else 0
    return text[:end], text[end:]


def read_blocks(text: str) -> list[OutlineNode]:
    """Return the top-level blocks, with each heading as an empty section. Raises `TooCostlyError`."""
    from markdown_it.tree import SyntaxTreeNode

    lines = split_lines(text)
    root = SyntaxTreeNode(parse_block_tokens(text, for_merge=True))
    return _BlockReader(lines).read_nodes(root.children, 0, len(lines))


def build_outline(blocks: Sequence[OutlineNode], *, has_title: bool) -> OutlineNode:
    """Put blocks into their sections, and return the whole document as one node.

    With `has_title`, an opening `#` heading is the document's title. A title holds only the text up to the next
    heading, so that adding or changing it doesn't affect every section.
    """
    starts = [index for index, block in enumerate(blocks) if block.kind is OutlineKind.SECTION]
    sections: list[OutlineNode] = []  # This is built from the end, so the next section in the text is last.
    end = len(blocks)
    for start in reversed(starts):
        heading = blocks[start]
        if has_title and start == starts[0] and heading.level == 1:
            heading = replace(heading, kind=OutlineKind.TITLE, level=_BELOW_ALL_LEVELS)
        below = []
        while sections and sections[-1].level > heading.level:
            below.append(sections.pop())
        sections.append(replace(heading, blocks=tuple(blocks[start + 1 : end]), sections=tuple(below)))
        end = start
    return OutlineNode(OutlineKind.DOCUMENT, "", blocks=tuple(blocks[:end]), sections=tuple(reversed(sections)))


class _BlockReader:
    """Turns the parser's blocks into nodes, which keep the text's own lines."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    def read_nodes(self, parsed: Sequence["SyntaxTreeNode"], start: int, end: int) -> list[OutlineNode]:
        """Return nodes that cover the lines from `start` up to `end`. The last of those lines must not be blank."""
        nodes: list[OutlineNode] = []
        for block in parsed:
            assert block.map
            first, last = block.map[0], self._trim_blank_end(block.map[0], min(block.map[1], end))
            if first == last:
                continue
            gap_start = self._trim_blank_end(start, first)
            nodes += self._read_unparsed(start, gap_start)
            node = replace(self._read_node(block, first, last), gap=self._join_lines(gap_start, first))
            if node.kind in (OutlineKind.LIST, OutlineKind.TABLE) and nodes and _is_label(nodes[-1]):
                label = nodes.pop()
                node = replace(node, gap=label.gap, head=label.head + node.gap + node.head)
            nodes.append(node)
            start = last
        return nodes + self._read_unparsed(start, end)

    def _read_node(self, block: "SyntaxTreeNode", start: int, end: int) -> OutlineNode:
        text = self._join_lines(start, end)
        match block.type:
            case "heading" if block.level == 0:
                return OutlineNode(
                    OutlineKind.SECTION, text, level=int(block.tag[1]), heading=block.children[0].content
                )
            case "paragraph":
                return OutlineNode(OutlineKind.PARAGRAPH, text)
            case "hr":
                return OutlineNode(OutlineKind.RULER, text)
            case "fence":
                return OutlineNode(OutlineKind.FENCE, text, form=block.info.strip())
            case "bullet_list" | "ordered_list":
                return OutlineNode(
                    OutlineKind.LIST, "", blocks=tuple(self.read_nodes(block.children, start, end)), form=block.markup
                )
            case "list_item":
                return self._read_item(block, start, end)
            case "table":
                rows = tuple(OutlineNode(OutlineKind.ROW, line) for line in self._lines[start + 2 : end])
                columns = "|".join(cell.children[0].content for cell in block.children[0].children[0].children)
                return OutlineNode(
                    OutlineKind.TABLE, self._join_lines(start, start + 2), blocks=rows, form=columns.casefold()
                )
            case _:
                return OutlineNode(OutlineKind.OTHER, text)

    def _read_item(self, item: "SyntaxTreeNode", start: int, end: int) -> OutlineNode:
        if not item.children or item.children[0].type != "paragraph":
            return OutlineNode(OutlineKind.OTHER, self._join_lines(start, end))
        paragraph, *rest = item.children
        assert paragraph.map
        head_end = min(paragraph.map[1], end)
        return OutlineNode(
            OutlineKind.ITEM, self._join_lines(start, head_end), blocks=tuple(self.read_nodes(rest, head_end, end))
        )

    def _read_unparsed(self, start: int, end: int) -> list[OutlineNode]:
        """Return a node for lines that have no token, such as a link's definition or text that is nested too deeply."""
        for first in range(start, end):
            if not self._is_blank(first):
                return [OutlineNode(OutlineKind.OTHER, self._join_lines(first, end), self._join_lines(start, first))]
        return []

    def _trim_blank_end(self, start: int, end: int) -> int:
        while end > start and self._is_blank(end - 1):
            end -= 1
        return end

    def _is_blank(self, line: int) -> bool:
        return not self._lines[line].strip(" \t\n")

    def _join_lines(self, start: int, end: int) -> str:
        return "".join(self._lines[start:end])


def _is_label(node: OutlineNode) -> bool:
    """Return whether a node is a paragraph that may introduce a list: one that ends in a colon, or is all bold."""
    return node.kind is OutlineKind.PARAGRAPH and _LABEL.fullmatch(node.head.strip()) is not None
