"""Reading a git repository on this disk: its commits, its files and its settings."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from skillkit.base.text import collapse_to_line
from skillkit.base.volume import EntryKind
from skillkit.git import runner
from skillkit.git.errors import GitError, GitMissingError

# The modes by which git tells the kinds of entry apart.
FILE_MODE, EXECUTABLE_MODE, SYMLINK_MODE, SUBMODULE_MODE = "100644", "100755", "120000", "160000"

_KINDS = {SYMLINK_MODE: EntryKind.LINK, SUBMODULE_MODE: EntryKind.OTHER}


class TreeEntry(NamedTuple):
    """A file, symlink or submodule in a commit. `id` is the id of its blob, or of the submodule's commit.

    `ObjectReader.read_folder` also returns subfolders. Only `mode` identifies those, since their `kind` is `FILE`.
    """

    mode: str
    id: str

    @property
    def kind(self) -> EntryKind:
        return _KINDS.get(self.mode, EntryKind.FILE)

    @property
    def is_executable(self) -> bool:
        return self.mode == EXECUTABLE_MODE

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE_MODE


class Repository:
    """The repository that `folder` is in. It need not be trusted, since no method runs a program from its settings.

    Paths are relative to `folder`. Each method starts one git process, unless it says otherwise. A method returns None
    or an empty value if git fails or is missing, unless it says that it raises. To ask git something new, add a method,
    so that git's output is parsed only in this package.
    """

    _may_connect = False

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.shown = folder.as_posix()
        self._options: tuple[str, ...] = ()

    # Commits and tags

    def find_commit(self, name: str) -> str | None:
        """Return the id of the commit that a branch, tag or other revision stands for."""
        if name.startswith("-"):
            return None
        commit = self._ask("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
        return commit if commit.isalnum() else None  # git also accepts `^main`, and answers with `^` and an id.

    def find_merge_base(self, first: str, second: str) -> str | None:
        return self._ask("merge-base", first, second) or None

    def is_ancestor(self, ancestor: str, commit: str) -> bool:
        """Return whether the commit with the id `ancestor` is `commit`, or is in its history."""
        return self.find_merge_base(commit, ancestor) == ancestor

    def is_shallow(self) -> bool:
        return self._ask("rev-parse", "--is-shallow-repository") == "true"

    def find_first_commit(self) -> str | None:
        """Return the commit that HEAD's history starts with, or None in a shallow clone. This takes two processes."""
        if self._ask("rev-parse", "--is-shallow-repository") != "false":
            return None
        return self._ask("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--") or None

    def list_tags(self, *, merged_into: str | None = None) -> list[str]:
        """Return the names of all tags, or of those in the history of the commit `merged_into`."""
        return self._ask("tag", "--list", *(("--merged", merged_into) if merged_into else ())).split()

    def list_subjects(self, since: str, path: str) -> list[str]:
        """Return the subjects of HEAD's non-merge commits that changed `path` after `since`, oldest first."""
        options = ("--reverse", "--no-merges", "--format=%s")
        return self._ask("log", *options, f"{since}..HEAD", "--", f":(literal){path or '.'}").splitlines()

    def list_file_versions(self, path: str, most_commits: int) -> list[str]:
        """Return the blob ids that a file has had on any branch and under its earlier names, newest commit first."""
        return self._list_logged_blobs(path, "--all", "--follow", f"--max-count={most_commits}")

    def list_visited_file_versions(self, path: str, most_commits: int) -> list[str]:
        """Return the blob ids that a file has had in the history of HEAD and of its last 200 reflog entries.

        The newest commit comes first, and branches that were only fetched don't count. This takes two processes.
        """
        visited = dict.fromkeys(
            self._ask("log", "--walk-reflogs", "--format=%H", "--max-count=200", "HEAD", "--").split()
        )
        return self._list_logged_blobs(path, f"--max-count={most_commits}", "--full-history", "-m", "HEAD", *visited)

    def _list_logged_blobs(self, path: str, *options: str) -> list[str]:
        log = self._ask("log", "--raw", "--no-abbrev", "--format=", *options, "--", f":(literal){path}")
        rows = [row.split() for row in log.splitlines()]
        # A row has two modes, and then the ids before and after the commit. An id of zeros means "no file".
        return list(dict.fromkeys(blob for row in rows for blob in row[2:4] if blob.strip("0")))

    # The files of a commit

    def list_tree(self, commit: str, *, missing_ok: bool = False) -> dict[str, TreeEntry]:
        """Return every file, symlink and submodule of a commit, by its path.

        If git can't read the commit, this raises `GitError`, or returns no entries if `missing_ok` is set.
        """
        command, entries = ("ls-tree", "-r", "-z", commit), {}
        listing = (self._try(*command) or b"") if missing_ok else self._run(*command)
        for row in split_at_nul(listing):
            details, _, path = row.partition("\t")
            mode, _, object_id = details.split()
            entries[path] = TreeEntry(mode, object_id)
        return entries

    def read_blob(self, blob_id: str) -> bytes:
        """Return a blob's content as git stores it. Raises `GitError` if the repository lacks it."""
        return self._run("cat-file", "blob", blob_id)

    def read_file(self, revision: str, path: str) -> bytes | None:
        """Return a file's content at `revision`, which is a commit or a stage of the index such as `:2`."""
        return self._try("cat-file", "blob", f"{revision}:./{path}")

    # The index and the working tree

    def list_files(self, *patterns: str, with_untracked: bool = False) -> list[str]:
        """Return the tracked files that match any of the patterns, and if asked the new ones that aren't ignored."""
        untracked = ("--others", "--exclude-standard") if with_untracked else ()
        return self._list_paths("--no-literal-pathspecs", "ls-files", "-z", "--cached", *untracked, "--", *patterns)

    def list_skipped_files(self) -> list[str]:
        """Return the tracked files that are marked `skip-worktree`. Raises `GitError` if git fails."""
        rows = os.fsdecode(self._run("ls-files", "-z", "-t")).split("\0")
        return [row[2:] for row in rows if row.startswith("S ")]

    def find_files_with_words(self, words: Collection[str], patterns: Sequence[str]) -> list[str]:
        """Return the text files that match one of the patterns, aren't ignored, and contain one of the words."""
        wanted = [argument for word in words for argument in ("-e", word)]
        found = self._list_paths("grep", "--untracked", "-z", "-l", "-I", "-w", "-F", *wanted, "--", *patterns)
        # For git a word ends at a hyphen, so it also finds `pdf` in `pdf-forms`.
        whole_word = re.compile(os.fsencode(rf"(?:{'|'.join(map(re.escape, words))})(?![\w-])"))
        return [path for path in found if whole_word.search((self.folder / path).read_bytes())]

    def list_unmerged(self) -> dict[str, set[int]]:
        """Return the files that have a merge conflict, each with the numbers of its stages in git's index.

        Raises if git is missing.
        """
        stages: dict[str, set[int]] = {}
        listing = self._start_and_wait("ls-files", "--unmerged", "-z").stdout
        for row in filter(None, os.fsdecode(listing).split("\0")):
            entry, _, path = row.partition("\t")
            stages.setdefault(path, set()).add(int(entry[-1]))
        return stages

    def is_rebasing(self) -> bool:
        """Return whether a rebase is under way. REBASE_HEAD doesn't tell, since git may leave it behind."""
        folders = self._ask("rev-parse", "--git-path", "rebase-merge", "--git-path", "rebase-apply").splitlines()
        return any((self.folder / folder).is_dir() for folder in folders)

    def find_path_from_root(self) -> str:
        """Return the path of `folder` relative to the root of the working tree, or `""` for the root itself."""
        return self._ask("rev-parse", "--show-prefix").rstrip("/")

    def find_root(self) -> Path:
        """Return the root of the working tree, or `folder` if there is no working tree."""
        return self.folder / self._ask("rev-parse", "--show-cdup")

    # Settings

    def read_setting(self, key: str) -> str:
        """Return a setting's value, from the repository's own config or else from the user's."""
        return self._ask("config", key)

    def read_flag(self, key: str) -> bool | None:
        """Return a setting that is on or off, or None if it isn't set."""
        return {"true": True, "false": False}.get(self._ask("config", "--type=bool", key))

    def read_origin_url(self) -> str:
        """Return the URL that the repository was cloned from, as its own config has it."""
        return self._ask("config", "--local", "remote.origin.url")

    def list_remotes(self) -> list[str]:
        return self._ask("remote").split()

    def rewrite_url(self, url: str) -> str:
        """Return the URL that git would use for a URL or a remote's name, after applying `insteadOf` settings."""
        return self._ask("ls-remote", "--get-url", "--", url)

    # Running git

    def _start_and_wait(self, *arguments: str, stdin: bytes = b"") -> runner.Result:
        return runner.run(*self._options, *arguments, cwd=self.folder, stdin=stdin, may_connect=self._may_connect)

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Return the output of a command that must succeed."""
        return self._require_success(self._start_and_wait(*arguments, stdin=stdin))

    def _require_success(self, result: runner.Result) -> bytes:
        if result.returncode:
            runner.require_recent_version()
            reason = re.sub(r"(?m)^(fatal|error): ", "", result.stderr.decode(errors="replace"))
            raise GitError(self.shown, collapse_to_line(reason, 400))
        return result.stdout

    def _try(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        """Return the output of a command, or None if it fails or git is missing."""
        try:
            result = self._start_and_wait(*arguments, stdin=stdin)
        except GitMissingError:
            return None
        return None if result.returncode else result.stdout

    def _ask(self, *arguments: str) -> str:
        """Return the output of a command as text, which is empty if the command fails or git is missing."""
        return (self._try(*arguments) or b"").decode(errors="replace").strip()

    def _list_paths(self, *arguments: str) -> list[str]:
        """Return the paths on this disk that a command prints with `-z`."""
        return os.fsdecode(self._try(*arguments) or b"").split("\0")[:-1]


class TrustedRepository(Repository):
    """The repository of the project that the user works in. Never use this class for a source.

    Here git may run the programs that the repository's settings name, as it does for the user's own commands. It runs
    filters to compare the working tree, and in a partial clone it fetches the old files that it is asked to read.
    """

    _may_connect = True

    def list_changed_files(self, since: str) -> list[str]:
        """Return the tracked files below `folder` that differ between a commit and the working tree."""
        return self._list_paths("diff", "-z", "--name-only", "--relative", since, "--")

    def list_deleted_files(self) -> list[str]:
        """Return the files below `folder` that HEAD has and the working tree doesn't."""
        options = ("-z", "--name-only", "--relative", "--no-renames", "--diff-filter=D")
        return self._list_paths("diff", *options, "HEAD", "--")


def decode_losslessly(data: bytes) -> str:
    """Decode a path or message from a commit, so that `encode_losslessly` gives back even bytes that are not UTF-8."""
    return data.decode(errors="surrogateescape")


def encode_losslessly(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def split_at_nul(output: bytes) -> list[str]:
    """Return the fields that a command prints with `-z`."""
    return decode_losslessly(output).split("\0")[:-1]
