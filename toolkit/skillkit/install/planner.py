"""Planning what happens to an installed skill: it is added, updated, restored or removed. Nothing here fetches."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base import paths
from skillkit.base.diff import find_drift
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.findings import Finding
from skillkit.base.hints import Command, Hint
from skillkit.base.symlinks import is_link
from skillkit.base.tree import Tree
from skillkit.git.sparse import NOT_CHECKED_OUT, is_checked_out
from skillkit.install.candidate import (
    Candidate,
    describe_locked_version,
    describe_other_builds,
    describe_previous_version,
    list_install_warnings,
    make_lock_entry,
    refresh_lock_entry,
)
from skillkit.install.gate import POLICY_ONLY, Gate, Screening
from skillkit.install.original import Originals, apply_installed_name
from skillkit.install.renames import T, find_unedited_twin, make_removal_steps, order_renames_first
from skillkit.lint.denial import Provenance
from skillkit.merge.conflicts import Choices, Conflict
from skillkit.project.adoption import Certainty
from skillkit.project.checkout import Checkout, find_other_version
from skillkit.project.checkout_record import locate_skill
from skillkit.project.drift import InstalledSkill, InstalledState, is_missing, read_in_place
from skillkit.project.lock import LockEntry
from skillkit.project.name_index import NameIndex
from skillkit.project.portable import keep_local_encodings
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.skill.contents import Contents
from skillkit.sources.admission import require_allowed_license
from skillkit.transaction.plan import Action, Move, Outcome, Plan, Put, Step, rename_record, replace_folder

if TYPE_CHECKING:
    from skillkit.lint.subject import Context
    from skillkit.merge.trees import Base


class InstallPlanner:
    """Adds the steps, lock entries and outcomes of installing, updating and removing skills to one plan."""

    def __init__(
        self,
        project: Project,
        originals: Originals,
        choices: Choices,
        screening: Screening = POLICY_ONLY,
        plan: Plan | None = None,
    ) -> None:
        self.plan = plan or Plan()
        self.project = project
        self._originals = originals
        self._choices = choices
        self._gate = Gate(project, screening)
        self._displaced: set[str] = set()
        self._in_conflict: set[Path] = set()
        self.checkout = Checkout(project, originals.read_version)
        # The pending skills and leftovers that the plan has not yet replaced, moved or removed, by their folders.
        self._strays = {stray.folder: stray for stray in self.checkout.strays}
        self.plan.found |= self.checkout.list_record_changes()

    @cached_property
    def names_in_use(self) -> NameIndex:
        return NameIndex(self.project)

    def order_updates(self, upstreams: Sequence[tuple[LockEntry, T]]) -> list[tuple[LockEntry, T]]:
        """Sort the updates so that a skill that moves comes first, and frees its old name for another skill."""
        return order_renames_first(sorted(upstreams, key=lambda pair: not self.checkout.is_moving(pair[0])))

    def add(self, candidate: Candidate, skill_id: str, detail: str = "", *, is_synced: bool = False) -> None:
        """Plan to install a skill that isn't in the lock.

        `is_synced` lets `sync` remove it once nothing declares it.
        """
        self._require_installable(candidate)
        skill_id, name = self.names_in_use.respell_category(skill_id), ids.extract_name(skill_id)
        tree = apply_installed_name(candidate.skill.tree, name, candidate.skill.name)
        entry = make_lock_entry(candidate, skill_id, tree, is_synced=is_synced)
        if leftover := find_other_version(entry, tree, self._list_leftovers()):
            self._merge_candidate(leftover, entry, entry, candidate, tree)
            return
        hint = f"install it under another name with --as {skill_id}-2"
        if holder := self.names_in_use.find_holder(name):
            self._require_no_stray(holder, skill_id)
            message = f"{self.project.show(holder)} was not installed by skillkit, so it was left alone"
            raise SkillkitError(message, Hint(self.suggest_adopting(name), "; or ", hint), code=ErrorCode.NAME_TAKEN)
        elsewhere = f"install it in another category with --as CATEGORY/{name}"
        folder = self.names_in_use.claim(skill_id, hint, category_hint=elsewhere)
        self.project.disk_rules.require_fit(skill_id, folder, tree)
        outcome = self._make_outcome(candidate, skill_id, folder, tree, Action.INSTALLED)
        if detail:
            outcome = replace(outcome, detail=detail)
        self.plan.warnings += list_install_warnings(candidate, skill_id)
        if note := describe_other_builds(candidate):
            self.plan.notes.append(note)
        self.plan.add(outcome, [Put(folder, tree)], {skill_id: entry})

    def update(
        self,
        entry: LockEntry,
        candidate: Candidate,
        *,
        to: str | None = None,
        discard_edits: bool = False,
        keeps_pin: bool = False,
        stays_synced: bool = True,
    ) -> Outcome | None:
        """Plan to merge a new version into an installed skill.

        The skill gets the id `to`, if that is given. Otherwise it takes upstream's new name and category. But if the
        user chose its category, only the name changes, and if the user chose its name or adopted it, the id stays.

        With `keeps_pin`, a new commit or tag that changes nothing else leaves the lock as it is. With
        `stays_synced=False`, `sync` loses the right to remove the skill. Return None if the plan has already replaced
        this skill with a renamed skill.
        """
        if entry.id in self._displaced:
            return None
        skill, project = candidate.skill, self.project
        skill_id = to or _choose_id_after_update(entry, candidate)
        if skill_id != entry.id:
            skill_id = self.names_in_use.respell_category(skill_id)
        self._require_installable(candidate)
        is_same = (skill_id, skill.name) == (entry.id, entry.upstream_name) and candidate.has_locked_files(entry)
        is_synced = entry.is_synced and stays_synced
        renewed = None
        if is_same and not discard_edits:
            renewed = replace(refresh_lock_entry(entry, candidate), is_synced=is_synced)
        if (
            renewed
            and keeps_pin
            and replace(renewed, pin=entry.pin, tag=entry.tag, first_source=entry.first_source) == entry
        ):
            renewed = entry
        if renewed and not self.checkout.is_pending(entry) and not is_missing(project, entry):
            self._gate.require_still_allowed(entry)
            return self._keep_files(renewed, candidate)
        if skill.contents is None:
            raise make_changed_while_fetching_error(entry)

        name, theirs = _apply_written_name(entry, candidate, skill_id)
        if renewed is None or entry.adoption:
            place = entry.place and replace(entry.place, keeps_name=name != ids.extract_name(skill_id))
            renewed = replace(make_lock_entry(candidate, skill_id, theirs), place=place, is_synced=is_synced)
        installed = self.checkout.inspect(entry)
        return self._merge_candidate(installed, entry, renewed, candidate, theirs, discard_edits=discard_edits)

    def keep(self, entry: LockEntry, detail: str, version: str | None = None) -> None:
        """Leave a skill as it is. Raises if it is pending, or if the policy no longer allows it."""
        self.checkout.require_locked_version(entry)
        self._gate.require_still_allowed(entry)
        shown = self.project.show(self.project.get_folder(entry.id))
        self.plan.add(Outcome(entry.id, Action.UNCHANGED, shown, detail, version))

    def restore(self, installed: InstalledSkill, entry: LockEntry, tree: Tree) -> None:
        """Bring a missing or pending skill to the version in the lock, whose files are `tree`."""
        from skillkit.install.safety import check_skill_safety

        def check_version(folder: Path, action: Action) -> Outcome:
            shown = self.project.show(folder)
            findings = check_skill_safety(entry.id, shown, tree, self._context)
            outcome = Outcome(
                entry.id, action, shown, version=describe_locked_version(entry), after=tree, findings=findings
            )
            return self._gate.admit(outcome, tree, Provenance.from_entry(entry.name, entry))

        if installed.state is not InstalledState.MISSING:
            was = describe_locked_version(installed.entry)
            previous = f"was {was}" if was != describe_locked_version(entry) else None
            self._merge(installed, entry, entry, tree, check_version, previous)
            return
        folder = installed.folder
        self._require_no_stray(folder, entry.id)
        hint = Hint("move that away, or drop the skill from the lock with ", Command("remove", entry.id))
        if is_link(folder) or folder.is_file():
            message = f"{self.project.show(folder)} is in the way, and was left alone"
            raise SkillkitError(message, hint, code=ErrorCode.EXISTS)
        self.names_in_use.claim(entry.id, hint, home=ids.find_home(folder, entry.id), leaving=folder)
        self.project.disk_rules.require_fit(entry.id, folder, tree)
        step = replace_folder(folder, installed.contents, tree, durable=False)
        self.plan.add(check_version(folder, Action.RESTORED), [step], {entry.id: entry})

    def remove(self, installed: InstalledSkill, entry: LockEntry, reason: str) -> None:
        """Plan to remove a skill, or raise if it has edits.

        `entry` is the skill's entry in the lock or, for a leftover, the entry that its files came from.
        """
        from skillkit.transaction.links.copies import require_no_edited_copy

        project, folder = self.project, installed.folder
        shown, home = project.show(folder), ids.find_home(folder, installed.entry.id)
        if is_link(folder) or not paths.resolve(folder.parent).is_relative_to(paths.resolve(home)):
            message = f"{entry.id} is {reason}, but {shown} is behind a symlink"
            raise SkillkitError(message, Hint("use ", Command("remove", entry.id)))
        if installed.is_edited:
            raise SkillkitError(
                f"{entry.id} was edited while skillkit was working, so it was not removed", "run the command again"
            )
        require_no_edited_copy(project, installed.entry.id)
        is_another_skills_folder = installed.state is InstalledState.MISSING and self.checkout.is_pending(entry)
        steps = [] if is_another_skills_folder else make_removal_steps(installed)
        dropped = {entry.id: None} if project.lock.get(entry.id) == entry else {}
        self.plan.add(Outcome(entry.id, Action.REMOVED, shown, reason), steps, self._forget(installed) | dropped)

    def remove_leftovers(self) -> None:
        """Remove the skills that have left the lock, unless they have edits or the plan has brought them back.

        A skill is also kept if the lock file is gone, or if a missing skill from the same source was refused.
        """
        lock, reason = self.project.lock, "no longer in the lock"
        refused = [lock[each.id] for each in self.plan.outcomes if each.action is Action.REFUSED and each.id in lock]
        for leftover in self._list_leftovers():
            entry = leftover.entry
            # A skill that could not be fetched may be this one under a new name.
            absent = [
                each for each in refused if each.origin.is_same_place(entry.origin) and is_missing(self.project, each)
            ]
            if not self.project.lock_path.exists():  # It may have been deleted by mistake.
                self.plan.warnings.append(f"{entry.id} was kept, since there was no lock to say whether it is wanted")
            elif absent:
                self.plan.warnings.append(f"{entry.id} is {reason}, but was kept until {absent[0].id} is installed")
            elif not leftover.is_edited:
                try:
                    self.remove(leftover, entry, reason)
                except SkillkitError as error:
                    self.refuse(entry.id, error)
            elif leftover.folder not in self._in_conflict:
                self.plan.warnings.append(explain_keeping_edits(entry.id, reason))

    def adopt(self, candidate: Candidate, skill_id: str, folder: Path, found: Tree) -> tuple[Outcome, LockEntry]:
        """Return the outcome and the lock entry for adopting the skill in `folder`.

        `found` has its files, and `candidate` is the version that they started from.

        Raise if the candidate may not be installed. The caller completes the entry and adds it to the plan.
        """
        self._require_installable(candidate)
        # The rules must check the files on disk, so drop the frontmatter and verdict that describe upstream's files.
        checked = replace(candidate, skill=replace(candidate.skill, header=None, is_clean=False))
        outcome = replace(
            self._make_outcome(checked, skill_id, folder, found, Action.ADOPTED), before=found, left_out={}
        )
        return outcome, make_lock_entry(candidate, skill_id, candidate.skill.tree)

    def find_conflicts(self, installed: InstalledSkill, candidate: Candidate) -> Sequence[Conflict]:
        """Return the conflicts that `update` would have.

        Nothing is planned, so this also works for a project that is read from a commit.
        """
        from skillkit.merge.trees import merge

        entry = installed.entry
        _, theirs = _apply_written_name(entry, candidate, _choose_id_after_update(entry, candidate))
        ours = _add_ignored_files(installed, theirs).tree
        if not installed.is_edited and ours == installed.contents.tree:
            return ()
        return merge(self._find_merge_base(installed), ours, theirs, self._choices).conflicts

    def refuse(self, skill_id: str, error: SkillkitError) -> None:
        self.plan.refuse(skill_id, self.project.show(self.project.get_folder(skill_id)), error)

    def suggest_adopting(self, name: str) -> str:
        if name in self._adoptable:
            return Hint("another tool installed it, and ", Command("adopt", name), " takes it over")
        return Hint("if it is a copy of this skill, ", Command("adopt", name, "--from", "SOURCE"), " takes it over")

    @cached_property
    def _adoptable(self) -> Sequence[str]:
        from skillkit.project.installers.find import list_adoptable_skills

        return list_adoptable_skills(self.project)

    def _keep_files(self, entry: LockEntry, candidate: Candidate) -> Outcome:
        """Plan an update that changes no file, though it may change the lock entry."""
        self._warn_if_deprecated(entry.id, candidate)
        folder = self.project.get_folder(entry.id)
        shown = self.project.show(folder)
        detail = "its original version is a guess" if entry.certainty is Certainty.GUESSED else ""
        if not is_checked_out(folder):
            detail = f"{NOT_CHECKED_OUT}, and was left alone"
        version = candidate.label if entry.pin == candidate.pin else describe_locked_version(entry)
        outcome = Outcome(entry.id, Action.UNCHANGED, shown, version=version, detail=detail)
        self.plan.add(outcome, locked={entry.id: entry})
        return outcome

    def _merge_candidate(
        self,
        installed: InstalledSkill,
        entry: LockEntry,
        new: LockEntry,
        candidate: Candidate,
        theirs: Tree,
        *,
        discard_edits: bool = False,
    ) -> Outcome:
        def check_version(folder: Path, action: Action) -> Outcome:
            return self._make_outcome(candidate, new.id, folder, theirs, action)

        takes_new_name = entry.name != new.name == candidate.skill.name
        twin = find_unedited_twin(self.project, candidate) if takes_new_name else None
        previous = describe_previous_version(installed.entry, candidate)
        return self._merge(installed, entry, new, theirs, check_version, previous, twin, discard_edits=discard_edits)

    def _merge(
        self,
        installed: InstalledSkill,
        entry: LockEntry,
        new: LockEntry,
        theirs: Tree,
        check_version: Callable[[Path, Action], Outcome],
        previous: str | None,
        twin: InstalledSkill | None = None,
        *,
        discard_edits: bool = False,
    ) -> Outcome:
        """Plan to update the skill on disk to the files `theirs`, and to replace its lock `entry` with `new`.

        `check_version` raises unless those files may enter the project. `previous` describes the version on disk.
        """
        from skillkit.merge.trees import Merged, merge
        from skillkit.transaction.links.copies import require_no_edited_copy
        from skillkit.transaction.merge_steps import plan_merge_steps

        # 1. Merge the files.
        written = installed.entry
        self._require_real_folder(installed)
        old = _add_ignored_files(installed, theirs)
        has_edits = installed.is_edited or old.tree != installed.contents.tree
        keeps_edits = has_edits and not discard_edits
        merged = (
            merge(self._find_merge_base(installed), old.tree, theirs, self._choices)
            if keeps_edits
            else Merged(theirs, ())
        )
        if not discard_edits:
            merged = merged._replace(tree=keep_local_encodings(merged.tree, old.tree, written.files))

        # 2. Find the place for them, which changes if the skill moves or is renamed.
        if written.name != new.name == new.upstream_name:
            require_no_edited_copy(self.project, written.id)
        is_moving = new.id != written.id or (new.place and locate_skill(self.project, new) != installed.folder)
        destination = self._claim_place(installed, entry, new, twin) if is_moving else None
        self.project.disk_rules.require_fit(new.id, destination or installed.folder, merged.tree)

        # 3. Check the new version, and work out the steps. A conflict may leave the skill as it is.
        outcome = check_version(
            destination or installed.folder, _choose_merge_action(installed, keeps_edits=keeps_edits)
        )
        outcome = replace(
            _keep_new_capabilities(outcome, old.tree, merged.tree),
            detail=_describe_merge(written, new, previous, says_kept=keeps_edits and not merged.conflicts),
        )
        change = plan_merge_steps(
            outcome,
            installed.folder,
            old,
            merged,
            to=destination,
            prune_to=ids.find_home(installed.folder, written.id),
            backup=has_edits and discard_edits,
        )
        if change.is_skipped and new.name != written.name:
            # The conflict holds up the rename too, so report the skill under its old id, where the user will find it.
            shown = self.project.show(installed.folder)
            staying = replace(outcome, id=written.id, path=shown, detail=f"to be renamed to {new.id}")
            change = plan_merge_steps(staying, installed.folder, old, merged)
        if change.is_skipped:
            self._in_conflict.add(installed.folder)
            self.plan.add(change.outcome)
            return change.outcome

        # 4. Add the steps and the new lock entry to the plan. Accepted edits stay accepted after a clean merge. But if
        # `new is entry`, the skill is only being brought to the locked version, and its entry must not change.
        stays_accepted = installed.state is InstalledState.ACCEPTED and not change.outcome.error and new is not entry
        if stays_accepted and find_drift(new.files, merged.tree):
            new = replace(new, accepted=merged.tree.get_hashes())
        steps: list[Step] = change.steps
        if new.name != written.name:
            steps = [*steps, *self._rename_import_record(written.name, new.name)]
        locked = self._forget(installed) | {entry.id: None}
        if twin:
            steps, locked = [*make_removal_steps(twin), *steps], {twin.entry.id: None, **locked}
            self._displaced.add(twin.entry.id)
        if destination:
            self.names_in_use.release(installed.folder)
        self.plan.add(change.outcome, steps, {**locked, new.id: new})
        return change.outcome

    def _rename_import_record(self, old_name: str, new_name: str) -> list[Step]:
        """Return the steps that rename the record of a skill's imported documentation, when the skill is renamed."""
        from skillkit.project.imports import locate_imports

        steps = rename_record(locate_imports(self.project, old_name), locate_imports(self.project, new_name))
        # Another skill may give up the new name earlier in this plan. Its record has then gone with it.
        planned = self.plan.skill_steps if steps else ()
        vacated = {step.source for step in planned if isinstance(step, Move)}
        return [step for step in steps if isinstance(step, Move) or step.path not in vacated]

    def _require_real_folder(self, installed: InstalledSkill) -> None:
        skill_id, folder = installed.entry.id, installed.folder
        self.names_in_use.check_category(skill_id, ids.find_home(folder, skill_id), "move the skill back")
        if is_link(folder):
            raise SkillkitError(
                f"{self.project.show(folder)} is a symlink, so it was left alone",
                "replace the symlink with the skill's real folder",
            )
        if installed.state is InstalledState.MISSING:
            self._require_no_stray(folder, skill_id)

    def _require_no_stray(self, folder: Path, skill_id: str) -> None:
        if folder in self._strays:
            message = f"{skill_id} was not installed: {self.project.show(folder)} still holds another skill"
            hint = (
                "if the other skill has edits that you need, move its folder out of the project; "
                "then run the command again"
            )
            raise SkillkitError(message, hint, code=ErrorCode.NAME_TAKEN)

    def _list_leftovers(self) -> list[InstalledSkill]:
        return [leftover for leftover in self.checkout.leftovers if leftover.folder in self._strays]

    def _forget(self, installed: InstalledSkill) -> dict[str, LockEntry | None]:
        """Remember that the plan replaces a skill on disk, and return any change to make to the checkout's record.

        The skill is dropped from that record if the lock no longer has its id.
        """
        if installed.state is not InstalledState.MISSING:
            self._strays.pop(installed.folder, None)
        return {} if installed.entry.id in self.project.lock else {installed.entry.id: None}

    def _claim_place(
        self, installed: InstalledSkill, entry: LockEntry, new: LockEntry, twin: InstalledSkill | None
    ) -> Path:
        """Reserve and return the folder that a skill moves to. Raise if another skill has that name."""
        written = installed.entry
        hint = f"to keep it where it is, install it with --as {written.id}"
        if new.name != written.name:
            problem = f"{written.id} is now {new.id}, but that name is taken; free it with "
            hint = Hint(problem, Command("mv", new.name, "NEW-NAME"), ", and run this again")
        # The lock reserves a place for a pending skill, and that must not count against the skill itself.
        reserved = locate_skill(self.project, entry)
        if entry != written and not os.path.lexists(reserved):
            self.names_in_use.release(reserved)
        home = None
        if new.place:
            home = self.project.root / new.place.home if new.place.home else ids.find_home(installed.folder, written.id)
        return self.names_in_use.claim(new.id, hint, home=home, leaving=(twin or installed).folder)

    def _find_merge_base(self, installed: InstalledSkill) -> "Base":
        from skillkit.merge.trees import Base

        if installed.state is InstalledState.MISSING:
            return Base.from_tree(Tree())  # Otherwise every file would count as one that the user deleted.
        if installed.entry.certainty is Certainty.UNKNOWN:
            return Base.make_unknown()
        return Base(installed.entry.files, partial(self._originals.read_file, installed))

    def _require_installable(self, candidate: Candidate) -> None:
        """Raise if the skill is broken, is outside the version range, or has a licence that the policy forbids."""
        skill = candidate.skill
        if skill.problem:
            raise skill.problem
        candidate.snapshot.require_version_in_range(skill)
        require_allowed_license(
            self.project, candidate.snapshot.origin, skill.id, skill.license, skill.tree, skill.outside_licence
        )

    def _check_safety(self, candidate: Candidate, skill_id: str, shown: str, tree: Tree) -> Sequence[Finding]:
        keeps_name = ids.extract_name(skill_id) == candidate.skill.name
        if candidate.skill.is_clean and keeps_name:
            return ()
        # The rules are slow to import, and an update with nothing to do doesn't need them.
        from skillkit.install.safety import check_skill_safety

        return check_skill_safety(skill_id, shown, tree, self._context, candidate.skill.header if keeps_name else None)

    @cached_property
    def _context(self) -> "Context":
        from skillkit.lint.engine import build_context

        return build_context(self.project).adapt_to_installed()

    def _make_outcome(self, candidate: Candidate, skill_id: str, folder: Path, tree: Tree, action: Action) -> Outcome:
        contents, shown = candidate.skill.contents, self.project.show(folder)
        outcome = Outcome(
            skill_id,
            action,
            shown,
            version=candidate.label,
            after=tree,
            findings=self._check_safety(candidate, skill_id, shown, tree),
            left_out=contents.reported if contents else {},
        )
        skill = candidate.skill
        known = skill.capabilities if tree is skill.tree else None
        outcome = self._gate.admit(outcome, tree, Provenance(skill.name, candidate.snapshot.origin), known)
        self._warn_if_deprecated(skill_id, candidate)
        return outcome

    def _warn_if_deprecated(self, skill_id: str, candidate: Candidate) -> None:
        if candidate.skill.deprecated:
            self.plan.warnings.append(f"{skill_id} is deprecated: {candidate.skill.deprecated}")


