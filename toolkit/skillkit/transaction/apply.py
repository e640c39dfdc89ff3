"""Carrying out a plan. This holds the project lock, recovers from any crash, and skips what changed meanwhile."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base import disk, paths
from skillkit.base.errors import ErrorCode, SkillkitError, from_os_error
from skillkit.base.progress import show_notice
from skillkit.base.symlinks import is_link
from skillkit.base.text import join_truncated
from skillkit.base.tree import File
from skillkit.git import sparse
from skillkit.project.checkout_record import locate_checkout_record, locate_skill, read_checkout_record
from skillkit.project.lock import dump_lock
from skillkit.project.project import Project
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Delete, LinkChange, Outcome, Plan, Put, Step
from skillkit.transaction.process_lock import lock_file, lock_folder
from skillkit.transaction.seen import Seen

if TYPE_CHECKING:
    from skillkit.transaction.transaction import Transaction


@contextmanager
def hold_project_lock(project: Project, *, dry_run: bool = False) -> Iterator[Project]:
    """Take the project lock, which keeps other commands out, and yield the project freshly read.

    Nothing is written, unless an interrupted command has to be recovered from. A dry run neither locks nor recovers.
    """
    if dry_run:
        yield project.reopen()
        return
    with lock_folder(project.root):
        _recover_under_project_lock(project)
        yield project.reopen()


@contextmanager
def hold_destination_lock(project: Project, folder: Path, *, dry_run: bool = False) -> Iterator[Project]:
    """Lock and yield the project to use for writing into `folder`, an output folder that the user chose.

    `folder` must have its symlinks resolved.

    A folder outside `project` is treated as a project of its own, and is created if it is missing.
    """
    is_inside = folder.is_relative_to(project.root)
    with (
        nullcontext() if dry_run or is_inside else disk.create_provisional_folder(folder),
        hold_project_lock(project if is_inside else Project(folder), dry_run=dry_run) as current,
    ):
        yield current


def apply(project: Project, plan: Plan, *, dry_run: bool = False, can_be_undone: bool = True) -> None:
    """Make the plan's changes, and add them to the history. `project` is the one that `hold_project_lock` yielded.

    A skill or link that is no longer as the plan saw it is left alone, and its outcome becomes a refusal. If any
    other file has changed, this raises and writes nothing. With `is_all_or_nothing`, a changed skill raises too.

    A dry run writes nothing, but raises as the real run would if git has not checked out a file that it must change.
    """
    _warn_of_first_skills_folder(project, plan)
    if sparse.is_sparse(project.root):
        _require_checked_out(_list_all_steps(project, plan))
    if dry_run:
        return
    while steps := _list_all_steps(project, plan):
        from skillkit.transaction.transaction import Transaction

        transaction = Transaction(project, steps, _list_changed_skills(plan) if can_be_undone else None)
        changed = run_transaction(project, transaction)
        plan.backups += transaction.recovery.backups
        plan.warnings += transaction.recovery.warnings
        if not changed:
            return
        _drop_changed_from_plan(project, plan, changed)


def _warn_of_first_skills_folder(project: Project, plan: Plan) -> None:
    """Warn if the plan creates the project's first skills folder, while the project has its own skills elsewhere.

    Once that folder exists, skillkit no longer searches the rest of the project, so it won't find those skills.
    """
    if not plan.skill_changes or project.skills_folders:
        return
    if not any(step.path.is_relative_to(project.skills_dir) for step in plan.skill_steps):
        return
    own = (skill for skill in project.select_own(project.skills) if not project.is_in_nested_project(skill.folder))
    if hidden := join_truncated(skill.id for skill in own):
        searched, settings = project.show(project.skills_dir), project.show(project.settings_path)
        plan.warnings.append(
            f"from now on skillkit looks for skills in {searched}, "
            f"so it won't list, link or pack {hidden} unless you set skills-dir in {settings}"
        )


def _require_checked_out(steps: Sequence[Step]) -> None:
    """Raise if a step would replace a file that git has not checked out.

    Such a file is absent from the disk, so its path would wrongly look free.
    """
    for step in steps:
        if not is_link(step.path):  # Replacing a symlink doesn't touch what it leads to.
            sparse.require_checked_out(step.path)


def run_transaction(project: Project, transaction: "Transaction") -> dict[Path, str]:
    """Run a transaction while holding the project lock, and return what `Transaction.run` returns."""
    is_first, is_made = not project.local_dir.exists(), False
    try:
        with _open_local_folder(project):
            changed = transaction.run()
        is_made = not changed
        return changed
    finally:
        # `.skillkit/local/` isn't needed after a first transaction that failed, or in a project with nothing installed.
        if (is_first and not is_made) or not project.lock_path.exists():
            _remove_local_folder_if_unused(project)


def recover(project: Project, *, dry_run: bool = False) -> None:
    """Finish or roll back what an interrupted command left, if that can be done. Every command starts with this.

    A failure only shows a notice, so that a command that only reads can go on. A command that writes tries to recover
    again when it takes the project lock, and stops if that fails too.
    """
    if not project.is_interrupted:
        return
    if dry_run:
        show_notice("an earlier command was interrupted; the next one without --dry-run will recover from it")
        return
    try:
        with lock_folder(project.root):
            _recover_under_project_lock(project)
    except (OSError, SkillkitError) as error:
        cause = from_os_error(error) if isinstance(error, OSError) else error
        show_notice(f"an interrupted command may have left skills half changed, and recovery failed: {cause}")


def _recover_under_project_lock(project: Project) -> None:
    if project.work_dir.exists():
        from skillkit.transaction.recovery import Recovery

        with _open_local_folder(project):
            recovery = Recovery.load_after_crash(project)
            recovery.run()
        if recovery.was_rolled_back:
            show_notice("undid the changes of an interrupted command")
        for message in (*(f"backed up to {backup}" for backup in recovery.backups), *recovery.warnings):
            show_notice(message)
    if project.relink_path.exists():
        # Older versions of skillkit made links in a second transaction. This file means that the links are still due.
        project.relink_path.unlink()
        current, plan = project.reopen(), Plan()
        add_link_steps(current, plan)
        apply(current, plan, can_be_undone=False)


@contextmanager
def _open_local_folder(project: Project) -> Iterator[None]:
    """Create `.skillkit/local/` if it is missing, and lock it.

    The caller holds the project lock, so nobody else on this machine creates or removes the folder meanwhile.
    """
    local = project.local_dir
    require_own_local_folder(project)
    # The project lock doesn't reach other machines that share the disk. This one does.
    with lock_file(local / "process.lock"):
        if not project.read(local / ".gitignore"):
            (local / ".gitignore").write_bytes(b"*\n")
        yield


def require_own_local_folder(project: Project) -> None:
    """Raise if one of skillkit's files in `.skillkit/local/` is a symlink, or is tracked by git.

    A history or a journal says which files to write and delete, and the checkout's record says which skills may be
    removed. So skillkit must not act on such a file if it could have come from another checkout.
    """
    from skillkit.git.working_tree import UnknownTrackingError, is_tracked
    from skillkit.transaction.history import HISTORY_FOLDER

    local = project.local_dir
    relied_on = [project.root / HISTORY_FOLDER, project.work_dir, locate_checkout_record(project)]
    for path in (local, local / ".gitignore", local / "process.lock", *relied_on):
        if is_link(path):
            raise SkillkitError(
                f"{project.show(path)} is a symlink", "delete the symlink; skillkit will create what it needs there"
            )
    with suppress(UnknownTrackingError):
        if tracked := [project.show(path) for path in relied_on if path.exists() and is_tracked(paths.resolve(path))]:
            message = f"git tracks {', '.join(tracked)}, which skillkit keeps for this checkout only"
            raise SkillkitError(message, f"run `git rm -rf {' '.join(tracked)}`, and commit that")


def _remove_local_folder_if_unused(project: Project) -> None:
    with suppress(OSError):
        if {path.name for path in project.local_dir.iterdir()} <= {".gitignore", "process.lock"}:
            disk.delete(project.local_dir)
    with suppress(OSError):
        project.state_dir.rmdir()


def _list_changed_skills(plan: Plan) -> list[Outcome]:
    """Return the outcomes to record in the history, for `undo`. A conflict counts only if its markers are written."""
    written = {change.outcome.id for change in plan.skill_changes}
    idle = (Action.UNCHANGED, Action.BEHIND, Action.REFUSED)
    outcomes = [outcome for outcome in plan.outcomes if outcome.action not in idle]
    return [outcome for outcome in outcomes if outcome.action is not Action.CONFLICT or outcome.id in written]


def _list_all_steps(project: Project, plan: Plan) -> list[Step]:
    """Return the plan's steps in order: first the skills, then their links, and last the lock and other records."""
    steps = [*plan.skill_steps, *plan.link_steps, *plan.steps, *_plan_links_file_steps(project, plan)]
    lock_step = _plan_lock_step(project, plan)
    steps += [lock_step] if lock_step else []
    # A command with nothing else to do leaves no trace in a checkout that skillkit has never written to.
    if not (steps or project.local_dir.exists()):
        return []
    return [*steps, *_plan_checkout_record_steps(project, plan, lock_step)]


