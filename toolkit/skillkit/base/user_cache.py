"""The user's cache: skills and standards by digest, objects from git repositories, and the names that sources had.

Entries appear by rename, so concurrent commands share it without a lock. Every tree that is read from it is
verified against its digest.
"""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base import disk, jsonfile
from skillkit.base.cached import cached_property
from skillkit.base.frozen import frozen
from skillkit.base.progress import show_notice
from skillkit.base.tree import Extent, File, Tree, compute_digest

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

_LAYOUT = "v1"
_LONGEST_HEADER = 16 * 1024 * 1024
_FEWEST_IN_A_BUNDLE = 16
_DAMAGE = (OSError, ValueError, TypeError, RecursionError, OverflowError)


def cache_dir() -> Path:
    if configured := os.environ.get("SKILLKIT_CACHE_DIR"):
        return Path(os.path.abspath(os.path.expanduser(configured)), _LAYOUT)
    import platformdirs

    return platformdirs.user_cache_path("skillkit", appauthor=False) / _LAYOUT


@frozen
class _CachePlace:
    path: str
    offset: int


class Cache:
    """The user's cache folder, which stores trees of files by their digests.

    A tree is stored as a JSON line that lists its paths, sizes and exec bits, then the contents end to end. Each tree
    is a file in `trees/`, named by its digest. Creating files is slow, so many trees that arrive together share one
    file in `bundles/`, after a JSON line that gives each digest's offset.
    """

    def __init__(self, *, read_only: bool = False) -> None:
        self.read_only = read_only

    @cached_property
    def folder(self) -> Path:
        return cache_dir()

    @property
    def repositories(self) -> Path:
        return self.folder / "repositories"

    def make_scratch_folder(self) -> "TemporaryDirectory[str]":
        """Create a temporary folder.

        If the cache is writable the folder is inside it, so that files can be renamed into the cache.
        """
        from tempfile import TemporaryDirectory

        if not self.read_only:
            with suppress(OSError):
                self.repositories.mkdir(parents=True, exist_ok=True)
                return TemporaryDirectory(prefix=".skillkit-", dir=self.repositories, ignore_cleanup_errors=True)
        return TemporaryDirectory(prefix="skillkit-", ignore_cleanup_errors=True)

    def get(self, digest: str) -> Tree | None:
        """Return the cached tree with this digest, or None.

        A damaged entry is deleted, or only forgotten if it is in a bundle, so that `put` stores it again.
        """
        path = self._locate(digest)
        if os.path.lexists(path):
            if tree := _read(_CachePlace(path, 0), digest):
                return tree
            if not self.read_only:
                with suppress(OSError):
                    disk.delete(path)
        if digest in self._bundled:
            if tree := _read(self._bundled[digest], digest):
                return tree
            self._bundled.pop(digest, None)
        return None

    def find_time_stored(self, digest: str) -> float | None:
        """Return when a tree entered the cache, or None if it is not there."""
        place = self._bundled.get(digest)
        with suppress(OSError):
            return os.path.getmtime(place.path if place else self._locate(digest))
        return None

    def put(self, tree: Tree) -> None:
        self.put_all([tree])

    def put_all(self, trees: Iterable[Tree]) -> None:
        """Store the trees. If the cache can't be written, show a notice and carry on.

        A later command then has to fetch the trees from their source, which fails if the source no longer has them.
        """
        if self.read_only:
            return
        by_digest = {tree.digest: tree for tree in trees if tree.digest not in self._bundled}
        new = [tree for digest, tree in by_digest.items() if not os.path.exists(self._locate(digest))]
        try:
            if len(new) >= _FEWEST_IN_A_BUNDLE:
                self._write_bundle(new)
            else:
                for tree in new:
                    _write(self._locate(tree.digest), b"", [(_make_header(tree), tree)])
        except OSError as error:
            self.read_only = True
            show_notice(
                f"the cache in {self.folder} can't be written ({error.strerror}); set SKILLKIT_CACHE_DIR to move it"
            )

    def get_names(self, key: str) -> set[str] | None:
        """Return the names that `put_names` stored under `key`, or None."""
        with suppress(*_DAMAGE):
            return set(json.loads(self._locate_names(key).read_bytes()))
        return None

    def put_names(self, key: str, names: set[str]) -> None:
        """Remember a set of names, such as those of a source's skills, or of the notes that the user has seen.

        A failure is ignored. A note may then be repeated, an import's source may not be trusted for a refresh, and `mv`
        may leave out `renamed-from` for a skill that was packed but never committed.
        """
        if not self.read_only and self.get_names(key) != names:
            with suppress(OSError), disk.open_replacement(self._locate_names(key), durable=False) as stream:
                stream.write(json.dumps(sorted(names)).encode())

    def _locate_names(self, key: str) -> Path:
        return self.folder / "names" / compute_digest(os.fsencode(key)).removeprefix("sha256:")

    def _write_bundle(self, trees: Sequence[Tree]) -> None:
        entries, offsets, offset = [(_make_header(tree), tree) for tree in trees], {}, 0
        for header, tree in entries:
            offsets[tree.digest] = offset
            offset += len(header) + tree.size
        _write(f"{self.folder}/bundles/{os.urandom(12).hex()}", json.dumps(offsets).encode() + b"\n", entries)
        del self._bundled

    @cached_property
    def _bundled(self) -> dict[str, _CachePlace]:
        places = {}
        for path in (self.folder / "bundles").glob("[!.]*"):
            with suppress(*_DAMAGE), open(path, "rb") as stream:
                index = stream.readline(_LONGEST_HEADER)
                for digest, offset in dict(json.loads(index)).items():
                    places[digest] = _CachePlace(str(path), len(index) + offset)
        return places

    def _locate(self, digest: str) -> str:
        return f"{self.folder}/trees/{digest.removeprefix('sha256:')}"


def _make_header(tree: Tree) -> bytes:
    return json.dumps([(name, file.size, file.executable) for name, file in tree.items()]).encode() + b"\n"


def _write(path: str, index: bytes, entries: Iterable[tuple[bytes, Tree]]) -> None:
    with disk.open_replacement(path, durable=False) as stream:
        stream.write(index)
        for header, tree in entries:
            stream.write(header)
            for file in tree.values():
                stream.writelines(file.read_chunks())


def _read(place: _CachePlace, digest: str) -> Tree | None:
    """Read a stored tree, or return None if it is damaged or doesn't match `digest`."""
    with suppress(*_DAMAGE):
        with open(place.path, "rb") as stream:
            stream.seek(place.offset)
            header = stream.readline(_LONGEST_HEADER)
        files, offset = {}, place.offset + len(header)
        for name, size, executable in json.loads(header):
            extent = Extent(place.path, offset)
            files[jsonfile.read_safe_path(name)] = File.from_extent(extent, size, executable=executable)
            offset += size
        if (tree := Tree(files)).digest == digest and offset <= os.path.getsize(place.path):
            return tree
    return None
