"""The forms in which one text can be saved: its line ends, its Unicode encoding and its byte-order mark.

git and editors change a file's form without being asked, so a different form is never a change. This module is the one
place that knows the forms. Most callers use it through `FileHash.has_same_content`.
"""

import codecs
from collections.abc import Iterator

from skillkit.base.text import Encoding, UndecodableError, decode, detect_newline, split_lines

# What editors offer in their menus, and what git's `working-tree-encoding` is usually set to.
_ENCODINGS = (
    Encoding(),
    Encoding("utf-8", codecs.BOM_UTF8),
    Encoding("utf-16-le", codecs.BOM_UTF16_LE),
    Encoding("utf-16-be", codecs.BOM_UTF16_BE),
    Encoding("utf-16-le"),
)
# Latin-1 maps each byte to a character and back, so line ends can be changed without knowing the real encoding.
_UNKNOWN_ENCODING = Encoding("latin-1")


def list_forms(data: bytes) -> Iterator[bytes]:
    """Yield the text in `data` with each of the usual line ends and encodings.

    Text that isn't Unicode keeps its encoding, and binary data yields nothing.
    """
    text, encoding = _read_text(data)
    if text is None:
        return
    with_lf = text.replace("\r\n", "\n")
    for lines in dict.fromkeys((with_lf, with_lf.replace("\n", "\r\n"), text)):
        for each in [encoding] if encoding == _UNKNOWN_ENCODING else _ENCODINGS:
            yield each.encode(lines)


def convert_to_lf(data: bytes) -> bytes:
    """Return the text with LF line ends, in the encoding that it has."""
    text, encoding = _read_text(data)
    return data if text is None else encoding.encode(text.replace("\r\n", "\n"))


def convert_to_same_form(model: bytes, data: bytes) -> bytes:
    """Return the text in `data`, converted to the line ends and encoding of `model`.

    If `model` mixes line ends, a line that is in both texts gets the end that it has in `model`. Any other line gets
    the most common end.
    """
    (text, encoding), (model_text, model_encoding) = _read_text(data), _read_text(model)
    if text is None or model_text is None:
        return data
    if _UNKNOWN_ENCODING in (encoding, model_encoding):
        # The characters can't be converted, so only the line ends follow the model.
        model_encoding = encoding
    text = text.replace("\r\n", "\n")
    lines = split_lines(text.replace("\n", detect_newline(model_text)))
    if 0 < model_text.count("\r\n") < model_text.count("\n"):
        from difflib import SequenceMatcher

        matcher = SequenceMatcher(None, split_lines(model_text.replace("\r\n", "\n")), split_lines(text))
        model_lines = split_lines(model_text)
        for old, new, size in matcher.get_matching_blocks():
            lines[new : new + size] = model_lines[old : old + size]
    return model_encoding.encode("".join(lines))


def _read_text(data: bytes) -> tuple[str | None, Encoding]:
    """Return the text and its encoding. The text is None if the data is binary."""
    try:
        text, encoding = decode(data)
    except UndecodableError:
        text, encoding = data.decode(_UNKNOWN_ENCODING.codec), _UNKNOWN_ENCODING
    return (None if "\0" in text else text), encoding
