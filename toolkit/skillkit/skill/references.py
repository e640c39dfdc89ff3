"""Updating a skill's links, paths and frontmatter when other skills move or are renamed."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from skillkit.base import limits, paths
from skillkit.base.text import UndecodableError, decode, splice
from skillkit.base.tree import Tree
from skillkit.base.yamltree import Items, Scalar
from skillkit.skill.document import SKILL_MD, parse_document
from skillkit.skill.markdown import Link, Markdown

_UPWARD_PATH = re.compile(r"(?<![\w./-])(?:\.\./)+[\w./-]*[\w/]")


@dataclass(frozen=True)
class Moves:
    """The folders that move. `folders` maps each old path to the new one, and both are relative to `root`."""

    root: str
    folders: Mapping[str, str]

    def locate_afterwards(self, path: str) -> str:
        """Return where a path will be after the moves."""
        for folder in (path, *paths.list_parents(path)):
            if folder in self.folders:
                return self.folders[folder] + path.removeprefix(folder)
        return path

    def exists(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self.root, path))


def redirect_paths(tree: Tree, folder: str, moves: Moves) -> Tree:
    """Return the files of the skill in `folder`, with the links and paths in its Markdown updated for `moves`."""
    changed = {}
    for path, file in tree.items():
        if not path.endswith(".md") or file.size > limits.SKILL_MD_BYTES:
            continue
        try:
            text, encoding = decode(file.read())
        except UndecodableError:
            continue
        here = posixpath.dirname(paths.join(folder, path))
        if replacements := find_path_replacements(text, here, folder, moves):
            changed[path] = file.with_content(encoding.encode(splice(text, replacements)))
    return tree.with_files(changed)


def find_path_replacements(text: str, here: str, skill: str, moves: Moves) -> set[tuple[int, int, str]]:
    """Return the replacements that keep the paths in a text correct after `moves`.

    `here` is the folder of the file that has the text, and `skill` is the folder of its skill. `skill` is `""` if the
    file is in no skill, or in a skill that is the project's root.
    """
    replacements = set(_redirect_relative_paths(text, here, skill, moves))
    # In a page at the project's root, a link is also a path from the root, and must be edited only once.
    taken = {offset for start, end, _ in replacements for offset in range(start, end)}
    return replacements | {
        replacement for replacement in _redirect_paths_from_root(text, moves) if replacement[0] not in taken
    }


def find_relative_paths(text: str, *, is_in_skill: bool = True) -> Iterator[Link]:
    """Yield a text's relative links outside code, and its bare paths that start with `../`, even those in code.

    With `is_in_skill`, nothing is yielded for a text without `../`, since none of its links can lead out of the skill.
    """
    if is_in_skill and "../" not in text:
        return
    page = Markdown(text)
    links = {link.start: link for link in page.links if not link.is_absolute}
    yield from filter(page.is_prose_link, links.values())
    yield from (Link(*match.span(), match[0]) for match in _UPWARD_PATH.finditer(text) if match.start() not in links)


def find_mentions(folder: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each mention of `folder`, which is a path from the project's root.

    The path may follow `./`, or a variable for the root such as `$CLAUDE_PROJECT_DIR/`, which hooks use.
    """
    if folder in text:
        root = r'(?<![\w./-])(?:\./)?|_PROJECT_DIR\}?(?:\\?")?/'
        for match in re.finditer(rf"(?:{root})({re.escape(folder)})(?![\w-]|\.\w)", text):
            yield match.span(1)


def _redirect_relative_paths(text: str, here: str, skill: str, moves: Moves) -> Iterator[tuple[int, int, str]]:
    """Yield the edits that make a page's relative paths still lead to the same files.

    The page is in the folder `here`.
    """
    for link in find_relative_paths(text, is_in_skill=bool(skill)):
        # Some pages write their links from the skill's root. A path that leads nowhere is left as it is.
        start = next((folder for folder in (here, skill) if moves.exists(link.resolve_target(folder))), None)
        if start is None:
            continue
        target, new_start = moves.locate_afterwards(link.resolve_target(start)), moves.locate_afterwards(start)
        if link.resolve_target(new_start) != target:
            first, last, path = link.redirect(target, new_start)
            keeps_dot = link.written.startswith("./") and not path.startswith("../")
            yield first, last, f"./{path}" if keeps_dot else path


def _redirect_paths_from_root(text: str, moves: Moves) -> Iterator[tuple[int, int, str]]:
    """Yield the replacements that update paths which are written from the project's root."""
    for old, new in moves.folders.items():
        if "skills/" in old:  # Any other path could be mistaken for an ordinary word.
            yield from ((start, end, new) for start, end in find_mentions(old, text))


def rename_other_skill(tree: Tree, old: str, new: str) -> Tree:
    """Return a skill's files with the name `old` replaced by `new` in the keys that refer to other skills."""
    for key in ("metadata.requires-skills", "metadata.replaced-by"):
        tree = _replace_word(tree, key, old, new)
    return tree


def _replace_word(tree: Tree, key: str, old: str, new: str) -> Tree:
    while SKILL_MD in tree and old != new:
        document = parse_document(tree[SKILL_MD])
        node = document.find_node(key)
        values = node.items if isinstance(node, Items) else [node]
        scalars = [each for each in values if isinstance(each, Scalar)]
        for scalar in scalars:
            written = document.text[scalar.start : scalar.end].rstrip()
            renamed = re.sub(rf"(?<![\w-]){re.escape(old)}(?![\w-])", new, written)
            if renamed != written:
                tree = tree.with_files({SKILL_MD: tree[SKILL_MD].with_content(document.with_scalar(scalar, renamed))})
                break
        else:
            break
    return tree


def find_stale_mentions(tree: Tree, folder: str, moves: Moves) -> Iterator[str]:
    """Yield the non-Markdown files that mention a path which `moves` breaks.

    They are only reported, since code can't be rewritten safely.
    """
    for path, file in tree.items():
        if not path.endswith(".md") and file.size <= limits.SKILL_MD_BYTES and not file.is_binary:
            text, here = file.read().decode(errors="replace"), posixpath.dirname(paths.join(folder, path))
            if find_path_replacements(text, here, folder, moves):
                yield path
