"""The catalogue's pages. A skill's text stays text: nothing of it is ever served as HTML, script or image."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from urllib.parse import quote, unquote

import jinja2
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from skillkit.base import limits
from skillkit.base.progress import track
from skillkit.base.spool import Spool
from skillkit.base.tree import Extent, File, Tree
from skillkit.formats.archive import SUFFIX
from skillkit.formats.index import INDEX_PATH, Entry
from skillkit.lint.subject import text_of
from skillkit.publish.pack import file_stem
from skillkit.skill.cost import cost_of, estimate_tokens
from skillkit.skill.document import SKILL_MD, read_document
from skillkit.skill.markdown import anchor

DOWNLOADS = "downloads"

_THEME = Path(__file__).with_name("theme")
_OUR_MARKS = (b'<meta name="generator" content="skillkit">', b"skillkit's catalogue.")
_PREVIEW_BYTES = 64 * limits.KIB
_PREVIEW_BYTES_PER_PAGE = 512 * limits.KIB


@dataclass(frozen=True)
class Options:
    title: str
    url: str | None = None


def download_path(entry: Entry) -> str:
    """The latest version in the layout that hosted uploads want."""
    return f"{DOWNLOADS}/{entry.name}/{file_stem(entry.name, entry.latest.version)}{SUFFIX}"


def pages(skills: Sequence[tuple[Entry, Tree]], options: Options, folder: Path, spool: Spool) -> dict[str, File]:
    # An index.html that skillkit didn't write is kept, and the catalogue's page gets another name.
    home = "catalogue.html" if is_foreign(folder / "index.html") else "index.html"
    common = {"site": options, "home": home, "names": {entry.name for entry, _ in skills}}
    ordered = sorted((entry for entry, _ in skills), key=lambda entry: (not entry.category, entry.category, entry.name))
    categories = [(category, list(group)) for category, group in groupby(ordered, key=lambda entry: entry.category)]
    files = {home: _page("index.html", spool, root="", categories=categories, total=len(skills), **common)}
    for entry, tree in track(skills, "Building pages"):
        document = read_document(tree)
        files[f"skills/{entry.name}/index.html"] = _page(
            "skill.html",
            spool,
            root="../../",
            entry=entry,
            owner=document.value("metadata.owner") or document.value("metadata.author"),
            licence=document.value("license"),
            instructions=_instructions(document.body, tree),
            cost=cost_of(document, tree),
            files=list(_previews(tree)),
            download=download_path(entry),
            archives=posixpath.dirname(INDEX_PATH),
            **common,
        )
    files["skillkit/site.css"] = File.of((_THEME / "base.css").read_bytes() + (_THEME / "site.css").read_bytes())
    files["skillkit/site.js"] = File.of((_THEME / "site.js").read_bytes())
    if not (folder / ".nojekyll").exists():
        files[".nojekyll"] = File.of(b"")  # Without it, GitHub Pages doesn't serve `.well-known/`.
    return files


def drop_page(folder: Path, name: str) -> None:
    if not is_foreign(page := folder / f"skills/{name}/index.html"):
        page.unlink(missing_ok=True)


def is_foreign(file: Path) -> bool:
    """Whether a page, style sheet or script is there that skillkit didn't write."""
    head = b"".join(Extent(str(file)).chunks(2048)) if file.is_file() else None
    return head is not None and not any(mark in head for mark in _OUR_MARKS)


def _page(name: str, spool: Spool, **context: object) -> File:
    return spool.from_chunks([_environment().get_template(name).render(context).encode()])


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_THEME),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"size": limits.format_size, "tokens": estimate_tokens, "number": "{:,}".format}
    return environment


def _previews(tree: Tree) -> Iterable[tuple[str, File, str]]:
    room = _PREVIEW_BYTES_PER_PAGE
    for path, file in tree.items():
        text = text_of(file) if file.size <= min(room, _PREVIEW_BYTES) else ""
        room -= len(text)
        yield path, file, text


@cache
def _markdown() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _instructions(body: str, files: Collection[str]) -> Markup:
    markdown = _markdown()
    tokens = markdown.parse(body)
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"  # The page's own title is the only h1.
        if token.type == "heading_open" and following:
            token.attrSet("id", "s-" + anchor(following.content))
        if token.type in ("th_open", "td_open"):
            token.attrs.pop("style", None)  # The content security policy would block it.
        if token.children:
            token.children = [_sanitised(child, files) for child in token.children]
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))


def _sanitised(token: Token, files: Collection[str]) -> Token:
    """Replace an image with its description, and keep only links to the web or to a place on the page."""
    if token.type == "image":
        return Token("text", "", 0, content=f"[image: {token.content or token.attrGet('src')}]")
    if token.type == "link_open":
        target = str(token.attrs.pop("href", ""))
        path = posixpath.normpath(unquote(target.partition("#")[0]))
        if re.match(r"(?i)https?://|mailto:", target):
            token.attrs |= {"href": target, "rel": "noopener noreferrer nofollow"}
        elif target.startswith("#"):
            token.attrs["href"] = "#s-" + target[1:]
        elif path in files and path != SKILL_MD:
            token.attrs["href"] = "#f-" + quote(path)
    return token
