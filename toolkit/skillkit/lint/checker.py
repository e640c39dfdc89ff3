"""Checking skills on disk, for `check`, `pack` and `publish`."""

from collections.abc import Collection, Iterable, Sequence

from skillkit.base.diff import drift
from skillkit.base.errors import LimitError
from skillkit.base.findings import Finding, Severity
from skillkit.lint import engine
from skillkit.lint.subject import Subject, Summary
from skillkit.project.project import Project
from skillkit.project.settings import SETTINGS_FILE
from skillkit.project.skills import LocalSkill
from skillkit.skill.contents import Contents


class Checker:
    """Checks the `chosen` skills one at a time, then against each other and against the rest of the project."""

    def __init__(self, project: Project, chosen: Sequence[LocalSkill], targets: Sequence[str] = ()) -> None:
        self._project = project
        folders = {skill.folder for skill in chosen}
        others = [skill for skill in project.skills if skill.folder not in folders]
        # Skills from elsewhere are compared with each other, not with this project's.
        is_foreign = bool(chosen) and len(others) == len(project.skills)
        self._others = [] if is_foreign else others
        if is_foreign and len({skill.root for skill in chosen}) == 1 and (chosen[0].root / SETTINGS_FILE).is_file():
            project = Project(chosen[0].root)  # Naming a skill from outside must not spare it its own policy.
        self._context = engine.context_of(project, targets, None if is_foreign else {s.name for s in project.skills})
        self._summaries: list[Summary] = []
        self._findings: list[Finding] = []

    def subject(self, skill: LocalSkill, contents: Contents) -> Subject:
        context = self._context.for_installed() if self._project.locked(skill) else self._context
        return Subject(skill.id, skill.shown, contents, context, skill.folder)

    def is_as_installed(self, skill: LocalSkill, contents: Contents) -> bool:
        """Whether the skill is somebody else's, unmodified, so that the user can't fix it."""
        entry = self._project.locked(skill)
        return entry is not None and not drift(entry.files, contents.tree)

    def check(self, skill: LocalSkill, contents: Contents, only: Collection[str] | None = None) -> Subject:
        subject, is_theirs = self.subject(skill, contents), self.is_as_installed(skill, contents)
        rules = [
            rule for rule in (engine.SAFETY_RULES if is_theirs else engine.ALL_RULES) if not only or rule.name in only
        ]
        self._findings += engine.check_skill(subject, rules, is_trusted=not is_theirs)
        if not only:
            self._summaries.append(engine.summarise(subject, is_fixable=not is_theirs))
        return subject

    def too_large(self, skill: LocalSkill, error: LimitError) -> None:
        path = skill.show(skill.file_name)
        self._findings.append(Finding("over-limit", Severity.ERROR, path, 1, error.message, error.hint, skill.id))

    def finish(self) -> list[Finding]:
        """Every finding, in the order of files and lines."""
        checked = {summary.shown for summary in self._summaries}
        compared = [skill for skill in self._others if checked and skill.shown not in checked]
        others = [Summary.of(skill.id, skill.shown, skill.document(), is_fixable=False) for skill in compared]
        together = engine.check_together([*others, *self._summaries], self._context)
        return sorted([*self._findings, *together], key=lambda finding: (finding.path, finding.line, finding.rule))


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is Severity.ERROR]
