"""A skill's `.skillignore` and `.gitignore` files."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base import limits, paths
from skillkit.base.errors import SkillkitError
from skillkit.base.text import UndecodableError, decode
from skillkit.base.volume import BadLinkError, FolderVolume, Volume
from skillkit.git import working_tree

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Where the lock is in a project, and in the home folder.
_LOCK_FILES = ("skillkit.lock", ".skillkit/skillkit.lock")


class SkillIgnore:
    """The `.skillignore` in a skill's top folder. In its methods, `path` must end in a slash if it is a folder."""

    def __init__(self, volume: Volume, path: str) -> None:
        try:
            lines = decode(volume.read(volume.follow(path)[0]).read_head(limits.MIB))[0].splitlines()
            self._spec = _compile(lines)
        except UndecodableError as error:
            raise SkillkitError(f"{path}:{error.line}: {error}", error.hint) from None
        except (BadLinkError, ValueError, KeyError, re.error) as error:
            # Carrying on without the file would pack the very files that it excludes.
            raise SkillkitError(f"{path} can't be read: {error}", "make it a file of gitignore patterns") from None
        self._folders_on_the_way = paths.list_parent_folders(
            line[1:].strip().strip("/") for line in lines if line[:1] == "!"
        )

    def matches(self, path: str) -> bool:
        """Return whether the path is ignored."""
        return self._spec.match_file(path)

    def brings_back(self, path: str) -> bool:
        """Return whether a `!` line un-ignores this path, or something inside this folder."""
        return self._spec.check_file(path).include is False or path.removesuffix("/") in self._folders_on_the_way


class GitIgnorePatterns:
    """The patterns of the `.gitignore` files that were added so far.

    In `matches`, `path` must end in a slash if it is a folder.
    """

    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self._for_files: dict[str, GitIgnoreSpec] = {}
        self._for_folders: dict[str, GitIgnoreSpec] = {}

    def add(self, folder: str, real_path: str) -> None:
        """Read the `.gitignore` of one folder. As in git, a malformed line matches nothing."""
        data = self._volume.read(real_path).read_head(limits.MIB)
        try:
            text = decode(data)[0]
        except UndecodableError:
            text = data.decode(errors="replace")
        # Files and folders get separate patterns, since pathspec lets an earlier `*` beat `!*/`, and git doesn't.
        lines = [line.rstrip() for line in text.splitlines()]
        self._for_files[folder] = _compile_valid(line for line in lines if not line.endswith("/"))
        self._for_folders[folder] = _compile_valid(line.removesuffix("/") for line in lines)

    def matches(self, path: str) -> bool:
        """Return whether the path is ignored. The nearest `.gitignore` that has a matching line decides."""
        specs = self._for_folders if path.endswith("/") else self._for_files
        path = path.removesuffix("/")
        for folder in (*paths.list_parents(path), ""):
            if folder in specs:
                verdict = specs[folder].check_file(path.removeprefix(folder + "/")).include
                if verdict is not None:
                    return verdict
        return False


class GitIgnores(GitIgnorePatterns):
    """The `.gitignore` files in one skill on disk. In its methods, `path` must end in a slash if it is a folder."""

    _volume: FolderVolume

    def __init__(self, volume: FolderVolume, folder: str) -> None:
        super().__init__(volume)
        self._folder = folder

    def leave_out(self, path: str, real_path: str) -> bool:
        """Return whether to leave a path out: it is ignored, and is neither tracked by git nor listed in a lock.

        git is asked only about ignored paths.
        """
        folders = (folder + "/" for folder in paths.list_parents(path.removesuffix("/")))
        if not any(map(self.matches, (path, *folders))) or path.removesuffix("/") in self._locked_paths:
            return False
        return not working_tree.is_tracked(self._volume.locate(real_path))

    @cached_property
    def _locked_paths(self) -> Collection[str]:
        files = _read_locked_files(self._volume.locate(self._folder))
        return {*files, *paths.list_parent_folders(files)}


def _read_locked_files(skill: Path) -> list[str]:
    """Return the files that a lock lists for an installed skill.

    Those files belong to the skill even if the project's git doesn't track them.

    The skill may be in any project, so the nearest lock in the skill's parent folders is used. A damaged lock is
    ignored here, and is reported by the commands that need it.
    """
    for lock in (folder / name for folder in skill.parents for name in _LOCK_FILES):
        try:
            entries = json.loads(lock.read_bytes())["skills"]
            ids = [each for each in entries if skill.as_posix().endswith("/" + each)]
            return [path for each in ids for key in ("files", "accepted") for path in entries[each].get(key, {})]
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            continue
    return []


def _compile_valid(lines: Iterable[str]) -> "GitIgnoreSpec":
    return _compile(list(filter(_is_pattern, lines)))


def _is_pattern(line: str) -> bool:
    try:
        _compile([line])
    except (ValueError, re.error):
        return False
    return True


def _compile(lines: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)
