"""Reporting a plan. Most commands that have one call `report`, and the others use its parts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from skillkit.base.diff import DiffLine, LineKind, find_changes, make_diff
from skillkit.base.hints import Command, Hint
from skillkit.base.text import count, join_truncated
from skillkit.base.tree import HAS_EXEC_BITS, Tree
from skillkit.cli import capabilities, findings
from skillkit.cli.console import DRY_RUN_NOTE, Console, Styled
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.session import Session
from skillkit.git.working_tree import find_repository_root, read_index_entries
from skillkit.project.project import Project
from skillkit.transaction.plan import Action, Outcome, Plan, Put

_FILES_PER_COMMAND = 30  # cmd.exe takes no line of over 8,191 characters.

_ARRIVALS = (Action.INSTALLED, Action.RESTORED, Action.ADOPTED)
_IN_A_DRY_RUN = {
    Action.CREATED: "would create",
    Action.INSTALLED: "would install",
    Action.RESTORED: "would restore",
    Action.UPDATED: "would update",
    Action.MERGED: "would merge",
    Action.ADOPTED: "would adopt",
    Action.ACCEPTED: "would accept",
    Action.PINNED: "would pin",
    Action.MOVED: "would move",
    Action.REMOVED: "would remove",
    Action.LINKED: "would link",
    Action.COPIED: "would copy",
    Action.UNLINKED: "would unlink",
    Action.RESOLVED: "would resolve",
    Action.REFUSED: "would refuse",
}
_MOST_CLASH_LINES = 40
_MOST_UNCHANGED_LINES = 5


def report(
    session: Session, plan: Plan, *, nothing: str = "nothing to do", more_json: Mapping[str, Any] | None = None
) -> int:
    """Print a plan that was carried out, or with `--dry-run` would be, and return the exit code.

    `nothing` is the note to print if the plan is empty.
    """
    console = session.console
    # Only `link` lists each link. For other commands links are a side effect, so they get a summary.
    listed_links, summed_links = (plan.links, []) if plan.is_about_links else ([], plan.links)
    shown = [(outcome, False) for outcome in (plan.pin_outcome, *plan.outcomes) if outcome]
    shown += [(link, True) for link in listed_links]
    idle = sum(_is_idle(outcome) for outcome, _ in shown)
    for outcome, is_link in shown:
        if idle <= _MOST_UNCHANGED_LINES or not _is_idle(outcome):
            _print_outcome(console, reword_tag(outcome, plan), is_link=is_link, dry_run=session.dry_run)
    if idle > _MOST_UNCHANGED_LINES:
        console.print_done(Styled("unchanged", "dim"), f" {idle:,} others" if idle < len(shown) else f" all {idle:,}")
    by_folder = Counter((link.action, link.path.rpartition("/")[0]) for link in summed_links if not link.error)
    for (action, folder), number in by_folder.items():
        console.print_done(
            Styled(phrase_action(action, session.dry_run), "good"), f" {count(number, 'skill')} in {folder}"
        )
    if not plan.everything:
        console.print_note(nothing)
    remind_of_exec_bits(session.project, plan)
    print_messages(console, plan)
    print_errors(console, plan.errors)
    if session.dry_run:
        console.print_note(DRY_RUN_NOTE)
    if console.json:
        console.emit({**plan_json(plan, session.dry_run), **(more_json or {})})
    return exit_code(plan.errors)


def remind_to_link(session: Session, plan: Plan) -> None:
    """Suggest `link` if the plan adds a skill and the project has no links for any agent. Say so once per project."""
    project = session.project
    arrived = any(outcome.action in (Action.CREATED, Action.INSTALLED, Action.RESTORED) for outcome in plan.outcomes)
    if arrived and not (project.agents or plan.chooses_agents):
        advice = Hint(
            "most agents won't find a skill until you link it; run ",
            Command("link", "-a", "claude-code"),
            " for Claude Code, or ",
            Command("link"),
            " for most other agents",
        )
        session.note_once("link", advice)


def _is_idle(outcome: Outcome) -> bool:
    return outcome.action is Action.UNCHANGED and not outcome.detail


def phrase_action(action: Action, dry_run: bool) -> str:
    """Return the words that go before a skill's id, such as "installed" or "would install"."""
    if action is Action.CONFLICT:
        return "conflict in"
    return _IN_A_DRY_RUN.get(action, action.value) if dry_run else action.value


def _choose_style(outcome: Outcome) -> str:
    if outcome.error:
        return "bad"
    return "dim" if outcome.action is Action.UNCHANGED else "good"


def print_action(console: Console, outcome: Outcome, what: str, *, dry_run: bool) -> None:
    detail = Styled(f" ({outcome.detail})", "dim") if outcome.detail else ""
    console.print_done(Styled(phrase_action(outcome.action, dry_run), _choose_style(outcome)), " ", what, detail)


def format_id_and_version(outcome: Outcome) -> str:
    """Return a skill's id and version. For a generated skill, the text is "ID at template version VERSION"."""
    whose = "at template version" if outcome.is_generated and outcome.version else ""
    return " ".join(filter(None, (outcome.id, whose, outcome.version)))


def format_version(outcome: Outcome) -> str | None:
    """Return a skill's version. For a generated skill, the text is "template version VERSION"."""
    return f"template version {outcome.version}" if outcome.is_generated else outcome.version


def reword_tag(outcome: Outcome, plan: Plan) -> Outcome:
    """Return the outcome with "at tag TAG" as its version, if the skill arrives from a tag of its source.

    A bare tag would read as the skill's own version.
    """
    entry = plan.locked.get(outcome.id)
    if outcome.action in _ARRIVALS and entry and entry.tag:
        return replace(outcome, version=f"at tag {entry.tag}")
    return outcome


