"""Taking a section out of a Markdown page: finding it, and the links that tie it to the rest."""

import re
from collections.abc import Iterator

from skillkit.base.errors import ErrorCode, SkillkitError, did_you_mean
from skillkit.base.text import join_truncated
from skillkit.skill.markdown import Markdown, Section, plain_title

_ANCHOR_LINK = r"(?:\]\(|^\[[^\]\n]+\]:[ \t]*)({})#([\w-]+)"
_DEFINITION = re.compile(r"(?m)^ {0,3}(\[[^\]\n]+\]):.*\S(?:\r?\n {2,}.*\S)*")


def find_section(page: Markdown, heading: str, shown: str) -> Section:
    """The one section, not empty, with the heading that the user typed."""
    found = [section for section in page.sections if plain_title(section.title) == plain_title(heading)]
    found = [section for section in found if section.title == heading.lstrip("# ")] or found
    titles = [section.title for section in page.sections]
    if not found:
        hint = did_you_mean(
            heading, titles, f"its sections are {join_truncated(titles, 10)}" if titles else "it has no headings"
        )
        raise SkillkitError(f"{shown} has no section {heading!r}", hint, code=ErrorCode.UNKNOWN_SECTION)
    if len(found) > 1:
        lines = join_truncated(str(section.line) for section in found)
        raise SkillkitError(
            f"{shown} has {heading!r} on lines {lines}", "give one of them another heading", code=ErrorCode.AMBIGUOUS
        )
    if not page.text[found[0].content_start : found[0].end].strip():
        raise SkillkitError(f"{shown}:{found[0].line}: the section is empty", "choose one with text in it")
    return found[0]


def anchor_links(page: Markdown, file: str = "") -> Iterator[tuple[int, int, str]]:
    """The span of the file, and the fragment, of each link to a heading in a file that matches `file`."""
    for match in re.compile(_ANCHOR_LINK.format(file), re.MULTILINE).finditer(page.text, page.start):
        if not page.in_code(match.start()):
            yield *match.span(1), match[2]


def definitions_for(text: str, elsewhere: str, newline: str) -> str:
    """The `[label]: target` lines that `text` needs and that are only `elsewhere`."""
    own = {match[1].lower() for match in _DEFINITION.finditer(text)}
    page = Markdown(elsewhere)
    real = (match for match in _DEFINITION.finditer(elsewhere) if not page.in_code_block(match.start()))
    needed = [match[0] for match in real if match[1].lower() in text.lower() and match[1].lower() not in own]
    return newline + newline.join(needed) + newline if needed else ""
