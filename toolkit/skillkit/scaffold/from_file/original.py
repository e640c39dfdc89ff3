"""Reading the file that a skill is made from: its text, its frontmatter, and when an agent loads it."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from skillkit.agents.instruction_files import InstructionFileKind, Loading, find_loading, identify_file
from skillkit.base import limits, paths, yamltree
from skillkit.base.errors import ErrorCode, LimitError, SkillkitError, UsageError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.symlinks import is_link
from skillkit.base.text import Encoding, UndecodableError, collapse_to_line, decode
from skillkit.base.tree import File
from skillkit.base.yamltree import Items, Node, Scalar, Table
from skillkit.project.project import Project
from skillkit.skill.document import SKILL_MD
from skillkit.skill.markdown import Markdown, Section
from skillkit.skill.sections import find_section, renumber_anchors

_KEY = r"""["']?([\w$][\w .$-]*?)["']?[ \t]*:(?!//)"""
# A first line of --- opens frontmatter only if a key follows. Otherwise it is a horizontal rule.
_OPENING = re.compile(rf"\s*?^---[ \t]*\r?\n(?=(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*(?:{_KEY}|---))", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_ENTRY = re.compile(rf"^{_KEY}(.*\n(?:(?!{_KEY}).*\n)*)", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^#.*\n", re.MULTILINE)
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")


@frozen
class FromFile:
    """The file that `--from` names, the `section` to take from it, and whether to `move` the text out of it."""

    path: str
    section: str | None = None
    move: bool = False


class FrontmatterValue(NamedTuple):
    """One value in the frontmatter. `written` is the text after the colon, and `node` is None if that isn't YAML."""

    written: str
    node: Node | None

    @property
    def text(self) -> str:
        """The value as text on one line."""
        return collapse_to_line(self.node.text if isinstance(self.node, Scalar) else self.written)

    @property
    def prose(self) -> str:
        """The value as one line of text. Unlike in YAML, a `#` in it is kept, and doesn't start a comment."""
        return collapse_to_line(self.written) if isinstance(self.node, Scalar) and self.node.plain else self.text

    @property
    def globs(self) -> list[str]:
        """The value as file patterns, which may be written as a list or with commas between them."""
        if isinstance(self.node, Items):
            text = "\n".join(item.text for item in self.node.items if isinstance(item, Scalar))
        elif isinstance(self.node, Scalar):
            text = "" if self.node.plain and self.node.text in ("null", "~") else self.node.text
        else:
            text = re.sub(r"(?m)\s#.*|^\s*- ", "", self.written).strip()
            text = text[1:-1] if text.startswith("[") and text.endswith("]") else text
        return list(filter(None, (glob.strip(" \t\"'") for glob in _GLOB.findall(text))))


@frozen
class Original:
    """The file that a skill is made from. `path` has its symlinks resolved, and `page` is its text as Markdown.

    An agent loads the original when it works on files that match `globs`. Empty `globs` mean that there is no such
    limit. `folder` is the part of the project that the original applies to, relative to the root, or `""` for the whole
    project.
    """

    path: Path
    shown: str
    file: File
    encoding: Encoding
    page: Markdown
    section: Section | None
    keys: Mapping[str, FrontmatterValue]
    kind: InstructionFileKind
    loading: Loading
    globs: Sequence[str]
    folder: str
    move: bool

    @property
    def text(self) -> str:
        """The part of the page that becomes the skill."""
        text, section = self.page.text, self.section
        return text[section.start : section.end] if section else text[self.page.start :]

    @property
    def anchors_in_skill(self) -> dict[str, str]:
        """The anchor of each heading in `text`, mapped to the anchor that the heading has in the skill."""
        return renumber_anchors([each for each in self.page.sections if self._is_taken(each)])

    @property
    def anchors_left_behind(self) -> dict[str, str]:
        """The anchor of each heading outside `text`, mapped to its anchor after a move. Empty if nothing is moved."""
        return renumber_anchors([each for each in self.page.sections if self.move and not self._is_taken(each)])

    def _is_taken(self, section: Section) -> bool:
        return self.section is None or self.section.start <= section.start < self.section.end

    @property
    def title(self) -> str | None:
        """The heading that the text starts with, or None if it starts with something else. Comments don't count."""
        first = self.section or next(iter(self.page.sections), None)
        if first and (self.section or not drop_comments(self.page.text[self.page.start : first.start]).strip()):
            return first.title
        return None


def drop_comments(text: str) -> str:
    """Return Markdown without its HTML comments, such as a linter's directives."""
    return re.sub(r"(?s)<!--.*?(-->|\Z)", "", text)


def read_original(project: Project, request: FromFile) -> Original:
    """Read the file that the request names. Raises if it can't become a skill, or can't be moved as asked."""
    typed = project.resolve_typed_path(request.path)
    path, shown = paths.resolve(typed), project.show(typed)
    _require_readable(path, shown)
    if request.move:
        _require_movable(project, typed, has_section=request.section is not None)
    file = File.from_bytes(path.read_bytes())
    text, encoding = _read_as_markdown(file, shown, request)
    keys, body_start = _split_frontmatter(text, shown)
    page = Markdown(text, body_start)
    section = None if request.section is None else find_section(page, request.section, shown)
    if not text[body_start:].strip():
        raise SkillkitError(f"{shown} has no text to make a skill of", "leave out --from", code=ErrorCode.BAD_FILE)
    values = {key: entry.text for key, entry in keys.items()}
    kind, folder = identify_file(paths.make_relative(typed, project.root), values)
    globs = keys[kind.scope_key].globs if kind.scope_key and kind.scope_key in keys else []
    loading, globs = find_loading(kind, folder, values, globs)
    return Original(
        path, project.show(path), file, encoding, page, section, keys, kind, loading, globs, folder, request.move
    )


def _require_readable(path: Path, shown: str) -> None:
    hint = "--from takes one file: a rule, a command, a prompt, AGENTS.md or an HTML page"
    if not path.exists():
        raise SkillkitError(f"{shown} doesn't exist", hint, code=ErrorCode.NOT_FOUND)
    if not path.is_file():
        raise UsageError(f"{shown} is not a file", hint)
    if path.name == SKILL_MD:
        raise UsageError(
            f"{shown} is a skill already", Hint("copy it with ", Command("install", "FOLDER", "--as", "ID"))
        )
    if path.stat().st_size > limits.SKILL_MD_BYTES:
        raise LimitError(f"{shown} is over the limit of {limits.format_size(limits.SKILL_MD_BYTES)}", hint)


def _require_movable(project: Project, typed: Path, *, has_section: bool) -> None:
    shown, real = project.show(typed), paths.resolve(typed)
    if not real.is_relative_to(project.root):
        raise UsageError(f"{shown} is outside the project, so it can't be moved", "leave out --move")
    if is_link(typed) and not has_section:
        raise UsageError(
            f"{shown} is a symlink, so --move would delete only the link and leave the text",
            f"give --from the real file, {project.show(real)}",
        )


def _read_as_markdown(file: File, shown: str, request: FromFile) -> tuple[str, Encoding]:
    """Return the file's text, converted if it is HTML, and its encoding."""
    from skillkit.scaffold.attach.pages import is_html

    if is_html(request.path, file):
        from skillkit.scaffold.html_page import convert_html

        if request.move and request.section is not None:
            raise UsageError(f"{shown} is HTML, so a section can't be moved out of it", "leave out --move")
        return convert_html(file.read(), shown).text, Encoding()
    try:
        text, encoding = decode(file.read())
    except UndecodableError as error:
        raise SkillkitError(f"{shown}:{error.line}: {error}", error.hint, code=ErrorCode.BAD_FILE) from None
    if "\0" in text:
        raise SkillkitError(f"{shown} is not a text file", "name a Markdown file", code=ErrorCode.BAD_FILE)
    return text if "\n" in text else text.replace("\r", "\n"), encoding


def _split_frontmatter(text: str, shown: str) -> tuple[dict[str, FrontmatterValue], int]:
    """Return the frontmatter's keys that have a value, and the offset at which the body starts.

    Each value is parsed by itself, since the whole is often not YAML. Cursor writes `globs: *.ts`, and people write
    `argument-hint: [a] [b]`.
    """
    opening = _OPENING.match(text)
    if not opening:
        return {}, 0
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        message = f"the frontmatter of {shown} is never closed"
        raise SkillkitError(message, "end it with a line of ---", code=ErrorCode.BAD_FILE)
    front = _COMMENT_LINE.sub("", text[opening.end() : closing.start()].replace("\r\n", "\n"))
    entries: dict[str, FrontmatterValue] = {}
    for match in _ENTRY.finditer(textwrap.dedent(front).lstrip()):
        key, written = match[1], match[2].rstrip()
        if key in entries and collapse_to_line(entries[key].written) != collapse_to_line(written):
            raise SkillkitError(f"{shown} sets {key} twice", "keep one of the two", code=ErrorCode.BAD_FILE)
        if written:
            entries[key] = FrontmatterValue(written, _parse_value(written))
    return entries, closing.end()


def _parse_value(written: str) -> Node | None:
    try:
        table = yamltree.parse(f"key: {written}\n")
    except yamltree.YamlError:
        return None
    return table.get("key") if isinstance(table, Table) else None
