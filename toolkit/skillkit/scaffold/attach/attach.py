"""`skillkit attach SKILL PATH`: add a starter, a copy of a file, or imported documentation to a skill."""

import os
import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from skillkit.base import limits, paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError, did_you_mean
from skillkit.base.hints import Command, Hint
from skillkit.base.symlinks import is_link
from skillkit.base.text import count, join_truncated
from skillkit.base.tree import File, Tree
from skillkit.lint import engine
from skillkit.lint.rules.all_rules import SAFETY_RULES
from skillkit.lint.rules.links import RESOURCE_FOLDERS
from skillkit.lint.subject import Subject
from skillkit.project.drift import read_in_place
from skillkit.project.imports import Import, ImportedFile, dump_imports, locate_imports, read_imports
from skillkit.project.nested import require_no_nested_owner
from skillkit.project.origin import is_remote
from skillkit.project.project import Project
from skillkit.project.selection import select_one
from skillkit.project.skills import LocalSkill
from skillkit.scaffold.attach import pages, source, starters
from skillkit.scaffold.attach.pages import Documentation
from skillkit.skill.contents import Contents
from skillkit.skill.cost import count_characters, estimate_tokens
from skillkit.skill.document import SKILL_MD, read_document
from skillkit.skill.exclusions import find_reason_by_path
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Outcome, Plan, edit_files, plan_file_write

_MANY_TOKENS = 50_000
_MOST_FINDINGS = 10


@dataclass(frozen=True)
class AttachRequest:
    """The arguments of `attach`. `source` is what `--from` names, and `when` says when an agent should use the file."""

    skill: str
    path: str | None = None
    source: str | None = None
    when: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


@dataclass
class Attachment:
    """What `attach` did. `files` has the action for each changed path in the skill.

    `left_out` has the source's files that were not taken, each with the reason. `tokens` is the size of what was
    imported.
    """

    plan: Plan
    files: Mapping[str, Action] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    tokens: int = 0


class FetchedDocumentation(NamedTuple):
    """Documentation that was read from a source, with the record to keep of it."""

    documentation: Documentation
    record: Import


def attach(project: Project, request: AttachRequest, access: SourceAccess) -> Attachment:
    """Add the file or folder that the request names to a skill, with a line about it in SKILL.md."""
    skill, fetcher = select_one(project, request.skill), Fetcher(project, access)
    require_no_nested_owner(project, skill)
    path = parse_path(project, skill, request.path)
    # The source is read before the project is locked, since it may be slow. The path is checked again under the lock.
    fetched, copied, available = None, None, []
    if request.source is None:
        if path.startswith("references/") and "." not in posixpath.basename(path):
            path = parse_path(project, skill, f"{path}.md")
        available = starters.load_starters(project, fetcher)
    else:
        _require_free(project, skill, path, ())
        location = source.locate_source(project, request.source)
        if path.startswith("references/"):
            fetched = fetch_documentation(fetcher, skill, location, path, request.include, request.exclude)
            path = path if fetched.record.index_page else fetched.documentation.entry
        else:
            copied = _fetch_copies(fetcher, skill, location, path, request)

    with hold_project_lock(project, dry_run=access.read_only) as current:
        skill = select_one(current, request.skill)
        before = _read_editable_skill(skill)
        _require_free(current, skill, path, before)
        steps = []
        if fetched:
            entry, title = fetched.documentation.entry, fetched.documentation.title
            after = before.with_files(fetched.documentation.files)
            after = starters.add_pointer(after, entry, request.when, f'the task involves "{title}"')
            imports = {**read_imports(current, skill.name), path: fetched.record}
            steps = plan_file_write(current, locate_imports(current, skill.name), dump_imports(imports))
        elif copied:
            after = starters.add_pointer(before.with_files(copied.files), copied.entry, request.when)
        else:
            after = starters.add_starter(before, path, available, request.when)

        changed = [each for each in after if after[each] != before.get(each)]
        result = Attachment(Plan(), {each: Action.UPDATED if each in before else Action.CREATED for each in changed})
        outcome = Outcome(skill.id, Action.UPDATED, skill.shown, f"attached {path}", before=before, after=after)
        result.plan.add(outcome, [*edit_files(skill.folder, before, after), *steps])
        # A dry run needs no note about the line added to SKILL.md, since its diff shows that line.
        if not access.read_only and (line := _find_added_pointer(before, after)):
            result.plan.notes.append(f"added this line to {SKILL_MD}: {line}")
        if taken := fetched.documentation if fetched else copied:
            describe_import(result, path, taken)
            result.plan.warnings += list_findings(current, skill, after, taken.files)
        add_link_steps(current, result.plan)
        apply(current, result.plan, dry_run=access.read_only)
    if fetched:
        remember_source(fetcher, path, fetched.record.source)
    return result


