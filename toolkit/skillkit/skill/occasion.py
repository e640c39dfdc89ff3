"""Fitting the user's `--when` into the sentence that points an agent to a file."""

import re

from skillkit.base.text import collapse_to_line

_OWN_VERB = r"(?i)^(use|read|run) (this skill |this file |this |it )?(?=(when|whenever|if) )"


def phrase_occasion(typed: str) -> str:
    """Return the words that end the sentence, such as "when the build fails" or "before a release".

    The sentence already starts with a verb, so "Read this when you start" becomes "when you start".
    """
    words = re.sub(_OWN_VERB, "", collapse_to_line(typed).rstrip("."))
    if re.match(r"(?i:(only )?(when|whenever|if|before|after|during|while)) |[Tt]o ", words):
        return words[0].lower() + words[1:]
    return f"when {words}"
