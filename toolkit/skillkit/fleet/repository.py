"""One commit of one repository, and the projects in it. Nothing is checked out, so no hook or filter can run."""

from collections.abc import Collection, Iterable
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.user_cache import cache_dir
from skillkit.fleet.places import Place
from skillkit.fleet.proposal.branch import EmptyRepositoryError
from skillkit.project.lock import LOCK_FILE
from skillkit.project.nested import find_nested
from skillkit.project.project import Project
from skillkit.project.settings import SETTINGS_FILE
from skillkit.project.storage import CommitStorage
from skillkit.skill.discovery import SKILLS_FOLDERS
from skillkit.sources.fetcher import Fetcher, SourceAccess

SYNC_BRANCH = "skillkit/sync"
_OWN_FILES = (LOCK_FILE, SETTINGS_FILE, ".skillkit/standards.json", ".skillkit/policy.yaml", ".skillkit/links.json")


class FetchedRepository:
    """One commit of one of the fleet's repositories.

    It is at the ref that the user gave, or else at a checkout's HEAD or a URL's default branch.

    Creating the object fetches the commit, using `access`. Call `close` afterwards.
    """

    def __init__(self, place: Place, access: SourceAccess) -> None:
        if place.error:
            raise place.error
        self.place = place
        # A source's relative path starts at `root`. A URL has no checkout, so it gets a folder that doesn't exist.
        self.root = place.path or paths.resolve(cache_dir() / "no-checkout" / "repository")
        origin = place.address.origin
        remote = Fetcher(Project(self.root), access).open_remote(place.address)
        if not remote.refs:
            raise EmptyRepositoryError(f"{place.location} has no commit", "commit to it first")
        revision = remote.resolve(origin.ref)
        commit = remote.open_commit(revision).commit
        commit.prefetch(_list_project_files(commit.files))
        self.commit = revision.commit
        self._remote = remote
        self._storage = CommitStorage(self.root, commit, commit.files, place.repository)

    def close(self) -> None:
        self._storage.close()

    def list_projects(self) -> list[Project]:
        return list_projects(self._storage, self.place, self.commit)

    def get_folder(self, project: Project) -> str:
        """Return a project's path relative to the repository's root. For a project at the root, the path is `""`."""
        return paths.make_inner_path(project.root, self.root)

    def format_location(self, project: Project) -> str:
        return self.place.format_location(self.get_folder(project))

    def expect(self, folders: Iterable[Path]) -> None:
        """Note the folders that will be read, so that all their missing files come in one request."""
        self._remote.expected_folders.update(paths.make_inner_path(folder, self.root) for folder in folders)

    def is_onboarding_unmerged(self, project: Project) -> bool:
        """Return whether a project that doesn't use skillkit has settings waiting on the branch of `fleet sync`."""
        ref = f"refs/heads/{SYNC_BRANCH}"
        if is_managed(project) or self.place.address.origin.ref or ref not in self._remote.refs:
            return False
        files = self._remote.open_commit(self._remote.resolve(ref)).commit.files
        return paths.join(self.get_folder(project), SETTINGS_FILE) in files


def list_projects(storage: CommitStorage, place: Place, commit: str) -> list[Project]:
    """Return the projects at or below a place that have a lock or settings, outermost first.

    If there is none, the place's own folder is returned as a project that skillkit doesn't manage. But if that folder
    is inside a project that has a lock or settings, this raises.
    """
    top, start = Project(storage.root, storage=storage), storage.root / place.address.origin.path
    if not storage.is_folder(start):
        message = f"the commit {commit[:12]} has no folder {top.show(start)}"
        raise SkillkitError(message, "commit it first", code=ErrorCode.NOT_FOUND)
    found = [top.open_other(start), *find_nested(top, start).projects]
    if managed := [project for project in found if is_managed(project)]:
        return managed
    if around := next(filter(is_managed, found[0].enclosing), None):
        message = f"{place.location} is a folder inside a project, and not a project's root"
        raise SkillkitError(
            message,
            f"name the project's root instead, which is at {paths.make_relative(around.root, start)} from that folder",
        )
    return found[:1]


def is_managed(project: Project) -> bool:
    return project.storage.exists(project.lock_path) or project.storage.exists(project.settings_path)


def _list_project_files(files: Collection[str]) -> list[str]:
    """Return skillkit's own files and those in the usual skills folders, for each folder with a lock or settings."""
    roots = {path.rpartition("/")[0] for path in files if path.endswith((LOCK_FILE, SETTINGS_FILE))}
    own = {paths.join(root, name) for root in roots for name in _OWN_FILES}
    folders = tuple(
        paths.join(root, folder) + "/" for root in roots for folder in (*SKILLS_FOLDERS, ".skillkit/generated")
    )
    return [path for path in files if path in own or path.startswith(folders)]
