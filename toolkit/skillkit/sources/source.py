"""The interface of every kind of source. Callers use it in place of testing which kind they have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base.cached import cached_property
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.frozen import frozen
from skillkit.base.spool import Spool
from skillkit.base.tree import File, Tree
from skillkit.base.user_cache import Cache
from skillkit.base.volume import Volume
from skillkit.formats.index import Skipped
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin
from skillkit.project.project import Project
from skillkit.sources import admission
from skillkit.sources.address import Address
from skillkit.sources.skill import SourceSkill
from skillkit.sources.transport import Transport

if TYPE_CHECKING:
    from skillkit.sources.trust import Trust


@frozen
class SkillVersion:
    """One version of a skill's folder.

    A git source reads none of the version's files until `files` or `load` is called. A catalogue has downloaded them
    already.

    `files` returns all its regular files, unfiltered, and is cheap enough to call for every version. `load` returns the
    skill as `install` would have taken it, with its pin. `tree_id` is git's id for the folder. `landed` lists the
    times, in seconds since 1970, at which this version arrived on the source's branch. Side branches don't count.
    """

    files: Callable[[], Tree]
    load: Callable[[], SourceSkill]
    tree_id: str | None = None
    landed: tuple[int, ...] = ()

    @classmethod
    def from_skill(cls, skill: SourceSkill) -> "SkillVersion":
        """Return the version for a skill that is already loaded."""
        return cls(lambda: skill.tree, lambda: skill)


# Takes a volume and the folder in it that the user pointed at.
FilesReader = Callable[[Volume, str], Tree]
# Takes loaded skills, and returns them with the results of the safety rules and their capabilities.
SkillCheck = Callable[[Sequence[SourceSkill]], list[SourceSkill]]


@frozen
class SourceContext:
    """What the sources of one command share."""

    project: Project
    spool: Spool
    cache: Cache
    transport: Transport
    offline: bool
    allow_http: bool
    applies_policy: bool
    trust: "Trust | None" = None
    may_prompt: bool = True

    def verify_signer(self, file: File, location: str, shown: str) -> str | None:
        """Verify and return the signer of the `file` from `location`, if the policy asks for a signature."""
        if not self.applies_policy:
            return None
        return admission.verify_signer(self.project, file, partial(self.transport.read_signature, location), shown)


@frozen
class SourceFiles:
    """A template or an organisation's standards, as read from a source. `address` is how settings should name it."""

    origin: Origin
    address: str
    tree: Tree
    pin: str
    tag: str | None = None


@frozen
class SourceRepository:
    """The git repository where a source's skills are maintained. Their paths start from its subfolder `folder`."""

    address: Address
    folder: str = ""


class Source(ABC):
    """A place that skills come from. Creating a `Source` reads nothing; `resolve` does."""

    # Whether each skill is a download of its own, so that several are best fetched side by side.
    downloads_each_skill = False

    def __init__(self, address: Address, context: SourceContext) -> None:
        self.address = address
        self.origin = address.origin
        self.context = context

    @abstractmethod
    def resolve(self, version_range: str | None) -> "Snapshot":
        """Return the source at its ref, or at the highest version in a range."""

    @abstractmethod
    def load_locked(self, entry: LockEntry) -> list[SourceSkill]:
        """Load the skills that may be the one that `entry` pins. The caller compares their digests."""

    def open_pin(self, pin: str) -> "Snapshot | None":
        """Return the skills in the origin's folder as they were at a pin, or None if the source keeps no history."""
        return None

    def list_versions(self, folders: Sequence[str], former_name: str | None = None) -> Sequence[SkillVersion]:
        """Return the versions of the skills in `folders`, newest first, up to the source's ref.

        The list is empty if the source keeps no history. Deleted skill folders that were named `former_name` are
        included too.
        """
        return ()

    def is_same_as(self, other: Origin) -> bool:
        """Return whether `other` is this source too, whatever ref, folder or protocol each names."""
        return self.origin.is_same_place(other)

    def provides_update(self, entry: LockEntry, skill: SourceSkill) -> bool:
        """Return whether `skill` from this source is an update of the installed `entry`, which has the same name."""
        return self.is_same_as(entry.origin)

    def shares_root_with(self, other: Origin) -> bool:
        """Return whether the skills' folders in `other` and in this source are relative to the same root.

        `other` must already be known to provide this source's skills.
        """
        return True

    def expect(self, entry: LockEntry) -> None:  # noqa: B027 - most kinds have no use for the hint.
        """Note that `entry` may be loaded soon, so that one request can bring several skills."""

    def find_repository(self) -> SourceRepository | None:
        """Return the repository to send edits to, or None. An archive or a catalogue doesn't say where it was made."""
        return None

    def read_files(self, reader: FilesReader, version_range: str | None = None, pin: str | None = None) -> SourceFiles:
        """Read a template or standards from the source.

        A git source is read at `pin`, or else at its ref, or else at its highest release that `version_range` allows.
        With no range and no releases, it is read at its default branch. A folder or an archive ignores `pin`.
        """
        raise UsageError(
            f"{self.origin} is not a folder, an archive or a git repository", "give a folder, an archive or a git URL"
        )


