"""`skillkit test`: plan the runs, make those that aren't cached, and score them."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from skillkit.base import jsonfile
from skillkit.base.about import __version__
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.user_cache import cache_dir
from skillkit.evaluate.agents.headless import HeadlessAgent
from skillkit.evaluate.agents.lookup import AGENT_HINT, check_installed, find_linked_agent, find_named_agents
from skillkit.evaluate.runs import (
    NotOfferedError,
    ResultCache,
    RunError,
    make_cache_key,
    require_within_max_runs,
    run_in_parallel,
    show_progress,
)
from skillkit.evaluate.selection import (
    Selection,
    Suite,
    UnknownFormError,
    list_names,
    read_skill_file,
    require_file_or_nothing,
    select_suites,
)
from skillkit.evaluate.trigger.choosers import AgentChooser, Chooser, LoadedSkills, ModelChooser
from skillkit.evaluate.trigger.listing import (
    Listing,
    OfferedSkill,
    find_present_skills,
    list_rival_folders,
    make_listing,
    make_listing_at,
)
from skillkit.evaluate.trigger.results import Score, TriggerReport, TriggerResult
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill
from skillkit.skill.cases import CASES_FILE, EVALS_FILE, Case, CasesError, read_cases, select_testable

_CHOOSER_HINT = f"{AGENT_HINT}, or ask a model with --model NAME --endpoint URL"


@dataclass(frozen=True, slots=True)
class TriggerRequest:
    skills: Sequence[str]
    agents: Sequence[str]
    model: str | None
    endpoint: str | None
    allow_http: bool
    runs: int
    threshold: float
    against: str | None
    jobs: int
    timeout: float
    max_runs: int | None
    no_cache: bool


@dataclass(frozen=True)
class Offer:
    """A listing that is offered to a chooser. Two offers are equal if their `digest` is."""

    chooser: Chooser = field(compare=False)
    listing: Listing = field(compare=False)
    digest: str

    @classmethod
    def make(cls, chooser: Chooser, listing: Listing) -> "Offer":
        return cls(chooser, listing, make_cache_key(__version__, chooser.identity, listing))

    def find_skill(self, name: str) -> OfferedSkill | None:
        return next((skill for skill in self.listing if skill.name == name), None)


@dataclass(frozen=True, slots=True)
class QueryRun:
    """One run of a query.

    `number` tells the repeats of a query apart. So after --runs is raised, only the added repeats have to be run.
    """

    offer: Offer
    query: str
    number: int

    @property
    def key(self) -> str:
        return make_cache_key(self.offer.digest, self.query, self.number)


@dataclass(frozen=True, slots=True)
class CaseTrial:
    """One case for one chooser, with its runs now and at `--against`. One with an `obstacle` has no runs.

    `earlier_name` is the name that the skill had at `--against`.
    """

    skill: LocalSkill
    case: Case
    chooser: Chooser
    runs: Sequence[QueryRun] = ()
    earlier_runs: Sequence[QueryRun] = ()
    earlier_name: str = ""
    obstacle: RunError | None = None


@dataclass(frozen=True, slots=True)
class TestPlan:
    """The runs of a test. `tested_by_run` has the skills that each run tests, since skills may share a query."""

    selection: Selection[Case]
    choosers: Sequence[Chooser]
    trials: Sequence[CaseTrial]
    tested_by_run: Mapping[QueryRun, set[str]]
    cached: Mapping[QueryRun, LoadedSkills]
    warnings: Sequence[str]
    not_installed: Sequence[RunError]

    @property
    def runs_to_make(self) -> list[QueryRun]:
        return [run for run in self.tested_by_run if run not in self.cached]

    @property
    def errors(self) -> list[SkillkitError]:
        """What is known to fail before any run is made."""
        obstacles = (trial.obstacle for trial in self.trials if trial.obstacle)
        return [*self.not_installed, *self.selection.errors, *obstacles]


def plan_test(project: Project, request: TriggerRequest, *, dry_run: bool = False) -> TestPlan:
    """Work out which runs a test needs. Nothing is run, sent or written yet."""
    agents = find_named_agents(request.agents, _CHOOSER_HINT)
    choosers = _find_choosers(project, request, agents)
    selection = select_suites(project, request.skills, partial(Command, "test"), _read_suite)
    not_installed = check_installed(agents, dry_run=dry_run)
    tested = [suite.skill for suite in selection.suites]
    trials: list[CaseTrial] = []
    warnings = list(selection.warnings)
    for chooser in choosers:
        folders = list_rival_folders(project, tested, chooser.folders)
        present = find_present_skills(project, tested, folders)
        offer = Offer.make(chooser, make_listing(present))
        earlier = None
        if request.against is not None:
            earlier = Offer.make(chooser, make_listing_at(project, request.against, present, folders))
        for suite in selection.suites:
            trials += _plan_trials(suite, offer, earlier, request.runs)
            if listed := offer.find_skill(suite.skill.name):
                warnings += chooser.list_warnings(listed)
        for skill in present:
            if (alone := make_listing([skill])) != (offer.find_skill(skill.name),):
                why = "another skill has the same name" if alone else "its name or description can't be read"
                problem = f"{skill.shown} is left out of the skills to choose from, as {why}"
                warnings.append(Hint(f"{problem}; run ", Command("check")))
    tested_by_run = _list_runs(trials)
    cached = {} if request.no_cache else _load_cached(tested_by_run)
    plan = TestPlan(selection, choosers, trials, tested_by_run, cached, list(dict.fromkeys(warnings)), not_installed)
    require_within_max_runs(len(plan.runs_to_make), request.max_runs)
    return plan


def run_test(plan: TestPlan, request: TriggerRequest) -> TriggerReport:
    """Make the runs that aren't cached, and score every case."""
    answers: dict[QueryRun, LoadedSkills | RunError] = dict(plan.cached)
    cache = _open_cache()
    with closing(_make_runs(plan, request)) as finished:
        for run, answer in show_progress("Testing", len(plan.runs_to_make), finished):
            answers[run] = answer
            if isinstance(answer, LoadedSkills) and answer.settles(plan.tested_by_run[run]):
                cache.save(run.key, _choice_to_json(answer))
    results = [_score_trial(trial, plan, answers, request) for trial in plan.trials]
    return TriggerReport(plan.choosers, results, plan.selection.untested, request.against)


