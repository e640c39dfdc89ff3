"""Ranking skills for a query, in the same way for `skillkit search` and for the catalogue's site.

The site gets the index and the language tables from `SearchIndex.to_json`, and theme/ranking.js repeats `split_words`
and `SearchIndex.rank` in JavaScript. Points are whole numbers, so that the two languages can't round differently.
tests/publish/test_search.py compares their results.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from skillkit.skill import ids

# Applied in order to lowercase text without accents. The patterns must mean the same in JavaScript.
SPELLINGS = (
    (r"([cf])#", "$1sharp"),
    (r"c\+\+", "cpp"),
    (r"['\u2019](?:s|t|m|d|re|ve|ll)(?![a-z])", ""),
)
# Letters that Unicode doesn't decompose into a plain letter and an accent.
LETTERS = {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"}
LETTERS["ς"] = "\u03c3"
# English endings, removed in order. Each rule needs some letters before the ending, so "ring" and "bus" stay whole.
ENDINGS = (
    (r"^(.{2,})(?:ies|ied)$", "$1y"),
    (r"^(.{2,}[^su])s$", "$1"),
    (r"^(.{3,})is(e|ed|er|ing|ation)$", "$1iz$2"),
    (r"^(.{3,})ification$", "$1ify"),
    (r"^(.{3,})(?:ing|ed)$", "$1"),
    (r"^(.{3,})(?:ment|ion)$", "$1"),
    (r"^(.{5,})(?:er|or)$", "$1"),
    (r"^(.{3,})e$", "$1"),
    (r"^(?!format$)(.{4,})at$", "$1"),  # Otherwise a search for "format" would find "form".
    (r"^(.{2,})([bdglmnprt])\2$", "$1$2"),
)
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which a space doesn't end each word.
UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
ACCENTS = "[\u0300-\u036f\ufe00-\ufe0f]"

_FILLER = """
    a about an and any are as at be but by can could do does for from have help how i if in into is it me my need of on
    or our please should so some that the their them there this to us use want was we what when where which why will
    with would you your
"""
FILLER = frozenset(_FILLER.split())

_LETTER_TABLE = str.maketrans(LETTERS)

_WHOLE_NAME_POINTS = 2 * 10**12
_WHOLE_ID_POINTS = 10**12
_NAME_WEIGHT = 2.0
_KEYWORD_WEIGHT = 1.5
_CATEGORY_WEIGHT = 0.7
_INITIALS_WEIGHT = 0.7
_FEWEST_INITIALS = 3
# As in BM25: each repeat of a word in a description counts less, and so does a word in a long description.
_SATURATION = 1.2
_LENGTH_EFFECT = 0.5
_USUAL_DESCRIPTION_WORDS = 50


class Tuning(NamedTuple):
    """The numbers that tune the ranking.

    The first four are multipliers for a word's points, one for each way in which the word can match a search term.
    """

    same_word: int = 10
    same_stem: int = 9
    same_start: int = 4
    near_spelling: int = 3
    # The shortest lengths at which a term may have one typo and two typos. Typos are tried only if no word matches.
    typo_lengths: tuple[int, int] = (5, 9)
    # A term shorter than this matches the start of a word only if no skill has the term as a whole word. So if a skill
    # has the word "go", a search for "go" doesn't find "Google".
    shortest_start: int = 3
    # A skill is left out if the terms that it matches are worth less than this percentage of those that another skill
    # matches.
    least_coverage: int = 25


TUNING = Tuning()


class Searchable(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def keywords(self) -> Sequence[str]: ...
    @property
    def deprecated(self) -> str | None: ...


class Ranked(NamedTuple):
    """A skill that matches a query. `number` is its position in the list that was indexed."""

    number: int
    points: int


@dataclass(frozen=True)
class _Word:
    """A word in the index. `points` says how much it counts for each skill that has it, by the skill's number."""

    stem: str
    points: dict[int, int]


