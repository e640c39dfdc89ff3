"""The folders in which a transaction stages new content and parks the old.

A rename can't cross from one mount to another. So besides `.skillkit/local/work/`, each other mount that the
transaction touches gets a work folder at its top. The first folder lists the others, for recovery to find.
"""

import os
import re
from pathlib import Path

from skillkit.base import disk, jsonfile, paths
from skillkit.base.jsonfile import expect
from skillkit.project.project import Project

FORMAT_VERSION = 1

_PREFIX = ".skillkit-work-"
_NAME = re.compile(rf"(.*/)?{re.escape(_PREFIX)}[0-9a-f]{{8}}")
# The mount may be a skills folder, and the search for skills never enters a folder of this name.
_UNSEARCHED = ".skillkit"


class Workspace:
    """`folders[0]` is the project's own work folder. Other paths are relative to the project's root."""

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
        with jsonfile.reading(data, self._project.show(self._list_path), version=FORMAT_VERSION, hint=self.hint) as raw:
            for folder in map(self._project.safe_place, expect(raw.get("folders"), list, "folders")):
                if not _NAME.fullmatch(folder):
                    raise ValueError(f"{folder!r} is not a work folder")
                self._remember(folder)

    def number_for(self, parent: str) -> int:
        """The number of the work folder from which things can be renamed into `parent`."""
        if parent not in self._numbers:
            self._numbers[parent] = self._find_number(parent)
        return self._numbers[parent]

    def clear(self) -> list[str]:
        """Delete the work folders. Returns a warning for each that can't be deleted, which blocks nothing."""
        leftovers = [self.root + folder for folder in self._on_other_mounts if not _delete(self.root + folder)]
        if not _delete(self.folders[0]):
            aside = f"{self._project.local_dir}/leftover-{os.urandom(4).hex()}"
            disk.rename(self.folders[0], aside)
            leftovers.append(aside)
        return [
            f"{self._project.show(Path(folder))} holds old files that can't be deleted; their owner can delete it"
            for folder in leftovers
            if not disk.delete_what_can_be(folder)
        ]

    def _find_number(self, parent: str) -> int:
        way_up = [parent, *paths.parents(parent), ""]
        existing = [folder for folder in way_up if os.path.isdir(self.root + folder)]
        nearest = self.root + existing[0]
        for number, work in enumerate(self.folders):
            if disk.is_same_mount(work, nearest):
                return number
        top = next(folder for folder in reversed(existing) if disk.is_same_mount(self.root + folder, nearest))
        if parent.startswith("../"):
            top = existing[0]  # Above the home folder, the top of a mount is rarely the user's to write in.
        self._add(paths.join(top, _PREFIX + os.urandom(4).hex()))
        return len(self.folders) - 1

    def _add(self, folder: str) -> None:
        # The folder is listed before it exists, so that no crash leaves one that nothing knows of.
        self._remember(folder)
        with disk.replacing(self._list_path) as stream:
            stream.write(jsonfile.compact({"version": FORMAT_VERSION, "folders": self._on_other_mounts}))
        os.makedirs(self.folders[-1])
        Path(self.root + folder, ".gitignore").write_bytes(b"*\n")

    def _remember(self, folder: str) -> None:
        self._on_other_mounts.append(folder)
        self.folders.append(f"{self.root}{folder}/{_UNSEARCHED}")


def _delete(folder: str) -> bool:
    try:
        disk.delete(folder)
    except OSError:
        return False
    return True
