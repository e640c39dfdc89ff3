"""Deciding whether a text was only reworded, or replaced by a different text. The word lists are English."""

import re

from skillkit.skill.markdown import simplify_title

LEAST_SIMILARITY = 0.5  # Texts that share less than this of their words are two texts, not versions of one.
_LEAST_KEPT = 0.75

# "2. ", "2.1 " or "Step 2: " before a heading's words. "404 errors" and "1.x users" have no numbering.
_NUMBERING = re.compile(r"(?i)^[\W_]*(?:(?:step|phase|part) )?(\d\d?(?:\.\d\d?)*)[.):*_\\]* (?=.*\w)")
# A capitalised word that doesn't start its sentence, and so is probably a name.
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w*")
# A sign may be all that tells a bad example from a good one, "API < 30" from "API >= 30", or C++ from C#.
_SIGNS = re.compile("[\u274c\u2717\u2718\u26d4\U0001f6ab\U0001f44e\u2264\u2265]|[<>]=?(?= ?[0-9])|(?<=[A-Z])[+#]+")

# Words that a heading can gain or lose and still be about the same thing.
_FILLERS = re.compile(r"a|an|and|the|some|common|general|important|key|known|main|useful")
# Words that reverse an instruction, or limit it. "t" is what is left of "don't" and "can't".
_TURNING_WORDS = re.compile(
    r"after|allowed|always|avoid|bad|banned|before|cannot|deprecated|disable|dont|enable|except|forbidden|good|instead"
    r"|legacy|must|never|no|none|not|obsolete|old|only|optional|prohibited|required|safe|skip|stop|t|unless|unsafe"
    r"|unsupported|without|wrong"
)


def extract_words(text: str) -> frozenset[str]:
    """Return the words of a text in lower case, with every number turned into 0."""
    return frozenset(re.sub(r"\d+", "0", simplify_title(text)).split())


def measure_similarity(first: frozenset[str], second: frozenset[str]) -> float:
    """Return the share of the shorter text's words that the other text has too."""
    return len(first & second) / max(min(len(first), len(second)), 1)


def extract_topic(heading: str) -> str:
    """Return a heading without its level, case, punctuation, numbering, filler words and plurals.

    Two headings with the same topic are about the same thing. Any other difference may change the meaning, as from
    "Supported" to "Unsupported" or from "Linux" to "Windows".
    """
    words = simplify_title(_NUMBERING.sub("", heading)).split()
    # The last word is kept even if it is a filler, since it matters in "General" and in "Option A".
    kept = [word for word in words[:-1] if not _FILLERS.fullmatch(word)] + words[-1:]
    return " ".join([*_SIGNS.findall(heading), *(_make_singular(word) for word in kept)]) or heading.strip("# \n")


def extract_number(heading: str) -> str:
    """Return a heading's number, such as the "2" of "Step 2: Build". It is empty if the heading has none."""
    match = _NUMBERING.match(heading)
    return match[1] if match else ""


def is_reworded(old: str, new: str) -> bool:
    """Return whether most words of the shorter text are in the other, and nothing suggests a change of meaning."""
    before, after = extract_words(old), extract_words(new)
    return not changes_meaning(old, new) and (before == after or measure_similarity(before, after) >= _LEAST_KEPT)


def changes_meaning(old: str, new: str) -> bool:
    """Return whether an edit adds or removes a word such as "never" or a sign such as "<", or replaces a name."""
    before, after = extract_words(old), extract_words(new)
    turns = any(_TURNING_WORDS.fullmatch(word) for word in before ^ after)
    swaps_name = bool(_extract_names(old) - after) and bool(_extract_names(new) - before)
    return turns or swaps_name or set(_SIGNS.findall(old)) != set(_SIGNS.findall(new))


def can_follow(added: str, old: str, new: str) -> bool:
    """Return whether lines that one side added below `old` still fit after the other side changed it to `new`."""
    if changes_meaning(old, new) or measure_similarity(extract_words(old), extract_words(new)) < LEAST_SIMILARITY:
        return False
    continues_sentence = added.lstrip()[:1].islower() and not old.rstrip().endswith((".", "!", "?"))
    return not continues_sentence or old.split()[-1:] == new.split()[-1:]


def _extract_names(text: str) -> frozenset[str]:
    return extract_words(" ".join(_NAME.findall(text)))


def _make_singular(word: str) -> str:
    return word.removesuffix("s") if word != "https" else word
