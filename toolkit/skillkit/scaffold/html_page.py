"""Converting an HTML page to Markdown that an agent can read.

markdownify does the conversion. This module first takes away what surrounds a page's content, and then adjusts the
forms that markdownify writes but CommonMark reads differently. It imports heavy libraries, so import it where it is
used.
"""

import re
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote, unquote

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from bs4.element import NavigableString
from markdownify import ATX, MarkdownConverter

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.quoting import make_fence
from skillkit.base.text import UndecodableError, collapse_to_line, decode
from skillkit.skill.markdown import PageAnchors, make_anchor

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CELLS = ("td", "th")
_LARGEST_SPAN = 100  # The most rows or columns that one cell may span.

# What is not content, wherever it is in a page.
_DROPPED_TAGS = frozenset(
    ("nav", "footer", "script", "style", "noscript", "template", "iframe", "svg", "input", "select", "colgroup")
)
_DROPPED_ROLES = frozenset(("navigation", "banner", "contentinfo", "search", "tablist"))
_DROPPED_CLASSES = frozenset(
    ("footer", "navbar", "navheader", "navfooter", "breadcrumb", "breadcrumbs", "toc", "linenos", "headerlink")
)
_CALLOUT_CLASSES = frozenset(("admonition", "callout", "note", "tip", "important", "caution", "warning"))
_TITLE_CLASSES = frozenset(("admonition-title", "title", "rubric"))  # Such as the word "Note" above a note.

_LANGUAGE_CLASS = re.compile(r"(?:^| )(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )([\w+#-]+)")
_NOT_LANGUAGES = ("default", "none")
# These characters only guide a browser's line breaks, and `check` may report the invisible ones as hidden text.
_LINE_BREAK_HINTS = str.maketrans({"\xa0": " ", "\xad": None, "\u200b": None, "\u2060": None, "\ufeff": None})
# An agent reads the Markdown as it is written, so only the characters that would become markup are escaped.
_INLINE_MARKUP = re.compile(
    r"""(?x)
      `                        # code
    | \\ (?=[^\w\s]|\Z)        # an escape
    | (?<!\s) \* | \* (?!\s)   # emphasis
    | (?<![^\W_]) _            # emphasis, which can't start inside a word
    | < (?=[A-Za-z/!?])        # a tag
    | & (?=\#?\w+;)            # an entity
    | (?<=\]) \(               # a link
    """
)
_BLOCK_MARKUP = re.compile(
    r"""(?mx)
      ^ \# (?=\#*\s)           # a heading
    | ^ [-=~] (?=[-=~]+$)      # a heading's underline, a rule or a fence
    | ^ [-+*] (?=[ ])          # a list item
    | (?<=^\d) \. (?=[ ])      # a numbered item
    | ^ >                      # a quote
    | (?<=\]) : (?=[ ]\S+$)    # a link's definition
    """
)


class ConvertedPage(NamedTuple):
    """A page as Markdown. `anchors` maps each id in the HTML to the anchor of the heading that it is under."""

    text: str
    anchors: Mapping[str, str]


def convert_html(data: bytes, shown: str) -> ConvertedPage:
    """Convert a page's content to Markdown. Its links to other files are left as they are."""
    with warnings.catch_warnings(action="ignore"):  # Beautiful Soup warns of XHTML, and of text that is like a path.
        soup = BeautifulSoup(_decode_html(data, shown), "lxml")
    try:
        content = _extract_content(soup)
        for table in content.find_all("table"):
            _simplify_table(table)
        anchors = _point_fragments_at_headings(content)
        text = _Converter().convert_soup(content).translate(_LINE_BREAK_HINTS).strip().removesuffix("\n\n---")
        if text and not content.find("h1") and soup.title and (title := collapse_to_line(soup.title.get_text())):
            text = f"# {_escape_inline(title)}\n\n{text}"
    except RecursionError:
        message = f"{shown} nests its elements too deeply"
        raise SkillkitError(message, "convert it with another tool", code=ErrorCode.BAD_FILE) from None
    finally:
        # The elements refer to each other, so without this a page stays in memory until the garbage collector runs.
        for element in soup.find_all(recursive=False):
            element.decompose()
    if not text:
        hint = "if the page's content is made by JavaScript, save it from a browser first"
        raise SkillkitError(f"{shown} has no text", hint, code=ErrorCode.BAD_FILE)
    return ConvertedPage(text + "\n", anchors)


