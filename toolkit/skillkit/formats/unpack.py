"""Reading anyone's zip or tar.gz into a `Tree`, trusting nothing that it says about itself."""

import gzip
import io
import re
import stat
import struct
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable
from typing import IO

from skillkit.base import limits, paths
from skillkit.base.errors import IntegrityError, LimitError
from skillkit.base.spool import Spool, chunks_of
from skillkit.base.tree import CHUNK_BYTES, File, Tree

_UTF8_NAMES = 0x800
_ENCRYPTED = 0x1
_DIRECTORY_BYTES = 64 * limits.MIB
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    OverflowError,
    RecursionError,
    ValueError,
)


class _UnsafeError(Exception):
    """The message completes "the archive is unsafe: ..."."""


def unpack(file: File, shown: str, spool: Spool) -> Tree:
    """All the files of an archive, or an `IntegrityError`. `shown` names it in messages."""
    with file.open() as stream:
        head = stream.read(512)
        stream.seek(0)
        entries = _Entries(spool)
        try:
            if head.startswith(b"PK"):
                _read_zip(stream, entries)
            elif head.startswith(b"\x1f\x8b"):
                _read_tar(gzip.GzipFile(fileobj=stream), entries)
            elif head[257:262] == b"ustar":
                _read_tar(stream, entries)
            else:
                what = "a web page" if looks_like_html(head) else "empty" if not head else "something else"
                raise IntegrityError(
                    f"{shown} is not a zip or tar.gz archive: it is {what}", "download or pack it again"
                )
            return entries.tree()
        except _UnsafeError as error:
            raise IntegrityError(f"{shown} is unsafe: {error}", "ask its author for a new archive") from None
        except LimitError as error:
            raise IntegrityError(f"{shown}: {error}", "ask its author for a smaller archive", code="limit") from None
        except (*_DAMAGE, gzip.BadGzipFile) as error:
            raise IntegrityError(f"{shown} is damaged: {error}", "download or pack it again") from None


def looks_like_html(head: bytes) -> bool:
    return re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--|meta|script|form)", head) is not None


