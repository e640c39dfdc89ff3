"""Quoting a skill's text for a commit message or a pull request, so that it can't mention people or close issues."""

import re

from skillkit.base.text import collapse_to_line, make_printable

_ZERO_WIDTH_SPACE = "\u200b"
# GitLab looks for "closes #1" even inside code, so mentions, references and links are also broken up.
_REFERENCE = re.compile(r"(?i)[@#!](?=\w)|:(?=//)|g[hl]-(?=\d)|<(?=!--)")
_LONGEST_SPAN = 300
_MOST_LINES = 40


def quote_word(text: str) -> str:
    """Return text that is safe in a commit message, which has no quoting.

    Any character that doesn't occur in ids and versions becomes an underscore, and long text is cut.
    """
    return re.sub(r"[^\w./+-]", "_", text)[:120]


def quote_code(text: str) -> str:
    """Return the text as inline code in Markdown, on one line and cut if it is long."""
    text = _break_references(collapse_to_line(text, _LONGEST_SPAN))
    ticks = _make_fence_for_cut_text(text, at_least=1)
    padding = " " if "`" in text or not text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def quote_block(text: str) -> str:
    """Return the text as a Markdown code block, cut if its lines are long or many.

    Each line is indented, since GitLab runs a line that starts with `/` as a command.
    """
    lines = text.splitlines()
    shown = [f" {_break_references(line[:_LONGEST_SPAN])}" for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append(" ...")
    fence = _make_fence_for_cut_text(text, at_least=3)
    return "\n".join([f"{fence}text", *shown, fence])


def _break_references(text: str) -> str:
    """Break up mentions, references and links with an invisible space."""
    return _REFERENCE.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", make_printable(text))


def make_fence(text: str, *, at_least: int) -> str:
    """Return the backticks to put around `text` in Markdown, which must be longer than any run of backticks in it."""
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def _make_fence_for_cut_text(text: str, *, at_least: int) -> str:
    """Return the fence for a text whose lines will be cut to `_LONGEST_SPAN`."""
    return make_fence(text, at_least=at_least)[: _LONGEST_SPAN + 1]
