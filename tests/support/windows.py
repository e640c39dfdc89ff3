"""Narrow stand-ins for what Windows does, so that its faults can be tested on other systems too."""

import errno
import importlib
import os
import pkgutil
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path
from stat import S_IFDIR

import skillkit
from skillkit.base import symlinks
from tests.support.system import IS_WINDOWS


@contextmanager
def without_exec_bits(monkeypatch):
    """skillkit reads no exec bit from the disk and sets none."""
    # Each module has its own copy of the constant, so all are imported before any is changed.
    modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(skillkit.__path__, "skillkit.")]
    with monkeypatch.context() as patch:
        for module in modules:
            if hasattr(module, "HAS_EXEC_BITS"):
                patch.setattr(module, "HAS_EXEC_BITS", False)
        yield


def refuse_symlinks_in(folder, monkeypatch):
    """As FAT does, or Windows outside developer mode. Elsewhere, such as in the temporary folder, they still work."""
    symlink = os.symlink

    def refusing(target, link, **options):
        if Path(link).is_relative_to(folder):
            raise OSError(errno.EPERM, os.strerror(errno.EPERM), link)
        symlink(target, link, **options)

    monkeypatch.setattr(os, "symlink", refusing)


def in_use_error(path):
    error = PermissionError(errno.EACCES, "Access is denied", os.fspath(path))
    error.winerror = 5
    return error


class Junctions:
    """Real junctions on Windows. Elsewhere they are symlinks that `lstat` and `scandir` report as Windows would."""

    def __init__(self, monkeypatch):
        self._inodes = set()
        if not IS_WINDOWS:
            self._disguise(monkeypatch)

    def create(self, link, target):
        Path(link).parent.mkdir(parents=True, exist_ok=True)
        if IS_WINDOWS:
            importlib.import_module("_winapi").CreateJunction(str(target), str(link))
        else:
            os.symlink(target, link)
            self._inodes.add(os.lstat(link).st_ino)

    def _disguise(self, monkeypatch):
        lstat, stat, scandir = os.lstat, os.stat, os.scandir

        def disguised(status):
            is_resolving = sys._getframe(2).f_code.co_name in ("realpath", "_joinrealpath")
            return _Status(status) if status.st_ino in self._inodes and not is_resolving else status

        def listing(path="."):
            with scandir(path) as entries:
                return _Listing(_Entry(each) if each.inode() in self._inodes else each for each in entries)

        monkeypatch.setattr(os, "lstat", lambda *path, **options: disguised(lstat(*path, **options)))
        monkeypatch.setattr(os, "stat", lambda *path, **options: disguised(stat(*path, **options)))
        monkeypatch.setattr(os, "scandir", listing)
        monkeypatch.setattr(symlinks, "HAS_JUNCTIONS", True)
        monkeypatch.setattr(symlinks, "_create_junction", self.create)


class _Status:
    st_mode = S_IFDIR | 0o777
    st_reparse_tag = 0xA0000003

    def __init__(self, status):
        self._status = status

    def __getattr__(self, name):
        return getattr(self._status, name)


class _Entry:
    def __init__(self, entry):
        self.name, self.path = entry.name, entry.path
        self._status = entry.stat(follow_symlinks=False)

    def is_dir(self, follow_symlinks=True):
        return True

    def is_file(self, follow_symlinks=True):
        return False

    def is_symlink(self):
        return False

    def is_junction(self):
        return True

    def stat(self, follow_symlinks=True):
        return _Status(self._status)


class _Listing(nullcontext):
    def __init__(self, entries):
        super().__init__(self)
        self._entries = iter(list(entries))

    def __iter__(self):
        return self

    def __next__(self):
        return next(self._entries)

    def close(self):
        pass
