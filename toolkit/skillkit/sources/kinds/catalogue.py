"""A catalogue as a source: a well-known index, in a folder or at a URL. Only what is loaded is downloaded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from skillkit.base import limits
from skillkit.base.cached import cached_property
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, SourceError, UsageError
from skillkit.base.progress import map_in_parallel
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, Tree, shorten_pin
from skillkit.base.volume import ListedVolume
from skillkit.formats.index import INDEX_PATHS, Artifact, CatalogueEntry, Index, Release, parse_index
from skillkit.formats.unpack import unpack
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin, SourceKind
from skillkit.skill.contents import read_contents
from skillkit.skill.document import SKILL_MD
from skillkit.sources.address import parse_release_ref
from skillkit.sources.kinds.archive import load_archive_skills
from skillkit.sources.skill import SourceSkill, drop_duplicates, make_loaded_skill
from skillkit.sources.source import SkillVersion, Snapshot, Source
from skillkit.sources.transport import ABSENT, extend_path, refuse_web_page

_PUBLISH_AGAIN = "ask the catalogue's owner to publish again"


@dataclass(frozen=True)
class _FetchedIndex:
    index: Index
    location: str
    signer: str | None


class CatalogueSource(Source):
    downloads_each_skill = True

    def resolve(self, version_range: str | None) -> Snapshot:
        if self.origin.ref and version_range:
            raise UsageError(f"#{self.origin.ref} can't be combined with --version", "drop one of them")
        snapshot = _CatalogueSnapshot(self, self._fetched.index, version_range)
        snapshot.signer = self._fetched.signer
        return snapshot

    def load_locked(self, entry: LockEntry) -> list[SourceSkill]:
        """Download the release that `entry` pins, or the latest release if the pinned one is gone.

        The caller compares digests, and so notices if it got another release.
        """
        index = self._fetched.index
        for listed in (*index.entries, *index.withdrawn):
            for release in listed.releases:
                if (listed.name, release.digest) == (entry.upstream_name, entry.pin):
                    return [self.download(listed, release)]
        return [self.download(listed, listed.latest) for listed in index.entries if listed.name == entry.upstream_name]

    def list_versions(self, folders: Sequence[str], former_name: str | None = None) -> Sequence[SkillVersion]:
        """Return every release that is still available. The index doesn't list their files, so each is downloaded."""
        entries = [entry for entry in self._fetched.index.entries if entry.id in folders]
        releases = [(entry, release) for entry in entries for release in reversed(entry.releases)]
        skills = map_in_parallel(lambda pair: self.download(*pair), releases)
        for skill in skills:
            if isinstance(skill.problem, SourceError | IntegrityError) and skill.problem.code not in ABSENT:
                raise skill.problem
        return [SkillVersion.from_skill(skill) for skill in skills if not skill.problem]

    def download(self, entry: CatalogueEntry, release: Release) -> SourceSkill:
        """Download one release of a skill. A failure is returned as the skill's `problem`."""
        listed = _describe_release(entry, release)
        try:
            found = self._read(entry.name, release)
        except SkillkitError as error:
            return replace(listed, problem=error)
        if found.problem is None and found.name != entry.name:
            message = f"the catalogue lists {entry.name}, but its download holds {found.name}"
            return replace(listed, problem=IntegrityError(message, _PUBLISH_AGAIN))
        if self._fetched.index.ours:  # skillkit's index has later renames and deprecations too.
            found = replace(found, deprecated=None, replaced_by=entry.replaced_by, renamed_from=entry.renamed_from)
            # A mirror's release has a version of its own, such as 1.0+mirror.2, which is not in the skill's files.
            found = replace(found, version=release.version)
            found = replace(found, first_source=release.first_source, outside_licence=release.outside_licence)
        deprecated = entry.deprecated or found.deprecated
        return replace(found, id=listed.id, folder=listed.folder, deprecated=deprecated, pin=listed.pin)

    @cached_property
    def _fetched(self) -> _FetchedIndex:
        """The catalogue's index, with its signature checked.

        It is read from the first `.well-known` path that exists.
        """
        failures = []
        for path in INDEX_PATHS:
            location, shown = extend_path(self.address.url, "/" + path), extend_path(self.origin.location, "/" + path)
            try:
                file = self.context.transport.get(location, limits.INDEX_BYTES)
                refuse_web_page(file, shown, "a catalogue's index")
            except SourceError as error:
                if error.code not in ABSENT:
                    raise
                failures.append(error)
                continue
            signer = self.context.verify_signer(file, location, shown)
            index = parse_index(file.read(), shown)
            if signer and any(entry.latest.digest is None for entry in index.entries):
                message = f"{shown} has no digests, so its signature covers none of its skills"
                raise IntegrityError(message, "ask its owner to publish in format 0.2.0", code=ErrorCode.SIGNATURE)
            return _FetchedIndex(index, location, signer)
        raise failures[0]

    def _get(self, url: str, limit: int) -> File:
        return self.context.transport.get_listed(self.address.url, self._fetched.location, url, limit)

    def _read(self, name: str, release: Release) -> SourceSkill:
        if release.artifact is Artifact.FILES:
            return _load_root_skill(name, self._read_files(name, release))
        file = self._get(release.url, limits.SKILL_BYTES)
        if f"sha256:{file.sha256}" != release.digest:
            message = f"{release.url} doesn't match the digest that the catalogue gives for it"
            raise IntegrityError(message, _PUBLISH_AGAIN, code=ErrorCode.DIGEST)
        if release.artifact is Artifact.SKILL_MD:
            return _load_root_skill(name, Tree({SKILL_MD: file.with_executable(False)}))
        tree = unpack(file, release.url, self.context.spool)
        if SKILL_MD in tree:
            return _load_root_skill(name, tree)
        skills = drop_duplicates(load_archive_skills(tree, Origin(SourceKind.ARCHIVE, release.url), name))
        if len(skills) != 1:
            raise IntegrityError(f"{release.url} holds {len(skills)} skills, and must hold exactly one", _PUBLISH_AGAIN)
        return skills[0]

    def _read_files(self, name: str, release: Release) -> Tree:
        if len(release.files) > limits.SKILL_FILES:
            raise limits.make_limit_error(name, f"{limits.SKILL_FILES:,} files for one skill")
        files, room = {}, limits.SKILL_BYTES
        for path in release.files:
            files[path] = self._get(release.url + quote(path), min(room, limits.FILE_BYTES)).with_executable(False)
            room -= files[path].size
        return Tree(files)


