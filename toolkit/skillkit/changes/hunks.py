"""Merging text by lines: `git merge-file`, then a closer look at what it calls a conflict.

git treats changes to neighbouring lines as a clash. In a skill those are two steps of one list, and both should stay.
"""

import difflib
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from skillkit.base import git
from skillkit.base.text import split_lines

_MARKER_SIZE = 71  # Longer than any marker that the text itself may show as an example.
_OURS, _BASE, _THEIRS, _END = (f"^[{sign}]{{{_MARKER_SIZE}}}[^\n]*\n" for sign in "<|=>")
_CLASH = re.compile(f"{_OURS}(.*?){_BASE}(.*?){_THEIRS}(.*?){_END}", re.MULTILINE | re.DOTALL)
_NEW_SECTION = re.compile(r"\s*#{1,6} ")
_MOST_LINES_TO_REFINE = 2_000


@dataclass(frozen=True, slots=True)
class Clash:
    ours: str
    theirs: str

    def marked(self) -> str:
        return f"<<<<<<< yours\n{self.ours}=======\n{self.theirs}>>>>>>> upstream\n"


Piece: TypeAlias = str | Clash


@dataclass(frozen=True, slots=True)
class _Edit:
    """The base's lines from `start` up to `end` become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end


def merge_lines(base: str, ours: str, theirs: str, *, is_markdown: bool = False) -> list[Piece]:
    """Merge texts whose every line ends in LF."""
    if base == theirs or ours == theirs:
        return [ours]
    if base == ours:
        return [theirs]
    merged = _git_merge(base, ours, theirs)
    if merged is None:
        return _refine(base, ours, theirs, is_markdown)
    pieces: list[Piece] = []
    done = 0
    for clash in _CLASH.finditer(merged):
        pieces += [merged[done : clash.start()], *_refine(clash[2], clash[1], clash[3], is_markdown)]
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


def _refine(base: str, ours: str, theirs: str, is_markdown: bool) -> list[Piece]:
    """Apply both sides' edits if no two of them touch the same lines."""
    lines = split_lines(base)
    if max(len(lines), ours.count("\n"), theirs.count("\n")) > _MOST_LINES_TO_REFINE:
        return [Clash(ours, theirs)]
    mine = _edits(lines, split_lines(ours))
    others = [edit for edit in _edits(lines, split_lines(theirs)) if edit not in mine]
    if is_markdown:
        others = [_after_our_text(edit, mine, ours) or edit for edit in others]
    for edit in others:
        is_section = is_markdown and _adds_section(edit, ours)
        if any(_collide(edit, other) and not (is_section and other.is_insertion) for other in mine):
            return [Clash(ours, theirs)]
    merged: list[str] = []
    done = 0
    for edit in sorted([*mine, *others], key=lambda edit: (edit.start, edit.end)):
        if edit.start < done:
            return [Clash(ours, theirs)]
        merged += [*lines[done : edit.start], *edit.lines]
        done = edit.end
    return ["".join([*merged, *lines[done:]])]


def _edits(base: list[str], changed: list[str]) -> list[_Edit]:
    opcodes = difflib.SequenceMatcher(None, base, changed, autojunk=False).get_opcodes()
    return [_Edit(start, end, tuple(changed[low:high])) for tag, start, end, low, high in opcodes if tag != "equal"]


def _collide(first: _Edit, second: _Edit) -> bool:
    if first.start < second.end and second.start < first.end:
        return True
    touch = first.start <= second.end and second.start <= first.end
    # Two insertions at one place have no known order, and a line that both sides add would appear twice.
    both_add = any(line.strip() for line in set(first.lines) & set(second.lines))
    return touch and (both_add or (first.is_insertion and second.is_insertion))


def _adds_section(edit: _Edit, ours: str) -> bool:
    """Whether an edit only adds whole sections that our side lacks. Those stand alone, so they can follow our text."""
    headings = {line for line in edit.lines if _NEW_SECTION.match(line)}
    return (
        edit.is_insertion and bool(_NEW_SECTION.match("".join(edit.lines))) and headings.isdisjoint(split_lines(ours))
    )


def _after_our_text(edit: _Edit, mine: list[_Edit], ours: str) -> _Edit | None:
    """A new section that falls inside a passage that we rewrote goes after that passage."""
    around = next((other for other in mine if other.start < edit.start < other.end), None)
    return _Edit(around.end, around.end, edit.lines) if around and _adds_section(edit, ours) else None
