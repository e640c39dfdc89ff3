"""`skillkit undo`: taking back the newest entry of the history, in a transaction of its own.

Only the paths that the command changed are put back. Everything else in the same folders stays as it is now.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from skillkit.base import disk, jsonfile, paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.jsonfile import expect
from skillkit.base.text import join_truncated
from skillkit.base.tree import Extent, File
from skillkit.git.sparse import require_checked_out
from skillkit.project.project import Project
from skillkit.skill.exclusions import Reason, find_reason_by_name
from skillkit.transaction import history
from skillkit.transaction.apply import (
    hold_project_lock,
    make_changed_meanwhile_error,
    require_own_local_folder,
    run_transaction,
)
from skillkit.transaction.history import DiskNode, DiskNodeKind, Listing, RecordedChange, is_same_node
from skillkit.transaction.plan import Action, Delete
from skillkit.transaction.seen import Seen, read_hashes
from skillkit.transaction.transaction import Restore, Transaction

_ARRIVALS = (Action.CREATED, Action.INSTALLED, Action.RESTORED)


class ChangedSkill(NamedTuple):
    id: str
    action: str
    path: str


@dataclass(frozen=True)
class HistoryEntry:
    """One command in the history. `command` is None if the change was made through the Python API.

    `changes` is keyed by place, which is an outermost file or folder that the command changed. `moved` has the new path
    of each file that was only moved. `new_folders` are the parent folders that the command had to create for the
    places. All of these paths are relative to the project's root.
    """

    folder: Path
    command: str | None
    time: datetime
    skills: Sequence[ChangedSkill]
    changes: Mapping[str, RecordedChange]
    moved: Mapping[str, str]
    new_folders: frozenset[str]

    @property
    def title(self) -> str:
        return f"`{self.command}`" if self.command else "a change made through the Python API"

    @property
    def places(self) -> list[str]:
        return [place for place in self.changes if not history.is_local_state(place)]


@dataclass
class Undone:
    """What `undo` did, or would do. Each of the `skills` and `places` was `removed`, `restored` or `reverted`.

    A skill or place is not listed if it was already back in its earlier state, for example after a branch switch.
    """

    entry: HistoryEntry
    skills: list[ChangedSkill]
    places: dict[str, str]
    older_entries: int
    backups: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_history(project: Project) -> list[HistoryEntry]:
    """Return the commands that can be undone, newest first."""
    require_own_local_folder(project)
    return [_read_entry(project, stored.folder) for stored in history.list_entries(project)]


def undo(project: Project, *, force: bool = False, dry_run: bool = False) -> Undone:
    """Take back the last command.

    Raise if that would destroy later work, unless `force` is set, in which case that work is backed up.
    """
    with hold_project_lock(project, dry_run=dry_run) as current:
        # 1. Compare what the command left behind with what is there now.
        require_own_local_folder(current)
        stored = history.list_entries(current)
        if not stored:
            hint = f"skillkit remembers at most {history.MOST_ENTRIES} commands; use git to go further back"
            raise SkillkitError("there is nothing to undo", hint, code=ErrorCode.NOT_FOUND)
        entry = _read_entry(current, stored[0].folder)
        for place in entry.places:
            require_checked_out(current.root / place)
        planner = _UndoPlanner(current, entry)
        if planner.later_work and not force:
            raise _make_later_work_error(current, entry, planner.later_work)

        # 2. Put the earlier content back, and drop the entry in the same transaction.
        steps = planner.plan_steps()
        places = {place: action for place, action in _describe_places(entry).items() if planner.would_change(place)}
        undone = Undone(entry, _describe_skills(current, entry, places), places, len(stored) - 1)
        undone.warnings += planner.warnings
        if not dry_run:
            transaction = Transaction(current, steps)
            if changed := run_transaction(current, transaction):
                raise make_changed_meanwhile_error(next(iter(changed.values())))
            undone.backups += transaction.recovery.backups
            undone.warnings += transaction.recovery.warnings
    return undone


def _make_later_work_error(project: Project, entry: HistoryEntry, later_work: Sequence[str]) -> SkillkitError:
    files = join_truncated((project.show(project.root / path) for path in later_work), 10)
    message = f"{files} changed after {entry.title}, so nothing was undone"
    hint = Hint("run ", Command("undo", "--force"), " to back up what changed and then undo")
    return SkillkitError(message, hint, code=ErrorCode.EDITED)


def _describe_places(entry: HistoryEntry) -> dict[str, str]:
    actions = {}
    for place in entry.places:
        before, after = entry.changes[place]
        was_created, was_deleted = place in after and not before, place in before and not after
        actions[place] = "removed" if was_created else "restored" if was_deleted else "reverted"
    return actions


def _describe_skills(project: Project, entry: HistoryEntry, changing: Collection[str]) -> list[ChangedSkill]:
    """Return what the undo does to each skill, given the paths that it is `changing`."""
    staying = {project.show(project.root / place) for place in entry.places if place not in changing}
    overwritten = {project.show(project.root / place) for place, change in entry.changes.items() if change.before}

    def reverse(skill: ChangedSkill) -> str:
        if skill.action in _ARRIVALS and skill.path not in overwritten:
            return "removed"
        return "restored" if skill.action == Action.REMOVED else "reverted"

    return [skill._replace(action=reverse(skill)) for skill in entry.skills if changing and skill.path not in staying]


class _UndoPlanner:
    """Turns an entry of the history into the steps that take it back.

    `later_work` has the paths that changed after the entry's command, and whose changes those steps would destroy.
    """

    def __init__(self, project: Project, entry: HistoryEntry) -> None:
        self.warnings: list[str] = []
        self._project = project
        self._entry = entry
        self._on_disk = {place: history.read_listing(str(project.root / place), place, {}) for place in entry.changes}
        self._nodes_now = {
            path: node
            for place, listing in self._on_disk.items()
            if not self._is_other_spelling(place)
            for path, node in listing.items()
        }
        self._at_risk = {place: self._find_paths_at_risk(place) for place in entry.places}
        # A `.DS_Store` or an editor's swap file is backed up like any other file, but is no reason to stop.
        self.later_work = sorted(
            path
            for at_risk in self._at_risk.values()
            for path in at_risk
            if find_reason_by_name(path.rpartition("/")[2]) is not Reason.LITTER
        )

    def would_change(self, place: str) -> bool:
        """Return whether undoing would change a path, because it still differs from what it was before the command."""
        before, after = self._entry.changes[place]
        return not all(is_same_node(self._nodes_now.get(path), before.get(path)) for path in {*before, *after})

    def plan_steps(self) -> list[Delete | Restore]:
        steps = [step for place in self._entry.changes if (step := self._plan_place(place))]
        # Deletions come first, since on a disk that ignores case one of them may free the name for a restored file.
        steps.sort(key=lambda step: isinstance(step, Restore))
        skipped = [history.SAVED_FILES]
        seen = Seen(read_hashes(str(self._entry.folder), skip=skipped), caches=skipped)
        return [*steps, Delete(self._entry.folder, seen, prune_to=self._project.local_dir)]

    def _is_other_spelling(self, place: str) -> bool:
        """Return whether `place` is a path's old spelling, which seems to exist only because the disk ignores case."""
        if self._entry.changes[place].after or not self._on_disk[place]:
            return False
        root = self._project.root
        others = (other for other, listing in self._on_disk.items() if listing and other != place)
        return any(disk.is_same_entry(str(root / place), str(root / other)) for other in others)

    def _list_displaced_paths(self, place: str) -> set[str]:
        """Return the existing paths that undo will replace or delete.

        They are those that the command changed, and everything inside them.
        """
        before, after = self._entry.changes[place]
        changed = before.keys() | after.keys()
        return {path for path in self._on_disk[place] if not changed.isdisjoint((path, *paths.list_parents(path)))}

    def _find_paths_at_risk(self, place: str) -> list[str]:
        """Return the paths that were edited, added or deleted after the command, and that undo would overwrite."""
        before, after = self._entry.changes[place]
        at_risk = []
        for path in {*before, *self._list_displaced_paths(place)}:
            now, earlier, left = self._nodes_now.get(path), before.get(path), after.get(path)
            is_known = is_same_node(now, left) or is_same_node(now, earlier) or self._is_converted(path, now, left)
            if not is_known and (node := now or left) and node.kind not in (DiskNodeKind.FOLDER, DiskNodeKind.CACHE):
                at_risk.append(path)
            elif (
                earlier
                and earlier.kind is DiskNodeKind.FILE
                and path in self._entry.moved
                and not self._find_moved(path)
            ):
                at_risk.append(self._entry.moved[path])
        return at_risk

    def _is_converted(self, path: str, now: DiskNode | None, left: DiskNode | None) -> bool:
        """Return whether a file is still as the command wrote it, apart from its line ends or its encoding."""
        if now is None or now.kind is not DiskNodeKind.FILE or left is None:
            return False
        place = self._project.root / path
        forms = File(now.identity, place.stat().st_size, False, Extent(str(place))).list_forms()
        return any(is_same_node(now._replace(identity=form.sha256), left) for form in forms)

    def _find_moved(self, path: str) -> str | None:
        """Return where the file that the command moved away from `path` is now, or None if it is gone."""
        if is_same_node(self._nodes_now.get(path), self._find_earlier_node(path)):
            return path
        new_path = self._entry.moved[path]
        return (
            new_path
            if new_path in self._nodes_now and self._nodes_now[new_path].kind is not DiskNodeKind.FOLDER
            else None
        )

    def _find_earlier_node(self, path: str) -> DiskNode | None:
        changes = self._entry.changes
        return next(changes[each].before.get(path) for each in (path, *paths.list_parents(path)) if each in changes)

    def _list_wanted_content(self, place: str) -> tuple[Listing, dict[str, str]]:
        """Return what the path `place` should hold after the undo, as two dicts.

        The first maps each path to create to the file, folder or link that belongs there. The second maps each path
        whose content is already on the disk to where that content is now.
        """
        displaced = self._list_displaced_paths(place)
        kept = {path: node for path, node in self._on_disk[place].items() if path not in displaced}
        nodes = {path: node for path, node in kept.items() if node.kind is DiskNodeKind.FOLDER}
        carry = {path: path for path in kept if path not in nodes}
        for path, node in self._entry.changes[place].before.items():
            if path in self._entry.moved:
                if source := self._find_moved(path):
                    carry[path] = source
                elif find_reason_by_name(path.rpartition("/")[2]) not in (Reason.CACHE, Reason.LITTER):
                    self.warnings.append(f"{path} can't be moved back, since {self._entry.moved[path]} is gone")
            elif node.kind is DiskNodeKind.OTHER:
                self.warnings.append(f"{path} was not a readable file, so the history has no copy of it to restore")
            elif node.kind is not DiskNodeKind.CACHE:
                self._require_saved_content(path, node)
                nodes[path] = node
        return nodes, carry

    def _plan_place(self, place: str) -> Delete | Restore | None:
        root, on_disk = self._project.root, self._on_disk[place]
        nodes, carry = self._list_wanted_content(place)

        def make_relative(path: str) -> str:
            return path.removeprefix(place).removeprefix("/")

        seen = Seen(
            {make_relative(path): node.identity for path, node in on_disk.items() if node.identity},
            caches=[make_relative(path) for path, node in on_disk.items() if node.kind is DiskNodeKind.CACHE],
        )
        backup = bool(self._at_risk.get(place))
        if not (nodes or carry):
            surviving = next((each for each in paths.list_parents(place) if each not in self._entry.new_folders), "")
            return Delete(root / place, seen, backup, prune_to=root / surviving) if on_disk else None
        # The user may have deleted a folder in which the command only changed a file.
        for folder in paths.list_parent_folders([*nodes, *carry]):
            if paths.is_within(folder, place) and (
                folder not in nodes or nodes[folder].kind is not DiskNodeKind.FOLDER
            ):
                nodes[folder] = DiskNode(DiskNodeKind.FOLDER, 0o755)
                if carry.pop(folder, None):
                    backup = True
        return Restore(
            root / place,
            seen,
            {make_relative(path): node for path, node in nodes.items()},
            self._entry.folder / history.SAVED_FILES,
            {make_relative(path): root / source for path, source in carry.items()},
            backup,
        )

    def _require_saved_content(self, path: str, node: DiskNode) -> None:
        saved = self._entry.folder / history.SAVED_FILES / node.identity
        if node.kind is DiskNodeKind.FILE and read_hashes(str(saved)) != {"": node.identity}:
            message = f"the history's copy of {path} is missing or damaged, so nothing was undone"
            raise SkillkitError(
                message, _make_damage_hint(self._project, self._entry.folder), code=ErrorCode.DAMAGED_FILE
            )


