"""`Fetcher`: opens any kind of source, each at most once per command."""

import os
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from skillkit.base import limits, paths
from skillkit.base.credentials import SIGN_IN_HINT
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, SourceError, UsageError
from skillkit.base.progress import in_parallel, notice
from skillkit.base.spool import Spool
from skillkit.base.tree import File
from skillkit.base.volume import FolderVolume
from skillkit.formats.index import INDEX_PATHS, parse_index
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.project import Project, home
from skillkit.project.skills import unknown_skill
from skillkit.skill import ids
from skillkit.sources import admission
from skillkit.sources.address import Address, parse_address
from skillkit.sources.cache import Cache
from skillkit.sources.offer import Snapshot, SourceSkill, offers_in, offers_in_archive
from skillkit.sources.transport import ABSENT, Transport, extended

if TYPE_CHECKING:
    from skillkit.sources.catalogue import Catalogue
    from skillkit.sources.git import Repository

T = TypeVar("T")

_BUILT_IN_SKILLS = Path(__file__).with_name("built_in")


@dataclass(frozen=True, slots=True)
class Access:
    """How sources may be reached. `read_only` leaves the cache as it is; `inspect_only` sets the policy aside."""

    offline: bool = False
    allow_http: bool = False
    read_only: bool = False
    inspect_only: bool = False


