"""`skillkit fleet sync`: sync every project of each repository, and propose the result on one branch.

A repository goes through three phases: it is fetched, its projects are synced, and the commit is proposed. The first
and the last mostly wait for git and the forge, so they run on threads. Syncing takes turns on the calling thread,
because all projects share what was read from their sources, and because Copier changes the state of the whole process.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from skillkit.base import paths, progress
from skillkit.base.cached import cached_property
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, render_hint
from skillkit.base.text import join_truncated
from skillkit.fleet.fleet import Fleet, attempt, run_ahead
from skillkit.fleet.places import Place
from skillkit.fleet.proposal.branch import Branch, Delivery, EmptyRepositoryError, open_branch
from skillkit.fleet.proposal.propose import Proposal, ProposalDraft, propose
from skillkit.fleet.proposal.staging import Changes, stage
from skillkit.fleet.proposal.target import Target, open_target
from skillkit.fleet.repository import SYNC_BRANCH, is_managed, list_projects
from skillkit.fleet.sync_project import NewStandards, ProjectSyncer, SyncedProject
from skillkit.fleet.sync_text import write_commit_message, write_pull_request_sections
from skillkit.fleet.working_copy import has_local_source, list_needed_files, load_project_files, open_working_copy
from skillkit.install.gate import Screening
from skillkit.project.lock import LOCK_FILE
from skillkit.project.project import Project
from skillkit.project.settings import SETTINGS_FILE, WantedStandards
from skillkit.project.storage import CommitStorage
from skillkit.scaffold.standards import fetch_newest_standards
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.sources.parse_address import parse_files_address
from skillkit.sources.trust import find_local_path, parse_server


@dataclass(frozen=True)
class FleetSyncRequest:
    """The options of a `fleet sync`.

    `standards` and `version` are the source and the range to set in each project. Up to `jobs` repositories are
    fetched at a time, and as many are pushed.
    """

    delivery: Delivery
    screening: Screening
    standards: str | None = None
    version: str | None = None
    jobs: int = 1


@dataclass(frozen=True)
class SyncedRepository:
    """The result of syncing one repository.

    If an error stopped the whole repository before a commit was stored, `projects` has one item, which holds the error.
    `untouched_folders` are the folders of the projects with no new changes. It is empty unless another project in the
    repository has some.
    """

    projects: Sequence[SyncedProject]
    proposal: Proposal = field(default_factory=lambda: Proposal(SYNC_BRANCH))
    untouched_folders: Collection[str] = ()

    @property
    def errors(self) -> list[SkillkitError]:
        return [*(error for each in self.projects for error in each.errors), *filter(None, [self.proposal.error])]


class _Destination(NamedTuple):
    """A repository that the user named, with the `target` for its sync branch or the error from opening that target."""

    place: Place
    target: Target | SkillkitError


def sync_fleet(fleet: Fleet, request: FleetSyncRequest, here: Project) -> Iterator[SyncedRepository]:
    """Sync the fleet's repositories, and yield their results in the order of `fleet.places`.

    `here` is the project in which the command was typed. Its git settings apply to the repositories named by URL.
    """
    fleet, standards = _resolve_new_standards(fleet, request, here)
    with progress.show_task("Syncing", len(fleet.places)) as advance:
        for batch in _split_into_batches(_open_destinations(fleet, request, here)):
            threads = min(request.jobs, len(batch))
            started = (_RepositorySync(fleet, request, standards, *each) for each in batch)
            fetched = run_ahead(lambda each: each.run_phase(each.fetch), started, threads)
            synced = (each.run_phase(each.sync_projects) for each in fetched)
            for finished in run_ahead(lambda each: each.run_phase(each.propose), synced, threads):
                assert finished.result
                yield finished.result
                advance(1)


def _resolve_new_standards(fleet: Fleet, request: FleetSyncRequest, here: Project) -> tuple[Fleet, NewStandards]:
    """Return a fleet that trusts the server or folder of the requested standards, and those standards.

    The standards are read once here, so that a mistake in them stops the command before any repository is touched.
    """
    if request.standards is None:
        return fleet, NewStandards(version=request.version)
    fetcher = Fetcher(here, SourceAccess(allow_http=fleet.allow_http, read_only=request.delivery.dry_run))
    pin = fetch_newest_standards(fetcher, parse_files_address(request.standards, here), request.version).pin
    if folder := find_local_path(pin.origin, here):
        fleet = replace(fleet, trusted_folders=[*fleet.trusted_folders, paths.resolve(folder)])
    elif server := parse_server(pin.origin.location):
        fleet = replace(fleet, trusted_hosts=[*fleet.trusted_hosts, server])
    path = paths.resolve(folder / pin.origin.path) if folder and pin.origin.is_path else None
    return fleet, NewStandards(pin.requested, request.version, path, pin.origin.ref)


def _open_destinations(fleet: Fleet, request: FleetSyncRequest, here: Project) -> list[_Destination]:
    """Find out where each place's branch goes. This uses no network."""

    def open_destination(place: Place) -> _Destination:
        # git may ask for a password only while one repository is at work, or the prompts would run into each other.
        is_alone = request.jobs == 1 or place is fleet.places[0]
        access = SourceAccess(allow_http=fleet.allow_http, read_only=request.delivery.dry_run, may_prompt=is_alone)
        open_place = partial(open_target, place.address, here, access, is_source=False)
        return _Destination(place, place.error or attempt(open_place))

    return list(map(open_destination, fleet.places))


