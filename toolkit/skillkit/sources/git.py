"""Git repositories as sources, through the user's own git.

Each commit is fetched shallowly into a bare repository of its own, which enters the cache by rename. Content is read
from the object store and never checked out, so no filter, hook or autocrlf setting comes into it.
"""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar
from urllib.parse import unquote

from skillkit.base import disk, git, limits, progress
from skillkit.base.credentials import redact
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, SourceError, did_you_mean
from skillkit.base.spool import Spool
from skillkit.base.text import join_truncated, one_line
from skillkit.base.tree import CHUNK_BYTES, File
from skillkit.base.versions import Range, parse_version
from skillkit.base.volume import Kind, ListedVolume, Volume
from skillkit.project.origin import GIT_COMMIT
from skillkit.sources.cache import Cache

T = TypeVar("T")

_KINDS = {"120000": Kind.LINK, "160000": Kind.OTHER}
_ACCESS_HINT = "check the URL, and that `git ls-remote` works on it with your credentials"


@dataclass(frozen=True, slots=True)
class Revision:
    """A commit, and the full name of the ref that it can be fetched by."""

    commit: str
    refname: str | None = None

    @property
    def tag(self) -> str | None:
        return self.refname.removeprefix("refs/tags/") if self.refname and "refs/tags/" in self.refname else None


class _DamagedError(Exception):
    """A cached repository doesn't give what it should."""


