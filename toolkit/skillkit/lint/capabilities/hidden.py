"""Detecting `hidden-text`: text that a model reads and that a rendered page doesn't show."""

import re
from collections.abc import Iterator

from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.lint.capabilities.text import IndexedText
from skillkit.lint.invisible import find_invisible_text
from skillkit.skill.markdown import Markdown

_HIDING = (
    r"\shidden[\s=>]|display\s*+:\s*+none|visibility\s*+:\s*+hidden|(?:font-size|opacity)\s*+:\s*+0(?![.\d]*[1-9])"
    r"|(?<!-)color\s*+[:=][\s\"']*+(?:transparent|white|#fff(?:fff)?)\b"
)
_OPENER = (
    r"(?i)<(?:(?P<comment>!--)|(?P<instruction>\?)|(?P<data>!\[CDATA\[)"
    r"|(?P<tag>[a-z][a-z\d]*+)(?P<attributes>(?:\s[^<>]*+)?>))"
)
_CLOSERS = {"comment": "-->", "instruction": r"\?>", "data": r"\]\]>"}
_UNSHOWN_TAGS = ("script", "style", "template", "noscript")
_EMPTY_TAGS = ("img", "input", "br", "hr")
# A link definition that leads nowhere, as in `[//]: # (text)`, is the usual comment in Markdown.
_DEFINITION = r"(?m)^[ >]*+\[(?!\^)(?P<label>[^\]\n]++)\]: *+(?P<target>\S++)(?P<title>\s++[\"'(].*+)?$"
_MDX_COMMENT = r"\{/\*((?>[^*]++|\*(?!/))*+)(?:\*/\})?"
# Harmless comments for formatters and generators. The whole comment must match, so it can't carry other words.
_DIRECTIVE = (
    r"(?i)[\W\d]*+|/?toc(?:stop)?|more|(?:prettier|dprint)-ignore(?:-start|-end)?|(?:vale|mdformat)[ -](?:on|off)"
    r"|markdownlint-(?:disable|enable|capture|restore)(?:-next-line|-line|-file)?(?: MD\d+)*"
)


def find_hidden_text(text: IndexedText) -> Iterator[Capability]:
    """Yield the text that invisible characters, HTML, unused link definitions or MDX comments hide."""
    for hidden in find_invisible_text(text.written):
        if not hidden.is_isolated:
            identity = hidden.message + text.written[hidden.offset : hidden.offset + 1_000].partition("\n")[0]
            yield text.make_capability(
                CapabilityKind.HIDDEN_TEXT, text.find_line_number(hidden.offset), hidden.message, identity
            )
    if text.is_page and ("<" in text.written or "]:" in text.written):
        # `is_in_code` is also true inside an HTML comment. Replacing `<` prevents that, and changes no offset.
        page = Markdown(text.written.replace("<", "("))
        for offset, unshown in (*_find_hidden_html(text.written, page), *_find_unused_definitions(page)):
            yield text.make_capability(CapabilityKind.HIDDEN_TEXT, text.find_line_number(offset), unshown)
    if text.path.lower().endswith(".mdx"):
        page = Markdown(text.written)
        for comment in re.finditer(_MDX_COMMENT, text.written):
            if not page.is_in_code(comment.start()) and not re.fullmatch(_DIRECTIVE, comment[1].strip()):
                yield text.make_capability(
                    CapabilityKind.HIDDEN_TEXT, text.find_line_number(comment.start()), comment[0]
                )


def _find_hidden_html(text: str, page: Markdown) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each HTML comment or element that a browser doesn't show."""
    position = 0
    while opener := re.compile(_OPENER).search(text, position):
        position = opener.end()
        closer = _get_closing_pattern(opener)
        if closer is None or page.is_in_code(opener.start()):
            continue
        closing = re.compile(closer, re.IGNORECASE).search(text, position)
        content_end, position = closing.span() if closing else (len(text), len(text))
        if not re.fullmatch(_DIRECTIVE, text[opener.end() : content_end].strip()):
            yield opener.start(), text[opener.start() : position]


def _get_closing_pattern(opener: re.Match[str]) -> str | None:
    """Return the pattern for the end of what `opener` hides, or None if it hides nothing."""
    if not opener["tag"]:
        return _CLOSERS[opener.lastgroup or ""]
    tag = opener["tag"].lower()
    hides = tag in _UNSHOWN_TAGS or (tag not in _EMPTY_TAGS and re.search(_HIDING, opener["attributes"].lower()))
    return rf"</{tag}\s*+>" if hides else None


def _find_unused_definitions(page: Markdown) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each unused link definition that has words in it, which a rendered page hides."""
    if "]:" not in page.text:
        return
    used = {label.casefold() for label in re.findall(r"\[([^\[\]\n]++)\](?!:)", page.text)}
    for match in re.finditer(_DEFINITION, page.text):
        has_words = match["title"] or match["target"] in ("#", "<>")
        if has_words and match["label"].casefold() not in used and not page.is_in_code(match.start("label")):
            yield match.start(), match[0]