class SearchIndex:
    """An index of skills by their words. If two match equally well, the earlier one in `skills` comes first."""

    def __init__(self, skills: Sequence[Searchable]) -> None:
        self._skills = skills
        self._bonuses = [_list_bonuses(skill) for skill in skills]
        self._words: dict[str, _Word] = {}
        for number, skill in enumerate(skills):
            for word, weight in _weigh_words(skill).items():
                if word not in self._words:
                    self._words[word] = _Word(find_stem(word), {})
                self._words[word].points[number] = round(weight * (50 if skill.deprecated else 100))

    def rank(self, query: str) -> list[Ranked]:
        """Return the matching skills, best first. A rare term counts for more, as does having more of the terms."""
        typed = split_words(query)
        points: Counter[int] = Counter()
        coverage: Counter[int] = Counter()
        for term in list_search_terms(typed):
            matches = self._match_term(term)
            rarity = round(100 * math.log(1 + len(self._skills) / max(len(matches), 1)))
            for number, worth in matches.items():
                points[number] += worth * rarity
                coverage[number] += rarity
        best = max(coverage.values(), default=1)
        ranked = []
        for number, covered in coverage.items():
            if bonus := self._bonuses[number].get(" ".join(typed)):
                ranked.append(Ranked(number, bonus + points[number]))
            elif 100 * covered >= TUNING.least_coverage * best:
                ranked.append(Ranked(number, points[number] * covered // best))
        return sorted(ranked, key=lambda each: (-each.points, each.number))

    def _match_term(self, term: str) -> dict[int, int]:
        """Return how well each skill matches one search term, by the skill's number.

        A skill gets the points of its best matching word.
        """
        stem, may_be_inside = find_stem(term), is_unspaced(term)
        may_be_start = len(term) >= TUNING.shortest_start or term not in self._words
        fits: dict[str, int] = {}
        for text, word in self._words.items():
            if text == term or (may_be_inside and term in text):
                fits[text] = TUNING.same_word
            elif word.stem == stem:
                fits[text] = TUNING.same_stem
            elif may_be_start and text.startswith(term):
                fits[text] = TUNING.same_start
        matches: dict[int, int] = {}
        for text, fit in (fits or dict.fromkeys(self._find_near_spellings(term), TUNING.near_spelling)).items():
            for number, points in self._words[text].points.items():
                matches[number] = max(matches.get(number, 0), points * fit)
        return matches

    def _find_near_spellings(self, term: str) -> list[str]:
        """Return the words that the term may be a misspelling of. Both must consist of the letters a to z."""
        most_typos = sum(len(term) >= length for length in TUNING.typo_lengths)
        if not (most_typos and term.isascii() and term.isalpha()):
            return []
        from rapidfuzz.distance import OSA

        plain_words = (text for text in self._words if text.isascii() and text.isalpha())
        return [text for text in plain_words if OSA.distance(term, text) <= most_typos]

    def to_json(self) -> dict[str, Any]:
        """Return everything that theme/ranking.js needs."""
        return {
            "skills": [{"id": skill.id, "bonuses": list(_list_bonuses(skill).items())} for skill in self._skills],
            "words": [(text, word.stem, list(word.points.items())) for text, word in sorted(self._words.items())],
            "tuning": TUNING._asdict(),
            "language": {
                "spellings": SPELLINGS,
                "letters": LETTERS,
                "endings": ENDINGS,
                "unspaced": UNSPACED,
                "accents": ACCENTS,
                "filler": sorted(FILLER),
            },
        }


def _list_bonuses(skill: Searchable) -> dict[str, int]:
    """Return the queries that are exactly this skill's name or id, each with the extra points that it earns.

    A name beats an id that has the same words, so the skill `ui-test` comes before `ui/test`.
    """
    bonuses = ((skill.id, _WHOLE_ID_POINTS), (ids.extract_name(skill.id), _WHOLE_NAME_POINTS))
    return {" ".join(split_words(text)): points for text, points in bonuses}


def _weigh_words(skill: Searchable) -> dict[str, float]:
    """Return each of the skill's words, with a weight for how much it says about the skill."""
    description = split_words(skill.description)
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(description) / _USUAL_DESCRIPTION_WORDS)
    weights = {word: 1.5 * times / (times + damping) for word, times in Counter(description).items()}
    name = split_words(ids.extract_name(skill.id))
    initials = ["".join(word[0] for word in name)] if len(name) >= _FEWEST_INITIALS else []
    fields = (
        (initials, _INITIALS_WEIGHT),
        (name, _NAME_WEIGHT * (0.75 + 0.5 / max(len(name), 1))),  # A word says more of a short name than of a long one.
        (split_words(" ".join(skill.keywords)), _KEYWORD_WEIGHT),
        (split_words(ids.extract_category(skill.id)), _CATEGORY_WEIGHT),
    )
    for field, weight in fields:
        for word in dict.fromkeys(field):
            weights[word] = weights.get(word, 0) + weight
    return weights


def split_words(text: str) -> list[str]:
    """Return the text's words, in lowercase and without accents.

    In a script without spaces, such as Chinese, a whole run of characters counts as one word.
    """
    plain = re.sub(ACCENTS, "", unicodedata.normalize("NFKD", text).lower()).translate(_LETTER_TABLE)
    plain = _apply_rules(unicodedata.normalize("NFC", plain), SPELLINGS)
    if plain.isascii():
        return re.findall("[a-z0-9]+", plain)
    letters = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in plain)
    return re.sub(f"{UNSPACED}+", r" \g<0> ", letters).split()


def list_search_terms(words: list[str]) -> list[str]:
    """Return what to look for: the query's words without filler words such as "the".

    A word in a script without spaces is looked for as each of its pairs of characters.
    """
    terms: list[str] = []
    for word in [word for word in words if word not in FILLER] or words:
        if is_unspaced(word) and len(word) > 2:
            terms += (word[start : start + 2] for start in range(len(word) - 1))
        else:
            terms.append(word)
    return list(dict.fromkeys(terms))


def is_unspaced(word: str) -> bool:
    """Return whether the word is in a script that has no spaces between its words."""
    return not word.isascii() and re.match(UNSPACED, word) is not None


@lru_cache(maxsize=4096)
def find_stem(word: str) -> str:
    """Return what the forms of an English word share, such as "migr" for migrate, migrating and migrations."""
    return _apply_rules(word, ENDINGS) if word.isascii() else word


def _apply_rules(text: str, rules: tuple[tuple[str, str], ...]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement.replace("$", "\\"), text)
    return text
