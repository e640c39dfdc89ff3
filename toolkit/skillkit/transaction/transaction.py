"""Applying a list of steps completely or not at all, and only if their targets haven't changed since planning.

New content is first staged, which means written to a slot in a work folder where nothing reads it. The project then
changes only by renames, which the journal lists so that they can be rolled back.
"""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from skillkit.base import disk, paths, symlinks
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, from_os_error
from skillkit.base.frozen import frozen
from skillkit.base.progress import running_command, show_notice
from skillkit.base.tree import HAS_EXEC_BITS, Extent, File, Tree
from skillkit.base.workers import map_on_all_cores
from skillkit.project.project import Project
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import Reason, find_reason_by_name
from skillkit.transaction.history import DiskNode, DiskNodeKind, Recorder, StagedEntry, drop_oldest_entries
from skillkit.transaction.journal import Journal, Rename
from skillkit.transaction.plan import Delete, Move, Outcome, Put, Step
from skillkit.transaction.recovery import Recovery
from skillkit.transaction.seen import (
    NOTHING,
    STAGED_SKILL_MD,
    SYMLINK_TO,
    Seen,
    compute_fingerprint,
    list_hashes,
    read_fingerprint,
    read_hashes,
)
from skillkit.transaction.workspace import Workspace, require_no_mounts


@frozen
class Restore:
    """The step with which `undo` puts earlier content back at `path`, replacing what is there now, which is `seen`.

    `nodes` lists what to create, and the content of its files is in the folder `saved_files`. `carry` lists existing
    paths to keep, each with where it is now. The keys of both are relative to `path`, whose own key is `""`.
    """

    path: Path
    seen: Seen
    nodes: Mapping[str, DiskNode]
    saved_files: Path
    carry: Mapping[str, Path]
    backup: bool


