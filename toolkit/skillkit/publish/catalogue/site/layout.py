"""The paths of the site's files, from the catalogue's root, and how to tell them from other people's files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from skillkit.base import limits, paths
from skillkit.base.tree import Extent, File
from skillkit.formats.archive import SUFFIX
from skillkit.formats.index import CatalogueEntry
from skillkit.publish.pack import make_file_stem
from skillkit.skill import ids

DOWNLOADS = "downloads"
HOME = "index.html"
SPARE_HOME = "catalogue.html"

# How each of the site's text files starts. The `generator` meta tag isn't enough, since a fleet's page has it too.
_OUR_START = re.compile(
    rb'<!doctype html>\s*<html lang="en" data-root=.*<meta name="generator" content="skillkit">'
    rb"|(//|/\*) skillkit's catalogue\.",
    re.DOTALL,
)
_LARGEST_IMAGE = 10 * limits.MIB
# An image is recognised by its first bytes, not its name. None of these formats can hold a script that a browser runs.
_RASTER_FORMATS = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "avif": rb"....ftypavif",
    "bmp": rb"BM....\0\0\0\0",
    "ico": rb"\0\0\x01\0",
}


def locate_skill_page(name: str) -> str:
    return f"skills/{name}/index.html"


def locate_file_pages(name: str, file_paths: Iterable[str]) -> dict[str, str]:
    """Return the path of the page for each of a skill's files.

    The pages' names are short and lowercase, and have one dot. So any disk can store them, no host hides them as
    dotfiles, and no server takes `tool.php.html` for a program.
    """
    pages: dict[str, str] = {}
    times_used: Counter[str] = Counter()
    for path in sorted(file_paths):
        stem = ids.derive_name(path) or "file"
        if paths.find_windows_name_problem(stem):
            stem += "-file"
        times_used[stem] += 1
        if times_used[stem] > 1:
            stem += f"--{times_used[stem]}"  # This can't collide, since no other name has two hyphens in a row.
        pages[path] = f"skills/{name}/files/{stem}.html"
    return pages


def locate_image(name: str, file: File) -> str | None:
    """Return the path at which a raster image is served, or None if it is over 10 MiB or is another kind of file."""
    head = file.read_head(16) if file.size <= _LARGEST_IMAGE and file.is_binary else b""
    for extension, start in _RASTER_FORMATS.items():
        if re.match(start, head, re.DOTALL):
            return f"skills/{name}/images/{_name_image(file)}.{extension}"
    return None


def locate_latest_download(entry: CatalogueEntry) -> str:
    """Return the path of the latest version's `.skill` archive, which people upload to hosted agents."""
    return locate_download(entry.name, entry.latest.version)


def locate_download(name: str, version: str | None) -> str:
    return f"{DOWNLOADS}/{name}/{make_file_stem(name, version)}{SUFFIX}"


def find_way_to_root(page: str) -> str:
    """Return the relative path that leads from a page to the catalogue's root, such as `../../`."""
    return "../" * page.count("/")


def is_foreign(file: Path) -> bool:
    """Return whether this path holds somebody else's file, and not a page, style sheet or script of the site."""
    if not file.is_file():
        return os.path.lexists(file)
    return not _OUR_START.match(b"".join(Extent(str(file)).read_chunks(2048)))


def list_obsolete_files(folder: Path, names: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """Return the pages and images that an earlier run wrote, and that are no longer `wanted`.

    Only the files of the named skills and the spare home page are considered.
    """
    found = {SPARE_HOME, *(path for name in names for path in _list_pages_and_images(folder, name))}
    return [path for path in sorted(found.difference(wanted)) if _is_our_page_or_image(folder / path)]


def _list_pages_and_images(folder: Path, name: str) -> Iterator[str]:
    yield locate_skill_page(name)
    for pattern in ("files/*.html", "images/*"):
        for file in (folder / "skills" / name).glob(pattern):
            yield file.relative_to(folder).as_posix()


def _is_our_page_or_image(file: Path) -> bool:
    """Return whether skillkit wrote the file. Its pages start in a known way, and its images are named by digest."""
    if not file.is_file():
        return False
    if file.suffix == ".html":
        return not is_foreign(file)
    return file.stem == _name_image(File.from_extent(Extent(str(file)), file.stat().st_size))


def _name_image(file: File) -> str:
    return file.sha256[:32]
