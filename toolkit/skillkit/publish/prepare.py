"""Reading and checking the skills that leave the project through `pack`, `publish` or `export`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from skillkit.base import limits, paths
from skillkit.base.diff import find_drift
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.findings import Finding, FindingsError
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import show_notice, track
from skillkit.base.spool import Spool
from skillkit.base.text import count, join_truncated
from skillkit.base.volume import FolderVolume, ListedVolume
from skillkit.base.workers import map_on_all_cores
from skillkit.git import working_tree
from skillkit.lint.checker import Checker, CheckVerdict, select_errors
from skillkit.lint.rules.safety import SECRET_RULES, make_secrets_error
from skillkit.project.drift import InstalledState, inspect_installed
from skillkit.project.lock import LockEntry
from skillkit.project.portable import (
    DECOMPOSES_NAMES,
    compose_names,
    make_contents_portable,
    restore_recorded_forms,
    restore_recorded_modes,
)
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill, group_by_name
from skillkit.skill import ids
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import IGNORE_FILE, Reason
from skillkit.skill.first_source import FirstSource
from skillkit.skill.ignore_files import SkillIgnore
from skillkit.skill.licence import identify_outside_licence

_RULES_THAT_ALWAYS_RUN = (*SECRET_RULES, "lfs-pointer")


@dataclass(frozen=True, slots=True)
class PreparedSkill:
    """A skill that is ready to be shared. `required_by` is set if it was added only because another requires it.

    `first_source` is set if the project installed the skill. `outside_licence` is the licence in the file that the
    skill's `license` points to, if that file is outside the skill's folder.
    """

    skill: LocalSkill
    contents: Contents
    version: str | None
    required_by: str | None = None
    first_source: FirstSource | None = None
    outside_licence: str | None = None


class _CheckResult(NamedTuple):
    """A skill's verdict, and what is needed from its frontmatter. A worker process sends this back."""

    verdict: CheckVerdict
    version: str | None
    licence: str | None
    requires: Sequence[str]


def prepare_skills(
    project: Project,
    chosen: Sequence[LocalSkill],
    *,
    check: bool = True,
    exclude: Callable[[LocalSkill], Mapping[str, Reason]] = lambda skill: {},
) -> tuple[list[PreparedSkill], list[Finding]]:
    """Read and check the chosen skills and those that they require, and return them with the check's warnings.

    Raise if the check finds an error. Without `check`, only secrets and Git LFS pointers are looked for. `exclude`
    returns further files to leave out of a skill.
    """
    require_a_skill(chosen)
    checkers, spool, prepared = _make_checkers(project, chosen), Spool(), []
    # A skill outside the skills folders, such as one in skills/, may require the skills beside it.
    neighbours = project.skills if set(chosen).issubset(project.skills) else project.search.checked_skills
    names, available = {skill.name for skill in chosen}, group_by_name(neighbours)
    missing = []
    only = None if check else _RULES_THAT_ALWAYS_RUN

    def find_checker(skill: LocalSkill) -> Checker:
        return checkers.get(skill.folder) or checkers[chosen[0].folder]

    # The first round takes the chosen skills, and each later one the skills that the round before requires.
    waiting: list[tuple[LocalSkill, str | None]] = [(skill, None) for skill in chosen]
    while waiting:
        read = [
            PreparedSkill(skill, _make_portable(project, skill, skill.read(spool, exclude(skill))), None, required_by)
            for skill, required_by in track(waiting, "Reading")
        ]
        results = map_on_all_cores(lambda each: _check_skill(find_checker(each.skill), each, only), read, "Checking")
        waiting = []
        for each, result in zip(read, results, strict=True):
            find_checker(each.skill).record(each.skill, result.verdict)
            prepared.append(_describe_prepared(project, each, result))
            for name in result.requires:
                if name not in names and name in available:
                    names.add(name)
                    waiting.append((_choose_nearest(project, available[name], each.skill), each.skill.name))
                elif name not in names:
                    missing.append(f"{each.skill.id} requires {name}, which is not in this project and is left out")
    findings = [finding for checker in dict.fromkeys(checkers.values()) for finding in checker.finish()]
    _require_no_errors(findings)
    _require_storable(prepared)
    for notice in missing:
        show_notice(notice)
    return sorted(prepared, key=lambda each: each.skill.name), findings


