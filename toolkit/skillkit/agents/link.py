"""`skillkit link`: choose agents, and put the skills where they look."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkit.agents.link_steps import can_symlink, plan_agents, plan_links
from skillkit.agents.table import AGENTS, SHARED_FOLDER, agents_named
from skillkit.project.project import Project
from skillkit.transaction.apply import apply, locked
from skillkit.transaction.plan import Plan


@dataclass(frozen=True)
class Request:
    """`copy` is None to keep the mode that the settings have."""

    agents: Sequence[str] = ()
    copy: bool | None = None
    remove: bool = False
    force: bool = False


def link(project: Project, request: Request, *, dry_run: bool = False) -> Plan:
    with locked(project, dry_run=dry_run) as current:
        plan = _plan_link(current, request)
        if not dry_run:
            apply(current, plan)
    return plan


def _plan_link(project: Project, request: Request) -> Plan:
    named, saved = {agent.name for agent in agents_named(request.agents)}, set(project.settings.agents)
    if request.remove:
        agents = saved - named if named else set()
    else:
        sharing = {
            name for name, agent in AGENTS.items() if SHARED_FOLDER in agent.folders(is_global=project.is_global)
        }
        agents = (saved | named) or sharing
    choice = Plan()
    settings = plan_agents(choice, project, agents, copy=request.copy)
    plan = plan_links(project, settings, force=request.force)
    plan.steps += choice.steps
    if agents:
        plan.notes.append(f"linked for {', '.join(sorted(agents))}")
    if agents and not (named or saved):
        plan.notes.append(f"for the other agents, add -a {' -a '.join(sorted(AGENTS.keys() - agents))}")
    if agents and not settings.copy and not can_symlink():
        plan.warnings.append("symlinks can't be made here, so the skills were copied")
    return plan
