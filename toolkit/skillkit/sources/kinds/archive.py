"""An archive as a source, skillkit's or anyone's, on disk or at a URL. Its pin is its digest."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from skillkit.base import limits, paths
from skillkit.base.cached import cached_property
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, UsageError
from skillkit.base.tree import File, Tree
from skillkit.base.volume import BadLinkError, EntryKind, ListedVolume
from skillkit.formats.archive import read_packed_skills
from skillkit.formats.entry_names import EarlyEntryNames, EntryNames
from skillkit.formats.unpack import Unpacked, read_archive
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin
from skillkit.skill import ids
from skillkit.skill.contents import read_contents
from skillkit.skill.exclusions import find_reason_by_name
from skillkit.sources.address import parse_source_name
from skillkit.sources.gitmodules import find_absent_submodules, keep_outside_skills, mark_incomplete_skills
from skillkit.sources.skill import SourceSkill, make_loaded_skill
from skillkit.sources.source import FilesReader, LoadedSnapshot, Snapshot, Source, SourceFiles
from skillkit.sources.transport import refuse_web_page
from skillkit.sources.volume_snapshot import VolumeSnapshot

_ENCODING_HINT = (
    "ask its author for names in UTF-8; or unpack it in its encoding, as with "
    "`python -m zipfile --metadata-encoding cp932 -e FILE FOLDER`, and install from that folder"
)


class _ArchiveSkills(NamedTuple):
    skills: list[SourceSkill]
    unsearched: Mapping[str, SkillkitError]


class ArchiveSource(Source):
    def resolve(self, version_range: str | None) -> Snapshot:
        file, signer = self._file_and_signer
        skills, unsearched = self._contents
        return LoadedSnapshot(self.origin, version_range, file, signer, skills, unsearched)

    def load_locked(self, entry: LockEntry) -> list[SourceSkill]:
        file, _ = self._file_and_signer
        skills = self._contents.skills
        if f"sha256:{file.sha256}" != entry.pin:
            return []
        if not any(skill.tree.digest == entry.digest for skill in skills):
            skills = self._read(EarlyEntryNames()).skills
        same_name = [skill for skill in skills if entry.upstream_name in skill.names]
        # A problem with another skill doesn't affect this one.
        return [skill for skill in skills if skill.tree.digest == entry.digest] or same_name

    def provides_update(self, entry: LockEntry, skill: SourceSkill) -> bool:
        """Return whether `skill` from this archive is an update of the installed `entry`.

        If the entry came from any archive, a matching skill id is enough, since each version's archive has a different
        file name.
        """
        names = (skill.name, *skill.renamed_from)
        skill_ids = {paths.join(ids.extract_category(skill.id), name) for name in names}
        is_next_version = entry.origin.kind is self.origin.kind and entry.upstream_id in skill_ids
        return is_next_version or self.is_same_as(entry.origin)

    def read_files(self, reader: FilesReader, version_range: str | None = None, pin: str | None = None) -> SourceFiles:
        shown = self.origin.location
        if version_range:
            raise UsageError(f"{shown} has no version tags to match {version_range}", "drop --version")
        archive = read_archive(self._file, shown, self.context.spool)
        kinds = dict.fromkeys(archive.files, EntryKind.FILE) | dict.fromkeys(archive.links, EntryKind.LINK)
        volume = ListedVolume(kinds, archive.files.__getitem__)
        # Most archives wrap everything in one folder, but standards may also be nothing but `templates/`.
        tops = [(name, kind) for name, kind in volume.list_entries("").items() if not find_reason_by_name(name)]
        is_wrapped = len(tops) == 1 and tops[0][1] is EntryKind.FOLDER
        tree = (reader(volume, tops[0][0]) if is_wrapped else None) or reader(volume, "")
        return SourceFiles(self.origin, shown, tree, f"sha256:{self._file.sha256}")

    @cached_property
    def _file(self) -> File:
        file = self.context.transport.get(self.address.url)
        if self.origin.is_remote:
            refuse_web_page(file, self.origin.location, "an archive")
        return file

    @cached_property
    def _file_and_signer(self) -> tuple[File, str | None]:
        """The archive and its signer. Skills must be read from this and not from `_file`, which is not verified."""
        return self._file, self.context.verify_signer(self._file, self.address.url, self.origin.location)

    @cached_property
    def _contents(self) -> _ArchiveSkills:
        return self._read(EntryNames())

    def _read(self, names: EntryNames) -> _ArchiveSkills:
        """Load all the skills in the archive. Loading only some would save nothing, since it is verified as a whole."""
        shown, (file, _) = self.origin.location, self._file_and_signer
        contents = _load_skills(
            read_archive(file, shown, self.context.spool, names), self.origin, parse_source_name(shown)
        )
        for problem in (skill.problem for skill in contents.skills):
            if problem and problem.code is ErrorCode.LIMIT:
                raise IntegrityError(f"{shown}: {problem}", problem.hint, code=ErrorCode.LIMIT)
        return contents


def load_archive_skills(files: Tree, origin: Origin, stem: str) -> list[SourceSkill]:
    """Return the loaded skills of an unpacked archive that has no links, except those inside another skill.

    `stem` serves as the folder name of a skill at the archive's root.
    """
    return [skill for skill in _load_skills(Unpacked(files), origin, stem).skills if not skill.is_inside_another]


def _load_skills(archive: Unpacked, origin: Origin, stem: str) -> _ArchiveSkills:
    """Load the skills of an archive, whether skillkit packed it or another tool did."""
    if packed := read_packed_skills(archive.files, origin.location):
        return _ArchiveSkills(
            [_mark_unsafe_entries(_load_packed_skill(*each), archive, origin) for each in packed.items()], {}
        )
    tops = {top for path in archive.files if not find_reason_by_name(top := path.partition("/")[0])}
    if len(tops) == 1 and (wrapper := tops.pop()) not in archive.files:
        archive, stem = archive.take_folder(wrapper), wrapper
    kinds = dict.fromkeys(archive.empty_folders, EntryKind.FOLDER) | dict.fromkeys(archive.files, EntryKind.FILE)
    volume = ListedVolume(kinds | dict.fromkeys(archive.links, EntryKind.LINK), archive.files.__getitem__)
    snapshot = VolumeSnapshot(origin, None, volume, stem)
    skills = [_mark_unsafe_entries(skill, archive, origin) for skill in snapshot.load(snapshot.skills)]
    if sum(skill.tree.size for skill in skills if not skill.is_inside_another) > limits.ARCHIVE_BYTES:
        message = (
            f"{origin} is over the limit of {limits.format_size(limits.ARCHIVE_BYTES)} once its symlinks are replaced "
            "by copies"
        )
        raise IntegrityError(message, "ask its author for a smaller archive", code=ErrorCode.LIMIT)
    absent = find_absent_submodules(volume, origin.location, "install from the repository's git URL")
    unsearched = keep_outside_skills(absent, "", [skill.folder for skill in skills])
    return _ArchiveSkills(mark_incomplete_skills(skills, absent), unsearched)


def _mark_unsafe_entries(skill: SourceSkill, archive: Unpacked, origin: Origin) -> SourceSkill:
    """Return the skill, marked with a problem if a link in it leaves the archive or a name can't be decoded."""
    faults = skill.contents.faults if skill.contents else {}
    for path, fault in faults.items():
        if fault.reason.endswith(BadLinkError.LEAVES):
            message = f"{origin} is unsafe: {paths.join(skill.folder, path)} is a link that leaves the archive"
            return replace(skill, problem=IntegrityError(message, "ask its author to store a plain file"))
    if not archive.garbled:
        return skill
    for path in (paths.join(skill.folder, each) for each in (*skill.tree, *faults)):
        if any(name in archive.garbled for name in path.split("/")):
            message = f"{origin} doesn't say which encoding its names are in, so {path} can't be given its right name"
            return replace(skill, problem=SkillkitError(message, _ENCODING_HINT, code=ErrorCode.BAD_FILE))
    return skill


def _load_packed_skill(skill_id: str, tree: Tree) -> SourceSkill:
    name = ids.extract_name(skill_id)
    return make_loaded_skill(
        ids.extract_category(skill_id), name, name, read_contents(ListedVolume.from_tree(tree), "")
    )
