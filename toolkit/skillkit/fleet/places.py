"""Which repositories a fleet command is about: checkouts, folders of checkouts, and git URLs."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from skillkit.base import paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError, UsageError, from_os_error
from skillkit.base.hints import Command, render_hint
from skillkit.base.text import UndecodableError, decode
from skillkit.git.working_tree import is_bare
from skillkit.project.lock import LOCK_FILE
from skillkit.project.origin import Origin, SourceKind, is_remote
from skillkit.project.project import Project, find_root
from skillkit.sources.address import Address
from skillkit.sources.parse_address import parse_address

# Enough for tools that keep clones as HOST/GROUP/SUBGROUP/NAME.
_DEEPEST_CHECKOUT = 4
_OWNER_AND_NAME = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+")
_WHAT_A_PLACE_IS = "give a checkout, a folder of checkouts or a git URL"


class _NotInGitError(SkillkitError):
    """A folder has a lock, but is not a git repository."""


@dataclass(frozen=True, slots=True)
class Place:
    """One repository. `location` is how reports name it, and `path` is set if the user gave a path, not a URL.

    The origin of `address` holds the ref and the folder, if the user gave them. A place with an `error` can't be read.
    """

    location: str
    address: Address
    path: Path | None = None
    error: SkillkitError | None = None

    @property
    def repository(self) -> str:
        """The repository's `path` if it has one, and otherwise its URL."""
        return str(self.path or self.address.origin.location)

    @property
    def may_be_empty(self) -> bool:
        """Whether it is fine for the repository to have no commit.

        That is so for a URL with no ref or folder, since a list of an organisation's repositories may have empty ones.
        """
        return self.path is None and not self.address.origin.ref and not self.address.origin.path

    def make_key(self, folder: str) -> tuple[Path | str, str | None, str]:
        """Return a key that identifies a folder of this repository at the place's ref.

        A URL's final `.git` or `/` doesn't change the key, but a repository's https and ssh URLs get different keys.
        """
        origin = self.address.origin
        return self.path or origin.location.rstrip("/").removesuffix(".git"), origin.ref, folder

    def format_location(self, folder: str) -> str:
        """Return the name that reports use for the project in a folder: the repository's location, plus the folder."""
        below = paths.find_path_between(self.address.origin.path, folder)
        if below == ".":
            return self.location
        ref = f"#{self.address.origin.ref}" if self.address.origin.ref else ""
        return f"{self.location.removesuffix(ref)}/{below}".removeprefix("./") + ref


class Shard(NamedTuple):
    """One of `total` equal parts of a list of places. `number` starts at 1."""

    number: int = 1
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"--shard {text} doesn't name a shard", "write I/N, with I from 1 to N, like 2/8")
        return cls(int(match[1]), int(match[2]))

    def select(self, places: Sequence[Place]) -> list[Place]:
        """Return this shard's places.

        The choice doesn't depend on their order, since `gh repo list` changes its order with every push.
        """
        chosen = set(sorted(place.location for place in places)[self.number - 1 :: self.total])
        return [place for place in places if place.location in chosen]


def parse_list(data: bytes, shown: str) -> list[str]:
    """Return the places in a file that has one on each line. `shown` is the file's name for messages."""
    try:
        text, _ = decode(data)
    except UndecodableError as error:
        raise UsageError(f"{shown}:{error.line}: {error}", error.hint) from None
    if text.lstrip().startswith(("[{", "{")):
        message = f"{shown} is JSON, but must have one path or URL on each line"
        raise UsageError(message, "for `gh repo list --json url`, add --jq '.[].url'")
    places = [place for line in re.split(r"[\r\n]", text) if (place := _parse_line(line))]
    if not places:
        # An empty list usually means that the command before the pipe has failed.
        raise UsageError(f"{shown} lists no repositories", f"{_WHAT_A_PLACE_IS} on each line")
    return places


def _parse_line(line: str) -> str:
    """Return the place on a line of a list, or an empty string for a comment or a blank line."""
    columns = line.strip().lstrip("\ufeff").split("\t")
    # When its output is piped, `gh repo list` prints OWNER/NAME, the description, the visibility and a time.
    if len(columns) == 4 and _OWNER_AND_NAME.fullmatch(columns[0]):
        return f"https://{os.environ.get('GH_HOST') or 'github.com'}/{columns[0]}.git"
    # A `#` inside a word starts a ref. Windows's "Copy as path" adds the quotes.
    return re.sub(r"(^|\s)#.*", "", columns[0]).strip().strip('"')


def find_places(words: Iterable[str], cwd: Path) -> list[Place]:
    """Return the repositories that `words` name, in order and without repeats. Nothing is fetched."""
    here = Project(cwd)
    places: dict[object, Place] = {}
    for word in words:
        for place in _expand_word(word, here):
            places.setdefault(place.make_key(place.address.origin.path), place)
    return list(places.values())


