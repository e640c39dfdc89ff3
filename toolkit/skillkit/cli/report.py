"""Reporting a plan, the same way for every command that has one."""

from collections import Counter
from typing import Any

from skillkit.agents.table import SHARED_FOLDER
from skillkit.base.diff import changes, unified
from skillkit.base.text import count, join_truncated
from skillkit.base.tree import Tree
from skillkit.cli import findings
from skillkit.cli.console import Console, Styled
from skillkit.cli.drawing import left_out_line
from skillkit.cli.failures import exit_code, print_errors, with_error
from skillkit.cli.session import Session
from skillkit.transaction.plan import Action, Outcome, Plan

_MOST_CLASH_LINES = 40
_MOST_UNCHANGED_LINES = 5


def report(session: Session, plan: Plan, *, nothing: str = "nothing to do") -> int:
    """Print a plan that was carried out, or with `--dry-run` would be, and return the exit code."""
    console = session.console
    shown = [*([plan.pin] if plan.pin else []), *plan.outcomes, *([] if plan.relink else plan.links)]
    idle = [outcome for outcome in shown if outcome.action is Action.UNCHANGED and not outcome.detail]
    for outcome in shown:
        if outcome.action is not Action.UNCHANGED or outcome.detail or len(idle) <= _MOST_UNCHANGED_LINES:
            _print_outcome(console, outcome, is_link=not plan.relink, dry_run=session.dry_run)
    if len(idle) > _MOST_UNCHANGED_LINES:
        console.done(
            Styled("unchanged", "dim"), f" {len(idle):,} others" if len(idle) < len(shown) else f" all {len(idle):,}"
        )
    for action, number in Counter(link.action for link in plan.links if plan.relink and not link.error).items():
        console.done(Styled(action, "good"), f" {count(number, 'place')} where agents look")
    if not plan.everything:
        console.note(nothing)
    _print_messages(console, plan)
    if session.dry_run:
        console.note("this was a dry run, and nothing was written")
    if console.json:
        console.emit(_plan_json(plan, session.dry_run))
    return exit_code(plan.errors)


def remind_to_link(session: Session, plan: Plan) -> None:
    project = session.project
    arrived = any(outcome.action in (Action.CREATED, Action.INSTALLED, Action.RESTORED) for outcome in plan.outcomes)
    if arrived and not (project.settings.agents or plan.chooses_agents):
        command = "skillkit -g link" if project.is_global else "skillkit link"
        session.console.note(
            f"current agents look in {SHARED_FOLDER}, without categories; run `{command}` so they see it"
        )


def _print_outcome(console: Console, outcome: Outcome, *, is_link: bool, dry_run: bool) -> None:
    style = "bad" if outcome.error else "dim" if outcome.action is Action.UNCHANGED else "good"
    place = f" in {outcome.path}" if outcome.action in (Action.INSTALLED, Action.RESTORED) else ""
    what = outcome.path if is_link else " ".join(filter(None, (outcome.id, outcome.version))) + place
    console.done(
        Styled("would be " * dry_run + outcome.action.replace("conflict", "in conflict"), style),
        " ",
        what,
        Styled(f" ({outcome.detail})", "dim") if outcome.detail else "",
    )
    if outcome.scripts:
        console.done(f"  brings scripts, which an agent may run: {join_truncated(outcome.scripts)}")
    if outcome.merged_files:
        console.done(f"  merged with your edits: {join_truncated(outcome.merged_files, 30)}")
    for callout in outcome.callouts:
        console.done("  ", Styled(callout, "warn"))
    if outcome.left_out:
        console.done("  ", left_out_line(outcome.left_out))
    if dry_run and outcome.before is not None and outcome.after is not None:
        console.diff(unified(outcome.before, outcome.after, outcome.path))
    for conflict in outcome.conflicts if outcome.error and not console.json else ():
        console.tell(Styled(f"{outcome.path}/{conflict.path}", "bold"), f": {conflict.reason}", always=True)
        lines = conflict.lines.splitlines()
        cut = ["..."] if len(lines) > _MOST_CLASH_LINES else []
        console.diff("\n".join([*lines[:_MOST_CLASH_LINES], *cut]), to_stderr=True)


def _print_messages(console: Console, plan: Plan) -> None:
    for backup in plan.backups:
        console.tell(f"backed up to {backup}", always=not console.json)
    for note in plan.notes:
        console.note(note)
    for warning in plan.warnings:
        console.warn(warning)
    print_errors(console, plan.errors)


def _plan_json(plan: Plan, dry_run: bool) -> dict[str, Any]:
    document = {
        "dry_run": dry_run,
        "skills": [_outcome_json(outcome, dry_run) for outcome in plan.outcomes],
        "links": [
            with_error({"id": each.id, "action": each.action, "path": each.path}, [each.error]) for each in plan.links
        ],
        "backups": plan.backups,
        "notes": plan.notes,
        "warnings": plan.warnings,
    }
    pin = {"standards": {"action": plan.pin.action, "version": plan.pin.version}} if plan.pin else {}
    return with_error(document | pin, plan.errors)


def _outcome_json(outcome: Outcome, with_diff: bool) -> dict[str, Any]:
    before, after = outcome.before or Tree(), outcome.after
    document: dict[str, Any] = {
        "id": outcome.id,
        "action": outcome.action,
        "path": outcome.path,
        "version": outcome.version,
        "detail": outcome.detail,
        "files": changes(before, after) if after is not None else {},
        "merged": outcome.merged_files,
        "scripts": outcome.scripts,
        "callouts": outcome.callouts,
        "left_out": outcome.left_out,
        "findings": findings.to_json(outcome.findings),
        "conflicts": [{"path": each.path, "reason": each.reason, "lines": each.lines} for each in outcome.conflicts],
    }
    if with_diff and outcome.before is not None and after is not None:
        document["diff"] = unified(before, after, outcome.path)
    return with_error(document, [outcome.error])
