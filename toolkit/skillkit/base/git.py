"""Running the user's own git."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from skillkit.base.errors import ErrorCode, SkillkitError

# git sets these inside hooks, and they would aim every command at the hook's repository.
_REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_NAMESPACE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
_GIVE_UP_ON_SILENCE = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}


class GitMissingError(SkillkitError):
    code = ErrorCode.GIT_MISSING

    def __init__(self) -> None:
        super().__init__("git is needed for this, and was not found", "install git and put it on your PATH")


def outside_any_repository(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in _REPOSITORY_VARIABLES}


def has_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def start(*arguments: str, cwd: Path | None = None) -> subprocess.Popen[bytes]:
    attended = has_terminal()
    environment = _GIVE_UP_ON_SILENCE | outside_any_repository(os.environ) | ({} if attended else _NO_PROMPTS)
    try:
        return subprocess.Popen(
            ("git", *(("-C", str(cwd)) if cwd else ()), *arguments),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            # ssh asks for passphrases on the controlling terminal; a new session has none.
            start_new_session=not attended,
        )
    except FileNotFoundError:
        raise GitMissingError from None


def run(*arguments: str, cwd: Path | None = None, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    with start(*arguments, cwd=cwd) as process:
        try:
            stdout, stderr = process.communicate(stdin)
        except BaseException:
            process.kill()
            raise
    return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


def ask(*arguments: str, cwd: Path | None = None) -> str:
    """git's answer, for questions that may have none. Empty if git fails or is not installed."""
    try:
        result = run(*arguments, cwd=cwd)
    except GitMissingError:
        return ""
    return "" if result.returncode else result.stdout.decode(errors="replace").strip()
