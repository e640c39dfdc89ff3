"""Finding the other programs that skillkit runs."""

import os
import sys
from pathlib import Path


def find_program(name: str) -> Path | None:
    """Return the absolute path of a program, or None. `name` is either a path or a bare name to look up on PATH.

    Unlike `shutil.which`, this never looks for a bare name in the current folder, which may be untrusted.
    """
    suffixes = os.environ.get("PATHEXT", ".EXE;.CMD").split(";") if sys.platform == "win32" else [""]
    if os.path.splitext(name)[1].upper() in map(str.upper, suffixes):
        suffixes = [""]
    folders = [os.getcwd()] if os.path.dirname(name) else os.get_exec_path()
    places = (Path(folder, name + suffix) for folder in folders for suffix in suffixes)
    programs = (path for path in places if path.is_absolute() and os.path.isfile(path) and os.access(path, os.X_OK))
    return next(programs, None)