def _find_added_pointer(before: Tree, after: Tree) -> str | None:
    """Return the list item that SKILL.md has in `after` but not in `before`, or None if there is none."""
    old, new = (Counter(map(str.rstrip, read_document(tree).body.splitlines())) for tree in (before, after))
    return next((line for line in new - old if line.startswith("- ")), None)


def parse_path(project: Project, skill: LocalSkill, typed: str | None) -> str:
    """Return the typed path relative to the skill's folder.

    The user may also type it relative to the current folder.
    """
    hint = "name a file under scripts/, references/ or assets/, such as scripts/check.py"
    if not typed:
        raise UsageError("no destination inside the skill was given", hint)
    path = posixpath.normpath(typed.replace("\\", "/"))
    if path.partition("/")[0] not in RESOURCE_FOLDERS and project.resolve_typed_path(path).is_relative_to(skill.folder):
        path = paths.make_relative(project.resolve_typed_path(path), skill.folder)
    folder, _, rest = path.partition("/")
    if not paths.is_safe(path):
        raise UsageError(
            f"{typed} is not a path inside the skill", f"{hint}; to copy an existing file there, name it with --from"
        )
    if path in RESOURCE_FOLDERS:
        raise UsageError(f"{typed} needs a name after it", f"write {path}/NAME")
    if folder not in RESOURCE_FOLDERS:
        hint = did_you_mean(path, [f"{each}/{rest}" for each in RESOURCE_FOLDERS], hint) if rest else hint
        raise UsageError(f"{typed} is not in the skill's scripts/, references/ or assets/", hint)
    if problem := paths.find_windows_path_problem(path):
        raise UsageError(f"{typed} would break on Windows: {problem}", "choose another name")
    if reason := find_reason_by_path(path):
        raise UsageError(f"{typed} would be left out of the skill ({reason})", "choose another name")
    if paths.is_same_name(posixpath.basename(path), SKILL_MD):
        raise UsageError(f"some agents would load {typed} as a skill of its own", "choose another name")
    return path


def _read_editable_skill(skill: LocalSkill) -> Tree:
    tree = read_in_place(skill.folder, ()).tree
    if is_link(skill.folder / SKILL_MD):
        raise SkillkitError(f"{skill.show(SKILL_MD)} is a symlink", "replace it with the file that it leads to")
    read_document(tree).require_readable(skill.show(SKILL_MD))
    return tree


def _require_free(project: Project, skill: LocalSkill, path: str, existing: Collection[str]) -> None:
    """Raise if the skill already has something at `path`, even under a name that differs only in letter case."""
    require_plain_folders(skill, path)
    taken = {paths.fold_name(each): each for each in (*existing, *paths.list_parent_folders(existing))}
    if os.path.lexists(skill.folder / path) or paths.fold_name(path) in taken:
        refresh = Hint("to import it again, run ", Command("attach", skill.name, path, "--refresh"))
        hint = refresh if path in read_imports(project, skill.name) else "choose another name, or delete it first"
        shown = skill.show(taken.get(paths.fold_name(path), path))
        raise SkillkitError(f"{shown} already exists", hint, code=ErrorCode.EXISTS)


def require_plain_folders(skill: LocalSkill, path: str) -> None:
    """Raise if a folder above `path` is a file or a symlink. Through a symlink, the file would land somewhere else."""
    for folder in paths.list_parents(path):
        if is_link(skill.folder / folder) or (skill.folder / folder).is_file():
            kind = "symlink" if is_link(skill.folder / folder) else "file"
            message = f"{skill.show(folder)} is a {kind}, so {path} can't go there"
            raise SkillkitError(message, "replace it with a folder, or choose another path", code=ErrorCode.EXISTS)


def fetch_documentation(
    fetcher: Fetcher,
    skill: LocalSkill,
    location: str,
    path: str,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    earlier: Import | None = None,
) -> FetchedDocumentation:
    """Read documentation from a source, and convert it for the skill.

    If there was an `earlier` import, its index or its single page keeps the same path.
    """
    source.require_allowed(fetcher.project, location)
    shown, index = strip_credentials(location), None
    if source.is_local_folder(fetcher.project, location):
        folder = source.SourceFolder(fetcher, location, skill.folder, path)
        documentation = pages.import_folder(folder, path, include, exclude, earlier.index_page if earlier else None)
        index = documentation.entry
    else:
        single = source.read_single_file(fetcher, location, source.MOST_PAGE_BYTES)
        _refuse_patterns(shown, [*include, *exclude])
        documentation = pages.import_page(single, path if earlier else pages.choose_page_path(path, single), shown)
    # An unchanged file keeps its old entry in the record, since another version of zlib may compress it differently.
    known = earlier.files if earlier else {}
    files = {
        place: known[place]._replace(source_path=documentation.source_paths.get(place))
        if place in known and known[place].unpack() == file
        else ImportedFile.pack(file, documentation.source_paths.get(place))
        for place, file in documentation.files.items()
    }
    return FetchedDocumentation(documentation, Import(shown, include, exclude, index, files))


