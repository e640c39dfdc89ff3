"""Running the rules on skills, and applying their fixes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from skillkit.base import limits
from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding, Severity
from skillkit.base.tree import Tree
from skillkit.lint.grading import grade_problem, validate_rule_names
from skillkit.lint.rule_decorators import AnyRule, Problem, Rule, RuleGroup, SkillCheck
from skillkit.lint.secrets import mask_secrets
from skillkit.lint.subject import Context, SkillSummary, Subject, decode_leniently
from skillkit.project.project import Project
from skillkit.skill.document import read_document

_MOST_PER_RULE = 200
_MOST_FIXES = 2_000
# SKILL.md is parsed again after each fix, so the larger that file is, the fewer fixes are made in one run.
_MOST_FIX_BYTES = 4 * limits.MIB
_EXCERPT_CHARS = 160
_MASKED_CHARS = 1_000  # Enough to hold the whole of any secret that starts within an excerpt.


def build_context(project: Project, targets: Sequence[str] = (), names: Collection[str] | None = None) -> Context:
    """Return what the rules need to know about a project. Raises if its settings name a rule that doesn't exist."""

    def list_outer_names() -> set[str]:
        return {skill.name for outer in project.enclosing for skill in outer.search.checked_skills}

    outer_settings = [outer.settings for outer in project.enclosing]
    context = Context(
        project.settings,
        project.policies,
        targets,
        names,
        outer_settings,
        project.root,
        list_outer_names,
        project.agents,
    )
    validate_rule_names(context)
    return context


def summarise(skill: Subject, *, is_editable: bool = True) -> SkillSummary:
    return SkillSummary.from_document(skill.id, skill.shown, skill.document, is_editable=is_editable)


def check_skill(
    skill: Subject, rules: Iterable[Rule[SkillCheck]] | None = None, *, is_trusted: bool = True
) -> list[Finding]:
    """Run the `rules`, or else all rules, on one skill, and return the findings.

    Pass `is_trusted=False` for other people's skills, so that the skill can't switch off any rule.
    """
    if rules is None:
        from skillkit.lint.rules.all_rules import ALL_SKILL_RULES

        rules = ALL_SKILL_RULES
    problems = [(rule, problem) for rule in rules for problem in _find_problems(rule, skill, is_trusted)]
    if not problems:
        return []
    summary = _summarise_for_grading(skill, is_trusted)
    excerpts = _Excerpts(skill.tree)
    findings = (
        replace(
            finding,
            excerpt=excerpts.quote_line(problem),
            fixable=finding.fixable and not skill.contents.is_linked(problem.path),
        )
        for rule, problem in problems
        if (finding := _make_finding(rule, problem, summary, skill.context))
    )
    return list(dict.fromkeys(findings))


def _summarise_for_grading(skill: Subject, is_trusted: bool) -> SkillSummary:
    """Return a skill's summary. The rules that the skill switches off are included only if it is trusted."""
    return summarise(skill) if is_trusted else replace(summarise(skill), ignored=())


def _find_problems(rule: Rule[SkillCheck], skill: Subject, is_trusted: bool) -> Iterator[Problem]:
    """Yield a rule's problems in a skill, up to a limit that keeps a hostile file from flooding the report.

    For a safety rule, ignored problems don't count, and warnings are counted apart from errors. Otherwise harmless
    problems could use up the limit and hide a secret.
    """
    if rule.group is not RuleGroup.SAFETY:
        yield from islice(rule.check(skill), _MOST_PER_RULE)
        return
    counts = {Severity.ERROR: 0, Severity.WARNING: 0}
    # Grading reads every ignore entry, and one file can have a million problems. Those that have the same file and
    # default severity get the same grade, so only the first of them is graded.
    severities: dict[tuple[str, Severity | None], Severity | None] = {}
    for problem in rule.check(skill):
        if (kind := (problem.path, problem.severity)) not in severities:
            severities[kind], _ = grade_problem(rule, problem, _summarise_for_grading(skill, is_trusted), skill.context)
        severity = severities[kind]
        if severity and counts[severity] < _MOST_PER_RULE:
            counts[severity] += 1
            yield problem
        elif severity is Severity.ERROR:
            return  # The limit of errors is reached, so the skill fails whatever else it has.


