"""A plan: what a command would do, as data. `--dry-run` and `--json` print it, and one transaction applies it."""

import enum
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from skillkit.base.capabilities import Capability
from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding, FindingsError
from skillkit.base.frozen import frozen
from skillkit.base.tree import File, Tree
from skillkit.git.sparse import require_checked_out
from skillkit.merge.conflicts import Conflict
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.skill.contents import Contents
from skillkit.transaction.seen import Seen

_ABSENT = Seen({})


@frozen
class Put:
    """A step that writes a file, a folder or a symlink at `path`.

    It replaces `seen`, which is what was there when the plan was made.

    A folder is replaced whole. `carry` names the paths that are carried over into the new folder from the folder
    `carry_from`, and `symlinks` gives new targets for any symlinks among them. The files in `same_mode` keep their
    exact mode. With `backup`, the old content goes to a backup. With `durable`, the new content is flushed to disk
    before the old is replaced, which matters if the content can't be fetched again.
    """

    path: Path
    content: File | Tree | str
    seen: Seen = _ABSENT
    carry: Sequence[str] = ()
    carry_from: Path | None = None
    backup: bool = False
    durable: bool = False
    symlinks: Mapping[str, str] | None = None
    same_mode: Collection[str] = ()


@frozen
class Delete:
    """A step that deletes `path`. With `prune_to`, the parent folders below that one go too if they become empty.

    `seen` is what was there when the plan was made.
    """

    path: Path
    seen: Seen
    backup: bool = False
    prune_to: Path | None = None


@frozen
class Move:
    """A step that renames `source` to `path`, which must be free.

    `seen` is what was at `source` when the plan was made.
    """

    source: Path
    path: Path
    seen: Seen
    prune_to: Path | None = None


Step: TypeAlias = Put | Delete | Move


class Action(enum.StrEnum):
    CREATED = "created"
    INSTALLED = "installed"
    RESTORED = "restored"
    UPDATED = "updated"
    MERGED = "merged"
    ADOPTED = "adopted"  # `template update` reports a retrofitted skill with this word too.
    ACCEPTED = "accepted"
    PINNED = "pinned"
    MOVED = "moved"
    REMOVED = "removed"
    LINKED = "linked"
    COPIED = "copied"
    UNLINKED = "unlinked"
    RESOLVED = "resolved"
    UNCHANGED = "unchanged"
    BEHIND = "behind"
    CONFLICT = "conflict"
    REFUSED = "refused"


@frozen
class Outcome:
    """What happens to one skill, link or file. One with an `error` makes the command fail.

    For a new skill, `capabilities` has all that the skill can do. For an update it has only what the update adds, and
    `callouts` describe those additions in sentences, along with any script or tool grant that the update removes.
    """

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
    is_generated: bool = False
    findings: Sequence[Finding] = ()
    scripts: Sequence[str] = ()
    capabilities: Sequence[Capability] = ()
    callouts: Sequence[str] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)

    @property
    def failed_without_change(self) -> bool:
        """Whether there is an error and the skill's files stay as they are, as after a conflict that is skipped."""
        return self.error is not None and self.after is None


@dataclass(eq=False, repr=False)
class SkillChange:
    """One skill's outcome, with its steps and its ids in the lock. They are applied or dropped together."""

    outcome: Outcome
    steps: Sequence[Step]
    locked_ids: Sequence[str]


@frozen
class LinkChange:
    """The change to one link or copy in an agent's folder.

    It is dropped if one of the skill changes in `follows` is dropped.

    `target` is what `links.json` will say for `path`, or None for no entry. The change is reported only if it has an
    `outcome`.
    """

    path: str
    target: str | None
    outcome: Outcome | None = None
    steps: Sequence[Step] = ()
    follows: Sequence[SkillChange] = ()


