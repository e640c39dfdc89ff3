"""`skillkit adopt`: take over skills that were installed some other way, and leave them where they are."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError, from_os_error
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import track
from skillkit.base.symlinks import is_link, read_link_target
from skillkit.base.text import join_truncated
from skillkit.base.tree import Tree
from skillkit.install.adopt.base import Doubt
from skillkit.install.adopt.copies import (
    SkillToAdopt,
    make_error_if_link,
    read_files_on_disk,
    select_skills_to_adopt,
)
from skillkit.install.adopt.other_tools import drop_gh_keys_from_entry, note_remaining_records, plan_removing_records
from skillkit.install.adopt.trace import TracedSkill, trace_skill
from skillkit.install.candidate import describe_locked_version
from skillkit.install.original import Originals, cache_candidates, fetch_locked_files
from skillkit.install.planner import InstallPlanner, make_changed_while_fetching_error
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.project.adoption import AdoptedPlace, Adoption, Certainty, is_skills_folder
from skillkit.project.installers.find import read_records
from skillkit.project.installers.folders import AgentSkillFolder, find_skills_folders, list_skills_in
from skillkit.project.installers.record import InstallerRecord, Reading
from skillkit.project.lock import LockEntry
from skillkit.project.plain_copies import PlainCopy
from skillkit.project.project import Project, find_root
from skillkit.skill import ids
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.sources.source import Snapshot
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_planner import can_symlink, is_link_as_text
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, LinkChange, Outcome, Plan, Put
from skillkit.transaction.reviewer import Reviewer
from skillkit.transaction.seen import Seen


@dataclass(frozen=True)
class AdoptRequest:
    """What to adopt, and how. `link` says whether to turn identical copies into links; with None, the user is asked."""

    skills: Sequence[str] = ()
    source: str | None = None
    link: bool | None = None
    remove_records: bool = False


@dataclass(frozen=True, slots=True)
class _AlreadyLocked:
    """A skill that is in the lock already.

    `installed` has its locked files. It is set only if `gh skill`'s keys are to be removed from its frontmatter.
    """

    entry: LockEntry
    installed: Tree | None = None


@dataclass(frozen=True)
class _FetchedForAdopt:
    skills: Sequence[tuple[SkillToAdopt, TracedSkill | _AlreadyLocked | SkillkitError]]
    homes: Sequence[str]
    reading: Reading
    originals: Originals


def adopt(project: Project, request: AdoptRequest, access: SourceAccess, ui: Reviewer) -> Plan:
    """Add the requested skills to the lock, each with the version that its edits start from."""
    if request.source and not request.skills:
        raise UsageError(
            "--from was given without the skills that came from that source",
            Hint("name them: ", Command("adopt", "SKILL", "--from", "SOURCE")),
        )
    fetched = _fetch(Fetcher(project, access), request)
    with hold_project_lock(project, dry_run=access.read_only) as current:
        plan = _Adopter(current, fetched, request).plan(ui)
        add_link_steps(current, plan)
        ui.review(plan)
        apply(current, plan, dry_run=access.read_only)
    return plan


def _fetch(fetcher: Fetcher, request: AdoptRequest) -> _FetchedForAdopt:
    """Find the skills to adopt, and the source and base of each.

    If that fails for a skill, its error is kept and the other skills continue.
    """
    project = fetcher.project
    by_real_path: dict[Path, str] = {}  # One agent's folder is often a symlink to another's.
    for home in (*find_skills_folders(project), *_find_named_skills_folders(project, request.skills)):
        by_real_path.setdefault(paths.resolve(project.root / home), home)
    homes = list(by_real_path.values())
    folders = list_skills_in(project, homes, with_locked=True)
    reading = read_records(project, folders)
    selected = select_skills_to_adopt(project, folders, reading, request.skills)
    source = fetcher.open_typed(request.source)[0] if request.source else None
    skills: list[tuple[SkillToAdopt, TracedSkill | _AlreadyLocked | SkillkitError]] = []
    for wanted in track(selected, "Tracing"):
        try:
            skills.append((wanted, _fetch_skill(fetcher, wanted, reading, source, request)))
        except SkillkitError as error:
            skills.append((wanted, error))
        except OSError as error:
            skills.append((wanted, from_os_error(error)))
    cache_candidates(fetcher, [each.base.candidate for _, each in skills if isinstance(each, TracedSkill)])
    return _FetchedForAdopt(skills, homes, reading, Originals(fetcher))


def _find_named_skills_folders(project: Project, words: Sequence[str]) -> list[str]:
    """Return the skills folders that are the direct parents of the folders in `words`.

    That includes folders which no agent reads, such as `skills/`.
    """
    parents = [
        project.resolve_typed_path(word).parent for word in words if os.path.isdir(project.resolve_typed_path(word))
    ]
    homes = [
        paths.make_relative(parent, project.root) for parent in parents if find_root(parent) in (project.root, None)
    ]
    return list(filter(is_skills_folder, homes))


def _fetch_skill(
    fetcher: Fetcher, wanted: SkillToAdopt, reading: Reading, source: Snapshot | None, request: AdoptRequest
) -> TracedSkill | _AlreadyLocked:
    """Find a skill's source and base. Raise if another installed skill has its name.

    A skill that is in the lock already is traced again only if its base is uncertain and the user named a `source`.
    """
    project = fetcher.project
    entry = next((each for each in project.lock.values() if each.name == wanted.name), None)
    if entry is None:
        return trace_skill(fetcher, wanted, reading, source)
    own = [folder for folder in wanted.chosen if folder.path == project.get_folder(entry.id)]
    if own and source and entry.certainty is not Certainty.KNOWN:
        return trace_skill(fetcher, replace(wanted, chosen=own), reading, source)
    is_from_elsewhere = source is not None and not source.origin.is_same_place(entry.origin)
    # If the locked skill was adopted, the user was warned about its other folders then, so they are no error now.
    recorded_elsewhere = [folder for folder in wanted.chosen if folder not in own and folder.path in reading.records]
    if is_from_elsewhere or (recorded_elsewhere and not entry.place) or (wanted.is_by_path and not own):
        raise _make_name_taken_error(project, entry, is_same_folder=len(own) == len(wanted.chosen))
    is_rewritten = bool(entry.adoption and entry.adoption.frontmatter)
    return _AlreadyLocked(
        entry, fetch_locked_files(fetcher, entry) if request.remove_records and is_rewritten else None
    )


def _make_name_taken_error(project: Project, entry: LockEntry, *, is_same_folder: bool) -> SkillkitError:
    shown = project.show(project.get_folder(entry.id))
    if is_same_folder:
        hint = Hint(Command("status"), " lists the installed skills")
    else:
        hint = Hint("to keep both, first rename the installed one: ", Command("mv", shown, "NEW-ID"))
    message = f"{entry.id} is already installed in {shown}, from {entry.origin}"
    return SkillkitError(message, hint, code=ErrorCode.NAME_TAKEN)


class _Adopter:
    """Makes the plan from what was fetched, while the project is locked."""

    def __init__(self, project: Project, fetched: _FetchedForAdopt, request: AdoptRequest) -> None:
        self._project = project
        self._fetched = fetched
        self._request = request
        self._planner = InstallPlanner(project, fetched.originals, Choices(OnConflict.SKIP))
        self._plan = self._planner.plan
        self._folders: list[AgentSkillFolder] = []

    def plan(self, ui: Reviewer) -> Plan:
        project, plan = self._project, self._plan
        for wanted, found in self._fetched.skills:
            try:
                if isinstance(found, SkillkitError):
                    raise found
                if isinstance(found, TracedSkill):
                    self._adopt(found)
                else:
                    self._keep_locked(wanted, found)
            except SkillkitError as error:
                plan.refuse(wanted.chosen[0].id, project.show(wanted.chosen[0].path), error)
        self._offer_links(ui)
        if self._request.remove_records:
            plan_removing_records(project, plan, self._folders)
        else:
            note_remaining_records(project, plan, self._folders)
        if not self._request.skills:
            self._report_unused_records()
        return plan

    def _adopt(self, traced: TracedSkill) -> None:
        """Plan the lock entry of a skill whose base was found, and take over the links that lead to it."""
        project, folder, base = self._project, traced.variant.folder, traced.base
        _require_adoptable(project, folder)
        outcome, entry = self._planner.adopt(base.candidate, folder.id, folder.path, base.found)
        same_name = [each for each in project.lock.values() if each.name == folder.name]
        is_taken = any(each.id != folder.id or each.certainty is Certainty.KNOWN for each in same_name)
        if is_taken or read_files_on_disk(folder.path, base.candidate.skill.tree) != base.found:
            raise make_changed_while_fetching_error(entry)
        links = list(_find_existing_links(project, folder, self._fetched.homes))
        entry = replace(
            entry,
            origin=traced.origin,
            range=traced.range,
            tag=entry.tag if entry.pin == base.candidate.snapshot.pin else None,
            files=base.installed.get_hashes(),
            place=same_name[0].place if same_name else _make_place(traced, links),
            adoption=base.adoption if base.adoption != Adoption() else None,
        )
        if self._request.remove_records:
            entry = drop_gh_keys_from_entry(entry, base.installed, base.found)
        outcome = replace(
            outcome, version=describe_locked_version(entry), detail=_describe_adoption(traced, outcome.path)
        )
        self._plan.add(outcome, locked={entry.id: entry})
        self._plan.link_changes += links
        self._folders += [folder, *traced.variant.copies]
        if base.doubt:
            self._plan.warnings.append(_explain_doubt(entry, base.doubt))
        self._plan.warnings += [
            f"{project.show(copy.path)} is a copy of {entry.id} that will get no updates, "
            "since it is not directly inside an agent's skills folder"
            for copy in traced.variant.copies
            if not _can_be_maintained(copy)
        ]
        self._plan.warnings += [_explain_namesake(project, entry, other) for other in traced.others]

    def _keep_locked(self, wanted: SkillToAdopt, earlier: _AlreadyLocked) -> None:
        """Plan to leave a skill that is in the lock already as it is.

        Its identical copies may still be turned into links, and another tool's record of it may still be removed.
        """
        project, entry = self._project, earlier.entry
        if project.lock.get(entry.id) != entry:
            raise make_changed_while_fetching_error(entry)
        folder = project.get_folder(entry.id)
        same = {folder, *(copy.folder for copy in project.find_plain_copies(entry) if not copy.is_edited)}
        if earlier.installed and folder.is_dir():
            entry = drop_gh_keys_from_entry(entry, earlier.installed, read_files_on_disk(folder, entry.files))
        self._plan.add(Outcome(entry.id, Action.UNCHANGED, project.show(folder)), locked={entry.id: entry})
        if entry.place:
            self._folders += [each for each in wanted.folders if each.path in same]
        self._plan.warnings += [
            _explain_namesake(project, entry, each) for each in wanted.folders if each.path not in same
        ]

    def _offer_links(self, ui: Reviewer) -> None:
        """Turn identical copies into links if the user wants that, or else mention that it is possible."""
        project, plan = self._project, self._plan
        entries = [entry for entry in plan.locked.values() if entry]
        copies = {
            entry.id: [each for each in project.find_plain_copies(entry) if not each.is_edited] for entry in entries
        }
        shown = join_truncated([project.show(copy.folder) for each in copies.values() for copy in each])
        if not shown:
            return
        link = self._request.link
        if link is None:
            link = ui.agrees(f"These folders are identical copies of adopted skills: {shown}. Replace them with links?")
        if link:
            plan.locked |= {
                each.id: _plan_links_for_copies(project, plan, each, copies[each.id]) for each in entries if each.place
            }
        else:
            offer = Hint(Command("adopt", "--link"), " turns them into links")
            plan.notes.append(
                Hint(f"these identical copies will be updated together with their skills: {shown}; ", offer)
            )

    def _report_unused_records(self) -> None:
        """Report the other tools' files that can't be read, and their records of skills that aren't here."""
        reading, plan = self._fetched.reading, self._plan
        for shown, problem in reading.problems.items():
            if problem not in plan.errors:
                plan.refuse(shown, shown, problem)
        known = {wanted.name for wanted, _ in self._fetched.skills}
        known |= {name for entry in self._project.lock.values() for name in (entry.name, entry.upstream_name)}
        for name, shown in reading.absent.items():
            if name in known:
                continue
            if error := make_error_if_link(self._project, name):
                plan.refuse(name, shown, error)
            else:
                install = Hint("get it with ", Command("install", "SOURCE"))
                plan.warnings.append(Hint(f"{shown} lists {name}, which is not here; ", install))


