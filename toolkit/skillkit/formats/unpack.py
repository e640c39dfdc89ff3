"""Reading anyone's zip or tar.gz into a `Tree`, trusting nothing that it says about itself."""

import gzip
import io
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import IO

from skillkit.base import limits, paths
from skillkit.base.errors import ErrorCode, IntegrityError, LimitError
from skillkit.base.spool import Spool, chunks_of
from skillkit.base.tree import CHUNK_BYTES, File, Tree
from skillkit.formats import tar
from skillkit.formats.entry_names import EntryNames

_ENCRYPTED = 0x1
_DIRECTORY_BYTES = 64 * limits.MIB
_NAME_CHARS = 4096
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


@dataclass(frozen=True)
class Unpacked:
    """As in git, a symlink is a file whose content is its target. `links` says which files those are.

    `garbled` has the file and folder names whose encoding is unknown, as they appear in the paths.
    """

    files: Tree
    links: Collection[str] = ()
    empty_folders: Collection[str] = ()
    garbled: Collection[str] = ()

    def below(self, folder: str) -> "Unpacked":
        def inside(entries: Collection[str]) -> list[str]:
            return [path.removeprefix(folder + "/") for path in entries if path.startswith(folder + "/")]

        return Unpacked(self.files.below(folder), inside(self.links), inside(self.empty_folders), self.garbled)


def unpack(file: File, shown: str, spool: Spool) -> Tree:
    """The files of an archive that may hold nothing else, such as a catalogue's."""
    unpacked = read_archive(file, shown, spool)
    for link in sorted(unpacked.links):
        raise IntegrityError(f"{shown} is unsafe: the entry {link!r} is a link", "ask its author for a new archive")
    for name in sorted(unpacked.garbled):
        message = f"{shown} doesn't say which encoding its names are in, such as {name!r}"
        raise IntegrityError(message, "ask its author for an archive with names in UTF-8")
    return unpacked.files


def read_archive(file: File, shown: str, spool: Spool, names: EntryNames | None = None) -> Unpacked:
    """All the entries of an archive, or an `IntegrityError`. `shown` names it in messages."""
    names = names or EntryNames()
    unpacked = _read(file, shown, spool, names)
    # The archive's own pages may show which encoding its names are in, and they are known only now.
    if encoding := names.encoding_shown_by(unpacked.files):
        return _read(file, shown, spool, EntryNames(encoding))
    return unpacked


def _read(file: File, shown: str, spool: Spool, names: EntryNames) -> Unpacked:
    with file.open() as stream:
        head = stream.read(512)
        stream.seek(0)
        entries = _Entries(spool)
        try:
            if head.startswith(b"PK"):
                _read_zip(stream, entries, names)
            elif head.startswith(b"\x1f\x8b"):
                _read_tar(gzip.GzipFile(fileobj=stream), entries, names)
            elif head[257:262] == b"ustar":
                _read_tar(stream, entries, names)
            else:
                what = _what_it_is(head)
                raise IntegrityError(
                    f"{shown} is not a zip or tar.gz archive: it is {what}", "download or pack it again"
                )
            return entries.unpacked(names.garbled)
        except _UnsafeError as error:
            raise IntegrityError(f"{shown} is unsafe: {error}", "ask its author for a new archive") from None
        except LimitError as error:
            raise IntegrityError(
                f"{shown}: {error}", "ask its author for a smaller archive", code=ErrorCode.LIMIT
            ) from None
        except (*_DAMAGE, gzip.BadGzipFile) as error:
            raise IntegrityError(f"{shown} is damaged: {error}", "download or pack it again") from None


def _what_it_is(head: bytes) -> str:
    if not head:
        return "empty"
    return "a web page" if looks_like_html(head) else "something else"


def looks_like_html(head: bytes) -> bool:
    return re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--|meta|script|form)", head) is not None


