"""Merging one text file: Markdown by its structure and frontmatter by key, and anything else as git does."""

from dataclasses import replace
from typing import NamedTuple

from skillkit.base.text import newline_of, split_lines
from skillkit.base.tree import File
from skillkit.merge.conflicts import Choices, Clash, OnConflict, Resolver, both_changed, changed_side
from skillkit.merge.frontmatter import merge_frontmatter
from skillkit.merge.lines import merge_code
from skillkit.merge.markdown import merge_markdown
from skillkit.merge.syntax import broken_by_merge
from skillkit.skill.document import parse_document

_MARKDOWN_SUFFIXES = (".md", ".markdown")


class Versions(NamedTuple):
    """A file's three texts. One that both sides added has no `base`. `identity` becomes each clash's `file`."""

    path: str
    base: str | None
    ours: str
    theirs: str
    identity: str


class _Parts(NamedTuple):
    """A Markdown file. Without frontmatter, all is `body`."""

    opening: str
    front: str
    closing: str
    body: str

    @property
    def header(self) -> str:
        return self.opening + self.front + self.closing


def merge_text(versions: Versions, choices: Choices) -> tuple[str, list[Clash]]:
    """The merged text, with our line ends, and its clashes."""
    text, clashes = _merge(versions, choices)
    if any(clash.allows_both and clash.choice is OnConflict.SKIP for clash in clashes):
        # Offer to keep both only if the file stays valid. It doesn't when both sides add the same key.
        trial = Choices(OnConflict.OURS, {clash: OnConflict.BOTH for clash in clashes if clash.allows_both})
        sound = set(_merge(versions, trial)[1])
        clashes = [replace(clash, allows_both=clash.allows_both and clash in sound) for clash in clashes]

    ends_line = changed_side(*(each.endswith("\n") for each in (versions.base or "", versions.ours, versions.theirs)))
    if not ends_line:
        text = text.removesuffix("\n")
    return text.replace("\n", newline_of(versions.ours)), clashes


def _merge(versions: Versions, choices: Choices) -> tuple[str, list[Clash]]:
    base, ours, theirs = _with_lf(versions.base or ""), _with_lf(versions.ours), _with_lf(versions.theirs)
    resolver = Resolver(choices, versions.identity)
    if not both_changed(base, ours, theirs) and (versions.base is not None or ours == theirs):
        return changed_side(base, ours, theirs), []
    if versions.base is None:
        return resolver.join([Clash(ours, theirs, "both sides added it")]), resolver.clashes
    if versions.path.lower().endswith(_MARKDOWN_SUFFIXES):
        old, mine, other = _split(base), _split(ours), _split(theirs)
        # The two halves are checked apart, so that a fault in one doesn't make a clash of the other.
        body_resolver = Resolver(choices, versions.identity)
        text = _merge_header(old, mine, other, resolver) + merge_markdown(
            old.body, mine.body, other.body, body_resolver
        )
        return text, resolver.clashes + body_resolver.clashes
    text = resolver.join(merge_code(base, ours, theirs))
    if not resolver.has_markers and (fault := broken_by_merge(versions.path, ours, theirs, text)):
        text = resolver.start_over(ours, theirs, fault)
    return text, resolver.clashes


def _merge_header(base: _Parts, ours: _Parts, theirs: _Parts, resolver: Resolver) -> str:
    if not both_changed(base.header, ours.header, theirs.header):
        return changed_side(base.header, ours.header, theirs.header)
    if not (ours.header and theirs.header):
        return resolver.join([Clash(ours.header, theirs.header, "one side changed frontmatter that the other deleted")])
    front = merge_frontmatter(base.front, ours.front, theirs.front, resolver)
    opening = changed_side(base.opening, ours.opening, theirs.opening)
    return opening + front + changed_side(base.closing, ours.closing, theirs.closing)


def _split(text: str) -> _Parts:
    document = parse_document(File.of(text.encode()))
    # The document's offsets are into its repaired text, which has the same lines as ours.
    offsets = (document.front_start, document.front_end, document.body_start)
    front, closing, body = (document.text.count("\n", 0, offset) for offset in offsets)
    lines = split_lines(text)
    return _Parts(*map("".join, (lines[:front], lines[front:closing], lines[closing:body], lines[body:])))


def _with_lf(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text + "\n" if text and not text.endswith("\n") else text
