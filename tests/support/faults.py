"""Running a command in a child process that fails, or dies, at its Nth change to the file system."""

import errno
import os
import signal
import sys
import traceback
import warnings

from skillkit.base import disk

NOT_REACHED = 99
_CRASHED = 98
_CHANGES = {
    "os.rename",
    "os.mkdir",
    "os.remove",
    "os.rmdir",
    "os.symlink",
    "os.link",
    "os.chmod",
    "os.write",
    "os.fsync",
    "exchange",
}


def fail():
    raise OSError(errno.EIO, os.strerror(errno.EIO))


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def run_with_fault(project, arguments, step, fault):
    """The command's exit code, negative for a signal, or `NOT_REACHED` if it had fewer steps."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # About forking with threads.
        pid = os.fork()
    if pid:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    code = _CRASHED
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        remaining = _inject(str(project.root), step, fault)
        result = project.run(*arguments, code=None).code
        code = NOT_REACHED if remaining[0] >= 0 else result
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def _inject(root, step, fault):
    """Python's audit events announce every such call, whichever library makes it, but for the three wrapped here."""
    remaining, opened = [step], [False]

    def on_event(event, details):
        is_opening = event == "open" and not isinstance(details[0], int) and details[2] & (os.O_WRONLY | os.O_RDWR)
        if not (is_opening or event in _CHANGES):
            return
        is_ours = opened[0] if isinstance(details[0], int) else any(root in str(each) for each in details[:2])
        opened[0] = is_ours if is_opening else opened[0]
        if is_ours:
            remaining[0] -= 1
            if remaining[0] == -1:
                fault()

    def announced(event, call):
        def wrapper(*arguments):
            sys.audit(event, *arguments)
            return call(*arguments)

        return wrapper

    os.write, os.fsync = announced("os.write", os.write), announced("os.fsync", os.fsync)
    disk.exchange = announced("exchange", disk.exchange)
    sys.addaudithook(on_event)
    return remaining
