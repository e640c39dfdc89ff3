"""The questions that a command has for the user, between planning and applying."""

from skillkit.merge.conflicts import Choices
from skillkit.transaction.plan import Plan


class Reviewer:
    """This base class asks nothing and takes every default. The command line has a subclass that asks the user."""

    def choose(self, plan: Plan) -> Choices | None:
        """Ask the user how to resolve the plan's conflicts.

        Return the choices, with which the caller plans again, or None to keep the plan as it is.
        """
        return None

    def review(self, plan: Plan) -> None:
        """Show the plan before anything is written. Raising stops the command."""

    def agrees(self, question: str) -> bool:
        """Ask the user a yes-or-no question about an optional change, and return the answer."""
        return False

    def agrees_to_remove(self, reason: str) -> bool:
        """Return whether the user agrees to remove a skill that holds their own work, which `reason` describes."""
        return False
