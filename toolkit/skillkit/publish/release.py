"""`skillkit release`: raise the version of each skill whose content changed since the last release."""

import enum
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skillkit.base import paths
from skillkit.base.diff import FileChangeKind, find_drift
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import track
from skillkit.base.quoting import quote_code
from skillkit.base.symlinks import is_link
from skillkit.base.text import join_truncated
from skillkit.base.tree import Tree
from skillkit.base.versions import is_lower, is_same_version
from skillkit.git.repository import Repository
from skillkit.git.working_tree import find_ignored_files, find_repository_root, find_stored_as
from skillkit.project.installers.find import select_without_foreign
from skillkit.project.lock import parse_lock
from skillkit.project.origin import Origin, SourceKind, is_plain_argument
from skillkit.project.portable import restore_recorded_modes
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill, keep_checked_out
from skillkit.skill import ids
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, read_document, set_metadata
from skillkit.sources.address import format_stored_path
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Snapshot
from skillkit.sources.tags import WHOLE_REPOSITORY, ReleaseTags, Series, list_own_prefixes
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Outcome, Plan, edit_files

FIRST_VERSION = "1.0"

# A date such as 2025.01.15 doesn't match, because skillkit should not guess the version that follows it.
_NUMBER = r"(?:0|[1-9]\d{0,2})"
_PLAIN_VERSION = re.compile(rf"(v?)({_NUMBER}(?:\.(?:0|[1-9]\d*)){{0,2}})(-[\w.-]+)?(\+[\w.-]+)?")


class Bump(enum.StrEnum):
    MAJOR = "major"
    MINOR = "minor"
    PATCH = "patch"


@dataclass(frozen=True)
class ReleaseRequest:
    """What to release.

    Without a `bump`, a changed skill gets the next patch version, unless its version was already raised by hand.
    """

    skills: Sequence[str] = ()
    bump: Bump | None = None
    since: str | None = None
    check: bool = False


@dataclass(frozen=True)
class Changed:
    """A skill that differs from its last release, which is the revision `since`. `previous` is None for a new skill."""

    id: str
    version: str | None
    since: str | None
    previous: SourceSkill | None = None
    files: Mapping[str, FileChangeKind] = field(default_factory=dict)
    commits: Sequence[str] = ()


@dataclass(frozen=True)
class ReleaseSummary:
    """What changed since the last release. The plan has an outcome for each version that is or should be raised."""

    since: str | None
    changed: Sequence[Changed]
    removed: Sequence[str]
    plan: Plan


def release(project: Project, request: ReleaseRequest, *, dry_run: bool = False) -> ReleaseSummary:
    """Write a higher version into each changed skill that needs one. With `request.check`, only report those skills."""
    with hold_project_lock(project, dry_run=dry_run or request.check) as current:
        summary = _ReleasePlanner(current, request).plan_release()
        if summary.plan.skill_changes:
            add_link_steps(current, summary.plan)
        if not request.check:
            apply(current, summary.plan, dry_run=dry_run)
    return summary


