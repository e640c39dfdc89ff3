"""`skillkit split`: move sections of SKILL.md into references/, where they cost context only when they are needed."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from skillkit.agents.instruction_files import CLAUDE_CODE_SYNTAX
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.symlinks import is_link
from skillkit.base.text import UndecodableError, count, decode, detect_newline, join_truncated, splice
from skillkit.base.tree import File, Tree
from skillkit.project.drift import read_in_place
from skillkit.project.nested import require_no_nested_owner
from skillkit.project.project import Project
from skillkit.project.selection import select_one
from skillkit.project.skills import LocalSkill
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD, Document, read_document
from skillkit.skill.markdown import Link, Markdown, Section
from skillkit.skill.occasion import phrase_occasion
from skillkit.skill.sections import (
    Fragment,
    collect_link_definitions,
    find_anchor_links,
    find_section,
    read_fragment,
    renumber_anchors,
)
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Outcome, Plan, edit_files

_FOLDER = "references"
_TO_SKILL_MD = r"(?:(?:\./)?SKILL\.md)?"  # A link from SKILL.md to one of its own headings may name the file, or not.

# Maps the anchor that a heading had in SKILL.md to the file that the heading is in now, and to its anchor there.
_Headings = dict[str, tuple[str, str]]


def split(
    project: Project, word: str, headings: Sequence[str], occasions: Sequence[str] = (), *, dry_run: bool = False
) -> Plan:
    """Move the sections with these `headings` out of a skill's SKILL.md, each into a file of its own.

    `occasions` say when the agent should read the files. There is one for each heading, one for all, or none.
    """
    if len(set(occasions)) > 1 and len(occasions) != len(headings):
        message = f"--when was given {len(occasions)} times, for {count(len(headings), 'section')}"
        raise UsageError(message, "give one --when for each --section, in the same order, or one for all")
    if len(set(occasions)) <= 1:
        occasions = [occasions[0] if occasions else ""] * len(headings)
    with hold_project_lock(project, dry_run=dry_run) as current:
        skill = select_one(current, word)
        require_no_nested_owner(current, skill)
        plan = _plan_split(skill, list(zip(headings, occasions, strict=True)))
        add_link_steps(current, plan)
        apply(current, plan, dry_run=dry_run)
    return plan


def _plan_split(skill: LocalSkill, wanted: Sequence[tuple[str, str]]) -> Plan:
    before = after = read_in_place(skill.folder, ()).tree
    document = read_document(before)
    document.require_readable(skill.show(SKILL_MD))
    page = _parse_saved_page(document)
    sections = {(find_section(page, heading, skill.show(SKILL_MD)), occasion) for heading, occasion in wanted}
    plan, details = Plan(), list[str]()
    # The last section moves first. The others then stay on their lines, and a subsection leaves before its parent.
    for original, occasion in sorted(sections, key=lambda each: each[0].line, reverse=True):
        path = f"{_FOLDER}/{ids.slugify(original.title) or f'section-{original.line}'}.md"
        if is_link(skill.folder / _FOLDER):
            message = f"{skill.show(_FOLDER)} is a symlink, so {path} can't go there"
            raise SkillkitError(message, "replace it with a folder", code=ErrorCode.EXISTS)
        if path in after or os.path.lexists(skill.folder / path):
            message = f"{skill.show(path)} already exists"
            raise SkillkitError(message, "rename that file, or the heading", code=ErrorCode.EXISTS)
        after = _move_section(after, original.line, path, occasion)
        if found := dict.fromkeys(re.findall(CLAUDE_CODE_SYNTAX, after[path].read().decode())):
            plan.warnings.append(f"{path} has {join_truncated(found)}, which Claude Code fills in only in {SKILL_MD}")
        details.insert(0, f'"{original.title}" ({original.end - original.start:,} characters) to {path}')
    outcome = Outcome(skill.id, Action.UPDATED, skill.shown, f"moved {', '.join(details)}", before=before, after=after)
    plan.add(outcome, edit_files(skill.folder, before, after))
    return plan


def _parse_saved_page(document: Document) -> Markdown:
    """Parse SKILL.md as the author saved it. `document.text` has the same body, but may have repaired frontmatter."""
    return Markdown(document.written, document.written_body_start)


def _move_section(tree: Tree, line: int, path: str, occasion: str) -> Tree:
    """Return the skill's files with the section that starts on `line` moved to `path`."""
    document = read_document(tree)
    page = _parse_saved_page(document)
    section = next(each for each in page.sections if each.line == line)
    moved = [each for each in page.sections if section.start <= each.start < section.end]
    # The heading stays in SKILL.md too, so that links to it still work and a required section is still there.
    staying = [each for each in page.sections if not section.start < each.start < section.end]
    in_reference = {old: (path, new) for old, new in renumber_anchors(moved).items()}
    in_skill_md = {old: (SKILL_MD, new) for old, new in renumber_anchors(staying).items()}
    # The section's own heading is now in both files. A link to it from the new file stays there. Others go to SKILL.md.
    headings = in_reference | in_skill_md
    reference = _write_reference(page, section, in_skill_md | in_reference, path)
    skill_md = _replace_with_pointer(page, section, headings, path, occasion)
    return tree.with_files(
        {
            path: File.from_bytes(reference.encode()),
            SKILL_MD: tree[SKILL_MD].with_content(document.encoding.encode(skill_md)),
            **dict(_repair_other_pages(tree, headings)),
        }
    )


