"""The git commands that need no repository. The settings of a repository around the current folder don't apply."""

import tempfile
from pathlib import Path

from skillkit.git import runner

# `git merge-file` exits with the number of conflicts, up to this one. A higher exit code means that it failed.
_MOST_CONFLICTS = 127


def merge_texts(base: str, ours: str, theirs: str, marker_size: int) -> str | None:
    """Merge three texts line by line, or return None if git fails. Conflicts are marked in git's `diff3` style."""
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        for name, text in (("ours", ours), ("base", base), ("theirs", theirs)):
            Path(scratch, name).write_bytes(text.encode())
        options = ("--stdout", "--diff3", f"--marker-size={marker_size}")
        result = runner.run("merge-file", *options, "ours", "base", "theirs", cwd=Path(scratch))
    if not 0 <= result.returncode <= _MOST_CONFLICTS or (result.returncode and not result.stdout):
        return None
    return result.stdout.decode()


def is_git_installed() -> bool:
    return bool(runner.ask("version"))


def is_lfs_installed() -> bool:
    return bool(runner.ask(runner.NO_REPOSITORY, "lfs", "version"))


def create_empty_repository(folder: Path) -> None:
    """Make a folder the root of a new repository that has no hooks. Without git, this does nothing."""
    runner.ask("init", "--quiet", "--template=", cwd=folder)
