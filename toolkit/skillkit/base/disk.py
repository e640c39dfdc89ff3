"""Writing to disk: whole trees into new folders, and single files by rename."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from skillkit.base import paths, symlinks
from skillkit.base.errors import IN_USE_ON_WINDOWS, ErrorCode, SkillkitError, UsageError
from skillkit.base.tree import HAS_EXEC_BITS, File, Tree

_RETRY_SECONDS = (0.01, 0.05, 0.1, 0.3, 0.5)
_BUFFER_BYTES = 64 * 1024
_PARTIAL = ".skillkit-tmp"
_CREATE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def write_file(path: str | Path, file: File, *, mode: int | None = None, durable: bool = False) -> None:
    """Create a file that must not exist yet.

    It gets exactly `mode` if that is given, or else its own mode minus the umask. On Windows, `mode` is ignored.
    """
    descriptor = os.open(path, _CREATE_FLAGS, file.mode if mode is None or not HAS_EXEC_BITS else mode)
    try:
        for chunk in file.read_chunks():
            written = os.write(descriptor, chunk)
            while written < len(chunk):
                written += os.write(descriptor, memoryview(chunk)[written:])
        if mode is not None and HAS_EXEC_BITS:
            os.chmod(descriptor, mode)
        if durable:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def has_plain_umask(new_folder: str) -> bool:
    """Return whether the umask lets new files get the modes 644 and 755 without a chmod.

    The umask is inferred from the mode of `new_folder`, which the caller must have just created.
    """
    return os.stat(new_folder).st_mode & 0o755 == 0o755


def write_tree(folder: str | Path, tree: Tree) -> None:
    """Create a folder that must not exist yet, with files of mode 644 or 755 whatever the umask."""
    if os.name == "nt":
        for path in tree:
            if problem := paths.find_windows_path_problem(path):
                message = f"{path} can't be stored on Windows: {problem}"
                raise SkillkitError(message, "ask its author to rename it", code=ErrorCode.BAD_FILE)
    os.mkdir(folder)
    for inner in sorted(paths.list_parent_folders(tree)):
        os.mkdir(f"{folder}/{inner}")
    for path, file in tree.items():
        write_file(f"{folder}/{path}", file, mode=file.mode)


@contextmanager
def create_provisional_folder(folder: Path) -> Iterator[None]:
    """Create a folder and its missing parents. If the block fails, remove those that were created and are empty."""
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        for each in reversed(missing):
            each.mkdir(exist_ok=True)
        yield
    except BaseException:
        with suppress(OSError):
            for each in missing:
                each.rmdir()
        raise


@contextmanager
def open_replacement(path: str | Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` atomically. After an error, `path` is unchanged."""
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    partial = make_temporary_name(folder)
    try:
        with open(partial, "xb", buffering=_BUFFER_BYTES) as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise


def require_replaceable(path: Path, option: str) -> None:
    """Raise unless the output path given with `option` is a plain file or is free.

    Renaming over a device or a pipe would destroy it.
    """
    is_stream = path.parent == Path("/dev")  # /dev/stdout is a link, and may lead to a plain file.
    if is_stream or (path.exists() and not path.is_file()):
        kind = "a folder" if path.is_dir() else "a device or a pipe"
        raise UsageError(
            f"the output can't be written to {path}, which is {kind}", f"give {option} the name of a plain file"
        )


def make_temporary_name(folder: str | Path) -> str:
    """Return a free path in `folder` for a temporary file.

    The name lets `delete_partial_files` find the file later, if this process is killed and leaves it behind.
    """
    return os.path.join(folder, f".{os.getpid()}-{os.urandom(4).hex()}{_PARTIAL}")


def rename(source: str | Path, destination: str | Path) -> None:
    _retry_while_in_use(os.rename, source, destination)


def replace(source: str | Path, destination: str | Path) -> None:
    _retry_while_in_use(os.replace, source, destination)


def _retry_while_in_use(
    move: Callable[[str | Path, str | Path], None], source: str | Path, destination: str | Path
) -> None:
    """Call `move`, and retry while Windows says that the file is in use.

    Windows's virus scanner opens every new file for a moment.
    """
    for seconds in _RETRY_SECONDS:
        try:
            return move(source, destination)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in IN_USE_ON_WINDOWS:
                raise
        time.sleep(seconds)
    return move(source, destination)


def can_replace(source: str, destination: str) -> bool:
    """Return whether one rename can put `source` in place of `destination`."""
    if os.name == "nt":  # Windows can't replace a link to a folder, or a read-only file.
        return os.path.isfile(source) and os.path.isfile(destination) and not _is_read_only(destination)
    return not is_folder(destination) and not is_folder(source)