def _write_reference(page: Markdown, section: Section, headings: _Headings, path: str) -> str:
    """Return the text of the new file: the section, with its links rewritten to work from references/."""
    text, newline = page.text[section.start : section.end].rstrip(), detect_newline(page.text)
    rest = page.text[page.start : section.start] + page.text[section.end :]
    reference = Markdown(text + newline + collect_link_definitions(text, rest, newline))
    relative_links = [link for link in reference.links if not link.is_absolute and reference.is_prose_link(link)]
    replacements = {link.start: link.redirect(link.resolve_target(""), _FOLDER) for link in relative_links}
    for link, fragment in find_anchor_links(reference, _TO_SKILL_MD):
        file, anchor = headings.get(fragment.anchor, (SKILL_MD, fragment.anchor))
        replacements[link.start] = (link.start, link.end, "" if file == path else f"../{SKILL_MD}")
        replacements[fragment.start] = fragment.redirect(anchor)
    return splice(reference.text, replacements.values())


def _replace_with_pointer(page: Markdown, section: Section, headings: _Headings, path: str, occasion: str) -> str:
    """Return SKILL.md with the section's text replaced by a link to the new file, and links to headings repaired."""
    text, newline = page.text, detect_newline(page.text)
    when = phrase_occasion(occasion or f'the task involves "{section.title}"')
    rest = text[page.start : section.start] + text[section.end :]
    pointer = f"{newline}Read [{path}]({path}) {when}.{newline}"
    pointer += collect_link_definitions(rest, text[section.start : section.end], newline)
    if section.end < len(text):
        pointer += newline
    replacements = [(section.content_start, section.end, pointer)]
    for link, fragment in find_anchor_links(page, _TO_SKILL_MD):
        if not section.start <= link.start < section.end:
            replacements += _follow_heading(link, fragment, headings, "")
    return splice(text, replacements)


def _repair_other_pages(tree: Tree, headings: _Headings) -> Iterator[tuple[str, File]]:
    """Yield the skill's other pages that link to a heading with a new file or anchor, with those links repaired."""
    for other, file in tree.items():
        if not other.endswith(".md") or other == SKILL_MD:
            continue
        try:
            text, encoding = decode(file.read())
        except UndecodableError:
            continue
        page, folder = Markdown(text), posixpath.dirname(other)
        replacements = []
        for link in (link for link in page.links if link.resolve_target(folder) == SKILL_MD):
            if page.is_prose_link(link) and (fragment := read_fragment(page, link)):
                replacements += _follow_heading(link, fragment, headings, folder)
        if (repaired := splice(text, replacements)) != text:
            yield other, file.with_content(encoding.encode(repaired))


def _follow_heading(link: Link, fragment: Fragment, headings: _Headings, folder: str) -> list[tuple[int, int, str]]:
    """Return the replacements that redirect a `SKILL.md#…` link in `folder` to where its heading is now."""
    file, anchor = headings.get(fragment.anchor, (SKILL_MD, fragment.anchor))
    return [fragment.redirect(anchor), *([] if file == SKILL_MD else [link.redirect(file, folder)])]
