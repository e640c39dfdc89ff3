"""The skills that a project's standards and settings declare, and which of them the project skips.

A nested project doesn't inherit the declarations of the project around it, since that project has the skills already.
"""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from skillkit.base import paths
from skillkit.base.frozen import frozen
from skillkit.project.declaration import Declaration, Generation, matches_when
from skillkit.project.project import Project
from skillkit.project.settings import Settings
from skillkit.skill import ids

_Entry = TypeVar("_Entry", Declaration, Generation)


def list_declarations(project: Project, settings: Settings | None = None) -> list[Declaration]:
    """Return the entries of `skills` whose `when` matches the project, those of the standards first.

    `settings` stands in for the project's own, as when a plan is about to change them.
    """
    from_policies = [each for policy in project.declared_policies for each in policy.skills]
    return _keep_applicable(project, [*from_policies, *(settings or project.settings).skills])


def list_generations(project: Project) -> list[Generation]:
    """Return the entries of `generate` whose `when` matches the project, those of the standards first."""
    from_policies = [each for policy in project.declared_policies for each in policy.generate]
    return _keep_applicable(project, [*from_policies, *project.settings.generate])


def _keep_applicable(project: Project, entries: Sequence[_Entry]) -> list[_Entry]:
    needs_files = any(entry.when for entry in entries) and not project.is_global
    files = project.storage.list_own_files(project.root) if needs_files else []
    return [entry for entry in entries if matches_when(entry.when, files)]


@frozen
class Skip:
    """A declared skill that the project's `skip` list matches. `words` are the items of that list that match.

    If a declaration requires the skill, the project gets the skill anyway, and `required_at` is that declaration's file
    and line. `names` are the skill's name and its earlier names.
    """

    id: str
    words: tuple[str, ...]
    required_at: str | None
    names: frozenset[str]

    @property
    def is_allowed(self) -> bool:
        return self.required_at is None

    @property
    def naming_word(self) -> str | None:
        """The item in the project's `skip` list that gives this skill's name or id.

        None if the list matches the skill only by a category.
        """
        return next((word for word in self.words if ids.extract_name(word) in self.names), None)

    def explain_refusal(self) -> str:
        """Return the reason why a required skill is not skipped."""
        return f"{self.id} can't be skipped, since it is required at {self.required_at}"


def find_skip(
    project: Project, skill_id: str, entries: Iterable[Declaration | Generation], earlier_names: Iterable[str] = ()
) -> Skip | None:
    """Return the `Skip` for a declared skill if the project's `skip` list matches it, and otherwise None.

    `entries` are the declarations that select the skill. An item of `skip` matches if it is one of the skill's
    categories, its name or an earlier name. If the item is an id, only its name is compared, so that a skill stays
    skipped when it moves to another category.
    """
    if not project.settings.skip:
        return None
    names, categories = {ids.extract_name(skill_id), *earlier_names}, set(paths.list_parents(skill_id))
    words = tuple(word for word in project.settings.skip if word in categories or ids.extract_name(word) in names)
    required_at = next((entry.place for entry in entries if entry.required), None)
    return Skip(skill_id, words, required_at, frozenset(names)) if words else None
