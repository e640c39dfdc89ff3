"""Finding the other programs that skillkit runs."""

import os
import sys
from pathlib import Path


def find_program(name: str) -> Path | None:
    """Return the path of a program on PATH, or None.

    Unlike `shutil.which`, this never looks in the current folder, which may be untrusted.
    """
    suffixes = os.environ.get("PATHEXT", ".EXE;.CMD").split(";") if sys.platform == "win32" else [""]
    places = (Path(folder, name + suffix) for folder in os.get_exec_path() for suffix in suffixes)
    programs = (path for path in places if path.is_absolute() and os.path.isfile(path) and os.access(path, os.X_OK))
    return next(programs, None)
