"""Telling a text that was reworded from one that was replaced. The word lists are English."""

import re

from skillkit.skill.markdown import plain_title

_OPENING_NUMBER = re.compile(r"^(?:(?:step|phase|part) )?(?:\d+ )+")
_LEAST_KEPT = 0.75

# Words that a heading can gain or lose and still be about the same thing.
_FILLERS = re.compile(r"a|an|and|the|some|common|general|important|key|known|main|useful")
# Words that turn an instruction round, or limit it. "t" is what is left of "don't" and "can't".
_TURNING_WORDS = re.compile(
    r"after|allowed|always|avoid|bad|banned|before|cannot|deprecated|disable|dont|enable|except|forbidden|good|instead"
    r"|legacy|must|never|no|none|not|obsolete|old|only|optional|prohibited|required|safe|skip|stop|t|unless|unsafe"
    r"|unsupported|without|wrong"
)


def words_of(text: str) -> frozenset[str]:
    """The words of a text, with all numbers alike."""
    return frozenset(re.sub(r"\d+", "0", plain_title(text)).split())


def similarity(first: frozenset[str], second: frozenset[str]) -> float:
    """The share of the shorter text's words that the other has too."""
    return len(first & second) / max(min(len(first), len(second)), 1)


def topic_of(heading: str) -> str:
    """A heading without its level, case, punctuation, numbering, fillers and plurals.

    Any other change may turn it round, as from "Supported" to "Unsupported" or from "Linux" to "Windows".
    """
    words = _OPENING_NUMBER.sub("", plain_title(heading)).split()
    # A filler says something when it is all there is, and "a" does when it comes last, as in "Option A".
    kept = [word for word in words[:-1] if not _FILLERS.fullmatch(word)] + words[-1:]
    # An emoji may be all that tells a good example from a bad one.
    verdicts = re.findall("[\u274c\u2717\u2718\u26d4\U0001f6ab\U0001f44e]", heading)
    return " ".join([*verdicts, *(_singular(word) for word in kept)]) or heading.strip("# \n")


def is_reworded(old: str, new: str) -> bool:
    """Whether a sentence keeps most of its words, and none that it gains or loses turns it round."""
    before, after = words_of(old), words_of(new)
    if any(_TURNING_WORDS.fullmatch(word) for word in before ^ after):
        return False
    return before == after or similarity(before, after) >= _LEAST_KEPT


def continues_sentence(text: str, added: str) -> bool:
    return added.lstrip()[:1].islower() and not text.rstrip().endswith((".", "!", "?"))


def _singular(word: str) -> str:
    return word.removesuffix("s") if word != "https" else word
