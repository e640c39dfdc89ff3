"""Planning which skills `sync` updates, adds and removes, and in what order. Nothing here uses the network."""

from collections.abc import Collection, Sequence
from functools import cached_property

from skillkit.base.errors import ErrorCode, SkillkitError, find_closest_word
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import track
from skillkit.git.sparse import NOT_CHECKED_OUT, is_checked_out
from skillkit.install.candidate import Candidate, describe_locked_version, make_downgrade_error
from skillkit.install.dependencies import plan_required
from skillkit.install.gate import Screening
from skillkit.install.identity import GoneError
from skillkit.install.planner import InstallPlanner, explain_keeping_edits
from skillkit.install.renames import make_follow_command
from skillkit.merge.conflicts import Choices
from skillkit.project.declared import Skip
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.skill.document import read_document
from skillkit.sync.fetch import FetchedForSync, Upstream
from skillkit.sync.generate import GenerationPlanner
from skillkit.sync.removal import explain_why_undeclared, find_removable, find_removals, is_no_longer_declared
from skillkit.sync.wanted import Wanted, point_to_declaration
from skillkit.transaction.plan import Action, Plan


def plan_skills(
    project: Project,
    fetched: FetchedForSync,
    generator: GenerationPlanner,
    choices: Choices,
    screening: Screening,
    plan: Plan,
) -> Plan:
    """Add the skills' updates, installations and removals to `plan`, which already covers standards and templates."""
    installer = InstallPlanner(project, fetched.originals, choices, screening, plan)
    _SyncPlanner(project, fetched, generator, installer).plan()
    return plan


