"""Setting or dropping one key under `metadata` in a SKILL.md, with every other byte as it was."""

from skillkit.base import yamltree
from skillkit.base.errors import SkillkitError
from skillkit.base.text import line_at, newline_of, split_lines
from skillkit.base.tree import Tree
from skillkit.base.yamltree import Items, Node, Scalar, Table, unwrap
from skillkit.skill.document import SKILL_MD, Document, parse_document, read_document


def with_metadata(tree: Tree, key: str, value: str) -> Tree:
    document = read_document(tree)
    if document.front:
        file = tree[SKILL_MD].with_content(_edited(document, key, yamltree.quoted(value)))
        edited = parse_document(file).front
        before = unwrap(document.front)
        metadata = before.get("metadata") or {}
        if edited and isinstance(metadata, dict) and unwrap(edited) == before | {"metadata": metadata | {key: value}}:
            return tree.with_files({SKILL_MD: file})
    message = f"metadata.{key} can't be set safely in the {SKILL_MD} of {document.name or 'this skill'}"
    raise SkillkitError(message, f"set it by hand, to {value}")


def without_metadata(tree: Tree, key: str) -> Tree:
    """`metadata` itself goes with its last key."""
    document = read_document(tree)
    metadata, node = document.node("metadata"), document.node(f"metadata.{key}")
    if not (document.front and isinstance(metadata, Table) and node):
        return tree
    expected = unwrap(document.front)
    del expected["metadata"][key]
    first = next((each.line for each, _ in metadata.pairs if each.text == key), node.line)
    if not expected["metadata"]:
        del expected["metadata"]
        first = next((each.line for each, _ in document.front.pairs if each.text == "metadata"), first)
    lines = split_lines(document.written)
    del lines[first - 1 : _last_line(document.text, node)]
    file = tree[SKILL_MD].with_content(document.encoding.encode("".join(lines)))
    if (edited := parse_document(file).front) and unwrap(edited) == expected:
        return tree.with_files({SKILL_MD: file})
    message = f"metadata.{key} can't be changed safely in the {SKILL_MD} of {document.name or 'this skill'}"
    raise SkillkitError(message, "change it by hand")


def _last_line(text: str, node: Node) -> int:
    """A block list ends past the comments and the indent that follow it."""
    is_block = isinstance(node, Items) and text[node.start] == "-"
    return line_at(text, (node.items[-1] if isinstance(node, Items) and is_block else node).end - 1)


def _edited(document: Document, key: str, written: str) -> bytes:
    text, metadata, node = document.text, document.node("metadata"), document.node(f"metadata.{key}")
    if isinstance(node, Scalar):
        return document.with_scalar(node, written if node.end > node.start else f" {written}")

    lines, newline = split_lines(document.written), newline_of(text)
    if isinstance(metadata, Table) and metadata.flow:
        entry = f"{key}: {written}, " if metadata.pairs else f"{key}: {written}"
        lines[metadata.line - 1] = lines[metadata.line - 1].replace("{", "{" + entry, 1)
    elif isinstance(metadata, Table):
        first = metadata.pairs[0][0]
        indent = text[text.rfind("\n", 0, first.start) + 1 : first.start]
        lines.insert(line_at(text, metadata.end - 1), f"{indent}{key}: {written}{newline}")
    elif metadata is not None:
        lines.insert(metadata.line, f"  {key}: {written}{newline}")
    else:
        lines.insert(line_at(text, document.front_end) - 1, f"metadata:{newline}  {key}: {written}{newline}")
    return document.encoding.encode("".join(lines))
