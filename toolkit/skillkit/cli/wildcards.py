"""Expanding `*` and `?` in paths, which the shells of Windows leave to each program."""

import os
from collections.abc import Sequence

from skillkit.base.errors import ErrorCode, UsageError
from skillkit.base.text import join_truncated
from skillkit.project.project import Project


def expand_all(project: Project, words: Sequence[str]) -> tuple[str, ...]:
    return tuple(path for word in words for path in _expand_word(project, word))


def expand_one(project: Project, word: str) -> str:
    matches = _expand_word(project, word)
    if len(matches) > 1:
        message = f"{word} matches several paths, but only one can be given: {join_truncated(matches)}"
        raise UsageError(message, "name one of them", code=ErrorCode.AMBIGUOUS)
    return matches[0]


def _expand_word(project: Project, word: str) -> list[str]:
    """Return the paths that a word matches. As in a POSIX shell, a word that matches nothing stays as it is."""
    if ("*" not in word and "?" not in word) or "://" in word or os.path.lexists(project.resolve_typed_path(word)):
        return [word]
    import glob

    pattern = os.path.expanduser(word).replace("[", "[[]")  # Brackets are ordinary characters in a Windows path.
    return sorted(glob.glob(pattern, root_dir=project.cwd)) or [word]
