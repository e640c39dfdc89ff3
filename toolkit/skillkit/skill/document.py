"""Reading a SKILL.md, however it was saved: its frontmatter with positions, its body, and what is wrong with them."""

import enum
import re
from collections.abc import Sequence
from dataclasses import field, replace
from functools import cached_property

from skillkit.base import limits, yamltree
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.text import Encoding, UndecodableError, decode, find_line_number, split_lines
from skillkit.base.tree import File, Tree
from skillkit.base.yamltree import Items, Node, Scalar, Table

SKILL_MD = "SKILL.md"
DESCRIPTION_CHARS = 1024

_UTF8 = Encoding()
_OPENING = re.compile(r"\s*?^(---[ \t]*\r?\n)", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*(\r?\n|\Z)", re.MULTILINE)


class Defect(enum.Enum):
    """The ways in which a SKILL.md can be hard to read. The linter has a rule for each."""

    FILE_NAME = enum.auto()
    TOO_LARGE = enum.auto()
    ENCODING = enum.auto()
    BYTE_ORDER_MARK = enum.auto()
    NO_FRONTMATTER = enum.auto()
    LATE_FRONTMATTER = enum.auto()
    SYNTAX = enum.auto()
    REPEATED_KEY = enum.auto()


@frozen
class Flaw:
    """One defect, at one line. A `fatal` flaw makes the frontmatter unreadable.

    `is_guess` says that skillkit could read the frontmatter only by guessing what the author meant.
    """

    defect: Defect
    line: int
    message: str
    hint: str
    fatal: bool = False
    is_guess: bool = False

    @property
    def needs_author(self) -> bool:
        """Whether only the author can correct this, because `--fix` can't tell what was meant."""
        return self.is_guess or (self.fatal and self.defect is not Defect.FILE_NAME)


@frozen
class Document:
    """A parsed SKILL.md.

    `written` is the text as it was saved. `text` has the same lines with common YAML mistakes repaired, and all offsets
    refer to `text`. `front` is the parsed frontmatter, or None if that can't be read.
    """

    written: str = field(default="", repr=False)
    text: str = field(default="", repr=False)
    encoding: Encoding = _UTF8
    front: Table | None = None
    front_start: int = 0
    front_end: int = 0
    body_start: int = 0
    flaws: tuple[Flaw, ...] = ()

    @property
    def body(self) -> str:
        return self.text[self.body_start :]

    @property
    def written_body_start(self) -> int:
        """The offset at which the body starts in `written`. The other offsets refer to the repaired `text`."""
        return len(self.written) - len(self.body)

    @property
    def name(self) -> str | None:
        return self.get_text("name")

    @property
    def description(self) -> str | None:
        return self.get_text("description")

    @property
    def version(self) -> str | None:
        return self.get_text("metadata.version")

    @property
    def requires(self) -> tuple[str, ...]:
        return self.get_words("metadata.requires-skills")

    @property
    def keywords(self) -> tuple[str, ...]:
        return self.get_words("metadata.keywords") + self.get_words("metadata.tags")

    @property
    def deprecated(self) -> str | None:
        """Why the skill is deprecated, if it is."""
        reason = self.get_text("metadata.deprecated")
        if reason is None or reason.lower() in ("false", "no"):
            return None
        return "no reason given" if reason.lower() in ("true", "yes") else reason

    @property
    def renamed_from(self) -> tuple[str, ...]:
        """The names that the skill had before. An id such as `ui/resize` in `renamed-from` is reduced to its name."""
        names = (word.rpartition("/")[2] for word in self.get_words("metadata.renamed-from"))
        return tuple(name for name in dict.fromkeys(names) if name != self.name)

    @property
    def replaced_by(self) -> str | None:
        """The name of the skill to use in place of this one."""
        return next((word.rpartition("/")[2] for word in self.get_words("metadata.replaced-by")), None)

    @property
    def is_internal(self) -> bool:
        """Whether the skill is for its repository's maintainers, and not for those who install from it."""
        return (self.get_text("metadata.internal") or "").lower() in ("true", "yes")

    @property
    def unreadable(self) -> Flaw | None:
        """The flaw that keeps the name or the description from being read, or None if both can be read."""
        for flaw in self.flaws:
            if flaw.fatal:
                return flaw
        for key in ("name", "description"):
            if isinstance(node := self.find_node(key), Items | Table):
                message, hint = f"the {key} is not text: YAML reads it as a list or a mapping", "put it in quotes"
                return Flaw(Defect.NO_FRONTMATTER, node.line, message, hint, fatal=True)
            if self.get_text(key) is None:
                return Flaw(Defect.NO_FRONTMATTER, 1, f"the frontmatter has no {key}", f"add a {key}", fatal=True)
        return None

    def require_readable(self, shown: str, *, code: ErrorCode | None = None) -> None:
        """Raise if the name or the description can't be read. `shown` is the file's path, for the message."""
        if flaw := self.unreadable:
            raise SkillkitError(f"{shown}:{flaw.line}: {flaw.message}", flaw.hint, code=code)

    def without_body(self) -> "Document":
        """Return the document with only its frontmatter, which is small enough to keep for thousands of skills."""
        head = self.text[: self.body_start]
        return Document(head, head, self.encoding, self.front, self.front_start, self.front_end, len(head), self.flaws)

    def find_node(self, key: str) -> Node | None:
        """Return the YAML node at a key such as `name` or `metadata.version`, or None if the key is absent."""
        return self._nodes.get(key)

    @cached_property
    def _nodes(self) -> dict[str, Node]:
        """The values of the frontmatter's keys, and of the keys one level down. The first of repeated keys counts."""
        nodes: dict[str, Node] = {}
        for key, value in self.front.list_entries() if self.front else ():
            if "." not in key.text and nodes.setdefault(key.text, value) is value and isinstance(value, Table):
                for inner_key, inner_value in value.list_entries():
                    nodes.setdefault(f"{key.text}.{inner_key.text}", inner_value)
        return nodes

    def get_text(self, key: str) -> str | None:
        """Return a key's value as text, even a number, or None if it is absent, blank, null, a list or a map."""
        node = self.find_node(key)
        if not isinstance(node, Scalar):
            return None
        if node.plain and (node.text == "~" or (node.text == "null" and key != "name")):  # A skill may be named "null".
            return None
        return node.text.strip() or None

    @property
    def is_manual(self) -> bool:
        """Whether the skill asks to be loaded only when the user calls it by name."""
        return (self.get_text("disable-model-invocation") or "").lower() == "true"

    def get_words(self, key: str) -> tuple[str, ...]:
        """Return the value of a frontmatter key as a list of words.

        A value that isn't a YAML list is split at its spaces and commas.
        """
        node = self.find_node(key)
        if isinstance(node, Items):
            return tuple(item.text for item in node.items if isinstance(item, Scalar))
        return tuple((self.get_text(key) or "").replace(",", " ").split())

    def find_line(self, key: str) -> int:
        """Return the line where a key's value starts. For a missing key, use its parent, or else the opening `---`."""
        node = self.find_node(key) or self.find_node(key.partition(".")[0])
        return node.line if node else find_line_number(self.text, max(self.front_start - 1, 0))

    def with_scalar(self, node: Scalar, written: str) -> bytes:
        """Return the file with one value replaced by the YAML `written`, and every other byte as it was."""
        from skillkit.base import yaml_edit

        return self._encode_edit(yaml_edit.replace_node(self.text[: self.front_end], node, written))

    def with_value(self, path: Sequence[str], written: str) -> bytes:
        """Return the file with a frontmatter key set to the YAML `written`. Raises `YamlError` if that isn't safe."""
        from skillkit.base import yaml_edit

        return self._encode_edit(yaml_edit.set_value(self._editable_head, path, written))

    def without_key(self, path: Sequence[str]) -> bytes:
        """Return the file without a frontmatter key. Raises `YamlError` if that isn't safe."""
        from skillkit.base import yaml_edit

        return self._encode_edit(yaml_edit.delete_key(self._editable_head, path))

    @property
    def _editable_head(self) -> str:
        """The text up to the end of the frontmatter, which is a YAML document that starts with `---`."""
        if self.front is None:
            raise yamltree.YamlError(1, "the frontmatter can't be read")
        return self.text[: self.front_end]

    def _encode_edit(self, head: str) -> bytes:
        """Return the file's bytes with `head` as its new frontmatter.

        Lines that the edit didn't touch stay as they were saved, without skillkit's YAML repairs.
        """
        before, after = split_lines(self.text[: self.front_end]), split_lines(head)
        saved = split_lines(self.written)
        start = _count_common_lines(before, after)
        kept = _count_common_lines(before[start:][::-1], after[start:][::-1])
        saved[start : len(before) - kept] = after[start : len(after) - kept]
        edited, repaired = "".join(saved), head + self.text[self.front_end :]
        if edited != repaired and parse_document(File.from_bytes(edited.encode())).text != repaired:
            # The edit changed only some lines of a value that was repaired, so the repairs have to be saved too.
            edited = repaired
        return self.encoding.encode(edited)


def _count_common_lines(first: Sequence[str], second: Sequence[str]) -> int:
    """Return how many lines the two lists have in common at their start."""
    differences = (number for number, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))


