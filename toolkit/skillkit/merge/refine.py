"""Narrowing one of git's conflicts to the lines that both sides really changed.

git treats changes to neighbouring lines as a clash. In a skill those are two steps of one list, and both should stay.
"""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from skillkit.base.text import split_lines

_HEADING = re.compile(r"#{1,6} ")
_MOST_LINES = 2_000


@dataclass(frozen=True, slots=True)
class Clash:
    ours: str
    theirs: str

    def settled(self, side: str) -> str:
        """Our lines, their lines, or for any other `side` both between markers."""
        return {"ours": self.ours, "theirs": self.theirs}.get(side, self.marked())

    def marked(self) -> str:
        return f"<<<<<<< yours\n{self.ours}=======\n{self.theirs}>>>>>>> upstream\n"


Piece: TypeAlias = str | Clash


@dataclass(frozen=True, slots=True, order=True)
class _Edit:
    """The base's lines from `start` up to `end` become `lines`.

    Edits sort in the order in which they apply: at one place, text for the section above comes before a new section.
    """

    start: int
    end: int
    is_section: bool
    is_theirs: bool
    lines: tuple[str, ...] = field(compare=False)
    drops_heading: bool = field(default=False, compare=False)

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end


def refine(base: str, ours: str, theirs: str, is_markdown: bool) -> list[Piece]:
    lines = split_lines(base)
    if max(len(lines), ours.count("\n"), theirs.count("\n")) > _MOST_LINES:
        return [Clash(ours, theirs)]
    mine = list(_edits(lines, split_lines(ours), is_markdown, is_theirs=False))
    others = list(_edits(lines, split_lines(theirs), is_markdown, is_theirs=True))
    edits = sorted([*(_clear_of(others, edit) for edit in mine), *(_clear_of(mine, edit) for edit in others)])
    pieces: list[Piece] = []
    done = 0
    for group in _groups(edits):
        start, end = group[0].start, max(edit.end for edit in group)
        sides = [_applied(lines, start, end, [e for e in group if e.is_theirs == side]) for side in (False, True)]
        is_agreed = len(group) == 1 or sides[0] == sides[1]
        pieces += ["".join(lines[done:start]), sides[group[0].is_theirs] if is_agreed else Clash(*sides)]
        done = end
    return [*pieces, "".join(lines[done:])]


def _edits(base: list[str], changed: list[str], is_markdown: bool, *, is_theirs: bool) -> Iterator[_Edit]:
    for tag, start, end, low, high in difflib.SequenceMatcher(None, base, changed, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        old, new = base[start:end], tuple(changed[low:high])
        had_heading = is_markdown and any(map(_HEADING.match, old))
        cut = _first_section(new) if is_markdown and not had_heading else len(new)
        if len(old) == cut and all(a.split()[:1] == b.split()[:1] for a, b in zip(old, new, strict=False)):
            # The same items, each reworded.
            yield from (_Edit(at, at + 1, False, is_theirs, (line,)) for at, line in enumerate(new[:cut], start))
        else:
            yield _Edit(start, end, False, is_theirs, new[:cut], had_heading and not any(map(_HEADING.match, new)))
        if new[cut:]:
            yield _Edit(end, end, True, is_theirs, new[cut:])


def _first_section(lines: Sequence[str]) -> int:
    """Where the first heading starts, with the blank lines before it."""
    at = next((number for number, line in enumerate(lines) if _HEADING.match(line)), len(lines))
    while 0 < at < len(lines) and not lines[at - 1].strip():
        at -= 1
    return at


def _clear_of(others: Sequence[_Edit], edit: _Edit) -> _Edit:
    """A new section stands alone, so one that falls inside a passage that the other side rewrote goes after it."""
    around = next((other for other in others if edit.is_section and other.start < edit.start < other.end), None)
    return replace(edit, start=around.end, end=around.end) if around else edit


def _groups(edits: Sequence[_Edit]) -> list[list[_Edit]]:
    """Sorted edits, with those that collide, and any between them, put together."""
    groups: list[list[_Edit]] = []
    for edit in edits:
        groups.append([edit])
        near = range(max(len(groups) - 4, 0), len(groups) - 1)  # Only so many edits can meet at one place.
        first = next((n for n in near if any(_collide(other, edit) for other in groups[n])), None)
        if first is not None:
            groups[first:] = [[each for group in groups[first:] for each in group]]
    return groups


def _collide(first: _Edit, second: _Edit) -> bool:
    """`first` sorts before `second`."""
    if first.is_theirs == second.is_theirs or second.start > first.end:
        return False
    if second.start < first.end or any(line.strip() for line in set(first.lines) & set(second.lines)):
        return True  # They overlap, or a line that both add would stand twice.
    if second.is_section or first.is_section:
        return False
    # Two additions at one place have no known order, and one to a deleted section would join the wrong section.
    return second.is_insertion and (first.is_insertion or first.drops_heading)


def _applied(lines: Sequence[str], start: int, end: int, edits: Sequence[_Edit]) -> str:
    result: list[str] = []
    for edit in edits:
        result += [*lines[start : edit.start], *edit.lines]
        start = edit.end
    return "".join([*result, *lines[start:end]])
