"""What differs between two sets of files."""

import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from skillkit.base.frozen import frozen
from skillkit.base.limits import SKILL_MD_BYTES
from skillkit.base.text import decode_if_text, split_lines
from skillkit.base.tree import File, FileHash, Tree


class FileChangeKind(enum.StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"


def find_drift(expected: Mapping[str, FileHash], tree: Tree) -> dict[str, FileChangeKind]:
    """Return how `tree` differs from `expected`.

    Differences in line ends and in Unicode encoding are ignored. On Windows, so are differences in the exec bit.
    """
    found = {path: FileChangeKind.DELETED for path in expected if path not in tree}
    for path, file in tree.items():
        if path not in expected:
            found[path] = FileChangeKind.ADDED
        elif not expected[path].matches(file):
            found[path] = FileChangeKind.MODIFIED
    return dict(sorted(found.items()))


def find_changes(before: Tree, after: Tree) -> dict[str, FileChangeKind]:
    """Return which files differ between `before` and `after`, in any byte or in the exec bit."""
    found = {path: FileChangeKind.DELETED for path in before if path not in after}
    for path, file in after.items():
        if path not in before:
            found[path] = FileChangeKind.ADDED
        elif before[path] != file:
            found[path] = FileChangeKind.MODIFIED
    return dict(sorted(found.items()))


class LineKind(enum.StrEnum):
    """The kind of a line in a diff or a conflict. skillkit's HTML pages use these values as CSS classes."""

    FILE = "file"
    HUNK = "hunk"
    REMARK = "remark"
    CONTEXT = "context"
    ADDED = "added"
    REMOVED = "removed"
    MARKER = "marker"


class DiffLine(NamedTuple):
    """One line as it is shown: with its `+` or `-` if it has one, and without a line end."""

    kind: LineKind
    text: str


_TOO_LARGE = DiffLine(LineKind.REMARK, "binary or very large files differ")


@frozen
class FileDiff:
    """How one file changed. `lines` doesn't include the two lines that name the file."""

    path: str
    change: FileChangeKind
    lines: Sequence[DiffLine]


@frozen
class Diff:
    """How the files of one folder changed. To format the diff, use `lines`, since `text` can't be parsed reliably."""

    files: Sequence[FileDiff] = ()
    folder: str = ""

    @property
    def lines(self) -> Iterator[DiffLine]:
        """The lines of a unified diff."""
        for file in self.files:
            path = f"{self.folder}/{file.path}" if self.folder else file.path
            yield DiffLine(LineKind.FILE, "--- /dev/null" if file.change is FileChangeKind.ADDED else f"--- a/{path}")
            yield DiffLine(LineKind.FILE, "+++ /dev/null" if file.change is FileChangeKind.DELETED else f"+++ b/{path}")
            yield from file.lines

    @property
    def text(self) -> str:
        return join_diff_lines(self.lines)

    @property
    def omits_content(self) -> bool:
        """Whether some file is binary, not Unicode or too large, so that the lines don't show how it changed."""
        return any(_TOO_LARGE in file.lines for file in self.files)


def join_diff_lines(lines: Iterable[DiffLine]) -> str:
    return "".join(line.text + "\n" for line in lines)


def make_diff(before: Tree, after: Tree, folder: str) -> Diff:
    """Compare two versions of the files in `folder`, line by line."""
    files = [
        FileDiff(path, change, list(diff_file(before.get(path), after.get(path))))
        for path, change in find_changes(before, after).items()
    ]
    return Diff(files, folder)


def diff_file(old: File | None, new: File | None) -> Iterator[DiffLine]:
    """Yield the lines that show how a file changed. None stands for a file that doesn't exist."""
    if old and new and old.executable != new.executable:
        yield DiffLine(LineKind.REMARK, f"mode {old.mode:o} -> {new.mode:o}")
    if old and new and old.sha256 == new.sha256:
        return
    old_lines, new_lines = _read_lines(old), _read_lines(new)
    if old_lines is None or new_lines is None:
        yield _TOO_LARGE
    elif old and new and old_lines == new_lines:
        yield DiffLine(LineKind.REMARK, "only the encoding or the line ends differ")
    else:
        yield from _diff_lines(old_lines, new_lines)


def _diff_lines(old: list[str], new: list[str]) -> Iterator[DiffLine]:
    import difflib

    kinds = {"@": LineKind.HUNK, " ": LineKind.CONTEXT, "+": LineKind.ADDED, "-": LineKind.REMOVED}
    # After the two lines that name the files, each line's first character says what it is.
    for line in islice(difflib.unified_diff(old, new), 2, None):
        yield DiffLine(kinds[line[0]], line.removesuffix("\n"))
        if not line.endswith("\n"):
            yield DiffLine(LineKind.REMARK, "\\ No newline at end of file")


def _read_lines(file: File | None) -> list[str] | None:
    """Return a file's lines with LF line ends, or None if it is binary, not Unicode, or too large to compare."""
    if file is None:
        return []
    if file.size > SKILL_MD_BYTES:
        return None
    decoded = decode_if_text(file.read())
    return split_lines(decoded[0].replace("\r\n", "\n")) if decoded else None
