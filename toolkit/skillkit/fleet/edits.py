"""Grouping identical edits that projects have made to their installed skills.

An edit that several projects share probably belongs upstream.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from skillkit.base.credentials import mask_credentials
from skillkit.base.diff import DiffLine, FileDiff, LineKind
from skillkit.base.tree import File
from skillkit.fleet.rows import Edit, shorten_source
from skillkit.install.diff import Difference
from skillkit.lint.secrets import mask_secrets
from skillkit.lint.subject import decode_leniently
from skillkit.project.drift import InstalledSkill

_ID_CHARS = 12
_MOST_DIFF_CHARS = 40_000

_KEY_HEADER = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY"
_LONG_BASE64 = r"[A-Za-z0-9+/=]{40}"
_ONLY_BASE64 = r"\W*+[A-Za-z0-9+/=]++(?>\\[rn]|\W)*+(END .*)?"
_BLANK_OR_PEM_FIELD = r"\W*+([\w-]+: .*)?"


class FleetEdits:
    """The distinct edits that were seen so far."""

    def __init__(self) -> None:
        self._by_id: dict[str, Edit] = {}

    def add(self, location: str, installed: InstalledSkill, difference: Difference) -> str:
        """Record one project's edit of a skill, and return the edit's id."""
        entry, tree = installed.entry, installed.contents.tree
        identity = [
            entry.upstream_name,
            shorten_source(str(entry.origin)),
            *(list(_list_changed_lines(file, tree.get(file.path))) for file in difference.diff.files),
            *_list_changed_files(installed, difference),
        ]
        edit_id = hashlib.sha256(repr(identity).encode(errors="backslashreplace")).hexdigest()[:_ID_CHARS]
        if edit_id not in self._by_id:
            self._by_id[edit_id] = Edit(edit_id, entry.upstream_id, difference.changes, _prepare_diff(difference))
        self._by_id[edit_id].projects.append(location)
        return edit_id

    def list_most_widespread_first(self) -> list[Edit]:
        return sorted(self._by_id.values(), key=lambda edit: (-len(edit.projects), edit.skill))


def _list_changed_lines(diff: FileDiff, edited: File | None) -> Iterator[object]:
    """Yield the changed lines of a file.

    Each group of changed lines is preceded by the unchanged text above it, which identifies its place.

    Line numbers and the rest of the context are left out, since they differ when one edit is made to two versions.
    """
    has_text = edited and any(kind is LineKind.HUNK for kind, _ in diff.lines)
    lines = [line.strip() for line in decode_leniently(edited).split("\n")] if edited and has_text else []
    occurrences = Counter(lines)
    position = previous_run = 0  # Both are indexes in `lines`.
    is_in_run = False
    for kind, text in diff.lines:
        if kind is LineKind.HUNK:  # Its text is `@@ -START,COUNT +START,COUNT @@`.
            position = max(int(text.split()[2].partition(",")[0]) - 1, 0)
        elif kind is not LineKind.CONTEXT:
            if not is_in_run:
                yield _find_landmark(lines[previous_run:position], occurrences)
                previous_run = position
            yield text
        is_in_run = kind not in (LineKind.HUNK, LineKind.CONTEXT)
        if kind in (LineKind.CONTEXT, LineKind.ADDED):
            position += 1


def _find_landmark(above: Sequence[str], occurrences: Counter[str]) -> list[str]:
    """Return the lines above a change, back to the nearest one that occurs only once in the file.

    A line such as a code fence occurs many times, so it doesn't tell one place from another.
    """
    landmark = []
    for line in filter(None, reversed(above)):
        landmark.append(line)
        if occurrences[line] == 1:
            break
    return landmark


def _list_changed_files(installed: InstalledSkill, difference: Difference) -> Iterator[object]:
    """Yield each changed path with its kind of change and, if the diff leaves any content out, the file's hash.

    A diff leaves out the content of a binary file, for example.
    """
    is_incomplete = difference.error or difference.diff.omits_content
    for path, change in difference.changes.items():
        file = installed.contents.tree.get(path)
        yield path, change, (file.hash.lf_sha256 or file.sha256, file.executable) if file and is_incomplete else None


def _prepare_diff(difference: Difference) -> list[DiffLine]:
    """Shorten a diff and mask its secrets, since a report is passed around more freely than a repository."""
    lines = list(replace(difference.diff, folder="").lines)  # Projects keep one skill in different folders.
    size = kept = 0
    while kept < len(lines) and (size := size + len(lines[kept].text) + 1) <= _MOST_DIFF_CHARS:
        kept += 1
    prepared = [DiffLine(kind, mask_secrets(mask_credentials(text))) for kind, text in _mask_keys(lines[:kept])]
    if kept < len(lines):
        rest = f"@@ {len(lines) - kept:,} more lines; `skillkit diff` in the project shows them all"
        prepared.append(DiffLine(LineKind.REMARK, rest))
    if difference.error:
        prepared.append(DiffLine(LineKind.REMARK, f"@@ {mask_credentials(difference.error.message)}"))
    return prepared


def _mask_keys(lines: Sequence[DiffLine]) -> Iterator[DiffLine]:
    """Yield the lines with asterisks in place of each line of a private key.

    Text that mentions a key's header, with no key after it, is not masked.
    """
    is_after_header = is_in_key = False
    for kind, text in lines:
        content = text[1:]
        is_in_key = bool(
            ((is_after_header or is_in_key) and re.search(_LONG_BASE64, content))
            or (is_in_key and re.fullmatch(_ONLY_BASE64, content))
        )
        is_after_header = bool(
            re.search(_KEY_HEADER, content) or (is_after_header and re.fullmatch(_BLANK_OR_PEM_FIELD, content))
        )
        yield DiffLine(kind, f"{text[0]}********" if is_in_key else text)
