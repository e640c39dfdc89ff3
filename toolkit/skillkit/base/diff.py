"""What differs between two sets of files."""

import enum
from collections.abc import Iterator, Mapping

from skillkit.base.limits import SKILL_MD_BYTES
from skillkit.base.text import UndecodableError, decode, split_lines
from skillkit.base.tree import File, FileHash, Tree


class Change(enum.StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"


def drift(expected: Mapping[str, FileHash], tree: Tree) -> dict[str, Change]:
    """How `tree` departs from `expected`. CRLF against LF is no change, nor are exec bits on Windows."""
    found = {path: Change.DELETED for path in expected if path not in tree}
    for path, file in tree.items():
        if path not in expected:
            found[path] = Change.ADDED
        elif not expected[path].matches(file):
            found[path] = Change.MODIFIED
    return dict(sorted(found.items()))


def changes(before: Tree, after: Tree) -> dict[str, Change]:
    """How `after` departs from `before`, byte for byte."""
    found = {path: Change.DELETED for path in before if path not in after}
    for path, file in after.items():
        if path not in before:
            found[path] = Change.ADDED
        elif before[path] != file:
            found[path] = Change.MODIFIED
    return dict(sorted(found.items()))


def unified(before: Tree, after: Tree, folder: str) -> str:
    """A unified diff, with paths below `folder`."""
    return "".join(
        line for path in changes(before, after) for line in _diff(before.get(path), after.get(path), f"{folder}/{path}")
    )


def _diff(old: File | None, new: File | None, path: str) -> Iterator[str]:
    import difflib

    yield f"--- a/{path}\n" if old else "--- /dev/null\n"
    yield f"+++ b/{path}\n" if new else "+++ /dev/null\n"
    if old and new and old.executable != new.executable:
        yield f"mode {old.mode:o} -> {new.mode:o}\n"
    if old and new and old.sha256 == new.sha256:
        return
    old_lines, new_lines = _lines(old), _lines(new)
    if old_lines is None or new_lines is None:
        yield "binary or very large files differ\n"
    elif old and new and old_lines == new_lines:
        yield "only the encoding or the line ends differ\n"
    else:
        for line in list(difflib.unified_diff(old_lines, new_lines))[2:]:
            yield line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"


def _lines(file: File | None) -> list[str] | None:
    if file is None:
        return []
    if file.size > SKILL_MD_BYTES:
        return None
    try:
        text, _ = decode(file.read())
    except UndecodableError:
        return None
    return None if "\0" in text else split_lines(text.replace("\r\n", "\n"))
