"""Reading the copies of skills that `link --copy` makes, and comparing each with its skill."""

import enum
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base import paths
from skillkit.base.diff import Diff, FileChangeKind, find_drift, make_diff
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.spool import Spool
from skillkit.base.symlinks import is_link
from skillkit.base.tree import FileHash, Tree
from skillkit.base.volume import FolderVolume
from skillkit.git.sparse import is_checked_out
from skillkit.project.drift import read_in_place
from skillkit.project.file_modes import apply_recorded_modes
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill, group_by_name
from skillkit.skill import ids
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import COPY_MARKER, INSTALLERS_FILES, Reason

if TYPE_CHECKING:
    from skillkit.project import records


EDITED_COPY_HINT = Hint(
    "take the edit into the skill with ",
    Command("link", "--take-edits"),
    ", or drop it with ",
    Command("link", "--force"),
)


@frozen
class Copy:
    """A copy that `link --copy` made.

    `contents` is everything in its folder, and `tree` only the skill's files, without the marker.
    """

    folder: Path
    contents: Contents
    tree: Tree
    marker: "records.CopyMarker"

    @property
    def edits(self) -> dict[str, FileChangeKind]:
        """What somebody changed in the copy since skillkit made it."""
        return find_drift(self.marker.hashes, self.tree)


class CopyState(enum.StrEnum):
    CLEAN = "clean"
    EDITED = "edited"
    STALE = "stale"


@frozen
class ComparedCopy:
    """A copy that `link` made, and how it differs from what it should hold.

    For an edited copy, `changes` and `diff` show the edits. For a stale one, they show how the copy differs from the
    skill, so a file that is new in the skill counts as deleted.
    """

    id: str
    path: str
    state: CopyState
    changes: Mapping[str, FileChangeKind]
    before: Tree
    after: Tree

    @property
    def diff(self) -> Diff:
        return make_diff(self.before, self.after, self.path)


def is_copy(place: Path) -> bool:
    return not is_link(place) and (place / COPY_MARKER).is_file()


def read_copy(project: Project, folder: Path) -> Copy:
    from skillkit.project import records

    marker = records.parse_copy_marker((folder / COPY_MARKER).read_bytes(), project.show(folder / COPY_MARKER))
    contents = read_in_place(folder, {*marker.hashes, COPY_MARKER})
    return Copy(
        folder, contents, apply_recorded_modes(folder, contents.tree.without([COPY_MARKER]), marker.hashes), marker
    )


def read_files_to_copy(project: Project, skill: LocalSkill, copied: Mapping[str, FileHash]) -> Tree:
    """Return the files that a copy of the skill should hold. `copied` has the hashes of the existing copy's files."""
    exclude = {**INSTALLERS_FILES, **skill.exclude}
    # A skill at the project's root contains the agents' folders, and so its own copies.
    if skill.folder == project.root:
        exclude |= dict.fromkeys(project.links, Reason.OTHER_SKILL)
    entry = project.find_lock_entry(skill)
    # A file that was installed belongs to the skill, whatever the skill's .gitignore says.
    installed = {**entry.files, **(entry.accepted or {})} if entry else {}
    contents = read_contents(FolderVolume(skill.root, Spool()), skill.inside, exclude=exclude, include=installed)
    return apply_recorded_modes(skill.folder, contents.tree, {**copied, **installed})


def list_recorded_copies(project: Project) -> list[str]:
    """Return the paths of the copies that skillkit made, and that are still there and fully checked out."""
    root = os.path.join(project.root, "")
    copies = [path for path in sorted(project.links) if not is_link(root + path) and is_copy(project.root / path)]
    return [path for path in copies if is_checked_out(project.root / path)]


def find_edited_copies(project: Project) -> list[LocalSkill]:
    """Return the edited copies that `link` made, each as a skill of its own, since that is how an agent sees it.

    A copy that can't be compared counts as edited. The result includes any skill that somebody started by duplicating a
    copy together with its marker file.
    """
    agents_folders = {(project.root / path).parent for path in list_recorded_copies(project)}
    places = [place for folder in sorted(agents_folders) for place in sorted(folder.iterdir()) if is_copy(place)]
    return [
        LocalSkill(place.name, place, project.show(place), paths.resolve(place), "")
        for place in places
        if (place / SKILL_MD).is_file() and is_checked_out(place) and _may_be_edited(project, place)
    ]


def _may_be_edited(project: Project, place: Path) -> bool:
    try:
        return bool(read_copy(project, place).edits)
    except (SkillkitError, PermissionError):
        return True  # The copy can't be compared, for example because its marker is damaged.


def require_no_edited_copy(project: Project, skill_id: str) -> None:
    """Raise if a copy of the skill has edits.

    Commands call this before they remove or rename a skill on their own, as `sync` and `update` may. Afterwards,
    `link --take-edits` could no longer find the skill that the edits belong to.
    """
    name = ids.extract_name(skill_id)
    places = [path for path in project.list_links_to(name) if is_copy(project.root / path)]
    for copy in compare_copies(project, places):
        if copy.state is CopyState.EDITED:
            message = f"{skill_id} was kept as it is, since its copy {copy.path} has edits"
            raise SkillkitError(message, Hint(EDITED_COPY_HINT, "; then run this again"), code=ErrorCode.EDITED)


def compare_copies(project: Project, places: Sequence[str]) -> list[ComparedCopy]:
    skills = group_by_name(project.skills) if places else {}
    originals = {path: skills.get(ids.extract_name(path), []) for path in places}
    return [_compare(project, path, found) for path, found in originals.items() if not found or found[0].is_checked_out]


def _compare(project: Project, path: str, skills: Sequence[LocalSkill]) -> ComparedCopy:
    copy = read_copy(project, project.root / path)
    skill_id, shown = skills[0].id if skills else ids.extract_name(path), project.show(copy.folder)
    original = read_files_to_copy(project, skills[0], copy.marker.hashes) if skills else Tree()
    changes = find_drift(original.get_hashes(), copy.tree)
    if not changes:
        return ComparedCopy(skill_id, shown, CopyState.CLEAN, {}, Tree(), Tree())
    state = CopyState.STALE
    if edits := copy.edits:
        state, changes = CopyState.EDITED, edits
        # If the marker lacks a file's original text, the skill's current file is used instead.
        copied = {
            each: copy.marker.read_original(each) or original.get(each) for each in edits.keys() & copy.marker.hashes
        }
        original = Tree({each: file for each, file in copied.items() if file})
    before, after = (Tree({each: tree[each] for each in changes if each in tree}) for tree in (original, copy.tree))
    return ComparedCopy(skill_id, shown, state, changes, before, after)
