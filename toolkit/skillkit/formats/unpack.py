"""Reading any zip or tar.gz into a `Tree`. Its names and sizes are checked, since an archive may lie about them."""

import gzip
import io
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from skillkit.base import limits, paths
from skillkit.base.errors import ErrorCode, IntegrityError, LimitError
from skillkit.base.spool import Spool, read_chunks
from skillkit.base.tree import CHUNK_BYTES, File, Tree
from skillkit.formats.entry_names import EntryNames

_ENCRYPTED = 0x1
_MOST_HEADER_BYTES = 64 * limits.MIB
_MOST_NAME_CHARS = 4096
_DAMAGE_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    OverflowError,
    ValueError,
)
_TAR_EXTENSIONS = (
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
)
_PAX_RECORD = re.compile(rb"(\d{1,9}) ")

_TarStream = IO[bytes] | gzip.GzipFile


class _UnsafeError(Exception):
    """An archive must not be unpacked. The message is worded to follow "the archive is unsafe:"."""


@dataclass(frozen=True)
class Unpacked:
    """An archive's entries.

    As in git, a symlink is a file whose content is its target, and `links` says which files those are. `garbled` has
    the file and folder names whose encoding is unknown, as they appear in the paths.
    """

    files: Tree
    links: Collection[str] = ()
    empty_folders: Collection[str] = ()
    garbled: Collection[str] = ()

    def take_folder(self, folder: str) -> "Unpacked":
        """Return the entries inside `folder`, with paths that are relative to it."""

        def make_relative(entries: Collection[str]) -> list[str]:
            return [path.removeprefix(folder + "/") for path in entries if path.startswith(folder + "/")]

        return Unpacked(
            self.files.take_folder(folder), make_relative(self.links), make_relative(self.empty_folders), self.garbled
        )


def unpack(file: File, shown: str, spool: Spool) -> Tree:
    """Return the files of an archive from a catalogue. Raise if it has links, or names in an unknown encoding."""
    unpacked = read_archive(file, shown, spool)
    for link in sorted(unpacked.links):
        raise IntegrityError(f"{shown} is unsafe: the entry {link!r} is a link", "ask its author for a new archive")
    for name in sorted(unpacked.garbled):
        message = f"{shown} doesn't say which encoding its names are in, such as {name!r}"
        raise IntegrityError(message, "ask its author for an archive with names in UTF-8")
    return unpacked.files


def read_archive(file: File, shown: str, spool: Spool, names: EntryNames | None = None) -> Unpacked:
    """Return all the entries of an archive, or raise `IntegrityError`. `shown` is the archive's name for messages."""
    names = names or EntryNames()
    unpacked = _read_entries(file, shown, spool, names)
    # The archive's Markdown may show which encoding its names are in. If it does, the archive is read again.
    if encoding := names.find_encoding(unpacked.files):
        return _read_entries(file, shown, spool, EntryNames(encoding))
    return unpacked


def _read_entries(file: File, shown: str, spool: Spool, names: EntryNames) -> Unpacked:
    with file.open() as stream:
        head = stream.read(512)
        stream.seek(0)
        entries = _EntryCollector(spool)
        try:
            if head.startswith(b"PK"):
                _read_zip(stream, entries, names)
            elif head.startswith(b"\x1f\x8b"):
                _read_tar(gzip.GzipFile(fileobj=stream), entries, names)
            elif head[257:262] == b"ustar":
                _read_tar(stream, entries, names)
            else:
                message = f"{shown} is not a zip or tar.gz archive{_describe_content(head)}"
                raise IntegrityError(message, "download or pack it again")
            return entries.finish(names.garbled)
        except _UnsafeError as error:
            raise IntegrityError(f"{shown} is unsafe: {error}", "ask its author for a new archive") from None
        except LimitError as error:
            raise IntegrityError(
                f"{shown} was not unpacked: {error}", "ask its author for a smaller archive", code=ErrorCode.LIMIT
            ) from None
        except (*_DAMAGE_ERRORS, gzip.BadGzipFile) as error:
            raise IntegrityError(f"{shown} is damaged: {error}", "download or pack it again") from None


def _describe_content(head: bytes) -> str:
    """Return the end of a message that says what a file is, or "" if its first bytes don't tell."""
    if not head:
        return ": it is empty"
    return ": it is a web page" if looks_like_html(head) else ""


def looks_like_html(head: bytes) -> bool:
    return re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--|meta|script|form)", head) is not None


