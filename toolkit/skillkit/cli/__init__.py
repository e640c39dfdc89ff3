"""The command line: parsing, all printing, and the one error handler."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillkit.cli.session import Session


INTERRUPTED = 130

_ALLOCATIONS_PER_COLLECTION = 200_000


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # With ASCII, Python can't open a file whose name has other letters. The encoding is fixed at start-up, so
        # restart Python in UTF-8 mode.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Collect garbage rarely. A run is short and makes few cycles, and each collection walks every skill read.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    if sys.platform == "win32":
        _prepare_windows()
    sys.unraisablehook = _pass_on_interrupt
    try:
        code = run(sys.argv[1:])
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            # Only Python's own clean-up is left, in which a KeyboardInterrupt would be printed as a traceback.
            signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    except KeyboardInterrupt:
        code = INTERRUPTED
    _exit_quickly(code)


def _exit_quickly(code: int) -> None:
    """Run the exit handlers and end the process, without spending time on freeing every module and object.

    Python exits in its usual way if a non-daemon thread is still running, or if the output can't be written.
    """
    if all(thread.daemon or thread is threading.main_thread() for thread in threading.enumerate()):
        atexit._run_exitfuncs()
        with suppress(OSError, ValueError):
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(code)
    sys.exit(code)


def _pass_on_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Make a Ctrl-C that arrived during a finalizer interrupt the command. Python would print it and carry on.

    An exception can't leave this hook either, so a trace function raises it at the next call after the finalizer.
    """

    def interrupt(*_: object) -> None:
        raise KeyboardInterrupt

    if unraisable.exc_type is KeyboardInterrupt:
        sys.settrace(interrupt)
    else:
        sys.__unraisablehook__(unraisable)


def _prepare_windows() -> None:
    from skillkit.base.streams import redirect_as_utf8

    redirect_as_utf8()
    # Otherwise a git.exe in the current folder, which may be anybody's checkout, would come before the one on PATH.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    # These are imported only now, so that `main` has made garbage collection rare before click is loaded.
    from skillkit.cli.app import skillkit
    from skillkit.cli.session import Session

    session = Session(arguments)
    try:
        try:
            code = skillkit.main(list(arguments), "skillkit", standalone_mode=False, obj=session)
            sys.stdout.flush()
        finally:
            session.close()
    except (Exception, KeyboardInterrupt) as error:
        return _report(session, error)
    return code if isinstance(code, int) else 0


def _report(session: "Session", error: BaseException) -> int:
    import click

    from skillkit.base.errors import ErrorCode, SkillkitError, UsageError, from_os_error
    from skillkit.base.streams import is_closed_pipe
    from skillkit.cli.failures import print_failure

    if is_closed_pipe(error):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Otherwise the flush at exit would fail again.
        return 1
    if isinstance(error, click.exceptions.NoArgsIsHelpError) and not session.json:
        error.show()
        return UsageError.exit_code
    if isinstance(error, SkillkitError):
        failure = error
    elif isinstance(error, click.ClickException):
        context = error.ctx if isinstance(error, click.UsageError) else None
        is_bare = isinstance(error, click.exceptions.NoArgsIsHelpError)
        message = "no command was given" if is_bare else " ".join(error.format_message().split()).removesuffix(".")
        failure = UsageError(
            message[:1].lower() + message[1:], f"see `{context.command_path if context else 'skillkit'} --help`"
        )
    elif isinstance(error, click.Abort | KeyboardInterrupt):
        print_failure(
            session.console,
            SkillkitError("interrupted", "nothing is half-done; run it again", code=ErrorCode.INTERRUPTED),
        )
        return INTERRUPTED
    elif isinstance(error, OSError):
        failure = from_os_error(error)
    elif isinstance(error, UnicodeEncodeError) and sys.getfilesystemencoding() != "utf-8":
        message = f"this locale's encoding, {error.encoding}, can't represent {error.object}"
        hint = "set PYTHONUTF8=1 or choose a UTF-8 locale, and run the command again"
        failure = SkillkitError(message, hint, code=ErrorCode.FILE_SYSTEM)
    elif os.environ.get("SKILLKIT_DEBUG"):
        raise error
    else:
        hint = "this is a bug in skillkit; SKILLKIT_DEBUG=1 shows the traceback to report"
        failure = SkillkitError(f"unexpected {type(error).__name__}: {error}", hint, code=ErrorCode.INTERNAL)
    print_failure(session.console, failure)
    return failure.exit_code
