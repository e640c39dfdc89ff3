"""`skillkit undo`."""

from typing import Any

import click

from skillkit.base.errors import UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import count, join_truncated
from skillkit.cli import options
from skillkit.cli.console import DRY_RUN_NOTE, Styled
from skillkit.cli.session import Session
from skillkit.transaction.undo import HistoryEntry, Undone, read_history, undo

_TIME_FORMAT = "%Y-%m-%d %H:%M"
_PAST_FORMS = {"conflict": "given conflict markers"}
_IN_A_DRY_RUN = {"removed": "would remove", "restored": "would restore", "reverted": "would revert"}


@options.subcommand("undo", "skillkit undo", "skillkit undo --list")
@click.option("--list", "lists_history", is_flag=True, help="Show what can be undone, newest first.")
@click.option("--force", is_flag=True, help="Undo even if files changed since, after backing them up.")
@options.dry_run
def command(session: Session, lists_history: bool, force: bool) -> int:
    """Take back the last command that changed the project.

    The skills, links, lock, records and settings go back to what they were before that command. Run `undo` again to
    take back the command before it. It stops if it would destroy a change that you have made since.
    """
    if lists_history and force:
        raise UsageError("--list undoes nothing, so it can't be combined with --force", "leave one of them out")
    if lists_history:
        _print_history(session)
    else:
        _print_undone(session, undo(session.project, force=force, dry_run=session.dry_run))
    return 0


def _print_history(session: Session) -> None:
    entries = read_history(session.project)
    session.console.print_table(
        [
            (Styled(f"{each.time:{_TIME_FORMAT}}", "dim"), each.command or "Python API", _summarise(each))
            for each in entries
        ]
    )
    if not entries:
        session.console.print_note("there is nothing to undo")
    documents = [
        _identify(entry) | {"skills": [skill._asdict() for skill in entry.skills], "paths": entry.places}
        for entry in entries
    ]
    session.console.emit({"commands": documents})


def _summarise(entry: HistoryEntry) -> str:
    if entry.skills:
        return join_truncated((f"{skill.action} {skill.id}" for skill in entry.skills), 3)
    return "changed " + join_truncated(entry.places, 3)


def _print_undone(session: Session, undone: Undone) -> None:
    console, project, entry = session.console, session.project, undone.entry
    verbs = _IN_A_DRY_RUN if session.dry_run else {}
    places = {project.show(project.root / place): action for place, action in undone.places.items()}

    console.print_done(
        f"{'would undo' if session.dry_run else 'undid'} {entry.title}, which ran on {entry.time:{_TIME_FORMAT}}"
    )
    if not places:
        console.print_note("the files were already as they had been before that command, so only the history changes")
    original_actions = {skill.path: _PAST_FORMS.get(skill.action, skill.action) for skill in entry.skills}
    for skill in undone.skills:
        detail = Styled(f" (had been {original_actions[skill.path]})", "dim") if skill.action == "reverted" else ""
        console.print_done(Styled(verbs.get(skill.action, skill.action), "good"), f" {skill.id}", detail)
    named = {skill.path for skill in undone.skills}
    for action in ("removed", "restored", "reverted"):
        if others := [place for place, each in places.items() if each == action and place not in named]:
            console.print_done(Styled(verbs.get(action, action), "good"), " ", join_truncated(others))
    for backup in undone.backups:
        console.tell(f"backed up to {backup}", always=not console.json)
    for warning in undone.warnings:
        console.warn(warning)
    if session.dry_run:
        console.print_note(DRY_RUN_NOTE)
    elif undone.older_entries:
        older = count(undone.older_entries, "earlier command")
        session.note_once("undo --list", Hint(f"{older} can be undone too; see ", Command("undo", "--list")))

    console.emit(
        _identify(entry)
        | {
            "dry_run": session.dry_run,
            "skills": [skill._asdict() for skill in undone.skills],
            "files": [{"path": place, "action": action} for place, action in places.items()],
            "backups": undone.backups,
            "warnings": undone.warnings,
        }
    )


def _identify(entry: HistoryEntry) -> dict[str, Any]:
    return {"command": entry.command, "time": entry.time.isoformat()}
