"""Relative, slash-separated paths: which are safe to write, and which break on other systems."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote_to_bytes

# Matches a safe path once a slash is appended to it. Such a path doesn't start with a drive, and none of its names is
# empty, is `.` or `..`, or has a backslash or a control character.
_SAFE_NAMES = re.compile(r"(?![A-Za-z]:/)(?:(?!\.\.?/)[^/\\\x00-\x1f\x7f]+/)+")
# A name that starts with a drive, or that is nothing once Windows has dropped its last dots and spaces.
_UNSAFE_ON_WINDOWS = r"(^|/)([A-Za-z]:|[. ]+(/|$))"
_RESERVED_ON_WINDOWS = r"(?i)(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\.|$)"
_FORBIDDEN_ON_WINDOWS = r'[<>:"|?*]'


@lru_cache(maxsize=1024)  # The same few paths come up in every skill.
def is_safe(path: str) -> bool:
    """Return whether `path` is a plain relative path, which stays inside any folder that it is joined to.

    It must have no empty, `.` or `..` part, and no drive, backslash, control character or undecodable byte.
    """
    if not _SAFE_NAMES.fullmatch(path + "/") or (os.name == "nt" and re.search(_UNSAFE_ON_WINDOWS, path)):
        return False
    return path.isascii() or not any("\ud800" <= character <= "\udfff" for character in path)


@lru_cache(maxsize=1024)  # The same few names come up in every skill.
def find_windows_name_problem(name: str) -> str | None:
    """Return why Windows can't store a file with this name, or None if it can."""
    if forbidden := re.search(_FORBIDDEN_ON_WINDOWS, name):
        return f"contains {forbidden[0]!r}"
    if re.match(_RESERVED_ON_WINDOWS, name):
        return "is the name of a device"
    if name.endswith((".", " ")):
        return "ends in a dot or a space"
    return None


def find_windows_path_problem(path: str) -> str | None:
    for name in path.split("/"):
        if problem := find_windows_name_problem(name):
            return f"{name!r} {problem}"
    return None


def fold_name(path: str) -> str:
    """Return a key for `path` that ignores letter case and Unicode normalisation, as some disks do."""
    return unicodedata.normalize("NFC", path).casefold()


def is_same_name(first: str, second: str) -> bool:
    return first == second or fold_name(first) == fold_name(second)


def list_parents(path: str) -> Iterator[str]:
    """Yield the folders above `path`, nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def list_parent_folders(paths: Iterable[str]) -> set[str]:
    """Return every folder that lies above any of the paths."""
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def join(*parts: str) -> str:
    return "/".join(filter(None, parts))


def is_within(path: str, folder: str) -> bool:
    """Return whether `path` is `folder` or lies below it. A `folder` of `""` is the root, which holds every path."""
    return not folder or path == folder or path.startswith(folder + "/")


def find_path_between(folder: str, target: str) -> str:
    """Return the relative path from `folder` to `target`.

    Both arguments are relative to the same root, and `target` may begin with `..`.
    """
    here, there = ([part for part in path.split("/") if part not in ("", ".")] for path in (folder, target))
    while here and there and here[0] == there[0]:
        del here[0], there[0]
    return "/".join([".."] * len(here) + there) or "."


def make_relative(path: Path, start: Path) -> str:
    """Return `path` relative to `start`, or the whole path if it is on another Windows drive."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return path.as_posix()


def make_inner_path(path: Path, root: Path) -> str:
    """Return the path from `root` to `path`, which must be at or below it. The result is empty for `root` itself."""
    return "/".join(path.relative_to(root).parts)


def resolve(path: str | Path) -> Path:
    """Return `path` with its symlinks resolved.

    `Path.resolve` isn't used, since before Python 3.13 it raises on a symlink loop.
    """
    return Path(os.path.realpath(path))


def decode_url_path(url_path: str) -> str:
    """Return the path on this system that the path of a `file://` URL stands for."""
    if os.name == "nt":
        from urllib.request import url2pathname  # It loads http, ssl and email, so it is used only where it is needed.

        return url2pathname(url_path)
    return os.fsdecode(unquote_to_bytes(os.fsencode(url_path)))


def locate_home() -> Path:
    """Return the real path of the user's home folder."""
    return resolve(os.path.expanduser("~"))
