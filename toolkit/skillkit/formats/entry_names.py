"""Decoding the names in an archive. Older archivers write them in the local encoding, and don't say which that is.

Nearly any bytes are valid in several of those encodings, so the bytes alone can't decide. skillkit tries UTF-8 and then
zip's default, cp437. It uses another encoding only if the archive's own Markdown files, which are in UTF-8, mention a
name as that encoding reads it.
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

# These accented letters are safe to read as cp437. At their bytes, the other DOS code pages for Latin scripts have
# either the same letters or signs that no word would use.
_WESTERN_WORD = re.compile(r"[A-ZÄÖÜÉÇ]?[a-zäöüßéèçáíóúñ]*")
_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


class EntryNames:
    """Decodes the file names in one archive.

    A name that doesn't state its encoding is read in `encoding`, if that is given. Otherwise it is read as UTF-8 if the
    result is plausible, and else as cp437. A name that is read as cp437 is added to `garbled`, unless it looks Western
    European.
    """

    def __init__(self, encoding: str | None = None) -> None:
        self.garbled: set[str] = set()
        self._encoding = encoding
        self._undecided: set[bytes] = set()

    def from_zip(self, info: zipfile.ZipInfo) -> str:
        if info.flag_bits & _UTF8_NAMES:
            return info.orig_filename
        raw = info.orig_filename.encode(_ZIP_DEFAULT)
        return _read_unicode_path(info.extra, raw) or self.from_bytes(raw)

    def from_tar(self, name: str) -> str:
        """Decode a name that tarfile read as UTF-8, with any other bytes escaped."""
        raw = name.encode(errors="surrogateescape")
        return name if _try_decoding(raw, "utf-8") and not _is_utf8_by_chance(name) else self.from_bytes(raw)

    def from_bytes(self, raw: bytes) -> str:
        if raw.isascii():
            return raw.decode()
        if self._encoding and (name := _try_decoding(raw, self._encoding)):
            return name
        if (name := _try_decoding(raw, "utf-8")) and not _is_utf8_by_chance(name):
            return unicodedata.normalize("NFC", name)  # Finder writes decomposed UTF-8 without saying so.
        self._undecided.add(raw)
        # In Shift-JIS and Big5, the second byte of a character may look like a backslash.
        name = re.sub(rb"(?<=[\x80-\xff])\\", b"_", raw).decode(_ZIP_DEFAULT)
        self.garbled.update(part for part in re.split(r"[/\\]", name) if not _is_western(part))
        return name

    def find_encoding(self, files: Tree) -> str | None:
        """Return the encoding that decodes the most names into text that the archive's Markdown mentions.

        Return None if no name is mentioned, or if there is a tie between encodings that decode the names differently.
        """
        if not self._undecided:
            return None
        text, raw_names = _read_markdown(files), sorted(self._undecided)
        # Encodings that give the same names are as good as each other.
        readings = {tuple(_try_decoding(raw, encoding) for raw in raw_names): encoding for encoding in _ENCODINGS}
        mentions = {encoding: _count_mentions(names, text) for names, encoding in readings.items() if all(names)}
        most = max(mentions.values(), default=0)
        best = [encoding for encoding, count in mentions.items() if count == most]
        return best[0] if most and len(best) == 1 else None


class EarlyEntryNames(EntryNames):
    """Decodes names as early versions of skillkit did, even wrongly, so that their locks can still be restored."""

    def from_zip(self, info: zipfile.ZipInfo) -> str:
        if info.flag_bits & _UTF8_NAMES:
            return info.orig_filename
        name = _try_decoding(info.orig_filename.encode(_ZIP_DEFAULT), "utf-8")
        return unicodedata.normalize("NFC", name) or info.orig_filename

    def from_tar(self, name: str) -> str:
        return name


def _try_decoding(raw: bytes, encoding: str) -> str:
    """Return the decoded name, or `""` if `raw` is not valid in that encoding."""
    with suppress(UnicodeError):
        return raw.decode(encoding)
    return ""


def _read_unicode_path(extra: bytes, raw_name: bytes) -> str:
    """Return the UTF-8 name in a zip entry's Info-ZIP extra field.

    Return `""` if there is no such field, or if the entry was renamed after the field was written.
    """
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH_FIELD and field[:5] == struct.pack("<BI", 1, zlib.crc32(raw_name)):
            return _try_decoding(field[5:], "utf-8")
    return ""


def _is_utf8_by_chance(name: str) -> bool:
    """Return whether a name is probably valid UTF-8 only by chance, because it mixes unrelated scripts and symbols.

    That happens to Chinese words that are encoded in GBK.
    """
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
    """Return whether each word is mostly ASCII letters, with a few of the usual accents."""
    for word in _WORD.findall(name):
        accented = [character for character in word if not character.isascii()]
        if accented and not (_WESTERN_WORD.fullmatch(word) and len(accented) * 2 < len(word)):
            return False
        if set(accented) == {"ß"}:  # cp437's ß is the same byte as Latin-1's á, so it could be either.
            return False
    return True


def _read_markdown(files: Tree) -> str:
    """Return the archive's Markdown as one text, up to a limit, with each SKILL.md first."""
    pages = sorted((path for path in files if path.endswith(".md")), key=lambda path: not path.endswith("SKILL.md"))
    text = bytearray()
    for path in pages:
        if len(text) < _MOST_TEXT_SEARCHED:
            text += files[path].read_head(_MOST_TEXT_SEARCHED - len(text))
    return text.decode(errors="replace")


def _count_mentions(names: tuple[str, ...], text: str) -> int:
    """Count the non-ASCII file and folder names that a text mentions, as evidence that they were decoded correctly.

    A name of one character is ignored, since it could be there by chance.
    """
    parts = sorted(
        {part for name in names for part in re.split(r"[/\\]", name) if len(part) > 1 and not part.isascii()}
    )
    return sum(part in text for part in parts[:_MOST_NAMES_COMPARED])
