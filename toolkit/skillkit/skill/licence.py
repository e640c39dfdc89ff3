"""Recognising a skill's licence when its `license` only points to a file, as in "Complete terms in LICENSE.txt"."""

import posixpath
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from skillkit.base import limits, paths
from skillkit.base.errors import LimitError
from skillkit.base.text import UndecodableError, decode
from skillkit.base.tree import File, Tree
from skillkit.base.volume import EntryKind, Volume

_FILLER = "(?:complete|details|file|for|full|has|in|is|licence|license|of|see|terms|text|the)"
_FILE = "(?:[^ ]*/)?(?:licence|license|copying)(?:[.-][^ /,]*[^ /,.])?"
# This matches a licence file's name among filler words, as in "See LICENSE.txt". The frontmatter's JSON Schema uses it
# too, so it must mean the same in JavaScript. The schema replaces each letter with a class such as `[Aa]`, so the
# pattern can't have a letter inside a class, or in an escape such as `\w`.
POINTS_TO_A_FILE = f"(?:{_FILLER}[ .,:]+)*({_FILE})(?:[ .,:]+{_FILLER})*[.]?"

_LONGEST_POINTER = 200
_LARGEST_LICENCE = 128 * limits.KIB


def identify_licence(written: str | None, tree: Tree, outside_licence: str | None) -> str | None:
    """Return the SPDX id of the licence in the file that `written` points to, or else `written` itself.

    `written` is the skill's `license`, and `tree` has its files. `outside_licence` is what `identify_outside_licence`
    found in the skill's source, and counts only if the file is not among the skill's own.
    """
    name = _parse_file_name(written)
    if name is None:
        return written
    file = _find_in_skill(name, tree)
    return (_identify_file(file) if file else outside_licence) or written


def identify_outside_licence(written: str | None, tree: Tree, volume: Volume, folder: str) -> str | None:
    """Return the SPDX id of a skill's licence, if its `license` names a file in a parent of the skill's `folder`.

    Many repositories have one licence file at their root, which is not installed with their skills.
    """
    name = _parse_file_name(written)
    if name is None or _find_in_skill(name, tree):
        return None
    # A URL, or a path through another folder, may be the licence of another project.
    *folders, file_name = name.lstrip("/").split("/")
    if set(folders) - {".."}:
        return None
    for parent in (*paths.list_parents(folder), ""):
        with suppress(LimitError, PermissionError):
            for entry, kind in volume.list_entries(parent).items():
                if kind is EntryKind.FILE and paths.is_same_name(entry, file_name):
                    return _identify_file(volume.read(paths.join(parent, entry)))
    return None


def _parse_file_name(written: str | None) -> str | None:
    """Return the name of the file that a `license` points to, or None if the value is not just a pointer to a file."""
    if not written or len(written) > _LONGEST_POINTER:
        return None
    # This quick test usually avoids compiling the pattern.
    if not any(word in written.lower() for word in ("licen", "copying")):
        return None
    match = re.fullmatch(POINTS_TO_A_FILE, written, re.IGNORECASE)
    return posixpath.normpath(match[1]) if match else None


def _find_in_skill(name: str, tree: Tree) -> File | None:
    return tree.get(name) or next((file for path, file in tree.items() if paths.is_same_name(path, name)), None)


def _identify_file(file: File) -> str | None:
    return _identify_text(file.read()) if file.size <= _LARGEST_LICENCE else None


@lru_cache(maxsize=16)
def _identify_text(data: bytes) -> str | None:
    """Return the SPDX id of a licence's text, or None if it is no well-known licence."""
    import tempfile

    from identify.identify import license_id

    try:
        text, _ = decode(data)
    except UndecodableError:
        return None
    with tempfile.TemporaryDirectory() as folder:  # The library reads only files, and only in UTF-8.
        path = Path(folder, "LICENSE")
        path.write_bytes(text.encode())
        return license_id(str(path))
