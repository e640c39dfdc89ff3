"""Tracing a skill to its source and its base."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.base.versions import Range
from skillkit.install.adopt.base import BaseSearch, Doubt, TracedBase, VersionComparer
from skillkit.install.adopt.copies import SkillToAdopt, Variant, group_by_content
from skillkit.install.original import make_inspecting_fetcher, parse_first_source
from skillkit.project.adoption import Certainty
from skillkit.project.installers.folders import AgentSkillFolder
from skillkit.project.installers.record import InstallerRecord, Reading
from skillkit.project.origin import Origin
from skillkit.project.project import Project, find_root
from skillkit.skill.first_source import FirstSource
from skillkit.sources.address import Address, format_stored_path
from skillkit.sources.fetcher import Fetcher, keep_absolute_if_declared
from skillkit.sources.parse_address import parse_address
from skillkit.sources.source import Snapshot
from skillkit.sources.tags import parse_tag
from skillkit.sources.trust import find_local_path


@dataclass(frozen=True, slots=True)
class TracedSkill:
    """A folder whose base was found.

    Updates will follow `origin` and `range`. `others` are folders with the same name but other content.
    """

    variant: Variant
    base: TracedBase
    origin: Origin
    range: str | None = None
    others: Sequence[AgentSkillFolder] = ()


def trace_skill(fetcher: Fetcher, wanted: SkillToAdopt, reading: Reading, source: Snapshot | None) -> TracedSkill:
    """Choose which of a skill's folders to adopt, and find its base.

    `source` is the source that the user named, which is used instead of the one in any record.
    """
    traced = [_trace_variant(fetcher, variant, source) for variant in group_by_content(wanted, reading)]
    # A record may give only a name, which one of the user's own skills may share. So drop the folders that don't
    # resemble the source's skill.
    traced = [each for each in traced if VersionComparer(each.variant.tree).is_plausible(each.base.installed)] or traced
    edited = [each for each in traced if each.base.edits]
    # If one copy was edited and the rest are as they were installed, the edited copy is the one to adopt.
    if len(traced) > 1 and (len(edited) != 1 or len({each.base.candidate.skill.tree.digest for each in traced}) > 1):
        shown = [fetcher.project.show(each.variant.folder.path) for each in traced]
        message = f"{join_truncated(shown)} have the same name but different files, so none of them was adopted"
        hint = Hint("name the one to adopt: ", Command("adopt", shown[0]))
        raise SkillkitError(message, hint, code=ErrorCode.AMBIGUOUS)
    chosen = (edited or traced)[0]
    same = (chosen.variant.folder, *chosen.variant.copies)
    return replace(chosen, others=[folder for folder in wanted.folders if folder not in same])


def _trace_variant(fetcher: Fetcher, variant: Variant, source: Snapshot | None) -> TracedSkill:
    record, name = variant.record, variant.folder.name
    command = Command("adopt", name, "--from", "SOURCE")
    if source:
        # The record's hashes still hold for a source that has moved, but its folder may not.
        hashes = replace(record, folder=None) if isinstance(record, InstallerRecord) else None
        base = BaseSearch(fetcher, source, variant, hashes, is_exact=False).find()
        if base.doubt and (first_source := base.candidate.skill.first_source):
            base = _look_behind_mirror(fetcher, variant, hashes, base, first_source)
        return TracedSkill(variant, base, source.origin)
    if record is None:
        message = f"no other installer has recorded where {fetcher.project.show(variant.folder.path)} came from"
        raise SkillkitError(message, Hint("say where it is from: ", command))
    if isinstance(record, SkillkitError):
        raise record
    try:
        return _trace_record(fetcher, variant, record)
    except UsageError as error:  # The source came from the record, so it is not the user's mistake.
        message = f"the source that `{record.tool.name}` recorded for {name} can't be used: {error.message}"
        raise SkillkitError(message, Hint("say where it is from: ", command), code=ErrorCode.DAMAGED_FILE) from None
    except SourceError as error:
        # The usual hint is to retype the source, but the user didn't type this one.
        if error.code is ErrorCode.NOT_FOUND:
            error.hint = Hint("say where it is now: ", command)
        raise


def _look_behind_mirror(
    fetcher: Fetcher, variant: Variant, record: InstallerRecord | None, in_mirror: TracedBase, first_source: FirstSource
) -> TracedBase:
    """Return the better of two bases: the one found in a mirror, or one in the source that the mirror installed from.

    A skill that was copied from that first source lacks the mirror's changes. With the mirror's version as its base,
    the user would seem to have undone those changes.
    """
    reader, mirrored = make_inspecting_fetcher(fetcher), in_mirror.candidate.skill
    try:
        snapshot = reader.reopen(
            _locate_first_source(fetcher.project, first_source, in_mirror.candidate.snapshot.origin)
        )
        original = BaseSearch(reader, snapshot, variant, record, is_exact=False).find()
    except SkillkitError:
        return in_mirror.with_doubt(Doubt.FIRST_SOURCE_UNREAD) if first_source.is_patched else in_mirror
    skill, measure = original.candidate.skill, VersionComparer(variant.tree).measure_distance
    is_worse = original.adoption.certainty is Certainty.UNKNOWN or (
        original.doubt and measure(original.installed) > measure(in_mirror.installed)
    )
    if is_worse or skill.name != mirrored.name or skill.tree.digest == mirrored.tree.digest:
        return in_mirror
    copied_from = FirstSource(first_source.kind, snapshot.origin.location, original.candidate.pin, skill.folder)
    # The skill keeps its place in the mirror, which updates come from, and only its files are the original's.
    skill = replace(mirrored, contents=skill.contents, header=skill.header, version=skill.version)
    return replace(
        original,
        candidate=replace(in_mirror.candidate, skill=skill),
        adoption=replace(original.adoption, copied_from=copied_from),
    )


def _locate_first_source(project: Project, first_source: FirstSource, mirror: Origin) -> Origin:
    """Return an origin for the source that a mirror installed a skill from, at the commit that the mirror installed."""
    origin, pin = parse_first_source(first_source)
    if origin.is_path:
        folder = find_local_path(mirror, project)
        if folder is None:
            raise SkillkitError(
                f"the mirror got the skill from {origin}, a folder that can't be reached from here",
                "adopt the skill from that folder",
            )
        # The path is relative to the mirror's root.
        path = paths.resolve((find_root(folder) or folder) / origin.location)
        origin = replace(origin, location=format_stored_path(path, project))
    return replace(origin, ref=pin) if origin.is_repository else origin


def _trace_record(fetcher: Fetcher, variant: Variant, record: InstallerRecord) -> TracedSkill:
    snapshot, is_exact = _open_as_installed(fetcher, record)
    base = BaseSearch(fetcher, snapshot, variant, record, is_exact=is_exact).find()
    if not record.installed_ref:
        return TracedSkill(variant, base, snapshot.origin)
    # A range can only follow releases whose tags are versions.
    version_range = record.range if record.is_commit or parse_tag(record.installed_ref) else None
    Range.parse(version_range)  # This raises if the recorded range is invalid.
    return TracedSkill(variant, base, replace(snapshot.origin, ref=record.ref), version_range)


def _open_as_installed(fetcher: Fetcher, record: InstallerRecord) -> tuple[Snapshot, bool]:
    """Open the source at the ref that the skill was installed from, or else at the ref that updates follow.

    Also return whether the snapshot is the exact commit that was installed.
    """
    if record.installed_ref:
        try:
            snapshot = fetcher.open(_make_address(fetcher, record, record.installed_ref))
            if snapshot.skills:  # Listing the skills fetches the commit, and so shows whether it still exists.
                return snapshot, record.is_commit
        except SourceError as error:
            if error.code is not ErrorCode.NOT_FOUND:
                raise
    return fetcher.open(_make_address(fetcher, record, record.ref)), False


def _make_address(fetcher: Fetcher, record: InstallerRecord, ref: str | None) -> Address:
    """Return the address of the recorded source at `ref`."""
    project = fetcher.project
    address = parse_address(record.source + (f"#{ref}" if ref else ""), project, start=project.root)
    address = keep_absolute_if_declared(project, address)
    if record.folder and address.is_exact and not address.origin.path:
        try:
            fetcher.admit(address.origin)
        except SkillkitError:  # The policy may allow only a folder of the repository.
            return replace(address, origin=replace(address.origin, path=record.folder))
    return address
