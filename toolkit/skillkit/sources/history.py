"""The versions that a skill has had in its source."""

from collections.abc import Callable
from dataclasses import dataclass

from skillkit.base.tree import Tree
from skillkit.sources.skill import SourceSkill


@dataclass(frozen=True, slots=True)
class Version:
    """A skill's folder at one time. Nothing is fetched or read until it is asked for.

    `files` gives all of its regular files, unfiltered, and is cheap enough to call for every version. `load` gives the
    skill as `install` would have taken it, with its pin. `tree_id` is git's id of the folder, and `landed` has each
    time, in seconds since 1970, at which the source's branch came to hold this version. Side branches don't count.
    """

    files: Callable[[], Tree]
    load: Callable[[], SourceSkill]
    tree_id: str | None = None
    landed: tuple[int, ...] = ()

    @classmethod
    def of(cls, skill: SourceSkill) -> "Version":
        """A skill that is loaded already."""
        return cls(lambda: skill.tree, lambda: skill)
