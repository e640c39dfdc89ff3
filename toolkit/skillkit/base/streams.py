"""The standard streams, made to behave on Windows as they do elsewhere."""

import errno
import io
import os
import sys
from typing import TextIO


def is_terminal(stream: TextIO | None) -> bool:
    """Return whether a stream is a terminal. Use this in place of `isatty`, which on Windows is also true for NUL."""
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return True


def has_terminal() -> bool:
    """Return whether a person is there to answer a prompt from a program that skillkit starts."""
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def redirect_as_utf8() -> None:
    """Make redirected output use LF, and UTF-8 unless PYTHONIOENCODING names an encoding.

    Windows would use a legacy code page and CRLF.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not is_terminal(stream):
            encoding = stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8"
            stream.reconfigure(encoding=encoding, errors=stream.errors, newline="\n")


def is_closed_pipe(error: BaseException) -> bool:
    """Return whether the reader of the output has gone.

    Windows's C library reports that as EINVAL, with no other detail.
    """
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and error.winerror is None
    return isinstance(error, BrokenPipeError)
