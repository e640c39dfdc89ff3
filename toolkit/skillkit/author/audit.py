"""`skillkit audit`: list what skills can do, in the project or in a source that isn't installed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from skillkit.author.show import find_local_skills, load_source_skills
from skillkit.author.unlisted_skills import find_edited_copies_of, find_installs_for_other_agents
from skillkit.base import paths
from skillkit.base.capabilities import Capability
from skillkit.base.errors import ErrorCode, LimitError, SkillkitError, from_os_error
from skillkit.base.findings import Finding
from skillkit.base.tree import Tree
from skillkit.base.workers import map_on_all_cores
from skillkit.lint.capabilities.find import find_capabilities
from skillkit.lint.denial import Provenance, find_denials
from skillkit.project.coverage import find_skills_to_check
from skillkit.project.drift import is_missing
from skillkit.project.ignored_files import read_with_ignored_files
from skillkit.project.installers.find import OtherInstalls, find_other_installs
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill, select_skills_named

if TYPE_CHECKING:
    from skillkit.lint.scanner import Scanner


@dataclass(frozen=True, slots=True)
class AuditedSkill:
    """The result of auditing one skill.

    `denied` holds the capabilities that a policy denies, and `findings` come from the scanner. `left_out` names the
    files in the folder that are not part of the skill. If there is an `error`, the lists may be incomplete.
    """

    id: str
    path: str
    capabilities: Sequence[Capability] = ()
    denied: Collection[Capability] = ()
    findings: Sequence[Finding] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    error: SkillkitError | None = None


@dataclass(frozen=True, slots=True)
class AuditReport:
    """The result of an audit.

    `notes` say what was skipped on purpose, and which skills in the lock are missing from the disk. `errors` name the
    folders of a source that couldn't be searched.
    """

    skills: Sequence[AuditedSkill]
    notes: Sequence[str] = ()
    errors: Sequence[SkillkitError] = ()


@dataclass(frozen=True)
class AuditRequest:
    """What to audit. `what` is a skill, a path or a source.

    `skills` choose among the skills of the source `what`, or among the project's skills if `what` is None.
    """

    what: str | None = None
    skills: Sequence[str] = ()
    scanner: "Scanner | None" = None
    allow_http: bool = False


def audit(project: Project, request: AuditRequest) -> AuditReport:
    """Audit the requested skills, or else every skill that `check` covers. Nothing is written."""
    if request.what is None:
        return _audit_project(project, request.skills, request.scanner)
    if not request.skills and _is_in_project(project, request.what):
        return _audit_project(project, [request.what], request.scanner)
    return _audit_source(project, request.what, request)


def _is_in_project(project: Project, word: str) -> bool:
    """Return whether `word` names skills of this project, and not a source.

    A folder outside the project counts as a source, so that it is judged by this project's policy and not by another's.
    """
    path = project.resolve_typed_path(word)
    if path.is_dir() and not any(each.is_relative_to(project.root) for each in (path, paths.resolve(path))):
        return False
    is_a_name = not path.exists() and select_skills_named(project.search.checked_skills, word, categories=True)
    return bool(is_a_name or find_local_skills(project, word, ()))


def _audit_project(project: Project, words: Sequence[str], scanner: "Scanner | None") -> AuditReport:
    coverage = find_skills_to_check(project, words)
    audited: list[AuditedSkill] = []
    notes = [f"{path} {why}, so it was not searched for skills" for path, why in coverage.skipped.items()]
    for group in coverage.groups:
        installs = find_other_installs(group.project)
        by_name, copies = {skill.name: skill for skill in group.skills}, find_edited_copies_of(group)
        # An edited copy takes its skill's id, and is judged as coming from the same source.
        originals = {
            replace(copy, id=by_name[copy.name].id): by_name[copy.name] for copy in copies if copy.name in by_name
        }
        skills = [*group.skills, *originals]
        if not words:
            skills += [copy for copy in copies if copy.name not in by_name]
            skills += find_installs_for_other_agents(group, installs.by_folder)
        work = partial(_audit_local_skill, group.project, installs, originals, scanner)
        # A scanner may use every core by itself, and must not be left running by a worker that is stopped.
        audited += map(work, skills) if scanner else map_on_all_cores(work, skills, "Reading")
    if not words:
        missing = [entry.id for entry in project.lock.values() if is_missing(project, entry)]
        notes += [f"{each} is in the lock and not on disk, so it was not read" for each in missing]
    return AuditReport(sorted(audited, key=lambda each: (each.id, each.path)), notes)


def _audit_local_skill(
    project: Project,
    installs: OtherInstalls,
    originals: Mapping[LocalSkill, LocalSkill],
    scanner: "Scanner | None",
    skill: LocalSkill,
) -> AuditedSkill:
    try:
        contents = read_with_ignored_files(skill.read(), skill.folder, skill.root)
    except LimitError as error:
        return AuditedSkill(skill.id, skill.shown, error=error)
    except PermissionError as error:
        return AuditedSkill(skill.id, skill.shown, error=from_os_error(error))
    audited = AuditedSkill(skill.id, skill.shown, left_out=contents.reported)
    if contents.faults:
        faults = contents.faults
        message = "; ".join(f"{skill.show(path)} {fault.reason}, so it was not read" for path, fault in faults.items())
        hint = "; ".join(dict.fromkeys(fault.remedy for fault in faults.values()))
        audited = replace(audited, error=SkillkitError(message, hint, code=ErrorCode.BAD_FILE))
    provenance = Provenance.from_entry(
        skill.name, project.find_lock_entry(originals.get(skill, skill)), installs.by_folder.get(skill.real_folder)
    )
    return _add_results(audited, contents.tree, project, provenance, scanner)


def _audit_source(project: Project, source: str, request: AuditRequest) -> AuditReport:
    snapshot, skills = load_source_skills(project, source, request.skills, allow_http=request.allow_http)
    audited = []
    for skill in skills:
        left_out = skill.contents.reported if skill.contents else {}
        # Two skills with the same name can't be installed together, but both can be audited.
        problem = None if skill.problem and skill.problem.code is ErrorCode.COLLISION else skill.problem
        listed = AuditedSkill(skill.id, skill.folder or ".", left_out=left_out, error=problem)
        audited.append(
            _add_results(listed, skill.tree, project, Provenance(skill.name, snapshot.origin), request.scanner)
        )
    return AuditReport(audited, [skipped.message for skipped in snapshot.skipped], list(snapshot.unsearched.values()))


def _add_results(
    audited: AuditedSkill, tree: Tree, project: Project, skill: Provenance, scanner: "Scanner | None"
) -> AuditedSkill:
    """Return `audited` with the skill's capabilities, those that are denied, and the scanner's findings."""
    capabilities = find_capabilities(tree)
    denied = {denial.capability for denial in find_denials(project.policies, project.root, skill, capabilities)}
    audited = replace(audited, capabilities=capabilities, denied=denied)
    if scanner is None or not tree:
        return audited
    try:
        return replace(audited, findings=scanner.scan(audited.id, audited.path, tree))
    except SkillkitError as error:
        return replace(audited, error=error)
