"""Which commits on a branch are skillkit's own, and so where the next one goes.

Each commit that skillkit makes is stamped with a digest of its owner, tree and parents. Amending or rebasing it breaks
the stamp. Only commits with a good stamp are ever replaced, since they can be made again.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.proposal.plumbing import Plumbing, as_bytes, as_text

_STAMP = "Skillkit-Stamp"
_STAMP_VERSION = 1
_MOST_SQUASH_CANDIDATES = 100


class Start(NamedTuple):
    """The `commit` whose files are changed, and the new commit's `parents`.

    With `is_shared` that is the branch itself, since it has someone else's work that is not merged yet.
    """

    commit: str
    parents: tuple[str, ...]
    is_shared: bool = False


class History:
    """`base` is the tip of the default branch. `owner` tells apart those who use one branch for different work."""

    def __init__(self, git: Plumbing, base: str, owner: str) -> None:
        self._git = git
        self._base = base
        self._owner = owner

    def stamp(self, tree: str, parents: Sequence[str]) -> str:
        digest = hashlib.sha256(as_bytes(" ".join((self._owner, tree, *parents)))).hexdigest()
        return f"{_STAMP}: {_STAMP_VERSION}-{digest[:20]}"

    def message_of(self, commit: str) -> str:
        """The message of one of our commits, without its stamp."""
        return self._git.run("cat-file", "commit", commit).partition("\n\n")[2].rpartition(_STAMP)[0].strip()

    def has_others_commits(self, tip: str, *excluded: str) -> bool:
        """Whether `tip` has commits that are not ours, and in neither the base nor the history of `excluded`."""
        log = self._git.run("rev-list", "--format=%x00%T %P%n%B", tip, "--not", self._base, *excluded)
        for record in log.split("\0")[1:]:
            ids, *message = record.splitlines()
            tree, *parents = ids.split()
            if self.stamp(tree, parents) not in message:
                return True
        return False

    def start_after(self, branch: str, tips: Sequence[str]) -> Start:
        """Where to go on so that all of `tips`, which have other people's commits, stay on the branch."""
        if not tips:
            return Start(self._base, (self._base,))
        newest = next((tip for tip in tips if all(self._git.contains(tip, other) for other in tips)), None)
        if newest is None:
            message = f"{branch} in {self._git.shown} and on its remote each have commits that the other lacks"
            raise SkillkitError(message, "merge the two with git, or delete one", code=ErrorCode.CONFLICT)
        if self._is_squashed(newest):
            return Start(self._base, (self._base, newest))
        return Start(newest, (newest,), is_shared=True)

    def proposed_by(self, tip: str) -> dict[str, str]:
        """What a pull request of `tip` would change."""
        return self.changes(self._fork_of(tip), tip)

    def changed_in_base_since(self, tip: str) -> set[str]:
        """The paths that the base has changed since `tip` left it, and now has differently."""
        return self.changes(self._fork_of(tip), self._base).keys() & self.changes(tip, self._base).keys()

    def changes(self, old: str, new: str) -> dict[str, str]:
        """Each path that differs between two commits or trees, with its modes and ids in both."""
        fields = as_text(self._git.output("diff-tree", "-r", "-z", "--no-renames", old, new)).split("\0")
        return dict(zip(fields[1::2], fields[0::2], strict=False))

    def _fork_of(self, tip: str) -> str:
        if fork := self._git.ask("merge-base", self._base, tip):
            return fork
        message = f"commit {tip[:12]} in {self._git.shown} shares no history with the default branch"
        raise SkillkitError(message, "rename or delete the branch that it is on", code=ErrorCode.CONFLICT)

    def _is_squashed(self, tip: str) -> bool:
        """Whether a commit of the base has all that `tip` changed, as it does after a squash or a rebase."""
        proposed = self.proposed_by(tip)
        if not proposed:
            return False
        stdin = as_bytes("".join(f"{line}\n" for line in (self._base, f"^{tip}", "--", next(iter(proposed)))))
        candidates = self._git.run("--literal-pathspecs", "rev-list", "--reverse", "--stdin", stdin=stdin).split()
        commits = (self._base, *candidates[:_MOST_SQUASH_CANDIDATES])
        return any(proposed.keys().isdisjoint(self.changes(commit, tip)) for commit in commits)
