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
from collections.abc import Iterable, Iterator
from typing import IO

from skillkit.base import limits, paths
from skillkit.base.errors import ErrorCode, IntegrityError, LimitError
from skillkit.base.spool import Spool, chunks_of
from skillkit.base.tree import CHUNK_BYTES, File, Tree

_UTF8_NAMES = 0x800
_ENCRYPTED = 0x1
_DIRECTORY_BYTES = 64 * limits.MIB
_NAME_CHARS = 4096
_TAR_EXTENSIONS = (
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
)
_PAX_RECORD = re.compile(rb"(\d{1,9}) ")
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    OverflowError,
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
            raise IntegrityError(
                f"{shown}: {error}", "ask its author for a smaller archive", code=ErrorCode.LIMIT
            ) from None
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
        self._folders: set[str] = set()
        self._count = self._size = self._header_bytes = 0

    def admit(self, name: str, size: int, *, is_folder: bool) -> str | None:
        """The path for an entry, or None for a folder, which needs no content."""
        self._count += 1
        self._size += size
        if self._count > limits.ARCHIVE_ENTRIES:
            raise _too_many_entries()
        if self._size > limits.ARCHIVE_BYTES:
            raise _too_large()
        if len(name) > _NAME_CHARS:
            raise limits.exceeded(f"the name {name[:80]!r}...", f"{_NAME_CHARS:,} characters")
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
        self._add_folders(path)
        return path

    def _add_folders(self, path: str) -> None:
        """A folder costs as much when a path only implies it as when it has an entry."""
        for folder in paths.parents(path):
            if folder in self._folders:
                break
            self._folders.add(folder)
            self.admit_header(len(folder))
        if len(self._names) + len(self._folders) > limits.ARCHIVE_ENTRIES:
            raise _too_many_entries()

    def admit_header(self, size: int) -> None:
        self._header_bytes += size
        if self._header_bytes > _DIRECTORY_BYTES:
            raise _too_many_headers()

    def store(self, path: str, size: int, mode: int, chunks: Iterable[bytes]) -> None:
        self._files[path] = self._spool.from_chunks(chunks, executable=bool(mode & stat.S_IXUSR))
        if self._files[path].size != size:
            raise ValueError(f"{path} is not the size that its header gives")

    def tree(self) -> Tree:
        if both := sorted(self._folders & self._names):
            raise _UnsafeError(f"{both[0]!r} is both a file and a folder")
        return Tree(self._files)


def _too_many_entries() -> LimitError:
    return limits.exceeded("it", f"{limits.ARCHIVE_ENTRIES:,} entries")


def _too_many_headers() -> LimitError:
    return limits.exceeded("it", f"{limits.format_size(_DIRECTORY_BYTES)} of names and headers")


def _too_large() -> LimitError:
    return limits.exceeded("it", f"{limits.format_size(limits.ARCHIVE_BYTES)} unpacked")


def _read_zip(stream: IO[bytes], entries: _Entries) -> None:
    _check_zip_directory(stream)
    with zipfile.ZipFile(stream) as archive:
        admitted = [(info, _admit_zip_entry(info, entries)) for info in archive.infolist()]
        if sum(info.compress_size for info, _ in admitted) > stream.seek(0, io.SEEK_END):
            raise zipfile.BadZipFile("its entries overlap or are cut off")
        for info, path in admitted:
            if path is not None:
                with archive.open(info) as content:
                    entries.store(path, info.file_size, _zip_mode(info), chunks_of(content))