def _expand_word(word: str, here: Project) -> list[Place]:
    """Return the places that one word names. A word that names none becomes a place with an error."""
    shown = strip_credentials(word)
    name, _, ref = (word, "", "") if os.path.exists(here.resolve_typed_path(word)) else word.partition("#")
    try:
        if name and os.path.exists(here.resolve_typed_path(name)):
            folder = paths.resolve(here.resolve_typed_path(name))
            return _find_places_on_disk(folder, Path(name).as_posix(), ref or None)
        return [_parse_remote_place(word, here)]
    except SkillkitError as error:
        return [_make_failed_place(shown, error)]
    except OSError as error:
        return [_make_failed_place(shown, from_os_error(error))]


def _parse_remote_place(word: str, here: Project) -> Place:
    if not is_remote(word) and not _OWNER_AND_NAME.fullmatch(word.partition("#")[0]):
        raise _make_not_found_error(word)
    if not is_remote(word) and os.path.isdir(here.resolve_typed_path(word).parent):
        raise _make_not_found_error(word)  # A mistyped `clones/app` is not a repository on GitHub.
    is_url = "://" in word and not word.startswith("git+")
    address = parse_address("git+" + word if is_url else word, here)
    origin = address.origin
    location = paths.join(origin.location, origin.path) + (f"#{origin.ref}" if origin.ref else "")
    return Place(location, replace(address, is_expanded=False))


def _find_places_on_disk(folder: Path, shown: str, ref: str | None) -> list[Place]:
    """Return the repository at `folder`, or the checkouts below `folder` if it is not a repository's root.

    In the second case, `folder` may itself be inside a checkout. That checkout is included if there are no checkouts
    below, or if a lock below `folder` is in none of them.
    """
    if not folder.is_dir():
        raise UsageError(
            f"{shown} is a file, and not a repository or a folder of checkouts",
            f"to read the places that it lists, write --from {shown}",
        )
    if _is_repository(folder):
        # If the user named a `.git` folder, use its checkout, since a source's relative path starts there.
        return [_make_checkout_place(folder.parent if folder.name == ".git" else folder, shown, ref)]
    around = find_root(folder, [".git"])
    places = list(_find_checkouts_below(folder, shown, ref, _DEEPEST_CHECKOUT))
    if around:
        # Skills that are in none of the checkouts below belong to the one around the folder.
        outside_git = [place for place in places if isinstance(place.error, _NotInGitError)]
        if outside_git or not any(place.path for place in places):
            others = [place for place in places if place not in outside_git]
            return [_make_checkout_place(around, shown, ref, paths.make_relative(folder, around)), *others]
    if not places:
        raise SourceError(
            f"{shown} is not a git repository, and has no repository inside it, up to {_DEEPEST_CHECKOUT} folders deep",
            _WHAT_A_PLACE_IS,
            code=ErrorCode.NOT_FOUND,
        )
    return places


def _find_checkouts_below(folder: Path, shown: str, ref: str | None, depth: int) -> Iterator[Place]:
    if os.path.lexists(folder / LOCK_FILE):
        error = _NotInGitError(
            f"{shown} has skills, but is not a git repository",
            "commit it, or run " + render_hint(Command("status")) + " there",
        )
        yield _make_failed_place(shown, error)
    try:
        names = sorted(os.listdir(folder))
    except OSError as failure:
        yield _make_failed_place(shown, from_os_error(failure))
        return
    for name in names:
        inner, inner_shown = folder / name, Path(shown, name).as_posix()
        if _is_repository(inner):
            yield _make_checkout_place(paths.resolve(inner), inner_shown, ref)
        elif depth > 1 and not name.startswith(".") and name != "node_modules" and os.path.isdir(inner):
            yield from _find_checkouts_below(inner, inner_shown, ref, depth - 1)


def list_inner_checkouts(checkout: Path) -> list[str]:
    """Return the repositories up to two folders deep in a checkout. Their files are not in its commit."""
    found = _find_checkouts_below(checkout, ".", None, depth=2)
    return [place.location for place in found if place.path and place.location != ".git"]


def _is_repository(folder: Path) -> bool:
    return is_bare(folder) or os.path.lexists(folder / ".git")


def _make_checkout_place(root: Path, shown: str, ref: str | None, folder: str = "") -> Place:
    origin = Origin(SourceKind.GIT, root.as_posix(), folder, ref)
    return Place(shown + (f"#{ref}" if ref else ""), Address(origin), root)


def _make_failed_place(shown: str, error: SkillkitError) -> Place:
    return Place(shown, Address(Origin(SourceKind.GIT, shown)), error=error)


def _make_not_found_error(word: str) -> SourceError:
    return SourceError(f"{strip_credentials(word)} doesn't exist", _WHAT_A_PLACE_IS, code=ErrorCode.NOT_FOUND)
