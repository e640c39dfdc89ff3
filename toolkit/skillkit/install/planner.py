"""Planning the arrival of a skill: a first install, or a newer version merged into the one that is there."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from skillkit.base.diff import drift
from skillkit.base.errors import SkillkitError
from skillkit.base.tree import Tree
from skillkit.install.original import as_installed, base_of
from skillkit.install.safety import new_powers, scripts_in, vet
from skillkit.lint.engine import context_of
from skillkit.merge.conflicts import OnConflict
from skillkit.merge.trees import Merged, merge
from skillkit.project.drift import Installed, State, inspect
from skillkit.project.lock import Locked
from skillkit.project.name_index import Vacancies
from skillkit.project.origin import SourceKind
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import Reason
from skillkit.sources.admission import require_allowed_license
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.offer import Offer, Snapshot
from skillkit.transaction.merge_steps import plan_merged
from skillkit.transaction.plan import Action, Delete, Outcome, Plan, Put


@dataclass(frozen=True, slots=True)
class Arrival:
    """An offer, where it is from, and the range that it was asked for with."""

    offer: Offer
    snapshot: Snapshot
    range: str | None = None

    @property
    def label(self) -> str:
        return label(self.snapshot.tag, self.offer.version, self.snapshot.pin_of(self.offer))


def label(tag: str | None, version: str | None, pin: str) -> str:
    """A version for people to read."""
    return tag or version or pin.removeprefix("sha256:")[:7]


def is_downgrade(entry: Locked, arrival: Arrival) -> bool:
    offer, snapshot = arrival.offer, arrival.snapshot
    if (entry.version, entry.tag) == (offer.version, snapshot.tag):
        return False
    from skillkit.base.versions import is_lower

    lost_its_version = snapshot.origin.kind is SourceKind.CATALOGUE and bool(entry.version) and not offer.version
    return lost_its_version or is_lower(offer.version, entry.version) or is_lower(snapshot.tag, entry.tag)


def downgrade_error(entry: Locked, arrival: Arrival) -> SkillkitError:
    old, new = (
        (entry.version, arrival.offer.version) if entry.version != arrival.offer.version else (entry.tag, arrival.label)
    )
    message = f"{entry.id} was left at {old}: {entry.origin} now has the lower version {new or '(none)'}"
    return SkillkitError(message, f"to go down, run `skillkit update {entry.name} --allow-downgrade`", code="downgrade")


class Planner:
    def __init__(self, project: Project, fetcher: Fetcher, on_conflict: OnConflict) -> None:
        self.plan = Plan()
        self.project = project
        self.fetcher = fetcher
        self._on_conflict = on_conflict
        self._context = context_of(project).for_installed()

    @cached_property
    def vacancies(self) -> Vacancies:
        return Vacancies(self.project)

    def add(self, arrival: Arrival, skill_id: str, detail: str = "") -> None:
        """Install a skill that isn't there yet."""
        self._admit(arrival)
        name = ids.name_of(skill_id)
        hint = f"install it under another name with --as {skill_id}-2"
        if holder := self.vacancies.holder_of(name):
            message = f"{self.project.show(holder)} was not installed by skillkit, so it was left alone"
            raise SkillkitError(message, hint, code="name-taken")
        tree = as_installed(arrival.offer.tree, name, arrival.offer.name)
        folder = self.vacancies.claim(skill_id, hint)
        self.plan.steps.append(Put(folder, tree))
        loaded = tree.in_memory()
        self.plan.locked[skill_id] = self._lock(arrival, skill_id, loaded)
        outcome = self._outcome(arrival, skill_id, folder, loaded, Action.INSTALLED)
        self.plan.outcomes.append(replace(outcome, detail=detail, after=tree, scripts=scripts_in(tree)))

    def renew(self, entry: Locked, arrival: Arrival, *, to: str | None = None, discard_edits: bool = False) -> None:
        """Merge a version into an installed skill, which follows upstream's category unless the user placed it."""
        offer, project = arrival.offer, self.project
        skill_id = to or (offer.id if entry.id == entry.upstream_id else entry.id)
        folder = project.folder_of(entry.id)
        self._admit(arrival)
        is_same = (skill_id, offer.name, offer.tree.digest) == (entry.id, entry.upstream_name, entry.digest)
        if is_same and not discard_edits and os.path.lexists(folder / SKILL_MD):
            self.fetcher.cache.put(offer.tree)
            self.keep(entry, arrival)
            return
        self.vacancies.check_category(entry.id, ids.home_of(folder, entry.id), "move the skill back")
        if folder.is_symlink():
            raise SkillkitError(f"{project.show(folder)} is a symlink, so it was left alone", "put the folder back")
        installed = inspect(project, entry, self.fetcher.spool)
        theirs = as_installed(offer.tree, ids.name_of(skill_id), offer.name)
        self._merge(installed, arrival, skill_id, theirs, discard_edits)

    def keep(self, entry: Locked, arrival: Arrival) -> None:
        """The files are the same; the lock may still learn a new pin, range or signer."""
        snapshot, offer = arrival.snapshot, arrival.offer
        self.plan.locked[entry.id] = replace(
            entry,
            upstream_id=offer.id,
            origin=snapshot.origin,
            pin=snapshot.pin_of(offer),
            range=arrival.range,
            tag=snapshot.tag,
            signer=snapshot.signer,
        )
        self._warn_if_deprecated(entry.id, offer)
        shown = self.project.show(self.project.folder_of(entry.id))
        self.plan.outcomes.append(Outcome(entry.id, Action.UNCHANGED, shown, version=arrival.label))

    def _merge(self, installed: Installed, arrival: Arrival, skill_id: str, theirs: Tree, discard_edits: bool) -> None:
        entry, old = installed.entry, installed.contents
        keeps_edits = installed.is_edited and not discard_edits
        merged = Merged(theirs, ())
        if keeps_edits:
            merged = merge(base_of(self.fetcher, installed), old.tree, theirs, self._on_conflict)
        folder = installed.folder
        if skill_id != entry.id:
            folder = self.vacancies.claim(skill_id, "keep it where it is by installing with --as", leaving=folder)
        action = (
            Action.RESTORED if installed.state is State.MISSING else Action.MERGED if keeps_edits else Action.UPDATED
        )
        was = label(entry.tag, entry.version, entry.pin)
        details = [f"was {was}" * (was != arrival.label), f"moved from {entry.id}" * (skill_id != entry.id)]
        details += ["your edits are kept" * (keeps_edits and not merged.conflicts)]
        outcome = self._outcome(arrival, skill_id, folder, theirs, action)
        outcome = replace(outcome, detail=", ".join(filter(None, details)), callouts=new_powers(old.tree, merged.tree))
        moves, backup = folder != installed.folder, installed.is_edited and discard_edits
        to = folder if moves else None
        if not plan_merged(self.plan, outcome, installed.folder, old, merged, self._on_conflict, to=to, backup=backup):
            return
        if moves and installed.folder.exists():
            home = ids.home_of(installed.folder, entry.id)
            needs_backup = backup or bool(merged.conflicts) or Reason.SYMLINK in old.left_out.values()
            self.plan.steps.append(Delete(installed.folder, backup=needs_backup, prune_to=home))
        locked = self._lock(arrival, skill_id, theirs)
        is_settled = not merged.conflicts or self._on_conflict is not OnConflict.MARKERS
        if installed.state is State.ACCEPTED and is_settled and drift(locked.files, merged.tree):
            locked = replace(locked, accepted=merged.tree.stamps())
        self.plan.locked |= {entry.id: None, skill_id: locked}

    def _admit(self, arrival: Arrival) -> None:
        offer, origin = arrival.offer, arrival.snapshot.origin
        if offer.problem:
            raise offer.problem
        if arrival.range is not None and origin.kind is not SourceKind.GIT:
            from skillkit.base.versions import Range

            if not Range.parse(arrival.range).allows(offer.version):
                has = f"is at version {offer.version}" if offer.version else "has no version"
                message = f"{offer.id} {has}, which doesn't match {arrival.range}"
                raise SkillkitError(message, "give another range with --version", code="no-version")
        require_allowed_license(self.project, offer.id, offer.license)

    def _lock(self, arrival: Arrival, skill_id: str, tree: Tree) -> Locked:
        offer, snapshot = arrival.offer, arrival.snapshot
        self.fetcher.cache.put(tree if ids.name_of(skill_id) == offer.name else offer.tree)
        return Locked(
            id=skill_id,
            upstream_id=offer.id,
            origin=snapshot.origin,
            pin=snapshot.pin_of(offer),
            digest=offer.tree.digest,
            files=tree.stamps(),
            range=arrival.range,
            tag=snapshot.tag,
            version=offer.version,
            signer=snapshot.signer,
        )

    def _outcome(self, arrival: Arrival, skill_id: str, folder: Path, tree: Tree, action: Action) -> Outcome:
        offer, shown = arrival.offer, self.project.show(folder)
        self._warn_if_deprecated(skill_id, offer)
        findings = vet(
            skill_id, shown, tree, self._context, offer.header if ids.name_of(skill_id) == offer.name else None
        )
        left_out = offer.contents.reported if offer.contents else {}
        return Outcome(skill_id, action, shown, version=arrival.label, findings=findings, left_out=left_out)

    def _warn_if_deprecated(self, skill_id: str, offer: Offer) -> None:
        if offer.deprecated:
            self.plan.warnings.append(f"{skill_id} is deprecated: {offer.deprecated}")

    def refuse(self, skill_id: str, error: SkillkitError) -> None:
        self.plan.refuse(skill_id, self.project.show(self.project.folder_of(skill_id)), error)
