"""Repairing links when text moves into a skill: the links in that text, and the links that lead to it."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from skillkit.agents.instruction_files import CURSOR_LINK, FILE_REFERENCE
from skillkit.base import paths
from skillkit.base.text import detect_newline, splice
from skillkit.scaffold.from_file.original import Original
from skillkit.skill.document import SKILL_MD
from skillkit.skill.markdown import Link, Markdown, Section
from skillkit.skill.sections import collect_link_definitions, find_anchor_links, read_fragment


class Body(NamedTuple):
    """A skill's text, with the files outside it that it links to, and its `@path` references."""

    text: str
    linked: list[Path]
    references: list[str]


def prepare_body(original: Original, root: Path, folder: Path) -> Body:
    """Return the original's text, with its links rewritten to work from the SKILL.md in `folder`."""
    text, newline = original.text, detect_newline(original.page.text)
    if original.section:
        text = (
            text.rstrip("\r\n")
            + newline
            + collect_link_definitions(text, _join_text_around(original.page, original.section), newline)
        )
    # Cursor's `mdc:path` starts at the project's root, so it is rewritten as `/path` and repaired like other links.
    page = Markdown(text)
    marks = [match.span(1) for match in CURSOR_LINK.finditer(text) if not page.is_in_code(match.start())]
    page = Markdown(splice(text, [(start, end, "/") for start, end in marks]))
    in_skill = original.anchors_in_skill
    new_anchors = in_skill | original.anchors_left_behind
    links = list(_find_link_targets(page, original.path.parent, root))
    links += [(link, original.path) for link, _ in find_anchor_links(page)]

    replacements, linked = [], []
    for link, target in links:
        fragment = read_fragment(page, link) if target == original.path else None
        if fragment:
            replacements.append(fragment.redirect(new_anchors.get(fragment.anchor, fragment.anchor)))
        if target == original.path and (not original.section or (fragment and fragment.anchor in in_skill)):
            replacements.append((link.start, link.end, "" if fragment else SKILL_MD))
            continue
        linked.append(target)
        if target.drive == folder.drive:
            replacements.append(link.redirect(target.as_posix(), folder.as_posix()))

    references = list(_find_file_references(page, original.path.parent, root))
    replacements += [(*match.span(1), path) for match, path in references]
    written = [match[0].removesuffix(match[1]) + path for match, path in references]
    return Body(splice(page.text, replacements), list(dict.fromkeys(linked)), list(dict.fromkeys(written)))


def remove_section(original: Original, section: Section, folder: Path) -> str:
    """Return the original's text without the section. Links to that section are pointed at the skill in `folder`."""
    page, text, newline = original.page, original.page.text, detect_newline(original.page.text)
    in_skill = original.anchors_in_skill
    new_anchors = in_skill | original.anchors_left_behind
    target, here = (folder / SKILL_MD).as_posix(), original.path.parent.as_posix()
    replacements = []
    for link, fragment in find_anchor_links(page, rf"(?:(?:\./)?{re.escape(original.path.name)})?"):
        if fragment.anchor in new_anchors and not section.start <= link.start < section.end:
            replacements.append(fragment.redirect(new_anchors[fragment.anchor]))
            if fragment.anchor in in_skill:
                replacements.append(link.redirect(target, here))
    definitions = collect_link_definitions(_join_text_around(page, section), original.text, newline).removeprefix(
        newline
    )
    if section.end < len(text):
        return splice(text, [*replacements, (section.start, section.end, definitions and definitions + newline)])
    shortened = splice(text, [*replacements, (section.start, section.end, definitions)]).rstrip("\r\n")
    return shortened and shortened + newline


def _join_text_around(page: Markdown, section: Section) -> str:
    return page.text[page.start : section.start] + page.text[section.end :]


def _find_link_targets(page: Markdown, start: Path, root: Path) -> Iterator[tuple[Link, Path]]:
    """Yield each link with the file that it points to.

    A link may be relative to the page's folder or to the project's root.
    """
    for link in filter(page.is_prose_link, page.links):
        path = link.path.replace("\\", "/")
        from_root = Path(os.path.normpath(root / path.lstrip("/")))
        if path.startswith("/") and (os.path.exists(from_root) or not os.path.exists(path)):
            yield link, from_root
        elif not link.is_absolute:
            beside = Path(os.path.normpath(start / path))
            yield link, from_root if os.path.exists(from_root) and not os.path.exists(beside) else beside


def _find_file_references(page: Markdown, start: Path, root: Path) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each `@path` reference in the text, with its path from the project's root.

    An agent that follows a skill works from that root.
    """
    for match in FILE_REFERENCE.finditer(page.text):
        path = match[1]
        if page.is_in_code(match.start()):
            continue
        if os.path.exists(start / path) and not path.startswith("/"):
            yield match, path if start == root else paths.make_relative(start / path, root)
        elif os.path.exists(root / path) or posixpath.splitext(path)[1]:
            yield match, path
