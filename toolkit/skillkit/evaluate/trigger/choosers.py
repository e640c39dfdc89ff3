"""The two things that can choose a skill for a request: an installed agent, and a model with no agent around it."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Protocol, TypeAlias

from skillkit.base import paths
from skillkit.base.text import collapse_to_line
from skillkit.evaluate.agents.events import Offered, follow_events
from skillkit.evaluate.agents.headless import AgentAccess, Confinement, HeadlessAgent, Precedence
from skillkit.evaluate.agents.scratch import ScratchSpace
from skillkit.evaluate.runs import FatalRunError, NotOfferedError, PromptCutError, RunError, make_manual_skill_error
from skillkit.evaluate.trigger.listing import Listing, OfferedSkill

if TYPE_CHECKING:
    from skillkit.evaluate.endpoint import Model

_EFFECT_OF_A_PERSONAL_SKILL = {
    Precedence.PROJECT: "the project's skill takes precedence, in this test and in real use",
    Precedence.USER: "your personal skill is left out of this test, but in real use it hides the project's skill",
    Precedence.EITHER: "your personal skill may hide the project's skill, in this test and in real use",
}
_NO_SKILL = "NONE"  # In capitals, since a skill may be named "none".
_INSTRUCTIONS = """\
You are a coding agent. You can load a skill, which is a set of instructions for one kind of task. These are available:

{listing}

The next message is a user's request. Don't carry it out. Decide which skill you would load to handle it, going by the \
descriptions. If several apply, name the one that is most specific to the request. Many requests need no skill. Answer \
with JSON and nothing else: {{"skill": "NAME"}}, or {{"skill": "{no_skill}"}} if no skill applies."""
_CHOICE = re.compile(r""""skill"\s*:\s*(?:"([^"]*)"|null)""")
_FENCE = re.compile(r"^```\w*|```$")


@dataclass(frozen=True, slots=True)
class LoadedSkills:
    """The skills that one run loaded, in order.

    `withheld` are the skills in the listing that the agent didn't offer to its model. A run that `was_stopped` might
    have loaded more.
    """

    skills: tuple[str, ...]
    withheld: frozenset[str] = frozenset()
    was_stopped: bool = False

    def settles(self, tested: Collection[str]) -> bool:
        """Return whether this run shows, for each of the tested skills, whether it gets chosen.

        That needs every tested skill to have been offered, and the run to have finished or to have loaded them all.
        """
        return self.withheld.isdisjoint(tested) and (not self.was_stopped or set(tested) <= set(self.skills))


Ask: TypeAlias = Callable[[str, Collection[str]], LoadedSkills]
"""A function that puts a query to an agent or a model once. It takes the query and the names of the tested skills."""


class Chooser(Protocol):
    name: str
    """Heads its column in a report."""
    title: str
    is_agent: bool
    folders: tuple[str, ...]
    """The agent's skills folders in a project. Skills that are kept there are offered too. A model has none."""

    @property
    def identity(self) -> str:
        """A text for the cache's keys, which tells one agent or model, and its known settings, from another."""
        ...

    def find_obstacle(self, skill: OfferedSkill) -> RunError | None:
        """Return why no run could test this skill, if that is known beforehand."""
        ...

    def list_warnings(self, skill: OfferedSkill) -> list[str]:
        """Return the ways in which the real use of this skill will differ from its test."""
        ...

    def offer(self, listing: Listing, timeout: float) -> AbstractContextManager[Ask]:
        """Yield a function that asks the agent or model to choose from `listing` for one query. Any thread may call it.

        Leaving the block stops the agents that are still running. A request to a model is not cancelled.
        """
        ...


