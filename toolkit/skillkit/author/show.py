"""`skillkit show`: one skill in full, from the project or from a source."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from skillkit.author.list import Listed, listed_from, read_local
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.tree import Tree
from skillkit.project.project import Project
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill
from skillkit.skill.cost import characters_in
from skillkit.skill.document import Document, read_document
from skillkit.skill.markdown import Markdown

if TYPE_CHECKING:
    from skillkit.sources.skill import SourceSkill
    from skillkit.sources.source import Snapshot


@dataclass(frozen=True, slots=True)
class FileCost:
    path: str
    size: int
    characters: int
    executable: bool


@dataclass(frozen=True, slots=True)
class SkillDetails:
    """One skill in full. `sections` holds each heading's level, title and characters."""

    skill: Listed
    fields: dict[str, str]
    sections: Sequence[tuple[int, str, int]]
    files: Sequence[FileCost]
    body: str


def show(project: Project, word: str, words: Sequence[str] = (), *, allow_http: bool = False) -> list[SkillDetails]:
    """A skill of the project, or else the skills of a source, which is not installed."""
    if skills := local_skills(project, word, words):
        return [_details(*read_local(project, skill)) for skill in skills]
    return _from_source(project, word, words, allow_http)


def local_skills(project: Project, word: str, words: Sequence[str]) -> list[LocalSkill]:
    """The skills on disk that `word` names. There are none if it is to be read as a source."""
    try:
        return [] if words or _is_packaged(project, word) else select(project, [word])
    except SkillkitError as error:
        looks_like_source = (
            error.code == ErrorCode.NO_SKILLS or project.settings.catalogues or any(c in word for c in ":/#.")
        )
        if (
            not looks_like_source
            or error.code not in (ErrorCode.UNKNOWN_SKILL, ErrorCode.NO_SKILLS)
            or _is_misspelt(word, error)
        ):
            raise
        return []


def source_skills(
    project: Project, source: str, words: Sequence[str], *, allow_http: bool
) -> "tuple[Snapshot, list[SourceSkill]]":
    """A source's skills, loaded only to be read: the policy's `sources` don't apply, and nothing is cached."""
    from skillkit.sources.choose import choose
    from skillkit.sources.fetcher import Access, Fetcher

    fetcher = Fetcher(project, Access(allow_http=allow_http, read_only=True, inspect_only=True))
    snapshot, name = fetcher.open_typed(source)
    return snapshot, choose(snapshot, [name] if name else words, everything=True)


def _is_packaged(project: Project, word: str) -> bool:
    path = project.path(word)
    return (path.is_file() and path.suffix != ".md") or os.path.isdir(path / ".well-known")


def _is_misspelt(word: str, error: SkillkitError) -> bool:
    """`ui-flows/resze` is a typo, not a repository on GitHub."""
    return error.hint.startswith("did you mean") and not any(sign in word for sign in ":#.")


def _from_source(project: Project, source: str, words: Sequence[str], allow_http: bool) -> list[SkillDetails]:
    snapshot, skills = source_skills(project, source, words, allow_http=allow_http)
    details = []
    for skill in skills:
        if skill.problem and not skill.tree:
            raise skill.problem
        document = read_document(skill.tree)
        listed = listed_from(skill.id, skill.folder, skill.folder, document, skill.tree, str(snapshot.origin))
        details.append(_details(listed, document, skill.tree))
    return details


def _details(listed: Listed, document: Document, tree: Tree) -> SkillDetails:
    keys = (
        "license",
        "compatibility",
        "allowed-tools",
        "metadata.author",
        "metadata.owner",
        "metadata.requires-skills",
    )
    fields = {key.removeprefix("metadata."): document.value(key) or " ".join(document.words(key)) for key in keys}
    fields["deprecated"] = document.deprecated or ""
    sections = Markdown(document.text, document.body_start).sections
    return SkillDetails(
        listed,
        {key: value for key, value in fields.items() if value},
        [(section.level, section.title, section.end - section.start) for section in sections if section.level <= 2],
        [FileCost(path, file.size, characters_in(file), file.executable) for path, file in tree.items()],
        document.body,
    )
