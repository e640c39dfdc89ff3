"""Checking skills on disk, for `check`, `pack`, `publish` and `export`."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skillkit.agents.plugins import find_plugin
from skillkit.base import paths
from skillkit.base.diff import find_drift
from skillkit.base.errors import LimitError
from skillkit.base.findings import Finding, Severity
from skillkit.base.tree import Tree
from skillkit.lint import engine
from skillkit.lint.rule_decorators import SKILL_RULES
from skillkit.lint.rules.all_rules import ADMISSION_RULES, ALL_SKILL_RULES, INSTALLED_RULES, SAFETY_RULES
from skillkit.lint.subject import SkillSummary, Subject
from skillkit.project.file_modes import apply_recorded_modes
from skillkit.project.installers.find import OtherInstalls, find_other_installs
from skillkit.project.project import Project
from skillkit.project.settings import SETTINGS_FILE
from skillkit.project.skills import LocalSkill, group_by_name
from skillkit.skill.contents import Contents


class CheckVerdict(NamedTuple):
    """The result of checking one skill: its `findings`, and `notes` on what was skipped.

    If there is a `summary`, the skill is later compared with the other skills.
    """

    findings: Sequence[Finding] = ()
    summary: SkillSummary | None = None
    notes: Sequence[str] = ()


class Checker:
    """Checks the `chosen` skills one at a time, then against each other and the project's other skills.

    The other skills come from `all_skills`, which defaults to the skills that the project manages.
    """

    def __init__(
        self,
        project: Project,
        chosen: Sequence[LocalSkill],
        targets: Sequence[str] = (),
        all_skills: Sequence[LocalSkill] | None = None,
    ) -> None:
        self._project = project
        self._chosen = chosen
        known = project.skills if all_skills is None else all_skills
        folders = {skill.folder for skill in chosen}
        others = [skill for skill in known if skill.folder not in folders]
        # Skills from elsewhere are compared with each other, not with this project's.
        are_from_elsewhere = bool(chosen) and len(others) == len(known)
        self._others = [] if are_from_elsewhere else [skill for skill in others if skill.is_checked_out]
        if (
            are_from_elsewhere
            and len({skill.root for skill in chosen}) == 1
            and (chosen[0].root / SETTINGS_FILE).is_file()
        ):
            # A skill in another project is checked under that project's policy.
            self._project = project.open_other(chosen[0].root)
        names = None if are_from_elsewhere else {skill.name for skill in known}
        self._context = engine.build_context(self._project, targets, names)
        self._installed_context = self._context.adapt_to_installed()
        # Only a policy treats other tools' installs differently from the project's own skills.
        self.other_installs = (
            find_other_installs(self._project) if self._context.policies else OtherInstalls({}, (), {})
        )
        self._checked: list[tuple[LocalSkill, SkillSummary]] = []
        self._findings: list[Finding] = []

    def make_subject(self, skill: LocalSkill, contents: Contents) -> Subject:
        """Return the `Subject` that the rules check for a skill.

        A skill in the lock gets the context for installed skills. One that another tool installed does not.
        """
        entry = self._project.find_lock_entry(skill)
        context = self._installed_context if entry else self._context
        other = self.other_installs.by_folder.get(skill.real_folder)
        return Subject(skill.id, skill.shown, contents, context, skill, locked=entry, other_install=other)

    def is_as_installed(self, skill: LocalSkill, contents: Contents) -> bool:
        """Return whether the skill is installed and unedited. Its problems are then not the user's to fix."""
        entry = self._project.find_lock_entry(skill)
        if entry is None:
            return False
        return not find_drift(entry.files, apply_recorded_modes(skill.folder, contents.tree, entry.files))

    def examine(self, skill: LocalSkill, subject: Subject, only: Collection[str] | None = None) -> CheckVerdict:
        """Run the rules on one skill, and return the result.

        An installed skill without edits gets only `INSTALLED_RULES`. `only` limits the rules to those with these names,
        and also keeps the skill from being compared with others.

        The checker isn't changed, so this can run in a worker process.
        """
        is_unedited = self.is_as_installed(skill, subject.contents)
        applicable = INSTALLED_RULES if is_unedited else ALL_SKILL_RULES
        rules = [rule for rule in applicable if not only or rule.name in only]
        # A skill that another tool installed can't switch off the rules that say whether it may be here.
        binding = [rule for rule in rules if subject.other_install and rule in ADMISSION_RULES]
        rules = [rule for rule in rules if rule not in binding]
        findings = engine.check_skill(subject, rules, is_trusted=not is_unedited)
        findings += engine.check_skill(subject, binding, is_trusted=False)
        return CheckVerdict(
            findings, None if only else engine.summarise(subject, is_editable=not is_unedited), subject.notes
        )

    def examine_copy(self, copy: LocalSkill, contents: Contents) -> CheckVerdict:
        """Run the safety rules and `policy-deny` on an edited copy that `link` made.

        The other rules run once the copy's edits have been taken into the original skill.
        """
        original = next((skill for skill in self._chosen if skill.name == copy.name), copy)
        # The copy is checked under its skill's id, so that the settings' ignores for that skill apply.
        entry = self._project.find_lock_entry(original)
        subject = Subject(original.id, copy.shown, contents, self._context, copy, locked=entry)
        return CheckVerdict(engine.check_skill(subject, [*SAFETY_RULES, SKILL_RULES["policy-deny"]]))

    def examine_admission(self, skill: LocalSkill, contents: Contents) -> CheckVerdict:
        """Run only the rules that say whether a skill may be installed."""
        return CheckVerdict(engine.check_skill(self.make_subject(skill, contents), ADMISSION_RULES, is_trusted=False))

    def record(self, skill: LocalSkill, verdict: CheckVerdict) -> None:
        self._findings += verdict.findings
        if verdict.summary:
            self._checked.append((skill, verdict.summary))

    def finish(self, repaired: Mapping[str, Tree] | None = None) -> list[Finding]:
        """Compare the checked skills with each other and with the project's other skills, and return all the findings.

        The findings include those passed to `record`, and are sorted by file and line. `repaired` has the new
        files of the skills that `--fix` is about to change, by each skill's path.
        """
        checked = {skill.shown for skill, _ in self._checked}
        others = [
            (skill, SkillSummary.from_document(skill.id, skill.shown, skill.read_document(), is_editable=False))
            for skill in self._others
            if checked and skill.shown not in checked
        ]
        copies = self._find_copies([skill for skill, _ in (*self._checked, *others)], repaired or {})
        distinct = [(skill, summary) for skill, summary in (*others, *self._checked) if skill.shown not in copies]
        names = Counter(summary.name for _, summary in distinct)
        compared = [
            replace(summary, plugin=find_plugin(skill.folder, skill.root)) if names[summary.name] > 1 else summary
            for skill, summary in distinct
        ]
        together = engine.check_together(compared, self._context)
        return sorted([*self._findings, *together], key=lambda finding: (finding.path, finding.line, finding.rule))

    def _find_copies(self, skills: Sequence[LocalSkill], repaired: Mapping[str, Tree]) -> set[str]:
        """Return the paths of the skills that are copies of another, and so are left out of the comparison.

        A copy is identical to a namesake in another skills folder, or was installed from a namesake in this project.
        """
        copies: set[str] = set()
        for namesakes in group_by_name(skills).values():
            if len(namesakes) == 1:
                continue
            homes_by_digest: dict[str, set[Path]] = {}
            for skill in namesakes:
                digest = repaired[skill.shown].digest if skill.shown in repaired else _read_digest(skill)
                homes, home = homes_by_digest.setdefault(digest, set()), self._project.find_skills_home(skill)
                if (homes and home not in homes) or self._is_installed_from(skill, namesakes):
                    copies.add(skill.shown)
                else:
                    homes.add(home)
        return copies

    def _is_installed_from(self, skill: LocalSkill, namesakes: Sequence[LocalSkill]) -> bool:
        """Return whether the skill was installed from one of its `namesakes`.

        A repository may install a skill from its own `skills/` folder, and go on editing the original there.
        """
        entry = self._project.find_lock_entry(skill)
        if entry is None or entry.origin.is_remote:
            return False
        source = paths.resolve(self._project.root / entry.origin.location / entry.origin.path)
        unmanaged = (other for other in namesakes if not self._project.is_in_skills_folder(other.folder))
        return any(other.folder.is_relative_to(source) for other in unmanaged)


def _read_digest(skill: LocalSkill) -> str:
    try:
        return skill.read().tree.digest
    except LimitError:
        return skill.shown  # A skill that is too large to compare counts as unique.


def report_too_large(skill: LocalSkill, error: LimitError) -> CheckVerdict:
    """Return the verdict on a skill that is too large to be read."""
    path = skill.show(skill.file_name)
    return CheckVerdict([Finding("over-limit", Severity.ERROR, path, 1, error.message, error.hint, skill.id)])


def select_errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is Severity.ERROR]
