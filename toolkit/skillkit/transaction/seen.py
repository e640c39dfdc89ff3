"""Recording what was at a path when a plan was made, so that a later edit there is noticed and not overwritten.

Only names and content are compared, never time stamps.
"""

import hashlib
import os
import stat
from collections.abc import Collection, Mapping

from skillkit.base.frozen import frozen
from skillkit.base.symlinks import is_link_status
from skillkit.base.tree import File, Tree
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import Reason

# The fingerprint of a path with nothing to lose: it is absent, or holds only empty folders.
NOTHING = ""
# SKILL.md has this name in a staged folder, so that no agent or installer loads a skill that is half written.
STAGED_SKILL_MD = SKILL_MD + ".skillkit-staged"

# These stand in for the hash of something that is not a readable file. A symlink's target follows `SYMLINK_TO`.
SYMLINK_TO = "a symlink to "
SPECIAL_FILE = "a special file"
UNREADABLE = "unreadable"


@frozen
class Seen:
    """The content that a plan found at a path.

    `hashes` has each file's hash by its path inside the folder. For a single file or symlink, the key is `""`. The plan
    knew only the names of the `unread` paths, such as a `.env`. `caches` can be made again, so they are never compared.
    """

    hashes: Mapping[str, str]
    unread: Collection[str] = ()
    caches: Collection[str] = ()

    @classmethod
    def from_disk(cls, path: str | os.PathLike[str]) -> "Seen":
        return cls(read_hashes(os.fspath(path)))

    @classmethod
    def from_file(cls, file: File | None) -> "Seen":
        return cls({"": file.sha256} if file else {})

    @classmethod
    def from_folder(cls, contents: Contents) -> "Seen":
        caches = [path for path, reason in contents.left_out.items() if reason is Reason.CACHE]
        unread = [path for path, reason in contents.left_out.items() if reason not in (Reason.CACHE, Reason.EMPTY)]
        return cls(list_hashes(contents.tree), (*unread, *contents.faults), caches)

    def compute_expected_fingerprint(self, path: str) -> str:
        """Return the fingerprint that `path` should have if nothing has changed since planning.

        Files that the plan knew only by name are hashed as they are now.
        """
        hashes = dict(self.hashes)
        for inner in self.unread:
            hashes |= read_hashes(f"{path}/{inner}", inner)
        return compute_fingerprint(hashes)


def list_hashes(tree: Tree) -> dict[str, str]:
    return {path: file.sha256 for path, file in tree.items()}


def compute_fingerprint(hashes: Mapping[str, str]) -> str:
    """Return one hash that covers the names and the content of all the files."""
    if not hashes:
        return NOTHING
    # A staged folder has the same fingerprint before and after SKILL.md gets its name.
    entries = sorted([f"{path.replace(STAGED_SKILL_MD, SKILL_MD)}\0{digest}" for path, digest in hashes.items()])
    return hashlib.sha256("\0".join(entries).encode(errors="backslashreplace")).hexdigest()


def read_fingerprint(path: str, skip: Collection[str] = ()) -> str:
    return compute_fingerprint(read_hashes(path, skip=skip))


def read_hashes(path: str, name: str = "", skip: Collection[str] = ()) -> dict[str, str]:
    """Return the hash of each file and symlink at or below `path`.

    The keys are their paths, with `name` in place of `path`.
    """
    try:
        status = os.lstat(path)
        mode = status.st_mode
        if is_link_status(status):
            return {name: SYMLINK_TO + os.readlink(path)}
        if stat.S_ISREG(mode):
            with open(path, "rb", buffering=0) as stream:
                return {name: hashlib.file_digest(stream, "sha256").hexdigest()}
        if not stat.S_ISDIR(mode):
            return {name: SPECIAL_FILE}
        entries = os.listdir(path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except PermissionError:
        return {name: UNREADABLE}
    hashes: dict[str, str] = {}
    for entry in entries:
        inner = f"{name}/{entry}" if name else entry
        if inner not in skip:
            hashes |= read_hashes(f"{path}/{entry}", inner, skip)
    return hashes
