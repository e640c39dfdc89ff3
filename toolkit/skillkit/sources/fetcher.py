"""`Fetcher` turns what the user typed, or what the lock says, into a `Source`.

It reads each source once per command.
"""

import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.limits import MIB
from skillkit.base.progress import map_in_parallel, show_notice
from skillkit.base.spool import Spool
from skillkit.base.user_cache import Cache
from skillkit.project.origin import Origin
from skillkit.project.project import Project
from skillkit.project.skills import make_unknown_skill_error
from skillkit.skill import ids
from skillkit.sources import admission
from skillkit.sources.address import Address
from skillkit.sources.kinds.all_kinds import create_source
from skillkit.sources.parse_address import parse_address
from skillkit.sources.source import Snapshot, Source, SourceContext
from skillkit.sources.transport import Transport

if TYPE_CHECKING:
    from skillkit.sources.kinds.git.connection import Connection
    from skillkit.sources.kinds.git.remote_repository import RemoteRepository
    from skillkit.sources.trust import Trust

T = TypeVar("T")


@frozen
class SourceAccess:
    """How a command may reach sources.

    `read_only` marks a dry run or a command that only reports, and leaves the cache as it is. `keeps_cache` also leaves
    the cache alone, for a dry run that makes its changes in a temporary copy. `inspect_only` ignores the policy, since
    nothing will be installed. Without `may_prompt`, git doesn't ask for a password.

    A command that reads other people's projects sets `trust`, to limit what their sources may reach, and `shared`, so
    that each source is fetched once for all of them.
    """

    offline: bool = False
    allow_http: bool = False
    read_only: bool = False
    inspect_only: bool = False
    keeps_cache: bool = False
    may_prompt: bool = True
    trust: "Trust | None" = None
    shared: "SharedSources | None" = None


class SharedSources:
    """Lets all the projects of one command share each source that they read. Only one project may use it at a time."""

    def __init__(self) -> None:
        self._fetchers: dict[Hashable, Fetcher] = {}

    def choose_fetcher(self, origin: Origin, asker: "Fetcher") -> "Fetcher":
        """Return the fetcher with which to read `origin`.

        It is shared by all projects whose policies allow the same sources and signers. A source inside the asker's own
        repository is not shared.
        """
        from skillkit.sources.trust import find_local_path

        project, access = asker.project, replace(asker.access, shared=None)
        path = find_local_path(origin, project)
        if path and access.trust and access.trust.repository and path.is_relative_to(access.trust.repository):
            return asker
        try:
            limits = {(each.sources, each.signers) for each in project.policies} - {(None, ())}
            project.lock  # noqa: B018 - sources ask for it later, when the project's files may be gone.
        except SkillkitError:
            # The policies or the lock can't be read. Either the standards are still being pinned, or the caller will
            # get the same error later and report it.
            return asker
        key = (origin.location, path, frozenset(limits), replace(access, trust=None))
        if key not in self._fetchers:
            self._fetchers[key] = Fetcher(project, access)
        return self._fetchers[key]


