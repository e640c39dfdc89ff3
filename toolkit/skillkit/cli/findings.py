"""Findings as text, JSON, GitHub annotations and SARIF."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any
from urllib.parse import quote

from skillkit.base.about import __version__
from skillkit.base.findings import Finding, Severity
from skillkit.base.text import count
from skillkit.cli.console import Console, Part, Styled

_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def format_lines(console: Console, findings: Sequence[Finding]) -> Iterator[list[Part]]:
    """Yield the lines that show findings to a person.

    If the findings cite only one set of standards, its address is given once, at the end.
    """
    findings = [replace(finding, hint=console.render(finding.hint)) for finding in findings]
    cited = {finding.standards for finding in findings if finding.standards}
    if len(cited) != 1:
        yield from (line for finding in findings for line in _format_finding(finding))
        return
    [standards] = cited
    for finding in findings:
        message = finding.message.replace(f"(the standards {standards})", "(the standards)")
        yield from _format_finding(replace(finding, message=message))
    yield [Styled("note: ", "note"), f"the standards are {standards}"]


def _format_finding(finding: Finding) -> Iterator[list[Part]]:
    severity = Styled(finding.severity, "bad" if finding.severity is Severity.ERROR else "warn")
    place = Styled(f"{finding.path}:{finding.line}".replace("\n", "\\n"), "bold")
    yield [place, ": ", severity, ": ", finding.message.replace("\n", "\\n"), Styled(f" [{finding.rule}]", "dim")]
    if finding.excerpt:
        yield [Styled(f"  {finding.line} | ", "dim"), finding.excerpt]
    offer = " (--fix does this)" if finding.fixable else ""
    yield [Styled("  hint: ", "note"), finding.hint.replace("\n", "\\n"), offer]


def tell(console: Console, findings: Sequence[Finding]) -> None:
    """Print findings on stderr, for commands other than `check`. `-q` keeps only errors, and `--json` drops all."""
    if console.json:
        return
    shown = [finding for finding in findings if finding.severity is Severity.ERROR or not console.quiet]
    for line in format_lines(console, shown):
        console.tell(*line, always=True)


def tally(findings: Sequence[Finding]) -> str:
    """Return how many errors and warnings there are, in words."""
    numbers = {severity: sum(finding.severity is severity for finding in findings) for severity in Severity}
    return ", ".join(count(number, severity) for severity, number in numbers.items() if number) or "no problems"


def to_json(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return [asdict(finding) for finding in findings]


def format_annotation(finding: Finding) -> str:
    """Return a finding as a GitHub Actions annotation."""

    def escape(text: str, special: str = "") -> str:
        return "".join(f"%{ord(character):02X}" if character in "%\r\n" + special else character for character in text)

    properties = f"file={escape(finding.path, ':,')},line={finding.line},title={finding.rule}"
    return f"::{finding.severity} {properties}::{escape(f'{finding.message}; {finding.hint}')}"


def to_sarif(findings: Sequence[Finding]) -> dict[str, Any]:
    """Return the findings as a SARIF log."""
    from skillkit.lint.rules.all_rules import RULES

    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.name.replace("-", " ")},
            "fullDescription": {"text": rule.explanation},
            "help": {"text": f"{rule.explanation} To turn this rule off for a skill, use `ignore` in skillkit.yaml."},
            "defaultConfiguration": {"level": rule.severity},
        }
        for rule in RULES.values()
    ]
    index = {name: number for number, name in enumerate(RULES)}
    results = [
        {
            "ruleId": finding.rule,
            "ruleIndex": index[finding.rule],
            "level": finding.severity,
            # In SARIF, single braces mark a placeholder.
            "message": {"text": f"{finding.message}; {finding.hint}".replace("{", "{{").replace("}", "}}")},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(finding.path, errors="surrogateescape")},
                        "region": {"startLine": finding.line},
                    }
                }
            ],
        }
        for finding in findings
    ]
    driver = {"name": "skillkit", "version": __version__, "rules": rules}
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]}
