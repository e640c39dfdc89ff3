"""Saving a declaration for `install --save`, and comparing installed skills with their declarations."""

from collections.abc import Sequence
from contextlib import suppress

from skillkit.base import paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.base.tree import File
from skillkit.project.declaration import Declaration
from skillkit.project.declare import add_declaration
from skillkit.project.declared import find_skip, list_declarations
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.project import Project
from skillkit.project.settings import Settings, parse_settings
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
    data = add_declaration(data, declaration)
    plan.write(project, path, data)
    earlier_warnings = len(plan.warnings)
    warn_of_outdated_declarations(plan, project, parse_settings(data, shown))
    for entry in filter(None, plan.locked.values()):
        if skip := find_skip(project, entry.upstream_id, ()):
            warning = f"{shown} skips {skip.words[0]}; take it out of `skip`, or "
            plan.warnings.append(Hint(warning, Command("sync"), f" will remove {entry.id} again"))
    if len(plan.warnings) == earlier_warnings:
        plan.notes.append(Hint(f"declared in {shown}, so ", Command("sync"), " keeps it up to date"))
    else:
        plan.notes.append(f"declared in {shown}")


def warn_of_outdated_declarations(plan: Plan, project: Project, settings: Settings | None = None) -> None:
    """Warn if the plan gives a declared skill another source, ref or range, which `sync` would undo or refuse.

    If the plan also changes the project's settings, pass the new ones as `settings`.
    """
    # A renamed skill is in the old lock under another id. Its change in the plan lists both ids.
    all_ids = {each: change.locked_ids for change in plan.skill_changes for each in change.locked_ids}
    pairs = (
        (project.lock.get(old_id), new)
        for new in filter(None, plan.locked.values())
        for old_id in all_ids.get(new.id, [new.id])
    )
    changed = [(old, new) for old, new in pairs if old and (old.origin, old.range) != (new.origin, new.range)]
    skills_by_place: dict[str, list[str]] = {}
    with suppress(SkillkitError):  # Standards that aren't pinned yet are no reason to stop.
        declarations = list_declarations(project, settings) if changed else []
        for old, new in changed:
            for declaration in _select_outdated(project, find_declarations(project, old, declarations), new):
                skills_by_place.setdefault(declaration.place, []).append(new.id)
    for place, skill_ids in skills_by_place.items():
        warning = f"{place} still declares {join_truncated(skill_ids)} with another source or version, so "
        plan.warnings.append(Hint(warning, Command("sync"), " will undo this change or refuse the skill"))


def _select_outdated(project: Project, declarations: Sequence[Declaration], entry: LockEntry) -> list[Declaration]:
    """Return the declarations that would make `sync` change the entry's source, ref or range, or refuse the skill."""
    from skillkit.base.versions import Range
    from skillkit.sources.tags import extract_version

    refs = {each: _list_declared_refs(project, each, entry) for each in declarations}
    others = [each for each in declarations if entry.origin.ref not in refs[each] or each.version != entry.range]
    is_also_declared = len(others) < len(declarations)
    version = extract_version(entry.tag) or entry.version

    def gives_way(declaration: Declaration) -> bool:
        """Return whether `sync` keeps the entry's ref and range, although this declaration asks for a wider choice."""
        if None not in refs[declaration] or declaration.follows_standards:
            return False
        if declaration.version is None:
            return is_also_declared or not entry.is_synced
        return is_also_declared and Range.parse(declaration.version).allows(version)

    return [each for each in others if not gives_way(each)]


def _list_declared_refs(project: Project, declaration: Declaration, entry: LockEntry) -> list[str | None]:
    """Return the refs that a declaration may ask for in the lock entry's source.

    There can be several, since an address can be ambiguous. None in the list means that the address names no ref. The
    list is empty if the declaration is for another source.
    """
    if declaration.source == entry.upstream_name and entry.origin.kind in (SourceKind.CATALOGUE, SourceKind.BUILT_IN):
        return [None]
    return [origin.ref for origin in _find_origins(project, declaration, entry)]


def find_declarations(project: Project, entry: LockEntry, declarations: Sequence[Declaration]) -> list[Declaration]:
    """Return the declarations that select an installed skill, as far as can be told without reading their sources."""
    words = {"*", entry.upstream_id, entry.upstream_name, entry.upstream_folder, *paths.list_parents(entry.upstream_id)}
    found = []
    for declaration in declarations:
        selects = not declaration.select or not words.isdisjoint(each.rstrip("/") for each in declaration.select)
        if declaration.source == entry.upstream_name or (selects and _find_origins(project, declaration, entry)):
            found.append(declaration)
    return found


def _find_origins(project: Project, declaration: Declaration, entry: LockEntry) -> list[Origin]:
    """Return the origins that a declaration's source may stand for, keeping only those in the lock entry's source."""
    if declaration.follows_standards:
        origins = [project.stored_pin.origin] if project.stored_pin else []
    else:
        try:
            origins = [each.origin for each in parse_address(declaration.source, project, start=project.root).readings]
        except SkillkitError:
            return []
    return [origin for origin in origins if is_same_source(project, origin, entry.origin)]
