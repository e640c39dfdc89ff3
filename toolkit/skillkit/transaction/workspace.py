"""The folders in which a transaction stages new content and temporarily keeps the old.

A rename can't cross from one mount to another. So besides `.skillkit/local/work/`, each other mount that the
transaction touches gets a work folder at its top. The first folder lists the others, for recovery to find.
"""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from skillkit.base import disk, jsonfile, paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.jsonfile import expect
from skillkit.project.project import Project

FORMAT_VERSION = 1

_PREFIX = ".skillkit-work-"
_NAME = re.compile(rf"(.*/)?{re.escape(_PREFIX)}[0-9a-f]{{8}}")
# On another mount, files are staged in a subfolder with this name, which the search for skills never enters.
# Otherwise, if that mount is a skills folder, the staged skills would be found as real ones.
_UNSEARCHED = ".skillkit"


class Workspace:
    """The work folders of one transaction.

    `folders` has their absolute paths, and the first is the project's own work folder. `mounts.json` and the `parent`
    of `choose_folder` use paths that are relative to the project's root.
    """

    def __init__(self, project: Project) -> None:
        self.root = os.path.join(project.root, "")
        self.folders = [str(project.work_dir)]
        self.hint = f"move what you need out of {project.show(project.work_dir)}, then delete that folder"
        self._project = project
        self._list_path = project.work_dir / "mounts.json"
        self._on_other_mounts: list[str] = []
        self._numbers: dict[str, int] = {}

    def create(self) -> None:
        os.mkdir(self.folders[0])

    def load(self) -> None:
        """Find the work folders that an earlier command made."""
        data = self._project.read(self._list_path)
        if data is None:
            return
        with jsonfile.read_versioned(
            data, self._project.show(self._list_path), version=FORMAT_VERSION, hint=self.hint
        ) as raw:
            for folder in map(self._project.parse_link_path, expect(raw.get("folders"), list, "folders")):
                if not _NAME.fullmatch(folder):
                    raise ValueError(f"{folder!r} is not a work folder")
                self._remember(folder)

    def get_slots(self, folder_number: int, rename_number: int) -> tuple[str, str]:
        """Return where a rename's new content and its old content are kept."""
        stem = f"{self.folders[folder_number]}/{rename_number}"
        return stem + ".new", stem + ".old"

    def choose_folder(self, parent: str) -> int:
        """Return the number of a work folder on the same mount as `parent`, since a rename can't cross mounts."""
        if parent not in self._numbers:
            self._numbers[parent] = self._find_or_add_folder(parent)
        return self._numbers[parent]

    def clear(self) -> list[str]:
        """Delete the work folders. Return a warning for each that can't be deleted; later commands work anyway."""
        undeleted = [self.root + folder for folder in self._on_other_mounts if not _try_to_delete(self.root + folder)]
        if not _try_to_delete(self.folders[0]):
            aside = f"{self._project.local_dir}/undeletable-{os.urandom(4).hex()}"
            disk.rename(self.folders[0], aside)
            undeleted.append(aside)
        return [
            f"{self._project.show(Path(folder))} holds old files that can't be deleted; "
            "ask their owner to delete the folder"
            for folder in undeleted
            if not disk.delete_what_can_be(folder)
        ]

    def _find_or_add_folder(self, parent: str) -> int:
        way_up = [parent, *paths.list_parents(parent), ""]
        existing = [folder for folder in way_up if os.path.isdir(self.root + folder)]
        nearest = self.root + existing[0]
        for number, work in enumerate(self.folders):
            if disk.is_same_mount(work, nearest):
                return number
        top = next(folder for folder in reversed(existing) if disk.is_same_mount(self.root + folder, nearest))
        if parent.startswith("../"):
            # The path is outside the home folder. There, the user can rarely write to a mount's top folder.
            top = existing[0]
        self._add_folder(paths.join(top, _PREFIX + os.urandom(4).hex()))
        return len(self.folders) - 1

    def _add_folder(self, folder: str) -> None:
        # The folder is listed before it exists, so that recovery can find it whenever a crash happens.
        self._remember(folder)
        with disk.open_replacement(self._list_path) as stream:
            jsonfile.write_compact({"version": FORMAT_VERSION, "folders": self._on_other_mounts}, stream)
        os.makedirs(self.folders[-1])
        Path(self.root + folder, ".gitignore").write_bytes(b"*\n")

    def _remember(self, folder: str) -> None:
        self._on_other_mounts.append(folder)
        self.folders.append(f"{self.root}{folder}/{_UNSEARCHED}")


def _try_to_delete(folder: str) -> bool:
    try:
        disk.delete(folder)
    except OSError:
        return False
    return True


def require_no_mounts(project: Project, displaced: Iterable[Path]) -> None:
    """Raise if a path that is about to be replaced or deleted has a mount in it, such as a dev container's volume.

    The mount would move along with the old folder, and deleting that folder would then empty the volume.
    """
    mount_in = {str(place): mount for mount in _list_writable_mounts() for place in (mount, *mount.parents)}
    real = cache(os.path.realpath)
    for path in displaced:
        folder, name = os.path.split(path)
        if mount := mount_in.get(os.path.join(real(folder), name)):
            message = f"{project.show(mount)} is a mount, which can't be replaced or removed, so nothing was written"
            hint = "unmount it first, or run the command where it is not mounted, such as outside the container"
            raise SkillkitError(message, hint, code=ErrorCode.FILE_SYSTEM)


def _list_writable_mounts() -> list[Path]:
    """Return the mount points that can be written to, and so could be emptied by mistake.

    The result is empty on systems other than Linux.
    """
    try:
        rows = [line.split(b" ") for line in Path("/proc/self/mounts").read_bytes().splitlines()]
    except OSError:
        return []
    # Of several mounts at one place, the last is the one that is seen.
    options_at = {row[1]: row[3] for row in rows}
    return [_unescape_path(place) for place, options in options_at.items() if options.startswith(b"rw")]


def _unescape_path(place: bytes) -> Path:
    """Decode a path from the kernel's list, which writes a space as a backslash and three octal digits."""
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), place)))
