"""Reading what an eval needs from a skill: its tasks with their input files, and the files that the agent gets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.base.tree import Tree
from skillkit.evaluate.selection import (
    Suite,
    UnknownFormError,
    find_skills_at,
    list_names,
    read_skill_file,
    require_file_or_nothing,
)
from skillkit.project.eval_tasks import InputError, Task, read_task, reveals_cases
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill
from skillkit.skill.cases import EVALS_FILE, CasesError
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.eval_cases import parse_eval_cases


def read_suite(project: Project, skill: LocalSkill, *, is_own: bool) -> Suite[Task]:
    """Return a skill's tasks, or raise an error that says why it has none that can be run.

    Somebody else's skill may have cases for another tool. So if `is_own` is false, cases that can't be parsed raise
    `UnknownFormError`, which counts as having no cases.
    """
    require_file_or_nothing(skill, EVALS_FILE)
    data = read_skill_file(skill, EVALS_FILE)
    try:
        cases = [] if data is None else parse_eval_cases(data)
        tasks = [read_task(skill, case) for case in cases if not case.is_placeholder]
    except CasesError as error:
        message = f"{skill.show(error.path)}:{error.line}: {error.message}"
        if not is_own and not isinstance(error, InputError):
            raise UnknownFormError(message, error.hint) from None
        raise SkillkitError(message, error.hint, code=ErrorCode.BAD_FILE) from None
    if not tasks:
        start = Hint(f"start {EVALS_FILE} with ", Command("eval", "--init", skill.id))
        if (project.root / EVALS_FILE).is_file():
            start = Hint(
                f"if the project's own {EVALS_FILE} is for this skill, move evals/ into {skill.shown}; or ", start
            )
        hint = start if data is None else f"write a real task, with assertions or checks, in {skill.show(EVALS_FILE)}"
        raise SkillkitError(f"{skill.id} has no eval cases", hint, code=ErrorCode.NO_CASES)
    warnings = [f"the TODO placeholder among the cases of {skill.id} is left out"] if len(tasks) < len(cases) else []
    if keys := sorted({key for task in tasks for key in task.case.ignored_keys}):
        warnings.append(f"these keys in the cases of {skill.id} are unknown, and are ignored: {join_truncated(keys)}")
    return Suite(skill, tasks, [*warnings, *(warning for task in tasks for warning in task.warnings)])


def read_skill_for_agent(skill: LocalSkill, reports: Sequence[Path]) -> Tree:
    """Return the skill's files as `pack` sees them, without its cases and without the eval's own `reports`."""
    return _leave_out_cases(skill, skill.read(), reports)


def read_skill_at(project: Project, skill: LocalSkill, ref: str, reports: Sequence[Path]) -> tuple[str, Tree] | None:
    """Return the skill's name and its files at a git ref, without its cases. Returns None if it didn't exist then."""
    volume, found = find_skills_at(project, ref, [skill])
    present_folder = paths.make_relative(skill.real_folder, project.root)
    for name in list_names(skill):
        if folders := [folder for other, folder in found if other == name]:
            folder = present_folder if present_folder in folders else folders[0]
            return name, _leave_out_cases(skill, read_contents(volume, folder, exclude=skill.exclude), reports)
    return None


def _leave_out_cases(skill: LocalSkill, contents: Contents, reports: Sequence[Path]) -> Tree:
    """Return a skill's files without its cases and reports, which would tell the agent how its work is graded.

    Reports quote the assertions, and they land in the skill's folder if that is the root of the repository.
    """
    for path, fault in contents.faults.items():
        if not paths.is_within(path, "evals"):
            raise SkillkitError(
                f"{skill.show(path)} {fault.reason}", f"{fault.remedy}, or delete the file", code=ErrorCode.BAD_FILE
            )
    return contents.tree.without(
        path
        for path, file in contents.tree.items()
        if paths.is_within(path, "evals") or reveals_cases(skill, path, file) or skill.real_folder / path in reports
    )


def warn_of_quoted_rubric(suite: Suite[Task], skill_files: Tree) -> Iterator[str]:
    """Yield a warning for each file that the agent gets and that repeats a check or a statement word for word.

    That is no error, because an author may have taken a statement from the skill's own instructions.
    """
    rubric = {text.encode(): task.case.id for task in suite.cases for text in task.case.rubric}
    for files in (skill_files, *(task.inputs for task in suite.cases)):
        for path, file in files.items():
            data = file.read()
            if quoted := next((text for text in rubric if text in data), None):
                yield (
                    f"the agent can read {path}, which repeats an assertion of case {rubric[quoted]} of "
                    f"{suite.skill.id}; reword the assertion, or move the file into evals/"
                )
