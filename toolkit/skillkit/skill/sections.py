"""Finding a section of a Markdown page, and the links that have to be repaired when it moves to another page."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from skillkit.base.errors import ErrorCode, SkillkitError, did_you_mean
from skillkit.base.text import join_truncated
from skillkit.skill.markdown import Link, Markdown, Section, list_anchors, simplify_title

_ANCHOR_LINK = r"(?:\]\(|^\[[^\]\n]+\]:[ \t]*)({})(?=#)"
_FRAGMENT = re.compile(r"#([\w%-]+)")
_DEFINITION = re.compile(r"(?m)^ {0,3}(\[[^\]\n]+\]):.*\S(?:\r?\n {2,}.*\S)*")


class Fragment(NamedTuple):
    """The part of a link after its `#`, and where that part is in the page."""

    start: int
    end: int
    written: str

    @property
    def anchor(self) -> str:
        """The anchor that the fragment leads to. For example, `Caf%C3%A9` leads to `café`."""
        return unquote(self.written).lower()

    def redirect(self, anchor: str) -> tuple[int, int, str]:
        """Return the replacement (start, end, new text) that points the fragment at `anchor`."""
        return self.start, self.end, self.written if anchor == self.anchor else anchor


def find_section(page: Markdown, heading: str, shown: str) -> Section:
    """Return the section with the heading that the user typed. It is an error if it is missing, repeated or empty."""
    found = [section for section in page.sections if simplify_title(section.title) == simplify_title(heading)]
    found = [section for section in found if section.title == heading.lstrip("# ")] or found
    titles = [section.title for section in page.sections]
    if not found:
        hint = did_you_mean(
            heading, titles, f"its sections are {join_truncated(titles, 10)}" if titles else "it has no headings"
        )
        raise SkillkitError(f"{shown} has no section {heading!r}", hint, code=ErrorCode.UNKNOWN_SECTION)
    if len(found) > 1:
        lines = join_truncated(str(section.line) for section in found)
        message = f"{shown} has several sections named {heading!r}, on lines {lines}"
        raise SkillkitError(message, "give one of them another heading", code=ErrorCode.AMBIGUOUS)
    if not page.text[found[0].content_start : found[0].end].strip():
        message = f"{shown}:{found[0].line}: the section {heading!r} is empty"
        raise SkillkitError(message, "choose a section that has text")
    return found[0]


def renumber_anchors(sections: Sequence[Section]) -> dict[str, str]:
    """Map the anchor of each section to the anchor that it gets on a page that has only these sections.

    The two differ for a repeated heading, such as `#example-1`, if an earlier heading with that text is left out.
    """
    new_anchors = list_anchors(section.title for section in sections)
    return {section.anchor: anchor for section, anchor in zip(sections, new_anchors, strict=True)}


def read_fragment(page: Markdown, link: Link) -> Fragment | None:
    """Return the fragment that follows a link's path, or None if there is none."""
    match = _FRAGMENT.match(page.text, link.end)
    return Fragment(*match.span(1), match[1]) if match else None


def find_anchor_links(page: Markdown, file: str = "") -> Iterator[tuple[Link, Fragment]]:
    """Yield each link to a heading, with its fragment.

    `file` is a regular expression that the link's path must match. The default matches links within the page itself.
    """
    for match in re.compile(_ANCHOR_LINK.format(file), re.MULTILINE).finditer(page.text, page.start):
        link = Link(*match.span(1), match[1])
        if not page.is_in_code(match.start()) and (fragment := read_fragment(page, link)):
            yield link, fragment


def collect_link_definitions(text: str, elsewhere: str, newline: str) -> str:
    """Return the link definitions (`[label]: target`) that `text` uses, but that are written only in `elsewhere`."""
    own = {match[1].lower() for match in _DEFINITION.finditer(text)}
    page = Markdown(elsewhere)
    real = (match for match in _DEFINITION.finditer(elsewhere) if not page.is_in_code_block(match.start()))
    needed = [match[0] for match in real if match[1].lower() in text.lower() and match[1].lower() not in own]
    return newline + newline.join(needed) + newline if needed else ""
