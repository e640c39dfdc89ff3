"""What all runs of an agent or a model have in common: how they fail, how several are made at once, and their cache."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from multiprocessing import TimeoutError as StillRunning
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from skillkit.base import disk, jsonfile, progress
from skillkit.base.errors import ErrorCode, LimitError, SkillkitError
from skillkit.base.text import collapse_to_line, count

T = TypeVar("T")
R = TypeVar("R")

_PAUSES_SECONDS = (1, 4, 15, 40)
_LONGEST_PAUSE_SECONDS = 120
_WAKE_SECONDS = 0.2
_CACHE_VERSION = 1
_SECRET_VARIABLE = re.compile(r"(?i)key|token|secret|password")
_SECRET_PIECE_CHARS = 8
_READ_CHARS = 10_000
_QUOTED_CHARS = 300


class RunError(SkillkitError):
    """A run has no result, so it neither passes nor fails."""

    exit_code = 3
    code = ErrorCode.RUN_FAILED


class RateLimitError(RunError):
    """The server limited the rate, so the run may work later. `pause` is how many seconds the server asked to wait."""

    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message, "try again later, or with fewer --jobs; finished runs are cached")
        self.pause = pause


class FatalRunError(RunError):
    """The other runs with this agent or model would fail for the same reason, such as a refused key.

    `run_in_parallel` starts no more of its items after this error.
    """


class PromptCutError(RunError):
    """The prompt didn't fit the model's context, and the server dropped a part of it."""


class NotOfferedError(RunError):
    """The agent or model could not have picked the skill."""

    code = ErrorCode.NOT_OFFERED


def make_manual_skill_error(name: str, chooser: str) -> NotOfferedError:
    """Return the error for a skill that can't be tested, because `chooser` loads it only when the user names it."""
    message = f"{name} sets disable-model-invocation, so {chooser} never offers it to the model"
    return NotOfferedError(message, "remove that key from SKILL.md, or delete the skill's test cases")


def raise_if_out_of_quota(answer: str, message: str) -> None:
    """Raise if a server's answer says that the account has no credit left.

    That error may have the HTTP status of a rate limit, but waiting doesn't help.
    """
    if re.search(r"(?i)insufficient_quota|quota exceeded\. check your plan|credit balance is too low", answer):
        raise FatalRunError(message, "add credit to the account, or use another; finished runs are cached")


def require_within_max_runs(runs: int, max_runs: int | None) -> None:
    if max_runs is not None and runs > max_runs:
        message = f"this command needs {count(runs, 'run')}, but --max-runs is {max_runs}"
        raise LimitError(message, "name fewer skills, lower --runs, or raise --max-runs")


def run_in_parallel(
    work: Callable[[T], R], items: Sequence[T], jobs: int, *, first_alone: bool = False
) -> Generator[tuple[T, R | RunError], None, None]:
    """Yield each item with what `work` returns for it, or the `RunError` that it raises, as soon as that is known.

    An item that meets a rate limit is tried again a few times. After a `FatalRunError`, the items that have not started
    get that error. `first_alone` holds the others back until the first is done, so a refused key is tried only once.
    """
    fatal_errors: list[RunError] = []

    def run(item: T) -> tuple[T, R | RunError]:
        result = fatal_errors[0] if fatal_errors else _retry_while_rate_limited(work, item)
        if isinstance(result, FatalRunError):
            fatal_errors.append(result)
        return item, result

    # Unlike an executor's threads, these are daemons, so Ctrl-C doesn't wait for a server to answer.
    with ThreadPool(max(min(jobs, len(items)), 1)) as pool:
        for batch in (items[:1], items[1:]) if first_alone else (items,):
            results, left = pool.imap_unordered(run, batch), len(batch)
            while left:
                with suppress(StillRunning):  # On Windows, Ctrl-C can't interrupt a wait that has no timeout.
                    yield results.next(_WAKE_SECONDS)
                    left -= 1


