"""Finding the links, headings and code in a Markdown text, with their positions.

Parsing Markdown takes far longer than all other checks together. So regular expressions find possible links, and the
parser runs only when a caller needs the headings, or needs to know whether something is inside code. A text that would
take the parser too long, which no real skill comes near, is read with a pattern that knows only fences, `#` headings
and single lines.
"""

import enum
import posixpath
import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import accumulate, islice, takewhile
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from skillkit.base import limits, paths
from skillkit.base.frozen import frozen
from skillkit.base.text import find_line_number, split_lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

_MOST_PARSED_CHARS = limits.MIB
_MOST_PARSER_STEPS = 100_000
_MOST_TOKENS = 500_000
_MOST_MATCHES = 50_000  # The most links, blocks or code spans that are read from one text.
_LONGEST_PATH = 4096
_LONGEST_COMMENT = 5000
_MOST_LINES_ABOVE_FENCE = 20

_INLINE_LINK = r"\]\(\s*+(?:<([^<>\n]*+)>|((?>[^\s()]++|\([^\s()]*+\))++))\s*+(?:\"[^\"\n]*+\"|'[^'\n]*+')?\s*+\)"
_DEFINITION = r"(?m)^ {0,3}\[(?!\^)[^\]\n]++\]:[ \t]*+(?:<([^<>\n]*+)>|(\S++))[ \t]*+(?:[\"'(].*)?\r?$"
_HTML_LINK = r"<(?:a|img)\s[^<>]{0,500}?\b(?:href|src)=(?:\"([^\"\n]*+)\"|'([^'\n]*+)')"
_PLAIN_LABEL = r"(?<!\\)\[[^\]\\\n]*+\]\("
_BACKTICKS = r"`+"
_SPAN_MARK = r"`+|<!--"
_PLAIN_BLOCK = (
    r"(?m)^(?: *+(?P<fence>`{3,}+(?!.*`)|~{3,}+).*+\n?(?>(?! *+(?P=fence)[`~]*+[ \t\r]*+$).*+\n)*+"
    r"|(?P<level>#{1,6})[ \t](?P<title>.*+)|(?=.*?(?:`|<!--))).*+\n?"
)
_ELSEWHERE = r"[A-Za-z][A-Za-z0-9+.-]+:|//|#|www\.|$"
# %HOME% is a variable, but in a%20b%20c and in %C3%A9 each % starts an escape.
_VARIABLE = r"[{}$<>*|]|%\w+%(?![0-9A-Fa-f]{2})|\.\.\.|…|^(?i:url|link|\[.*\])$"
# A line with only a tag such as <example> or </rules>, with which a skill marks a part of its instructions.
_LONE_TAG = r"""</?([A-Za-z][\w-]*)(?: +[\w-]+=(?:"[^"]*"|'[^']*'))*> *"""
_ABSOLUTE = r"[/\\]|~[/\\]|[A-Za-z]:[/\\]|file:"


@frozen
class Link:
    """A link to a file. `start` and `end` span its path as written, without any `#fragment`."""

    start: int
    end: int
    written: str

    @property
    def path(self) -> str:
        return unquote(re.sub(r"\\([_()\[\]*-])", r"\1", self.written) if "\\" in self.written else self.written)

    @property
    def is_absolute(self) -> bool:
        return re.match(_ABSOLUTE, self.written) is not None

    def resolve_target(self, folder: str) -> str:
        """Return the path that the link leads to from a file in `folder`."""
        return posixpath.normpath(posixpath.join(folder, self.path))

    def redirect(self, target: str, folder: str) -> tuple[int, int, str]:
        """Return the replacement (start, end, new text) that points the link at `target` from a file in `folder`."""
        path = paths.find_path_between(folder, target) + ("/" if self.written.endswith("/") else "")
        return self.start, self.end, re.sub(r"[ ()%#?]", lambda unsafe: quote(unsafe[0]), path)


@frozen
class Section:
    """A heading and everything below it, up to the next heading of the same or a higher level.

    `anchor` is what follows the `#` in a link to the heading. No other heading of the page has the same anchor.
    """

    title: str
    anchor: str
    level: int
    line: int
    start: int
    content_start: int
    end: int


class _BlockKind(enum.Enum):
    CODE = enum.auto()
    RAW_HTML = enum.auto()
    TEXT = enum.auto()


