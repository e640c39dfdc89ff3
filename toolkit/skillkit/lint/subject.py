"""What the rules look at: one skill, and the project around it."""

import codecs
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base import limits, paths
from skillkit.base.errors import SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.text import LineCounter, UndecodableError, decode
from skillkit.base.tree import File, Tree
from skillkit.base.yamltree import Node, Scalar
from skillkit.project.lock import LockEntry
from skillkit.project.policy import Policy
from skillkit.project.settings import Settings
from skillkit.project.skills import LocalSkill
from skillkit.skill import ids
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, Document, read_document
from skillkit.skill.markdown import Markdown

if TYPE_CHECKING:
    from skillkit.git.removals import Removals
    from skillkit.project.installers.record import OtherInstall

_MOST_BYTES_IN_MEMORY = 8 * limits.MIB
_LONGEST_MATCH = 4096


@frozen
class Context:
    """What a check knows about the project that a skill is in.

    `names` are the names of the project's skills, or None if those are unknown. `outer_settings` belong to the projects
    around this one, nearest first. `outer_names` returns the names of their skills. It is a function because it may
    have to search a whole monorepo.
    """

    settings: Settings = field(default_factory=Settings)
    policies: Sequence[Policy] = ()
    targets: Sequence[str] = ()
    names: Collection[str] | None = None
    outer_settings: Sequence[Settings] = ()
    root: Path = Path()
    outer_names: Callable[[], Collection[str]] = frozenset
    linked_agents: Collection[str] = ()

    @cached_property
    def removals(self) -> "Removals":
        """The paths that are gone from the project. All skills share this, so that git's history is read once."""
        from skillkit.git.removals import Removals

        return Removals(self.root)

    def adapt_to_installed(self) -> "Context":
        """Return the context for installed skills, without the requirements that apply only to a project's own skills.

        The policies' severities still apply, and so do their limits on what may be installed.
        """
        policies = [
            replace(each, require=(), categories=None, patterns={}, sections=(), budget={}, min_cases={})
            for each in self.policies
        ]
        return replace(self, policies=policies)


@frozen
class Passage:
    """A text file, or a part of a large one that starts at `first_line`."""

    path: str
    text: str
    first_line: int = 1

    def find_line_number(self, offset: int) -> int:
        return self._lines.find_line_number(offset)

    @cached_property
    def _lines(self) -> LineCounter:
        return LineCounter(self.text, self.first_line)


