"""Finding the folders that have a project's mark: its settings, its lock, or an agent's skills folder."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from skillkit.agents.all_agents import COMMON_AGENTS
from skillkit.base import limits, paths
from skillkit.base.symlinks import is_folder_entry
from skillkit.git.sparse import is_sparse
from skillkit.git.working_tree import find_ignored_folders, find_repository_root, search_files
from skillkit.project.lock import LOCK_FILE
from skillkit.project.settings import SETTINGS_FILE
from skillkit.skill.discovery import SKILLS_FOLDERS, TOO_DEEP, UNREADABLE
from skillkit.skill.document import SKILL_MD

_AGENTS_FOLDERS = {*SKILLS_FOLDERS, *(folder for agent in COMMON_AGENTS.values() for folder in agent.project_folders)}
_DOT_FOLDERS = {folder.partition("/")[0] for folder in _AGENTS_FOLDERS}
MARK_NAMES = {SETTINGS_FILE, LOCK_FILE, *_DOT_FOLDERS}
_MARKS = sorted({SETTINGS_FILE, LOCK_FILE, *_AGENTS_FOLDERS})
_MARKED = rf"(.*?)/(?:{'|'.join(map(re.escape, _MARKS))})(?:/|$)"
_VENDORED = {"node_modules", "bower_components", "vendor", "third_party", "third-party", "Pods", "site-packages"}
NEVER_SEARCHED = {".git", ".skillkit", ".venv", *_DOT_FOLDERS, *_VENDORED}
_FEW_FOLDERS = 100

_IsIgnored = Callable[[str], bool | None]
"""What one .gitignore says about a path, or None if it doesn't mention it."""


def find_marked_on_disk(start: Path) -> tuple[set[str], dict[str, str]]:
    """Return the folders below `start` that look like projects, and those that couldn't be searched.

    Each of the latter comes with the reason.
    """
    if _is_small_and_unmarked(start) and not is_sparse(start):
        return set(), {}
    return _ask_git(start) or _walk(start)


def find_marked_in_listing(files: Iterable[str]) -> set[str]:
    """Return the folders that look like projects, given a list of files' paths."""
    # Every mark contains "skill". Testing for that first rules out most files without running the slower pattern.
    return {match[1] for file in files if "skill" in file and (match := re.match(_MARKED, file))}


def _is_small_and_unmarked(start: Path) -> bool:
    """Return whether there are only a few folders below `start`, and none of them has a project's mark.

    For so few folders, looking at each is faster than starting git.
    """
    folders = [start / name for name in _list_subfolders(start)]
    for folder in folders:  # The list grows as it is read.
        try:
            if len(folders) > _FEW_FOLDERS or not MARK_NAMES.isdisjoint(os.listdir(folder)):
                return False
            folders += [folder / name for name in _list_subfolders(folder)]
        except OSError:
            return False
    return True


def _list_subfolders(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        return [each.name for each in entries if is_folder_entry(each) and each.name not in NEVER_SEARCHED]


def _ask_git(start: Path) -> tuple[set[str], dict[str, str]] | None:
    """Use git to find the folders that look like projects, and those that can't be searched.

    Return None if git can't tell.
    """
    repository, home = find_repository_root(start), paths.locate_home()
    # A repository of dotfiles in the home folder says nothing about the projects below it.
    if repository is None or (start.is_relative_to(home) and home.is_relative_to(repository)):
        return None
    if repository != start and find_ignored_folders(start, ["."]):
        return None
    vendored = [f"{name}/" for name in sorted(_VENDORED)]
    # The skills folders of `start` itself are skipped, since their skills are known already and may number thousands.
    own = [f"/{folder}/" for folder in SKILLS_FOLDERS]
    wanted = [f"*/{SETTINGS_FILE}", f"*/{LOCK_FILE}", "*skills", "*skills/*"]
    found = search_files(start, wanted, skip_untracked=[*vendored, *own])
    if found is None:
        return None
    files, unreadable = found
    files += [*unreadable, *(f"{folder}/skills" for folder in unreadable)]
    return find_marked_in_listing(files), dict.fromkeys(unreadable, UNREADABLE)


def _walk(start: Path) -> tuple[set[str], dict[str, str]]:
    """Walk the disk to find the folders that look like projects, and those that can't be searched.

    This is for when there is no git or no repository.
    """
    marked: set[str] = set()
    skipped: dict[str, str] = {}
    stack: list[tuple[str, list[_IsIgnored]]] = [("", [])]
    while stack:
        folder, ignore_files = stack.pop()
        if folder.count("/") > limits.FOLDER_DEPTH:
            skipped[folder] = TOO_DEEP
            continue
        try:
            names = set(os.listdir(start / folder))
            if folder and not names.isdisjoint((SKILL_MD, ".git", "pyvenv.cfg")):
                continue
            if folder and any(_has_mark(start / folder, mark) for mark in _MARKS if mark.partition("/")[0] in names):
                marked.add(folder)
            if ".gitignore" in names:
                ignore_files = [_read_gitignore(start, folder), *ignore_files]
            inner = [paths.join(folder, name) for name in _list_subfolders(start / folder)]
        except PermissionError:
            skipped[folder] = UNREADABLE
            continue
        stack += [(each, ignore_files) for each in inner if not _is_ignored(each, ignore_files)]
    return marked, skipped


def _has_mark(folder: Path, mark: str) -> bool:
    """Return whether `folder` contains the file or folder `mark`.

    An unreadable folder counts too, so that checking it reports the error.
    """
    try:
        os.lstat(folder / mark)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _read_gitignore(start: Path, folder: str) -> _IsIgnored:
    from pathspec import GitIgnoreSpec

    file = start / folder / ".gitignore"
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
        spec = GitIgnoreSpec.from_lines(text.splitlines())
    except (OSError, ValueError, KeyError, re.error):
        return lambda path: None  # It is safer to search too much than too little.
    return lambda path: spec.check_file(paths.find_path_between(folder, path) + "/").include


def _is_ignored(folder: str, ignore_files: Sequence[_IsIgnored]) -> bool:
    """Return whether a folder is ignored. The nearest .gitignore that mentions it decides."""
    verdicts = (is_ignored(folder) for is_ignored in ignore_files)
    return next((verdict for verdict in verdicts if verdict is not None), False)