def _retry_while_rate_limited(work: Callable[[T], R], item: T) -> R | RunError:
    pauses = list(_PAUSES_SECONDS)
    while True:
        try:
            return work(item)
        except RateLimitError as error:
            if not pauses or (error.pause or 0) > _LONGEST_PAUSE_SECONDS:
                return error
            usual = pauses.pop(0)
            time.sleep(usual if error.pause is None else error.pause)
        except RunError as error:
            return error


def show_progress(label: str, total: int, results: Iterable[tuple[T, R]]) -> Iterator[tuple[T, R]]:
    """Yield the results while showing how many are done.

    The first error that doesn't stop the other runs is shown at once. If every run is going to fail in the same way,
    the user need not wait to find out.
    """
    has_told = False
    with progress.show_task(label, total) as advance:
        for item, result in results:
            if isinstance(result, RunError) and not isinstance(result, FatalRunError) and not has_told:
                progress.show_notice(f"a run ended in an error, which doesn't stop other runs: {result.message}")
                has_told = True
            yield item, result
            advance(1)


def make_cache_key(*values: object) -> str:
    """Return a digest of everything that decides a result. A change to any of the values gives another key."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()


class ResultCache:
    """A folder of small JSON files, each with the result of one run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_writable = True

    def load(self, key: str, parse: Callable[[dict[str, Any]], T]) -> T | None:
        """Return what `parse` makes of an entry, or None if it is absent, damaged or in a newer format."""
        with suppress(OSError, SkillkitError):
            data = (self._folder / key).read_bytes()
            with jsonfile.read_versioned(data, key, version=_CACHE_VERSION, hint="") as entry:
                return parse(entry)
        return None

    def save(self, key: str, entry: Mapping[str, object]) -> None:
        """Store an entry. If that fails, the user is told once and the command goes on."""
        if not self._is_writable:
            return
        try:
            with disk.open_replacement(self._folder / key, durable=False) as stream:
                jsonfile.write_compact({"version": _CACHE_VERSION, **entry}, stream)
        except OSError as error:
            self._is_writable = False
            progress.show_notice(
                f"results can't be cached in {self._folder} ({error.strerror}); set SKILLKIT_CACHE_DIR to move it"
            )


def quote_safely(text: str, key: str = "") -> str:
    """Return what a program or a server said as one short line, with `key` and other secrets masked.

    The other secrets are the values of environment variables whose names match `_SECRET_VARIABLE`, unless they are very
    short. Some servers repeat the key that they refuse, whether whole, shortened or escaped.
    """
    values = (value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
    secrets = [value for value in values if len(value) >= _SECRET_PIECE_CHARS]
    if key:
        secrets.append(key)
    pieces = {piece for secret in secrets for piece in _list_pieces(secret)}
    return collapse_to_line(_mask(text[:_READ_CHARS], pieces), _QUOTED_CHARS)


def _list_pieces(secret: str) -> set[str]:
    """Return the substrings of a secret that must be masked in messages.

    They are taken from the secret as plain text, as JSON and as URL-encoded text.
    """
    in_json = json.dumps(secret)[1:-1]
    in_url = quote(secret, safe="", errors="replace")
    return {
        spelling[start : start + _SECRET_PIECE_CHARS]
        for spelling in (secret, in_json, in_json.replace("/", r"\/"), in_url)
        for start in range(max(len(spelling) - _SECRET_PIECE_CHARS, 0) + 1)
    }


def _mask(text: str, pieces: set[str]) -> str:
    hidden: set[int] = set()
    for piece in pieces:
        start = -1
        while (start := text.find(piece, start + 1)) >= 0:
            hidden.update(range(start, start + len(piece)))
    stretches = groupby(range(len(text)), hidden.__contains__)
    return "".join("***" if is_hidden else "".join(text[at] for at in places) for is_hidden, places in stretches)
