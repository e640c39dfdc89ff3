"""`skillkit status`: which installed skills have local edits, and which copies differ from their skills."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skillkit.base.diff import FileChangeKind
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import show_notice, track
from skillkit.base.text import count, join_truncated
from skillkit.git.sparse import NotCheckedOutError
from skillkit.project.checkout import open_checkout
from skillkit.project.drift import InstalledState
from skillkit.project.installers.folders import find_skills_folders, list_skills_in
from skillkit.project.lock import LockEntry
from skillkit.project.nested import find_nested
from skillkit.project.project import Project
from skillkit.project.selection import report_skipped_folders, select, select_installed
from skillkit.project.skills import find_matching_ids
from skillkit.skill import ids
from skillkit.transaction.links.copies import (
    EDITED_COPY_HINT,
    ComparedCopy,
    CopyState,
    compare_copies,
    list_recorded_copies,
)


@frozen
class Status:
    """One installed skill. `nested_in` is the root of the nested project that installed it, if one did.

    For a pending skill, `on_disk` is the entry that its files came from, and `changes` are the edits to that version.
    """

    entry: LockEntry
    path: str
    state: InstalledState
    changes: Mapping[str, FileChangeKind]
    nested_in: str | None = None
    on_disk: LockEntry | None = None

    @property
    def label(self) -> str:
        return f"{self.entry.id} in {self.nested_in}" if self.nested_in else self.entry.id


@frozen
class StatusReport:
    skills: Sequence[Status]
    copies: Sequence[ComparedCopy]
    errors: Sequence[SkillkitError]
    adoptable: Sequence[str] = ()


@frozen
class Compared:
    """What `status` and `diff` compare: the lock entries of installed skills, and the paths of copies."""

    entries: Sequence[LockEntry]
    copies: Sequence[str]


def compute_status(project: Project, words: Sequence[str], *, check: bool = False) -> StatusReport:
    """Compare skills with the lock, and copies with their skills.

    With `check`, a difference is an error, except for accepted edits and a leftover that has edits.
    """
    skills: list[Status] = []
    copies: list[ComparedCopy] = []
    copy_errors: list[SkillkitError] = []
    for owner, compared in _select_with_nested(project, words).items():
        nested_in = None if owner is project else project.show(owner.root)
        skills += [_find_status(owner, entry, nested_in) for entry in track(compared.entries, "Comparing")]
        own_copies = compare_copies(owner, compared.copies)
        copies += own_copies
        _report_edited_plain_copies(owner, compared.entries)
        copy_errors += _list_copy_errors(own_copies, nested_in)
    errors = [*_list_lock_errors(project, skills), *copy_errors] if check else []
    return StatusReport(skills, copies, errors, [] if words else _list_adoptable_skills(project))


def _list_adoptable_skills(project: Project) -> list[str]:
    """Return the skills that another tool installed. If every skill is in the lock, no tool's records are read."""
    if not list_skills_in(project, find_skills_folders(project), with_locked=False):
        return []
    from skillkit.project.installers.find import list_adoptable_skills

    return list_adoptable_skills(project)


def _report_edited_plain_copies(project: Project, entries: Sequence[LockEntry]) -> None:
    for entry in (each for each in entries if each.place):
        for copy in project.find_plain_copies(entry):
            if copy.is_edited:
                show_notice(f"{project.show(copy.folder)} was a copy of {entry.id}, and now differs from it")


def _find_status(project: Project, entry: LockEntry, nested_in: str | None) -> Status:
    checkout = open_checkout(project)
    try:
        installed = checkout.inspect(entry)
    except NotCheckedOutError:
        return Status(entry, project.show(project.get_folder(entry.id)), InstalledState.NOT_CHECKED_OUT, {}, nested_in)
    found = Status(entry, project.show(installed.folder), installed.state, installed.changes, nested_in)
    if project.lock.get(entry.id) != entry:
        return replace(found, state=InstalledState.LEFTOVER)
    return found if installed.entry == entry else replace(found, state=InstalledState.PENDING, on_disk=installed.entry)


def _list_lock_errors(project: Project, found: Sequence[Status]) -> Iterator[SkillkitError]:
    # `install` keeps a leftover that has edits, so that is no reason to fail.
    behind = [
        each
        for each in found
        if each.state is InstalledState.PENDING or (each.state is InstalledState.LEFTOVER and not each.changes)
    ]
    if behind:
        message = (
            "the lock has changed, and these skills on disk don't match it yet: "
            f"{join_truncated(each.label for each in behind)}"
        )
        nested_in = behind[0].nested_in
        command = Command("install").aim_at_project(project.root / nested_in) if nested_in else Command("install")
        yield SkillkitError(message, Hint("run ", command), code=ErrorCode.DRIFT)
    if drifted := [each.label for each in found if each.state in (InstalledState.MODIFIED, InstalledState.MISSING)]:
        message = f"there are edited or missing files in {count(len(drifted), 'skill')}: {join_truncated(drifted)}"
        hint = Hint(
            "keep edits with ",
            Command("accept", "SKILL"),
            ", or undo them with git; if a whole skill is missing, run ",
            Command("install"),
        )
        if any(each.nested_in for each in found):
            hint += "; for a nested project, add -C and its folder"
        yield SkillkitError(message, hint, code=ErrorCode.DRIFT)


