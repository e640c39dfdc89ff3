"""An archive as a source, skillkit's or anyone's, on disk or at a URL. Its pin is its digest."""

from collections.abc import Sequence
from functools import cached_property

from skillkit.base.errors import ErrorCode, IntegrityError
from skillkit.base.tree import Tree
from skillkit.base.volume import ListedVolume
from skillkit.formats.archive import packed_skills
from skillkit.formats.unpack import unpack
from skillkit.project.lock import Locked
from skillkit.project.origin import Origin
from skillkit.skill import ids
from skillkit.skill.contents import read_contents
from skillkit.skill.exclusions import reason_by_name
from skillkit.sources.address import stem_of
from skillkit.sources.skill import SourceSkill, loaded_skill
from skillkit.sources.source import Snapshot, Source
from skillkit.sources.transport import refuse_web_page
from skillkit.sources.volume_snapshot import VolumeSnapshot


class ArchiveSource(Source):
    def resolve(self, version_range: str | None) -> Snapshot:
        pin, signer, skills = self._contents
        snapshot = _ArchiveSnapshot(self.origin, version_range, pin, skills)
        snapshot.signer = signer
        return snapshot

    def load_locked(self, entry: Locked) -> list[SourceSkill]:
        pin, _, skills = self._contents
        return [skill for skill in skills if pin == entry.pin and entry.upstream_name in skill.names]

    def provides_updates_for(self, entry: Locked, skill: SourceSkill) -> bool:
        """Each version is an archive of another name, so any archive will do that has the skill at the same id."""
        is_next_version = entry.origin.kind is self.origin.kind and entry.upstream_id == skill.id
        return is_next_version or self.is_same_as(entry.origin)

    @cached_property
    def _contents(self) -> tuple[str, str | None, list[SourceSkill]]:
        """The archive's digest, its signer and its skills. It is verified whole, so all of them are loaded."""
        shown = self.origin.location
        file = self.context.transport.get(self.address.url)
        if self.origin.is_remote:
            refuse_web_page(file, shown, "an archive")
        signer = self.context.signer_of(file, self.address.url, shown)
        skills = skills_in_archive(unpack(file, shown, self.context.spool), self.origin, stem_of(shown))
        for problem in (skill.problem for skill in skills):
            if problem and problem.code is ErrorCode.LIMIT:
                raise IntegrityError(f"{shown}: {problem}", problem.hint, code=ErrorCode.LIMIT)
        return f"sha256:{file.sha256}", signer, skills


class _ArchiveSnapshot(Snapshot):
    installs_whole = True

    def __init__(self, origin: Origin, version_range: str | None, pin: str, skills: list[SourceSkill]) -> None:
        super().__init__(origin, version_range, pin)
        self._skills = skills

    def describe(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return list(skills)

    def load(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return list(skills)

    def _list(self) -> list[SourceSkill]:
        return self._skills


def skills_in_archive(files: Tree, origin: Origin, stem: str) -> list[SourceSkill]:
    """The loaded skills of an unpacked archive. `stem` names a skill at its root."""
    if packed := packed_skills(files, origin.location):
        return [_packed_skill(skill_id, tree) for skill_id, tree in packed.items()]
    tops = {top for path in files if not reason_by_name(top := path.partition("/")[0])}
    if len(tops) == 1 and (wrapper := tops.pop()) not in files:
        files, stem = files.below(wrapper), wrapper
    snapshot = VolumeSnapshot(origin, None, ListedVolume.of(files), stem)
    return snapshot.load(snapshot.skills)


def _packed_skill(skill_id: str, tree: Tree) -> SourceSkill:
    name = ids.name_of(skill_id)
    return loaded_skill(ids.category_of(skill_id), name, name, read_contents(ListedVolume.of(tree), ""))
