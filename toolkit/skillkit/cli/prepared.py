"""Reporting the skills that `pack`, `publish` and `export` send out."""

from collections.abc import Sequence
from typing import Any

from skillkit.base.findings import Finding
from skillkit.base.hints import Command, Hint
from skillkit.base.text import count, join_truncated
from skillkit.cli import findings
from skillkit.cli.console import Console, Styled
from skillkit.cli.drawing import describe_left_out
from skillkit.publish.prepare import PreparedSkill


def print_prepared(console: Console, skills: Sequence[PreparedSkill], warnings: Sequence[Finding]) -> None:
    if warnings and not console.json:
        rules = join_truncated(sorted({finding.rule for finding in warnings}))
        console.warn(Hint(f"found {findings.tally(warnings)} ({rules}); for details, run ", Command("check")))
    for each in skills:
        reason = f", required by {each.required_by}" if each.required_by else ""
        reason += f", from {each.first_source}" if each.first_source else ""
        label = " ".join(filter(None, (each.skill.id, each.version)))
        console.print_done(label, Styled(f" ({count(len(each.contents.tree), 'file')}{reason})", "dim"))
        if each.contents.reported:
            console.print_done("  ", Styled(describe_left_out(each.contents.reported), "warn"))


def prepared_to_json(skills: Sequence[PreparedSkill], warnings: Sequence[Finding]) -> dict[str, Any]:
    described = [
        {
            "id": each.skill.id,
            "version": each.version,
            "files": list(each.contents.tree),
            "left_out": each.contents.reported,
            "required_by": each.required_by,
        }
        | ({"first_source": each.first_source.to_json()} if each.first_source else {})
        for each in skills
    ]
    return {"skills": described, "findings": findings.to_json(warnings)}
