"""One project's row in `fleet status`. It has what `status`, `outdated`, `diff`, `sync` and `check` would say."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from skillkit.base import paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding, Severity
from skillkit.base.spool import Spool
from skillkit.base.versions import is_lower
from skillkit.fleet.edits import FleetEdits
from skillkit.fleet.fleet import attempt, drop_traceback
from skillkit.fleet.rows import SKILLKIT, FleetState, ProjectRow, SkillRow, StandardsRow
from skillkit.install.candidate import Candidate
from skillkit.install.diff import compare_local_edits
from skillkit.install.identity import GoneError
from skillkit.install.original import Originals, fetch_merge_base
from skillkit.install.outdated import compare_versions
from skillkit.install.planner import InstallPlanner
from skillkit.lint import engine
from skillkit.lint.rules.all_rules import ADMISSION_RULES
from skillkit.lint.subject import Context, Subject
from skillkit.merge.conflicts import Choices
from skillkit.project.checkout import Checkout
from skillkit.project.declared import Skip, list_declarations
from skillkit.project.drift import InstalledSkill, InstalledState, inspect_installed, is_generated_skill_edited
from skillkit.project.project import Project
from skillkit.project.settings import SETTINGS_FILE
from skillkit.scaffold.answers import compute_inputs_digest
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.standards import Standards, fetch_standards, preview_with_standards
from skillkit.skill import ids
from skillkit.skill.contents import read_contents
from skillkit.skill.discovery import SKILLS_FOLDERS
from skillkit.skill.document import SKILL_MD, read_document
from skillkit.skill.exclusions import GITIGNORE
from skillkit.skill.ignore_files import GitIgnorePatterns
from skillkit.sources.address import Address
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.tags import parse_tag
from skillkit.sync.fetch import Upstream, fetch_versions
from skillkit.sync.generate import GeneratedSkill, Generations, WantedGeneration, match_generations
from skillkit.sync.removal import explain_why_undeclared, find_removable, find_removals, is_no_longer_declared
from skillkit.sync.wanted import Declared, Wanted, point_to_declaration, read_declared

T = TypeVar("T")

# The rules that need only a skill's lock entry.
_LOCK_RULES = [rule for rule in ADMISSION_RULES if rule.name in ("policy-source", "policy-signer")]

# The skills that `sync` would add, each with the version that it would install or the reason why it can't.
_NewSkills = Sequence[tuple[Wanted, Candidate | SkillkitError]]


class ProjectStatus:
    """Finds the state of the skills and the standards that skillkit manages in one project.

    A part that can't be found out becomes one of the row's problems, and the other parts are still given.
    """

    def __init__(self, fetcher: Fetcher, edits: FleetEdits, row: ProjectRow) -> None:
        self._fetcher = fetcher
        self._project = fetcher.project
        self._edits = edits
        self._row = row
        self._problems: list[SkillkitError] = []

    def complete_row(self) -> ProjectRow:
        """Return the project's row with its standards, and its installed, declared and skipped skills."""
        declared = self._read_declared()
        self._problems += (drop_traceback(error) for _, error in declared.problems)
        upstreams, new = fetch_versions(self._fetcher, declared)
        removable = find_removable(Checkout(self._project), declared, upstreams)
        removals = find_removals(removable, self._list_requirements(upstreams, new)) if removable else []
        removed = {each.entry.id: explain_why_undeclared(each, declared) for each in removals}
        installed = [
            _apply_removal(self._make_installed_row(each), each, declared, removed.get(each.entry.id))
            for each in (*upstreams, *self._list_disputed(declared))
        ]
        standards = self._make_standards_row()
        generations, generated = self._run_or_record_problem(self._check_generations) or (Generations(), [])
        skills = sorted([*installed, *_make_absent_rows(upstreams, new), *generated], key=lambda skill: skill.id)
        skips = [*declared.skips, *generations.skips]
        skills = [_add_refused_skips(skill, skips) for skill in skills]
        skills, skipped = _apply_skips(skills, [skip for skip in skips if skip.is_allowed])
        return replace(self._row, standards=standards, skills=skills, skipped=skipped, problems=self._problems)

    def _check_generations(self) -> tuple[Generations, list[SkillRow]]:
        """Compare the generated skills with the newest standards, as `sync` would. Return the result and their rows."""
        if self._project.settings.standards and not self._newest_standards:
            return Generations(), []  # The standards couldn't be read, which is already one of the row's problems.
        project = preview_with_standards(self._project, self._newest_standards)
        lookup = TemplateLookup(project, self._fetcher, self._newest_standards)
        own_folders = {each: folder for each, folder in self._skill_folders.items() if each not in self._project.lock}
        generations = match_generations(project, lookup.find, own_folders)
        self._problems += generations.problems.values()
        rows = [_make_generated_row(project, wanted, lookup) for wanted in generations.wanted]
        for skill, reason in generations.undeclared:
            row = _describe_generated_skill(project, skill)
            is_kept = is_generated_skill_edited(project, skill.folder, skill.record)
            rows.append(row if is_kept else replace(row, undeclared=reason))
        return generations, rows

    @cached_property
    def _skill_folders(self) -> dict[str, Path]:
        """The folder of each skill in the project's skills folders, by its id."""
        project = self._project
        return {
            skill_id: home / skill_id
            for home in dict.fromkeys([*(project.root / folder for folder in SKILLS_FOLDERS), project.skills_dir])
            if project.storage.is_folder(home)
            for skill_id, _, name in (path.rpartition("/") for path in project.storage.list_files_below(home))
            if name == SKILL_MD
        }

    def _list_requirements(self, upstreams: Sequence[Upstream], new: _NewSkills) -> dict[str, Collection[str]]:
        """Map each skill's id to the names of the skills that it would require after `sync`.

        The project's own skills are included, and so are requirements that a local edit added.
        """
        project, storage = self._project, self._project.storage
        requirements: dict[str, Collection[str]] = {}
        for skill_id, folder in self._skill_folders.items():
            contents = read_contents(storage.open_volume(folder, Spool()), "")
            requirements[skill_id] = read_document(contents.tree).requires
        for each in upstreams:
            if isinstance(each.candidate, Candidate):
                edited = requirements.get(each.entry.id, ()) if inspect_installed(project, each.entry).is_edited else ()
                requirements[each.entry.id] = {*edited, *each.candidate.skill.requires}
        added = (candidate.skill for _, candidate in new if isinstance(candidate, Candidate))
        return requirements | {skill.id: skill.requires for skill in added}

    def _read_declared(self) -> Declared:
        declarations = attempt(lambda: list_declarations(self._project))
        if isinstance(declarations, SkillkitError):
            return Declared(problems=[(self._row.location, declarations)])
        return read_declared(self._fetcher, declarations)

    def _list_disputed(self, declared: Declared) -> Iterator[Upstream]:
        """Yield each installed skill that declarations disagree about, with an error in place of its next version."""
        errors = {ids.extract_name(subject): error for subject, error in declared.problems}
        for entry in self._project.lock.values():
            if entry.upstream_name in declared.disputed:
                yield Upstream(entry, errors[entry.upstream_name])

    def _make_installed_row(self, upstream: Upstream) -> SkillRow:
        entry, candidate = upstream.entry, upstream.candidate
        installed = inspect_installed(self._project, entry, self._fetcher.spool)
        is_ignored = installed.state is InstalledState.MISSING and self._is_ignored_by_git(installed.folder)
        versions = compare_versions(entry, candidate)
        if upstream.is_redirected and isinstance(candidate, Candidate) and not candidate.has_locked_files(entry):
            # The declaration asks for this version, so the skill is outdated even if it is lower.
            versions = replace(versions, is_outdated=True)
        row = SkillRow(
            id=entry.id,
            upstream_id=entry.upstream_id,
            state=FleetState.IGNORED if is_ignored else installed.state,
            source=strip_credentials(str(entry.origin)),
            path=self._project.show(installed.folder),
            installed_by=SKILLKIT,
            version=entry.version,
            tag=entry.tag,
            current=versions.current,
            wanted=versions.wanted,
            latest=versions.latest,
            newer=_find_newer_release(upstream),
            is_outdated=versions.is_outdated,
            deprecated=versions.deprecated,
            changes=installed.changes,
            findings=self._check_against_policy(installed, is_ignored=is_ignored),
            error=versions.error and drop_traceback(versions.error),
        )
        if installed.is_edited:
            difference = compare_local_edits(self._fetcher, installed)
            row = replace(row, edit=self._edits.add(self._row.location, installed, difference))
        if versions.is_outdated and isinstance(candidate, Candidate):
            row = replace(row, conflicts=self._find_conflicts(installed, candidate))
        return row

    def _is_ignored_by_git(self, folder: Path) -> bool:
        """Return whether a committed `.gitignore` keeps a skill out of the commit."""
        storage = self._project.storage
        root = next(parent for parent in folder.parents if storage.exists(parent / ".git"))
        patterns = GitIgnorePatterns(storage.open_volume(root, Spool()))
        skill_md = paths.make_relative(folder / SKILL_MD, root)
        folders = list(paths.list_parents(skill_md))
        for each in ("", *folders):
            if storage.is_file(root / each / GITIGNORE):
                patterns.add(each, paths.make_relative(storage.follow(root / each / GITIGNORE), root))
        return any(map(patterns.matches, (skill_md, *(f"{each}/" for each in folders))))

    def _find_conflicts(self, installed: InstalledSkill, candidate: Candidate) -> dict[str, str]:
        """Return the files that would conflict in an update to `candidate`, each with the reason."""
        originals = Originals(self._fetcher)
        if installed.is_edited:
            fetch_merge_base(self._fetcher, originals, installed.entry, candidate)
        conflicts = InstallPlanner(self._project, originals, Choices()).find_conflicts(installed, candidate)
        return {conflict.path: conflict.reason for conflict in conflicts}

    def _check_against_policy(self, installed: InstalledSkill, *, is_ignored: bool) -> Sequence[Finding]:
        """Return the policy's findings for an installed skill. If git ignores it, only its lock entry is checked."""
        context, entry = self._policy_context, installed.entry
        if not (context and context.policies) or (installed.state is InstalledState.MISSING and not is_ignored):
            return ()
        skill = Subject(entry.id, self._project.show(installed.folder), installed.contents, context, locked=entry)
        return engine.check_skill(skill, _LOCK_RULES if is_ignored else ADMISSION_RULES, is_trusted=False)

    @cached_property
    def _policy_context(self) -> Context | None:
        return self._run_or_record_problem(lambda: engine.build_context(self._project).adapt_to_installed())

    def _make_standards_row(self) -> StandardsRow | None:
        project, wanted = self._project, self._project.settings.standards
        if wanted is None:
            return None
        pin = self._run_or_record_problem(lambda: project.standards_pin)
        row = StandardsRow(strip_credentials(wanted.source), pin.version if pin else None)
        if not self._newest_standards:
            return row
        allowed = self._newest_standards.pin
        latest = self._fetcher.open_remote(Address(allowed.origin)).newest_tag if allowed.tag else None
        return replace(
            row,
            wanted=allowed.version,
            # A new tag or commit with the same files is nothing to catch up with, just as for a skill.
            is_outdated=pin is None or pin.digest != allowed.digest,
            newer=latest if _is_later_release(latest, allowed.tag) else None,
        )

    @cached_property
    def _newest_standards(self) -> Standards | None:
        """The newest standards that the project's range allows."""
        return self._run_or_record_problem(lambda: fetch_standards(self._project, self._fetcher))

    def _run_or_record_problem(self, work: Callable[[], T]) -> T | None:
        """Return the result of `work`. If it fails, add its error to the row's problems and return None."""
        result = attempt(work)
        if isinstance(result, SkillkitError):
            self._problems.append(result)
            return None
        return result