class Fetcher:
    def __init__(self, project: Project, access: Access) -> None:
        self.access = access
        self.spool = Spool()
        self.cache = Cache(read_only=access.read_only)
        self._project = project
        self._transport = Transport(project.root, self.spool, allow_http=access.allow_http, offline=access.offline)
        self._secret_urls: dict[str, str] = {}
        self._results: dict[Hashable, Any] = {}

    def open(self, address: Address, version_range: str | None = None) -> Snapshot:
        """The source as it is now, or at the highest version in a range."""
        opener = {
            SourceKind.FOLDER: self._folder,
            SourceKind.ARCHIVE: self._archive,
            SourceKind.GIT: self._git,
            SourceKind.BUILT_IN: self._built_in,
            SourceKind.CATALOGUE: self._guess if address.is_guess else self._catalogue,
        }[address.origin.kind]
        self.admit(address.origin)
        if address.secret_url:
            self._secret_urls[address.origin.location] = address.secret_url
        return self._once((address, version_range), lambda: opener(address, version_range))

    def reopen(self, origin: Origin, version_range: str | None = None) -> Snapshot:
        """Open a source that is known by its origin, with any credentials that it was given in this command."""
        return self.open(Address(origin, self._secret_urls.get(origin.location)), version_range)

    def open_commit(self, origin: Origin, commit: str) -> Snapshot:
        from skillkit.sources.git import Revision

        self.admit(origin)
        reader = partial(offers_in, start=origin.path, root_name=_stem(origin.location))
        repository = self.repository(Address(origin))
        return self._once((origin, commit), lambda: Snapshot(origin, repository.read(Revision(commit), reader), commit))

    def open_typed(self, text: str, version_range: str | None = None) -> tuple[Snapshot, str | None]:
        """Open what the user typed. For a bare name that the settings' catalogues have, also returns that name."""
        project = self._project
        if ids.is_valid_name(text) and not os.path.exists(project.path(text)):
            if (_BUILT_IN_SKILLS / text).is_dir():
                return self.open(Address(Origin(SourceKind.BUILT_IN, "skillkit")), version_range), text
            if project.settings.catalogues:
                return self._catalogue_with(text, version_range), text
        address = parse_address(text, project, wants_tags=version_range is not None)
        if address.is_expanded:
            notice(f"{text} is not a path here, so it is taken as {address.origin}")
        return self.open(address, version_range), None

    def configured_catalogues(self, version_range: str | None = None) -> list[Snapshot]:
        project = self._project
        parsed = (parse_address(text, project, base=project.root) for text in project.settings.catalogues)
        addresses = list({address.origin: address for address in parsed}.values())
        return in_parallel(lambda address: self.open(address, version_range), addresses)

    def _catalogue_with(self, name: str, version_range: str | None) -> Snapshot:
        snapshots = self.configured_catalogues(version_range)
        having = [snapshot for snapshot in snapshots if snapshot.named(name)]
        if len(having) > 1:
            message = f"{name} is ambiguous: it is in {' and '.join(str(snapshot.origin) for snapshot in having)}"
            raise SkillkitError(
                message, f"name one: skillkit install {having[0].origin} -s {name}", code=ErrorCode.AMBIGUOUS
            )
        if not having:
            raise unknown_skill(name, [offer.id for each in snapshots for offer in each.offers], "the catalogues")
        return having[0]

    def download(self, offers: Sequence[SourceSkill]) -> list[SourceSkill]:
        """`offers` with their contents. Only a catalogue's are not there already."""
        return in_parallel(SourceSkill.downloaded, offers) if any(offer.download for offer in offers) else list(offers)

    def admit(self, origin: Origin) -> None:
        if not self.access.inspect_only and origin.kind is not SourceKind.BUILT_IN:
            self._once(("admit", origin), lambda: admission.require_allowed_source(self._project, origin))

    def repository(self, address: Address) -> "Repository":
        from skillkit.sources.git import Repository

        origin = address.origin
        admission.require_encryption(origin.location, allow_http=self.access.allow_http)
        url = address.url if origin.is_remote else os.path.normpath(self._project.root / origin.location)
        offline = self.access.offline and origin.is_remote
        return self._once(
            ("git", url), lambda: Repository(url, origin.location, self.cache, self.spool, offline=offline)
        )

    def locate(self, address: Address) -> Origin:
        """The origin of a git address, with a web URL's ref and folder told apart."""
        if address.page is None:
            return address.origin
        ref, path = self.repository(address).split_page(address.page)
        return replace(address.origin, ref=ref, path=path)

    def catalogue(self, address: Address) -> "Catalogue":
        self.admit(address.origin)
        return self._once(("catalogue", address.url), lambda: self._read_catalogue(address))

    def _once(self, key: Hashable, produce: Callable[[], T]) -> T:
        """Failures are remembered too: twenty skills from a source that is down should wait for it once."""
        if key not in self._results:
            try:
                self._results[key] = produce()
            except SkillkitError as error:
                self._results[key] = error
        result: T = self._results[key]
        if isinstance(result, SkillkitError):
            raise result
        return result

    def _folder(self, address: Address, version_range: str | None) -> Snapshot:
        origin = address.origin
        root = paths.real(self._project.root / origin.location)
        if not root.is_dir():
            raise SourceError(
                f"{origin} doesn't exist", "put it back, or install from where it is now", code=ErrorCode.NOT_FOUND
            )
        # Outside any repository, a skills folder above the source still gives its skills their category.
        above = re.search(r"/(\.?skills(?:/[^/]+){0,3})$", root.as_posix().removeprefix(home().as_posix()))
        way_in = above[1] if above and not (root / ".git").exists() and not Project(root).skills_folders else ""
        try:
            return Snapshot(origin, offers_in(FolderVolume(root, self.spool), origin.path, root.name, way_in))
        except PermissionError as error:
            raise SourceError(
                f"access to {error.filename} was denied", "check its permissions", code=ErrorCode.DENIED
            ) from None

    def _built_in(self, address: Address, version_range: str | None) -> Snapshot:
        return Snapshot(address.origin, offers_in(FolderVolume(_BUILT_IN_SKILLS, self.spool, confined=False), "", ""))

    def _archive(self, address: Address, version_range: str | None) -> Snapshot:
        from skillkit.formats.unpack import unpack

        origin = address.origin
        file = self._transport.get(address.url)
        if origin.is_remote:
            _refuse_web_page(file, origin.location, "an archive")
        signer = self._signer(file, address.url, origin.location)
        offers = offers_in_archive(unpack(file, origin.location, self.spool), origin.location, _stem(origin.location))
        for problem in (offer.problem for offer in offers):
            if problem and problem.code == ErrorCode.LIMIT:
                raise IntegrityError(f"{origin.location}: {problem}", problem.hint, code=ErrorCode.LIMIT)
        return Snapshot(origin, offers, f"sha256:{file.sha256}", signer=signer)

    def _git(self, address: Address, version_range: str | None) -> Snapshot:
        from skillkit.base.versions import Range

        if address.origin.ref and version_range:
            raise UsageError(f"both #{address.origin.ref} and --version choose a revision", "drop one of them")
        repository, origin = self.repository(address), self.locate(address)
        origin = replace(origin, ref=None) if version_range else origin
        revision = repository.resolve(origin.ref, version_range)
        offers = repository.read(revision, partial(offers_in, start=origin.path, root_name=_stem(origin.location)))
        return Snapshot(origin, offers, revision.commit, revision.tag, Range().highest(repository.tags))

    def _catalogue(self, address: Address, version_range: str | None) -> Snapshot:
        catalogue = self.catalogue(address)
        offers = catalogue.offers(version_range)
        return Snapshot(address.origin, offers, signer=catalogue.signer, warnings=catalogue.index.skipped)

    def _read_catalogue(self, address: Address) -> "Catalogue":
        from skillkit.sources.catalogue import Catalogue

        failures = []
        for path in INDEX_PATHS:
            location, shown = extended(address.url, "/" + path), extended(address.origin.location, "/" + path)
            try:
                file = self._transport.get(location, limits.INDEX_BYTES)
                _refuse_web_page(file, shown, "a catalogue's index")
            except SourceError as error:
                if error.code not in ABSENT:
                    raise
                failures.append(error)
                continue
            signer = self._signer(file, location, shown)
            index = parse_index(file.read(), shown)
            if signer and any(entry.latest.digest is None for entry in index.entries):
                message = f"{shown} has no digests, so its signature covers none of its skills"
                raise IntegrityError(message, "ask its owner to publish in format 0.2.0", code=ErrorCode.SIGNATURE)
            return Catalogue(index, partial(self._transport.get_listed, address.url, location), self.spool, signer)
        raise failures[0]

    def _guess(self, address: Address, version_range: str | None) -> Snapshot:
        """A URL that says nothing of its kind is tried as a catalogue, as a git repository and as an archive."""
        from skillkit.base import git

        if git.ask("ls-remote", "--get-url", "--", address.origin.location) not in ("", address.origin.location):
            return self._git(address.as_kind(SourceKind.GIT), version_range)  # The user's git rewrites it.
        try:
            return self._catalogue(address, version_range)
        except SourceError as error:
            if error.code not in ABSENT:
                raise
            as_catalogue = error
        try:
            if self.repository(address).refs:
                return self._git(address.as_kind(SourceKind.GIT), version_range)
            as_git = "it has no refs"
        except (SourceError, git.GitMissingError) as error:
            as_git = error.message
        try:
            return self._archive(address.as_kind(SourceKind.ARCHIVE), version_range)
        except SourceError as error:
            message = f"{error}; nor is it a catalogue ({as_catalogue}) or a git repository ({as_git})"
            raise SourceError(message, error.hint, code=error.code) from None

    def _signer(self, file: File, location: str, shown: str) -> str | None:
        if self.access.inspect_only:
            return None
        return admission.verified_signer(self._project, file, partial(self._transport.signature_of, location), shown)


def _refuse_web_page(file: File, shown: str, expected: str) -> None:
    from skillkit.formats.unpack import looks_like_html

    if looks_like_html(file.head(512)):
        message = f"{shown} is an HTML web page, probably a login page, and not {expected}"
        raise SourceError(message, f"check the address; to sign in, {SIGN_IN_HINT}", code=ErrorCode.DENIED)


def _stem(location: str) -> str:
    return re.sub(
        r"(\.(git|skill|zip|tar|gz|tgz))+$", "", re.split(r"[/:]", location.partition("?")[0].rstrip("/"))[-1]
    )