class Transaction:
    """Applies a list of steps completely or not at all. Use it once, while holding the project lock.

    Afterwards `recovery` has the backups and the warnings. With `outcomes`, the transaction also adds an entry to the
    history, which lists those outcomes.
    """

    def __init__(
        self, project: Project, steps: Sequence[Step | Restore], outcomes: Sequence[Outcome] | None = None
    ) -> None:
        self._project = project
        self._steps = steps
        self._outcomes = outcomes
        self._workspace = Workspace(project)
        self._root = self._workspace.root
        self._journal = Journal(project, self._workspace)
        self.recovery = Recovery(project, self._workspace, self._journal)

    def run(self) -> dict[Path, str]:
        """Apply every step, or none if something has changed on disk since planning.

        The result is empty on success. Otherwise it maps the path of each step that can't be applied to the path that
        has changed.
        """
        require_no_mounts(self._project, (step.path for step in self._steps if not isinstance(step, Move)))
        self._workspace.create()
        try:
            changed = self._stage_and_commit()
        except BaseException:
            with suppress(OSError):  # If rolling back fails too, the journal is still there for the next command.
                self.recovery.run()
            for backup in self.recovery.backups:
                show_notice(f"backed up to {backup}")
            raise
        try:
            self.recovery.run()
        except OSError as error:
            done = "nothing was changed, and" if changed else "the change was made, but"
            message = f"{done} tidying up failed: {from_os_error(error)}"
            hint = "correct the cause; the next command then finishes tidying up, and makes any backups that are due"
            raise SkillkitError(message, hint, code=ErrorCode.FILE_SYSTEM) from None
        return changed

    def _stage_and_commit(self) -> dict[Path, str]:
        # 1. Note what each step expects to find. This comes before staging, which carries over files such as `.env`, so
        # that step 3 notices if one of those files is edited after it was carried over.
        renames = [self._plan_rename(step) for step in self._steps]

        # 2. Stage the new content, and the history's entry. The project is still untouched.
        try:
            renames = self._stage_steps(renames)
            entry = self._stage_history_entry(renames)
        except (OSError, IntegrityError):
            # Staging reads the user's files, so the error may mean that one has changed since planning.
            if changed := self._find_changed_places(renames):
                return changed
            raise

        # 3. Compare, as late as possible. What changes even later is caught when the transaction is finished.
        if changed := self._find_changed_places(renames):
            return changed

        # 4. Write the journal, make the renames, and commit.
        self._journal.begin([*renames, entry.rename] if entry else renames)
        for number, step in enumerate(self._steps):
            inner_paths = _list_inner_paths(step)
            _reveal_skill_md(inner_paths or (), self._journal.get_slots(number)[0])
            self._journal.perform(number, is_folder=inner_paths is not None)
        if entry:
            self._journal.perform(len(renames), is_folder=True)
        self._journal.commit()

        # 5. Keep the history within its bounds, and tell the command line that there is something to undo.
        if entry:
            drop_oldest_entries(self._project)
            if entry.removes_or_overwrites and (command := running_command.get()):
                command.overwritten_projects.append(self._project.root)
        return {}

    def _plan_rename(self, step: Step | Restore) -> Rename:
        path = self._make_relative(step.path)
        work, caches = self._workspace.choose_folder(path.rpartition("/")[0]), step.seen.caches
        old = step.seen.compute_expected_fingerprint(str(step.source if isinstance(step, Move) else step.path))
        if isinstance(step, Put | Restore):
            # A skill may take the place of a link that skillkit made.
            may_replace_link = isinstance(step, Put) and old == NOTHING and path in self._project.links
            if may_replace_link and self._project.is_own_link(step.path):
                old = read_fingerprint(self._root + path)
            return Rename(path, work, old, backup=step.backup, caches=caches)
        prune_to = None
        if step.prune_to:
            prune_to = "" if step.prune_to == self._project.root else self._make_relative(step.prune_to)
        if isinstance(step, Delete):
            return Rename(path, work, old, backup=step.backup, prune_to=prune_to, caches=caches)
        return Rename(path, work, old, source=self._make_relative(step.source), prune_to=prune_to, caches=caches)

    def _stage_steps(self, renames: Sequence[Rename]) -> list[Rename]:
        """Stage each step's new content, and return the renames, completed with details of the staged content."""
        needs_chmod = not all(map(disk.has_plain_umask, self._workspace.folders))

        def stage_step(number: int) -> Rename:
            step, rename = self._steps[number], renames[number]
            if not isinstance(step, Put | Restore):
                return rename
            slot = self._workspace.get_slots(rename.work, number)[0]
            try:
                hashes, is_complete = _stage(step, slot, needs_chmod=needs_chmod)
            except FileExistsError:
                disk.delete(slot)  # An earlier attempt at this step got this far and then failed.
                hashes, is_complete = _stage(step, slot, needs_chmod=needs_chmod)
            inode = 0 if rename.old == NOTHING else os.lstat(slot).st_ino
            backup = rename.backup or not is_complete
            return rename._replace(new=compute_fingerprint(hashes), inode=inode, backup=backup)

        return map_on_all_cores(stage_step, range(len(renames)), "Writing")

    def _stage_history_entry(self, renames: Sequence[Rename]) -> StagedEntry | None:
        if self._outcomes is None:
            return None
        steps = [step for step in self._steps if not isinstance(step, Restore)]
        slots = [self._workspace.get_slots(rename.work, number)[0] for number, rename in enumerate(renames)]
        entry_slot = self._workspace.get_slots(0, len(renames))[0]
        return Recorder(self._project, steps, renames, slots).stage_entry(entry_slot, self._outcomes)

    def _find_changed_places(self, renames: Sequence[Rename]) -> dict[Path, str]:
        # Cached, so that a new folder is checked once and not for each of a thousand new skills in it.
        exists = cache(os.path.lexists)
        changed = {}
        # A path that an earlier step changes is not compared again, since a later step expects that step's result.
        handled: set[str] = set()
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

    def _make_relative(self, path: Path) -> str:
        whole = str(path)
        relative = whole.removeprefix(self._root).replace(os.sep, "/")
        if whole.startswith(self._root):
            with suppress(ValueError):
                return self._project.parse_link_path(relative)
        raise SkillkitError(
            f"{path} is outside the project, or in a part of it that skillkit doesn't change", "change it by hand"
        )


def _stage(step: Put | Restore, slot: str, *, needs_chmod: bool) -> tuple[dict[str, str], bool]:
    """Write a step's new content into its staging slot.

    Return its hashes, and whether all the paths in `step.carry` could be carried over from the old folder.

    `needs_chmod` says that the umask would take bits from a new file's mode.
    """
    if isinstance(step, Restore):
        _write_earlier_content(step, slot)
        return read_hashes(slot, skip=step.seen.caches), True
    content = step.content
    if isinstance(content, str):
        symlinks.create(slot, content, is_folder=True)
        return read_hashes(slot), True
    if isinstance(content, File):
        disk.write_file(slot, content, mode=disk.choose_mode(step.path, content), durable=True)
        return {"": content.sha256}, True
    if step.carry_from is None:
        _write_new_folder(step, content, slot, needs_chmod)
        return list_hashes(content), True
    is_complete = _write_replacement(step, content, str(step.carry_from), slot)
    return list_hashes(content) | _read_carried_hashes(step, content, slot), is_complete


def _write_new_folder(step: Put, tree: Tree, slot: str, needs_chmod: bool) -> None:
    os.mkdir(slot)
    for folder in sorted(paths.list_parent_folders(tree)):
        os.mkdir(f"{slot}/{folder}")
    for path, file in tree.items():
        disk.write_file(_join_staged(slot, path), file, mode=file.mode if needs_chmod else None, durable=step.durable)


