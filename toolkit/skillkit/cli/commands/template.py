"""`skillkit template` and its commands."""

import json
from typing import Any

import click

from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import collapse_to_line, count
from skillkit.cli import complete, findings, options
from skillkit.cli.app import SkillkitGroup, format_examples
from skillkit.cli.console import DRY_RUN_NOTE, Part, Styled
from skillkit.cli.drawing import print_tree
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.report import report
from skillkit.cli.reviewer import TerminalReviewer
from skillkit.cli.session import Session, add_common_options
from skillkit.merge.conflicts import OnConflict
from skillkit.scaffold.template import Template
from skillkit.scaffold.template_new import create_standards, create_template_from_skill
from skillkit.scaffold.template_show import QuestionSummary, list_templates, show_template
from skillkit.scaffold.template_test import try_templates
from skillkit.scaffold.template_update import TemplateUpdateRequest, update_templates
from skillkit.sources.fetcher import SourceAccess


@options.subcommand("list", "skillkit template list")
@options.allow_http
def list_command(session: Session, allow_http: bool) -> int:
    """List the templates that `skillkit new -t` takes by name."""
    templates, default = list_templates(session.project, SourceAccess(allow_http=allow_http))
    described = [_describe(name, template) for name, template in templates.items()]
    session.console.print_table(
        [[Styled(name, "bold"), _show_source(each), each.description] for name, each in templates.items()]
    )
    session.console.print_note(Hint("without -t, ", Command("new", "CATEGORY/NAME"), f" uses {default}"))
    session.console.emit({"templates": described, "default": default})
    return 0


def _describe(name: str, template: Template) -> dict[str, str]:
    return {
        "name": name,
        "origin": template.source_label,
        "version": template.version,
        "description": template.description,
    }


def _show_source(template: Template) -> str:
    """Return where a template is from, with its version. A folder's version is only a digest, so it is left out."""
    origin = template.ref.origin
    return template.shown if origin and not origin.is_repository else f"{template.source_label} {template.version}"


@options.subcommand("show", "skillkit template show migration")
@click.argument("name", shell_complete=complete.templates)
@options.allow_http
def show_command(session: Session, name: str, allow_http: bool) -> int:
    """List a template's questions, their defaults, and the files that it makes.

    NAME is anything that `skillkit new -t` takes.
    """
    console = session.console
    template, questions, files, problem = show_template(session.project, name, SourceAccess(allow_http=allow_http))
    console.print_result(Styled(name, "bold"), Styled(f" ({template.kind.value}, {_show_source(template)})", "dim"))
    if template.description:
        console.print_result(template.description)
    console.print_result()
    console.print_result(Styled("Questions" if questions else "It has no questions.", "bold"))
    console.print_table([row for question in questions for row in _make_rows(question, template, console.width)])
    console.print_result()
    console.print_result(Styled("The template's own files" if problem else "Files, with the default answers", "bold"))
    console.print_table([["", path] for path in files])
    if problem:
        console.warn(f"the files that this template makes can't be listed: {problem.message}")
    details = {"kind": template.kind.name.lower(), "questions": list(map(_question_to_json, questions))}
    warnings = [problem.message] if problem else []
    console.emit(_describe(name, template) | details | {"files": list(files), "warnings": warnings})
    return 0


def _question_to_json(question: QuestionSummary) -> object:
    """Return a question as JSON data. Infinity and NaN become text, since YAML has those numbers and JSON doesn't."""
    return json.loads(json.dumps(question._asdict()), parse_constant=str)


def _make_rows(question: QuestionSummary, template: Template, width: int) -> list[list[Part]]:
    """Return a question's rows: its name and text, and below them its default and choices."""

    def show(value: object) -> str:
        return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)

    if question.name in ("name", "category", *template.roles.names):
        facts = ["taken from the skill's id"]
    else:
        facts = ["needs an answer" if question.default is None else f"default: {show(question.default)}"]
        facts += [f"choices: {', '.join(map(show, question.choices))}"] if question.choices else []
    room = max(width - max(map(len, template.questions)) - 5, 20)
    lines: list[Part] = [collapse_to_line(question.help, room)] if question.help else []
    lines.append(Styled(collapse_to_line("; ".join(facts), room), "dim"))
    return [["", "" if number else question.name, line] for number, line in enumerate(lines)]


