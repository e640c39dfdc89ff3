"""Retrofitting a skill to a template that it was written without. What it lacks is added, and nothing is reworded."""

from collections.abc import Iterable, Sequence
from typing import Any

from skillkit.base import paths
from skillkit.base.text import detect_newline
from skillkit.base.tree import Tree
from skillkit.lint.rules.unused import resources_are_referred_to
from skillkit.lint.subject import Subject
from skillkit.merge.frontmatter import add_missing_keys
from skillkit.scaffold.template import Template
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, Document, read_document
from skillkit.skill.markdown import Markdown, Section, simplify_title


def read_answers(document: Document, template: Template) -> dict[str, Any]:
    """Return answers to the template's questions, taken from the matching keys in the skill's frontmatter."""
    found = {name: document.get_text(name) or document.get_text(f"metadata.{name}") for name in template.questions}
    found["description"] = " ".join((document.description or "").split())
    return {name: value for name, value in found.items() if value}


def add_missing_parts(ours: Tree, render: Tree, required_sections: Sequence[str]) -> Tree:
    """Return the skill `ours` with the required sections, frontmatter keys and files that it lacks.

    They are taken from `render`, the template's output. A script, reference or asset is added only if the skill refers
    to it.
    """
    mine, theirs = read_document(ours), read_document(render)
    front = add_missing_keys(_get_frontmatter(mine), _get_frontmatter(theirs)).replace("\n", detect_newline(mine.text))
    text = mine.text[: mine.front_start] + front + mine.text[mine.front_end :]
    if sections := _find_missing_sections(mine, theirs, required_sections):
        ending = "" if text.endswith("\n") else "\n"
        text += (ending + "".join(f"\n{section}\n" for section in sections)).replace("\n", detect_newline(mine.text))
    taken = {*ours, *paths.list_parent_folders(ours)}
    missing = {
        path: file
        for path, file in render.items()
        if path not in taken and ours.keys().isdisjoint(paths.list_parents(path))
    }
    grown = ours.with_files(missing | {SKILL_MD: ours[SKILL_MD].with_content(mine.encoding.encode(text))})
    return drop_unused_additions(grown, ours)


def drop_unused_additions(grown: Tree, ours: Tree) -> Tree:
    """Return `grown` without the added scripts, references and assets that nothing in the skill refers to.

    `ours` has the skill's files before a template added to them, and `grown` has them afterwards. No agent would open a
    file that nothing refers to.
    """
    while True:  # Dropping one file may leave another unused.
        problems = resources_are_referred_to(Subject("", "", Contents(grown)))
        unused = [problem.path for problem in problems if problem.path not in ours]
        if not unused:
            return grown
        grown = grown.without(unused)


def select_newly_mentioned(files: Tree, before: Tree, after: Tree) -> Tree:
    """Return the `files` that SKILL.md mentions in the version `after`, but not in the version `before`."""
    old, new = read_document(before).text, read_document(after).text
    return Tree({path: file for path, file in files.items() if path in new and path not in old})


def put_our_body_in_renders(ours: Tree, old: Tree, new: Tree) -> tuple[Tree, Tree]:
    """Return a template's old and new output, each with the hand-written skill's body in place of the template's.

    In the new output, the `##` sections that the template has gained are appended to that body. A merge then adds
    those sections to the skill, and leaves the rest of its body alone.
    """
    mine, before, after = (read_document(tree) for tree in (ours, old, new))
    known = {simplify_title(section.title) for document in (mine, before) for section in _list_sections(document)}
    added = [
        after.text[s.start : s.end].strip("\r\n")
        for s in _list_sections(after)
        if s.level == 2 and simplify_title(s.title) not in known
    ]
    grown = "\n\n".join([mine.body.rstrip("\r\n"), *added]) + "\n" if added else mine.body
    return _replace_body(old, before, mine.body), _replace_body(new, after, grown)


def _find_missing_sections(mine: Document, render: Document, titles: Sequence[str]) -> list[str]:
    """Return the text of each required section that a skill lacks.

    It is the template's section if the template has one, and otherwise a heading with a TODO.
    """
    present = {simplify_title(section.title) for section in _list_sections(mine)}
    offered = {simplify_title(each.title): render.text[each.start : each.end] for each in _list_sections(render)}
    added = []
    for title in titles:
        if simplify_title(title) not in present:
            text = offered.get(
                simplify_title(title), f"## {title}\n\nTODO: write this section, which the policy requires."
            )
            added.append(text.replace("\r\n", "\n").strip("\n"))
            present |= {simplify_title(section.title) for section in Markdown(text).sections}
    return added


def _get_frontmatter(document: Document) -> str:
    return document.text[document.front_start : document.front_end].replace("\r\n", "\n")


def _list_sections(document: Document) -> Iterable[Section]:
    return Markdown(document.text, document.body_start).sections


def _replace_body(tree: Tree, document: Document, body: str) -> Tree:
    return tree.with_files(
        {SKILL_MD: tree[SKILL_MD].with_content((document.text[: document.body_start] + body).encode())}
    )
