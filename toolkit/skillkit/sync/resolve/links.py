"""Rebuilding `links.json` and the copies' marker files after a git merge, and making any links that are missing."""

from functools import partial
from pathlib import Path

from skillkit.base.diff import find_drift
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import File
from skillkit.project import records
from skillkit.project.drift import read_in_place
from skillkit.project.skills import LocalSkill, group_by_name
from skillkit.skill import ids
from skillkit.skill.exclusions import COPY_MARKER
from skillkit.sync.resolve.draft import ResolutionDraft
from skillkit.sync.resolve.sides import MergeSides
from skillkit.transaction.links.copies import is_copy, read_files_to_copy
from skillkit.transaction.links.link_planner import LinkPlanner, add_copy_marker
from skillkit.transaction.plan import Action, Outcome, Plan, replace_folder

_DETAIL = "combined the links of both sides"


def rebuild_links_file(draft: ResolutionDraft) -> None:
    """Rebuild `links.json` with the links of both sides, unless the user has settled it already."""
    path = draft.project.links_path
    if not draft.is_conflicted(path):
        return
    parse = partial(records.parse_links, parse_path=draft.project.parse_link_path)
    current = draft.parse_current(path, parse)
    sides = draft.read_sides(path, parse).map(lambda links: links or {})
    if current is None or current in (sides.ours, sides.theirs):
        places = {*sides.ours, *sides.theirs}
        targets = {
            place: MergeSides(sides.base.get(place), sides.ours.get(place), sides.theirs.get(place)) for place in places
        }
        current = {place: target for place, each in targets.items() if (target := _merge_link_target(each))}
    _rebuild_with_links(draft, current)


def _merge_link_target(targets: MergeSides[str | None]) -> str | None:
    """Return the target to record for one link, or None to forget the link.

    A link that one side dropped and the other changed stays on record, so that `relink` can correct it.
    """
    return (targets.ours or targets.theirs) if targets.is_contested else targets.merged


def relink(draft: ResolutionDraft) -> None:
    """Make the links and copies that the merged project needs. Call this once no skill has a conflict.

    Some links may be missing, since one side may have chosen an agent while the other installed a skill.
    """
    project = draft.project
    links = dict(project.links)
    conflicted = {place for place in links if _is_conflicted_copy(draft, project.root / place)}
    skills = group_by_name(project.skills)
    for place in sorted(conflicted):
        if named := skills.get(ids.extract_name(place)):
            _rebuild_copy(draft, named[0], place, links[place])
    for change in LinkPlanner(project, Plan(), project.settings).list_changes():
        outcome = change.outcome
        if change.path in conflicted:
            continue
        if outcome and outcome.error:
            draft.plan.warnings.append(Hint(f"{outcome.error.message}; ", outcome.error.hint))
            continue
        draft.plan.steps += change.steps
        if outcome and change.steps:
            draft.files[project.root / change.path] = outcome
        links.pop(change.path, None)
        links |= {change.path: change.target} if change.target else {}
    if links != project.links:
        _rebuild_with_links(draft, links)


def _rebuild_with_links(draft: ResolutionDraft, links: dict[str, str]) -> None:
    draft.rebuild(draft.project.links_path, records.dump_links(links) if links else None, _DETAIL)


def _is_conflicted_copy(draft: ResolutionDraft, folder: Path) -> bool:
    """Return whether a folder is a copy whose marker file is in conflict or can't be read.

    git merges that file line by line, so it may be damaged even without a conflict.
    """
    marker = folder / COPY_MARKER
    return is_copy(folder) and (
        draft.is_conflicted(marker) or draft.parse_current(marker, records.parse_copy_marker) is None
    )


def _rebuild_copy(draft: ResolutionDraft, skill: LocalSkill, place: str, target: str) -> None:
    """Rebuild a conflicted copy from its skill.

    If one side edited the copy, only its marker file is rebuilt, so that `status` shows the edit.
    """
    project = draft.project
    folder = project.root / place
    markers = draft.read_sides(folder / COPY_MARKER, records.parse_copy_marker)
    copied = {path: each for side in (markers.ours, markers.theirs) if side for path, each in side.hashes.items()}
    old = read_in_place(folder, {*copied, COPY_MARKER})
    tree = read_files_to_copy(project, skill, copied)
    fresh = add_copy_marker(tree, target)
    if not find_drift(fresh.get_hashes(), old.tree):
        return

    revisions = draft.git.revisions
    was_edited = not old.tree.keys() <= {*copied, *fresh} or not all(
        _was_unedited(draft, revision, folder, marker)
        for revision, marker in ((revisions.ours, markers.ours), (revisions.theirs, markers.theirs))
        if marker
    )
    if was_edited:
        draft.rebuild(folder / COPY_MARKER, fresh[COPY_MARKER].read(), "the copy's edits are kept")
        draft.plan.warnings.append(Hint(f"the copy {place} was edited; ", Command("diff"), " shows how"))
        return
    differs = bool(find_drift(tree.get_hashes(), old.tree.without([COPY_MARKER])))
    draft.plan.steps.append(replace_folder(folder, old, fresh, backup=differs))
    draft.files[folder] = Outcome(skill.id, Action.COPIED, project.show(folder))


def _was_unedited(draft: ResolutionDraft, revision: str, folder: Path, marker: records.CopyMarker) -> bool:
    """Return whether a copy was unedited at `revision`, which means that its files there match `marker`."""
    committed = ((file_hash, draft.git.read(revision, folder / path)) for path, file_hash in marker.hashes.items())
    return all(data is not None and file_hash.has_same_content(File.from_bytes(data)) for file_hash, data in committed)
