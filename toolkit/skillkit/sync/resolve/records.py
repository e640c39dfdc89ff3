"""Rebuilding the records in `.skillkit/` after a git merge. Most can't be combined, so one side's record is chosen."""

from pathlib import Path

from skillkit.base.credentials import strip_credentials
from skillkit.base.diff import find_changes
from skillkit.base.hints import Command, Hint
from skillkit.base.markers import has_markers, split_conflict_sides
from skillkit.base.tree import File
from skillkit.base.versions import is_lower
from skillkit.project import records
from skillkit.project.drift import read_in_place
from skillkit.project.imports import Import, ImportedFile, dump_imports, parse_imports
from skillkit.project.project import hash_policy
from skillkit.project.records import GenerationRecord, StandardsPin
from skillkit.project.skills import LocalSkill
from skillkit.sync.resolve.draft import ResolutionDraft, make_conflict_error
from skillkit.sync.resolve.sides import MergeSides


def rebuild_standards(draft: ResolutionDraft) -> None:
    """Rebuild the standards' pin and the copy of their policy, which must come from the same side."""
    project = draft.project
    if not (draft.is_conflicted(project.pin_path) or draft.is_conflicted(project.policy_path)):
        return
    pin = draft.parse_current(project.pin_path, records.parse_standards_pin) or _choose_newer_pin(draft)
    if pin is None:
        return
    draft.rebuild(project.pin_path, records.dump_standards_pin(pin), f"the standards at {pin.version}")

    on_disk = project.read(project.policy_path) or b""
    committed = draft.git.read_sides(project.policy_path)
    texts = [on_disk, committed.ours or b"", committed.theirs or b"", *split_conflict_sides(on_disk)]
    policy = next((text for text in texts if hash_policy(text) == pin.policy), None)
    if policy is None:
        shown = project.show(project.policy_path)
        message = f"on neither side of the merge does {shown} match the policy of the standards {pin}"
        hint = Hint(Command("template", "update"), " fetches it again")
        draft.report_conflict(project.policy_path, make_conflict_error(message, hint))
    else:
        draft.rebuild(project.policy_path, policy, f"the policy at {pin.version}")


def _choose_newer_pin(draft: ResolutionDraft) -> StandardsPin | None:
    """Choose between the two sides' pins of the standards.

    A pin of the standards that the settings name is preferred, then the one with the higher tag, and then our side's.
    """
    sides = draft.read_sides(draft.project.pin_path, records.parse_standards_pin)
    pins = [pin for pin in (sides.ours, sides.theirs) if pin]
    if wanted := draft.project.settings.standards:
        pins = [pin for pin in pins if pin.requested == strip_credentials(wanted.source)] or pins
    if not pins:
        return None
    if pins[0].pin != pins[-1].pin and not (pins[0].tag and pins[-1].tag):
        problem = "the two sides pinned different commits of the standards, and HEAD's commit was kept; "
        draft.plan.warnings.append(Hint(problem, Command("sync"), " updates the standards"))
    return pins[-1] if is_lower(pins[0].tag, pins[-1].tag) else pins[0]


def list_conflicted_records(draft: ResolutionDraft, folder: Path) -> list[Path]:
    paths = {*folder.glob("*.json"), *(path for path in draft.git.unmerged if path.parent == folder)}
    return sorted(filter(draft.is_conflicted, paths))


def rebuild_generated(draft: ResolutionDraft, path: Path) -> None:
    """Resolve a conflict in the record of how a skill was generated, by choosing one side's record.

    The next `template update` merges from the template's output that the record holds. So the chosen record should be
    the one that goes with the skill's files on disk.
    """
    skill = next((skill for skill in draft.project.skills if skill.name == path.stem), None)
    if skill is None:
        draft.rebuild(path, None, "its skill is gone")
        return
    current = draft.parse_current(path, records.parse_generated)
    sides = draft.read_sides(path, records.parse_generated)
    options = [record for record in (sides.ours, sides.theirs) if record]
    if not options:
        return
    # A record that is neither side's comes from an update that the user has made since the merge stopped.
    record = current if current and current not in options else _choose_record_by_files(draft, skill, options)
    draft.rebuild(path, records.dump_generated(record), f"the template {record.template} at {record.template_version}")