def read_document(tree: Tree) -> Document:
    """Parse the SKILL.md among a skill's files. If it is missing or misnamed, the document has a fatal flaw."""
    if SKILL_MD in tree:
        return parse_document(tree[SKILL_MD])
    return make_misnamed_document(next((path for path in tree if is_near_miss(path)), None))


def is_near_miss(file_name: str) -> bool:
    """Return whether a file's name looks like an attempt at SKILL.md, as `skill.md` and `SKILL.md.txt` do.

    True for `SKILL.md` itself too.
    """
    return re.fullmatch(r"(?i)skills?(\.md|\.markdown|\.md\.txt|\.md\.md)", file_name) is not None


def make_misnamed_document(file_name: str | None) -> Document:
    """Return an empty document whose flaw says that the SKILL.md has the wrong name, or is missing."""
    message = f"the file is named {file_name}, and agents load only {SKILL_MD}" if file_name else f"no {SKILL_MD}"
    return _add_fatal_flaw(Document(), Defect.FILE_NAME, 1, message, f"the file must be named exactly {SKILL_MD}")


def parse_document(file: File) -> Document:
    """Parse a SKILL.md. Whatever is wrong with the file is recorded in the document's `flaws`, and is not raised."""
    if file.size > limits.SKILL_MD_BYTES:
        message = f"{SKILL_MD} is over the limit of {limits.format_size(limits.SKILL_MD_BYTES)}"
        return _add_fatal_flaw(Document(), Defect.TOO_LARGE, 1, message, "move the detail into references/")
    try:
        text, encoding = decode(file.read())
    except UndecodableError as error:
        return _add_fatal_flaw(Document(), Defect.ENCODING, error.line, str(error), error.hint)
    flaws = []
    if encoding.codec != "utf-8":
        message = f"the file is in {encoding.codec.upper()}, and agents read only UTF-8"
        flaws.append(Flaw(Defect.ENCODING, 1, message, "save it as UTF-8"))
    elif encoding.mark:
        message = "the file starts with a byte-order mark, which hides the frontmatter from some agents"
        flaws.append(Flaw(Defect.BYTE_ORDER_MARK, 1, message, "save it as UTF-8 without a BOM"))
    if "\n" not in text and "\r" in text:
        text = text.replace("\r", "\n")
        flaws.append(Flaw(Defect.ENCODING, 1, "lines end in a lone CR", "save it with LF line ends"))
    return _read_frontmatter(text, encoding, flaws)


