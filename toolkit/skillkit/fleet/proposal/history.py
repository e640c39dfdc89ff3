"""Which commits on a branch skillkit made itself, and so where the next commit goes.

skillkit ends each of its commit messages with a stamp: two trailer lines, with a digest of the commit's tree, parents,
message and `owner`. Amending or rebasing the commit breaks the stamp. Only commits with a valid stamp are ever
replaced, since they can be made again.

`owner` is a label for the job that makes a commit, such as `sync apps/web`. A stamp is valid only for its own job, so
two jobs that use one branch don't replace each other's commits. Each treats the other's commits as a person's.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.git.bare import BareRepository
from skillkit.git.repository import encode_losslessly

_STAMP_VERSION = 1
_STAMP = "Skillkit-Stamp: "
_BASE = "Skillkit-Base: "
_NOT_PUSHED = " (not pushed)"
_MOST_POSSIBLE_SQUASHES = 100


class Stamp(NamedTuple):
    """The trailer lines that mark a commit as made by skillkit.

    `message` is the commit message above those lines. `base` was the base branch's tip when the commit was made, and
    `is_base_pushed` says that it was the tip on the remote too.
    """

    message: str
    base: str
    is_base_pushed: bool = True

    def format_message(self, owner: str, tree: str, parents: Sequence[str]) -> str:
        """Return the commit's whole message, which ends with the stamp."""
        base = self.base if self.is_base_pushed else self.base + _NOT_PUSHED
        digest = hashlib.sha256(encode_losslessly(" ".join((owner, tree, *parents, base, self.message)))).hexdigest()
        return f"{self.message}\n\n{_BASE}{base}\n{_STAMP}{_STAMP_VERSION}-{digest[:20]}\n"


def read_stamp(text: str, owner: str, tree: str, parents: Sequence[str]) -> Stamp | None:
    """Parse the `Skillkit-Base` and `Skillkit-Stamp` lines at the end of the commit message `text`.

    Returns None if they are missing or their digest is wrong. It is wrong if the commit was amended or rebased, or if
    skillkit made the commit for a job other than `owner`.
    """
    message, _, rest = text.rpartition(f"\n\n{_BASE}")
    base = rest.partition("\n")[0]
    stamp = Stamp(message, base.removesuffix(_NOT_PUSHED), not base.endswith(_NOT_PUSHED))
    return stamp if stamp.format_message(owner, tree, parents) == text else None


class BranchCommit(NamedTuple):
    """A commit on the branch.

    `stamp` is None if a person made or changed the commit, or if skillkit made it for another `owner`.
    """

    tree: str
    parents: tuple[str, ...]
    stamp: Stamp | None


class StartingPoint(NamedTuple):
    """The `commit` whose files the new commit changes, and the new commit's `parents`.

    Usually `commit` is the tip of the base branch. If the proposal's branch has a person's work that is not merged
    yet, `commit` is on that branch instead, and `is_shared` is true.
    """

    commit: str
    parents: tuple[str, ...]
    is_shared: bool = False


