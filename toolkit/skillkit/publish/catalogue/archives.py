"""The archives in a catalogue's folder: reading those that are published, making new ones, and deleting old ones."""

import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from skillkit.base import disk, paths
from skillkit.base.errors import IntegrityError
from skillkit.base.spool import Spool, read_chunks
from skillkit.base.tree import LONG_PIN_DIGITS, Extent, File, Tree, shorten_pin
from skillkit.formats import signature
from skillkit.formats.archive import EARLIEST_ZIP_DATE, SUFFIX, write_zip
from skillkit.formats.index import INDEX_FOLDER, Release
from skillkit.formats.unpack import unpack
from skillkit.project.portable import restore_recorded_forms, restore_recorded_modes
from skillkit.publish.catalogue.site.layout import DOWNLOADS
from skillkit.publish.pack import make_file_stem
from skillkit.skill.contents import Contents
from skillkit.skill.document import read_document


class Archives:
    """Reads and makes a catalogue's archives. New ones are kept in `made` by their paths, for the caller to write."""

    def __init__(self, folder: Path, shown: str, spool: Spool) -> None:
        self.made: dict[str, File] = {}
        self._folder = folder
        self._shown = shown
        self._spool = spool
        self._trees: dict[str, Tree] = {}

    def remember_release(self, release: Release, tree: Tree) -> None:
        """Make `read_release` return these files, since a new release's archive is not on disk yet."""
        self._trees[release.url] = tree

    def read_release(self, release: Release) -> Tree:
        """Return a release's files. Raise if its archive is missing, or doesn't have the digest in the index."""
        if release.url not in self._trees:
            path, shown = self._folder / INDEX_FOLDER / release.url, f"{self._shown}/{INDEX_FOLDER}/{release.url}"
            file = File.from_extent(Extent(str(path)), path.stat().st_size) if path.is_file() else None
            if file is None or f"sha256:{file.sha256}" != release.digest:
                raise IntegrityError(
                    f"{shown} is missing, or doesn't have the digest that the index lists",
                    "restore it, or drop the skill with --withdraw",
                )
            self._trees[release.url] = unpack(file, shown, self._spool)
        return self._trees[release.url]

    def is_intact(self, release: Release, tree: Tree) -> bool:
        """Return whether the release's archive exists and holds exactly these files."""
        try:
            return self.read_release(release) == tree
        except IntegrityError:
            return False

    def match_published(self, contents: Contents, version: str | None, earlier: Sequence[Release]) -> Tree:
        """Return the published files of `version` if they match `contents`, and otherwise return `contents.tree`.

        Differences in line ends and encodings are ignored, and so are exec bits on a disk that has none.
        """
        if any(release.content == contents.tree.digest for release in earlier):
            return contents.tree
        for release in earlier:
            if release.version == version:
                with suppress(IntegrityError):
                    published = self.read_release(release)
                    tree = restore_recorded_forms(contents.tree, published)
                    if published == (restore_recorded_modes(tree, published) if contents.lacks_modes else tree):
                        return published
        return contents.tree

    def make_release(
        self, name: str, version: str | None, tree: Tree, earlier: Sequence[Release], lost: Release | None
    ) -> Release:
        """Make the archive for a release, and return the release.

        `lost` is an earlier release of the same files whose archive is missing or damaged. If `lost` is given, the new
        archive takes over that release's URL.
        """
        archive = self.make_zip(tree.items())
        short = shorten_pin(archive.sha256, digits=LONG_PIN_DIGITS)
        url = lost.url if lost else f"{name}/{make_file_stem(name, version or short)}.zip"
        if not lost and any(paths.fold_name(each.url) == paths.fold_name(url) for each in earlier):
            url = url.removesuffix(".zip") + f"-{short}.zip"
        self.made[f"{INDEX_FOLDER}/{url}"] = archive
        return Release(url, f"sha256:{archive.sha256}", version, tree.digest, read_document(tree).requires)

    def make_zip(self, entries: Iterable[tuple[str, File]]) -> File:
        with tempfile.SpooledTemporaryFile(max_size=1 << 20) as stream:
            write_zip(stream, entries)
            stream.seek(0)
            return self._spool.from_chunks(read_chunks(stream))


def find_archives(folder: Path, name: str) -> list[str]:
    """Return the paths of a skill's zips and downloads in the catalogue.

    They are looked for on disk, since an index in an older format doesn't list withdrawn skills.
    """
    zips = _find_our_archives(folder, f"{INDEX_FOLDER}/{name}", f"{name}-*.zip")
    return zips + _find_our_archives(folder, f"{DOWNLOADS}/{name}", f"{name}*{SUFFIX}")


def list_with_signatures(folder: Path, archives: Iterable[str]) -> list[str]:
    """Return the paths of those archives that exist, and of their signature files."""
    return [path for each in archives for path in (each, each + signature.SUFFIX) if (folder / path).is_file()]


def delete_files(folder: Path, files: Iterable[str]) -> None:
    """Delete the files, and then the folders that this leaves empty."""
    for path in files:
        disk.delete(folder / path)
        for parent in paths.list_parents(path):
            if disk.is_folder(folder / parent):  # On Windows, rmdir would also remove a link to a full folder.
                with suppress(OSError):
                    (folder / parent).rmdir()


def _find_our_archives(folder: Path, inner: str, pattern: str) -> list[str]:
    return sorted(f"{inner}/{file.name}" for file in (folder / inner).glob(pattern) if _is_our_archive(file))


def _is_our_archive(file: Path) -> bool:
    """Return whether skillkit wrote the archive, which shows in the fixed date that it gives every entry."""
    try:
        with zipfile.ZipFile(file) as archive:
            return {entry.date_time for entry in archive.infolist()} == {EARLIEST_ZIP_DATE}
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False
