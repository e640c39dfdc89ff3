"""What a merge can't decide, and the user's choice of what to do about it."""

import enum
from dataclasses import dataclass
from typing import NamedTuple


class Conflict(NamedTuple):
    """A file that both sides changed. `lines` shows the clash, between conflict markers."""

    path: str
    reason: str
    lines: str = ""


class OnConflict(enum.StrEnum):
    SKIP = "skip"
    MARKERS = "markers"
    OURS = "ours"
    THEIRS = "theirs"


@dataclass(frozen=True)
class Choices:
    """What to do about conflicts."""

    default: OnConflict = OnConflict.SKIP
