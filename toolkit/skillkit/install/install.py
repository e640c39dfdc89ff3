"""`skillkit install SOURCE`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from skillkit.agents.all_agents import parse_agent_names
from skillkit.base import paths
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, UsageError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import show_notice, track
from skillkit.base.text import join_truncated
from skillkit.install.candidate import Candidate, make_downgrade_error
from skillkit.install.dependencies import Required, fetch_required, plan_required
from skillkit.install.gate import POLICY_ONLY, Screening
from skillkit.install.identity import is_in_same_folder, is_version_of_installed, make_candidate
from skillkit.install.new_skills import remember_skills
from skillkit.install.original import Originals, cache_candidates, fetch_merge_base
from skillkit.install.planner import InstallPlanner
from skillkit.install.safety import examine_skills
from skillkit.lint.engine import build_context
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.project.declaration import Declaration
from skillkit.project.lock import LockEntry
from skillkit.project.origin import SourceKind
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.sources.builds import BuildPreference
from skillkit.sources.choose_skills import Picker, choose_source_skills, find_unsearched_folders, preview_source_skills
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Snapshot
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Plan
from skillkit.transaction.reviewer import Reviewer


@frozen
class InstallRequest:
    """The arguments of `install`. With `save`, the source and the chosen skills are also declared in the settings."""

    source: str
    skills: Sequence[str] = ()
    everything: bool = False
    version: str | None = None
    as_id: str | None = None
    replace: bool = False
    force: bool = False
    on_conflict: OnConflict = OnConflict.SKIP
    agents: Sequence[str] = ()
    screening: Screening = POLICY_ONLY
    save: bool = False


@frozen
class _FetchedForInstall:
    """All that was read from the source before the project was locked.

    `updates` pairs the id of an installed skill with the folder of the candidate that is a version of it.
    """

    fetcher: Fetcher
    snapshot: Snapshot
    candidates: Sequence[Candidate]
    updates: Collection[tuple[str, str]]
    required: Required
    originals: Originals
    declaration: Declaration | None


def install(
    project: Project, request: InstallRequest, access: SourceAccess, ui: Reviewer, *, picker: Picker | None = None
) -> Plan:
    """Install the chosen skills of a source.

    A skill that is installed already is updated. It keeps its edits, unless `request.force` is set.
    """
    agents = [agent.name for agent in parse_agent_names(request.agents)]
    if request.as_id is not None:
        request = replace(request, as_id=ids.parse_id(request.as_id))
    fetched = _fetch(Fetcher(project, access), request, picker)
    with hold_project_lock(project, dry_run=access.read_only) as current:
        plan = _make_plan(current, fetched, request, Choices(request.on_conflict))
        if choices := ui.choose(plan):
            plan = _make_plan(current, fetched, request, choices)
        add_link_steps(current, plan, agents)
        if fetched.declaration:
            from skillkit.install.save import plan_save

            plan_save(plan, current, fetched.declaration)
        elif not current.lock.keys().isdisjoint(plan.locked):
            from skillkit.install.save import warn_of_outdated_declarations

            warn_of_outdated_declarations(plan, current)
        ui.review(plan)
        apply(current, plan, dry_run=access.read_only)
    return plan


def list_source_skills(project: Project, request: InstallRequest, access: SourceAccess) -> list[SourceSkill]:
    """Return the skills that `install` could take from the source, for `--list`."""
    snapshot, name = Fetcher(project, replace(access, inspect_only=True)).open_typed(request.source, request.version)
    skills = preview_source_skills(snapshot, [name] if name else request.skills)
    for error in snapshot.unsearched.values():
        show_notice(error.message)
    return skills


def _fetch(fetcher: Fetcher, request: InstallRequest, picker: Picker | None) -> _FetchedForInstall:
    """Do everything that needs the network.

    This runs before the project is locked, so no other command waits for it.
    """
    snapshot, name = fetcher.open_typed(request.source, request.version)
    words = [name] if name else request.skills
    preference = BuildPreference(parse_agent_names(request.agents), fetcher.list_installed_builds(snapshot))
    check = partial(examine_skills, build_context(fetcher.project).adapt_to_installed())
    chosen = choose_source_skills(
        snapshot, words, everything=request.everything, picker=picker, preference=preference, check=check
    )
    if request.as_id and len(chosen) != 1:
        raise UsageError(f"--as works for only one skill, but {len(chosen)} were chosen", "choose one with -s")
    for skill in chosen:
        if isinstance(skill.problem, IntegrityError):
            raise skill.problem
    candidates = [
        Candidate(skill, snapshot) if skill.problem else make_candidate(fetcher, snapshot, skill) for skill in chosen
    ]
    sound = [candidate for candidate in candidates if not candidate.skill.problem]

    installed, updates, originals = _group_by_upstream_name(fetcher.project.lock.values()), set(), Originals(fetcher)
    originals.fetch_for_checkout()
    for candidate in sound:
        for entry in _find_by_any_name(installed, candidate.skill):
            if is_version_of_installed(fetcher, entry, candidate):
                updates.add((entry.id, candidate.skill.folder))
                fetch_merge_base(fetcher, originals, entry, candidate)
    required = fetch_required(fetcher, sound)
    cache_candidates(fetcher, [*sound, *required.values()])
    remember_skills(fetcher, snapshot)
    declaration = _declare_request(request, snapshot, chosen, is_bare_name=name is not None) if request.save else None
    return _FetchedForInstall(fetcher, snapshot, candidates, updates, required, originals, declaration)


def _declare_request(
    request: InstallRequest, snapshot: Snapshot, chosen: Sequence[SourceSkill], *, is_bare_name: bool
) -> Declaration:
    from skillkit.install.save import make_declaration

    if is_bare_name:
        return Declaration(request.source, version=request.version)
    is_picked = not (request.skills or request.everything or snapshot.installs_whole)
    return make_declaration(request.source, snapshot, [skill.id for skill in chosen] if is_picked else request.skills)


def _group_by_upstream_name(entries: Iterable[LockEntry]) -> dict[str, list[LockEntry]]:
    """Group entries by the skill's name in its source.

    In each group, an entry that kept that name comes before any that was installed with --as.
    """
    groups: dict[str, list[LockEntry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.is_renamed):
        groups.setdefault(entry.upstream_name, []).append(entry)
    return groups


def _find_by_any_name(by_upstream_name: Mapping[str, list[LockEntry]], skill: SourceSkill) -> list[LockEntry]:
    """Return the lock entries, from any source, whose upstream name is this skill's name or an earlier one."""
    return [entry for name in (skill.name, *reversed(skill.renamed_from)) for entry in by_upstream_name.get(name, ())]