class _ReleasePlanner:
    def __init__(self, project: Project, request: ReleaseRequest) -> None:
        self._project = project
        self._request = request
        self._last_release = LastRelease(project, request.since)
        self._plan = Plan()

    def plan_release(self) -> ReleaseSummary:
        skills, changed = self._select_own_skills(), []
        self._last_release.require_a_release(skills)
        removed = [] if self._request.skills else self._last_release.list_removed_skills()
        for skill in track(skills, "Comparing"):
            try:
                if found := self._plan_skill(skill):
                    changed.append(found)
            except UsageError:
                raise
            except SkillkitError as error:
                self._plan.refuse(skill.id, skill.shown, error)
        moved = {each.previous.folder for each in changed if each.previous}
        removed_ids = [each.id for each in removed if each.folder not in moved]
        return ReleaseSummary(self._last_release.ref, changed, removed_ids, self._plan)

    def _select_own_skills(self) -> list[LocalSkill]:
        """Return the chosen skills that are written in this project. Raise if there are none."""
        project = self._project
        chosen = select_without_foreign(project, self._request.skills)
        own = [skill for skill in project.select_own(chosen) if skill.root == project.root]
        if own:
            return keep_checked_out(own, needs_one=True)
        message = (
            "the selected skills are all installed or in another project, so this project can't release them"
            if chosen
            else "there are no skills here"
        )
        raise SkillkitError(message, "run `release` where the skills are written", code=ErrorCode.NO_SKILLS)

    def _plan_skill(self, skill: LocalSkill) -> Changed | None:
        """Plan to raise a skill's version if the skill has changed and its version is not yet high enough.

        Return what changed since the last release, or None if nothing did.
        """
        contents = skill.read()
        document = read_document(contents.tree)
        document.require_readable(skill.show(SKILL_MD))
        # If the skill changed only on the branch that --since names, this branch has nothing to release.
        at_fork = self._last_release.find_at_fork(skill)
        if at_fork and at_fork.id == skill.id and not self._find_changed_files(skill, at_fork, contents):
            return None
        released = self._last_release.find_released(skill, document.renamed_from)
        previous = released.skill
        if previous is None or released.ref is None:
            return Changed(skill.id, document.version, released.ref)

        files = self._find_changed_files(skill, previous, contents)
        if not files and previous.id == skill.id:
            return None
        commits = self._last_release.list_commit_subjects(skill, released.ref)
        changed = Changed(skill.id, document.version, released.ref, previous, files, commits)
        if files and document.version is None and (misplaced := document.get_text("version")):
            message = (
                f"{skill.id} has changed, and its version {misplaced} is a top-level key, which skillkit doesn't read"
            )
            raise SkillkitError(message, "move it to metadata.version, and raise it", code=ErrorCode.NO_VERSION)
        if files and (version := self._choose_version(skill, previous.version, document.version)):
            self._plan_new_version(skill, contents.tree, changed, version)
            return changed if self._request.check else replace(changed, version=version)
        return changed

    def _find_changed_files(
        self, skill: LocalSkill, previous: SourceSkill, contents: Contents
    ) -> Mapping[str, FileChangeKind]:
        """Return the files that differ from those of `previous`, apart from new files that git ignores."""
        # On a disk without exec bits they are only guessed, so a difference in them is not a change.
        tree = restore_recorded_modes(contents.tree, previous.tree) if contents.lacks_modes else contents.tree
        added = [path for path in tree.without(previous.tree) if not contents.is_linked(path)]
        ignored = self._last_release.list_ignored_files(skill, added)
        changes = find_drift(previous.tree.get_hashes(), tree.without(ignored))
        # git's attributes can also convert a file at checkout in ways that only git can undo, such as to Shift JIS.
        suspects = {
            path: previous.tree[path]
            for path, change in changes.items()
            if change is FileChangeKind.MODIFIED and previous.tree[path].executable == tree[path].executable
        }
        unchanged = find_stored_as(skill.real_folder, suspects)
        return {path: change for path, change in changes.items() if path not in unchanged}

    def _choose_version(self, skill: LocalSkill, released: str | None, current: str | None) -> str | None:
        """Return the version to write for a changed skill, or None if its `current` version is already high enough."""
        if is_lower(current, released) or (released and not current):
            now = f"the lower version {current}" if current else "no version"
            message = f"{skill.id} was released as version {released}, but now has {now}"
            raise SkillkitError(message, f"set metadata.version above {released}", code=ErrorCode.DOWNGRADE)
        is_raised = not is_same_version(current, released)
        if is_raised and (self._request.bump is None or released is None):
            return None
        due = find_next_version(released, self._request.bump or Bump.PATCH)
        if is_raised:
            return due if is_lower(current, due) else None
        if due is None:
            message = f"{skill.id} has changed, and it is unclear which version comes after {released}"
            raise SkillkitError(message, "raise its metadata.version by hand", code=ErrorCode.NO_VERSION)
        return due

    def _plan_new_version(self, skill: LocalSkill, tree: Tree, changed: Changed, version: str) -> None:
        """Plan to write the version into SKILL.md. With --check, plan an error that says the version is behind."""
        if self._request.check:
            bump, since = self._request.bump, self._request.since
            has = f"its version is still {changed.version}" if changed.version else "it has no version"
            if changed.previous and not is_same_version(changed.version, changed.previous.version):
                has = f"its version {changed.version} is lower than {version}, which --bump {bump} asks for"
            message = f"{skill.id} has changed since {changed.since}, but {has}"
            options = [*(["--bump", bump.value] if bump else []), *(["--since", since] if since else [])]
            hint = Hint("run ", Command("release", *self._request.skills, *options))
            error = SkillkitError(message, hint, code=ErrorCode.BEHIND)
            self._plan.add(Outcome(skill.id, Action.BEHIND, skill.shown, error=error))
            return
        if is_link(skill.folder / SKILL_MD):
            raise SkillkitError(
                f"{skill.show(SKILL_MD)} is a symlink", "raise the version in the file that the symlink points to"
            )
        raised = set_metadata(tree, "version", version)
        outcome = Outcome(skill.id, Action.UPDATED, skill.shown, version=version, before=tree, after=raised)
        self._plan.add(outcome, edit_files(skill.folder, tree, raised))