def delete_partial_files(folder: Path) -> None:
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
    with open_replacement(path) as stream:
        stream.writelines(file.read_chunks())
        if HAS_EXEC_BITS:
            stream.flush()
            os.chmod(stream.fileno(), choose_mode(path, file))


def choose_mode(path: str | Path, file: File, *, keep_exec_bits: bool = False) -> int:
    """Return the mode that `file` should get when it replaces `path`.

    Existing permissions are kept, so that a private file stays private. The exec bits follow `file`, unless
    `keep_exec_bits` is set.
    """
    try:
        status = os.lstat(path)
    except OSError:
        return file.mode
    if not stat.S_ISREG(status.st_mode):
        return file.mode
    if keep_exec_bits:
        return stat.S_IMODE(status.st_mode)
    plain = stat.S_IMODE(status.st_mode) & ~0o111
    return plain | (plain & 0o444) >> 2 if file.executable else plain


def sync_folder(folder: str | Path) -> None:
    """Make the renames in a folder survive a power cut, where the system offers a way."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def duplicate(source: str | Path, destination: str | Path) -> None:
    """Copy a file, symlink or folder, using hard links where the disk supports them."""
    import shutil

    if symlinks.is_link(source):
        symlinks.copy(source, destination)
    elif os.path.isdir(source):
        os.mkdir(destination, stat.S_IRWXU)  # Only the owner can open it until it gets the source's mode.
        for name in os.listdir(source):
            duplicate(os.path.join(source, name), os.path.join(destination, name))
        shutil.copymode(source, destination)
    elif _is_read_only(source):
        # Hard links share Windows's read-only flag, so clearing it to delete one link would make the other writable.
        shutil.copy2(source, destination)
    else:
        try:
            os.link(source, destination)
        except OSError:
            shutil.copy2(source, destination)


def _is_read_only(path: str | Path) -> bool:
    """Return whether a file or folder has the flag with which Windows keeps it from being deleted."""
    return not HAS_EXEC_BITS and not os.lstat(path).st_mode & stat.S_IWRITE


def is_folder(path: str | Path) -> bool:
    """Return whether `path` is a folder itself, not a symlink or a junction to one."""
    return os.path.isdir(path) and not symlinks.is_link(path)


def is_same_entry(first: str, second: str) -> bool:
    """Return whether two paths are the same directory entry, as `a` and `A` are on a disk that ignores case."""
    return paths.fold_name(first) == paths.fold_name(second) and os.path.samestat(os.lstat(first), os.lstat(second))


def is_same_mount(first: str, second: str) -> bool:
    """Return whether things can be renamed from one folder into the other."""
    if os.stat(first).st_dev != os.stat(second).st_dev:
        return False
    # A bind mount has the same device. Linux refuses to rename across one even before it looks for the file.
    absent = f".{os.urandom(8).hex()}{_PARTIAL}"
    try:
        os.rename(os.path.join(first, absent), os.path.join(second, absent))
    except OSError as error:
        return error.errno != errno.EXDEV
    return True


def delete(path: str | Path) -> None:
    """Delete whatever is at `path`, read-only parts too, never following a link."""
    if is_folder(path):
        if not os.access(path, os.R_OK | os.W_OK | os.X_OK) or _is_read_only(path):
            os.chmod(path, 0o700)
        for name in os.listdir(path):
            delete(os.path.join(path, name))
        os.rmdir(path)
    elif os.path.lexists(path):
        if _is_read_only(path) and not symlinks.is_link(path):
            os.chmod(path, stat.S_IWRITE)
        os.unlink(path)


def delete_what_can_be(folder: str) -> bool:
    """Delete a folder, skipping whatever can't be deleted, and return whether the folder is gone."""
    import shutil

    shutil.rmtree(folder, ignore_errors=True)
    return not os.path.lexists(folder)


def exchange(first: str, second: str) -> bool:
    """Swap two paths in one step, so that neither is ever missing. Return False if the system can't do that."""
    if sys.platform != "linux":
        return False
    import ctypes

    renameat2 = getattr(_load_libc(), "renameat2", None)
    if renameat2 is None:
        return False
    at_fdcwd, rename_exchange = -100, 2
    if renameat2(at_fdcwd, os.fsencode(first), at_fdcwd, os.fsencode(second), rename_exchange) == 0:
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):
        return False
    raise OSError(code, os.strerror(code), second)


@cache
def _load_libc() -> object:
    import ctypes

    return ctypes.CDLL(None, use_errno=True)
