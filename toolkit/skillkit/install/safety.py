"""What the user should know about somebody else's skill before it is written."""

from collections.abc import Sequence
from dataclasses import replace

from skillkit.base.findings import Finding, Severity
from skillkit.base.tree import Tree
from skillkit.base.workers import map_on_all_cores
from skillkit.install.candidate import Candidate
from skillkit.lint import engine
from skillkit.lint.registry import SKILL_RULES, Group
from skillkit.lint.subject import Context, Subject
from skillkit.project.project import Project
from skillkit.skill.contents import Contents
from skillkit.skill.document import Document

_FORMAT_RULES = [
    rule
    for rule in SKILL_RULES.values()
    if (rule.group in (Group.FORMAT, Group.YAML) and rule.severity is Severity.ERROR)
    or rule.name in ("byte-order-mark", "frontmatter-not-first", "file-not-portable")
]


def with_clean_ones_marked(project: Project, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Check many skills on all cores, so that planning has to check only those few that have findings."""
    context = engine.context_of(project).for_installed()

    def is_clean(candidate: Candidate) -> bool:
        skill = candidate.skill
        return not (skill.problem or safety_findings(skill.id, skill.id, skill.tree.in_memory(), context, skill.header))

    verdicts = map_on_all_cores(is_clean, candidates, "Checking")
    return [replace(each, is_clean=verdict) for each, verdict in zip(candidates, verdicts, strict=True)]


def safety_findings(
    skill_id: str, shown: str, tree: Tree, context: Context, header: Document | None = None
) -> list[Finding]:
    """Safety findings, and format errors as mere warnings: the user can't fix those, and the skill may work."""
    subject = Subject(skill_id, shown, Contents(tree), context, parsed=header)
    lapses = engine.check_skill(subject, _FORMAT_RULES, is_trusted=False)
    risks = engine.check_skill(subject, engine.SAFETY_RULES, is_trusted=False)
    return [*risks, *(replace(finding, severity=Severity.WARNING, fixable=False) for finding in lapses)]
