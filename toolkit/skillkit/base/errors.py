"""Every failure that skillkit reports, each with its exit code."""

import errno
from collections.abc import Iterable


class SkillkitError(Exception):
    """Something was refused. `message` gives the cause and `hint` the next step."""

    exit_code = 1
    code = "refused"

    def __init__(self, message: str, hint: str, *, code: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint
        if code:
            self.code = code

    def __str__(self) -> str:
        return self.message


class LimitError(SkillkitError):
    """An input is past one of the limits in `skillkit.base.limits`."""

    code = "limit"


class UsageError(SkillkitError):
    """The arguments are wrong or incomplete."""

    exit_code = 2
    code = "usage"


class SourceError(SkillkitError):
    """A source is unreachable, or denied access."""

    exit_code = 3
    code = "unreachable"


class IntegrityError(SkillkitError):
    """Content is damaged, unsafe, or not what its digest or signature promises."""

    exit_code = 4
    code = "integrity"


def from_os_error(error: OSError) -> SkillkitError:
    """Word a failed system call for the user."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        hint = "free some disk space and run the command again"
    elif error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        hint = "check the permissions there and run the command again"
    elif error.errno == errno.EXDEV:
        hint = "keep the skills folder on the same file system as the project's .skillkit folder"
    else:
        hint = "correct the cause and run the command again"
    paths = " -> ".join(str(path) for path in (error.filename, error.filename2) if path)
    reason = error.strerror or str(error)
    return SkillkitError(f"{paths}: {reason}" if paths else reason, hint, code="file-system")


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that `word` is most likely a misspelling of."""
    import difflib

    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    """A hint that offers the closest known word, if one is close."""
    match = closest(word, known)
    return f"did you mean {match}?" if match else otherwise