def explain_keeping_edits(skill_id: str, reason: str) -> Hint:
    """Return the warning that a skill was kept because it has edits.

    `reason` says why it would otherwise be removed.
    """
    name = ids.extract_name(skill_id)
    return Hint(
        f"{skill_id} is {reason}, but was kept, since it has local edits. ",
        Command("diff", name),
        " shows them, and ",
        Command("remove", name, "--force"),
        " backs it up and removes it",
    )


def make_changed_while_fetching_error(entry: LockEntry) -> SkillkitError:
    message = f"{entry.id} was changed while its source was being read, so it was left alone"
    return SkillkitError(message, "run the command again", code=ErrorCode.CHANGED_MEANWHILE)


def _choose_id_after_update(entry: LockEntry, candidate: Candidate) -> str:
    if entry.follows_category:
        return candidate.skill.id
    # The id stays if the user chose the name, or if the skill was adopted, since another tool knows it by that name.
    if entry.is_renamed or entry.place:
        return entry.id
    return paths.join(ids.extract_category(entry.id), candidate.skill.name)


def _apply_written_name(entry: LockEntry, candidate: Candidate, skill_id: str) -> tuple[str, Tree]:
    """Return the `name` that SKILL.md gets when the candidate is installed as `skill_id`, and the candidate's files.

    The SKILL.md among those files already has that name.
    """
    name = entry.choose_written_name(ids.extract_name(skill_id), candidate.skill.name)
    return name, apply_installed_name(candidate.skill.tree, name, candidate.skill.name)


