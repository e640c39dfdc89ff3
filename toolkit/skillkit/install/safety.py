"""Checking somebody else's skill with the safety and format rules before it is installed."""

from collections.abc import Sequence
from dataclasses import replace

from skillkit.base.findings import Finding, Severity
from skillkit.base.tree import Tree
from skillkit.lint import engine
from skillkit.lint.capabilities.find import find_capabilities
from skillkit.lint.rule_decorators import SKILL_RULES, RuleGroup, list_in_order
from skillkit.lint.rules import fields, files, reading, safety  # noqa: F401 - importing registers their rules.
from skillkit.lint.subject import Context, Subject
from skillkit.skill.contents import Contents
from skillkit.skill.document import Document
from skillkit.sources.skill import SourceSkill

# The modules imported above define all of these rules, which a test checks. Importing the others would slow start-up.
SAFETY_RULES = [rule for rule in list_in_order(SKILL_RULES) if rule.group is RuleGroup.SAFETY]
FORMAT_RULES = [
    rule
    for rule in list_in_order(SKILL_RULES)
    if (rule.group in (RuleGroup.FORMAT, RuleGroup.YAML) and rule.severity is Severity.ERROR)
    or rule.name in ("byte-order-mark", "frontmatter-not-first", "file-not-portable")
]


def examine_skills(context: Context, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
    """Run the safety and format rules on a batch of skills, and return the skills with their capabilities filled in.

    A skill's `is_clean` is set if the rules find nothing. A skill that has a `problem` is returned unchanged.
    """
    # A skill of over 1 MiB stays on disk, so the whole batch fits in memory.
    trees = {skill.folder: skill.tree.load_into_memory() for skill in skills if not skill.problem}
    capabilities = {folder: find_capabilities(tree) for folder, tree in trees.items()}

    def add_results(skill: SourceSkill) -> SourceSkill:
        if check_skill_safety(skill.id, skill.id, trees[skill.folder], context, skill.header):
            return replace(skill, capabilities=capabilities[skill.folder])
        # Only the rules need the parsed frontmatter, which is slow to send from a worker and large to keep.
        return replace(skill, capabilities=capabilities[skill.folder], is_clean=True, header=None)

    return [skill if skill.problem else add_results(skill) for skill in skills]


def check_skill_safety(
    skill_id: str, shown: str, tree: Tree, context: Context, header: Document | None = None
) -> list[Finding]:
    """Return the skill's safety findings and format errors.

    Format errors become warnings, since the user can't fix somebody else's skill and it may work anyway.
    """
    subject = Subject(skill_id, shown, Contents(tree), context, parsed=header)
    lapses = engine.check_skill(subject, FORMAT_RULES, is_trusted=False)
    risks = engine.check_skill(subject, SAFETY_RULES, is_trusted=False)
    return [*risks, *(replace(finding, severity=Severity.WARNING, fixable=False) for finding in lapses)]
