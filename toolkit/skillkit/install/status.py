"""`skillkit status`: which installed skills have local edits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skillkit.base.diff import Change
from skillkit.base.progress import track
from skillkit.project.drift import State, inspect
from skillkit.project.lock import Locked
from skillkit.project.project import Project
from skillkit.project.selection import select_installed


@dataclass(frozen=True, slots=True)
class Status:
    entry: Locked
    path: str
    state: State
    changes: Mapping[str, Change]


def status(project: Project, words: Sequence[str] = ()) -> list[Status]:
    inspected = (inspect(project, entry) for entry in track(select_installed(project, words), "Comparing"))
    return [Status(each.entry, project.show(each.folder), each.state, each.changes) for each in inspected]
