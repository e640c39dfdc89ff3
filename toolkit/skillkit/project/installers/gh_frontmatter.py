"""Reconstructing the frontmatter that `gh skill` wrote into a SKILL.md, so that it isn't taken for an edit.

gh reads the YAML, adds its keys, and writes it out again: sorted, without comments, and with quotes and numbers in its
own spelling. The values are taken from upstream's file. Their spelling is taken from the installed copy, wherever
nobody has edited the value since.
"""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import yaml

from skillkit.base import yamltree
from skillkit.base.tree import File
from skillkit.base.yamltree import Items, Node, Scalar, Table, unwrap
from skillkit.project.installers.gh import KEYS
from skillkit.skill.document import Document, parse_document

_INDENT = 4
_NO_KEYS = Table(0, 0, 0, (), flow=False)


def reconstruct_frontmatter(upstream: File, copy: File) -> str | None:
    """Return the frontmatter as `gh skill` wrote it into the installed `copy`, before any edits.

    Return None if gh didn't rewrite the frontmatter, or if the result would not have upstream's values.
    """
    original, local = _parse_with_lf(upstream), _parse_with_lf(copy)
    if not (original.front and local.front) or _read_gh_values(local) in ({}, _read_gh_values(original)):
        return None
    frontmatter = "".join(_write_entries(original.front, local.front, local.text, depth=0))
    return frontmatter if has_same_values(upstream, frontmatter) else None


def has_same_values(upstream: File, frontmatter: str) -> bool:
    """Return whether `frontmatter` holds exactly upstream's values, apart from gh's keys."""
    rewritten = parse_document(File.from_bytes(f"---\n{frontmatter}---\n".encode()))
    original = _parse_with_lf(upstream)
    if not (original.front and rewritten.front) or rewritten.body or rewritten.flaws:
        return False
    return _is_same_table(_strip_gh_keys(original.front), _strip_gh_keys(rewritten.front))


def _parse_with_lf(file: File) -> Document:
    return parse_document(File.from_bytes(file.read().replace(b"\r\n", b"\n")))


def _read_gh_values(document: Document) -> dict[str, str]:
    return {key: value for key in KEYS if (value := document.get_text(f"metadata.{key}"))}


def _index_by_key(table: Table) -> dict[str, tuple[Scalar, Node]]:
    return {key.text: (key, value) for key, value in reversed(list(table.list_entries()))}


def _strip_gh_keys(front: Table) -> Table:
    pairs = [(key, value) for key, value in front.list_entries() if key.text != "metadata"]
    key, metadata = _index_by_key(front).get("metadata", (None, None))
    if key and isinstance(metadata, Table):
        own = tuple(pair for pair in metadata.list_entries() if pair[0].text not in KEYS)
        pairs += [(key, replace(metadata, pairs=own))] if own else []
    return replace(front, pairs=tuple(pairs))


def _write_entries(original: Table, copy: Table, text: str, depth: int, *, is_metadata: bool = False) -> Iterator[str]:
    """Yield upstream's frontmatter entries in the order in which gh writes them.

    An entry whose value is unchanged in the installed copy is written exactly as in the copy's `text`.
    """
    ours, theirs, indent = _index_by_key(copy), _index_by_key(original), " " * _INDENT * depth
    if is_metadata:
        theirs = {key: pair for key, pair in theirs.items() if key not in KEYS}
        theirs |= {key: pair for key, pair in ours.items() if key in KEYS}
    elif depth == 0 and not isinstance(original.get("metadata"), Table):
        theirs["metadata"] = ours["metadata"][0], _NO_KEYS
    for name in sorted(theirs, key=_make_gh_sort_key):
        value = theirs[name][1]
        key, local = ours.get(name, (None, None))
        if isinstance(value, Table) and isinstance(local, Table) and not local.flow:
            yield f"{indent}{yamltree.format_scalar(name)}:\n"
            yield from _write_entries(value, local, text, depth + 1, is_metadata=(depth, name) == (0, "metadata"))
        elif key and local and _is_same_value(value, local) and (written := _copy_entry_text(key, local, text)):
            yield f"{indent}{written}\n"
        else:
            yield textwrap.indent(_write_like_gh(name, value), indent)


def _make_gh_sort_key(key: str) -> list[tuple[bool, int, str]]:
    """Return a key that sorts as gh does: letters after all other characters, and numbers by their value."""
    parts = re.findall(r"[0-9]{1,18}|.", key, re.DOTALL)
    return [(part.isalpha(), int(part) + 1 if part.isdecimal() else 0, part) for part in parts]


def _copy_entry_text(key: Scalar, value: Node, text: str) -> str | None:
    """Return an entry as it is written in `text`, up to the end of its value, or None if that part has a comment."""
    written = text[key.start : _find_end(value)].rstrip("\n")
    return written if written.count("#") == f"{key.text}{unwrap(value)}".count("#") else None


def _find_end(node: Node) -> int:
    """Return the offset at which the last value in a YAML node ends.

    The end that the parser gives for a block would include the comments before the next key.
    """
    if isinstance(node, Items) and node.items:
        return _find_end(node.items[-1])
    if isinstance(node, Table) and node.pairs and not node.flow:
        return _find_end(node.pairs[-1][1])
    return node.end


def _write_like_gh(name: str, value: Node) -> str:
    """Return a frontmatter entry with the source's `value`, spelled as gh would write it.

    This is needed when the installed copy no longer shows gh's spelling, because the entry was edited or deleted there.
    """
    if isinstance(value, Scalar) and value.plain and "\n" not in value.text:
        return f"{yamltree.format_scalar(name)}: {value.text}\n"
    if isinstance(value, Scalar) and value.text and replace(value, plain=True).kind != "str":
        return f"{yamltree.format_scalar(name)}: {yamltree.quote_scalar(value.text)}\n"
    if isinstance(value, Items) and value.items and all(isinstance(item, Scalar) for item in value.items):
        items = (_write_like_gh("item", item).removeprefix("item:") for item in value.items)
        return f"{yamltree.format_scalar(name)}:\n" + "".join(
            textwrap.indent(f"-{item}", " " * _INDENT) for item in items
        )
    return yaml.safe_dump({name: unwrap(value)}, allow_unicode=True, indent=_INDENT, width=float("inf"))


def _is_same_value(original: Node, copy: Node) -> bool:
    if isinstance(original, Scalar) and isinstance(copy, Scalar):
        return copy.text in (original.text, _respell_like_gh(original))
    if isinstance(original, Items) and isinstance(copy, Items):
        return len(original.items) == len(copy.items) and all(map(_is_same_value, original.items, copy.items))
    return isinstance(original, Table) and isinstance(copy, Table) and _is_same_table(original, copy)


def _is_same_table(original: Table, copy: Table) -> bool:
    theirs, ours = _index_by_key(original), _index_by_key(copy)
    return theirs.keys() == ours.keys() and all(_is_same_value(theirs[key][1], ours[key][1]) for key in theirs)


def _respell_like_gh(scalar: Scalar) -> str:
    """Return an unquoted YAML value as gh rewrites it. For example, `1.10` becomes `1.1`, and a date gains a time."""
    text = scalar.text
    if not scalar.plain:
        return text
    if scalar.kind == "null":
        return "null"
    if text.lower() in ("true", "false"):
        return text.lower()
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return f"{text}T00:00:00Z"
    with suppress(ValueError):
        return repr(float(text)).removesuffix(".0")
    return text
