"""Listing the project's files that a declaration's `when` patterns are matched against.

What git ignores doesn't count, and nor do skills, the lock, `.skillkit/` or installed packages. So every clone gets the
same answer, before a build and after it, and installing a skill never changes it.
"""

from collections.abc import Collection, Iterator
from pathlib import Path
from unicodedata import normalize

from skillkit.agents.all_agents import find_agent_folder
from skillkit.base import limits, paths
from skillkit.base.spool import Spool
from skillkit.base.volume import EntryKind, FolderVolume, Volume
from skillkit.git.working_tree import find_ignored_folders, find_repository_root, list_present_files
from skillkit.project.lock import LOCK_FILE
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import GITIGNORE
from skillkit.skill.ignore_files import GitIgnores

_NEVER_COUNTED = frozenset({".git", ".skillkit", ".skills", ".venv", "node_modules", LOCK_FILE})


def list_working_files(root: Path) -> list[str]:
    """Return the files of the project in a working tree, whether they are committed or not."""
    files = _ask_git(root)
    if files is None:
        volume = FolderVolume(root, Spool())
        files = set(_walk(volume, "", GitIgnores(volume, "")))
    return _drop_skills_files(files)


def list_committed_files(volume: Volume) -> list[str]:
    """Return the files of a project in a commit. `volume` starts at the project's root."""
    return _drop_skills_files(set(_walk(volume, "", None)))


def _ask_git(root: Path) -> set[str] | None:
    """Return the files that git tracks or would track, without deleted ones. Return None if git can't tell."""
    repository = find_repository_root(root)
    if repository is None or (repository != root and find_ignored_folders(root, ["."])):
        return None
    return list_present_files(root)


def _walk(volume: Volume, folder: str, ignores: GitIgnores | None) -> Iterator[str]:
    try:
        entries = volume.list_entries(folder)
    except PermissionError:
        return
    if ignores and entries.get(GITIGNORE) is EntryKind.FILE:
        ignores.add(folder, paths.join(folder, GITIGNORE))
    for name, kind in entries.items():
        path = paths.join(folder, name)
        if name in _NEVER_COUNTED or (ignores and ignores.matches(path + "/" if kind is EntryKind.FOLDER else path)):
            continue
        if kind is not EntryKind.FOLDER:
            yield path
        elif path.count("/") < limits.FOLDER_DEPTH:
            yield from _walk(volume, path, ignores)


def _drop_skills_files(files: Collection[str]) -> list[str]:
    skills = {path.removesuffix("/" + SKILL_MD) for path in files if path.endswith("/" + SKILL_MD)}
    return sorted(
        normalize("NFC", path)
        for path in files
        if _NEVER_COUNTED.isdisjoint(path.split("/"))
        and skills.isdisjoint(paths.list_parents(path))
        and not (find_agent_folder(path) or ".agent/skills/" in path)
    )