@frozen
class _MarkdownBlock:
    """A run of lines of one kind. A heading that starts a section is a text block that has a `level` and a `title`."""

    kind: _BlockKind
    start: int
    end: int
    level: int = 0
    title: str = ""


class TooCostlyError(Exception):
    """Parsing a text would take too long."""


class Markdown:
    """A Markdown text. Only the part from `start` on is read, so that a SKILL.md's frontmatter can be skipped."""

    def __init__(self, text: str, start: int = 0) -> None:
        self.text = text
        self.start = start
        self._is_prose: dict[Link, bool] = {}

    def find_line_number(self, offset: int) -> int:
        return find_line_number(self.text, offset)

    @cached_property
    def links(self) -> list[Link]:
        """Everything that looks like a link to a file, even in code. URLs and paths with variables are left out."""
        return sorted(islice(self._find_links(), _MOST_MATCHES), key=lambda link: link.start)

    def _find_links(self) -> Iterator[Link]:
        for pattern, clues in ((_INLINE_LINK, ("](",)), (_DEFINITION, ("]:",)), (_HTML_LINK, ("href=", "src="))):
            if not any(clue in self.text for clue in clues):
                continue
            for match in re.compile(pattern).finditer(self.text, self.start):
                group = 1 if match[1] is not None else 2
                written = match[group]
                is_local = written.startswith("file:") or not re.match(_ELSEWHERE, written)
                if is_local and not re.search(_VARIABLE, written):
                    path = written.partition("#")[0].partition("?")[0]
                    if 0 < len(path) <= _LONGEST_PATH:
                        yield Link(match.start(group), match.start(group) + len(path), path)

    def is_prose_link(self, link: Link) -> bool:
        """Return whether one of `links` really renders as a link. One that is in code or is escaped does not."""
        if link not in self._is_prose:
            self._is_prose[link] = self._renders_as_link(link)
        return self._is_prose[link]

    def _renders_as_link(self, link: Link) -> bool:
        if self.is_in_code(link.start):
            return False
        before = self.text[max(link.start - 2000, 0) : link.start].rstrip("< \n")
        if not before.endswith("]("):
            return True
        if (opener := before.rfind("[")) < 0:
            return False
        if re.compile(_PLAIN_LABEL).fullmatch(before, opener):
            return True
        depth = 0
        for bracket in reversed(re.findall(r"\\.|[\[\]]|\n\s*\n", before[:-1])):
            depth += {"]": 1, "[": -1}.get(bracket, 0)
            if depth <= 0 or bracket.isspace():
                return bool(bracket == "[")
        return False

    def is_in_code(self, offset: int) -> bool:
        """Return whether `offset` is in a code block or span, an HTML comment, or a `<pre>` or `<script>` block."""
        return self.is_in_code_block(offset) or _find_span_around(self._code_spans, offset) is not None

    def is_in_code_block(self, offset: int) -> bool:
        return _find_span_around(self._code_blocks, offset) is not None

    def find_code_language(self, offset: int) -> str:
        """Return the language that the fence around `offset` names, in lower case, or an empty string."""
        block = _find_span_around(self._code_blocks, offset)
        fence = block and re.compile(r"[ \t]*+[`~]{3,}+ *+(\w+)").match(self.text, block[0], offset)
        return fence[1].lower() if fence else ""

    @cached_property
    def sections(self) -> list[Section]:
        sections = []
        next_start = dict.fromkeys(range(1, 7), len(self.text))
        line, counted_from = self.find_line_number(len(self.text)), len(self.text)
        headings = [block for block in self._blocks if block.level]
        anchors = list_anchors(heading.title.strip() for heading in headings)
        for heading, anchor in zip(reversed(headings), reversed(anchors), strict=True):
            level, start = heading.level, heading.start
            line, counted_from = line - self.text.count("\n", start, counted_from), start
            sections.append(Section(heading.title.strip(), anchor, level, line, start, heading.end, next_start[level]))
            next_start |= dict.fromkeys(range(level, 7), start)
        return sections[::-1]

    @cached_property
    def _blocks(self) -> list[_MarkdownBlock]:
        try:
            return list(_parse_blocks(self.text, self.start))
        except TooCostlyError:
            return list(islice(_find_blocks_by_pattern(self.text, self.start), _MOST_MATCHES))

    @cached_property
    def _code_blocks(self) -> list[tuple[int, int]]:
        return [(block.start, block.end) for block in self._blocks if block.kind is _BlockKind.CODE]

    @cached_property
    def _code_spans(self) -> list[tuple[int, int]]:
        return list(islice(self._find_code_spans(), _MOST_MATCHES))

    def _find_code_spans(self) -> Iterator[tuple[int, int]]:
        for block in self._blocks:
            if block.kind is _BlockKind.RAW_HTML:
                yield block.start, block.end
            elif block.kind is _BlockKind.TEXT:
                yield from _find_code_and_comments(self.text, block.start, block.end)


