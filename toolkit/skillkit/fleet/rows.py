"""The report that `fleet status` makes.

It holds no file's content, apart from one diff for each distinct edit, so it stays small for hundreds of repositories.
"""

import enum
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from skillkit.base.diff import DiffLine, FileChangeKind
from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding
from skillkit.base.text import join_truncated
from skillkit.git.urls import parse_url
from skillkit.project.drift import InstalledState
from skillkit.skill import ids
from skillkit.sources.tags import extract_version, is_lower_tag

SKILLKIT = "skillkit"


class FleetState(enum.StrEnum):
    """The states that a skill can have in a fleet's report, besides those of `InstalledState`."""

    ABSENT = "absent"  # It is declared, but is not in the lock or was not generated yet.
    IGNORED = "ignored"  # It is in the lock, and the repository's .gitignore keeps its files out of the commit.
    GENERATED = "generated"  # An entry of `generate` made it. Edits to it are expected, and are not flagged.
    SKIPPED = "skipped"  # It is declared, but the project lists it under `skip` and doesn't have it.
    OWN = "own"  # No tool has a record of installing it.
    UNMANAGED = "unmanaged"  # Another tool installed it.


class Flag(enum.StrEnum):
    """What is worth saying about a skill in a project, most urgent first. A skill with no flag is clean and current."""

    UNKNOWN = "unknown"
    CONFLICT = "conflict"
    POLICY = "policy"
    MISSING = "missing"
    ABSENT = "absent"
    EDITED = "edited"
    BEHIND = "behind"
    UNDECLARED = "undeclared"
    UNMERGED = "unmerged"  # This is said of a whole project.
    DEPRECATED = "deprecated"
    NEWER = "newer"
    SKIPPED = "skipped"
    ACCEPTED = "accepted"


FAILS_CHECK = frozenset({Flag.MISSING, Flag.ABSENT, Flag.EDITED, Flag.BEHIND, Flag.UNDECLARED})
# These flags record a project's own choice, so they ask for nobody's attention.
NEEDS_NO_ATTENTION = frozenset({Flag.NEWER, Flag.SKIPPED, Flag.ACCEPTED})


@dataclass(frozen=True, slots=True)
class SkillRow:
    """One skill in one project."""

    id: str
    upstream_id: str  # Its id in its source, whatever the project calls it.
    state: str
    source: str | None = None
    path: str | None = None  # Its folder, from the project's root.
    installed_by: str | None = None  # The tool's name, or None for a skill that the project wrote or doesn't have.
    version: str | None = None  # The version that the skill itself states.
    tag: str | None = None  # The source's tag that it was installed from.
    current: str | None = None  # The tag, or else the version, or else the start of the pin.
    wanted: str | None = None  # What `sync` would install.
    latest: str | None = None
    newer: str | None = None  # The latest release, if it is outside the project's range.
    is_outdated: bool = False
    is_skipped: bool = False  # The project's `skip` names it, though the project may still have it.
    deprecated: str | None = None
    undeclared: str | None = None  # The reason why `sync` would remove it.
    changes: Mapping[str, FileChangeKind] = field(default_factory=dict)
    conflicts: Mapping[str, str] = field(default_factory=dict)  # The reason for each file that an update would stop at.
    edit: str | None = None  # The id of an `Edit`.
    findings: Sequence[Finding] = ()
    error: SkillkitError | None = None

    @property
    def name(self) -> str:
        return ids.extract_name(self.id)

    @property
    def flags(self) -> list[Flag]:
        applies = {
            Flag.UNKNOWN: self.error,
            Flag.CONFLICT: self.conflicts,
            Flag.POLICY: self.findings,
            Flag.MISSING: self.state == InstalledState.MISSING,
            Flag.ABSENT: self.state == FleetState.ABSENT,
            Flag.EDITED: self.state == InstalledState.MODIFIED,
            Flag.BEHIND: self.is_outdated,
            Flag.UNDECLARED: self.undeclared,
            Flag.DEPRECATED: self.deprecated,
            Flag.NEWER: self.newer,
            Flag.SKIPPED: self.is_skipped,
            Flag.ACCEPTED: self.state == InstalledState.ACCEPTED,
        }
        return [flag for flag, reason in applies.items() if reason]

    @property
    def full_version(self) -> str | None:
        """The installed version to show.

        If that is a git tag and the skill states a different version, both are given.
        """
        version_in_tag = extract_version(self.tag) or self.tag
        differs = version_in_tag and self.version and version_in_tag.removeprefix("v") != self.version
        return f"{self.tag} (version {self.version})" if differs else self.current

    def is_named(self, word: str) -> bool:
        """Return whether `word` is the skill's name, id or category, in the project or in its source."""
        return any(
            word in (each, ids.extract_name(each)) or each.startswith(f"{word}/")
            for each in (self.id, self.upstream_id)
        )

    def explain(self, flag: Flag) -> str:
        """Return the details of a problem that is flagged on the skill, or an empty string if it has none."""
        match flag:
            case Flag.CONFLICT:
                return "; ".join(f"{path}: {reason}" for path, reason in self.conflicts.items())
            case Flag.POLICY:
                return "; ".join(finding.message for finding in self.findings)
            case Flag.EDITED:
                remark = " (it is skipped, but the project still has it)" if self.is_skipped else ""
                return join_truncated(self.changes, 3) + remark
            case Flag.BEHIND:
                return describe_version_change(self)
            case Flag.UNDECLARED:
                return self.undeclared or ""
            case Flag.DEPRECATED:
                return self.deprecated or ""
            case Flag.NEWER:
                return self.newer or ""
            case Flag.SKIPPED if self.state != FleetState.SKIPPED:
                return "(but the project still has it)"
        return ""


