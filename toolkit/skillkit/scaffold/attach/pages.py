"""Turning documentation into a skill's references: choosing pages, converting them, and making their links work."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.progress import track
from skillkit.base.text import UndecodableError, collapse_to_line, decode, splice
from skillkit.base.tree import File
from skillkit.scaffold.attach.source import MOST_PAGE_BYTES, SingleFile, SourceFolder, make_path_filter
from skillkit.skill.document import SKILL_MD, parse_document
from skillkit.skill.markdown import Link, Markdown, strip_links

_HTML = (".html", ".htm", ".xhtml")
_MARKDOWN = (".md", ".markdown", ".mdx")
_PLAIN_TEXT = (".txt", ".rst", ".adoc")
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
# What Sphinx adds to a site besides its pages. `--include` can still choose these.
_SITE_MACHINERY = ("_sources/", "_static/", "genindex*.html", "search.html")

_HTML_DOCUMENT = re.compile(r"(?is)\s*(<\?xml.*?>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body)[\s>]")
_FRONTMATTER = re.compile(r"(?s)---\n.*?\n---\n")
_FRAGMENT = re.compile(r"(?:\?[^\s#)>\"']*)?(?:#([^\s)>\"']*))?")
_END_OF_INLINE_LINK = re.compile(r"""(?:[^\s()]|\([^\s()]*\))*\s*(?:"[^"\n]*"|'[^'\n]*')?\s*\)""")
_DEFINED_LABEL = r"(?m)^ {0,3}\[([^][\n]+)\]:"
_REFERENCE = r"(?<![\w\\])!?\[(?P<text>(?>[^][]|\[[^][]*+\])*+)\]\[(?P<label>[^][]*+)\]"
_LONGEST_LABEL = 2000
_LONGEST_TITLE = 120


class Page(NamedTuple):
    """The text of one page of documentation, before its links are rewritten.

    `anchors` maps the ids of an HTML page to Markdown's anchors, and is None for a page that was not converted.
    """

    text: str
    is_markdown: bool
    anchors: Mapping[str, str] | None = None

    def find_title(self) -> str | None:
        """Return the title in the page's frontmatter, or else its first heading."""
        front = _FRONTMATTER.match(self.text)
        if front and (title := parse_document(File.from_bytes(front[0].encode())).get_text("title")):
            return collapse_to_line(title, _LONGEST_TITLE)
        start = front.end() if front else 0
        sections = Markdown(self.text[start : start + 4000]).sections if self.is_markdown else []
        title = strip_links(sections[0].title) if sections else ""
        return collapse_to_line(title, _LONGEST_TITLE) or None


@dataclass
class Documentation:
    """The files to put into a skill.

    `entry` is the file or folder that SKILL.md points to. For each path in the skill, `files` has the content and
    `source_paths` has the path in the source. `left_out` gives the reason for each path in the source that was not
    taken, and `unreadable` lists those that could not be converted. `unlinked` counts the links that became plain text.
    """

    entry: str
    title: str
    files: dict[str, File] = field(default_factory=dict)
    source_paths: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    unreadable: Collection[str] = ()
    unlinked: int = 0


def is_html(name: str, file: File) -> bool:
    """Return whether a file is HTML, going by its suffix or its first bytes. A web page's name often has no suffix."""
    return _get_suffix(name) in _HTML or bool(_HTML_DOCUMENT.match(file.read_head(2000).decode("utf-8-sig", "replace")))


def read_page(name: str, file: File, shown: str) -> Page:
    """Return a file's text with LF line ends, converted to Markdown if it is HTML. Raises if it is not text."""
    data = file.read()
    if is_html(name, file):
        from skillkit.scaffold.html_page import convert_html

        converted = convert_html(data, shown)
        return Page(converted.text, is_markdown=True, anchors=converted.anchors)
    not_text = SkillkitError(
        f"{shown} is not text", "to copy the file unchanged, attach it under assets/", code=ErrorCode.BAD_FILE
    )
    try:
        text = decode(data)[0]
    except UndecodableError as error:
        if file.is_binary or data.startswith(b"%PDF"):
            raise not_text from None
        raise SkillkitError(f"{shown}:{error.line}: {error}", error.hint, code=ErrorCode.BAD_FILE) from None
    if "\0" in text or text.startswith("%PDF"):
        raise not_text
    if not text.strip():
        raise SkillkitError(f"{shown} has no text", "name another file", code=ErrorCode.BAD_FILE)
    return Page(re.sub(r"\r\n?", "\n", text), is_markdown=_is_markdown(name, file))


