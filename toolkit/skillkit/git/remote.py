"""The git commands that reach another repository: listing its refs, fetching from it and pushing to it."""

import os
import re
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from skillkit.base.credentials import is_plain_name, redact
from skillkit.base.errors import SourceError
from skillkit.base.streams import has_terminal
from skillkit.base.text import collapse_to_line
from skillkit.git import runner
from skillkit.git.bare import BareRepository, join_lines, make_config_options
from skillkit.git.environment import SAFE_SHELL_COMMAND
from skillkit.git.errors import StalledError
from skillkit.git.urls import parse_url

_NAME = "skillkit"
# `--progress` is how a slow fetch shows that it is alive.
_FETCH_OPTIONS = ("--progress", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_PUSH_OPTIONS = ("--progress", "--no-verify", "--no-thin", "--no-follow-tags", "--recurse-submodules=no")
# To learn the refs of a repository whose objects it borrows, git runs this command with that repository's path. The
# format makes it stop at a ref whose commit is missing, since git would try to fetch that commit over and over.
_LIST_BORROWED_REFS = (
    f'f() {{ {SAFE_SHELL_COMMAND} --git-dir="$1" for-each-ref '
    '"--format=%(if)%(objecttype)%(then)%(objectname)%(end)" 2>/dev/null; }; f'
)
# These are given per command and never saved, or git would fetch each missing file by itself, one request at a time.
_WITHOUT_FILES = {f"remote.{_NAME}.promisor": "true", f"remote.{_NAME}.partialclonefilter": "blob:none"}
# The user's choice of what to fetch in their own clones doesn't apply, and a server that is down should fail soon.
_LFS_SETTINGS = {
    "lfs.fetchinclude": "",
    "lfs.fetchexclude": "",
    "lfs.fetchrecentalways": "false",
    "lfs.transfer.maxretries": "2",
    "lfs.storage": "lfs",
}
_NEEDS_LAZY_FETCH = "promisor remote|transport '.*' not allowed"
_PROGRESS_LINE = (
    r"(remote: )?([A-Z][a-z]+ (objects|deltas): |Total \d)|From | [*+] \["
    r"|Delta compression |To \S+$|error: failed to push some refs"
)
_CHECKS_PER_TIMEOUT = 10


class CommandContext(NamedTuple):
    """How to run one git command against a remote.

    `url` goes on the command line, where other users of the machine can read it, so secrets go in `variables`. git
    runs in `folder`. Unless there is a terminal, it is stopped after `timeout` seconds without progress.
    """

    url: str
    variables: Mapping[str, str]
    folder: Path
    timeout: float


class Remote(ABC):
    """A repository that git can fetch from. Each command raises a `SourceError`, without credentials, if it fails.

    `url` includes any credentials, and `shown` is the form for messages and the lock. A subclass decides whether the
    repository may be reached, and how to sign in.
    """

    def __init__(self, url: str, shown: str, *, is_local: bool) -> None:
        self.url = url
        self.shown = shown
        self.is_local = is_local
        self._stall: StalledError | None = None

    @abstractmethod
    def _prepare_command(self, *, in_own_repository: bool) -> CommandContext:
        """Return how to run the next command, or raise if connecting to the repository is not allowed.

        `in_own_repository` says that git will run in a `BareRepository`. git doesn't read the project's git settings
        there, so they have to be passed to it.
        """

    @abstractmethod
    def _choose_hint(self, reason: str) -> str:
        """Return what the user can do about a failure that git explained with `reason`."""

    @abstractmethod
    def _record_success(self) -> None:
        """Handle a git command that succeeded on the remote. A subclass can save the user name that worked."""

    def list_refs(self) -> dict[str, str]:
        """Return the commit of HEAD and of each branch and tag, by the ref's full name."""
        refs: dict[str, str] = {}
        for commit, name in self._ls_remote((), ("HEAD", "refs/heads/*", "refs/tags/*")):
            # An annotated tag is listed with its own id, and then as `NAME^{}` with its commit's id.
            if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit) and (name.endswith("^{}") or name not in refs):
                refs[name.removesuffix("^{}")] = commit
        return refs

    def list_branches(self) -> tuple[dict[str, str], str | None]:
        """Return each branch's commit by the branch's name, and the name that HEAD points at, if the server says."""
        tips, default = {}, None
        for value, name in self._ls_remote(("--symref",), ("HEAD", "refs/heads/*")):
            if value.startswith("ref: "):
                default = value.removeprefix("ref: refs/heads/") if name == "HEAD" else default
            elif name.startswith("refs/heads/"):
                tips[name.removeprefix("refs/heads/")] = value
        return tips, default

    def fetch(
        self,
        into: BareRepository,
        refspecs: Sequence[str],
        *,
        with_files: bool,
        depth: int | None = None,
        accept_shallow: bool = False,
        is_read_in_place: bool = False,
    ) -> None:
        """Fetch commits and their trees into the repository `into`, and their files too with `with_files`.

        A server that can't filter sends the files in any case. `accept_shallow` allows fetching from a shallow
        repository. `is_read_in_place` is for a remote on this disk whose objects the caller will borrow, so no file
        need be copied.
        """
        options = [*([f"--depth={depth}"] if depth else []), *(["--update-shallow"] if accept_shallow else [])]
        settings = {} if with_files else _WITHOUT_FILES
        self._fetch(into, settings, [*options, _NAME, *refspecs], is_read_in_place=is_read_in_place)

    def fetch_blobs(self, into: BareRepository, blobs: Collection[str], *, is_read_in_place: bool = False) -> None:
        """Fetch files by their ids, in one request."""
        # Offering our commits would tell the server that we have their files.
        settings = _WITHOUT_FILES | {"fetch.negotiationAlgorithm": "noop"}
        self._fetch(into, settings, ["--stdin", _NAME], is_read_in_place=is_read_in_place, stdin=join_lines(blobs))

    def fetch_large_files(self, into: BareRepository, ref: str) -> None:
        """Download into `lfs/objects` the files that the Git LFS pointers in a commit of `into` stand for."""
        context = self._prepare_command(in_own_repository=True)
        # git-lfs installs its hooks wherever `core.hooksPath` points.
        settings = _LFS_SETTINGS | {f"remote.{_NAME}.url": context.url, "core.hooksPath": str(into.folder / "hooks")}
        self._run(context, [*make_config_options(settings), "lfs", "fetch", _NAME, ref], into)

    def push(self, source: BareRepository, branch: str, commit: str, old: str | None, fetched_from: "Remote") -> None:
        """Push `commit` from `source` to a branch, but only if the branch is still at `old`.

        That condition keeps somebody else's push from being undone. If `old` is None, the branch must not exist yet.
        If `source` lacks a file that the push needs, git fetches it from `fetched_from`.
        """
        context, ref = self._prepare_command(in_own_repository=True), f"refs/heads/{branch}"
        fetch_url = context.url if fetched_from.url == self.url else fetched_from.url
        settings = _WITHOUT_FILES | fetched_from._build_fetch_settings(fetch_url)
        options = (*_PUSH_OPTIONS, f"--force-with-lease={ref}:{old or ''}")
        command = [*make_config_options(settings), "push", *options, "--", context.url, f"{commit}:{ref}"]
        self._run(context, command, source, verb="push to")

    def _ls_remote(self, options: Sequence[str], patterns: Sequence[str]) -> list[tuple[str, str]]:
        context = self._prepare_command(in_own_repository=False)
        upload_pack = [f"--upload-pack={_build_upload_pack_command()}"] if self.is_local else []
        listing = self._run(context, ["ls-remote", *options, *upload_pack, "--", context.url, *patterns])
        return [line.partition("\t")[::2] for line in listing.splitlines()]

    def _fetch(
        self,
        into: BareRepository,
        settings: Mapping[str, str],
        arguments: Sequence[str],
        *,
        is_read_in_place: bool,
        stdin: bytes = b"",
    ) -> None:
        context = self._prepare_command(in_own_repository=True)
        options = make_config_options(
            {**settings, **self._build_fetch_settings(context.url, is_read_in_place=is_read_in_place)}
        )
        self._run(context, [*options, "fetch", *_FETCH_OPTIONS, *arguments], into, stdin=stdin)

    def _build_fetch_settings(self, url: str, *, is_read_in_place: bool = False) -> dict[str, str]:
        """Return the settings for a fetch. Unlike options, they also apply to any further fetch that git starts."""
        settings = {
            f"remote.{_NAME}.url": url,
            "core.alternateRefsCommand": _LIST_BORROWED_REFS,
            # One pack is far quicker to write, and to move into the cache, than a file for each object.
            "fetch.unpackLimit": "1",
        }
        if self.is_local:
            settings[f"remote.{_NAME}.uploadpack"] = _build_upload_pack_command(is_read_in_place=is_read_in_place)
        return settings

    def _run(
        self,
        context: CommandContext,
        arguments: Sequence[str],
        repository: BareRepository | None = None,
        *,
        stdin: bytes = b"",
        verb: str = "read",
    ) -> str:
        if self._stall:
            raise self._stall  # The server has stalled once, and another way to fetch would only stall again.
        result = _run_until_stalled(context, arguments, repository, stdin)
        if result is None:
            self._stall = StalledError(self.shown, context.timeout)
            raise self._stall
        if result.returncode:
            runner.require_recent_version()
            reason = self._extract_reason(result.stderr)
            if self.is_local and re.search(_NEEDS_LAZY_FETCH, reason):
                message = f"git can't {verb} {self.shown}, because that partial clone lacks some of its files"
                raise SourceError(message, "give the URL that the partial clone was made from")
            raise SourceError(f"git can't {verb} {self.shown}: {reason}", self._choose_hint(reason))
        self._record_success()
        return result.stdout.decode(errors="replace")

    def _extract_reason(self, stderr: bytes) -> str:
        """Return git's explanation of a failure as one line, without its progress or any password or token."""
        lines = stderr.decode(errors="replace").partition("\nPlease make sure")[0].splitlines()
        reason = "\n".join(line for line in lines if not re.match(_PROGRESS_LINE, line))
        # git's messages often lack a full stop, so without a semicolon they would run together on one line.
        reason = re.sub(r"(?<=\w)\n(?=fatal: |error: )", ";\n", reason)
        url = parse_url(self.url)
        login = url.login if url and not url.is_scp_style else ""
        secret = login.rpartition(":")[2]
        is_user_name = secret == login and is_plain_name(unquote(secret))
        if secret and not is_user_name and secret not in self.shown:
            reason = reason.replace(secret, "***").replace(unquote(secret), "***")
        return collapse_to_line(redact(re.sub(r"(?m)^(fatal|error|remote): ", "", reason)), 400)


