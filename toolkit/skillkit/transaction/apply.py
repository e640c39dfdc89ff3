"""Carrying out a plan: under the process lock, after any recovery, with the agents' links kept in step."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skillkit.agents.link_steps import plan_links
from skillkit.base import disk
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.progress import notice
from skillkit.project.project import Project
from skillkit.transaction import staging
from skillkit.transaction.journal import Journal
from skillkit.transaction.plan import Action, Plan
from skillkit.transaction.process_lock import holding

_STAMP = "last-change"


@contextmanager
def locked(project: Project, *, dry_run: bool = False) -> Iterator[Project]:
    """Keep other commands out, and give the project as it is now. A dry run takes no lock, as that would write."""
    if dry_run:
        yield project.reopened()
        return
    is_first = not project.local_dir.exists()
    with _exclusive(project):
        since = _now(project)
        try:
            yield project.reopened()
        finally:
            if is_first and os.stat(project.local_dir / _STAMP).st_mtime_ns == since and not project.lock_path.exists():
                disk.delete(project.local_dir)
                with suppress(OSError):
                    project.state_dir.rmdir()


def apply(project: Project, plan: Plan) -> None:
    """Make the plan's changes. `project` is the one that `locked` gave."""
    steps = plan.all_steps(project)
    relink = plan.relink and (plan.chooses_agents or bool(project.settings.agents))
    if relink:
        project.relink_path.touch()
    if steps:
        plan.backups += staging.apply(project, steps, os.stat(project.local_dir / _STAMP).st_mtime_ns)
        _now(project)
    if relink:
        _relink(project, plan)


def recover(project: Project, *, dry_run: bool = False) -> None:
    """Finish or undo what an interrupted command left. Every command starts with this."""
    if not project.is_interrupted:
        return
    if dry_run:
        notice("an earlier command was interrupted; the next one without --dry-run will recover from it")
        return
    with _exclusive(project):
        pass


@contextmanager
def _exclusive(project: Project) -> Iterator[None]:
    if project.local_dir.is_symlink():
        raise SkillkitError(
            f"{project.show(project.local_dir)} is a symlink", "delete it; skillkit makes a folder there"
        )
    project.local_dir.mkdir(parents=True, exist_ok=True)
    with holding(project.local_dir / "process.lock"):
        ignore = project.local_dir / ".gitignore"
        if not project.read(ignore):
            ignore.write_bytes(b"*\n")
        _recover(project)
        yield


def _recover(project: Project) -> None:
    journal = Journal(project)
    if journal.work.exists() and journal.settle():
        notice("undid the changes of an interrupted command")
    for backup in journal.backups:
        notice(f"backed up to {backup}")
    if project.relink_path.exists():
        _relink(project, Plan())


def _relink(project: Project, plan: Plan) -> None:
    """Links follow the skills in a transaction of their own. The marker file stays until that is done."""
    since, project = _now(project), project.reopened()
    links = plan_links(project, project.settings)
    if links.steps:
        plan.backups += staging.apply(project, links.steps, since)
    touched = {outcome.id for outcome in plan.outcomes if outcome.action is not Action.UNCHANGED}
    for outcome in links.links:
        # A link that can't be made fails the command that brought its skill, and is only a warning after that.
        if outcome.error and outcome.id not in touched and not (touched and outcome.error.code == ErrorCode.EDITED):
            plan.warnings.append(outcome.error.message)
        elif outcome.action is not Action.UNCHANGED:
            plan.links.append(outcome)
    disk.delete(project.relink_path)


def _now(project: Project) -> int:
    """The time by the file system's own clock, which is the one that stamps the user's edits."""
    stamp = project.local_dir / _STAMP
    stamp.touch()
    return os.stat(stamp).st_mtime_ns