def _choose_record_by_files(
    draft: ResolutionDraft, skill: LocalSkill, options: list[GenerationRecord]
) -> GenerationRecord:
    """Return the generation record from the side of the git merge whose files are on disk.

    If the files don't show which side that is, return the record with the older template.
    """
    first, last = options[0], options[-1]
    disputed = find_changes(first.render, last.render)
    tree = read_in_place(skill.folder, {**first.render, **last.render}).tree
    revisions = draft.git.revisions
    for record, revision in zip(options, (revisions.ours, revisions.theirs), strict=False):
        committed = {path: draft.git.read(revision, skill.folder / path) for path in disputed}
        if all(
            _normalize_line_ends(tree[path].read() if path in tree else None) == _normalize_line_ends(data)
            for path, data in committed.items()
        ):
            return record
    # From the older render, the next update brings whatever of the newer one is still missing.
    draft.plan.warnings.append(
        Hint(f"both sides updated {skill.id} from its template; run ", Command("template", "update"), " to finish")
    )
    return last if is_lower(last.template_version, first.template_version) else first


def _normalize_line_ends(data: bytes | None) -> bytes | None:
    return data and data.replace(b"\r\n", b"\n")


def rebuild_imports(draft: ResolutionDraft, path: Path) -> None:
    """Merge the two sides' records of a skill's imported documentation, import by import and page by page."""
    skill = next((skill for skill in draft.project.skills if skill.name == path.stem), None)
    if skill is None:
        draft.rebuild(path, None, "its skill is gone")
        return
    sides = draft.read_sides(path, parse_imports).map(lambda imports: imports or {})
    merged = {}
    for place in {*sides.ours, *sides.theirs}:
        versions = MergeSides(sides.base.get(place), sides.ours.get(place), sides.theirs.get(place))
        if record := _merge_import(skill, versions) if versions.ours and versions.theirs else versions.merged:
            merged[place] = record
    draft.rebuild(path, dump_imports(merged), "combined the imports of both sides")


def _merge_import(skill: LocalSkill, versions: MergeSides[Import | None]) -> Import | None:
    """Merge the two sides' records of one import.

    For each page, keep the version that the next refresh should use as its base.
    """
    pages = versions.map(lambda record: record.files if record else {})
    files = {}
    for place in {*pages.ours, *pages.theirs}:
        page = MergeSides(pages.base.get(place), pages.ours.get(place), pages.theirs.get(place))
        if file := _choose_imported_version(skill, place, page) if page.is_contested else page.merged:
            files[place] = file
    settings = versions.map(lambda record: record and record._replace(files={})).merged
    return settings and settings._replace(files=files)


def _choose_imported_version(
    skill: LocalSkill, place: str, versions: MergeSides[ImportedFile | None]
) -> ImportedFile | None:
    """Choose between the two sides' records of an imported page, by returning the one that matches the page on disk.

    If neither matches, return a record without content, so that the next refresh reports a conflict and doesn't guess.
    """
    options = [file for file in (versions.ours, versions.theirs) if file]
    if not (skill.folder / place).is_file():
        return options[0] if len(options) == 2 else None
    on_disk = File.from_bytes((skill.folder / place).read_bytes())
    unknown = options[0]._replace(sha256="", packed=None)
    return next((file for file in options if file.hash.has_same_content(on_disk)), unknown)


def rebuild_publisher_id(draft: ResolutionDraft) -> None:
    """Resolve a conflict in the id under which the project publishes to catalogues, by keeping HEAD's id."""
    path = draft.project.publisher_path
    data = draft.project.read(path)
    if data and has_markers(data):
        ours, _ = split_conflict_sides(data)
        draft.rebuild(path, ours, "HEAD's id")
        draft.plan.warnings.append(
            "the two sides had different publisher ids, and HEAD's was kept; "
            "to publish the skills that the other side published, add --take-over"
        )
