"""The repositories that a `fleet` command works on, what their sources may reach, and working on several at once."""

import gc
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from skillkit.base import progress
from skillkit.base.errors import SkillkitError, UsageError, from_os_error
from skillkit.fleet.places import Place, Shard
from skillkit.fleet.repository import FetchedRepository
from skillkit.git.errors import GitMissingError
from skillkit.sources.fetcher import SharedSources, SourceAccess
from skillkit.sources.trust import Trust, parse_server

T = TypeVar("T")
R = TypeVar("R")

_FETCHED_AHEAD = 8
_RESULTS_PER_COLLECTION = 16


@dataclass(frozen=True)
class Fleet:
    """The repositories that the user `named`, of which this run works on one `shard`.

    The servers of all the named repositories are trusted, including those in other shards. So sharding doesn't change
    which sources a repository may use.
    """

    named: Sequence[Place]
    shard: Shard
    trusted_hosts: Sequence[str] = ()
    trusted_folders: Sequence[Path] = ()
    allow_http: bool = False

    @cached_property
    def places(self) -> list[Place]:
        return self.shard.select(self.named)

    def fetch_repositories(
        self, *, read_only: bool = False
    ) -> Iterator[tuple[Place, FetchedRepository | SkillkitError]]:
        """Yield each place with its fetched repository, while the next few are fetched in the background.

        Each repository is closed when the caller moves on.
        """
        access = replace(self.access_to_places, read_only=read_only)

        def fetch(place: Place) -> FetchedRepository | SkillkitError:
            return attempt(lambda: FetchedRepository(place, access))

        with progress.show_task("Reading repositories", len(self.places)) as advance:
            for place, repository in zip(self.places, run_ahead(fetch, self.places, _FETCHED_AHEAD), strict=True):
                yield place, repository
                if isinstance(repository, FetchedRepository):
                    repository.close()
                advance(1)

    @cached_property
    def access_to_places(self) -> SourceAccess:
        """The access settings for reading the fleet's own repositories, as opposed to their sources.

        With these, git ignores the settings of the checkouts that it reads.
        """
        return SourceAccess(allow_http=self.allow_http, trust=Trust(self._servers, reads_disk=True))

    def make_source_access(self, place: Place, root: Path, *, is_pushed: bool = False) -> SourceAccess:
        """Return the access settings for reading the sources that the repository at `root` names.

        A source is fetched once for all repositories. A repository on this disk may use any source on the disk, unless
        the command's result `is_pushed` to a server.
        """
        is_local = place.path is not None or place.address.origin.location.startswith("file://")
        reads_disk = is_local and not is_pushed
        read_from = place.path or place.address.origin.location
        trust = Trust(self._servers, tuple(self.trusted_folders), root, reads_disk, read_from)
        return replace(self.access_to_places, trust=trust, shared=self._shared)

    @cached_property
    def _shared(self) -> SharedSources:
        return SharedSources()

    @cached_property
    def _servers(self) -> frozenset[str]:
        urls = [place.address.origin.location for place in self.named if not place.path and not place.error]
        return frozenset(filter(None, [*map(parse_server, urls), *map(_parse_trusted_host, self.trusted_hosts)]))


def attempt(work: Callable[[], T]) -> T | SkillkitError:
    """Return the result of `work` or its error, so that one repository's failure doesn't stop the rest.

    `GitMissingError` is still raised, since every repository would fail with it.
    """
    try:
        return work()
    except GitMissingError:
        raise
    except SkillkitError as error:
        return drop_traceback(error)
    except OSError as error:
        return from_os_error(error)


def drop_traceback(error: SkillkitError) -> SkillkitError:
    """Return an error without its traceback, which would keep all that was read of a repository in memory."""
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)


def _parse_trusted_host(text: str) -> str:
    server = parse_server(text if "://" in text else f"https://{text}")
    if server is None:
        raise UsageError(
            f"--trust-host {text!r} names no host", "write it like git.example.com or git.example.com:8443"
        )
    return server


def run_ahead(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Yield `work(item)` for each item in order, while threads already work on the next few.

    Only a few results wait at any time, so memory use doesn't grow. `items` is iterated on the calling thread.
    """
    for number, result in enumerate(_run_on_threads(work, items, threads) if threads > 1 else map(work, items), 1):
        yield result
        if number % _RESULTS_PER_COLLECTION == 0:
            # `Project` objects form cycles that only the collector frees, and the command line makes it run rarely.
            gc.collect()


def _run_on_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    # Unlike an executor's threads, these are daemons, so Ctrl-C doesn't wait for a fetch to end.
    from multiprocessing.pool import AsyncResult, ThreadPool

    watcher = progress.watcher.get()
    with ThreadPool(threads, progress.watcher.set, [watcher and _NoticesOnly(watcher)]) as pool:
        waiting: deque[AsyncResult[R]] = deque()
        for item in items:
            waiting.append(pool.apply_async(work, [item]))
            if len(waiting) > threads:
                yield waiting.popleft().get()
        while waiting:
            yield waiting.popleft().get()


class _NoticesOnly:
    """A watcher that passes on a thread's notices, such as a wait for a rate limit, and hides the thread's tasks.

    Bars for those tasks would only crowd the fleet's own bar.
    """

    def __init__(self, watcher: progress.Watcher) -> None:
        self._watcher = watcher

    def show_task(
        self, label: str, total: int | None, unit: progress.Unit
    ) -> AbstractContextManager[Callable[[int], None]]:
        return nullcontext(lambda amount: None)

    def show_notice(self, message: str) -> None:
        self._watcher.show_notice(message)