def _reword_unapplied_version(outcome: Outcome) -> Outcome:
    """Return the outcome with its version moved into `detail`, if the skill didn't get that version.

    Printed beside the id, the version would read as the one that the skill has now.
    """
    if not outcome.version:
        return outcome
    version = format_version(outcome)
    if outcome.action is Action.BEHIND:
        return replace(outcome, version=None, detail=f"should be at {version}")
    if outcome.conflicts and outcome.after is None:
        return replace(outcome, version=None, detail=f"{version} can't be merged, so the skill stays as it is")
    return outcome


def _print_outcome(console: Console, outcome: Outcome, *, is_link: bool, dry_run: bool) -> None:
    place = f" in {outcome.path}" if outcome.action in (Action.INSTALLED, Action.RESTORED) else ""
    outcome = _reword_unapplied_version(outcome)
    what = outcome.path if is_link else format_id_and_version(outcome) + place
    print_action(console, outcome, what, dry_run=dry_run)
    if outcome.capabilities and outcome.action in _ARRIVALS:
        console.print_done("  ", capabilities.summarise(outcome.capabilities))
    if outcome.merged_files:
        console.print_done(f"  merged with local edits: {join_truncated(outcome.merged_files, 30)}")
        if not dry_run:
            console.print_done("  ", Styled(_suggest_reading_merge(outcome), "warn"))
    for callout in outcome.callouts:
        console.print_done("  ", Styled(callout, "warn"))
    if outcome.left_out:
        from skillkit.cli.drawing import describe_left_out

        console.print_done("  ", describe_left_out(outcome.left_out))
    if dry_run and outcome.before is not None and outcome.after is not None:
        console.print_diff(make_diff(outcome.before, outcome.after, outcome.path).lines)
    if outcome.error and not console.json:
        _print_conflicts(console, outcome)


def _suggest_reading_merge(outcome: Outcome) -> str:
    if outcome.is_generated:
        return f"read the result in {outcome.path}; `git diff` shows what changed since your last commit"
    return Hint("read the result; ", Command("diff", outcome.id), " shows your edits")


def _print_conflicts(console: Console, outcome: Outcome) -> None:
    for conflict in outcome.conflicts:
        console.tell(Styled(f"{outcome.path}/{conflict.path}", "bold"), f": {conflict.reason}", always=True)
        lines = [line for clash in conflict.clashes for line in clash.lines]
        cut = [DiffLine(LineKind.REMARK, "...")] if len(lines) > _MOST_CLASH_LINES else []
        console.print_diff([*lines[:_MOST_CLASH_LINES], *cut], to_stderr=True)


def print_messages(console: Console, plan: Plan) -> None:
    for backup in plan.backups:
        console.tell(f"backed up to {backup}", always=not console.json)
    for note in plan.notes:
        console.print_note(note)
    for warning in plan.warnings:
        console.warn(warning)


def plan_json(plan: Plan, dry_run: bool) -> dict[str, Any]:
    document = {
        "dry_run": dry_run,
        "skills": [_outcome_to_json(outcome, dry_run) for outcome in plan.outcomes],
        "links": [
            add_error({"id": each.id, "action": each.action, "path": each.path}, [each.error]) for each in plan.links
        ],
        "backups": plan.backups,
        "notes": plan.notes,
        "warnings": [*plan.cautions, *plan.warnings],
    }
    pin = (
        {"standards": {"action": plan.pin_outcome.action, "version": plan.pin_outcome.version}}
        if plan.pin_outcome
        else {}
    )
    return add_error(document | pin, plan.errors)


def _outcome_to_json(outcome: Outcome, with_diff: bool) -> dict[str, Any]:
    before, after = outcome.before or Tree(), outcome.after
    document: dict[str, Any] = {
        "id": outcome.id,
        "action": outcome.action,
        "path": outcome.path,
        "version": outcome.version,
        "detail": outcome.detail,
        "files": find_changes(before, after) if after is not None else {},
        "merged": outcome.merged_files,
        "scripts": outcome.scripts,
        "capabilities": [capabilities.to_json(each) for each in outcome.capabilities],
        "callouts": outcome.callouts,
        "left_out": outcome.left_out,
        "findings": findings.to_json(outcome.findings),
        "conflicts": [{"path": each.path, "reason": each.reason, "lines": each.lines} for each in outcome.conflicts],
    }
    if with_diff and outcome.before is not None and after is not None:
        document["diff"] = make_diff(before, after, outcome.path).text
    return add_error(document, [outcome.error])


def remind_of_exec_bits(project: Project, plan: Plan) -> None:
    """Add a note with the git command that marks new scripts as executable, on a system without exec bits.

    Without the bit in git, a script won't run on Linux or macOS, and its skill shows as modified there.
    """
    if HAS_EXEC_BITS or project.is_global or find_repository_root(project.root) is None:
        return
    scripts = [f'"{project.show(path)}"' for path in _list_unmarked_scripts(plan)]
    for start in range(0, len(scripts), _FILES_PER_COMMAND):
        command = f"git add --chmod=+x {' '.join(scripts[start : start + _FILES_PER_COMMAND])}"
        plan.notes.append(f"git can't see exec bits here; for Linux and macOS, run `{command}` in the project's root")


def _list_unmarked_scripts(plan: Plan) -> Iterator[Path]:
    for step in (*plan.skill_steps, *plan.link_steps):
        if isinstance(step, Put) and isinstance(step.content, Tree):
            scripts = [path for path, file in step.content.items() if file.executable]
            staged = read_index_entries(step.path, scripts)
            yield from (step.path / path for path in scripts if path not in staged or not staged[path].executable)