def _require_adoptable(project: Project, folder: AgentSkillFolder) -> None:
    shown = project.show(folder.path)
    if not ids.is_safe_id(folder.id):
        hint = f"rename the folder to {ids.derive_name(folder.name) or 'skill'}, and adopt that with --from SOURCE"
        raise SkillkitError(f"the name of {shown} is not {ids.NAME_RULE}", hint, code=ErrorCode.INVALID_NAME)
    if not (is_skills_folder(folder.home) or project.root / folder.home == project.skills_dir):
        raise SkillkitError(
            f"{shown} is outside {project.root}, so it can't be recorded in the lock", "move it into the project"
        )


def _make_place(traced: TracedSkill, links: Sequence[LinkChange]) -> AdoptedPlace:
    """Return where the adopted skill, its links and its copies are, for its lock entry."""
    folder = traced.variant.folder
    copies = filter(_can_be_maintained, traced.variant.copies)
    return AdoptedPlace(
        home=folder.home if is_skills_folder(folder.home) else None,
        linked_in=tuple(sorted(link.path.rpartition("/")[0] for link in links)),
        copied_in=tuple(sorted(copy.home for copy in copies)),
        keeps_name=traced.base.keeps_name,
    )


def _can_be_maintained(copy: AgentSkillFolder) -> bool:
    """Return whether the lock can record a copy, so that updates reach it.

    The lock stores only the skills folder that a copy is in, so it can't record a copy inside a category.
    """
    return copy.id == copy.name and is_skills_folder(copy.home)


