"""Running rules over skills."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from skillkit.base import limits
from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding
from skillkit.base.tree import Tree
from skillkit.lint.grading import grade, validate_rule_names
from skillkit.lint.registry import PROJECT_RULES, SKILL_RULES, Group, Problem, Rule, SkillCheck
from skillkit.lint.rules import AnyRule
from skillkit.lint.secrets import masked
from skillkit.lint.subject import Context, Subject, Summary, text_of
from skillkit.project.project import Project
from skillkit.skill.document import read_document

ALL_RULES = tuple(SKILL_RULES.values())
SAFETY_RULES = tuple(rule for rule in ALL_RULES if rule.group is Group.SAFETY)
INSTALLED_RULES = (
    *SAFETY_RULES,
    *(SKILL_RULES[name] for name in ("policy-license", "policy-source", "policy-signer", "policy-deny")),
)

# The limit is per skill. More would tell the user nothing new, and a hostile file could stall the check.
_MOST_PER_RULE = 200
_MOST_FIXES = 2_000
_MOST_FIX_BYTES = 4 * limits.MIB  # Each fix parses SKILL.md again, so a large one gets fewer in one run.
_EXCERPT_CHARS = 160
_MASKED_CHARS = 1_000  # Enough to hold the whole of any secret that starts within an excerpt.


def context_of(project: Project, targets: Sequence[str] = (), names: Collection[str] | None = None) -> Context:
    def outer_names() -> set[str]:
        return {skill.name for outer in project.enclosing for skill in outer.search.checked_skills}

    outer_settings = [outer.settings for outer in project.enclosing]
    context = Context(
        project.settings, project.policies, targets, names, outer_settings, project.root, outer_names, project.agents
    )
    validate_rule_names(context)
    return context


def summarise(skill: Subject, *, is_fixable: bool = True) -> Summary:
    return Summary.of(skill.id, skill.shown, skill.document, is_fixable=is_fixable)


def check_skill(
    skill: Subject, rules: Iterable[Rule[SkillCheck]] = ALL_RULES, *, is_trusted: bool = True
) -> list[Finding]:
    """A skill's findings. With `is_trusted=False`, for other people's skills, it can't switch off any rule."""
    problems = [(rule, problem) for rule in rules for problem in islice(rule.check(skill), _MOST_PER_RULE)]
    if not problems:
        return []
    summary = summarise(skill) if is_trusted else replace(summarise(skill), ignored=())
    excerpts = _Excerpts(skill.tree)
    findings = (
        replace(
            finding,
            excerpt=excerpts.line(problem),
            fixable=finding.fixable and not skill.contents.is_linked(problem.path),
        )
        for rule, problem in problems
        for finding in _graded(rule, problem, summary, skill.context)
    )
    return list(dict.fromkeys(findings))


def check_together(skills: Sequence[Summary], context: Context) -> list[Finding]:
    """The findings of the rules that compare skills.

    A finding about a skill that the user can't fix is dropped, unless it comes from a policy or a `--target` rule.
    """
    findings = [
        finding
        for rule in PROJECT_RULES.values()
        for problem in rule.check(skills, context)
        if problem.skill is None or problem.skill.is_fixable or problem.policy or rule.group is Group.TARGETS
        for finding in _graded(rule, problem, problem.skill, context)
    ]
    return list(dict.fromkeys(findings))


def fixed(skill: Subject) -> tuple[Tree, list[str]]:
    """A skill's files with everything repaired that can be, and the rule behind each repair.

    Each fix starts from a fresh parse, so fixes never overlap, and the result has nothing left to fix.
    """
    applied: list[str] = []
    most = min(_MOST_FIXES, _MOST_FIX_BYTES // (len(skill.document.text) + 1) + 5)
    while len(applied) < most and (step := next(_fixes(skill), None)):
        name, tree = step
        applied.append(name)
        skill = replace(skill, contents=replace(skill.contents, tree=tree), parsed=None)
    return skill.tree, applied


def _fixes(skill: Subject) -> Iterator[tuple[str, Tree]]:
    for rule in (rule for rule in ALL_RULES if rule.fixes):
        for problem in rule.check(skill):
            if problem.fix is None or skill.contents.is_linked(problem.path):
                continue
            if grade(rule, problem, summarise(skill), skill.context)[0] is None:
                continue
            try:
                tree = problem.fix()
            except SkillkitError:
                continue
            if tree != skill.tree and (read_document(tree).front or not skill.document.front):
                yield rule.name, tree


def _graded(rule: AnyRule, problem: Problem, skill: Summary | None, context: Context) -> Iterator[Finding]:
    severity, policy = grade(rule, problem, skill, context)
    if severity:
        yield Finding(
            rule=rule.name,
            severity=severity,
            path=f"{skill.shown}/{problem.path}".removeprefix("./") if skill else problem.path,
            line=problem.line,
            message=masked(problem.message) + (f" ({policy.origin})" if policy else ""),
            hint=problem.hint,
            skill=skill.id if skill else None,
            fixable=problem.fix is not None,
            standards=policy.standards if policy else None,
        )


class _Excerpts:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._lines: dict[str, list[str]] = {}

    def line(self, problem: Problem) -> str | None:
        """The line to quote. None for a problem with a whole file, which is only nominally on line 1."""
        file = self._tree.get(problem.path)
        if file is None or file.size > limits.SKILL_MD_BYTES or (problem.line == 1 and problem.path in problem.message):
            return None
        if problem.path not in self._lines:
            self._lines[problem.path] = text_of(file).split("\n")
        line = masked("".join(self._lines[problem.path][problem.line - 1 : problem.line])[:_MASKED_CHARS].rstrip())
        if line in ("", "---"):
            return None
        return line if len(line) <= _EXCERPT_CHARS else line[:_EXCERPT_CHARS] + "..."
