"""Reporting the conflicts that the user has to resolve by hand.

An agent takes a skill's files as instructions, so skillkit never guesses how a conflict in them should be settled.
"""

from pathlib import Path

from skillkit.base import limits
from skillkit.base.hints import Command, Hint
from skillkit.base.markers import has_markers, has_more_markers, has_own_markers
from skillkit.base.symlinks import is_link
from skillkit.git.sparse import is_checked_out
from skillkit.project.drift import InstalledSkill, InstalledState, inspect_installed
from skillkit.project.lock import LOCK_FILE
from skillkit.project.project import find_root
from skillkit.skill.export_record import EXPORT_RECORD
from skillkit.sync.resolve.draft import RUN_AGAIN, ResolutionDraft, make_conflict_error

_BOTH_SIDES = {2, 3}  # The stages in which git keeps ours and theirs.
_MARKERS = ("has conflict markers", "edit it to keep the text that you want")


def is_unsettled(draft: ResolutionDraft, installed: InstalledSkill) -> bool:
    """Return whether any of an installed skill's files is still in conflict."""
    inside = draft.unmerged_by_folder.get(installed.folder, ())
    return bool(_list_files_with_markers(draft, installed)) or any(
        _explain_unsettled_file(draft, path) for path in inside
    )


def report_unsettled_files(draft: ResolutionDraft) -> None:
    """Report the files of skills, and skillkit's own files, that are still in conflict."""
    project = draft.project
    checked_out = (entry for entry in project.lock.values() if is_checked_out(project.get_folder(entry.id)))
    installed = [inspect_installed(project, entry) for entry in checked_out]
    folders = {*(each.folder for each in installed), *(skill.folder for skill in project.skills)}
    reasons = dict.fromkeys((path for each in installed for path in _list_files_with_markers(draft, each)), _MARKERS)
    links = {project.root / place for place in project.links}
    for path in draft.git.touched - draft.files.keys():
        is_link_or_copy = not links.isdisjoint((path, *path.parents))
        is_in_skill = not folders.isdisjoint(path.parents) or project.is_in_skills_folder(path)
        is_ours = is_in_skill or path == project.settings_path or path.is_relative_to(project.state_dir)
        if is_ours and not is_link_or_copy and (reason := _explain_unsettled_file(draft, path)):
            reasons[path] = reason
    for path, (cause, cure) in sorted(reasons.items()):
        error = make_conflict_error(f"{project.show(path)} {cause}", Hint(f"{cure}, and ", RUN_AGAIN))
        draft.report_conflict(path, error)


def report_nested_conflicts(draft: ResolutionDraft) -> None:
    """Report the conflicted files that belong to a nested project, where `resolve` must be run separately."""
    project = draft.project
    for path in draft.git.unmerged:
        is_record = path.name == LOCK_FILE or project.state_dir.name in path.relative_to(project.root).parts
        root = find_root(path.parent) if is_record and has_markers(project.read(path)) else None
        if root and root != project.root:
            hint = Hint("run ", Command("resolve").aim_at_project(root))
            draft.report_conflict(path, make_conflict_error(f"{project.show(path)} belongs to another project", hint))


def report_conflicted_exports(draft: ResolutionDraft) -> None:
    """Report the exports that are in conflict.

    `resolve` can't rebuild them, since it doesn't know the arguments that `export` was run with.
    """
    project = draft.project
    for path in draft.git.touched:
        if path.name == EXPORT_RECORD and has_markers(project.read(path)):
            shown = project.show(path.parent)
            hint = Hint("run ", Command("export", shown), " with its usual arguments, which rebuilds it")
            message = f"both sides of the merge changed the exported files in {shown}"
            draft.report_conflict(path, make_conflict_error(message, hint))


def _list_files_with_markers(draft: ResolutionDraft, installed: InstalledSkill) -> list[Path]:
    """Return a skill's edited files that have conflict markers.

    The files are read because git no longer lists them as conflicts once they are staged or committed. Markers in git's
    style are ignored if the file already had them in the merge's base, since they may be an example.
    """
    tree = installed.contents.tree
    edited = installed.changes.keys() & tree.keys() if installed.state is InstalledState.MODIFIED else ()
    heads = ((installed.folder / path, tree[path].read_head(limits.SKILL_MD_BYTES)) for path in edited)
    return [
        path
        for path, head in heads
        if has_markers(head) and (has_own_markers(head) or has_more_markers(head, draft.git.read_sides(path).base))
    ]


def _explain_unsettled_file(draft: ResolutionDraft, path: Path) -> tuple[str, str] | None:
    """Return what is wrong with a file and what to do about it, or None if the file is settled.

    A text file that both sides changed is settled once it has no markers, even if it isn't staged yet. A file that one
    side deleted or moved is settled only once it is deleted or staged.
    """
    if not (path.is_file() or is_link(path)):
        return None
    if path not in draft.git.unmerged:
        return _MARKERS if _has_new_markers(draft, path) else None
    if not draft.git.unmerged[path] >= _BOTH_SIDES:
        return "was changed on one side, and deleted or moved on the other", "delete it, or keep it with `git add`"
    data = b"\0" if is_link(path) else path.read_bytes()
    if has_markers(data):
        return _MARKERS
    if b"\0" in data:
        cure = "choose a side with `git checkout`, stage it with `git add`"
        return "was changed on both sides, and is not text", cure
    return None


def _has_new_markers(draft: ResolutionDraft, path: Path) -> bool:
    """Return whether the merge put conflict markers into a file.

    Markers that one side already had don't count, since they may be an example.
    """
    if is_link(path) or not has_markers(data := path.read_bytes()):
        return False
    sides = draft.git.read_sides(path)
    return has_more_markers(data, sides.ours, sides.theirs)