def _fetch_copies(
    fetcher: Fetcher, skill: LocalSkill, location: str, path: str, request: AttachRequest
) -> Documentation:
    """Read a file or a folder that is to be copied into scripts/ or assets/ without conversion."""
    if is_remote(location):
        source.require_allowed(fetcher.project, location)
    if not source.is_local_folder(fetcher.project, location):
        _refuse_patterns(strip_credentials(location), [*request.include, *request.exclude])
        file = source.read_single_file(fetcher, location, limits.FILE_BYTES).file
        return Documentation(path, path, {path: _mark_script(path, file)})
    folder = source.SourceFolder(fetcher, location, skill.folder, path)
    is_chosen = source.make_path_filter(request.include, request.exclude)
    chosen = list(filter(is_chosen, folder.paths))
    folder.require_within_limits(chosen, limits.FILE_BYTES)
    left_out = folder.left_out | dict.fromkeys(folder.hidden, "hidden; if it holds no secrets, attach it by itself")
    copies = Documentation(path, path, left_out={each: why for each, why in left_out.items() if is_chosen(each)})
    for source_path, file in folder.read_without_keys(chosen, copies.left_out):
        copies.files[f"{path}/{source_path}"] = _mark_script(path, file)
    if not copies.files:
        message = f"the folder {location!r} has no file to copy"
        if copies.left_out:
            message += "; left out: " + join_truncated(f"{each} ({why})" for each, why in copies.left_out.items())
        raise SkillkitError(
            message, "check any --include and --exclude, or name another folder", code=ErrorCode.NOT_FOUND
        )
    return copies


def _mark_script(path: str, file: File) -> File:
    """Return the file with its exec bit set if it is in scripts/ and starts with `#!`.

    This is needed because a downloaded file never has an exec bit.
    """
    return file.with_executable(file.executable or (path.startswith("scripts/") and file.has_shebang))


def _refuse_patterns(shown: str, patterns: Sequence[str]) -> None:
    if patterns:
        raise UsageError(f"--include and --exclude choose among a folder's files, and {shown} is one file", "drop them")


def remember_source(fetcher: Fetcher, path: str, location: str) -> None:
    """Record in the user's cache that the user typed this source, so that a later refresh may trust it.

    Anyone who can commit could put a source into the record of imports, but nobody else can write to the cache.
    """
    fetcher.cache.put_names(_make_source_key(fetcher, path, location), {path})


def was_named_by_user(fetcher: Fetcher, path: str, location: str) -> bool:
    return bool(fetcher.cache.get_names(_make_source_key(fetcher, path, location)))


def _make_source_key(fetcher: Fetcher, path: str, location: str) -> str:
    return f"attach {path} from {location if is_remote(location) else paths.resolve(fetcher.project.root / location)}"


def describe_import(result: Attachment, path: str, documentation: Documentation) -> None:
    """Add notes to the report on how many tokens the imported files have, and on what was not imported."""
    sizes = {place: estimate_tokens(count_characters(file)) for place, file in documentation.files.items()}
    tokens, plan = sum(sizes.values()), result.plan
    result.tokens += tokens
    result.left_out |= documentation.left_out
    if path.startswith("references/"):
        largest = max(sizes, key=sizes.__getitem__)
        details = f" in {len(sizes):,} files; the largest is {largest}, with {sizes[largest]:,}"
        plan.notes.append(f"{path} has about {count(tokens, 'token')}{details if len(sizes) > 1 else ''}")
        if tokens > _MANY_TOKENS:
            advice = "; choose pages with --include and --exclude" if len(sizes) > 1 else ""
            plan.notes.append(f"a few focused references serve an agent better than a whole manual{advice}")
    if documentation.unlinked:
        plan.notes.append(
            f"turned {count(documentation.unlinked, 'link')} into plain text, since the target was not imported"
        )
    for reason in dict.fromkeys(documentation.left_out.values()):
        names = [source_path for source_path, each in documentation.left_out.items() if each == reason]
        plan.warnings.append(f"left out {join_truncated(names, 10)} ({reason})")


def list_findings(project: Project, skill: LocalSkill, tree: Tree, among: Collection[str]) -> Iterator[str]:
    """Yield what the safety rules find in the files `among`, such as an access token in an imported example.

    After `_MOST_FINDINGS` of them, a last line says how many more there are.
    """
    shown = set(map(skill.show, among))
    subject = Subject(skill.id, skill.shown, Contents(tree), engine.build_context(project))
    findings = [each for each in engine.check_skill(subject, SAFETY_RULES) if each.path in shown]
    yield from (f"{each.path}:{each.line}: {each.message} [{each.rule}]" for each in findings[:_MOST_FINDINGS])
    if len(findings) > _MOST_FINDINGS:
        yield Hint(Command("check", skill.name), f" lists {len(findings) - _MOST_FINDINGS:,} more findings")
