"""Reading frontmatter that is often not YAML: Cursor writes `globs: *.ts`, and people `argument-hint: [a] [b]`."""

import re
import textwrap
from typing import NamedTuple

from skillkit.base import yamltree
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import one_line
from skillkit.base.yamltree import Items, Node, Scalar, Table

_KEY = r"""["']?([\w$][\w .$-]*?)["']?[ \t]*:(?!//)"""
# A page may also start with a horizontal rule, and no key follows that.
_OPENING = re.compile(rf"\s*?^---[ \t]*\r?\n(?=(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*(?:{_KEY}|---))", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_ENTRY = re.compile(rf"^{_KEY}(.*\n(?:(?!{_KEY}).*\n)*)", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^#.*\n", re.MULTILINE)
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")


class Entry(NamedTuple):
    """A key's value as it is `written` after the colon, and as a `node` if that is valid YAML."""

    written: str
    node: Node | None

    @property
    def text(self) -> str:
        """The value as text on one line."""
        return one_line(self.node.text if isinstance(self.node, Scalar) else self.written)

    @property
    def prose(self) -> str:
        """Like `text`, but a # in an unquoted sentence starts no comment."""
        return one_line(self.written) if isinstance(self.node, Scalar) and self.node.plain else self.text

    @property
    def globs(self) -> list[str]:
        """File patterns from a list, or from text with commas between them."""
        if isinstance(self.node, Items):
            text = "\n".join(item.text for item in self.node.items if isinstance(item, Scalar))
        elif isinstance(self.node, Scalar):
            text = "" if self.node.plain and self.node.text in ("null", "~") else self.node.text
        else:
            text = re.sub(r"(?m)\s#.*|^\s*- ", "", self.written).strip()
            text = text[1:-1] if text.startswith("[") and text.endswith("]") else text
        return list(filter(None, (glob.strip(" \t\"'") for glob in _GLOB.findall(text))))


def split_frontmatter(text: str, shown: str) -> tuple[dict[str, Entry], int]:
    """The keys that have a value, and where the body starts."""
    opening = _OPENING.match(text)
    if not opening:
        return {}, 0
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        message = f"the frontmatter of {shown} is never closed"
        raise SkillkitError(message, "end it with a line of ---", code=ErrorCode.BAD_FILE)
    front = _COMMENT_LINE.sub("", text[opening.end() : closing.start()].replace("\r\n", "\n"))
    entries: dict[str, Entry] = {}
    for match in _ENTRY.finditer(textwrap.dedent(front).lstrip()):
        key, written = match[1], match[2].rstrip()
        if key in entries and one_line(entries[key].written) != one_line(written):
            raise SkillkitError(f"{shown} sets {key} twice", "keep one of the two", code=ErrorCode.BAD_FILE)
        if written:
            entries[key] = Entry(written, _parsed(written))
    return entries, closing.end()


def _parsed(written: str) -> Node | None:
    try:
        table = yamltree.parse(f"key: {written}\n")
    except yamltree.YamlError:
        return None
    return table.get("key") if isinstance(table, Table) else None
