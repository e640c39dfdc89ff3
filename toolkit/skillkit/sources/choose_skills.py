"""Deciding which of a source's skills the user means."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from skillkit.agents.all_agents import find_agent_folder
from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.progress import show_notice
from skillkit.base.text import count, join_truncated
from skillkit.project.skills import make_unknown_skill_error
from skillkit.skill import ids
from skillkit.skill.discovery import derive_category
from skillkit.skill.document import SKILL_MD
from skillkit.sources.builds import NO_PREFERENCE, BuildPreference, drop_other_builds
from skillkit.sources.skill import SourceSkill, drop_duplicates, mark_name_collisions
from skillkit.sources.source import SkillCheck, Snapshot

Picker = Callable[[Sequence[SourceSkill]], Sequence[SourceSkill]]


def choose_source_skills(
    snapshot: Snapshot,
    words: Sequence[str],
    *,
    everything: bool,
    picker: Picker | None = None,
    preference: BuildPreference = NO_PREFERENCE,
    check: SkillCheck | None = None,
) -> list[SourceSkill]:
    """Return the loaded skills that the user wants to install. If that is unclear, `picker` asks."""
    if everything and not words:
        snapshot.preload(check)
    skills = find_matching_skills(snapshot, words, preference)
    if not (words or everything or snapshot.installs_whole):
        folders = {skill.folder for skill in skills}
        choices = [skill for skill in describe_source_skills(snapshot, preference) if skill.folder in folders]
        skills = list(_ask_which_skills(snapshot, choices, picker))
    loaded = snapshot.load(skills)
    if preference.agents:
        loaded = _replace_identical_builds(snapshot, loaded, words, preference)
    return mark_name_collisions(loaded)


def _replace_identical_builds(
    snapshot: Snapshot, loaded: Sequence[SourceSkill], words: Sequence[str], preference: BuildPreference
) -> list[SourceSkill]:
    """Return the skills, with each agent-specific build replaced by the default build if their files are identical.

    The skill is then installed under the default build's category.
    """
    named_folders = set(map(ids.normalize_word, words))
    names = {skill.name for skill in loaded if find_agent_folder(skill.folder) and skill.folder not in named_folders}
    builds = [skill for skill in snapshot.skills if skill.name in names]
    usual = snapshot.load(drop_other_builds(builds, replace(preference, agents=())))
    by_files = {(skill.name, skill.tree.digest): skill for skill in drop_duplicates(usual) if not skill.problem}
    return [by_files.get((skill.name, skill.tree.digest), skill) for skill in loaded]


def find_matching_skills(
    snapshot: Snapshot, words: Sequence[str], preference: BuildPreference = NO_PREFERENCE
) -> list[SourceSkill]:
    """Return the listed skills that `words` name by folder, id, name or category.

    With no words, or with `*`, return the preferred build of every skill. Skills inside another skill are then left
    out, since they are installed as that skill's files.
    """
    if not snapshot.skills:
        _require_whole_search(snapshot)
        detail = f" ({snapshot.skipped[0].message})" if snapshot.skipped else ""
        message = f"there are no skills in {snapshot.shown}{detail}"
        raise SkillkitError(message, f"a skill is a folder with a {SKILL_MD}", code=ErrorCode.NO_SKILLS)
    preferred = drop_other_builds(snapshot.skills, preference)
    if not words:
        return [skill for skill in preferred if not skill.is_inside_another]
    found = {skill.folder: skill for word in words for skill in _match_word(snapshot, preferred, word)}
    if not found:
        _require_whole_search(snapshot)
    return list(found.values())


def find_unsearched_folders(snapshot: Snapshot, words: Sequence[str], *, everything: bool) -> list[str]:
    """Return the folders that couldn't be searched and may hold a skill that the user asked for."""
    folders = list(snapshot.unsearched)
    if not folders or (everything and not words):
        return folders
    if any(word == "*" or not _match_word(snapshot, snapshot.skills, word) for word in words):
        return folders
    # A category includes every folder below it.
    return [
        folder
        for folder in folders
        if any(paths.is_within(derive_category(folder + "/any"), word.removesuffix("/")) for word in words)
    ]


