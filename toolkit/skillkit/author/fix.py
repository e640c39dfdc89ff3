"""`skillkit check --fix`: writing the repairs that a check found."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from skillkit.agents.link_steps import add_link_steps
from skillkit.base.tree import Tree
from skillkit.project.project import Project
from skillkit.transaction.apply import apply
from skillkit.transaction.plan import Action, Move, Outcome, Plan, Step, edit_files
from skillkit.transaction.seen import Seen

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
    old_names = dict(zip(after.keys() - before.keys(), before.keys() - after.keys(), strict=True))
    # The file is edited under its old name and then renamed, which also works on a disk that ignores case.
    edited = Tree({old_names.get(path, path): file for path, file in after.items()})
    renames = [Move(folder / old, folder / new, Seen.of_file(after[new])) for new, old in old_names.items()]
    return [*edit_files(folder, before, edited), *renames]
