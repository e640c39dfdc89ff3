"""`skillkit attach --refresh`: import a skill's documentation again, and merge it with the author's edits."""

import os
from collections.abc import Mapping
from dataclasses import replace

from skillkit.base import paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.diff import FileChangeKind, find_changes, find_drift
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError, did_you_mean
from skillkit.base.hints import Command, Hint
from skillkit.base.markers import describe_unresolved, list_unresolved_files
from skillkit.base.symlinks import is_link
from skillkit.base.text import join_truncated
from skillkit.base.tree import FileHash, Tree
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.merge.trees import Base, Merged, merge
from skillkit.project.drift import read_in_place
from skillkit.project.imports import Import, dump_imports, locate_imports, read_imports
from skillkit.project.nested import require_no_nested_owner
from skillkit.project.origin import is_remote
from skillkit.project.project import Project
from skillkit.project.selection import select_one
from skillkit.project.skills import LocalSkill
from skillkit.scaffold.attach import source
from skillkit.scaffold.attach.attach import (
    Attachment,
    AttachRequest,
    FetchedDocumentation,
    describe_import,
    fetch_documentation,
    list_findings,
    parse_path,
    remember_source,
    require_plain_folders,
    was_named_by_user,
)
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.transaction.apply import apply, hold_project_lock, make_changed_meanwhile_error
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.merge_steps import plan_merge_steps
from skillkit.transaction.plan import Action, Delete, Outcome, Plan, Step, edit_files, plan_file_write
from skillkit.transaction.reviewer import Reviewer
from skillkit.transaction.seen import Seen

_ACTIONS = {
    FileChangeKind.ADDED: Action.CREATED,
    FileChangeKind.MODIFIED: Action.UPDATED,
    FileChangeKind.DELETED: Action.REMOVED,
}


def refresh(
    project: Project, request: AttachRequest, access: SourceAccess, on_conflict: OnConflict, ui: Reviewer
) -> Attachment:
    """Import the skill's documentation again. The request's source and patterns replace the recorded ones."""
    skill, fetcher = select_one(project, request.skill), Fetcher(project, access)
    require_no_nested_owner(project, skill)
    imports = _read_present_imports(project, skill)
    fetched = _fetch_again(fetcher, skill, imports, request)

    with hold_project_lock(project, dry_run=access.read_only) as current:
        if _read_present_imports(current, skill) != imports:
            raise make_changed_meanwhile_error(skill.shown)
        result = _plan_refresh(current, skill, imports, fetched, Choices(on_conflict))
        if choices := ui.choose(result.plan):
            result = _plan_refresh(current, skill, imports, fetched, choices)
        add_link_steps(current, result.plan)
        apply(current, result.plan, dry_run=access.read_only)
    if request.source:
        for path, each in fetched.items():
            remember_source(fetcher, path, each.record.source)
    return result


def check_imports(project: Project, request: AttachRequest, access: SourceAccess) -> Attachment:
    """Report whether the documentation has changed at its source since it was imported.

    The author's own edits to the imported pages don't count.
    """
    skill = select_one(project, request.skill)
    require_no_nested_owner(project, skill)
    imports = _read_present_imports(project, skill)
    fetched = _fetch_again(Fetcher(project, access), skill, imports, request, is_check=True)
    imported = _make_base(imports, fetched).hashes
    stale = list(find_drift(imported, _collect_files(fetched)))
    outcome = Outcome(skill.id, Action.UNCHANGED, skill.shown, "its imported documentation is up to date")
    if stale:
        message = f"the documentation imported into {skill.id} is out of date: {join_truncated(stale)}"
        error = SkillkitError(message, Hint("run ", _make_command(request)), code=ErrorCode.BEHIND)
        outcome = Outcome(skill.id, Action.BEHIND, skill.shown, error=error)
    result = Attachment(Plan([outcome]), dict.fromkeys(stale, Action.BEHIND))
    for each in fetched.values():
        result.left_out |= each.documentation.left_out
    _warn_of_markers(result.plan, skill, read_in_place(skill.folder, imported).tree, imported)
    return result


