"""The markers that git writes into a file that it can't merge."""

import re

RESOLVE_HINT = "run `skillkit resolve`, which rebuilds it from both sides of the merge"

_START, _END = re.compile(rb"(?m)^<{7} "), re.compile(rb"(?m)^>{7} ")


def has_markers(data: bytes | None) -> bool:
    start = _START.search(data) if data and b"<<<<<<<" in data else None
    return start is not None and _END.search(start.string, start.end()) is not None
