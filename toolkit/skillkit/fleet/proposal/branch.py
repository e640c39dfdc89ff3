"""The branch that a change is proposed on: its local and remote commits, and the base branch that it is for."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skillkit.base.errors import ErrorCode, SkillkitError, SourceError
from skillkit.base.text import join_truncated
from skillkit.base.user_cache import Cache
from skillkit.fleet.proposal.files import CommitFiles
from skillkit.fleet.proposal.history import BranchHistory, StartingPoint
from skillkit.fleet.proposal.scratch import ScratchRepository
from skillkit.fleet.proposal.target import RemoteBranches, Target
from skillkit.git.bare import detect_object_format


class EmptyRepositoryError(SkillkitError):
    """A repository has no commit yet."""

    code = ErrorCode.NOT_FOUND


@dataclass(frozen=True)
class Delivery:
    """What to do with a commit once it is made. Whoever sets `pull_request` must set `push` too."""

    push: bool = False
    pull_request: bool = False
    dry_run: bool = False
    allow_http: bool = False


class Branch:
    """The branch `name`, which proposes a change to the branch `base_name`. Creating the object fetches both.

    `local_tip` is the branch's commit in the checkout, and `remote_tip` is its commit on the remote. If the target has
    no checkout, a commit that isn't pushed yet is kept in the cache instead, in the repository `unpushed_folder`.
    """

    def __init__(
        self,
        scratch: ScratchRepository,
        name: str,
        owner: str,
        base_name: str,
        on_remote: RemoteBranches,
        unpushed_folder: Path | None,
        delivery: Delivery,
    ) -> None:
        checkout = scratch.target.checkout
        self.scratch = scratch
        self.target = scratch.target
        self.name = name
        self.base_name = base_name
        self.remote_branches = on_remote.tips.keys()
        self.unpushed_folder = unpushed_folder
        self.delivery = delivery
        self.warnings: list[str] = []
        self.local_tip = checkout.find_tip(name) if checkout else scratch.find_commit(f"refs/heads/{name}")
        self._local_base = checkout.find_tip(base_name) if checkout else None
        self._last_fetched = None if checkout else scratch.find_last_fetched_tip(name)
        fetched = {}
        if base_name in on_remote.tips:
            wanted = [each for each in (base_name, name) if each in on_remote.tips]
            fetched = scratch.fetch_branches(wanted, base_name, self.local_tip)
        self.remote_tip = fetched.get(name)
        self._has_fetched = bool(fetched)
        remote_base = fetched.get(base_name) or (checkout.find_last_fetched_tip(base_name) if checkout else None)
        self.base = self._choose_base(remote_base)
        is_base_pushed = self.base == remote_base
        self.history = BranchHistory(scratch, name, base_name, self.base, owner, is_base_pushed=is_base_pushed)

    @cached_property
    def start(self) -> StartingPoint:
        """The starting point of the next commit, which is on top of any commits that people have added to the branch.

        skillkit's own unpushed commits at the tip are left behind and made again, so that what is pushed has passed
        this run's checks. Raises if a push would bring back a commit that somebody removed from the remote's branch.
        """
        history, local, remote = self.history, self.local_tip, self.remote_tip
        others = []
        if remote and history.list_peoples_commits(remote, *history.list_earlier_bases(remote, only_pushed=True)):
            others.append(remote)
        if (
            local
            and self._list_local_work(local, remote)
            and self._list_local_work(local, remote, *self._earlier_remote_tips)
        ):
            if self.delivery.push:
                self._require_pushed_base(local)
                self._require_none_dropped(local)
            others.append(history.skip_own_unpushed_commits(local, remote))
        return history.choose_starting_point(others)

    def would_lose_commits(self, commit: str) -> bool:
        """Return whether the local branch has commits by a person that neither `commit` nor the base branch has."""
        local = self.local_tip
        if local is None or not self._list_local_work(local, commit):
            return False
        return not self.history.is_squash_merged(local)

    @cached_property
    def files(self) -> CommitFiles:
        """The files that the next commit starts from."""
        return CommitFiles(self.scratch, self.start.commit)

    def find_newest_dropped(self, tip: str) -> str | None:
        """Return the newest commit in the history of `tip` that somebody has removed from the remote's branch."""
        return self._find_newest_unpushed(tip, self._earlier_remote_tips)

    def require_mergeable(self, tree: str, paths: Collection[str]) -> None:
        """Raise if the base branch has also changed any of the paths since this branch left it.

        A forge would merge those files line by line, which for a lock or a skill may be wrong without a conflict.
        """
        if both := self.history.list_paths_changed_in_base(self.start.commit, tree).intersection(paths):
            message = (
                f"{self.name} was left alone, because it has someone else's commits, and {self.base_name} has changed "
                f"{join_truncated(sorted(both))} since the branch was made"
            )
            hint = f"merge {self.base_name} into it, or merge or delete it; then run the command again"
            raise SkillkitError(message, hint, code=ErrorCode.CONFLICT)

    @cached_property
    def _earlier_remote_tips(self) -> set[str]:
        """The commits that the remote's branch is known to have been at. Empty if the remote could not be asked."""
        if not self._has_fetched:
            return set()
        if checkout := self.target.checkout:
            return checkout.list_remote_tips(self.name)
        return {self._last_fetched} if self._last_fetched else set()

    def _list_local_work(self, local: str, *excluded: str | None) -> list[str]:
        """Return the commits on the local branch that a person made or changed, or that belong to another `owner`.

        Those that the base branch or an `excluded` commit has in its history are left out.
        """
        earlier_bases = self.history.list_earlier_bases(local)
        return self.history.list_peoples_commits(local, self._local_base, *earlier_bases, *excluded)

    def _find_newest_unpushed(self, tip: str, among: Collection[str]) -> str | None:
        """Return the newest unpushed commit that a person made, in the history of both `tip` and any of `among`."""
        unpushed = self.history.list_peoples_commits(tip, self.remote_tip)
        rest = self.history.list_commits(tip, self.remote_tip, *among) if unpushed else {}
        return next((commit for commit in unpushed if commit not in rest), None)

    def _require_none_dropped(self, local: str) -> None:
        """Raise if pushing the local branch would bring back a commit that somebody took off the remote."""
        if dropped := self.find_newest_dropped(local):
            message = (
                f"{self.name} in {self.target.shown} has your commits on top of commits that were removed from the "
                "remote, so it was left alone"
            )
            rebase = f"git rebase --onto {(self.remote_tip or self.base)[:12]} {dropped[:12]} {self.name}"
            raise SkillkitError(
                message, f"push it with git, or drop the removed commits with `git fetch` and `{rebase}`"
            )

    def _require_pushed_base(self, local: str) -> None:
        """Raise if the local branch is built on commits from the base branch that the remote doesn't have.

        Pushing the branch would push those commits too. Either they were never pushed, or the base branch has been
        rebased or reset since.
        """
        bases = self.history.list_earlier_bases(local)
        if checkout := self.target.checkout:
            bases |= checkout.list_local_tips(self.base_name) | checkout.list_remote_tips(self.base_name)
        if below := self._find_newest_unpushed(local, bases):
            message = (
                f"{self.name} in {self.target.shown} has your commits on top of commits from {self.base_name} that "
                "aren't pushed, so it was left alone"
            )
            rebase = f"git rebase --onto {self.base[:12]} {below[:12]} {self.name}"
            raise SkillkitError(
                message, f"push {self.base_name} first, or drop its unpushed commits with `git fetch` and `{rebase}`"
            )

    def _choose_base(self, remote: str | None) -> str:
        """Choose between the base branch's local and remote commits, and return the one to build on.

        Usually the newer one is chosen. The remote's is chosen if the two have diverged, or if the branch will be
        pushed, so that the user's own commits are not pushed with it.
        """
        local = self._local_base
        if not self._has_fetched and self.delivery.push and self.target.remote:
            message = f"{self.target.remote.shown} has no branch {self.base_name}"
            raise SkillkitError(message, "push that branch first", code=ErrorCode.NOT_FOUND)
        if remote and (local is None or self.scratch.is_ancestor(local, remote)):
            return remote
        if local and (remote is None or (not self.delivery.push and self.scratch.is_ancestor(remote, local))):
            return local
        if remote is None:
            message = f"{self.target.shown} has no branch {self.base_name}"
            raise SkillkitError(message, "commit something to it", code=ErrorCode.NOT_FOUND)
        self.warnings.append(f"the commits on {self.base_name} in {self.target.shown} that aren't pushed were left out")
        return remote


