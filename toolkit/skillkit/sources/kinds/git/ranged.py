"""A repository under `--version`, where each skill may be at a tag, and so a commit, of its own."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from skillkit.base import paths
from skillkit.base.cached import cached_property
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.versions import Range
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin
from skillkit.sources.kinds.git.remote_repository import RemoteRepository
from skillkit.sources.kinds.git.snapshot import GitSnapshot
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Snapshot
from skillkit.sources.tags import WHOLE_REPOSITORY, Series, find_series, list_own_prefixes


class RangedSnapshot(Snapshot):
    """The skills of a repository under a version range.

    Each skill is at the highest of its own tags that is in the range, or else at the highest such tag of the whole
    repository.

    A skill's own tags have its name or folder as a prefix. So if any tag has a prefix, the default branch is read to
    learn the skills' names.
    """

    keeps_history = True

    def __init__(self, origin: Origin, version_range: str, remote: RemoteRepository) -> None:
        Range.parse(version_range)  # This reports an invalid range before anything is fetched.
        super().__init__(origin, version_range)
        self._remote = remote
        self._releases = remote.releases
        self._by_tag: dict[str | None, Snapshot] = {}
        # The snapshot that each skill is taken from, by the skill's name and folder.
        self._snapshot_by_skill: dict[tuple[str, str], Snapshot] = {}

    def open_tag(self, tag: str | None) -> Snapshot:
        if tag not in self._by_tag:
            self._by_tag[tag] = GitSnapshot(self.origin, self.range, self._remote, self._remote.resolve(tag))
        return self._by_tag[tag]

    def get_skill_snapshot(self, skill: SourceSkill) -> Snapshot:
        return self._snapshot_by_skill[skill.name, skill.folder]

    def resolve_update(self, entry: LockEntry, *, may_change_series: bool) -> Snapshot:
        """Return the snapshot at the tag that a skill should be updated to.

        A skill that is locked at a tag with a prefix, such as `resize-v1.2.0`, stays on that series, or moves to the
        tags of its new name if it was renamed. Any other skill stays on the repository's tags, such as `v1.2.0`. With
        `may_change_series`, both sorts of tag are tried.
        """
        own = list_own_prefixes(entry.upstream_id, entry.upstream_folder or "")
        locked = find_series(entry.tag, own)
        if may_change_series:
            choices = [WHOLE_REPOSITORY, own] if locked == WHOLE_REPOSITORY else [own, locked or own, WHOLE_REPOSITORY]
        else:
            choices = [locked or WHOLE_REPOSITORY]
        if locked not in (None, WHOLE_REPOSITORY):
            choices = [*self._list_series_after_renames(entry), *choices]
        if tag := self._find_first_match(choices):
            return self.open_tag(tag)
        raise self._remote.build_no_match_error(str(self.range), choices)

    def describe(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return self._ask_each_snapshot(skills, lambda snapshot, its_skills: snapshot.describe(its_skills))

    def load(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return self._ask_each_snapshot(skills, lambda snapshot, its_skills: snapshot.load(its_skills))

    def preview(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        return self._ask_each_snapshot(skills, lambda snapshot, its_skills: snapshot.preview(its_skills))

    @property
    def unsearched(self) -> Mapping[str, SkillkitError]:
        return {folder: error for each in self._searched_snapshots for folder, error in each.unsearched.items()}

    @property
    def shown(self) -> str:
        return paths.join(str(self.origin), self.origin.path)

    def _list(self) -> list[SourceSkill]:
        skills = list(self._with_own_tags)
        if (release := self._repository_release) is not None:
            # A skill that has none of its own tags in the range is taken from the repository's release, if it is there.
            released = {skill.name for skill in release.skills}
            unmatched = {skill.name for skill in skills if skill.problem}
            with_own_tag = {skill.name for skill in skills} - (unmatched & released)
            from_release = [skill for skill in release.skills if skill.name not in with_own_tag]
            self._snapshot_by_skill |= {(skill.name, skill.folder): release for skill in from_release}
            skills = [skill for skill in skills if skill.name in with_own_tag] + from_release
        elif skills:
            untagged = [skill for skill in self.open_tag(None).skills if not self._releases.has(_get_own_series(skill))]
            skills += map(self._mark_as_unmatched, untagged)
        else:
            raise self._remote.build_no_match_error(str(self.range), [WHOLE_REPOSITORY])
        self.skipped = list(dict.fromkeys(skipped for each in self._searched_snapshots for skipped in each.skipped))
        return skills

    @property
    def _searched_snapshots(self) -> list[Snapshot]:
        """The snapshots that are searched for skills, which need not be those that the skills are loaded from."""
        listed = [self.open_tag(None)] if self._with_own_tags else []
        return [*listed, self._repository_release] if self._repository_release else listed

    @cached_property
    def _repository_release(self) -> Snapshot | None:
        """The snapshot at the whole repository's highest tag in `self.range`, or None if there is no such tag."""
        tag = self._releases.find_highest(WHOLE_REPOSITORY, self.range)
        return self.open_tag(tag) if tag else None

    @cached_property
    def _with_own_tags(self) -> list[SourceSkill]:
        """The default branch's skills that have tags of their own.

        A skill that can't be taken from one of its own tags in the range is marked as having no matching version.
        """
        if not self._releases.prefixes or "HEAD" not in self._remote.refs:
            return []
        tagged = [skill for skill in self.open_tag(None).skills if self._releases.has(_get_own_series(skill))]
        return [skill if self._find_own_tag(skill) else self._mark_as_unmatched(skill) for skill in tagged]

    def _list_series_after_renames(self, entry: LockEntry) -> list[Series]:
        """Return the tag prefixes, such as `resize`, of a skill that upstream renamed after it was installed.

        There is one item for each new name, and the newest name comes first.
        """
        locked = self._remote.context.project.lock.values()
        known = {
            prefix for each in locked for prefix in list_own_prefixes(each.upstream_id, each.upstream_folder or "")
        }
        if known.issuperset(self._releases.prefixes) or "HEAD" not in self._remote.refs:
            return []
        whole = GitSnapshot(replace(self.origin, path=""), None, self._remote, self._remote.resolve(None))
        renamed = [skill for skill in whole.find_renamed(entry.upstream_name) if skill.succeeds(entry)]
        if len(renamed) != 1:
            return []
        names = renamed[0].renamed_from
        return [
            _get_own_series(renamed[0]),
            *({name} for name in reversed(names[names.index(entry.upstream_name) + 1 :])),
        ]

    def _find_own_tag(self, skill: SourceSkill) -> str | None:
        """Return the highest of a skill's own tags that is in the range, or None if there is none.

        The result is also None if the skill was installed from a tag of the whole repository and such a tag is in the
        range, since the skill keeps following the repository's tags.
        """
        if skill.name in self._following_the_repository and self._repository_release:
            return None
        return self._releases.find_highest(_get_own_series(skill), self.range)

    @cached_property
    def _following_the_repository(self) -> set[str]:
        """The names of the skills that were installed from a tag of the whole repository."""
        return {
            entry.upstream_name
            for entry in self._remote.context.project.lock.values()
            if entry.range
            and entry.origin.is_same_place(self.origin)
            and find_series(entry.tag, ()) == WHOLE_REPOSITORY
        }

    def _mark_as_unmatched(self, skill: SourceSkill) -> SourceSkill:
        error = self._remote.build_no_match_error(
            f"{self.range} for {skill.id}", [_get_own_series(skill), WHOLE_REPOSITORY]
        )
        return SourceSkill(
            skill.id,
            skill.folder,
            problem=error,
            renamed_from=skill.renamed_from,
            is_inside_another=skill.is_inside_another,
        )

    def _find_first_match(self, choices: Sequence[Series]) -> str | None:
        return next(filter(None, (self._releases.find_highest(series, self.range) for series in choices)), None)

    def _ask_each_snapshot(
        self, skills: Sequence[SourceSkill], ask: Callable[[Snapshot, list[SourceSkill]], list[SourceSkill]]
    ) -> list[SourceSkill]:
        """Group the skills by snapshot, call `ask` once for each group, and return the results in the same order.

        This lets each snapshot fetch its skills' files in one request.
        """
        answers = [self._find_at_own_tag(skill) for skill in skills]
        places: dict[Snapshot, list[int]] = {}
        for place, skill in enumerate(answers):
            with suppress(KeyError):  # A skill with no matching tag is already marked with that problem.
                places.setdefault(self.get_skill_snapshot(skill), []).append(place)
        for snapshot, its_places in places.items():
            for place, answer in zip(its_places, ask(snapshot, [answers[each] for each in its_places]), strict=True):
                answers[place] = answer
        return answers

    def _find_at_own_tag(self, skill: SourceSkill) -> SourceSkill:
        """Return a skill of the default branch as it is at its own release tag, where it may be in another folder."""
        tag = None if (skill.name, skill.folder) in self._snapshot_by_skill else self._find_own_tag(skill)
        if tag is None:
            return skill
        snapshot = self.open_tag(tag)
        same_name = snapshot.find_named(skill.name)
        found = [each for each in same_name if each.folder == skill.folder] or same_name
        if len(found) != 1:
            message = (
                f"the tag {tag} of {self.shown} has {'several skills' if found else 'no skill'} named {skill.name}"
            )
            hint = Hint("see what it has with ", Command("install", f"{self.origin}#{tag}", "--list"))
            error = SkillkitError(message, hint, code=ErrorCode.NO_VERSION)
            return replace(skill, problem=next(iter(snapshot.unsearched.values()), error))
        self._snapshot_by_skill[found[0].name, found[0].folder] = snapshot
        return found[0]


def _get_own_series(skill: SourceSkill) -> Series:
    return list_own_prefixes(skill.id, skill.folder)