def _find_existing_links(project: Project, folder: AgentSkillFolder, homes: Sequence[str]) -> Iterator[LinkChange]:
    """Yield the links that another tool made to the skill in `folder`.

    skillkit records them as they are, and maintains them from now on.
    """
    real = paths.resolve(folder.path)
    for home in filter(is_skills_folder, homes):
        path, place = f"{home}/{folder.name}", project.root / home / folder.name
        if path in project.links:
            continue
        if is_link(place) and paths.resolve(place) == real:
            yield LinkChange(path, read_link_target(place))
        elif is_link_as_text(place, target := paths.make_relative(real, paths.resolve(place.parent))):
            yield LinkChange(path, target)


def _plan_links_for_copies(project: Project, plan: Plan, entry: LockEntry, copies: Sequence[PlainCopy]) -> LockEntry:
    """Plan to replace each identical copy with a link, and return the lock entry updated to list those links.

    Where symlinks can't be made, the copy stays, with a warning.
    """
    assert entry.place
    place, real = entry.place, paths.resolve(project.locate_adopted(entry))
    for copy in copies:
        path, home = (
            paths.make_relative(copy.folder, project.root),
            paths.make_relative(copy.folder.parent, project.root),
        )
        if not can_symlink(project, home):
            plan.warnings.append(f"symlinks can't be made in {home}, so {path} stays a copy")
            continue
        target = paths.make_relative(real, paths.resolve(copy.folder.parent))
        step = Put(copy.folder, target, Seen.from_folder(copy.contents), backup=copy.contents.has_users_files)
        plan.link_changes.append(LinkChange(path, target, Outcome(entry.id, Action.LINKED, path), [step]))
        copied_in = tuple(each for each in place.copied_in if each != home)
        place = replace(place, linked_in=tuple(sorted({*place.linked_in, home})), copied_in=copied_in)
    return replace(entry, place=place)


