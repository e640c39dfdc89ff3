"""`skillkit status`."""

from collections.abc import Iterator, Mapping, Sequence

import click

from skillkit.agents.copies import EDITED_COPY_HINT, ComparedCopy, CopyState, compare_copies
from skillkit.base.diff import Change
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import count, join_truncated
from skillkit.cli import options
from skillkit.cli.console import Console, Styled
from skillkit.cli.failures import exit_code, print_errors, with_error
from skillkit.cli.session import Session
from skillkit.install.status import Status, select_with_nested, status
from skillkit.project.drift import State

_STYLES = {State.CLEAN: "good", State.ACCEPTED: "note", State.MODIFIED: "warn", State.MISSING: "bad"}


@options.subcommand("status", "skillkit status --check")
@options.skills
@click.option(
    "--check", is_flag=True, help="Exit 1 if any skill is modified or missing, or a copy differs from its skill."
)
def command(session: Session, skills: tuple[str, ...], check: bool) -> int:
    """Show which installed skills have local edits.

    Each is clean, modified, accepted or missing. A copy that `link` made is listed if it is edited or stale. Nested
    projects are included. It needs no network.
    """
    console, project = session.console, session.project
    found: list[Status] = []
    copies: list[ComparedCopy] = []
    copy_errors: list[SkillkitError] = []
    for owner, compared in select_with_nested(project, skills).items():
        nested_in = None if owner is project else project.show(owner.root)
        found += status(owner, compared.entries, nested_in)
        own_copies = compare_copies(owner, compared.copies)
        copies += own_copies
        copy_errors += _copy_errors(own_copies, nested_in)
    for each in found:
        state = Styled(each.state.ljust(9), _STYLES[each.state])
        console.result(state, each.label, Styled(f"  {each.entry.origin}", "dim"))
        _print_changes(console, each.changes)
    for copy in copies:
        if copy.state is not CopyState.CLEAN:
            console.result(Styled(copy.state.ljust(9), "warn"), copy.path, Styled(f"  a copy of {copy.id}", "dim"))
            _print_changes(console, copy.changes)
    if not found:
        console.note("no skills are installed here")
    errors = [*_lock_errors(found), *copy_errors] if check else []
    print_errors(console, errors)
    described = [
        {"id": each.entry.id, "state": each.state, "path": each.path, "files": each.changes}
        | {"source": str(each.entry.origin), "version": each.entry.tag or each.entry.version}
        | {"project": each.nested_in or "."}
        for each in found
    ]
    described_copies = [
        {"id": each.id, "state": each.state, "path": each.path, "files": each.changes} for each in copies
    ]
    console.emit(with_error({"skills": described, "copies": described_copies}, errors))
    return exit_code(errors)


def _print_changes(console: Console, changes: Mapping[str, Change]) -> None:
    for path, change in changes.items():
        console.result(f"           {change} {path}")


def _lock_errors(found: Sequence[Status]) -> Iterator[SkillkitError]:
    if drifted := [each.label for each in found if each.state in (State.MODIFIED, State.MISSING)]:
        message = f"{count(len(drifted), 'skill')} drifted from the lock: {join_truncated(drifted)}"
        hint = "keep edits with `skillkit accept SKILL`, and restore what is missing with `skillkit install`"
        if any(each.nested_in for each in found):
            hint += "; for a nested project, add -C and its folder"
        yield SkillkitError(message, hint, code=ErrorCode.DRIFT)


def _copy_errors(copies: Sequence[ComparedCopy], nested_in: str | None) -> Iterator[SkillkitError]:
    where = f"in {nested_in}, " if nested_in else ""
    if edited := [copy.path for copy in copies if copy.state is CopyState.EDITED]:
        message = f"a copy was edited instead of its skill: {join_truncated(edited)}"
        yield SkillkitError(message, where + EDITED_COPY_HINT, code=ErrorCode.DRIFT)
    if stale := [copy.path for copy in copies if copy.state is CopyState.STALE]:
        message = f"a copy is behind its skill: {join_truncated(stale)}"
        yield SkillkitError(message, where + "bring it up to date with `skillkit link`", code=ErrorCode.DRIFT)
