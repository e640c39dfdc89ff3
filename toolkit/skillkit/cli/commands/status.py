"""`skillkit status`."""

from collections.abc import Mapping

import click

from skillkit.base.diff import FileChangeKind
from skillkit.base.hints import Command, Hint
from skillkit.cli import options
from skillkit.cli.console import Console, Styled
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.session import Session
from skillkit.install.status import Status, compute_status
from skillkit.project.adoption import Certainty
from skillkit.project.drift import InstalledState
from skillkit.transaction.links.copies import CopyState

_STYLES = {
    InstalledState.CLEAN: "good",
    InstalledState.ACCEPTED: "note",
    InstalledState.MODIFIED: "warn",
    InstalledState.PENDING: "warn",
    InstalledState.LEFTOVER: "warn",
    InstalledState.MISSING: "bad",
    InstalledState.NOT_CHECKED_OUT: "dim",
}
_DOUBTS = {
    Certainty.KNOWN: "",
    Certainty.GUESSED: " (its original version is a guess)",
    Certainty.UNKNOWN: " (its original version is unknown)",
}


@options.subcommand("status", "skillkit status --check")
@options.skills
@click.option(
    "--check",
    is_flag=True,
    help="Exit 1 if a skill differs from the lock, or a copy differs from its skill. Accepted edits pass.",
)
def command(session: Session, skills: tuple[str, ...], check: bool) -> int:
    """Show which installed skills have local edits.

    A skill is "clean" if it is as it was installed, "modified" if you edited it, "accepted" if you recorded those edits
    with `accept`, and "missing" if its folder is gone. After a pull that changed only skillkit.lock, a skill is
    "pending" if the lock has another version, and a "leftover" if the lock no longer has it. `install` settles both.

    It includes nested projects, and lists any copy made by `link` that differs from its skill. It needs no network.
    """
    console, report = session.console, compute_status(session.project, skills, check=check)
    found, copies, errors = report.skills, report.copies, report.errors
    width = max((len(each.label) for each in found), default=0)
    for each in found:
        state = Styled(f"{each.state:<8} ", _STYLES[each.state])
        source = Styled(f"  from {each.entry.origin}{_explain(each)}", "dim")
        console.print_result(state, each.label.ljust(width), source)
        if each.entry.first_source:
            console.print_result(Styled(f"           first from {each.entry.first_source}", "dim"))
        _print_changes(console, each.changes)
    for copy in copies:
        if copy.state is not CopyState.CLEAN:
            console.print_result(
                Styled(copy.state.ljust(9), "warn"), copy.path, Styled(f"  a copy of {copy.id}", "dim")
            )
            _print_changes(console, copy.changes)
    if not check and any(each.state is InstalledState.PENDING for each in found):
        console.print_note(
            Hint(Command("install"), " brings pending skills to the locked version, and keeps your edits")
        )
    if report.adoptable:
        from skillkit.project.installers.find import suggest_adopting

        console.print_note(suggest_adopting(report.adoptable))
    elif not found:
        console.print_note("no skills are installed here")
    print_errors(console, errors)
    described = [
        {"id": each.entry.id, "state": each.state, "path": each.path, "files": each.changes}
        | {"source": str(each.entry.origin), "version": each.entry.tag or each.entry.version}
        | {"project": each.nested_in or ".", "base": each.entry.certainty}
        | ({"on_disk": each.on_disk.tag or each.on_disk.version} if each.on_disk else {})
        | ({"first_source": each.entry.first_source.to_json()} if each.entry.first_source else {})
        for each in found
    ]
    described_copies = [
        {"id": each.id, "state": each.state, "path": each.path, "files": each.changes} for each in copies
    ]
    console.emit(add_error({"skills": described, "copies": described_copies, "adoptable": report.adoptable}, errors))
    return exit_code(errors)


def _explain(skill: Status) -> str:
    if skill.state is InstalledState.LEFTOVER:
        return " (no longer in the lock)"
    if skill.on_disk is None:
        return _DOUBTS[skill.entry.certainty]
    if skill.on_disk.id != skill.entry.id:
        return f" (still on disk as {skill.on_disk.id})"
    written, locked = (entry.tag or entry.version for entry in (skill.on_disk, skill.entry))
    if written and locked and written != locked:
        return f" (the disk has {written}, and the lock {locked})"
    return " (not yet at the locked version)"


def _print_changes(console: Console, changes: Mapping[str, FileChangeKind]) -> None:
    for path, change in changes.items():
        console.print_result(f"           {change} {path}")
