"""Noticing that a merge broke a script or a configuration file that was sound on both sides."""

import json
import posixpath
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import yaml

# A reader raises if the text doesn't parse. Otherwise it returns the keys that a mapping has twice.
_Reader: TypeAlias = Callable[[str], set[str]]

_PYTHON_SHEBANG = re.compile(r"#!.*\b(python|pypy|uv run)")
_PARSE_ERRORS = (SyntaxError, ValueError, yaml.YAMLError, RecursionError, MemoryError)


def broken_by_merge(path: str, ours: str, theirs: str, merged: str) -> str | None:
    """What is wrong with `merged` that is wrong with neither side, if anything."""
    language = _language_of(path, merged)
    if language is None:
        return None
    name, reader = language
    repeated = _read(reader, merged)
    if repeated == set():
        return None
    in_ours, in_theirs = _read(reader, ours), _read(reader, theirs)
    if in_ours is None or in_theirs is None:
        return None
    if repeated is None:
        return f"the two sides' changes together are not valid {name}"
    if keys := repeated - in_ours - in_theirs:
        return f"the two sides' changes together set the key {min(keys)} twice"
    return None


def _language_of(path: str, text: str) -> tuple[str, _Reader] | None:
    suffix = posixpath.splitext(path)[1].lower()
    if suffix in (".py", ".pyi", ".pyw") or _PYTHON_SHEBANG.match(text):
        return "Python", _read_python
    return {
        ".json": ("JSON", _read_json),
        ".toml": ("TOML", _read_toml),
        ".yaml": ("YAML", _read_yaml),
        ".yml": ("YAML", _read_yaml),
    }.get(suffix)


def _read(reader: _Reader, text: str) -> set[str] | None:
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
        repeated.update(_repeated(key for key, _ in pairs))

    json.loads(text, object_pairs_hook=note_keys)
    return repeated


def _read_yaml(text: str) -> set[str]:
    """Unlike `yamltree`, this takes any tag and several documents, which other tools' files have."""
    repeated: set[str] = set()
    waiting, seen = list(yaml.compose_all(text, yaml.SafeLoader)), set()
    while waiting:
        node = waiting.pop()
        if node in seen:  # An alias.
            continue
        seen.add(node)
        if isinstance(node, yaml.MappingNode):
            repeated |= _repeated(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
            waiting += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
    return repeated


def _repeated(keys: Iterable[str]) -> set[str]:
    return {key for key, times in Counter(keys).items() if times > 1}