@contextmanager
def open_branch(
    target: Target, name: str, delivery: Delivery, *, owner: str, base_name: str | None = None, per_base: bool = False
) -> Iterator[Branch]:
    """Fetch what is needed to commit on the branch `name`, and yield the `Branch`.

    The base branch is `base_name` if the remote has that branch, and otherwise the default branch. The checkout's
    branches count only if the remote is absent, empty or unreachable. With `per_base`, the name of a base other than
    the default is appended to `name`. `owner` is a label for this job. Only commits that skillkit made with the same
    label may be replaced.
    """
    on_remote, warnings = _list_remote_branches(target, delivery)
    wanted_base = base_name
    base_name = _choose_base_name(target, on_remote, wanted_base)
    if per_base and base_name != (on_remote.default or (target.checkout and target.checkout.find_default_branch())):
        name = f"{name}-{base_name}"
    if name == base_name == wanted_base:
        message = f"{target.shown} was left alone: the branch {name} can't both hold the change and be its target"
        raise SkillkitError(message, "name another branch after the # in the repository's address")
    if name == base_name:
        message = f"{name} is the default branch of {target.shown}, so it was left alone"
        raise SkillkitError(message, "make another branch the default")
    cache = Cache(read_only=delivery.dry_run)
    unpushed_folder = None if target.checkout else _locate_unpushed_folder(cache, target, name)
    with cache.make_scratch_folder() as temporary:
        folder = Path(temporary, "git")
        if unpushed_folder and unpushed_folder.is_dir():
            shutil.copytree(unpushed_folder, folder)
        scratch = ScratchRepository(folder, target, _find_object_format(target, on_remote))
        branch = Branch(scratch, name, owner, base_name, on_remote, unpushed_folder, delivery)
        branch.warnings += warnings
        yield branch


