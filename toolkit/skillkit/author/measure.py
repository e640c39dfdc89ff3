"""`skillkit list` and `skillkit show`: skills and what they cost in context."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from skillkit.base import paths
from skillkit.base.errors import LimitError, SkillkitError
from skillkit.base.progress import track
from skillkit.base.tree import Tree
from skillkit.project.policy import tightest_budget
from skillkit.project.project import Project
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill
from skillkit.skill import ids
from skillkit.skill.cost import BODY_CHARS, LISTING_CHARS, Cost, characters_in, cost_of
from skillkit.skill.document import SKILL_MD, Document, read_document
from skillkit.skill.markdown import Markdown


@dataclass(frozen=True, slots=True)
class Listed:
    """A skill in a list. `problem` says why it has no description; `source` is where an installed one is from."""

    id: str
    name: str
    category: str
    description: str | None
    version: str | None
    path: str
    location: str
    cost: Cost
    source: str | None = None
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class FileCost:
    path: str
    size: int
    characters: int
    executable: bool


@dataclass(frozen=True, slots=True)
class Shown:
    """One skill in full. `sections` holds each heading's level, title and characters."""

    skill: Listed
    fields: dict[str, str]
    sections: Sequence[tuple[int, str, int]]
    files: Sequence[FileCost]
    body: str


def budget(project: Project, key: str) -> int:
    default = {"listing-chars": LISTING_CHARS, "body-chars": BODY_CHARS}[key]
    limit, _ = tightest_budget(project.policies, key) or (default, None)
    return limit


def list_skills(project: Project, word: str | None = None) -> list[Listed]:
    skills = select(project, [word] if word else [])
    return sorted((_local(project, skill)[0] for skill in track(skills, "Reading")), key=lambda listed: listed.id)


def show(project: Project, word: str, words: Sequence[str] = (), *, allow_http: bool = False) -> list[Shown]:
    """A skill of the project, or else the skills of a source, which is not installed."""
    try:
        skills = [] if words or _is_packaged(project, word) else select(project, [word])
    except SkillkitError as error:
        looks_like_source = error.code == "no-skills" or project.settings.catalogues or any(c in word for c in ":/#.")
        if not looks_like_source or error.code not in ("unknown-skill", "no-skills") or _is_misspelt(word, error):
            raise
        skills = []
    if skills:
        return [_shown(*_local(project, skill)) for skill in skills]
    return _from_source(project, word, words, allow_http)


def _is_packaged(project: Project, word: str) -> bool:
    path = project.path(word)
    return (path.is_file() and path.suffix != ".md") or os.path.isdir(path / ".well-known")


def _is_misspelt(word: str, error: SkillkitError) -> bool:
    """`ui-flows/resze` is a typo, not a repository on GitHub."""
    return error.hint.startswith("did you mean") and not any(sign in word for sign in ":#.")


def _from_source(project: Project, source: str, words: Sequence[str], allow_http: bool) -> list[Shown]:
    from skillkit.sources.choose import choose
    from skillkit.sources.fetcher import Access, Fetcher

    fetcher = Fetcher(project, Access(allow_http=allow_http, read_only=True, inspect_only=True))
    snapshot, name = fetcher.open_typed(source)
    shown = []
    for offer in fetcher.download(choose(snapshot, [name] if name else words, everything=True)):
        if offer.problem and not offer.tree:
            raise offer.problem
        document = read_document(offer.tree)
        listed = _listed(offer.id, offer.where, offer.where, document, offer.tree, str(snapshot.origin))
        shown.append(_shown(listed, document, offer.tree))
    return shown


def _local(project: Project, skill: LocalSkill) -> tuple[Listed, Document, Tree]:
    try:
        tree = skill.read().tree
        document = read_document(tree)
    except LimitError:
        tree, document = Tree(), skill.document()
    entry, location = project.locked(skill), (skill.folder / SKILL_MD).as_posix()
    return (
        _listed(skill.id, skill.shown, location, document, tree, str(entry.origin) if entry else None),
        document,
        tree,
    )


def _listed(skill_id: str, path: str, location: str, document: Document, tree: Tree, source: str | None) -> Listed:
    flaw = document.unreadable
    return Listed(
        id=skill_id,
        name=document.name or ids.name_of(skill_id),
        category=ids.category_of(skill_id),
        description=document.description,
        version=document.version,
        path=path,
        location=location,
        cost=cost_of(document, tree),
        source=source,
        problem=f"{paths.join(path, SKILL_MD)}:{flaw.line}: {flaw.message}" if flaw else None,
    )


def _shown(listed: Listed, document: Document, tree: Tree) -> Shown:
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
    return Shown(
        listed,
        {key: value for key, value in fields.items() if value},
        [(section.level, section.title, section.end - section.start) for section in sections if section.level <= 2],
        [FileCost(path, file.size, characters_in(file), file.executable) for path, file in tree.items()],
        document.body,
    )