def _make_damage_hint(project: Project, folder: Path) -> str:
    return (
        "take this command back by hand or with git, "
        f"and delete {project.show(folder)} so that earlier commands can be undone"
    )


def _read_entry(project: Project, folder: Path) -> HistoryEntry:
    path, hint = folder / history.ENTRY_FILE, _make_damage_hint(project, folder)
    data = project.read(path) or b""
    with jsonfile.read_versioned(data, project.show(path), version=history.FORMAT_VERSION, hint=hint) as raw:
        changes = {}
        for place, sides in expect(raw.get("changes"), dict, "changes").items():
            listings = (expect(sides, dict, place).get(side) for side in RecordedChange._fields)
            changes[project.parse_link_path(place)] = RecordedChange(
                *(_parse_listing(place, each) for each in listings)
            )
        skills = [expect(skill, dict, "a skill") for skill in expect(raw.get("skills"), list, "skills")]
        try:
            time = datetime.fromtimestamp(expect(raw.get("time"), int, "time"), UTC).astimezone()
        except (OverflowError, OSError):
            raise ValueError("its time is out of range") from None
        return HistoryEntry(
            folder,
            jsonfile.read_optional_text(raw, "command"),
            time,
            [ChangedSkill(*(expect(skill.get(key), str, key) for key in ChangedSkill._fields)) for skill in skills],
            changes,
            {old: _expect_text(new) for old, new in expect(raw.get("moved"), dict, "moved").items()},
            frozenset(map(_expect_text, expect(raw.get("new-folders"), list, "new-folders"))),
        )


def _parse_listing(place: str, value: object) -> Listing:
    """Parse the stored nodes at and below one place, and raise `ValueError` if one is not valid.

    The file names are the user's own and may be odd, so they only have to stay inside the place.
    """
    listing = {}
    for path, row in expect(value, dict, f"the files of {place}").items():
        inner = PurePath(os.curdir + path.removeprefix(place))
        if not paths.is_within(path, place) or os.pardir in inner.parts or ".git" in place.lower().split("/"):
            raise ValueError(f"the path {path!r} is not safe")
        kind, mode, identity = expect(row, list, path)
        listing[path] = DiskNode(DiskNodeKind(kind), expect(mode, int, "a mode") & 0o7777, _expect_text(identity))
        if kind == DiskNodeKind.FILE and not re.fullmatch("[0-9a-f]{64}", identity):
            raise ValueError(f"{path!r} has no SHA-256")
    return listing


def _expect_text(value: Any) -> str:
    """Return `value` if it is text, or raise. Unlike `expect`, this accepts a file name that is not valid UTF-8."""
    if not isinstance(value, str):
        raise ValueError("a path or a hash is not text")
    return value