def _choose_nearest(project: Project, namesakes: Sequence[LocalSkill], skill: LocalSkill) -> LocalSkill:
    """Return the namesake that is in the same skills folder as `skill`, or else the first."""
    home = project.find_skills_home(skill)
    return next((each for each in namesakes if project.find_skills_home(each) == home), namesakes[0])


def require_a_skill(chosen: Sequence[LocalSkill]) -> None:
    if not chosen:
        hint = Hint("make one with ", Command("new", "CATEGORY/NAME"))
        raise SkillkitError("there are no skills here", hint, code=ErrorCode.NO_SKILLS)


def require_reviewed_installs(project: Project, entries: Iterable[LockEntry]) -> None:
    """Raise if any of these installed skills is missing, or has edits that were not accepted."""
    states = {entry.id: inspect_installed(project, entry).state for entry in entries}
    if missing := [skill_id for skill_id, state in states.items() if state is InstalledState.MISSING]:
        message = f"the lock has {join_truncated(missing)}, but the files are missing, so nothing was written"
        raise SkillkitError(message, Hint("run ", Command("install"), " first"), code=ErrorCode.DRIFT)
    if edited := [skill_id for skill_id, state in states.items() if state is InstalledState.MODIFIED]:
        message = f"the edits to {join_truncated(edited)} were not accepted, so nothing was written"
        hint = Hint("review them with ", Command("diff"), ", then run ", Command("accept", *edited))
        raise SkillkitError(message, hint, code=ErrorCode.EDITED)


def _check_skill(checker: Checker, read: PreparedSkill, only: Collection[str] | None) -> _CheckResult:
    subject = checker.make_subject(read.skill, read.contents)
    document = subject.document
    verdict = checker.examine(read.skill, subject, only)
    return _CheckResult(verdict, document.version, document.get_text("license"), document.requires)


def _describe_prepared(project: Project, read: PreparedSkill, result: _CheckResult) -> PreparedSkill:
    """Return a copy of `read` with its `version`, `first_source` and `outside_licence` filled in."""
    skill, tree = read.skill, read.contents.tree
    if entry := project.find_lock_entry(skill):
        first_source = entry.describe_first_source(is_patched=bool(find_drift(entry.files, tree)))
        return replace(read, version=result.version, first_source=first_source, outside_licence=entry.outside_licence)
    licence = identify_outside_licence(result.licence, tree, FolderVolume(skill.root, Spool()), skill.inside)
    return replace(read, version=result.version, outside_licence=licence)


def _make_portable(project: Project, skill: LocalSkill, contents: Contents) -> Contents:
    """Undo the changes that this system and git made to the skill's files, such as to line ends and exec bits.

    Every checkout then packs the same bytes.
    """
    entry = project.find_lock_entry(skill)
    if DECOMPOSES_NAMES:
        contents = compose_names(contents, entry.files if entry else {})
    record = project.read_generation_record(skill.name) if contents.lacks_modes else None
    contents = make_contents_portable(skill.real_folder, contents, record.render if record else {})
    if entry is None:
        return contents
    installed = {**entry.files, **(entry.accepted or {})}
    tree = restore_recorded_forms(contents.tree, installed)
    return replace(contents, tree=restore_recorded_modes(tree, installed) if contents.lacks_modes else tree)


def _make_checkers(project: Project, chosen: Sequence[LocalSkill]) -> dict[Path, Checker]:
    """Return the `Checker` for each skill, by the skill's folder.

    A skill from another project is checked under that project's policy, if that project has a settings file.
    """
    own = {skill.folder for skill in project.skills}
    by_root: dict[Path, list[LocalSkill]] = {}
    for skill in chosen:
        by_root.setdefault(project.root if skill.folder in own else skill.root, []).append(skill)
    checkers: dict[Path, Checker] = {}
    for skills in by_root.values():
        checkers |= dict.fromkeys((skill.folder for skill in skills), Checker(project, skills))
    return checkers


