"""`skillkit init`: a project's settings, the pin of its standards, and its CI."""

from skillkit.base.errors import UsageError
from skillkit.base.hints import Command, Hint
from skillkit.project.project import Project
from skillkit.project.settings import WantedStandards, edit_settings, set_standards
from skillkit.scaffold.ci import Workflow, plan_workflow
from skillkit.scaffold.standards import Standards, fetch_newest_standards, plan_pin
from skillkit.skill.document import SKILL_MD
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.sources.parse_address import parse_files_address
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Outcome, Plan


def init(
    project: Project,
    source: str | None,
    version_range: str | None,
    access: SourceAccess,
    workflow: Workflow | None = None,
    *,
    here: bool = False,
) -> Plan:
    """Set up the project, and return the plan that was applied.

    With `here`, the current folder becomes a project even if it lies inside another.
    """
    if here:
        project = _open_current_folder(project)
    if version_range and not source:
        raise UsageError(
            "--version chooses a version of the standards, but no standards were given", "add --standards SOURCE"
        )
    standards = None
    if source:
        standards = fetch_newest_standards(
            Fetcher(project, access), parse_files_address(source, project), version_range
        )
    with hold_project_lock(project, dry_run=access.read_only) as current:
        plan = _plan_init(current, standards, version_range)
        if current.cwd != current.root and not current.is_global:
            plan.warnings.append(_explain_outer_project(current))
        if workflow:
            plan_workflow(plan, current, workflow)
        add_link_steps(current, plan)
        apply(current, plan, dry_run=access.read_only)
    return plan


def _open_current_folder(project: Project) -> Project:
    """Return the current folder as a project of its own. Raise if it is inside a skill or a skills folder."""
    if project.is_global:
        raise UsageError(
            "--here makes a project of the current folder, so it can't be used with -g", "leave out --here or -g"
        )
    folders = [each for each in (project.cwd, *project.cwd.parents) if project.root in each.parents]
    if any(project.is_in_skills_folder(each) or (each / SKILL_MD).is_file() for each in folders):
        message = f"{project.show(project.cwd)} is in a skill or a skills folder, so it can't be a project"
        raise UsageError(
            message, "run the command in the folder of the code that the new project's skills will be about"
        )
    return Project(project.cwd)


def _explain_outer_project(project: Project) -> Hint:
    return Hint(
        f"{project.show(project.cwd)} belongs to the project in {project.root}, so that project was set up; "
        "to make this folder a nested project, run ",
        Command("init", "--here"),
    )


def _plan_init(project: Project, standards: Standards | None, version_range: str | None) -> Plan:
    """Plan the settings file, and the pin of the standards if there are any."""
    plan, existing = Plan(), project.read(project.settings_path)
    current = project.settings.standards
    wanted = WantedStandards(standards.pin.requested, version_range) if standards else current
    settings = set_standards(existing, wanted) if wanted and wanted != current else edit_settings(existing, {})
    plan.write(project, project.settings_path, settings)
    action = Action.UPDATED if plan.steps else Action.UNCHANGED
    if existing is None:
        action = Action.CREATED
    shown = project.show(project.settings_path)
    plan.outcomes.append(Outcome(shown, action, shown))
    if standards:
        if current and current.version and not version_range:
            plan.warnings.append(
                f"without --version, `init` drops the range {current.version} from {shown}; "
                f"to keep the range, repeat the command with --version '{current.version}'"
            )
        plan_pin(plan, project, standards)
        pin = standards.pin
        plan.pin_outcome = Outcome(
            "standards", Action.PINNED, project.show(project.pin_path), str(pin.origin), pin.version
        )
    return plan
