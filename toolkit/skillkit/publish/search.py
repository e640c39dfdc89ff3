"""`skillkit search`: skills ranked by name, keywords and description."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base.errors import UsageError
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill
from skillkit.skill import ids
from skillkit.sources.choose import described
from skillkit.sources.fetcher import Access, Fetcher

_WEIGHTS = (5.0, 3.0, 2.0, 1.0)  # Name, keywords, category, description.
_PARTIAL = 0.5
_WHOLE_NAME = 100.0
_FILLER = frozenset({"a", "an", "and", "for", "how", "i", "in", "my", "of", "on", "the", "to", "use", "when", "with"})


@dataclass(frozen=True, slots=True)
class Hit:
    """`source` is None for a skill of this project."""

    id: str
    description: str
    version: str | None
    keywords: Sequence[str]
    deprecated: str | None
    source: str | None = None
    score: float = 0.0


def search(project: Project, query: str, sources: Sequence[str] = (), *, allow_http: bool = False) -> list[Hit]:
    """Search `sources`, else the settings' catalogues, else the project."""
    words = _words(query)
    if not words:
        raise UsageError("the query has no words in it", "search for a name or a task, such as: resize layout")
    fetcher = Fetcher(project, Access(allow_http=allow_http, read_only=True, inspect_only=True))
    snapshots = [fetcher.open_typed(source)[0] for source in sources] or fetcher.configured_catalogues()
    candidates = [
        Hit(skill.id, skill.description, skill.version, skill.keywords, skill.deprecated, str(snapshot.origin))
        for snapshot in snapshots
        for skill in described(snapshot)
        if skill.description
    ]
    if not snapshots:
        candidates = [_own_hit(skill) for skill in project.skills]
    return rank(candidates, words)


def _own_hit(skill: LocalSkill) -> Hit:
    document = skill.document()
    return Hit(skill.id, document.description or "", document.version, document.keywords, document.deprecated)


def rank(candidates: Sequence[Hit], words: Sequence[str]) -> list[Hit]:
    """Rank skills. A word scores more in an important field and when it is rare. Matching every word scores most."""
    terms = list(dict.fromkeys([word for word in words if word not in _FILLER] or words))
    matches = [[_match(term, fields) for term in terms] for fields in map(_fields, candidates)]
    rarity = [math.log(1 + len(candidates) / max(1, sum(map(bool, column)))) for column in zip(*matches, strict=True)]
    hits = []
    for hit, row in zip(candidates, matches, strict=True):
        coverage = sum(map(bool, row)) / len(terms)
        if not coverage:
            continue
        name = _words(ids.name_of(hit.id))
        score = sum(value * weight for value, weight in zip(row, rarity, strict=True)) * coverage**2
        score += coverage / max(len(name), 1)  # Of two equal matches, the one with the shorter name wins.
        if name == list(words):
            score += _WHOLE_NAME
        if hit.deprecated:
            score /= 2
        hits.append(replace(hit, score=round(score, 3)))
    return sorted(hits, key=lambda hit: (-hit.score, hit.id))


def _fields(hit: Hit) -> list[set[str]]:
    return [
        set(_words(text))
        for text in (ids.name_of(hit.id), " ".join(hit.keywords), ids.category_of(hit.id), hit.description)
    ]


def _match(term: str, fields: Sequence[set[str]]) -> float:
    """A word that only starts like the term (resize, resizing) counts half."""
    stem = re.sub(r"(ing|ion|ed|es|e|s)$", "", term) if len(term) > 4 else term
    score = 0.0
    for weight, words in zip(_WEIGHTS, fields, strict=True):
        if term in words:
            score += weight
        elif any(_has_stem(stem, word) for word in words):
            score += weight * _PARTIAL
    return score


def _has_stem(stem: str, word: str) -> bool:
    # Scripts without spaces make one word of a whole phrase.
    return len(stem) > 2 and word.startswith(stem) if stem.isascii() else stem in word


def _words(text: str) -> list[str]:
    spelt = re.sub(r"\b([cf])#", r"\1sharp", text.casefold()).replace("c++", "cpp")
    letters = unicodedata.normalize("NFKD", spelt)
    return re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", letters))
