"""Adding links to a command's plan, if the project has any, and saving which agents they are for."""

from collections.abc import Collection
from dataclasses import replace

from skillkit.agents.all_agents import find_agent
from skillkit.base.errors import ErrorCode
from skillkit.base.hints import Command, Hint
from skillkit.project.project import Project
from skillkit.project.settings import Settings, edit_settings
from skillkit.transaction.plan import Action, Plan


def add_link_steps(project: Project, plan: Plan, agents: Collection[str] = ()) -> None:
    """Add the steps to `plan` that make the links match the skills as they will be after it.

    `agents` are added to those in the settings.
    """
    settings = plan_agents(plan, project, {*project.settings.agents, *agents}) if agents else project.settings
    if not (settings.agents or project.required_agents or has_adopted_links(project, plan)):
        return
    from skillkit.transaction.links.link_planner import LinkPlanner

    touched = {outcome.id for outcome in plan.outcomes if outcome.action is not Action.UNCHANGED}
    for link in LinkPlanner(project, plan, settings).list_changes():
        outcome = link.outcome
        is_reported = outcome is not None and outcome.action is not Action.UNCHANGED
        # A link that can't be made is only a warning if this command leaves its skill alone. But an edited copy is an
        # error whenever the command changes any skill.
        if outcome and outcome.error and outcome.id not in touched:
            is_reported = bool(touched) and outcome.error.code == ErrorCode.EDITED
            if not is_reported:
                plan.warnings.append(Hint(f"{outcome.error.message}; ", outcome.error.hint))
        plan.link_changes.append(link if is_reported else replace(link, outcome=None))


def has_adopted_links(project: Project, plan: Plan) -> bool:
    """Return whether an adopted skill came with links or copies, which are maintained even if no agent is chosen."""
    entries = filter(None, (*project.lock.values(), *plan.locked.values()))
    return any(each.place and (each.place.linked_in or each.place.copied_in) for each in entries)


def plan_agents(plan: Plan, project: Project, agents: Collection[str], *, copy: bool | None = None) -> Settings:
    """Plan to save a choice of agents in the settings, and return the settings as they will be."""
    settings = replace(project.settings, agents=tuple(sorted(agents)))
    is_linked = bool(agents or project.required_agents)
    settings = replace(settings, copy=is_linked and (settings.copy if copy is None else copy))
    changes: dict[str, str | None] = {}
    if set(settings.agents) != set(project.settings.agents):
        changes["agents"] = f"[{', '.join(settings.agents)}]" if agents else None
    if settings.copy != project.settings.copy:
        changes["link-mode"] = "copy" if settings.copy else None
    if changes:
        plan.write(project, project.settings_path, edit_settings(project.read(project.settings_path), changes))
    plan.chooses_agents = bool(agents)
    already_warned = set() if project.settings.copy else set(project.settings.agents)
    for agent in map(find_agent, sorted({*agents, *project.required_agents} - already_warned)):
        if agent.follows_symlinks is False and not settings.copy:
            problem = f"{agent.title} is reported not to follow symlinks; if you use it, run "
            plan.notes.append(Hint(problem, Command("link", "--copy")))
    return settings