def _find_newer_release(upstream: Upstream) -> str | None:
    """Return a skill's latest release, if it is later than the newest one that the project's range or ref allows.

    Returns None for a skill that follows the standards, since the newer release is reported for the standards instead.
    """
    allowed = upstream.candidate
    if not isinstance(allowed, Candidate) or (upstream.wanted and upstream.wanted.declaration.follows_standards):
        return None
    snapshot = allowed.snapshot
    release = allowed.skill.version if snapshot.keeps_releases else snapshot.tag
    latest = snapshot.find_newest_version(allowed.skill) if release else None
    return latest if _is_later_release(latest, release) else None


def _is_later_release(release: str | None, other: str | None) -> bool:
    """Return whether `release` has a higher version than `other`. Each is a tag or a plain version."""
    if release == other:
        return False
    first, second = parse_tag(release), parse_tag(other)
    return bool(first and second and is_lower(second.version, first.version))


def _make_absent_rows(upstreams: Sequence[Upstream], new: _NewSkills) -> Iterator[SkillRow]:
    """Yield a row for each skill that `sync` would add, or would fail to add."""
    new = [(wanted, _check_range(candidate)) for wanted, candidate in new]
    satisfied = {each.wanted.declaration for each in upstreams if each.wanted}
    satisfied |= {wanted.declaration for wanted, candidate in new if isinstance(candidate, Candidate)}
    for wanted, candidate in new:
        source = strip_credentials(str(wanted.snapshot.origin))
        row = SkillRow(wanted.skill.id, wanted.skill.id, FleetState.ABSENT, source)
        if isinstance(candidate, Candidate):
            yield replace(row, wanted=candidate.label)
        elif not wanted.may_be_left_out(candidate, satisfied):
            yield replace(row, error=drop_traceback(point_to_declaration(wanted.declaration, candidate)))


