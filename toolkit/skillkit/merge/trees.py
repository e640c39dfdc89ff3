"""The one three-way merge behind `update`, reinstalling and `template update`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from skillkit.base import limits, paths
from skillkit.base.text import Encoding, UndecodableError, decode, newline_of
from skillkit.base.tree import HAS_EXEC_BITS, File, FileHash, Tree
from skillkit.merge.conflicts import Choices, Conflict, OnConflict
from skillkit.skill.document import SKILL_MD, parse_document

UPSTREAM_SUFFIX = ".upstream"


class Base(NamedTuple):
    """What both sides started from. The hashes decide every file that one side changed; the others need `content`."""

    hashes: Mapping[str, FileHash]
    content: Callable[[str], File | None]

    @classmethod
    def of(cls, tree: Tree) -> "Base":
        return cls(tree.hashes(), tree.get)


class Merged(NamedTuple):
    """`tree` has the conflicts settled as asked. With SKIP they are marked, and the caller must not write it."""

    tree: Tree
    conflicts: Sequence[Conflict]


def merge(base: Base, ours: Tree, theirs: Tree, choices: Choices) -> Merged:
    merger = _Merger(base, choices.default)
    for path in sorted({*ours, *theirs}):
        merger.merge_file(path, ours.get(path), theirs.get(path))
    merger.untangle(ours)
    return Merged(Tree(merger.files), merger.conflicts)


class _Merger:
    def __init__(self, base: Base, on_conflict: OnConflict) -> None:
        self.files: dict[str, File] = {}
        self.conflicts: list[Conflict] = []
        self._base = base
        self._on_conflict = on_conflict

    def merge_file(self, path: str, ours: File | None, theirs: File | None) -> None:
        file_hash = self._base.hashes.get(path)
        if ours and theirs:
            # Windows has no exec bits, so there only upstream's count.
            we_changed_mode = HAS_EXEC_BITS and (
                ours.executable != file_hash.executable if file_hash else ours.executable
            )
            merged = self._merge_content(path, file_hash, ours, theirs)
            self.files[path] = merged.with_executable((ours if we_changed_mode else theirs).executable)
        elif (survivor := ours or theirs) and file_hash is None:
            self.files[path] = survivor
        elif survivor and file_hash and not file_hash.matches(survivor):
            reason = "you edited it and upstream deleted it" if ours else "you deleted it and upstream changed it"
            if chosen := self._choose(path, reason, ours, theirs):
                self.files[path] = chosen

    def untangle(self, ours: Tree) -> None:
        """One side made a file where the other made a folder."""
        for path in sorted(paths.folders_of(self.files) & self.files.keys()):
            self.conflicts.append(Conflict(path, "it is a file on one side and a folder on the other"))
            losers_are_ours = self._on_conflict is OnConflict.THEIRS
            for other in [
                each for each in self.files if paths.is_within(each, path) and (each in ours) == losers_are_ours
            ]:
                file = self.files.pop(other)
                if self._on_conflict is OnConflict.MARKERS:
                    self.files[path + UPSTREAM_SUFFIX + other.removeprefix(path)] = file

    def _merge_content(self, path: str, file_hash: FileHash | None, ours: File, theirs: File) -> File:
        if ours.sha256 == theirs.sha256 or (file_hash and file_hash.sha256 == theirs.sha256):
            return ours
        if file_hash and file_hash.same_content(ours):
            return theirs
        if theirs.hash.same_content(ours) or (file_hash and file_hash.same_content(theirs)):
            return ours
        base = self._base.content(path) if file_hash else File.of(b"")
        if base is None:
            reason = "both sides changed it, and the version that they started from can't be had"
            return self._choose(path, reason, ours, theirs) or ours
        texts = [_text_of(file) for file in (base, ours, theirs)]
        if not (texts[0] and texts[1] and texts[2]):
            return self._choose(path, "both sides changed it, and it is binary or very large", ours, theirs) or ours
        text = self._merge_text(path, texts[0][0], texts[1][0], texts[2][0], is_new=file_hash is None)
        return File.of(texts[1][1].encode(text))

    def _merge_text(self, path: str, base: str, ours: str, theirs: str, *, is_new: bool) -> str:
        from skillkit.merge.frontmatter import merge_frontmatter
        from skillkit.merge.lines import merge_lines
        from skillkit.merge.refine import Clash, Piece

        newline = newline_of(ours)
        ends_line = (theirs if ours.endswith("\n") == base.endswith("\n") else ours).endswith("\n")
        texts = [_with_lf(text) for text in (base, ours, theirs)]
        parts = [_frontmatter_and_rest(text) if path == SKILL_MD else None for text in texts]
        pieces: list[Piece]
        if is_new:
            pieces = [Clash(texts[1], texts[2])]
        elif parts[0] and parts[1] and parts[2]:
            opening, front, closing, body = zip(parts[0], parts[1], parts[2], strict=True)
            pieces = [opening[1], *merge_frontmatter(*front), closing[1], *merge_lines(*body, is_markdown=True)]
        else:
            pieces = merge_lines(*texts, is_markdown=path.endswith(".md"))
        if clashes := [piece for piece in pieces if isinstance(piece, Clash)]:
            reason = "both sides added it" if is_new else "both sides changed the same lines"
            self.conflicts.append(Conflict(path, reason, "".join(clash.marked() for clash in clashes)))
        text = "".join(piece if isinstance(piece, str) else piece.settled(self._on_conflict) for piece in pieces)
        return (text if ends_line else text.removesuffix("\n")).replace("\n", newline)

    def _choose(self, path: str, reason: str, ours: File | None, theirs: File | None) -> File | None:
        """Settle a conflict that has no lines to mark."""
        self.conflicts.append(Conflict(path, reason))
        if self._on_conflict is OnConflict.MARKERS and theirs:
            self.files[path + UPSTREAM_SUFFIX] = theirs
        return theirs if self._on_conflict is OnConflict.THEIRS else ours


def _text_of(file: File) -> tuple[str, Encoding] | None:
    if file.size > limits.SKILL_MD_BYTES:
        return None
    try:
        text, encoding = decode(file.read())
    except UndecodableError:
        return None
    return None if "\0" in text else (text, encoding)


def _with_lf(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text + "\n" if text and not text.endswith("\n") else text


def _frontmatter_and_rest(text: str) -> tuple[str, str, str, str] | None:
    """The opening fence, the YAML, the closing fence and the body."""
    document = parse_document(File.of(text.encode()))
    if document.front is None or document.text != text:
        return None
    start, end, body = document.front_start, document.front_end, document.body_start
    return text[:start], text[start:end], text[end:body], text[body:]
