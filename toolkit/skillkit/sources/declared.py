"""Finding the skills that a declaration selects today, following renames and replacements."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.project.declaration import Declaration
from skillkit.skill import ids
from skillkit.sources.builds import NO_PREFERENCE, BuildPreference, drop_other_builds
from skillkit.sources.choose_skills import find_matching_skills, find_unsearched_folders
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Snapshot


@dataclass(eq=False, repr=False)
class DeclaredSkills:
    """The skills that a declaration selects.

    They have descriptions, but their files are not loaded.

    `replaced` maps the name of each retired skill to its successor's. If there are `problems`, `skills` may be
    incomplete, so no installed skill may be removed for being absent from it.
    """

    skills: list[SourceSkill] = field(default_factory=list)
    replaced: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    problems: list[SkillkitError] = field(default_factory=list)


def select_declared(snapshot: Snapshot, declaration: Declaration, preference: BuildPreference) -> DeclaredSkills:
    """Return the skills that a declaration selects.

    An internal skill is selected only by its own name, and a skill with `replaced-by` is swapped for its successor.
    """
    selection = DeclaredSkills()
    found: dict[str, SourceSkill] = {}
    for word in declaration.select or ["*"]:
        try:
            selected = _select_by_word(word, snapshot, preference, declaration, selection)
            found |= {skill.folder: skill for skill in selected}
        except SkillkitError as error:
            selection.problems.append(error)
    for skill in list(found.values()):
        try:
            successor = find_final_successor(snapshot, skill, preference)
        except SkillkitError as error:
            selection.problems.append(error)
            continue
        if successor is not skill:
            selection.replaced[skill.name] = successor.name
            del found[skill.folder]
            found[successor.folder] = successor
    selection.skills = sorted(found.values(), key=lambda skill: skill.id)
    unsearched = find_unsearched_folders(snapshot, declaration.select, everything=True)
    errors = (snapshot.unsearched[folder] for folder in unsearched)
    selection.problems += [error for error in errors if error not in selection.problems]
    return selection


def find_final_successor(
    snapshot: Snapshot, skill: SourceSkill, preference: BuildPreference = NO_PREFERENCE
) -> SourceSkill:
    """Follow `replaced-by` from skill to skill, and return the last one.

    That is `skill` itself if nothing replaces it.
    """
    chain = [skill.name]
    hint = "ask the source's owner to correct `replaced-by`"
    while name := skill.replaced_by:
        found = drop_other_builds(snapshot.find_named(name) or snapshot.find_renamed(name), preference)
        found = [each for each in found if each.id == name] or found
        if len(found) != 1:
            has = "several skills of that name" if found else "no such skill"
            message = f"{skill.id} names {name!r} as its replacement, but {snapshot.origin} has {has}"
            raise SkillkitError(message, hint, code=ErrorCode.AMBIGUOUS if found else ErrorCode.UNKNOWN_SKILL)
        [skill] = snapshot.describe(found)
        if skill.problem:
            raise skill.problem
        if skill.name in chain:
            # The wording is the same from wherever the loop is entered, so that it is reported once.
            loop = sorted(chain[chain.index(skill.name) :])
            what = f"{' and '.join(loop)} replace each other" if len(loop) > 1 else f"{skill.name} replaces itself"
            message = f"{what} in {snapshot.origin}"
            raise SkillkitError(message, hint)
        chain.append(skill.name)
    return skill


def _select_by_word(
    word: str, snapshot: Snapshot, preference: BuildPreference, declaration: Declaration, selection: DeclaredSkills
) -> list[SourceSkill]:
    """Return the skills that one word of `select` names.

    If the skill was moved or renamed, add a warning to `selection`.
    """
    name = ids.extract_name(word.removesuffix("/"))
    renamed = drop_other_builds(snapshot.find_renamed(name), preference)
    try:
        listed = find_matching_skills(snapshot, [word], preference)
    except SkillkitError as error:
        listed = drop_other_builds(snapshot.find_named(name), preference) or renamed
        if error.code is not ErrorCode.UNKNOWN_SKILL or len({skill.name for skill in listed}) != 1:
            raise
        selection.warnings.append(f"{declaration.place} selects {word}, which is now {listed[0].id}")
        return snapshot.describe(listed)
    skills = snapshot.describe(listed)
    if not _is_named(word, skills):
        return _drop_internal(skills, word, snapshot)
    if renamed:
        selection.warnings.append(
            f"{declaration.place} selects {word}, which is now a different skill; "
            f"the earlier skill was renamed to {renamed[0].id}"
        )
    return skills


def _is_named(word: str, skills: Sequence[SourceSkill]) -> bool:
    """Return whether `word` names one skill, rather than being `*` or a category of the `skills`."""
    return word != "*" and not any(skill.id.startswith(word.removesuffix("/") + "/") for skill in skills)


def _drop_internal(skills: Sequence[SourceSkill], word: str, snapshot: Snapshot) -> list[SourceSkill]:
    public = [skill for skill in skills if not skill.is_internal]
    if skills and not public:
        where = str(snapshot.origin) if word == "*" else f"the category {word} of {snapshot.origin}"
        raise SkillkitError(f"{where} has only internal skills", "select those by name", code=ErrorCode.NO_SKILLS)
    return public
