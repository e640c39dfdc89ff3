"""Finding the skills that agents load but the project doesn't list, which `check` and `audit` cover too."""

from collections.abc import Collection
from pathlib import Path

from skillkit.base import paths
from skillkit.project.coverage import ProjectSkills
from skillkit.project.skills import LocalSkill


def find_installs_for_other_agents(group: ProjectSkills, installed: Collection[Path]) -> list[LocalSkill]:
    """Return the skills that other tools installed in folders that skillkit doesn't search, such as a rare agent's.

    The policy applies to these skills too. The list is empty unless `group` has all of the project's checked-out
    skills.
    """
    if not installed or set(group.skills) != {skill for skill in group.all_skills if skill.is_checked_out}:
        return []
    project, known = group.project, {skill.real_folder for skill in group.all_skills}
    return [
        LocalSkill(folder.name, folder, project.show(folder), project.root, paths.make_relative(folder, project.root))
        for folder in installed
        if folder not in known and folder.is_relative_to(project.root)
    ]


def find_edited_copies_of(group: ProjectSkills) -> list[LocalSkill]:
    """Return the copies that `link` made of these skills and that someone has edited since.

    They need their own check, because an agent reads the copy and not the original. If `group` has all of the project's
    skills, the result also includes the edited copies that belong to no skill.
    """
    if not group.project.links:
        return []
    from skillkit.transaction.links.copies import find_edited_copies

    chosen, folders = {skill.name for skill in group.skills}, {skill.folder for skill in group.skills}
    not_chosen = {skill.name for skill in group.all_skills} - chosen
    copies = [copy for copy in find_edited_copies(group.project) if copy.folder not in folders]
    return [copy for copy in copies if copy.name in chosen or not not_chosen]
