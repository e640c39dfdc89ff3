"""The history that `undo` works from: one entry for each undoable transaction, in `.skillkit/local/history/`.

An entry is a folder. Its `entry.json` lists each path that the transaction changed, as it was before and after, and its
`files/` holds the content that was overwritten or deleted, named by hash. A file that was left alone is not listed, and
a file that was only moved is not stored. The entry is staged and renamed into place by the transaction that it
describes, so after a crash either both happened or neither did.
"""

import enum
import os
import re
import stat
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillkit.base import disk, jsonfile, paths
from skillkit.base.frozen import frozen
from skillkit.base.limits import MIB
from skillkit.base.progress import running_command
from skillkit.base.symlinks import is_link_status
from skillkit.base.tree import HAS_EXEC_BITS, File, Tree
from skillkit.project.project import Project
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import Reason, find_reason_by_name
from skillkit.transaction.journal import Rename
from skillkit.transaction.plan import Outcome, Put, Step
from skillkit.transaction.seen import STAGED_SKILL_MD, SYMLINK_TO, UNREADABLE, read_fingerprint, read_hashes

FORMAT_VERSION = 1
MOST_ENTRIES = 50
MOST_BYTES = 256 * MIB

HISTORY_FOLDER = ".skillkit/local/history"
ENTRY_FILE = "entry.json"
SAVED_FILES = "files"

# An entry's name is its number and its size in bytes, so that keeping the history within bounds opens no entry.
_ENTRY_NAME = re.compile(r"([0-9]+)-([0-9]+)")


class DiskNodeKind(enum.StrEnum):
    FILE = "file"
    FOLDER = "folder"
    SYMLINK = "symlink"
    CACHE = "cache"  # Such as `node_modules`. What is inside is neither listed nor compared.
    OTHER = "other"  # A pipe, a device, or something that can't be read. It can't be saved.


class DiskNode(NamedTuple):
    """What is at one path. `identity` is what `read_hashes` gives for the path, and is empty for a folder or cache."""

    kind: DiskNodeKind
    mode: int = 0
    identity: str = ""


# The nodes at and below one path, by their paths from the project's root.
Listing = dict[str, DiskNode]


class RecordedChange(NamedTuple):
    """The nodes that a transaction changed at and below one path, as they were `before` and `after` it.

    A path that is missing from one of the two listings did not exist at that time.
    """

    before: Listing
    after: Listing


class StoredEntry(NamedTuple):
    number: int
    size: int
    folder: Path


@frozen
class StagedEntry:
    """An entry of the history that is ready to be renamed into place.

    `removes_or_overwrites` is True if the transaction removes or overwrites more than skillkit's lock and records.
    """

    rename: Rename
    removes_or_overwrites: bool


def is_same_node(first: DiskNode | None, second: DiskNode | None) -> bool:
    """Return whether two nodes have the same kind, content and exec bit. None stands for a path that doesn't exist."""
    if first is None or second is None:
        return first is second
    has_other_exec_bit = HAS_EXEC_BITS and first.kind is DiskNodeKind.FILE and (first.mode ^ second.mode) & stat.S_IXUSR
    return first.kind is second.kind and first.identity == second.identity and not has_other_exec_bit


