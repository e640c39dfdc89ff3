"""Writing a step's new content into its slot, where nothing reads it yet."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from skillkit.base import disk, paths, symlinks
from skillkit.base.tree import HAS_EXEC_BITS, File, Tree
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import Reason, reason_by_name
from skillkit.transaction.plan import Put
from skillkit.transaction.seen import STAGED_SKILL_MD, fingerprint_of, hashes_of, read_hashes

_NESTED_SKILL_MD = "/" + SKILL_MD


def stage(step: Put, slot: str, *, needs_chmod: bool) -> tuple[str, bool]:
    """Returns the staged content's fingerprint, and whether all that was to be carried along could be.

    `needs_chmod` tells that the umask would take bits from a new file's mode.
    """
    content = step.content
    if isinstance(content, str):
        symlinks.create(slot, content, is_folder=True)
        return fingerprint_of(read_hashes(slot)), True
    if isinstance(content, File):
        disk.write_file(slot, content, mode=disk.mode_after(step.path, content), durable=True)
        return fingerprint_of({"": content.sha256}), True
    if step.carry_from is None:
        _write_new_folder(step, content, slot, needs_chmod)
        return fingerprint_of(hashes_of(content)), True
    is_complete = _write_replacement(step, content, str(step.carry_from), slot)
    return fingerprint_of(hashes_of(content) | _carried_hashes(step, content, slot)), is_complete


def reveal_skill_md(step: Put, tree: Tree, slot: str) -> None:
    """Give SKILL.md its real name, at the last moment before its folder goes into place."""
    for path in {*tree, *step.carry}:
        if _is_skill_md(path):
            disk.rename(f"{slot}/{_staged(path)}", f"{slot}/{path}")


def _write_new_folder(step: Put, tree: Tree, slot: str, needs_chmod: bool) -> None:
    os.mkdir(slot)
    for folder in sorted(paths.folders_of(tree)):
        os.mkdir(f"{slot}/{folder}")
    for path, file in tree.items():
        disk.write_file(f"{slot}/{_staged(path)}", file, mode=file.mode if needs_chmod else None, durable=step.durable)


def _write_replacement(step: Put, tree: Tree, original: str, slot: str) -> bool:
    """No file or folder gets a more open mode than it has in `original`. False if something can't be carried along."""
    _make_folders(["", *sorted(paths.folders_of(tree))], original, slot)
    for path, file in tree.items():
        mode = disk.mode_after(f"{original}/{path}", file, keep_exec_bits=path in step.same_mode)
        disk.write_file(f"{slot}/{_staged(path)}", file, mode=mode, durable=step.durable)
    _make_folders(sorted(paths.folders_of(step.carry) - paths.folders_of(tree)), original, slot)
    left_behind = [path for path in step.carry if not _carry(step, path, f"{original}/{path}", slot)]
    return not left_behind


def _make_folders(folders: Iterable[str], original: str, slot: str) -> None:
    for folder in folders:
        # A new file may have taken the folder's name, which `_carry` then reports.
        with suppress(FileExistsError, NotADirectoryError):
            os.mkdir(f"{slot}/{folder}")
            if HAS_EXEC_BITS and os.path.isdir(f"{original}/{folder}"):
                os.chmod(f"{slot}/{folder}", stat.S_IMODE(os.stat(f"{original}/{folder}").st_mode) | stat.S_IRWXU)


def _carry(step: Put, path: str, source: str, slot: str) -> bool:
    """False if new content is in the way, so that the old folder needs a backup."""
    destination = f"{slot}/{_staged(path)}"
    if os.path.lexists(destination):
        return disk.is_folder(source) and not os.listdir(source)
    try:
        if step.symlinks and path in step.symlinks:
            symlinks.create(destination, step.symlinks[path], is_folder=os.path.isdir(source))
        else:
            disk.duplicate(source, destination)
    except NotADirectoryError:
        return False
    except (PermissionError, FileNotFoundError):
        if reason_by_name(path.rpartition("/")[2]) is not Reason.CACHE:
            raise
        disk.delete(destination)  # A cache that is another user's, or is being cleared, will be made again.
    return True


def _carried_hashes(step: Put, tree: Tree, slot: str) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for path in step.carry:
        if path in tree or path in step.seen.caches:
            continue
        if path in step.seen.hashes:
            hashes[path] = step.seen.hashes[path]
        else:
            hashes |= read_hashes(f"{slot}/{_staged(path)}", path)
    return hashes


def _is_skill_md(path: str) -> bool:
    return path == SKILL_MD or path.endswith(_NESTED_SKILL_MD)


def _staged(path: str) -> str:
    return path.removesuffix(SKILL_MD) + STAGED_SKILL_MD if _is_skill_md(path) else path
