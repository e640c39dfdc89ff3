"""Fitting the user's words for when to use a skill or a file into a sentence."""

import re

from skillkit.base.text import collapse_to_line

# An occasion that starts with one of these words needs no "when", as in "before a release".
_OPENING = r"(only )?(when|whenever|if|before|after|during|while|for|to|on|in|with|at the) "
_OWN_VERB = r"(use|read|run) (this skill |this file |this |it )?"


def phrase_occasion(typed: str) -> str:
    """Return the words that end the sentence, such as "when the build fails" or "before a release".

    The sentence already has a verb, so one that the user typed, as in "Read this when you start", is dropped.
    """
    words = re.sub(rf"(?i)^{_OWN_VERB}(?={_OPENING})", "", collapse_to_line(typed).rstrip("."))
    if re.match(f"(?i){_OPENING}", words):
        return words[0].lower() + words[1:]
    # Any other capital may belong to a name, so it stays.
    return "when " + re.sub(r"^(A|An|The|Someone|Asked|Users?|You)\b", lambda word: word[0].lower(), words)
