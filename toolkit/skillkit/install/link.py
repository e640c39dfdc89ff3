"""`skillkit link`: choose agents, and put the skills where they look."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkit.agents.table import COMMON_AGENTS, SHARED_FOLDER, find_likely_agents, parse_agent_names
from skillkit.base.errors import UsageError
from skillkit.install.take_edits import plan_taking_edits
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.copies import get_link_name
from skillkit.transaction.links.link_planner import LinkPlanner
from skillkit.transaction.links.link_steps import plan_agents
from skillkit.transaction.plan import Plan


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
    """Save the choice of agents, and make, repair or remove links to match it."""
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
    taken = plan_taking_edits(project, plan, Choices(request.on_conflict)) if request.take_edits else {}
    links = LinkPlanner(project, plan, settings, force=request.force, taken=taken).list_changes()
    # If a skill's edits could not be taken, that error is enough, so its copies are not reported as well.
    failed = {ids.extract_name(outcome.id) for outcome in plan.outcomes if outcome.error and outcome.after is None}
    plan.link_changes += [each for each in links if get_link_name(each.path) not in failed]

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
    """Return the agents to save in the settings. The default is the common agents that read the shared folder."""
    saved = set(project.settings.agents)
    if remove:
        return saved - named if named else set()
    if saved or named or project.required_agents:
        return saved | named
    common = COMMON_AGENTS.values()
    return {agent.name for agent in common if SHARED_FOLDER in agent.list_folders(is_global=project.is_global)}
