"""`skillkit list`."""

from collections.abc import Sequence
from html import escape
from typing import Any

import click

from skillkit.author.list import ListedSkill, find_budget, list_skills
from skillkit.base.hints import Command, Hint
from skillkit.base.text import collapse_to_line, count
from skillkit.cli import complete, drawing, options
from skillkit.cli.console import Console, Part, Styled, strip_styles
from skillkit.cli.session import Session
from skillkit.skill.cost import Cost, estimate_tokens, sum_costs


@options.subcommand("list", "skillkit list", "skillkit list ui-flows --format prompt")
@click.argument("path", required=False, shell_complete=complete.skills)
@click.option(
    "--format", "style", type=click.Choice(["tree", "json", "prompt"]), default="tree", help="The format of the output."
)
def command(session: Session, path: str | None, style: str) -> int:
    """List skills by category, with their context cost.

    The cost is how much of an agent's context a skill takes. PATH limits the list to a skill, a category or a folder.
    `--format prompt` prints the skills that have a description, in the form that an agent's prompt uses. Also called
    `ls`.
    """
    console, skills = session.console, list_skills(session.project, path)
    limit, costs = find_budget(session.project, "listing-chars"), sum_costs(skill.cost for skill in skills)
    if console.json:
        totals = {"total": _cost_to_json(costs), "budget": {"listing_chars": limit}}
        console.emit({"skills": [to_json(skill) for skill in skills], **totals})
    elif style == "prompt":
        _print_prompt(console, skills)
    elif skills:
        _print_tree(console, skills)
        console.print_result("\nalways loaded ", *drawing.draw_budget_bar(console, costs.always, limit))
        console.print_result(Styled(drawing.ESTIMATE, "dim"))
    else:
        console.print_note(Hint("there are no skills here; make one with ", Command("new", "CATEGORY/NAME")))
    for skill in skills:
        if skill.problem:
            console.warn(skill.problem)
    return 0


def to_json(skill: ListedSkill) -> dict[str, Any]:
    keys = ("id", "name", "category", "description", "version", "path", "source", "problem")
    return {key: getattr(skill, key) for key in keys} | {"cost": _cost_to_json(skill.cost)}


def _split_cost_by_tier(cost: Cost) -> dict[str, int]:
    return {"always": cost.always, "on_activation": cost.on_activation, "on_demand": cost.on_demand}


def _cost_to_json(cost: Cost) -> dict[str, dict[str, int]]:
    return {
        tier: {"chars": chars, "tokens": estimate_tokens(chars)} for tier, chars in _split_cost_by_tier(cost).items()
    }


def _print_tree(console: Console, skills: Sequence[ListedSkill]) -> None:
    by_id: dict[str, list[ListedSkill]] = {}
    for skill in skills:
        by_id.setdefault(skill.id, []).append(skill)
    rows: list[list[Part]] = [
        [Styled(title, "dim") for title in ("skill", "version", "always loaded", "on activation", "on demand")]
    ]
    descriptions = ["description"]
    for branches, path, is_skill in drawing.draw_tree_rows(list(by_id)):
        # The tree has no top row, so the first level of branches is cut off.
        label = console.adapt_drawing(branches[4:]) + path.rpartition("/")[2]
        if not is_skill:
            rows.append([Styled(label + "/", "bold"), "", "", "", ""])
            descriptions.append("")
            continue
        for skill in by_id[path]:
            sizes = [f"{chars:,} chars" for chars in _split_cost_by_tier(skill.cost).values()]
            rows.append([label, collapse_to_line(skill.version or "", 12), *sizes])
            descriptions.append(skill.description or "(unreadable)")
    totals = _split_cost_by_tier(sum_costs(skill.cost for skill in skills)).values()
    total_cells = [count(len(skills), "skill"), "", *(f"{chars:,} chars" for chars in totals)]
    rows.append([Styled(cell, "bold") for cell in total_cells])
    rows.append(["", "", *(Styled(f"~{estimate_tokens(chars):,} tokens", "dim") for chars in totals)])
    room = console.width - sum(
        max(len(strip_styles(cell)) for cell in column) + 2 for column in zip(*rows, strict=True)
    )
    for row, description in zip(rows, [*descriptions, "", ""], strict=True):
        row.append(Styled(collapse_to_line(description, room), "dim") if room > 12 else "")
    console.print_table(rows, right=(2, 3, 4))


def _print_prompt(console: Console, skills: Sequence[ListedSkill]) -> None:
    console.print_result("<available_skills>")
    for skill in skills:
        if skill.description:
            fields = {"name": skill.name, "description": skill.description, "location": skill.location}
            lines = [f"    <{tag}>{escape(text, quote=False)}</{tag}>" for tag, text in fields.items()]
            console.print_result("\n".join(["  <skill>", *lines, "  </skill>"]))
    console.print_result("</available_skills>")
