"""What `fleet sync` did to one project."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from skillkit.base import paths
from skillkit.base.errors import SkillkitError
from skillkit.base.text import join_truncated
from skillkit.skill.document import SKILL_MD
from skillkit.transaction.plan import Action, Outcome, Plan


@dataclass(frozen=True)
class SyncedProject:
    """`folder` is from the repository's root. `kept_edits` has the files of each merged skill that are the team's own.

    `restored` are the skills that the commit lacked, as the lock had them. An `error` stopped the whole project.
    """

    location: str
    folder: str
    plan: Plan = field(default_factory=Plan)
    kept_edits: Mapping[str, Sequence[str]] = field(default_factory=dict)
    restored: Mapping[str, Outcome] = field(default_factory=dict)
    is_managed: bool = True
    error: SkillkitError | None = None

    @property
    def errors(self) -> list[SkillkitError]:
        return [self.error] if self.error else self.plan.errors

    @property
    def changed(self) -> list[Outcome]:
        """The standards and the skills that went ahead."""
        outcomes = filter(None, (self.plan.pin, *self.plan.outcomes))
        return [each for each in outcomes if not each.error and each.action is not Action.UNCHANGED]

    @property
    def left_out(self) -> list[Outcome]:
        return [each for each in self.plan.everything if each.error]

    def as_committed(self, ignored: Collection[str]) -> "SyncedProject":
        """Account for the files that git ignores. A team may ignore whole skills, and restore them from the lock."""
        outcomes, warnings = [], list(self.plan.warnings)
        for outcome in self.plan.outcomes:
            folder = paths.join(self.folder, outcome.path)
            is_all_ignored = f"{folder}/{SKILL_MD}" in ignored
            missing = [path for path in ignored if paths.is_within(path, folder)]
            if missing and not is_all_ignored:
                warnings.append(f"{outcome.id} is incomplete, since git ignores {join_truncated(missing)}")
            is_put_back = outcome.action is Action.UNCHANGED and outcome.id in self.restored and not is_all_ignored
            outcomes.append(self.restored[outcome.id] if is_put_back else outcome)
        return replace(self, plan=replace(self.plan, outcomes=outcomes, warnings=warnings))
