"""Saving a declaration for `install --save`, and finding the declarations that select an installed skill."""

from collections.abc import Sequence

from skillkit.base import paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import File
from skillkit.project.declaration import Declaration
from skillkit.project.declare import add_declaration
from skillkit.project.declared import find_skip, list_declarations
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.sources.address import is_same_source
from skillkit.sources.parse_address import parse_address
from skillkit.sources.source import Snapshot
from skillkit.transaction.plan import Action, Plan, Put


def make_declaration(typed: str, snapshot: Snapshot, select: Sequence[str]) -> Declaration:
    """Return the declaration to save. It has no credentials, and a local path is relative to the project's root."""
    origin, source = snapshot.origin, strip_credentials(typed)
    if not origin.is_remote:
        source = paths.join(origin.location, origin.path) + (f"#{origin.ref}" if origin.ref else "")
    words = tuple(dict.fromkeys(map(ids.normalize_word, select)))
    return Declaration(source, () if "*" in words else words, snapshot.range)


def plan_save(plan: Plan, project: Project, declaration: Declaration) -> None:
    """Add the step that writes the declaration into the settings, unless one of its skills was refused."""
    path, shown = project.settings_path, project.show(project.settings_path)
    if any(outcome.action is Action.REFUSED for outcome in plan.outcomes):
        plan.warnings.append(f"{shown} was left as it is: a skill was refused, and `sync` would refuse it too")
        return
    data = project.read(path)
    # The plan may save a choice of agents too, and a file can be written only once.
    for step in plan.steps:
        if isinstance(step, Put) and step.path == path and isinstance(step.content, File):
            data = step.content.read()
    plan.steps = [step for step in plan.steps if step.path != path]
    plan.write(project, path, add_declaration(data, declaration))
    plan.notes.append(Hint(f"declared in {shown}, so ", Command("sync"), " keeps it up to date"))
    for entry in filter(None, plan.locked.values()):
        if skip := find_skip(project, entry.upstream_id, ()):
            warning = f"{shown} skips {skip.words[0]}; take it out of skip, or "
            plan.warnings.append(Hint(warning, Command("sync"), f" will remove {entry.id} again"))


def find_declarations(project: Project, entry: LockEntry) -> list[Declaration]:
    """Return the declarations that select an installed skill, as far as can be told without reading their sources."""
    words = {"*", entry.upstream_id, entry.upstream_name, entry.upstream_folder, *paths.list_parents(entry.upstream_id)}
    found = []
    for declaration in list_declarations(project):
        selects = not declaration.select or not words.isdisjoint(each.rstrip("/") for each in declaration.select)
        if declaration.source == entry.upstream_name or (selects and _has_same_source(project, declaration, entry)):
            found.append(declaration)
    return found


def _has_same_source(project: Project, declaration: Declaration, entry: LockEntry) -> bool:
    if declaration.follows_standards:
        return project.stored_pin is not None and project.stored_pin.origin.is_same_place(entry.origin)
    try:
        address = parse_address(declaration.source, project, start=project.root)
    except SkillkitError:
        return False
    return any(is_same_source(project, reading.origin, entry.origin) for reading in address.readings)
