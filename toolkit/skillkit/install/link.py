"""`skillkit link`: choose agents, put the skills where they look, and take in the edits that were made to copies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.agents.all_agents import COMMON_AGENTS, SHARED_FOLDER, find_likely_agents, parse_agent_names
from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.symlinks import is_link
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, Tree
from skillkit.merge.conflicts import Choices, Conflict, OnConflict
from skillkit.merge.trees import Base, Merged, merge
from skillkit.project.drift import read_in_place
from skillkit.project.file_modes import apply_recorded_modes
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill, group_by_name
from skillkit.skill import ids
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import Reason
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.copies import Copy, list_recorded_copies, read_copy
from skillkit.transaction.links.link_planner import LinkPlanner
from skillkit.transaction.links.link_steps import plan_agents
from skillkit.transaction.plan import Action, Delete, Outcome, Plan, Step, edit_files, replace_folder
from skillkit.transaction.seen import Seen

_BY_HAND = Hint("make the edit in the skill by hand, then run ", Command("link", "--force"))


@dataclass(frozen=True)
class LinkRequest:
    """What `link` was asked to do. `copy` is None to keep the link mode that the settings have."""

    agents: Sequence[str] = ()
    copy: bool | None = None
    remove: bool = False
    force: bool = False
    take_edits: bool = False
    on_conflict: OnConflict = OnConflict.SKIP


def link(project: Project, request: LinkRequest, *, dry_run: bool = False) -> Plan:
    """Save which agents the project uses, and make, repair or remove links to match."""
    if request.take_edits and request.force:
        raise UsageError("--take-edits keeps the edits in copies, and --force drops them", "give one of the two")
    if request.on_conflict is not OnConflict.SKIP and not request.take_edits:
        raise UsageError("--conflict applies only when the edits in copies are merged", "add --take-edits")
    with hold_project_lock(project, dry_run=dry_run) as current:
        plan = _plan_link(current, request)
        apply(current, plan, dry_run=dry_run)
    return plan


def _plan_link(project: Project, request: LinkRequest) -> Plan:
    named = {agent.name for agent in parse_agent_names(request.agents)}
    agents = _choose_agents(project, named, remove=request.remove)
    plan = Plan(is_about_links=True)
    settings = plan_agents(plan, project, agents, copy=request.copy)
    taken = _plan_taking_edits(project, plan, Choices(request.on_conflict)) if request.take_edits else {}
    links = LinkPlanner(project, plan, settings, force=request.force, taken=taken).list_changes()
    # If a skill's edits could not be taken, that error is enough, so its copies are not reported as well.
    failed = {ids.extract_name(outcome.id) for outcome in plan.outcomes if outcome.failed_without_change}
    plan.link_changes += [each for each in links if ids.extract_name(each.path) not in failed]

    required = project.required_agents
    if agents or required:
        plan.notes.insert(0, f"linked for {', '.join(sorted(agents | required))}")
    if request.remove and (staying := required & named if named else required):
        plan.warnings.append(f"the links for {', '.join(sorted(staying))} stay, since the policy asks for them")
    if agents and not (named or project.settings.agents):
        likely = find_likely_agents(project.root, is_global=project.is_global)
        others = [agent.name for agent in likely if agent.name not in agents]
        options = " ".join(f"-a {name}" for name in others)
        plan.notes.append(f"not linked for {', '.join(others)}; to change that, run this again with {options}")
    return plan


def _choose_agents(project: Project, named: set[str], *, remove: bool) -> set[str]:
    """Return the agents to save in the settings: the saved ones, with `named` added or removed.

    `remove` without names removes them all. If no agent is saved, named or required, the default is the common agents
    that read the shared folder.
    """
    saved = set(project.settings.agents)
    if remove:
        return saved - named if named else set()
    if saved or named or project.required_agents:
        return saved | named
    common = COMMON_AGENTS.values()
    return {agent.name for agent in common if SHARED_FOLDER in agent.list_folders(is_global=project.is_global)}


def _plan_taking_edits(project: Project, plan: Plan, choices: Choices) -> dict[str, Copy]:
    """Plan to merge each edited copy into its skill, and return the merged copies by path.

    Those copies may then be replaced without losing an edit.
    """
    edited: dict[str, dict[str, Copy]] = {}
    for path in list_recorded_copies(project):
        copy = read_copy(project, project.root / path)
        if copy.edits:
            edited.setdefault(ids.extract_name(path), {})[path] = copy
    skills = group_by_name(project.skills)
    taken: dict[str, Copy] = {}
    for name, copies in edited.items():
        # A copy with no skill, or with several, is reported when the links are planned.
        if len(skills.get(name, ())) == 1:
            [skill] = skills[name]
            try:
                if _plan_taking_skill_edits(plan, project, skill, list(copies.values()), choices):
                    taken |= copies
            except SkillkitError as error:
                plan.refuse(skill.id, skill.shown, error)
    return taken


def _plan_taking_skill_edits(
    plan: Plan, project: Project, skill: LocalSkill, copies: Sequence[Copy], choices: Choices
) -> bool:
    """Plan to merge the copies into one skill.

    Return False if a conflict leaves the skill and its copies as they are.
    """
    old = read_in_place(skill.folder, {path for copy in copies for path in (*copy.marker.hashes, *copy.tree)})
    old = replace(old, tree=apply_recorded_modes(skill.folder, old.tree, copies[0].marker.hashes))
    tree = old.tree
    conflicts: list[Conflict] = []
    for copy in copies:
        _require_takeable(project, old, copy)
        merged = _merge_copy(tree, copy, choices)
        tree, conflicts = merged.tree, [*conflicts, *merged.conflicts]

    sources = " and ".join(project.show(copy.folder) for copy in copies)
    detail = f"took the edits in {sources}"
    outcome = Outcome(skill.id, Action.MERGED, skill.shown, detail, before=old.tree, after=tree, conflicts=conflicts)
    files = join_truncated(conflict.path for conflict in conflicts)
    applied = {clash.choice for conflict in conflicts for clash in conflict.clashes}
    if OnConflict.SKIP in applied:
        message = f"{skill.id} was left untouched: its edits conflict with those of {sources} in {files}"
        hint = (
            "add --conflict with one of: markers, ours (keep the skill's text), theirs (keep the copy's text), "
            "or both (where each only added lines)"
        )
        error = SkillkitError(message, hint, code=ErrorCode.CONFLICT)
        plan.add(replace(outcome, action=Action.CONFLICT, detail="", after=None, error=error))
        return False
    if OnConflict.MARKERS in applied:
        hint = Hint("resolve them in the skill, then run ", Command("link"))
        error = SkillkitError(f"{skill.id} has conflicts in {files}", hint, code=ErrorCode.CONFLICT)
        outcome = replace(outcome, action=Action.CONFLICT, error=error)
    elif conflicts:
        outcome = replace(outcome, detail=f"{detail}, with --conflict {choices.default.value} for {files}")
    plan.add(outcome, _make_steps(project, skill, old, tree, backup=bool(conflicts)))
    return True


def _require_takeable(project: Project, skill: Contents, copy: Copy) -> None:
    """Raise if a copy's edits can't be written into the skill."""
    shown = project.show(copy.folder)
    if SKILL_MD not in copy.tree:
        raise SkillkitError(f"the copy {shown} no longer has a {SKILL_MD}", _BY_HAND, code=ErrorCode.EDITED)
    symlinks = [path for path, reason in skill.left_out.items() if reason is Reason.SYMLINK]
    for path in copy.edits:
        if any(paths.is_within(path, symlink) for symlink in symlinks):
            message = f"{shown}/{path} was edited, but in the skill it is behind a symlink"
            raise SkillkitError(message, _BY_HAND, code=ErrorCode.EDITED)


def _merge_copy(skill: Tree, copy: Copy, choices: Choices) -> Merged:
    """Merge a copy's edits into the skill. Files that were not edited in the copy stay as the skill has them."""
    hashes, edits = copy.marker.hashes, copy.edits

    def read_original(path: str) -> File | None:
        return copy.marker.read_original(path) if path in edits else skill[path]

    base = skill.without(edits).get_hashes() | {path: hashes[path] for path in edits if path in hashes}
    theirs = skill.without(edits).with_files({path: copy.tree[path] for path in edits if path in copy.tree})
    return merge(Base(base, read_original), skill, theirs, choices)


def _make_steps(project: Project, skill: LocalSkill, old: Contents, new: Tree, *, backup: bool) -> list[Step]:
    if new == old.tree:
        return []
    if skill.folder != project.root and not is_link(skill.folder):
        return [replace_folder(skill.folder, old, new, backup=backup)]
    # The project's root or a symlink can't be replaced by a rename, so the files are changed one by one.
    gone = [path for path in old.tree if path not in new]
    deletions = [Delete(skill.folder / path, Seen.from_file(old.tree[path]), backup) for path in gone]
    return [*edit_files(skill.folder, old.tree, new, backup=backup), *deletions]
