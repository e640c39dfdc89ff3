"""Checking that the project's disk can hold a skill's paths, and saying why if it can't."""

import os
import sys
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import LONG_PATHS_HINT, WINDOWS_PATH_CHARS, ErrorCode, LimitError, SkillkitError

IS_WINDOWS = os.name == "nt"

# Windows creates a folder only if its path leaves room for a DOS-style file name, such as FILENAME.TXT.
_ROOM_FOR_A_SHORT_NAME = 12


class DiskRules:
    """The limits that one disk puts on names and paths. The disk is probed once, and only when needed."""

    def __init__(self, skills_dir: Path) -> None:
        self._skills_dir = skills_dir

    def require_fit(self, skill_id: str, folder: Path, files: Collection[str]) -> None:
        """Raise if this disk's limits on names and path lengths don't allow all the `files` in `folder`."""
        if IS_WINDOWS:
            _require_windows_names(skill_id, files)
        if self._ignores_case:
            _require_distinct_names(skill_id, files)
        if self._limits_paths:
            _require_short_paths(skill_id, folder, files)

    @cached_property
    def _ignores_case(self) -> bool:
        return ignores_case(self._skills_dir)

    @cached_property
    def _limits_paths(self) -> bool:
        return limits_paths()


def ignores_case(path: Path) -> bool:
    """Return whether the disk at `path` ignores letter case.

    This is tested by looking up an existing name with its case swapped.
    """
    for each in (path, *path.parents):
        if each.name.swapcase() != each.name and os.path.lexists(each):
            other = each.with_name(each.name.swapcase())
            return os.path.lexists(other) and os.path.samestat(os.lstat(each), os.lstat(other))
    return IS_WINDOWS


def limits_paths() -> bool:
    """Return whether paths are limited to 260 characters, as on Windows unless long paths are enabled."""
    if sys.platform == "win32":
        import ctypes

        if are_enabled := getattr(ctypes.windll.ntdll, "RtlAreLongPathsEnabled", None):
            are_enabled.restype = ctypes.c_bool
            return not are_enabled()
    return False


def _require_windows_names(skill_id: str, files: Collection[str]) -> None:
    for path in files:
        if problem := paths.find_windows_path_problem(f"{skill_id}/{path}"):
            message = f"{skill_id}/{path} can't be stored on Windows: {problem}"
            raise SkillkitError(message, "ask its author to rename it", code=ErrorCode.BAD_FILE)


def _require_distinct_names(skill_id: str, files: Collection[str]) -> None:
    seen: dict[str, str] = {}
    for path in sorted({*files, *paths.list_parent_folders(files)}):
        twin = seen.setdefault(paths.fold_name(path), path)
        if twin != path:
            message = f"{skill_id} would have both {twin} and {path}, which count as one name on this disk"
            hint = "rename the one that is yours, or ask the skill's author to rename one"
            raise SkillkitError(message, hint, code=ErrorCode.BAD_FILE)


def _require_short_paths(skill_id: str, folder: Path, files: Collection[str]) -> None:
    for path in files:
        whole = folder / path
        needed = max(len(str(whole)), len(str(whole.parent)) + _ROOM_FOR_A_SHORT_NAME)
        if needed >= WINDOWS_PATH_CHARS:
            message = f"{skill_id}/{path} would pass Windows's limit of {WINDOWS_PATH_CHARS} characters in a path"
            raise LimitError(message, LONG_PATHS_HINT)
