"""`skillkit doctor`: which agent sees which skill, and why not."""

import enum
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkit.agents.all_agents import Agent, find_likely_agents, parse_agent_names
from skillkit.base import paths
from skillkit.base.diff import find_drift
from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.shell import format_command_line
from skillkit.base.symlinks import is_link
from skillkit.base.text import join_truncated
from skillkit.git.sparse import NOT_CHECKED_OUT, is_checked_out
from skillkit.project.drift import read_in_place
from skillkit.project.installers.find import list_adoptable_skills
from skillkit.project.project import Project
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill, keep_checked_out
from skillkit.skill.cost import count_listing_chars
from skillkit.skill.document import SKILL_MD, Defect
from skillkit.skill.exclusions import COPY_MARKER
from skillkit.transaction.links.copies import read_copy, read_files_to_copy
from skillkit.transaction.links.link_planner import is_link_as_text


class Visibility(enum.StrEnum):
    """Whether an agent sees a skill. The values are in order from best to worst."""

    SEEN = "seen"
    UNKNOWN = "unknown"
    MISSED = "missed"


@dataclass(frozen=True, slots=True)
class AgentVerdict:
    """Whether one agent sees one skill and, if not, why. The field names are keys in the JSON of `doctor`."""

    sight: Visibility
    cause: str | None = None
    detail: str = ""
    fix: str = ""


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """What `doctor` found.

    `verdicts` has each skill's verdicts by agent. `dangling_links` are the links and copies whose skill is gone.
    `adoptable` names the skills that another tool installed.
    """

    agents: Sequence[Agent]
    verdicts: Sequence[tuple[LocalSkill, dict[str, AgentVerdict]]]
    dangling_links: Sequence[str]
    adoptable: Sequence[str] = ()

    @property
    def is_healthy(self) -> bool:
        verdicts = (verdict for _, by_agent in self.verdicts for verdict in by_agent.values())
        return not self.dangling_links and all(verdict.sight is not Visibility.MISSED for verdict in verdicts)


def diagnose(project: Project, words: Sequence[str] = (), agent_names: Sequence[str] = ()) -> Diagnosis:
    """Work out which agents see the selected skills.

    Without `agent_names`, the project's agents are judged. If it has chosen none, the agents that it is likely to use
    are judged.
    """
    agents = parse_agent_names(agent_names or project.agents) or find_likely_agents(
        project.root, is_global=project.is_global
    )
    doctor = _Doctor(project)
    by_agent = {agent.name: doctor.judge_skills(agent) for agent in agents}
    selected = keep_checked_out(select(project, words), needs_one=bool(words))
    skills = [skill for skill in selected if skill in doctor.documents]
    verdicts = [(skill, {name: found[skill] for name, found in by_agent.items()}) for skill in skills]
    names = {skill.name for skill in project.skills}
    folders = {folder for agent in agents for folder in agent.list_folders(is_global=project.is_global)}
    entries = (path for folder in sorted(folders) for path in (project.root / folder).glob("*") if not words)
    dangling_links = [project.show(path) for path in entries if path.name not in names and _is_dangling_or_a_copy(path)]
    return Diagnosis(agents, verdicts, dangling_links, [] if words else list_adoptable_skills(project))


def _is_dangling_or_a_copy(path: Path) -> bool:
    return not path.exists() or (path / COPY_MARKER).is_file()


def _has_same_files(skill: LocalSkill, folder: Path) -> bool:
    if not (folder / SKILL_MD).is_file():
        return False
    try:
        return not find_drift(read_in_place(skill.folder, ()).tree.get_hashes(), read_in_place(folder, ()).tree)
    except (OSError, SkillkitError):
        return False


def _list_symlinks(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if is_link(path)) if folder.is_dir() else []


