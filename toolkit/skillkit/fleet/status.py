"""`skillkit fleet status`: every project's skills in one report. It changes no repository."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

from skillkit.base.diff import find_drift
from skillkit.base.errors import ErrorCode, SkillkitError, find_closest_word
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import show_notice
from skillkit.base.spool import Spool
from skillkit.base.text import count, join_truncated
from skillkit.base.tree import Tree
from skillkit.fleet.edits import FleetEdits
from skillkit.fleet.fleet import Fleet, attempt
from skillkit.fleet.inventory import Inventory, group_unmanaged_projects
from skillkit.fleet.places import Place, list_inner_checkouts
from skillkit.fleet.project_status import ProjectStatus
from skillkit.fleet.proposal.branch import EmptyRepositoryError
from skillkit.fleet.repository import SYNC_BRANCH, FetchedRepository, is_managed
from skillkit.fleet.rows import FAILS_CHECK, Flag, FleetReport, FleetState, ProjectRow, SkillRow
from skillkit.git.sparse import is_checked_out
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.project.storage import DISK, Storage
from skillkit.skill.contents import read_contents
from skillkit.sources.fetcher import Fetcher, SourceAccess


def compute_fleet_status(
    fleet: Fleet, skills: Sequence[str] = (), *, check: bool = False, dry_run: bool = False
) -> FleetReport:
    """Read every repository of the fleet, and report on all their skills or only on the named `skills`.

    With `check`, it is a failure if a project has unaccepted edits, standards that are behind, or a skill that is
    behind, is missing or would be removed by `sync`. A `dry_run` writes nothing to the cache.
    """
    rows: list[ProjectRow] = []
    reader = _RepositoryReader()
    for place, repository in fleet.fetch_repositories(read_only=dry_run):
        if isinstance(repository, EmptyRepositoryError) and place.may_be_empty:
            rows.append(ProjectRow(place.location, place.location))
        elif isinstance(repository, SkillkitError):
            rows.append(ProjectRow(place.location, place.location, problems=[repository]))
        else:
            access = replace(fleet.make_source_access(place, repository.root), read_only=dry_run)
            rows += reader.read(repository, access)
    report = FleetReport(rows, reader.edits.list_most_widespread_first(), reader.inventory.list_hand_copies())
    if skills:
        report = _select_skills(report, [word.removesuffix("/") for word in skills])
    failures = [*_summarise_errors(report.projects), *(_summarise_check(report.projects) if check else ())]
    return replace(report, failures=failures)


class _RepositoryReader:
    """Builds the report's rows, one repository at a time.

    It also collects the projects' edits and own skills, since several projects may have the same ones.
    """

    def __init__(self) -> None:
        self.edits = FleetEdits()
        self.inventory = Inventory()
        self._seen: set[object] = set()

    def read(self, repository: FetchedRepository, access: SourceAccess) -> Iterator[ProjectRow]:
        """Yield a row for each project in the repository that has no row yet.

        A project may have one already, if the user named both a monorepo and a folder in it.
        """
        place = repository.place
        projects = attempt(lambda: group_unmanaged_projects(repository))
        whole = ProjectRow(place.location, place.location, commit=repository.commit)
        if isinstance(projects, SkillkitError):
            yield replace(whole, problems=[projects])
            return
        for project, unmanaged in projects.items():
            location, folder = repository.format_location(project), repository.get_folder(project)
            if place.make_key(folder) in self._seen:
                continue
            self._seen.add(place.make_key(folder))
            row = replace(whole, location=location, folder=folder, is_managed=is_managed(project))
            result = attempt(partial(self._complete_row, row, repository, project, unmanaged, access))
            yield replace(row, problems=[result]) if isinstance(result, SkillkitError) else result

    def _complete_row(
        self,
        row: ProjectRow,
        repository: FetchedRepository,
        project: Project,
        unmanaged: Sequence[Project],
        access: SourceAccess,
    ) -> ProjectRow:
        """Return `row` filled in with the skills of `project`, and of the `unmanaged` folders under it."""
        # Open the project again with its own root as the current folder, since a declared path is relative to that.
        project = Project(project.root, storage=project.storage)
        repository.expect(project.get_folder(skill_id) for skill_id in project.lock)
        row = ProjectStatus(Fetcher(project, access), self.edits, row).complete_row()
        row = replace(row, warnings=list(_warn_about_checkout(repository.place, project, row)))
        if repository.is_onboarding_unmerged(project):
            row = replace(row, unmerged_branch=SYNC_BRANCH)
        for each in (project, *unmanaged):
            result = attempt(partial(self.inventory.add_other_skills, repository, each, row))
            row = replace(row, problems=[*row.problems, result]) if isinstance(result, SkillkitError) else result
        return row


def _warn_about_checkout(place: Place, project: Project, row: ProjectRow) -> Iterator[str]:
    """Yield warnings about what a checkout's row leaves out: uncommitted changes, and other checkouts inside it."""
    if place.path is None or place.address.origin.ref or not (place.path / ".git").exists():
        return
    ignored = {skill.id for skill in row.skills if skill.state == FleetState.IGNORED}
    if _has_uncommitted_changes(project, [entry for entry in project.lock.values() if entry.id not in ignored]):
        yield "its skills or settings have changes that are not committed, and those are not shown"
    if not is_managed(project) and (inner := list_inner_checkouts(project.root)):
        yield f"the checkouts inside it are left out unless you name them too: {join_truncated(inner)}"


