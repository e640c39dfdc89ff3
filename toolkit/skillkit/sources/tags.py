"""Release tags: those of a whole repository, such as `v1.2.0`, and those of one skill, such as `resize-v1.2.0`."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from skillkit.base.versions import Range, is_lower, parse_version
from skillkit.skill import ids

# A series is one line of releases, such as those of one skill. It is identified by the prefixes that its tags may have.
Series = Collection[str]
WHOLE_REPOSITORY: Series = frozenset({""})

# A bare number is no version here, since `resize-2` may well be a name.
_BEFORE_A_VERSION = re.compile(r"(--|[-_@/])(?=[vV]\d|\d+\.\d)")
_NPM_SCOPE = re.compile(r"^@[^/]+/")


class ReleaseTag(NamedTuple):
    """A tag that names a version. `prefix` names the skill that was released, and is empty for the whole repository."""

    tag: str
    prefix: str
    version: str


def parse_tag(tag: str | None) -> ReleaseTag | None:
    """Split a tag into its prefix and version, or return None if it names no version."""
    if not tag:
        return None
    if parse_version(tag):
        return ReleaseTag(tag, "", tag)
    for separator in _BEFORE_A_VERSION.finditer(tag, 1):
        if parse_version(version := tag[separator.end() :]):
            return ReleaseTag(tag, _NPM_SCOPE.sub("", tag[: separator.start()]).lower(), version)
    return None


def extract_version(tag: str | None) -> str | None:
    """Return the part of a tag that is its version, such as `v1.2.0` in `resize-v1.2.0`, or None if it has none."""
    release = parse_tag(tag)
    return release.version if release else None


def is_lower_tag(first: str | None, second: str | None) -> bool:
    """Return whether the first tag has a lower version than the second.

    False unless both are releases of the same skill, or both of the whole repository.
    """
    one, other = parse_tag(first), parse_tag(second)
    return bool(one and other and one.prefix == other.prefix and is_lower(one.version, other.version))


def list_own_prefixes(skill_id: str, folder: str) -> Series:
    """Return the prefixes that a skill's own tags may have: its name, its id, its folder or that folder's name."""
    return {each.lower() for each in (ids.extract_name(skill_id), skill_id, folder, ids.extract_name(folder)) if each}


def find_series(tag: str | None, own: Series) -> Series | None:
    """Return the series that a tag belongs to, or None if it is not a release tag. A series is a set of tag prefixes.

    `own` has the prefixes of one skill's own tags. It is returned if it has the tag's prefix. Otherwise the series has
    only the tag's prefix.
    """
    release = parse_tag(tag)
    if release is None:
        return None
    return own if release.prefix in own else {release.prefix}


class ReleaseTags:
    """The tags of a repository that name a version."""

    def __init__(self, tags: Iterable[str]) -> None:
        self._by_prefix: dict[str, list[ReleaseTag]] = {}
        for release in filter(None, map(parse_tag, sorted(tags))):
            self._by_prefix.setdefault(release.prefix, []).append(release)

    @property
    def prefixes(self) -> list[str]:
        """The prefixes of all the tags that have one. They need not name skills."""
        return [prefix for prefix in self._by_prefix if prefix]

    def has(self, series: Series) -> bool:
        return any(prefix in self._by_prefix for prefix in series)

    def find_highest(self, series: Series, version_range: str | None = None) -> str | None:
        tags = {release.version: release.tag for release in self._list_series(series)}
        version = Range.parse(version_range).find_highest(tags)
        return tags[version] if version else None

    def list_newest_first(self, series: Series) -> list[str]:
        versions = {each.tag: version for each in self._list_series(series) if (version := parse_version(each.version))}
        return sorted(versions, key=versions.__getitem__, reverse=True)

    def _list_series(self, series: Series) -> list[ReleaseTag]:
        return [release for prefix in sorted(series) for release in self._by_prefix.get(prefix, ())]
