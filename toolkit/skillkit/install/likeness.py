"""Comparing an installed skill's text with a source's skills, for when folders and names don't identify it."""

from collections.abc import Sequence

from skillkit.install.original import find_locked_skill_md
from skillkit.project.drift import inspect_installed
from skillkit.project.lock import LockEntry
from skillkit.skill.document import SKILL_MD, Document, parse_document, read_document
from skillkit.skill.similarity import are_alike, measure_shared_words
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Snapshot

_LIKELY = 0.5
_NEARLY_ALL = 0.8
_MOST_LOADED = 8


def resembles(fetcher: Fetcher, entry: LockEntry, skill: SourceSkill) -> bool:
    """Return whether a source's skill has the same description as the installed skill, or many of the same words.

    One commit may delete a skill and add an unrelated skill of the same name, which otherwise looks like a move.
    """
    if SKILL_MD not in skill.tree:
        return False
    if entry.files[SKILL_MD].has_same_content(skill.tree[SKILL_MD]):
        return True
    old = _read_installed_document(fetcher, entry)
    return old is not None and are_alike(old, read_document(skill.tree))


def is_newly_renamed(fetcher: Fetcher, entry: LockEntry, skill: SourceSkill) -> bool:
    """Return whether a source's skill lists a name in `renamed-from` that the installed skill never had."""
    old = _read_installed_document(fetcher, entry) if skill.renamed_from else None
    return old is not None and not set(skill.renamed_from) <= {entry.upstream_name, *old.renamed_from}


def list_earlier_names(fetcher: Fetcher, entry: LockEntry) -> tuple[str, ...]:
    """Return the names that the skill had before, newest first, from `renamed-from` in its installed SKILL.md."""
    document = _read_installed_document(fetcher, entry)
    return document.renamed_from[::-1] if document else ()


def guess_successor(
    fetcher: Fetcher, entry: LockEntry, snapshot: Snapshot, listed: Sequence[SourceSkill]
) -> SourceSkill | None:
    """Guess which of the source's skills the installed skill was renamed to, or return None.

    An update never follows the guess, and only suggests it to the user. But if there is a guess, `sync` reports an
    error where it would otherwise take the skill to be retired.
    """
    old = _read_installed_document(fetcher, entry)
    if old is None:
        return None

    def compare_descriptions(skill: SourceSkill) -> float:
        return measure_shared_words(old.description, skill.description)

    def compare_bodies(skill: SourceSkill) -> float:
        return measure_shared_words(old.body, read_document(skill.tree).body)

    def measure_likeness(skill: SourceSkill) -> float:
        return (compare_descriptions(skill) + compare_bodies(skill)) / 2

    installed = {each.upstream_name for each in fetcher.project.lock.values()}
    described = snapshot.describe(listed)
    possible = [each for each in described if each.name not in installed or compare_descriptions(each) >= _LIKELY]
    loaded = snapshot.load(sorted(possible, key=compare_descriptions, reverse=True)[:_MOST_LOADED])
    sound = [skill for skill in loaded if not skill.problem]
    same_body = [skill.name for skill in sound if compare_bodies(skill) >= _NEARLY_ALL]

    def is_likely(skill: SourceSkill) -> bool:
        # The successor may be installed already, if the user installed its whole category. But skills from one template
        # share much of their bodies. So an installed skill counts only if it has nearly the same description as the old
        # skill, or if no other skill has nearly the same body.
        stands_out = compare_descriptions(skill) >= _NEARLY_ALL or same_body == [skill.name]
        return measure_likeness(skill) >= _LIKELY and (skill.name not in installed or stands_out)

    # A catalogue that skillkit didn't write doesn't list `renamed-from`, so it is known only once a skill is loaded.
    claims = [skill for skill in sound if entry.upstream_name in skill.renamed_from]
    return max(claims or filter(is_likely, sound), key=measure_likeness, default=None)


def _read_installed_document(fetcher: Fetcher, entry: LockEntry) -> Document | None:
    """Return the skill's locked SKILL.md if the project or the cache has it, and otherwise the one on disk."""
    file = find_locked_skill_md(fetcher, entry) or inspect_installed(fetcher.project, entry).contents.tree.get(SKILL_MD)
    return parse_document(file) if file else None