class Repository:
    """One remote, asked for its refs at most once. `shown` is its URL without credentials."""

    def __init__(self, url: str, shown: str, cache: Cache, spool: Spool, *, offline: bool = False) -> None:
        self._url = url
        self._shown = shown
        self._cache = cache
        self._spool = spool
        self._offline = offline
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    @cached_property
    def refs(self) -> dict[str, str]:
        refs: dict[str, str] = {}
        patterns = ("HEAD", "refs/heads/*", "refs/tags/*")
        for line in self._remote("ls-remote", "--", self._url, *patterns).splitlines():
            commit, _, name = line.partition("\t")
            if GIT_COMMIT.fullmatch(commit) and (name.endswith("^{}") or name not in refs):
                refs[name.removesuffix("^{}")] = commit  # An annotated tag's commit comes after the tag itself.
        return refs

    @property
    def tags(self) -> list[str]:
        return [name.removeprefix("refs/tags/") for name in self.refs if name.startswith("refs/tags/")]

    def resolve(self, ref: str | None, version_range: str | None = None) -> Revision:
        if version_range is not None:
            ref = Range.parse(version_range).highest(self.tags)
            if ref is None:
                versions = sorted(
                    filter(parse_version, self.tags), key=lambda tag: parse_version(tag) or 0, reverse=True
                )
                hint = (
                    f"its versions are {join_truncated(versions)}"
                    if versions
                    else "it has no version tags; drop --version"
                )
                raise SkillkitError(f"no tag of {self._shown} matches {version_range}", hint, code=ErrorCode.NO_VERSION)
        for name in (f"refs/tags/{ref}", f"refs/heads/{ref}", ref) if ref else ("HEAD",):
            if name in self.refs:
                return Revision(self.refs[name], name)
        if ref and re.fullmatch(r"[0-9a-fA-F]{7,64}", ref):
            return Revision(ref.lower() if GIT_COMMIT.fullmatch(ref.lower()) else self._expand(ref))
        names = [name.split("/", 2)[2] for name in self.refs if name.count("/") >= 2]
        hint = did_you_mean(
            ref or "", names, f"add #REF with one of {join_truncated(names)}" if names else "push a commit to it"
        )
        what = f"branch, tag or commit {ref}" if ref else "default branch"
        raise SourceError(f"{self._shown} has no {what}", hint, code=ErrorCode.NOT_FOUND)

    def split_page(self, page: str) -> tuple[str, str]:
        """A web URL's `feature/x/skills/y` as its ref and its folder."""
        parts = page.split("/")
        for length in range(len(parts), 1, -1):
            ref = "/".join(parts[:length])
            if f"refs/heads/{ref}" in self.refs or f"refs/tags/{ref}" in self.refs:
                return ref, "/".join(parts[length:])
        return parts[0], "/".join(parts[1:])

    def read(self, revision: Revision, reader: Callable[[Volume], T]) -> T:
        """Give `reader` the commit's files. A damaged cache entry is fetched again."""
        cached = self._cache.folder / "git" / revision.commit
        if cached.is_dir():
            try:
                with _opened(cached, revision.commit, self._spool) as volume:
                    return reader(volume)
            except _DamagedError:
                if not self._cache.read_only:
                    with suppress(OSError):
                        disk.delete(cached)
        try:
            with _opened(self._fetch(revision, cached), revision.commit, self._spool) as volume:
                return reader(volume)
        except _DamagedError:
            raise IntegrityError(
                f"commit {revision.commit} of {self._shown} is damaged", "run the command again"
            ) from None

    def _fetch(self, revision: Revision, cached: Path) -> Path:
        folder = self._new_repository(revision.commit)
        if not _has_commit(folder, revision.commit):
            with progress.task(f"Fetching {self._shown}"):
                self._fetch_into(folder, revision)
        if not self._cache.read_only:
            with suppress(OSError):  # Another run may have got there first.
                os.rename(folder, cached)
                return cached
        return folder

    def _fetch_into(self, folder: Path, revision: Revision) -> None:
        with suppress(SourceError):
            self._run_fetch(folder, "--depth=1", "--", self._url, f"+{revision.refname or revision.commit}:refs/pin")
        # Not every server gives shallow history or a commit by its id, and a branch may have moved just now.
        if not _has_commit(folder, revision.commit):
            self._fetch_everything(folder)
        if not _has_commit(folder, revision.commit):
            message = f"{self._shown} no longer has the commit {revision.commit[:12]}"
            raise SourceError(
                message, "its history was rewritten; `skillkit update` moves on", code=ErrorCode.NOT_FOUND
            )

    def _fetch_everything(self, folder: Path) -> None:
        deepen = ("--unshallow",) if (folder / "shallow").exists() else ()
        self._run_fetch(folder, *deepen, "--", self._url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")

    def _run_fetch(self, folder: Path, *arguments: str) -> None:
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
        self._remote(f"--git-dir={folder}", "-c", "fetch.unpackLimit=1", "fetch", *options, *arguments)

    def _expand(self, abbreviation: str) -> str:
        folder = self._new_repository(next(iter(self.refs.values()), ""))
        self._fetch_everything(folder)
        if commit := git.ask(f"--git-dir={folder}", "rev-parse", "--verify", f"{abbreviation}^{{commit}}"):
            return commit
        raise SourceError(
            f"{self._shown} has no branch, tag or commit {abbreviation}", "check the ref", code=ErrorCode.NOT_FOUND
        )

    def _new_repository(self, commit: str) -> Path:
        if self._scratch is None:
            parent = None if self._cache.read_only else self._cache.folder / "git"
            try:
                os.makedirs(parent or ".", exist_ok=True)
                self._scratch = tempfile.TemporaryDirectory(prefix=".skillkit-", dir=parent, ignore_cleanup_errors=True)
            except OSError:
                self._scratch = tempfile.TemporaryDirectory(prefix="skillkit-", ignore_cleanup_errors=True)
        folder = Path(self._scratch.name, commit)
        if not folder.exists():
            object_format = "sha256" if len(commit) == 64 else "sha1"
            result = git.run(
                "init", "--quiet", "--bare", "--template=", f"--object-format={object_format}", str(folder)
            )
            if result.returncode:
                raise SkillkitError(f"git failed: {self._reason(result.stderr)}", "check the cache folder's disk")
        return folder

    def _remote(self, *arguments: str) -> str:
        if self._offline:
            raise SourceError(
                f"{self._shown} is not in the cache", "run it once without --offline", code=ErrorCode.OFFLINE
            )
        # A helper such as `store` would save the token that was typed into the URL.
        helpers = ("-c", "credential.helper=") if "://" in self._url and self._url != self._shown else ()
        result = git.run(*helpers, "-c", "protocol.ext.allow=never", *arguments)
        if result.returncode:
            raise SourceError(f"git can't read {self._shown}: {self._reason(result.stderr)}", _ACCESS_HINT)
        return result.stdout.decode(errors="replace")

    def _reason(self, stderr: bytes) -> str:
        lines = stderr.decode(errors="replace").partition("\nPlease make sure")[0]
        reason = redact(one_line(re.sub(r"(?m)^(fatal|error|remote): ", "", lines), 400))
        secret = self._url.partition("://")[2].partition("/")[0].rpartition("@")[0].rpartition(":")[2]
        if secret and secret not in self._shown:
            reason = reason.replace(secret, "***").replace(unquote(secret), "***")
        return reason


def _has_commit(folder: Path, commit: str) -> bool:
    return not git.run(f"--git-dir={folder}", "cat-file", "-e", f"{commit}^{{commit}}").returncode


@contextmanager
def _opened(folder: Path, commit: str, spool: Spool) -> Iterator[Volume]:
    listing = git.run(f"--git-dir={folder}", "--no-replace-objects", "ls-tree", "-r", "-z", "--full-tree", commit)
    if listing.returncode:
        raise _DamagedError
    blobs: dict[str, tuple[str, str]] = {}
    for row in filter(None, listing.stdout.decode(errors="surrogateescape").split("\0")):
        details, _, path = row.partition("\t")
        mode, _, blob = details.split()
        blobs[path] = mode, blob
    with git.start(f"--git-dir={folder}", "--no-replace-objects", "cat-file", "--batch") as process:

        def read(path: str) -> File:
            assert process.stdin
            assert process.stdout
            mode, blob = blobs[path]
            try:
                process.stdin.write(f"{blob}\n".encode())
                process.stdin.flush()
                size = int(process.stdout.readline().split()[2])
            except (BrokenPipeError, IndexError, ValueError):
                raise _DamagedError from None
            try:
                limits.check_file_size(path, size)
            except SkillkitError:
                for _ in _content(process.stdout, size):  # The next file's answer lies behind this one.
                    pass
                raise
            return spool.from_chunks(_content(process.stdout, size), executable=mode == "100755")

        try:
            yield ListedVolume({path: _KINDS.get(mode, Kind.FILE) for path, (mode, _) in blobs.items()}, read)
        finally:
            process.kill()


def _content(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        chunk = stream.read(min(size, CHUNK_BYTES))
        if not chunk:
            raise _DamagedError
        size -= len(chunk)
        yield chunk
    if stream.read(1) != b"\n":
        raise _DamagedError
