"""Before Python 3.11.5, `(?:ab)*+` keeps the part of a last repeat that failed, and so matches the wrong text.

Debian 12 has such a Python. The atomic group `(?>ab)*+` means the same, and is right in every version.
"""

import ast
import importlib
import pkgutil
import re
import warnings
from contextlib import suppress
from pathlib import Path
from re import _parser as parser

import pytest

import skillkit

SAFE_TO_REPEAT = (parser.ATOMIC_GROUP, parser.LITERAL, parser.NOT_LITERAL, parser.IN, parser.ANY)


def list_strings(module):
    """Yield each string in a module with its line. An f-string is filled in with the module's own strings."""
    for node in ast.walk(ast.parse(Path(module.__file__).read_bytes())):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            yield node.lineno, node.value
        elif isinstance(node, ast.JoinedStr):
            parts = (
                part.value if isinstance(part, ast.Constant) else vars(module).get(ast.unparse(part.value), "x")
                for part in node.values
            )
            yield node.lineno, "".join(map(str, parts))


def has_unsafe_repeat(part):
    """Return whether a parsed pattern, or a part of one, has a possessive repeat of a group that isn't atomic."""
    if not isinstance(part, tuple | list | parser.SubPattern) or not part:
        return False
    if part[0] is parser.POSSESSIVE_REPEAT:
        _, _, repeated = part[1]
        if len(repeated) != 1 or repeated[0][0] not in SAFE_TO_REPEAT:
            return True
    return any(map(has_unsafe_repeat, part))


def is_unsafe(text):
    with suppress(re.error), warnings.catch_warnings(action="ignore"):  # Most strings are not patterns.
        return "+" in str(text) and has_unsafe_repeat(parser.parse(text))
    return False


@pytest.mark.parametrize("pattern", [r"(?:ab)*+", r"x|(y(a|bc){1,2}+)", r"(?>(?:(?!a).)++)*+"])
def test_a_possessive_repeat_of_a_plain_group_is_recognised(pattern):
    assert is_unsafe(pattern)


@pytest.mark.needs_real_system
def test_every_possessive_repeat_of_a_group_is_atomic():
    names = [each.name for each in pkgutil.walk_packages(skillkit.__path__, "skillkit.")]
    modules = [importlib.import_module(name) for name in names if name != "skillkit.__main__"]

    unsafe = {f"{each.__name__}:{line}" for each in modules for line, text in list_strings(each) if is_unsafe(text)}

    assert not unsafe, f"start the group with (?> in {sorted(unsafe)}"
