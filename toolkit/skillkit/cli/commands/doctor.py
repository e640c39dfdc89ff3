"""`skillkit doctor`."""

from collections import Counter
from dataclasses import asdict

from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.cli import options
from skillkit.cli.console import Console, Part, Styled
from skillkit.cli.session import Session
from skillkit.install.doctor import Diagnosis, Visibility, diagnose
from skillkit.project.installers.find import suggest_adopting

_CELLS = {
    Visibility.SEEN: Styled("yes", "good"),
    Visibility.MISSED: Styled("NO", "bad"),
    Visibility.UNKNOWN: Styled("?", "warn"),
}


@options.subcommand("doctor", "skillkit doctor", "skillkit doctor resize-components -a gemini")
@options.skills
@options.agents("Check only this agent")
def command(session: Session, skills: tuple[str, ...], agents: tuple[str, ...]) -> int:
    """Explain why an agent doesn't see a skill.

    It checks the agents that the project is linked for. If there are none, it checks the common agents, and any other
    agent whose folder is in the project. It exits 1 if any of them can't see a skill, or if a skill is gone but its
    link or copy remains.
    """
    console, diagnosis = session.console, diagnose(session.project, skills, agents)
    if diagnosis.verdicts:
        _print_table(console, diagnosis)
        _print_causes(console, diagnosis)
    else:
        console.print_note("there are no skills here")
    for link in diagnosis.dangling_links:
        console.print_result(
            Styled("\nleft-over or dangling link: ", "bad"),
            Hint(f"{link}\n  fix: ", Command("link"), ", or delete it if it is yours"),
        )
    if diagnosis.adoptable:
        console.print_note(suggest_adopting(diagnosis.adoptable))
    described = [
        {"id": skill.id, "path": skill.shown, "agents": {name: asdict(verdict) for name, verdict in verdicts.items()}}
        for skill, verdicts in diagnosis.verdicts
    ]
    console.emit(
        {
            "agents": [agent.name for agent in diagnosis.agents],
            "skills": described,
            "dangling": diagnosis.dangling_links,
            "adoptable": diagnosis.adoptable,
        }
    )
    return int(not diagnosis.is_healthy)


def _print_table(console: Console, diagnosis: Diagnosis) -> None:
    """Print which agent sees which skill. Agents that don't fit the terminal's width go in further tables."""
    times = Counter(skill.id for skill, _ in diagnosis.verdicts)
    labelled = [(skill.id if times[skill.id] == 1 else skill.shown, verdicts) for skill, verdicts in diagnosis.verdicts]
    room = console.width - max(len(label) for label, _ in labelled)
    bands: list[list[str]] = [[]]
    for agent in diagnosis.agents:
        if bands[-1] and sum(len(name) + 2 for name in (*bands[-1], agent.name)) > room:
            bands.append([])
        bands[-1].append(agent.name)
    for band in bands:
        if band is not bands[0]:
            console.print_result()
        rows: list[list[Part]] = [["", *(Styled(name, "dim") for name in band)]]
        rows += [[label, *(_CELLS[verdicts[name].sight] for name in band)] for label, verdicts in labelled]
        console.print_table(rows)


def _print_causes(console: Console, diagnosis: Diagnosis) -> None:
    """Print one paragraph for each cause, however many skills and agents share it."""
    causes: dict[tuple[Visibility, str], tuple[dict[str, None], dict[str, None], dict[str, None]]] = {}
    for skill, verdicts in diagnosis.verdicts:
        for agent, verdict in verdicts.items():
            if verdict.sight is not Visibility.SEEN:
                skills, agents, fixes = causes.setdefault((verdict.sight, verdict.detail), ({}, {}, {}))
                skills[skill.id] = agents[agent] = fixes[verdict.fix] = None
    for (sight, detail), (skills, agents, fixes) in sorted(causes.items()):
        verb = Styled("can't see" if sight is Visibility.MISSED else "may not see", _CELLS[sight].style)
        console.print_result(f"\n{', '.join(agents)} ", verb, f" {join_truncated(skills)}")
        console.print_result(f"  why: {detail}")
        console.print_result(
            f"  {'fix' if sight is Visibility.MISSED else 'to be sure'}: ",
            Styled(_combine_fixes(console, list(fixes)), "bold"),
        )


def _combine_fixes(console: Console, hints: list[str]) -> str:
    """Return the first five fixes as one line, or a single command if all the fixes differ only in their `-a`."""
    fixes = [console.render(hint) for hint in hints]
    stems = {fix.partition(" -a ")[0] for fix in fixes}
    if len(stems) == 1 and all(" -a " in fix for fix in fixes):
        return stems.pop() + " -a " + ",".join(fix.partition(" -a ")[2] for fix in fixes)
    return "; ".join(fixes[:5])
