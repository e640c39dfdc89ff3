"""A skill's text, prepared for the detectors.

Most text is prose that can do nothing. So each detector declares some clue words, and its patterns see only the lines
that contain one. Splitting a text into words once costs less than a single search with a pattern.
"""

import hashlib
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.base.credentials import redact
from skillkit.base.text import LineCounter, collapse_to_line, make_printable
from skillkit.lint.secrets import mask_secrets
from skillkit.lint.subject import Passage

Clues = frozenset[bytes]

_PAGE_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc")
_DETAIL_CHARS = 120
_MASKED_CHARS = 1_000  # Enough to hold the whole of any secret that starts within a detail.
_WORD_MASK = bytes(ord(chr(byte).lower()) if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
# A command goes on after a backslash in sh, a backtick in PowerShell, a caret in cmd and an opening bracket anywhere.
_AFTER_A_MARK = r"(?<=[\\(]\n)|(?<= [`^]\n)"
# It also goes on around a pipe, unless that starts a block of YAML or belongs to a row of a Markdown table.
_AROUND_A_PIPE = r"(?<=\|\n)(?<![:-] \|\n)(?! *+\||\n)|(?= *+\|.*+(?<![| ]))"
_CONTINUATION = re.compile(rf"\n(?:{_AFTER_A_MARK}|{_AROUND_A_PIPE})")
_MARK_AT_LINE_END = re.compile(r"\n(?<=[\\(`^]\n)")  # This rules out most texts quickly.
# The clues of all the detectors, which declare them on import. Each clue maps to the set of its words.
_CLUES_BY_FIRST_WORD: defaultdict[bytes, dict[bytes, set[bytes]]] = defaultdict(dict)
_CLUE_WORDS: set[bytes] = set()
_TEMPLATE_STRING = r"\w\( *+`"


def declare_clues(words: str) -> Clues:
    """Register clue words, so that every `IndexedText` looks for them, and return them.

    `words` are lowercase and separated by white space. A dot between words stands for one separating character: `a.b`
    matches `a b` or `a-b`, and `a..b` matches `a -b`. A leading dot, as in `.a`, matches only a real dot.
    """
    declared = frozenset(words.encode().split())
    for clue in declared:
        parts = _spell_as_mask(clue).split()
        _CLUES_BY_FIRST_WORD[parts[0]][clue] = set(parts)
        _CLUE_WORDS.update(parts)
    return declared


def match_any(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


def is_page(path: str) -> bool:
    return path.lower().endswith(_PAGE_SUFFIXES)


class Line(NamedTuple):
    """A logical line: one line of a file, joined with its continuation lines."""

    number: int
    text: str


class IndexedText:
    """A file, or a part of a large one, with an index of the clue words in it.

    `written` is the text with LF line ends and without NULs, which shells skip. The index is a mask of the text, in
    which letters are lowercase and everything but letters and digits is a space.
    """

    def __init__(self, passage: Passage, *, is_script: bool) -> None:
        self.path = passage.path
        self.is_script = is_script
        self.is_page = is_page(passage.path)
        self.written = _normalise(passage.text)
        self._first_line = passage.first_line
        self._lines = LineCounter(self.written, passage.first_line)
        self._joined, self._joints = _join_continued(self.written)
        self._mask = b" " + self._joined.encode("ascii", "replace").translate(_WORD_MASK) + b" "
        words = _CLUE_WORDS.intersection(self._mask.split())
        self._clues = {
            clue
            for word in words
            for clue, parts in _CLUES_BY_FIRST_WORD[word].items()
            if parts <= words and (clue == word or self._contains(clue))
        }

    def has(self, wanted: Clues) -> bool:
        return not self._clues.isdisjoint(wanted)

    def find_lines(self, wanted: Clues) -> Iterator[Line]:
        """Yield the lines that contain any of the clues, each joined with the lines that continue it."""
        spans = {span for clue in self._clues & wanted for span in self._find_line_spans(clue)}
        newlines = counted_to = 0
        for start, end in sorted(spans):
            newlines += self._joined.count("\n", counted_to, start)
            counted_to = start
            yield Line(self._first_line + newlines + bisect_right(self._joints, start), self._joined[start:end])

    def find_commands(self, wanted: Clues) -> Iterator[Line]:
        """Yield the commands in the lines that contain any of the clues.

        In a script, each line is one command. In Markdown, each code span is a command, and so is the rest of its line.
        """
        for line in self.find_lines(wanted):
            if not self.is_page or "`" not in line.text or re.search(_TEMPLATE_STRING, line.text):
                yield line
                continue
            pieces = re.split("`+", line.text)
            yield from (Line(line.number, span) for span in pieces[1::2])
            yield Line(line.number, "$_".join(pieces[::2]))

    def find_line_number(self, offset: int) -> int:
        """Return the line number of an offset in `written`."""
        return self._lines.find_line_number(offset)

    def make_capability(self, kind: CapabilityKind, line: int, detail: str, identity: str | None = None) -> Capability:
        return make_capability(kind, self.path, line, detail, identity)

    def _contains(self, clue: bytes) -> bool:
        """Return whether the text contains a clue, which is a word or phrase that a detector looks for.

        The caller has already checked that the text has each of the clue's words.
        """
        if clue.startswith(b"."):
            return clue.decode() in self._joined.lower()
        return _spell_as_mask(clue).rstrip() in self._mask  # A search that ends in a space is slow.

    def _find_line_spans(self, clue: bytes) -> Iterator[tuple[int, int]]:
        wanted, end = _spell_as_mask(clue), 0
        # The mask starts with an extra space, so the space before a word has the word's own offset in the text.
        while (offset := self._mask.find(wanted, end)) >= 0:
            end = self._joined.find("\n", offset)
            if end < 0:
                end = len(self._joined)
            yield self._joined.rfind("\n", 0, offset) + 1, end


def make_capability(kind: CapabilityKind, path: str, line: int, detail: str, identity: str | None = None) -> Capability:
    """Return a capability whose detail is shortened, with secrets masked and control characters escaped.

    In an update, the capability counts as new if the earlier version had none with the same `identity`. By default that
    is the whole detail.
    """
    detail = collapse_to_line(detail)
    fingerprint = hashlib.sha256(f"{kind} {identity or detail}".encode(errors="replace")).hexdigest()
    shown = collapse_to_line(make_printable(mask_secrets(redact(detail[:_MASKED_CHARS]))), _DETAIL_CHARS)
    return Capability(kind, path, line, shown, fingerprint)


@cache
def _spell_as_mask(clue: bytes) -> bytes:
    """Return a clue as it would appear in a text's search index, where punctuation is replaced by spaces."""
    return b" %b " % clue.lstrip(b".").replace(b".", b" ")


def _normalise(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    if "\0" in text:
        text = text.replace("\0", "")
    return text.lstrip("\ufeff")


def _join_continued(text: str) -> tuple[str, list[int]]:
    """Join the lines that continue a command, and return the text with the offsets at which lines were joined."""
    if "|" not in text and not _MARK_AT_LINE_END.search(text):
        return text, []
    pieces, joints, done, length = [], [], 0, 0
    for match in _CONTINUATION.finditer(text):
        piece = text[done : match.start()]
        pieces.append(piece[:-1] if piece.endswith(("\\", " `", " ^")) else piece)
        length += len(pieces[-1])
        joints.append(length)
        done = match.end()
    return "".join([*pieces, text[done:]]), joints