def _escape_inline(text: str) -> str:
    return _INLINE_MARKUP.sub(r"\\\g<0>", text)


def _decode_html(data: bytes, shown: str) -> str:
    """Return a page's text. Unlike other files, a page can say which legacy encoding it is in."""
    try:
        text = decode(data)[0]
    except UndecodableError as error:
        try:
            text = data.decode(EncodingDetector.find_declared_encoding(data, is_html=True) or "utf-8")
        except (ValueError, LookupError):
            raise SkillkitError(f"{shown}:{error.line}: {error}", error.hint, code=ErrorCode.BAD_FILE) from None
    if "\0" in text:
        raise SkillkitError(f"{shown} is not a text file", "name an HTML page", code=ErrorCode.BAD_FILE)
    return re.sub(r"\r\n?", "\n", text)


def _extract_content(soup: BeautifulSoup) -> Tag:
    """Return the element that holds a page's content, with navigation, scripts and footers taken out."""
    main = soup.find("main") or soup.find(role="main") or _find_main_article(soup.body or soup)
    content = main or soup.body or soup
    _label_tab_panels(soup, content)
    waiting = _list_children(content)
    while waiting:
        tag = waiting.pop()
        if _is_decoration(tag) or (main is None and _is_beside_content(tag)):
            tag.decompose()
        else:
            waiting += _list_children(tag)
            _normalise_element(tag)
    return content


def _find_main_article(body: Tag) -> Tag | None:
    """Return a page's only `<article>`, unless it is a teaser.

    A teaser is shorter than the paragraphs around it, and has no `<h1>`.
    """
    articles = body.find_all("article", limit=2)
    if len(articles) != 1:
        return None
    [article] = articles
    if article.find("h1"):
        return article
    around = _measure_paragraphs(body) - _measure_paragraphs(article)
    return None if len(article.get_text(strip=True)) < around else article


def _measure_paragraphs(tag: Tag) -> int:
    return sum(len(paragraph.get_text(strip=True)) for paragraph in tag.find_all(("p", "pre")))


def _label_tab_panels(soup: BeautifulSoup, content: Tag) -> None:
    """Put each tab's name, such as "Windows", at the top of its panel, since Markdown shows all the panels at once."""
    panels: defaultdict[str, list[Tag]] = defaultdict(list)  # Some sites use the same ids in each group of tabs.
    for panel in reversed(content.find_all(role="tabpanel", id=True)):
        panels[str(panel["id"])].append(panel)
    for tab in content.find_all(role="tab"):
        if unlabelled := panels[str(tab.get("aria-controls"))]:
            panel = unlabelled.pop()
            holder = panel.wrap(soup.new_tag("div")) if panel.name == "pre" else panel
            holder.insert(0, soup.new_tag("summary", string=tab.get_text()))


def _list_children(tag: Tag) -> list[Tag]:
    return [child for child in tag.children if isinstance(child, Tag)]


def _normalise_element(tag: Tag) -> None:
    """Replace an HTML element that would convert badly with an equivalent element that converts well."""
    if tag.name == "div" and tag.find_parent("pre"):  # Some highlighters put each line of code in its own element.
        tag.name = "span"
        if not (tag.get_text().endswith("\n") or tag.find("br")):
            tag.append("\n")
    elif tag.name in ("p", "div") and not _TITLE_CLASSES.isdisjoint(tag.get_attribute_list("class")):
        tag.name = "summary"
    elif tag.name == "dt" and tag.parent and tag.parent.name == "dt":  # lxml nests terms that have no end tags.
        tag.parent.insert_after(tag)


def _is_decoration(tag: Tag) -> bool:
    """Return whether an element is part of the website, such as a menu or a footer, and not of the page's content."""
    if tag.name in _DROPPED_TAGS or tag.get("role") in _DROPPED_ROLES:
        return True
    if tag.name == "button":  # A button's text is kept if it is part of a sentence or of a heading.
        is_in_sentence = all(
            type(side) is NavigableString and side.strip() for side in (tag.previous_sibling, tag.next_sibling)
        )
        return not is_in_sentence and tag.find_parent(_HEADINGS) is None
    if tag.name == "a" and str(tag.get("href")).startswith("#") and tag.get_text().strip(" \n\u200b") in ("¶", "#"):
        return True
    if tag.has_attr("hidden") and tag.get("role") != "tabpanel":
        return True
    # An id counts only on a `<div>` that is not a section, since a section about footers may have the id "footer" too.
    names = [*tag.get_attribute_list("class"), tag.get("id") if tag.name == "div" else None]
    return not _DROPPED_CLASSES.isdisjoint(names) and "section" not in names and tag.find("h1") is None


