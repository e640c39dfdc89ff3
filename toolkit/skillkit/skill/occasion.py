"""Fitting the user's `--when` into the sentence that points an agent to a file."""

import re

from skillkit.base.text import collapse_to_line


def phrase_occasion(typed: str) -> str:
    """Return the words that end the sentence, such as "when the build fails" or "before a release"."""
    words = collapse_to_line(typed).rstrip(".")
    if re.match(r"(?i)(only )?(when|whenever|if|before|after|during|while) ", words):
        return words[0].lower() + words[1:]
    return f"when {words}"
