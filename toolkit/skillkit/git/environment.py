"""The settings and environment variables that every git command gets.

A source on this disk comes with its own `.git/config`, and many of git's settings name a program to run. The runner
gives these settings to every command, and they outrank the repository's. The other ways to run a program are closed by
the choice of commands:

- Filters run when git compares or checks out a working tree. Nothing is ever checked out, and only the user's own
  project is compared, by `TrustedRepository` and `find_stored_as`.
- `textconv` and external diff programs run when git prints a patch, which no command asks for.
- A pager or an editor needs a terminal, and git's output always goes to a pipe.
- An alias can't replace one of git's own commands, and `git lfs` is never run in somebody else's repository.
"""

import os
from collections.abc import Mapping

from skillkit.base.streams import has_terminal

# The options that go between `git` and each command.
SAFE_OPTIONS = (
    *("-c", "core.fsmonitor="),  # It runs whenever git reads the index.
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "log.showSignature=false"),  # Checking a signature runs `gpg.program`.
    *("-c", "protocol.ext.allow=never"),  # An `ext::` URL is a command line.
)

# In a partial clone, any command may start `git fetch` for an object that it lacks, and that runs the repository's
# `core.sshCommand`, `remote.*.uploadpack` or credential helper. Only recent versions of git know the first variable.
# The second allows no protocol that exists, which stops the fetch in every version.
NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}

# The same protection as a shell command, for where git itself starts another git in somebody else's repository.
SAFE_SHELL_COMMAND = " ".join([*(f"{name}={value}" for name, value in NO_FETCHING.items()), "git", *SAFE_OPTIONS])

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


def build_environment(*, may_connect: bool) -> dict[str, str]:
    """Return the environment for a git command. If `may_connect` is false, git can't contact another repository."""
    environment = _GIVE_UP_ON_SILENCE | drop_repository_variables(os.environ)
    if not has_terminal():
        environment |= _NO_PROMPTS
    return environment if may_connect else environment | NO_FETCHING


def drop_repository_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Return an environment without the variables that point git at one repository, for any program that runs git."""
    return {name: value for name, value in environment.items() if name not in _REPOSITORY_VARIABLES}
