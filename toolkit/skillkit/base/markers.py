"""The markers that git writes into a file that it can't merge."""

import re
from collections import Counter

from skillkit.base.hints import Command, Hint
from skillkit.base.text import split_lines

RESOLVE_HINT = Hint("run ", Command("resolve"), ", which rebuilds it from both sides of the merge")

_START, _END = rb"(?m)^<{7} ", rb"(?m)^>{7} "
_MARKER = r"([<|>])\1{6}[ \r\n]|={7}\r?$"


def has_markers(data: bytes | None) -> bool:
    start = re.search(_START, data) if data and b"<<<<<<<" in data else None
    return start is not None and re.compile(_END).search(start.string, start.end()) is not None


def has_more_markers(data: bytes, *earlier: bytes | None) -> bool:
    """Return whether the data has conflict markers beyond those in its `earlier` versions, which may be examples."""
    known = Counter[bytes]()
    for version in earlier:
        known |= _count_markers(version or b"")
    return has_markers(data) and not _count_markers(data) <= known


def _count_markers(data: bytes) -> Counter[bytes]:
    """Count the lines that open or close a conflict, each with its label."""
    return Counter(re.findall(rb"(?m)^(?:<{7}|>{7}) [^\r\n]*", data))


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