def check_together(skills: Sequence[SkillSummary], context: Context) -> list[Finding]:
    """Run the rules that compare skills, and return the findings.

    A finding about a skill whose `is_editable` is false is dropped, unless it comes from a policy or a `--target` rule.
    """
    from skillkit.lint.rules.all_rules import ALL_PROJECT_RULES

    findings = [
        finding
        for rule in ALL_PROJECT_RULES
        for problem in rule.check(skills, context)
        if problem.skill is None or problem.skill.is_editable or problem.policy or rule.group is RuleGroup.TARGETS
        if (finding := _make_finding(rule, problem, problem.skill, context))
    ]
    return list(dict.fromkeys(findings))


def apply_fixes(skill: Subject) -> tuple[Tree, list[str]]:
    """Return a skill's files with the fixes applied, and the name of the rule behind each fix.

    The skill is parsed again after each fix, so two fixes never overlap. One call makes a limited number of fixes.
    """
    applied: list[str] = []
    most = min(_MOST_FIXES, _MOST_FIX_BYTES // (len(skill.document.text) + 1) + 5)
    while len(applied) < most and (step := next(_find_fixes(skill), None)):
        name, tree = step
        applied.append(name)
        skill = replace(skill, contents=replace(skill.contents, tree=tree), parsed=None)
    return skill.tree, applied


def _find_fixes(skill: Subject) -> Iterator[tuple[str, Tree]]:
    """Yield each fix that can be made now, as the rule's name and the repaired files.

    A fix is skipped if its rule is switched off, its file is a symlink, or it would break the frontmatter.
    """
    from skillkit.lint.rules.all_rules import ALL_SKILL_RULES

    for rule in (rule for rule in ALL_SKILL_RULES if rule.fixes):
        for problem in rule.check(skill):
            if problem.fix is None or skill.contents.is_linked(problem.path):
                continue
            if grade_problem(rule, problem, summarise(skill), skill.context)[0] is None:
                continue
            try:
                tree = problem.fix()
            except SkillkitError:
                continue
            if tree != skill.tree and (read_document(tree).front or not skill.document.front):
                yield rule.name, tree


def _make_finding(rule: AnyRule, problem: Problem, skill: SkillSummary | None, context: Context) -> Finding | None:
    """Return the finding for a problem, or None if its rule is switched off."""
    severity, policy = grade_problem(rule, problem, skill, context)
    if severity is None:
        return None
    return Finding(
        rule=rule.name,
        severity=severity,
        path=f"{skill.shown}/{problem.path}".removeprefix("./") if skill else problem.path,
        line=problem.line,
        message=mask_secrets(problem.message) + (f" ({policy.label})" if policy else ""),
        hint=problem.hint,
        skill=skill.id if skill else None,
        fixable=problem.fix is not None,
        standards=policy.standards if policy else None,
    )


class _Excerpts:
    """Quotes the lines that findings point at, and decodes each file only once."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._lines: dict[str, list[str]] = {}

    def quote_line(self, problem: Problem) -> str | None:
        """Return the line that a problem is on, shortened and with secrets masked.

        A problem with a whole file is reported on line 1, but has no line worth quoting, so it gives None.
        """
        file = self._tree.get(problem.path)
        if file is None or file.size > limits.SKILL_MD_BYTES or (problem.line == 1 and problem.path in problem.message):
            return None
        if problem.path not in self._lines:
            self._lines[problem.path] = decode_leniently(file).split("\n")
        line = mask_secrets(
            "".join(self._lines[problem.path][problem.line - 1 : problem.line])[:_MASKED_CHARS].rstrip()
        )
        if line in ("", "---"):
            return None
        return line if len(line) <= _EXCERPT_CHARS else line[:_EXCERPT_CHARS] + "..."
