"""Adding a branch to a clone on this disk. Only its objects and refs are written, never its files or its index."""

import shutil
from pathlib import Path

from skillkit.base import disk
from skillkit.base.cached import cached_property
from skillkit.git.repository import Repository, decode_losslessly

_MOST_EARLIER_TIPS = 100
# In `REF@{N}`, git reads a number this large as a time in seconds. This time is in 1973, before any reflog.
_BEFORE_ANY_REFLOG = 100_000_000
# The files in which git notes the branch that a rebase or a bisection will come back to.
_RETURN_NOTES = {"rebase-merge/head-name": "rebase", "rebase-apply/head-name": "rebase", "BISECT_START": "bisect"}


class LocalClone(Repository):
    """The clone whose working tree is at `folder`.

    The constructor, `list_branch_tips`, `find_worktree` and the methods that write raise if git fails.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._options = ("--no-replace-objects",)
        answers = decode_losslessly(self._run("rev-parse", "--git-common-dir", "--show-object-format")).strip()
        git_folder, _, self.object_format = answers.rpartition("\n")
        self._git_folder = folder / git_folder
        self.objects = self._git_folder / "objects"
        self.shallow_file = self._git_folder / "shallow"

    @cached_property
    def is_partial(self) -> bool:
        """Whether it was cloned with a filter, and so may lack files."""
        return any(self.objects.glob("pack/*.promisor"))

    def read_first_setting(self, key: str) -> str:
        """Return the first value of a setting that may have several, such as a remote's URL, or "" if it is unset."""
        return self._ask("config", "--get-all", key).partition("\n")[0]

    def list_branches(self) -> list[str]:
        return self._ask("for-each-ref", "--format=%(refname:strip=2)", "refs/heads").split()

    def list_branch_tips(self) -> list[str]:
        return decode_losslessly(self._run("rev-parse", "--branches")).split()

    def read_symbolic_ref(self, ref: str) -> str:
        """Return the full name of the ref that a ref such as HEAD points at."""
        return self._ask("symbolic-ref", "--quiet", ref)

    def list_all_tips(self, ref: str) -> set[str]:
        """Return the commit that a ref is at, and those that the newest entries of its reflog say it has been at."""
        tip = self.find_commit(ref)
        if tip is None:
            return set()
        logged = self._ask("rev-list", "--walk-reflogs", f"--max-count={_MOST_EARLIER_TIPS}", ref, "--").split()
        # `git clone` logs nothing, so the first tip shows only as the commit that the oldest entry replaced. Asking by
        # time gives that commit in every version of git. Asking by the entry's number fails in 2.29.
        first = self.find_commit(f"{ref}@{{{_BEFORE_ANY_REFLOG}}}")
        return {tip, first or tip, *logged}

    def find_worktree(self, branch: str) -> str | None:
        """Return the folder of the working tree that has a branch checked out."""
        for block in decode_losslessly(self._run("worktree", "list", "--porcelain")).split("\n\n"):
            lines = block.splitlines()
            if f"branch refs/heads/{branch}" in lines:
                return lines[0].removeprefix("worktree ")
        return None

    def find_unfinished_command(self, branch: str) -> str | None:
        """Return "rebase" or "bisect" if one is under way on a branch, in any working tree. git is not started."""
        for worktree in (self._git_folder, *self._git_folder.glob("worktrees/*")):
            for name, command in _RETURN_NOTES.items():
                note = worktree / name
                if (
                    note.is_file()
                    and decode_losslessly(note.read_bytes()).strip().removeprefix("refs/heads/") == branch
                ):
                    return command
        return None

    def add_pack(self, pack: Path) -> None:
        """Copy a pack of objects into the clone."""
        folder = self.objects / "pack"
        folder.mkdir(exist_ok=True)
        if self.is_partial:
            (folder / pack.with_suffix(".promisor").name).touch()
        for file in (pack, pack.with_suffix(".idx")):  # git finds a pack by its index, so that goes last.
            if not (folder / file.name).exists():
                with open(file, "rb") as source, disk.open_replacement(folder / file.name) as destination:
                    shutil.copyfileobj(source, destination)

    def set_ref(self, ref: str, commit: str) -> None:
        self._run("update-ref", ref, commit)

    def move_branch(self, branch: str, commit: str, old: str | None) -> None:
        """Point a branch at `commit`. git refuses unless the branch is still at `old`, or is new if that is None."""
        self._run("update-ref", "--no-deref", "-m", "skillkit", f"refs/heads/{branch}", commit, old or "")