def _require_whole_search(snapshot: Snapshot) -> None:
    """Raise if some of the source's folders couldn't be searched.

    Call this when no skill was found, since the skill may be in one of those folders.
    """
    if errors := list(snapshot.unsearched.values()):
        worst = max(errors, key=lambda error: error.exit_code)
        for error in errors:
            if error is not worst:
                show_notice(error.message)
        raise worst


def describe_source_skills(snapshot: Snapshot, preference: BuildPreference = NO_PREFERENCE) -> list[SourceSkill]:
    """Return the preferred build of every skill with its description, without duplicates.

    Only skills that share a name are loaded and compared.
    """
    skills = drop_other_builds(snapshot.skills, preference)
    names = Counter(skill.name for skill in skills)
    unique = [skill for skill in skills if names[skill.name] == 1]
    namesakes = [skill for skill in skills if names[skill.name] > 1]
    return drop_duplicates([*snapshot.describe(unique), *snapshot.preview(namesakes)])


def preview_source_skills(snapshot: Snapshot, words: Sequence[str]) -> list[SourceSkill]:
    """Return the skills that `words` name, each with any problem that would stop its installation.

    Builds of those skills for other agents are included if their files differ.
    """
    chosen = find_matching_skills(snapshot, words)
    usual_builds = drop_other_builds(snapshot.skills, NO_PREFERENCE)
    if not words:
        chosen += [skill for skill in usual_builds if skill.is_inside_another]
    preferred = {skill.folder for skill in usual_builds}
    others = [
        other
        for name in {skill.name for skill in chosen}
        for other in snapshot.find_named(name)
        if other.folder not in preferred
    ]
    skills = [*mark_name_collisions(snapshot.preview(chosen)), *snapshot.preview(others)]
    return drop_duplicates(skills)


def _ask_which_skills(
    snapshot: Snapshot, skills: Sequence[SourceSkill], picker: Picker | None
) -> Sequence[SourceSkill]:
    """Let the user pick among the skills that aren't internal, or raise if there is a choice and it can't be asked."""
    # If none can be installed there is nothing to choose, and the user needs to hear why.
    if len(skills) == 1 or all(snapshot.preview([skill])[0].problem for skill in skills):
        return skills
    public = [skill for skill in skills if not skill.is_internal]
    if picker is None or not public:
        listed = join_truncated(each.id for each in skills)
        message = f"no skill was chosen, and {snapshot.origin} has {count(len(skills), 'skill')}: {listed}"
        raise UsageError(message, "choose with -s SKILL or --all; --list shows them", code=ErrorCode.CHOICE_NEEDED)
    return picker(public)


def _match_word(snapshot: Snapshot, preferred: Sequence[SourceSkill], word: str) -> list[SourceSkill]:
    """Return the skills that one word names, or raise an error that says why there are none.

    If some folders couldn't be searched, the result may be empty instead, and the caller reports those folders.
    """
    word = ids.normalize_word(word)
    name = word if word.isascii() else ids.derive_name(word)
    found = (
        [skill for skill in preferred if word in (skill.id, skill.folder or ".")]
        or [skill for skill in preferred if skill.name == name]
        or [skill for skill in snapshot.skills if word in (skill.id, skill.folder) or word in skill.names]
        or [skill for skill in preferred if word == "*" and not skill.is_inside_another]
        or [skill for skill in preferred if skill.id.startswith(word + "/")]
    )
    if found or snapshot.unsearched:
        return found
    for skipped in snapshot.skipped:
        if skipped.name == word:
            raise SkillkitError(skipped.message, "ask the source's owner to correct it")
    for renamed in snapshot.find_renamed(ids.extract_name(word)):
        message = f"{word} in {snapshot.origin} was renamed to {renamed.id}"
        raise SkillkitError(message, f"use the new name, {renamed.name}", code=ErrorCode.UNKNOWN_SKILL)
    raise make_unknown_skill_error(word, list(dict.fromkeys(skill.id for skill in preferred)), str(snapshot.origin))
