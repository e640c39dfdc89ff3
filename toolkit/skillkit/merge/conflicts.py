"""Conflicts, which a merge can't decide by itself, and the user's choices of how to resolve them."""

import enum
from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from typing import TypeAlias, TypeVar

from skillkit.base.diff import DiffLine, LineKind, join_diff_lines
from skillkit.base.frozen import frozen
from skillkit.base.text import split_lines

T = TypeVar("T")

BOTH_ADDED = "both sides added lines at the same place"
BOTH_CHANGED = "both sides changed the same lines"

_MARKERS = ("<<<<<<< yours", "=======", ">>>>>>> upstream")


class OnConflict(enum.StrEnum):
    SKIP = "skip"
    MARKERS = "markers"
    OURS = "ours"
    THEIRS = "theirs"
    BOTH = "both"


@frozen
class Clash:
    """One place in a file where the two sides disagree.

    `ours` and `theirs` are both empty if the file was not merged as text, as when it is binary or one side deleted it.
    `file` identifies both versions of the file, so two clashes are equal only if they are about the same content.
    `allows_both` says whether both sides' lines can be kept, and `choice` is how the clash was resolved.
    `is_widened` means that the user resolved smaller clashes, the result was wrong, and this clash replaced them.
    """

    ours: str
    theirs: str
    reason: str = BOTH_CHANGED
    file: str = ""
    allows_both: bool = field(default=False, compare=False)
    choice: OnConflict = field(default=OnConflict.SKIP, compare=False)
    is_widened: bool = field(default=False, compare=False)

    @property
    def lines(self) -> list[DiffLine]:
        """Both sides' lines between conflict markers. The list is empty if neither side has any text."""
        if not self.ours and not self.theirs:
            return []
        ours, theirs = (
            [DiffLine(LineKind.CONTEXT, line.removesuffix("\n")) for line in split_lines(text)]
            for text in (self.ours, self.theirs)
        )
        start, middle, end = (DiffLine(LineKind.MARKER, marker) for marker in _MARKERS)
        return [start, *ours, middle, *theirs, end]

    @property
    def marked_text(self) -> str:
        return join_diff_lines(self.lines)


Piece: TypeAlias = str | Clash


@frozen
class Conflict:
    """A file that can't be merged."""

    path: str
    clashes: tuple[Clash, ...]

    @property
    def reason(self) -> str:
        return "; ".join(dict.fromkeys(clash.reason for clash in self.clashes))

    @property
    def lines(self) -> str:
        """The clashes between conflict markers, without the rest of the file. Empty if it was not merged as text."""
        return "".join(clash.marked_text for clash in self.clashes)


@frozen
class Choices:
    """How to settle each clash: the user's `answers` for particular clashes, and a `default` for the rest."""

    default: OnConflict = OnConflict.SKIP
    answers: Mapping[Clash, OnConflict] = field(default_factory=dict)

    def choose(self, clash: Clash) -> OnConflict:
        """Return how to resolve a clash.

        The result is `SKIP` if the user wants to keep both sides and this clash doesn't allow that.
        """
        choice = self.answers.get(clash, self.default)
        if choice is OnConflict.BOTH and not clash.allows_both:
            return OnConflict.SKIP
        return choice


class Resolver:
    """Resolves one file's clashes as the user chose, and keeps a list of them."""

    def __init__(self, choices: Choices, file: str) -> None:
        self.clashes: list[Clash] = []
        self._choices = choices
        self._file = file

    @property
    def has_markers(self) -> bool:
        return any(clash.choice in (OnConflict.SKIP, OnConflict.MARKERS) for clash in self.clashes)

    def choose(self, clash: Clash) -> OnConflict:
        """Record a clash, and return how to resolve it."""
        clash = replace(clash, file=self._file)
        choice = self._choices.choose(clash)
        self.clashes.append(replace(clash, choice=choice))
        return choice

    def join(self, pieces: Iterable[Piece]) -> str:
        """Join the cleanly merged pieces and the clashes into one text, resolving each clash."""
        return "".join(piece if isinstance(piece, str) else self._resolve(piece) for piece in pieces)

    def start_over(self, ours: str, theirs: str, reason: str) -> str:
        """Discard a merge whose result is wrong, and return the text with the whole difference treated as one clash.

        The clash runs from the first line in which the two sides differ to the last.
        """
        is_widened = bool(self.clashes)
        self.clashes.clear()
        mine, others = split_lines(ours), split_lines(theirs)
        above = _count_equal_lines(mine, others)
        below = _count_equal_lines(mine[above:][::-1], others[above:][::-1])
        our_end, their_end = len(mine) - below, len(others) - below
        clash = Clash("".join(mine[above:our_end]), "".join(others[above:their_end]), reason, is_widened=is_widened)
        return self.join([*mine[:above], clash, *mine[our_end:]])

    def _resolve(self, clash: Clash) -> str:
        match self.choose(clash):
            case OnConflict.OURS:
                return clash.ours
            case OnConflict.THEIRS:
                return clash.theirs
            case OnConflict.BOTH:
                return _join_additions(clash.ours, clash.theirs)
            case _:
                return clash.marked_text


def _join_additions(ours: str, theirs: str) -> str:
    """Return our lines and then theirs. If one side starts with all of the other's lines, return only that side."""
    shorter, longer = sorted((ours, theirs), key=len)
    return longer if longer.startswith(shorter) else ours + theirs


def _count_equal_lines(first: list[str], second: list[str]) -> int:
    """Return how many lines at the start of the two lists are equal."""
    shortest = min(len(first), len(second))
    return next((index for index in range(shortest) if first[index] != second[index]), shortest)


def have_both_changed(base: T, ours: T, theirs: T) -> bool:
    """Return whether both sides changed a value, and changed it differently."""
    return base != ours and base != theirs and ours != theirs


def pick_changed_side(base: T, ours: T, theirs: T) -> T:
    """Return the value of the side that changed it. If both sides did, return ours."""
    return theirs if ours == base else ours