def _require_no_errors(findings: Sequence[Finding]) -> None:
    secrets = [finding for finding in findings if finding.rule in SECRET_RULES]
    if secrets:
        raise make_secrets_error(secrets, findings, "written")
    if errors := select_errors(findings):
        hint: str | Hint = errors[0].hint if len(errors) == 1 else "correct them, and run the command again"
        if any(error.fixable for error in errors):
            hint = Hint(Command("check", "--fix"), " repairs what it can")
        raise FindingsError(f"the check found {count(len(errors), 'error')}, so nothing was written", hint, findings)


def _require_storable(prepared: Sequence[PreparedSkill]) -> None:
    """Raise if a skill would make a broken archive. Neither the policy nor --no-check can turn this off."""
    seen: dict[str, LocalSkill] = {}
    for each in prepared:
        skill = each.skill
        for path, fault in each.contents.faults.items():
            raise SkillkitError(f"{skill.show(path)} {fault.reason}", f"{fault.remedy}, or name it in .skillignore")
        if SKILL_MD not in each.contents.tree:
            raise SkillkitError(f"{skill.shown} has no {SKILL_MD}", f"the file must be named exactly {SKILL_MD}")
        if problem := _find_id_problem(skill):
            raise SkillkitError(
                f"{skill.shown} can't be shared, since {problem}",
                Hint("move it with ", Command("mv", "SKILL", "NEW-ID")),
            )
        if (other := seen.setdefault(skill.name, skill)) is not skill:
            raise SkillkitError(
                f"{other.shown} and {skill.shown} have the same name",
                Hint("rename one with ", Command("mv", "SKILL", "NEW-ID")),
            )


def _find_id_problem(skill: LocalSkill) -> str | None:
    """Return why the folders in a skill's id can't be shared, or None if they can."""
    if skill.name.startswith("."):
        return "its name starts with a dot, which hides its folder"
    if not skill.category or ids.is_safe_id(f"{skill.category}/name"):
        return None
    if "/." in f"/{skill.category}":
        return f"its category {skill.category} has a hidden folder, whose name starts with a dot"
    if paths.is_safe(skill.category):
        return f"its category is more than {limits.FOLDER_DEPTH} folders deep"
    return f"its category {skill.category!r} has a character that isn't safe in a path, such as a backslash"


def warn_of_ignored_files(project: Project, skills: Sequence[PreparedSkill]) -> list[str]:
    """Return warnings about files in the project's own skills that git ignores because of a rule outside their skill.

    The files are shared anyway, since a rule such as `build/` wasn't written with the skill in mind.
    """
    by_repository: defaultdict[Path, dict[str, str]] = defaultdict(dict)
    for each in skills:
        folder = each.skill.real_folder
        if not project.find_lock_entry(each.skill) and (root := working_tree.find_repository_root(folder)):
            inside = paths.make_inner_path(folder, root)
            by_repository[root] |= {
                paths.join(inside, path): each.skill.show(path) for path in _list_files_to_ask_about(each)
            }
    by_ignore_file: defaultdict[Path, list[str]] = defaultdict(list)
    for root, shown in by_repository.items():
        for path, ignore_file in working_tree.find_ignored_files(root, shown).items():
            by_ignore_file[ignore_file].append(shown.get(path, path))
    return [
        f"these files are included, though {project.show(ignore_file)} tells git to ignore them: "
        f"{join_truncated(files)}; in the skill's {IGNORE_FILE}, write FILE to leave a file out, or !FILE to keep it"
        for ignore_file, files in by_ignore_file.items()
    ]


def _list_files_to_ask_about(prepared: PreparedSkill) -> list[str]:
    """Return the skill's files that deserve a warning if git ignores them.

    The files that .skillignore keeps with `!` are left out. So are the files behind a symlink, since git refuses to say
    whether it ignores them.
    """
    tree = prepared.contents.tree
    files = [path for path in tree if path not in (SKILL_MD, IGNORE_FILE) and not prepared.contents.is_linked(path)]
    if IGNORE_FILE not in tree:
        return files
    skillignore = SkillIgnore(ListedVolume.from_tree(tree), IGNORE_FILE)
    return [path for path in files if not skillignore.brings_back(path)]
