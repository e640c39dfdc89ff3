"""Finding out which of a project's skills another tool installed. This is quick, and needs no network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import show_notice
from skillkit.base.text import count, join_truncated
from skillkit.project.installers import apm, gh, openskills, skills_cli
from skillkit.project.installers.folders import AgentSkillFolder, find_skills_folders, list_skills_in
from skillkit.project.installers.record import InstallerRecord, OtherInstall, Reading, Tool
from skillkit.project.project import Project
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill
from skillkit.skill import ids


class Reader(Protocol):
    """The interface of each installer's module."""

    TOOL: Tool

    def read_records(self, project: Project, folders: Sequence[AgentSkillFolder]) -> Reading:
        """Return the tool's records of the skills in `folders`."""
        ...

    def remove_records(self, project: Project, folders: Sequence[AgentSkillFolder]) -> dict[Path, bytes | None]:
        """Return the new content of the tool's files, without its records of these skills.

        None means that a file should be deleted.
        """
        ...


# If several tools have a record of a folder, the first here wins. The last two keep their records inside the skill, so
# such a record may have been copied from the skill's source.
READERS: Sequence[Reader] = (skills_cli, apm, openskills, gh)


def read_records(project: Project, folders: Sequence[AgentSkillFolder]) -> Reading:
    """Return what all the installers have recorded about the skills in `folders`."""
    found = Reading()
    for reader in READERS:
        reading = reader.read_records(project, folders)
        for path, record in reading.records.items():
            if _is_better_record(record, found.records.get(path)):
                found.records[path], found.tools[path] = record, reader.TOOL
        found.problems |= reading.problems
        found.absent |= reading.absent
    return found


def _is_better_record(record: InstallerRecord | SkillkitError, earlier: InstallerRecord | SkillkitError | None) -> bool:
    """Return whether `record` should replace the `earlier` record of a folder. A readable one beats a damaged one."""
    if not isinstance(earlier, InstallerRecord):
        return earlier is None or isinstance(record, InstallerRecord)
    # `gh skill` also records a skill in the `skills` CLI's lock for the user. If both records are of the same version,
    # gh's own record in SKILL.md wins, since it has more detail.
    return isinstance(record, InstallerRecord) and record.tree_id is not None and record.tree_id == earlier.tree_id


class OtherInstalls(NamedTuple):
    """The skills that other tools installed in a project, by their real folders.

    `unreadable` has an error for each tool's file that can't be read. `by_folder` may then be incomplete.
    `absent` has the names of the skills that have a record and no folder, each with the file that lists it.
    """

    by_folder: Mapping[Path, OtherInstall]
    unreadable: Sequence[SkillkitError]
    absent: Mapping[str, str]


def find_other_installs(project: Project) -> OtherInstalls:
    """Return which tool installed each skill that is not in the lock, and from where."""
    reading, installs = _read_unadopted_records(project), {}
    # An adopted skill's copies for other agents come from skillkit's lock now, whatever the old record says.
    adopted_copies = list_adopted_copies(project)
    for path, record in reading.records.items():
        if path in adopted_copies:
            continue
        folder, tool = project.storage.follow(path), reading.tools[path].name
        if isinstance(record, InstallerRecord):
            installs[folder] = OtherInstall(tool, record.origin)
        # Any other error means that the folder is a copy of one of the project's own skills.
        elif record.code in (ErrorCode.DAMAGED_FILE, ErrorCode.NEWER_FORMAT):
            installs[folder] = OtherInstall(tool, None, record)
    locked = {entry.name for entry in project.lock.values()}
    absent = {name: file for name, file in reading.absent.items() if name not in locked}
    return OtherInstalls(installs, list(reading.problems.values()), absent)


def list_adoptable_skills(project: Project) -> list[str]:
    """Return the names of the skills that another tool installed, and that are not in the lock."""
    taken = {entry.name for entry in project.lock.values()}
    return sorted({path.name for path in _read_unadopted_records(project).records} - taken)


def suggest_adopting(names: Sequence[str]) -> str:
    """Return the advice to adopt the named skills."""
    them = "it" if len(names) == 1 else "them"
    return Hint(
        f"another tool installed {join_truncated(names)}; ", Command("adopt"), f" takes {them} over, with any edits"
    )


def select_without_foreign(project: Project, words: Sequence[str]) -> list[LocalSkill]:
    """Select skills as `select` does, but leave out those that another tool installed, unless they are named.

    A skill is named by its id, its name or its own folder, but not by its category. The user is told which skills were
    left out.
    """
    skills, reading = select(project, words), _read_unadopted_records(project)
    for problem in reading.problems.values():
        show_notice(f"{problem.message}, so the skills that it lists may be mistaken for this project's own")
    named = {*words, *(paths.resolve(project.resolve_typed_path(word)) for word in words)}
    typed = set(map(ids.normalize_word, words))
    named |= {skill.real_folder for skill in skills if not typed.isdisjoint((skill.id, skill.name))}
    foreign = {real for real in map(paths.resolve, reading.records) if named.isdisjoint((real, real.name))}
    if left := [skill.id for skill in skills if foreign and skill.real_folder in foreign]:
        show_notice(f"left out {count(len(left), 'skill')} that another tool installed: {join_truncated(left)}")
        return [skill for skill in skills if skill.real_folder not in foreign]
    return skills


def list_adopted_copies(project: Project) -> set[Path]:
    """Return the folders in which another tool left copies of skills that skillkit has since adopted."""
    adopted = ((entry, entry.place) for entry in project.lock.values() if entry.place)
    return {project.root / home / entry.name for entry, place in adopted for home in place.copied_in}


def _read_unadopted_records(project: Project) -> Reading:
    return read_records(project, list_skills_in(project, find_skills_folders(project), with_locked=False))
