"""One skill in a source, with the id that it would get."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.tree import Tree
from skillkit.skill import ids
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, Document, read_document
from skillkit.skill.exclusions import is_lfs_pointer

_NO_FILES = Tree()


@dataclass(frozen=True, slots=True)
class SourceSkill:
    """A skill that was only listed has just an `id` and a `folder`, and one that was loaded has `contents`.

    `problem` keeps it from being installed. In a catalogue it has a `pin` of its own, and its id is its `folder`.
    """

    id: str
    folder: str
    description: str | None = None
    version: str | None = None
    requires: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    deprecated: str | None = None
    license: str | None = None
    problem: SkillkitError | None = None
    contents: Contents | None = None
    header: Document | None = None
    pin: str | None = None

    @property
    def name(self) -> str:
        return ids.name_of(self.id)

    @property
    def tree(self) -> Tree:
        return self.contents.tree if self.contents else _NO_FILES


def name_for(folder_name: str, document: Document) -> str:
    """The frontmatter's name if that is valid, else the nearest valid one."""
    if document.name and ids.is_valid_name(document.name):
        return document.name
    return ids.slug(folder_name) or ids.slug(document.name or "") or "skill"


def described_skill(skill_id: str, folder: str, document: Document, contents: Contents | None = None) -> SourceSkill:
    return SourceSkill(
        id=skill_id,
        folder=folder,
        description=document.description,
        version=document.version,
        requires=document.requires,
        keywords=document.keywords,
        deprecated=document.deprecated,
        license=document.value("license"),
        problem=_problem(skill_id, folder, contents, document) if contents else None,
        contents=contents,
        header=document.without_body(),
    )


def loaded_skill(
    category: str, folder_name: str, folder: str, contents: Contents, document: Document | None = None
) -> SourceSkill:
    """Other people's skills need only a readable name and description to be installed."""
    document = document or read_document(contents.tree)
    return described_skill(paths.join(category, name_for(folder_name, document)), folder, document, contents)


def _problem(skill_id: str, folder: str, contents: Contents, document: Document) -> SkillkitError | None:
    for path, fault in contents.faults.items():
        message = f"{paths.join(folder, path)} {fault}"
        return SkillkitError(message, "ask its author to store a plain file", code=ErrorCode.BAD_FILE)
    if flaw := document.unreadable:
        place = f"{paths.join(folder, SKILL_MD)}:{flaw.line}" if SKILL_MD in contents.tree else folder or "."
        return SkillkitError(f"{place}: {flaw.message}", flaw.hint, code=ErrorCode.UNREADABLE_SKILL)
    for path, file in contents.tree.items():
        if is_lfs_pointer(file):
            message = f"{paths.join(folder, path)} is a Git LFS pointer, not the file itself"
            hint = "clone the source, run `git lfs pull`, and install from that folder"
            return SkillkitError(message, hint, code=ErrorCode.LFS)
    if not ids.is_safe_id(skill_id):
        return SkillkitError(f"{folder} is in a category that can't be a folder here", "ask its author to rename it")
    return None


def without_copies(skills: Iterable[SourceSkill]) -> list[SourceSkill]:
    """Of loaded skills that have one name and the same files, only the shallowest. The result is sorted by id."""
    kept: dict[tuple[str, str], SourceSkill] = {}
    for skill in sorted(skills, key=lambda skill: (skill.folder.count("/"), skill.folder.split("/"))):
        kept.setdefault((skill.name, skill.tree.digest if skill.tree else skill.folder), skill)
    return sorted(kept.values(), key=lambda skill: skill.id)


def with_collisions_marked(skills: Iterable[SourceSkill]) -> list[SourceSkill]:
    """Copies count once. Different skills of one name can't be installed together, so each gets that problem."""
    distinct = without_copies(skills)
    folders: dict[str, list[str]] = {}
    for skill in distinct:
        if not skill.problem:
            folders.setdefault(skill.name, []).append(skill.folder or ".")

    def marked(skill: SourceSkill) -> SourceSkill:
        if skill.problem or len(folders[skill.name]) == 1:
            return skill
        message = f"{' and '.join(folders[skill.name][:5])} are different skills, both named {skill.name}"
        hint = "choose one by its id or folder, with -s"
        return replace(skill, problem=SkillkitError(message, hint, code=ErrorCode.COLLISION))

    return [marked(skill) for skill in distinct]
