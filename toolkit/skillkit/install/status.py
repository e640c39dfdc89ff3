"""`skillkit status` and `skillkit accept`: local edits to installed skills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from skillkit.base.diff import Change, drift
from skillkit.base.errors import SkillkitError
from skillkit.base.limits import SKILL_MD_BYTES
from skillkit.base.progress import track
from skillkit.changes.execute import carry_out
from skillkit.changes.plan import Action, Outcome, Plan
from skillkit.project.drift import State, inspect
from skillkit.project.lock import Locked
from skillkit.project.project import Project
from skillkit.project.selection import select_installed


@dataclass(frozen=True, slots=True)
class Status:
    entry: Locked
    path: str
    state: State
    changes: Mapping[str, Change]


def status(project: Project, words: Sequence[str] = ()) -> list[Status]:
    inspected = (inspect(project, entry) for entry in track(select_installed(project, words), "Comparing"))
    return [Status(each.entry, project.show(each.folder), each.state, each.changes) for each in inspected]


def accept(project: Project, words: Sequence[str], *, dry_run: bool = False) -> Plan:
    return carry_out(project, lambda current: _plan_accept(current, words), dry_run=dry_run)


def _plan_accept(project: Project, words: Sequence[str]) -> Plan:
    plan = Plan()
    for entry in select_installed(project, words):
        installed = inspect(project, entry)
        shown, tree = project.show(installed.folder), installed.contents.tree
        if installed.state is State.MISSING:
            plan.refuse(entry.id, shown, SkillkitError(f"{entry.id} is missing", "restore it with `skillkit install`"))
        elif any(b"<<<<<<< yours" in tree[path].head(SKILL_MD_BYTES) for path in installed.changes if path in tree):
            plan.refuse(entry.id, shown, SkillkitError(f"{entry.id} still has conflict markers", "settle them first"))
        elif installed.state is State.MODIFIED:
            plan.locked[entry.id] = replace(entry, accepted=tree.stamps())
            plan.outcomes.append(Outcome(entry.id, Action.ACCEPTED, shown, ", ".join(drift(entry.files, tree))))
        else:
            plan.outcomes.append(Outcome(entry.id, Action.UNCHANGED, shown, f"is already {installed.state}"))
    return plan