class _Entries:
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
        """The path for an entry, or None for a folder, which needs no content."""
        self._count += 1
        self._size += size
        if self._count > limits.ARCHIVE_ENTRIES:
            raise _too_many_entries()
        if self._size > limits.ARCHIVE_BYTES:
            raise _too_large()
        if len(name) > _NAME_CHARS:
            raise limits.exceeded(f"the name {name[:80]!r}...", f"{_NAME_CHARS:,} characters")
        path = _as_path(name)
        if is_folder and path.rstrip("/") in ("", "."):
            return None
        if not paths.is_safe(path.removesuffix("/") if is_folder else path):
            raise _UnsafeError(f"the entry {name[:200]!r} would be written outside its folder or has an unusable name")
        limits.check_depth(path.partition("/")[2])
        limits.check_file_size(path, size)
        if is_folder:
            self._listed_folders.add(path.removesuffix("/"))
            self.admit_header(len(path))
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

    def store_symlink(self, path: str, target: str) -> None:
        if len(target) > _NAME_CHARS:
            raise limits.exceeded(f"the target of {path}", f"{_NAME_CHARS:,} characters")
        self.admit_header(len(target))
        self._files[path] = File.of(target.encode(errors="replace"))
        self._links.add(path)

    def store_hard_link(self, path: str, target: str) -> None:
        """It is a copy of an earlier entry. If there is none, it is treated as a symlink to the same place."""
        original = _as_path(target)
        if original not in self._files:
            self.store_symlink(path, original if original.startswith("/") else "../" * path.count("/") + original)
            return
        self._files[path] = self._files[original]
        if original in self._links:
            self._links.add(path)
        self._size += self._files[path].size
        if self._size > limits.ARCHIVE_BYTES:
            raise _too_large()

    def unpacked(self, garbled: Collection[str]) -> Unpacked:
        for path in sorted(self._folders & self._names):
            if path in self._links:
                raise _UnsafeError(f"it has entries that would be written through the link {path!r}")
            raise _UnsafeError(f"{path!r} is both a file and a folder")
        unused = self._listed_folders - self._folders - self._names
        empty = [folder for folder in unused if self._names.isdisjoint(paths.parents(folder))]
        return Unpacked(Tree(self._files), self._links, sorted(empty), garbled)


def _as_path(name: str) -> str:
    """PowerShell writes backslashes, and `tar -C folder .` a leading dot."""
    return re.sub(r"^(\./)+", "", name.replace("\\", "/"))


def _too_many_entries() -> LimitError:
    return limits.exceeded("it", f"{limits.ARCHIVE_ENTRIES:,} entries")


def _too_many_headers() -> LimitError:
    return limits.exceeded("it", f"{limits.format_size(_DIRECTORY_BYTES)} of names and headers")


def _too_large() -> LimitError:
    return limits.exceeded("it", f"{limits.format_size(limits.ARCHIVE_BYTES)} unpacked")


def _read_zip(stream: IO[bytes], entries: _Entries, names: EntryNames) -> None:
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
                    entries.store_symlink(path, names.from_bytes(content.read(_NAME_CHARS + 1)))
                else:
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


def _admit_zip_entry(info: zipfile.ZipInfo, name: str, entries: _Entries) -> str | None:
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


def _zip_mode(info: zipfile.ZipInfo) -> int:
    made_on_unix_or_macos = info.create_system in (3, 19)
    return info.external_attr >> 16 if made_on_unix_or_macos else 0


def _read_tar(stream: tar.Stream, entries: _Entries, names: EntryNames) -> None:
    while member := tar.next_member(stream, entries.admit_header):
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
            entries.store(path, member.size, member.mode, tar.content_of(stream, member.size))
    # A zeroed header looks like the end, and gzip's checksum comes only after the last byte.
    while rest := stream.read(CHUNK_BYTES):
        if rest.count(0) < len(rest):
            raise tarfile.ReadError("it has data after its last entry")
        entries.admit_header(len(rest))
