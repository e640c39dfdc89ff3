"""Planning the candidate of a skill: a first install, or a newer version merged into the one that is there."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from skillkit.base.diff import drift
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.tree import Tree
from skillkit.install.original import as_installed, base_of
from skillkit.install.safety import new_powers, safety_findings, scripts_in
from skillkit.lint.engine import context_of
from skillkit.merge.conflicts import Choices
from skillkit.merge.trees import Merged, merge
from skillkit.project.drift import Installed, State, inspect
from skillkit.project.lock import Locked
from skillkit.project.name_index import NameIndex
from skillkit.project.origin import SourceKind
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
from skillkit.sources.admission import require_allowed_license
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.offer import Snapshot, SourceSkill
from skillkit.transaction.merge_steps import merge_steps
from skillkit.transaction.plan import Action, Outcome, Plan, Put


@dataclass(frozen=True, slots=True)
class Candidate:
    """An offer, where it is from, and the range that it was asked for with."""

    offer: SourceSkill
    snapshot: Snapshot
    range: str | None = None

    @property
    def label(self) -> str:
        return label(self.snapshot.tag, self.offer.version, self.snapshot.pin_of(self.offer))


def label(tag: str | None, version: str | None, pin: str) -> str:
    """A version for people to read."""
    return tag or version or pin.removeprefix("sha256:")[:7]


def is_downgrade(entry: Locked, candidate: Candidate) -> bool:
    offer, snapshot = candidate.offer, candidate.snapshot
    if (entry.version, entry.tag) == (offer.version, snapshot.tag):
        return False
    from skillkit.base.versions import is_lower

    lost_its_version = snapshot.origin.kind is SourceKind.CATALOGUE and bool(entry.version) and not offer.version
    return lost_its_version or is_lower(offer.version, entry.version) or is_lower(snapshot.tag, entry.tag)


def downgrade_error(entry: Locked, candidate: Candidate) -> SkillkitError:
    old, new = (
        (entry.version, candidate.offer.version)
        if entry.version != candidate.offer.version
        else (entry.tag, candidate.label)
    )
    message = f"{entry.id} was left at {old}: {entry.origin} now has the lower version {new or '(none)'}"
    return SkillkitError(
        message, f"to go down, run `skillkit update {entry.name} --allow-downgrade`", code=ErrorCode.DOWNGRADE
    )


class InstallPlanner:
    def __init__(self, project: Project, fetcher: Fetcher, choices: Choices) -> None:
        self.plan = Plan()
        self.project = project
        self.fetcher = fetcher
        self._choices = choices
        self._context = context_of(project).for_installed()

    @cached_property
    def names_in_use(self) -> NameIndex:
        return NameIndex(self.project)

    def add(self, candidate: Candidate, skill_id: str, detail: str = "") -> None:
        """Install a skill that isn't there yet."""
        self._admit(candidate)
        name = ids.name_of(skill_id)
        hint = f"install it under another name with --as {skill_id}-2"
        if holder := self.names_in_use.holder_of(name):
            message = f"{self.project.show(holder)} was not installed by skillkit, so it was left alone"
            raise SkillkitError(message, hint, code=ErrorCode.NAME_TAKEN)
        tree = as_installed(candidate.offer.tree, name, candidate.offer.name)
        folder = self.names_in_use.claim(skill_id, hint)
        loaded = tree.in_memory()
        locked = self._lock(candidate, skill_id, loaded)
        outcome = self._outcome(candidate, skill_id, folder, loaded, Action.INSTALLED)
        outcome = replace(outcome, detail=detail, after=tree, scripts=scripts_in(tree))
        self.plan.add(outcome, [Put(folder, tree)], {skill_id: locked})

    def renew(self, entry: Locked, candidate: Candidate, *, to: str | None = None, discard_edits: bool = False) -> None:
        """Merge a version into an installed skill, which follows upstream's category unless the user placed it."""
        offer, project = candidate.offer, self.project
        skill_id = to or (offer.id if entry.id == entry.upstream_id else entry.id)
        folder = project.folder_of(entry.id)
        self._admit(candidate)
        is_same = (skill_id, offer.name, offer.tree.digest) == (entry.id, entry.upstream_name, entry.digest)
        if is_same and not discard_edits and os.path.lexists(folder / SKILL_MD):
            self.fetcher.cache.put(offer.tree)
            self.keep(entry, candidate)
            return
        self.names_in_use.check_category(entry.id, ids.home_of(folder, entry.id), "move the skill back")
        if folder.is_symlink():
            raise SkillkitError(f"{project.show(folder)} is a symlink, so it was left alone", "put the folder back")
        installed = inspect(project, entry, self.fetcher.spool)
        theirs = as_installed(offer.tree, ids.name_of(skill_id), offer.name)
        self._merge(installed, candidate, skill_id, theirs, discard_edits)

    def keep(self, entry: Locked, candidate: Candidate) -> None:
        """The files are the same; the lock may still learn a new pin, range or signer."""
        snapshot, offer = candidate.snapshot, candidate.offer
        locked = replace(
            entry,
            upstream_id=offer.id,
            origin=snapshot.origin,
            pin=snapshot.pin_of(offer),
            range=candidate.range,
            tag=snapshot.tag,
            signer=snapshot.signer,
        )
        self._warn_if_deprecated(entry.id, offer)
        shown = self.project.show(self.project.folder_of(entry.id))
        self.plan.add(Outcome(entry.id, Action.UNCHANGED, shown, version=candidate.label), locked={entry.id: locked})

    def _merge(
        self, installed: Installed, candidate: Candidate, skill_id: str, theirs: Tree, discard_edits: bool
    ) -> None:
        entry, old = installed.entry, installed.contents
        keeps_edits = installed.is_edited and not discard_edits
        merged = Merged(theirs, ())
        if keeps_edits:
            merged = merge(base_of(self.fetcher, installed), old.tree, theirs, self._choices)
        folder = installed.folder
        if skill_id != entry.id:
            folder = self.names_in_use.claim(skill_id, "keep it where it is by installing with --as", leaving=folder)
        action = (
            Action.RESTORED if installed.state is State.MISSING else Action.MERGED if keeps_edits else Action.UPDATED
        )
        was = label(entry.tag, entry.version, entry.pin)
        details = [f"was {was}" * (was != candidate.label), f"moved from {entry.id}" * (skill_id != entry.id)]
        details += ["your edits are kept" * (keeps_edits and not merged.conflicts)]
        outcome = self._outcome(candidate, skill_id, folder, theirs, action)
        outcome = replace(outcome, detail=", ".join(filter(None, details)), callouts=new_powers(old.tree, merged.tree))
        moves, backup = folder != installed.folder, installed.is_edited and discard_edits
        to, home = folder if moves else None, ids.home_of(installed.folder, entry.id)
        change = merge_steps(outcome, installed.folder, old, merged, self._choices, to=to, prune_to=home, backup=backup)
        if change.is_skipped:
            self.plan.add(change.outcome)
            return
        locked = self._lock(candidate, skill_id, theirs)
        if installed.state is State.ACCEPTED and not change.outcome.error and drift(locked.files, merged.tree):
            locked = replace(locked, accepted=merged.tree.hashes())
        self.plan.add(change.outcome, change.steps, {entry.id: None, skill_id: locked})

    def _admit(self, candidate: Candidate) -> None:
        offer, origin = candidate.offer, candidate.snapshot.origin
        if offer.problem:
            raise offer.problem
        if candidate.range is not None and origin.kind is not SourceKind.GIT:
            from skillkit.base.versions import Range

            if not Range.parse(candidate.range).allows(offer.version):
                has = f"is at version {offer.version}" if offer.version else "has no version"
                message = f"{offer.id} {has}, which doesn't match {candidate.range}"
                raise SkillkitError(message, "give another range with --version", code=ErrorCode.NO_VERSION)
        require_allowed_license(self.project, offer.id, offer.license)

    def _lock(self, candidate: Candidate, skill_id: str, tree: Tree) -> Locked:
        offer, snapshot = candidate.offer, candidate.snapshot
        self.fetcher.cache.put(tree if ids.name_of(skill_id) == offer.name else offer.tree)
        return Locked(
            id=skill_id,
            upstream_id=offer.id,
            origin=snapshot.origin,
            pin=snapshot.pin_of(offer),
            digest=offer.tree.digest,
            files=tree.hashes(),
            range=candidate.range,
            tag=snapshot.tag,
            version=offer.version,
            signer=snapshot.signer,
        )

    def _outcome(self, candidate: Candidate, skill_id: str, folder: Path, tree: Tree, action: Action) -> Outcome:
        offer, shown = candidate.offer, self.project.show(folder)
        self._warn_if_deprecated(skill_id, offer)
        findings = safety_findings(
            skill_id, shown, tree, self._context, offer.header if ids.name_of(skill_id) == offer.name else None
        )
        left_out = offer.contents.reported if offer.contents else {}
        return Outcome(skill_id, action, shown, version=candidate.label, findings=findings, left_out=left_out)

    def _warn_if_deprecated(self, skill_id: str, offer: SourceSkill) -> None:
        if offer.deprecated:
            self.plan.warnings.append(f"{skill_id} is deprecated: {offer.deprecated}")

    def refuse(self, skill_id: str, error: SkillkitError) -> None:
        self.plan.refuse(skill_id, self.project.show(self.project.folder_of(skill_id)), error)
