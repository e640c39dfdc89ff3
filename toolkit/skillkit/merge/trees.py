"""The three-way merge of a skill's files, which every command that merges uses."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from skillkit.base import limits, paths
from skillkit.base.markers import UPSTREAM_SUFFIX
from skillkit.base.text import Encoding, decode_if_text
from skillkit.base.tree import File, FileHash, Tree
from skillkit.merge.conflicts import Choices, Clash, Conflict, OnConflict, Resolver


class Base(NamedTuple):
    """The files that both sides started from.

    `content` returns the base's file at a path, and is called only for a file that both sides changed. If the base is
    not known, one side's addition can't be told from the other side's deletion, so every difference is a conflict.
    """

    hashes: Mapping[str, FileHash]
    content: Callable[[str], File | None]
    is_known: bool = True

    @classmethod
    def make_unknown(cls) -> "Base":
        return cls({}, lambda path: None, is_known=False)

    @classmethod
    def from_tree(cls, tree: Tree) -> "Base":
        return cls(tree.get_hashes(), tree.get)

    def find_file(self, path: str) -> File | None:
        """Return the base's file at `path`, or None if the base has no such file."""
        return self.content(path) if path in self.hashes else None


class Merged(NamedTuple):
    """The result of a merge.

    `conflicts` lists every conflict, resolved or not. In `tree`, each is resolved as the user chose. If one was
    skipped, the caller must not write the tree, which has markers or only our version in that place. `merged_files` are
    the files that now hold changes from both sides.
    """

    tree: Tree
    conflicts: Sequence[Conflict]
    merged_files: Sequence[str] = ()


def merge(base: Base, ours: Tree, theirs: Tree, choices: Choices) -> Merged:
    """Merge the changes that each side made to `base`, and resolve conflicts as `choices` says."""
    merger = _TreeMerger(base, ours, theirs, choices)
    for path in sorted({*ours, *theirs}):
        merger.merge_file(path)
    merger.separate_files_from_folders()
    return Merged(Tree(merger.files), merger.conflicts, merger.merged_files)


class _TreeMerger:
    def __init__(self, base: Base, ours: Tree, theirs: Tree, choices: Choices) -> None:
        self.files: dict[str, File] = {}
        self.conflicts: list[Conflict] = []
        self.merged_files: list[str] = []
        self._base = base
        self._ours = ours
        self._theirs = theirs
        self._choices = choices

    @cached_property
    def _paths_within(self) -> dict[str, list[str]]:
        """For each file and folder of either side, the paths of the files at or below it."""
        within: dict[str, list[str]] = {}
        for path in sorted({*self._ours, *self._theirs}):
            for each in (path, *paths.list_parents(path)):
                within.setdefault(each, []).append(path)
        return within

    def merge_file(self, path: str) -> None:
        original, ours, theirs = self._base.hashes.get(path), self._ours.get(path), self._theirs.get(path)
        if ours and theirs:
            was_executable = original is not None and original.executable
            we_changed_mode = ours.executable != was_executable
            merged = self._merge_content(path, original, ours, theirs)
            self.files[path] = merged.with_executable((ours if we_changed_mode else theirs).executable)
        elif not self._base.is_known:
            side = "you have" if ours else "upstream has"
            if chosen := self._choose_file(
                path, f"only {side} this file, and the version that both sides started from is unknown"
            ):
                self.files[path] = chosen
        elif (survivor := ours or theirs) and original is None:
            self.files[path] = survivor
        elif survivor and original and not original.matches(survivor):
            reason = "you edited it and upstream deleted it" if ours else "you deleted it and upstream changed it"
            if chosen := self._choose_file(path, reason):
                self.files[path] = chosen

    def separate_files_from_folders(self) -> None:
        """Resolve each path at which one side has a file and the other has a folder."""
        for path in sorted(paths.list_parent_folders(self.files) & self.files.keys()):
            our_kind, their_kind = ("file", "folder") if path in self._ours else ("folder", "file")
            choice = self._choose(path, f"you have a {our_kind} there, and upstream has a {their_kind}")
            we_lose = choice is OnConflict.THEIRS
            for other in [each for each in self._paths_within[path] if each in self.files]:
                if (other in self._ours) == we_lose:
                    file = self.files.pop(other)
                    if choice is OnConflict.MARKERS:
                        self.files[self._find_unused_name(path) + other.removeprefix(path)] = file

    def _merge_content(self, path: str, original: FileHash | None, ours: File, theirs: File) -> File:
        if ours.sha256 == theirs.sha256 or (original and original.sha256 == theirs.sha256):
            return ours
        if original and original.has_same_content(ours):
            return theirs
        if theirs.hash.has_same_content(ours) or (original and original.has_same_content(theirs)):
            return ours
        base = self._base.content(path) if original else File.from_bytes(b"")
        if base is None:
            reason = "both sides changed it, and the version that they started from is not available"
            return self._choose_file(path, reason) or ours
        old, mine, other = _read_text(base), _read_text(ours), _read_text(theirs)
        if not (old and mine and other):
            is_too_large = max(base.size, ours.size, theirs.size) > limits.SKILL_MD_BYTES
            size = f"over {limits.format_size(limits.SKILL_MD_BYTES)}"
            obstacle = size if is_too_large else "binary or in an unknown encoding"
            return self._choose_file(path, f"both sides changed it, and it is {obstacle}") or ours

        from skillkit.merge.text import FileVersions, merge_text

        (base_text, _), (our_text, our_encoding), (their_text, _) = old, mine, other
        versions = FileVersions(
            path, base_text if original else None, our_text, their_text, self._identify_content(path)
        )
        text, clashes = merge_text(versions, self._choices)
        if clashes:
            self.conflicts.append(Conflict(path, tuple(clashes)))
        if text.replace("\r\n", "\n") not in (our_text.replace("\r\n", "\n"), their_text.replace("\r\n", "\n")):
            self.merged_files.append(path)
        return File.from_bytes(our_encoding.encode(text))

    def _choose_file(self, path: str, reason: str) -> File | None:
        """Resolve a conflict over a whole file, and return the chosen side's file, or None if that side has none."""
        choice = self._choose(path, reason)
        if choice is OnConflict.MARKERS and path in self._theirs:
            self.files[self._find_unused_name(path)] = self._theirs[path]
        return (self._theirs if choice is OnConflict.THEIRS else self._ours).get(path)

    def _choose(self, path: str, reason: str) -> OnConflict:
        """Record a conflict over a whole path, and return the user's choice."""
        resolver = Resolver(self._choices, self._identify_content(path))
        choice = resolver.choose(Clash("", "", reason))
        self.conflicts.append(Conflict(path, tuple(resolver.clashes)))
        return choice

    def _identify_content(self, path: str) -> str:
        """Return a key that identifies both sides' content at a path.

        The user's answer to a conflict then applies only to that content.
        """
        hashes = [
            ",".join(file.sha256 for name in self._paths_within[path] if (file := side.get(name)))
            for side in (self._ours, self._theirs)
        ]
        return f"{path} {hashes[0]} {hashes[1]}"

    def _find_unused_name(self, path: str) -> str:
        """Return an unused file name for upstream's version of a conflicted file.

        A file from an earlier conflict is not overwritten, since it may hold the user's work.
        """
        name = path + UPSTREAM_SUFFIX
        while name in self._paths_within:
            name += UPSTREAM_SUFFIX
        return name


def _read_text(file: File) -> tuple[str, Encoding] | None:
    """Return a file's text and encoding, or None if the file is binary or too large to merge."""
    if file.size > limits.SKILL_MD_BYTES:
        return None
    return decode_if_text(file.read())