def _describe_adoption(traced: TracedSkill, shown: str) -> str:
    """Return the details for the report: where the skill is, what installed it, and which files are edited."""
    record, base = traced.variant.record, traced.base
    details = [f"in {shown}"]
    if isinstance(record, InstallerRecord):
        details.append(f"installed by {record.tool.name}")
    if base.adoption.certainty is Certainty.UNKNOWN:
        return ", ".join([*details, "original version unknown"])
    if base.adoption.certainty is Certainty.GUESSED:
        details.append("original version guessed")
    details.append(f"your edits are in {join_truncated(base.edits)}" if base.edits else "unedited")
    return ", ".join(details)


def _explain_doubt(entry: LockEntry, doubt: Doubt) -> str:
    """Return the warning that a skill's original version is uncertain, with what to check or to expect."""
    guess = f"the original version of {entry.id} is a guess"
    check = Hint("check that ", Command("diff", entry.id), " shows only your edits")
    match doubt:
        case Doubt.CLOSEST:
            return Hint(f"{guess}: it is the most similar version in {entry.origin}; ", check)
        case Doubt.RECORDED_IS_GONE:
            return Hint(f"{guess}, since the recorded version was not found in {entry.origin}; ", check)
        case Doubt.SAME_AS_ANOTHER:
            return Hint(f"{guess}: its files match a different version from the one that was recorded; ", check)
        case Doubt.UNEDITED_BUT_GONE:
            return Hint(
                f"{entry.id} is unedited, but {entry.origin} no longer has that version; ",
                Command("update", entry.id, "--conflict", "theirs"),
                " takes the current version",
            )
        case Doubt.FIRST_SOURCE_UNREAD:
            return Hint(
                f"{entry.id} first came from {entry.first_source}, which can't be read; "
                "skillkit can't tell the mirror's changes ",
                "from your edits, so ",
                Command("update"),
                " will treat every difference as a conflict",
            )
        case Doubt.NOTHING_ALIKE:
            return Hint(
                f"no version in {entry.origin} is similar enough to be the original of {entry.id}, so ",
                Command("update"),
                " will treat every difference as a conflict",
            )


def _explain_namesake(project: Project, entry: LockEntry, other: AgentSkillFolder) -> str:
    """Return the warning about a folder that has the adopted skill's name but other content."""
    return (
        f"{project.show(other.path)} differs from the skill {entry.id}, so it was left alone, and gets no updates; "
        "if it is a copy, take what you need from it and delete it, and if it is another skill, rename it"
    )
