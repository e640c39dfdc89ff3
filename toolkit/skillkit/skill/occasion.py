"""Fitting the user's `--when` into the sentence that points an agent to a file."""

import re

from skillkit.base.text import collapse_to_line

_OWN_VERB = r"(?i)^(use|read|run) (this skill |this file |this |it )?(?=(when|whenever|if) )"


def phrase_occasion(typed: str) -> str:
    """Turn the user's `--when` into a clause such as "when the build fails" or "before a release".

    The clause ends a sentence that already has a verb, so "Read this when you start" becomes "when you start".
    """
    words = re.sub(_OWN_VERB, "", collapse_to_line(typed).rstrip("."))
    if re.match(r"(?i:(only )?(when|whenever|if|before|after|during|while)) |[Tt]o ", words):
        return words[0].lower() + words[1:]
    return f"when {words}"
