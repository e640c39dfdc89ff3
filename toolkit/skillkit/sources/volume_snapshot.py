"""The skills in a volume: what folders, archives, git commits and the built-in skills have in common."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from skillkit.base import limits, paths
from skillkit.base.cached import cached_property
from skillkit.base.diff import find_drift
from skillkit.base.errors import IntegrityError, SkillkitError, SourceError
from skillkit.base.progress import track
from skillkit.base.tree import File, Tree
from skillkit.base.volume import BadLinkError, EntryKind, Volume
from skillkit.formats.index import Skipped
from skillkit.project.lock import LOCK_FILE, LockEntry, parse_lock
from skillkit.project.origin import Origin
from skillkit.project.settings import SETTINGS_FILE, parse_settings
from skillkit.skill import ids
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.discovery import FoundSkill, derive_category, discover, discover_inside
from skillkit.skill.document import SKILL_MD, Document, make_misnamed_document, parse_document
from skillkit.skill.export_record import EXPORT_RECORD, ExportRecord, parse_export_record
from skillkit.sources.skill import SourceSkill, choose_skill_name, describe_skill, make_loaded_skill
from skillkit.sources.source import SkillCheck, Snapshot

_USUAL_START = rb"---\r?\nname: ([a-z0-9-]+)\r?\n[a-z-]"


class VolumeSnapshot(Snapshot):
    """The skills at or below the origin's folder. `root_name` serves as the folder name of a skill at the root."""

    def __init__(
        self, origin: Origin, version_range: str | None, volume: Volume, root_name: str, pin: str | None = None
    ) -> None:
        super().__init__(origin, version_range, pin)
        self._volume = volume
        self._root_name = root_name
        self._loaded: dict[str, SourceSkill] = {}
        self._records = _MirrorRecords(volume)

    def describe(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return [
            describe_skill(skill.id, skill.folder, self._read_document(self._found[skill.folder])) for skill in skills
        ]

    def load(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        self._load_missing(skill.folder for skill in skills)
        return [self._mark_if_inside_another(self._loaded[skill.folder]) for skill in skills]

    def preload(self, check: SkillCheck | None = None) -> None:
        """Load every skill now, so that listing them doesn't have to read each SKILL.md a second time."""
        self._load_missing(folder for folder, found in self._found.items() if not found.is_inside_another)

    def _list(self) -> list[SourceSkill]:
        listed = (self._loaded.get(folder) or self._list_one(found) for folder, found in self._found.items())
        skills = list(map(self._mark_if_inside_another, listed))
        # A skill inside another is often a duplicate or a test's sample, so it never competes for a name.
        taken = {skill.name for skill in skills if not skill.is_inside_another}
        return [skill for skill in skills if not (skill.is_inside_another and skill.name in taken)]

    def _mark_if_inside_another(self, skill: SourceSkill) -> SourceSkill:
        return replace(skill, is_inside_another=True) if self._found[skill.folder].is_inside_another else skill

    @cached_property
    def _found(self) -> dict[str, FoundSkill]:
        unsearched: dict[str, str] = {}
        skills = discover(self._volume, [self.origin.path], skipped=unsearched)
        if skills and skills[0].folder == self.origin.path:
            skills += discover_inside(self._volume, skills[0])
        self.skipped = [
            Skipped(path, f"{path} in {self.origin} was not searched: {why}") for path, why in unsearched.items()
        ]
        return {found.folder: found for found in skills}

    def _list_one(self, found: FoundSkill) -> SourceSkill:
        """Return a skill with only its id, its folder and its earlier names.

        YAML is not parsed in the usual case, where the frontmatter starts with a `name` that matches the folder and has
        no `renamed-from`.
        """
        category, folder_name = self._derive_category(found.folder), self._get_folder_name(found)
        file = self._read_skill_md(found)
        head = file.read_head(limits.YAML_BYTES) if file else b""
        start = re.match(_USUAL_START, head)
        is_usual = start and start[1].decode() == folder_name and ids.is_valid_name(folder_name)
        if is_usual and b"renamed-from" not in head:
            return SourceSkill(paths.join(category, folder_name), found.folder)
        document = parse_document(file) if file else Document()
        skill_id = paths.join(category, choose_skill_name(folder_name, document))
        return SourceSkill(skill_id, found.folder, renamed_from=document.renamed_from)

    def _get_folder_name(self, found: FoundSkill) -> str:
        return found.folder.rpartition("/")[2] or self._root_name

    def _read_document(self, found: FoundSkill) -> Document:
        file = self._read_skill_md(found)
        return parse_document(file) if file else Document()

    def _read_skill_md(self, found: FoundSkill) -> File | None:
        """Return the skill's SKILL.md, or None if it can't be read. Loading the skill reports the reason."""
        if found.file_name != SKILL_MD:
            return None
        path = paths.join(found.real_folder, SKILL_MD)
        try:
            if found.is_link:
                path, kind = self._volume.follow(path)
                if kind is not EntryKind.FILE:
                    return None
            return self._volume.read(path)
        except (SourceError, IntegrityError):
            raise
        except (SkillkitError, BadLinkError, PermissionError):
            return None

    def _load_missing(self, folders: Iterable[str]) -> None:
        if wanted := [self._found[folder] for folder in folders if folder not in self._loaded]:
            self._loaded |= {skill.folder: skill for skill in self._load_all(wanted)}

    def _load_all(self, wanted: Sequence[FoundSkill]) -> list[SourceSkill]:
        return [self._load_one(found) for found in track(wanted, "Reading")]

    def _load_one(self, found: FoundSkill) -> SourceSkill:
        return self._make_skill(found, self._try_to_read(found))

    def _try_to_read(self, found: FoundSkill) -> Contents | SkillkitError:
        """Return the skill's files, or the error that kept them from being read. A misnamed skill gets no files."""
        try:
            return self._read_contents(found) if found.file_name == SKILL_MD else Contents(Tree())
        except (SourceError, IntegrityError):
            raise  # The whole source has failed, and not just this skill.
        except SkillkitError as error:
            return error

    def _make_skill(self, found: FoundSkill, contents: Contents | SkillkitError) -> SourceSkill:
        if isinstance(contents, SkillkitError):
            return replace(self._list_one(found), problem=contents)
        category, folder_name = self._derive_category(found.folder), self._get_folder_name(found)
        if found.file_name != SKILL_MD:
            misnamed = make_misnamed_document(found.file_name)
            return make_loaded_skill(category, folder_name, found.folder, contents, misnamed)
        skill = make_loaded_skill(category, folder_name, found.folder, contents)
        if skill.license:
            from skillkit.skill.licence import identify_outside_licence

            if licence := identify_outside_licence(skill.license, skill.tree, self._volume, found.real_folder):
                skill = replace(skill, outside_licence=licence)
        return self._records.add_recorded_facts(skill, found.real_folder)

    def _read_contents(self, found: FoundSkill) -> Contents:
        return read_contents(self._volume, found.real_folder, exclude=found.exclude)

    def _derive_category(self, folder: str) -> str:
        return derive_category(folder, self._configured_folders)

    @cached_property
    def _configured_folders(self) -> list[str]:
        """A list with the `skills-dir` that the source's own settings name, or an empty list.

        A skill's category is made only of the folders below that folder.
        """
        if self._volume.list_entries("").get(SETTINGS_FILE) is not EntryKind.FILE:
            return []
        data = self._volume.read(SETTINGS_FILE).read_head(limits.MIB)
        try:
            folder = parse_settings(data).skills_dir
        except SkillkitError:
            return []
        return [folder] if folder else []


class _MirrorRecords:
    """The locks and export records in a source, which say where the skills that it installed itself came from."""

    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self._by_folder: dict[str, tuple[dict[str, LockEntry], ExportRecord]] = {}

    def add_recorded_facts(self, skill: SourceSkill, folder: str) -> SourceSkill:
        """Return the skill with the first source and licence that a lock or export record in a parent folder gives.

        The recorded licence replaces any that was found at the mirror's root, since that one doesn't cover the skills
        that the mirror installed.
        """
        for root in (*paths.list_parents(folder), ""):
            if root not in self._by_folder:
                self._by_folder[root] = self._read_records(root)
            lock, export = self._by_folder[root]
            inside = folder.removeprefix(root).removeprefix("/")
            if first_source := export.first_sources.get(inside):
                return replace(skill, first_source=first_source, outside_licence=export.outside_licences.get(inside))
            if licence := export.outside_licences.get(inside):
                return replace(skill, outside_licence=licence)
            # A lock has skills by id, which is their path from some skills folder.
            for skill_id in (inside.removeprefix(f"{home}/") for home in paths.list_parents(inside)):
                if entry := lock.get(skill_id):
                    first_source = entry.describe_first_source(is_patched=bool(find_drift(entry.files, skill.tree)))
                    return replace(skill, first_source=first_source, outside_licence=entry.outside_licence)
        return skill

    def _read_records(self, folder: str) -> tuple[dict[str, LockEntry], ExportRecord]:
        """Return the folder's lock and export record. A damaged one counts as empty, since installing needs neither."""
        lock: dict[str, LockEntry] = {}
        export = ExportRecord()
        entries: Mapping[str, EntryKind] = {}
        with suppress(PermissionError, SkillkitError):
            entries = self._volume.list_entries(folder)
            if entries.get(EXPORT_RECORD) is EntryKind.FILE:
                export = parse_export_record(self._volume.read(paths.join(folder, EXPORT_RECORD)).read(), EXPORT_RECORD)
        with suppress(PermissionError, SkillkitError):
            if entries.get(LOCK_FILE) is EntryKind.FILE:
                lock = parse_lock(self._volume.read(paths.join(folder, LOCK_FILE)).read())
        return lock, export
