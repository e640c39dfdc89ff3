"""Symlinks and Windows's junctions. A junction acts as a symlink to a folder, but Python reports it as a folder."""

import errno
import os
import stat
import sys
from pathlib import Path

HAS_JUNCTIONS = os.name == "nt"

_JUNCTION_TAG = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT, which `stat` defines only on Windows.
_LITERAL_PREFIX = "\\\\?\\"


def is_link(path: str | Path) -> bool:
    """Return whether `path` is a symlink or a junction.

    Use this in place of `os.path.islink` and `Path.is_symlink`, which miss junctions.
    """
    try:
        return is_link_status(os.lstat(path))
    except (OSError, ValueError):
        return False


def is_link_status(status: os.stat_result) -> bool:
    return stat.S_ISLNK(status.st_mode) or _is_junction(status)


def is_folder_entry(entry: os.DirEntry[str]) -> bool:
    """Return whether an entry is a real folder, and not a symlink or a junction to one.

    On Windows the folder's listing already has each entry's status, so this needs no system call.
    """
    if not entry.is_dir(follow_symlinks=False):
        return False
    return not (HAS_JUNCTIONS and _is_junction(entry.stat(follow_symlinks=False)))


def _is_junction(status: os.stat_result) -> bool:
    return HAS_JUNCTIONS and getattr(status, "st_reparse_tag", 0) == _JUNCTION_TAG


def read_link_target(link: str | Path) -> str:
    """Return a link's target with forward slashes, as skillkit and git store it."""
    return os.readlink(link).replace(os.sep, "/")


def make_native(target: str) -> str:
    """Return a target with this system's separators.

    Windows can create a symlink with forward slashes, but can't follow it.
    """
    return target.replace("/", os.sep)


def create(link: str | Path, target: str, *, is_folder: bool) -> None:
    os.symlink(make_native(target), link, target_is_directory=is_folder)


def copy(source: str | Path, destination: str | Path) -> None:
    """Copy a link. A junction is copied as a junction, since the user may lack the privilege to make symlinks."""
    if _is_junction(os.lstat(source)):
        _create_junction(os.fspath(destination), os.readlink(source).removeprefix(_LITERAL_PREFIX))
    else:
        os.symlink(os.readlink(source), destination, target_is_directory=os.path.isdir(source))


def _create_junction(link: str, target: str) -> None:
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(target, link)


def can_create_symlinks(probe: str) -> bool:
    """Return whether symlinks can be created, by trying one at the free path `probe`.

    Windows allows them only in developer mode or for administrators, and some file systems never do.

    Where nothing at all can be written, the answer is yes, so that the real attempt reports the real cause.
    """
    try:
        os.symlink("target", probe)
    except OSError as error:
        return error.errno == errno.EIO or not _can_make_folder(probe)
    if not os.path.islink(probe):  # Wine reports success and makes nothing.
        return False
    os.unlink(probe)
    return True


def _can_make_folder(path: str) -> bool:
    try:
        os.mkdir(path)
    except OSError:
        return False
    os.rmdir(path)
    return True
