"""The temporary bare repository in which a commit is made.

It has none of the target's hooks, filters or settings. It borrows a checkout's objects, and fetches the rest.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

from skillkit.base import disk, progress
from skillkit.fleet.proposal.target import Target, TargetCheckout
from skillkit.git.bare import BareRepository

_WHOLE_HISTORY = 2**31 - 1
_DEPTHS = (1, 64, _WHOLE_HISTORY)
_FETCHED = "refs/fetched/"


class ScratchRepository(BareRepository):
    """The repository in which a change to `target` is prepared."""

    def __init__(self, folder: Path, target: Target, object_format: str) -> None:
        super().__init__(folder, target.shown, object_format)
        self.target = target
        if checkout := target.checkout:
            self.borrow_objects(checkout.objects)
            if checkout.shallow_file.exists():
                shutil.copyfile(checkout.shallow_file, folder / "shallow")

    def fetch_branches(self, branches: Sequence[str], base_branch: str, local_tip: str | None) -> dict[str, str]:
        """Fetch branches with enough history to see where each left `base_branch`, and return their tips by name."""
        remote, checkout = self.target.remote, self.target.checkout
        assert remote, "there is nothing to fetch from"
        refspecs = [f"+refs/heads/{name}:{_FETCHED}{name}" for name in branches]
        # A checkout will get what is fetched, so that must be as complete as the checkout is.
        with_files = bool(checkout and not checkout.is_partial)
        tips: dict[str, str] = {}
        for depth in self._list_depths_to_try(is_base_alone=len(branches) == 1 and local_tip is None):
            with progress.show_task(f"Fetching {remote.shown}"):
                remote.connection.fetch(self, refspecs, with_files=with_files, depth=depth)
            tips = dict(zip(branches, self.resolve_refs(_FETCHED + name for name in branches), strict=True))
            others = {*tips.values(), local_tip} - {tips[base_branch]}
            if all(self.find_merge_base(tips[base_branch], other) for other in others if other):
                break
        return tips

    def find_last_fetched_tip(self, branch: str) -> str | None:
        """Return the commit that a branch was at when it was last fetched into this repository, or None.

        That fetch may have been an earlier run's, if this repository is a copy of one that was kept in the cache.
        """
        return self.find_commit(_FETCHED + branch)

    def copy_to(self, checkout: TargetCheckout, commit: str) -> None:
        """Copy a commit and its history into a checkout, leaving out the objects that the checkout has."""
        # In a shallow checkout, having a commit doesn't mean having those before it.
        known = [] if checkout.shallow_file.exists() else checkout.list_branch_tips()
        for pack in self.write_packs(commit, excluded=known):
            checkout.add_pack(pack)

    def keep_at(self, folder: Path, branch: str, commit: str) -> None:
        """Move the repository to `folder`, where the user can look at the branch and push it."""
        assert self.target.remote, "a checkout keeps its own branches"
        self.become_clone(self.target.remote.connection.url_without_login, branch, commit)
        if folder.exists():
            disk.delete(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self.folder, folder)

    def _list_depths_to_try(self, *, is_base_alone: bool) -> Sequence[int | None]:
        """Return how many commits of history to ask for in each attempt. None means all that the checkout lacks."""
        if checkout := self.target.checkout:
            return [None, _WHOLE_HISTORY] if checkout.shallow_file.exists() else [None]
        return _DEPTHS if is_base_alone else _DEPTHS[1:]