@frozen
class Subject:
    """One skill that is being checked.

    `shown` is its path in messages. `local` is None if the skill is not on disk. `locked` is set if skillkit installed
    the skill, and `other_install` is set if another tool did. `parsed` is its SKILL.md, if the caller has parsed that
    already. A rule adds a sentence to `notes` when it has to skip something.
    """

    id: str
    shown: str
    contents: Contents
    context: Context = field(default_factory=Context)
    local: LocalSkill | None = None
    parsed: Document | None = None
    locked: LockEntry | None = None
    other_install: "OtherInstall | None" = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_installed(self) -> bool:
        return bool(self.locked or self.other_install)

    @property
    def folder(self) -> Path | None:
        return self.local.folder if self.local else None

    @property
    def tree(self) -> Tree:
        return self.contents.tree

    @property
    def folder_name(self) -> str:
        return ids.extract_name(self.id)

    @property
    def category(self) -> str:
        return ids.extract_category(self.id)

    @cached_property
    def document(self) -> Document:
        return self.parsed or read_document(self.tree)

    @property
    def frontmatter(self) -> Sequence[tuple[Scalar, Node]]:
        """The frontmatter's keys with their values. There are none if it can't be read."""
        return self.document.front.pairs if self.document.front else ()

    @cached_property
    def folders(self) -> set[str]:
        return paths.list_parent_folders(self.tree)

    @cached_property
    def paths_ignoring_case(self) -> dict[str, list[str]]:
        """The skill's files and folders, grouped as a file system that ignores letter case would see them."""
        found: dict[str, list[str]] = {}
        for path in (*self.tree, *sorted(self.folders)):
            found.setdefault(paths.fold_name(path), []).append(path)
        return found

    @cached_property
    def body(self) -> Markdown:
        return Markdown(self.document.text, self.document.body_start)

    @cached_property
    def pages(self) -> dict[str, Markdown]:
        """The Markdown that an agent reads, by path.

        Assets are left out, since an agent uses them only in its output.
        """
        pages = {SKILL_MD: self.body}
        for path, file in self.tree.items():
            is_page = path.endswith(".md") and path != SKILL_MD and not path.startswith("assets/")
            if is_page and file.size <= limits.SKILL_MD_BYTES:
                pages[path] = Markdown(decode_leniently(file))
        return pages

    @cached_property
    def imported_files(self) -> Collection[str]:
        """The paths of the skill's files that `attach` imported. They were not written about this project."""
        from skillkit.project.imports import read_imports
        from skillkit.project.project import Project

        try:
            imports = read_imports(Project(self.context.root), self.folder_name)
        except SkillkitError:  # `attach` reports a damaged record. Here it only means that no page is skipped.
            return ()
        return {path for record in imports.values() for path in record.files}

    def read_passages(self) -> Iterator[Passage]:
        """Yield the text of all the skill's files. A large skill is read again on each call, to save memory."""
        return iter(self._passages_in_memory) if self._passages_in_memory is not None else self._read_passages()

    @cached_property
    def _passages_in_memory(self) -> list[Passage] | None:
        return list(self._read_passages()) if self.tree.size <= _MOST_BYTES_IN_MEMORY else None

    def _read_passages(self) -> Iterator[Passage]:
        for path, file in self.tree.items():
            if file.size > limits.SKILL_MD_BYTES:
                if not file.is_binary:
                    yield from read_in_parts(path, file)
            elif text := decode_leniently(file):
                yield Passage(path, text)

    def with_file(self, path: str, data: bytes) -> Tree:
        """Return the skill's files with new content for one of them."""
        return self.tree.with_files({path: self.tree[path].with_content(data)})


def decode_leniently(file: File) -> str:
    """Return a file's text, with any bytes that can't be decoded replaced. A binary file gives an empty string.

    A file is binary if it has a NUL character near its start. Valid UTF-8 is never binary, so that a stray NUL in a
    script doesn't hide the script from the rules.
    """
    data = file.read()
    try:
        text, encoding = decode(data)
    except UndecodableError:
        return "" if file.is_binary else data.decode(errors="replace")
    return text if encoding.codec == "utf-8" or "\0" not in text[:8000] else ""


def read_in_parts(path: str, file: File, codec: str = "utf-8") -> Iterator[Passage]:
    """Yield a large file's text in parts.

    Each part repeats the end of the one before, so that a match across the boundary is still found.
    """
    tail, line = "", 1
    for chunk in codecs.iterdecode(file.read_chunks(), codec, "replace"):
        text = tail + chunk
        yield Passage(path, text, line)
        tail = text[-_LONGEST_MATCH:]
        line += text.count("\n", 0, len(text) - len(tail))


@frozen
class SkillSummary:
    """The facts about one skill that are needed to compare it with others.

    `ignored` holds the rules that the skill switches off itself. `is_editable` is false for an installed skill without
    edits, whose problems are not the user's to fix, and for a skill that is only there to be compared with.
    """

    id: str
    shown: str
    name: str
    name_line: int
    description: str
    description_line: int
    ignored: tuple[str, ...]
    is_editable: bool
    renamed_from: tuple[str, ...]
    replaced_by: str | None
    plugin: str | None = None  # Known only for a skill that shares its name with another.

    @classmethod
    def from_document(cls, skill_id: str, shown: str, document: Document, *, is_editable: bool) -> "SkillSummary":
        name, description = document.name or ids.extract_name(skill_id), document.description or ""
        name_line, description_line = document.find_line("name"), document.find_line("description")
        ignored = document.get_words("metadata.skillkit-ignore")
        succession = document.renamed_from, document.replaced_by
        return cls(skill_id, shown, name, name_line, description, description_line, ignored, is_editable, *succession)
