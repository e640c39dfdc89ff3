"""Applying steps all together or not at all: stage, journal, rename."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from skillkit.base import disk, paths
from skillkit.base.errors import ErrorCode, SkillkitError, from_os_error
from skillkit.base.progress import notice, track
from skillkit.base.tree import HAS_EXEC_BITS, File, Tree
from skillkit.project.project import Project
from skillkit.skill.document import SKILL_MD
from skillkit.transaction.journal import STAGED_SKILL_MD, Journal, Rename, inside_project
from skillkit.transaction.plan import Delete, Move, Put, Step


def apply(project: Project, steps: Sequence[Step], since: int) -> list[str]:
    """Apply `steps` under the process lock, which was taken at `since`. Returns where backups were put."""
    journal = Journal(project)
    journal.work.mkdir()
    try:
        numbered = list(enumerate(steps))
        renames = [_stage(project, step, journal.slot(number, "new")) for number, step in track(numbered, "Writing")]
        journal.begin(renames, since)
        for number, step in numbered:
            if isinstance(step, Put) and isinstance(step.content, Tree):
                _restore_skill_md(journal.slot(number, "new"), step)
            journal.perform(number)
        journal.commit()
    except BaseException:
        with suppress(OSError):  # If undoing fails too, the journal is still there for the next command.
            journal.settle()
        for backup in journal.backups:
            notice(f"backed up to {backup}")
        raise
    try:
        journal.settle()
    except OSError as error:
        message = f"the change was made, but tidying up after it failed: {from_os_error(error)}"
        raise SkillkitError(
            message, "the next command finishes that, backups included", code=ErrorCode.FILE_SYSTEM
        ) from None
    return journal.backups


def _stage(project: Project, step: Step, slot: str) -> Rename:
    path = inside_project(project, step.path)
    if isinstance(step, Delete | Move):
        prune_to = paths.relative(step.prune_to, project.root).removesuffix(".") if step.prune_to else None
        if isinstance(step, Delete):
            return Rename(path, backup=step.backup, prune_to=prune_to)
        return Rename(path, source=inside_project(project, step.source), prune_to=prune_to)
    backup = step.backup
    if isinstance(step.content, str):
        os.symlink(step.content, slot, target_is_directory=True)
    elif isinstance(step.content, File):
        disk.write_file(slot, step.content, durable=True)
        if HAS_EXEC_BITS:
            os.chmod(slot, disk.mode_after(step.path, step.content))
    else:
        disk.write_tree(slot, Tree({_staged(p): file for p, file in step.content.items()}), durable=step.durable)
        backup |= not _carry(step, slot)
    return Rename(path, os.lstat(slot).st_ino, backup=backup)


def _carry(step: Put, slot: str) -> bool:
    """Take files along into the staged folder. False if new content is in the way of one, which then needs a backup."""
    complete = True
    for path in step.carry:
        source, destination = Path(step.carry_from or step.path, path), Path(slot, _staged(path))
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(destination) or (isinstance(step.content, Tree) and path in step.content):
                complete = complete and source.is_dir() and not any(source.iterdir())
            elif path in step.symlinks:
                os.symlink(step.symlinks[path], destination, target_is_directory=source.is_dir())
            else:
                disk.duplicate(source, destination)
        except (FileExistsError, NotADirectoryError):
            complete = False
    return complete


def _staged(path: str) -> str:
    return path.removesuffix(SKILL_MD) + STAGED_SKILL_MD if path.rpartition("/")[2] == SKILL_MD else path


def _restore_skill_md(slot: str, step: Put) -> None:
    """Give SKILL.md its real name, at the last moment before its folder goes into place."""
    assert isinstance(step.content, Tree)
    for path in {*step.content, *step.carry}:
        if _staged(path) != path:
            os.rename(f"{slot}/{_staged(path)}", f"{slot}/{path}")