class _SyncPlanner:
    def __init__(
        self, project: Project, fetched: FetchedForSync, generator: GenerationPlanner, installer: InstallPlanner
    ) -> None:
        self._project = project
        self._fetched = fetched
        self._declared = fetched.declared
        self._generator = generator
        self._installer = installer
        self._plan = installer.plan
        self._not_added: list[Wanted] = []

    def plan(self) -> None:
        distinct = {(subject, error.message): error for subject, error in self._declared.problems}
        for (subject, _), error in distinct.items():
            self._plan.refuse(subject, subject, error)
        self._plan.warnings += dict.fromkeys(self._declared.warnings)

        # 1. Remove the generated skills that are no longer declared, and update the installed skills that stay.
        # These come first, since a removal or a rename may free a name for a new skill.
        self._generator.plan_removals(self._plan, self._installer)
        checkout = self._installer.checkout
        removable = find_removable(checkout, self._declared, self._fetched.upstreams)
        removable_ids = {each.entry.id for each in removable}
        staying = [each for each in self._fetched.upstreams if each.entry.id not in removable_ids]
        planned = self._update_installed(staying)

        # 2. Add the declared skills, and the successors of retired skills that the user installed by hand.
        planned += self._add_declared()
        planned += self._add_successors()

        # 3. Add or keep the skills that those require. A kept skill is updated, and may then require more.
        while True:
            plan_required(
                self._installer, planned, self._fetched.required, is_synced=True, generated=self._generator.new_names
            )
            removals = find_removals(removable, self._list_requirements()) if removable else []
            if len(removals) == len(removable):
                break
            removed_ids = {each.entry.id for each in removals}
            planned = self._update_installed([each for each in removable if each.entry.id not in removed_ids])
            removable = removals

        # 4. Remove the installed skills that nothing declares or requires.
        for each in removable:
            self._remove_or_keep(each)
        self._installer.remove_leftovers()

        # 5. Generate skills. This comes last, since one may take the place of a skill that was just removed.
        self._generator.plan_new_skills(self._plan, self._installer)

        # 6. Report the words of `skip` that had no effect.
        skips = [*self._declared.skips, *self._generator.skips]
        self._report_skips_of_required_skills(skips)
        self._warn_about_unused_skips(skips)

    def _list_requirements(self) -> dict[str, Collection[str]]:
        """Return, by skill id, the names of the skills that it will require once the plan so far is applied."""
        gone = {skill_id for skill_id, entry in self._plan.locked.items() if entry is None}
        gone |= {outcome.id for outcome in self._plan.outcomes if outcome.action is Action.REMOVED}
        gone |= {stray.entry.id for stray in self._installer.checkout.strays if not stray.is_edited}
        documents = {skill.id: skill.read_document() for skill in self._project.skills if skill.id not in gone}
        documents |= {each.id: read_document(each.after) for each in self._plan.outcomes if each.after is not None}
        return {skill_id: document.requires for skill_id, document in documents.items()}

    def _update_installed(self, upstreams: Sequence[Upstream]) -> list[Candidate]:
        """Plan the updates, and return the new versions that made it into the plan."""
        by_id = {each.entry.id: each for each in upstreams}
        planned: list[Candidate] = []
        ordered = self._installer.order_updates([(each.entry, each.candidate) for each in upstreams])
        for entry, candidate in track(ordered, "Merging"):
            upstream = by_id[entry.id]
            try:
                if isinstance(candidate, SkillkitError):
                    raise candidate
                if candidate.is_lower_than(entry) and not upstream.is_redirected:
                    raise make_downgrade_error(entry, candidate)
                outcome = self._installer.update(entry, candidate, keeps_pin=self._keeps_pin(entry, candidate))
            except SkillkitError as error:
                self._report_failed_update(upstream, error)
                continue
            if outcome and not outcome.failed_without_change:
                planned.append(candidate)
                self._warn_if_kept(upstream, outcome.id)
                if outcome.after is not None and candidate.is_lower_than(entry):
                    self._plan.downgraded.add(outcome.id)
        return planned

    def _keeps_pin(self, entry: LockEntry, candidate: Candidate) -> bool:
        """Return whether a lock entry should keep its commit and tag if the skill's files turn out to be unchanged.

        A skill from git usually should, so that a commit or a release which changes none of a project's skills doesn't
        make the project out of date. But if a new release adds or changes one of them, all the skills from that source
        move to its tag. For other kinds of source the answer is False, since their old pins can't be fetched.
        """
        snapshot = candidate.snapshot
        is_new_release = snapshot.tag != entry.tag and snapshot.origin.location in self._sources_with_changes
        return snapshot.keeps_history and not is_new_release

    @cached_property
    def _sources_with_changes(self) -> set[str]:
        """The locations of the sources that have a new skill for the project, or have changed an installed one."""
        changes = (*self._fetched.changed_upstreams, *self._fetched.new)
        return {found.snapshot.origin.location for _, found in changes if isinstance(found, Candidate)}

    def _report_failed_update(self, upstream: Upstream, error: SkillkitError) -> None:
        entry = upstream.entry
        is_retired = isinstance(error, GoneError) and not error.has_successor
        if is_retired and is_no_longer_declared(upstream, self._declared):
            # An author may retire a skill by deleting it, so this is not an error.
            self._keep(entry, "gone from its source")
            self._warn_if_kept(upstream, entry.id)
        else:
            self._installer.refuse(
                entry.id, point_to_declaration(upstream.wanted.declaration, error) if upstream.wanted else error
            )

    def _keep(self, entry: LockEntry, reason: str) -> None:
        try:
            self._installer.keep(entry, reason, describe_locked_version(entry))
        except SkillkitError as error:
            self._installer.refuse(entry.id, error)

    def _warn_if_kept(self, upstream: Upstream, skill_id: str) -> None:
        """Warn if a skill is no longer declared, but stays because it has edits or is not checked out."""
        if not is_no_longer_declared(upstream, self._declared):
            return
        if not is_checked_out(self._project.get_folder(upstream.entry.id)):
            reason = explain_why_undeclared(upstream, self._declared)
            self._plan.warnings.append(f"{skill_id} is {reason}, but was kept, since it {NOT_CHECKED_OUT}")
        elif self._installer.checkout.inspect(upstream.entry).is_edited:
            warning = explain_keeping_edits(skill_id, explain_why_undeclared(upstream, self._declared))
            if isinstance(upstream.candidate, GoneError):
                follow = make_follow_command(upstream.entry)
                warning = Hint(warning, ". If it was renamed, ", follow, " moves the edits to the new name")
            self._plan.warnings.append(warning)

    def _add_declared(self) -> list[Candidate]:
        """Plan to install the declared skills that the project lacks, and return those that made it into the plan."""
        planned, failed = [], []
        satisfied = {each.wanted.declaration for each in self._fetched.upstreams if each.wanted}
        for wanted, candidate in track(self._fetched.new, "Verifying"):
            try:
                if isinstance(candidate, SkillkitError):
                    raise candidate
                self._add(candidate, is_synced=True)
                planned.append(candidate)
                satisfied.add(wanted.declaration)
            except SkillkitError as error:
                failed.append((wanted, error))
        for wanted, failure in failed:
            if wanted.may_be_left_out(failure, satisfied):
                self._plan.warnings.append(f"{wanted.skill.id} was not installed: {failure}")
            else:
                self._not_added.append(wanted)
                self._installer.refuse(wanted.skill.id, point_to_declaration(wanted.declaration, failure))
        return planned

    def _add_successors(self) -> list[Candidate]:
        """Plan to install the successors of retired skills, and return those that made it into the plan."""
        planned = []
        for skill_id, candidate in self._fetched.successors.items():
            if isinstance(candidate, SkillkitError):
                subject = f"the successor of {skill_id}"
                self._plan.refuse(subject, subject, candidate)
                continue
            name, source = candidate.skill.name, candidate.snapshot.origin
            kept = f"{skill_id} is replaced by {name}, but was kept, since sync didn't install it. "
            self._plan.warnings.append(Hint(kept, Command("remove", ids.extract_name(skill_id)), " removes it"))
            entries = filter(None, {**self._project.lock, **self._plan.locked}.values())
            if any(each.upstream_name == name and source.is_same_place(each.origin) for each in entries):
                continue
            try:
                self._add(candidate, f"replaces {skill_id}", is_synced=False)
                planned.append(candidate)
            except SkillkitError as error:
                self._installer.refuse(candidate.skill.id, error)
        return planned

    def _add(self, candidate: Candidate, detail: str = "", *, is_synced: bool) -> None:
        skill, origin = candidate.skill, candidate.snapshot.origin
        holder = self._installer.names_in_use.find_holder(skill.name)
        if holder and all(holder != leftover.folder for leftover in self._installer.checkout.leftovers):
            message = f"{skill.id} from {origin} was not installed: {self._project.show(holder)} has the same name"
            hint = Hint("rename the existing skill with ", Command("mv", skill.name, "NEW-NAME"), ", or remove it")
            if all(entry.name != skill.name for entry in self._project.lock.values()):
                hint = Hint(self._installer.suggest_adopting(skill.name), "; or ", hint)
            raise SkillkitError(message, hint, code=ErrorCode.NAME_TAKEN)
        self._installer.add(candidate, skill.id, detail, is_synced=is_synced)

    def _remove_or_keep(self, upstream: Upstream) -> None:
        """Plan to remove a skill that is no longer declared.

        It is kept for now if a skill that may be its replacement could not be installed or generated.
        """
        entry = upstream.entry
        if entry.id in self._plan.locked:  # A renamed skill has taken its place.
            return
        if missing := [each.skill.name for each in self._not_added if each.snapshot.origin.is_same_place(entry.origin)]:
            self._keep(entry, f"kept until {missing[0]} is installed")
            return
        if self._generator.fails_to_generate(entry.name):
            self._keep(entry, "kept until it can be generated")
            return
        try:
            installed = self._installer.checkout.inspect(entry)
            self._installer.remove(installed, entry, explain_why_undeclared(upstream, self._declared))
        except SkillkitError as error:
            self._installer.refuse(entry.id, error)

    def _report_skips_of_required_skills(self, skips: Sequence[Skip]) -> None:
        """Report the skills in `skip` that are required, either by a declaration or by another skill."""
        settings = self._project.show(self._project.settings_path)
        for skip in (skip for skip in skips if not skip.is_allowed):
            message = skip.explain_refusal()
            if word := skip.naming_word:
                hint = f"take {word} out of `skip` in {settings}, or ask the owner of the standards"
                self._plan.refuse(f"the skip of {word}", settings, SkillkitError(message, hint, code=ErrorCode.POLICY))
            else:
                # Only the skill's category is skipped, which is allowed, so this is just a warning.
                self._plan.warnings.append(message)

        if allowed := [skip for skip in skips if skip.is_allowed]:
            for skill_id, names in self._list_requirements().items():
                needed = (skip.id for skip in allowed if not skip.names.isdisjoint(names))
                self._plan.warnings += [f"{each} is skipped, but {skill_id} requires it" for each in needed]

    def _warn_about_unused_skips(self, skips: Sequence[Skip]) -> None:
        """Warn about each word of `skip` that matches no declared skill."""
        if self._declared.problems:  # A declaration that could not be read may have the skill.
            return
        settings = self._project.show(self._project.settings_path)
        used = {word for each in skips for word in each.words}
        for word in (word for word in self._project.settings.skip if word not in used):
            match = find_closest_word(word, [*self._declared.wanted, *self._generator.declared_names])
            suggestion = f"; did you mean {match}?" if match else ""
            self._plan.warnings.append(f"{settings} skips {word}, which is not declared for this project{suggestion}")
