"""The skills' own files that are still in conflict. An agent follows them, so only a person settles them."""

from pathlib import Path

from skillkit.base import limits
from skillkit.base.markers import has_markers
from skillkit.base.symlinks import is_link
from skillkit.project.drift import Installed, State, inspect
from skillkit.project.lock import LOCK_FILE
from skillkit.project.project import find_root
from skillkit.resolve.draft import RUN_AGAIN, Draft, needs_a_person

_BOTH_SIDES = {2, 3}  # The stages in which git keeps ours and theirs.
_MARKERS = ("has conflict markers", "edit it to say what you mean")


def is_unsettled(draft: Draft, installed: Installed) -> bool:
    inside = (path for path in draft.git.unmerged if path.is_relative_to(installed.folder))
    return bool(_marked_files(installed)) or any(_why_unsettled(draft, path) for path in inside)


def name_unsettled_files(draft: Draft) -> None:
    project = draft.project
    installed = [inspect(project, entry) for entry in project.lock.values()]
    folders = {*(each.folder for each in installed), *(skill.folder for skill in project.skills)}
    reasons = dict.fromkeys((path for each in installed for path in _marked_files(each)), _MARKERS)
    for path in draft.git.unmerged.keys() - draft.files.keys():
        is_link_or_copy = any(path.is_relative_to(project.root / place) for place in project.links)
        is_in_skill = not folders.isdisjoint(path.parents) or project.is_in_skills_folder(path)
        if is_in_skill and not is_link_or_copy and (reason := _why_unsettled(draft, path)):
            reasons[path] = reason
    for path, (cause, cure) in sorted(reasons.items()):
        draft.leave(path, needs_a_person(f"{project.show(path)} {cause}", f"{cure}, and {RUN_AGAIN}"))


def name_nested_projects(draft: Draft) -> None:
    project = draft.project
    for path in draft.git.unmerged:
        is_record = path.name == LOCK_FILE or project.state_dir.name in path.relative_to(project.root).parts
        root = find_root(path.parent) if is_record and has_markers(project.read(path)) else None
        if root and root != project.root:
            hint = f"run `skillkit resolve` in {project.show(root)}"
            draft.leave(path, needs_a_person(f"{project.show(path)} belongs to another project", hint))


def _marked_files(installed: Installed) -> list[Path]:
    """These may have been staged or committed, and then git no longer knows that they are in conflict."""
    tree = installed.contents.tree
    edited = installed.changes.keys() & tree.keys() if installed.state is State.MODIFIED else ()
    return [installed.folder / path for path in edited if has_markers(tree[path].head(limits.SKILL_MD_BYTES))]


def _why_unsettled(draft: Draft, path: Path) -> tuple[str, str] | None:
    """The cause and the cure. A text file without markers was settled, though the user may not have staged it yet."""
    if not (path.is_file() or is_link(path)):
        return None
    if not draft.git.unmerged[path] >= _BOTH_SIDES:
        return "was changed on one side, and deleted or moved on the other", "delete it, or keep it with `git add`"
    data = b"\0" if is_link(path) else path.read_bytes()
    if has_markers(data):
        return _MARKERS
    if b"\0" in data:
        return "was changed on both sides, and is not text", "choose a side with `git checkout`, `git add` it"
    return None
