"""Keeping the paths between skills working once they have left their categories, and naming those that won't."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from skillkit.base import limits, paths
from skillkit.base.text import UndecodableError, decode, line_at, splice
from skillkit.base.tree import File
from skillkit.publish.export.plugins import Layout
from skillkit.publish.prepare import PreparedSkill
from skillkit.skill.document import read_document
from skillkit.skill.references import climbing_paths, mentions_of


def flatten(skills: Sequence[PreparedSkill], layout: Layout) -> tuple[list[PreparedSkill], list[str]]:
    """The skills as they are exported, and the warnings."""
    flattener = _Flattener(skills, layout)
    flattened = [flattener.flatten(each) for each in skills]
    return flattened, [*dict.fromkeys(flattener.warnings), *_split_requirements(skills, layout)]


def _split_requirements(skills: Sequence[PreparedSkill], layout: Layout) -> Iterator[str]:
    plugins = {each.skill.name: layout.plugin_of(each.skill.id) for each in skills}
    for each in skills if layout.by_category else ():
        own = plugins[each.skill.name]
        for name in read_document(each.contents.tree).requires:
            if plugins.get(name, own) != own:
                yield f"{each.skill.id} requires {name}, so whoever installs {own} needs the plugin {plugins[name]} too"


class _Flattener:
    def __init__(self, skills: Sequence[PreparedSkill], layout: Layout) -> None:
        self.warnings: list[str] = []
        self._layout = layout
        self._by_folder = {each.skill.folder.as_posix(): each for each in skills}
        self._shown_folders = [each.skill.shown for each in skills if "skills/" in each.skill.shown]

    def flatten(self, prepared: PreparedSkill) -> PreparedSkill:
        tree = prepared.contents.tree
        texts = {path: file for path, file in tree.items() if file.size <= limits.SKILL_MD_BYTES and not file.is_binary}
        files = {path: self._redirected(prepared, path, file) for path, file in texts.items()}
        return replace(prepared, contents=replace(prepared.contents, tree=tree.with_files(files)))

    def _redirected(self, prepared: PreparedSkill, path: str, file: File) -> File:
        try:
            text, encoding = decode(file.read())
        except UndecodableError:
            return file
        if "skills/" in text:
            for folder in self._shown_folders:
                for start, _ in mentions_of(folder, text):
                    self._warn(prepared, path, line_at(text, start), f"{folder} is a path in this project")
        edits = set(self._edits(prepared, path, text))
        return file.with_content(encoding.encode(splice(text, edits))) if edits else file

    def _edits(self, prepared: PreparedSkill, path: str, text: str) -> Iterator[tuple[int, int, str]]:
        skill, layout = prepared.skill, self._layout
        old_root, new_root = skill.folder.as_posix(), layout.place_of(skill.id)
        for link in climbing_paths(text):
            # Some pages write their links from the skill's root. A path that leads nowhere is an example.
            starts = (posixpath.dirname(path), "")
            start = next((each for each in starts if os.path.lexists(link.target(paths.join(old_root, each)))), None)
            if start is None:
                continue
            line, new_start = line_at(text, link.start), paths.join(new_root, start)
            owner, inner = self._owner_of(link.target(paths.join(old_root, start)))
            if owner is None:
                self._warn(prepared, path, line, f"{link.written} leads to something that is not exported")
                continue
            target = paths.join(layout.place_of(owner.skill.id), inner)
            if (plugin := layout.plugin_of(owner.skill.id)) != layout.plugin_of(skill.id):
                self._warn(prepared, path, line, f"{link.written} leads into another plugin, {plugin}")
            elif link.target(new_start) == target:
                continue
            elif path.endswith(".md"):
                yield link.redirected(target, new_start)
            else:  # Code is too varied to rewrite safely.
                self._warn(prepared, path, line, f"{link.written} counts on category folders")

    def _owner_of(self, target: str) -> tuple[PreparedSkill | None, str]:
        """The skill in which a file or folder is exported, and its path there."""
        for folder in (target, *paths.parents(target)):
            if owner := self._by_folder.get(folder):
                inner = target.removeprefix(folder).removeprefix("/")
                if any(paths.is_within(path, inner) for path in owner.contents.tree):
                    return owner, inner
        return None, ""

    def _warn(self, prepared: PreparedSkill, path: str, line: int, cause: str) -> None:
        self.warnings.append(f"{prepared.skill.show(path)}:{line}: {cause}, so it won't work in the installed plugin")
