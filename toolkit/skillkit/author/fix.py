"""`skillkit check --fix`: writing the repairs that a check found."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from skillkit.agents.link_steps import add_link_steps
from skillkit.project.project import Project
from skillkit.transaction.apply import apply
from skillkit.transaction.plan import Action, Move, Outcome, Plan, Step, edit_files

if TYPE_CHECKING:
    from skillkit.author.check import Repair


def apply_repairs(project: Project, repairs: Sequence["Repair"], *, dry_run: bool = False) -> None:
    """Write the repairs in one transaction. `project` owns the skills, and is the one that `locked` gave.

    A skill that changed since it was checked is left alone, and raises once the others are repaired.
    """
    if not repairs:
        return
    plan = Plan()
    for repair in repairs:
        skill = repair.skill
        plan.add(
            Outcome(skill.id, Action.UPDATED, skill.shown, before=repair.before, after=repair.after), _steps(repair)
        )
    add_link_steps(project, plan)
    if not dry_run:
        apply(project, plan)
    if plan.errors:
        raise plan.errors[0]


def _steps(repair: "Repair") -> list[Step]:
    """The only repair that takes a file away is the one that gives SKILL.md its right name."""
    folder, before, after = repair.skill.folder, repair.before, repair.after
    renamed = zip(before.keys() - after.keys(), after.keys() - before.keys(), strict=True)
    return [*(Move(folder / old, folder / new) for old, new in renamed), *edit_files(folder, before, after)]
