"""Planning the steps that bring an export's folder up to date.

A manifest or a skill's file is replaced or removed only if an earlier export wrote it and nobody has edited it since.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from skillkit.agents.plugins import MANIFESTS
from skillkit.base import disk, paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.markers import has_markers, split_conflict_sides
from skillkit.base.spool import Spool
from skillkit.base.symlinks import is_link
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, FileHash, Tree
from skillkit.git.sparse import require_checked_out
from skillkit.project.drift import read_in_place
from skillkit.project.project import Project
from skillkit.skill.contents import Contents
from skillkit.skill.export_record import ExportRecord, parse_export_records
from skillkit.transaction.plan import Action, Delete, Outcome, Plan, Put, Step, delete_folder, replace_folder
from skillkit.transaction.seen import Seen


class ExportPlanner:
    """Builds an export's `plan`, and lists the files that the plan changes in `written` and `removed`.

    Paths are relative to `folder`.
    """

    def __init__(self, project: Project, folder: Path, earlier: ExportRecord) -> None:
        self.plan = Plan(is_all_or_nothing=True)
        self.written: list[str] = []
        self.removed: list[str] = []
        self._project = project
        self._folder = folder
        self._earlier = earlier
        self._spool = Spool()
        self._edited: list[str] = []
        self._foreign: list[str] = []

    def put_skills(self, skills: Mapping[str, Tree]) -> None:
        """Plan to write these skills, and to remove any others that the earlier export wrote."""
        for place in sorted({*skills, *self._earlier.skills}):
            if steps := self._plan_skill(place, skills.get(place, Tree())):
                folder = self._folder / place
                if place not in skills:
                    action = Action.REMOVED
                else:
                    action = Action.UPDATED if folder.exists() else Action.CREATED
                # The path serves as the id, so that `undo` can't seem to remove the project's own skill.
                shown = self._project.show(folder)
                self.plan.add(Outcome(shown, action, shown), steps)

    def put_manifests(self, manifests: Mapping[str, File]) -> None:
        """Plan to write these manifests, and to remove any others that the earlier export wrote."""
        recorded = {path: known for path, known in self._earlier.manifests.items() if path.endswith(MANIFESTS)}
        current = {path: file for path in {*manifests, *recorded} if (file := self._read_manifest(path))}
        before = Tree(current)
        after = self._replace_exported_files("", before, Tree(manifests), recorded)
        for path in sorted({*before, *after}):
            seen = Seen.from_file(before.get(path))
            if path not in after:
                self.plan.steps.append(Delete(self._folder / path, seen, prune_to=self._folder))
            elif after[path] != before.get(path):
                self.plan.steps.append(Put(self._folder / path, after[path], seen))

    def put_file(self, path: str, file: File, before: bytes | None) -> None:
        """Plan to write a file, unless its content is unchanged.

        `before` is what the file held when the new content was worked out.
        """
        if before is None or not file.hash.has_same_content(File.from_bytes(before)):
            self._require_writable(path)
            self.written.append(path)
            seen = Seen.from_file(None if before is None else File.from_bytes(before))
            self.plan.steps.append(Put(self._folder / path, file, seen))

    def require_nothing_lost(self) -> None:
        """Raise if the plan would overwrite or delete a file that was edited, or that no export wrote."""
        if self._foreign:
            listed = self._show_paths(self._foreign)
            message = f"the export would replace files that it didn't write, so nothing was written: {listed}"
            raise SkillkitError(message, "move those files away, or export to another folder", code=ErrorCode.EXISTS)
        if self._edited:
            listed = self._show_paths(self._edited)
            message = f"files were edited after the last export, so nothing was written: {listed}"
            hint = "make the edit in the project's skill, delete the exported file, and export again"
            raise SkillkitError(message, hint, code=ErrorCode.EDITED)

    def _plan_skill(self, place: str, wanted: Tree) -> list[Step]:
        """Return the steps that put the `wanted` files in the skill's folder. An empty `wanted` removes the skill."""
        folder, recorded = self._folder / place, self._earlier.skills.get(place, {})
        self._require_writable(place)
        if not os.path.lexists(folder):
            self.written += wanted.move_into(place)
            return [Put(folder, wanted)] if wanted else []
        if not disk.is_folder(folder):
            self._foreign += [place] if wanted else []
            return []
        old = read_in_place(folder, {**wanted, **recorded}, self._spool)
        new = self._replace_exported_files(place, old.tree, wanted, recorded)
        self._foreign += [f"{place}/{path}" for path in _find_files_in_the_way(old, new, wanted)]
        if new.digest == old.tree.digest:
            return []
        if new or old.has_users_files:
            return [replace_folder(folder, old, new, durable=False)]
        return [delete_folder(folder, old, prune_to=self._folder)]

    def _replace_exported_files(
        self, place: str, current: Tree, wanted: Tree, recorded: Mapping[str, FileHash]
    ) -> Tree:
        """Return the `current` files with the `wanted` ones in place of those that the last export `recorded`.

        Files that can't safely be replaced are noted, to be reported later.
        """
        result = dict(current)
        for path in sorted({*wanted, *recorded}):
            old, new, known, shown = current.get(path), wanted.get(path), recorded.get(path), paths.join(place, path)
            # git may have changed the line ends of a file since it was exported, which is no reason to write it.
            if old and new and (old == new or (known == new.hash and known.matches(old))):
                continue
            if old and not (known and known.has_same_content(old)) and not (new and new.hash.has_same_content(old)):
                (self._edited if known else self._foreign).append(shown)
            elif new:
                result[path] = new
                self.written.append(shown)
            elif old:
                del result[path]
                self.removed.append(shown)
        return Tree(result)

    def _read_manifest(self, path: str) -> File | None:
        self._require_writable(path)
        place = self._folder / path
        if not os.path.lexists(place):
            return None
        if is_link(place) or not place.is_file():
            self._foreign.append(path)
            return None
        # An exec bit means nothing on a manifest, and some disks give one to every file.
        return File.from_bytes(place.read_bytes())

    def _require_writable(self, path: str) -> None:
        """Raise if git has not checked out the path, or if a parent is a file or a symlink, which may lead anywhere."""
        require_checked_out(self._folder / path)
        for parent in paths.list_parents(path):
            if os.path.lexists(self._folder / parent) and not disk.is_folder(self._folder / parent):
                message = f"{self._show_paths([parent])} is a symlink or a file, and the export needs a folder there"
                raise SkillkitError(message, "move it away, or export to another folder", code=ErrorCode.EXISTS)

    def _show_paths(self, found: list[str]) -> str:
        return join_truncated(self._project.show(self._folder / path) for path in sorted(found))


