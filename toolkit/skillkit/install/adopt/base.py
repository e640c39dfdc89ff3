"""Finding an adopted skill's base: the upstream version that was installed, and that the user's edits start from."""

import enum
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise

from skillkit.base import limits, paths
from skillkit.base.diff import FileChangeKind, find_drift
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import File, Tree
from skillkit.base.volume import ListedVolume
from skillkit.install.adopt.copies import Variant, read_files_on_disk
from skillkit.install.candidate import Candidate
from skillkit.install.identity import make_candidate
from skillkit.project.adoption import Adoption, Certainty
from skillkit.project.installers.gh_frontmatter import reconstruct_frontmatter
from skillkit.project.installers.record import InstallerRecord
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.document import SKILL_MD, read_document, set_name
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.skill import SourceSkill, drop_duplicates
from skillkit.sources.source import SkillVersion, Snapshot

# The most seconds that are assumed to pass between making a commit and pushing it.
_PUSH_DELAY = 24 * 60 * 60
# How much of the shorter text two versions must share to count as versions of one skill.
_PLAUSIBLE_SHARE = 0.5


class Doubt(enum.Enum):
    """Why a base may not be the version that was installed."""

    CLOSEST = enum.auto()  # No record names a version, so the most similar one was taken.
    RECORDED_IS_GONE = enum.auto()  # The source no longer has the recorded version, so the most similar was taken.
    SAME_AS_ANOTHER = enum.auto()  # The record points to one version, and the files are those of another.
    UNEDITED_BUT_GONE = enum.auto()  # The files match the recorded hash, but no version in the source does.
    NOTHING_ALIKE = enum.auto()  # No version in the source resembles the files.
    FIRST_SOURCE_UNREAD = enum.auto()  # The source is a mirror that patched the skill, and the original can't be read.

    @property
    def certainty(self) -> Certainty:
        is_a_guess = self in (Doubt.CLOSEST, Doubt.RECORDED_IS_GONE, Doubt.SAME_AS_ANOTHER)
        return Certainty.GUESSED if is_a_guess else Certainty.UNKNOWN


@dataclass(frozen=True, slots=True)
class TracedBase:
    """The upstream version that a skill's edits start from.

    `installed` has the candidate's files as the other tool put them in the folder, and `found` has the files that are
    there now.
    """

    candidate: Candidate
    adoption: Adoption
    installed: Tree
    found: Tree
    keeps_name: bool  # Whether SKILL.md still has upstream's name, although its folder has another.
    doubt: Doubt | None = None

    @property
    def edits(self) -> dict[str, FileChangeKind]:
        return find_drift(self.installed.get_hashes(), self.found)

    def with_doubt(self, doubt: Doubt) -> "TracedBase":
        return replace(self, adoption=replace(self.adoption, certainty=doubt.certainty), doubt=doubt)


