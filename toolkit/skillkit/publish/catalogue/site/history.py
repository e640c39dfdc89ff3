"""A skill's versions for its page: how to install each one, and what it changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from skillkit.base import diff, limits
from skillkit.base.capabilities import Capability
from skillkit.base.errors import UsageError
from skillkit.base.tree import File, Tree, shorten_pin
from skillkit.base.versions import Range, parse_version
from skillkit.formats.index import CatalogueEntry, Release
from skillkit.lint.capabilities.find import find_new_capabilities

# These keep a skill's page small, and `publish` quick, however long its history gets.
MOST_COMPARED = 20
_DIFF_CHARS_PER_PAGE = 256 * limits.KIB
_LARGEST_COMPARED_FILE = 256 * limits.KIB


@dataclass(frozen=True)
class FileChange:
    """How a version changed one file. `lines` is None if the diff is too long to show."""

    path: str
    change: diff.FileChangeKind
    lines: list[diff.DiffLine] | None


@dataclass(frozen=True)
class VersionRow:
    """One row in a skill's list of versions.

    `has_range` says whether `--version` can choose the release. `previous` is the label of the release before it.
    `changes` is None if the two releases were not compared.
    """

    release: Release
    label: str
    has_range: bool
    previous: str | None
    changes: list[FileChange] | None = None
    new_capabilities: Sequence[Capability] = ()


def label_release(release: Release) -> str:
    """Return the release's version, or a short digest if it has none, as `install` and `status` show it."""
    return release.version or shorten_pin(release.digest or "")


def list_versions(entry: CatalogueEntry, trees: Mapping[str, Tree]) -> list[VersionRow]:
    """Return the skill's versions, newest first. `trees` has the files of the releases to compare, by URL."""
    differ, versions = _Differ(), []
    for previous, release in reversed(list(zip((None, *entry.releases), entry.releases, strict=False))):
        has_range = _can_be_chosen_by_version(entry, release)
        version = VersionRow(release, label_release(release), has_range, label_release(previous) if previous else None)
        if previous and previous.url in trees and release.url in trees:
            pair = trees[previous.url], trees[release.url]
            version = replace(
                version, changes=differ.list_changes(*pair), new_capabilities=find_new_capabilities(*pair)
            )
        versions.append(version)
    return versions


def _can_be_chosen_by_version(entry: CatalogueEntry, release: Release) -> bool:
    if entry.renamed_to or parse_version(release.version) is None:
        return False
    try:
        chosen = Range.parse(release.version).find_highest(each.version for each in entry.releases if each.version)
    except UsageError:
        return False
    return chosen == release.version


class _Differ:
    """Makes the diffs for one page, and leaves out those that no longer fit on it."""

    def __init__(self) -> None:
        self._room = _DIFF_CHARS_PER_PAGE

    def list_changes(self, before: Tree, after: Tree) -> list[FileChange]:
        return [
            FileChange(path, change, self._make_lines(before.get(path), after.get(path)))
            for path, change in diff.find_changes(before, after).items()
        ]

    def _make_lines(self, old: File | None, new: File | None) -> list[diff.DiffLine] | None:
        if any(file and file.size > _LARGEST_COMPARED_FILE and not file.is_binary for file in (old, new)):
            return None
        lines = list(diff.diff_file(old, new))
        size = len(diff.join_diff_lines(lines))
        if size > self._room:
            return None
        self._room -= size
        return lines