def _build_upload_pack_command(*, is_read_in_place: bool = False) -> str:
    """Return the command that serves a repository on this disk safely.

    git starts `upload-pack` in that repository, and doesn't pass it the settings of the command that started it.
    """
    # A caller that borrows the objects needs no copies of the files, so filtering is allowed whatever the repository's
    # settings say. The search for deltas is turned off, since it would take longer than the rest of the fetch.
    settings = " -c uploadpack.allowFilter -c pack.window=0" if is_read_in_place else ""
    return f"{SAFE_SHELL_COMMAND}{settings} upload-pack"


def _run_until_stalled(
    context: CommandContext, arguments: Sequence[str], repository: BareRepository | None, stdin: bytes
) -> runner.Result | None:
    """Run git and return its result, or stop it and return None if it stalls.

    It has stalled if for a while it prints nothing and adds nothing to `repository`.

    On a terminal git is never stopped, since it may be waiting for a person, who can also press Ctrl-C.
    """
    finished, stalled = threading.Event(), threading.Event()
    command = (*(repository.git_options if repository else ()), *arguments)
    with (
        tempfile.TemporaryFile() as messages,
        runner.start(
            *command, cwd=context.folder, variables=context.variables, stderr=messages, may_connect=True
        ) as git,
    ):

        def measure_progress() -> int:
            return os.fstat(messages.fileno()).st_size + (_measure_folder(repository.folder) if repository else 0)

        def watch() -> None:
            if _wait_for_stall(measure_progress, finished, context.timeout):
                stalled.set()
                runner.stop(git)

        watcher = threading.Thread(target=watch, daemon=True)
        if not has_terminal():
            watcher.start()
        try:
            result = runner.wait(git, stdin)
        finally:
            finished.set()
            if watcher.is_alive():
                watcher.join()
        messages.seek(0)
        result.stderr = messages.read()
    return None if stalled.is_set() else result


def _wait_for_stall(measure_progress: Callable[[], int], finished: threading.Event, timeout: float) -> bool:
    """Return True once the progress has stayed the same for `timeout` seconds, or False once the work is finished."""
    last, idle_checks = 0, 0
    while not finished.wait(timeout / _CHECKS_PER_TIMEOUT):
        now = measure_progress()
        idle_checks = idle_checks + 1 if now == last else 0
        if idle_checks == _CHECKS_PER_TIMEOUT:
            return True
        last = now
    return False


def _measure_folder(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # git renames its files as it finishes them.
                size += os.path.getsize(os.path.join(parent, name))
    return size
