"""`skillkit remove`."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.git.sparse import require_checked_out
from skillkit.install.save import find_declarations
from skillkit.project.checkout import open_checkout
from skillkit.project.checkout_record import locate_skill
from skillkit.project.declaration import Declaration, Generation
from skillkit.project.declare import add_skips
from skillkit.project.declared import find_skip, list_declarations, list_generations
from skillkit.project.drift import InstalledState, is_generated_skill_edited
from skillkit.project.imports import locate_records
from skillkit.project.lock import LockEntry
from skillkit.project.nested import require_no_nested_owner
from skillkit.project.project import Project
from skillkit.project.records import GenerationRecord
from skillkit.project.selection import select_one
from skillkit.project.skills import find_matching_ids, has_namesake, keep_checked_out, select_skills_below
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Delete, Outcome, Plan
from skillkit.transaction.reviewer import Reviewer
from skillkit.transaction.seen import Seen


@dataclass(frozen=True, slots=True)
class _Target:
    id: str
    folder: Path
    home: Path
    entry: LockEntry | None


def remove(project: Project, words: Sequence[str], ui: Reviewer, *, force: bool = False, dry_run: bool = False) -> Plan:
    """Delete skills, keeping a backup of each. Without `force`, the user is asked before their own work is deleted."""
    with hold_project_lock(project, dry_run=dry_run) as current:
        plan = _plan_remove(current, words, ui, force)
        add_link_steps(current, plan)
        apply(current, plan, dry_run=dry_run)
    return plan


def _plan_remove(project: Project, words: Sequence[str], ui: Reviewer, force: bool) -> Plan:
    plan = Plan()
    targets = _find_targets(project, words)
    for skill in targets:
        _plan_one(plan, project, skill, ui, force)
    removed = {outcome.id for outcome in plan.outcomes if outcome.action is Action.REMOVED}
    _offer_to_skip(plan, project, [skill for skill in targets if skill.id in removed], ui)
    _warn_about_dependants(project, plan, removed)
    return plan


def _plan_one(plan: Plan, project: Project, skill: _Target, ui: Reviewer, force: bool) -> None:
    shown, home = project.show(skill.folder), skill.home
    if not paths.resolve(skill.folder.parent).is_relative_to(paths.resolve(home)):
        message = f"{shown} is inside a symlinked folder, so it was left alone"
        plan.refuse(skill.id, shown, SkillkitError(message, "remove it from the folder that the symlink points to"))
        return
    # The folder is read before the question, so that a yes doesn't cover files that are saved in the meantime.
    steps = []
    if os.path.lexists(skill.folder) and not _is_another_skills_folder(project, skill):
        steps.append(Delete(skill.folder, Seen.from_disk(skill.folder), backup=True, prune_to=home))
    reason = _find_reason_to_keep(project, skill, shown)
    if reason and not (force or ui.agrees_to_remove(reason)):
        message, hint = f"{reason}, so it was left alone", "add --force, which backs it up first"
        plan.refuse(skill.id, shown, SkillkitError(message, hint, code=ErrorCode.EDITED))
        return
    name = ids.extract_name(skill.id)
    # Records are stored by name, so they stay if another skill has this name.
    is_name_shared = has_namesake(project.skills, name, skill.folder)
    for record in locate_records(project, name):
        require_checked_out(record)
        if record.exists() and not is_name_shared:
            steps.append(Delete(record, Seen.from_disk(record), backup=True, prune_to=project.state_dir))
    plan.add(Outcome(skill.id, Action.REMOVED, shown), steps, {skill.id: None} if skill.entry else None)


def _offer_to_skip(plan: Plan, project: Project, removed: Sequence[_Target], ui: Reviewer) -> None:
    """Offer to add the removed skills that are still declared to `skip`, so that `sync` doesn't bring them back.

    Warn about each skill that will come back, because it is required or because the user declined.
    """
    warnings: dict[str, Hint] = {}
    settings = project.show(project.settings_path)
    for skill in removed:
        declared_id, entries = _find_declaring_entries(project, skill)
        skip, name = find_skip(project, declared_id, entries), ids.extract_name(declared_id)
        if not entries or (skip and skip.is_allowed):
            continue
        comes_back = Hint(Command("sync"), f" will {'install' if skill.entry else 'generate'} it again")
        if required := next((entry for entry in entries if entry.required), None):
            plan.warnings.append(Hint(f"{skill.id} is required at {required.place}, so ", comes_back))
        else:
            advice = f"; to do without it, add {name} to `skip` in {settings}"
            warnings[name] = Hint(f"{skill.id} is declared at {entries[0].place}, so ", comes_back, advice)

    names = join_truncated(warnings)
    if warnings and ui.agrees(f"The next sync would bring back {names}. Add {names} to `skip` in {settings}?"):
        plan.write(project, project.settings_path, add_skips(project.read(project.settings_path), list(warnings)))
        plan.notes.append(f"added {names} to `skip` in {settings}")
    else:
        plan.warnings += warnings.values()


def _find_declaring_entries(project: Project, skill: _Target) -> tuple[str, Sequence[Declaration | Generation]]:
    """Return the id under which a skill is declared, and the entries of `skills` or `generate` that ask for it."""
    with suppress(SkillkitError):  # Standards that aren't pinned yet are no reason to stop a removal.
        if skill.entry:
            return skill.entry.upstream_id, find_declarations(project, skill.entry, list_declarations(project))
        record = _read_generation_record(project, skill)
        name = ids.extract_name(record.declared_as if record and record.declared_as else skill.id)
        if entries := [entry for entry in list_generations(project) if entry.name == name]:
            return entries[0].id, entries
    return skill.id, ()


def _read_generation_record(project: Project, skill: _Target) -> GenerationRecord | None:
    """Return the record of how a skill was generated. A damaged record is no reason to stop a removal."""
    with suppress(SkillkitError):
        return project.read_generation_record(ids.extract_name(skill.id))
    return None


def _find_reason_to_keep(project: Project, skill: _Target, shown: str) -> str | None:
    """Return why removing the skill would delete the user's own work, or None if it wouldn't."""
    checkout = open_checkout(project)
    entry = skill.entry or next((each.entry for each in checkout.leftovers if each.folder == skill.folder), None)
    if entry is None:
        if (record := _read_generation_record(project, skill)) and record.declared_as:
            return f"{shown} has your edits" if is_generated_skill_edited(project, skill.folder, record) else None
        return f"{shown} may be your only copy of that skill"
    return f"{shown} has your edits" if checkout.inspect(entry).is_edited else None


def _find_targets(project: Project, words: Sequence[str]) -> list[_Target]:
    """Return the skills that the words name, each by its id, name or path, or by a category that it is in."""
    checkout = open_checkout(project)
    strays = {stray.folder for stray in checkout.strays} - {leftover.folder for leftover in checkout.leftovers}
    known = {*project.lock, *(skill.id for skill in project.skills if skill.folder not in strays)}
    targets = []
    for word in words:
        found = find_matching_ids(word, known, categories=False)
        if found and found[0] in project.lock:
            targets.append(_find_target(project, found[0], known))
        else:
            is_one_skill = found or (project.resolve_typed_path(word) / SKILL_MD).exists()
            members = [] if is_one_skill else _list_category(project, word, known)
            targets += [_find_target(project, each, known) for each in members or [word]]
    return list({target.folder: target for target in targets}.values())


def _list_category(project: Project, word: str, known: Collection[str]) -> list[str]:
    """Return the ids of the skills in the category `word`, which is a category's name or the path of its folder."""
    path = project.resolve_typed_path(word)
    is_category_folder = path.is_dir() and project.is_in_skills_folder(path.parent)
    below = (
        [skill.id for skill in select_skills_below(project.skills, paths.resolve(path))] if is_category_folder else []
    )
    return sorted(below or find_matching_ids(word, known, categories=True))


