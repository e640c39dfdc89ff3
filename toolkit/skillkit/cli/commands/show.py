"""`skillkit show`."""

import textwrap
from dataclasses import asdict

import click

from skillkit.author.list import find_budget
from skillkit.author.show import SkillDetails, show
from skillkit.base.limits import format_size
from skillkit.base.text import collapse_to_line
from skillkit.cli import complete, drawing, options
from skillkit.cli.commands.list import to_json
from skillkit.cli.console import Console, Part, Styled
from skillkit.cli.session import Session
from skillkit.cli.wildcards import expand_one
from skillkit.skill.cost import estimate_tokens
from skillkit.skill.document import SKILL_MD


@options.subcommand("show", "skillkit show resize-components", "skillkit show dist/ui-flows.skill -s resize-components")
@click.argument("what", metavar="SKILL|SOURCE", shell_complete=complete.skills)
@click.option(
    "-s", "--skill", "skills", metavar="SKILL", multiple=True, help="Show only this skill or category of the source."
)
@click.option("--body", is_flag=True, help="Print the instructions too.")
@options.allow_http
def command(session: Session, what: str, skills: tuple[str, ...], body: bool, allow_http: bool) -> int:
    """Show a skill, here or in a source.

    It prints the skill's frontmatter, sections and files, and how much of an agent's context each takes. Nothing is
    installed.
    """
    what = expand_one(session.project, what)
    console, found = session.console, show(session.project, what, skills, allow_http=allow_http)
    limit = find_budget(session.project, "body-chars")
    for number, each in enumerate(found):
        _print(console, each, limit, is_first=not number)
        if body:
            console.print_result(each.body.replace("\r\n", "\n").rstrip())
    console.print_result(Styled("\n" + drawing.ESTIMATE, "dim"))
    details = [
        to_json(each.skill)
        | {"fields": each.fields, "files": [asdict(file) for file in each.files], "body": each.body}
        | {"sections": [{"level": level, "title": title, "chars": chars} for level, title, chars in each.sections]}
        | ({"first_source": each.first_source.to_json()} if each.first_source else {})
        for each in found
    ]
    console.emit({"skills": details})
    return 0


def _print(console: Console, details: SkillDetails, body_budget: int, *, is_first: bool) -> None:
    skill = details.skill
    console.print_result(
        "" if is_first else "\n", Styled(skill.id, "bold"), f" {skill.version}" if skill.version else ""
    )
    console.print_result(textwrap.fill(skill.description or skill.problem or "", min(console.width, 100)), "\n")
    fields = {"path": skill.path, "source": skill.source or "", "first from": str(details.first_source or "")}
    fields |= details.fields
    console.print_table([[Styled(key, "dim"), collapse_to_line(value)] for key, value in fields.items() if value])
    rows = [
        ("always loaded: name and description", skill.cost.always),
        ("on activation: the body", skill.cost.on_activation),
    ]
    rows += [
        ("  " + "#" * level + " " + collapse_to_line(title, 50), chars) for level, title, chars in details.sections
    ]
    rows += [("on demand: other files", skill.cost.on_demand)]
    for file in details.files:
        if file.path != SKILL_MD:
            mark = ", executable" if file.executable else ""
            rows.append((f"  {file.path} ({format_size(file.size)}{mark})", file.characters))
    console.print_result()
    header: list[Part] = ["", Styled("characters", "dim"), Styled("~tokens", "dim")]
    console.print_table(
        [header, *([label, f"{chars:,}", f"{estimate_tokens(chars):,}"] for label, chars in rows)], right=(1, 2)
    )
    console.print_result("\nthe body ", *drawing.draw_budget_bar(console, skill.cost.on_activation, body_budget))
