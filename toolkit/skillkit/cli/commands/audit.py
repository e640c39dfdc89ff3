"""`skillkit audit`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from skillkit.author.audit import AuditedSkill, AuditRequest, audit
from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.base.findings import Severity
from skillkit.base.text import collapse_to_line, count
from skillkit.cli import capabilities, complete, findings, options
from skillkit.cli.console import Console, Part, Styled
from skillkit.cli.drawing import describe_left_out
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.session import Session
from skillkit.cli.wildcards import expand_one

if TYPE_CHECKING:
    from skillkit.lint.scanner import Scanner


@options.subcommand(
    "audit",
    "skillkit audit",
    "skillkit audit gh:acme/skills -s deploy",
    "skillkit audit deploy --scanner 'skill-scanner scan --format sarif'",
)
@click.argument("what", metavar="[SKILL|SOURCE]", required=False, shell_complete=complete.skills)
@click.option("-s", "--skill", "skills", metavar="SKILL", multiple=True, help="Audit only this skill or category.")
@options.scanner
@options.allow_http
def command(
    session: Session, what: str | None, skills: tuple[str, ...], scanner: "Scanner | None", allow_http: bool
) -> int:
    """List what a skill can do, here or in a source.

    It gives the file and line of each script, hook, tool grant, host, credential and piece of hidden text. It doesn't
    judge them, so it fails only if a scanner reports an error or a skill can't be read. Nothing is installed or run.
    """
    console = session.console
    what = None if what is None else expand_one(session.project, what)
    report = audit(session.project, AuditRequest(what, skills, scanner, allow_http))
    ids = Counter(skill.id for skill in report.skills)
    for skill in report.skills:
        _print(console, skill, has_namesake=ids[skill.id] > 1)
    for note in report.notes:
        console.print_note(note)
    errors = [*(skill.error for skill in report.skills), *report.errors]
    print_errors(console, errors)
    if not console.json:
        console.tell(_summarise_audit(report.skills, has_scanner=scanner is not None))
    console.emit(add_error({"skills": [_to_json(skill) for skill in report.skills], "notes": report.notes}, errors))
    has_error = any(each.severity is Severity.ERROR for skill in report.skills for each in skill.findings)
    return exit_code(errors) or int(has_error)


def _print(console: Console, skill: AuditedSkill, *, has_namesake: bool) -> None:
    title: list[Part] = [Styled(skill.id, "bold"), f" in {skill.path}" if has_namesake else ""]
    if skill.error:
        title.append(Styled(": incomplete, see the error below", "bad"))
    elif not skill.capabilities:
        title.append(Styled(": no capabilities", "dim"))
    console.print_result(*title)
    kind_width = max((len(each.kind) for each in skill.capabilities), default=0)
    place_width = min(max((len(each.place) for each in skill.capabilities), default=0), console.width // 3)
    for each in skill.capabilities:
        start = f"  {each.kind:{kind_width}}  {each.place:{place_width}}  "
        marks = _format_marks(each, skill)
        detail = collapse_to_line(each.detail, max(console.width - len(start) - len(marks), 40))
        console.print_result(start, Styled(marks, "bad"), detail)
    if skill.left_out:
        console.print_result("  not read, and ", describe_left_out(skill.left_out))
    for line in findings.format_lines(console, skill.findings):
        console.print_result("  ", *line)


def _format_marks(capability: Capability, skill: AuditedSkill) -> str:
    """Return the marks for a denied or unbounded capability.

    They are printed before the capability's detail, so that a skill can't push them out of sight with a long text.
    """
    marks = ["[denied] "] if capability in skill.denied else []
    if capability.is_unbounded:
        marks.append("[unbounded] ")
    return "".join(marks)


def _summarise_audit(skills: Sequence[AuditedSkill], *, has_scanner: bool) -> str:
    having = Counter(kind for skill in skills for kind in {each.kind for each in skill.capabilities})
    kinds = ", ".join(f"{kind} in {count(having[kind], 'skill')}" for kind in CapabilityKind if having[kind])
    denied = sum(bool(skill.denied) for skill in skills)
    verdict = f"; the policy denies {count(denied, 'skill')}" if denied else ""
    scanned = f" and scanned {sum(not skill.error for skill in skills):,}" if has_scanner else ""
    return f"audited {count(len(skills), 'skill')}{scanned}" + (f": {kinds}{verdict}" if kinds else "")


def _to_json(skill: AuditedSkill) -> dict[str, Any]:
    document = {
        "id": skill.id,
        "path": skill.path,
        "capabilities": [capabilities.to_json(each) | {"denied": each in skill.denied} for each in skill.capabilities],
        "findings": findings.to_json(skill.findings),
        "left_out": skill.left_out,
    }
    return add_error(document, [skill.error])
