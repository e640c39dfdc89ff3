"""The earlier versions of a skill, read from the history of its folder.

The commits and trees are fetched once, and the files of one skill's versions in one more request. One git process then
reads the files of all the versions.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple, TypeVar

from skillkit.base import limits, paths
from skillkit.base.cached import cached_property
from skillkit.base.errors import LimitError, SourceError
from skillkit.base.tree import File, Tree
from skillkit.base.volume import EntryKind
from skillkit.git.bare import BareRepository
from skillkit.git.blobs import FOLDER_MODE, ObjectReader
from skillkit.git.errors import GitError, MissingObjectError
from skillkit.git.repository import TreeEntry
from skillkit.skill.document import SKILL_MD
from skillkit.sources.kinds.git.clone import TemporaryClone
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import SkillVersion

T = TypeVar("T")

# A function that is given a commit and a folder, and returns the skill that is there.
Loader = Callable[[str, str], SourceSkill]


class _FolderState(NamedTuple):
    """A folder as a commit left it. `committed` is the commit's time."""

    committed: int
    commit: str
    folder: str
    tree_id: str


class FolderHistory:
    """The history of a repository's folders, up to one commit. Creating the object fetches that history."""

    def __init__(self, clone: TemporaryClone, reader: ObjectReader) -> None:
        self._clone = clone
        self._reader = reader
        self._read_folder_once = cache(self._read_folder)
        self._read_file_once = cache(self._read_file)
        clone.fetch_history()

    def list_versions(self, folders: Collection[str], load: Loader) -> list[SkillVersion]:
        """Return each distinct version of the skill in these folders' history, newest first."""
        found = [state for folder in folders for state in self._list_states(folder)]
        states: dict[str, _FolderState] = {}
        landed: dict[str, tuple[int, ...]] = defaultdict(tuple)  # When each content arrived on the branch itself.
        for state in sorted(found, key=lambda state: state.committed, reverse=True):
            if SKILL_MD in self._read_folder_once(state.tree_id):
                states.setdefault(state.tree_id, state)
            if state.commit in self._first_parents:
                landed[state.tree_id] += (state.committed,)
        fetch = cache(partial(self._fetch_files, list(states)))
        return [
            SkillVersion(
                partial(self._read_tree, tree_id, fetch), partial(self._load, state, load), tree_id, landed[tree_id]
            )
            for tree_id, state in states.items()
        ]

    def find_former_folders(self, name: str, within: str) -> list[str]:
        """Return the deleted folders below `within` that had this name and once held a skill."""
        named = [each for each in self._skill_folders if each.rpartition("/")[2] == name]
        named = [folder for folder in named if paths.is_within(folder, within)]
        with self._open_repository() as repository:
            now = repository.find_tree_ids((self._clone.commit, folder) for folder in named)
        return [folder for folder, tree_id in zip(named, now, strict=True) if tree_id is None]

    @cached_property
    def _first_parents(self) -> set[str]:
        with self._open_repository() as repository:
            return set(repository.list_first_parents(self._clone.commit))

    @cached_property
    def _skill_folders(self) -> list[str]:
        """Every folder that has ever held a skill."""
        with self._open_repository() as repository:
            added = repository.list_files_ever_added(self._clone.commit, f"*/{SKILL_MD}")
        return sorted({path.rpartition("/")[0] for path in added if paths.is_safe(path)})

    def _list_states(self, folder: str) -> list[_FolderState]:
        """Return the state of a folder after each commit that changed it.

        Commits on merged branches count too, since a skill may have been installed from any of them.
        """
        with self._open_repository() as repository:
            times = repository.list_folder_changes(self._clone.commit, folder)
            tree_ids = repository.find_tree_ids((commit, folder) for commit in times)
        return [
            _FolderState(time, commit, folder, tree_id)
            for (commit, time), tree_id in zip(times.items(), tree_ids, strict=True)
            if tree_id
        ]

    def _load(self, state: _FolderState, load: Loader) -> SourceSkill:
        self._clone.save(state.commit)  # The commit is then read from the cache, with no further fetch.
        return load(state.commit, state.folder)

    def _fetch_files(self, tree_ids: Sequence[str]) -> None:
        self._clone.fetch_blobs({entry.id for tree_id in tree_ids for entry in self._list_files(tree_id).values()})
        # The reader's git process must be restarted, since the fetch has moved the objects.
        self._reader.close(self._clone.repository)

    def _read_tree(self, tree_id: str, fetch: Callable[[], None]) -> Tree:
        fetch()
        try:
            return Tree({path: self._read_file_once(entry) for path, entry in self._list_files(tree_id).items()})
        except LimitError:
            return Tree()  # A version that is too large can't have been installed.

    def _list_files(self, tree_id: str) -> dict[str, TreeEntry]:
        """Return the regular files in a git tree.

        The result is empty if they are over the limit of files for one skill.
        """
        files, queue = {}, [("", tree_id)]
        for folder, inner_id in queue:
            for name, entry in self._read_folder_once(inner_id).items():
                if entry.mode == FOLDER_MODE:
                    queue.append((paths.join(folder, name), entry.id))
                elif entry.kind is EntryKind.FILE:
                    files[paths.join(folder, name)] = entry
            if max(len(files), len(queue)) > limits.SKILL_FILES:
                return {}
        return {path: entry for path, entry in files.items() if paths.is_safe(path)}

    def _read_folder(self, tree_id: str) -> dict[str, TreeEntry]:
        return self._read_or_fetch(lambda repository: self._reader.read_folder(repository, tree_id))

    def _read_file(self, entry: TreeEntry) -> File:
        return self._read_or_fetch(lambda repository: self._reader.read_file(repository, entry, entry.id))

    def _read_or_fetch(self, read: Callable[[BareRepository], T]) -> T:
        try:
            return read(self._clone.repository)
        except MissingObjectError:
            self._clone.fetch_everything()  # The server leaves files out, but doesn't give them by their ids.
        with self._open_repository() as repository:
            return read(repository)

    @contextmanager
    def _open_repository(self) -> Iterator[BareRepository]:
        """Yield the clone's repository, and report a failure to read it as a failure of the source."""
        try:
            yield self._clone.repository
        except (GitError, MissingObjectError):
            raise SourceError(f"the history of {self._clone.shown} can't be read", "run the command again") from None
