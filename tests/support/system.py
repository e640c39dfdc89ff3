"""What this system has. A test that needs one of these things says so with a marker, and is skipped without it."""

import ctypes
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
HAS_GIT = shutil.which("git") is not None


def _probe_the_disk():
    """Whether symlinks can be made, and whether names that differ in case are different files."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "name").touch()
        with suppress(OSError):
            Path(scratch, "link").symlink_to("name")
        # Wine reports success without making a link.
        return Path(scratch, "link").is_symlink(), not Path(scratch, "NAME").exists()


HAS_SYMLINKS, TELLS_CASE_APART = _probe_the_disk()

# Each marker, with whether its need is met here, and the need in words.
NEEDS = {
    "needs_git": (HAS_GIT, "git"),
    "needs_symlinks": (HAS_SYMLINKS, "symlinks"),
    "needs_posix_modes": (not IS_WINDOWS, "POSIX file modes"),
    "needs_posix": (not IS_WINDOWS, "POSIX signals, special files or a shell"),
    "needs_fork": (hasattr(os, "fork"), "fork"),
    "needs_pty": (not IS_WINDOWS, "a pseudo-terminal"),
    "needs_case_insensitive_disk": (not TELLS_CASE_APART, "a disk that ignores case"),
    "needs_linux": (sys.platform == "linux", "Linux"),
    "needs_real_system": (not IS_WINE, "something that Wine lacks"),
    "needs_windows": (IS_WINDOWS, "Windows"),
}
