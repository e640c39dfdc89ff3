"""Rendering Markdown as HTML that shows everything an agent reads.

An agent reads the source, so the page also shows what a renderer normally drops: frontmatter, comments, link
definitions, titles and addresses.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape, unescape
from itertools import pairwise
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.token import Token
from markupsafe import Markup

from skillkit.base import limits
from skillkit.publish.catalogue.site.code import highlight
from skillkit.publish.catalogue.site.links import HEADING_PREFIX, Links, is_on_the_web, simplify_anchor
from skillkit.skill.markdown import PageAnchors, TooCostlyError, count_steps, make_anchor, parse_within_limits

_MOST_CHARS = 512 * limits.KIB
_WORD = re.compile(r"[^\W\d_]{2,}")
_WIDEST_UNWRAPPED_LINE = 200
_WIDE_GAP = re.compile(r"\s{80}\S")

_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
# GitHub leaves comments and these tags out of a heading's anchor.
_INLINE_HTML = re.compile(r"<!--[^<>]*>|</?(?:a|b|br|code|em|i|img|kbd|span|strong|sub|sup)\b[^<>]*>")
# An anchor that the author named: <a id="setup"></a>, or {#setup} after a heading.
_NAMED_ANCHOR = re.compile(r"""<a (?:id|name)=["']([\w.:-]+)["']|\{:? ?#([\w.:-]+) ?\}""")


def render_markdown(text: str, links: Links) -> Markup | None:
    """Return the text as HTML, or None if it can't be rendered in full and has to be shown as its source."""
    frontmatter = _FRONTMATTER.match(text)
    tokens = _parse_without_loss(text[frontmatter.end() :] if frontmatter else text)
    if tokens is None:
        return None
    head = _render_code_block(frontmatter[1], "yaml", "frontmatter") if frontmatter else ""
    return Markup(head + _Renderer(tokens, links).render())


class _Renderer:
    def __init__(self, tokens: Sequence[Token], links: Links) -> None:
        self._tokens = tokens
        self._links = links
        self._anchors = PageAnchors()

    def render(self) -> str:
        for token, following in pairwise(self._tokens):
            if token.type == "heading_open":
                token.attrSet("id", HEADING_PREFIX + self._make_unique_anchor(following))
        markdown = _make_parser()
        converted = [self._convert_block(token) for token in self._tokens]
        return str(markdown.renderer.render(converted, markdown.options, {}))

    def _make_unique_anchor(self, heading: Token) -> str:
        """Return the anchor for a heading. As on GitHub, a heading that is repeated gets a number."""
        texts = (
            _INLINE_HTML.sub("", child.content) if child.type == "text" else child.content
            for child in heading.children or ()
            if child.type in ("text", "code_inline")
        )
        return self._anchors.claim(simplify_anchor(make_anchor("".join(texts))))

    def _convert_block(self, token: Token) -> Token:
        """Return the token to render in place of a block's token."""
        match token.type:
            case "heading_open" | "heading_close":
                token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"  # The page's own title is the only h1.
            case "th_open" | "td_open":
                token.attrs.pop("style", None)  # The content security policy would block it.
            case "table_open":
                return _make_html_token('<div class="scrolls" tabindex="0"><table>\n')
            case "table_close":
                return _make_html_token("</table></div>\n")
            case "fence" | "code_block":
                code, caption = token.content, token.info.strip()
                language = re.split(r"[\s{,:]", caption)[0]
                return _make_html_token(_render_code_block(code, language, caption, scrolls=_may_scroll(code)))
            case "definition":
                return _make_html_token(f'<p class="address">{escape(_format_definition(token))}</p>\n')
            case "inline":
                token.children = list(self._convert_inline(token.children or []))
        return token

    def _convert_inline(self, tokens: Sequence[Token]) -> Iterator[Token]:
        """Yield the tokens of a paragraph, heading or table cell, with its links and images rewritten for the site."""
        link, label = None, ""
        for token in tokens:
            if token.type == "link_open":
                link, label = token, ""
                yield _make_html_token(_open_link(self._resolve_link(_read_attribute(token, "href"))))
            elif token.type == "link_close" and link:
                yield _make_html_token("</a>" + self._show_link_target(link, label))
                link = None
            elif token.type == "image":
                yield _make_html_token(self._render_image(token))
            elif token.type == "code_inline" and not link and (href := self._links.resolve_mention(token.content)):
                yield from (_make_html_token(_open_link(href)), token, _make_html_token("</a>"))
            else:
                label += token.content if link else ""
                yield from self._make_named_anchors(token)
                yield token

    def _resolve_link(self, target: str) -> str | None:
        """Return the address for a link. As in a browser, `#top` is the page's top unless a heading has that anchor."""
        if target.lower() in ("#", "#top") and target[1:].lower() not in self._anchors.taken:
            return "#top"
        return self._links.resolve(target)

    def _make_named_anchors(self, token: Token) -> Iterator[Token]:
        for match in _NAMED_ANCHOR.finditer(token.content if token.type == "text" else ""):
            if (name := (match[1] or match[2]).lower()) not in self._anchors.taken:
                self._anchors.taken.add(name)
                yield _make_html_token(f'<span id="{HEADING_PREFIX}{escape(name)}"></span>')

    def _show_link_target(self, link: Token, label: str) -> str:
        """Return HTML that shows a link's title, and its address unless that is the label or an anchor on this page."""
        target = _read_attribute(link, "href")
        fragment = simplify_anchor(unquote(target[1:])) if target.startswith("#") else None
        is_a_heading_here = fragment == "top" or fragment in self._anchors.taken
        is_evident = is_a_heading_here or label in (target, target.removeprefix("./"), target.removeprefix("mailto:"))
        return _show_address("" if is_evident else target, _read_attribute(link, "title"))

    def _render_image(self, token: Token) -> str:
        """Return the HTML for an image. An image from another host is not loaded, since that would track readers."""
        target, description = _read_attribute(token, "src"), escape(token.content)
        caption = f'<span class="muted">[image{": " if description else ""}{description}]</span>'
        caption += _show_address(target, _read_attribute(token, "title"))
        if source := self._links.resolve_image(target):
            return f'<img src="{escape(source)}" alt="{description}" loading="lazy">{caption}'
        return caption


def _read_attribute(token: Token, name: str) -> str:
    return str(token.attrs.get(name, ""))


def _make_html_token(html: str) -> Token:
    return Token("html_inline", "", 0, content=html)


def _open_link(href: str | None) -> str:
    if href is None:
        return "<a>"
    relation = ' rel="noopener noreferrer nofollow"' if is_on_the_web(href) else ""
    return f'<a href="{escape(href)}"{relation}>'


def _show_address(target: str, title: str) -> str:
    text = f'{target} "{title}"'.strip() if title else target
    return f' <span class="address">({escape(text, quote=False)})</span>' if text else ""


def _may_scroll(code: str) -> bool:
    """Return whether a code block may scroll sideways instead of wrapping, which would break a text diagram.

    A block with a very long line or run of spaces wraps, since scrolling could hide an instruction far out of sight.
    """
    lines = code.expandtabs(4).split("\n")
    return all(len(line) <= _WIDEST_UNWRAPPED_LINE and not _WIDE_GAP.search(line) for line in lines)


def _render_code_block(code: str, language: str, caption: str, *, scrolls: bool = False) -> str:
    heading = f"<figcaption>{escape(caption)}</figcaption>" if caption else ""
    attributes = ' class="scrolls" tabindex="0"' if scrolls else ""
    return f"<figure>{heading}<pre{attributes}><code>{highlight(code, language)}</code></pre></figure>\n"


class _Parser(MarkdownIt):
    """A Markdown parser that leaves addresses as they were written, since the page shows them."""

    def normalizeLink(self, url: str) -> str:  # noqa: N802 - the library's name.
        return url

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802 - the library's name.
        return link


def _parse_without_loss(text: str) -> list[Token] | None:
    """Return the text's tokens, or None if it is too costly to render or some of its words would not be shown."""
    if len(text) > _MOST_CHARS:
        return None
    try:
        tokens = parse_within_limits(_make_parser(), text)
    except TooCostlyError:
        return None
    shown = list(_list_shown_texts(tokens))
    # A long address that many links refer to would be repeated for each.
    if sum(map(len, shown)) > 10 * len(text) + 64 * limits.KIB:
        return None
    # The parser silently skips what is nested too deeply, and there may be other such cases.
    return tokens if _find_words(text) <= _find_words(" ".join(shown)) else None


@cache
def _make_parser() -> MarkdownIt:
    """Return a parser that treats raw HTML and comments as text, so that the page shows them."""
    made = _Parser("commonmark", {"html": False, "inline_definitions": True}).enable(["table", "strikethrough"])
    made.block.ruler.at("table", _parse_table_with_every_cell, {"alt": ["paragraph", "reference"]})
    count_steps(made)
    return made


def _format_definition(token: Token) -> str:
    title = f' "{token.meta["title"]}"' if token.meta["title"] else ""
    return f"[{token.meta['label']}]: {token.meta['url']}{title}"


def _find_words(text: str) -> set[str]:
    return set(_WORD.findall(unescape(text).casefold()))


def _list_shown_texts(tokens: Sequence[Token]) -> Iterator[str]:
    """Yield each piece of text that the page will show for these tokens."""
    for token in tokens:
        if token.type == "inline":
            yield from _list_shown_texts(token.children or ())
        elif token.type == "definition":
            yield _format_definition(token)
        elif token.content or token.attrs or token.info:
            yield token.content
            yield token.info
            yield from (_read_attribute(token, name) for name in ("href", "src", "title"))


def _parse_table_with_every_cell(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a table as the library does, but keep the cells that a row has beyond those of the header."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    tokens: list[Token] = []
    cells: list[str] = []
    for token in state.tokens[first:]:
        if token.type == "tr_open" and token.map:
            line = token.map[0]
            row = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
            cells = re.split(r"(?<!\\)\|", row.strip().removeprefix("|"))
        elif token.type == "inline":
            del cells[:1]
        elif token.type == "tr_close":
            for cell in filter(None, map(str.strip, cells)):
                content = Token("inline", "", 0, content=cell, children=[])
                tokens += (Token("td_open", "td", 1), content, Token("td_close", "td", -1))
        tokens.append(token)
    state.tokens[first:] = tokens
    return True
