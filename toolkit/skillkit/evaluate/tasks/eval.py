"""`skillkit eval`: plan the runs with and without the skill, make those that aren't cached, and grade them all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import count
from skillkit.base.tree import Tree
from skillkit.evaluate.agents.headless import AgentAccess, Confinement, HeadlessAgent
from skillkit.evaluate.agents.lookup import AGENT_HINT, HEADLESS, check_installed, find_linked_agent, find_named_agents
from skillkit.evaluate.agents.scratch import ScratchSpace
from skillkit.evaluate.runs import RunError, require_within_max_runs, run_in_parallel, show_progress
from skillkit.evaluate.selection import Selection, Suite, select_suites
from skillkit.evaluate.tasks.grading import AssertionGrade, Judge, get_verdicts_folder, grade_work
from skillkit.evaluate.tasks.results import ArmResult, CaseResult, Comparison, EvalReport, GradedRun, SkillResult
from skillkit.evaluate.tasks.suites import read_skill_at, read_skill_for_agent, read_suite, warn_of_quoted_rubric
from skillkit.evaluate.tasks.work import (
    Arm,
    TaskRun,
    Work,
    check_arm,
    create_ignored_folder,
    get_runs_folder,
    load_work,
    make_run,
)
from skillkit.project.eval_tasks import Task
from skillkit.project.installers.find import list_adoptable_skills
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill


@dataclass(frozen=True, slots=True)
class EvalRequest:
    """The options of an eval. `reports` are the real paths of the files that its results will be written to."""

    skills: Sequence[str]
    agents: Sequence[str]
    judge: str | None
    endpoint: str | None
    allow_http: bool
    allow_commands: bool
    trust: bool
    runs: int
    threshold: float
    against: str | None
    jobs: int
    timeout: float
    max_runs: int | None
    no_cache: bool
    reports: Sequence[Path]


@dataclass(frozen=True, slots=True)
class Experiment:
    """One skill's tasks for one agent, in two arms that differ only in the skill.

    `against` is the git ref whose version of the skill the baseline has. It is None if the baseline has no skill.
    """

    suite: Suite[Task]
    with_skill: Arm
    baseline: Arm
    against: str | None
    repeats: int

    def list_runs(self, arm: Arm, task: Task) -> list[TaskRun]:
        return [TaskRun.plan(arm, task, number) for number in range(1, self.repeats + 1)]

    @property
    def runs(self) -> list[TaskRun]:
        """All its runs. The arms take turns, so that a server that slows down or changes affects both alike."""
        return [
            run
            for task in self.suite.cases
            for pair in zip(self.list_runs(self.with_skill, task), self.list_runs(self.baseline, task), strict=True)
            for run in pair
        ]


@dataclass(frozen=True, slots=True)
class EvalPlan:
    """The runs of an eval. `skill_by_run` has each distinct run, with the skill that it measures."""

    selection: Selection[Task]
    agents: Sequence[HeadlessAgent]
    judge: Judge | None
    experiments: Sequence[Experiment]
    skill_by_run: Mapping[TaskRun, LocalSkill]
    cached: Mapping[TaskRun, Work]
    warnings: Sequence[str]
    not_installed: Sequence[RunError]

    @property
    def errors(self) -> list[SkillkitError]:
        """What is known to fail before any run is made."""
        return [*self.not_installed, *self.selection.errors]

    @property
    def runs_to_make(self) -> list[TaskRun]:
        return [run for run in self.skill_by_run if run not in self.cached]

    @property
    def judgements(self) -> int:
        """The number of statements that the judge has to grade in all runs, including those with a cached verdict."""
        return sum(len(run.task.case.statements) for run in self.skill_by_run) if self.judge else 0


def plan_eval(project: Project, request: EvalRequest, *, dry_run: bool = False) -> EvalPlan:
    """Work out which runs an eval needs. Nothing is run, sent or written yet."""
    agents = find_named_agents(request.agents, AGENT_HINT) or [find_linked_agent(project.agents, AGENT_HINT)]
    judge = _find_judge(request)
    installed_by_others = list_adoptable_skills(project)

    def read_runnable_suite(skill: LocalSkill) -> Suite[Task]:
        is_installed = project.find_lock_entry(skill) or skill.name in installed_by_others
        is_own = not is_installed and skill.real_folder.is_relative_to(project.root)
        suite = read_suite(project, skill, is_own=is_own)
        _require_consent(suite, request, is_own=is_own)
        for agent in agents:
            _require_runnable(suite, agent, request)
        return suite

    selection = select_suites(project, request.skills, partial(Command, "eval"), read_runnable_suite)
    not_installed = check_installed(agents, dry_run=dry_run)
    experiments = [each for suite in selection.suites for each in _plan_experiments(project, suite, agents, request)]
    skill_by_run = {run: experiment.suite.skill for experiment in experiments for run in experiment.runs}
    cached = {} if request.no_cache else {run: work for run in skill_by_run if (work := load_work(run))}
    of_experiments = (each for experiment in experiments for each in _list_warnings(experiment, request))
    warnings = list(dict.fromkeys([*selection.warnings, *of_experiments]))
    plan = EvalPlan(selection, agents, judge, experiments, skill_by_run, cached, warnings, not_installed)
    require_within_max_runs(len(plan.runs_to_make), request.max_runs)
    return plan


def run_eval(plan: EvalPlan, request: EvalRequest) -> EvalReport:
    """Make the runs that aren't cached, and grade every run."""
    for experiment in plan.experiments:
        create_ignored_folder(experiment.with_skill.folder)
    if plan.judge:
        create_ignored_folder(get_verdicts_folder())
    with closing(ScratchSpace(request.timeout)) as space:
        work_by_run: dict[TaskRun, Work | RunError] = dict(plan.cached)
        work_by_run.update(show_progress("Running", len(plan.runs_to_make), _make_runs(space, plan, request.jobs)))
        work = {run: outcome for run, outcome in work_by_run.items() if isinstance(outcome, Work)}

        def grade(run: TaskRun) -> list[AssertionGrade]:
            return grade_work(space, run, work[run], plan.judge, plan.skill_by_run[run].real_folder)

        grading = run_in_parallel(grade, list(work), request.jobs, first_alone=plan.judge is not None)
        grades = dict(show_progress("Grading", len(work), grading))

    graded = {}
    for run, outcome in work_by_run.items():
        result = outcome if isinstance(outcome, RunError) else grades[run]
        if isinstance(result, RunError):
            graded[run] = GradedRun(run.folder, run in plan.cached, work.get(run), error=result)
        else:
            graded[run] = GradedRun(run.folder, run in plan.cached, work[run], result)
    results = [_collect_results(experiment, graded) for experiment in plan.experiments]
    return EvalReport(results, plan.selection.untested, request.threshold)


