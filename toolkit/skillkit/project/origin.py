"""The address of a source without any credentials, which is safe to commit."""

import enum
import os
import re
from collections.abc import Mapping
from typing import Any

from skillkit.base import jsonfile, paths
from skillkit.base.frozen import frozen
from skillkit.base.jsonfile import expect, read_optional_text

GIT_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")

_CONTROL_CHARACTER = r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]"
_HOSTS_THAT_IGNORE_CASE = ("github.com", "gitlab.com")
_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|([\w.+-]+@[\w.-]+|[\w.-]{2,}):")


class SourceKind(enum.StrEnum):
    FOLDER = "folder"
    ARCHIVE = "archive"
    FILE = "file"
    GIT = "git"
    CATALOGUE = "catalogue"
    BUILT_IN = "built-in"


@frozen
class Origin:
    """A source as the lock stores it.

    `location` is a URL without credentials, or a path relative to the project's root. `path` is the subfolder of
    `location` that the user named, or `""` for the whole source.
    """

    kind: SourceKind
    location: str
    path: str = ""
    ref: str | None = None

    def __str__(self) -> str:
        if self.kind is SourceKind.FOLDER:
            return paths.join(self.location, self.path).removeprefix("./")
        return self.location + (f"#{self.ref}" if self.ref else "")

    @property
    def is_remote(self) -> bool:
        return is_remote(self.location)

    @property
    def has_location(self) -> bool:
        """Whether `location` is a URL or a path. It is neither for the built-in skills."""
        return self.kind is not SourceKind.BUILT_IN

    @property
    def is_path(self) -> bool:
        return self.has_location and not self.is_remote

    @property
    def is_repository(self) -> bool:
        """Whether this is a git repository, whose pins are commits that stay available."""
        return self.kind is SourceKind.GIT

    def is_same_place(self, other: "Origin") -> bool:
        """Return whether two origins have the same location, ignoring their refs and folders.

        Two URLs count as the same even if their schemes or user names differ. They must be the same kind of source, and
        if one names a port, the other must name the same port.
        """
        if self.is_remote and other.is_remote:
            return self.kind is other.kind and _normalize_url(self.location) == _normalize_url(other.location)
        return self.location == other.location

    def to_json(self) -> dict[str, Any]:
        return jsonfile.drop_empty(
            {"type": self.kind.value, "location": self.location, "path": self.path, "ref": self.ref}
        )

    @classmethod
    def from_json(cls, value: object) -> "Origin":
        raw: Mapping[str, Any] = expect(value, dict, "source")
        location, ref = expect(raw.get("location"), str, "a source's location"), read_optional_text(raw, "ref")
        for what, text in (("the source", location), ("the source's ref", ref)):
            if text is not None and not is_plain_argument(text):
                raise ValueError(f"{what} {text!r} is not safe")
        path = jsonfile.read_safe_path(raw["path"]) if raw.get("path") else ""
        return cls(SourceKind(expect(raw.get("type"), str, "a source's type")), location, path, ref)


def is_remote(location: str) -> bool:
    return _REMOTE.match(location) is not None and not os.path.isabs(location)


def is_readable_location(text: str) -> bool:
    """Return whether `text` is a URL of printable characters, or a path without control characters.

    A folder's name may have a no-break or a full-width space, which Python doesn't count as printable.
    """
    return bool(text) and (text.isprintable() or not (is_remote(text) or re.search(_CONTROL_CHARACTER, text)))


def is_plain_argument(text: str) -> bool:
    """Return whether `text` is safe to pass to git, which must not take it for an option or a helper program to run."""
    return is_readable_location(text) and not re.match(r"-|[\w+.-]+::", text)


def pin_from_json(value: object, kind: SourceKind) -> str:
    if kind is not SourceKind.GIT:
        return jsonfile.read_digest(value)
    if not GIT_COMMIT.fullmatch(commit := expect(value, str, "pin")):
        raise ValueError(f"{commit[:80]!r} is not a commit")
    return commit


def _normalize_url(url: str) -> str:
    """Return only a URL's host, port and path, so that two spellings of one address compare equal."""
    from skillkit.git.urls import parse_url

    parts = parse_url(url)
    if parts is None:
        return url
    address = f"{parts.server}/{parts.repository}"
    return address.lower() if parts.server in _HOSTS_THAT_IGNORE_CASE else address
