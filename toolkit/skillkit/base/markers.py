"""The markers that git or skillkit leaves behind when it can't merge a file."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from skillkit.base.hints import Command, Hint
from skillkit.base.limits import SKILL_MD_BYTES
from skillkit.base.text import join_truncated, split_lines
from skillkit.base.tree import FileHash, Tree

RESOLVE_HINT = Hint("run ", Command("resolve"), ", which rebuilds it from both sides of the merge")

UPSTREAM_SUFFIX = ".upstream"  # For upstream's version of a conflicted file that has no lines to mark.

_START, _END = rb"(?m)^<{7} ", rb"(?m)^>{7} "
_MARKER = r"([<|>])\1{6}[ \r\n]|={7}\r?$"


def has_markers(data: bytes | None) -> bool:
    start = re.search(_START, data) if data and b"<<<<<<<" in data else None
    return start is not None and re.compile(_END).search(start.string, start.end()) is not None


def has_more_markers(data: bytes, *earlier: bytes | None) -> bool:
    """Return whether the data has conflict markers beyond those in its `earlier` versions.

    Markers that were already there don't count, since a file may show them as an example.
    """
    known = Counter[bytes]()
    for version in earlier:
        known |= _count_markers(version or b"")
    return not _count_markers(data) <= known


def _count_markers(data: bytes) -> Counter[bytes]:
    """Count the lines that open or close a conflict, each with its label."""
    return Counter(re.findall(rb"(?m)^(?:<{7}|>{7}) [^\r\n]*", data))


def has_own_markers(data: bytes) -> bool:
    """Return whether `--conflict markers` wrote markers into the data.

    git's markers don't count, since a skill about merging may show them. Nor does a marker in quotes.
    """
    return re.search(rb"""<<<<<<< yours(?![`"'])""", data) is not None


def list_unresolved_files(tree: Tree, edited: Iterable[str], locked: Mapping[str, FileHash]) -> list[str]:
    """Return those of a skill's `edited` files that `--conflict markers` left for the user to resolve.

    A `FILE.upstream` counts only if it has the content that `locked` records for FILE. Any other is the user's own.
    The same goes for `FILE.upstream.upstream` and so on, which a merge writes if the shorter name is taken.
    """

    def is_unresolved(path: str) -> bool:
        name = path
        while name.endswith(UPSTREAM_SUFFIX):
            name = name.removesuffix(UPSTREAM_SUFFIX)
            if name in locked and locked[name].has_same_content(tree[path]):
                return True
        return has_own_markers(tree[path].read_head(SKILL_MD_BYTES))

    return [path for path in edited if path in tree and is_unresolved(path)]


def describe_unresolved(skill_id: str, files: Sequence[str]) -> tuple[str, str]:
    """Return the message and the hint for a skill in which `list_unresolved_files` found these files."""
    if marked := [file for file in files if not file.endswith(UPSTREAM_SUFFIX)]:
        message = f"{skill_id} still has conflict markers, which an agent reads as instructions"
        hint = f"keep the text that you want, and delete the markers, in {join_truncated(marked)}"
    else:
        message = f"{skill_id} still has upstream's version of a conflicted file under another name"
        hint = f"keep the version that you want under the file's own name, and delete {join_truncated(files)}"
    return message, hint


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
