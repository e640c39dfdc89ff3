"""The main classes of error that skillkit reports, their exit codes, and every `code` that JSON can show."""

import enum
import errno
import os
from collections.abc import Iterable

WINDOWS_PATH_CHARS = 260
LONG_PATHS_HINT = "move the project to a shorter path, or turn on LongPathsEnabled in Windows and core.longpaths in git"
# Windows's codes for "access is denied" and "sharing violation". A folder with an open file in it gives the first.
IN_USE_ON_WINDOWS = (5, 32)


class ErrorCode(enum.StrEnum):
    """The `code` of an error in JSON. Scripts branch on these values, so none may change."""

    AMBIGUOUS = "ambiguous"
    BAD_FILE = "bad-file"
    BEHIND = "behind"
    CHANGED_MEANWHILE = "changed-meanwhile"
    CHECK_FAILED = "check-failed"
    CHOICE_NEEDED = "choice-needed"
    COLLISION = "collision"
    CONFLICT = "conflict"
    DAMAGED_FILE = "damaged-file"
    DECLINED = "declined"
    DENIED = "denied"
    DIGEST = "digest"
    DOWNGRADE = "downgrade"
    DRIFT = "drift"
    EDITED = "edited"
    EXISTS = "exists"
    FILE_SYSTEM = "file-system"
    GIT_MISSING = "git-missing"
    GONE_UPSTREAM = "gone-upstream"
    INTEGRITY = "integrity"
    INTERNAL = "internal"
    INTERRUPTED = "interrupted"
    INVALID_ANSWER = "invalid-answer"
    INVALID_NAME = "invalid-name"
    INVALID_SETTINGS = "invalid-settings"
    LFS = "lfs"
    LIMIT = "limit"
    MISSING_ANSWER = "missing-answer"
    NAME_TAKEN = "name-taken"
    NESTED = "nested"
    NEWER_FORMAT = "newer-format"
    NO_CASES = "no-cases"
    NO_LOCK = "no-lock"
    NO_SKILLS = "no-skills"
    NO_VERSION = "no-version"
    NOT_CHECKED_OUT = "not-checked-out"
    NOT_FOUND = "not-found"
    NOT_GENERATED = "not-generated"
    NOT_INSTALLED = "not-installed"
    NOT_OFFERED = "not-offered"
    OFFLINE = "offline"
    PLAIN_HTTP = "plain-http"
    POLICY = "policy"
    REFUSED = "refused"
    RUN_FAILED = "run-failed"
    SAME_FOLDER = "same-folder"
    SCANNER = "scanner"
    SIGNATURE = "signature"
    SIGNING = "signing"
    TEMPLATE = "template"
    UNKNOWN_SECTION = "unknown-section"
    UNKNOWN_SKILL = "unknown-skill"
    UNKNOWN_TEMPLATE = "unknown-template"
    UNREACHABLE = "unreachable"
    UNREADABLE_SKILL = "unreadable-skill"
    UNTRUSTED_SOURCE = "untrusted-source"
    UNTRUSTED_TEMPLATE = "untrusted-template"
    USAGE = "usage"
    VERSION_EXISTS = "version-exists"


class SkillkitError(Exception):
    """An error that is reported to the user. `message` gives the cause and `hint` the next step."""

    exit_code = 1
    code = ErrorCode.REFUSED

    def __init__(self, message: str, hint: str, *, code: ErrorCode | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint
        if code:
            self.code = code

    def __str__(self) -> str:
        return self.message


class LimitError(SkillkitError):
    """Something is over a limit, such as one in `skillkit.base.limits`, a path's length or `--max-runs`."""

    code = ErrorCode.LIMIT


class UsageError(SkillkitError):
    """The arguments are wrong or incomplete."""

    exit_code = 2
    code = ErrorCode.USAGE


class SourceError(SkillkitError):
    """A source is unreachable, or denied access."""

    exit_code = 3
    code = ErrorCode.UNREACHABLE


class IntegrityError(SkillkitError):
    """Content is damaged, unsafe, or not what its digest or signature promises."""

    exit_code = 4
    code = ErrorCode.INTEGRITY


def from_os_error(error: OSError) -> SkillkitError:
    """Return an error for the user that explains a failed system call."""
    reason = error.strerror or str(error)
    if _is_too_long_for_windows(error):
        reason, hint = f"the path is over Windows's limit of {WINDOWS_PATH_CHARS} characters", LONG_PATHS_HINT
    elif getattr(error, "winerror", None) in IN_USE_ON_WINDOWS:
        hint = "close any program or terminal that is using it, check its permissions, and run the command again"
    elif error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        hint = "free some disk space and run the command again"
    elif error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        hint = "check the permissions there and run the command again"
    elif error.errno == errno.EXDEV:
        hint = "keep the project on one file system; if it is part of a container's image, copy it and work in the copy"
    else:
        hint = "correct the cause and run the command again"
    paths = " -> ".join(str(path) for path in (error.filename, error.filename2) if path)
    return SkillkitError(f"{paths}: {reason}" if paths else reason, hint, code=ErrorCode.FILE_SYSTEM)


def _is_too_long_for_windows(error: OSError) -> bool:
    """Return whether the error is about a path that is too long for Windows, which mostly reports those as not found.

    The limit for a folder's path is 12 characters lower, so that a short file name can still be added to the path.
    """
    if os.name != "nt" or error.errno != errno.ENOENT:
        return False
    return any(len(str(path)) >= WINDOWS_PATH_CHARS - 12 for path in (error.filename, error.filename2))


def find_closest_word(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the known word that `word` is most likely a misspelling of."""
    import difflib

    by_folded = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    """Return a hint that suggests the closest known word, or `otherwise` if none is close."""
    match = find_closest_word(word, known)
    return f"did you mean {match}?" if match else otherwise