def _read_frontmatter(text: str, encoding: Encoding, flaws: list[Flaw]) -> Document:
    opening = _OPENING.match(text)
    closing = _CLOSING.search(text, opening.end()) if opening else None
    if not opening or not closing:
        message = "the frontmatter is never closed with ---" if opening else "the file doesn't start with frontmatter"
        hint = "start it with a line of ---, then name: and description:, then another line of ---"
        document = Document(text, text, encoding, flaws=tuple(flaws))
        return _add_fatal_flaw(
            document, Defect.NO_FRONTMATTER, find_line_number(text, opening.start(1)) if opening else 1, message, hint
        )
    if opening.start(1):
        message = "blank lines come before the frontmatter, so some agents miss it"
        flaws.append(Flaw(Defect.LATE_FRONTMATTER, 1, message, "make --- the first line"))
    document = Document(text, text, encoding, None, opening.end(), closing.start(), closing.end(), tuple(flaws))
    try:
        return _parse_frontmatter(document)
    except yamltree.YamlLimitError as error:
        return _add_fatal_flaw(
            document, Defect.TOO_LARGE, error.line, str(error), "keep the frontmatter short and flat"
        )
    except yamltree.YamlError as error:
        line, cause, hint = yamltree.explain(error, text, document.front_start, document.front_end)
        message = f"the frontmatter is not valid YAML: {cause}"
        return _repair_frontmatter(document) or _add_fatal_flaw(document, Defect.SYNTAX, line, message, hint)