def _plan_checkout_record_steps(project: Project, plan: Plan, lock_step: Put | None) -> list[Step]:
    """Return the step that brings the checkout's record up to date, if the plan changes it."""
    if not (plan.found or plan.locked or plan.skill_changes):
        return []
    record = read_checkout_record(project)
    # A skill whose folder is gone is forgotten, so that one which the user creates there counts as their own.
    gone = {entry.id: None for entry in record.values() if not locate_skill(project, entry).exists()}
    changes = {**gone, **plan.found, **plan.locked}
    if all(record.get(skill_id) == entry for skill_id, entry in changes.items()):
        return []
    path, entries = locate_checkout_record(project), {**record, **changes}
    # The record usually equals the new lock, so the lock's text is reused.
    if lock_step and entries == {**project.lock, **plan.locked}:
        return [Put(path, lock_step.content, Seen.from_disk(path))]
    return [Put(path, File.from_bytes(dump_lock(filter(None, entries.values()))), Seen.from_disk(path))]


def _plan_lock_step(project: Project, plan: Plan) -> Put | None:
    if all(project.lock.get(skill_id) == entry for skill_id, entry in plan.locked.items()):
        return None
    seen = Seen.from_disk(project.lock_path)
    if project.reopen().lock != project.lock:
        raise make_changed_meanwhile_error(project.show(project.lock_path))
    entries = filter(None, {**project.lock, **plan.locked}.values())
    return Put(project.lock_path, File.from_bytes(dump_lock(entries)), seen)


