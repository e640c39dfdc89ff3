"""Choosing among the builds of a skill that a repository keeps in several agents' folders."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from skillkit.agents.table import SHARED_FOLDER, Agent, agent_folder_of
from skillkit.sources.skill import SourceSkill


class Preference(NamedTuple):
    """The agents that were named with `-a`, and the folders that skills are already installed from."""

    agents: Sequence[Agent] = ()
    installed_folders: Collection[str] = ()


def without_other_builds(skills: Sequence[SourceSkill], preference: Preference) -> list[SourceSkill]:
    """Where skills of one name are in agents' folders, only the preferred build. Other namesakes all stay."""
    by_name: dict[str, list[SourceSkill]] = {}
    for skill in skills:
        by_name.setdefault(skill.name, []).append(skill)
    return [skill for builds in by_name.values() for skill in _preferred(builds, preference)]


def builds_to_go_with(skill: SourceSkill, builds: list[SourceSkill]) -> list[SourceSkill]:
    """Of the loaded builds of a skill that `skill` requires, the one for the same agent or else the usual one.

    Its identical copies stay too, since one of them may have the category.
    """
    chosen = _in(builds, agent_folder_of(skill.folder)) or _preferred(builds, Preference())
    digests = {build.tree.digest for build in chosen}
    return [build for build in builds if build.tree.digest in digests]


def _preferred(builds: list[SourceSkill], preference: Preference) -> list[SourceSkill]:
    if len(builds) == 1 or not any(agent_folder_of(build.folder) for build in builds):
        return builds
    return (
        _for_agents(builds, preference.agents)
        or [build for build in builds if build.folder in preference.installed_folders]
        or _in(builds, None)
        or _in(builds, SHARED_FOLDER)
        or builds
    )


def _for_agents(builds: list[SourceSkill], agents: Sequence[Agent]) -> list[SourceSkill]:
    """One build serves all agents, so an agent's own is taken only if no other agent has a different one."""
    own_folders = {next((each for each in agent.project_folders if each != SHARED_FOLDER), None) for agent in agents}
    return _in(builds, own_folders.pop()) if len(own_folders) == 1 else []


def _in(builds: list[SourceSkill], agent_folder: str | None) -> list[SourceSkill]:
    return [build for build in builds if agent_folder_of(build.folder) == agent_folder]
