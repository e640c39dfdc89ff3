"""`skillkit cache prune`: free the disk space that the cache takes."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillkit.base import disk
from skillkit.base.user_cache import cache_dir

# Early versions kept a repository per commit in `git/`.
_FROM_GIT = ("repositories", "git")
_KEPT_BY_DEFAULT = ("trees", "bundles", "users", "choices", "evals", "verdicts", "names")
_ABANDONED_AFTER_SECONDS = 24 * 60 * 60


class Pruned(NamedTuple):
    """The cache's folder, with the bytes that were freed and the bytes that remain."""

    folder: Path
    freed: int
    kept: int


def prune(*, everything: bool = False, dry_run: bool = False) -> Pruned:
    """Delete the cached git repositories, and killed commands' temporary files that are more than a day old.

    The rest, such as cached skills and test results, is deleted only with `everything`. Skills are small, and a skill
    that came from a folder may have no other base for its next merge.
    """
    folder = cache_dir()
    before, freed = _measure_size(folder), 0
    for path in _list_prunable_paths(folder, everything):
        freed += _measure_size(path)
        if not dry_run:
            with suppress(FileNotFoundError):  # Another command got there first.
                disk.delete(path)
    return Pruned(folder, freed, max(before - freed, 0))


def _list_prunable_paths(folder: Path, everything: bool) -> Iterator[Path]:
    for name in (*_FROM_GIT, *_KEPT_BY_DEFAULT):
        for path in sorted((folder / name).glob("*")):
            # A temporary file or folder may belong to a command that is still running.
            if path.name.startswith("."):
                if _is_abandoned(path):
                    yield path
            elif everything or name in _FROM_GIT:
                yield path


def _is_abandoned(path: Path) -> bool:
    try:
        return time.time() - path.lstat().st_mtime > _ABANDONED_AFTER_SECONDS
    except FileNotFoundError:
        return False


def _measure_size(path: Path) -> int:
    size = 0
    for each in (path, *path.rglob("*")):
        with suppress(OSError):
            size += each.stat().st_size if each.is_file() else 0
    return size
