"""Trying each meaning of an ambiguous web address, to learn what kind of source it is and where its ref ends."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, SourceError, UsageError
from skillkit.base.progress import show_notice
from skillkit.git.errors import GitMissingError, StalledError
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin, SourceKind, is_plain_argument
from skillkit.sources.address import Address
from skillkit.sources.forges import LATEST_RELEASE
from skillkit.sources.kinds.git.remote_repository import RemoteRepository
from skillkit.sources.parse_web_address import SPELLING_HINT
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import FilesReader, Snapshot, Source, SourceContext, SourceFiles
from skillkit.sources.transport import ABSENT

T = TypeVar("T")

_KIND_NAMES = {
    SourceKind.ARCHIVE: "an archive",
    SourceKind.CATALOGUE: "a catalogue",
    SourceKind.FILE: "a SKILL.md",
    SourceKind.GIT: "a git repository",
}


class SourceOpener(Protocol):
    """The methods of `Fetcher` that are needed to try an address. They share its cache and obey its policy."""

    def admit(self, origin: Origin) -> None: ...

    def open(self, address: Address, version_range: str | None = None) -> Snapshot: ...

    def open_remote(self, address: Address) -> RemoteRepository: ...

    def make_source(self, address: Address) -> Source: ...

    def get_source(self, origin: Origin) -> Source: ...


class _FailedReading(NamedTuple):
    """One possible meaning of the address, which was tried and failed."""

    origin: Origin
    error: SkillkitError


class GuessedSource(Source):
    """A source whose kind is unknown, which tries each possible meaning (a "reading") of its address in turn.

    Results have the origin of the first reading that worked.
    """

    def __init__(self, address: Address, context: SourceContext, fetcher: SourceOpener) -> None:
        super().__init__(address, context)
        self._fetcher = fetcher

    def resolve(self, version_range: str | None) -> Snapshot:
        def open_reading(address: Address) -> Snapshot:
            return self._fetcher.open(address, version_range)

        return self._try_in_turn(self._list_readings(), version_range, self._admit, open_reading)

    def load_locked(self, entry: LockEntry) -> list[SourceSkill]:
        return self._fetcher.get_source(entry.origin).load_locked(entry)

    def read_files(self, reader: FilesReader, version_range: str | None = None, pin: str | None = None) -> SourceFiles:
        def read(address: Address) -> SourceFiles:
            return self._fetcher.make_source(address).read_files(reader, version_range, pin)

        # The policy's `sources` limit where skills come from, and not templates or the standards themselves.
        return self._try_in_turn(self.address.readings, version_range, lambda reading: None, read)

    def _list_readings(self) -> Sequence[Address]:
        """Return the possible meanings of the address that should be tried.

        An address that would be tried first as a catalogue is tried only as a repository if the user's git settings
        rewrite it with `insteadOf`, since that shows it to be a repository.
        """
        readings = self.address.readings
        if self.origin.kind is SourceKind.CATALOGUE:
            repository = self.address.as_kind(SourceKind.GIT)
            if self._fetcher.open_remote(repository).is_rewritten:
                return [repository]
        return readings

    def _try_in_turn(
        self,
        readings: Sequence[Address],
        version_range: str | None,
        admit: Callable[[Address], None],
        use: Callable[[Address], T],
    ) -> T:
        """Try each possible meaning of the address, and return the result of `use` for the first that works.

        `admit` raises for a meaning that is not allowed.
        """
        failures: list[_FailedReading] = []
        for reading in readings:
            if not _is_worth_trying(reading, failures):
                continue
            try:
                admit(reading)
                if reading.origin.kind is not SourceKind.GIT:
                    found = use(reading)
                    self._report_fallback(failures, reading.origin)
                    return found
                remote = self._fetcher.open_remote(reading)
                if not remote.refs:
                    raise SourceError(f"{reading.origin.location} has no branch or tag", "push a commit to it")
            except SkillkitError as error:
                if len(readings) == 1 or not self._may_try_another(reading, error):
                    raise
                failures.append(_FailedReading(reading.origin, error))
                continue
            # The repository is there, so any later failure is reported, and no other reading is tried.
            located = _locate_page(reading, remote, version_range)
            self._report_fallback(failures, located.origin)
            return use(located)
        raise self._combine_errors(failures)

    def _admit(self, reading: Address) -> None:
        """Raise unless the policy allows one of the folders that the address may mean.

        This runs before any host is contacted.
        """
        parts = (reading.page or "").split("/")
        for start in range(1, len(parts)):
            try:
                return self._fetcher.admit(replace(reading.origin, path="/".join(parts[start:])))
            except SkillkitError:
                continue
        return self._fetcher.admit(reading.origin)

    def _may_try_another(self, reading: Address, error: SkillkitError) -> bool:
        """Return whether `error` rules out only this meaning of the address, so that another may still be right."""
        if error.code is ErrorCode.POLICY or isinstance(error, GitMissingError):
            return True
        if error.code is ErrorCode.OFFLINE or isinstance(error, StalledError):
            return False
        if reading.origin.kind is SourceKind.CATALOGUE:
            return error.code in ABSENT
        return isinstance(error, SourceError) or (self.address.is_guess and error.code is ErrorCode.INTEGRITY)

    def _report_fallback(self, failures: Sequence[_FailedReading], origin: Origin) -> None:
        if failures and not self.address.is_guess:
            show_notice(f"{failures[0].error}; using {origin} as {_KIND_NAMES[origin.kind]}")

    def _combine_errors(self, failures: Sequence[_FailedReading]) -> SkillkitError:
        """Combine the errors from trying each meaning of the address, starting with the most informative."""
        tried = [failed for failed in failures if failed.error.code is not ErrorCode.POLICY]
        if not tried:
            return failures[0].error
        # With no other clue, report the archive's error, since it tells absent, private and damaged apart.
        download = next((failed for failed in tried if failed.origin.kind is SourceKind.ARCHIVE), tried[0])
        main = download if self.origin.kind is SourceKind.CATALOGUE else tried[0]
        likeliest: dict[SourceKind, _FailedReading] = {main.origin.kind: main}
        for failed in failures:
            likeliest.setdefault(failed.origin.kind, failed)
        others = "".join(
            f"; nor is it {_KIND_NAMES[kind]} ({failed.error})"
            for kind, failed in likeliest.items()
            if failed is not main
        )
        error_type = IntegrityError if isinstance(main.error, IntegrityError) else SourceError
        return error_type(f"{main.error}{others}", f"{main.error.hint}; {SPELLING_HINT}", code=main.error.code)


def _is_worth_trying(reading: Address, failures: Sequence[_FailedReading]) -> bool:
    """Return whether a meaning of the address can still succeed, given how the earlier ones failed.

    A URL that couldn't be downloaded as an archive can't be downloaded as a SKILL.md either.
    """
    return reading.origin.kind is not SourceKind.FILE or not any(
        failed.origin == replace(reading.origin, kind=SourceKind.ARCHIVE)
        and not isinstance(failed.error, IntegrityError)
        for failed in failures
    )


def _locate_page(reading: Address, remote: RemoteRepository, version_range: str | None) -> Address:
    """Return the address with its `page`, such as `main/skills/x`, split into a ref and a folder.

    If there is a version range, it replaces that ref.
    """
    if reading.page is None:
        return reading
    ref, path = (
        (_find_latest_release(reading, remote), "")
        if reading.page == LATEST_RELEASE
        else _split_page(reading.page, remote)
    )
    if not is_plain_argument(ref):
        raise UsageError(f"{ref!r} is not a branch, tag or commit", SPELLING_HINT)
    return replace(reading, origin=replace(reading.origin, ref=None if version_range else ref, path=path), page=None)


def _split_page(page: str, remote: RemoteRepository) -> tuple[str, str]:
    """Split a page such as `feature/x/skills/y` or `refs/heads/main/skills/y` into a ref and a folder."""
    parts = page.split("/")
    for length in range(len(parts), 0, -1):
        ref, path = "/".join(parts[:length]), "/".join(parts[length:])
        if f"refs/heads/{ref}" in remote.refs or f"refs/tags/{ref}" in remote.refs:
            return ref, path
        if ref in remote.refs and length > 2:
            name = "/".join(parts[2:length])
            # Of a tag and a branch with one name, the name alone means the tag.
            is_hidden = parts[1] == "heads" and f"refs/tags/{name}" in remote.refs
            return (ref if is_hidden else name), path
    # It is a commit, or else a mistake that the repository's own error will name.
    if page.startswith(("refs/heads/", "refs/tags/")):
        return "/".join(parts[:3]), "/".join(parts[3:])
    return parts[0], "/".join(parts[1:])


def _find_latest_release(reading: Address, remote: RemoteRepository) -> str:
    """Return the highest version tag as a stand-in for the forge's "latest release", which git can't look up."""
    location = reading.origin.location
    if tag := remote.newest_tag:
        show_notice(f"the latest release of {location} is taken to be its highest version tag, {tag}")
        return tag
    message = f"the latest release of {location} can't be found, since it has no version tags"
    raise SourceError(message, "give the URL of a particular release, or of a branch", code=ErrorCode.NOT_FOUND)