def _is_markdown(name: str, file: File) -> bool:
    """Return whether a file is Markdown.

    A file without a suffix counts as Markdown, unless it starts with `#!` or has a name such as Dockerfile or Makefile.
    """
    is_code = file.has_shebang or re.fullmatch(r"[A-Z]\w+file", posixpath.basename(name)) is not None
    return _get_suffix(name) in _MARKDOWN or not (_get_suffix(name) or is_code)


def choose_page_path(path: str, single: SingleFile) -> str:
    """Return `path` with the suffix that the imported file needs, since the user may give only a name."""
    suffix = _get_suffix(single.name)
    if _get_suffix(path) in (*_MARKDOWN, *_PLAIN_TEXT):
        return path
    if _is_markdown(single.name, single.file) or is_html(single.name, single.file):
        return (posixpath.splitext(path)[0] if _get_suffix(path) in _HTML else path) + ".md"
    return path if _get_suffix(path) == suffix else path + suffix


def import_page(single: SingleFile, path: str, shown: str) -> Documentation:
    """Import one file or web page.

    A web page's links still point to its website afterwards. A local file's links to other files become plain text.
    """
    page = read_page(single.name, single.file, shown)
    documentation = Documentation(path, page.find_title() or _get_stem(path), source_paths={path: single.name})
    text = page.text
    if page.is_markdown or _get_suffix(path) in _MARKDOWN:
        markdown = Markdown(text)
        links = [link for link in markdown.links if markdown.is_prose_link(link)]
        if url := single.url:
            text = splice(text, [(link.start, link.end, _make_absolute(url, link)) for link in links])
        else:
            text = _unlink_references(text, splice(text, [edit for link in links for edit in _unlink(text, link)]))
            documentation.unlinked = len(links)
    documentation.files[path] = File.from_bytes(text.encode())
    return documentation


def _make_absolute(page_url: str, link: Link) -> str:
    try:
        return re.sub(r"[ ()]", lambda unsafe: quote(unsafe[0]), urljoin(page_url, link.written))
    except ValueError:
        return link.written


def import_folder(
    folder: SourceFolder, path: str, include: Sequence[str], exclude: Sequence[str], index: str | None = None
) -> Documentation:
    """Import a folder's pages, and the images that they show, to `path`.

    `index` is the path of the index page that an earlier import wrote, if any.
    """
    is_chosen = make_path_filter(include, exclude)
    left_out = {source_path: reason for source_path, reason in folder.left_out.items() if is_chosen(source_path)}
    chosen = _choose_pages([source_path for source_path in folder.paths if is_chosen(source_path)], include, left_out)
    folder.require_within_limits(chosen, MOST_PAGE_BYTES)

    pages: dict[str, Page] = {}
    unreadable = set()
    for source_path, file in folder.read_without_keys(track(chosen, "Converting pages"), left_out):
        try:
            pages[source_path] = read_page(source_path, file, source_path)
        except SkillkitError as error:
            unreadable.add(source_path)
            left_out[source_path] = re.sub(r"^:(\d+):", r"line \1:", error.message.removeprefix(source_path)).strip()
    if not pages:
        raise _make_no_pages_error(folder, left_out, include, exclude)

    # An image comes along if a page shows it, whatever `--include` says.
    is_allowed = make_path_filter((), exclude)
    images = [
        source_path for source_path in folder.paths if _get_suffix(source_path) in _IMAGES and is_allowed(source_path)
    ]
    linker = _Linker(path, pages, images, index)
    documentation = Documentation(linker.index, posixpath.basename(path), left_out=left_out, unreadable=unreadable)
    for source_path, page in track(pages.items(), "Linking pages"):
        text = linker.rewrite_links(source_path) if page.is_markdown else page.text
        documentation.files[linker.places[source_path]] = File.from_bytes(text.encode())
    folder.require_within_limits([*pages, *linker.shown_images], MOST_PAGE_BYTES)
    copied_images = dict(folder.read_without_keys(linker.shown_images, left_out))
    for source_path, image in copied_images.items():
        documentation.files[linker.places[source_path]] = image.with_executable(False)
        left_out.pop(source_path, None)
    documentation.source_paths = {linker.places[source_path]: source_path for source_path in (*pages, *copied_images)}
    documentation.files[linker.index] = File.from_bytes(_write_index(path, pages, linker.places).encode())
    documentation.unlinked = linker.unlinked
    return documentation


