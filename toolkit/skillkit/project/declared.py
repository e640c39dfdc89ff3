"""What a project is declared to have: the union of its standards' `skills` and its own.

A nested project doesn't inherit these, since the project around it has the skills already.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cache, partial

from skillkit.project.declaration import Declaration
from skillkit.project.own_files import files_of
from skillkit.project.policy import Policy
from skillkit.project.project import Project
from skillkit.project.settings import Settings


def declarations_of(project: Project) -> list[Declaration]:
    return applicable(project.settings, project.declared_policies, partial(files_of, project))


def applicable(
    settings: Settings, policies: Iterable[Policy], list_files: Callable[[], Collection[str]]
) -> list[Declaration]:
    """The declarations whose `when` holds, the standards' first. The files are listed only if one has a `when`.

    For a commit that isn't checked out, list them with `own_files.files_in`.
    """
    files = cache(list_files)
    written = [*(declaration for policy in policies for declaration in policy.skills), *settings.skills]
    return [declaration for declaration in written if not declaration.when or declaration.applies_to(files())]
