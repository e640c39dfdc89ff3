"""A plan: what a command would do, as data. It gives `--dry-run` and `--json`, and one transaction applies it."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding
from skillkit.base.tree import File, Tree
from skillkit.merge.conflicts import Conflict
from skillkit.project.lock import Locked, dump_lock
from skillkit.project.project import Project
from skillkit.skill.contents import Contents


@dataclass(frozen=True, slots=True)
class Put:
    """Make `path` a file, a folder of files, or a symlink to a target.

    A folder is replaced whole. `carry` names what is taken along from the folder that is there, or from `carry_from`,
    and `symlinks` gives new targets for some of that. With `backup`, what was there is kept. `durable` is for content
    that exists nowhere else.
    """

    path: Path
    content: File | Tree | str
    carry: Sequence[str] = ()
    carry_from: Path | None = None
    backup: bool = False
    durable: bool = False
    symlinks: Mapping[str, str] = field(default_factory=dict)


class Delete(NamedTuple):
    """Remove `path`, and then the folders above it that this empties, up to `prune_to`."""

    path: Path
    backup: bool = False
    prune_to: Path | None = None


class Move(NamedTuple):
    source: Path
    path: Path
    prune_to: Path | None = None


Step: TypeAlias = Put | Delete | Move


class Action(enum.StrEnum):
    CREATED = "created"
    INSTALLED = "installed"
    RESTORED = "restored"
    UPDATED = "updated"
    MERGED = "merged"
    ADOPTED = "adopted"
    ACCEPTED = "accepted"
    PINNED = "pinned"
    MOVED = "moved"
    REMOVED = "removed"
    LINKED = "linked"
    COPIED = "copied"
    UNLINKED = "unlinked"
    UNCHANGED = "unchanged"
    BEHIND = "behind"
    CONFLICT = "conflict"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class Outcome:
    """What happens to one skill, link or file. One with an `error` makes the command fail."""

    id: str
    action: Action
    path: str
    detail: str = ""
    version: str | None = None
    error: SkillkitError | None = None
    before: Tree | None = None
    after: Tree | None = None
    conflicts: Sequence[Conflict] = ()
    merged_files: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    scripts: Sequence[str] = ()
    callouts: Sequence[str] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Plan:
    """`outcomes` are about skills, `pin` about the standards and `links` about the agents' folders.

    `locked` holds the changes to the lock: an entry per id, or None to drop one. Applying the plan fills `backups`.
    With `relink`, the links are brought in step afterwards.
    """

    outcomes: list[Outcome] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    locked: dict[str, Locked | None] = field(default_factory=dict)
    pin: Outcome | None = None
    links: list[Outcome] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)
    relink: bool = True
    chooses_agents: bool = False

    @property
    def everything(self) -> list[Outcome]:
        return [*([self.pin] if self.pin else []), *self.outcomes, *self.links]

    @property
    def errors(self) -> list[SkillkitError]:
        return [outcome.error for outcome in self.everything if outcome.error]

    def add(
        self, outcome: Outcome, steps: Sequence[Step] = (), locked: Mapping[str, Locked | None] | None = None
    ) -> None:
        """One skill's change: its outcome, and the steps and lock entries that stand or fall with it."""
        self.outcomes.append(outcome)
        self.steps += steps
        self.locked |= locked or {}

    def refuse(self, skill_id: str, path: str, error: SkillkitError) -> None:
        self.outcomes.append(Outcome(skill_id, Action.REFUSED, path, error=error))

    def write(self, project: Project, path: Path, data: bytes) -> None:
        """Plan to write one of skillkit's own files, unless it already says that."""
        self.steps += write_file(project, path, data)

    def changes_lock(self, project: Project) -> bool:
        return any(project.lock.get(skill_id) != entry for skill_id, entry in self.locked.items())

    def all_steps(self, project: Project) -> list[Step]:
        """The steps, then the lock, written once however many skills change."""
        if not self.changes_lock(project):
            return self.steps
        entries = filter(None, {**project.lock, **self.locked}.values())
        return [*self.steps, Put(project.lock_path, File.of(dump_lock(entries)))]


def write_file(project: Project, path: Path, data: bytes) -> list[Step]:
    """The step that writes one of skillkit's own files, or no step if it already says that."""
    current = project.read(path)
    if current is not None and current.replace(b"\r\n", b"\n") == data.replace(b"\r\n", b"\n"):
        return []
    return [Put(path, File.of(data))]


def replace_folder(
    folder: Path, old: Contents, new: Tree, *, backup: bool = False, to: Path | None = None, durable: bool = True
) -> Put:
    """The step that turns a skill into `new`, keeping the files that don't change and those that aren't the skill's."""
    same = [path for path, file in new.items() if old.tree.get(path) == file]
    return Put(to or folder, new.without(same), (*same, *old.left_out, *old.faults), folder, backup, durable)


def delete_folder(folder: Path, old: Contents, *, backup: bool = False, prune_to: Path | None = None) -> Delete:
    """The step that deletes a skill, which the plan read as `old`."""
    return Delete(folder, backup, prune_to)


def edit_files(folder: Path, before: Tree, after: Tree) -> list[Step]:
    """Steps that write single files, new ones first, for an author who may be working inside the folder."""
    changed = [path for path, file in after.items() if before.get(path) != file]
    return [Put(folder / path, after[path]) for path in sorted(changed, key=before.__contains__)]