def _add_ignored_files(installed: InstalledSkill, theirs: Tree) -> Contents:
    """Return the skill's local files, including any ignored file that upstream now has too.

    Such a file must be merged with upstream's, and not overwritten.
    """
    contents = installed.contents
    ignored = [path for path in theirs if not contents.left_out.keys().isdisjoint((path, *paths.list_parents(path)))]
    if not ignored:
        return contents
    tracked = {**{path: theirs[path] for path in ignored}, **installed.entry.files}
    return read_in_place(installed.folder, tracked, storage=installed.storage)


def _choose_merge_action(installed: InstalledSkill, *, keeps_edits: bool) -> Action:
    if installed.state is InstalledState.MISSING:
        return Action.RESTORED
    return Action.MERGED if keeps_edits else Action.UPDATED


def _describe_merge(written: LockEntry, new: LockEntry, previous: str | None, *, says_kept: bool) -> str:
    """Return the details that the report shows for an update from the entry `written` to `new`.

    `previous` describes the old version.
    """
    details = [previous] if previous else []
    if new.id != written.id:
        details.append(f"{'moved' if new.name == written.name else 'renamed'} from {written.id}")
    elif written.upstream_folder not in (None, new.upstream_folder):
        details.append(f"now from {new.upstream_folder or '.'}")
    if says_kept:
        details.append("local edits are kept")
    if says_kept and written.certainty is Certainty.GUESSED:
        details.append("the original version for the merge was a guess")
    return ", ".join(details)


def _keep_new_capabilities(outcome: Outcome, before: Tree, after: Tree) -> Outcome:
    """Return the outcome with only the capabilities that the update adds, and a sentence for each risky change."""
    from skillkit.lint.capabilities.find import describe_risky_changes, find_new_capabilities

    new = find_new_capabilities(before, after, outcome.capabilities if after is outcome.after else None)
    return replace(outcome, scripts=(), capabilities=new, callouts=describe_risky_changes(before, after, new))
