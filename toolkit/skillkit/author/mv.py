"""`skillkit mv`: rename or move a skill or a category, and repair other skills and instruction files to match."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from skillkit.base import limits, paths
from skillkit.base.diff import find_drift
from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Hint
from skillkit.base.progress import track
from skillkit.base.symlinks import is_link, read_link_target
from skillkit.base.text import UndecodableError, decode, find_line_number, join_truncated, splice
from skillkit.base.tree import File, Tree
from skillkit.base.user_cache import Cache
from skillkit.base.yamltree import Items
from skillkit.git.repository import Repository
from skillkit.git.sparse import require_checked_out
from skillkit.git.standalone import is_git_installed
from skillkit.git.working_tree import find_repository_root
from skillkit.project.checkout import open_checkout
from skillkit.project.drift import read_in_place, read_installed
from skillkit.project.imports import locate_records
from skillkit.project.lock import LOCK_FILE, LockEntry
from skillkit.project.name_index import NameIndex, require_allowed_category
from skillkit.project.nested import find_nested_owner, require_no_nested_owner
from skillkit.project.project import Project
from skillkit.project.project_marks import find_marked_on_disk
from skillkit.project.selection import select_one
from skillkit.project.skills import LocalSkill, find_matching_ids, keep_checked_out
from skillkit.skill import ids
from skillkit.skill.cases import rename_in_cases
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, delete_metadata, read_document, set_metadata, set_name
from skillkit.skill.exclusions import Reason
from skillkit.skill.markdown import Markdown
from skillkit.skill.references import (
    Moves,
    find_path_replacements,
    find_stale_mentions,
    redirect_paths,
    rename_other_skill,
)
from skillkit.sources.shared_names import read_shared_names
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import (
    Action,
    Move,
    Outcome,
    Plan,
    Put,
    Step,
    delete_folder,
    edit_files,
    rename_record,
    replace_folder,
)
from skillkit.transaction.seen import Seen

# The files in which a project instructs its agents. The names count in any folder, and the patterns start at the root.
_INSTRUCTION_NAMES = ("AGENTS.md", "AGENT.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_INSTRUCTION_PATTERNS = (
    *_INSTRUCTION_NAMES,
    *(".cursorrules", ".windsurfrules", ".clinerules", ".clinerules/*.md", ".junie/guidelines.md"),
    *(".claude/CLAUDE.md", ".github/copilot-instructions.md"),
    *(f".claude/{folder}/**/*.md" for folder in ("rules", "commands", "agents")),
    *(f".github/{folder}/**/*.md" for folder in ("instructions", "prompts", "agents")),
    *(f"{folder}/rules/**/*.md*" for folder in (".cursor", ".windsurf", ".agent", ".agents")),
)

_RENAMED_FROM = "renamed-from"


def move(project: Project, word: str, destination: str, *, dry_run: bool = False) -> Plan:
    """Move the skill or category that `word` names to `destination`.

    A destination that ends in a slash is a category to move into, and `/` alone means no category.
    """
    with hold_project_lock(project, dry_run=dry_run) as current:
        plan = _plan_move(current, word, destination)
        add_link_steps(current, plan)
        apply(current, plan, dry_run=dry_run)
    return plan


def _plan_move(project: Project, word: str, destination: str) -> Plan:
    new_ids = _choose_new_ids(project, word, destination)
    folders = _claim_folders(project, new_ids)
    root = project.root
    moves = Moves(
        str(root),
        {paths.make_relative(old.folder, root): paths.make_relative(new, root) for old, new in folders.items()},
    )
    renames = {
        skill.name: ids.extract_name(new_id)
        for skill, new_id in new_ids.items()
        if skill.name != ids.extract_name(new_id)
    }
    plan = Plan(is_all_or_nothing=True)  # A partial move would leave broken references.
    for skill in new_ids:
        require_checked_out(skill.folder)
    readable = keep_checked_out(project.skills)
    for skill in track(readable, "Following references"):
        if skill in new_ids or (skill.root == root and not is_link(skill.folder)):
            _plan_skill(plan, project, skill, new_ids.get(skill, skill.id), moves, renames)
    for old, new in renames.items():
        for old_record, new_record in zip(locate_records(project, old), locate_records(project, new), strict=True):
            plan.steps += rename_record(old_record, new_record)
    _plan_mentions(plan, project, moves, renames)
    stale = {key for skill in new_ids for key in (skill.id, skill.name) if key in project.settings.ignore}
    plan.warnings += [
        f"`ignore` in the settings still names {key}; change it to the new id"
        for key in sorted(stale)
        if key in renames or "/" in key
    ]
    return plan


def _choose_new_ids(project: Project, word: str, destination: str) -> dict[LocalSkill, str]:
    """Return the new id of each skill that moves. `word` names one skill, or else a category."""
    known = {skill.id for skill in project.skills}
    into = destination.replace("\\", "/").endswith("/")
    target = "" if destination == "/" else ids.parse_id(destination)
    category = ids.normalize_word(word)
    inside = [skill for skill in project.skills if skill.id.startswith(category + "/")]
    if inside and not find_matching_ids(word, known, categories=False):
        target = paths.join(target, ids.extract_name(category)) if into and target else target
        return {skill: paths.join(target, skill.id.removeprefix(category + "/")) for skill in inside}
    skill = select_one(project, word)
    return {skill: paths.join(target, skill.name) if into else target}


def _claim_folders(project: Project, new_ids: dict[LocalSkill, str]) -> dict[LocalSkill, Path]:
    """Reserve and return the new folder of each skill that moves. Raise if any of the skills can't move there."""
    names_in_use, folders = NameIndex(project), {}
    for skill, new_id in new_ids.items():
        if new_id == skill.id:
            message = f"the skill's id is already {skill.id}, so there is nothing to move"
            raise SkillkitError(message, "give another name or category")
        require_no_nested_owner(project, skill, count_links=True)
        _require_movable(project, skill)
        if not project.find_lock_entry(skill):
            require_allowed_category(project, ids.extract_category(new_id))
        hint = "choose another id; to move into a category, end it with a slash"
        folders[skill] = names_in_use.claim(new_id, hint, home=project.find_skills_home(skill), leaving=skill.folder)
    return folders


