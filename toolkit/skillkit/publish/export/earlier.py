"""What the earlier export wrote. Any two branches that each export conflict in git, and then both sides count."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from skillkit.base.markers import has_markers, marked_sides
from skillkit.base.symlinks import is_link
from skillkit.base.tree import File, FileHash
from skillkit.skill.export_record import ExportRecord, parse_export_records


def earlier_export(folder: Path, data: bytes | None, shown: str) -> ExportRecord:
    """`data` is the record in `folder`, if it has one."""
    if data is None:
        return ExportRecord()
    sides = parse_export_records(data, shown)
    if len(sides) == 1:
        return sides[0]
    ours, theirs = sides
    skills = {
        place: _hashes(folder / place, [side.skills.get(place, {}) for side in sides])
        for place in {*ours.skills, *theirs.skills}
    }
    manifests = _hashes(folder, [ours.manifests, theirs.manifests])
    return ExportRecord(ours.name, {**theirs.plugins, **ours.plugins}, manifests, skills)


def _hashes(folder: Path, sides: Sequence[Mapping[str, FileHash]]) -> dict[str, FileHash]:
    paths = {path for side in sides for path in side}
    return {path: _hash_of(folder / path, [side[path] for side in sides if path in side]) for path in paths}


def _hash_of(path: Path, recorded: Sequence[FileHash]) -> FileHash:
    """The file's own hash if it holds only what the sides exported. Otherwise ours, so that it counts as edited."""
    if is_link(path) or not path.is_file():
        return recorded[0]
    data = path.read_bytes()

    def was_exported(content: bytes) -> bool:
        return any(each.same_content(File.of(content)) for each in recorded)

    if was_exported(data) or (has_markers(data) and all(map(was_exported, marked_sides(data)))):
        return File.of(data, executable=recorded[0].executable).hash
    return recorded[0]
