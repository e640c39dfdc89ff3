"""Running `sync` on one project of a working copy, and recording what a reviewer of the commit needs to know."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skillkit.base import disk, paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import SkillkitError
from skillkit.base.text import join_truncated
from skillkit.base.tree import Tree
from skillkit.base.volume import EntryKind
from skillkit.fleet.proposal.branch import Branch
from skillkit.fleet.proposal.files import CommitFiles
from skillkit.fleet.working_copy import WorkingCopy
from skillkit.install.candidate import describe_locked_version
from skillkit.install.gate import Screening
from skillkit.install.restore import restore
from skillkit.lint.capabilities.find import find_new_capabilities
from skillkit.project.drift import inspect_installed, is_missing
from skillkit.project.lock import LOCK_FILE, LockEntry, dump_lock, parse_lock
from skillkit.project.project import Project
from skillkit.project.settings import SETTINGS_FILE, WantedStandards, parse_settings, set_standards
from skillkit.project.storage import DiskStorage
from skillkit.skill.document import SKILL_MD
from skillkit.sources.address import format_stored_path
from skillkit.sources.fetcher import SourceAccess
from skillkit.sources.parse_address import parse_files_address
from skillkit.sources.tags import is_lower_tag
from skillkit.sync.sync import SyncRequest, sync
from skillkit.transaction import history
from skillkit.transaction.plan import Action, Outcome, Plan
from skillkit.transaction.reviewer import Reviewer
from skillkit.transaction.undo import undo


@dataclass(frozen=True)
class NewStandards:
    """The `source` and the `version` range that the user wants in each project's `standards`. Either may be None.

    If the user named the source by a path, `path` is that folder, and `ref` is any branch or tag typed after the path.
    """

    source: str | None = None
    version: str | None = None
    path: Path | None = None
    ref: str | None = None

    @property
    def is_local(self) -> bool:
        return self.path is not None or (self.source or "").startswith("file:")


@dataclass(frozen=True)
class SyncedProject:
    """What `fleet sync` did to the project in `folder`, which is relative to the repository's root.

    `kept_edits` lists the team's edited files for each merged skill. `restored` has the skills that were in the lock
    but not in the commit. `new_standards` is set if the `standards` setting changed. Otherwise `proposed_standards` is
    set if an earlier run left a different value on the branch. `error` is a failure that stopped the whole project.
    """

    location: str
    folder: str
    plan: Plan = field(default_factory=Plan)
    kept_edits: Mapping[str, Sequence[str]] = field(default_factory=dict)
    restored: Mapping[str, Outcome] = field(default_factory=dict)
    new_standards: WantedStandards | None = None
    proposed_standards: WantedStandards | None = None
    lowers_standards: bool = False
    is_managed: bool = True
    error: SkillkitError | None = None

    @property
    def errors(self) -> list[SkillkitError]:
        return [self.error] if self.error else self.plan.errors

    @property
    def changed(self) -> list[Outcome]:
        """The outcomes of the standards and the skills that the sync changed."""
        outcomes = filter(None, (self.plan.pin_outcome, *self.plan.outcomes))
        return [each for each in outcomes if not each.error and each.action is not Action.UNCHANGED]

    @property
    def downgraded(self) -> list[Outcome]:
        """The outcomes of the standards and the skills that went to a lower version."""
        plan = self.plan
        return [
            each
            for each in self.changed
            if (self.lowers_standards if each is plan.pin_outcome else each.id in plan.downgraded)
        ]

    @property
    def left_out(self) -> list[Outcome]:
        """The outcomes that failed.

        A failed link gets its path as its id, and not the skill's id, since the skill itself may have been updated.
        """
        plan = self.plan
        links = (replace(each, id=each.path) for each in plan.links)
        return [each for each in (plan.pin_outcome, *plan.outcomes, *links) if each and each.error]

    def without_ignored_files(self, ignored: Collection[str]) -> "SyncedProject":
        """Return this result, adjusted for the files that git ignores and that the commit therefore won't have.

        A team may ignore whole skills and restore them from the lock, so only a partly ignored skill gets a warning.
        A skill that was only restored counts as a change if the commit will have its files.
        """
        outcomes, warnings = [], list(self.plan.warnings)
        for outcome in self.plan.outcomes:
            folder = paths.join(self.folder, outcome.path)
            is_all_ignored = f"{folder}/{SKILL_MD}" in ignored
            missing = [path for path in ignored if paths.is_within(path, folder)]
            if missing and not is_all_ignored:
                warnings.append(f"{outcome.id} is incomplete, since git ignores {join_truncated(missing)}")
            is_put_back = outcome.action is Action.UNCHANGED and outcome.id in self.restored and not is_all_ignored
            outcomes.append(self.restored[outcome.id] if is_put_back else outcome)
        return replace(self, plan=replace(self.plan, outcomes=outcomes, warnings=warnings))


@dataclass(frozen=True)
class ProjectSyncer:
    """Syncs the projects in `copy`, which is a working copy of the commit that `branch` starts from."""

    branch: Branch
    copy: WorkingCopy
    access: SourceAccess
    screening: Screening
    standards: NewStandards
    repository: str

    def sync(self, location: str, folder: str) -> SyncedProject:
        """Set a project's standards if the user asked for that, and sync it.

        Nobody is asked anything, a conflict leaves its skill as it is, and no template may run a task.
        """
        project = Project(self.copy.root / folder, storage=DiskStorage(self.repository))
        old, new = project.settings.standards, self._choose_standards(project, folder)
        old_pin = project.stored_pin if old else None
        with _roll_back_on_failure(project):
            restored = self._restore_missing(project)
            plan = self._sync_with_standards(project, new)

        plan = self._keep_proposed_pins(project.reopen(), folder, plan)
        plan = replace(plan, outcomes=list(map(_add_capabilities_if_generated, plan.outcomes)))
        if self.standards.version and not new:
            plan.warnings.append("--version was not used, since the project has no standards; --standards sets them")
        after = project.reopen()
        self.copy.record_modes_and_links(after, plan)
        merged = [each.id for each in plan.outcomes if each.action is Action.MERGED and each.id in after.lock]
        pin = after.stored_pin if old_pin else None
        return SyncedProject(
            location,
            folder,
            plan,
            kept_edits={skill_id: list(inspect_installed(after, after.lock[skill_id]).changes) for skill_id in merged},
            restored=restored,
            new_standards=new if new != old else None,
            proposed_standards=self._find_proposed_standards(folder, old) if new == old else None,
            lowers_standards=bool(
                pin and old_pin and pin.origin.is_same_place(old_pin.origin) and is_lower_tag(pin.tag, old_pin.tag)
            ),
        )

    def _choose_standards(self, project: Project, folder: str) -> WantedStandards | None:
        """Return the `standards` setting that a project is to have.

        A project that already has these standards keeps its range, unless the user gave one.
        """
        old, new = project.settings.standards, self.standards
        source = self._format_standards_path(new.path, folder) if new.path else new.source
        if old and source in (None, strip_credentials(old.source)):
            return WantedStandards(old.source, new.version or old.version)
        if old and source and _are_same_standards(old.source, source, project):
            return WantedStandards(source, new.version or old.version)
        return WantedStandards(source, new.version) if source else None

    def _format_standards_path(self, path: Path, folder: str) -> str:
        """Return the path from a project in the user's checkout to the new standards."""
        checkout = self.branch.target.checkout
        if checkout is None:
            message = f"the standards are at the path {path.as_posix()}, which a repository given by URL can't refer to"
            raise SkillkitError(message, "give --standards a URL, or name a checkout of this repository")
        relative = format_stored_path(path, Project(checkout.folder / folder))
        return f"{relative}#{self.standards.ref}" if self.standards.ref else relative

    def _restore_missing(self, project: Project) -> dict[str, Outcome]:
        """Restore the skills that are in the lock but not in the commit, and return their outcomes by id.

        A team may commit only its lock, but `sync` needs the locked files to tell what is new in an update. A skill
        that can't be restored is left to `sync`, which either finds a newer version or reports the failure.
        """
        if not any(is_missing(project, entry) for entry in project.lock.values()):
            return {}
        plan = restore(project, self.access, Reviewer(), screening=self.screening)
        self.copy.record_modes_and_links(project.reopen(), plan)
        return {each.id: each for each in plan.outcomes if each.action is Action.RESTORED}

    def _sync_with_standards(self, project: Project, standards: WantedStandards | None) -> Plan:
        """Write `standards` into the project's settings, and sync."""
        if standards and standards != project.settings.standards:
            project.root.mkdir(parents=True, exist_ok=True)
            project.settings_path.write_bytes(set_standards(project.read(project.settings_path), standards))
        request = SyncRequest(screening=self.screening, tells_of_nested=False)
        return sync(project.reopen(), request, self.access, Reviewer())

    # Comparing with the commit that an earlier run proposed

    def _keep_proposed_pins(self, project: Project, folder: str, plan: Plan) -> Plan:
        """Pin each skill to the upstream commit that an earlier run proposed, if the lock entry is otherwise the same.

        This rewrites the working copy's lock, and returns the plan updated to match. Without it, any commit upstream
        would rewrite every open pull request, and bring back those that were declined.
        """
        proposed: Mapping[str, LockEntry] = {}
        if plan.locked and (data := self._read_proposed_file(folder, LOCK_FILE)):
            with suppress(SkillkitError):  # A lock that can't be read is replaced with the rest of the commit.
                proposed = parse_lock(data)
        kept = {each.id: each for each in proposed.values() if _differs_only_in_pin(each, plan.locked.get(each.id))}
        if not kept:
            return plan
        with disk.open_replacement(project.lock_path, durable=False) as stream:
            stream.write(dump_lock({**project.lock, **kept}.values()))
        outcomes = [
            replace(each, version=describe_locked_version(kept[each.id])) if each.id in kept else each
            for each in plan.outcomes
        ]
        return replace(plan, outcomes=outcomes, locked=plan.locked | kept)

    def _find_proposed_standards(self, folder: str, current: WantedStandards | None) -> WantedStandards | None:
        """Return the `standards` setting that an earlier run committed on the branch, if it differs from `current`."""
        path = paths.join(folder, SETTINGS_FILE)
        if self._proposed_files and path in self.branch.history.list_proposed_changes(self._proposed_files.commit):
            with suppress(SkillkitError):
                proposed = parse_settings(self._read_proposed_file(folder, SETTINGS_FILE) or b"").standards
                return proposed if proposed != current else None
        return None

    def _read_proposed_file(self, folder: str, name: str) -> bytes | None:
        files, path = self._proposed_files, paths.join(folder, name)
        return files.read(path).read() if files and files.kinds.get(path) is EntryKind.FILE else None

    @cached_property
    def _proposed_files(self) -> CommitFiles | None:
        """The files of the earlier commit that this run's commit would replace, or None if there is none.

        On a branch that has other people's commits, only a commit that isn't pushed yet can be replaced.
        """
        branch = self.branch
        tip = branch.local_tip if branch.start.is_shared else branch.remote_tip or branch.local_tip
        return CommitFiles(branch.scratch, tip) if tip and tip != branch.start.commit else None


