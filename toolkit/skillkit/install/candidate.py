"""A skill that is about to be installed, and how its version compares with the one that is there."""

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import shorten_pin
from skillkit.project.adoption import Certainty
from skillkit.project.lock import LockEntry
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Snapshot


@frozen
class Candidate:
    """A version of a skill in a source, which may be installed.

    `namesakes` are the folders of other skills with the same name in that source. `previous_owners_of_name` are the
    skills there that once had this name and have been renamed.
    """

    skill: SourceSkill
    snapshot: Snapshot
    namesakes: tuple[str, ...] = ()
    previous_owners_of_name: tuple[SourceSkill, ...] = ()

    @property
    def pin(self) -> str:
        return self.snapshot.get_pin(self.skill)

    @property
    def label(self) -> str:
        return _describe_version(self.snapshot.tag, self.skill.version, self.pin)

    def has_locked_files(self, entry: LockEntry) -> bool:
        """Return whether the candidate's files are the ones that the lock entry records.

        True if the candidate's files were not loaded, since loading is skipped only when the pin is unchanged. Always
        False for an adopted skill whose base is unknown.
        """
        if entry.certainty is Certainty.UNKNOWN:
            return False  # The skill's base is unknown, so its files may never have matched the pin.
        return self.skill.contents is None or self.skill.tree.digest == entry.digest

    def may_have_taken_name(self, entry: LockEntry) -> bool:
        """Return whether the candidate may be another skill, which took the installed skill's name after a rename."""
        return any(skill.succeeds(entry) for skill in self.previous_owners_of_name)

    def is_lower_than(self, entry: LockEntry) -> bool:
        """Return whether installing the candidate would be a downgrade, by the source's tag or the skill's version.

        In a catalogue, going from a release with a version to one without is a downgrade too.
        """
        version, tag = self.skill.version, self.snapshot.tag
        if (entry.version, entry.tag) == (version, tag):
            return False
        from skillkit.base.versions import is_lower
        from skillkit.sources.tags import is_lower_tag

        if is_lower_tag(tag, entry.tag):
            return True
        lost_its_version = self.snapshot.keeps_releases and bool(entry.version) and not version
        return lost_its_version or is_lower(version, entry.version)


def describe_locked_version(entry: LockEntry) -> str:
    """Return the version of a lock entry as reports show it."""
    return _describe_version(entry.tag, entry.version, entry.pin)


def describe_previous_version(entry: LockEntry, candidate: Candidate) -> str | None:
    """Return a few words on the version that an update replaces, or None if the version is the same.

    A source's tag and a skill's own version are different numberings, so the words never compare one with the other.
    """
    old, tag = describe_locked_version(entry), candidate.snapshot.tag
    if entry.tag and not tag:
        had = f"was {entry.version}, " if entry.version and entry.version != candidate.label else ""
        return f"{had}no longer at the tag {entry.tag}"
    if tag and not entry.tag:
        return "was not at a release tag"
    if not tag and candidate.skill.version and not entry.version:
        return "had no version"
    return f"was {old}" if old != candidate.label else None


def _describe_version(tag: str | None, version: str | None, pin: str) -> str:
    """Return the version to show: the tag, or else the skill's own version, or else a shortened commit or digest."""
    return tag or version or shorten_pin(pin)


def make_downgrade_error(entry: LockEntry, candidate: Candidate) -> SkillkitError:
    if entry.version == candidate.skill.version:
        old, new = entry.tag, candidate.label
    else:
        old, new = entry.version, candidate.skill.version or "(none)"
    message = f"{entry.id} was left at {old}: {entry.origin} now has the lower version {new}"
    hint = Hint("to take the lower version, run ", Command("update", entry.name, "--allow-downgrade"))
    return SkillkitError(message, hint, code=ErrorCode.DOWNGRADE)
