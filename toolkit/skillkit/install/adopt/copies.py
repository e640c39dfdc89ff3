"""Choosing the folders to adopt, and working out which of them are copies of one skill."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import SkillkitError
from skillkit.base.symlinks import is_link
from skillkit.base.tree import Tree
from skillkit.project.drift import read_in_place
from skillkit.project.file_modes import infer_modes, lacks_modes
from skillkit.project.installers.folders import AgentSkillFolder, find_skills_folders
from skillkit.project.installers.record import InstallerRecord, Reading
from skillkit.project.plain_copies import has_content
from skillkit.project.project import Project
from skillkit.project.skills import make_unknown_skill_error
from skillkit.skill.document import SKILL_MD
from skillkit.skill.ids import normalize_word


@dataclass(frozen=True, slots=True)
class SkillToAdopt:
    """A skill to adopt. `folders` are all the folders with its name, and `chosen` are the selected ones."""

    name: str
    folders: Sequence[AgentSkillFolder]
    chosen: Sequence[AgentSkillFolder]
    is_by_path: bool = False


@dataclass(frozen=True, slots=True)
class Variant:
    """One version of a skill on disk: the `folder` that would be adopted, and its identical `copies` elsewhere."""

    folder: AgentSkillFolder
    tree: Tree
    record: InstallerRecord | SkillkitError | None
    copies: Sequence[AgentSkillFolder]


def select_skills_to_adopt(
    project: Project, folders: Sequence[AgentSkillFolder], reading: Reading, words: Sequence[str]
) -> list[SkillToAdopt]:
    """Return the skills that `words` name by path, id or name.

    With no words, return every skill that has another tool's record or was adopted before.
    """
    by_name: dict[str, list[AgentSkillFolder]] = {}
    for folder in folders:
        by_name.setdefault(folder.name, []).append(folder)
    if not words:
        adopted = {entry.name for entry in project.lock.values() if entry.place} & by_name.keys()
        names = adopted | {path.name for path in reading.records}
        return [SkillToAdopt(name, by_name[name], by_name[name]) for name in sorted(names)]
    wanted: dict[str, SkillToAdopt] = {}
    for word in words:
        real, skill_id = paths.resolve(project.resolve_typed_path(word)), normalize_word(word)
        at_path = [
            folder for folder in folders if real in (paths.resolve(folder.path), paths.resolve(folder.path / SKILL_MD))
        ]
        chosen = at_path or [folder for folder in folders if skill_id in (folder.id, folder.name)]
        if not chosen:
            ids = {folder.id for folder in folders}
            raise make_error_if_link(project, Path(skill_id).name) or make_unknown_skill_error(
                word, ids, "the agents' folders", categories=False
            )
        name = chosen[0].name
        if name in wanted:
            chosen = list(dict.fromkeys([*wanted[name].chosen, *chosen]))
        wanted[name] = SkillToAdopt(name, by_name[name], chosen, is_by_path=bool(at_path))
    return list(wanted.values())


def make_error_if_link(project: Project, name: str) -> SkillkitError | None:
    """Return an error if an agent's folder has a link with this name, since a link can't be adopted. Otherwise None."""
    for link in (project.root / home / name for home in find_skills_folders(project)):
        if is_link(link) and os.path.isfile(link / SKILL_MD):
            message = f"{project.show(link)} is a link to {project.show(paths.resolve(link))}, so it was left alone"
            return SkillkitError(message, "replace the link with the folder that it points to, and adopt that")
    return None


def group_by_content(wanted: SkillToAdopt, reading: Reading) -> list[Variant]:
    """Group the chosen folders by their content, and return one `Variant` for each group.

    If another tool has a record of any chosen folder, only the folders with a record start a group. A folder without a
    record then joins a group if it is identical, and is otherwise left out as the user's own skill.
    """
    chosen = [folder for folder in wanted.chosen if folder.path in reading.records] or wanted.chosen
    trees = {folder: read_files_on_disk(folder.path, ()) for folder in wanted.folders}
    variants: list[Variant] = []
    for folder in chosen:
        if all(folder not in variant.copies for variant in variants):
            hashes = trees[folder].get_hashes()
            same = [other for other, tree in trees.items() if other != folder and has_content(tree, hashes)]
            variants.append(Variant(folder, trees[folder], reading.records.get(folder.path), same))
    return variants


def read_files_on_disk(folder: Path, tracked: Iterable[str]) -> Tree:
    """Return a skill's files. Where the disk has no exec bits, they are inferred, so that every system agrees."""
    tree = read_in_place(folder, list(tracked)).tree
    return infer_modes(folder, tree) if lacks_modes(folder, tree) else tree
