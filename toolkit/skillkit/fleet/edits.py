"""Grouping identical edits. One that several teams have made belongs upstream."""

import hashlib
from collections.abc import Iterator

from skillkit.base.text import split_lines
from skillkit.fleet.rows import Edit
from skillkit.install.diff import Difference
from skillkit.lint.secrets import masked
from skillkit.project.drift import Installed

_ID_CHARS = 12
_MOST_DIFF_CHARS = 40_000


class Edits:
    def __init__(self) -> None:
        self._by_id: dict[str, Edit] = {}

    def add(self, location: str, installed: Installed, difference: Difference, shown: str) -> str:
        """Note one project's edit of the skill whose folder is `shown` in its diff, and return the edit's id."""
        skill = installed.entry.upstream_id
        lines = [_without_folder(line, shown) for line in split_lines(difference.text)]
        identity = [installed.entry.upstream_name, *_changed_lines(lines), *_unseen_changes(installed, difference)]
        edit_id = hashlib.sha256(repr(identity).encode(errors="backslashreplace")).hexdigest()[:_ID_CHARS]
        if edit_id not in self._by_id:
            self._by_id[edit_id] = Edit(edit_id, skill, difference.changes, _for_showing(lines, difference))
        self._by_id[edit_id].projects.append(location)
        return edit_id

    def widest_first(self) -> list[Edit]:
        return sorted(self._by_id.values(), key=lambda edit: (-len(edit.projects), edit.skill))


def _without_folder(line: str, folder: str) -> str:
    """Projects keep one skill in different folders."""
    for mark in ("--- a/", "+++ b/"):
        if line.startswith(f"{mark}{folder}/"):
            return mark + line.removeprefix(f"{mark}{folder}/")
    return line


def _changed_lines(lines: list[str]) -> Iterator[str]:
    """Each change, with the last line of text before it to say where it is.

    Line numbers and the other context are left out, as they differ when one edit is made to two versions.
    """
    before = ""
    for line in lines:
        if line.startswith("@@"):
            before = ""
        elif not line.startswith(" "):
            yield before + line
            before = ""
        elif line.strip():
            before = line


def _unseen_changes(installed: Installed, difference: Difference) -> Iterator[object]:
    """What stands for a change that the diff doesn't spell out: to a binary file, or to one whose original is lost."""
    is_incomplete = difference.error or "\nbinary or very large files differ\n" in difference.text
    for path, change in difference.changes.items():
        file = installed.contents.tree.get(path)
        yield path, change, (file.hash.lf_sha256 or file.sha256, file.executable) if file and is_incomplete else None


def _for_showing(lines: list[str], difference: Difference) -> str:
    """A report is passed around more freely than a repository, so it repeats no secret that a team has committed."""
    kept, size, is_in_key = [], 0, False
    for number, line in enumerate(lines):
        size += len(line)
        if size > _MOST_DIFF_CHARS:
            kept.append(f"@@ {len(lines) - number:,} more lines; `skillkit diff` in the project shows them all\n")
            break
        if "PRIVATE KEY-----" in line:
            is_in_key = "-----END" not in line
            kept.append(f"{line[0]}(a private key is left out)\n")
        elif not is_in_key or line.startswith(("--- ", "@@")):
            is_in_key = False
            kept.append(masked(line))
    if difference.error:
        kept.append(f"@@ {difference.error.message}\n")
    return "".join(kept)
