"""Choosing the skills that `test` or `eval` measures, and finding them as they were at a git ref."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from skillkit.base import paths, progress
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.base.tree import File
from skillkit.base.volume import ListedVolume, Volume
from skillkit.git.repository import TrustedRepository
from skillkit.project.nested import explain_leaving_out, find_nested
from skillkit.project.project import Project, find_root
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill, keep_checked_out
from skillkit.skill import ids
from skillkit.skill.discovery import SKILLS_FOLDERS, discover
from skillkit.skill.document import SKILL_MD

C = TypeVar("C")


@dataclass(frozen=True)
class Suite(Generic[C]):
    """A skill with the cases to run for it."""

    skill: LocalSkill
    cases: Sequence[C]
    warnings: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Untested:
    """A skill that is not run, with the reason. With `is_failure`, leaving the skill out makes the command fail."""

    skill: LocalSkill
    reason: SkillkitError
    is_failure: bool


@dataclass(frozen=True)
class Selection(Generic[C]):
    suites: Sequence[Suite[C]]
    untested: Sequence[Untested]
    warnings: Sequence[str]

    @property
    def errors(self) -> list[SkillkitError]:
        return [each.reason for each in self.untested if each.is_failure]


class UnknownFormError(SkillkitError):
    """A file of cases is in another tool's form. That gets a warning, and counts as having no cases."""

    code = ErrorCode.NO_CASES


def select_suites(
    project: Project,
    words: Sequence[str],
    make_command: Callable[..., Command],
    read_suite: Callable[[LocalSkill], Suite[C]],
) -> Selection[C]:
    """Return the suites of the skills that `words` select. Raises if there is none, so that a run of nothing fails.

    A skill without cases is a failure only if one of the `words` selects that skill alone. `make_command` takes
    arguments, and returns a `test` or `eval` command for a hint to suggest.
    """
    named_alone = {found[0] for word in words if len(found := select(project, [word])) == 1}
    suites: dict[str, Suite[C]] = {}
    untested: list[Untested] = []
    warnings = [] if words else list(_warn_of_cases_left_out(project, read_suite))
    for skill in keep_checked_out(select(project, words), needs_one=bool(words)):
        _require_this_project(project, skill, make_command)
        try:
            suite = read_suite(skill)
            _require_loadable(skill, suites[skill.name].skill if skill.name in suites else None)
        except SkillkitError as error:
            untested.append(Untested(skill, error, error.code is not ErrorCode.NO_CASES or skill in named_alone))
            if isinstance(error, UnknownFormError):
                warnings.append(error.message)
        else:
            suites[skill.name] = suite
            warnings += suite.warnings
    if not suites:
        for warning in warnings:  # The warnings may explain why no cases were found.
            progress.show_notice(warning)
        raise _explain_empty_selection(untested, make_command)
    return Selection(list(suites.values()), untested, warnings)


def _explain_empty_selection(untested: Sequence[Untested], make_command: Callable[..., Command]) -> SkillkitError:
    if not untested:
        hint = Hint("make one with ", Command("new", "CATEGORY/NAME"))
        return SkillkitError("there are no skills to test", hint, code=ErrorCode.NO_SKILLS)
    for each in untested:
        if len(untested) == 1 or each.reason.code is not ErrorCode.NO_CASES:
            return each.reason
    names = join_truncated(each.skill.id for each in untested)
    hint = Hint("create a skill's test cases with ", make_command("--init", "SKILL"))
    return SkillkitError(f"nothing was tested, as no skill has cases: {names}", hint, code=ErrorCode.NO_CASES)