def _check_zip_directory(stream: IO[bytes]) -> None:
    """`zipfile` loads the whole directory, whatever number of entries it declares, so they are counted first."""
    tail_start = stream.seek(max(stream.seek(0, io.SEEK_END) - 66 * limits.KIB, 0))
    tail = stream.read()
    if (at := tail.rfind(b"PK\x05\x06")) < 0:
        raise zipfile.BadZipFile("it is cut off")
    number, size = struct.unpack_from("<HI", tail, at + 10)
    if at >= 20 and tail.startswith(b"PK\x06\x07", at - 20):
        # Some Pythons follow the pointer to the zip64 record, and others take what lies right before the pointer.
        pointer, at = struct.unpack_from("<Q", tail, at - 12)[0], at - 76
        if at < 0 or pointer != tail_start + at or not tail.startswith(b"PK\x06\x06", at):
            raise zipfile.BadZipFile("its zip64 record is out of place")
        number, size = struct.unpack_from("<QQ", tail, at + 32)
    if number > limits.ARCHIVE_ENTRIES:
        raise _too_many_entries()
    if size > _DIRECTORY_BYTES:
        raise _too_many_headers()
    stream.seek(max(tail_start + at - size, 0))
    if stream.read(size).count(b"PK\x01\x02") > limits.ARCHIVE_ENTRIES:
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
    """`TarFile` keeps every header, and takes unbounded time and memory over extended ones, so it isn't used."""
    while member := _next_tar_member(stream, entries):
        if not (member.isdir() or member.isreg()) or member.type == tarfile.GNUTYPE_SPARSE:
            kind = "link" if member.issym() or member.islnk() else "device, pipe or sparse file"
            raise _UnsafeError(f"the entry {member.name[:200]!r} is a {kind}")
        path = entries.admit(member.name, member.size, is_folder=member.isdir())
        if path is not None:
            entries.store(path, member.size, member.mode, _tar_content(stream, member.size))
    # A zeroed header looks like the end, and gzip's checksum comes only after the last byte.
    while rest := stream.read(CHUNK_BYTES):
        if rest.count(0) < len(rest):
            raise tarfile.ReadError("it has data after its last entry")
        entries.admit_header(len(rest))


def _next_tar_member(stream: IO[bytes] | gzip.GzipFile, entries: _Entries) -> tarfile.TarInfo | None:
    """The next entry, with the name and size that the extended headers before it give."""
    extended: dict[bytes, bytes] = {}
    for number in range(len(_TAR_EXTENSIONS) + 1):
        block = stream.read(tarfile.BLOCKSIZE)
        if not number and not block.strip(b"\0"):
            return None
        member = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
        if member.size < 0:
            raise tarfile.ReadError("an entry has a negative size")
        if member.type not in _TAR_EXTENSIONS:
            return _with_extensions(member, extended)
        if member.size > CHUNK_BYTES:
            raise limits.exceeded("a header", limits.format_size(CHUNK_BYTES))
        entries.admit_header(member.size)
        content = b"".join(_tar_content(stream, member.size))
        if member.type == tarfile.GNUTYPE_LONGNAME:
            extended[b"path"] = content.partition(b"\0")[0]
        elif member.type in (tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE):
            extended.update(_pax_records(content))
    raise limits.exceeded("an entry", f"{len(_TAR_EXTENSIONS)} extended headers")


def _pax_records(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each record is `LENGTH KEY=VALUE` and a line end."""
    start = 0
    while start < len(content) and content[start]:
        length = _PAX_RECORD.match(content, start)
        record = content[length.end() : start + int(length[1])] if length else b""
        if not length or not record.endswith(b"\n"):
            raise tarfile.ReadError("an extended header is not valid")
        yield record[:-1].partition(b"=")[::2]
        start += int(length[1])


def _with_extensions(member: tarfile.TarInfo, extended: dict[bytes, bytes]) -> tarfile.TarInfo:
    if name := extended.get(b"path"):
        member.name = name.decode(errors="surrogateescape")
    if size := extended.get(b"size"):
        if not re.fullmatch(rb"\d{1,20}", size):
            raise tarfile.ReadError("an entry's size is not a number")
        member.size = int(size)
    if any(key.startswith(b"GNU.sparse.") for key in extended):
        member.type = tarfile.GNUTYPE_SPARSE
    return member


def _tar_content(stream: IO[bytes] | gzip.GzipFile, size: int) -> Iterator[bytes]:
    padding = -size % tarfile.BLOCKSIZE
    while size and (chunk := stream.read(min(size, CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk
    if size or len(stream.read(padding)) < padding:
        raise tarfile.ReadError("it is cut off")