class Fetcher:
    """Opens the sources of one project, obeying its policy, and remembers each result until the command ends."""

    def __init__(self, project: Project, access: SourceAccess) -> None:
        self.access = access
        self.spool = Spool(8 * MIB)  # The budget is small, since every forked worker gets its own.
        self.cache = Cache(read_only=access.read_only or access.keeps_cache)
        self.project = project
        self._context = SourceContext(
            project,
            self.spool,
            self.cache,
            Transport(project.root, self.spool, allow_http=access.allow_http, offline=access.offline),
            offline=access.offline,
            allow_http=access.allow_http,
            applies_policy=not access.inspect_only,
            trust=access.trust,
            may_prompt=access.may_prompt and not access.trust,
        )
        self._secret_urls: dict[str, str] = {}
        self._results: dict[Hashable, Any] = {}

    def make_source(self, address: Address) -> Source:
        """Return the source at an address. The policy is not checked, since nothing is read yet."""
        return self._compute_once(("source", address), lambda: self._create_if_trusted(address))

    def get_source(self, origin: Origin) -> Source:
        """Return the `Source` for an origin from the lock.

        It uses any credentials that the user typed for that address in this command.
        """
        return self.make_source(Address(origin, self._secret_urls.get(origin.location)))

    def open_remote(self, address: Address) -> "RemoteRepository":
        """Return the remote repository at an address. All its refs and folders share what is fetched from it."""
        from skillkit.sources.kinds.git.remote_repository import RemoteRepository

        if refusal := self._find_refusal(address):
            raise refusal
        reader = self._choose_reader(address)
        return reader._compute_once(("remote", address.url), lambda: RemoteRepository(address, reader._context))

    def connect(self, address: Address) -> "Connection":
        """Return a connection on which the caller can run its own git commands against a repository."""
        from skillkit.sources.kinds.git.connection import Connection

        if refusal := self._find_refusal(address):
            raise refusal
        return Connection(address, self._context)

    def admit(self, origin: Origin) -> None:
        """Raise unless the policy allows skills from `origin`."""
        if not self.access.inspect_only and not admission.is_exempt(origin):
            self._compute_once(("admit", origin), lambda: admission.require_allowed_source(self.project, origin))

    def open(self, address: Address, version_range: str | None = None) -> Snapshot:
        """Return the source as it is now, or at the highest version in a range."""
        if address.is_exact:  # Otherwise the policy is checked for each alternative when it is tried.
            self.admit(address.origin)
        if address.secret_url:
            self._secret_urls[address.origin.location] = address.secret_url
        return self._resolve(address, version_range)

    def reopen(self, origin: Origin, version_range: str | None = None) -> Snapshot:
        """Open a source that is known by its stored origin."""
        return self.open(self.get_source(origin).address, version_range)

    def open_whole_source(self, snapshot: Snapshot) -> Snapshot:
        """Return a snapshot of the whole source, given a snapshot of one folder in it.

        Call `admit` before installing from it.
        """
        if not snapshot.origin.path:
            return snapshot
        address = self.get_source(replace(snapshot.origin, path="")).address
        return self._resolve(address, snapshot.range).open_tag(snapshot.tag)

    def open_typed(self, text: str, version_range: str | None = None) -> tuple[Snapshot, str | None]:
        """Open the source that the user typed.

        If `text` is the bare name of a built-in skill or of a skill in a catalogue, that name is returned too.
        """
        project = self.project
        if ids.is_valid_name(text) and not project.storage.exists(project.resolve_typed_path(text)):
            from skillkit.sources.kinds import built_in

            if built_in.has_skill(text):
                return self.open(Address(built_in.ORIGIN), version_range), text
            if project.settings.catalogues:
                return self._find_catalogue(text, version_range), text
        address = keep_absolute_if_declared(project, parse_address(text, project, wants_tags=version_range is not None))
        if address.is_expanded:
            show_notice(f"{text} is not a path here, so it is taken as {address.origin}")
        return self.open(address, version_range), None

    def list_installed_builds(self, snapshot: Snapshot) -> set[str]:
        """Return the installed build of each skill that has several builds in this source, as its folder there."""
        source, entries = self.get_source(snapshot.origin), self.project.lock.values()
        return {each.upstream_folder or "" for each in entries if each.namesakes and source.is_same_as(each.origin)}

    def open_catalogues(self, version_range: str | None = None) -> list[Snapshot]:
        """Open the catalogues that the settings list."""
        project = self.project
        parsed = (parse_address(text, project, start=project.root) for text in project.settings.catalogues)
        addresses = list({address.origin: address for address in parsed}.values())
        return map_in_parallel(lambda address: self.open(address, version_range), addresses)

    def _resolve(self, address: Address, version_range: str | None) -> Snapshot:
        source = self.make_source(address)
        return self._choose_reader(address)._compute_once(
            ("resolve", address, version_range), lambda: source.resolve(version_range)
        )

    def _find_refusal(self, address: Address) -> SkillkitError | None:
        """Return the error for a source that this project isn't trusted to read, or None."""
        return self.access.trust.find_refusal(address.origin, self.project) if self.access.trust else None

    def _choose_reader(self, address: Address) -> "Fetcher":
        """Return the fetcher that reads a source: this one, or one that several projects share."""
        shared = self.access.shared
        if shared is None or not address.is_exact:
            return self
        return self._compute_once(
            ("reader", address),
            lambda: self if self._find_refusal(address) else shared.choose_fetcher(address.origin, self),
        )

    def _create_if_trusted(self, address: Address) -> Source:
        if refusal := self._find_refusal(address):
            from skillkit.sources.refused import RefusedSource

            return RefusedSource(address, self._context, refusal)
        reader = self._choose_reader(address)
        return create_source(address, self._context, self) if reader is self else reader.make_source(address)

    def _find_catalogue(self, name: str, version_range: str | None) -> Snapshot:
        """Return the one configured catalogue that has a skill named `name`, or raise."""
        snapshots = self.open_catalogues(version_range)
        having = [snapshot for snapshot in snapshots if snapshot.find_named(name)]
        if len(having) > 1:
            message = f"{name} is ambiguous: it is in {' and '.join(str(snapshot.origin) for snapshot in having)}"
            hint = Hint("name one: ", Command("install", str(having[0].origin), "-s", name))
            raise SkillkitError(message, hint, code=ErrorCode.AMBIGUOUS)
        if not having:
            raise make_unknown_skill_error(
                name, [skill.name for each in snapshots for skill in each.skills], "the catalogues"
            )
        return having[0]

    def _compute_once(self, key: Hashable, produce: Callable[[], T]) -> T:
        """Call `produce` the first time that `key` is asked for, and reuse its result after that.

        Errors are reused too, so twenty skills from a source that is down wait for it only once.
        """
        if key not in self._results:
            try:
                self._results[key] = produce()
            except SkillkitError as error:
                self._results[key] = error
        result: T = self._results[key]
        if isinstance(result, SkillkitError):
            raise result
        return result


def keep_absolute_if_declared(project: Project, address: Address) -> Address:
    """Return the address with an absolute path, if the project declares that local source by an absolute path.

    This applies only to a source outside the project, whose relative path would be wrong in a clone at another depth.
    The address is unchanged if the lock already has the relative path.
    """
    origin = address.origin
    if not (origin.is_path and origin.location.startswith("..")):
        return address
    root = paths.resolve(project.root / origin.location)
    # If the settings, the lock or a policy can't be read, the command reports that later.
    with suppress(SkillkitError):
        from_standards = (each for policy in project.declared_policies for each in policy.skills)
        declared = (each.source.partition("#")[0] for each in (*project.settings.skills, *from_standards))
        is_absolute = any(os.path.isabs(path) and paths.resolve(path).is_relative_to(root) for path in declared)
        if is_absolute and all(entry.origin.location != origin.location for entry in project.lock.values()):
            return replace(address, origin=replace(origin, location=root.as_posix()))
    return address