def _read_present_imports(project: Project, skill: LocalSkill) -> dict[str, Import]:
    """Return the skill's imports, leaving out those whose file or folder the author has deleted."""
    read_in_place(skill.folder, ())  # This raises if files are absent only because git has not checked them out.
    imports = read_imports(project, skill.name)
    return {path: record for path, record in imports.items() if os.path.lexists(skill.folder / path)}


def _fetch_again(
    fetcher: Fetcher,
    skill: LocalSkill,
    imports: Mapping[str, Import],
    request: AttachRequest,
    *,
    is_check: bool = False,
) -> dict[str, FetchedDocumentation]:
    """Read the selected imports again from their sources, and return the converted pages by each import's path."""
    project, fetched = fetcher.project, {}
    for path in _select_imports(project, skill, imports, request):
        record = imports[path]
        location = source.locate_source(project, request.source) if request.source else record.source
        if not (request.source or was_named_by_user(fetcher, path, location)):
            naming_source = replace(request, path=path, source=_spell_for_user(project, location))
            source.require_trusted(project, location, _make_command(naming_source, is_check=is_check))
        follow_move = _make_command(replace(request, path=path, source="NEW-PLACE"), is_check=is_check)
        _require_source_as_imported(project, path, record, location, follow_move)
        include, exclude = request.include or record.include, request.exclude or record.exclude
        fetched[path] = fetch_documentation(fetcher, skill, location, path, include, exclude, record)
        _require_still_readable(record, fetched[path])
    return fetched


def _require_source_as_imported(
    project: Project, path: str, record: Import, location: str, follow_move: Command
) -> None:
    """Raise if the source is gone, or has changed from a file to a folder or the reverse.

    `follow_move` is the command to suggest for a source that has moved.
    """
    is_folder = source.is_local_folder(project, location)
    if is_folder and not record.index_page:
        message = f"{path} was imported from one file, and {location} is a folder"
        raise SkillkitError(message, "name a file, or attach the folder under another name")
    hint = Hint("put it back, or say where it is now with ", follow_move)
    if record.index_page and not is_folder:
        message = f"{path} was imported from a folder, and there is no folder at {strip_credentials(location)}"
        raise SkillkitError(message, hint, code=ErrorCode.NOT_FOUND)
    if not is_remote(location) and not (project.root / location).exists():
        raise SourceError(f"{path} was imported from {location}, which doesn't exist", hint, code=ErrorCode.NOT_FOUND)


def _make_command(request: AttachRequest, *, is_check: bool = False) -> Command:
    """Return the `attach` command line that repeats this request, to show in a hint."""
    words = [request.skill, *([request.path] if request.path else []), "--refresh", *(["--check"] if is_check else [])]
    words += ["--from", strip_credentials(request.source)] if request.source else []
    for flag, patterns in (("--include", request.include), ("--exclude", request.exclude)):
        words += [word for pattern in patterns for word in (flag, pattern)]
    return Command("attach", *words)


def _spell_for_user(project: Project, location: str) -> str:
    """Return a recorded source as the user would type it after `--from`, so that it works from any folder."""
    return location if is_remote(location) else paths.resolve(project.root / location).as_posix()


def _select_imports(
    project: Project, skill: LocalSkill, imports: Mapping[str, Import], request: AttachRequest
) -> list[str]:
    if not imports:
        hint = Hint("import documentation with ", Command("attach", skill.name, "references/NAME", "--from", "SOURCE"))
        message = f"this project has no record of documentation that was imported into {skill.id}"
        raise SkillkitError(message, hint, code=ErrorCode.NOT_FOUND)
    if request.path is None:
        return list(imports)
    path = parse_path(project, skill, request.path)
    if found := next(filter(imports.__contains__, (path, f"{path}.md")), None):
        return [found]
    suggestion = did_you_mean(path, imports, f"its imports are {join_truncated(imports)}")
    raise SkillkitError(f"{path} is not one of the imports of {skill.id}", suggestion, code=ErrorCode.NOT_FOUND)