def _list_copy_errors(copies: Sequence[ComparedCopy], nested_in: str | None) -> Iterator[SkillkitError]:
    where = f"in {nested_in}, " if nested_in else ""
    if edited := [copy.path for copy in copies if copy.state is CopyState.EDITED]:
        message = f"an agent's copy of a skill was edited, instead of the skill itself: {join_truncated(edited)}"
        yield SkillkitError(message, where + EDITED_COPY_HINT, code=ErrorCode.DRIFT)
    if stale := [copy.path for copy in copies if copy.state is CopyState.STALE]:
        message = f"an agent's copy of a skill is out of date: {join_truncated(stale)}"
        yield SkillkitError(message, where + Hint("bring it up to date with ", Command("link")), code=ErrorCode.DRIFT)


def select_compared(project: Project, words: Sequence[str]) -> Compared:
    """Return the installed skills and copies that `words` name, or all of them if there are no words.

    One of the project's own skills can be named if it has a copy.
    """
    copies = list_recorded_copies(project)
    if not (words and copies):
        return Compared(_select_entries(project, words), copies)
    copied = {ids.extract_name(path) for path in copies}
    entries: dict[str, LockEntry] = {}
    names: set[str] = set()
    for word in words:
        own = _select_names(project, word) & copied
        try:
            entries |= {entry.id: entry for entry in _select_entries(project, [word])}
        except SkillkitError:
            if not own:
                raise
        names |= own
    names |= {entry.name for entry in entries.values()}
    return Compared(
        [entries[key] for key in sorted(entries)], [path for path in copies if ids.extract_name(path) in names]
    )


def _select_entries(project: Project, words: Sequence[str]) -> list[LockEntry]:
    """Return the lock entries of the skills that `words` name, including skills on disk that have left the lock."""
    leftovers = {each.entry.id: each.entry for each in open_checkout(project).leftovers}
    if not words:
        return [*select_installed(project, ()), *leftovers.values()]
    named = {word: find_matching_ids(word, leftovers, categories=True) for word in words}
    others = [word for word in words if not named[word] or find_matching_ids(word, project.lock, categories=True)]
    locked = select_installed(project, others) if others else []
    return [*locked, *(entry for entry in leftovers.values() if any(entry.id in found for found in named.values()))]


def _select_names(project: Project, word: str) -> set[str]:
    try:
        return {skill.name for skill in select(project, [word])}
    except SkillkitError:
        return set()  # It may be a skill that is missing, which only the lock knows.


def _select_with_nested(project: Project, words: Sequence[str]) -> dict[Project, Compared]:
    """Return the installed skills and copies that `words` name, for each project.

    A nested project is included if there are no words, or if a word is a path that contains it or lies inside it.
    """
    if all(project.resolve_typed_path(word) == project.root for word in words):
        own = select_compared(project, words)
        return {project: own} | {each: select_compared(each, ()) for each in _list_nested_projects(project)}
    selected: dict[Project, Compared] = {}
    own_words = []
    for word in words:
        in_nested = _select_in_nested(project, project.resolve_typed_path(word))
        selected |= {each: _join_selections(selected.get(each), compared) for each, compared in in_nested.items()}
        if not in_nested or project.resolve_typed_path(word) == project.root:
            own_words.append(word)
    return {project: select_compared(project, own_words), **selected} if own_words else selected


def _select_in_nested(project: Project, path: Path) -> dict[Project, Compared]:
    """Return all the installed skills and copies of each nested project at or below `path`.

    If there is no such project, return those that the path names in the nested project that contains it.
    """
    if not path.exists() or project.is_in_skills_folder(path):
        return {}
    nested = _list_nested_projects(project)
    if below := [each for each in nested if each.root.is_relative_to(path)]:
        return {each: select_compared(each, ()) for each in below}
    around = [each for each in nested if path.is_relative_to(each.root)]
    return {around[-1]: select_compared(around[-1], [str(path)])} if around else {}


def _join_selections(first: Compared | None, second: Compared) -> Compared:
    if first is None:
        return second
    entries = {entry.id: entry for entry in (*first.entries, *second.entries)}
    return Compared(list(entries.values()), sorted({*first.copies, *second.copies}))


def _list_nested_projects(project: Project) -> Sequence[Project]:
    nested = find_nested(project)
    report_skipped_folders(project, nested.skipped)
    return nested.projects
