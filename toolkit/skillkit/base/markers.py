"""The markers that git writes into a file that it can't merge."""

import re

from skillkit.base.hints import Command, Hint
from skillkit.base.text import split_lines

RESOLVE_HINT = Hint("run ", Command("resolve"), ", which rebuilds it from both sides of the merge")

_START, _END = rb"(?m)^<{7} ", rb"(?m)^>{7} "
_MARKER = r"([<|>])\1{6}[ \r\n]|={7}\r?$"


def has_markers(data: bytes | None) -> bool:
    start = re.search(_START, data) if data and b"<<<<<<<" in data else None
    return start is not None and re.compile(_END).search(start.string, start.end()) is not None


def collect_marked_passages(data: bytes | None) -> set[bytes]:
    """Return the text of each conflict in the data, from its opening marker to its closing one, with LF line ends.

    If another conflict opens first, the passage ends there instead.
    """
    _, *openings = re.split(_START, (data or b"").replace(b"\r\n", b"\n"))
    return {re.split(_END, opening, maxsplit=1)[0] for opening in openings}


def has_own_markers(data: bytes) -> bool:
    """Return whether `--conflict markers` wrote markers into the data.

    git's markers don't count, since a skill about merging may show them.
    """
    return b"<<<<<<< yours" in data


def split_conflict_sides(data: bytes) -> tuple[bytes, bytes]:
    """Return two versions of a conflicted file: one with our side of each conflict, and one with theirs."""
    ours, theirs = list[str](), list[str]()
    going_to, open_conflicts = [ours, theirs], 0
    for line in split_lines(data.decode(errors="surrogateescape")):
        # Outside a conflict, `=======` is text, such as the underline of a Markdown heading.
        if re.match(_MARKER, line) and (open_conflicts or line[0] == "<"):
            open_conflicts += {"<": 1, ">": -1}.get(line[0], 0)
            going_to = {"<": [ours], "|": [], "=": [theirs], ">": [ours, theirs]}[line[0]]
            continue
        for side in going_to:
            side.append(line)
    return "".join(ours).encode(errors="surrogateescape"), "".join(theirs).encode(errors="surrogateescape")
