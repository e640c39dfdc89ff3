"""`Tree`: an immutable set of files. Templates, archives, folders, git and HTTP all produce one."""

import hashlib
import io
import os
from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from skillkit.base.errors import IntegrityError
from skillkit.base.frozen import frozen
from skillkit.base.limits import MIB, SKILL_MD_BYTES

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

CHUNK_BYTES = MIB
HAS_EXEC_BITS = os.name != "nt"
LONG_PIN_DIGITS = 12
_SNIFF_BYTES = 8000  # As much as git reads to tell text from binary.


@frozen
class Extent:
    """Where a file's content starts on disk.

    `owner` keeps a temporary file alive for as long as the content is needed.

    `head` holds the first bytes, if known, which answer most questions about a file without opening it.
    """

    path: str
    offset: int = 0
    owner: object = None
    head: bytes = b""
    may_have_cr: bool = True

    def read_chunks(self, size: int) -> Iterator[bytes]:
        with open(self.path, "rb", buffering=0) as stream:
            stream.seek(self.offset)
            while size > 0 and (chunk := stream.read(min(size, CHUNK_BYTES))):
                size -= len(chunk)
                yield chunk


class _ExtentStream(io.RawIOBase):
    """A stream that reads one extent as if it were a whole file."""

    def __init__(self, extent: Extent, size: int) -> None:
        self._extent = extent
        self._size = size
        self._position = 0
        self._file = io.FileIO(extent.path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        self._file.seek(self._extent.offset + min(self._position, self._size))
        read = self._file.readinto(memoryview(buffer)[: max(0, self._size - self._position)]) or 0
        self._position += read
        return read

    def close(self) -> None:
        self._file.close()
        super().close()


class FileHash(NamedTuple):
    """A file's digest and exec bit, which identify the file without holding its content.

    If the text has CRLF line ends, `lf_sha256` is the digest that it would have with LF.
    """

    sha256: str
    executable: bool
    lf_sha256: str | None = None

    @property
    def mode(self) -> str:
        return "755" if self.executable else "644"

    def has_same_content(self, file: "File") -> bool:
        """Return whether `file` has this content, though perhaps with other line ends or in another encoding."""
        if self.matches_apart_from_line_ends(file):
            return True
        return any(form.sha256 in (self.sha256, self.lf_sha256) for form in file.list_forms())

    def matches_apart_from_line_ends(self, file: "File") -> bool:
        return self.sha256 == file.sha256 or (self.lf_sha256 or self.sha256) == (file.hash.lf_sha256 or file.sha256)

    def recover_from(self, file: "File") -> "File | None":
        """Convert the line ends and encoding of `file` so that it has this `sha256`, or return None if that fails.

        The exec bit of `file` is not changed.
        """
        if self.sha256 == file.sha256:
            return file
        return next((form for form in file.list_forms() if form.sha256 == self.sha256), None)

    def matches(self, file: "File") -> bool:
        return self.has_same_content(file) and (self.executable == file.executable or not HAS_EXEC_BITS)


@frozen
class File:
    """A file's content and exec bit. The content is either bytes in memory or an `Extent` on disk."""

    sha256: str
    size: int
    executable: bool
    content: bytes | Extent = field(compare=False, repr=False)

    @classmethod
    def from_bytes(cls, data: bytes, *, executable: bool = False) -> "File":
        return cls(hashlib.sha256(data).hexdigest(), len(data), executable, data)

    @classmethod
    def from_extent(cls, extent: Extent, size: int, *, executable: bool = False) -> "File":
        """Return a file whose content stays on disk. It is read once now, for its digest."""
        digest = hashlib.sha256()
        for chunk in extent.read_chunks(size):
            digest.update(chunk)
        return cls(digest.hexdigest(), size, executable, extent)

    @property
    def mode(self) -> int:
        return 0o755 if self.executable else 0o644

    @property
    def is_binary(self) -> bool:
        return b"\0" in self.read_head(_SNIFF_BYTES)

    @property
    def has_shebang(self) -> bool:
        return self.read_head(4).startswith((b"#!/", b"#! /"))

    @property
    def may_have_cr(self) -> bool:
        """Whether the content may have a carriage return. If not, its lines surely don't end in CRLF."""
        return b"\r" in self.content if isinstance(self.content, bytes) else self.content.may_have_cr

    @property
    def hash(self) -> FileHash:
        return FileHash(self.sha256, self.executable, self._hash_with_lf())

    def with_content(self, data: bytes) -> "File":
        return File.from_bytes(data, executable=self.executable)

    def with_executable(self, executable: bool) -> "File":
        return self if executable == self.executable else replace(self, executable=executable)

    def list_forms(self) -> Iterator["File"]:
        """Yield this text with each of the usual line ends and encodings. A very large file is not converted."""
        from skillkit.base.text_forms import list_forms

        if self.size <= SKILL_MD_BYTES:
            yield from map(self.with_content, list_forms(self.read()))

    def read_head(self, size: int) -> bytes:
        if isinstance(self.content, bytes):
            return self.content[:size]
        size = min(size, self.size)
        return self.content.head[:size] if size <= len(self.content.head) else b"".join(self.content.read_chunks(size))

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else b"".join(self.read_chunks())

    def open(self) -> BinaryIO:
        """Return a seekable stream of the content."""
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        return io.BufferedReader(_ExtentStream(self.content, self.size))

    def read_chunks(self) -> Iterator[bytes]:
        """Yield the content in pieces. Raises at the end if it has changed on disk since it was hashed."""
        if isinstance(self.content, bytes):
            yield self.content
            return
        digest = hashlib.sha256()
        for chunk in self.content.read_chunks(self.size):
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != self.sha256:
            raise IntegrityError(f"{self.content.path} changed while it was being read", "run the command again")

    def _hash_with_lf(self) -> str | None:
        if not self.may_have_cr or self.is_binary:
            return None
        digest = hashlib.sha256()
        held = b""  # A CR at the end of one chunk may pair with an LF at the start of the next.
        for chunk in self.read_chunks():
            text = held + chunk
            held = b"\r" if text.endswith(b"\r") else b""
            digest.update(text.removesuffix(held).replace(b"\r\n", b"\n"))
        digest.update(held)
        return None if digest.hexdigest() == self.sha256 else digest.hexdigest()


class Tree(Mapping[str, File]):
    """Files by slash-separated relative path, in sorted order."""

    def __init__(self, files: Mapping[str, File] | None = None) -> None:
        self._files = dict(sorted((files or {}).items()))

    def __getitem__(self, path: str) -> File:
        return self._files[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __contains__(self, path: object) -> bool:
        return path in self._files

    def __repr__(self) -> str:
        return f"Tree({list(self._files)})"

    def items(self) -> ItemsView[str, File]:
        return self._files.items()

    def values(self) -> ValuesView[File]:
        return self._files.values()

    @cached_property
    def digest(self) -> str:
        """A digest of all the paths, bytes and exec bits."""
        listing = "".join(f"{file.mode:o} {file.sha256} {path}\n" for path, file in self.items())
        return compute_digest(listing.encode())

    @property
    def size(self) -> int:
        return sum(file.size for file in self.values())

    def load_into_memory(self) -> "Tree":
        """Return the same files read into memory, for a caller that goes over them several times.

        A large tree stays on disk.
        """
        if self.size > CHUNK_BYTES or all(isinstance(file.content, bytes) for file in self.values()):
            return self
        return Tree({path: File(file.sha256, file.size, file.executable, file.read()) for path, file in self.items()})

    def get_hashes(self) -> dict[str, FileHash]:
        return {path: file.hash for path, file in self.items()}

    def with_files(self, files: Mapping[str, File]) -> "Tree":
        return Tree({**self._files, **files})

    def without(self, paths: Iterable[str]) -> "Tree":
        dropped = set(paths)
        return Tree({path: file for path, file in self.items() if path not in dropped})

    def take_folder(self, folder: str) -> "Tree":
        """Return the files inside `folder`, with their paths made relative to `folder`."""
        prefix = folder + "/"
        return Tree({path.removeprefix(prefix): file for path, file in self.items() if path.startswith(prefix)})

    def move_into(self, folder: str) -> "Tree":
        """Return the same files with `folder` put before each path."""
        return Tree({f"{folder}/{path}": file for path, file in self.items()})


def compute_digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def shorten_pin(pin: str, *, digits: int = 7) -> str:
    """Return the first digits of a digest or a commit id, which can be shown in place of a version."""
    return pin.removeprefix("sha256:")[:digits]
