"""A skill that is about to be installed, with its version, its lock entry and the warnings about it."""

from collections.abc import Iterator
from dataclasses import replace

from skillkit.agents.all_agents import find_agent_folder
from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.text import count, join_truncated
from skillkit.base.tree import Tree, shorten_pin
from skillkit.project.adoption import Certainty
from skillkit.project.lock import LockEntry
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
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
    from skillkit.sources.tags import is_lower_tag

    if is_lower_tag(candidate.snapshot.tag, entry.tag):
        old, new = entry.tag, candidate.label
    else:
        old, new = entry.version, candidate.skill.version or "(none)"
    message = f"{entry.id} was left at {old}: {entry.origin} now has the lower version {new}"
    hint = Hint("to take the lower version, run ", Command("update", entry.name, "--allow-downgrade"))
    return SkillkitError(message, hint, code=ErrorCode.DOWNGRADE)


def make_lock_entry(candidate: Candidate, skill_id: str, tree: Tree, *, is_synced: bool = False) -> LockEntry:
    """Return the lock entry for a candidate that is installed as `skill_id`, with the files in `tree`."""
    skill, snapshot = candidate.skill, candidate.snapshot
    return LockEntry(
        id=skill_id,
        upstream_id=skill.id,
        upstream_folder=skill.folder,
        namesakes=candidate.namesakes,
        previous_owners_of_name=_list_previous_owners(candidate),
        submodules=skill.submodules,
        origin=snapshot.origin,
        pin=candidate.pin,
        digest=skill.tree.digest,
        files=tree.get_hashes(),
        range=snapshot.range,
        tag=snapshot.tag,
        version=skill.version,
        signer=snapshot.signer,
        is_synced=is_synced,
        first_source=skill.first_source,
        outside_licence=skill.outside_licence,
    )


def refresh_lock_entry(entry: LockEntry, candidate: Candidate) -> LockEntry:
    """Return the lock entry for an update that changes no file.

    The entry keeps its id and its files' hashes, and takes the candidate's origin, folder, pin, range and so on.
    """
    snapshot = candidate.snapshot
    locked = replace(
        entry,
        upstream_id=candidate.skill.id,
        upstream_folder=candidate.skill.folder,
        namesakes=candidate.namesakes,
        submodules=candidate.skill.submodules,
        origin=snapshot.origin,
        pin=candidate.pin,
        range=snapshot.range,
        tag=snapshot.tag,
        signer=snapshot.signer,
    )
    if candidate.skill.contents:  # Without contents the source wasn't read, so the entry keeps its old values.
        locked = replace(
            locked,
            previous_owners_of_name=_list_previous_owners(candidate),
            version=candidate.skill.version,
            first_source=candidate.skill.first_source,
            outside_licence=candidate.skill.outside_licence,
        )
    return locked


def _list_previous_owners(candidate: Candidate) -> tuple[str, ...]:
    return tuple(sorted({skill.name for skill in candidate.previous_owners_of_name}))


def list_install_warnings(candidate: Candidate, skill_id: str) -> Iterator[str]:
    """Yield the warnings about a new skill.

    There is one if the skill is internal, one if it contains other skills, and one if its name had to be changed to
    Latin letters or differs from the name of its folder in the source.
    """
    skill, name = candidate.skill, ids.extract_name(skill_id)
    if skill.is_internal:
        yield f"{skill_id} is marked as internal, so it is meant for the maintainers of its source"
    if inner := _find_inner_skills(candidate):
        yield (
            f"{skill_id} contains {count(len(inner), 'other skill')} ({join_truncated(inner)}), "
            "which most agents treat as its ordinary files; to install one as a skill of its own, name it with -s"
        )
    if name != skill.name:
        return  # The user chose the name.

    written = skill.written_name
    folder_name = ids.extract_name(skill.folder)
    if written and not written.isascii() and ids.slugify(folder_name) != name:
        hint = Hint(Command("mv", name, "NAME"), " renames it")
        yield Hint(f"{written} is installed as {skill_id}, since a skill's name must be in Latin letters; ", hint)
    elif folder_name and folder_name != name:
        yield (
            f"{skill_id} has the folder name {folder_name!r} in its source and {name!r} here, "
            "so any path in the skill that uses the source's folder name won't work"
        )


def _find_inner_skills(candidate: Candidate) -> list[str]:
    """Return the ids of the source's skills that lie among this skill's files."""
    outer = candidate.skill
    inner_files = {paths.join(outer.folder, path) for path in outer.tree if path.endswith(f"/{SKILL_MD}")}
    listed = candidate.snapshot.skills if inner_files else ()
    return [each.id for each in listed if paths.join(each.folder, SKILL_MD) in inner_files]


def describe_other_builds(candidate: Candidate) -> str | None:
    """Return a note on which build was installed, if the source has a build of the skill for each of several agents."""
    folders = (candidate.skill.folder, *candidate.namesakes)
    if len(folders) > 1 and any(map(find_agent_folder, folders)):
        others = join_truncated(folders[1:])
        return f"{candidate.skill.id} is from {folders[0] or '.'}, and is also in {others}; -s FOLDER picks one"
    return None
