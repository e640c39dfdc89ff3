"""`skillkit new`."""

from typing import Any

import click

from skillkit.base.tree import Tree
from skillkit.cli import complete, options
from skillkit.cli.drawing import print_tree
from skillkit.cli.report import remind_to_link, report
from skillkit.cli.session import Session
from skillkit.scaffold.new import Request, new
from skillkit.skill import ids
from skillkit.sources.fetcher import Access


@options.subcommand(
    "new",
    "skillkit new ui-flows/resize-components",
    'skillkit new testing/review -t review -d "Reviews a PR. Use when asked." -y',
)
@click.argument("skill_id", metavar="ID", shell_complete=complete.categories)
@click.option("-d", "--description", metavar="TEXT", help="What the skill does and when to use it.")
@click.option(
    "-t", "--template", metavar="TEMPLATE", shell_complete=complete.templates, help="A name, path or git URL."
)
@options.data
@click.option("-y", "--yes", is_flag=True, help="Ask nothing, and take the defaults.")
@options.trust
@options.allow_http
@options.dry_run
def command(
    session: Session,
    skill_id: str,
    description: str | None,
    template: str | None,
    data: dict[str, Any],
    yes: bool,
    trust: bool,
    allow_http: bool,
) -> int:
    """Generate a skill from a template.

    ID is the skill's name, after any category folders.
    """
    console = session.console
    request = Request(skill_id, description, template, data, ask=console.can_ask and not yes, trust=trust)
    plan = new(session.project, request, Access(allow_http=allow_http, read_only=session.dry_run))
    code, made = report(session, plan), plan.outcomes[0]
    print_tree(console, made.path, made.after or Tree())
    if not (session.dry_run or console.json):
        name = ids.name_of(made.id)
        console.tell("\nNext:")
        console.tell(f"  1. Write the skill: replace each TODO, starting with {made.path}/SKILL.md")
        console.tell(f"  2. Run `skillkit check {name}`, and `skillkit pack {name}` to share it")
        console.tell(f"  3. In an agent, type @{name} to activate it, or let the description do so")
        remind_to_link(session, plan)
    return code
