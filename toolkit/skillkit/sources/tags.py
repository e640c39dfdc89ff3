"""Release tags: those of a whole repository, such as `v1.2.0`, and those of one skill, such as `resize-v1.2.0`."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from skillkit.base.versions import Range, parse_version
from skillkit.skill import ids

# The prefixes that the tags of one line of releases have.
Series = Collection[str]
WHOLE_REPOSITORY: Series = frozenset({""})

# A bare number is no version here, since `resize-2` may well be a name.
_BEFORE_A_VERSION = re.compile(r"(--|[-_@/])(?=[vV]\d|\d+\.\d)")
_NPM_SCOPE = re.compile(r"^@[^/]+/")


class Release(NamedTuple):
    """`prefix` says what was released. It is empty for the whole repository."""

    tag: str
    prefix: str
    version: str


def parse_tag(tag: str | None) -> Release | None:
    if not tag:
        return None
    if parse_version(tag):
        return Release(tag, "", tag)
    for separator in _BEFORE_A_VERSION.finditer(tag, 1):
        if parse_version(version := tag[separator.end() :]):
            return Release(tag, _NPM_SCOPE.sub("", tag[: separator.start()]).lower(), version)
    return None


def own_series(skill_id: str, folder: str) -> Series:
    """A skill's tags start with its name, its id, its folder or that folder's name."""
    return {each.lower() for each in (ids.name_of(skill_id), skill_id, folder, ids.name_of(folder)) if each}


def series_of(tag: str | None, own: Series) -> Series | None:
    """The series that a tag is in, given the `own` series of the skill that was taken from it."""
    release = parse_tag(tag)
    if release is None:
        return None
    return own if release.prefix in own else {release.prefix}


class Releases:
    """The tags of a repository that name a version."""

    def __init__(self, tags: Iterable[str]) -> None:
        self._by_prefix: dict[str, list[Release]] = {}
        for release in filter(None, map(parse_tag, sorted(tags))):
            self._by_prefix.setdefault(release.prefix, []).append(release)

    @property
    def prefixes(self) -> list[str]:
        """What has releases of its own, skills or not."""
        return [prefix for prefix in self._by_prefix if prefix]

    def has(self, series: Series) -> bool:
        return any(prefix in self._by_prefix for prefix in series)

    def highest(self, series: Series, version_range: str | None = None) -> str | None:
        tags = {release.version: release.tag for release in self._in(series)}
        version = Range.parse(version_range).highest(tags)
        return tags[version] if version else None

    def newest_first(self, series: Series) -> list[str]:
        versions = {each.tag: version for each in self._in(series) if (version := parse_version(each.version))}
        return sorted(versions, key=versions.__getitem__, reverse=True)

    def _in(self, series: Series) -> list[Release]:
        return [release for prefix in sorted(series) for release in self._by_prefix.get(prefix, ())]
