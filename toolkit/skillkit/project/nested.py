"""Finding the projects inside another, as in a monorepo, and the skills that belong to them."""

from collections.abc import Sequence
from dataclasses import field
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.progress import show_notice
from skillkit.base.shell import format_command_line
from skillkit.base.text import join_truncated
from skillkit.git.sparse import NOT_CHECKED_OUT
from skillkit.project.lock import LOCK_FILE
from skillkit.project.project import Project
from skillkit.project.project_marks import MARK_NAMES, NEVER_SEARCHED
from skillkit.project.skills import LocalSkill, has_namesake
from skillkit.project.storage import Storage
from skillkit.skill.document import SKILL_MD


@frozen
class NestedProjects:
    """The projects below a folder, outermost first, and the folders that were not searched, with the reason."""

    projects: Sequence[Project] = ()
    skipped: dict[Path, str] = field(default_factory=dict)


def find_nested(project: Project, start: Path | None = None) -> NestedProjects:
    """Return the projects below `start`, or below the root.

    Ignored and vendored folders are not searched. A submodule is another repository, and is left out too.
    """
    start = start or project.root
    if project.is_global:
        return NestedProjects()
    marked, skipped = project.storage.find_marked_folders(start)
    roots = [start / folder for folder in sorted(marked) if _is_project(project.storage, start, folder)]
    passed_over = {start / folder: why for folder, why in skipped.items()}
    for folder in _find_excluded_folders(project, start, roots):
        roots = [root for root in roots if not root.is_relative_to(folder)]
        passed_over[folder] = f"is listed under `exclude-projects` in {project.show(project.settings_path)}"
    passed_over |= {root: NOT_CHECKED_OUT for root in roots if project.storage.is_left_out_of_checkout(root)}
    return NestedProjects([project.open_other(root) for root in roots if root not in passed_over], passed_over)


def _find_excluded_folders(project: Project, start: Path, roots: Sequence[Path]) -> list[Path]:
    """Return the folders in `exclude-projects` that are below `start` and hold any of the `roots`.

    `start` itself is never returned, so it is searched even if it is excluded.
    """
    excluded = [project.root / folder for folder in project.settings.exclude_projects]
    return [each for each in excluded if start in each.parents and any(root.is_relative_to(each) for root in roots)]


def _is_project(storage: Storage, start: Path, folder: str) -> bool:
    """Return whether a folder that seems to have settings, a lock or a skills folder really is a nested project.

    Inside a skill such files are only examples, and a submodule is another repository. The files must also still exist,
    since git lists files that were just deleted.
    """
    if not NEVER_SEARCHED.isdisjoint(folder.split("/")):
        return False
    for each in (folder, *paths.list_parents(folder)):
        if storage.exists(start / each / SKILL_MD) or storage.exists(start / each / ".git"):
            return False
    return any(storage.exists(start / folder / name) for name in MARK_NAMES)


def find_nested_owner(project: Project, skill: LocalSkill, *, count_links: bool = False) -> Project | None:
    """Return the nested project that installed or generated a skill, or imported pages into it, or else None.

    `project` may list such a skill as its own, if it has no skills folder or if that folder holds other projects.

    With `count_links`, a project that has only linked the skill is returned too. Set it before moving or removing a
    skill, since that would break the link.

    A nested project is also returned if `project` has a record under the skill's name, and a second skill of that name.
    Records are stored by name, so that record would otherwise be applied to both skills.

    Raises if a nested project's files are damaged.
    """
    # A skill in a skills folder is never a project, even if it holds a lock or `.skillkit/` as an example.
    folders = skill.folder.parents if project.skills_folders else (skill.folder, *skill.folder.parents)
    for folder in (each for each in folders if project.root in each.parents):
        if project.storage.has_any(folder, (LOCK_FILE, project.state_dir.name)):
            nested = project.open_other(folder)
            if _has_record(nested, skill.folder, count_links):
                return nested
        if project.storage.has_any(folder, MARK_NAMES) and _shares_a_record(project, skill):
            nested = project.open_other(folder)
            if any(each.folder == skill.folder for each in nested.skills):
                return nested
    return None


def _shares_a_record(project: Project, skill: LocalSkill) -> bool:
    """Return whether the project has a record under the skill's name, and also another skill of that name."""
    return _has_record_of_name(project, skill.name) and has_namesake(project.skills, skill.name, skill.folder)


def _has_record_of_name(project: Project, name: str) -> bool:
    """Return whether `.skillkit/` records that a skill of this name was generated, or has imported pages."""
    from skillkit.project.imports import locate_records

    return any(map(project.storage.exists, locate_records(project, name)))


def _has_record(project: Project, folder: Path, count_links: bool) -> bool:
    """Return whether the project's lock, or one of its records in `.skillkit/`, mentions the skill in `folder`."""
    from skillkit.project.installers.find import list_adopted_copies

    for skill in (each for each in project.skills if each.folder == folder):
        is_linked = count_links and bool(project.list_links_to(skill.name))
        if project.find_lock_entry(skill) or is_linked or _has_record_of_name(project, skill.name):
            return True
    return folder in list_adopted_copies(project)


def require_no_nested_owner(project: Project, skill: LocalSkill, *, count_links: bool = False) -> None:
    """Raise if the skill belongs to a nested project, whose lock, records or links a command run here would miss."""
    if owner := find_nested_owner(project, skill, count_links=count_links):
        hint = f"{_suggest_running_in(owner.root, project)}, and refer to the skill by its name, {skill.name}"
        raise SkillkitError(explain_nested_owner(project, skill, owner), hint)


def explain_nested_owner(project: Project, skill: LocalSkill, owner: Project) -> str:
    return f"{skill.shown} belongs to the nested project {project.show(owner.root)}, so it was left alone"


def report_nested_projects(project: Project) -> None:
    """Tell the user that a command leaves out the skills that are installed in nested projects, if there are any.

    The user might otherwise think that the command covered the whole repository.
    """
    roots = [each.root for each in find_nested(project).projects if each.lock_path.exists()]
    if roots:
        show_notice(explain_leaving_out("the skills installed", roots, project))


def explain_leaving_out(what: str, nested_roots: Sequence[Path], project: Project) -> str:
    """Return a message which says that the command skips `what` in nested projects, and which `-C` to add."""
    shown = join_truncated(map(project.show, nested_roots))
    return f"this command leaves out {what} in {shown}; {_suggest_running_in(nested_roots[0], project)}"


def _suggest_running_in(nested_root: Path, project: Project) -> str:
    option = format_command_line(["-C", paths.make_relative(nested_root, project.cwd)])
    return f"to run it there, add {option}"