def _choose_pages(source_paths: Sequence[str], include: Sequence[str], left_out: dict[str, str]) -> list[str]:
    """Return the files that are pages, and add the others to `left_out`."""
    is_content = make_path_filter((), _SITE_MACHINERY)
    # A site's supporting files are taken only if a pattern names them, as `_sources/` does and `*.html` doesn't.
    wants_machinery = any(not is_content(pattern) or not is_content(pattern + "/") for pattern in include)
    rendered = {
        posixpath.splitext(source_path)[0]
        for source_path in source_paths
        if _get_suffix(source_path) in (*_HTML, *_MARKDOWN)
    }
    pages = []
    for source_path in source_paths:
        if not (wants_machinery or is_content(source_path)):
            left_out[source_path] = "a website's supporting file, not documentation"
        elif _get_suffix(source_path) not in (*_HTML, *_MARKDOWN, *_PLAIN_TEXT):
            left_out[source_path] = "not HTML, Markdown or plain text"
        elif _get_suffix(source_path) in _PLAIN_TEXT and posixpath.splitext(source_path)[0] in rendered:
            left_out[source_path] = "a plain-text duplicate of an imported page"
        else:
            pages.append(source_path)
    return pages


def _make_no_pages_error(
    folder: SourceFolder, left_out: Mapping[str, str], include: Sequence[str], exclude: Sequence[str]
) -> SkillkitError:
    examples = "".join(f"; {source_path}: {reason}" for source_path, reason in list(left_out.items())[:3])
    options = {"--include": include, "--exclude": exclude}
    used = " ".join(f"{flag} '{each}'" for flag, patterns in options.items() for each in patterns if each)
    hint = f"check {used}; write patterns as paths from that folder" if used else "name a folder of documentation"
    return SkillkitError(f"{folder.source} has no page to import{examples}", hint, code=ErrorCode.NOT_FOUND)


class _Linker:
    """Chooses each page's and image's path in the skill, and rewrites the links between them."""

    def __init__(self, path: str, pages: Mapping[str, Page], images: Sequence[str], index: str | None) -> None:
        self.shown_images: dict[str, None] = {}
        self.unlinked = 0
        self._pages = pages
        self._taken = {paths.fold_name(index)} if index else set()
        # Files that keep their names get their paths first, so `a.md` keeps its name and `a.html` becomes `a-2.md`.
        ordered = sorted([*pages, *images], key=lambda source_path: source_path != self._rename(source_path))
        self.places = {source_path: self._claim(f"{path}/{self._rename(source_path)}") for source_path in ordered}
        has_own_index = paths.fold_name(f"{path}/index.md") in self._taken
        self.index = index or self._claim(f"{path}/{'all-pages' if has_own_index else 'index'}.md")

    def _rename(self, source_path: str) -> str:
        stem, suffix = posixpath.splitext(source_path)
        name = f"{stem}.md" if suffix.lower() in _HTML else source_path
        # Some agents would load a page named SKILL.md as a skill of its own.
        return f"{stem}-page.md" if paths.is_same_name(posixpath.basename(name), SKILL_MD) else name

    def _claim(self, wanted: str) -> str:
        """Reserve and return the path `wanted`, with a number added if it is taken. Letter case is ignored."""
        (stem, suffix), place, number = posixpath.splitext(wanted), wanted, 1
        while paths.fold_name(place) in self._taken:
            number += 1
            place = f"{stem}-{number}{suffix}"
        self._taken.add(paths.fold_name(place))
        return place

    def rewrite_links(self, source_path: str) -> str:
        """Return a page's text, with each link leading to the imported file, or made plain text if there is none.

        Links to URLs are left as they are.
        """
        markdown, replacements = Markdown(self._pages[source_path].text), list[tuple[int, int, str]]()
        here = posixpath.dirname(self.places[source_path])
        for link in markdown.links:
            target = self._find_target(link, posixpath.dirname(source_path))
            is_right_already = target is not None and link.resolve_target(here) == self.places[target]
            if (is_right_already and target in self._pages) or not markdown.is_prose_link(link):
                continue
            if target is None:
                replacements += _unlink(markdown.text, link)
                self.unlinked += 1
                continue
            if target not in self._pages:
                self.shown_images[target] = None
            if not is_right_already:
                replacements.append(self._redirect(markdown.text, link, target, here))
        return _unlink_references(markdown.text, splice(markdown.text, replacements))

    def _find_target(self, link: Link, folder: str) -> str | None:
        """Return the page or image that a link points to.

        A link may leave out the file's suffix, or name a folder to mean its index page.
        """
        # A link that starts with a slash starts at the site's root, and the imported folder may lie below that root.
        # So such a link is also tried without its first folder, and without its first two.
        parts = link.path.replace("\\", "/").split("/")
        written = ["/".join(parts[start:]) for start in range(1, len(parts))] if not parts[0] else []
        for target in map(posixpath.normpath, written[:3] or [posixpath.join(folder, *parts)]):
            stem = posixpath.splitext(target)[0] if _get_suffix(target) in (*_HTML, *_MARKDOWN) else target
            stems = (stem, *(posixpath.normpath(f"{target}/{name}") for name in ("index", "README")))
            spellings = (target, *(each + suffix for each in stems for suffix in (*_MARKDOWN, *_HTML)))
            if found := next(filter(self.places.__contains__, spellings), None):
                return found
        return None

    def _redirect(self, text: str, link: Link, target: str, here: str) -> tuple[int, int, str]:
        """Return the replacement that points a link at an imported file, and at the right heading if it is a page."""
        start, end, written = link.redirect(self.places[target], here)
        written, page = written.removesuffix("/"), self._pages.get(target)
        if page and page.anchors is not None and (rest := _FRAGMENT.match(text, end)):
            anchor = page.anchors.get(unquote(rest[1] or ""))
            return start, rest.end(), f"{written}#{anchor}" if anchor else written
        return start, end, written