def _require_movable(project: Project, skill: LocalSkill) -> None:
    if skill.folder == project.root:
        problem = "is the project's root"
    elif is_link(skill.folder):
        problem = "is a symlink"
    elif skill.root != project.root:
        problem = "is in a symlinked folder that leads out of the project"
    else:
        return
    raise SkillkitError(f"{skill.shown} {problem}, so it can't move", "move it by hand")


def _plan_skill(
    plan: Plan, project: Project, skill: LocalSkill, new_id: str, moves: Moves, renames: dict[str, str]
) -> None:
    """Add one skill's changes to the plan: its own move, if any, and its references to the skills that move."""
    entry = project.find_lock_entry(skill)
    old = read_installed(skill.folder, entry) if entry else read_in_place(skill.folder, ())
    folder = paths.make_relative(skill.folder, project.root).removesuffix(".")
    tree = redirect_paths(old.tree, folder, moves)
    stale = (moves.locate_afterwards(paths.join(folder, path)) for path in find_stale_mentions(old.tree, folder, moves))
    plan.warnings += [f"{path} mentions a path that is wrong after the move; correct it by hand" for path in stale]
    for old_name, new_name in renames.items():
        tree = rename_other_skill(tree, old_name, new_name)
    if (name := ids.extract_name(new_id)) != skill.name:
        try:
            tree = tree if entry else _record_old_name(project, skill, tree, name)
        except SkillkitError as error:
            plan.warnings.append(Hint(f"installed copies won't follow this rename: {error.message}; ", error.hint))
        tree = set_name(tree, name)
        tree = tree if entry else rename_in_cases(tree, skill.name, name)
    destination = project.root / moves.locate_afterwards(folder)
    if renames and not entry and SKILL_MD in tree:
        text = read_document(tree).written
        calls = (start for start, _, _ in _find_call_replacements(text, renames))
        _warn_of_mentions(plan, project.show(destination / SKILL_MD), text, calls)
    steps = _plan_steps(project, skill, destination, old, tree, _retarget_symlinks(skill, old, folder, moves))
    if not steps:
        return
    if owner := find_nested_owner(project, skill):
        plan.warnings.append(
            f"{skill.shown} may refer to what moved, but it belongs to the nested project {project.show(owner.root)}; "
            "check it by hand"
        )
        return
    if entry:
        open_checkout(project).require_locked_version(entry)
    outcome = Outcome(
        skill.id, Action.UPDATED, skill.shown, "its references to other skills", before=old.tree, after=tree
    )
    if new_id != skill.id:
        outcome = replace(
            outcome, id=new_id, action=Action.MOVED, path=project.show(destination), detail=f"from {skill.id}"
        )
    plan.add(
        outcome, steps, {entry.id: None, new_id: _move_lock_entry(entry, new_id, old.tree, tree)} if entry else None
    )