class _Doctor:
    """Judges a project's skills for one agent at a time. Each SKILL.md is parsed once, for all the agents."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.documents = {skill: skill.read_document() for skill in project.skills if skill.is_checked_out}
        self._real = {skill: paths.resolve(skill.folder) for skill in project.skills}
        self._namesakes: dict[str, list[LocalSkill]] = {}
        for skill, document in self.documents.items():
            self._namesakes.setdefault(document.name or skill.name, []).append(skill)
        self._identical_copies = {
            skill: self._find_identical_copies(skill, group) for group in self._namesakes.values() for skill in group
        }

    def _find_identical_copies(self, skill: LocalSkill, namesakes: Sequence[LocalSkill]) -> list[LocalSkill]:
        """Return the identical copies of a skill that somebody keeps in other skills folders, for other agents."""
        home_of = self._project.find_skills_home
        elsewhere = [other for other in namesakes if other is not skill and home_of(other) != home_of(skill)]
        return [other for other in elsewhere if _has_same_files(skill, other.folder)]

    def judge_skills(self, agent: Agent) -> dict[LocalSkill, AgentVerdict]:
        """Return the agent's verdict on each skill."""
        folders = [self._project.root / folder for folder in agent.list_folders(is_global=self._project.is_global)]
        symlinks = {paths.resolve(link): link for folder in folders for link in _list_symlinks(folder)}
        real_folders = {paths.resolve(folder): folder for folder in folders if folder.is_dir()}
        best_routes = {}
        for skill in self.documents:
            routes = list(self._judge_entries_of_same_name(agent, skill, folders))
            for copy in (skill, *self._identical_copies[skill]):
                routes += self._judge_routes(agent, copy, real_folders, symlinks)
            best_route = min(routes, key=_rank_best_first, default=None)
            best_routes[skill] = best_route or self._explain_wrong_folder(agent, skill)
        reached = {skill for skill, route in best_routes.items() if route.sight is not Visibility.MISSED}
        # One good route is enough, but a fault in the skill itself spoils every route.
        verdicts = {
            skill: max([*self._judge_skill_itself(skill, reached), route], key=_rank_best_first)
            for skill, route in best_routes.items()
        }
        listed = [skill for skill, verdict in verdicts.items() if verdict.sight is not Visibility.MISSED]
        if agent.hides_manual_skills:
            listed = [skill for skill in listed if not self.documents[skill].is_manual]
        size = sum({skill.name: count_listing_chars(self.documents[skill]) for skill in listed}.values())
        if agent.listing_chars and size > agent.listing_chars:
            detail = (
                f"the names and descriptions have {size:,} characters, over this agent's budget of "
                f"{agent.listing_chars:,}, so it may leave some out"
            )
            fix = Hint("shorten the longest descriptions in ", Command("list"))
            verdicts |= dict.fromkeys(listed, AgentVerdict(Visibility.MISSED, "over-budget", detail, fix))
        return verdicts

    def _judge_routes(
        self, agent: Agent, skill: LocalSkill, folders: dict[Path, Path], symlinks: dict[Path, Path]
    ) -> Iterator[AgentVerdict]:
        """Yield a verdict for each path from one of the agent's folders to the skill, direct or through a symlink."""
        real = self._real[skill]
        for above in (real, *real.parents):
            if above in folders and above != real:
                yield self._judge_route(agent, real.relative_to(above).parts, is_link=is_link(folders[above]))
            if above in symlinks:
                yield self._judge_route(agent, (symlinks[above].name, *real.relative_to(above).parts), is_link=True)

    def _judge_route(self, agent: Agent, route: tuple[str, ...], *, is_link: bool) -> AgentVerdict:
        """Return a verdict on whether the agent finds a skill at this depth, in a hidden folder or through a symlink.

        `route` has the names of the folders between the agent's skills folder and SKILL.md.
        """
        link, is_hidden = self._suggest_link(agent), any(part.startswith(".") for part in route)
        if agent.depth is not None and len(route) - 1 > agent.depth:
            return AgentVerdict(
                Visibility.MISSED, "too-deep", "this agent doesn't look so deep into category folders", link
            )
        if is_hidden and agent.reads_hidden_folders is False:
            return AgentVerdict(
                Visibility.MISSED, "hidden-folder", "this agent doesn't look inside hidden folders", link
            )
        if (len(route) > 1 and agent.depth is None) or (is_hidden and agent.reads_hidden_folders is None):
            return AgentVerdict(
                Visibility.UNKNOWN,
                "too-deep",
                "it is unknown whether this agent looks inside category folders or hidden folders",
                link,
            )
        if is_link and not agent.follows_symlinks:
            is_unknown = agent.follows_symlinks is None
            detail = (
                "it is unknown whether this agent follows symlinks"
                if is_unknown
                else f"{agent.title} is reported not to follow symlinks"
            )
            return AgentVerdict(Visibility.UNKNOWN, "symlink", detail, Hint(Command("link", "--copy")))
        return AgentVerdict(Visibility.SEEN)

    def _judge_entries_of_same_name(
        self, agent: Agent, skill: LocalSkill, folders: Sequence[Path]
    ) -> Iterator[AgentVerdict]:
        """Yield a verdict for each copy, broken link or other file in the agent's folders that has the skill's name."""
        link = self._suggest_link(agent)
        for place in (folder / skill.name for folder in folders):
            shown = self._project.show(place) if os.path.lexists(place) else None
            if not is_checked_out(place):
                detail = f"{self._project.show(place)} {NOT_CHECKED_OUT}"
                fix = f"`{format_command_line(['git', 'sparse-checkout', 'add', self._project.show(place.parent)])}`"
                yield AgentVerdict(Visibility.MISSED, "not-checked-out", detail, fix)
            elif shown and is_link(place) and not place.exists():
                yield AgentVerdict(Visibility.MISSED, "dangling-link", f"{shown} is a dangling link", link)
            elif shown and is_link_as_text(place, paths.make_relative(skill.folder, place.parent)):
                yield AgentVerdict(
                    Visibility.MISSED, "link-as-text", f"git checked the link {shown} out as a text file", link
                )
            elif shown and (place / COPY_MARKER).is_file():
                copy = read_copy(self._project, place)
                if find_drift(read_files_to_copy(self._project, skill, copy.marker.hashes).get_hashes(), copy.tree):
                    fix = Hint(Command("link", "--take-edits")) if copy.edits else link
                    yield AgentVerdict(Visibility.MISSED, "stale-copy", f"the copy {shown} differs from the skill", fix)
                else:
                    yield AgentVerdict(Visibility.SEEN)
            elif shown and not is_link(place) and place != skill.folder and _has_same_files(skill, place):
                yield AgentVerdict(Visibility.SEEN)
            elif shown and paths.resolve(place) != self._real[skill]:
                yield AgentVerdict(
                    Visibility.MISSED,
                    "name-taken",
                    f"{shown} has this skill's name, but is not this skill or a link to it",
                    Hint("move that away, then ", link),
                )

    def _explain_wrong_folder(self, agent: Agent, skill: LocalSkill) -> AgentVerdict:
        """Return the verdict for a skill that is neither in one of the agent's folders nor linked from one."""
        project = self._project
        home = project.show(project.find_skills_home(skill))
        if home in agent.former_folders:
            detail = (
                f"{agent.title} now looks for skills in {agent.project_folders[0]}; "
                f"only its versions before {agent.former_until} look in {home}"
            )
        else:
            detail = f"it is in the wrong folder: this agent doesn't read {home}"
        return AgentVerdict(Visibility.MISSED, "wrong-folder", detail, self._suggest_link(agent))

    def _judge_skill_itself(self, skill: LocalSkill, reached: Collection[LocalSkill]) -> Iterator[AgentVerdict]:
        """Yield the skill's own problems: faulty frontmatter, and a duplicate name.

        A namesake in another skills folder counts only if it is among the skills that this agent has `reached`.
        """
        document, fix = self.documents[skill], Hint(Command("check", "--fix", skill.id))
        flaws = [flaw for flaw in document.flaws if flaw.defect is Defect.ENCODING]
        if flaw := document.unreadable or next(iter(flaws), None):
            detail = f"its frontmatter is unreadable: {flaw.message}"
            yield AgentVerdict(Visibility.MISSED, "unreadable", detail, Hint(flaw.hint) if flaw.needs_author else fix)
        elif document.flaws:
            fix = next((Hint(flaw.hint) for flaw in document.flaws if flaw.needs_author), fix)
            yield AgentVerdict(
                Visibility.UNKNOWN, "unreadable", f"some agents can't read it: {document.flaws[0].message}", fix
            )
        same = {skill, *self._identical_copies[skill]}
        home_of = self._project.find_skills_home
        others = [
            other.shown
            for other in self._namesakes[document.name or skill.name]
            if other not in same and (other in reached or home_of(other) == home_of(skill))
        ]
        if others:
            detail = f"it has a duplicate name, shared with {join_truncated(others)}"
            yield AgentVerdict(Visibility.MISSED, "duplicate-name", detail, Hint(Command("mv", skill.shown, "NEW-ID")))

    def _suggest_link(self, agent: Agent) -> str:
        return Hint(Command("link", "-a", agent.name))


def _rank_best_first(verdict: AgentVerdict) -> int:
    return list(Visibility).index(verdict.sight)