def _find_target(project: Project, word: str, known: Collection[str]) -> _Target:
    """Return the one skill that `word` names.

    The lock is searched first, since it also lists skills whose files are missing.
    """
    checkout = open_checkout(project)
    if word not in project.lock:
        skill = select_one(project, word, known)
        require_no_nested_owner(project, skill, count_links=True)
        if skill.folder == project.root:
            hint = "if you mean to delete the whole project, delete its folder by hand"
            raise SkillkitError(f"{skill.id} is the project's root, so it can't be removed", hint)
        return _Target(skill.id, skill.folder, ids.find_home(skill.folder, skill.id), project.find_lock_entry(skill))
    entry = project.lock[word]
    written = checkout.inspect(entry).entry if checkout.is_moving(entry) else entry
    folder = locate_skill(project, written)
    return _Target(entry.id, folder, ids.find_home(folder, written.id), entry)


def _is_another_skills_folder(project: Project, skill: _Target) -> bool:
    checkout = open_checkout(project)
    entry = skill.entry
    return entry is not None and checkout.is_pending(entry) and checkout.inspect(entry).state is InstalledState.MISSING


def _warn_about_dependants(project: Project, plan: Plan, removed: Collection[str]) -> None:
    others = keep_checked_out([skill for skill in project.skills if removed and skill.id not in removed])
    needs = {skill.id: skill.read_document().requires for skill in others}
    remaining_names = {skill.name for skill in others}
    for skill_id in sorted(removed):
        # A skill that was installed with --as is still required by its name in the source.
        entry = project.lock.get(skill_id)
        names = {ids.extract_name(skill_id), *([entry.upstream_name] if entry else [])} - remaining_names
        if dependants := [other for other, required in needs.items() if not names.isdisjoint(required)]:
            plan.warnings.append(f"{skill_id} is still required by {join_truncated(dependants)}")
