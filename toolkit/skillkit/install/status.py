"""`skillkit status`: which installed skills have local edits, and which copies differ from their skills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skillkit.agents.copies import name_of_place, recorded_copies
from skillkit.base.diff import Change
from skillkit.base.errors import SkillkitError
from skillkit.base.progress import track
from skillkit.project.drift import State, inspect
from skillkit.project.lock import Locked
from skillkit.project.project import Project
from skillkit.project.selection import select, select_installed


@dataclass(frozen=True, slots=True)
class Status:
    entry: Locked
    path: str
    state: State
    changes: Mapping[str, Change]


@dataclass(frozen=True, slots=True)
class Compared:
    """What there is to compare: installed skills with the lock, and copies, by their paths, with their skills."""

    entries: Sequence[Locked]
    copies: Sequence[str]


def select_compared(project: Project, words: Sequence[str]) -> Compared:
    """No words name everything. A skill that was not installed can be named if it has a copy."""
    copies = recorded_copies(project)
    if not (words and copies):
        return Compared(select_installed(project, words), copies)
    copied = {name_of_place(path) for path in copies}
    entries: dict[str, Locked] = {}
    names: set[str] = set()
    for word in words:
        own = _names_in(project, word) & copied
        try:
            entries |= {entry.id: entry for entry in select_installed(project, [word])}
        except SkillkitError:
            if not own:
                raise
        names |= own
    names |= {entry.name for entry in entries.values()}
    return Compared(
        [entries[key] for key in sorted(entries)], [path for path in copies if name_of_place(path) in names]
    )


def _names_in(project: Project, word: str) -> set[str]:
    try:
        return {skill.name for skill in select(project, [word])}
    except SkillkitError:
        return set()  # It may be a skill that is missing, which only the lock knows.


def status(project: Project, entries: Sequence[Locked]) -> list[Status]:
    inspected = (inspect(project, entry) for entry in track(entries, "Comparing"))
    return [Status(each.entry, project.show(each.folder), each.state, each.changes) for each in inspected]
