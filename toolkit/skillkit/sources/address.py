"""Where a source is, with what it takes to reach it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillkit.base import paths
from skillkit.base.credentials import without_credentials
from skillkit.project.origin import Origin, SourceKind, is_plain_argument
from skillkit.project.project import Project


@dataclass(frozen=True, slots=True)
class Address:
    """An origin, with the details that are needed to reach it but must not be stored.

    `page` is a web URL's ref and folder, which only the repository can tell apart. `alternatives` are other readings of
    the URL, to try if this one fails. `is_guess` means that nothing in the URL favours any of them.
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
        """Whether `origin` is all that there is to know, with no need to ask the server."""
        return self.page is None and not self.alternatives

    @property
    def readings(self) -> tuple["Address", ...]:
        return replace(self, alternatives=(), is_guess=False), *self.alternatives

    def as_kind(self, kind: SourceKind) -> "Address":
        return replace(self.readings[0], origin=replace(self.origin, kind=kind))


def folder_address(path: Path, project: Project) -> Address:
    """A folder as it is on disk, whatever else it may be."""
    return Address(Origin(SourceKind.FOLDER, stored_path(path, project)))


def stem_of(location: str) -> str:
    """The name of a repository or an archive, without its suffixes."""
    name = re.split(r"[/:]", location.partition("?")[0].rstrip("/"))[-1]
    return re.sub(r"(\.(git|skill|zip|tar|gz|tgz))+$", "", name)


def stored_path(path: Path, project: Project) -> str:
    """A local source's location. A leading `./` keeps a name with a colon from reading as a remote."""
    location = paths.relative(path, project.root)
    return location if location.startswith(".") or os.path.isabs(location) else "./" + location


def one_of(readings: Sequence[Address]) -> Address:
    """The first reading, with the others as its alternatives."""
    first, *others = dict.fromkeys(readings)
    return replace(first, alternatives=tuple(others))


def url_address(kind: SourceKind, url: str, ref: str | None) -> Address:
    stored = without_credentials(url)
    if not is_plain_argument(stored):
        raise ValueError("not a URL")
    return Address(Origin(kind, stored, ref=ref), secret_url=url if url != stored else None)
