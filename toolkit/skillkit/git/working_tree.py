"""What git's index and ignore rules say about the files in a working tree.

Where callers ask about each file or skill in turn, git is asked once for the whole repository, and again only when the
index has changed.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import normalize

from skillkit.base import paths
from skillkit.base.frozen import frozen
from skillkit.base.tree import File
from skillkit.git.errors import GitMissingError

if TYPE_CHECKING:
    from skillkit.git import runner


class UnknownTrackingError(Exception):
    """git can't read a repository, so it is unknown whether a file there is tracked. The message says why."""


@frozen
class IndexEntry:
    """A file in git's index. `has_lf` says that its lines end in LF there, and that no `eol=crlf` applies to it."""

    executable: bool
    has_lf: bool
    is_link: bool


def find_repository_root(folder: Path) -> Path | None:
    """Return the root of the working tree around `folder`.

    This is asked several times for every skill, so it uses strings and `os.access`, which are quicker than `Path`.
    """
    anchor, names = folder.anchor, folder.parts[1:] if folder.anchor else folder.parts
    with suppress(ValueError):  # The path has a NUL in it.
        for depth in range(len(names), -1, -1):
            if os.access(anchor + os.sep.join((*names[:depth], ".git")), os.F_OK):
                return Path(anchor, *names[:depth])
    return None


def is_bare(folder: Path) -> bool:
    """Return whether a folder is a bare repository or a checkout's `.git` folder, without starting git."""
    return os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects")


def is_tracked(path: Path) -> bool:
    """Return whether git's index has this file, or anything in this folder. Raises if git can't tell."""
    root = find_repository_root(path.parent)
    if root is None:
        return False
    stamp = read_index_stamp(root)
    if stamp is None:
        return False
    tracked = _list_tracked(root, stamp)
    if isinstance(tracked, str):
        raise UnknownTrackingError(tracked)
    return normalize("NFC", paths.make_relative(path, root)) in tracked


def read_index_entries(folder: Path, files: Collection[str]) -> dict[str, IndexEntry]:
    """Return the index's entry for each of the `files` in `folder` that has one. Empty if git can't tell."""
    root = find_repository_root(folder)
    stamp = read_index_stamp(root) if root else None
    if root is None or stamp is None:
        return {}
    inside = folder.relative_to(root).parts
    # To report line ends, git reads every file that it lists. So it lists only the top-level folder around `folder`.
    staged = _read_index(root, inside[0] if inside else ".", stamp)
    if staged is None and len(inside) > 1:
        # Try `folder` alone. git fails in a sparse, partial clone if it lacks a file, since it isn't allowed to fetch.
        staged = _read_index(root, "/".join(inside), stamp)
    staged = staged or {}
    found = {path: staged.get(normalize("NFC", "/".join((*inside, path)))) for path in files}
    return {path: entry for path, entry in found.items() if entry}


def find_stored_as(folder: Path, expected: Mapping[str, File]) -> set[str]:
    """Return the files in `folder` whose content, after git's filters and conversions, equals the `expected` content.

    This runs the repository's filters, so use it only on the user's own project and never on a source.
    """
    if not expected:
        return set()
    import hashlib

    from skillkit.git import runner

    names = b"".join(os.fsencode(f"{folder / path}\n") for path in expected)
    object_ids = runner.run("hash-object", "--stdin-paths", cwd=folder, stdin=names).stdout.decode().split()
    found = set()
    for (path, file), object_id in zip(expected.items(), object_ids, strict=False):
        algorithm = "sha1" if len(object_id) == 40 else "sha256"
        blob = b"blob %d\0" % file.size + file.read()
        if hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest() == object_id:
            found.add(path)
    return found


def find_ignored_files(root: Path, files: Collection[str]) -> dict[str, Path]:
    """Return the untracked `files` that git ignores, each with the ignore file that names it. Empty if git fails."""
    if not files:
        return {}
    from skillkit.git import runner

    # With the index, check-ignore takes time in proportion to the repository's size for every path.
    command = ("check-ignore", "--no-index", "--verbose", "-z", "--stdin")
    try:
        result = runner.run(*command, cwd=root, stdin=b"".join(os.fsencode(f"./{path}\0") for path in files))
        fields = os.fsdecode(result.stdout).split("\0")
        return {
            path.removeprefix("./"): root / source
            for source, pattern, path in zip(fields[0::4], fields[2::4], fields[3::4], strict=False)
            if not pattern.startswith("!") and not is_tracked(root / path)
        }
    except (GitMissingError, UnknownTrackingError):
        return {}


