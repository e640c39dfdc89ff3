"""The bare repositories that skillkit makes for itself, to fetch into and to make commits in.

They have no hooks, filters or settings of anybody else's.
"""

import io
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from skillkit.base import disk
from skillkit.git import runner
from skillkit.git.repository import Repository, TreeEntry, decode_losslessly, encode_losslessly, split_at_nul

# With these settings, the ignore rules and attributes of the user's own machine don't apply.
_ONLY_THE_REPOSITORYS_RULES = ("-c", "core.excludesFile=", "-c", "core.attributesFile=", "-c", "core.ignoreCase=false")


class LoggedCommit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    message: str


class BareRepository(Repository):
    """A bare repository that skillkit made for itself. The methods added here raise `GitError` if git fails.

    Creating the object makes `folder` a repository, and keeps any objects and refs that are there. `shown` is the
    name to use in messages: that of the repository that the commits come from.
    """

    def __init__(self, folder: Path, shown: str, object_format: str = "sha1") -> None:
        super().__init__(folder.absolute())
        self.shown = shown
        self.objects = self.folder / "objects"
        self.git_options = (f"--git-dir={self.folder}", "--no-replace-objects")
        # Writing the files saves the process that `git init` would take.
        for name in ("objects/info", "refs"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        config = "[core]\nbare = true\nlongpaths = true\nrepositoryformatversion = 1\n"
        if object_format != "sha1":
            config += f"[extensions]\nobjectformat = {object_format}\n"
        (folder / "config").write_bytes(config.encode())

    # Using the objects of other repositories

    def borrow_objects(self, *folders: Path) -> None:
        """Make these object folders the repository's alternates, so that git reads them too.

        They replace any earlier alternates.
        """
        (self.objects / "info/alternates").write_bytes(b"".join(os.fsencode(f.as_posix()) + b"\n" for f in folders))

    def add_shallow_commits(self, commits: Sequence[str]) -> None:
        """Mark borrowed commits as shallow, which means present without their history.

        A server then sends only the objects that are new.
        """
        (self.folder / "shallow").write_bytes(join_lines(commits))
        for commit in commits:
            (self.folder / "refs" / f"cached-{commit}").write_bytes(join_lines([commit]))

    # Reading objects

    def read_sizes(self, blobs: Collection[str]) -> dict[str, int]:
        """Return the size of each blob, by its id. Blobs that the repository lacks are left out."""
        rows = map(str.split, self._run_for_text("cat-file", "--batch-check", stdin=join_lines(blobs)).splitlines())
        return {row[0]: int(row[2]) for row in rows if row[1] != "missing"}

    def read_blobs(self, blobs: Collection[str]) -> dict[str, bytes]:
        """Return the content of each blob, by its id. All of them must be here."""
        answers, contents = io.BytesIO(self._run("cat-file", "--batch", stdin=join_lines(blobs))), {}
        for blob in blobs:
            contents[blob] = answers.read(int(answers.readline().split()[2]))
            answers.readline()
        return contents

    def find_tree_ids(self, folders: Iterable[tuple[str, str]]) -> list[str | None]:
        """Return the id of the tree for each pair of a commit and a path, or None where that path is no folder."""
        questions = join_lines(f"{commit}:{folder}" for commit, folder in folders)
        output = self._run("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=questions)
        answers = decode_losslessly(output).split("\n")[:-1]
        return [answer.removesuffix(" tree") if answer.endswith(" tree") else None for answer in answers]

    def resolve_refs(self, refs: Iterable[str]) -> list[str]:
        """Return the id that each ref points at."""
        return self._run_for_text("rev-parse", *refs).split()

    # Reading history

    def list_commits(self, tip: str, excluded: Iterable[str]) -> list[LoggedCommit]:
        """Return the commits in the history of `tip` that no `excluded` commit has in its history, newest first."""
        command = ("rev-list", "--topo-order", "--encoding=UTF-8", "--format=%x00%H %T %P%n%B%x00", "--ignore-missing")
        commits = []
        for record in split_at_nul(self._run(*command, tip, "--not", *excluded))[1::2]:
            ids, _, message = record.partition("\n")
            commit, tree, *parents = ids.split()
            commits.append(LoggedCommit(commit, tree, tuple(parents), message))
        return commits

    def list_first_parents(self, tip: str) -> list[str]:
        """Return a branch's first-parent history, which leaves out the commits of branches that were merged into it."""
        return self._run_for_text("rev-list", "--first-parent", tip).split()

    def list_folder_changes(self, tip: str, folder: str) -> dict[str, int]:
        """Return the commits that changed a folder, newest first, each with the time when it was committed."""
        only = ("--", f":(literal){folder}") if folder else ()
        # Without --full-history, git skips the side of a merge whose changes were not kept.
        listing = self._run_for_text("rev-list", "--timestamp", "--topo-order", "--full-history", tip, *only)
        return {commit: int(time) for time, commit in map(str.split, listing.splitlines())}

    def list_file_changes(self, tip: str, excluded: str, path: str) -> list[str]:
        """Return the commits that changed a file, and are in the history of `tip` but not `excluded`, oldest first."""
        stdin = join_lines((tip, f"^{excluded}", "--", path))
        return self._run_for_text("--literal-pathspecs", "rev-list", "--reverse", "--stdin", stdin=stdin).split()

    def list_files_ever_added(self, tip: str, pattern: str) -> list[str]:
        """Return the paths that match `pattern` and were added by `tip` or an ancestor, apart from merge commits.

        git runs only twice, however long the history is.
        """
        commits = self._run("rev-list", "--no-merges", tip)
        options = ("--stdin", "-r", "-z", "--root", "--no-commit-id", "--name-only", "--diff-filter=A")
        return split_at_nul(self._run("diff-tree", *options, "--", pattern, stdin=commits))

    def compare_trees(self, old: str, new: str) -> dict[str, str]:
        """Map each path that differs between two commits or trees to git's raw diff line, with both modes and ids."""
        fields = split_at_nul(self._run("diff-tree", "-r", "-z", "--no-renames", old, new))
        return dict(zip(fields[1::2], fields[0::2], strict=True))

    # Applying .gitignore and .gitattributes files. `rules` is a folder that has those files at their usual paths.

    def find_ignored(self, rules: Path, paths: Collection[str]) -> set[str]:
        return {path.removeprefix("./") for path in self._ask_about(rules, paths, "check-ignore", "--no-index")}

    def read_attributes(self, rules: Path, paths: Collection[str], names: Iterable[str]) -> dict[str, dict[str, str]]:
        """Return each path's values for the git attributes `names`.

        The `.gitattributes` files are read from the folder `rules`. An attribute without a value of its own is `set`,
        `unset` or `unspecified`.
        """
        fields = self._ask_about(rules, paths, "check-attr", *names)
        found: dict[str, dict[str, str]] = {}
        for path, name, value in zip(fields[0::3], fields[1::3], fields[2::3], strict=True):
            found.setdefault(path.removeprefix("./"), {})[name] = value
        return found

    def _ask_about(self, rules: Path, paths: Collection[str], *command: str) -> list[str]:
        if not paths:
            return []
        # `./` keeps a name that starts with a colon from being read as a pattern.
        stdin = encode_losslessly("".join(f"./{path}\0" for path in paths))
        options = (*self.git_options, *_ONLY_THE_REPOSITORYS_RULES, "--work-tree=.")
        result = runner.run(*options, *command, "-z", "--stdin", stdin=stdin, cwd=rules)
        # check-ignore exits with 1 if nothing is ignored.
        return [] if result.returncode == 1 else split_at_nul(self._require_success(result))

    # Writing

    def write_blobs(self, contents: Iterable[bytes]) -> list[str]:
        """Store each content exactly as it is, and return the ids."""
        with tempfile.TemporaryDirectory(prefix="skillkit-") as temporary:
            names = []
            for number, content in enumerate(contents):
                Path(temporary, str(number)).write_bytes(content)
                names.append(str(number))
            command = (*self.git_options, "hash-object", "-w", "--no-filters", "--stdin-paths")
            result = runner.run(*command, stdin=join_lines(names), cwd=Path(temporary))
        return decode_losslessly(self._require_success(result)).split()

    def write_tree(self, commit: str, changes: Mapping[str, TreeEntry | None]) -> str:
        """Store a copy of a commit's tree with `changes` applied, and return its id.

        An entry of None deletes its path.
        """
        no_entry = TreeEntry("0", "0" * len(commit))
        # Deletions come first, since a new folder may take the name of a deleted file.
        entries = [(path, no_entry) for path, entry in changes.items() if entry is None]
        entries += [(path, entry) for path, entry in changes.items() if entry is not None]
        rows = "".join(f"{entry.mode} {entry.id}\t{path}\0" for path, entry in entries)
        self._run("read-tree", commit)
        self._run("update-index", "-z", "--index-info", stdin=encode_losslessly(rows))
        return self._run_for_text("write-tree", "--missing-ok")

    def write_commit(
        self, tree: str, parents: Sequence[str], message: str, settings: Mapping[str, str], *, sign: bool
    ) -> str:
        """Store a commit, and return its id. `settings` are git's settings for the author and for signing."""
        options = make_config_options({**settings, "i18n.commitEncoding": "UTF-8"})
        arguments = [*(["-S"] if sign else []), *(word for parent in parents for word in ("-p", parent)), tree]
        return self._run_for_text(*options, "commit-tree", *arguments, stdin=message.encode())

    def commit_files(self, ref: str, files: Mapping[str, bytes]) -> None:
        """Point `ref` at a new commit that has only these files and no parent.

        The file names are passed to `git fast-import` unquoted, so they must have no special characters.
        """
        script = [f"commit {ref}\ncommitter skillkit <> 0 +0000\ndata 0\n".encode()]
        script += [f"M 644 inline {name}\ndata {len(data)}\n".encode() + data for name, data in files.items()]
        self._run("fast-import", "--quiet", stdin=b"".join(script))

    def write_packs(self, commit: str, excluded: Iterable[str]) -> list[Path]:
        """Write the objects of a commit and its history into pack files, and return their paths.

        Borrowed objects, and those of the `excluded` commits, are left out.
        """
        revisions = join_lines((commit, *(f"^{tip}" for tip in excluded)))
        options = ("--quiet", "--revs", "--local", "--non-empty", "--missing=allow-any")
        names = self._run_for_text("pack-objects", *options, str(self.folder / "pack"), stdin=revisions).split()
        return [self.folder / f"pack-{name}.pack" for name in names]

    def become_clone(self, url: str, branch: str, commit: str) -> None:
        """Turn this repository into a partial clone of `url` with one branch, which the user can inspect and push."""
        self._run("update-ref", f"refs/heads/{branch}", commit)
        self._run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        self._run("config", "remote.origin.url", url)
        self._run("config", "remote.origin.promisor", "true")

    @contextmanager
    def open_sparse_worktree(self, root: Path, commit: str, absent: Collection[str]) -> Iterator[None]:
        """Turn the empty folder `root` into a sparse working tree of a commit.

        The `absent` files are marked as not checked out, and the caller writes the others.

        git then lists all of the commit's files there, although most of them have not even been fetched.
        """
        self._run("worktree", "add", "--quiet", "--no-checkout", "--detach", str(root), commit)
        try:
            self._require_success(runner.run("read-tree", commit, cwd=root))
            names = encode_losslessly("".join(f"{path}\0" for path in absent))
            self._require_success(runner.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=names, cwd=root))
            yield
        finally:
            disk.delete(self.folder / "worktrees")

    def _start_and_wait(self, *arguments: str, stdin: bytes = b"") -> runner.Result:
        return runner.run(*self.git_options, *arguments, stdin=stdin)

    def _run_for_text(self, *arguments: str, stdin: bytes = b"") -> str:
        return decode_losslessly(self._run(*arguments, stdin=stdin)).strip()


class TemporaryRepository(BareRepository):
    """A bare repository that owns its temporary folder, which is deleted when nothing uses the repository any more."""

    def __init__(self, folder: "tempfile.TemporaryDirectory[str]", shown: str, object_format: str) -> None:
        super().__init__(Path(folder.name), shown, object_format)
        self._temporary_folder = folder


def detect_object_format(object_id: str) -> str:
    """Return which hash function a repository uses, `sha1` or `sha256`, given the id of one of its objects."""
    return "sha256" if len(object_id) == 64 else "sha1"


def make_config_options(settings: Mapping[str, str]) -> list[str]:
    """Return the options that give one git command these settings."""
    return [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]


def join_lines(lines: Iterable[str]) -> bytes:
    return encode_losslessly("".join(f"{line}\n" for line in lines))