@contextmanager
def _roll_back_on_failure(project: Project) -> Iterator[None]:
    """If the `with` block fails, put the project's settings back, and undo what `restore` changed.

    This keeps those changes out of the commit, whose message says that the project was left out.
    """
    settings, earlier_commands = project.read(project.settings_path), len(history.list_entries(project))
    try:
        yield
    except (SkillkitError, OSError):
        if settings is None:
            project.settings_path.unlink(missing_ok=True)
        else:
            project.settings_path.write_bytes(settings)
        if len(history.list_entries(project)) > earlier_commands:
            undo(project.reopen())
        raise


def _are_same_standards(first: str, second: str, project: Project) -> bool:
    """Return whether two addresses name the same standards, as a repository's https and ssh URLs do."""
    try:
        one, other = (parse_files_address(text, project).origin for text in (first, second))
    except SkillkitError:
        return False  # The old standards may be gone.
    return one.is_same_place(other) and (one.path, one.ref) == (other.path, other.ref)


def _differs_only_in_pin(earlier: LockEntry, new: LockEntry | None) -> bool:
    """Return whether two lock entries of a git source differ only in their commit.

    False for other kinds of source, since an earlier pin can't be fetched from those.
    """
    if new is None or not new.origin.is_repository:
        return False
    return new.pin != earlier.pin and replace(new, pin=earlier.pin) == earlier


def _add_capabilities_if_generated(outcome: Outcome) -> Outcome:
    """Return a generated skill's outcome with its new capabilities, since a template can add a script too.

    The outcome of an installed skill has them already.
    """
    if not outcome.is_generated or outcome.after is None:
        return outcome
    return replace(outcome, capabilities=find_new_capabilities(outcome.before or Tree(), outcome.after))