def _parse_frontmatter(document: Document) -> Document:
    front = yamltree.parse(document.text, document.front_start, document.front_end)
    if front is None:
        front = Table(1, document.front_start, document.front_start, (), flow=False)
    if not isinstance(front, Table):
        raise yamltree.YamlError(front.line, "it must be lines of key: value, with a space after the colon")
    flaws = tuple(
        Flaw(
            Defect.REPEATED_KEY,
            key.line,
            f"{key.text} is already set on line {first.line}, and agents differ on which one counts",
            "keep one of the two",
            fatal=key.text in ("name", "description") and any(key is top for top, _ in front.pairs),
        )
        for key, first in yamltree.find_repeated_keys(front)
    )
    readable = not any(flaw.fatal for flaw in flaws)
    return replace(document, front=front if readable else None, flaws=document.flaws + flaws)


def _repair_frontmatter(document: Document) -> Document | None:
    """Return the document with its YAML mistakes repaired, or None if they can't be.

    Each repair is recorded as a flaw.
    """
    from skillkit.skill.repair import is_repair_certain, repair

    text, start, end = document.text, document.front_start, document.front_end
    frontmatter, repairs = repair(text[start:end])
    if not repairs:
        return None
    first_line, growth = find_line_number(text, start), len(frontmatter) - (end - start)
    is_guess = not is_repair_certain(text[start:end])
    advice = "the frontmatter by hand; --fix can't tell what was meant" if is_guess else "the line"
    hint = f"strict YAML readers drop this skill, so correct {advice}"
    flaws = [Flaw(Defect.SYNTAX, first_line + line, why, hint, is_guess=is_guess) for line, why in repairs]
    repaired = replace(
        document,
        text=text[:start] + frontmatter + text[end:],
        front_end=end + growth,
        body_start=document.body_start + growth,
        flaws=(*document.flaws, *flaws),
    )
    try:
        return _parse_frontmatter(repaired)
    except yamltree.YamlError:
        return None


def _add_fatal_flaw(document: Document, defect: Defect, line: int, message: str, hint: str) -> Document:
    return replace(document, flaws=(*document.flaws, Flaw(defect, line, message, hint, fatal=True)))


def set_name(tree: Tree, name: str) -> Tree:
    """Return a skill's files with another `name` in the frontmatter, and every other byte as it was."""
    document = read_document(tree)
    node = document.find_node("name")
    if isinstance(node, Scalar) and node.text == name:
        return tree
    if isinstance(node, Scalar) and node.text:
        file = tree[SKILL_MD].with_content(document.with_scalar(node, yamltree.format_scalar(name)))
        renamed = parse_document(file)
        if (renamed.name, renamed.description) == (name, document.description):
            return tree.with_files({SKILL_MD: file})
    document.require_readable(SKILL_MD)
    raise SkillkitError(f"the name in {SKILL_MD} can't be rewritten to {name}", "write it as one plain `name:` line")


def set_metadata(tree: Tree, key: str, value: str) -> Tree:
    """Return a skill's files with `metadata.KEY` set to the text `value`."""
    document = read_document(tree)
    try:
        edited = document.with_value(("metadata", key), yamltree.quote_scalar(value))
    except yamltree.YamlError:
        message = f"metadata.{key} can't be set safely in the {SKILL_MD} of {document.name or 'this skill'}"
        raise SkillkitError(message, f"set it by hand, to {value}") from None
    return tree.with_files({SKILL_MD: tree[SKILL_MD].with_content(edited)})


def delete_metadata(tree: Tree, key: str) -> Tree:
    """Return a skill's files without `metadata.KEY`. If that was its last key, `metadata` is deleted too."""
    document = read_document(tree)
    if document.find_node(f"metadata.{key}") is None:
        return tree
    try:
        edited = document.without_key(("metadata", key))
    except yamltree.YamlError:
        message = f"metadata.{key} can't be changed safely in the {SKILL_MD} of {document.name or 'this skill'}"
        raise SkillkitError(message, "change it by hand") from None
    return tree.with_files({SKILL_MD: tree[SKILL_MD].with_content(edited)})
