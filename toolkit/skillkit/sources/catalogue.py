"""Catalogues as sources: a well-known index, in a folder or at a URL. Only what is chosen is downloaded."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from urllib.parse import quote

from skillkit.base import limits
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError
from skillkit.base.spool import Spool
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, Tree
from skillkit.base.versions import Range
from skillkit.base.volume import ListedVolume
from skillkit.formats.index import Artifact, Entry, Index, Release
from skillkit.formats.unpack import unpack
from skillkit.skill.contents import read_contents
from skillkit.skill.document import SKILL_MD
from skillkit.sources.offer import SourceSkill, distinct, offer_of, offers_in_archive

# Takes a URL relative to the index and a size limit.
Getter = Callable[[str, int], File]


class Catalogue:
    def __init__(self, index: Index, get: Getter, spool: Spool, signer: str | None) -> None:
        self.index = index
        self.signer = signer
        self._get = get
        self._spool = spool

    def offers(self, version_range: str | None = None) -> list[SourceSkill]:
        """Per skill, the highest version in the range, or its latest."""
        return distinct(self._best(entry, version_range) for entry in self.index.entries)

    def pinned(self, name: str, pin: str) -> SourceSkill | None:
        """The release with this digest. If it is gone, the latest, for the caller to find different."""
        for entry in self.index.entries:
            if entry.name == name:
                return self._offer(entry, next((each for each in entry.releases if each.digest == pin), entry.latest))
        return None

    def _best(self, entry: Entry, version_range: str | None) -> SourceSkill:
        if version_range is None or (len(entry.releases) == 1 and not self.index.ours and not entry.latest.version):
            return self._offer(entry, entry.latest)  # Others' indexes give no versions; the skill itself may.
        by_version = {release.version: release for release in entry.releases if release.version}
        if best := Range.parse(version_range).highest(by_version):
            return self._offer(entry, by_version[best])
        hint = (
            f"its versions are {join_truncated(reversed(by_version))}"
            if by_version
            else "it has no version; drop --version"
        )
        problem = SkillkitError(f"no version of {entry.name} matches {version_range}", hint, code=ErrorCode.NO_VERSION)
        return replace(self._offer(entry, entry.latest), problem=problem, download=None)

    def _offer(self, entry: Entry, release: Release) -> SourceSkill:
        listed = SourceSkill(
            id=entry.id,
            where=entry.id,
            description=entry.description,
            version=release.version,
            requires=release.requires,
            keywords=entry.keywords,
            deprecated=entry.deprecated,
            pin=release.digest,
            newest=entry.latest.version,
        )
        return replace(listed, download=cache(partial(self._download, listed, release)))

    def _download(self, listed: SourceSkill, release: Release) -> SourceSkill:
        try:
            found = self._read(listed, release)
        except SkillkitError as error:
            return replace(listed, problem=error)
        if found.problem is None and found.name != listed.name:
            message = f"the catalogue lists {listed.name}, but its download holds {found.name}"
            return replace(listed, problem=IntegrityError(message, "ask the catalogue's owner to publish again"))
        deprecated = listed.deprecated or (None if self.index.ours else found.deprecated)
        return replace(
            found, id=listed.id, deprecated=deprecated, pin=listed.pin, newest=listed.newest or found.version
        )

    def _read(self, listed: SourceSkill, release: Release) -> SourceSkill:
        if release.artifact is Artifact.FILES:
            tree = self._read_files(listed.name, release)
        else:
            file = self._get(release.url, limits.SKILL_BYTES)
            if f"sha256:{file.sha256}" != release.digest:
                message = f"{release.url} doesn't match the digest that the catalogue gives for it"
                raise IntegrityError(message, "ask the catalogue's owner to publish again", code=ErrorCode.DIGEST)
            if release.artifact is Artifact.ARCHIVE:
                return self._read_archive(listed.name, release, file)
            tree = Tree({SKILL_MD: file.with_executable(False)})
        return offer_of("", listed.name, listed.name, read_contents(ListedVolume.of(tree), ""))

    def _read_archive(self, name: str, release: Release, file: File) -> SourceSkill:
        tree = unpack(file, release.url, self._spool)
        if SKILL_MD in tree:
            return offer_of("", name, name, read_contents(ListedVolume.of(tree), ""))
        offers = offers_in_archive(tree, release.url, name)
        if len(offers) != 1:
            raise IntegrityError(f"{release.url} doesn't hold one skill", "ask the catalogue's owner to publish again")
        return offers[0]

    def _read_files(self, name: str, release: Release) -> Tree:
        if len(release.files) > limits.SKILL_FILES:
            raise limits.exceeded(name, f"{limits.SKILL_FILES:,} files for one skill")
        files, room = {}, limits.SKILL_BYTES
        for path in release.files:
            files[path] = self._get(release.url + quote(path), min(room, limits.FILE_BYTES)).with_executable(False)
            room -= files[path].size
        return Tree(files)
