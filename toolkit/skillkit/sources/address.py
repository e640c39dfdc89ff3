"""The address of a source, with everything that is needed to reach it."""

import os
import re
from collections.abc import Sequence
from dataclasses import field, replace
from pathlib import Path

from skillkit.base import paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import UsageError
from skillkit.base.frozen import frozen
from skillkit.project.origin import Origin, SourceKind, is_plain_argument, is_remote
from skillkit.project.project import Project


@frozen
class Address:
    """A source's origin, plus the details that are needed to reach it but must not be stored, such as a password.

    `page` is the ref and the folder from a web URL, still joined, since only the repository can tell where the ref
    ends. `alternatives` are other ways to read the URL, which are tried if this one fails. `is_guess` means that
    nothing in the URL favours one of them. `is_expanded` means that `owner/repo` was taken for a GitHub repository.
    """

    origin: Origin
    secret_url: str | None = field(default=None, repr=False)
    page: str | None = None
    alternatives: tuple["Address", ...] = ()
    is_guess: bool = False
    is_expanded: bool = False

    @property
    def url(self) -> str:
        return self.secret_url or self.origin.location

    @property
    def is_exact(self) -> bool:
        """Whether `origin` identifies the source completely, so that no server has to be asked what the URL means."""
        return self.page is None and not self.alternatives

    @property
    def readings(self) -> tuple["Address", ...]:
        """Every possible meaning of the address, most likely first."""
        return replace(self, alternatives=(), is_guess=False), *self.alternatives

    def as_kind(self, kind: SourceKind) -> "Address":
        """Return the same location as a source of another kind."""
        return replace(self.readings[0], origin=replace(self.origin, kind=kind))


def make_folder_address(path: Path, project: Project) -> Address:
    """Return an address that reads `path` as a plain folder, even if it is a repository or a catalogue."""
    return Address(Origin(SourceKind.FOLDER, format_stored_path(path, project)))


def parse_source_name(location: str) -> str:
    """Return the name of a repository or an archive, without its suffixes."""
    name = re.split(r"[/:]", location.partition("?")[0].rstrip("/"))[-1]
    return re.sub(r"(\.(git|skill|zip|tar|gz|tgz))+$", "", name)


def parse_release_ref(ref: str | None) -> tuple[str, str] | None:
    """Return the skill's name and the short digest in a ref such as `resize@1a2b3c4`, or None for any other ref.

    Such a ref chooses one release in a catalogue.
    """
    match = re.fullmatch(r"([a-z0-9-]+)@([0-9a-f]{7})", ref or "")
    return (match[1], match[2]) if match else None


def format_stored_path(path: Path, project: Project) -> str:
    """Return the location that the lock stores for a local source.

    A relative path always starts with a dot, so that a name with a colon isn't mistaken for a remote.
    """
    location = paths.make_relative(path, project.root)
    is_clearly_a_path = os.path.isabs(location) or (location.startswith(".") and not is_remote(location))
    return location if is_clearly_a_path else "./" + location


def is_same_source(project: Project, one: Origin, other: Origin) -> bool:
    """Return whether two origins are the same place, even if one path is absolute and the other is relative."""
    if one.is_path and other.is_path:
        return os.path.normpath(project.root / one.location) == os.path.normpath(project.root / other.location)
    return one.is_same_place(other)


def combine_readings(readings: Sequence[Address]) -> Address:
    """Return the first address, with the others as the alternatives to try if it fails."""
    first, *others = dict.fromkeys(readings)
    return replace(first, alternatives=tuple(others))


def make_url_address(kind: SourceKind, url: str, ref: str | None) -> Address:
    """Return the address of a URL, with any credentials kept out of its origin."""
    require_clear_host(url)
    stored = strip_credentials(url)
    if not is_plain_argument(stored):
        raise ValueError("not a URL")
    return Address(Origin(kind, stored, ref=ref), secret_url=url if url != stored else None)


def require_clear_host(url: str) -> None:
    """Raise if another part of a URL, such as its user name, could be mistaken for its host.

    skillkit would otherwise check and record one host while it downloads from another. The error doesn't quote the URL,
    because the password in it can't be found and removed.
    """
    from skillkit.git.urls import parse_url

    if parts := parse_url(url):
        # In `user:pass/word@host`, the slash makes `user:pass` the host. Only an IPv6 address may really have a colon.
        has_slash_in_password = "@" in parts.path and ":" in parts.host.rpartition("]")[2]
        if parts.hides_another_host or has_slash_in_password:
            raise UsageError(
                "the URL's host is unclear, because of a misplaced ?, #, / or [",
                "check the URL; if it is an https URL with such a character in its password, percent-encode it",
            )