def _list_remote_branches(target: Target, delivery: Delivery) -> tuple[RemoteBranches, list[str]]:
    """Return the remote's branches, and any warnings.

    An unreachable remote is only a warning if the commit goes to a checkout and isn't pushed.
    """
    try:
        return (target.remote.list_branches() if target.remote else RemoteBranches({}, None)), []
    except SourceError as error:
        if delivery.push or target.checkout is None:
            raise
        warning = f"skillkit used the branches that {target.shown} last fetched, because {error.message}"
        return RemoteBranches({}, None), [warning]


def _choose_base_name(target: Target, on_remote: RemoteBranches, wanted: str | None) -> str:
    checkout = target.checkout
    if wanted and (wanted in on_remote.tips or (checkout and not on_remote.tips and checkout.find_tip(wanted))):
        return wanted
    name = on_remote.default or (checkout.find_default_branch() if checkout else None)
    if name and (on_remote.tips or checkout):
        return name
    if on_remote.tips or (checkout and checkout.find_commit("HEAD")):
        raise SkillkitError(f"{target.shown} has no default branch", "set one, or name one of its branches main")
    raise EmptyRepositoryError(f"{target.shown} has no commits", "commit something to it first")


def _find_object_format(target: Target, on_remote: RemoteBranches) -> str:
    if target.checkout:
        return target.checkout.object_format
    return detect_object_format(next(iter(on_remote.tips.values()), ""))


def _locate_unpushed_folder(cache: Cache, target: Target, branch: str) -> Path:
    """Return the folder in the cache that keeps an unpushed commit, for a repository that has no checkout."""
    assert target.remote
    key = os.fsencode(f"{target.remote.connection.url_without_login} {branch}")
    return cache.repositories / f"unpushed-{hashlib.sha256(key).hexdigest()[:12]}.git"
