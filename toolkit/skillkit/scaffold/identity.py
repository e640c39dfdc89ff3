"""Making sure that a skill gets its name and description, whatever its template calls them.

There are two steps. Before rendering, `find_roles` works out which questions stand for the name and the description,
so that the template can use them anywhere. After rendering, `set_identity` corrects the frontmatter if it has to.
"""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from skillkit.base import yamltree
from skillkit.base.frozen import frozen
from skillkit.base.text import collapse_to_line
from skillkit.base.tree import File, Tree
from skillkit.base.yamltree import Scalar, YamlError
from skillkit.skill.document import SKILL_MD, Defect, Document, parse_document

# One Jinja expression that starts with a variable, such as `{{ cookiecutter.title | slugify }}` or `[[ slug ]]`.
_EXPRESSION = r"[{\[]{2}-?\s*(?:cookiecutter\.)?(\w+)\s*(?:[|.](?:(?![}\]]{2}).)*)?-?[}\]]{2}"
_INDENTED_LINE = r"(?:\r?\n[ \t]*)*\r?\n[ \t]+\S[^\r\n]*"  # With any blank lines before it.
_LONE_EXPRESSION = re.compile(rf"""\s*(?:[>|][-+]?\s+)?["']?{_EXPRESSION}["']?\s*""")


@frozen
class Roles:
    """The names of a template's variables that hold the skill's name, title and description.

    `titles` are the variables from which the template derives the skill's name.
    """

    names: frozenset[str] = frozenset()
    titles: frozenset[str] = frozenset()
    descriptions: frozenset[str] = frozenset()


def find_roles(files: Tree, defaults: Mapping[str, Any]) -> Roles:
    """Work out which of a template's variables hold the skill's name, title and description.

    This looks at the template's files, and at each variable's default as it is written.

    A variable stands for the name if it alone fills the frontmatter's `name`, or names the folder of SKILL.md.
    """
    skill_files = [path for path in files if posixpath.basename(path).startswith(SKILL_MD)]
    if not skill_files:
        return Roles()
    path = min(skill_files, key=lambda path: path.count("/"))
    text = files[path].read().decode(errors="replace")

    def find_variables(*values: object) -> frozenset[str]:
        matches = (_LONE_EXPRESSION.fullmatch(str(value)) for value in values)
        return frozenset(match[1] for match in matches if match and match[1] in defaults)

    def read_entry(key: str) -> str:
        span = find_entry(text, key)
        return text[span[0] : span[1]] if span else ""

    names = find_variables(read_entry("name"), posixpath.basename(posixpath.dirname(path))) - {"category"}
    titles = find_variables(*(defaults[name] for name in names))
    return Roles(names - titles, titles, find_variables(read_entry("description")) - names - titles)


def find_entry(text: str, key: str, end: int | None = None) -> tuple[int, int] | None:
    """Return the start and end offsets of a top-level key's value, or None if the key is absent.

    The text need not be valid YAML.
    """
    pattern = re.compile(rf"""(?m)^["']?{key}["']?[ \t]*:([^\r\n]*(?:{_INDENTED_LINE})*)""")
    match = pattern.search(text, 0, len(text) if end is None else end)
    return match.span(1) if match else None


def make_title(name: str) -> str:
    """Return a skill's name as a heading, such as "Resize components"."""
    return name.replace("-", " ").capitalize()


def set_identity(file: File, name: str, description: str | None) -> File:
    """Return a rendered SKILL.md, corrected so that its frontmatter has `name`, and `description` if one is given.

    A template may add words around the description. If the file can't be corrected, it is returned as it is.
    """
    if description and not _has_description(parse_document(file), description):
        file = _set_key(file, "description", quote_value(description))
    node = parse_document(file).find_node("name")
    if not isinstance(node, Scalar) or (node.text, node.kind) != (name, "str"):
        file = _set_key(file, "name", yamltree.format_scalar(name))
    return file


def _has_description(document: Document, description: str) -> bool:
    node = document.find_node("description")
    if not isinstance(node, Scalar):
        return False
    was_repaired = any(flaw.defect is Defect.SYNTAX and flaw.line == node.line for flaw in document.flaws)
    return collapse_to_line(description) in collapse_to_line(node.text) and not was_repaired


def _set_key(file: File, key: str, written: str) -> File:
    """Return a SKILL.md with a frontmatter key set to `written`, which is YAML text.

    This works even if the key's old value made the frontmatter invalid. If the frontmatter can't be edited, the file is
    returned unchanged.
    """
    document = parse_document(file)
    text = document.written
    if span := find_entry(text, key, document.written_body_start):
        return file.with_content(document.encoding.encode(f"{text[: span[0]]} {written}{text[span[1] :]}"))
    with suppress(YamlError):
        return file.with_content(document.with_value([key], written))
    return file


def quote_value(text: str) -> str:
    """Return text as a YAML string. `---` is escaped, since some agents end the frontmatter wherever they see it."""
    return yamltree.quote_scalar(text).replace("---", "--\\x2d")
