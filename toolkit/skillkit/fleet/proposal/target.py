"""The repository that a change is proposed to: a checkout, a remote, or a checkout with its remote."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from skillkit.base import paths, progress
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError, UsageError
from skillkit.git.bare import BareRepository
from skillkit.git.local_clone import LocalClone
from skillkit.git.working_tree import find_repository_root
from skillkit.project.origin import Origin, SourceKind, is_plain_argument, is_remote
from skillkit.project.project import Project
from skillkit.sources.address import Address
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.sources.kinds.git.connection import Connection

_USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
# The prefix of the refs that skillkit keeps in a checkout. Each records where it last saw a branch on the remote.
_SEEN_ON_REMOTE = "refs/skillkit/on-remote/"


class RemoteBranches(NamedTuple):
    """Each branch's commit by the branch's name, and the name of the default branch."""

    tips: dict[str, str]
    default: str | None


class TargetRemote:
    """The repository that the branch is fetched from and pushed to. A checkout may have another URL for `pushing`."""

    def __init__(self, connection: Connection, pushing: Connection | None = None) -> None:
        self.connection = connection
        self.url = connection.url
        self.shown = connection.shown
        self._pushing = pushing or connection
        self.is_local = self._pushing.is_local

    def list_branches(self) -> RemoteBranches:
        tips, default = self.connection.list_branches()
        return RemoteBranches(tips, default if default in tips else _guess_default_branch(tips))

    def push(self, source: BareRepository, branch: str, commit: str, old: str | None) -> None:
        """Move a branch from `old` to `commit`. If that fails, ask the server where the branch is, to explain why."""
        try:
            with progress.show_task(f"Pushing to {self.shown}"):
                self._pushing.push(source, branch, commit, old, fetched_from=self.connection)
        except SourceError as error:
            now = self.list_branches().tips.get(branch)
            if now == commit:
                return  # The push worked, and only the server's answer was lost.
            if now != old:
                message = f"someone else changed {branch} in {self.shown} just now, so nothing was pushed"
                raise SkillkitError(message, "run the command again", code=ErrorCode.CHANGED_MEANWHILE) from None
            raise SourceError(error.message, f"check that you may push the branch {branch} there") from None


class TargetCheckout(LocalClone):
    """A checkout in which the proposal's branch is created. It also reads what git has recorded about the remote."""

    @cached_property
    def remote_name(self) -> str | None:
        """The remote named origin, or else the only one."""
        names = self.list_remotes()
        if "origin" in names:
            return "origin"
        return names[0] if len(names) == 1 else None

    def read_remote_url(self, key: str = "url") -> str:
        return self.read_first_setting(f"remote.{self.remote_name}.{key}") if self.remote_name else ""

    def find_default_branch(self) -> str | None:
        """Return the remote's default branch, as git last saw it.

        Failing that, return a branch with a usual name such as `main`, or else the current branch.
        """
        tracking = f"refs/remotes/{self.remote_name}/"
        if head := self.read_symbolic_ref(tracking + "HEAD"):
            return head.removeprefix(tracking)
        branches = self.list_branches()
        current = self.read_symbolic_ref("HEAD").removeprefix("refs/heads/")
        return _guess_default_branch(branches) or (current if current in branches else None)

    def find_tip(self, branch: str) -> str | None:
        return self.find_commit(f"refs/heads/{branch}")

    def find_last_fetched_tip(self, branch: str) -> str | None:
        return self.find_commit(f"refs/remotes/{self.remote_name}/{branch}") if self.remote_name else None

    def list_local_tips(self, branch: str) -> set[str]:
        """Return the commit that a branch is at, and those that it has been at."""
        return self.list_all_tips(f"refs/heads/{branch}")

    def list_remote_tips(self, branch: str) -> set[str]:
        """Return the commits at which git or skillkit has seen the remote's branch."""
        fetched = self.list_all_tips(f"refs/remotes/{self.remote_name}/{branch}") if self.remote_name else set()
        return fetched | self.list_all_tips(_SEEN_ON_REMOTE + branch)

    def record_remote_tip(self, branch: str, commit: str) -> None:
        """Record which commit the remote's branch is at.

        git's remote-tracking ref isn't enough, since it is pruned once the branch is merged.
        """
        self.set_ref(_SEEN_ON_REMOTE + branch, commit)

    def require_not_checked_out(self, branch: str) -> None:
        """Raise if any working tree has the branch checked out.

        If the branch then moved, the files there would look like edits that undo the new commit.
        """
        if folder := self.find_worktree(branch):
            hint = "switch to another branch there, and run the command again"
            raise SkillkitError(f"{branch} is checked out in {folder}, so it was left alone", hint)
        if command := self.find_unfinished_command(branch):
            message = f"{branch} in {self.shown} is in the middle of `git {command}`, so it was left alone"
            raise SkillkitError(message, "finish that, switch to another branch, and run the command again")


@dataclass(frozen=True)
class Target:
    """The repository that a change is proposed to: a checkout, a remote or both.

    The git settings that apply in `folder` decide the author of a commit.
    """

    checkout: TargetCheckout | None
    remote: TargetRemote | None
    folder: Path
    shown: str


def open_checkout_target(folder: Path, access: SourceAccess, connect_from: Project | None = None) -> Target:
    """Return the checkout that `folder` is in, with its remote if it has one.

    git reaches the remote with the settings of the project `connect_from`, or else with the checkout's own.
    """
    root = find_repository_root(paths.resolve(folder)) if folder.is_dir() else None
    if root is None:
        raise UsageError(f"{folder} is not in a git checkout", "name a folder that `git clone` made")
    checkout, remote = TargetCheckout(root), None
    if url := checkout.read_remote_url():
        project, push_url = connect_from or Project(root), checkout.read_remote_url("pushurl")
        pushing = _connect(push_url, root, project, access) if push_url else None
        remote = TargetRemote(_connect(url, root, project, access), pushing)
    return Target(checkout, remote, root, root.as_posix())


def open_target(address: Address, project: Project, access: SourceAccess, *, is_source: bool = True) -> Target:
    """Return the repository at an address, as a target for a proposal.

    A bare repository counts as a remote even if it is on this disk, since others share it. If the address is a checkout
    and `is_source` is true, its remote is reached with the git settings of `project`. The checkout's own settings could
    name programs to run.
    """
    path = project.root / address.origin.location
    if not address.origin.is_remote and os.path.lexists(path / ".git"):
        return open_checkout_target(path, access, connect_from=project if is_source else None)
    remote = TargetRemote(Fetcher(project, access).connect(address))
    return Target(None, remote, project.root, remote.shown)


def _connect(url: str, checkout: Path, project: Project, access: SourceAccess) -> Connection:
    """Return a connection to a checkout's remote, which uses the git settings of `project`."""
    shown = strip_credentials(url)
    if not is_plain_argument(url):
        message = f"the remote of {checkout} is {shown!r}, which would run a program"
        raise SkillkitError(message, "give it an https or ssh URL with `git remote set-url`")
    if not is_remote(url) and project.root != checkout:
        url = shown = os.path.normpath(checkout / url)
    address = Address(Origin(SourceKind.GIT, shown))
    return Fetcher(project, access).connect(replace(address, secret_url=url) if url != shown else address)


def _guess_default_branch(branches: Collection[str]) -> str | None:
    return next((name for name in _USUAL_DEFAULT_BRANCHES if name in branches), None)