def _find_judge(request: EvalRequest) -> Judge | None:
    if request.judge is None:
        if request.endpoint:
            raise UsageError("--endpoint is the judge's server, but no judge was named", "add --judge MODEL")
        return None
    from skillkit.evaluate.endpoint import Model

    model = Model(request.judge, request.endpoint, option="--judge", allow_http=request.allow_http)
    return Judge(model, request.timeout, use_cache=not request.no_cache)


def _require_consent(suite: Suite[Task], request: EvalRequest, *, is_own: bool) -> None:
    """Raise if evaluating the skill would run commands that the user hasn't allowed."""
    skill = suite.skill
    if request.allow_commands and not (is_own or request.trust):
        message = (
            f"{skill.id} was installed or lies outside this project, "
            "and --allow-commands would let it and its cases run anything"
        )
        hint = Hint("read its evals/ folder and the output of ", Command("audit", skill.id), ", and then add --trust")
        raise SkillkitError(message, hint, code=ErrorCode.UNTRUSTED_SOURCE)
    for task in suite.cases:
        if not request.allow_commands and (command := next((c.command for c in task.case.checks if c.command), None)):
            message = f"case {task.case.id} of {skill.id} needs your permission to run its check, `{command}`"
            options = "--allow-commands" if is_own else "--allow-commands and --trust"
            raise SkillkitError(message, f"add {options}; the agent may then run commands too")


def _require_runnable(suite: Suite[Task], agent: HeadlessAgent, request: EvalRequest) -> None:
    """Raise if the agent can't be used for this skill, or if a case's files would change its settings or skills."""
    skill = suite.skill
    if skill.read_document().is_manual and (error := agent.check_manual_skill(skill.name)):
        raise error
    agent.require_hideable([copy.folder for copy in agent.find_user_copies(skill.name)])
    # Some agents read each other's settings, so those of all agents are refused.
    settings = [".git", *(path for kind in HEADLESS.values() for path in kind.project_settings)]
    for task in suite.cases:
        case = f"case {task.case.id} of {skill.id}"
        if agent.has_only_a_shell and not request.allow_commands and any(check.file for check in task.case.checks):
            message = f"{case} checks a file, and {agent.title} can edit files only if it may also run commands"
            raise SkillkitError(message, f"add --allow-commands; the commands stay in {agent.title}'s sandbox")
        for path in task.inputs:
            if any(paths.is_within(paths.fold_name(path), each) for each in (*settings, *agent.folders)):
                message = f"{case} has the file {path}, which would change the agent's own settings or skills"
                raise SkillkitError(message, "give the file another path", code=ErrorCode.BAD_FILE)


