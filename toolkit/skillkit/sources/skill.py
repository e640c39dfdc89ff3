"""One skill in a source, with the id that it would get."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from skillkit.agents.all_agents import find_agent_folder
from skillkit.base import paths
from skillkit.base.capabilities import Capability
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.tree import Tree
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin
from skillkit.skill import ids
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, Document, read_document
from skillkit.skill.exclusions import is_lfs_pointer
from skillkit.skill.first_source import FirstSource

_NO_FILES = Tree()
_ENDS_IN_A_DIGEST = re.compile(r"-[0-9a-f]{8}$")

LFS_HINT = "clone the source, run `git lfs pull`, and install from that folder"


@frozen
class SourceSkill:
    """One skill in a source.

    A skill that was only listed may have just `id`, `folder` and `renamed_from`. A loaded skill also has `contents`.

    `problem` is the reason why it can't be installed, if there is one. `submodules` are the other repositories that its
    files came from. In a catalogue, each skill has its own `pin`, and its `folder` is its id. `first_source` and
    `outside_licence` are as in a lock's entry.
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
    header: Document | None = None  # The parsed SKILL.md without its body.
    pin: str | None = None
    is_internal: bool = False
    written_name: str | None = None  # As the frontmatter has it, which need not be a valid name.
    is_clean: bool = False  # Whether it is known to have no findings, under this name.
    submodules: tuple[Origin, ...] = ()
    capabilities: Sequence[Capability] | None = None  # None until the files have been scanned.
    renamed_from: tuple[str, ...] = ()
    replaced_by: str | None = None
    is_inside_another: bool = False  # Such a skill comes along as files of the outer one, unless it is asked for.
    first_source: FirstSource | None = None
    outside_licence: str | None = None

    @property
    def name(self) -> str:
        return ids.extract_name(self.id)

    @property
    def names(self) -> set[str]:
        """The skill's name, plus any different name that an earlier version of skillkit gave it in locks.

        That version dropped non-Latin letters from a name without appending a digest.
        """
        if not _ENDS_IN_A_DIGEST.search(self.id):
            return {self.name}
        return {self.name, ids.slugify(ids.extract_name(self.folder)) or self.name.rpartition("-")[0]}

    @property
    def tree(self) -> Tree:
        return self.contents.tree if self.contents else _NO_FILES

    def succeeds(self, entry: LockEntry) -> bool:
        """Return whether this skill is the installed skill `entry` under a new name that its author gave it.

        False if the rename had already happened when `entry` was locked. In that case `entry` is another skill, which
        reused the old name.
        """
        if entry.upstream_name not in self.renamed_from:
            return False
        later_names = self.renamed_from[self.renamed_from.index(entry.upstream_name) + 1 :]
        return {*later_names, self.name}.isdisjoint(entry.previous_owners_of_name)


def choose_skill_name(folder_name: str, document: Document) -> str:
    """Return the name to install a skill under: the frontmatter's `name`, if that is valid.

    Otherwise a valid name is made from the folder's name or from the invalid `name`.
    """
    if document.name and ids.is_valid_name(document.name):
        return document.name
    if ids.derive_name(folder_name) == ids.slugify(folder_name) != "":
        return ids.slugify(folder_name)
    return ids.derive_name(document.name or "") or ids.derive_name(folder_name) or "skill"


def describe_skill(skill_id: str, folder: str, document: Document, contents: Contents | None = None) -> SourceSkill:
    """Return a skill with the details from its frontmatter.

    If `contents` is given, its files are checked for problems.
    """
    return SourceSkill(
        id=skill_id,
        folder=folder,
        description=document.description,
        version=document.version,
        requires=document.requires,
        keywords=document.keywords,
        deprecated=document.deprecated,
        license=document.get_text("license"),
        problem=_find_problem(skill_id, folder, contents, document) if contents else None,
        contents=contents,
        is_internal=document.is_internal,
        written_name=document.name,
        renamed_from=document.renamed_from,
        replaced_by=document.replaced_by,
        header=document.without_body(),
    )


def make_loaded_skill(
    category: str, folder_name: str, folder: str, contents: Contents, document: Document | None = None
) -> SourceSkill:
    """Return a skill with its files.

    It is not linted, since other people's skills need only a readable name and description.
    """
    document = document or read_document(contents.tree)
    return describe_skill(paths.join(category, choose_skill_name(folder_name, document)), folder, document, contents)


def _find_problem(skill_id: str, folder: str, contents: Contents, document: Document) -> SkillkitError | None:
    """Return the first reason why a skill can't be installed, or None."""
    for path, fault in contents.faults.items():
        message = f"{paths.join(folder, path)} {fault.reason}"
        return SkillkitError(message, f"ask whoever keeps the source to {fault.remedy}", code=ErrorCode.BAD_FILE)
    if flaw := document.unreadable:
        place = f"{paths.join(folder, SKILL_MD)}:{flaw.line}" if SKILL_MD in contents.tree else folder or "."
        return SkillkitError(f"{place}: {flaw.message}", flaw.hint, code=ErrorCode.UNREADABLE_SKILL)
    for path, file in contents.tree.items():
        if is_lfs_pointer(file):
            message = f"{paths.join(folder, path)} is a Git LFS pointer, not the file itself"
            return SkillkitError(message, LFS_HINT, code=ErrorCode.LFS)
    if not ids.is_safe_id(skill_id):
        message = f"{folder} is in the category {ids.extract_category(skill_id)!r}, which is not a safe folder name"
        return SkillkitError(message, "ask its author to rename it")
    return None


def drop_duplicates(skills: Iterable[SourceSkill]) -> list[SourceSkill]:
    """Return the skills sorted by id, keeping only one of any that have the same name and files."""
    kept: dict[tuple[str, str], SourceSkill] = {}
    for skill in sorted(skills, key=_rank_copy):
        kept.setdefault((skill.name, skill.tree.digest if skill.tree else skill.folder), skill)
    return sorted(kept.values(), key=lambda skill: skill.id)


def _rank_copy(skill: SourceSkill) -> tuple[bool, int, list[str]]:
    """Return the sort key for identical copies: outside agents' folders first, and then the shallowest."""
    return find_agent_folder(skill.folder) is not None, skill.folder.count("/"), skill.folder.split("/")


def mark_name_collisions(skills: Iterable[SourceSkill]) -> list[SourceSkill]:
    """Return the skills, with `problem` set on those that share a name, since they can't be installed together.

    Identical copies don't collide. Only one of them is returned.
    """
    distinct = drop_duplicates(skills)
    folders: dict[str, list[str]] = {}
    for skill in distinct:
        if not skill.problem:
            folders.setdefault(skill.name, []).append(skill.folder or ".")

    def mark(skill: SourceSkill) -> SourceSkill:
        if skill.problem or len(folders[skill.name]) == 1:
            return skill
        message = f"{' and '.join(folders[skill.name][:5])} are different skills with the same name, {skill.name}"
        hint = "choose one by its id or folder with -s, or an agent's build with -a"
        return replace(skill, problem=SkillkitError(message, hint, code=ErrorCode.COLLISION))

    return [mark(skill) for skill in distinct]
