"""What an agent reports as it runs, in terms that are common to all agents, and what those events add up to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Offered:
    """The skills that the agent lets its model choose from."""

    names: Collection[str]


@dataclass(frozen=True, slots=True)
class Requested:
    """The model asked for a skill, in the tool call with the id `call`."""

    call: str
    skill: str


@dataclass(frozen=True, slots=True)
class Returned:
    """A tool call came back, whether or not it was for a skill."""

    call: str
    is_success: bool
    output: str = ""


@dataclass(frozen=True, slots=True)
class Said:
    """A message to the user. With `is_piece`, it continues the previous event's text if that is also a `Said`."""

    text: str
    is_piece: bool = False


@dataclass(frozen=True, slots=True)
class Spent:
    """The model used `tokens` more tokens, counting both its input and its output."""

    tokens: int


@dataclass(frozen=True, slots=True)
class Finished:
    """The model gave its whole answer."""


@dataclass(frozen=True, slots=True)
class Failed:
    reason: str


Event: TypeAlias = Offered | Requested | Returned | Said | Spent | Finished | Failed


class AgentFailedError(Exception):
    """The events show that the run went wrong. The message completes "the agent ..."."""


@dataclass(slots=True)
class Activity:
    """What an agent did in one run.

    `offered` is None if the agent didn't say. `refused` has the skills that failed to load at least once, each with
    the reason. `reply` is its last message.
    """

    offered: Collection[str] | None = None
    loaded: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    reply: str = ""
    tokens: int = 0
    is_finished: bool = False

    def require_no_refusal(self, skills: Collection[str]) -> None:
        """Raise if the agent asked for one of these skills and never managed to load it."""
        for skill, why in self.refused.items():
            if skill in skills and skill not in self.loaded:
                raise AgentFailedError(f"chose {skill} and couldn't load it: {why or 'it gave no reason'}")


def follow_events(events: Iterable[Event], *, until_loaded: Collection[str] = ()) -> Activity:
    """Read a run's events to the end, or until all the skills in `until_loaded` have been loaded.

    Raises `AgentFailedError` if the agent reports a failure, or if the events end before its answer is finished.
    """
    activity = Activity()
    requested: dict[str, str] = {}
    previous = None
    for event in events:
        match event:
            case Offered(names):
                activity.offered = names
            case Requested(call, skill):
                requested[call] = skill
            case Returned(call, False, output) if call in requested:
                activity.refused[requested.pop(call)] = output
            case Returned(call, True) if call in requested:
                activity.loaded.append(requested.pop(call))
                if until_loaded and set(until_loaded) <= set(activity.loaded):
                    return activity
            case Said(text, is_piece):
                activity.reply = activity.reply + text if is_piece and isinstance(previous, Said) else text
            case Spent(tokens):
                activity.tokens += tokens
            case Finished():
                activity.is_finished = True
            case Failed(reason):
                raise AgentFailedError(f"failed: {reason}")
        previous = event
    activity.refused |= dict.fromkeys(requested.values(), "it reported no result")
    if not activity.is_finished:
        raise AgentFailedError("ended without finishing its answer")
    return activity


def add_up_tokens(usage: object, *keys: str) -> Spent:
    """Return the sum of the named counts in an agent's report of its usage. A count that is missing is 0."""
    counts = [usage.get(key) for key in keys] if isinstance(usage, dict) else []
    return Spent(sum(each for each in counts if isinstance(each, int)))
