"""Reading the text of a skill's files, in which the rules and the detectors of capabilities search."""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property

from skillkit.base import limits
from skillkit.base.frozen import frozen
from skillkit.base.text import LineCounter, detect_encoding
from skillkit.base.tree import File

SNIFF_BYTES = 8000
SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".ksh", ".fish", ".command", ".ps1", ".psm1", ".bat", ".cmd")
_SCRIPT_SUFFIXES = (
    *SHELL_SUFFIXES,
    *(".py", ".pyw", ".ipynb", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".lua", ".r", ".awk"),
    *(".vbs", ".wsf", ".hta", ".applescript", ".csx", ".kts", ".groovy", ".gradle", ".nu", ".tcl", ".mk"),
)
_SCRIPT_NAMES = ("makefile", "gnumakefile", "justfile", "rakefile")
_PAGE_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc")

_MOST_ODD_SHARE = 0.3  # A file with a NUL is still text if at most this share of it is control characters.
_LONGEST_MATCH = 4096


@frozen
class Passage:
    """A text file, or a part of a large one that starts at `first_line`."""

    path: str
    text: str
    first_line: int = 1

    @property
    def is_garbled(self) -> bool:
        """Whether this seems to be binary data, in which any single character can occur by chance.

        Such text has a NUL near its start, and bytes that could not be decoded.
        """
        return "\ufffd" in self.text and "\0" in self.text[:SNIFF_BYTES]

    def find_line_number(self, offset: int) -> int:
        return self._lines.find_line_number(offset)

    @cached_property
    def _lines(self) -> LineCounter:
        return LineCounter(self.text, self.first_line)


def read_passages(path: str, file: File) -> Iterator[Passage]:
    """Yield all of a file's text, whatever its size and encoding, or nothing for a binary file.

    A page, a script or a file that is mostly text is read even if it has NULs, since they don't stop a shell or a
    model.
    """
    head = file.read_head(SNIFF_BYTES)
    if is_binary(head) and not (is_page(path) or is_marked_as_script(path, head) or _is_mostly_text(head)):
        return
    # A shell ignores a byte-order mark for UTF-16, so a file with one is also read as UTF-8. That second reading
    # is skipped if over a quarter of the first bytes are NULs, as they are in real UTF-16 text in Latin letters.
    for codec in dict.fromkeys((detect_encoding(head).codec, "utf-8")):
        if file.size > limits.SKILL_MD_BYTES:
            yield from _read_in_parts(path, file, codec)
        else:
            yield Passage(path, file.read().decode(codec, "replace").lstrip("\ufeff"))
        if codec != "utf-8" and head.count(0) > len(head) / 4:
            return


def is_page(path: str) -> bool:
    return path.lower().endswith(_PAGE_SUFFIXES)


def is_marked_as_script(path: str, head: bytes) -> bool:
    """Return whether a file has a script's name, or starts with `#!`. `head` holds the file's first bytes."""
    name = path.rpartition("/")[2].lower()
    return name.endswith(_SCRIPT_SUFFIXES) or name in _SCRIPT_NAMES or head.startswith(b"#!")


def is_binary(head: bytes) -> bool:
    """Return whether a file's first bytes have a NUL that is not merely part of a character in UTF-16 or UTF-32."""
    return b"\0" in head and "\0" in head.decode(detect_encoding(head).codec, "replace")


def _is_mostly_text(head: bytes) -> bool:
    odd = re.findall("[\0-\x08\x0e-\x1f\ufffd]", head.decode(errors="replace"))
    return len(odd) <= _MOST_ODD_SHARE * len(head)


def _read_in_parts(path: str, file: File, codec: str) -> Iterator[Passage]:
    """Yield a large file's text in parts.

    Each part repeats the end of the one before, so that a match across the boundary is still found.
    """
    tail, line = "", 1
    for chunk in codecs.iterdecode(file.read_chunks(), codec, "replace"):
        text = tail + chunk if tail else chunk.lstrip("\ufeff")
        yield Passage(path, text, line)
        tail = text[-_LONGEST_MATCH:]
        line += text.count("\n", 0, len(text) - len(tail))
