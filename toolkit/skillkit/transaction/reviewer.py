"""The questions that a command has for the user, between planning and applying."""

from skillkit.merge.conflicts import Choices
from skillkit.transaction.plan import Plan


class Reviewer:
    """Asks nobody, and takes every default. The command line has a subclass that asks."""

    def choose(self, plan: Plan) -> Choices | None:
        """The user's answers to the plan's conflicts, to plan again with. None leaves the plan as it is."""
        return None

    def review(self, plan: Plan) -> None:
        """See the plan before anything is written. Raising stops the command."""

    def agrees(self, question: str) -> bool:
        """Whether the user takes up an offer."""
        return False

    def confirm(self, reason: str) -> bool:
        """Whether to go ahead with something that holds the user's own work."""
        return False
