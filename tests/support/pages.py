"""A page of a catalogue's site, read from the disk."""

import os
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

_VOID = {"meta", "link", "input", "img", "hr", "br"}


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    @property
    def words(self):
        """The text with single spaces, as a browser shows it."""
        return " ".join(self.text.split())

    def all(self, selector):
        """The elements inside that match one `tag`, `.class` or `#id`, or `*`."""
        found = []
        for child in self.children:
            if isinstance(child, Element):
                classes = [f".{name}" for name in child.attributes.get("class", "").split()]
                if selector in ("*", child.tag, f"#{child.attributes.get('id')}", *classes):
                    found.append(child)
                found += child.all(selector)
        return found

    def one(self, selector):
        [found] = self.all(selector)
        return found


class Page(Element):
    def __init__(self, path):
        super().__init__("", {})
        self.path = Path(path)
        _Builder(self).feed(self.path.read_text("utf-8"))

    def follow(self, label):
        """The page that the first link with this text leads to, and the element there if it names one."""
        link = next(link for link in self.one("main").all("a") if link.words == label)
        path, _, fragment = link.attributes["href"].partition("#")
        page = Page(os.path.normpath(self.path.parent / unquote(path))) if path else self
        return page, page.one(f"#{unquote(fragment)}") if fragment else None


class _Builder(HTMLParser):
    def __init__(self, root):
        super().__init__()
        self._open = [root]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes))
        self._open[-1].children.append(element)
        if tag not in _VOID:
            self._open.append(element)

    def handle_endtag(self, tag):
        if tag not in _VOID:
            assert self._open.pop().tag == tag, f"</{tag}> closes another element"

    def handle_data(self, data):
        self._open[-1].children.append(data)
