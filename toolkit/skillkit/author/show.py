"""`skillkit show`: describe one skill in full, from the project or from a source."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from skillkit.author.list import ListedSkill, make_listed_skill, read_local_skill
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.tree import Tree
from skillkit.project.project import Project
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill
from skillkit.skill.cost import count_characters
from skillkit.skill.document import Document, read_document
from skillkit.skill.first_source import FirstSource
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
    """All that `show` says about one skill.

    `sections` holds the level, title and size in characters of each section at level 1 or 2.
    """

    skill: ListedSkill
    fields: dict[str, str]
    sections: Sequence[tuple[int, str, int]]
    files: Sequence[FileCost]
    body: str
    first_source: FirstSource | None


def show(project: Project, word: str, words: Sequence[str] = (), *, allow_http: bool = False) -> list[SkillDetails]:
    """Describe the project's skills that `word` names, or else the skills of the source `word`.

    `words` choose among a source's skills, so with any of them `word` is always read as a source.
    """
    if skills := find_local_skills(project, word, words):
        return [_show_local_skill(project, skill) for skill in skills]
    return _show_source(project, word, words, allow_http)


def find_local_skills(project: Project, word: str, words: Sequence[str]) -> list[LocalSkill]:
    """Return the skills on disk that `word` names, or an empty list if `word` should be read as a source."""
    try:
        return [] if words or _is_packaged(project, word) else select(project, [word])
    except SkillkitError as error:
        may_be_source = bool(project.settings.catalogues) or any(sign in word for sign in ":/#.")
        is_source = error.code == ErrorCode.NO_SKILLS or (error.code == ErrorCode.UNKNOWN_SKILL and may_be_source)
        if is_source and not _is_misspelt(word, error):
            return []
        if is_source and word.count("/") == 1:
            hint = f"{error.hint} For the GitHub repository, write gh:{word}"
            raise SkillkitError(error.message, hint, code=error.code) from None
        raise


def load_source_skills(
    project: Project, source: str, words: Sequence[str], *, allow_http: bool
) -> "tuple[Snapshot, list[SourceSkill]]":
    """Load a source's skills for reading only. The policy's `sources` don't apply, and nothing is cached."""
    from skillkit.sources.choose_skills import choose_source_skills
    from skillkit.sources.fetcher import Fetcher, SourceAccess

    fetcher = Fetcher(project, SourceAccess(allow_http=allow_http, read_only=True, inspect_only=True))
    snapshot, name = fetcher.open_typed(source)
    return snapshot, choose_source_skills(snapshot, [name] if name else words, everything=True)


def _is_packaged(project: Project, word: str) -> bool:
    """Return whether `word` is the path of an archive or a catalogue. Any file but a `.md` counts as an archive."""
    path = project.resolve_typed_path(word)
    return (path.is_file() and path.suffix != ".md") or os.path.isdir(path / ".well-known")


def _is_misspelt(word: str, error: SkillkitError) -> bool:
    """Return whether `word` is a mistyped skill id, such as `ui-flows/resze`, and not a GitHub `owner/repo`."""
    return error.hint.startswith("did you mean") and not any(sign in word for sign in ":#.")


def _show_local_skill(project: Project, skill: LocalSkill) -> SkillDetails:
    entry = project.find_lock_entry(skill)
    return _collect_details(*read_local_skill(project, skill), entry.first_source if entry else None)


def _show_source(project: Project, source: str, words: Sequence[str], allow_http: bool) -> list[SkillDetails]:
    snapshot, skills = load_source_skills(project, source, words, allow_http=allow_http)
    details = []
    for skill in skills:
        if skill.problem and not skill.tree:
            raise skill.problem
        document = read_document(skill.tree)
        listed = make_listed_skill(skill.id, skill.folder, skill.folder, document, skill.tree, str(snapshot.origin))
        details.append(_collect_details(listed, document, skill.tree, skill.first_source))
    return details


def _collect_details(
    listed: ListedSkill, document: Document, tree: Tree, first_source: FirstSource | None
) -> SkillDetails:
    keys = (
        "license",
        "compatibility",
        "allowed-tools",
        "metadata.author",
        "metadata.owner",
        "metadata.requires-skills",
    )
    fields = {
        key.removeprefix("metadata."): document.get_text(key) or " ".join(document.get_words(key)) for key in keys
    }
    fields["deprecated"] = document.deprecated or ""
    sections = Markdown(document.text, document.body_start).sections
    return SkillDetails(
        listed,
        {key: value for key, value in fields.items() if value},
        [(section.level, section.title, section.end - section.start) for section in sections if section.level <= 2],
        [FileCost(path, file.size, count_characters(file), file.executable) for path, file in tree.items()],
        document.body,
        first_source,
    )
