"""Exec bits in a checkout where they mean nothing, such as a Windows disk seen from Linux, with every file 777."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from skillkit.base.tree import HAS_EXEC_BITS, File, FileHash, Tree


def with_recorded_modes(folder: Path, tree: Tree, recorded: Mapping[str, FileHash | File]) -> Tree:
    """The files read from `folder`, with the `recorded` exec bits instead of the disk's if git ignores those too."""
    differs = any(path in recorded and recorded[path].executable != file.executable for path, file in tree.items())
    if not (differs and HAS_EXEC_BITS and _git_ignores_modes(folder)):
        return tree
    # As in git, a file that is not recorded yet is not executable.
    executables = {path for path, file in recorded.items() if file.executable}
    return Tree({path: file.with_executable(path in executables) for path, file in tree.items()})


def _git_ignores_modes(folder: Path) -> bool:
    for above in (folder, *folder.parents):
        if os.path.lexists(above / ".git"):
            config = above / ".git/config"
            return _ask_git(above, config.read_bytes() if config.is_file() else b"")
    return False


@lru_cache
def _ask_git(repository: Path, config: bytes) -> bool:
    """git is asked once per repository, and again only if its `config` changes while this process lives."""
    from skillkit.base import git

    return git.ask("config", "--type=bool", "core.filemode", cwd=repository) == "false"
