"""`skillkit new`."""

from typing import Any

import click

from skillkit.base.errors import UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import Tree
from skillkit.cli import complete, options
from skillkit.cli.console import Console
from skillkit.cli.drawing import print_tree
from skillkit.cli.report import remind_to_link, report
from skillkit.cli.session import Session
from skillkit.scaffold.folders import parse_folders
from skillkit.scaffold.from_file.original import FromFile
from skillkit.scaffold.new import NewSkillRequest, create_skill
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
from skillkit.sources.fetcher import SourceAccess
from skillkit.transaction.plan import Outcome


@options.subcommand(
    "new",
    "skillkit new",
    "skillkit new ui-flows/resize-components --with scripts,evals",
    'skillkit new testing/review -t review -d "Reviews a PR. Use when asked." -y',
    "skillkit new fit-tablets -t ../other/skills/resize",
    'skillkit new testing/run-tests --from AGENTS.md --section "Testing" --move',
)
@click.argument("skill_id", metavar="[ID]", required=False, shell_complete=complete.categories)
@click.option("-d", "--description", metavar="TEXT", help="What the skill does and when to use it.")
@click.option(
    "-t",
    "--template",
    metavar="TEMPLATE",
    shell_complete=complete.templates,
    help="A Copier or Cookiecutter template, or a skill to start from: its name, path or URL.",
)
@click.option(
    "--with",
    "folders",
    metavar="FOLDERS",
    help="The folders to create, separated by commas: scripts, references, assets, evals. Or give `none`.",
)
@options.data
@click.option(
    "--from",
    "file",
    metavar="FILE",
    type=click.Path(),
    help="Start from the text of an agent's rule file, a command file or AGENTS.md.",
)
@click.option("--section", metavar="HEADING", help="With --from, take only this section.")
@click.option("--move", is_flag=True, help="With --from, also remove the text from FILE, keeping a backup.")
@click.option("-y", "--yes", is_flag=True, help="Ask nothing, and take the defaults.")
@options.trust
@options.allow_http
@options.dry_run
def command(
    session: Session,
    skill_id: str | None,
    description: str | None,
    template: str | None,
    folders: str | None,
    data: dict[str, Any],
    file: str | None,
    section: str | None,
    move: bool,
    yes: bool,
    trust: bool,
    allow_http: bool,
) -> int:
    """Generate a skill from a template.

    ID is the skill's name, with any category folders before it, as in ui-flows/resize. On a terminal, skillkit asks for
    whatever you leave out.
    """
    console = session.console
    if file is None and (move or section is not None):
        raise UsageError("--section and --move need a file", "add --from FILE")
    from_file = None if file is None else FromFile(file, section, move)
    wanted = None if folders is None else parse_folders(folders)
    request = NewSkillRequest(skill_id, description, template, data, wanted, trust, from_file)
    interviewer = None
    if console.can_ask and not yes:
        from skillkit.cli.prompts import TerminalInterviewer

        interviewer = TerminalInterviewer()
    plan = create_skill(
        session.project, request, SourceAccess(allow_http=allow_http, read_only=session.dry_run), interviewer
    )
    code, made = report(session, plan), plan.outcomes[0]
    print_tree(console, made.path, made.after or Tree())
    if not (session.dry_run or console.json or made.error):
        _print_next_steps(console, made, is_converted=from_file is not None)
        remind_to_link(session, plan)
    return code


def _print_next_steps(console: Console, made: Outcome, *, is_converted: bool) -> None:
    name, tree = ids.extract_name(made.id), made.after or Tree()
    if is_converted or b"TODO" not in tree[SKILL_MD].read():
        first = f"Read the description and the text in {made.path}/{SKILL_MD}"
    else:
        first = f"Write the skill: replace each TODO, starting with {made.path}/{SKILL_MD}"
    steps = [first, Hint("Run ", Command("check", name), ", and ", Command("pack", name), " to share it")]
    if tree.take_folder("evals"):
        steps.append(Hint("Review the cases in evals/, then run ", Command("test", name), " to try them"))
    steps.append(
        "Give your agent a task that needs the skill\n"
        f"     To call it by name, type @{name} in Android Studio, /{name} in Claude Code"
    )
    console.tell("\nNext:")
    for number, step in enumerate(steps, 1):
        console.tell(f"  {number}. ", step)
