"""Turning code into HTML with syntax colours."""

import posixpath
import re
from functools import cache
from html import escape
from itertools import groupby

from markupsafe import Markup
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from skillkit.base import limits

# Lexers are slow, and some are quadratic in a line's length. Code beyond these limits is shown without colours.
_MOST_HIGHLIGHTED_CHARS = 64 * limits.KIB
_LONGEST_HIGHLIGHTED_LINE = 2_000
_MOST_NUMBERED_LINES = 50_000

# Each of Pygments's lexers that is used, with the other fence languages and file extensions that mean it.
_LANGUAGES = {
    "bash": "sh shell zsh bats",
    "batch": "bat cmd",
    "c": "h",
    "cmake": "",
    "cpp": "c++ cc hpp",
    "csharp": "c# cs",
    "css": "scss",
    "dart": "",
    "diff": "patch",
    "docker": "dockerfile",
    "go": "golang",
    "graphql": "gql",
    "groovy": "gradle",
    "html": "htm",
    "ini": "cfg editorconfig properties",
    "java": "",
    "javascript": "js jsx mjs cjs node",
    "json": "jsonc jsonl ipynb",
    "kotlin": "kt kts",
    "make": "makefile mk",
    "php": "",
    "powershell": "ps1 psm1 pwsh",
    "protobuf": "proto",
    "python": "py",
    "ruby": "rb",
    "rust": "rs",
    "sql": "",
    "swift": "",
    "terraform": "tf hcl",
    "toml": "",
    "typescript": "ts tsx mts",
    "xml": "svg xsd xaml plist csproj",
    "yaml": "yml",
}
_LEXER_NAMES = {alias: name for name, aliases in _LANGUAGES.items() for alias in (name, *aliases.split())}
# The classes in theme/site.css. The first kind of token that fits decides.
_CLASSES = (
    (token.Comment, "c"),
    (token.Keyword, "k"),
    (token.String, "s"),
    (token.Generic.Inserted, "s"),
    (token.Generic.Deleted, "k"),
    (token.Number, "n"),
    (token.Name.Variable, "n"),
    (token.Name.Function, "f"),
    (token.Name.Class, "f"),
    (token.Name.Tag, "f"),
)


def guess_language(path: str, text: str) -> str:
    """Return the file's language, judged by its extension, its name or its `#!` line."""
    extension = posixpath.basename(path).rpartition(".")[2].lower()
    interpreter = re.match(r"#! ?\S*/(?:env +)?([a-z]+)", text)
    return interpreter[1] if interpreter and extension not in _LEXER_NAMES else extension


def highlight(text: str, language: str) -> Markup:
    return Markup("".join(_wrap_in_span(css_class, piece) for css_class, piece in _split_by_colour(text, language)))


def highlight_with_line_ids(text: str, language: str) -> Markup:
    """Return highlighted code in which each line has an id to link to, such as `L12`. A huge text gets no ids."""
    if text.count("\n") > _MOST_NUMBERED_LINES:
        return highlight(text, language)
    spans = (
        "\n".join(_wrap_in_span(css_class, part) for part in piece.split("\n"))
        for css_class, piece in _split_by_colour(text, language)
    )
    lines = "".join(spans).removesuffix("\n").split("\n")
    return Markup("".join(f'<span id="L{number}">{line}\n</span>' for number, line in enumerate(lines, 1)))


def _wrap_in_span(css_class: str, text: str) -> str:
    escaped = escape(text, quote=False)
    return f'<span class="{css_class}">{escaped}</span>' if css_class and text else escaped


def _split_by_colour(text: str, language: str) -> list[tuple[str, str]]:
    """Split the text into pieces, and return pairs of a CSS class and a piece. Plain text has the class `""`."""
    plain = [("", text)]
    name = _LEXER_NAMES.get(language.lower())
    if not name or len(text) > _MOST_HIGHLIGHTED_CHARS or max(map(len, text.split("\n"))) > _LONGEST_HIGHLIGHTED_LINE:
        return plain
    runs = groupby(_load_lexer(name).get_tokens_unprocessed(text), key=lambda each: _choose_css_class(each[1]))
    pieces = [(css_class, "".join(value for _, _, value in run)) for css_class, run in runs]
    # A lexer may drop what it doesn't expect, and a reviewer must see all of it.
    return pieces if "".join(piece for _, piece in pieces) == text else plain


@cache
def _load_lexer(name: str) -> Lexer:
    return get_lexer_by_name(name)


@cache
def _choose_css_class(kind: token._TokenType) -> str:
    lineage = kind.split()  # The kind, and the more general ones that it belongs to.
    return next((css_class for parent, css_class in _CLASSES if parent in lineage), "")