@dataclass(frozen=True, slots=True)
class StandardsRow:
    """The standards of one project."""

    source: str
    current: str | None  # None if they were never pinned.
    wanted: str | None = None  # None if their source can't be read.
    is_outdated: bool = False
    newer: str | None = None  # The latest release, if it is outside the project's range.

    @property
    def flags(self) -> list[Flag]:
        return [flag for flag, reason in ((Flag.BEHIND, self.is_outdated), (Flag.NEWER, self.newer)) if reason]


@dataclass(frozen=True, slots=True)
class ProjectRow:
    """One project, or a repository that has none or can't be read."""

    location: str
    repository: str  # The `location` of the repository's `Place`.
    folder: str = ""  # The project's path in the repository.
    commit: str | None = None
    is_managed: bool = False
    standards: StandardsRow | None = None
    skills: Sequence[SkillRow] = ()  # The skills that are in the lock, or are declared.
    skipped: Sequence[SkillRow] = ()  # The skipped skills that the project doesn't have.
    other_skills: Sequence[SkillRow] = ()  # The project's own skills, and those that other tools installed.
    problems: Sequence[SkillkitError] = ()  # The errors that belong to no single skill.
    warnings: Sequence[str] = ()
    unmerged_branch: str | None = None  # The branch that would make it use skillkit, if somebody merged it.

    @property
    def all_skills(self) -> list[SkillRow]:
        return [*self.skills, *self.skipped, *self.other_skills]

    @property
    def errors(self) -> list[SkillkitError]:
        """The project's distinct errors. All the skills of an unreachable source have the same one."""
        found = [*self.problems, *(skill.error for skill in self.all_skills if skill.error)]
        return list({error.message: error for error in found}.values())

    @property
    def own_flags(self) -> list[Flag]:
        """The flags that belong to neither a skill nor the standards."""
        applies = {Flag.UNKNOWN: self.problems, Flag.UNMERGED: self.unmerged_branch}
        return [flag for flag, reason in applies.items() if reason]

    @property
    def flags(self) -> list[Flag]:
        """The flags of the project itself, its standards and each of its skills, with repeats."""
        of_standards = self.standards.flags if self.standards else []
        return [*self.own_flags, *of_standards, *(flag for skill in self.all_skills for flag in skill.flags)]

    @property
    def fails_check(self) -> bool:
        return not FAILS_CHECK.isdisjoint(self.flags)

    @property
    def needs_attention(self) -> bool:
        return not NEEDS_NO_ATTENTION.issuperset(self.flags)


@dataclass(slots=True)
class Edit:
    """One edit of a skill, and the projects that have made it. The diff is that of the first project."""

    id: str
    skill: str
    changes: Mapping[str, FileChangeKind]
    diff: Sequence[DiffLine]
    projects: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class HandCopies:
    """The projects, in more than one repository, that each keep an own skill with this name and a similar text."""

    name: str
    projects: Sequence[str]


@dataclass(frozen=True, slots=True)
class FleetReport:
    """The result of `fleet status`. The most widespread `edits` and `copies` come first."""

    projects: Sequence[ProjectRow]
    edits: Sequence[Edit] = ()
    copies: Sequence[HandCopies] = ()
    failures: Sequence[SkillkitError] = ()  # One error for each reason why the command fails.

    def list_skills(self) -> Iterator[tuple[ProjectRow, SkillRow]]:
        """Yield every skill of every project, with that project."""
        return ((project, skill) for project in self.projects for skill in project.all_skills)

    def shorten_locations(self) -> dict[str, str]:
        """Map each project's location to a short name, without `.git` and the prefix that all repositories share.

        If two projects would get the same name, no location is shortened.
        """
        repositories = {project.repository.partition("#")[0].removesuffix("/.git") for project in self.projects}
        parents = {re.sub(r"[^/:]*$", "", repository) for repository in repositories}
        start = min(parents, default="")
        while not all(parent.startswith(start) for parent in parents):
            start = re.sub(r"[^/:]*.$", "", start, count=1, flags=re.DOTALL)
        names = {
            project.location: re.sub(r"^\w+://|(?<=.)/?\.git(?=$|[/#])", "", project.location.removeprefix(start))
            for project in self.projects
        }
        are_distinct = len(set(names.values())) == len(names) and all(names.values())
        return names if are_distinct else {location: location for location in names}


def is_rollback(row: SkillRow | StandardsRow) -> bool:
    """Return whether the next sync takes a skill or the standards back to an earlier release."""
    return row.is_outdated and is_lower_tag(row.wanted, row.current)


def describe_version_change(row: SkillRow | StandardsRow) -> str:
    return f"{row.current or 'none'} -> {row.wanted}" + (" (a downgrade)" if is_rollback(row) else "")


def shorten_source(source: str) -> str:
    """Return a source without its protocol, user, `.git` and ref. A port stays.

    A path, or a shorthand such as `gh:owner/repo`, only loses its ref.
    """
    location = source.partition("#")[0]
    url = None if location.startswith(("gh:", "gl:")) else parse_url(location)
    return f"{url.server}/{url.repository}" if url else location
