"""Rules about the cases that `skillkit test` and `skillkit eval` run."""

from collections.abc import Iterator
from functools import partial

from skillkit.base.errors import SkillkitError, from_os_error
from skillkit.base.findings import Severity
from skillkit.base.hints import Command, Hint
from skillkit.base.text import count
from skillkit.lint.rule_decorators import Problem, RuleGroup, rule
from skillkit.lint.subject import Subject
from skillkit.project.eval_tasks import read_task
from skillkit.skill.cases import CASES_FILE, EVALS_FILE, Case, CasesError, read_cases, select_testable
from skillkit.skill.eval_cases import parse_eval_cases


def _read_file(skill: Subject, path: str) -> bytes | None:
    """Return the content of one of the skill's files, or None if there is no such file."""
    if path in skill.tree:
        return skill.tree[path].read()
    # An author may keep the cases out of archives with .skillignore, and `test` still runs them.
    if skill.folder and skill.contents.left_out and (skill.folder / path).is_file():
        return (skill.folder / path).read_bytes()
    return None


def _read_cases(skill: Subject) -> list[Case]:
    return read_cases(partial(_read_file, skill), skill.folder_name)


def _read_cases_if_valid(skill: Subject) -> list[Case]:
    """Return the skill's trigger cases, or an empty list if they can't be read.

    The rule `cases-invalid` reports that.
    """
    try:
        return _read_cases(skill)
    except CasesError:
        return []


def _read_task_placeholders(skill: Subject) -> list[Case]:
    """Return the cases in `evals/evals.json` that are still TODO placeholders.

    They are read separately, since `test` ignores that file if the skill has another file of cases.
    """
    try:
        cases = read_cases(lambda path: _read_file(skill, path) if path == EVALS_FILE else None, skill.folder_name)
    except CasesError:
        return []
    return [case for case in cases if case.is_placeholder]


@rule("cases-invalid", RuleGroup.DISCOVERY, Severity.WARNING)
def cases_can_be_read(skill: Subject) -> Iterator[Problem]:
    """`skillkit test` needs each case in `evals/eval_queries.json` to have a `query` and a `should_trigger`. Two cases
    with the same query must agree on `should_trigger`.
    """
    try:
        _read_cases(skill)
    except CasesError as error:
        if error.path != EVALS_FILE:  # `evals-invalid` reports on that file.
            yield Problem(error.line, error.message, error.hint, error.path)


@rule("evals-invalid", RuleGroup.DISCOVERY, Severity.WARNING)
def evals_can_be_run(skill: Subject) -> Iterator[Problem]:
    """`skillkit eval` needs each case in `evals/evals.json` to have a `prompt`, valid checks or assertions, and the
    `files` that it names. Ignore this rule if that file is written for another tool.
    """
    try:
        data = _read_file(skill, EVALS_FILE)
        for case in [] if data is None else parse_eval_cases(data):
            if skill.local and not case.is_placeholder:
                read_task(skill.local, case)
    except CasesError as error:
        yield Problem(error.line, error.message, error.hint, error.path)
    except (OSError, SkillkitError) as error:
        # A file that .skillignore leaves out is read here for the first time, and may turn out to be unreadable.
        cause = from_os_error(error) if isinstance(error, OSError) else error
        yield Problem(1, cause.message, cause.hint, EVALS_FILE)


@rule("case-unused", RuleGroup.DISCOVERY, Severity.WARNING)
def every_case_counts(skill: Subject) -> Iterator[Problem]:
    """Replace the placeholder cases that `--init` wrote, since `skillkit test` and `skillkit eval` skip them. Don't
    repeat a query, since `skillkit test` counts it only once.
    """
    seen: set[str] = set()
    cases = _read_cases_if_valid(skill)
    if all(case.path != EVALS_FILE for case in cases):
        cases += _read_task_placeholders(skill)
    for case in cases:
        if case.is_placeholder:
            hint = "write a real task" if case.path == EVALS_FILE else "write a real request"
            yield Problem(case.line, "this case is still a placeholder", hint, case.path)
        elif case.query in seen and case.path != EVALS_FILE:
            yield Problem(case.line, "this query repeats an earlier one", "reword it, or delete it", case.path)
        seen.add(case.query)


@rule("policy-cases", RuleGroup.POLICY, Severity.ERROR)
def has_enough_cases(skill: Subject) -> Iterator[Problem]:
    """A skill must have as many trigger cases of each kind as the policy's `min-cases` says."""
    for policy in skill.context.policies:
        for kind, least in policy.min_cases.items():
            cases = select_testable(_read_cases_if_valid(skill))
            found = sum(case.should_trigger == (kind == "should-trigger") for case in cases)
            if found < least:
                message = (
                    f"the skill has {count(found, 'case')} that {kind.replace('-', ' ')} it, "
                    f"but the policy requires {least}"
                )
                hint = Hint(f"add cases to {CASES_FILE}; ", Command("test", "--init", skill.id), " creates that file")
                yield Problem(1, message, hint, policy=policy)
