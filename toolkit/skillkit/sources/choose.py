"""Deciding which of a source's skills the user means."""

from collections import Counter
from collections.abc import Callable, Sequence

from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.text import count, join_truncated
from skillkit.project.skills import unknown_skill
from skillkit.skill.document import SKILL_MD
from skillkit.sources.skill import SourceSkill, with_collisions_marked, without_copies
from skillkit.sources.source import Snapshot

Picker = Callable[[Sequence[SourceSkill]], Sequence[SourceSkill]]


def choose(
    snapshot: Snapshot, words: Sequence[str], *, everything: bool, picker: Picker | None = None
) -> list[SourceSkill]:
    """The skills to install, loaded."""
    if everything and not words and (loaded := snapshot.load_everything()):
        return with_collisions_marked(loaded)
    skills = matching(snapshot, words)
    if not (words or everything or snapshot.installs_whole):
        skills = list(_ask(snapshot, picker))
    return with_collisions_marked(snapshot.load(skills))


def matching(snapshot: Snapshot, words: Sequence[str]) -> list[SourceSkill]:
    """The listed skills that `words` name by id, folder, name or category. No words name all."""
    if not snapshot.skills:
        detail = f" ({snapshot.skipped[0].message})" if snapshot.skipped else ""
        message = f"there are no skills in {snapshot.shown}{detail}"
        raise SkillkitError(message, f"a skill is a folder with a {SKILL_MD}", code=ErrorCode.NO_SKILLS)
    if not words:
        return snapshot.skills
    return list({skill.folder: skill for word in words for skill in _matching_word(snapshot, word)}.values())


def described(snapshot: Snapshot) -> list[SourceSkill]:
    """Every skill with its description, and copies once. Only skills that share a name are loaded to tell."""
    names = Counter(skill.name for skill in snapshot.skills)
    unique = [skill for skill in snapshot.skills if names[skill.name] == 1]
    namesakes = [skill for skill in snapshot.skills if names[skill.name] > 1]
    return without_copies([*snapshot.describe(unique), *snapshot.preview(namesakes)])


def _ask(snapshot: Snapshot, picker: Picker | None) -> Sequence[SourceSkill]:
    skills = described(snapshot)
    # If none can be installed there is nothing to choose, and the user needs to hear why.
    if len(skills) == 1 or all(snapshot.preview([skill])[0].problem for skill in skills):
        return skills
    if picker is None:
        message = f"{snapshot.origin} has {count(len(skills), 'skill')}: {join_truncated(each.id for each in skills)}"
        raise UsageError(message, "choose with -s SKILL or --all; --list shows them", code=ErrorCode.CHOICE_NEEDED)
    return picker(skills)


def _matching_word(snapshot: Snapshot, word: str) -> list[SourceSkill]:
    word, skills = word.replace("\\", "/").removesuffix("/"), snapshot.skills
    found = (
        [skill for skill in skills if word in (skill.id, skill.folder or ".")]
        or snapshot.named(word)
        or [skill for skill in skills if word == "*" or skill.id.startswith(word + "/")]
    )
    if found:
        return found
    for skipped in snapshot.skipped:
        if skipped.name == word:
            raise SkillkitError(skipped.message, "ask the source's owner to put that right")
    raise unknown_skill(word, list(dict.fromkeys(skill.id for skill in skills)), str(snapshot.origin))