def _plan_steps(
    project: Project, skill: LocalSkill, destination: Path, old: Contents, tree: Tree, symlinks: dict[str, str]
) -> list[Step]:
    """Return the steps that write a skill's new files at `destination`.

    If there are several changes, the whole folder is replaced by one rename, so that an agent never sees the skill
    half-edited. A skill that is the project's root is edited file by file instead.
    """
    edits, home = edit_files(skill.folder, old.tree, tree), project.find_skills_home(skill)
    whole = replace(replace_folder(skill.folder, old, tree, to=destination), symlinks=symlinks)
    if destination == skill.folder:
        is_root = destination == project.root
        return edits if is_root or (len(edits) < 2 and not symlinks) else [whole]
    if edits or symlinks or is_link(destination):  # A link at the destination is one that `link` made to this skill.
        return [whole, delete_folder(skill.folder, old, prune_to=home)]
    return [Move(skill.folder, destination, Seen.from_folder(old), prune_to=home)]


def _retarget_symlinks(skill: LocalSkill, contents: Contents, folder: str, moves: Moves) -> dict[str, str]:
    """Return a new target for each relative symlink in the skill that the move would break."""
    targets = {}
    for path in (path for path, reason in contents.left_out.items() if reason is Reason.SYMLINK):
        written, here = read_link_target(skill.folder / path), posixpath.dirname(paths.join(folder, path))
        target = moves.locate_afterwards(posixpath.normpath(posixpath.join(here, written)))
        new_here = moves.locate_afterwards(here)
        if not os.path.isabs(written) and posixpath.normpath(posixpath.join(new_here, written)) != target:
            targets[path] = paths.find_path_between(new_here, target)
    return targets


def _move_lock_entry(entry: LockEntry, new_id: str, before: Tree, after: Tree) -> LockEntry:
    """Return a skill's lock entry after the move.

    The new name doesn't count as a local edit. Repaired references count as accepted edits, unless the skill already
    had edits that nobody accepted.
    """
    files, place = dict(entry.files), entry.place
    if ids.extract_name(new_id) != entry.name:
        place = place and replace(place, keeps_name=False)
        is_unedited = SKILL_MD in before and files[SKILL_MD].has_same_content(before[SKILL_MD])
        cached = Cache(read_only=True).get(entry.digest)
        if cached and entry.adoption:
            cached = entry.adoption.as_installed(cached)
        if original := cached or (before if is_unedited else None):
            files[SKILL_MD] = set_name(original, ids.extract_name(new_id))[SKILL_MD].hash
    was_clean_or_accepted = not find_drift(entry.files, before) or (
        entry.accepted is not None and not find_drift(entry.accepted, before)
    )
    accepted = after.get_hashes() if was_clean_or_accepted and find_drift(files, after) else None
    return replace(entry, id=new_id, files=files, place=place, accepted=accepted)


def _record_old_name(project: Project, skill: LocalSkill, tree: Tree, new_name: str) -> Tree:
    """Return the skill's files with its old name added to `metadata.renamed-from`, after any earlier names.

    That key lets installed copies follow the rename, so the name is left out if nobody can have installed the skill.
    """
    document = read_document(tree)
    names = [*document.renamed_from, skill.name] if _may_be_installed(project, skill) else document.renamed_from
    names = [name for name in names if name != new_name]
    if tuple(names) == document.renamed_from:
        return tree
    if not names or isinstance(document.find_node(f"metadata.{_RENAMED_FROM}"), Items):
        tree = delete_metadata(tree, _RENAMED_FROM)
    return set_metadata(tree, _RENAMED_FROM, " ".join(names)) if names else tree


def _may_be_installed(project: Project, skill: LocalSkill) -> bool:
    """Return whether anyone may have installed the skill, because it was packed or published, or is in HEAD.

    Only the skill's name is compared, not its category. If git is not installed, commits can't be read, so every skill
    in a repository counts as committed.
    """
    if skill.name in read_shared_names(project):
        return True
    if not is_git_installed():
        return find_repository_root(project.root) is not None
    committed = Repository(project.root).list_tree("HEAD", missing_ok=True)
    return any(f"/{path}".endswith(f"/{skill.name}/{SKILL_MD}") for path in committed)


def _plan_mentions(plan: Plan, project: Project, moves: Moves, renames: Mapping[str, str]) -> None:
    """Add steps that repair mentions of the moved skills in agents' instruction files, and warn about the rest.

    Paths, links and `@name` are repaired. Any other mention may be about something else, so it only gets a warning. A
    Markdown file that is not one of the project's instruction files only gets warnings.
    """
    root = project.root
    instructions = {paths.make_relative(path, root) for pattern in _INSTRUCTION_PATTERNS for path in root.glob(pattern)}
    names = {posixpath.basename(folder) for folder in moves.folders}
    others = Repository(root).find_files_with_words(names, ["*.md", "*.mdc"])
    # `_plan_skill` deals with the skills' own files, and a nested project may have another skill of the same name.
    skills = {paths.make_relative(skill.folder, root) for skill in project.skills} | set(project.links)
    nested_projects = find_marked_on_disk(root)[0]
    for path in sorted({*instructions, *others}):
        folders = {".", *paths.list_parents(path)}
        if folders.isdisjoint((*skills, ".skillkit")):
            is_instruction = path in instructions or posixpath.basename(path) in _INSTRUCTION_NAMES
            _plan_instruction_file(
                plan, project, path, moves, renames, may_edit=is_instruction and not folders & nested_projects
            )
    if files := _find_files_with_old_path(root, moves, {*skills, *nested_projects, ".skillkit", *instructions}):
        plan.warnings.append(f"the old path is still mentioned in {join_truncated(files)}; correct it by hand")