class BaseSearch:
    """Searches one source for the version that a skill on disk started from.

    `is_exact` says that the snapshot is the very commit that was installed.
    """

    def __init__(
        self, fetcher: Fetcher, snapshot: Snapshot, variant: Variant, record: InstallerRecord | None, *, is_exact: bool
    ) -> None:
        self._fetcher = fetcher
        self._snapshot = snapshot
        self._variant = variant
        self._record = record.apply_to_other_commits() if record and not is_exact else record
        self._is_exact = is_exact
        self._written_name = read_document(variant.tree).name
        self._comparer = VersionComparer(variant.tree)
        self._current = drop_duplicates(snapshot.load(self._list_possible_skills()))
        self._readable = [skill for skill in self._current if not skill.problem]

    def find(self) -> TracedBase:
        """Return the best base that can be found, with a `doubt` unless it is certain."""
        base = self._find_certain_base() or self._guess_base() or self._make_placeholder_base()
        if base.edits and self._matches_another_version(base):
            return base.with_doubt(Doubt.SAME_AS_ANOTHER)
        return base

    def _find_certain_base(self) -> TracedBase | None:
        """Return the base if it can be known for certain, and otherwise None.

        The snapshot's version is the base if it matches the files on disk or the other tool's recorded hash, or if the
        snapshot is the commit that was installed. Otherwise the source's history is searched for the recorded version.
        """
        for skill in self._readable:
            base = self._make_base(skill)
            if not base.edits or (len(self._readable) == 1 and self._is_exact) or self._has_recorded_hash(skill.tree):
                return base
        recorded = self._find_recorded_version()
        return self._make_base(recorded.load()) if recorded else None

    def _guess_base(self) -> TracedBase | None:
        """Return the version that is most like the skill on disk, or None if no version is similar enough."""
        closest = self._find_closest_version()
        if closest is None:
            return None
        base = self._make_base(closest.load())
        if not base.edits:
            return base
        if self._has_recorded_hash(self._variant.tree):
            # The copy is unedited. Its differences from this version are upstream's, and a merge must not keep them.
            return base.with_doubt(Doubt.UNEDITED_BUT_GONE)
        is_gone = self._record and self._record.names_a_version
        return base.with_doubt(Doubt.RECORDED_IS_GONE if is_gone else Doubt.CLOSEST)

    def _make_placeholder_base(self) -> TracedBase:
        """Return the source's current version as the base, marked as unknown so that no merge relies on it.

        This is for when no version in the source resembles the skill on disk.
        """
        if not self._current:
            name = self._variant.folder.name
            message = f"{self._snapshot.shown} has no skill named {name}, and no similar skill in its history"
            hint = Hint("name the skill's own folder there: ", Command("adopt", name, "--from", "SOURCE"))
            raise SkillkitError(message, hint, code=ErrorCode.UNKNOWN_SKILL)
        nearest = min(self._readable or self._current, key=lambda skill: self._comparer.measure_distance(skill.tree))
        is_unedited = self._has_recorded_hash(self._variant.tree)
        return self._make_base(nearest).with_doubt(Doubt.UNEDITED_BUT_GONE if is_unedited else Doubt.NOTHING_ALIKE)

    def _matches_another_version(self, base: TracedBase) -> bool:
        """Return whether the skill on disk is identical to some version other than `base`.

        If so, either the user undid one of upstream's changes, or the folder is out of step with its record.
        """
        with suppress(SkillkitError):  # If the history can't be read, the record is believed.
            return self._comparer.measure_distance(base.installed) > 0 and 0 in self._distances.values()
        return False

    def _list_possible_skills(self) -> list[SourceSkill]:
        """Return the snapshot's skills that the skill on disk may have come from.

        If the source contains the project itself, the project's own copies are left out.
        """
        snapshot, variant = self._snapshot, self._variant
        own = {paths.resolve(folder.path) for folder in (variant.folder, *variant.copies)}
        skills = [skill for skill in snapshot.skills if snapshot.find_folder_on_disk(skill) not in own]
        names, folder = (variant.folder.name, self._written_name), self._recorded_folder
        named = [skill for skill in skills if skill.name in names or skill.folder.rpartition("/")[2] in names]
        if folder is None:
            return named or [skill for skill in skills if skill.folder == snapshot.origin.path]
        # For a package of several skills, the record has the package's folder, which may be a skill itself.
        below = [skill for skill in named if paths.is_within(skill.folder, folder)]
        exact = [skill for skill in skills if skill.folder == folder]
        return [skill for skill in exact if skill in below] or below or exact or named

    @property
    def _recorded_folder(self) -> str | None:
        return self._record.folder if self._record else None

    @cached_property
    def _history(self) -> Sequence[SkillVersion]:
        folders = [skill.folder for skill in self._current]
        if self._recorded_folder is not None:
            folders.insert(0, self._recorded_folder)
        name = self._variant.folder.name if self._recorded_folder is None else None
        return self._fetcher.get_source(self._snapshot.origin).list_versions(
            list(dict.fromkeys(folders)), former_name=name
        )

    def _find_recorded_version(self) -> SkillVersion | None:
        """Return the version in the history that has the recorded tree id or hash."""
        if self._record and self._record.tree_id:
            return next((version for version in self._history if version.tree_id == self._record.tree_id), None)
        if self._record and self._record.has_hash:
            return next((version for version in self._history if self._has_recorded_hash(version.files())), None)
        return None

    def _has_recorded_hash(self, files: Tree) -> bool:
        return bool(self._record and self._record.has_hash and self._record.has_hash(files))

    @cached_property
    def _distances(self) -> dict[SkillVersion, int]:
        """How much each plausible version differs from the skill on disk, newest first."""
        distances = {}
        for version in (*map(SkillVersion.from_skill, self._readable), *self._history):
            with suppress(SkillkitError):  # A version that is over a limit was never installed.
                contents = read_contents(ListedVolume.from_tree(version.files()), "")
                if self._comparer.is_plausible(contents.tree):
                    distances[version] = self._comparer.measure_distance(
                        self._apply_installer_changes(contents, self._variant.tree)[1]
                    )
        return distances

    def _find_closest_version(self) -> SkillVersion | None:
        """Return the plausible version that differs least from the skill on disk.

        Versions that existed when the skill was installed are preferred.
        """
        distances = self._distances
        if self._record and self._record.installed_at:
            # An older version may be closer, because the user deleted what upstream had added last.
            then = [
                each
                for each in _list_versions_available_at(self._history, self._record.installed_at)
                if each in distances
            ]
            if then:
                return min(then, key=distances.__getitem__)
        # If two versions are equally close, take the older. It may cause a needless conflict, but the newer may hide a
        # real one.
        return min(reversed(distances), key=distances.__getitem__, default=None)

    def _apply_installer_changes(self, upstream: Contents, found: Tree) -> tuple[Adoption, Tree]:
        adoption = find_installer_changes(upstream, found, self._record)
        return adoption, adoption.as_installed(upstream.tree)

    def _make_base(self, skill: SourceSkill) -> TracedBase:
        if skill.problem:
            raise skill.problem
        assert skill.contents
        name, found = self._variant.folder.name, read_files_on_disk(self._variant.folder.path, skill.tree)
        keeps_name = name != skill.name and self._written_name != name
        is_renamed = name != skill.name and not keeps_name
        adoption, installed = self._apply_installer_changes(skill.contents, found)
        return TracedBase(
            self._make_candidate(skill),
            adoption,
            set_name(installed, name) if is_renamed else installed,
            found,
            keeps_name,
        )

    def _make_candidate(self, skill: SourceSkill) -> Candidate:
        """Return `skill` as a candidate for the lock, with the folders of its namesakes in the source.

        `skill` may be an old version in a folder that has since moved. The namesakes are therefore those of its current
        version, so that the skill isn't listed as its own namesake.
        """
        present = [each for each in self._current if each.folder == skill.folder] or self._current
        namesakes = make_candidate(self._fetcher, self._snapshot, present[0]).namesakes if present else ()
        return Candidate(skill, self._snapshot, namesakes)