class _EntryCollector:
    """Collects entries, refusing bad names and sizes before their content is read."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._files: dict[str, File] = {}
        self._names: set[str] = set()
        self._folders: set[str] = set()
        self._listed_folders: set[str] = set()
        self._links: set[str] = set()
        self._count = self._size = self._header_bytes = 0

    def admit(self, name: str, size: int, *, is_folder: bool) -> str | None:
        """Check an entry against the limits, and return its path. Return None for a folder, which has no content."""
        self._count += 1
        self._size += size
        if self._count > limits.ARCHIVE_ENTRIES:
            raise _make_entries_error()
        if self._size > limits.ARCHIVE_BYTES:
            raise _make_size_error()
        if len(name) > _MOST_NAME_CHARS:
            raise limits.make_limit_error(f"the name {name[:80]!r}...", f"{_MOST_NAME_CHARS:,} characters")
        path = _normalize_name(name)
        if is_folder and path.rstrip("/") in ("", "."):
            return None
        if not paths.is_safe(path.removesuffix("/") if is_folder else path):
            raise _UnsafeError(f"the entry {name[:200]!r} would be written outside its folder or has an unusable name")
        limits.check_depth(path.partition("/")[2])
        limits.check_file_size(path, size)
        if is_folder:
            self._listed_folders.add(path.removesuffix("/"))
            self.count_header_bytes(len(path))
            return None
        if path in self._names:
            raise _UnsafeError(f"the entry {path!r} appears twice")
        self._names.add(path)
        self._add_folders(path)
        return path

    def _add_folders(self, path: str) -> None:
        """Count the folders above a path against the limits, whether or not they have entries of their own."""
        for folder in paths.list_parents(path):
            if folder in self._folders:
                break
            self._folders.add(folder)
            self.count_header_bytes(len(folder))
        if len(self._names) + len(self._folders) > limits.ARCHIVE_ENTRIES:
            raise _make_entries_error()

    def count_header_bytes(self, size: int) -> None:
        self._header_bytes += size
        if self._header_bytes > _MOST_HEADER_BYTES:
            raise _make_headers_error()

    def store(self, path: str, size: int, mode: int, chunks: Iterable[bytes]) -> None:
        self._files[path] = self._spool.from_chunks(chunks, executable=bool(mode & stat.S_IXUSR))
        if self._files[path].size != size:
            raise ValueError(f"{path} is not the size that its header gives")

    def store_symlink(self, path: str, target: str) -> None:
        if len(target) > _MOST_NAME_CHARS:
            raise limits.make_limit_error(f"the target of {path}", f"{_MOST_NAME_CHARS:,} characters")
        self.count_header_bytes(len(target))
        self._files[path] = File.from_bytes(target.encode(errors="replace"))
        self._links.add(path)

    def store_hard_link(self, path: str, target: str) -> None:
        """Store a hard link as a copy of its target. If no earlier entry is that target, store it as a symlink."""
        original = _normalize_name(target)
        if original not in self._files:
            self.store_symlink(path, original if original.startswith("/") else "../" * path.count("/") + original)
            return
        self._files[path] = self._files[original]
        if original in self._links:
            self._links.add(path)
        self._size += self._files[path].size
        if self._size > limits.ARCHIVE_BYTES:
            raise _make_size_error()

    def finish(self, garbled: Collection[str]) -> Unpacked:
        """Check that no path is both a file and a folder, and return the entries."""
        for path in sorted(self._folders & self._names):
            if path in self._links:
                raise _UnsafeError(f"it has entries that would be written through the link {path!r}")
            raise _UnsafeError(f"{path!r} is both a file and a folder")
        unused = self._listed_folders - self._folders - self._names
        empty = [folder for folder in unused if self._names.isdisjoint(paths.list_parents(folder))]
        return Unpacked(Tree(self._files), self._links, sorted(empty), garbled)


def _normalize_name(name: str) -> str:
    """Turn the backslashes that PowerShell writes into slashes, and drop the `./` that `tar -C folder .` writes."""
    return re.sub(r"^(\./)+", "", name.replace("\\", "/"))


def _make_entries_error() -> LimitError:
    return limits.make_limit_error("it", f"{limits.ARCHIVE_ENTRIES:,} entries")


def _make_headers_error() -> LimitError:
    return limits.make_limit_error("it", f"{limits.format_size(_MOST_HEADER_BYTES)} of names and headers")


def _make_size_error() -> LimitError:
    return limits.make_limit_error("it", f"{limits.format_size(limits.ARCHIVE_BYTES)} unpacked")


def _read_zip(stream: IO[bytes], entries: _EntryCollector, names: EntryNames) -> None:
    _check_zip_directory(stream)
    with zipfile.ZipFile(stream) as archive:
        admitted = [(info, _admit_zip_entry(info, names.from_zip(info), entries)) for info in archive.infolist()]
        if sum(info.compress_size for info, _ in admitted) > stream.seek(0, io.SEEK_END):
            raise zipfile.BadZipFile("its entries overlap or are cut off")
        for info, path in admitted:
            if path is None:
                continue
            with archive.open(info) as content:
                if stat.S_ISLNK(info.external_attr >> 16):
                    entries.store_symlink(path, names.from_bytes(content.read(_MOST_NAME_CHARS + 1)))
                else:
                    entries.store(path, info.file_size, _read_zip_mode(info), read_chunks(content))


def _check_zip_directory(stream: IO[bytes]) -> None:
    """Refuse a zip whose directory is over the limits, before `zipfile` loads all of it into memory."""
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
        raise _make_entries_error()
    if size > _MOST_HEADER_BYTES:
        raise _make_headers_error()
    stream.seek(max(tail_start + at - size, 0))
    if stream.read(size).count(b"PK\x01\x02") > limits.ARCHIVE_ENTRIES:
        raise _make_entries_error()


def _admit_zip_entry(info: zipfile.ZipInfo, name: str, entries: _EntryCollector) -> str | None:
    kind = stat.S_IFMT(info.external_attr >> 16)
    if kind not in (0, stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
        raise _UnsafeError(f"the entry {name!r} is a device or pipe")
    if info.flag_bits & _ENCRYPTED:
        raise _UnsafeError(f"the entry {name!r} is encrypted")
    # zipfile bounds how much it inflates at a time only for deflate.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _UnsafeError(f"the entry {name!r} is compressed with something other than deflate")
    if not 0 <= info.header_offset < 2**40:
        raise zipfile.BadZipFile(f"{name} lies outside the file")
    return entries.admit(name, info.file_size, is_folder=name.endswith(("/", "\\")) or kind == stat.S_IFDIR)


def _read_zip_mode(info: zipfile.ZipInfo) -> int:
    made_on_unix_or_macos = info.create_system in (3, 19)
    return info.external_attr >> 16 if made_on_unix_or_macos else 0


def _read_tar(stream: _TarStream, entries: _EntryCollector, names: EntryNames) -> None:
    while member := _read_tar_header(stream, entries.count_header_bytes):
        name, is_link = names.from_tar(member.name), member.issym() or member.islnk()
        if not (member.isdir() or member.isreg() or is_link) or member.type == tarfile.GNUTYPE_SPARSE:
            raise _UnsafeError(f"the entry {name[:200]!r} is a device, pipe or sparse file")
        path = entries.admit(name, 0 if is_link else member.size, is_folder=member.isdir())
        if path is None:
            continue
        if member.issym():
            entries.store_symlink(path, names.from_tar(member.linkname))
        elif member.islnk():
            entries.store_hard_link(path, names.from_tar(member.linkname))
        else:
            entries.store(path, member.size, member.mode, _read_tar_content(stream, member.size))
    # Read to the very end: a header that was zeroed looks like the end, and gzip checks its sum only there.
    while rest := stream.read(CHUNK_BYTES):
        if rest.count(0) < len(rest):
            raise tarfile.ReadError("it has data after its last entry")
        entries.count_header_bytes(len(rest))


def _read_tar_header(stream: _TarStream, count_header: Callable[[int], None]) -> tarfile.TarInfo | None:
    """Return the next entry's header, with its extended headers applied, or None at the end of the archive.

    This doesn't use `TarFile`, which keeps every header, and spends unbounded time and memory on extended ones.
    """
    extended: dict[bytes, bytes] = {}
    for number in range(len(_TAR_EXTENSIONS) + 1):
        block = stream.read(tarfile.BLOCKSIZE)
        if not number and not block.strip(b"\0"):
            return None
        member = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
        if member.size < 0:
            raise tarfile.ReadError("an entry has a negative size")
        if member.type not in _TAR_EXTENSIONS:
            return _apply_extended_headers(member, extended)
        if member.size > CHUNK_BYTES:
            raise limits.make_limit_error("a header", limits.format_size(CHUNK_BYTES))
        count_header(member.size)
        content = b"".join(_read_tar_content(stream, member.size))
        if member.type == tarfile.GNUTYPE_LONGNAME:
            extended[b"path"] = content.partition(b"\0")[0]
        elif member.type == tarfile.GNUTYPE_LONGLINK:
            extended[b"linkpath"] = content.partition(b"\0")[0]
        elif member.type in (tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE):
            extended.update(_parse_pax_records(content))
    raise limits.make_limit_error("an entry", f"{len(_TAR_EXTENSIONS)} extended headers")


def _parse_pax_records(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the key and the value of each record, which is written as `LENGTH KEY=VALUE` and a line end."""
    start = 0
    while start < len(content) and content[start]:
        length = _PAX_RECORD.match(content, start)
        record = content[length.end() : start + int(length[1])] if length else b""
        if not length or not record.endswith(b"\n"):
            raise tarfile.ReadError("an extended header is not valid")
        yield record[:-1].partition(b"=")[::2]
        start += int(length[1])


def _apply_extended_headers(member: tarfile.TarInfo, extended: dict[bytes, bytes]) -> tarfile.TarInfo:
    if name := extended.get(b"path"):
        member.name = name.decode(errors="surrogateescape")
    if target := extended.get(b"linkpath"):
        member.linkname = target.decode(errors="surrogateescape")
    if size := extended.get(b"size"):
        if not re.fullmatch(rb"\d{1,20}", size):
            raise tarfile.ReadError("an entry's size is not a number")
        member.size = int(size)
    if any(key.startswith(b"GNU.sparse.") for key in extended):
        member.type = tarfile.GNUTYPE_SPARSE
    return member


def _read_tar_content(stream: _TarStream, size: int) -> Iterator[bytes]:
    """Yield an entry's content in chunks, and then skip the padding after it."""
    padding = -size % tarfile.BLOCKSIZE
    while size and (chunk := stream.read(min(size, CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk
    if size or len(stream.read(padding)) < padding:
        raise tarfile.ReadError("it is cut off")
