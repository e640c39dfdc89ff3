"""Finding the version of a skill that was installed, which is the base of the user's edits."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from skillkit.adopt.as_installed import what_the_tool_did
from skillkit.adopt.copies import Variant, read_found
from skillkit.adopt.likeness import Likeness
from skillkit.base import paths
from skillkit.base.diff import Change, drift
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.tree import Tree
from skillkit.base.volume import ListedVolume
from skillkit.install.candidate import Candidate
from skillkit.install.identity import candidate_for
from skillkit.installers.record import Record
from skillkit.project.adoption import Adoption, Certainty
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.document import read_document, with_name
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.history import Version
from skillkit.sources.skill import SourceSkill, without_copies
from skillkit.sources.source import Snapshot


@dataclass(frozen=True, slots=True)
class Base:
    """`installed` is the candidate's files as they were put in the folder, and `found` those that are there now."""

    candidate: Candidate
    adoption: Adoption
    installed: Tree
    found: Tree
    keeps_name: bool

    @property
    def edits(self) -> dict[str, Change]:
        return drift(self.installed.hashes(), self.found)


class BaseSearch:
    """Searches one source for one variant's base. With `is_exact`, the snapshot is of the commit that was installed."""

    def __init__(
        self, fetcher: Fetcher, snapshot: Snapshot, variant: Variant, record: Record | None, *, is_exact: bool
    ) -> None:
        self._fetcher = fetcher
        self._snapshot = snapshot
        self._variant = variant
        self._record = record
        self._is_exact = is_exact
        self._written_name = read_document(variant.tree).name
        self._likeness = Likeness(variant.tree)
        self._current = without_copies(snapshot.load(self._listed()))

    def find(self) -> Base:
        # 1. The source's present version needs no history.
        sound = [skill for skill in self._current if not skill.problem]
        for skill in sound:
            base = self._base(skill, Certainty.KNOWN)
            if not base.edits or (len(sound) == 1 and self._is_exact) or self._has_hash(Version.of(skill)):
                return base

        # 2. The record may identify an earlier one.
        history = self._history()
        if recorded := self._recorded(history):
            return self._base(recorded.load(), Certainty.KNOWN)

        # 3. Otherwise the closest is a guess, unless it is the very same.
        if closest := self._closest([*map(Version.of, sound), *history]):
            base = self._base(closest.load(), Certainty.GUESSED)
            return base if base.edits else replace(base, adoption=replace(base.adoption, certainty=Certainty.KNOWN))

        # 4. Nothing is like it. The lock gets the present version, which no merge will rely on.
        if not self._current:
            message = (
                f"{self._snapshot.shown} has no skill named {self._variant.folder.name}, and never had one like it"
            )
            hint = f"name the skill's own folder there: skillkit adopt {self._variant.folder.name} --from SOURCE"
            raise SkillkitError(message, hint, code=ErrorCode.UNKNOWN_SKILL)
        nearest = min(sound or self._current, key=lambda skill: self._likeness.distance(skill.tree))
        return self._base(nearest, Certainty.UNKNOWN)

    def _listed(self) -> list[SourceSkill]:
        """What the skill may be in the snapshot. The project's own copies don't count, if the source has them."""
        snapshot, variant = self._snapshot, self._variant
        own = {paths.real(folder.path) for folder in (variant.folder, *variant.copies)}
        skills = [skill for skill in snapshot.skills if snapshot.path_of(skill) not in own]
        names, folder = (variant.folder.name, self._written_name), self._recorded_folder
        named = [skill for skill in skills if skill.name in names or skill.folder.rpartition("/")[2] in names]
        if folder is None:
            return named or [skill for skill in skills if skill.folder == snapshot.origin.path]
        # A package of several skills has the record of its own folder, and may be a skill too.
        below = [skill for skill in named if paths.is_within(skill.folder, folder)]
        exact = [skill for skill in skills if skill.folder == folder]
        return [skill for skill in exact if skill in below] or below or exact or named

    @property
    def _recorded_folder(self) -> str | None:
        return self._record.folder if self._record else None

    def _history(self) -> Sequence[Version]:
        folders = [skill.folder for skill in self._current]
        if self._recorded_folder is not None:
            folders.insert(0, self._recorded_folder)
        name = self._variant.folder.name if self._recorded_folder is None else None
        return self._fetcher.source_of(self._snapshot.origin).history(list(dict.fromkeys(folders)), former_name=name)

    def _recorded(self, history: Sequence[Version]) -> Version | None:
        if self._record and self._record.tree_id:
            return next((version for version in history if version.tree_id == self._record.tree_id), None)
        return next((version for version in history if self._has_hash(version)), None)

    def _has_hash(self, version: Version) -> bool:
        return bool(self._record and self._record.has_hash and self._record.has_hash(version.files()))

    def _closest(self, versions: Iterable[Version]) -> Version | None:
        """`versions` are newest first."""
        distances = {}
        for version in versions:
            with suppress(SkillkitError):  # A version that is over a limit was never installed.
                contents = read_contents(ListedVolume.of(version.files()), "")
                if self._likeness.is_plausible(contents.tree):
                    distances[version] = self._likeness.distance(self._as_installed(contents, self._variant.tree)[1])
        if not distances:
            return None
        installed_at = self._record.installed_at if self._record else None
        earlier = [each for each in distances if installed_at and each.committed and each.committed <= installed_at]
        if earlier and min(distances.values()) > 0:
            return min(earlier, key=distances.__getitem__)
        # Of two that are as close, take the older: it may cause a needless conflict, but the newer may hide a real one.
        return min(reversed(distances), key=distances.__getitem__)

    def _as_installed(self, upstream: Contents, found: Tree) -> tuple[Adoption, Tree]:
        adoption = what_the_tool_did(upstream, found, self._record)
        return adoption, adoption.as_installed(upstream.tree)

    def _base(self, skill: SourceSkill, certainty: Certainty) -> Base:
        if skill.problem:
            raise skill.problem
        assert skill.contents
        name, found = self._variant.folder.name, read_found(self._variant.folder.path, skill.tree)
        keeps_name = name != skill.name and self._written_name != name
        is_renamed = name != skill.name and not keeps_name
        adoption, installed = self._as_installed(skill.contents, found)
        return Base(
            self._candidate(skill),
            replace(adoption, certainty=certainty),
            with_name(installed, name) if is_renamed else installed,
            found,
            keeps_name,
        )

    def _candidate(self, skill: SourceSkill) -> Candidate:
        """If the skill has moved since, its present folder must not be remembered as a namesake's."""
        present = [each for each in self._current if each.folder == skill.folder] or self._current
        namesakes = candidate_for(self._fetcher, self._snapshot, present[0]).namesakes if present else ()
        return Candidate(skill, self._snapshot, namesakes)
