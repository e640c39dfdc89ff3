"""The headers and content of a tar stream.

`TarFile` keeps every header, and takes unbounded time and memory over extended ones, so it isn't used.
"""

import gzip
import re
import tarfile
from collections.abc import Callable, Iterator
from typing import IO

from skillkit.base import limits
from skillkit.base.tree import CHUNK_BYTES

Stream = IO[bytes] | gzip.GzipFile

_TAR_EXTENSIONS = (
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
)
_PAX_RECORD = re.compile(rb"(\d{1,9}) ")


def next_member(stream: Stream, count_header: Callable[[int], None]) -> tarfile.TarInfo | None:
    """The next entry, with the name, target and size that the extended headers before it give."""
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
        count_header(member.size)
        content = b"".join(content_of(stream, member.size))
        if member.type == tarfile.GNUTYPE_LONGNAME:
            extended[b"path"] = content.partition(b"\0")[0]
        elif member.type == tarfile.GNUTYPE_LONGLINK:
            extended[b"linkpath"] = content.partition(b"\0")[0]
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
    if target := extended.get(b"linkpath"):
        member.linkname = target.decode(errors="surrogateescape")
    if size := extended.get(b"size"):
        if not re.fullmatch(rb"\d{1,20}", size):
            raise tarfile.ReadError("an entry's size is not a number")
        member.size = int(size)
    if any(key.startswith(b"GNU.sparse.") for key in extended):
        member.type = tarfile.GNUTYPE_SPARSE
    return member


def content_of(stream: Stream, size: int) -> Iterator[bytes]:
    padding = -size % tarfile.BLOCKSIZE
    while size and (chunk := stream.read(min(size, CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk
    if size or len(stream.read(padding)) < padding:
        raise tarfile.ReadError("it is cut off")