class BranchHistory:
    """The commits of the branch `name` that the base branch doesn't have. `base` is the tip of `base_name`."""

    def __init__(
        self, repository: BareRepository, name: str, base_name: str, base: str, owner: str, *, is_base_pushed: bool
    ) -> None:
        self._repository = repository
        self._name = name
        self._base_name = base_name
        self._base = base
        self._owner = owner
        self._is_base_pushed = is_base_pushed

    def add_stamp(self, message: str, tree: str, parents: Sequence[str]) -> str:
        return Stamp(message, self._base, self._is_base_pushed).format_message(self._owner, tree, parents)

    def list_commits(self, tip: str, *excluded: str | None) -> dict[str, BranchCommit]:
        """Return the commits up to `tip` that neither the base nor an `excluded` commit has, newest first."""
        commits = self._repository.list_commits(tip, [self._base, *filter(None, excluded)])
        return {
            commit: BranchCommit(tree, parents, read_stamp(message, self._owner, tree, parents))
            for commit, tree, parents, message in commits
        }

    def list_peoples_commits(self, tip: str, *excluded: str | None) -> list[str]:
        """Return the commits up to `tip` that a person made or changed, or that skillkit made for another `owner`.

        Those that the base branch or an `excluded` commit has are left out.
        """
        return [commit for commit, details in self.list_commits(tip, *excluded).items() if not details.stamp]

    def read_message(self, commit: str) -> str | None:
        """Return the message of a commit without its stamp.

        Returns None if the commit has no valid stamp for this `owner`, or if the base branch already has the commit.
        """
        details = self.list_commits(commit).get(commit)
        return details.stamp.message if details and details.stamp else None

    def list_earlier_bases(self, tip: str, *, only_pushed: bool = False) -> set[str]:
        """Return the earlier tips of the base branch on which skillkit based its commits up to `tip`.

        The base branch may no longer have those commits, if its history was rewritten. `only_pushed` leaves out a
        base that was not the tip of the remote's base branch at the time.
        """
        stamps = [each.stamp for each in self.list_commits(tip).values() if each.stamp]
        return {stamp.base for stamp in stamps if stamp.is_base_pushed or not only_pushed} - {self._base}

    def skip_own_unpushed_commits(self, tip: str, pushed: str | None) -> str:
        """Walk back from `tip` past skillkit's own unpushed commits, and return the first other commit.

        `pushed` is the tip of the remote's branch.
        """
        commits = self.list_commits(tip, pushed)
        while tip in commits and commits[tip].stamp:
            tip = commits[tip].parents[-1]
        return tip

    def choose_starting_point(self, tips: Sequence[str]) -> StartingPoint:
        """Choose the parents of the next commit, so that no commit which a person added to the branch is lost.

        `tips` has the branch's remote commit, its local commit, both or neither: those whose history must be kept.
        Raises if the two have diverged.
        """
        if not tips:
            return StartingPoint(self._base, (self._base,))
        newest = next((tip for tip in tips if all(self._repository.is_ancestor(other, tip) for other in tips)), None)
        if newest is None:
            message = (
                f"{self._name} in {self._repository.shown} and on its remote each have commits that the other lacks"
            )
            raise SkillkitError(message, "merge the two with git, or delete one", code=ErrorCode.CONFLICT)
        if self.is_squash_merged(newest):
            return StartingPoint(self._base, (self._base, newest))
        return StartingPoint(newest, (newest,), is_shared=True)

    def list_proposed_changes(self, tip: str) -> dict[str, str]:
        """Return what a pull request of `tip` would change, as `compare_trees` gives it."""
        return self._repository.compare_trees(self._find_fork(tip), tip)

    def list_paths_changed_in_base(self, tip: str, tree: str) -> set[str]:
        """Return the paths that the base branch has changed since `tip` branched off.

        Paths at which `tree` already matches the base branch are left out.
        """
        compare = self._repository.compare_trees
        return compare(self._find_fork(tip), self._base).keys() & compare(tree, self._base).keys()

    def is_squash_merged(self, tip: str) -> bool:
        """Return whether the changes in `tip` were merged into the base branch by a squash or a rebase."""
        proposed = self.list_proposed_changes(tip)
        if not proposed:
            return False
        possible_squashes = self._repository.list_file_changes(self._base, excluded=tip, path=next(iter(proposed)))
        commits = (self._base, *possible_squashes[:_MOST_POSSIBLE_SQUASHES])
        return any(proposed.keys().isdisjoint(self._repository.compare_trees(commit, tip)) for commit in commits)

    def _find_fork(self, tip: str) -> str:
        """Return the commit at which `tip` branched off from the base branch."""
        if fork := self._repository.find_merge_base(self._base, tip):
            return fork
        branch = f"the branch {self._name} of {self._repository.shown}, at commit {tip[:12]},"
        hint = f"rename or delete {self._name}, on the remote too if it is there"
        raise SkillkitError(f"{branch} shares no history with {self._base_name}", hint, code=ErrorCode.CONFLICT)