def _find_files_in_the_way(old: Contents, new: Tree, wanted: Tree) -> list[str]:
    """Return other people's files and symlinks in a skill's folder whose names the export needs."""
    needed = {*wanted, *paths.list_parent_folders(wanted)}
    others = [*new.without(wanted), *old.left_out, *old.faults]
    return [path for path in others if path in needed or not wanted.keys().isdisjoint(paths.list_parents(path))]


def read_earlier_export(folder: Path, data: bytes | None, shown: str) -> ExportRecord:
    """Return what the earlier export wrote into `folder`. `data` is its record, or None if there is none.

    If two branches each exported, git leaves the record in conflict. Then whatever either side wrote counts as
    exported.
    """
    if data is None:
        return ExportRecord()
    sides = parse_export_records(data, shown)
    if len(sides) == 1:
        return sides[0]
    ours, theirs = sides
    skills = {
        place: _join_hashes(folder / place, [side.skills.get(place, {}) for side in sides])
        for place in {*ours.skills, *theirs.skills}
    }
    manifests = _join_hashes(folder, [ours.manifests, theirs.manifests])
    return ExportRecord(ours.name, {**theirs.plugins, **ours.plugins}, manifests, skills)


def _join_hashes(folder: Path, sides: Sequence[Mapping[str, FileHash]]) -> dict[str, FileHash]:
    """Return one hash for each file that either side of a conflict recorded."""
    files = {path for side in sides for path in side}
    return {path: _choose_hash(folder / path, [side[path] for side in sides if path in side]) for path in files}


def _choose_hash(path: Path, recorded: Sequence[FileHash]) -> FileHash:
    """Return the hash to compare an exported file with, when the export's record is in conflict.

    If the file holds only text that one of the sides exported, return its own hash. Otherwise return our side's
    recorded hash, so that the file counts as edited.
    """
    if is_link(path) or not path.is_file():
        return recorded[0]
    data = path.read_bytes()

    def was_exported(content: bytes) -> bool:
        return any(each.has_same_content(File.from_bytes(content)) for each in recorded)

    if was_exported(data) or (has_markers(data) and all(map(was_exported, split_conflict_sides(data)))):
        return File.from_bytes(data, executable=recorded[0].executable).hash
    return recorded[0]
