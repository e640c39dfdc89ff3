"""The versions of a file in a git merge, rebase or cherry-pick: the common base, and the two sides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from skillkit.base import paths
from skillkit.git.repository import TrustedRepository
from skillkit.merge.conflicts import have_both_changed, pick_changed_side

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class MergeSides(Generic[T]):
    """The three versions of something in a merge.

    As in git, `ours` is the one in HEAD, which in a rebase is the branch that is being rebased onto.
    """

    base: T
    ours: T
    theirs: T

    @property
    def is_contested(self) -> bool:
        """Whether both sides made a change, and not the same one."""
        return have_both_changed(self.base, self.ours, self.theirs)

    @property
    def merged(self) -> T:
        """The version of the side that made a change, or ours if both did."""
        return pick_changed_side(self.base, self.ours, self.theirs)

    def map(self, function: Callable[[T], U]) -> "MergeSides[U]":
        return MergeSides(function(self.base), function(self.ours), function(self.theirs))


# git keeps the three versions of an unmerged file in the index, under these names.
_STAGES = MergeSides(":1", ":2", ":3")


class GitMerge:
    """The merge that is under way in a project's repository, or else the one that its last commit made."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._repository = TrustedRepository(root)

    @cached_property
    def unmerged(self) -> Mapping[Path, set[int]]:
        """The files below the root that git could not merge, each with the numbers of its stages in the index."""
        return {self._root / path: stages for path, stages in self._repository.list_unmerged().items()}

    @property
    def is_under_way(self) -> bool:
        return bool(self.unmerged or self._commits_under_way)

    @cached_property
    def revisions(self) -> MergeSides[str]:
        """The revisions from which to read the base and each side.

        If no commits are known, as after `git stash pop`, these are the index's stages, which only unmerged files have.
        """
        if self.is_under_way:
            return self._commits_under_way or _STAGES
        return self._find_merge("HEAD^1", "HEAD^2") or _STAGES

    @cached_property
    def touched(self) -> set[Path]:
        """The files below the root that may be in conflict: the unmerged ones, and those that differ from our side.

        Changed files are included because git forgets a conflict once the file is staged.
        """
        if self.revisions is _STAGES:
            return set(self.unmerged)
        changed = self._repository.list_changed_files(since=self.revisions.ours)
        return {*self.unmerged, *(self._root / path for path in changed)}

    def read_sides(self, path: Path) -> MergeSides[bytes | None]:
        """Read the base's and both sides' versions of a file.

        They come from git's index if possible, since that is right even if there are several merge bases.
        """
        revisions = _STAGES if path in self.unmerged else self.revisions
        return revisions.map(lambda revision: self.read(revision, path))

    def read(self, revision: str, path: Path) -> bytes | None:
        if not revision:
            return None
        return self._repository.read_file(revision, paths.make_relative(path, self._root))

    @cached_property
    def _commits_under_way(self) -> MergeSides[str] | None:
        if merge := self._find_merge("HEAD", "MERGE_HEAD"):
            return merge
        picked = self._find_commit("CHERRY_PICK_HEAD")
        if not picked and self._repository.is_rebasing():
            picked = self._find_commit("REBASE_HEAD")
        if picked:
            return MergeSides(self._find_commit(f"{picked}^"), "HEAD", picked)
        if reverted := self._find_commit("REVERT_HEAD"):
            return MergeSides(reverted, "HEAD", self._find_commit(f"{reverted}^"))
        return None

    def _find_merge(self, ours: str, theirs: str) -> MergeSides[str] | None:
        if not self._find_commit(theirs):
            return None
        return MergeSides(self._repository.find_merge_base(ours, theirs) or "", ours, theirs)

    def _find_commit(self, name: str) -> str:
        """Return the id of a commit, or an empty string if there is no such commit."""
        return self._repository.find_commit(name) or ""
