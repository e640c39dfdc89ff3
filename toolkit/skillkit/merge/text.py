"""Merging one text file.

Markdown is merged by its structure, and its frontmatter by key. Any other file is merged as git does. Python, JSON,
TOML and YAML are then parsed, so that a file which was valid on both sides doesn't come out broken.
"""

import json
import posixpath
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import yaml

from skillkit.base.text import detect_newline, split_lines
from skillkit.base.tree import File
from skillkit.merge.conflicts import Choices, Clash, OnConflict, Resolver, have_both_changed, pick_changed_side
from skillkit.merge.frontmatter import merge_frontmatter
from skillkit.merge.lines import merge_code
from skillkit.merge.markdown import merge_markdown
from skillkit.skill.document import parse_document

_MARKDOWN_SUFFIXES = (".md", ".markdown")
_PYTHON_SHEBANG = re.compile(r"#!.*\b(python|pypy|uv run)")
_PARSE_ERRORS = (SyntaxError, ValueError, yaml.YAMLError, RecursionError, MemoryError)

# A reader raises an error if the text doesn't parse. Otherwise it returns the keys that some mapping has twice.
_Reader: TypeAlias = Callable[[str], set[str]]


class FileVersions(NamedTuple):
    """The three versions of a file. `base` is None if both sides added the file.

    `identity` is a key for both sides' content. Each clash stores that key in its `file` field.
    """

    path: str
    base: str | None
    ours: str
    theirs: str
    identity: str


class _MarkdownParts(NamedTuple):
    """A Markdown file, split at the `---` lines of its frontmatter. Without frontmatter, it is all `body`."""

    opening: str
    front: str
    closing: str
    body: str

    @property
    def header(self) -> str:
        return self.opening + self.front + self.closing


def merge_text(versions: FileVersions, choices: Choices) -> tuple[str, list[Clash]]:
    """Return the merged text and its clashes. The text has the same line ends as `versions.ours`."""
    text, clashes = _merge(versions, choices)
    if any(clash.allows_both and clash.choice is OnConflict.SKIP for clash in clashes):
        # Offer to keep both sides only if the file stays valid, which a trial merge shows. If it would break, as when
        # both sides add the same key, the trial reports one large clash in place of the original clashes.
        trial = Choices(OnConflict.OURS, {clash: OnConflict.BOTH for clash in clashes if clash.allows_both})
        still_clashing = set(_merge(versions, trial)[1])
        clashes = [replace(clash, allows_both=clash.allows_both and clash in still_clashing) for clash in clashes]

    ends_line = pick_changed_side(
        *(each.endswith("\n") for each in (versions.base or "", versions.ours, versions.theirs))
    )
    if not ends_line:
        text = text.removesuffix("\n")
    return text.replace("\n", detect_newline(versions.ours)), clashes


def _merge(versions: FileVersions, choices: Choices) -> tuple[str, list[Clash]]:
    base, ours, theirs = map(_end_lines_with_lf, (versions.base or "", versions.ours, versions.theirs))
    resolver = Resolver(choices, versions.identity)
    if not have_both_changed(base, ours, theirs) and (versions.base is not None or ours == theirs):
        return pick_changed_side(base, ours, theirs), []
    if versions.base is None:
        return resolver.join([Clash(ours, theirs, "both sides added it")]), resolver.clashes
    if versions.path.lower().endswith(_MARKDOWN_SUFFIXES):
        old, mine, other = _split_frontmatter(base), _split_frontmatter(ours), _split_frontmatter(theirs)
        # The body has its own resolver, so that giving up on it keeps the frontmatter's clashes, and the reverse.
        body_resolver = Resolver(choices, versions.identity)
        header = _merge_header(old, mine, other, resolver)
        body = merge_markdown(old.body, mine.body, other.body, body_resolver)
        return header + body, resolver.clashes + body_resolver.clashes
    text = resolver.join(merge_code(base, ours, theirs))
    if not resolver.has_markers and (fault := _find_new_syntax_error(versions.path, ours, theirs, text)):
        text = resolver.start_over(ours, theirs, fault)
    return text, resolver.clashes


