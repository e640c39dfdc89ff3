"""Merging text by lines: `git merge-file`, then a closer look at what it calls a conflict."""

import re
import tempfile
from collections import Counter
from pathlib import Path

from skillkit.base import git
from skillkit.merge.refine import Clash, Piece, refine
from skillkit.skill.markdown import Markdown, Section

_MARKER_SIZE = 71  # Longer than any marker that the text itself may show as an example.
_OURS, _BASE, _THEIRS, _END = (f"^[{sign}]{{{_MARKER_SIZE}}}[^\n]*\n" for sign in "<|=>")
_CLASH = re.compile(f"{_OURS}(.*?){_BASE}(.*?){_THEIRS}(.*?){_END}", re.MULTILINE | re.DOTALL)


def merge_lines(base: str, ours: str, theirs: str, *, is_markdown: bool = False) -> list[Piece]:
    """Merge texts whose every line ends in LF."""
    if base == theirs or ours == theirs:
        return [ours]
    if base == ours:
        return [theirs]
    merged = _git_merge(base, ours, theirs)
    pieces = refine(base, ours, theirs, is_markdown) if merged is None else _refined(merged, is_markdown)
    return _with_rival_sections_marked(pieces, ours, theirs) if is_markdown else pieces


def _refined(merged: str, is_markdown: bool) -> list[Piece]:
    pieces: list[Piece] = []
    done = 0
    for clash in _CLASH.finditer(merged):
        pieces += [merged[done : clash.start()], *refine(clash[2], clash[1], clash[3], is_markdown)]
        done = clash.end()
    return [*pieces, merged[done:]]


def _git_merge(base: str, ours: str, theirs: str) -> str | None:
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        for name, text in (("ours", ours), ("base", base), ("theirs", theirs)):
            Path(scratch, name).write_bytes(text.encode())
        options = ("--stdout", "--diff3", f"--marker-size={_MARKER_SIZE}")
        try:
            result = git.run("merge-file", *options, "ours", "base", "theirs", cwd=Path(scratch))
        except git.GitMissingError:
            return None
    # The exit code counts conflicts, up to 127; anything else is a failure.
    return result.stdout.decode() if 0 <= result.returncode <= 127 else None


def _with_rival_sections_marked(pieces: list[Piece], ours: str, theirs: str) -> list[Piece]:
    """A section that both sides added, in different places, would otherwise stand twice."""
    merged = "".join(piece if isinstance(piece, str) else piece.ours for piece in pieces)
    mine, others, both = (
        Counter(_heading(each) for each in Markdown(text).sections) for text in (ours, theirs, merged)
    )
    for section in Markdown(theirs).sections:
        heading = _heading(section)
        if section.level <= 2 and (mine[heading], others[heading], both[heading]) == (1, 1, 2):
            text = theirs[section.start : section.end].rstrip() + "\n"
            pieces = pieces if text in ours else [part for piece in pieces for part in _around(piece, text)]
    return pieces


def _heading(section: Section) -> tuple[int, str]:
    return section.level, section.title


def _around(piece: Piece, section: str) -> list[Piece]:
    if isinstance(piece, Clash) or section not in piece:
        return [piece]
    before, _, after = piece.partition(section)
    gap = "\n" * before.endswith("\n\n")
    return [before.removesuffix(gap), Clash("", gap + section), after]
