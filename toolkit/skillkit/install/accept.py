"""`skillkit accept`: record local edits as deliberate."""

from collections.abc import Sequence
from dataclasses import replace

from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.markers import describe_unresolved, list_unresolved_files
from skillkit.project.checkout import Checkout
from skillkit.project.drift import InstalledSkill, InstalledState
from skillkit.project.project import Project
from skillkit.project.selection import select_installed
from skillkit.skill.document import SKILL_MD
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Outcome, Plan


def accept(project: Project, words: Sequence[str], *, dry_run: bool = False) -> Plan:
    """Record the named skills' local edits in the lock, so that `status --check` passes until the next edit."""
    with hold_project_lock(project, dry_run=dry_run) as current:
        plan = _plan_accept(current, words)
        add_link_steps(current, plan)
        apply(current, plan, dry_run=dry_run)
    return plan


def _plan_accept(project: Project, words: Sequence[str]) -> Plan:
    plan, checkout = Plan(), Checkout(project)
    for entry in select_installed(project, words):
        shown = project.show(project.get_folder(entry.id))
        try:
            checkout.require_locked_version(entry)
            _accept_edits(plan, checkout.inspect(entry), shown)
        except SkillkitError as error:
            plan.refuse(entry.id, shown, error)
    return plan


def _accept_edits(plan: Plan, installed: InstalledSkill, shown: str) -> None:
    entry, tree = installed.entry, installed.contents.tree
    if installed.state is InstalledState.MISSING:
        raise SkillkitError(
            f"{entry.id} is in the lock, but is missing from the disk", Hint("restore it with ", Command("install"))
        )
    if SKILL_MD not in {*tree, *installed.contents.left_out}:
        hint = Hint("restore it from git, or delete the skill with ", Command("remove", entry.id))
        raise SkillkitError(f"{entry.id} has no {SKILL_MD}, so no agent can load it", hint)
    if unresolved := list_unresolved_files(tree, installed.changes, entry.files):
        raise SkillkitError(*describe_unresolved(entry.id, [f"{shown}/{path}" for path in unresolved]))
    if installed.state is InstalledState.MODIFIED:
        outcome = Outcome(entry.id, Action.ACCEPTED, shown, ", ".join(installed.changes))
        plan.add(outcome, locked={entry.id: replace(entry, accepted=tree.get_hashes())})
    else:
        plan.add(Outcome(entry.id, Action.UNCHANGED, shown, f"is already {installed.state}"))