def find_next_version(version: str | None, bump: Bump) -> str | None:
    """Return the version that follows `version`, or None if that is unclear, as it is for a date.

    The result has as many parts as `version` where it can, so the next major version after 1.4 is 2.0.
    """
    if version is None:
        return FIRST_VERSION
    match = _PLAIN_VERSION.fullmatch(version)
    if match is None:
        return None
    prefix, is_prerelease, position = match[1], bool(match[3]), list(Bump).index(bump)
    numbers = [int(number) for number in match[2].split(".")]
    numbers += [0] * (position + 1 - len(numbers))
    # The version after the pre-release 2.0.0-rc.1 is 2.0.0, whether the bump is major, minor or patch.
    if not is_prerelease or any(numbers[position + 1 :]):
        numbers[position] += 1
        numbers[position + 1 :] = [0] * len(numbers[position + 1 :])
    return prefix + ".".join(map(str, numbers))


@dataclass(frozen=True)
class Released:
    """A skill as it was at its last release, which is the git revision `ref`.

    `skill` is None if the skill didn't exist yet. Both are None if there is no release to compare this skill with.
    """

    ref: str | None
    skill: SourceSkill | None


class LastRelease:
    """Reads the project's own skills as they were at the last release, from its git history.

    The last release is the revision `since`, if one is given. Otherwise it is the highest release tag in HEAD's
    history. A skill's own tags, such as `resize-v1.2.0`, take precedence over the repository's tags.
    """

    def __init__(self, project: Project, since: str | None) -> None:
        if since == "":  # This is most likely a shell variable that isn't set.
            raise UsageError("--since was given as an empty string", "name a tag, branch or commit, or leave it out")
        repository = find_repository_root(project.root)
        if repository is None:
            raise SkillkitError(
                "this project is in no git repository",
                "run the command in a git checkout, since it compares the skills with a tag",
            )
        self._repository = repository
        self._git = Repository(repository)
        self._project = project
        self._fetcher = Fetcher(project, SourceAccess(read_only=True, inspect_only=True))
        self._tags = ReleaseTags(self._git.list_tags(merged_into="HEAD"))
        self._snapshots: dict[str, Snapshot] = {}
        self._since = since
        self.ref = since or self._tags.find_highest(WHOLE_REPOSITORY)

    def require_a_release(self, skills: Sequence[LocalSkill]) -> None:
        """Raise unless at least one of the skills has a release to compare with.

        Otherwise a shallow clone, which has no tags, would pass every check.
        """
        if self.ref or any(map(self._find_release_ref, skills)):
            return
        if self._git.is_shallow():
            hint = "this clone is shallow: run `git fetch --unshallow --tags`"
        else:
            hint = "tag the first release, as with `git tag v1.0.0`, or give --since REF"
        raise SkillkitError("there is no release tag to compare with", hint, code=ErrorCode.NO_VERSION)

    def find_released(self, skill: LocalSkill, former_names: Sequence[str]) -> Released:
        """Return the skill as it was at its last release. It may have had one of `former_names` then."""
        ref = self._find_release_ref(skill)
        return Released(ref, self._load_skill_at(ref, skill, former_names) if ref else None)

    def find_at_fork(self, skill: LocalSkill) -> SourceSkill | None:
        """Return the skill as it was at the commit where HEAD branched off from `since`.

        Return None if `since` is not given or is in HEAD's history, or if the skill didn't exist at that commit.
        """
        return self._load_skill_at(self._fork_commit, skill, ()) if self._fork_commit else None

    def list_removed_skills(self) -> list[SourceSkill]:
        """Return the project's own skills of the last release whose folders hold no skill now.

        If the release is on another branch, a skill that was added there after HEAD branched off doesn't count.
        """
        ref = self._fork_commit or self.ref
        if ref is None:
            return []
        removed = list(filter(self._is_removed, self._open_snapshot(ref).skills))
        installed = self._list_installed_folders(ref) if removed else set()
        return [each for each in removed if each.folder not in installed]

    def list_ignored_files(self, skill: LocalSkill, files: Iterable[str]) -> list[str]:
        """Return those of the skill's `files` that git ignores. They can't be part of a release."""
        folder = self._make_relative(skill.real_folder)
        from_root = {paths.join(folder, path): path for path in files}
        return [from_root[path] for path in find_ignored_files(self._repository, from_root)]

    def list_commit_subjects(self, skill: LocalSkill, ref: str) -> list[str]:
        """Return the subjects of the commits that changed the skill after `ref`, oldest first."""
        return list(dict.fromkeys(self._git.list_subjects(ref, self._make_relative(skill.real_folder))))

    @cached_property
    def _fork_commit(self) -> str | None:
        """The commit where HEAD branched off from `since`, or None if `since` is in HEAD's history."""
        if self._since is None:
            return None
        commit = self._find_commit(self._since)
        base = self._git.find_merge_base(commit, "HEAD")
        return base if base and base != commit else None

    def _load_skill_at(self, ref: str, skill: LocalSkill, former_names: Sequence[str]) -> SourceSkill | None:
        """Return the skill as it was at `ref`. Look for it by its folder, then by its name, then by a former name.

        A match by name counts only if the folder that it had at `ref` holds no skill now.
        """
        snapshot, folder = self._open_snapshot(ref), self._make_relative(skill.real_folder)
        found = [each for each in snapshot.skills if each.folder == folder]
        for name in (skill.name, *former_names):
            found = found or [each for each in snapshot.find_named(name) if self._is_removed(each)]
        if not found:
            return None
        [loaded] = snapshot.load(found[:1])
        if loaded.contents is None and loaded.problem:
            raise loaded.problem
        return loaded

    def _find_release_ref(self, skill: LocalSkill) -> str | None:
        if self._since:
            return self._since
        return self._tags.find_highest(self._list_prefixes(skill)) or self._find_former_tag(skill) or self.ref

    def _find_former_tag(self, skill: LocalSkill) -> str | None:
        """Return the highest tag that was the skill's own before the skill was moved or renamed.

        Return None if there is none, or if the whole repository has been released since.
        """
        if not self._unclaimed_prefixes:
            return None
        names = (skill.name, *skill.read_document().renamed_from)

        def was_own_prefix(prefix: str) -> bool:
            # A tag such as `packages/cli/v3.0.0` may be for something else that has the skill's name.
            tag = self._tags.find_highest({prefix}) if ids.extract_name(prefix) in names else None
            previous = self._load_skill_at(tag, skill, names) if tag else None
            return previous is not None and prefix in list_own_prefixes(previous.id, previous.folder)

        tag = self._tags.find_highest(set(filter(was_own_prefix, self._unclaimed_prefixes)))
        is_outdated = tag and self.ref and self._git.is_ancestor(self._find_commit(tag), self._find_commit(self.ref))
        return None if is_outdated else tag

    @cached_property
    def _unclaimed_prefixes(self) -> set[str]:
        """The prefixes of the tags that name none of the project's present skills."""
        return set(self._tags.prefixes).difference(*map(self._list_prefixes, self._project.skills))

    def _list_prefixes(self, skill: LocalSkill) -> Series:
        return list_own_prefixes(skill.id, self._make_relative(skill.folder))

    def _open_snapshot(self, ref: str) -> Snapshot:
        if ref not in self._snapshots:
            location = format_stored_path(self._repository, self._project)
            origin = Origin(SourceKind.GIT, location, self._make_relative(self._project.root), self._find_commit(ref))
            self._snapshots[ref] = self._fetcher.reopen(origin)
        return self._snapshots[ref]

    def _find_commit(self, ref: str) -> str:
        if is_plain_argument(ref) and (commit := self._git.find_commit(ref)):
            return commit
        hint = "`git tag` and `git branch --all` list them; in CI, fetch the whole history"
        raise UsageError(f"{ref} is not a tag, branch or commit here", hint)

    def _list_installed_folders(self, ref: str) -> set[str]:
        """Return the folders of the skills that the lock had at `ref`, as paths from the repository's root."""
        lock_path = self._make_relative(self._project.lock_path)
        data = self._git.read_file(self._find_commit(ref), lock_path)
        with suppress(SkillkitError):  # A damaged lock in the history is no reason to stop a release.
            installed = parse_lock(data, lock_path) if data else {}
            return {self._make_relative(self._project.get_folder(skill_id)) for skill_id in installed}
        return set()

    def _is_removed(self, released: SourceSkill) -> bool:
        return not self._project.storage.exists(self._repository / released.folder / SKILL_MD)

    def _make_relative(self, path: Path) -> str:
        """Return the path from the repository's root, which is empty for the root itself."""
        return "" if path == self._repository else paths.make_relative(path, self._repository)