def _list_versions_available_at(history: Sequence[SkillVersion], time: float) -> list[SkillVersion]:
    """Return the versions of the skill that may have been on the source's branch at `time`, newest first."""
    changes = [(landed, version) for version in history for landed in version.landed if landed <= time]
    versions = []
    for landed, version in sorted(changes, key=lambda change: change[0], reverse=True):
        versions.append(version)
        if landed < time - _PUSH_DELAY:
            break
    return versions


def find_installer_changes(upstream: Contents, copy: Tree, record: InstallerRecord | None) -> Adoption:
    """Return the changes that another tool made when it installed the skill.

    They must not be mistaken for the user's edits.

    Lost exec bits and skipped symlinks never count as edits, even in a copy that was made by hand.
    """
    leaves_out = record.leaves_out if record else None
    absent = [path for path in upstream.tree if path not in copy and path != SKILL_MD]
    shared = {path: file for path, file in upstream.tree.items() if path in copy}
    skill_mds = [path for path in shared if path == paths.join(path.rpartition("/")[0], SKILL_MD)]
    return Adoption(
        left_out=tuple(path for path in absent if upstream.is_linked(path) or (leaves_out and leaves_out(path))),
        not_executable=tuple(path for path, file in shared.items() if file.executable and not copy[path].executable),
        frontmatter={path: text for path in skill_mds if (text := reconstruct_frontmatter(shared[path], copy[path]))},
    )


class VersionComparer:
    """Measures how similar each version of a skill is to `copy`, the files of the folder that is being adopted.

    A file that versions share is compared only once.
    """

    def __init__(self, copy: Tree) -> None:
        self._copy = copy
        self._count_cached = cache(_count_lines_and_word_pairs)
        self._compare_cached = cache(self._compare)

    def measure_distance(self, version: Tree) -> int:
        """Return how much `version` differs from the copy.

        That is the number of lines and word pairs that only one of them has.
        """
        return sum(self._compare_cached(self._copy.get(path), version.get(path)) for path in {*self._copy, *version})

    def is_plausible(self, version: Tree) -> bool:
        """Return whether the copy may have come from `version`: at least half of the shorter body must be in the other.

        The descriptions are compared only if a body is empty, since unrelated skills may share a name and description.
        """
        ours, theirs = read_document(self._copy), read_document(version)
        mine, other = _count_word_pairs(ours.body), _count_word_pairs(theirs.body)
        if not (mine and other):
            return ours.description == theirs.description
        return (mine & other).total() >= _PLAUSIBLE_SHARE * min(mine.total(), other.total())

    def _compare(self, ours: File | None, theirs: File | None) -> int:
        mine, other = self._count_cached(ours), _count_lines_and_word_pairs(theirs)
        return mine.total() + other.total() - 2 * (mine & other).total()


def _count_lines_and_word_pairs(file: File | None) -> Counter[str]:
    if file is None:
        return Counter()
    if file.is_binary or file.size > limits.SKILL_MD_BYTES:
        return Counter([file.sha256])
    text = file.read().decode(errors="replace").replace("\r\n", "\n")
    return _count_word_pairs(text) + Counter(f"{line}\n" for line in text.split("\n"))


def _count_word_pairs(text: str) -> Counter[str]:
    """Count the pairs of neighbouring words. Unlike lines, these survive a paragraph being wrapped again.

    Chinese and Japanese have no spaces between words, so each of their characters counts as a word.
    """
    words = re.sub(r"[\u3040-\u30ff\u3400-\u9fff]", r" \g<0> ", text).split()
    return Counter(map(" ".join, pairwise(words)))
