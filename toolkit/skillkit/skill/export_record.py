"""The record that `export` leaves in its folder, which lists the files that it wrote there."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import field

from skillkit.base import jsonfile, paths
from skillkit.base.errors import SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.jsonfile import expect
from skillkit.base.markers import has_markers, split_conflict_sides
from skillkit.base.tree import FileHash
from skillkit.base.volume import EntryKind, Volume
from skillkit.skill import ids
from skillkit.skill.first_source import FirstSource

EXPORT_RECORD = ".skillkit-export.json"
FORMAT_VERSION = 1

_SKILL_FOLDER = r"(plugins/[^/]+/)?skills/[^/]+"


@frozen
class ExportRecord:
    """What an export wrote. Paths are relative to the export's folder.

    `plugins` has each plugin's `source` in the marketplace, and `skills` has the files in each skill's folder.
    `first_sources` says, by folder, where the skills that the project had installed came from. `outside_licences` has,
    by folder, the licence of each skill whose `license` points to a file that was not exported with it.
    """

    name: str | None = None
    plugins: Mapping[str, str] = field(default_factory=dict)
    manifests: Mapping[str, FileHash] = field(default_factory=dict)
    skills: Mapping[str, Mapping[str, FileHash]] = field(default_factory=dict)
    first_sources: Mapping[str, FirstSource] = field(default_factory=dict)
    outside_licences: Mapping[str, str] = field(default_factory=dict)


def dump_export_record(record: ExportRecord) -> bytes:
    first_sources = {folder: source.to_json() for folder, source in record.first_sources.items()}
    return jsonfile.dump(
        {
            "version": FORMAT_VERSION,
            "name": record.name,
            "plugins": dict(record.plugins),
            "manifests": jsonfile.hashes_to_json(record.manifests),
            "skills": {folder: jsonfile.hashes_to_json(files) for folder, files in record.skills.items()},
        }
        | jsonfile.drop_empty({"first-sources": first_sources, "licenses": dict(record.outside_licences)})
    )


def parse_export_record(data: bytes, shown: str) -> ExportRecord:
    hint = "restore the exported files from git, or delete them together with this file; then export again"
    with jsonfile.read_versioned(data, shown, version=FORMAT_VERSION, hint=hint) as document:
        name = expect(document.get("name"), str, "name")
        if not ids.is_valid_name(name):
            raise ValueError(f"{name!r} is not a valid name")
        plugins, skills = (expect(document.get(key), dict, key) for key in ("plugins", "skills"))
        first_sources = expect(document.get("first-sources", {}), dict, "first-sources")
        licences = expect(document.get("licenses", {}), dict, "licenses")
        return ExportRecord(
            name,
            {plugin: expect(source, str, "a plugin's source") for plugin, source in plugins.items()},
            jsonfile.hashes_from_json(document.get("manifests")),
            {_validate_skill_folder(folder): jsonfile.hashes_from_json(files) for folder, files in skills.items()},
            {folder: FirstSource.from_json(source) for folder, source in first_sources.items()},
            {folder: expect(licence, str, "a skill's license") for folder, licence in licences.items()},
        )


def parse_export_records(data: bytes, shown: str) -> list[ExportRecord]:
    """Parse an export's record, and return it in a list of one.

    If the file has git's conflict markers, the list has the records of both sides.
    """
    return [parse_export_record(side, shown) for side in (split_conflict_sides(data) if has_markers(data) else [data])]


def _validate_skill_folder(path: str) -> str:
    if not re.fullmatch(_SKILL_FOLDER, jsonfile.read_safe_path(path)):
        raise ValueError(f"{path!r} is not a place where an export puts a skill")
    return path


def find_exported_skills(volume: Volume, skill_folders: Collection[str]) -> set[str]:
    """Return those of the given skill folders that `export` wrote."""
    roots = {root for parent in set(map(ids.extract_category, skill_folders)) for root in _list_possible_roots(parent)}
    return {paths.join(root, folder) for root in roots for folder in _list_recorded_skills(volume, root)} & set(
        skill_folders
    )


def _list_possible_roots(parent: str) -> Iterator[str]:
    """Yield the folders that could hold the record for the skills in `parent`.

    An export has its skills in `skills/`, or with `--by-category` in `plugins/NAME/skills/`.
    """
    parts = parent.split("/")
    if parts[-1] == "skills":
        yield "/".join(parts[:-1])
        if parts[-3:-2] == ["plugins"]:
            yield "/".join(parts[:-3])


def _list_recorded_skills(volume: Volume, folder: str) -> Collection[str]:
    # If the record can't be read, its skills count as ordinary ones here. `export` reports the damage.
    with suppress(OSError, SkillkitError):
        if volume.list_entries(folder).get(EXPORT_RECORD) is EntryKind.FILE:
            path = paths.join(folder, EXPORT_RECORD)
            records = parse_export_records(volume.read(path).read(), path)
            return {place for record in records for place in record.skills}
    return ()
