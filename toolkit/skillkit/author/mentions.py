"""Keeping AGENTS.md and its like true when `mv` moves or renames a skill that they mention."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from skillkit.base import limits, paths
from skillkit.base.symlinks import is_link
from skillkit.base.text import UndecodableError, decode, find_line_number, join_truncated, splice
from skillkit.base.tree import File
from skillkit.git.repository import Repository
from skillkit.project.project import Project
from skillkit.project.project_marks import find_marked_on_disk
from skillkit.skill.markdown import Markdown
from skillkit.skill.references import Moves, find_path_edits
from skillkit.transaction.plan import Plan, Put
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


def plan_mentions(plan: Plan, project: Project, moves: Moves, renames: Mapping[str, str]) -> None:
    """Add steps that repair the project's instructions for agents, and warnings about the mentions that remain.

    Paths, links and `@name` are repaired. Other mentions may be about something else, so they are only named, and so
    is every mention in other files.
    """
    root = project.root
    instructions = {paths.make_relative(path, root) for pattern in _INSTRUCTION_PATTERNS for path in root.glob(pattern)}
    names = {posixpath.basename(folder) for folder in moves.folders}
    others = Repository(root).find_files_with_words(names, ["*.md", "*.mdc"])
    # The skills repair their own files, and a nested project may have another skill of the same name.
    skills = {paths.make_relative(skill.folder, root) for skill in project.skills} | set(project.links)
    nested_projects = find_marked_on_disk(root)[0]
    for path in sorted({*instructions, *others}):
        folders = {".", *paths.list_parents(path)}
        if folders.isdisjoint((*skills, ".skillkit")):
            is_instruction = path in instructions or posixpath.basename(path) in _INSTRUCTION_NAMES
            _plan_file(plan, project, path, moves, renames, may_edit=is_instruction and not folders & nested_projects)


def _plan_file(
    plan: Plan, project: Project, path: str, moves: Moves, renames: Mapping[str, str], *, may_edit: bool
) -> None:
    place = project.root / path
    if not place.is_file() or place.stat().st_size > limits.SKILL_MD_BYTES:
        return
    if any(is_link(project.root / each) for each in (path, *paths.list_parents(path))):
        if paths.resolve(place).is_relative_to(project.root):
            return  # CLAUDE.md is often a symlink to AGENTS.md, which has its own turn.
        may_edit = False
    file = File.from_bytes(place.read_bytes(), executable=bool(place.stat().st_mode & 0o100))
    try:
        text, encoding = decode(file.read())
    except UndecodableError:
        text, encoding = file.read().decode(errors="replace"), None
    replacements = {*find_path_edits(text, posixpath.dirname(path), "", moves), *_find_call_edits(text, renames)}
    if replacements and may_edit and encoding:
        text, replacements = splice(text, replacements), set()
        plan.steps.append(Put(place, file.with_content(encoding.encode(text)), Seen.from_file(file)))
        plan.notes.append(f"the move also updates the mentions in {project.show(place)}")
    offsets = [*(start for start, _, _ in replacements), *_find_doubtful_mentions(text, renames)]
    if lines := sorted({find_line_number(text, offset) for offset in offsets}):
        places = join_truncated(f"{project.show(place)}:{line}" for line in lines)
        plan.warnings.append(f"the old name or path is still mentioned at {places}; correct it by hand")


def _find_call_edits(text: str, renames: Mapping[str, str]) -> Iterator[tuple[int, int, str]]:
    """Yield the edits that rename `@name`, which is how a user calls a skill. In a code block it may be a decorator."""
    page = Markdown(text)
    for match in re.finditer(r"(?<![\w./@-])@([a-z0-9-]++)(?![\w/(]|\.\w)", text):
        if match[1] in renames and not page.is_in_code_block(match.start()):
            yield *match.span(1), renames[match[1]]


def _find_doubtful_mentions(text: str, renames: Mapping[str, str]) -> Iterator[int]:
    """Yield the offsets where an old name is marked as a name, as in `/name`, `$name` or "the name skill"."""
    for old in renames:
        name = rf"(?<![\w-]){re.escape(old)}(?![\w-])"
        as_call = rf"(?<![\w./])[@$/]{name}(?!/)"
        in_path = rf"skills/(?:[\w-]+/)*{name}|{name}/SKILL\.md"
        in_prose = rf"[`\[]{name}[`\]]|\bskill:? [*\"']*{name}|{name}[*\"']* skill\b"
        for match in re.finditer(f"{as_call}|{in_path}|{in_prose}", text):
            yield match.start()