def _find_choosers(project: Project, request: TriggerRequest, agents: Sequence[HeadlessAgent]) -> list[Chooser]:
    choosers: list[Chooser] = [AgentChooser(agent) for agent in agents]
    if request.model is not None:
        from skillkit.evaluate.endpoint import Model

        model = Model(request.model, request.endpoint, option="--model", allow_http=request.allow_http)
        choosers.append(ModelChooser(model))
    elif request.endpoint:
        raise UsageError("--endpoint was given without a model", "add --model NAME")
    return choosers or [AgentChooser(find_linked_agent(project.agents, _CHOOSER_HINT))]


def _read_suite(skill: LocalSkill) -> Suite[Case]:
    """Return a skill's trigger cases, or raise an error that says why it has none that can be run."""
    require_file_or_nothing(skill, CASES_FILE)
    start = Hint(f"start {CASES_FILE} with ", Command("test", "--init", skill.id))
    try:
        cases = read_cases(partial(read_skill_file, skill), skill.name)
    except CasesError as error:
        message = f"{skill.show(error.path)}:{error.line}: {error.message}"
        if error.path == EVALS_FILE:
            raise UnknownFormError(f"{skill.id} has no test cases that can be read ({message})", start) from None
        raise SkillkitError(message, error.hint, code=ErrorCode.BAD_FILE) from None
    if not cases:
        raise SkillkitError(f"{skill.id} has no test cases", start, code=ErrorCode.NO_CASES)
    testable = select_testable(cases)
    if not testable:
        message = f"every test case in {skill.show(cases[0].path)} is a TODO placeholder"
        raise SkillkitError(message, "replace them with real requests", code=ErrorCode.NO_CASES)
    warnings = list(_warn_of_faults(skill))
    if any(case.is_placeholder for case in cases):
        warnings.append(f"the TODO placeholders among the cases of {skill.id} are left out")
    return Suite(skill, testable, warnings)


def _warn_of_faults(skill: LocalSkill) -> Iterator[str]:
    """Yield a warning for each flaw that makes SKILL.md hard to parse, and for a name that isn't the folder's.

    Agents are given a valid stub in place of the skill, so these faults would not show in the results.
    """
    document = skill.read_document()
    faults = [flaw.message for flaw in document.flaws]
    if document.name != skill.name:
        faults.append(f"its name, {document.name}, differs from its folder's name")
    for fault in faults:
        yield Hint(f"{skill.id} has a fault that this test won't show: {fault}; run ", Command("check", "--fix"))