def _unlink(text: str, link: Link) -> Iterator[tuple[int, int, str]]:
    """Yield the edits that turn a link into its plain text."""
    start = max(link.start - _LONGEST_LABEL, 0)
    before = text[start : link.start].rstrip("< \n")
    if before.endswith("]("):
        depth = 0
        for bracket in reversed(list(re.finditer(r"\\.|!?\[|\]", before))):
            depth += {"]": 1, "[": -1, "![": -1}.get(bracket[0], 0)
            if depth == 0 and (end := _END_OF_INLINE_LINK.match(text, link.end)):
                yield start + bracket.start(), start + bracket.end(), ""
                yield start + len(before) - len("]("), end.end(), ""
                return
    elif attribute := re.search(r"""\s(?:href|src)=(["'])$""", before):
        yield start + attribute.start(), text.index(attribute[1], link.end) + 1, ""
    elif definition := re.search(r"(?m)^.*\]:\Z", before):
        yield start + definition.start(), text.find("\n", link.end) + 1 or len(text), ""


def _unlink_references(before: str, after: str) -> str:
    """Return `after` with plain text in place of each link such as `[text][label]` that has lost its definition.

    A link that is only `[label]` stays, since it reads as plain text already.
    """
    old, new = ({label.lower() for label in re.findall(_DEFINED_LABEL, text)} for text in (before, after))
    if old <= new:
        return after
    page, lost = Markdown(after), old - new
    uses = (use for use in re.finditer(_REFERENCE, after) if (use["label"] or use["text"]).lower() in lost)
    return splice(after, [(*use.span(), use["text"]) for use in uses if not page.is_in_code(use.start())])


def _write_index(path: str, pages: Mapping[str, Page], places: Mapping[str, str]) -> str:
    """Return a page that lists every page by its title, under a heading for each folder."""
    lines = [f"# Index of {posixpath.basename(path)}", "", "Open only the pages that the task needs.", ""]
    current = ""
    for source_path in sorted(pages, key=posixpath.split):
        if (folder := posixpath.dirname(source_path)) != current:
            lines += ["", f"## {folder}", ""] if lines[-1] else [f"## {folder}", ""]
            current = folder
        title = re.sub(r"[\[\]]", "", pages[source_path].find_title() or _get_stem(source_path))
        lines.append(f"- [{title}]({Link(0, 0, '').redirect(places[source_path], path)[2]})")
    return "\n".join(lines) + "\n"


def _get_suffix(path: str) -> str:
    """Return a path's suffix in lower case, or "" if the suffix doesn't start with a letter, as in `api-3.11`."""
    suffix = posixpath.splitext(path)[1].lower()
    return suffix if suffix[1:2].isalpha() else ""


def _get_stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
