"""Choosing among the builds of a skill.

Some repositories keep a version of each skill for every agent, in that agent's folder. Each such version is a build.
"""

from collections.abc import Collection, Sequence

from skillkit.agents.all_agents import SHARED_FOLDER, Agent, find_agent_folder
from skillkit.base.frozen import frozen
from skillkit.sources.skill import SourceSkill


@frozen
class BuildPreference:
    """What decides among builds: the agents named with `-a`, and the folders that skills were installed from before."""

    agents: Sequence[Agent] = ()
    installed_folders: Collection[str] = ()


NO_PREFERENCE = BuildPreference()


def drop_other_builds(skills: Sequence[SourceSkill], preference: BuildPreference) -> list[SourceSkill]:
    """Return the skills, keeping only the preferred build of each.

    If `preference` selects none, the build that is for no particular agent is kept. If there is no such build, all are
    kept. Skills that share a name but are all outside agents' folders are not builds, and are all kept.
    """
    by_name: dict[str, list[SourceSkill]] = {}
    for skill in skills:
        by_name.setdefault(skill.name, []).append(skill)
    return [skill for builds in by_name.values() for skill in _choose_builds(builds, preference)]


def choose_matching_builds(skill: SourceSkill, builds: list[SourceSkill]) -> list[SourceSkill]:
    """Return those of `builds` that are for the same agent as `skill`, or else the default build.

    `builds` belong to a skill that `skill` requires, or to `skill` itself under an earlier or later name. Identical
    copies of the chosen build are returned too, since one of them may be in the same category as `skill`.
    """
    chosen = _find_builds_in(builds, find_agent_folder(skill.folder)) or _choose_builds(builds, NO_PREFERENCE)
    digests = {build.tree.digest for build in chosen}
    return [build for build in builds if build.tree.digest in digests]


def _choose_builds(builds: list[SourceSkill], preference: BuildPreference) -> list[SourceSkill]:
    """Return the preferred builds of a skill.

    The first choice is the build for the agents named with `-a`, then the installed build, and then a build that is for
    no particular agent. If there is none of these, all the builds are returned.
    """
    if len(builds) == 1 or not any(find_agent_folder(build.folder) for build in builds):
        return builds
    return (
        _find_builds_for_agents(builds, preference.agents)
        or [build for build in builds if build.folder in preference.installed_folders]
        or _find_builds_in(builds, None)
        or _find_builds_in(builds, SHARED_FOLDER)
        or builds
    )


def _find_builds_for_agents(builds: list[SourceSkill], agents: Sequence[Agent]) -> list[SourceSkill]:
    """Return the builds of a skill that are in the agent-specific folder of `agents`, such as `.claude/skills`.

    The result is empty if the agents have different folders, since a single build is installed for all of them. If none
    of them has a folder of its own, the result is the builds that are outside every agent's folder.
    """
    own_folders = {next((each for each in agent.project_folders if each != SHARED_FOLDER), None) for agent in agents}
    return _find_builds_in(builds, own_folders.pop()) if len(own_folders) == 1 else []


def _find_builds_in(builds: list[SourceSkill], agent_folder: str | None) -> list[SourceSkill]:
    return [build for build in builds if find_agent_folder(build.folder) == agent_folder]