def _describe_generated_skill(project: Project, skill: GeneratedSkill) -> SkillRow:
    record = skill.record
    row = SkillRow(skill.id, skill.id, FleetState.GENERATED, f"template {record.template}", project.show(skill.folder))
    return replace(row, installed_by=SKILLKIT, current=record.template_version)


def _make_generated_row(project: Project, wanted: WantedGeneration, lookup: TemplateLookup) -> SkillRow:
    """Return the row for an entry of `generate`, whether or not the project has its skill yet."""
    entry, template, skill = wanted
    row = SkillRow(entry.id, entry.id, FleetState.ABSENT, f"template {entry.template}")
    if skill:
        row = replace(_describe_generated_skill(project, skill), upstream_id=entry.id, source=row.source)
    if isinstance(template, SkillkitError):
        return replace(row, error=drop_traceback(template))
    template = template.select_edition(skill.record if skill else None)
    is_outdated = skill is not None and (
        (skill.record.template, skill.record.inputs) != (template.ref, compute_inputs_digest(template, lookup.policies))
        or skill.record.declared_as not in (None, entry.id)
    )
    return replace(row, wanted=template.version, is_outdated=is_outdated)


def _apply_removal(row: SkillRow, upstream: Upstream, declared: Declared, why_removed: str | None) -> SkillRow:
    """Return an installed skill's row, adjusted for what `sync` does with a skill that is no longer declared.

    `sync` doesn't update a skill that it removes. It is not an error if the source has deleted an undeclared skill.
    """
    if why_removed:
        return replace(row, undeclared=why_removed, is_outdated=False, conflicts={}, error=None)
    if isinstance(row.error, GoneError) and not row.error.has_successor and is_no_longer_declared(upstream, declared):
        return replace(row, deprecated="gone from its source", error=None)
    return row


