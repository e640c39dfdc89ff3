"""Making steps all together or not at all, and only while their targets are as the plan saw them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from skillkit.base import disk
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, from_os_error
from skillkit.base.progress import notice
from skillkit.base.tree import Tree
from skillkit.base.workers import map_on_all_cores
from skillkit.project.project import Project
from skillkit.transaction.journal import Journal, Rename
from skillkit.transaction.plan import Delete, Move, Put, Step
from skillkit.transaction.recovery import Recovery
from skillkit.transaction.seen import NOTHING, read_fingerprint
from skillkit.transaction.staging import reveal_skill_md, stage
from skillkit.transaction.workspace import Workspace


class Transaction:
    """For use once, under the process lock. `recovery` has the backups and warnings afterwards."""

    def __init__(self, project: Project, steps: Sequence[Step]) -> None:
        self._project = project
        self._steps = steps
        self._workspace = Workspace(project)
        self._root = self._workspace.root
        self._journal = Journal(project, self._workspace)
        self.recovery = Recovery(project, self._workspace, self._journal)

    def run(self) -> dict[Path, str]:
        """Make every step, or none. Returns the place that changed for each step, by path, that can't be made."""
        self._workspace.create()
        try:
            changed = self._attempt()
        except BaseException:
            with suppress(OSError):  # If undoing fails too, the journal is still there for the next command.
                self.recovery.run()
            for backup in self.recovery.backups:
                notice(f"backed up to {backup}")
            raise
        try:
            self.recovery.run()
        except OSError as error:
            done = "nothing was changed, and" if changed else "the change was made, but"
            message = f"{done} tidying up failed: {from_os_error(error)}"
            hint = "the next command finishes that, backups included"
            raise SkillkitError(message, hint, code=ErrorCode.FILE_SYSTEM) from None
        return changed

    def _attempt(self) -> dict[Path, str]:
        # 1. Note what each step expects to find. This comes first, to cover the files that staging takes along.
        renames = [self._describe(step) for step in self._steps]

        # 2. Stage the new content. The project is still untouched.
        try:
            self._stage(renames)
        except (OSError, IntegrityError):
            if changed := self._changed(renames):  # Staging reads the user's files, so this may be the cause.
                return changed
            raise

        # 3. Compare, as late as can be. What changes even later is caught when the transaction is finished.
        if changed := self._changed(renames):
            return changed

        # 4. Write the journal, make the renames, and commit.
        self._journal.begin(renames)
        for number, step in enumerate(self._steps):
            if isinstance(step, Put) and isinstance(step.content, Tree):
                reveal_skill_md(step, step.content, self._journal.slots(number)[0])
                self._journal.perform(number, is_folder=True)
            else:
                self._journal.perform(number)
        self._journal.commit()
        return {}

    def _describe(self, step: Step) -> Rename:
        path = self._inside(step.path)
        work, caches = self._workspace.number_for(path.rpartition("/")[0]), step.seen.caches
        old = step.seen.fingerprint(str(step.source if isinstance(step, Move) else step.path))
        if isinstance(step, Put):
            # A skill may take the place of a link that skillkit made.
            if old == NOTHING and path in self._project.links and self._project.is_own_link(step.path):
                old = read_fingerprint(self._root + path)
            return Rename(path, work, old, backup=step.backup, caches=caches)
        prune_to = None
        if step.prune_to:
            prune_to = "" if step.prune_to == self._project.root else self._inside(step.prune_to)
        if isinstance(step, Delete):
            return Rename(path, work, old, backup=step.backup, prune_to=prune_to, caches=caches)
        return Rename(path, work, old, source=self._inside(step.source), prune_to=prune_to, caches=caches)

    def _stage(self, renames: list[Rename]) -> None:
        """Adds to each rename what is known only once its content is staged."""
        folders = self._workspace.folders
        needs_chmod = not all(map(disk.has_plain_umask, folders))

        def staged(number: int) -> Rename:
            step, rename = self._steps[number], renames[number]
            if not isinstance(step, Put):
                return rename
            slot = f"{folders[rename.work]}/{number}.new"
            try:
                new, is_complete = stage(step, slot, needs_chmod=needs_chmod)
            except FileExistsError:
                disk.delete(slot)  # A worker got this far and then failed.
                new, is_complete = stage(step, slot, needs_chmod=needs_chmod)
            inode = 0 if rename.old == NOTHING else os.lstat(slot).st_ino
            return rename._replace(new=new, inode=inode, backup=rename.backup or not is_complete)

        renames[:] = map_on_all_cores(staged, range(len(renames)), "Writing")

    def _changed(self, renames: Sequence[Rename]) -> dict[Path, str]:
        exists = cache(os.path.lexists)  # A thousand new skills in a new folder need one look, not a thousand.
        changed = {}
        handled: set[str] = set()  # An earlier step leaves these places as the later one expects them.
        for step, rename in zip(self._steps, renames, strict=True):
            place = rename.source or rename.path
            if place not in handled:
                has_parent = exists(self._root + place.rpartition("/")[0])
                found = read_fingerprint(self._root + place, rename.caches) if has_parent else NOTHING
                if found != rename.old:
                    changed[step.path] = place
            if rename.source and rename.path not in handled and self._is_in_the_way(rename.path, rename.source):
                changed[step.path] = rename.path
            handled.update((place, rename.path))
        return changed

    def _is_in_the_way(self, path: str, source: str) -> bool:
        return os.path.lexists(self._root + path) and not disk.is_same_entry(self._root + source, self._root + path)

    def _inside(self, path: Path) -> str:
        whole = str(path)
        relative = whole.removeprefix(self._root).replace(os.sep, "/")
        if whole.startswith(self._root):
            with suppress(ValueError):
                return self._project.safe_place(relative)
        raise SkillkitError(f"{path} is not a place inside the project that can be changed", "change it by hand")
