"""The rule about files that nothing refers to."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

from skillkit.base import paths
from skillkit.base.findings import Severity
from skillkit.lint.rule_decorators import Problem, RuleGroup, rule
from skillkit.lint.rules.links import RESOURCE_FOLDERS
from skillkit.lint.subject import Subject

_PATH_LIKE = re.compile(r"[\w./-]+")
_LARGEST_SEARCHED = 1_000_000
# TypeScript imports a file by the name that it has once it is compiled.
_COMPILED_SUFFIXES = {".ts": (".js",), ".tsx": (".js", ".jsx"), ".mts": (".mjs",), ".cts": (".cjs",)}
_FEW_FILES = 100


@rule("unused-resource", RuleGroup.RESOURCES, Severity.WARNING)
def resources_are_referred_to(skill: Subject) -> Iterator[Problem]:
    """Something in the skill should mention each script, reference and asset, since an agent opens a file only when it
    is told to. Naming the file or its folder counts, and so does running or importing it as a module.
    """
    text = skill.document.text
    resources = [
        path
        for path in skill.tree
        if path.partition("/")[0] in RESOURCE_FOLDERS and "/." not in path and not path.endswith("__init__.py")
    ]
    # Most skills name all their files in SKILL.md, and then nothing else is read. With many files that test is slow.
    if not text or (len(resources) <= _FEW_FILES and all(path in text for path in resources)):
        return
    own_words = {path: set[str]() for path in resources}
    mentions: Counter[str] = Counter()
    for passage in skill.read_passages():
        words = _find_path_words(passage.text) if skill.tree[passage.path].size < _LARGEST_SEARCHED else set()
        mentions.update(words)
        if passage.path in own_words:
            own_words[passage.path] = words
    suffixes = Counter(posixpath.splitext(path)[1] for path in skill.tree)
    for path in resources:
        # A file that mentions itself, as in a usage line, doesn't count.
        is_mentioned = any(
            mentions[name] > int(name in own_words[path]) for name in _list_possible_mentions(path, suffixes)
        )
        if not is_mentioned and path not in text:
            yield Problem(1, f"nothing refers to {path}", "say in SKILL.md when to use it, or delete it", path)


def _list_possible_mentions(path: str, suffixes: Counter[str]) -> Iterator[str]:
    """Yield the words that count as a mention of a file. `suffixes` counts the skill's files by their extension."""
    name = posixpath.basename(path)
    stem, suffix = posixpath.splitext(name)
    yield _PATH_LIKE.findall(name)[-1] if _PATH_LIKE.search(name) else name
    yield from (folder + "/" for folder in paths.list_parents(path))
    yield from (stem + compiled for compiled in _COMPILED_SUFFIXES.get(suffix, ()))
    if suffix == ".py":
        yield path.removesuffix(suffix).replace("/", ".")  # As in `python -m scripts.helper`.
    if path.startswith("scripts/") and suffix and suffixes[suffix] > 1:
        yield stem  # Another script in the same language can import it.


def _find_path_words(text: str) -> set[str]:
    """Return the words in a text that could name a file, a module or a folder. Folders end in a slash."""
    words: set[str] = set()
    # In a link, a space or a # in a file's name is escaped.
    for token in {*_PATH_LIKE.findall(text), *_PATH_LIKE.findall(unquote(text) if "%" in text else "")}:
        token = token.removeprefix("./").rstrip(".")
        name = token.rpartition("/")[2]
        words.update((token, name, name.rpartition(".")[2], token + "/" if "/" in token else token))
    return words