class _Entries:
    """Collects entries, refusing bad names and sizes before their content is read."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._files: dict[str, File] = {}
        self._names: set[str] = set()
        self._count = self._size = 0

    def admit(self, name: str, size: int, *, is_folder: bool) -> str | None:
        """The path for an entry, or None for a folder, which needs no content."""
        self._count += 1
        self._size += size
        if self._count > limits.ARCHIVE_ENTRIES:
            raise _too_many_entries()
        if self._size > limits.ARCHIVE_BYTES:
            raise _too_large()
        # PowerShell writes backslashes, and `tar -C folder .` a leading dot.
        path = re.sub(r"^(\./)+", "", name.replace("\\", "/"))
        if is_folder and path.rstrip("/") in ("", "."):
            return None
        if not paths.is_safe(path.removesuffix("/") if is_folder else path):
            raise _UnsafeError(f"the entry {name[:200]!r} would be written outside its folder or has an unusable name")
        limits.check_depth(path.partition("/")[2])
        limits.check_file_size(path, size)
        if is_folder:
            return None
        if path in self._names:
            raise _UnsafeError(f"the entry {path!r} appears twice")
        self._names.add(path)
        return path

    def store(self, path: str, size: int, mode: int, chunks: Iterable[bytes]) -> None:
        self._files[path] = self._spool.from_chunks(chunks, executable=bool(mode & stat.S_IXUSR))
        if self._files[path].size != size:
            raise ValueError(f"{path} is not the size that its header gives")

    def tree(self) -> Tree:
        if both := sorted(paths.folders_of(self._files) & self._files.keys()):
            raise _UnsafeError(f"{both[0]!r} is both a file and a folder")
        return Tree(self._files)


def _too_many_entries() -> LimitError:
    return limits.exceeded("it", f"{limits.ARCHIVE_ENTRIES:,} entries")


def _too_large() -> LimitError:
    return limits.exceeded("it", f"{limits.format_size(limits.ARCHIVE_BYTES)} unpacked")


def _read_zip(stream: IO[bytes], entries: _Entries) -> None:
    _check_zip_directory(stream)
    with zipfile.ZipFile(stream) as archive:
        admitted = [(info, _admit_zip_entry(info, entries)) for info in archive.infolist()]
        for info, path in admitted:
            if path is not None:
                with archive.open(info) as content:
                    entries.store(path, info.file_size, _zip_mode(info), chunks_of(content))


def _check_zip_directory(stream: IO[bytes]) -> None:
    """`zipfile` loads the whole directory before anything can be counted, so its size is read first."""
    stream.seek(max(stream.seek(0, io.SEEK_END) - 66 * limits.KIB, 0))
    tail = stream.read()
    if (at := tail.rfind(b"PK\x05\x06")) < 0:
        raise zipfile.BadZipFile("it is cut off")
    number, size = struct.unpack_from("<HI", tail, at + 10)
    if at >= 76 and tail.startswith(b"PK\x06\x06", at - 76):
        number, size = struct.unpack_from("<QQ", tail, at - 76 + 32)
    if number > limits.ARCHIVE_ENTRIES or size > _DIRECTORY_BYTES:
        raise _too_many_entries()


def _admit_zip_entry(info: zipfile.ZipInfo, entries: _Entries) -> str | None:
    name, kind = _zip_name(info), stat.S_IFMT(info.external_attr >> 16)
    if kind not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise _UnsafeError(f"the entry {name!r} is a {'link' if kind == stat.S_IFLNK else 'device or pipe'}")
    if info.flag_bits & _ENCRYPTED:
        raise _UnsafeError(f"the entry {name!r} is encrypted")
    # zipfile bounds how much it inflates at a time only for deflate.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _UnsafeError(f"the entry {name!r} is compressed with something other than deflate")
    if not 0 <= info.header_offset < 2**40:
        raise zipfile.BadZipFile(f"{name} lies outside the file")
    return entries.admit(name, info.file_size, is_folder=name.endswith(("/", "\\")) or kind == stat.S_IFDIR)


def _zip_name(info: zipfile.ZipInfo) -> str:
    if info.flag_bits & _UTF8_NAMES or info.orig_filename.isascii():
        return info.orig_filename
    try:  # Finder writes decomposed UTF-8 without saying so.
        return unicodedata.normalize("NFC", info.orig_filename.encode("cp437").decode())
    except UnicodeError:
        return info.orig_filename


def _zip_mode(info: zipfile.ZipInfo) -> int:
    made_on_unix_or_macos = info.create_system in (3, 19)
    return info.external_attr >> 16 if made_on_unix_or_macos else 0


def _read_tar(stream: IO[bytes] | gzip.GzipFile, entries: _Entries) -> None:
    bounded = _BoundedReader(stream)
    with tarfile.open(fileobj=bounded, mode="r:", encoding="utf-8") as archive:
        while member := archive.next():
            if not (member.isdir() or member.isreg()) or member.issparse():
                kind = "link" if member.issym() or member.islnk() else "device, pipe or sparse file"
                raise _UnsafeError(f"the entry {member.name!r} is a {kind}")
            path = entries.admit(member.name, member.size, is_folder=member.isdir())
            if path is not None and (content := archive.extractfile(member)):
                entries.store(path, member.size, member.mode, chunks_of(content))
    # tarfile takes a damaged header for the end, and gzip's checksum comes only after the last byte.
    while rest := bounded.read(CHUNK_BYTES):
        if rest.strip(b"\0"):
            raise tarfile.ReadError("it has data after its last entry")


class _BoundedReader(io.BufferedIOBase):
    """tarfile reads a long-name header whole, however large it claims to be."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self._stream = stream

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= 2 * CHUNK_BYTES:
            raise _UnsafeError("a header is far too large")
        self._check(self.tell())
        return self._stream.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._check(offset)
        if offset < self.tell() - 1:
            raise tarfile.ReadError("an entry has a negative size")
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def _check(self, position: int) -> None:
        if position > limits.ARCHIVE_BYTES + 2048 * limits.ARCHIVE_ENTRIES:
            raise _too_large()