def find_ignored_folders(root: Path, folders: Iterable[str]) -> set[str]:
    """Return those of the `folders` below `root` that git ignores, and in which it tracks nothing."""
    names = b"".join(os.fsencode(folder) + b"\0" for folder in folders)
    result = _try_git(root, "check-ignore", "-z", "--stdin", stdin=names)
    return set(os.fsdecode(result.stdout).split("\0")[:-1]) if result else set()


def list_present_files(folder: Path) -> set[str] | None:
    """Return the files in a folder that git tracks or would track, without deleted ones. None if git can't tell."""
    result = _try_git(folder, "ls-files", "-z", "-t", "--cached", "--deleted", "--others", "--exclude-standard")
    if result is None:
        return None
    # Each row is a letter, a space and a path. A deleted file is listed twice, once with the letter R.
    rows = os.fsdecode(result.stdout).split("\0")[:-1]
    return {row[2:] for row in rows} - {row[2:] for row in rows if row.startswith("R ")}


def search_files(
    folder: Path, patterns: Iterable[str], *, skip_untracked: Iterable[str]
) -> tuple[list[str], list[str]] | None:
    """Return the files that match a pattern and aren't ignored, and the folders that git could not open.

    `skip_untracked` are extra ignore patterns, which apply only to untracked files. Paths are relative to `folder`.
    Returns None if git fails or is missing.
    """
    untracked = ("--others", "--exclude-standard", *(f"--exclude={rule}" for rule in skip_untracked))
    result = _try_git(folder, "ls-files", "-z", "--cached", *untracked, "--", *patterns)
    if result is None:
        return None
    # git only warns about a folder that it can't open, and names it from the repository's root.
    root = find_repository_root(folder) or folder
    warned = (root / name for name in re.findall(r"'(.+)/'", os.fsdecode(result.stderr)))
    unreadable = [paths.make_relative(each, folder) for each in warned if each.is_relative_to(folder)]
    return os.fsdecode(result.stdout).split("\0")[:-1], unreadable


def _try_git(folder: Path, *arguments: str, stdin: bytes = b"") -> "runner.Result | None":
    """Run git in a folder, and return None if it fails or is missing."""
    from skillkit.git import runner

    try:
        result = runner.run("--no-literal-pathspecs", *arguments, cwd=folder, stdin=stdin)
    except GitMissingError:
        return None
    return None if result.returncode else result


def read_index_stamp(root: Path) -> tuple[int, int, int] | None:
    """Return a value that changes whenever git writes the index, or None if there is no index yet."""
    try:
        index = os.stat(find_git_folder(root) / "index")
    except FileNotFoundError:
        return None
    return index.st_ino, index.st_mtime_ns, index.st_size


@lru_cache(maxsize=16)
def _read_index(root: Path, folder: str, index_stamp: tuple[int, int, int]) -> Mapping[str, IndexEntry] | None:
    """Return the index's entries below a folder, or None if git fails. `index_stamp` only keys the cache."""
    result = _try_git(root, "ls-files", "--stage", "--eol", "-z", "--", f":(literal){folder}")
    if result is None:
        return None
    listing = result.stdout.decode(errors="replace")
    staged = {}
    for row in filter(None, normalize("NFC", listing).split("\0")):
        entry, line_ends, path = row.split("\t", 2)
        has_lf = line_ends.startswith("i/lf") and "eol=crlf" not in line_ends
        staged[path] = IndexEntry(entry.startswith("100755"), has_lf, entry.startswith("120000"))
    return staged


def find_git_folder(root: Path) -> Path:
    """Return the folder with a working tree's index. In a linked worktree or a submodule, a `.git` file names it."""
    mark = root / ".git"
    return root / os.fsdecode(mark.read_bytes()).removeprefix("gitdir:").strip() if mark.is_file() else mark


@lru_cache(maxsize=16)
def _list_tracked(root: Path, index_stamp: tuple[int, int, int]) -> frozenset[str] | str:
    """Return the tracked files and their folders, or why git can't list them. `index_stamp` only keys the cache."""
    from skillkit.git import runner

    try:
        result = runner.run("ls-files", "-z", cwd=root)
    except GitMissingError:
        return "git was not found"
    if result.returncode:
        return result.stderr.decode(errors="replace").strip().partition("\n")[0]
    files = normalize("NFC", os.fsdecode(result.stdout)).split("\0")
    return frozenset({*files, *paths.list_parent_folders(files)})