def _split_into_batches(destinations: Sequence[_Destination]) -> Iterator[Sequence[_Destination]]:
    """Split the places into batches, each of which can be worked on in parallel.

    The first place goes alone, so that git can ask for a password and a credential helper can remember it. Two places
    in one repository never share a batch, since the second must see the branch as the first one left it.
    """
    yield destinations[:1]
    batch: list[_Destination] = []
    taken: set[str] = set()
    for destination in destinations[1:]:
        names = _list_repository_names(destination.target)
        if names & taken:
            yield batch
            batch, taken = [], set()
        batch.append(destination)
        taken |= names
    yield batch


def _list_repository_names(target: Target | SkillkitError) -> set[str]:
    """Return the repository's names, which are the last parts of its path and URL.

    Two places that share a name may be the same repository.
    """
    if isinstance(target, SkillkitError):
        return set()
    # A checkout and its other working trees keep their objects in one folder.
    addresses = [str(target.checkout.objects.parent)] if target.checkout else []
    addresses += [target.remote.shown] if target.remote else []
    return {re.split(r"[/\\:]", each.rstrip("/").removesuffix(".git").rstrip("/\\"))[-1].lower() for each in addresses}


class _RepositorySync:
    """The sync of one repository. Its `result` is set by the last phase, or by the first phase that fails."""

    def __init__(
        self,
        fleet: Fleet,
        request: FleetSyncRequest,
        standards: NewStandards,
        place: Place,
        target: Target | SkillkitError,
    ) -> None:
        self.result: SyncedRepository | None = None
        self._fleet = fleet
        self._request = request
        self._standards = standards
        self._place = place
        self._target = target
        self._cleanup = ExitStack()
        self._projects: list[SyncedProject] = []
        self._changes: Changes = {}

    def run_phase(self, phase: Callable[[], None]) -> "_RepositorySync":
        """Run one of the three phases, unless an earlier one has failed."""
        place = self._place
        error = None if self.result else attempt(phase)
        if isinstance(error, EmptyRepositoryError) and place.may_be_empty and not self._standards.source:
            self.result = SyncedRepository([SyncedProject(place.location, "", is_managed=False)])
        elif error:
            self.result = SyncedRepository([SyncedProject(place.location, place.address.origin.path, error=error)])
        if self.result:
            self._cleanup.close()
        return self

    def fetch(self) -> None:
        """Fetch the branch, and those of its files that `sync` needs."""
        branch, ref = self._branch, self._place.address.origin.ref
        if ref is not None and ref != branch.base_name:
            message = f"{branch.target.shown} has no branch {ref}"
            hint = "name a branch after the #, since a pull request needs one to go into"
            if branch.target.checkout and branch.target.checkout.find_tip(ref):
                message, hint = f"the branch {ref} of {branch.target.shown} is not on its remote", "push it first"
            raise SkillkitError(message, hint, code=ErrorCode.NOT_FOUND)
        if self._committed_projects:
            if branch.start.is_shared:
                self._require_up_to_date_with_base()
            branch.files.load(self._needed_files)

    def sync_projects(self) -> None:
        """Run `sync` on each project in a temporary working copy, and note the files that changed."""
        place, branch, committed = self._place, self._branch, self._committed_projects
        if not committed:
            self._projects.append(SyncedProject(place.location, place.address.origin.path, is_managed=False))
            return
        checkout, remote = branch.target.checkout, branch.target.remote
        reads_disk = self._standards.is_local or any(map(has_local_source, committed))
        beside = checkout.folder if checkout and reads_disk else None
        is_pushed = branch.delivery.push and remote is not None and not remote.is_local
        with open_working_copy(branch, self._needed_files, beside) as copy:
            # Even a dry run writes to the copy, since that is how it learns what the commit would be.
            access = self._fleet.make_source_access(place, copy.root, is_pushed=is_pushed)
            access = replace(access, keeps_cache=branch.delivery.dry_run)
            syncer = ProjectSyncer(branch, copy, access, self._request.screening, self._standards, place.repository)
            for project in committed:
                folder = paths.make_inner_path(project.root, self._root)
                location = place.format_location(folder)
                result = attempt(partial(syncer.sync, location, folder))
                if isinstance(result, SkillkitError):
                    result = SyncedProject(location, folder, error=result)
                elif beside is None:
                    _require_no_new_paths_outside(result, copy.root)
                for error in result.errors:
                    copy.remove_root_from_message(error)
                self._projects.append(result)
            self._changes = copy.list_changes()

    def propose(self) -> None:
        """Commit the changes, and push them and open a pull request if the user asked for that."""
        branch = self._branch
        staged = stage(branch.scratch, branch.files, self._changes)
        projects = [each.without_ignored_files(set(staged.ignored)) for each in self._projects]
        draft = ProposalDraft(staged.tree, write_commit_message(projects), write_pull_request_sections(projects))
        proposal = propose(branch, draft)
        for standards in dict.fromkeys(each.proposed_standards for each in projects if each.proposed_standards):
            self._report_earlier_proposal(standards, proposal)
        untouched = _list_untouched_folders(projects, self._changes.keys() - set(staged.ignored))
        self.result = SyncedRepository(projects, proposal, untouched)

    def _report_earlier_proposal(self, standards: WantedStandards, proposal: Proposal) -> None:
        """Add a warning or an error to `proposal`, because an earlier run proposed `standards` and this run doesn't.

        It is an error if the user asked for other standards but there was nothing to commit, as in a rollback of a
        release that was never merged. The old branch or pull request then still proposes that release, and a team could
        merge it.
        """
        branch = self._branch
        if proposal.commit or not (self._standards.source or self._standards.version):
            proposal.warnings.append(
                f"an earlier run proposed the standards {standards} on {branch.name}, "
                "and this run doesn't; to keep that proposal, repeat its --standards or --version"
            )
        elif proposal.stale_pull_request:
            message = f"{proposal.stale_pull_request}, from an earlier run, still proposes the standards {standards}"
            proposal.error = SkillkitError(message, "close that pull request, so that nobody merges it")
        elif not branch.delivery.pull_request:
            message = f"the branch {branch.name}, from an earlier run, still proposes the standards {standards}"
            proposal.error = SkillkitError(message, "delete that branch wherever it is, so that nobody merges it")

    @cached_property
    def _branch(self) -> Branch:
        if isinstance(self._target, SkillkitError):
            raise self._target
        origin, delivery = self._place.address.origin, self._request.delivery
        # The sync of one folder must not replace the commit that the sync of another folder made.
        owner = f"sync {origin.path}"
        return self._cleanup.enter_context(
            open_branch(self._target, SYNC_BRANCH, delivery, owner=owner, base_name=origin.ref, per_base=True)
        )

    @cached_property
    def _root(self) -> Path:
        """The folder at which the commit's files appear to be.

        This is the user's checkout if there is one, so that a source's relative path leads to the right place.
        """
        checkout = self._branch.target.checkout
        return checkout.folder if checkout else paths.resolve(self._branch.scratch.folder)

    @cached_property
    def _committed_projects(self) -> list[Project]:
        """The projects to sync. A repository that doesn't use skillkit has none, unless the user gave `--standards`."""
        files = self._branch.files
        load_project_files(files)
        storage = CommitStorage(self._root, files, files.listing.keys(), self._place.repository)
        projects = list_projects(storage, self._place, files.commit)
        return projects if is_managed(projects[0]) or self._standards.source else []

    @cached_property
    def _needed_files(self) -> set[str]:
        standards = [self._standards.path] if self._standards.path else []
        return list_needed_files(self._branch.files, self._root, self._committed_projects, standards)

    def _require_up_to_date_with_base(self) -> None:
        """Raise if the base branch has changed the synced files, settings or lock since the sync branch was made.

        This is for a sync branch that has someone else's commits, and so can't be recreated from the base branch.
        The sync sees only that branch's files, so even finding nothing to do could be wrong for the base branch.
        """
        branch, start = self._branch, self._branch.start.commit
        proposed = branch.history.list_proposed_changes(start)
        synced = [path for path in proposed if path in self._needed_files or path not in branch.files.listing]
        differing = branch.scratch.compare_trees(start, branch.base)
        settings = [path for path in differing if path.rpartition("/")[2] in (SETTINGS_FILE, LOCK_FILE)]
        branch.require_mergeable(start, [*synced, *settings])


def _list_untouched_folders(projects: Sequence[SyncedProject], changed_paths: Collection[str]) -> set[str]:
    """Return the folders of the projects that contain no changed path, or an empty set if no project changed.

    A path belongs to the innermost project around it.
    """
    folders = sorted((project.folder for project in projects), key=len, reverse=True)
    touched = {next((each for each in folders if paths.is_within(path, each)), None) for path in changed_paths}
    return set(folders) - touched if touched.intersection(folders) else set()


def _require_no_new_paths_outside(result: SyncedProject, root: Path) -> None:
    """Raise if the sync added a source to the lock whose path leads outside the temporary working copy.

    The lock stores such a path relative to the project, so it would be wrong in every real checkout.
    """
    origins = {entry.origin for entry in result.plan.locked.values() if entry}
    folders = [paths.resolve(root / result.folder / each.location) for each in origins if each.is_path]
    if outside := [folder.as_posix() for folder in folders if not folder.is_relative_to(root)]:
        message = (
            f"{result.location} takes skills from {join_truncated(outside)}, "
            "which is outside the repository and can be reached only from a checkout"
        )
        hint = f"give the source as a URL, or run {render_hint(Command('sync'))} in a checkout"
        raise SkillkitError(message, hint)
