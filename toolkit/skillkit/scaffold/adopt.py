"""Putting a hand-written skill under a template: things are added, and nothing is removed or reworded."""

from collections.abc import Iterable
from typing import Any

from skillkit.base import paths
from skillkit.base.text import newline_of
from skillkit.base.tree import Tree
from skillkit.merge.frontmatter import with_missing_keys
from skillkit.scaffold.template import Template
from skillkit.skill.document import SKILL_MD, Document, read_document
from skillkit.skill.markdown import Markdown, Section, plain_title


def answers_from(document: Document, template: Template) -> dict[str, Any]:
    """The answers that the skill's frontmatter already gives."""
    found = {name: document.value(name) or document.value(f"metadata.{name}") for name in template.questions}
    found["description"] = " ".join((document.description or "").split())
    return {name: value for name, value in found.items() if value}


def adopted(ours: Tree, render: Tree) -> Tree:
    """`ours` plus the frontmatter keys and files that only the template's render has."""
    mine, theirs = read_document(ours), read_document(render)
    front = with_missing_keys(_frontmatter(mine), _frontmatter(theirs)).replace("\n", newline_of(mine.text))
    text = mine.text[: mine.front_start] + front + mine.text[mine.front_end :]
    taken = {*ours, *paths.folders_of(ours)}
    missing = {
        path: file for path, file in render.items() if path not in taken and ours.keys().isdisjoint(paths.parents(path))
    }
    return ours.with_files(missing | {SKILL_MD: ours[SKILL_MD].with_content(mine.encoding.encode(text))})


def around_our_body(ours: Tree, old: Tree, new: Tree) -> tuple[Tree, Tree]:
    """The old and new renders with our body in place of the template's, for a skill that was written by hand.

    Merging them then adds the template's new sections to that body, and leaves the rest of it alone.
    """
    mine, before, after = (read_document(tree) for tree in (ours, old, new))
    known = {plain_title(section.title) for document in (mine, before) for section in _sections(document)}
    added = [
        after.text[s.start : s.end].strip("\r\n")
        for s in _sections(after)
        if s.level == 2 and plain_title(s.title) not in known
    ]
    grown = "\n\n".join([mine.body.rstrip("\r\n"), *added]) + "\n" if added else mine.body
    return _with_body(old, before, mine.body), _with_body(new, after, grown)


def _frontmatter(document: Document) -> str:
    return document.text[document.front_start : document.front_end].replace("\r\n", "\n")


def _sections(document: Document) -> Iterable[Section]:
    return Markdown(document.text, document.body_start).sections


def _with_body(tree: Tree, document: Document, body: str) -> Tree:
    return tree.with_files(
        {SKILL_MD: tree[SKILL_MD].with_content((document.text[: document.body_start] + body).encode())}
    )