@options.subcommand("new", "skillkit template new ../skill-standards", "skillkit template new . --from resize")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False))
@click.option(
    "--from",
    "skill",
    metavar="SKILL",
    shell_complete=complete.skills,
    help="Turn this skill, given by name, path or URL, into a template in DIR/templates/. Nothing else is made.",
)
@options.allow_http
@options.dry_run
def new_command(session: Session, folder: str, skill: str | None, allow_http: bool) -> int:
    """Make a standards repository: a policy, a template and a README."""
    console, project = session.console, session.project
    path, shown = project.resolve_typed_path(folder), folder.rstrip("/") or folder
    if skill is None:
        tree = create_standards(project, path, shown, dry_run=session.dry_run)
        next_step = Hint("try it with ", Command("template", "test", folder), ", then commit it and tag a release")
    else:
        access = SourceAccess(allow_http=allow_http, read_only=session.dry_run)
        name, tree = create_template_from_skill(project, path, shown, skill, access)
        template = name if path == project.root else f"{shown}/templates/{name}"
        next_step = Hint("make a skill from it with ", Command("new", "ID", "-t", template))
    print_tree(console, shown, tree)
    console.print_note(DRY_RUN_NOTE if session.dry_run else next_step)
    console.emit({"dry_run": session.dry_run, "path": project.show(path), "files": list(tree)})
    return 0


@options.subcommand("test", "skillkit template test ../skill-standards")
@click.argument("folder", metavar="DIR", type=click.Path())
@options.data
@options.trust
def test_command(session: Session, folder: str, data: dict[str, Any], trust: bool) -> int:
    """Render each template, and check the results against the policy.

    Each is rendered with its default answers, and again with answers that are full of special characters.
    """
    console, results = session.console, try_templates(session.project, folder, data, trust=trust)
    for result in results:
        console.print_result(
            Styled("passed", "good") if result.passed else Styled("failed", "bad"),
            f" {result.template} with {result.answers} answers",
        )
        findings.tell(console, result.findings)
        print_errors(console, [result.error])
    failed = sum(not result.passed for result in results)
    errors = []
    if failed:
        message = f"{failed} of {count(len(results), 'trial render')} failed"
        errors.append(SkillkitError(message, "correct the template or the policy"))
    print_errors(console, errors)
    described = [
        {"name": result.template, "answers": result.answers, "passed": result.passed}
        | add_error({"findings": findings.to_json(result.findings)}, [result.error])
        for result in results
    ]
    console.emit(add_error({"templates": described}, errors))
    return exit_code(errors)


@options.subcommand("update", "skillkit template update --check", "skillkit template update old-skill -t default")
@options.skills
@click.option(
    "-t",
    "--template",
    metavar="TEMPLATE",
    shell_complete=complete.templates,
    help="Make the skills follow this template from now on.",
)
@options.data
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if the standards or any skill is out of date.")
@options.conflict
@options.trust
@options.allow_http
@options.dry_run
def update_command(
    session: Session,
    skills: tuple[str, ...],
    template: str | None,
    data: dict[str, Any],
    check: bool,
    conflict: str,
    trust: bool,
    allow_http: bool,
) -> int:
    """Move to the newest standards, and merge their templates into generated skills.

    Your own text is kept, and starter files that you deleted stay deleted. With -t, a skill follows that template from
    now on, and loses nothing. It gains the frontmatter keys that it lacks, the sections that the policy requires, and
    any of the template's files that the skill mentions. `sync` also updates standards and templates, among its other
    steps.
    """
    request = TemplateUpdateRequest(skills, template, data, OnConflict(conflict), check, trust)
    access = SourceAccess(allow_http=allow_http, read_only=session.dry_run or check)
    plan = update_templates(session.project, request, access, TerminalReviewer(session))
    return report(session, plan, nothing="no skill here was generated from a template")


@click.group(
    "template",
    cls=SkillkitGroup,
    commands=[list_command, show_command, new_command, test_command, update_command],
    epilog=format_examples(["skillkit template list", "skillkit template update --dry-run"]),
)
@add_common_options
def command() -> None:
    """List, make, test and roll out templates."""