def _write_replacement(step: Put, tree: Tree, original: str, slot: str) -> bool:
    """Stage the replacement of the folder `original`.

    Return whether all the paths in `step.carry` could be carried over from it.

    Files and folders take their permissions from `original`, so that a private one stays private.
    """
    _make_folders(["", *sorted(paths.list_parent_folders(tree))], original, slot)
    for path, file in tree.items():
        mode = disk.choose_mode(f"{original}/{path}", file, keep_exec_bits=path in step.same_mode)
        disk.write_file(_join_staged(slot, path), file, mode=mode, durable=step.durable)
    _make_folders(sorted(paths.list_parent_folders(step.carry) - paths.list_parent_folders(tree)), original, slot)
    left_behind = [path for path in step.carry if not _carry_unless_taken(step, path, f"{original}/{path}", slot)]
    return not left_behind


def _make_folders(folders: Iterable[str], original: str, slot: str) -> None:
    for folder in folders:
        # A new file may have taken the folder's name, which `_carry_unless_taken` then reports.
        with suppress(FileExistsError, NotADirectoryError):
            os.mkdir(f"{slot}/{folder}")
            if HAS_EXEC_BITS and os.path.isdir(f"{original}/{folder}"):
                os.chmod(f"{slot}/{folder}", stat.S_IMODE(os.stat(f"{original}/{folder}").st_mode) | stat.S_IRWXU)


def _carry_unless_taken(step: Put, path: str, source: str, slot: str) -> bool:
    """Carry one path over from the old folder into the staged one.

    Return False if new content is in the way, in which case the old folder needs a backup.
    """
    destination = _join_staged(slot, path)
    if os.path.lexists(destination):
        return disk.is_folder(source) and not os.listdir(source)
    try:
        if step.symlinks and path in step.symlinks:
            symlinks.create(destination, step.symlinks[path], is_folder=os.path.isdir(source))
        else:
            _carry(source, destination)
    except NotADirectoryError:
        return False
    return True


def _carry(source: str, destination: str) -> None:
    try:
        disk.duplicate(source, destination)
    except (PermissionError, FileNotFoundError):
        if find_reason_by_name(os.path.basename(source)) is not Reason.CACHE:
            raise
        disk.delete(destination)  # A cache that is another user's, or is being cleared, will be made again.


def _read_carried_hashes(step: Put, tree: Tree, slot: str) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for path in step.carry:
        if path in tree or path in step.seen.caches:
            continue
        if path in step.seen.hashes:
            hashes[path] = step.seen.hashes[path]
        else:
            hashes |= read_hashes(_join_staged(slot, path), path)
    return hashes


def _write_earlier_content(step: Restore, slot: str) -> None:
    for path, node in sorted(step.nodes.items()):  # Sorting puts each folder before what is in it.
        destination = _join_staged(slot, path)
        if node.kind is DiskNodeKind.FOLDER:
            os.mkdir(destination)
            if HAS_EXEC_BITS:
                os.chmod(destination, node.mode | stat.S_IRWXU)
        elif node.kind is DiskNodeKind.SYMLINK:
            target = node.identity.removeprefix(SYMLINK_TO)
            leads_to_file = os.path.isfile((step.path / path).parent / target)
            symlinks.create(destination, target, is_folder=not leads_to_file)
        else:
            saved = step.saved_files / node.identity
            file = File(node.identity, saved.stat().st_size, bool(node.mode & stat.S_IXUSR), Extent(str(saved)))
            disk.write_file(destination, file, mode=node.mode, durable=True)
    for path, source in step.carry.items():
        _carry(str(source), _join_staged(slot, path))


def _list_inner_paths(step: Step | Restore) -> set[str] | None:
    """Return the paths inside the folder that a step writes, or None if the step doesn't write a folder."""
    if isinstance(step, Put) and isinstance(step.content, Tree):
        return {*step.content, *step.carry}
    if isinstance(step, Restore) and "" in step.nodes and step.nodes[""].kind is DiskNodeKind.FOLDER:
        return {*step.nodes, *step.carry}
    return None


def _reveal_skill_md(inner_paths: Iterable[str], slot: str) -> None:
    """Rename each staged SKILL.md from its temporary name, just before its folder is moved into the project."""
    for path in inner_paths:
        if _is_skill_md(path):
            disk.rename(_join_staged(slot, path), f"{slot}/{path}")


def _is_skill_md(path: str) -> bool:
    return path.rpartition("/")[2] == SKILL_MD


def _join_staged(slot: str, path: str) -> str:
    """Return where a file is written inside its staging folder `slot`. An empty path gives `slot` itself."""
    return paths.join(slot, path.removesuffix(SKILL_MD) + STAGED_SKILL_MD if _is_skill_md(path) else path)
