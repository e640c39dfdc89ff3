"""Measuring how similar the texts of two skills are."""

import re
import sys
from collections.abc import Collection

from skillkit.base.frozen import frozen
from skillkit.skill.document import Document

_SHARE_OF_WORDS = 0.4


@frozen
class Wording:
    """A SKILL.md's description and distinct words. It is small enough to keep for thousands of skills."""

    description: str | None
    words: tuple[str, ...]

    @classmethod
    def from_document(cls, document: Document) -> "Wording":
        words = _split_words(f"{document.description or ''} {document.body}")
        return cls(document.description, tuple(map(sys.intern, words)))

    def is_like(self, other: "Wording") -> bool:
        if self.description and self.description == other.description:
            return True
        return _measure_overlap(set(self.words), other.words) >= _SHARE_OF_WORDS


def are_alike(old: Document, new: Document) -> bool:
    """Return whether two SKILL.md files have the same description, or have many of their words in common."""
    return Wording.from_document(old).is_like(Wording.from_document(new))


def measure_shared_words(first: str | None, second: str | None) -> float:
    """Return the share of their words that two texts have in common, from 0 to 1."""
    return _measure_overlap(_split_words(first), _split_words(second))


def _split_words(text: str | None) -> set[str]:
    return set(re.findall(r"\w+", (text or "").casefold()))


def _measure_overlap(ours: set[str], theirs: Collection[str]) -> float:
    shared = len(ours.intersection(theirs))
    return shared / (len(ours) + len(theirs) - shared) if shared else 0.0
