"""`skillkit export`."""

from typing import Any

import click

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.shell import format_command_line
from skillkit.base.text import count, join_truncated
from skillkit.cli import complete, options
from skillkit.cli.console import Console, Styled
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.prepared import prepared_to_json, print_prepared
from skillkit.cli.report import remind_of_exec_bits
from skillkit.cli.session import Session
from skillkit.cli.wildcards import expand_all
from skillkit.publish.export.export import Exported, ExportRequest, export


@options.subcommand(
    "export",
    "skillkit export plugin --name acme-skills",
    "skillkit export ../marketplace ui-flows testing --by-category",
    "skillkit export plugin --check",
)
@click.argument("folder", metavar="DIR", type=click.Path())
@click.argument("skills", metavar="[SKILL|CATEGORY]...", nargs=-1, shell_complete=complete.skills)
@click.option(
    "--name",
    metavar="NAME",
    help="The name of the plugin and the marketplace. The default is the last export's name, or the repository's.",
)
@click.option("--by-category", is_flag=True, help="Write one plugin for each top category.")
@click.option(
    "--plugin-json",
    is_flag=True,
    help="Also write the cross-vendor plugin.json. With it, apm installs the plugin only for Copilot.",
)
@click.option("--check", is_flag=True, help="Write nothing, and fail if DIR is not up to date.")
@click.option("--ignore-errors", is_flag=True, help="Export in spite of errors in skills. Secrets still stop it.")
@click.option(
    "--include-installed",
    is_flag=True,
    help="Fail if an installed skill is missing or has unaccepted edits. Installed skills are exported "
    "with or without this option.",
)
@options.dry_run
def command(
    session: Session,
    folder: str,
    skills: tuple[str, ...],
    name: str | None,
    by_category: bool,
    plugin_json: bool,
    check: bool,
    ignore_errors: bool,
    include_installed: bool,
) -> int:
    """Write a plugin that agents install by themselves.

    DIR becomes a marketplace for Claude Code, Codex and Copilot CLI, and an extension for Gemini CLI. With no SKILL,
    all of the project's skills are exported, including installed ones. Other files in DIR are left alone.
    """
    console, project = session.console, session.project
    request = ExportRequest(
        folder,
        expand_all(project, skills),
        name,
        by_category,
        plugin_json,
        lint=not ignore_errors,
        include_installed=include_installed,
    )
    exported = export(project, request, dry_run=session.dry_run or check)
    path, changed = project.show(exported.folder), [*exported.written, *exported.removed]
    errors = []
    print_prepared(console, exported.skills, exported.findings)
    if not changed:
        console.print_done(Styled("unchanged", "dim"), f" {path}")
    elif check:
        files = join_truncated(sorted(changed, key=lambda each: each.endswith(".json")))
        message = f"the export in {path} is not up to date; these files would change: {files}"
        errors.append(SkillkitError(message, "run the same command without --check", code=ErrorCode.BEHIND))
    else:
        _print_changes(console, exported, path, dry_run=session.dry_run)
    if not (check or session.dry_run):
        _print_installations(console, exported)
        remind_of_exec_bits(project, exported.plan)
    for note in exported.plan.notes:
        console.print_note(note)
    for warning in exported.plan.warnings:
        console.warn(warning)
    print_errors(console, errors)
    console.emit(add_error({"dry_run": session.dry_run, "path": path, **_to_json(exported)}, errors))
    return exit_code(errors)


def _print_changes(console: Console, exported: Exported, path: str, *, dry_run: bool) -> None:
    if exported.removed_skills:
        verb = Styled("would remove" if dry_run else "removed", "good")
        console.print_done(verb, f" {join_truncated(exported.removed_skills, 30)} from {path}")
    for plugin in exported.plugins:
        verb = Styled("would export" if dry_run else "exported", "good")
        console.print_done(verb, f" {count(len(plugin.skills), 'skill')} to {path} as {plugin.name} {plugin.version}")


def _print_installations(console: Console, exported: Exported) -> None:
    for agent, commands in exported.installations:
        console.print_done("\n", Styled(f"To install in {agent.title}:", "bold"))
        for arguments in commands:
            console.print_done(f"  {format_command_line(arguments)}")
    if exported.layout.by_category:
        console.print_note(
            "Gemini CLI reads no marketplace, so it installs each category from a clone, and not by a git URL"
        )


def _to_json(exported: Exported) -> dict[str, Any]:
    document, layout = prepared_to_json(exported.skills, exported.findings), exported.layout
    for skill in document["skills"]:
        skill |= {"plugin": layout.choose_plugin(skill["id"]), "folder": layout.locate_skill(skill["id"])}
    return document | {
        "marketplace": exported.marketplace,
        "plugins": [{"name": each.name, "version": each.version, "source": each.source} for each in exported.plugins],
        "written": exported.written,
        "removed": exported.removed,
        "install": {agent.name: list(map(format_command_line, commands)) for agent, commands in exported.installations},
        "notes": exported.plan.notes,
        "warnings": exported.plan.warnings,
    }
