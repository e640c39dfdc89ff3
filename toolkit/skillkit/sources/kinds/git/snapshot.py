"""The skills of one commit, with its submodules and its files in Git LFS."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from skillkit.base import paths
from skillkit.base.cached import cached_property
from skillkit.base.errors import SkillkitError
from skillkit.base.volume import BadLinkError
from skillkit.project.origin import Origin
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.discovery import FoundSkill
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import is_lfs_pointer
from skillkit.sources.address import parse_source_name
from skillkit.sources.kinds.git.clone import Revision
from skillkit.sources.kinds.git.remote_repository import RemoteRepository
from skillkit.sources.kinds.git.submodules import SearchableVolume
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Snapshot
from skillkit.sources.volume_snapshot import VolumeSnapshot

if TYPE_CHECKING:
    from skillkit.sources.kinds.git.lfs import LargeFiles

_ANY_RELEASE = "*"


class GitSnapshot(VolumeSnapshot):
    """The skills of one commit. If `submodules` is given, only the submodules in those folders are searched."""

    keeps_history = True

    def __init__(
        self,
        origin: Origin,
        version_range: str | None,
        remote: RemoteRepository,
        revision: Revision,
        submodules: Collection[str] | None = None,
    ) -> None:
        self._with_submodules = remote.open_commit(revision)
        self._searched = SearchableVolume(self._with_submodules, submodules)
        super().__init__(origin, version_range, self._searched, parse_source_name(origin.location), revision.commit)
        self.tag = revision.tag
        self._remote = remote
        self._revision = revision
        self._with_pointers: dict[str, SourceSkill] = {}
        self._narrowed: dict[frozenset[str], Snapshot] = {}

    @property
    def unsearched(self) -> Mapping[str, SkillkitError]:
        self._found  # noqa: B018 - the search for skills is what finds the failures.
        return self._searched.failures

    def narrow(self, folder: str) -> Snapshot:
        """Return a snapshot that fetches only the submodules which contain the skill in `folder`."""
        if not self._with_submodules.commit.submodules:
            return self
        probe = SearchableVolume(self._with_submodules)
        with suppress(BadLinkError):
            probe.follow(paths.join(folder, SKILL_MD))
        for error in probe.failures.values():
            raise error
        submodules = frozenset(probe.entered)
        if submodules not in self._narrowed:
            self._narrowed[submodules] = GitSnapshot(self.origin, self.range, self._remote, self._revision, submodules)
        return self._narrowed[submodules]

    def preview(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        """Return the skills with their files, without downloading any from Git LFS."""
        read = self._read_all([self._found[skill.folder] for skill in skills])
        return [self._large_files.preview(skill) if _has_pointers(skill) else skill for skill in read]

    def find_newest_version(self, skill: SourceSkill) -> str | None:
        """Return the highest release tag for a skill, or None if there is none.

        If the snapshot is at a release tag, only tags like that one count: the skill's own, or the whole repository's.
        Otherwise the skill's own come first. The result is None if the snapshot is not at a tag and the skill states
        its own version.
        """
        if not self._remote.tags or (skill.version and not self.tag):
            return None
        from skillkit.sources.tags import find_series, list_own_prefixes

        own, releases = list_own_prefixes(skill.id, skill.folder), self._remote.releases
        if series := find_series(self.tag, own):
            return releases.find_highest(series)
        return releases.find_highest(own) or self._remote.newest_tag

    def resolve_required(self, skill: SourceSkill) -> Snapshot:
        """Return the snapshot from which to install `skill`, which another skill requires.

        This is usually the same snapshot. But under a version range, one skill's tag says nothing about other skills.
        So if this snapshot is not at a tag of the whole repository, `skill` is taken at its own highest tag, if it has
        one.
        """
        if self.range is None:
            return self
        from skillkit.sources.tags import WHOLE_REPOSITORY, find_series, list_own_prefixes

        tag = self._remote.releases.find_highest(list_own_prefixes(skill.id, skill.folder))
        if tag is None or find_series(self.tag, ()) == WHOLE_REPOSITORY:
            return self
        return GitSnapshot(self.origin, _ANY_RELEASE, self._remote, self._remote.resolve(tag))

    @property
    def shared_range(self) -> str | None:
        return self.range

    @property
    def shown(self) -> str:
        return paths.join(str(self.origin), self.origin.path)

    def _load_all(self, wanted: Sequence[FoundSkill]) -> list[SourceSkill]:
        skills = {skill.folder: skill for skill in self._read_all(wanted)}
        if incomplete := list(filter(_has_pointers, skills.values())):
            for skill in self._large_files.complete(incomplete):
                # Whether a mirror has edited the skill can be told only from its real files.
                skills[skill.folder] = self._records.add_recorded_facts(skill, self._found[skill.folder].real_folder)
        return list(skills.values())

    def _read_all(self, wanted: Sequence[FoundSkill]) -> list[SourceSkill]:
        """Return the skills as git has them, with pointers in place of large files."""
        unread = [found for found in wanted if found.folder not in self._with_pointers]
        self._remote.expected_folders.update(found.real_folder for found in unread)
        self._with_pointers |= {skill.folder: skill for skill in super()._load_all(unread)}
        return [self._with_pointers[found.folder] for found in wanted]

    def _load_one(self, found: FoundSkill) -> SourceSkill:
        self._with_submodules.pop_origins()
        skill = super()._load_one(found)
        submodules = self._with_submodules.pop_origins()
        return replace(skill, submodules=submodules) if submodules else skill

    def _read_contents(self, found: FoundSkill) -> Contents:
        return read_contents(self._with_submodules, found.real_folder, exclude=found.exclude)

    @cached_property
    def _large_files(self) -> "LargeFiles":
        from skillkit.sources.kinds.git.lfs import LargeFiles

        return LargeFiles(self._with_submodules, self._remote.context)


def _has_pointers(skill: SourceSkill) -> bool:
    """Return whether a skill has Git LFS pointers, and no file that is unusable for another reason.

    Loading marks every skill that has a pointer with a problem, so a skill without a problem needn't be searched.
    """
    if not (skill.problem and skill.contents) or skill.contents.faults:
        return False
    return any(map(is_lfs_pointer, skill.tree.values()))