def write_release_notes(summary: ReleaseSummary) -> str:
    """Return the summary as Markdown. Text from skills and commits is quoted, so it can't mention users or issues."""
    sections = {
        "New": [f"- {_format_name_and_version(each)}" for each in summary.changed if each.previous is None],
        "Changed": [line for each in summary.changed for line in _describe_change(each)],
        "Removed": [f"- {quote_code(skill_id)}" for skill_id in summary.removed],
    }
    return "\n\n".join("\n".join([f"## {title}", "", *lines]) for title, lines in sections.items() if lines)


def _format_name_and_version(skill: Changed) -> str:
    return quote_code(f"{skill.id} {skill.version}" if skill.version else skill.id)


def _describe_change(skill: Changed) -> Iterator[str]:
    """Yield the list item for a changed skill, and one below it for each commit. Yield nothing for a new skill."""
    if skill.previous is None:
        return
    was = [skill.previous.id] if skill.previous.id != skill.id else []
    if skill.previous.version and skill.previous.version != skill.version:
        was.append(skill.previous.version)
    line = f"- {_format_name_and_version(skill)}"
    if was:
        line += f", was {quote_code(' '.join(was))}"
    if skill.files:
        line += f": {join_truncated(f'{quote_code(path)} {change}' for path, change in skill.files.items())}"
    yield line
    yield from (f"  - {quote_code(subject)}" for subject in skill.commits)