class _CatalogueSnapshot(Snapshot):
    """A catalogue with each skill at its highest version in `version_range`, or at its latest if that is None.

    The origin's ref may choose one release of one skill by its digest, since a skill need not have versions.
    """

    keeps_releases = True

    def __init__(self, source: CatalogueSource, index: Index, version_range: str | None) -> None:
        super().__init__(source.origin, version_range)
        self.skipped = index.skipped
        self._source = source
        self._index = index
        self._entries = {entry.id: entry for entry in index.entries}
        self._loaded: dict[str, SourceSkill] = {}
        self._pinned_name, self._pinned_digest = parse_release_ref(source.origin.ref) or ("", "")

    def describe(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return list(skills)

    def preview(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return list(skills)

    def load(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return map_in_parallel(self._load_one, skills)

    def find_unchanged(self, entry: LockEntry) -> SourceSkill | None:
        for skill in self.find_named(entry.upstream_name):
            if (skill.id, skill.pin) == (entry.upstream_id, entry.pin) and not skill.problem:
                return skill
        return None

    def find_newest_version(self, skill: SourceSkill) -> str | None:
        return self._entries[skill.id].latest.version

    def resolve_required(self, skill: SourceSkill) -> Snapshot:
        """Return the snapshot from which to install `skill`, which another skill requires.

        If the address pins one release of that other skill, the pin is dropped, so that `skill` gets updates.
        """
        if self._pinned_name in ("", skill.name):
            return self
        address = replace(self._source.address, origin=replace(self.origin, ref=None))
        return CatalogueSource(address, self._source.context).resolve(None)

    def _list(self) -> list[SourceSkill]:
        return [self._list_one(entry) for entry in self._entries.values() if not self._is_superseded(entry)]

    def _is_superseded(self, entry: CatalogueEntry) -> bool:
        """Return whether the skill was renamed, and has a release under its new name that `self.range` allows.

        Return False if the address pins a release under the old name.
        """
        if entry.renamed_to is None or entry.name == self._pinned_name:
            return False
        return any(entry.name in each.renamed_from and self._choose_release(each) for each in self._entries.values())

    def _list_one(self, entry: CatalogueEntry) -> SourceSkill:
        if release := self._choose_release(entry):
            return _describe_release(entry, release)
        if entry.name == self._pinned_name:
            message = f"{entry.name} has no release {self._pinned_digest} in {self.origin.location}"
            hint = "choose one of the releases on the skill's page in the catalogue"
            problem = SkillkitError(message, hint, code=ErrorCode.NO_VERSION)
            return replace(_describe_release(entry, entry.latest), problem=problem)
        versions = [release.version for release in reversed(entry.releases) if release.version]
        hint = f"its versions are {join_truncated(versions)}" if versions else "it has no version; drop --version"
        problem = SkillkitError(f"no version of {entry.name} matches {self.range}", hint, code=ErrorCode.NO_VERSION)
        return replace(_describe_release(entry, entry.latest), problem=problem)

    def _choose_release(self, entry: CatalogueEntry) -> Release | None:
        if entry.name == self._pinned_name:
            return next(
                (each for each in entry.releases if shorten_pin(each.digest or "") == self._pinned_digest), None
            )
        # Other people's indexes give no versions, though the skill itself may have one.
        if self.range is None or not (self._index.ours or entry.latest.version):
            return entry.latest
        from skillkit.base.versions import Range

        by_version = {release.version: release for release in entry.releases if release.version}
        highest = Range.parse(self.range).find_highest(by_version)
        return by_version[highest] if highest else None

    def _load_one(self, skill: SourceSkill) -> SourceSkill:
        if skill.id not in self._loaded:
            entry = self._entries[skill.id]
            release = self._choose_release(entry)
            self._loaded[skill.id] = self._source.download(entry, release) if release else skill
        return self._loaded[skill.id]


def _describe_release(entry: CatalogueEntry, release: Release) -> SourceSkill:
    """Return a skill as the index describes it, without its files."""
    return SourceSkill(
        id=entry.id,
        folder=entry.id,
        description=entry.description,
        version=release.version,
        requires=release.requires,
        keywords=entry.keywords,
        deprecated=entry.deprecated,
        pin=release.digest,
        is_internal=entry.is_internal,
        renamed_from=entry.renamed_from,
        replaced_by=entry.replaced_by,
    )


def _load_root_skill(name: str, tree: Tree) -> SourceSkill:
    return make_loaded_skill("", name, name, read_contents(ListedVolume.from_tree(tree), ""))
