"""Commands that are printed for the user to paste."""

import os
import re
import shlex
from collections.abc import Iterable

_PLAIN_ON_WINDOWS = r"[\w.:/\\-][\w.:/\\@+-]*"


def format_command_line(arguments: Iterable[str]) -> str:
    """Return the arguments, quoted for this system's shell."""
    if os.name != "nt":
        return shlex.join(arguments)
    # Double quotes are the only kind that both cmd.exe and PowerShell know.
    return " ".join(each if re.fullmatch(_PLAIN_ON_WINDOWS, each) else f'"{each}"' for each in arguments)
