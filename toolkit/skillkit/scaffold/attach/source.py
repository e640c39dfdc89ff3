"""Reading the file, folder or web page that `attach --from` names, if the project may read it."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from skillkit.base import limits, paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, LimitError, SkillkitError, SourceError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import File
from skillkit.base.volume import BadLinkError, EntryKind, FolderVolume
from skillkit.project.origin import Origin, SourceKind, is_remote
from skillkit.project.project import Project, find_root
from skillkit.skill.exclusions import (
    Reason,
    find_reason_by_name,
    find_reason_by_path,
    find_secret_by_name,
    is_private_key,
)
from skillkit.sources.address import require_clear_host
from skillkit.sources.admission import require_allowed_source
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.transport import read_timeout
from skillkit.sources.trust import Trust

MOST_FILES = 2_000
MOST_BYTES = 100 * limits.MIB
MOST_PAGE_BYTES = limits.SKILL_MD_BYTES

CHOOSE_PAGES_HINT = "name a smaller folder, or choose pages with --include and --exclude"


class SingleFile(NamedTuple):
    """A file or a web page. `url` is where a download came from after any redirects."""

    name: str
    file: File
    url: str | None = None


def locate_source(project: Project, typed: str) -> str:
    """Return a typed source in the form that is recorded: a URL, or a path from the project's root.

    A path that shares no folder with the project, such as /usr/share/doc, stays absolute, so that it is also right in
    a clone at another depth.
    """
    if is_remote(typed):
        return typed
    path = project.resolve_typed_path(typed)
    if not typed or not path.exists():
        raise SkillkitError(f"{typed!r} doesn't exist", "name a file, a folder or a URL", code=ErrorCode.NOT_FOUND)
    path = path if path.is_relative_to(project.root) else paths.resolve(path)
    location = paths.make_relative(path, project.root) if path.parts[:2] == project.root.parts[:2] else path.as_posix()
    return f"./{location}" if is_remote(location) else location


def is_local_folder(project: Project, source: str) -> bool:
    return not is_remote(source) and (project.root / source).is_dir()


def require_allowed(project: Project, source: str) -> None:
    """Raise unless the policies' `sources` allow a source. An ordinary path in the repository needs no permission."""
    if _find_reason_for_caution(project, source):
        require_allowed_source(project, _make_origin(source))


def require_trusted(project: Project, source: str, command: Command) -> None:
    """Raise unless a source from the record of imports is safe to read.

    The check is needed because anybody who can commit can edit that record. The error's hint suggests `command`, with
    which the user can confirm the source by typing it.
    """
    reason = _find_reason_for_caution(project, source)
    if reason and (refusal := Trust().find_refusal(_make_origin(source), project)):
        message, hint = refusal.message, Hint("if you trust that server, confirm it by running ", command)
        if not is_remote(source):
            message = f"{source} was not read: {reason}, so you must confirm it with --from"
            hint = Hint("to import from that path, run ", command, "; if your copy is elsewhere, give its path")
        raise SkillkitError(message, hint, code=refusal.code)


def _find_reason_for_caution(project: Project, source: str) -> str | None:
    """Return why a source needs permission, or None if it is an ordinary path inside the project's repository.

    Only the path matters, and not whether git tracks the file. Without a repository, the project's root stands for it.
    """
    if is_remote(source):
        return "it is on a server"
    repository = find_root(project.root, [".git"]) or project.root
    if repository == paths.locate_home():
        return "the repository is your home folder"
    path = paths.resolve(project.root / source)
    if not path.is_relative_to(repository):
        return "it leads outside the repository"
    for name in path.relative_to(repository).parts:
        if reason := find_reason_by_name(name):
            return f"its path has {name} ({reason})"
    return None


def _make_origin(source: str) -> Origin:
    return Origin(SourceKind.FILE, strip_credentials(source))


def read_single_file(fetcher: Fetcher, source: str, limit: int) -> SingleFile:
    """Read a file or download a page. Raise if it is a file of secrets, such as `.env`, which no skill may hold."""
    single = _download(fetcher, source, limit) if is_remote(source) else _read_local_file(fetcher, source, limit)
    names = [single.name]
    if not is_remote(source):  # The file may be a symlink with a harmless name, so its target's name counts too.
        names.append(paths.resolve(fetcher.project.root / source).name)
    by_name = next(filter(None, map(find_secret_by_name, names)), None)
    if reason := (Reason.PRIVATE_KEY if is_private_key(single.file) else by_name):
        message = f"{strip_credentials(source)} doesn't belong in a skill ({reason})"
        raise SkillkitError(message, "name a file that holds no secrets")
    return single


def _download(fetcher: Fetcher, url: str, limit: int) -> SingleFile:
    from skillkit.sources.http import Downloader

    if not re.match(r"(?i)https?://", url):
        message = f"{strip_credentials(url)} is not an https address"
        raise UsageError(message, "to import from a repository, clone it and name the folder")
    require_clear_host(url)
    timeout = read_timeout("SKILLKIT_HTTP_TIMEOUT")
    download = Downloader(fetcher.spool, timeout=timeout, allow_http=fetcher.access.allow_http).get(url, limit)
    name = posixpath.basename(unquote(urlsplit(url).path).rstrip("/")) or "index"
    if "." not in name and download.file.read_head(512).lstrip().startswith(b"<"):
        name += ".html"
    return SingleFile(name, download.file, strip_credentials(download.url))


