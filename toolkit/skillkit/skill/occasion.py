"""Fitting the user's words for when to use a skill or a file into a sentence."""

import re

from skillkit.base.text import collapse_to_line

_OWN_VERB = r"(?i)^(use|read|run) (this skill |this file |this |it )?(?=(when|whenever|if) )"
_FULL_STOP = r"(?<!\.)\.$"
# An occasion that starts with one of these words needs no "when", as in "before a release".
_OPENING = r"(?i)(only )?(when|whenever|if|before|after|during|while|to) "
# Any other capital may belong to a name, so it stays.
_WORDS_TO_LOWER = r"^\w+( (A|An|The|Someone|Asked|Users?|You)(?=[ ']))?"


def phrase_occasion(typed: str) -> str:
    """Return the words that end the sentence, such as "when the build fails" or "before a release".

    The sentence already has a verb, so one that the user typed, as in "Read this when you start", is dropped.
    """
    words = re.sub(f"{_OWN_VERB}|{_FULL_STOP}", "", collapse_to_line(typed))
    words = words if re.match(_OPENING, words) else f"when {words}"
    return re.sub(_WORDS_TO_LOWER, lambda start: start[0].lower(), words)
