"""`skillkit test --init` and `skillkit eval --init`: start a file of cases in a skill."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.symlinks import is_link
from skillkit.base.tree import File
from skillkit.evaluate.selection import read_skill_file
from skillkit.project.drift import read_in_place
from skillkit.project.installers.find import select_without_foreign
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill
from skillkit.skill.cases import CASES_FILE, EVALS_FILE, CasesError, make_starter_cases, read_cases
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Outcome, Plan, edit_files


def init_cases(project: Project, words: Sequence[str], path: str, *, dry_run: bool = False) -> Plan:
    """Add the starter file at `path` to the selected skills that have no such cases yet.

    With no `words`, installed skills are left out, since a new file in one would be a local edit.
    """
    with hold_project_lock(project, dry_run=dry_run) as current:
        selected = select_without_foreign(current, words)
        skills = selected if words else current.select_own(selected)
        if not skills:
            hint = Hint("name an installed skill, or make one with ", Command("new", "CATEGORY/NAME"))
            raise SkillkitError("the project has no skills of its own", hint, code=ErrorCode.NO_SKILLS)
        plan = Plan()
        for skill in skills:
            _add_starter(plan, skill, path)
        add_link_steps(current, plan)
        apply(current, plan, dry_run=dry_run)
    return plan


def _add_starter(plan: Plan, skill: LocalSkill, path: str) -> None:
    file = skill.folder / path
    if existing := _find_existing_cases(skill, path):
        plan.add(Outcome(skill.id, Action.UNCHANGED, skill.shown, f"it already has {existing}"))
    elif is_link(file.parent) or file.parent.is_file():
        error = SkillkitError(
            f"{skill.show('evals')} is a file or a symlink, and not a folder", "move it away", code=ErrorCode.EXISTS
        )
        plan.refuse(skill.id, skill.shown, error)
    else:
        before = read_in_place(skill.folder, ()).tree
        after = before.with_files({path: File.from_bytes(make_starter_cases(skill.name)[path])})
        detail = f"added {skill.show(path)}; replace its TODOs with your own cases"
        outcome = Outcome(skill.id, Action.UPDATED, skill.shown, detail, before=before, after=after)
        plan.add(outcome, edit_files(skill.folder, before, after))


def _find_existing_cases(skill: LocalSkill, path: str) -> str | None:
    """Return the path of the skill's file of cases that makes a starter file at `path` needless, or None.

    Trigger cases may be in another file, which `test` would stop reading once `path` exists. evals/evals.json counts
    only if it has a case that should not trigger the skill, since a trigger test needs such near misses.
    """
    if os.path.lexists(skill.folder / path):
        return path
    if path != CASES_FILE:
        return None
    with suppress(CasesError):
        for case in read_cases(partial(read_skill_file, skill), skill.name):
            if case.path != EVALS_FILE or not case.should_trigger:
                return case.path
    return None