def _make_plan(project: Project, fetched: _FetchedForInstall, request: InstallRequest, choices: Choices) -> Plan:
    plan = _Installer(project, fetched, request, choices, declares=request.save).plan()
    if request.save and any(outcome.action is Action.REFUSED for outcome in plan.outcomes):
        # The declaration won't be saved, so plan again without `is_synced`, or `sync` would remove the other skills.
        return _Installer(project, fetched, request, choices, declares=False).plan()
    return plan


class _Installer:
    """Decides whether each candidate is a new skill, an update of an installed skill, or has a name that is taken.

    `declares` says that the new skills are also declared in the settings, so `sync` may remove them once they are no
    longer declared. `sync` never removes a skill that the user installed without `--save`.
    """

    def __init__(
        self,
        project: Project,
        fetched: _FetchedForInstall,
        request: InstallRequest,
        choices: Choices,
        *,
        declares: bool,
    ) -> None:
        self._project = project
        self._fetched = fetched
        self._request = request
        self._declares = declares
        self._planner = InstallPlanner(project, fetched.originals, choices, request.screening)
        self._by_name = {entry.name: entry for entry in project.lock.values()}
        self._by_upstream_name = _group_by_upstream_name(project.lock.values())
        self._no_longer_following: dict[str, list[str]] = {}

    def plan(self) -> Plan:
        planned = []
        # A skill that took over a name comes last, so that the skill which had the name is renamed first.
        candidates = sorted(self._fetched.candidates, key=lambda candidate: bool(candidate.previous_owners_of_name))
        for candidate in track(candidates, "Verifying"):
            try:
                if self._plan_one(candidate):
                    planned.append(candidate)
            except SkillkitError as error:
                self._refuse(candidate.skill, error)
        plan_required(self._planner, planned, self._fetched.required, is_synced=self._declares)
        self._planner.plan.warnings += [skipped.message for skipped in self._fetched.snapshot.skipped]
        self._report_unsearched()
        self._caution_about_ranges()
        return self._planner.plan

    def _refuse(self, skill: SourceSkill, error: SkillkitError) -> None:
        """Refuse a skill. If a broken skill shares its id with a valid one, the report names its folder instead."""
        if skill.problem and any(
            each.skill.id == skill.id and not each.skill.problem for each in self._fetched.candidates
        ):
            folder = f"./{skill.folder}"
            self._planner.plan.refuse(folder, folder, error)
        else:
            self._planner.refuse(self._request.as_id or skill.id, error)

    def _report_unsearched(self) -> None:
        snapshot, request, plan = self._fetched.snapshot, self._request, self._planner.plan
        wanted = find_unsearched_folders(snapshot, request.skills, everything=request.everything)
        for folder, error in snapshot.unsearched.items():
            if folder in wanted:
                plan.refuse(folder, folder, error)
            else:
                plan.warnings.append(error.message)

    def _plan_one(self, candidate: Candidate) -> bool:
        """Plan to install or update one skill. Return False if the skill is left as it is, because of a conflict."""
        if candidate.skill.problem:
            raise candidate.skill.problem
        skill_id = self._request.as_id or candidate.skill.id
        name_holder = self._by_name.get(ids.extract_name(skill_id))
        earlier = self._find_installed_version(candidate, name_holder)
        self._refuse_onto_itself(candidate, skill_id, earlier or name_holder)
        if earlier:
            return self._update(earlier, candidate)
        if name_holder:
            self._replace(name_holder, candidate, skill_id)
        else:
            # An internal skill isn't marked as synced. A declaration of its category or of the whole source doesn't
            # select it, so the next `sync` would remove it.
            self._planner.add(candidate, skill_id, is_synced=self._declares and not candidate.skill.is_internal)
        return True

    def _find_installed_version(self, candidate: Candidate, name_holder: LockEntry | None) -> LockEntry | None:
        for entry in _find_by_any_name(self._by_upstream_name, candidate.skill):
            if self._request.as_id and entry is not name_holder:
                continue
            if (entry.id, candidate.skill.folder) in self._fetched.updates:
                return entry
            # Another command may have installed it while this one was fetching.
            fetcher = self._fetched.fetcher
            if fetcher.project.lock.get(entry.id) != entry and is_in_same_folder(fetcher, entry, candidate):
                return entry
        return None

    def _update(self, entry: LockEntry, candidate: Candidate) -> bool:
        request = self._request
        is_latest_release = candidate.snapshot.keeps_releases and not (request.version or candidate.snapshot.origin.ref)
        if is_latest_release and not request.force and candidate.is_lower_than(entry):
            raise make_downgrade_error(entry, candidate)
        outcome = self._planner.update(
            entry, candidate, to=request.as_id, discard_edits=request.force, stays_synced=request.save
        )
        if outcome and outcome.failed_without_change:
            return False
        if outcome and ids.extract_name(outcome.id) != entry.name and outcome.id in self._planner.plan.locked:
            del self._by_name[entry.name]
        if entry.range and not request.version:
            self._no_longer_following.setdefault(entry.range, []).append(entry.id)
        elif entry.origin.ref and not (request.version or candidate.snapshot.origin.ref):
            self._no_longer_following.setdefault(f"#{entry.origin.ref}", []).append(entry.id)
        return True

    def _caution_about_ranges(self) -> None:
        """Warn about the skills that stop following a range or ref, because they were installed again without it."""
        for followed, skill_ids in self._no_longer_following.items():
            keep = f"end the source with {followed}" if followed.startswith("#") else f'add --version "{followed}"'
            caution = (
                f"{join_truncated(skill_ids)} will no longer follow {followed}, and may get unreleased changes. "
                f"To keep following it, {keep}"
            )
            if not self._request.save:
                caution += Hint(
                    ". Add --save too, and ", Command("sync"), " will bring the source's new skills as they come"
                )
            self._planner.plan.cautions.append(caution)

    def _replace(self, entry: LockEntry, candidate: Candidate, skill_id: str) -> None:
        """Plan to switch an installed skill to a skill from elsewhere, if the user asked for that.

        If the candidate has exactly the files that were installed, as when a source has moved, the edits are kept.
        """
        request, has_same_files = self._request, candidate.has_locked_files(entry)
        if not request.replace:
            folder = f" (its folder there is {entry.upstream_folder})" if entry.namesakes else ""
            other = "a copy from another source" if has_same_files else "another skill"
            message = f"{entry.id} is already installed from {entry.origin}{folder}, and this is {other}"
            hint = f"keep both with --as {skill_id}-2, or switch to this one with --replace"
            raise SkillkitError(message, hint, code=ErrorCode.NAME_TAKEN)
        keeps_edits = not request.force and self._planner.checkout.inspect(entry).is_edited
        if keeps_edits and not has_same_files:
            message = f"{entry.id} has your edits, which replacing it would discard"
            hint = "add --force, which backs them up first"
            if candidate.snapshot.origin.kind is SourceKind.GIT:
                hint += (
                    ". If this is the same skill at a new address, you can keep your edits in two steps. "
                    "First end the source with #REF, where REF is a tag or commit that has the files you installed. "
                    "Then install the skill again without #REF"
                )
            raise SkillkitError(message, hint, code=ErrorCode.EDITED)
        outcome = self._planner.update(
            entry, candidate, to=skill_id, discard_edits=not keeps_edits, stays_synced=request.save
        )
        if keeps_edits and outcome and not outcome.error:
            self._planner.plan.notes.append(f"switching {skill_id} to {candidate.snapshot.origin} keeps your edits")

    def _refuse_onto_itself(self, candidate: Candidate, skill_id: str, entry: LockEntry | None) -> None:
        project = self._project
        existing = (
            project.get_folder(entry.id)
            if entry
            else self._planner.names_in_use.find_holder(ids.extract_name(skill_id))
        )
        if existing and paths.resolve(existing) == candidate.snapshot.find_folder_on_disk(candidate.skill):
            message = f"{project.show(existing)} is both the source and the destination, so it was left alone"
            hint = "run this in the project that should get the skill"
            raise SkillkitError(message, hint, code=ErrorCode.SAME_FOLDER)
