"""A project's own skills as they were at its last release, read from its git history."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkit.base import git, paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.working_tree import repository_of
from skillkit.project.origin import Origin, SourceKind, is_plain_argument
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill
from skillkit.skill.document import SKILL_MD
from skillkit.sources.address import stored_path
from skillkit.sources.fetcher import Access, Fetcher
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Snapshot
from skillkit.sources.tags import WHOLE_REPOSITORY, Releases, own_series


@dataclass(frozen=True)
class Released:
    """A skill at `ref`, with its files. It is None if the skill didn't exist yet, and so is `ref` if none is due."""

    ref: str | None
    skill: SourceSkill | None


class LastRelease:
    """With `since`, that ref. Otherwise the highest release tag that HEAD has: a skill's own, or the repository's."""

    def __init__(self, project: Project, since: str | None) -> None:
        repository = repository_of(project.root)
        if repository is None:
            raise SkillkitError("this project is in no git repository", "`release` compares with a tag or a commit")
        self._repository = repository
        self._project = project
        self._fetcher = Fetcher(project, Access(read_only=True, inspect_only=True))
        self._tags = Releases(self._ask("tag", "--merged", "HEAD").split())
        self._snapshots: dict[str, Snapshot] = {}
        self._since = since
        self.ref = since or self._tags.highest(WHOLE_REPOSITORY)

    def require_one_for_some_of(self, skills: Sequence[LocalSkill]) -> None:
        """Without this, a shallow clone in CI would pass every check."""
        if self.ref or any(map(self._ref_for, skills)):
            return
        if self._ask("rev-parse", "--is-shallow-repository") == "true":
            hint = "this clone is shallow: run `git fetch --unshallow --tags`"
        else:
            hint = "tag the first release, as with `git tag v1.0.0`, or give --since REF"
        raise SkillkitError("there is no release tag to compare with", hint, code=ErrorCode.NO_VERSION)

    def of(self, skill: LocalSkill, former_names: Sequence[str]) -> Released:
        """The skill is found by its folder, else by its name, else by a name that it had."""
        ref = self._ref_for(skill)
        if ref is None:
            return Released(None, None)
        snapshot, folder = self._snapshot(ref), self._folder(skill.real_folder)
        found = [each for each in snapshot.skills if each.folder == folder]
        for name in (skill.name, *former_names):
            found = found or [each for each in snapshot.named(name) if self._is_gone(each)]
        if not found:
            return Released(ref, None)
        [loaded] = snapshot.load(found[:1])
        if loaded.contents is None and loaded.problem:
            raise loaded.problem
        return Released(ref, loaded)

    def gone(self) -> list[SourceSkill]:
        """The skills of the last release whose folders hold none now."""
        return list(filter(self._is_gone, self._snapshot(self.ref).skills)) if self.ref else []

    def commits_to(self, skill: LocalSkill, ref: str) -> list[str]:
        """The subjects of the commits that touched a skill since `ref`, oldest first."""
        pathspec = f":(literal){self._folder(skill.real_folder) or '.'}"
        options = ("--reverse", "--no-merges", "--no-show-signature", "--format=%s")
        subjects = self._ask("log", *options, f"{ref}..HEAD", "--", pathspec)
        return list(dict.fromkeys(subjects.splitlines()))

    def _ref_for(self, skill: LocalSkill) -> str | None:
        return self._since or self._tags.highest(own_series(skill.id, self._folder(skill.folder))) or self.ref

    def _snapshot(self, ref: str) -> Snapshot:
        if ref not in self._snapshots:
            commit = (
                self._ask("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}") if is_plain_argument(ref) else ""
            )
            if not commit:
                raise UsageError(f"{ref} is not a tag, branch or commit here", "`git tag` lists the tags")
            location = stored_path(self._repository, self._project)
            origin = Origin(SourceKind.GIT, location, self._folder(self._project.root), commit)
            self._snapshots[ref] = self._fetcher.reopen(origin)
        return self._snapshots[ref]

    def _is_gone(self, released: SourceSkill) -> bool:
        return not (self._repository / released.folder / SKILL_MD).exists()

    def _folder(self, path: Path) -> str:
        return "" if path == self._repository else paths.relative(path, self._repository)

    def _ask(self, *arguments: str) -> str:
        return git.ask(*arguments, cwd=self._repository)