def _has_uncommitted_changes(project: Project, entries: Sequence[LockEntry]) -> bool:
    """Return whether the settings, the lock, the standards' pin or these skills differ between commit and disk.

    Line ends and exec bits don't count. `git status` is not asked, because it would run the filters and the monitor
    that the checkout's own settings name.
    """
    own_files = (project.lock_path, project.settings_path, project.pin_path)
    try:
        if any(_read_with_lf(project.storage, path) != _read_with_lf(DISK, path) for path in own_files):
            return True
        return any(
            find_drift(_read_skill(project, entry, project.storage).get_hashes(), _read_skill(project, entry, DISK))
            for entry in entries
            if is_checked_out(project.get_folder(entry.id))
        )
    except (SkillkitError, OSError):
        return False  # This is only for a warning, and a damaged commit is the row's error anyway.


def _read_with_lf(storage: Storage, path: Path) -> bytes | None:
    data = storage.read(path)
    return data and data.replace(b"\r\n", b"\n")


def _read_skill(project: Project, entry: LockEntry, storage: Storage) -> Tree:
    """Return an installed skill's files as `storage` has them, without exec bits."""
    folder = project.get_folder(entry.id)
    if not storage.is_folder(folder):
        return Tree()
    volume = storage.open_volume(folder, Spool())
    tree = read_contents(volume, "", include=entry.files, follow_links=False, use_gitignore=False).tree
    return Tree({path: file.with_executable(False) for path, file in tree.items()})


def _select_skills(report: FleetReport, words: Sequence[str]) -> FleetReport:
    """Return the report with only the named skills, and the projects that have one of them or can't be read."""
    for word in words:
        if not any(skill.is_named(word) for _, skill in report.list_skills()):
            closest = find_closest_word(word, {skill.name for _, skill in report.list_skills()})
            show_notice(f"no project has a skill {word!r}" + (f"; did you mean {closest}?" if closest else ""))

    def select(skills: Sequence[SkillRow]) -> list[SkillRow]:
        return [skill for skill in skills if any(map(skill.is_named, words))]

    rows = [
        replace(row, skills=select(row.skills), skipped=select(row.skipped), other_skills=select(row.other_skills))
        for row in report.projects
    ]
    rows = [row for row in rows if row.all_skills or row.problems]
    edit_ids = {skill.edit for row in rows for skill in row.skills}
    own_names = {skill.name for row in rows for skill in row.other_skills}
    locations = {row.location for row in rows}
    edits = [
        replace(edit, projects=[each for each in edit.projects if each in locations])
        for edit in report.edits
        if edit.id in edit_ids
    ]
    copies = [
        replace(group, projects=[each for each in group.projects if each in locations])
        for group in report.copies
        if group.name in own_names
    ]
    return FleetReport(rows, edits, [group for group in copies if len(group.projects) > 1])


def _summarise_errors(rows: Sequence[ProjectRow]) -> Iterator[SkillkitError]:
    """Yield one error that says how many projects could not be read.

    It takes its error code and its exit code from whichever of their errors has the highest exit code.
    """
    if failed := [row for row in rows if row.errors]:
        gravest = max((error for row in failed for error in row.errors), key=lambda error: error.exit_code)
        message = f"{len(failed):,} of {count(len(rows), 'project')} could not be read in full"
        summary = SkillkitError(message, "the report gives the cause and the next step for each", code=gravest.code)
        summary.exit_code = gravest.exit_code
        yield summary


def _summarise_check(rows: Sequence[ProjectRow]) -> Iterator[SkillkitError]:
    """Yield one error for all the rows that fail `--check`."""
    if failing := [row for row in rows if row.fails_check]:
        problems = "behind, missing, no longer declared, or edited and not accepted"
        message = f"skills or standards are {problems}, in {count(len(failing), 'project')}"
        yield SkillkitError(message, _suggest_next_steps(failing), code=ErrorCode.BEHIND)


def _suggest_next_steps(failing: Sequence[ProjectRow]) -> Hint:
    """Return the hint for the rows that fail `--check`, with a step for each kind of problem that they have.

    Conflicts and edits get steps of their own, since `fleet sync` can't mend them.
    """
    flags = {flag for row in failing for skill in row.all_skills if not skill.conflicts for flag in skill.flags}
    flags |= {flag for row in failing if row.standards for flag in row.standards.flags}
    steps = []
    if any(Flag.CONFLICT in row.flags for row in failing):
        steps.append(Hint("to settle a conflict, run ", Command("sync"), " in a checkout of the project that has it"))
    if Flag.EDITED in flags:
        steps.append(Hint("to keep an edit, run ", Command("accept", "SKILL"), " in its project, and commit the lock"))
    if flags & (FAILS_CHECK - {Flag.EDITED}):
        run = "for the rest, run " if steps else "run "
        steps.append(Hint(run, Command("fleet", "sync", "PLACES"), " on the same places"))
    return reduce(lambda hint, step: Hint(hint, "; ", step), steps)