def _plan_experiments(
    project: Project, suite: Suite[Task], agents: Sequence[HeadlessAgent], request: EvalRequest
) -> Iterator[Experiment]:
    """Yield a skill's experiment for each agent."""
    skill = suite.skill
    earlier = None if request.against is None else read_skill_at(project, skill, request.against, request.reports)
    versions = [(skill.name, read_skill_for_agent(skill, request.reports)), earlier or (skill.name, Tree())]
    names = sorted({name for name, _ in versions})
    access = AgentAccess.COMMANDS if request.allow_commands else AgentAccess.EDIT
    folder = get_runs_folder(skill.name)
    for agent in agents:
        copies = [copy.folder for name in names for copy in agent.find_user_copies(name)]
        private = _list_private_folders(project, skill, copies, folder)
        arms = []
        for name, files in versions:
            hidden = [other for other in names if other != name or not files]
            arms.append(Arm(agent, name, files, Confinement(access, hidden, copies, private), folder))
        yield Experiment(suite, arms[0], arms[1], request.against if earlier else None, request.runs)


def _list_private_folders(project: Project, skill: LocalSkill, copies: Sequence[Path], runs: Path) -> list[Path]:
    """Return the folders in which an agent could find the cases, the skill or the work of other runs."""
    in_project = [each.real_folder for each in project.search.checked_skills if each.name == skill.name]
    linked_copies = [project.root / path for path in project.list_links_to(skill.name)]
    folders = (skill.real_folder, *in_project, *linked_copies, *copies, runs.parent, get_verdicts_folder())
    return sorted(set(map(paths.resolve, folders)))


def _list_warnings(experiment: Experiment, request: EvalRequest) -> Iterator[str]:
    skill, agent = experiment.suite.skill, experiment.with_skill.agent
    cases = [task.case for task in experiment.suite.cases]
    if request.against is not None and not experiment.against:
        yield f"{skill.id} didn't exist at {request.against}, so it is compared with having no skill"
    elif experiment.baseline.files.digest == experiment.with_skill.files.digest:
        yield f"{skill.id} hasn't changed since {request.against}, so it is compared with itself"
    yield from warn_of_quoted_rubric(experiment.suite, experiment.with_skill.files)
    if request.judge is None and (statements := sum(len(case.statements) for case in cases)):
        yield f"{count(statements, 'statement')} of {skill.id} will be reported as not graded, as there is no --judge"
    if not request.allow_commands:
        if agent.has_only_a_shell:
            yield f"without --allow-commands, {agent.title} is kept in a read-only sandbox and can't edit files"
        return
    if agent.why_no_sandbox:
        yield f"the commands that {agent.title} runs are not confined, as {agent.why_no_sandbox}"
    if not agent.can_confine_checks and any(check.command for case in cases for check in case.checks):
        yield f"`run` checks are not confined with {agent.title}, and they may run code that it wrote"


def _make_runs(space: ScratchSpace, plan: EvalPlan, jobs: int) -> Iterator[tuple[TaskRun, Work | RunError]]:
    """Make the runs that aren't cached, and yield each with its result as it ends.

    Each arm is checked first. If the agent would wrongly offer the skill or wrongly lack it, the experiment's runs get
    an error and are not started.
    """
    runs_to_make = plan.runs_to_make
    for agent in plan.agents:
        ready = []
        for experiment in (each for each in plan.experiments if each.with_skill.agent is agent):
            arms = (experiment.with_skill, experiment.baseline)
            runs = [run for run in runs_to_make if run.arm in arms]
            try:
                for arm in dict.fromkeys(run.arm for run in runs):
                    check_arm(space, arm)
            except RunError as error:
                yield from ((run, error) for run in runs)
            else:
                ready += runs
        yield from run_in_parallel(partial(make_run, space), ready, jobs)


def _collect_results(experiment: Experiment, graded: Mapping[TaskRun, GradedRun]) -> SkillResult:
    arms = (experiment.with_skill, experiment.baseline)
    cases = []
    for task in experiment.suite.cases:
        with_skill, baseline = (ArmResult([graded[run] for run in experiment.list_runs(arm, task)]) for arm in arms)
        cases.append(CaseResult(task.case, Comparison(with_skill, baseline)))
    return SkillResult(experiment.suite.skill, arms[0].agent.name, experiment.against, arms[0].folder, cases)
