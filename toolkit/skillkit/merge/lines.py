"""Merging text line by line, with `git merge-file`."""

import re
from dataclasses import replace

from skillkit.base.text import split_lines
from skillkit.git.errors import GitMissingError
from skillkit.git.standalone import merge_texts
from skillkit.merge.conflicts import BOTH_ADDED, Clash, Piece, have_both_changed, pick_changed_side

_MARKER_SIZE = 7


def merge_lines(base: str, ours: str, theirs: str) -> list[Piece]:
    """Merge texts whose every line ends in LF, and return the cleanly merged pieces and the clashes, in order."""
    if not have_both_changed(base, ours, theirs):
        return [pick_changed_side(base, ours, theirs)]
    size = _choose_marker_size(base + ours + theirs)
    try:
        merged = merge_texts(base, ours, theirs, size)
    except GitMissingError:
        return [Clash(ours, theirs, "both sides changed it, and merging it needs git, which is not on the PATH")]
    if merged is None:
        return [Clash(ours, theirs, "both sides changed it, and `git merge-file` failed")]

    # Splitting at the markers gives agreed text, then ours, the base and theirs of a conflict, and so on.
    parts = re.split(rf"(?m)^[<|=>]{{{size}}}.*\n", merged)
    pieces: list[Piece] = [parts[0]]
    for mine, old, other, agreed in zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True):
        clash = Clash(mine, other) if old else Clash(mine, other, BOTH_ADDED, allows_both=True)
        pieces += [clash, agreed]
    return pieces


def merge_code(base: str, ours: str, theirs: str) -> list[Piece]:
    """Merge source code line by line.

    Unlike `merge_lines`, this doesn't offer to keep both sides' additions where that could break the code.
    """
    return [
        replace(piece, allows_both=False) if isinstance(piece, Clash) and _ends_block(piece) else piece
        for piece in merge_lines(base, ours, theirs)
    ]


def is_clean(pieces: list[Piece]) -> bool:
    return all(isinstance(piece, str) for piece in pieces)


def _ends_block(clash: Clash) -> bool:
    """Return whether our side's added lines would end the indented block that their side's added lines belong in."""
    ours, theirs = _measure_indents(clash.ours), _measure_indents(clash.theirs)
    return bool(ours and theirs) and min(ours) < theirs[0]


def _measure_indents(text: str) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in split_lines(text) if line.strip()]


def _choose_marker_size(text: str) -> int:
    """Return how long conflict markers must be, so that no line of the text, such as `=======`, is mistaken for one."""
    return max([_MARKER_SIZE, *(len(run) + 1 for run in re.findall(r"(?m)^[<|=>]+", text))])
