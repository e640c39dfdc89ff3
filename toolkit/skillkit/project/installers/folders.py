"""Finding the skills in every agent's folder, including those of agents that skillkit doesn't know."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from skillkit.agents.all_agents import list_searched_folders
from skillkit.base import paths
from skillkit.base.frozen import frozen
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.skill.discovery import SKILLS_FOLDERS
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import COPY_MARKER

_CATEGORY_DEPTH = 3
_NOT_AGENTS = (".git", ".skillkit", ".apm")


@frozen
class AgentSkillFolder:
    """A folder that holds a skill and is not a link. `home` is its skills folder, relative to the project's root."""

    id: str
    home: str
    path: Path

    @property
    def name(self) -> str:
        return ids.extract_name(self.id)


def find_skills_folders(project: Project) -> list[str]:
    """Return the skills folders that exist, the usual ones first.

    If symlinks make several of them one folder, only the first is returned.
    """
    storage, root = project.storage, project.root
    known = list_searched_folders(project.settings.agents, is_global=project.is_global)
    dotted = [f"{name}/skills" for name in storage.list_names(root) if name[0] == "." and name not in _NOT_AGENTS]
    configured = [f".config/{name}/skills" for name in storage.list_names(root / ".config")]
    homes: dict[Path, str] = {}
    for home in dict.fromkeys((*project.skills_folders, *SKILLS_FOLDERS, *known, *dotted, *configured)):
        if storage.is_folder(root / home):
            homes.setdefault(storage.follow(root / home), home)
    return list(homes.values())


def list_skills_in(project: Project, homes: Sequence[str], *, with_locked: bool) -> list[AgentSkillFolder]:
    """Return the skills in the skills folders `homes`, without links and the copies that `link` made.

    Skills that are in the lock are included only if `with_locked` is set.
    """
    storage = project.storage
    locked = set() if with_locked else {str(project.get_folder(skill_id)) for skill_id in project.lock}

    def find_below(folder: Path, home: str, category: str) -> Iterator[AgentSkillFolder]:
        for name in storage.list_names(folder):
            if os.path.join(folder, name) in locked or name.startswith(".") or storage.is_link(folder / name):
                continue
            path, skill_id = folder / name, paths.join(category, name)
            if not storage.is_file(path / SKILL_MD):
                if skill_id.count("/") < _CATEGORY_DEPTH:
                    yield from find_below(path, home, skill_id)
            elif not storage.exists(path / COPY_MARKER):
                yield AgentSkillFolder(skill_id, home, path)

    return [found for home in homes for found in find_below(Path(os.path.normpath(project.root / home)), home, "")]
