"""`skillkit check --fix`: check skills, and write the repairs.

It is apart from `check.py` so that a plain check doesn't import the code that changes files.
"""

from collections.abc import Sequence
from dataclasses import replace

from skillkit.author.check import CheckReport, Repair, check_group, combine_reports, require_known_targets
from skillkit.base.tree import Tree
from skillkit.project.coverage import ProjectSkills, find_skills_to_check
from skillkit.project.project import Project
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Move, Outcome, Plan, Step, edit_files
from skillkit.transaction.seen import Seen


def fix(
    project: Project, words: Sequence[str] = (), targets: Sequence[str] = (), *, dry_run: bool = False
) -> CheckReport:
    """Check the skills and write their repairs, in one transaction for each project."""
    require_known_targets(targets)
    coverage = find_skills_to_check(project, words)
    return combine_reports(coverage, [_fix_group(group, targets, dry_run=dry_run) for group in coverage.groups])


def _fix_group(group: ProjectSkills, targets: Sequence[str], *, dry_run: bool) -> CheckReport:
    with hold_project_lock(group.project, dry_run=dry_run) as current:
        report = check_group(replace(group, project=current), targets, fix=True)
        if not report.repairs:
            return report
        plan = _plan_repairs(current, report.repairs)
        apply(current, plan, dry_run=dry_run)
    # A skill that changed since it was checked is left alone, so its repair was not made.
    refused = {outcome.path for outcome in plan.outcomes if outcome.error}
    made = [repair for repair in report.repairs if repair.skill.shown not in refused]
    return replace(report, repairs=made, errors=[*report.errors, *plan.errors])


def _plan_repairs(project: Project, repairs: Sequence[Repair]) -> Plan:
    plan = Plan()
    for repair in repairs:
        skill = repair.skill
        outcome = Outcome(skill.id, Action.UPDATED, skill.shown, before=repair.before, after=repair.after)
        plan.add(outcome, _plan_repair_steps(repair))
    add_link_steps(project, plan)
    return plan


def _plan_repair_steps(repair: Repair) -> list[Step]:
    """Return the steps that write one skill's repairs.

    If a file disappears in a repair, it was renamed: a misnamed file such as skill.md became SKILL.md.
    """
    folder, before, after = repair.skill.folder, repair.before, repair.after
    old_names = dict(zip(after.keys() - before.keys(), before.keys() - after.keys(), strict=True))
    # The file is edited under its old name and then renamed, which also works on a disk that ignores case.
    edited = Tree({old_names.get(path, path): file for path, file in after.items()})
    renames = [Move(folder / old, folder / new, Seen.from_file(after[new])) for new, old in old_names.items()]
    return [*edit_files(folder, before, edited), *renames]