@dataclass(eq=False, repr=False)
class Plan:
    """Everything that a command will change, and what it will report.

    A use case such as `install` returns its plan after applying it, or unapplied in a dry run.

    `outcomes` are about skills, `pin_outcome` about the standards and `links` about the agents' folders. `downgraded`
    has the ids of the skills that `sync` takes to a lower version.

    `steps` are those that belong to no skill, such as writing the settings. `locked` holds the changes to the lock: an
    entry per id, or None to drop one. `cautions` are warnings that the user hears before anything is written, and that
    need a yes on a terminal. Applying the plan fills `backups`.

    The changes in `locked` are made to the checkout's record too. `found` has further changes to that record, which
    bring it in line with the skills that were on disk before the plan.

    With `is_all_or_nothing`, a skill that changed on disk since planning stops the whole plan, rather than being left
    out. With `is_about_links`, the report lists each link. `chooses_agents` says that the command names agents to link.
    """

    outcomes: list[Outcome] = field(default_factory=list)
    skill_changes: list[SkillChange] = field(default_factory=list)
    link_changes: list[LinkChange] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    locked: dict[str, LockEntry | None] = field(default_factory=dict)
    found: dict[str, LockEntry | None] = field(default_factory=dict)
    pin_outcome: Outcome | None = None
    downgraded: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)
    is_all_or_nothing: bool = False
    is_about_links: bool = False
    chooses_agents: bool = False

    @property
    def skill_steps(self) -> list[Step]:
        return [step for change in self.skill_changes for step in change.steps]

    @property
    def link_steps(self) -> list[Step]:
        return [step for link in self.link_changes for step in link.steps]

    @property
    def links(self) -> list[Outcome]:
        return [link.outcome for link in self.link_changes if link.outcome]

    @property
    def everything(self) -> list[Outcome]:
        return [*([self.pin_outcome] if self.pin_outcome else []), *self.outcomes, *self.links]

    @property
    def errors(self) -> list[SkillkitError]:
        return [outcome.error for outcome in self.everything if outcome.error]

    def add(
        self, outcome: Outcome, steps: Sequence[Step] = (), locked: Mapping[str, LockEntry | None] | None = None
    ) -> None:
        """Add one skill's outcome, steps and lock entries, which are applied or dropped together."""
        self.outcomes.append(outcome)
        self.locked |= locked or {}
        if steps:
            self.skill_changes.append(SkillChange(outcome, steps, tuple(locked or ())))

    def refuse(self, skill_id: str, path: str, error: SkillkitError) -> None:
        findings = error.findings if isinstance(error, FindingsError) else ()
        self.outcomes.append(Outcome(skill_id, Action.REFUSED, path, error=error, findings=findings))

    def write(self, project: Project, path: Path, data: bytes) -> None:
        """Plan to write one of skillkit's own files, unless it already has that content, apart from line ends."""
        self.steps += plan_file_write(project, path, data)


def plan_file_write(project: Project, path: Path, data: bytes) -> list[Step]:
    """Return the step that writes one of skillkit's own files.

    There is no step if the file already has that content, apart from line ends.
    """
    current = project.read(path)
    if current is not None and current.replace(b"\r\n", b"\n") == data.replace(b"\r\n", b"\n"):
        return []
    return [Put(path, File.from_bytes(data), Seen.from_disk(path))]


def rename_record(old: Path, new: Path) -> list[Step]:
    """Return the steps that rename one of a skill's records in `.skillkit/`, if the skill has that record.

    A file that is already at `new` goes to a backup.
    """
    require_checked_out(old)
    if not old.exists():
        return []
    move = Move(old, new, Seen.from_disk(old))
    return [Delete(new, Seen.from_disk(new), backup=True), move] if new.exists() else [move]


def replace_folder(
    folder: Path, old: Contents, new: Tree, *, backup: bool = False, to: Path | None = None, durable: bool = True
) -> Put:
    """Return the step that replaces the skill in `folder` with `new`.

    With `to`, the step writes the skill there instead. To complete the move, the caller must also delete `folder`.

    Unchanged files, and files in the folder that aren't part of the skill, are carried over as they are.
    """
    same = [path for path, file in new.items() if old.tree.get(path) == file]
    changed = new.without(same)
    return Put(
        to or folder,
        changed,
        Seen.from_folder(old) if to in (None, folder) else _ABSENT,
        carry=(*same, *old.left_out, *old.faults),
        carry_from=folder,
        backup=backup,
        durable=durable,
        same_mode={path for path in changed if path in old.tree and old.tree[path].executable == new[path].executable},
    )


def delete_folder(folder: Path, old: Contents, *, backup: bool = False, prune_to: Path | None = None) -> Delete:
    """Return the step that deletes a skill, which the plan read as `old`."""
    return Delete(folder, Seen.from_folder(old), backup, prune_to)


def edit_files(folder: Path, before: Tree, after: Tree, *, backup: bool = False) -> list[Step]:
    """Return steps that write the changed files one by one, new ones first. A file that `after` lacks is not deleted.

    The folder itself stays in place, since its author may have a shell or an editor open in it.
    """
    changed = sorted((path for path, file in after.items() if before.get(path) != file), key=before.__contains__)
    return [Put(folder / path, after[path], Seen.from_file(before.get(path)), backup=backup) for path in changed]
