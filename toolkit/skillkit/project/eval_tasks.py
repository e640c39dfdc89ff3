"""Finding the input files of a skill's eval cases. `eval` gives them to an agent, and `check` warns if it couldn't."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from skillkit.base import paths
from skillkit.base.spool import Spool
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, Tree
from skillkit.base.volume import FolderVolume
from skillkit.project.skills import LocalSkill
from skillkit.skill.cases import EVALS_FILE, CasesError, is_file_of_cases
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.eval_cases import EvalCase
from skillkit.skill.exclusions import Reason

# A case's `files` should start from the skill's root, but real ones also start from these folders.
_INPUT_FOLDERS = ("evals/files/", "evals/")
# When a case names a folder, files such as `.env` are left out of it, but .gitignore and .skillignore don't apply.
# The user is warned about each file that is left out, unless it is for one of these reasons.
_NEVER_MISSED = (Reason.CACHE, Reason.LITTER, Reason.EMPTY)


@dataclass(frozen=True, slots=True)
class Task:
    """A case, with the files that its scratch project starts with. `warnings` are about those files."""

    case: EvalCase
    inputs: Tree
    warnings: Sequence[str]


class InputError(CasesError):
    """A case is well formed, but its input files can't be given to an agent."""

    def __init__(self, case: EvalCase, problem: str, hint: str) -> None:
        super().__init__(EVALS_FILE, case.line, f"case {case.id} {problem}", hint)


def read_task(skill: LocalSkill, case: EvalCase) -> Task:
    """Return an eval case with its input files, or raise `InputError` if they can't be given to an agent.

    The files are keyed by their paths in the scratch project, without the prefix `evals/files/` or `evals/`.
    """
    where = f"{skill.show(EVALS_FILE)}:{case.line}: case {case.id}"
    inputs, warnings = Tree(), []
    for written in case.files:
        found = _find_input(skill, written)
        for path, fault in found.faults.items():
            raise InputError(case, f"needs {path}, which {fault.reason}", f"{fault.remedy}, or delete the file")
        if not found.tree:
            hint = "put the file in evals/files/, and give its path from the skill's root"
            raise InputError(case, f"needs {written}, which is not in the skill", hint)
        if left_out := [f"{path} ({why})" for path, why in found.left_out.items() if why not in _NEVER_MISSED]:
            warnings.append(
                f"{where} leaves out {join_truncated(left_out)}; to give the agent such a file, name it in `files`"
            )
        if SKILL_MD in found.tree:
            warnings.append(
                f"{where} has {SKILL_MD} among its files, "
                "so the agent can read the skill even in the runs that should be without it"
            )
        for path, file in found.tree.items():
            target = next((path.removeprefix(folder) for folder in _INPUT_FOLDERS if path.startswith(folder)), path)
            if reveals_cases(skill, path, file):
                problem = f"would show the agent {path}, which says how its work is graded"
                raise InputError(case, problem, "take it out of the case's `files`, or out of the folder listed there")
            if inputs.get(target, file) != file:
                raise InputError(case, f"has two input files that would both be placed at {target}", "rename one")
            inputs = inputs.with_files({target: file})
    return Task(case, inputs, warnings)


def reveals_cases(skill: LocalSkill, path: str, file: File) -> bool:
    """Return whether an input file would show the agent the skill's test cases.

    That is so if `path` is a place where test cases are kept, or if `file` has the same content as the eval cases.
    """
    cases = skill.folder / EVALS_FILE
    return is_file_of_cases(path) or (file.size == cases.stat().st_size and file.read() == cases.read_bytes())


def _find_input(skill: LocalSkill, written: str) -> Contents:
    """Return the file that a case names, or the files in the folder that it names, by their paths in the skill."""
    path = written.replace("\\", "/").removeprefix("./").rstrip("/")
    # A path from the repository's root may have the skill's name more than once, as plugins/pdf/skills/pdf/ does.
    after_name = (path[match.end() :] for match in re.finditer(f"{re.escape(skill.name)}/", path))
    places = [path, *(folder + path for folder in _INPUT_FOLDERS), *after_name]
    for place in filter(paths.is_safe, places):
        if (skill.folder / place).exists():
            volume = FolderVolume(skill.root, Spool())
            whole = read_contents(volume, skill.inside, include=[place], use_gitignore=False, use_skillignore=False)
            return Contents(
                Tree({path: file for path, file in whole.tree.items() if paths.is_within(path, place)}),
                {path: why for path, why in whole.left_out.items() if paths.is_within(path, place)},
                {path: fault for path, fault in whole.faults.items() if paths.is_within(path, place)},
            )
    return Contents(Tree())