def parse_block_tokens(text: str, *, for_merge: bool = False) -> list["Token"]:
    """Parse a text's blocks, but not what is inside their lines, and return the tokens. Raises `TooCostlyError`."""
    return parse_within_limits(_make_block_parser(for_merge), text)


def parse_within_limits(parser: "MarkdownIt", text: str) -> list["Token"]:
    """Parse a text, or raise `TooCostlyError`. `count_steps` must have been called on the parser."""
    if len(text) > _MOST_PARSED_CHARS or text.count("\n") > _MOST_PARSER_STEPS:
        raise TooCostlyError
    # The parser takes a lone CR for a line end, which would put its line numbers out of step with ours.
    source = text.replace("\r\n", "\n").replace("\r", " ")
    return parser.parse(source, {"steps": min(_MOST_PARSER_STEPS, 100 + 2 * len(text))})


def _parse_blocks(text: str, start: int) -> Iterator[_MarkdownBlock]:
    tokens = parse_block_tokens(text[start:])
    line_starts = list(accumulate(map(len, split_lines(text[start:])), initial=start))
    for index, token in enumerate(tokens):
        if token.map:
            span = line_starts[token.map[0]], line_starts[min(token.map[1], len(line_starts) - 1)]
            if token.type == "heading_open" and token.level == 0:
                yield _MarkdownBlock(_BlockKind.TEXT, *span, int(token.tag[1]), tokens[index + 1].content)
            elif (kind := _classify_token(token)) and not _is_section_title(tokens, index):
                yield _MarkdownBlock(kind, *span)


def _is_section_title(tokens: list["Token"], index: int) -> bool:
    return tokens[index - 1].type == "heading_open" and tokens[index - 1].level == 0


def _classify_token(token: "Token") -> _BlockKind | None:
    if token.type in ("fence", "code_block"):
        return _BlockKind.CODE
    if token.type == "html_block" and re.match(r"\s*<(!--|(pre|script)(?![\w-]))", token.content):
        return _BlockKind.RAW_HTML
    return _BlockKind.TEXT if token.type in ("inline", "html_block") else None


def _find_blocks_by_pattern(text: str, start: int) -> Iterator[_MarkdownBlock]:
    for match in re.compile(_PLAIN_BLOCK).finditer(text, start):
        kind = _BlockKind.CODE if match["fence"] else _BlockKind.TEXT
        yield _MarkdownBlock(kind, *match.span(), len(match["level"] or ""), match["title"] or "")


