"""`skillkit install`."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import collapse_to_line, make_printable
from skillkit.cli import options
from skillkit.cli.console import Part, Styled
from skillkit.cli.failures import add_error
from skillkit.cli.report import remind_to_link, report
from skillkit.cli.reviewer import TerminalReviewer
from skillkit.cli.session import Session
from skillkit.cli.wildcards import expand_one
from skillkit.install.gate import Screening
from skillkit.install.install import InstallRequest, install, list_source_skills
from skillkit.merge.conflicts import OnConflict
from skillkit.skill import ids
from skillkit.sources.fetcher import SourceAccess
from skillkit.sources.skill import SourceSkill

if TYPE_CHECKING:
    from skillkit.lint.scanner import Scanner


@options.subcommand(
    "install",
    "skillkit install ../repo-a/dist/resize-components-1.0.skill",
    "skillkit install gh:acme/skills -s ui-flows --version '^1.2' -a codex",
    "skillkit install --offline",
)
@click.argument("source", required=False, type=click.Path(readable=False))
@click.option(
    "-s",
    "--skill",
    "skills",
    metavar="SKILL|CATEGORY",
    multiple=True,
    help="Install this skill or category; repeat for more.",
)
@click.option("--all", "everything", is_flag=True, help="Install every skill in the source.")
@click.option("--list", "only_list", is_flag=True, help="List the source's skills, and install nothing.")
@options.version("Install the highest version in this range, such as '^1.2'.")
@click.option("--as", "as_id", metavar="ID", help="Install one skill under another id.")
@click.option("--replace", is_flag=True, help="Replace a skill of this name that was installed from elsewhere.")
@click.option("--force", is_flag=True, help="Discard local edits, after backing them up.")
@click.option(
    "--save",
    is_flag=True,
    help="Also declare the skills in skillkit.yaml. With --all or a category, `sync` then adds new skills too.",
)
@options.conflict
@options.agents("Also link the skills for this agent")
@options.strict
@options.scanner
@options.yes
@options.offline
@options.allow_http
@options.dry_run
def command(
    session: Session,
    source: str | None,
    skills: tuple[str, ...],
    everything: bool,
    only_list: bool,
    version: str | None,
    as_id: str | None,
    replace: bool,
    force: bool,
    save: bool,
    conflict: str,
    agents: tuple[str, ...],
    strict: bool,
    scanner: "Scanner | None",
    yes: bool,
    offline: bool,
    allow_http: bool,
) -> int:
    """Install skills, or restore those in the lock.

    SOURCE is an archive, a folder, a git URL with an optional #ref, gh:owner/repo, a catalogue's URL, or the name of a
    skill in one of the catalogues in skillkit.yaml. Nothing from the source is ever run. Without a SOURCE, the skills
    on disk are brought to the versions in skillkit.lock. Also called `add`.
    """
    access = SourceAccess(offline, allow_http, read_only=session.dry_run or only_list)
    screening = Screening(strict, scanner)
    ui = TerminalReviewer(session, ask=not yes)
    if source is None:
        needing_source = {
            "--skill": skills,
            "--all": everything,
            "--list": only_list,
            "--version": version,
            "--as": as_id,
            "--replace": replace,
            "--force": force,
            "--save": save,
        }
        if given := [option for option, value in needing_source.items() if value]:
            raise UsageError(
                f"{', '.join(given)} can't be used without a SOURCE",
                Hint("name a SOURCE, or run plain ", Command("install"), " to install the skills in skillkit.lock"),
            )
        from skillkit.install.restore import restore

        plan = restore(
            session.project, access, ui, agents=agents, screening=screening, on_conflict=OnConflict(conflict)
        )
    else:
        source = expand_one(session.project, source)
        request = InstallRequest(
            source,
            skills,
            everything,
            version,
            as_id,
            replace,
            force,
            OnConflict(conflict),
            agents,
            screening=screening,
            save=save,
        )
        if only_list:
            return _print_source_skills(session, list_source_skills(session.project, request, access))
        picker = _ask_which_skills if session.console.can_ask and not yes else None
        plan = install(session.project, request, access, ui, picker=picker)
    code = report(session, plan, nothing="the lock lists no skills")
    remind_to_link(session, plan)
    return code


def _print_source_skills(session: Session, skills: Sequence[SourceSkill]) -> int:
    console, names = session.console, Counter(skill.name for skill in skills)
    labels = [_label_skill(skill, has_namesake=names[skill.name] > 1) for skill in skills]
    room = max(console.width - max(map(len, labels)) - 16, 20)
    rows: list[list[Part]] = []
    for skill, label in zip(skills, labels, strict=True):
        about = (
            Styled(skill.problem.message, "bad") if skill.problem else collapse_to_line(skill.description or "", room)
        )
        rows.append([Styled(label, "bold"), collapse_to_line(skill.version or "", 12), about])
    console.print_table(rows)
    console.emit({"skills": [add_error(_to_json(skill), [skill.problem]) for skill in skills]})
    return 0


def _label_skill(skill: SourceSkill, *, has_namesake: bool) -> str:
    marks = [f"in {skill.folder or '.'}"] if has_namesake else []
    if skill.is_internal:
        marks.append("internal")
    return f"{skill.id} ({', '.join(marks)})" if marks else skill.id


def _to_json(skill: SourceSkill) -> dict[str, object]:
    return {
        "id": skill.id,
        "name": skill.name,
        "category": ids.extract_category(skill.id),
        "description": skill.description,
        "version": skill.version,
        "path": skill.folder,
        "deprecated": skill.deprecated,
        "internal": skill.is_internal,
    }


def _ask_which_skills(found: Sequence[SourceSkill]) -> Sequence[SourceSkill]:
    import contextlib
    import shutil

    import questionary

    width = shutil.get_terminal_size().columns - 6
    names, choices = Counter(skill.name for skill in found), []
    for skill in found:
        label = _label_skill(skill, has_namesake=names[skill.name] > 1)
        about = skill.description or skill.problem or "its SKILL.md can't be read"
        choices.append(questionary.Choice(make_printable(collapse_to_line(f"{label}: {about}", width)), skill))
    with contextlib.redirect_stdout(sys.stderr):
        chosen: list[SourceSkill] = questionary.checkbox("Which skills?", choices).unsafe_ask()
    if not chosen:
        raise SkillkitError(
            "no skill was chosen", "choose with the space bar, then press Enter", code=ErrorCode.DECLINED
        )
    return chosen