def _find_files_with_old_path(root: Path, moves: Moves, skipped: set[str]) -> list[str]:
    """Return the files other than Markdown, such as scripts, that mention the moved skill's or category's old path.

    The files and folders in `skipped` are left out.
    """
    old_path = posixpath.commonpath(list(moves.folders))
    if "/" not in old_path:
        return []  # A name alone is too common a word to search for.
    found = Repository(root).find_files_with_words([old_path], [".", ":!*.md", ":!*.mdc", f":!{LOCK_FILE}"])
    return [path for path in found if skipped.isdisjoint((path, *paths.list_parents(path)))]


def _plan_instruction_file(
    plan: Plan, project: Project, path: str, moves: Moves, renames: Mapping[str, str], *, may_edit: bool
) -> None:
    place = project.root / path
    if not place.is_file() or place.stat().st_size > limits.SKILL_MD_BYTES:
        return
    if any(is_link(project.root / each) for each in (path, *paths.list_parents(path))):
        if paths.resolve(place).is_relative_to(project.root):
            # CLAUDE.md, for example, is often a symlink to AGENTS.md. `_plan_mentions` finds the target under its own
            # name, provided that it is an instruction file or a Markdown file that git searches.
            return
        may_edit = False
    file = File.from_bytes(place.read_bytes(), executable=bool(place.stat().st_mode & 0o100))
    try:
        text, encoding = decode(file.read())
    except UndecodableError:
        text, encoding = file.read().decode(errors="replace"), None
    replacements = {
        *find_path_replacements(text, posixpath.dirname(path), "", moves),
        *_find_call_replacements(text, renames),
    }
    if replacements and may_edit and encoding:
        text, replacements = splice(text, replacements), set()
        plan.steps.append(Put(place, file.with_content(encoding.encode(text)), Seen.from_file(file)))
        plan.notes.append(f"the move also updates the mentions in {project.show(place)}")
    offsets = [*(start for start, _, _ in replacements), *_find_doubtful_mentions(text, renames)]
    _warn_of_mentions(plan, project.show(place), text, offsets)


def _warn_of_mentions(plan: Plan, shown: str, text: str, offsets: Iterable[int]) -> None:
    if lines := sorted({find_line_number(text, offset) for offset in offsets}):
        places = join_truncated(f"{shown}:{line}" for line in lines)
        plan.warnings.append(f"the old name or path is still mentioned at {places}; correct it by hand")


def _find_call_replacements(text: str, renames: Mapping[str, str]) -> Iterator[tuple[int, int, str]]:
    """Yield the replacements that rename `@name`, which is how a user calls a skill.

    In code, `@name` may be a decorator or a rule such as `@tailwind base`. So code is left alone, except for a code
    span that holds nothing but `@name`.
    """
    page = Markdown(text)
    for match in re.finditer(r"(?<![\w./@-])@([a-z0-9-]++)(?![\w/(]|\.\w)", text):
        if match[1] not in renames or page.is_in_code_block(match.start()):
            continue
        is_whole_span = text.endswith("`", 0, match.start()) and text.startswith("`", match.end())
        if is_whole_span or not page.is_in_code(match.start()):
            yield *match.span(1), renames[match[1]]


def _find_doubtful_mentions(text: str, renames: Mapping[str, str]) -> Iterator[int]:
    """Yield the offsets of possible mentions of a skill's old name, as in `/name`, `$name` or "the name skill"."""
    for old in renames:
        name = rf"(?<![\w-]){re.escape(old)}(?![\w-])"
        as_call = rf"(?<![\w./])[@$/]{name}(?!/)"
        in_path = rf"skills/(?:[\w-]+/)*{name}|{name}/SKILL\.md"
        in_prose = rf"[`\[]{name}[`\]]|\bskill:? [*\"']*{name}|{name}[*\"']* skill\b"
        for match in re.finditer(f"{as_call}|{in_path}|{in_prose}", text):
            yield match.start()
