"""Refusing to replace a folder that has a mount in it, as a dev container's volume for `node_modules` is.

The mount would move along with the old folder, and deleting that folder would then empty the volume.
"""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.project.project import Project
from skillkit.transaction.plan import Move, Step


def require_no_mounts(project: Project, steps: Sequence[Step]) -> None:
    mount_in = {str(place): mount for mount in _writable_mounts() for place in (mount, *mount.parents)}
    real = cache(os.path.realpath)
    for step in steps:
        folder, name = os.path.split(step.path)
        if not isinstance(step, Move) and (mount := mount_in.get(os.path.join(real(folder), name))):
            message = f"{project.show(mount)} is a mount, which can't be replaced or removed, so nothing was written"
            hint = "unmount it first, or run the command where it is not mounted, such as outside the container"
            raise SkillkitError(message, hint, code=ErrorCode.FILE_SYSTEM)


def _writable_mounts() -> list[Path]:
    """Only Linux has this list. A read-only mount can't be emptied."""
    try:
        rows = [line.split(b" ") for line in Path("/proc/self/mounts").read_bytes().splitlines()]
    except OSError:
        return []
    # Of several mounts at one place, the last is the one that is seen.
    options_at = {row[1]: row[3] for row in rows}
    return [_unescaped(place) for place, options in options_at.items() if options.startswith(b"rw")]


def _unescaped(place: bytes) -> Path:
    """The kernel writes a space as a backslash and three octal digits."""
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), place)))
