"""Writing to disk: whole trees into new folders, and single files by rename."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from skillkit.base import paths
from skillkit.base.tree import HAS_EXEC_BITS, File, Tree

_BUFFER_BYTES = 64 * 1024
_PARTIAL = ".skillkit-tmp"
_CREATE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def write_file(path: str | Path, file: File, *, durable: bool = False) -> None:
    """Create a file that must not exist yet, with mode 644 or 755 whatever the umask."""
    descriptor = os.open(path, _CREATE_FLAGS, file.mode)
    try:
        for chunk in file.chunks():
            rest = memoryview(chunk)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        if HAS_EXEC_BITS:
            os.chmod(descriptor, file.mode)
        if durable:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_tree(folder: str | Path, tree: Tree, *, durable: bool = False) -> None:
    """Create a folder that must not exist yet."""
    os.mkdir(folder)
    for inner in sorted(paths.folders_of(tree)):
        os.mkdir(f"{folder}/{inner}")
    for path, file in tree.items():
        write_file(f"{folder}/{path}", file, durable=durable)


@contextmanager
def replacing(path: str | Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` all at once, or, on an error, not at all."""
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    partial = os.path.join(folder, f".{os.getpid()}-{os.urandom(4).hex()}{_PARTIAL}")
    try:
        with open(partial, "xb", buffering=_BUFFER_BYTES) as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise


def sweep(folder: Path) -> None:
    """Delete the partial files that killed processes left in a folder."""
    for partial in folder.glob(f".*-*{_PARTIAL}"):
        pid = partial.name[1:].partition("-")[0]
        with suppress(OSError):  # Windows refuses to delete a file that is still being written.
            if pid.isdigit() and (os.name == "nt" or not _is_running(int(pid))):
                partial.unlink()


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    return True


def replace_file(path: Path, file: File) -> None:
    with replacing(path) as stream:
        stream.writelines(file.chunks())
        if HAS_EXEC_BITS:
            stream.flush()
            os.chmod(stream.fileno(), mode_after(path, file))


def mode_after(path: Path, file: File) -> int:
    """The mode for `file` in place of `path`: an edit must not open up a file that its owner had closed."""
    try:
        status = os.lstat(path)
    except OSError:
        return file.mode
    if not stat.S_ISREG(status.st_mode):
        return file.mode
    plain = stat.S_IMODE(status.st_mode) & ~0o111
    return plain | (plain & 0o444) >> 2 if file.executable else plain


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder survive a power cut, where the system offers a way."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def duplicate(source: str | Path, destination: str | Path) -> None:
    """Make a file, symlink or folder appear in a second place, sharing its content where hard links work."""
    import shutil

    if os.path.islink(source):
        os.symlink(os.readlink(source), destination)
    elif os.path.isdir(source):
        os.mkdir(destination)
        for name in os.listdir(source):
            duplicate(os.path.join(source, name), os.path.join(destination, name))
        shutil.copymode(source, destination)
    else:
        try:
            os.link(source, destination)
        except OSError:
            shutil.copy2(source, destination)


def delete(path: str | Path) -> None:
    """Delete whatever is at `path`, read-only parts too, never following a symlink."""
    if os.path.isdir(path) and not os.path.islink(path):
        if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(path, 0o700)
        for name in os.listdir(path):
            delete(os.path.join(path, name))
        os.rmdir(path)
    elif os.path.lexists(path):
        if not HAS_EXEC_BITS and not os.path.islink(path):
            os.chmod(path, stat.S_IWRITE)
        os.unlink(path)


def exchange(first: Path, second: Path) -> bool:
    """Swap two paths in one step, so that neither is ever missing. False where the system can't."""
    if sys.platform != "linux":
        return False
    import ctypes

    renameat2 = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if renameat2 is None:
        return False
    at_fdcwd, rename_exchange = -100, 2
    sys.audit("os.rename", first, second, -1, -1)
    if renameat2(at_fdcwd, os.fsencode(first), at_fdcwd, os.fsencode(second), rename_exchange) == 0:
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):
        return False
    raise OSError(code, os.strerror(code), str(second))
