"""Finding the agents to run: those that `-a` names, or else the one that the project is linked for."""

from collections.abc import Sequence

from skillkit.agents.all_agents import parse_agent_names
from skillkit.base.errors import ErrorCode, UsageError
from skillkit.base.programs import find_program
from skillkit.evaluate.agents.claude_code import ClaudeCode
from skillkit.evaluate.agents.codex import Codex
from skillkit.evaluate.agents.copilot import Copilot
from skillkit.evaluate.agents.gemini import Gemini
from skillkit.evaluate.agents.headless import HeadlessAgent
from skillkit.evaluate.agents.opencode import OpenCode
from skillkit.evaluate.runs import RunError

HEADLESS: dict[str, type[HeadlessAgent]] = {
    kind.agent.name: kind for kind in (ClaudeCode, Codex, Copilot, Gemini, OpenCode)
}
AGENT_HINT = f"add -a with one of {', '.join(HEADLESS)}"


def find_named_agents(names: Sequence[str], hint: str) -> list[HeadlessAgent]:
    """Return the agents with these names. `hint` is the advice for one that can't be run."""
    agents = parse_agent_names(names)
    for agent in agents:
        if agent.name not in HEADLESS:
            raise UsageError(f"skillkit doesn't know how to run {agent.title}", hint)
    return [HEADLESS[agent.name]() for agent in agents]


def find_linked_agent(linked: Sequence[str], hint: str) -> HeadlessAgent:
    """Return the installed agent that the project is linked for, among those that skillkit can run.

    Raises an error with `hint` unless there is exactly one.
    """
    runnable = [name for name in HEADLESS if name in linked]
    usable = [name for name in runnable if find_program(HEADLESS[name].program_name)]
    if len(usable) == 1:
        return HEADLESS[usable[0]]()
    if usable:
        message = f"no agent was named, and this project uses several: {', '.join(usable)}"
    elif runnable:
        message = f"no agent was named, and these linked agents are not installed: {', '.join(runnable)}"
    else:
        message = "no agent was named, and this project isn't linked for any agent that skillkit can run"
    raise UsageError(message, hint, code=ErrorCode.CHOICE_NEEDED)


def check_installed(agents: Sequence[HeadlessAgent], *, dry_run: bool) -> list[RunError]:
    """Raise if an agent is not installed. In a dry run, return the errors instead, so that the plan can be shown."""
    errors = [agent.make_not_installed_error() for agent in agents if not find_program(agent.program_name)]
    if errors and not dry_run:
        raise errors[0]
    return errors