class AgentChooser:
    """An agent, which is run in a scratch project that has a stub of each listed skill."""

    def __init__(self, agent: HeadlessAgent) -> None:
        self.name, self.title, self.folders = agent.name, agent.title, agent.folders
        self.is_agent = True
        self._agent = agent

    @property
    def identity(self) -> str:
        return self._agent.identity

    def find_obstacle(self, skill: OfferedSkill) -> RunError | None:
        if skill.disable_model_invocation and (error := self._agent.check_manual_skill(skill.name)):
            return error
        for copy in self._agent.find_user_copies(skill.name):
            if self._agent.precedence is Precedence.EITHER and copy.description != skill.description:
                message = (
                    f"{self.title} may load your personal skill in {copy.folder} instead of the project's {skill.name}"
                )
                return NotOfferedError(message, "move your personal skill away, or rename one of the two")
        return None

    def list_warnings(self, skill: OfferedSkill) -> list[str]:
        effect = _EFFECT_OF_A_PERSONAL_SKILL[self._agent.precedence]
        return [
            f"{self.title} also finds your own {skill.name}, in {copy.folder}: {effect}"
            for copy in self._agent.find_user_copies(skill.name)
            if paths.resolve(copy.folder) != skill.folder
        ]

    @contextmanager
    def offer(self, listing: Listing, timeout: float) -> Iterator[Ask]:
        agent, names = self._agent, [skill.name for skill in listing]

        def ask(query: str, tested: Collection[str]) -> LoadedSkills:
            with agent.explain_failures(), agent.start(project, launch, agent.escape_prompt(query, names)) as output:
                activity = follow_events(chain(known, agent.read_events(project, output)), until_loaded=tested)
                # If the skill that the model asked for failed to load, the run doesn't show what the model would
                # choose.
                activity.require_no_refusal(names if activity.loaded else activity.refused)
            withheld = frozenset() if activity.offered is None else frozenset(names).difference(activity.offered)
            return LoadedSkills(tuple(dict.fromkeys(activity.loaded)), withheld, not activity.is_finished)

        with closing(ScratchSpace(timeout)) as space:
            project = space.add_project()
            with agent.explain_failures():
                launch = agent.prepare(project, Confinement(AgentAccess.READ))
                files = launch.tree
                for skill in listing:
                    files = files.with_files(skill.make_stub().move_into(f"{self.folders[0]}/{skill.name}"))
                project.create(files)
                offered = agent.list_offered(project, launch)
            known = [] if offered is None else [Offered(offered)]
            yield ask


class ModelChooser:
    """A model that is asked to reply with a skill's name in JSON, so it needs no tools."""

    def __init__(self, model: "Model") -> None:
        self.name, self.title = model.name, model.title
        self.is_agent = False
        self.folders: tuple[str, ...] = ()
        self._model = model

    @property
    def identity(self) -> str:
        return repr((self.title, _INSTRUCTIONS))

    def find_obstacle(self, skill: OfferedSkill) -> RunError | None:
        return make_manual_skill_error(skill.name, "skillkit") if skill.disable_model_invocation else None

    def list_warnings(self, skill: OfferedSkill) -> list[str]:
        return []

    @contextmanager
    def offer(self, listing: Listing, timeout: float) -> Iterator[Ask]:
        yield partial(self._ask, tuple(skill for skill in listing if not self.find_obstacle(skill)), timeout)

    def _ask(self, listing: Listing, timeout: float, query: str, tested: Collection[str]) -> LoadedSkills:
        names = [skill.name for skill in listing]
        lines = (
            collapse_to_line(f"- {skill.name}: {skill.description} {skill.when_to_use or ''}") for skill in listing
        )
        instructions = _INSTRUCTIONS.format(listing="\n".join(lines), no_skill=_NO_SKILL)
        properties = {"skill": {"type": "string", "enum": [*names, _NO_SKILL]}}
        try:
            answer = self._model.ask(instructions, query, properties, timeout)
        except PromptCutError as error:  # Every run has the same listing, so the others would be cut too.
            raise FatalRunError(f"the listing of skills was cut off: {error.message}", error.hint) from None
        name = _extract_name(answer)
        if name in names:
            return LoadedSkills((name,))
        if name != _NO_SKILL and name.lower() in names:
            return LoadedSkills((name.lower(),))
        if name.lower() in ("none", "null"):
            return LoadedSkills(())
        said = self._model.endpoint.quote(answer) or "nothing"
        message = f"{self.name} was asked for just the name of one listed skill, or {_NO_SKILL}, but answered: {said}"
        raise RunError(message, "use a model that follows instructions better")


def _extract_name(answer: str) -> str:
    """Return the skill's name from a model's JSON answer.

    If the answer isn't that JSON, return the whole answer, since it may be a bare name.

    A name inside a sentence is not picked out, since the sentence may reject that skill.
    """
    names = {_NO_SKILL if found[1] is None else found[1].strip() for found in _CHOICE.finditer(answer)}
    if len(names) == 1:
        return names.pop()
    return _FENCE.sub("", answer).strip().strip("`'\"*.")