def _require_still_readable(record: Import, fetched: FetchedDocumentation) -> None:
    """Raise if an imported page is still in the source but can no longer be converted.

    Otherwise the refresh would delete the page from the skill.
    """
    for file in record.files.values():
        if file.source_path and file.source_path in fetched.documentation.unreadable:
            message = f"{record.source}/{file.source_path} can't be imported any more"
            reason = fetched.documentation.left_out[file.source_path]
            raise SkillkitError(
                f"{message} ({reason})", "repair it, or drop it with --exclude", code=ErrorCode.BAD_FILE
            )


def _make_base(imports: Mapping[str, Import], fetched: Mapping[str, FetchedDocumentation]) -> Base:
    files = {place: file for path in fetched for place, file in imports[path].files.items()}
    return Base({place: file.hash for place, file in files.items()}, lambda place: files[place].unpack())


def _collect_files(fetched: Mapping[str, FetchedDocumentation]) -> Tree:
    return Tree({place: file for each in fetched.values() for place, file in each.documentation.files.items()})


def _plan_refresh(
    project: Project,
    skill: LocalSkill,
    imports: Mapping[str, Import],
    fetched: Mapping[str, FetchedDocumentation],
    choices: Choices,
) -> Attachment:
    base, theirs = _make_base(imports, fetched), _collect_files(fetched)
    for place in theirs:
        require_plain_folders(skill, place)
        if is_link(skill.folder / place):
            raise SkillkitError(f"{skill.show(place)} is a symlink", "replace it with a file, or use --exclude")
    # The skill's other files are in neither the base nor the source, so the merge keeps them as the author's additions.
    contents = read_in_place(skill.folder, {*base.hashes, *theirs})
    merged = merge(base, contents.tree, theirs, choices)
    files = {place: _ACTIONS[change] for place, change in find_changes(contents.tree, merged.tree).items()}
    action = Action.MERGED if merged.merged_files else Action.UPDATED if files else Action.UNCHANGED
    detail = "; ".join(
        f"{kind} {join_truncated(place for place in files if files[place] is kind)}"
        for kind in dict.fromkeys(files.values())
    )
    outcome = Outcome(skill.id, action, skill.shown, detail, is_generated=True)
    outcome, _, is_skipped = plan_merge_steps(outcome, skill.folder, contents, merged)

    result = Attachment(Plan())
    conflicts = dict.fromkeys((each.path for each in merged.conflicts if outcome.error), Action.CONFLICT)
    if is_skipped:
        result.plan.add(replace(outcome, detail=""))
        return replace(result, files=conflicts)
    renewed = {**imports, **{path: each.record for path, each in fetched.items()}}
    steps = _plan_edits_in_place(skill, contents.tree, merged)
    steps += plan_file_write(project, locate_imports(project, skill.name), dump_imports(renewed))
    result.plan.add(outcome, steps)
    result.files = files | dict.fromkeys(merged.merged_files, Action.MERGED) | conflicts
    for path, each in fetched.items():
        describe_import(result, path, each.documentation)
    if files:
        result.plan.warnings += list_findings(project, skill, merged.tree, files)
    if not outcome.error:
        _warn_of_markers(result.plan, skill, merged.tree, theirs.get_hashes())
    return result


def _warn_of_markers(plan: Plan, skill: LocalSkill, tree: Tree, imported: Mapping[str, FileHash]) -> None:
    """Add a warning if any imported pages still have the markers of an earlier refresh's conflict."""
    edited = (place for place in find_drift(imported, tree) if place in imported)
    if marked := list_unresolved_files(tree, edited, {}):
        plan.warnings.append("; ".join(describe_unresolved(skill.id, list(map(skill.show, marked)))))


def _plan_edits_in_place(skill: LocalSkill, before: Tree, merged: Merged) -> list[Step]:
    """Return steps that change the files one by one.

    The whole folder isn't replaced, since it may be the project's root.
    """
    backup = any(clash.choice is OnConflict.THEIRS for each in merged.conflicts for clash in each.clashes)
    gone = before.without(merged.tree)
    deletions = [Delete(skill.folder / path, Seen.from_file(file), backup, skill.folder) for path, file in gone.items()]
    return [*edit_files(skill.folder, before, merged.tree, backup=backup), *deletions]