def _plan_trials(suite: Suite[Case], offer: Offer, earlier: Offer | None, runs: int) -> Iterator[CaseTrial]:
    skill, chooser = suite.skill, offer.chooser
    listed = offer.find_skill(skill.name)
    obstacle = chooser.find_obstacle(listed) if listed else None
    earlier_name = _find_earlier_name(earlier, skill) if earlier else ""
    for case in suite.cases:
        if obstacle:
            yield CaseTrial(skill, case, chooser, obstacle=obstacle)
        else:
            current = [QueryRun(offer, case.query, number) for number in range(runs)]
            before = (
                [QueryRun(earlier, case.query, number) for number in range(runs)] if earlier and earlier_name else []
            )
            yield CaseTrial(skill, case, chooser, current, before, earlier_name)


def _find_earlier_name(earlier: Offer, skill: LocalSkill) -> str:
    """Return the name under which a skill was offered at `--against`, or "" if it wasn't offered."""
    for name in list_names(skill):
        if listed := earlier.find_skill(name):
            return "" if earlier.chooser.find_obstacle(listed) else name
    return ""


def _list_runs(trials: Sequence[CaseTrial]) -> dict[QueryRun, set[str]]:
    """Return each distinct run, with the names of the skills that it tests."""
    tested_by_run: dict[QueryRun, set[str]] = {}
    for trial in trials:
        for run in trial.runs:
            tested_by_run.setdefault(run, set()).add(trial.skill.name)
        for run in trial.earlier_runs:
            tested_by_run.setdefault(run, set()).add(trial.earlier_name)
    return tested_by_run


def _make_runs(
    plan: TestPlan, request: TriggerRequest
) -> Generator[tuple[QueryRun, LoadedSkills | RunError], None, None]:
    """Yield each uncached run with its result, as it ends. Closing the generator stops any agent that still runs."""
    runs_to_make = plan.runs_to_make
    for offer in dict.fromkeys(run.offer for run in runs_to_make):
        runs = [run for run in runs_to_make if run.offer == offer]
        try:
            with offer.chooser.offer(offer.listing, request.timeout) as ask:
                yield from run_in_parallel(
                    lambda run: ask(run.query, plan.tested_by_run[run]),
                    runs,
                    request.jobs,
                    first_alone=not offer.chooser.is_agent,
                )
        except RunError as error:  # The chooser couldn't get ready.
            yield from ((run, error) for run in runs)


def _score_trial(
    trial: CaseTrial, plan: TestPlan, answers: Mapping[QueryRun, LoadedSkills | RunError], request: TriggerRequest
) -> TriggerResult:
    chooser = trial.chooser

    def score(name: str, runs: Sequence[QueryRun]) -> Score:
        choices: list[Sequence[str]] = []
        errors = [trial.obstacle] * request.runs if trial.obstacle else []
        for answer in (answers[run] for run in runs):
            if isinstance(answer, RunError):
                errors.append(answer)
            elif name in answer.withheld:
                hint = "see whether the agent's settings, or the skill's, turn it off"
                errors.append(NotOfferedError(f"{chooser.title} didn't list {name} among its available skills", hint))
            else:
                choices.append(answer.skills)
        cached = sum(run in plan.cached for run in runs)
        return Score(name, trial.case.should_trigger, request.threshold, choices, errors, cached)

    before = score(trial.earlier_name, trial.earlier_runs) if trial.earlier_runs else None
    return TriggerResult(trial.skill, trial.case, chooser, score(trial.skill.name, trial.runs), before)


def _open_cache() -> ResultCache:
    return ResultCache(cache_dir() / "choices")


def _load_cached(tested_by_run: Mapping[QueryRun, set[str]]) -> dict[QueryRun, LoadedSkills]:
    cache = _open_cache()
    found = {run: cache.load(run.key, _choice_from_json) for run in tested_by_run}
    return {run: choice for run, choice in found.items() if choice and choice.settles(tested_by_run[run])}


def _choice_to_json(choice: LoadedSkills) -> dict[str, object]:
    first, *later = choice.skills or ("",)
    return {"skill": first, "later": later, "stopped": choice.was_stopped, "withheld": sorted(choice.withheld)}


def _choice_from_json(entry: dict[str, Any]) -> LoadedSkills:
    """Return the skills that a run loaded, from its entry in the cache.

    Earlier releases ended a run at its first skill, so their entries lack `later` (the other skills) and `stopped`.
    """
    first = jsonfile.expect(entry.get("skill"), str, "skill")
    later = jsonfile.expect(entry.get("later", []), list, "later")
    withheld = jsonfile.expect(entry.get("withheld"), list, "withheld")
    skills = (first, *map(str, later)) if first else ()
    return LoadedSkills(skills, frozenset(map(str, withheld)), bool(entry.get("stopped", first)))