def _merge_header(base: _MarkdownParts, ours: _MarkdownParts, theirs: _MarkdownParts, resolver: Resolver) -> str:
    """Merge the frontmatter together with the `---` lines around it."""
    if not have_both_changed(base.header, ours.header, theirs.header):
        return pick_changed_side(base.header, ours.header, theirs.header)
    if not (ours.header and theirs.header):
        return resolver.join([Clash(ours.header, theirs.header, "one side changed frontmatter that the other deleted")])
    front = merge_frontmatter(base.front, ours.front, theirs.front, resolver)
    opening = pick_changed_side(base.opening, ours.opening, theirs.opening)
    return opening + front + pick_changed_side(base.closing, ours.closing, theirs.closing)


def _split_frontmatter(text: str) -> _MarkdownParts:
    document = parse_document(File.from_bytes(text.encode()))
    # The document's offsets are into its repaired text, so they are turned into line numbers, which hold for both.
    offsets = (document.front_start, document.front_end, document.body_start)
    front, closing, body = (document.text.count("\n", 0, offset) for offset in offsets)
    lines = split_lines(text)
    return _MarkdownParts(*map("".join, (lines[:front], lines[front:closing], lines[closing:body], lines[body:])))


def _end_lines_with_lf(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text + "\n" if text and not text.endswith("\n") else text


def _find_new_syntax_error(path: str, ours: str, theirs: str, merged: str) -> str | None:
    """Return the reason for a conflict if `merged` has a syntax error or a repeated key that neither side has."""
    language = _choose_reader(path, merged)
    if language is None:
        return None
    name, reader = language
    repeated = _try_reading(reader, merged)
    if repeated == set():
        return None
    in_ours, in_theirs = _try_reading(reader, ours), _try_reading(reader, theirs)
    if in_ours is None or in_theirs is None:
        return None
    if repeated is None:
        return f"the two sides' changes together are not valid {name}"
    if keys := repeated - in_ours - in_theirs:
        return f"the two sides' changes together set the key {min(keys)} twice"
    return None


def _choose_reader(path: str, text: str) -> tuple[str, _Reader] | None:
    """Return the name of a file's language and the function that parses it, or None for another language."""
    suffix = posixpath.splitext(path)[1].lower()
    if suffix in (".py", ".pyi", ".pyw") or _PYTHON_SHEBANG.match(text):
        return "Python", _read_python
    return {
        ".json": ("JSON", _read_json),
        ".toml": ("TOML", _read_toml),
        ".yaml": ("YAML", _read_yaml),
        ".yml": ("YAML", _read_yaml),
    }.get(suffix)


def _try_reading(reader: _Reader, text: str) -> set[str] | None:
    """Parse a text, and return the keys that occur twice in it. Return None if it has a syntax error."""
    try:
        return reader(text)
    except _PARSE_ERRORS:
        return None


def _read_python(text: str) -> set[str]:
    # Compiling runs nothing, and finds more than parsing does, such as a `return` outside a function.
    with warnings.catch_warnings(action="ignore"):
        compile(text, "<merged>", "exec", dont_inherit=True)
    return set()


def _read_toml(text: str) -> set[str]:
    tomllib.loads(text)  # In TOML, a repeated key is an error.
    return set()


def _read_json(text: str) -> set[str]:
    repeated: set[str] = set()

    def note_keys(pairs: list[tuple[str, Any]]) -> None:
        repeated.update(_find_repeated(key for key, _ in pairs))

    json.loads(text, object_pairs_hook=note_keys)
    return repeated


def _read_yaml(text: str) -> set[str]:
    """Parse YAML, and return the keys that occur twice in a mapping.

    Unlike `yamltree`, this accepts tags and several documents, as other tools do.
    """
    repeated: set[str] = set()
    waiting, seen = list(yaml.compose_all(text, yaml.SafeLoader)), set()
    while waiting:
        node = waiting.pop()
        if node in seen:  # An alias.
            continue
        seen.add(node)
        if isinstance(node, yaml.MappingNode):
            repeated |= _find_repeated(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
            waiting += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
    return repeated


def _find_repeated(keys: Iterable[str]) -> set[str]:
    return {key for key, times in Counter(keys).items() if times > 1}