def _is_beside_content(tag: Tag) -> bool:
    """Return whether an element is a website's header or sidebar.

    This is used for pages that don't mark their main content.
    """
    if not _CALLOUT_CLASSES.isdisjoint((*tag.get_attribute_list("class"), tag.get("role"))):
        return False
    is_sidebar = "sidebar" in (*tag.get_attribute_list("class"), tag.get("id"))
    is_outer = (is_sidebar or tag.name in ("header", "aside")) and tag.find_parent(("section", "article")) is None
    return is_outer and tag.find("h1") is None


def _simplify_table(table: Tag) -> None:
    """Simplify an HTML table for Markdown, in which a cell has one line and can't span rows.

    A table that is only used for layout becomes plain text.
    """
    rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    has_header = any(row.find("th", recursive=False) for row in rows)
    if table.find("table") or (not has_header and (len(rows) < 2 or table.find("pre"))):
        for part in (table, *rows, *(cell for row in rows for cell in row.find_all(_CELLS, recursive=False))):
            part.name = "div"
        return
    if caption := table.find("caption"):
        caption.name = "p"
        table.insert_before(caption)
    spanning: dict[int, list[Tag]] = {}  # For each column, the copies of a cell that the next rows still need.
    for row in rows:
        cells, column = row.find_all(_CELLS, recursive=False)[::-1], 0
        while cells or spanning.get(column):
            if spanning.get(column):
                cell = spanning[column].pop()
            else:
                cell = cells.pop()
                spanning[column] = [copy(cell) for _ in range(_read_span(cell, "rowspan") - 1)]
            row.append(cell)
            column += _read_span(cell, "colspan")


def _read_span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute, ""))
    return min(int(value), _LARGEST_SPAN) if re.fullmatch(r"[1-9][0-9]{0,5}", value) else 1


def _point_fragments_at_headings(content: Tag) -> dict[str, str]:
    """Rewrite a page's `#fragment` links to point to headings, since Markdown can link only to headings.

    Return the anchor of the heading that each id belongs to, for the links from other pages.
    """
    anchors: dict[str, str] = {}
    links: list[tuple[Tag, str]] = []  # Each link within the page, with the anchor of the section that it is in.
    headings = PageAnchors()
    current = ""
    waiting: list[str] = []  # The ids since the last text. They belong to a heading if that comes next.
    for node in content.descendants:
        if isinstance(node, Tag):
            if node.name in _HEADINGS and node.find_parent(_CELLS) is None:
                current = headings.claim(make_anchor(collapse_to_line(node.get_text().translate(_LINE_BREAK_HINTS))))
            if str(node.get("href")).startswith("#"):
                links.append((node, current))
            waiting += [str(node[key]) for key in ("id", "name") if node.has_attr(key)]
        elif waiting and node.get_text().strip():
            anchors |= dict.fromkeys(waiting, current)
            waiting = []
    for link, section in links:
        target = anchors.get(unquote(str(link["href"])[1:]))
        link["href"] = f"#{target}" if target and target != section else ""
    return anchors


def _find_language(pre: Tag) -> str:
    """Return a code block's language. Sites put it on the block, on the code inside it, or on an element around it."""
    for tag in filter(None, (pre.find("code"), pre, *islice(pre.parents, 2))):
        for language in _list_languages(tag):
            if re.fullmatch(r"[\w+#-]+", language):
                return "" if language in _NOT_LANGUAGES else language.lower()
    return ""


def _list_languages(tag: Tag) -> Iterator[str]:
    yield from (str(tag.get(attribute, "")) for attribute in ("data-lang", "data-language", "syntax"))
    yield from _LANGUAGE_CLASS.findall(" ".join(tag.get_attribute_list("class")))


def _write_code_span(code: str) -> str:
    ticks = make_fence(code, at_least=1)
    padding = " " if "`" in code else ""
    return f"{ticks}{padding}{collapse_to_line(code)}{padding}{ticks}"


def _write_url(tag: Tag, attribute: str) -> str | None:
    """Return a link's address as Markdown needs it, or None if it is missing, or is a script or inline data."""
    url = str(tag.get(attribute, "")).strip()
    if not url or url.lower().startswith(("javascript:", "data:")):
        return None
    return re.sub(r"[\s()<>]", lambda unsafe: quote(unsafe[0]), f"https:{url}" if url.startswith("//") else url)


