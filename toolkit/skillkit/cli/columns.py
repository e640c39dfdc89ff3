"""Text measured in a terminal's columns. Chinese, Japanese and Korean characters take two, and accents none."""

import re
import unicodedata
from collections.abc import Iterator


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_columns_of, text))


def wrap(text: str, width: int) -> Iterator[str]:
    """Break one line at its spaces, and inside any word that is too wide for a line of its own."""
    line = ""
    for spaces, word in re.findall(r"( *)([^ ]+)", text):
        if line and width_of(line + spaces + word) <= width:
            line += spaces + word
            continue
        if line:
            yield line
        *full_lines, line = _cut(word, width)
        yield from full_lines
    if line:
        yield line


def _cut(word: str, width: int) -> list[str]:
    pieces, used = [""], 0
    for character in word:
        columns = _columns_of(character)
        if used + columns > width:
            pieces.append("")
            used = 0
        pieces[-1] += character
        used += columns
    return pieces


def _columns_of(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
