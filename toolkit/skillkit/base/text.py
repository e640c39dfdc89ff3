"""Decoding text as people save it, and making text safe to show."""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

# UTF-32 LE comes before UTF-16 LE, whose mark is a prefix of it.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LINE = r"[^\n]*\n|[^\n]+"
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff\U000e0000-\U000e007f]"


class UndecodableError(ValueError):
    """The bytes are in no Unicode encoding. skillkit doesn't guess at legacy encodings."""

    hint = "save the file as UTF-8, since skillkit can't tell which encoding it is in"

    def __init__(self, line: int, byte: int, codec: str) -> None:
        super().__init__(f"byte 0x{byte:02x} is not valid {codec.upper()}, and a legacy 8-bit encoding is ambiguous")
        self.line = line


class Encoding(NamedTuple):
    """How a text was stored, so that an edit can store it the same way."""

    codec: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec)


def decode(data: bytes) -> tuple[str, Encoding]:
    """Return the text of a file and how it was encoded. Raises `UndecodableError` if it isn't Unicode."""
    encoding = detect_encoding(data)
    payload = data[len(encoding.mark) :]
    try:
        return payload.decode(encoding.codec), encoding
    except UnicodeDecodeError as error:
        line = payload[: error.start].decode(encoding.codec, "replace").count("\n") + 1
        raise UndecodableError(line, payload[error.start], encoding.codec) from None


def decode_if_text(data: bytes) -> tuple[str, Encoding] | None:
    """Return the text of a file and how it was encoded, or None if the file is binary or isn't Unicode."""
    try:
        text, encoding = decode(data)
    except UndecodableError:
        return None
    return None if "\0" in text else (text, encoding)


def detect_encoding(data: bytes) -> Encoding:
    """Return the encoding that the first bytes of a file indicate."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            while data.startswith(mark * 2) and len(mark) < 16:
                mark *= 2
            return Encoding(codec, mark)
    head = data[:4]
    if head.count(0) == 2 and head[1::2] == b"\0\0":
        return Encoding("utf-16-le")
    if head.count(0) == 2 and head[::2] == b"\0\0":
        return Encoding("utf-16-be")
    return Encoding()


def split_lines(text: str) -> list[str]:
    """Split text into lines that keep their ends.

    As in git and editors, and unlike `str.splitlines`, only LF ends a line.
    """
    return re.findall(_LINE, text)


def find_line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


class LineCounter:
    """Finds the line numbers of many offsets in one text.

    It counts from the previous offset, so that one pass over the text takes linear time.
    """

    def __init__(self, text: str, first_line: int) -> None:
        self._text = text
        self._previous = (0, first_line)

    def find_line_number(self, offset: int) -> int:
        last, line = self._previous
        line += self._text.count("\n", last, offset) - self._text.count("\n", offset, last)
        self._previous = (offset, line)
        return line


def detect_newline(text: str) -> str:
    """Return the line end that `text` mostly uses."""
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def splice(text: str, replacements: Iterable[tuple[int, int, str]]) -> str:
    """Apply replacements that don't overlap, each a start, an end and the new text."""
    pieces: list[str] = []
    done = 0
    for start, end, replacement in sorted(replacements):
        pieces += (text[done:start], replacement)
        done = end
    return "".join(pieces) + text[done:]


def make_printable(text: str) -> str:
    """Return text with escapes for the characters that could move a terminal's cursor, or hide or reorder text.

    Tabs and LF stay, and so do zero-width spaces and joiners.
    """
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def collapse_to_line(text: str, width: int | None = None) -> str:
    """Return text with its whitespace collapsed, cut to `width` if that is given."""
    text = " ".join(text.split())
    return text if width is None or len(text) <= width else text[: max(width - 3, 1)].rstrip() + "..."


def count(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 skill" or "2 skills"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def join_truncated(items: Iterable[str], most: int = 5) -> str:
    """Join items with commas, ending in "and N more" if there are more than `most`."""
    names = list(items)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