def _plan_links_file_steps(project: Project, plan: Plan) -> list[Step]:
    if all(project.links.get(link.path) == link.target for link in plan.link_changes):
        return []
    from skillkit.project.records import dump_links

    seen = Seen.from_disk(project.links_path)
    if project.reopen().links != project.links:
        raise make_changed_meanwhile_error(project.show(project.links_path))
    planned = {**project.links, **{link.path: link.target for link in plan.link_changes}}
    links = {path: target for path, target in planned.items() if target is not None}
    return [
        Put(project.links_path, File.from_bytes(dump_links(links)), seen) if links else Delete(project.links_path, seen)
    ]


def _drop_changed_from_plan(project: Project, plan: Plan, changed: Mapping[Path, str]) -> None:
    """Remove from the plan the skills and links that have `changed` on disk since planning.

    Whatever depends on them is removed too. Raises if the plan can't be applied without a path that has changed.
    """
    separable = {step.path for step in plan.link_steps}
    if not plan.is_all_or_nothing:
        separable |= {step.path for step in plan.skill_steps}
    for path, place in changed.items():
        if path not in separable:
            raise make_changed_meanwhile_error(place)

    dropped = {
        change: each
        for change in plan.skill_changes
        if (each := _refuse_if_changed(change.outcome, change.steps, changed))
    }
    refusals = {(change.outcome.id, change.outcome.path): refusal for change, refusal in dropped.items()}
    plan.outcomes[:] = [refusals.get((outcome.id, outcome.path), outcome) for outcome in plan.outcomes]
    plan.skill_changes = [change for change in plan.skill_changes if change not in dropped]
    for change in dropped:
        for skill_id in change.locked_ids:
            plan.locked.pop(skill_id, None)

    plan.link_changes = [link for link in plan.link_changes if dropped.keys().isdisjoint(link.follows)]
    for number, link in enumerate(plan.link_changes):
        if link.outcome and (refusal := _refuse_if_changed(link.outcome, link.steps, changed)):
            plan.link_changes[number] = LinkChange(link.path, project.links.get(link.path), refusal)


def _refuse_if_changed(outcome: Outcome, steps: Sequence[Step], changed: Mapping[Path, str]) -> Outcome | None:
    place = next((changed[step.path] for step in steps if step.path in changed), None)
    if place is None:
        return None
    message = f"{place} changed while skillkit was working, so it was left alone"
    error = SkillkitError(message, "run the command again", code=ErrorCode.CHANGED_MEANWHILE)
    return Outcome(outcome.id, Action.REFUSED, outcome.path, error=error)


def make_changed_meanwhile_error(place: str) -> SkillkitError:
    message = f"{place} changed while skillkit was working, so nothing was written"
    return SkillkitError(message, "run the command again", code=ErrorCode.CHANGED_MEANWHILE)