def _apply_skips(rows: Sequence[SkillRow], skips: Sequence[Skip]) -> tuple[list[SkillRow], list[SkillRow]]:
    """Return the rows with the skipped skills marked, and a new row for each skipped skill that had none."""
    skipped_names = {name for skip in skips for name in skip.names}
    present_names = {ids.extract_name(row.upstream_id) for row in rows}
    marked = [
        replace(row, is_skipped=True, newer=None) if ids.extract_name(row.upstream_id) in skipped_names else row
        for row in rows
    ]
    absent_ids = sorted(skip.id for skip in skips if present_names.isdisjoint(skip.names))
    return marked, [SkillRow(each, each, FleetState.SKIPPED, is_skipped=True) for each in absent_ids]


def _add_refused_skips(row: SkillRow, skips: Sequence[Skip]) -> SkillRow:
    """Return a skill's row, with a finding if the project lists the skill under `skip` though it is required.

    That makes `sync` fail.
    """
    for skip in skips:
        if not skip.is_allowed and skip.naming_word and ids.extract_name(row.upstream_id) in skip.names:
            hint = f"take {skip.naming_word} out of `skip` in {SETTINGS_FILE}"
            finding = Finding("policy-skip", Severity.ERROR, SETTINGS_FILE, 1, skip.explain_refusal(), hint, row.id)
            return replace(row, findings=[*row.findings, finding])
    return row


def _check_range(candidate: Candidate | SkillkitError) -> Candidate | SkillkitError:
    """Return the candidate, or an error if its own version is outside the declared range."""
    if isinstance(candidate, SkillkitError):
        return candidate
    try:
        candidate.snapshot.require_version_in_range(candidate.skill)
    except SkillkitError as error:
        return error
    return candidate
