"""Finding the files that were deleted from a repository, and the new paths of those that were renamed."""

import os
from functools import cached_property
from pathlib import Path

from skillkit.base import paths
from skillkit.git.repository import Repository, split_at_nul

_MOST_COMMITS = 5_000
_STAGED = "staged"  # This stands in for a commit's id where a change is only in the index.
_DIFF_OPTIONS = ("-r", "-z", "--relative", "--name-status")


class Removals(Repository):
    """Finds the paths below `folder` that git once tracked and that are now gone. Its answers are cached.

    Only the newest commits are read, so that a long history doesn't make this slow.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._renames_by_commit: dict[str, dict[str, str]] = {}

    def is_gone(self, path: str) -> bool:
        """Return whether git once tracked this file or folder, and the project has it no longer."""
        return path in self._once_tracked and path not in self.present and not os.path.lexists(self.folder / path)

    def find_new_path(self, path: str) -> str | None:
        """Return the current path of a file or folder that was renamed, or None if git saw no such rename."""
        if path in self._removing_commits:
            return self._follow_renames(path)
        # For a folder, follow the files of the last commit that removed any from it. The folder was renamed if all the
        # files that can be followed are now in one new folder, at the same relative paths as before.
        files = [file for file in self._removing_commits if file.startswith(path + "/")]
        last_files = [file for file in files if self._removing_commits[file] == self._removing_commits[files[0]]]
        moved = {file.removeprefix(path): new for file in last_files if (new := self._follow_renames(file))}
        folders = {new.removesuffix(inner) if new.endswith(inner) else None for inner, new in moved.items()}
        return folders.pop() if len(folders) == 1 else None

    @cached_property
    def present(self) -> set[str]:
        """The tracked files and their folders, including those that a sparse checkout leaves out."""
        files = {path for path, is_deleted in self._index.items() if not is_deleted}
        return files | paths.list_parent_folders(files)

    @cached_property
    def _once_tracked(self) -> set[str]:
        files = {*self._removing_commits, *(path for path, is_deleted in self._index.items() if is_deleted)}
        return files | paths.list_parent_folders(files)

    @cached_property
    def _index(self) -> dict[str, bool]:
        """Each file in the index, and whether it has been deleted from the working tree."""
        # Each row is a letter, a space and a path. A deleted file is listed a second time, with the letter R.
        rows = self._list_paths("ls-files", "-z", "-t", "--cached", "--deleted")
        return {row[2:]: row.startswith("R ") for row in rows}

    @cached_property
    def _removing_commits(self) -> dict[str, str]:
        """Each file that was deleted or renamed, with the last commit that did so. The newest come first."""
        options = (*_DIFF_OPTIONS, "--no-renames", "--diff-filter=D")
        commits = self._try("rev-list", "--no-merges", f"--max-count={_MOST_COMMITS}", "HEAD", "--")
        if not commits:
            return {}
        staged = self._try("diff-index", "--cached", *options, "HEAD", "--") or b""
        committed = self._try("diff-tree", "--stdin", *options, stdin=commits) or b""
        # The output has a commit's id, and then a `D` and a path for each of the files that it removed.
        removed: dict[str, str] = {}
        commit, fields = _STAGED, iter(split_at_nul(staged + committed))
        for field in fields:
            if field == "D":
                removed.setdefault(next(fields), commit)
            else:
                commit = field
        return removed

    def _follow_renames(self, file: str) -> str | None:
        seen = set()
        while self.is_gone(file):
            if file in seen or file not in self._removing_commits:
                return None
            seen.add(file)
            file = self._list_renames(self._removing_commits[file]).get(file, file)
        return file if file in self.present else None

    def _list_renames(self, commit: str) -> dict[str, str]:
        """Return the new path of each file that a commit renamed."""
        if commit not in self._renames_by_commit:
            command = (
                ("diff-index", "--cached", "HEAD") if commit == _STAGED else ("diff-tree", "--no-commit-id", commit)
            )
            fields = split_at_nul(self._try(*command, *_DIFF_OPTIONS, "-M", "--diff-filter=R", "--") or b"")
            self._renames_by_commit[commit] = dict(zip(fields[1::3], fields[2::3], strict=True))
        return self._renames_by_commit[commit]
