"""The links, headings and code in a Markdown text, with their positions.

Parsing Markdown costs far more than every other check together. So patterns find the candidates, and the parser
is asked only when it matters whether one of them is inside code.
"""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from skillkit.base import paths
from skillkit.base.text import line_at, split_lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_INLINE_LINK = re.compile(
    r"\]\(\s*+(?:<([^<>\n]*+)>|((?:[^\s()]++|\([^\s()]*+\))++))\s*+(?:\"[^\"\n]*+\"|'[^'\n]*+')?\s*+\)"
)
_DEFINITION = re.compile(r"(?m)^ {0,3}\[(?!\^)[^\]\n]++\]:[ \t]*+(?:<([^<>\n]*+)>|(\S++))[ \t]*+(?:[\"'(].*)?\r?$")
_HTML_LINK = re.compile(r"<(?:a|img)\s[^<>]{0,500}?\b(?:href|src)=(?:\"([^\"\n]*+)\"|'([^'\n]*+)')")
_CODE_SPAN = re.compile(r"(?<![`\\])(`++)(?:[^`]++|(?!\1(?!`))`++)*+\1(?!`)|<!--.{0,5000}?-->", re.DOTALL)
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:|//|#|www\.|$")
_VARIABLE = re.compile(r"[{}$<>*|]|%\w+%|\.\.\.|…")
_ABSOLUTE = re.compile(r"[/\\]|~[/\\]|[A-Za-z]:[/\\]|file:")


@dataclass(frozen=True, slots=True)
class Link:
    """A link to a file. `start` and `end` span its path as written, without any `#fragment`."""

    start: int
    end: int
    written: str

    @property
    def path(self) -> str:
        return unquote(re.sub(r"\\([_()\[\]*-])", r"\1", self.written))

    @property
    def is_absolute(self) -> bool:
        return _ABSOLUTE.match(self.written) is not None

    def target(self, folder: str) -> str:
        """Where the link leads from a file in `folder`."""
        return posixpath.normpath(posixpath.join(folder, self.path))

    def redirected(self, target: str, folder: str) -> tuple[int, int, str]:
        """The edit that makes the link lead to `target` from a file in `folder`."""
        path = paths.between(folder, target) + ("/" if self.written.endswith("/") else "")
        return self.start, self.end, re.sub(r"[ ()%#?]", lambda unsafe: quote(unsafe[0]), path)


@dataclass(frozen=True, slots=True)
class Section:
    """A heading and all below it, up to the next heading of its level or above."""

    title: str
    level: int
    line: int
    start: int
    content_start: int
    end: int


class Markdown:
    """A Markdown text from `start` on, which is where a SKILL.md's frontmatter ends."""

    def __init__(self, text: str, start: int = 0) -> None:
        self.text = text
        self.start = start

    def line_at(self, offset: int) -> int:
        return line_at(self.text, offset)

    @cached_property
    def links(self) -> list[Link]:
        """What looks like a link to a file, in code too. URLs and paths with variables are not."""
        found = []
        for pattern, clues in ((_INLINE_LINK, ("](",)), (_DEFINITION, ("]:",)), (_HTML_LINK, ("href=", "src="))):
            for match in pattern.finditer(self.text, self.start) if any(c in self.text for c in clues) else ():
                group = 1 if match[1] is not None else 2
                written = match[group]
                if (written.startswith("file:") or not _ELSEWHERE.match(written)) and not _VARIABLE.search(written):
                    path = written.partition("#")[0].partition("?")[0]
                    found += [Link(match.start(group), match.start(group) + len(path), path)] if path else []
        return sorted(found, key=lambda link: link.start)

    def is_prose_link(self, link: Link) -> bool:
        """Whether a candidate really renders as a link: not in code, and not escaped."""
        if self.in_code(link.start):
            return False
        before = self.text[max(link.start - 2000, 0) : link.start].rstrip("< \n")
        if not before.endswith("]("):
            return True
        depth = 0
        for bracket in reversed(re.findall(r"\\.|[\[\]]|\n\s*\n", before[:-1])):
            depth += {"]": 1, "[": -1}.get(bracket, 0)
            if depth <= 0 or bracket.isspace():
                return bool(bracket == "[")
        return False

    def in_code(self, offset: int) -> bool:
        """Whether `offset` is in a code block, a code span or an HTML comment."""
        return _covers(self._code_blocks, offset) or _covers(self._code_spans, offset)

    def in_code_block(self, offset: int) -> bool:
        return _covers(self._code_blocks, offset)

    @cached_property
    def sections(self) -> list[Section]:
        headings = [
            (int(token.tag[1]), self._tokens[index + 1].content, *self._span(token))
            for index, token in enumerate(self._tokens)
            if token.type == "heading_open" and token.level == 0
        ]
        sections = []
        next_start = dict.fromkeys(range(1, 7), len(self.text))
        for level, title, start, content_start in reversed(headings):
            line = self._first_line + bisect_right(self._line_starts, start) - 1
            sections.append(Section(title.strip(), level, line, start, content_start, next_start[level]))
            next_start |= dict.fromkeys(range(level, 7), start)
        return sections[::-1]

    @cached_property
    def _tokens(self) -> list["Token"]:
        # The parser takes a lone CR for a line end, which would put its line numbers out of step with ours.
        return _block_parser().parse(self.text[self.start :].replace("\r\n", "\n").replace("\r", " "))

    @cached_property
    def _first_line(self) -> int:
        return self.line_at(self.start)

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate(map(len, split_lines(self.text[self.start :])), initial=self.start))

    def _span(self, token: "Token") -> tuple[int, int]:
        first, last = token.map or (0, 0)
        return self._line_starts[first], self._line_starts[min(last, len(self._line_starts) - 1)]

    @cached_property
    def _code_blocks(self) -> list[tuple[int, int]]:
        return [self._span(token) for token in self._tokens if token.type in ("fence", "code_block")]

    @cached_property
    def _code_spans(self) -> list[tuple[int, int]]:
        return list(self._find_code_spans())

    def _find_code_spans(self) -> Iterator[tuple[int, int]]:
        for token in self._tokens:
            if token.type == "html_block" and token.content.lstrip().startswith(("<!--", "<pre", "<script")):
                yield self._span(token)
            elif token.type in ("inline", "html_block") and token.map:
                yield from (match.span() for match in _CODE_SPAN.finditer(self.text, *self._span(token)))


def plain_title(title: str) -> str:
    """A heading reduced to its words, for comparing it with one that somebody typed."""
    return " ".join(re.findall(r"\w+", title.replace("_", " ").casefold()))


def anchor(title: str) -> str:
    """The `#fragment` that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _covers(spans: list[tuple[int, int]], offset: int) -> bool:
    index = bisect_right(spans, offset, key=lambda span: span[0])
    return index > 0 and offset < spans[index - 1][1]


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join"])