def read_listing(disk_path: str, path: str, known_hashes: Mapping[str, str], *, enter_caches: bool = False) -> Listing:
    """Return a node for each file and folder at or below `disk_path`.

    The keys are their paths, with `path` in place of `disk_path`.

    A file in `known_hashes` is not read again. A cache, such as `__pycache__`, is a single node unless `enter_caches`
    is set.
    """
    try:
        status = os.lstat(disk_path)
        mode = stat.S_IMODE(status.st_mode)
        if is_link_status(status):
            return {path: DiskNode(DiskNodeKind.SYMLINK, 0, SYMLINK_TO + os.readlink(disk_path))}
        if not stat.S_ISDIR(status.st_mode):
            identity = known_hashes.get(path) or read_hashes(disk_path).get("", UNREADABLE)
            kind = DiskNodeKind.FILE if stat.S_ISREG(status.st_mode) and identity != UNREADABLE else DiskNodeKind.OTHER
            return {path: DiskNode(kind, mode, identity)}
        names = os.listdir(disk_path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except PermissionError:
        return {path: DiskNode(DiskNodeKind.OTHER, 0, UNREADABLE)}
    listing = {path: DiskNode(DiskNodeKind.FOLDER, mode)}
    for name in names:
        inner = f"{path}/{SKILL_MD if name == STAGED_SKILL_MD else name}"
        if not enter_caches and find_reason_by_name(name) is Reason.CACHE:
            listing[inner] = DiskNode(DiskNodeKind.CACHE)
        else:
            listing |= read_listing(f"{disk_path}/{name}", inner, known_hashes, enter_caches=enter_caches)
    return listing


def list_entries(project: Project) -> list[StoredEntry]:
    """Return the entries of the history, newest first."""
    folder = project.root / HISTORY_FOLDER
    names = os.listdir(folder) if folder.is_dir() else []
    matches = filter(None, map(_ENTRY_NAME.fullmatch, names))
    return sorted((StoredEntry(int(match[1]), int(match[2]), folder / match[0]) for match in matches), reverse=True)


def drop_oldest_entries(project: Project) -> None:
    """Drop the oldest entries of the history if it is over its limits.

    They are moved into the work folder, which is about to be deleted.

    The newest entry always stays, whatever its size. If an entry can't be moved now, the next command tries again.
    """
    with suppress(OSError):
        total_size, dropped = 0, []
        for position, entry in enumerate(list_entries(project)):
            total_size += entry.size
            if position > 0 and (position >= MOST_ENTRIES or total_size > MOST_BYTES):
                dropped.append(entry.folder)
        for folder in reversed(dropped):  # The oldest goes first, so that an interruption leaves no gap.
            disk.rename(folder, project.work_dir / folder.name)


def is_local_state(path: str) -> bool:
    """Return whether a path is one of skillkit's own files about this checkout, which hold none of the user's work."""
    return path.startswith(".skillkit/local/")


class Recorder:
    """Works out what a transaction is about to change, and stages the history's entry for it.

    It is used after the steps have been staged and before the first rename, when both the old and the new content can
    be read.
    """

    def __init__(
        self, project: Project, steps: Sequence[Step], renames: Sequence[Rename], slots: Sequence[str]
    ) -> None:
        self._project = project
        self._root = os.path.join(project.root, "")
        self._touched = {rename.path for rename in renames} | {rename.source for rename in renames if rename.source}
        self._old_hashes: dict[str, str] = {}
        # A place is a path that a step touches, and that is not inside another such path.
        self._places: dict[str, RecordedChange] = {}
        self._moved_places: list[tuple[str, str]] = []

        for step, rename in zip(steps, renames, strict=True):
            for inner, file_hash in step.seen.hashes.items():
                self._old_hashes.setdefault(paths.join(rename.source or rename.path, inner), file_hash)
        for step, rename, slot in zip(steps, renames, slots, strict=True):
            self._simulate(step, rename, slot)
        self._changes = {place: _keep_differences(change) for place, change in self._places.items()}
        self._moved = self._find_moved_files()

    def stage_entry(self, slot: str, outcomes: Sequence[Outcome]) -> StagedEntry | None:
        """Write the history's entry into the staging folder `slot`.

        Return None, and write nothing, if the transaction changes nothing outside `.skillkit/local/`.
        """
        changes = {place: change for place, change in self._changes.items() if change.before or change.after}
        if all(map(is_local_state, changes)):
            return None
        os.mkdir(slot)
        size = self._save_old_files(f"{slot}/{SAVED_FILES}")
        command = running_command.get()
        document = {
            "version": FORMAT_VERSION,
            "command": command.name if command else None,
            "time": int(time.time()),
            "skills": [{"id": each.id, "action": each.action, "path": each.path} for each in outcomes],
            "changes": {place: change._asdict() for place, change in changes.items()},
            "moved": self._moved,
            "new-folders": sorted(
                folder for folder in paths.list_parent_folders(self._places) if not os.path.lexists(self._root + folder)
            ),
        }
        with disk.open_replacement(f"{slot}/{ENTRY_FILE}") as stream:
            jsonfile.write_compact(document, stream)
            size += stream.tell()
        number = max((entry.number for entry in list_entries(self._project)), default=0) + 1
        fingerprint = read_fingerprint(slot, skip=[SAVED_FILES])
        rename = Rename(f"{HISTORY_FOLDER}/{number:06}-{size}", new=fingerprint, caches=[SAVED_FILES])

        lock = paths.make_relative(self._project.lock_path, self._project.root)
        displaced = (place for place, change in changes.items() if change.before)
        return StagedEntry(rename, any(place != lock and not place.startswith(".skillkit/") for place in displaced))

    def _simulate(self, step: Step, rename: Rename, slot: str) -> None:
        """Apply a step to the listings of what will be on disk after the transaction, without touching the disk."""
        arriving: Listing = {}
        if rename.source:
            leaving = self._take_out(rename.source)
            arriving = {rename.path + path.removeprefix(rename.source): node for path, node in leaving.items()}
            self._moved_places.append((rename.source, rename.path))
            if self._find_place(rename.path) == rename.path:
                # The destination is free. A disk that ignores case would show the source there, so it is not read.
                self._places.setdefault(rename.path, RecordedChange({}, {}))
        elif isinstance(step, Put):
            arriving = _list_staged_content(step, rename.path, slot)
            if step.carry_from and step.carry_from != step.path:
                self._moved_places.append((paths.make_relative(step.carry_from, self._project.root), rename.path))
        self._take_out(rename.path)
        place = self._find_place(rename.path)
        after = self._places[place].after
        if arriving and place != rename.path:
            parents = (folder for folder in paths.list_parents(rename.path) if paths.is_within(folder, place))
            after.update({folder: DiskNode(DiskNodeKind.FOLDER, 0o755) for folder in parents if folder not in after})
        after.update(arriving)

    def _find_place(self, path: str) -> str:
        """Return the outermost folder above `path` that a step touches, or else `path` itself."""
        place = path
        for folder in paths.list_parents(path):
            if folder in self._touched:
                place = folder
        return place

    def _take_out(self, path: str) -> Listing:
        """Remove the nodes at and below `path` from the simulated state after the transaction, and return them."""
        place = self._find_place(path)
        if place not in self._places:
            listing = read_listing(self._root + place, place, self._old_hashes)
            self._places[place] = RecordedChange(listing, dict(listing))
        after = self._places[place].after
        return {inner: after.pop(inner) for inner in list(after) if paths.is_within(inner, path)}

    def _find_moved_files(self) -> dict[str, str]:
        """Map the old path to the new path, for each file that is moved without being changed.

        A cache folder, such as `__pycache__`, counts as one file.
        """
        moved, unchanged = {}, RecordedChange({}, {})
        for source, destination in self._moved_places:
            before = self._changes.get(self._find_place(source), unchanged).before
            after = self._changes[self._find_place(destination)].after
            for path, node in before.items():
                new_path = destination + path.removeprefix(source)
                can_move = node.kind not in (DiskNodeKind.FOLDER, DiskNodeKind.SYMLINK)
                if can_move and paths.is_within(path, source) and is_same_node(node, after.get(new_path)):
                    moved[path] = new_path
        return moved

    def _save_old_files(self, folder: str) -> int:
        """Save each file that will be overwritten or deleted, and return their total size.

        A cache folder that will be lost is saved too, so this adds what is inside it to the `before` listing.
        """
        sources: dict[str, str] = {}
        for before, _ in self._changes.values():
            for path, node in list(before.items()):
                if node.kind is DiskNodeKind.CACHE and path not in self._moved:
                    before |= read_listing(self._root + path, path, self._old_hashes, enter_caches=True)
            for path, node in before.items():
                if node.kind is DiskNodeKind.FILE and path not in self._moved:
                    sources[node.identity] = self._root + path
        if sources:
            os.mkdir(folder, stat.S_IRWXU)  # A file may have been private only because its folder was.
        return sum(_save_file(source, f"{folder}/{file_hash}") for file_hash, source in sources.items())


def _list_staged_content(step: Put, path: str, slot: str) -> Listing:
    content = step.content
    if isinstance(content, str):
        return read_listing(slot, path, {})
    if isinstance(content, File):
        return read_listing(slot, path, {path: content.sha256})
    if step.carry_from is None:
        return _list_tree(content, path)  # This saves reading the disk again for each skill of a large install.
    hashes = {f"{path}/{inner}": file_hash for inner, file_hash in step.seen.hashes.items()}
    hashes |= {f"{path}/{inner}": file.sha256 for inner, file in content.items()}
    return read_listing(slot, path, hashes)


def _list_tree(tree: Tree, path: str) -> Listing:
    folders = [path, *(f"{path}/{folder}" for folder in paths.list_parent_folders(tree))]
    files = {f"{path}/{inner}": DiskNode(DiskNodeKind.FILE, file.mode, file.sha256) for inner, file in tree.items()}
    return dict.fromkeys(folders, DiskNode(DiskNodeKind.FOLDER, 0o755)) | files


def _keep_differences(change: RecordedChange) -> RecordedChange:
    before, after = change
    if not (before and after):
        return change
    return RecordedChange(
        {path: node for path, node in before.items() if not is_same_node(node, after.get(path))},
        {path: node for path, node in after.items() if not is_same_node(node, before.get(path))},
    )


def _save_file(source: str, destination: str) -> int:
    """Save a file that is about to leave the project, and return its size.

    A hard link costs no space or time. But if the file has another hard link that stays in use, an edit under that name
    would change the saved content too, so then it is copied.
    """
    status = os.lstat(source)
    if status.st_nlink == 1:
        disk.duplicate(source, destination)
    else:
        import shutil

        shutil.copyfile(source, destination)
    return status.st_size
