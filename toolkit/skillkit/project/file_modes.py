"""Working out exec bits on a disk that doesn't keep them: on Windows, or on a Windows disk mounted in Linux."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from skillkit.base.tree import HAS_EXEC_BITS, File, FileHash, Tree
from skillkit.git.working_tree import read_index_entries
from skillkit.skill.document import SKILL_MD

Recorded: TypeAlias = Mapping[str, FileHash | File]


def lacks_modes(folder: str | Path, tree: Tree) -> bool:
    """Return whether `folder` is on a disk that doesn't keep exec bits, so that the bits read from it mean nothing.

    Outside Windows, the sign of that is an executable SKILL.md in a repository that has `core.filemode` off.
    """
    if not HAS_EXEC_BITS:
        return True
    return SKILL_MD in tree and tree[SKILL_MD].executable and _git_ignores_modes(Path(folder))


def infer_modes(folder: Path, tree: Tree) -> Tree:
    """Return the files with exec bits taken from git's index, or else from their `#!` lines."""
    staged = {path: entry.executable for path, entry in read_index_entries(folder, tree).items() if not entry.is_link}
    return Tree({path: file.with_executable(staged.get(path, file.has_shebang)) for path, file in tree.items()})


def apply_recorded_modes(folder: Path, tree: Tree, recorded: Recorded) -> Tree:
    """Return `tree`, with the `recorded` exec bits wherever those on disk can't be trusted.

    That is the case on Windows, and in a `folder` whose exec bits git ignores.
    """
    differs = any(path in recorded and recorded[path].executable != file.executable for path, file in tree.items())
    if HAS_EXEC_BITS and not (differs and _git_ignores_modes(folder)):
        return tree
    executables = {path for path, file in recorded.items() if file.executable}
    # A file that is not recorded yet gets the bit that a teammate's checkout will give it.
    if new := [path for path in tree if path not in recorded]:
        executables |= {path for path, entry in read_index_entries(folder, new).items() if entry.executable}
    return Tree({path: file.with_executable(path in executables) for path, file in tree.items()})


def _git_ignores_modes(folder: Path) -> bool:
    for above in (folder, *folder.parents):
        if os.path.lexists(above / ".git"):
            config = above / ".git/config"
            return _is_filemode_off(above, config.read_bytes() if config.is_file() else b"")
    return False


@lru_cache
def _is_filemode_off(repository: Path, config: bytes) -> bool:
    """Return whether `core.filemode` is off.

    `config` is used only in the cache's key, so that git is asked again after its configuration changes.
    """
    from skillkit.git.repository import Repository

    return Repository(repository).read_flag("core.filemode") is False