def _read_local_file(fetcher: Fetcher, source: str, limit: int) -> SingleFile:
    path = fetcher.project.root / source
    if not path.is_file():
        raise SourceError(f"{source} is not a regular file", "name a file, a folder or a URL", code=ErrorCode.NOT_FOUND)
    if path.stat().st_size > limit:
        raise LimitError(f"{source} is over the limit of {limits.format_size(limit)}", "name a smaller file")
    return SingleFile(path.name, fetcher.spool.from_path(str(path)))


class SourceFolder:
    """A folder to take files from. Symlinks are followed only to files inside it.

    `paths` lists its files, without hidden files and caches. It also leaves out the skill that is being imported into,
    and the destination `path` in that skill. `left_out` has the files that can't be taken, each with the reason.
    `hidden` has the hidden files and folders, which are never taken, since many of them hold credentials.
    """

    def __init__(self, fetcher: Fetcher, source: str, skill_folder: Path, path: str) -> None:
        self.source = source
        self.hidden: list[str] = []
        self.left_out: dict[str, str] = {}
        self._volume = FolderVolume(paths.resolve(fetcher.project.root / source), fetcher.spool)
        self._skipped = (paths.resolve(skill_folder), paths.resolve(skill_folder / path))
        self._visited = 0
        self.paths = list(self._walk(""))

    def read_without_keys(self, chosen: Iterable[str], left_out: dict[str, str]) -> Iterator[tuple[str, File]]:
        """Yield each chosen path with its file. A file that is a private key is added to `left_out` instead."""
        for path in chosen:
            if is_private_key(file := self._volume.read(path)):
                left_out[path] = Reason.PRIVATE_KEY
            else:
                yield path, file

    def require_within_limits(self, chosen: Sequence[str], file_limit: int) -> None:
        """Raise if the chosen files are too many or too large. No file is read."""
        if len(chosen) > MOST_FILES:
            message = f"{self.source} has {len(chosen):,} files to import, over the limit of {MOST_FILES:,}"
            raise LimitError(message, CHOOSE_PAGES_HINT)
        sizes = {path: os.path.getsize(self._volume.root / path) for path in chosen}
        for path, size in sizes.items():
            if size > file_limit:
                message = f"{self.source}/{path} is over the limit of {limits.format_size(file_limit)} for one file"
                raise LimitError(message, "leave it out with --exclude")
        if (total := sum(sizes.values())) > MOST_BYTES:
            amounts = f"{limits.format_size(total)} to import, over the limit of {limits.format_size(MOST_BYTES)}"
            raise LimitError(f"{self.source} has {amounts}", CHOOSE_PAGES_HINT)

    def _walk(self, folder: str) -> Iterator[str]:
        limits.check_depth(folder + "/")
        entries = self._volume.list_entries(folder)
        self._visited += len(entries)
        if self._visited > limits.ARCHIVE_ENTRIES:
            message = f"{self.source} is over the limit of {limits.ARCHIVE_ENTRIES:,} files and folders"
            raise LimitError(message, "name a smaller folder")
        for name, kind in sorted(entries.items()):
            path = paths.join(folder, name)
            reason = find_reason_by_name(name)
            if reason in (Reason.CACHE, Reason.LITTER, Reason.VERSION_CONTROL):
                continue
            if name.startswith("."):
                self.hidden.append(path)
            elif problem := reason or self._find_problem(path, kind):
                self.left_out[path] = problem
            elif kind is not EntryKind.FOLDER:
                yield path
            elif self._volume.root / path not in self._skipped:
                yield from self._walk(path)

    def _find_problem(self, path: str, kind: EntryKind) -> str | None:
        """Return why a file or folder can't be taken, or None."""
        if kind is not EntryKind.FOLDER and (reason := find_secret_by_name(posixpath.basename(path))):
            return reason
        if not paths.is_safe(path) or paths.find_windows_path_problem(path):
            return "a name that some systems can't store"
        if kind is not EntryKind.LINK:
            return Reason.SPECIAL if kind is EntryKind.OTHER else None
        try:
            target, kind = self._volume.follow(path)
        except BadLinkError:
            return "a symlink whose target is missing or outside the folder"
        if kind is not EntryKind.FILE:
            return Reason.SYMLINK
        if reason := find_reason_by_path(target) or find_secret_by_name(posixpath.basename(target)):
            return reason
        return "a symlink to a hidden file" if any(name.startswith(".") for name in target.split("/")) else None


def make_path_filter(include: Sequence[str], exclude: Sequence[str]) -> Callable[[str], bool]:
    """Return a function that says whether `--include` and `--exclude` choose a path. They are .gitignore patterns."""
    from pathspec import GitIgnoreSpec

    try:
        included, excluded = (
            GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", pattern) for pattern in patterns)
            for patterns in (include, exclude)
        )
    except (ValueError, re.error) as error:
        message = f"a pattern in --include or --exclude can't be read: {error}"
        raise UsageError(message, "write it as a line of .gitignore") from None
    return lambda path: (not include or included.match_file(path)) and not excluded.match_file(path)