def _warn_of_cases_left_out(project: Project, read_suite: Callable[[LocalSkill], Suite[C]]) -> Iterator[str]:
    """Yield warnings about the cases that a run of the whole project leaves out, so that nobody thinks they passed."""

    def has_cases(skill: LocalSkill) -> bool:
        try:
            return bool(read_suite(skill).cases)
        except SkillkitError as error:
            return error.code is not ErrorCode.NO_CASES

    unmanaged = set(project.search.checked_skills).difference(project.skills)
    if folders := sorted(skill.shown for skill in unmanaged if has_cases(skill)):
        yield f"this command leaves out the cases of {join_truncated(folders)}; to test those skills, give their paths"
    nested = find_nested(project).projects
    if roots := [each.root for each in nested if any(map(has_cases, each.skills))]:
        yield explain_leaving_out("the cases", roots, project)


def _require_this_project(project: Project, skill: LocalSkill, make_command: Callable[..., Command]) -> None:
    """Raise if the skill belongs to another project.

    Testing it from here would ignore that project's other skills, lock and history.
    """
    root = find_root(skill.folder)
    if (
        root
        and root != project.root
        and project.open_other(root).skills_folders
        and skill not in project.search.checked_skills
    ):
        message = f"{skill.shown} belongs to another project, and has to be tested among that project's skills"
        raise UsageError(message, Hint("run ", make_command(skill.id).aim_at_project(root)))


def _require_loadable(skill: LocalSkill, namesake: LocalSkill | None) -> None:
    """Raise if an agent couldn't read the skill, or couldn't tell it from another."""
    skill.read_document().require_readable(skill.show(SKILL_MD), code=ErrorCode.UNREADABLE_SKILL)
    if namesake:
        message = (
            f"{skill.shown} has the same name as {namesake.shown}, so a test can't tell which of them an agent chose"
        )
        hint = Hint("rename one with ", Command("mv", "SKILL", "NEW-ID"))
        raise SkillkitError(message, hint, code=ErrorCode.AMBIGUOUS)


def read_skill_file(skill: LocalSkill, path: str) -> bytes | None:
    """Return the content of a file in a skill's folder, even one that .skillignore names. None if there is none."""
    file = skill.folder / path
    return file.read_bytes() if file.is_file() else None


def require_file_or_nothing(skill: LocalSkill, path: str) -> None:
    """Raise if something other than a file is where the skill's cases belong."""
    file = skill.folder / path
    if os.path.lexists(file) and not file.is_file():
        message = f"{skill.show(path)} is not a file, or is a link to nothing"
        raise SkillkitError(message, "put a file of cases there, or delete it", code=ErrorCode.BAD_FILE)


def list_names(skill: LocalSkill) -> list[str]:
    """Return the skill's name, and then those that it had before it was renamed, latest first."""
    return [skill.name, *reversed(skill.read_document().renamed_from)]


def find_skills_at(
    project: Project, ref: str, present: Sequence[LocalSkill], more_folders: Sequence[str] = ()
) -> tuple[Volume, list[tuple[str, str]]]:
    """Return the project's files at a git ref, with the name and the folder of each skill in them.

    This looks in the skills folders, in `more_folders`, and wherever the `present` skills are now. If the project has
    no skills folder, the search starts at the project's root.
    """
    volume = _open_commit(project, ref)
    folders = (paths.make_relative(skill.real_folder, project.root) for skill in present)
    starts = [folder for folder in folders if not folder.startswith("../") and folder != "."]
    starts += [*project.skills_folders, *SKILLS_FOLDERS, *more_folders] if project.skills_folders else [""]
    found = discover(volume, starts)
    return volume, [(ids.extract_name(each.folder) or project.root.name, each.real_folder) for each in found]


def _open_commit(project: Project, ref: str) -> Volume:
    """Return the project's folder in a commit of its own repository."""
    repository = TrustedRepository(project.root)
    commit = repository.find_commit(ref)
    if commit is None:
        hint = "name a branch, tag or commit; a shallow checkout in CI has to fetch it first"
        raise SkillkitError(f"{ref!r} is not a commit in the project's git repository", hint, code=ErrorCode.NOT_FOUND)
    entries = repository.list_tree(commit)

    def read(path: str) -> File:
        return File.from_bytes(repository.read_blob(entries[path].id), executable=entries[path].is_executable)

    return ListedVolume({path: entry.kind for path, entry in entries.items()}, read)
