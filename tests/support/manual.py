"""The parts of docs/ that come from the code. Run this module to rewrite them."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import click

from skillkit import cli
from skillkit.agents.all_agents import AGENTS, ANY_DEPTH
from skillkit.lint.rule_decorators import RuleGroup
from skillkit.lint.rules.all_rules import RULES
from skillkit.project.policy import build_policy_shape
from skillkit.project.settings import build_settings_shape
from tests.support.commands import all_commands

DOCS = Path(__file__).parents[2] / "docs"
MARK = "<!-- generated -->\n"
IN_THE_INTEROP_SUITE = ("copilot", "gemini")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n" + "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def commands():
    def options(context):
        records = (each.get_help_record(context) for each in context.command.params if isinstance(each, click.Option))
        return [[f"`{flags}`", " ".join(text.split())] for flags, text in records]

    top, *others = all_commands()
    common = options(top)
    text = table(["Option", "Effect"], [row for row in common if "--version" not in row[0]])
    for context in others:
        if isinstance(context.command, click.Group):
            continue
        arguments = context.command.collect_usage_pieces(context)[1:]
        usage = " ".join([context.command_path, *arguments])
        text += f"\n## {context.command_path.removeprefix('skillkit ')}\n\n`{usage}`\n\n"
        text += " ".join(context.command.help.split()) + "\n"
        if own := [row for row in options(context) if row not in common]:
            text += table(["Option", "Effect"], own)
    return text


def rules():
    def rows(group):
        chosen = (rule for rule in RULES.values() if rule.group is group)
        return [[f"`{rule.name}`", rule.severity + ", fixable" * rule.fixes, rule.explanation] for rule in chosen]

    return "".join(f"\n## {group}\n" + table(["Rule", "Default", "Why"], rows(group)) for group in RuleGroup)


def settings():
    return "".join(
        f"\n## {title}\n" + table(["Key", "Holds"], [[f"`{key}`", text] for key, (_, text) in shape.fields.items()])
        for title, shape in (("skillkit.yaml", build_settings_shape()), ("Policy", build_policy_shape()))
    )


def agents():
    def row(agent):
        folders = [
            ", ".join(f"`{folder.removesuffix('/skills')}`" for folder in each)
            for each in (agent.project_folders, agent.user_folders)
        ]
        depth = {None: "unknown", 0: "no", ANY_DEPTH: "yes"}.get(agent.depth, f"{agent.depth} levels")
        symlinks = {True: "yes", False: "reported not to", None: "unknown"}[agent.follows_symlinks]
        how = "tested" if agent.name in IN_THE_INTEROP_SUITE else "observed"
        basis = f"{how}, {agent.tested}" if agent.tested else agent.documentation or "documented or reported only"
        budget = f"{agent.listing_chars:,}" if agent.listing_chars else "unknown"
        return [f"`{agent.name}`", *folders, depth, symlinks, budget, basis]

    header = ["Agent", "In a project", "In the home folder", "Categories", "Symlinks", "Listing budget", "Basis"]
    return table(header, map(row, AGENTS.values()))


def schema(which):
    with redirect_stdout(io.StringIO()) as stdout:
        cli.run(["schema", which])
    return stdout.getvalue()


def pages_workflow():
    """The workflow for GitHub Pages, as docs/reference/catalogues.md gives it."""
    return (DOCS / "reference/catalogues.md").read_text("utf-8").partition("```yaml\n")[2].partition("```")[0]


def generated():
    """Each file with what it should hold."""
    pages = {DOCS / f"reference/{make.__name__}.md": make() for make in (commands, rules, settings, agents)}
    files = {path: path.read_text("utf-8").partition(MARK)[0] + MARK + text for path, text in pages.items()}
    return files | {DOCS / f"schemas/{which}.json": schema(which) for which in ("settings", "policy")}


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
