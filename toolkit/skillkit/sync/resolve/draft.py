"""The work in progress of `resolve`: the files that it has rebuilt so far, and what it will report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.jsonfile import NewerFormatError
from skillkit.base.markers import has_markers, split_conflict_sides
from skillkit.project.project import Project
from skillkit.sync.resolve.sides import GitMerge, MergeSides
from skillkit.transaction.plan import Action, Delete, Outcome, Plan, Step, plan_file_write
from skillkit.transaction.seen import Seen

T = TypeVar("T")

Parser = Callable[[bytes, str], T]

RUN_AGAIN = Hint("then run ", Command("resolve"), " again")


class _ProjectWithRebuiltFiles(Project):
    """A project that reads some of its files from memory. None stands for a deleted file."""

    def __init__(self, project: Project, files: Mapping[Path, bytes | None]) -> None:
        super().__init__(project.root, project.cwd)
        self._files = dict(files)

    def reopen(self) -> Project:
        return _ProjectWithRebuiltFiles(self, self._files)

    def read(self, path: Path) -> bytes | None:
        return self._files[path] if path in self._files else super().read(path)


class ResolutionDraft:
    """Collects the rebuilt files, without writing any.

    `project` sees the rebuilt files as if they were already written. `files` has the outcome for each file, and `plan`
    has the outcome for each skill.
    """

    def __init__(self, project: Project) -> None:
        self.git = GitMerge(project.root)
        self.project = project
        self.plan = Plan()
        self.files: dict[Path, Outcome] = {}
        self._on_disk = project
        self._contents: dict[Path, bytes | None] = {}
        self._seen: dict[Path, Seen] = {}

    def parse_current(self, path: Path, parse: Parser[T]) -> T | None:
        """Parse a file as it is on disk. Return None if it is absent or damaged. Raise if its format is too new."""
        self._seen.setdefault(path, Seen.from_disk(path))
        data = self._on_disk.read(path)
        try:
            return None if data is None else parse(data, self.project.show(path))
        except NewerFormatError:
            raise
        except SkillkitError:
            return None

    @cached_property
    def unmerged_by_folder(self) -> Mapping[Path, Sequence[Path]]:
        """The unmerged files at or below each path, so that no skill has to search through all of them."""
        below: dict[Path, list[Path]] = {}
        for path in self.git.unmerged:
            for folder in (path, *path.parents):
                below.setdefault(folder, []).append(path)
        return below

    def is_conflicted(self, path: Path) -> bool:
        return path in self.git.unmerged or has_markers(self._on_disk.read(path))

    def read_sides(self, path: Path, parse: Parser[T], *, keep_edits: bool = False) -> MergeSides[T | None]:
        """Parse the three versions of a file in a git merge: the base and both sides.

        A version in which the file doesn't exist is None.

        If git doesn't know the sides, they are taken from the conflict markers. With `keep_edits` the markers always
        win, since only the file on disk has what the user typed after the merge stopped.
        """
        sides, data = self.git.read_sides(path), self._on_disk.read(path) or b""
        is_known = sides.is_contested and not (has_markers(sides.ours) or has_markers(sides.theirs))
        if has_markers(data) and (keep_edits or not is_known):
            sides = MergeSides(sides.base if is_known else None, *split_conflict_sides(data))
        try:
            return sides.map(lambda side: None if side is None else parse(side, self.project.show(path)))
        except NewerFormatError:
            raise
        except SkillkitError as error:
            hint = Hint("repair it by hand, or take it from a commit where it is undamaged; ", RUN_AGAIN)
            raise SkillkitError(f"on one side of the merge, {error}", hint, code=error.code) from None

    def rebuild(self, path: Path, data: bytes | None, detail: str) -> None:
        """Give a file new content, or delete it if `data` is None. `detail` says in the report what it now holds."""
        self._seen.setdefault(path, Seen.from_disk(path))
        self._contents[path] = data
        self.project = _ProjectWithRebuiltFiles(self._on_disk, self._contents)
        shown, is_same = self.project.show(path), not self._plan_file_steps(path)
        if not is_same or path in self.git.unmerged:
            self.files[path] = Outcome(shown, Action.UNCHANGED if is_same else Action.RESOLVED, shown, detail)

    def report_conflict(self, path: Path, error: SkillkitError) -> None:
        """Report a file whose conflict the user has to resolve by hand."""
        shown = self.project.show(path)
        self.files[path] = Outcome(shown, Action.CONFLICT, shown, error=error)

    @property
    def errors(self) -> list[SkillkitError]:
        return [*(outcome.error for outcome in self.files.values() if outcome.error), *self.plan.errors]

    def finish(self) -> Plan:
        """Return the plan, with the steps that write the rebuilt files."""
        self.plan.steps += [step for path in self._contents for step in self._plan_file_steps(path)]
        return self.plan

    def _plan_file_steps(self, path: Path) -> list[Step]:
        data = self._contents[path]
        if data is None:
            return [Delete(path, self._seen[path])] if path.exists() else []
        return [replace(step, seen=self._seen[path]) for step in plan_file_write(self._on_disk, path, data)]


def make_conflict_error(message: str, hint: str) -> SkillkitError:
    """Return the error for a conflict that the user has to resolve by hand."""
    return SkillkitError(message, hint, code=ErrorCode.CONFLICT)
