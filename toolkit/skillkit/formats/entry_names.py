"""The names in an archive, which older archivers write in their locale's encoding without saying which.

Nearly any bytes are valid in several of those encodings, so none is guessed. One is taken only when the archive's own
pages, which are in UTF-8, mention a name as that encoding reads it.
"""

import re
import struct
import unicodedata
import zipfile
import zlib
from contextlib import suppress

from skillkit.base import limits
from skillkit.base.tree import Tree

_UTF8_NAMES = 0x800
_UNICODE_PATH_FIELD = 0x7075
_ZIP_DEFAULT = "cp437"
_ENCODINGS = (
    *("utf-8", "cp437", "cp737", "cp775", "cp850", "cp852", "cp857", "cp862", "cp866", "cp874"),
    *("cp932", "euc_jp", "gb18030", "cp949", "cp950", "koi8_r", "iso8859_2"),
    *(f"cp{number}" for number in range(1250, 1258)),
)
_MOST_NAMES_COMPARED = 100
_MOST_TEXT_SEARCHED = 2 * limits.MIB

# The DOS code pages for Latin scripts agree on these letters, or have one there that no word would.
_WESTERN_WORD = re.compile(r"[A-ZÄÖÜÉÇ]?[a-zäöüßéèçáíóúñ]*")
_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


class EntryNames:
    """Decodes one archive's names. Those that don't say their encoding are in `encoding`, if that is known.

    Otherwise a name that isn't plainly UTF-8 or Western European is read as cp437, and noted in `garbled`.
    """

    def __init__(self, encoding: str | None = None) -> None:
        self.garbled: set[str] = set()
        self._encoding = encoding
        self._unmarked: set[bytes] = set()

    def from_zip(self, info: zipfile.ZipInfo) -> str:
        if info.flag_bits & _UTF8_NAMES:
            return info.orig_filename
        raw = info.orig_filename.encode(_ZIP_DEFAULT)
        return _unicode_path(info.extra, raw) or self.from_bytes(raw)

    def from_tar(self, name: str) -> str:
        """`name` was read as UTF-8, with any other bytes escaped."""
        raw = name.encode(errors="surrogateescape")
        return name if _decoded(raw, "utf-8") and not _is_utf8_by_chance(name) else self.from_bytes(raw)

    def from_bytes(self, raw: bytes) -> str:
        if raw.isascii():
            return raw.decode()
        if self._encoding and (name := _decoded(raw, self._encoding)):
            return name
        if (name := _decoded(raw, "utf-8")) and not _is_utf8_by_chance(name):
            return unicodedata.normalize("NFC", name)  # Finder writes decomposed UTF-8 without saying so.
        self._unmarked.add(raw)
        # In Shift-JIS and Big5, the second byte of a character may look like a backslash.
        name = re.sub(rb"(?<=[\x80-\xff])\\", b"_", raw).decode(_ZIP_DEFAULT)
        self.garbled.update(part for part in re.split(r"[/\\]", name) if not _is_western(part))
        return name

    def encoding_shown_by(self, files: Tree) -> str | None:
        """The encoding in which the archive's pages mention the most names, unless another one disagrees."""
        if not self._unmarked:
            return None
        text, raw_names = _text_of(files), sorted(self._unmarked)
        # Encodings that give the same names are as good as each other.
        readings = {tuple(_decoded(raw, encoding) for raw in raw_names): encoding for encoding in _ENCODINGS}
        mentions = {encoding: _count_mentions(names, text) for names, encoding in readings.items() if all(names)}
        most = max(mentions.values(), default=0)
        best = [encoding for encoding, count in mentions.items() if count == most]
        return best[0] if most and len(best) == 1 else None


class EarlyEntryNames(EntryNames):
    """Names as early versions of skillkit read them, right or wrong. Their locks must still restore."""

    def from_zip(self, info: zipfile.ZipInfo) -> str:
        if info.flag_bits & _UTF8_NAMES:
            return info.orig_filename
        name = _decoded(info.orig_filename.encode(_ZIP_DEFAULT), "utf-8")
        return unicodedata.normalize("NFC", name) or info.orig_filename

    def from_tar(self, name: str) -> str:
        return name


def _decoded(raw: bytes, encoding: str) -> str:
    """Empty if `raw` is not valid in that encoding."""
    with suppress(UnicodeError):
        return raw.decode(encoding)
    return ""


def _unicode_path(extra: bytes, raw_name: bytes) -> str:
    """The name in Info-ZIP's field, unless its checksum shows that the entry was renamed since."""
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH_FIELD and field[:5] == struct.pack("<BI", 1, zlib.crc32(raw_name)):
            return _decoded(field[5:], "utf-8")
    return ""


def _is_utf8_by_chance(name: str) -> bool:
    """Some Chinese words in GBK are valid UTF-8 too, and then read as a jumble of scripts and signs."""
    runs = _NOT_ASCII.findall(unicodedata.normalize("NFC", name))
    if any(character >= "\u0800" for run in runs for character in run):
        return False
    for run in runs:
        # Marks, punctuation and spaces go with any script.
        letters = [character for character in run if unicodedata.category(character)[0] not in "MPZ"]
        scripts = {unicodedata.name(character, "?").split()[0] for character in letters}
        if len(scripts) > 1 and sum(character > "\xff" for character in letters) * 2 >= len(letters):
            return True
    return False


def _is_western(name: str) -> bool:
    """Whether each word is mostly ASCII letters, with a few of the usual accents."""
    for word in _WORD.findall(name):
        accented = [character for character in word if not character.isascii()]
        if accented and not (_WESTERN_WORD.fullmatch(word) and len(accented) * 2 < len(word)):
            return False
        if set(accented) == {"ß"}:  # It has the byte of Latin-1's á.
            return False
    return True


def _text_of(files: Tree) -> str:
    """The start of the archive's Markdown, with each SKILL.md first."""
    pages = sorted((path for path in files if path.endswith(".md")), key=lambda path: not path.endswith("SKILL.md"))
    text = bytearray()
    for path in pages:
        if len(text) < _MOST_TEXT_SEARCHED:
            text += files[path].head(_MOST_TEXT_SEARCHED - len(text))
    return text.decode(errors="replace")


def _count_mentions(names: tuple[str, ...], text: str) -> int:
    """A single character may turn up in any text."""
    parts = sorted(
        {part for name in names for part in re.split(r"[/\\]", name) if len(part) > 1 and not part.isascii()}
    )
    return sum(part in text for part in parts[:_MOST_NAMES_COMPARED])