class Snapshot(ABC):
    """A source at one version. Listing its skills is cheap, and only those that are loaded are read in full.

    Under a version range, each skill may come from a different commit. `get_skill_snapshot` gives its pin and tag.
    """

    # Whether `install` takes all of its skills without asking which.
    installs_whole = False
    # Whether the source keeps every release of a skill, as a catalogue does. If so, a lower or missing version means
    # that the skill was rolled back.
    keeps_releases = False
    # Whether earlier pins can still be fetched. If so, a range chooses among tags, not among skills' own versions.
    keeps_history = False

    def __init__(self, origin: Origin, version_range: str | None, pin: str | None = None) -> None:
        self.origin = origin
        self.range = version_range
        self.pin = pin  # The commit or digest of the whole source, if it has one.
        self.tag: str | None = None
        self.signer: str | None = None
        self.skipped: Sequence[Skipped] = ()

    @cached_property
    def skills(self) -> list[SourceSkill]:
        """Every skill, sorted by id. Skills that share an id stay in the order in which they were found.

        They may have only an id and a folder until they are passed to `describe` or `load`.
        """
        return sorted(self._list(), key=lambda skill: skill.id)

    def find_named(self, name: str) -> list[SourceSkill]:
        return self._by_name.get(name, [])

    def find_renamed(self, name: str) -> list[SourceSkill]:
        """Return the skills which say that they once had this name."""
        return self._by_earlier_name.get(name, [])

    @property
    def unsearched(self) -> Mapping[str, SkillkitError]:
        """The folders that may hold more skills but couldn't be read, such as submodules, each with the reason."""
        return {}

    def narrow(self, folder: str) -> "Snapshot":
        """Return a snapshot that leaves out the submodules which aren't needed to reach `folder`.

        Raises if a submodule that is needed can't be read.
        """
        return self

    @abstractmethod
    def describe(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        """Return the listed `skills` with their descriptions and versions filled in."""

    @abstractmethod
    def load(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        """Return the listed `skills` with their files, or with the problem that keeps each from being installed."""

    def preload(self, check: SkillCheck | None = None) -> None:  # noqa: B027 - for most kinds there is no quicker way.
        """Prepare to load every skill.

        A folder source, which loads skills on all cores, also runs `check` there. Other sources ignore `check`.
        """

    def preview(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        """Return the listed `skills` as `install --list` shows them, with their problems."""
        return self.load(skills)

    def get_skill_snapshot(self, skill: SourceSkill) -> "Snapshot":
        """Return the snapshot that a skill was loaded from.

        With a version range, different skills may be loaded from different tags.
        """
        return self

    def open_tag(self, tag: str | None) -> "Snapshot":
        """Return the snapshot at `tag`, which is the tag that the version range chose for one of the skills.

        A `tag` of None stands for the default branch. A source that has no tags returns itself.
        """
        return self

    def resolve_update(self, entry: LockEntry, *, may_change_series: bool) -> "Snapshot":
        """Return the source at the tag that an installed skill should be updated to, within `self.range`.

        `may_change_series` lets the skill move between its own release tags and those of the whole repository.
        """
        return self

    def resolve_required(self, skill: SourceSkill) -> "Snapshot":
        """Return the snapshot from which to install `skill`, when another skill in this snapshot requires it."""
        return self

    def find_unchanged(self, entry: LockEntry) -> SourceSkill | None:
        """Return the source's skill for `entry` if the pins show that it hasn't changed, or else None.

        No files are loaded.
        """
        if self.pin != entry.pin:
            return None
        return SourceSkill(entry.upstream_id, entry.upstream_folder or "")

    def get_pin(self, skill: SourceSkill) -> str:
        return skill.pin or self.pin or skill.tree.digest

    def find_newest_version(self, skill: SourceSkill) -> str | None:
        """Return a skill's newest version, even outside `self.range`. Return None if the source lists no versions."""
        return None

    def find_folder_on_disk(self, skill: SourceSkill) -> Path | None:
        """Return the skill's folder on this disk, or None if it has none."""
        return None

    @property
    def shared_range(self) -> str | None:
        """The version range, if it selected one commit for the whole source.

        None if it applies to each skill's own version instead.
        """
        return None

    def require_version_in_range(self, skill: SourceSkill) -> None:
        """Raise if `self.range` applies to the skill's own version, and doesn't allow it."""
        if self.range is None or self.shared_range:
            return
        from skillkit.base.versions import Range

        if not Range.parse(self.range).allows(skill.version):
            has = f"is at version {skill.version}" if skill.version else "has no version"
            message = f"{skill.id} {has}, which doesn't match {self.range}"
            raise SkillkitError(message, "give another range with --version", code=ErrorCode.NO_VERSION)

    @property
    def shown(self) -> str:
        """The source, with the folder in it that the user pointed at."""
        return str(self.origin)

    @abstractmethod
    def _list(self) -> list[SourceSkill]: ...

    @cached_property
    def _by_name(self) -> dict[str, list[SourceSkill]]:
        by_name: dict[str, list[SourceSkill]] = {}
        for skill in self.skills:
            for name in skill.names:
                by_name.setdefault(name, []).append(skill)
        return by_name

    @cached_property
    def _by_earlier_name(self) -> dict[str, list[SourceSkill]]:
        by_name: dict[str, list[SourceSkill]] = {}
        for skill in self.skills:
            for name in skill.renamed_from:
                by_name.setdefault(name, []).append(skill)
        return by_name


class LoadedSnapshot(Snapshot):
    """A source that is one file, such as an archive. Its skills are already loaded, and its pin is its digest."""

    installs_whole = True

    def __init__(
        self,
        origin: Origin,
        version_range: str | None,
        file: File,
        signer: str | None,
        skills: list[SourceSkill],
        unsearched: Mapping[str, SkillkitError],
    ) -> None:
        super().__init__(origin, version_range, f"sha256:{file.sha256}")
        self.signer = signer
        self._loaded = skills
        self._unsearched = unsearched

    @property
    def unsearched(self) -> Mapping[str, SkillkitError]:
        return self._unsearched

    def describe(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return list(skills)

    def load(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return list(skills)

    def _list(self) -> list[SourceSkill]:
        return self._loaded