def _find_code_and_comments(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each code span and HTML comment.

    The closing marks are looked up first, so that many marks that are never closed don't each cost a search to the end.
    """
    last_run = {len(run[0]): run.start() for run in re.compile(_BACKTICKS).finditer(text, start, end)}
    comment_end = 0
    while mark := re.compile(_SPAN_MARK).search(text, start, end):
        start = mark.end()
        if mark[0] == "<!--":
            if 0 <= comment_end < start:
                comment_end = text.find("-->", start, end)
            if start <= comment_end <= start + _LONGEST_COMMENT:
                start = comment_end + len("-->")
                yield mark.start(), start
        elif last_run[len(mark[0])] > mark.start() and not text.endswith("\\", 0, mark.start()):
            start = next(run.end() for run in re.compile(_BACKTICKS).finditer(text, start, end) if run[0] == mark[0])
            yield mark.start(), start


def simplify_title(title: str) -> str:
    """Return a heading in lower case and without punctuation, to compare it with a heading that somebody typed."""
    return " ".join(re.findall(r"\w+", title.replace("_", " ").casefold()))


def strip_links(title: str) -> str:
    """Return a heading with each of its links and images replaced by the link's text."""
    return re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", title)


def make_anchor(title: str) -> str:
    """Return the anchor, without its `#`, that GitHub gives a heading with this plain text."""
    # GitHub keeps combining marks, such as Hindi's vowel signs and the selector that follows some emoji.
    kept = re.sub(r"[^\w -]", lambda match: match[0] if unicodedata.category(match[0])[0] == "M" else "", title.lower())
    return kept.replace(" ", "-")


class PageAnchors:
    """Gives the headings of one page their anchors, in order. `taken` has the anchors that are in use so far."""

    def __init__(self) -> None:
        self.taken: set[str] = set()
        self._repeats = Counter[str]()

    def claim(self, wanted: str) -> str:
        """Return the next heading's anchor. If `wanted` is taken, a number such as `-1` is added, as on GitHub."""
        anchor = wanted
        while anchor in self.taken:
            self._repeats[wanted] += 1
            anchor = f"{wanted}-{self._repeats[wanted]}"
        self.taken.add(anchor)
        return anchor


def list_anchors(titles: Iterable[str]) -> list[str]:
    """Return the anchors of a Markdown page that has these headings, in order."""
    anchors = PageAnchors()
    return [anchors.claim(make_anchor(strip_links(title))) for title in titles]


def _find_span_around(spans: list[tuple[int, int]], offset: int) -> tuple[int, int] | None:
    index = bisect_right(spans, offset, key=lambda span: span[0])
    return spans[index - 1] if index > 0 and offset < spans[index - 1][1] else None


@cache
def _make_block_parser(for_merge: bool) -> "MarkdownIt":
    """Return a Markdown parser that finds blocks, such as paragraphs and lists, but doesn't parse the text in them.

    With `for_merge`, tables are parsed too, and an opening XML tag is a block of its own only if a code fence is on the
    very next line. So a fence that one side of a merge adds further down doesn't change how the text above is split.
    """
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").disable(["inline", "text_join"])
    count_steps(parser)
    rule = partial(_read_lone_tag, reach=1 if for_merge else _MOST_LINES_ABOVE_FENCE)
    parser.block.ruler.before("html_block", "lone_tag", rule, {"alt": ["paragraph", "reference", "blockquote"]})
    if for_merge:
        parser.enable("table")
    return parser


def _read_lone_tag(state: "StateBlock", line: int, end_line: int, silent: bool, *, reach: int) -> bool:
    """Make a block of its own from a line that holds only an XML tag. This is a rule for the Markdown parser.

    It applies to a closing tag, which CommonMark would join to the list above it. It also applies to a tag with a code
    fence in the next `reach` lines and no blank line between, where CommonMark would not see the fence. It never
    applies above an indented line, since that line would then count as code and go unchecked.
    """
    text = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
    tag = re.fullmatch(_LONE_TAG, text) if text.startswith("<") and not state.is_code_block(line) else None
    if tag is None or _is_html_tag(tag[1].lower()):
        return False
    below = (state.src[state.bMarks[each] : state.eMarks[each]].lstrip() for each in range(line + 1, end_line))
    paragraph = islice(takewhile(bool, below), reach)
    is_above_fence = any(each.startswith(("```", "~~~")) for each in paragraph)
    if state.is_code_block(line + 1) or not (is_above_fence or text.startswith("</")):
        return False
    if not silent:
        token = state.push("html_block", "", 0)
        token.map, state.line = [line, line + 1], line + 1
    return True


def _is_html_tag(name: str) -> bool:
    """Return whether a tag has a meaning of its own in Markdown's HTML, as `div` and `img` do and `example` doesn't."""
    from markdown_it.common.html_blocks import block_names

    return name in block_names or name in ("a", "img", "picture", "pre", "script", "style", "textarea")


def count_steps(parser: "MarkdownIt") -> None:
    """Make a parser count its steps, so that `parse_within_limits` can stop it."""
    parser.block.ruler.before("table", "steps", _count_step, {"alt": ["paragraph", "reference", "blockquote", "list"]})


def _count_step(state: "StateBlock", line: int, end_line: int, silent: bool) -> bool:
    """Count one step of the Markdown parser, so that it can be stopped on texts that take quadratic time.

    This is registered as a parser rule that never matches.
    """
    state.env["steps"] -= 1
    # A table's short rows are filled up with empty cells, so a small text can make very many tokens.
    if state.env["steps"] < 0 or len(state.tokens) > _MOST_TOKENS:
        raise TooCostlyError
    return False