class _Converter(MarkdownConverter):
    """Converts HTML elements to Markdown, by overriding markdownify's methods.

    markdownify calls `convert_TAG` with an element, its children as Markdown, and the names of its ancestors. Among
    those names, `_inline` means a heading or a cell, and `_noformat` means code.
    """

    def __init__(self) -> None:
        super().__init__(heading_style=ATX, bullets="-", sup_symbol="<sup>", sub_symbol="<sub>")

    def escape(self, text: str, parent_tags: set[str]) -> str:
        text = _escape_inline(text)
        return text if "_inline" in parent_tags else _BLOCK_MARKUP.sub(r"\\\g<0>", text)

    def convert_a(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        url, label = _write_url(element, "href"), collapse_to_line(text)
        if not (url and label) or "_noformat" in parent_tags or not parent_tags.isdisjoint(_HEADINGS):
            return text
        if "\n\n" in text.strip():  # A link can't hold blocks, so it follows them.
            return f"{text.rstrip()}\n\n[More]({url})\n\n"
        if label.count("[") != label.count("]"):
            label = re.sub(r"[\[\]]", r"\\\g<0>", label)
        return text.replace(text.strip(), f"<{url}>" if label == url and "://" in url else f"[{label}]({url})")

    def convert_img(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        url, label = _write_url(element, "src"), re.sub(r"[\[\]]", "", collapse_to_line(str(element.get("alt", ""))))
        return f"![{label}]({url})" if url and parent_tags.isdisjoint(("_inline", "_noformat")) else label

    def convert_br(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return "\n" if "pre" in parent_tags else " " if "_inline" in parent_tags else "  \n"

    def convert_div(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        gap = " " if "_inline" in parent_tags else "\n\n"
        return f"{gap}{text.strip()}{gap}" if text.strip() else ""

    convert_aside = convert_details = convert_figure = convert_header = convert_div

    def convert_summary(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        is_plain_line = bool(text.strip()) and not re.search(r"\n\n|\*\*|^#", text.strip()) and "pre" not in parent_tags
        return self.convert_div(element, f"**{collapse_to_line(text)}**" if is_plain_line else text, parent_tags)

    def convert_code(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        if "_noformat" in parent_tags or not text.strip():
            return text
        return text.replace(text.strip(), _write_code_span(text))

    def convert_tt(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return self.convert_code(element, element.get_text(), parent_tags)

    def convert_pre(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        code = text.strip("\n").rstrip()
        if not code or "_noformat" in parent_tags:
            return code
        if "_inline" in parent_tags:
            return f" {_write_code_span(code)} "
        fence = make_fence(code, at_least=3)
        block = f"{fence}{_find_language(element)}\n{code}\n{fence}"
        # A block that shows conflict markers is indented, so that it isn't taken for a real merge conflict. Markdown
        # ignores a fenced block's indentation.
        return "\n\n" + (textwrap.indent(block, " ") if "\n<<<<<<<" in block else block) + "\n\n"

    def convert_dt(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        """Write a term as a list item, which will hold its definition too. CommonMark has no definition lists."""
        is_signature = "sig" in element.get_attribute_list("class")
        term = _write_code_span(element.get_text()) if is_signature else collapse_to_line(text)
        return f" {term} " if "_inline" in parent_tags else f"\n- {term}\n"

    def convert_dd(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return f" {text.strip()} " if "_inline" in parent_tags else f"\n\n{textwrap.indent(text.strip(), '  ')}\n\n"

    def convert_td(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return " " + collapse_to_line(text).replace("|", "\\|") + " |" * _read_span(element, "colspan")

    convert_th = convert_td

    def convert_tr(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return f"| {collapse_to_line(text)}\n"

    def convert_table(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        """Write a table's rows under a header that is as wide as the widest row, since Markdown drops extra cells."""
        rows = [row for row in text.split("\n") if row.strip()]
        if not rows:
            return ""
        widths = [row.count("|") - row.count("\\|") - 1 for row in rows]
        header = rows.pop(0) + " |" * (max(widths) - widths[0]) if element.find("th") else "|" + " |" * max(widths)
        return "\n\n" + "\n".join([header, "|" + " --- |" * max(widths), *rows]) + "\n\n"
