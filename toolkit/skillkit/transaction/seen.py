"""What a plan saw at a path, so that nothing else is replaced. Only names and content count, never time stamps."""

import hashlib
import os
import stat
from collections.abc import Collection, Mapping
from typing import NamedTuple

from skillkit.base.symlinks import is_link_status
from skillkit.base.tree import File, Tree
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import Reason

# The fingerprint of a path with nothing to lose: it is absent, or holds only empty folders.
NOTHING = ""
# SKILL.md has this name in a staged folder, so that no agent or installer loads a skill that is half written.
STAGED_SKILL_MD = SKILL_MD + ".skillkit-staged"


class Seen(NamedTuple):
    """`hashes` are by path inside a folder; a single file or symlink has the empty path.

    The plan knew only the names of the `unread` paths, such as a `.env`. `caches` can be made again, so they are
    never compared.
    """

    hashes: Mapping[str, str]
    unread: Collection[str] = ()
    caches: Collection[str] = ()

    @classmethod
    def now(cls, path: str | os.PathLike[str]) -> "Seen":
        return cls(read_hashes(os.fspath(path)))

    @classmethod
    def of_file(cls, file: File | None) -> "Seen":
        return cls({"": file.sha256} if file else {})

    @classmethod
    def of_folder(cls, contents: Contents) -> "Seen":
        caches = [path for path, reason in contents.left_out.items() if reason is Reason.CACHE]
        unread = [path for path, reason in contents.left_out.items() if reason not in (Reason.CACHE, Reason.EMPTY)]
        return cls(hashes_of(contents.tree), (*unread, *contents.faults), caches)

    def fingerprint(self, path: str) -> str:
        """The fingerprint that `path` has if it is still as it was seen. The unread paths are taken as they are now."""
        hashes = dict(self.hashes)
        for inner in self.unread:
            hashes |= read_hashes(f"{path}/{inner}", inner)
        return fingerprint_of(hashes)


def hashes_of(tree: Tree) -> dict[str, str]:
    return {path: file.sha256 for path, file in tree.items()}


def fingerprint_of(hashes: Mapping[str, str]) -> str:
    if not hashes:
        return NOTHING
    # A staged folder has the same fingerprint before and after SKILL.md gets its name.
    entries = sorted([f"{path.replace(STAGED_SKILL_MD, SKILL_MD)}\0{digest}" for path, digest in hashes.items()])
    return hashlib.sha256("\0".join(entries).encode(errors="backslashreplace")).hexdigest()


def read_fingerprint(path: str, skip: Collection[str] = ()) -> str:
    return fingerprint_of(read_hashes(path, skip=skip))


def read_hashes(path: str, name: str = "", skip: Collection[str] = ()) -> dict[str, str]:
    """What identifies each file and symlink at or below `path`, which is listed as `name`."""
    try:
        status = os.lstat(path)
        mode = status.st_mode
        if is_link_status(status):
            return {name: f"a symlink to {os.readlink(path)}"}
        if stat.S_ISREG(mode):
            with open(path, "rb", buffering=0) as stream:
                return {name: hashlib.file_digest(stream, "sha256").hexdigest()}
        if not stat.S_ISDIR(mode):
            return {name: "a special file"}
        entries = os.listdir(path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except PermissionError:
        return {name: "unreadable"}
    hashes: dict[str, str] = {}
    for entry in entries:
        inner = f"{name}/{entry}" if name else entry
        if inner not in skip:
            hashes |= read_hashes(f"{path}/{entry}", inner, skip)
    return hashes
