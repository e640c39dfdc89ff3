"""Fetching what `sync` needs from the sources: the next version of each installed skill, and the skills to add."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from skillkit.base import paths
from skillkit.base.errors import SkillkitError
from skillkit.base.frozen import frozen
from skillkit.install.candidate import Candidate
from skillkit.install.dependencies import Required, fetch_required
from skillkit.install.identity import GoneError, make_candidate
from skillkit.install.likeness import list_earlier_names, resembles
from skillkit.install.original import Originals, cache_candidates, fetch_merge_base
from skillkit.install.upstream import fetch_newest_allowed, run_per_source
from skillkit.project.checkout import open_checkout
from skillkit.project.declared import list_declarations
from skillkit.project.lock import LockEntry
from skillkit.skill import ids
from skillkit.sources.declared import find_final_successor
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.source import Snapshot
from skillkit.sync.wanted import Declared, Wanted, read_declared


@frozen
class Upstream:
    """An installed skill's lock `entry`, with the `candidate` that its source has now.

    `wanted` is set if a declaration selects the skill. The skill `is_redirected` if a declaration gave it another
    source, ref or range, in which case a lower version is intended and is no error.
    """

    entry: LockEntry
    candidate: Candidate | SkillkitError
    wanted: Wanted | None = None
    is_redirected: bool = False


@frozen
class FetchedForSync:
    """Everything that planning needs from the sources.

    `new` are the declared skills that are not installed yet. A skill is retired if its source names another skill that
    replaces it. `successors` has that replacement for each retired skill that the user installed by hand, by the
    retired skill's id.
    """

    declared: Declared
    upstreams: Sequence[Upstream]
    new: Sequence[tuple[Wanted, Candidate | SkillkitError]]
    successors: Mapping[str, Candidate | SkillkitError]
    required: Required
    originals: Originals

    @property
    def changed_upstreams(self) -> list[tuple[Wanted | None, Candidate]]:
        """The candidates whose files differ from those in the lock. Each comes with its `Wanted`, if it is declared."""
        return [
            (each.wanted, each.candidate)
            for each in self.upstreams
            if isinstance(each.candidate, Candidate) and not each.candidate.has_locked_files(each.entry)
        ]

    @property
    def changes_skills_of_standards(self) -> bool:
        """Whether a declaration with the source `$standards` brings a new skill, or a new version of a skill."""
        return any(
            wanted and wanted.declaration.follows_standards for wanted, _ in (*self.changed_upstreams, *self.new)
        )


def fetch_skills(fetcher: Fetcher) -> FetchedForSync:
    """Fetch and cache all that `sync` may install, with the merge bases, so that planning needs no network."""
    originals = Originals(fetcher)
    originals.fetch_for_checkout()
    declared = read_declared(fetcher, list_declarations(fetcher.project))
    upstreams, new = fetch_versions(fetcher, declared)
    successors = _fetch_successors(fetcher, upstreams)

    for each in upstreams:
        if isinstance(each.candidate, Candidate):
            fetch_merge_base(fetcher, originals, each.entry, each.candidate)
    found = [*(each.candidate for each in upstreams), *(each for _, each in new), *successors.values()]
    required = fetch_required(fetcher, [each for each in found if isinstance(each, Candidate)])
    cache_candidates(fetcher, [*found, *required.values()])
    return FetchedForSync(declared, upstreams, new, successors, required, originals)


def fetch_versions(
    fetcher: Fetcher, declared: Declared
) -> tuple[list[Upstream], list[tuple[Wanted, Candidate | SkillkitError]]]:
    """Return the next version of each installed skill, and the declared skills that are not installed yet.

    A skill that the declarations disagree about is in neither list. This also works on a project in a commit.
    """
    upstreams = _fetch_installed(fetcher, declared)
    installed = {each.wanted.skill.name for each in upstreams if each.wanted}
    missing = [wanted for name, wanted in declared.wanted.items() if name not in installed]
    new = _load_missing(fetcher, missing)
    if not declared.problems:
        upstreams = [_switch_to_declared_source(fetcher, each, new) for each in upstreams]
    for each in upstreams:
        if each.wanted:
            new.pop(each.wanted.skill.name, None)
    return upstreams, list(new.values())


def _fetch_installed(fetcher: Fetcher, declared: Declared) -> list[Upstream]:
    """Fetch the newest allowed version of each installed skill.

    A declared skill usually follows its declaration's source and range, and any other follows those in its lock entry.
    `_redirect_to_declaration` has the exceptions.
    """
    lock = fetcher.project.lock
    entries = [entry for entry in lock.values() if entry.upstream_name not in declared.disputed]
    by_earlier_name = {name: each for each in declared.wanted.values() for name in each.skill.renamed_from}
    under_own_name = {entry.name for entry in entries if not entry.is_renamed}
    expected: dict[str, Wanted | None] = {}
    targets = []
    for entry in entries:
        # If the user installed a second copy under another name, they may want it at its own version.
        is_second_copy = entry.is_renamed and entry.upstream_name in under_own_name and not entry.is_synced
        options = (declared.wanted.get(entry.upstream_name), by_earlier_name.get(entry.upstream_name))
        wanted = next((each for each in options if each and _could_be_same_skill(fetcher, entry, each)), None)
        wanted = wanted or _find_declared_before_rename(fetcher, entry, declared)
        wanted = expected[entry.id] = None if is_second_copy else wanted
        targets.append(_redirect_to_declaration(fetcher, entry, wanted, declared))

    def fetch(target: LockEntry) -> Candidate:
        return fetch_newest_allowed(fetcher, target, target.range if target.range != lock[target.id].range else None)

    upstreams = []
    for target, candidate in run_per_source(fetcher, targets, fetch):
        entry, wanted = lock[target.id], expected[target.id]
        if isinstance(candidate, Candidate):
            # Match the installed skill with a declared skill again, since the fetch shows whether upstream renamed it.
            # If the skill's range keeps it at a version from before a rename, the earlier match still holds.
            is_held_back = wanted is not None and (wanted.skill.problem is not None or _keeps_own_range(entry, wanted))
            wanted = declared.wanted.get(candidate.skill.name, wanted if is_held_back else None)
            wanted = wanted if wanted and _could_be_same_skill(fetcher, target, wanted) else None
        elif wanted and isinstance(candidate, GoneError) and wanted.skill.name in list_earlier_names(fetcher, entry):
            wanted = None  # The fetch showed that the declared skill with the earlier name is a different skill.
        upstreams.append(Upstream(entry, candidate, wanted, is_redirected=target != entry))
    return upstreams


def _find_declared_before_rename(fetcher: Fetcher, entry: LockEntry, declared: Declared) -> Wanted | None:
    """Return the declared skill that has one of the installed skill's earlier names, or None.

    That happens when the project goes back to a release from before a rename.
    """
    for name in list_earlier_names(fetcher, entry) if declared.wanted else ():
        wanted = declared.wanted.get(name)
        if wanted and _could_be_same_skill(fetcher, entry, wanted):
            # If that release has the rename, the declared skill is a new one that took the name.
            return None if any(not each.problem for each in wanted.snapshot.find_renamed(name)) else wanted
    return None


def _redirect_to_declaration(
    fetcher: Fetcher, entry: LockEntry, wanted: Wanted | None, declared: Declared
) -> LockEntry:
    """Return the lock entry with the source, ref and range that the skill is to follow from now on."""
    if wanted and _keeps_own_range(entry, wanted):
        return entry
    snapshot = wanted.snapshot if wanted else _find_sole_declared_snapshot(fetcher, entry, declared)
    return replace(entry, origin=snapshot.origin, range=snapshot.range) if snapshot else entry


def _keeps_own_range(entry: LockEntry, wanted: Wanted) -> bool:
    """Return whether a declared skill keeps the version range or ref that the user installed it with by hand.

    It keeps them if its declaration gives neither a range nor a ref. Dropping them would bring unreleased changes that
    the user didn't ask for.
    """
    return not entry.is_synced and bool(entry.range or entry.origin.ref) and not wanted.is_constrained


def _could_be_same_skill(fetcher: Fetcher, entry: LockEntry, wanted: Wanted) -> bool:
    """Return whether a declared skill could be this installed one, and not another skill that shares its name."""
    source = fetcher.get_source(wanted.snapshot.origin)
    return source.provides_update(entry, wanted.skill) and wanted.skill.folder not in entry.namesakes


def _find_sole_declared_snapshot(fetcher: Fetcher, entry: LockEntry, declared: Declared) -> Snapshot | None:
    """Return the snapshot to update an undeclared skill from, if declarations name exactly one version of its source.

    This applies only to a skill that `sync` installed. If `sync` keeps the skill, because another skill requires it or
    because it has edits, it is then updated together with the declared skills from its source.
    """
    if not entry.is_synced or declared.problems:
        return None
    snapshots = {each for each in declared.snapshots if fetcher.get_source(each.origin).is_same_as(entry.origin)}
    snapshot = snapshots.pop() if len(snapshots) == 1 else None
    if snapshot is None or not paths.is_within(entry.upstream_folder or "", snapshot.origin.path):
        return None
    # In a source without history, such as a catalogue, a range limits only the skills that the declaration selects.
    return snapshot if snapshot.range is None or snapshot.keeps_history else None


def _load_missing(fetcher: Fetcher, missing: Sequence[Wanted]) -> dict[str, tuple[Wanted, Candidate | SkillkitError]]:
    """Load the skills that are not installed yet, and return them keyed by name.

    Consecutive skills from one snapshot are loaded together, so that their files come in a single request.
    """
    loaded: dict[str, tuple[Wanted, Candidate | SkillkitError]] = {}
    for snapshot, run in groupby(missing, key=lambda wanted: wanted.snapshot):
        group = list(run)
        try:
            for wanted, skill in zip(group, snapshot.load([each.skill for each in group]), strict=True):
                loaded[wanted.skill.name] = wanted, skill.problem or make_candidate(fetcher, snapshot, skill)
        except SkillkitError as error:
            loaded |= {wanted.skill.name: (wanted, error) for wanted in group}
    return loaded


def _switch_to_declared_source(
    fetcher: Fetcher, upstream: Upstream, new: Mapping[str, tuple[Wanted, Candidate | SkillkitError]]
) -> Upstream:
    """Switch a skill that `sync` installed to another source, if a skill of the same name is now declared there.

    This happens when a repository has moved. A skill with edits switches only if the two resemble each other, so that
    the edits are never merged into an unrelated skill.
    """
    entry, old = upstream.entry, upstream.candidate
    if upstream.wanted or not entry.is_synced or entry.name not in new:
        return upstream
    wanted, candidate = new[entry.name]
    if not isinstance(candidate, Candidate):
        return upstream
    if open_checkout(fetcher.project).inspect(entry).is_edited:
        is_renamed = isinstance(old, Candidate) and old.skill.name != entry.upstream_name
        if is_renamed or not resembles(fetcher, entry, candidate.skill):
            return upstream
    return Upstream(entry, candidate, wanted, is_redirected=True)


def _fetch_successors(fetcher: Fetcher, upstreams: Sequence[Upstream]) -> dict[str, Candidate | SkillkitError]:
    """Fetch the replacement for each retired skill that the user installed by hand, by the retired skill's id.

    Declared skills need none of this, since a declaration selects the successor in place of the retired skill.
    """
    successors: dict[str, Candidate | SkillkitError] = {}
    present = {skill.name for skill in fetcher.project.skills}
    for each in upstreams:
        old = each.candidate
        if each.entry.is_synced or each.wanted or not isinstance(old, Candidate) or not old.skill.replaced_by:
            continue
        try:
            snapshot = fetcher.open_whole_source(fetcher.reopen(old.snapshot.origin, old.snapshot.shared_range))
            fetcher.admit(snapshot.origin)
            [skill] = snapshot.load([find_final_successor(snapshot, old.skill)])
            successors[each.entry.id] = skill.problem or make_candidate(fetcher, snapshot, skill)
        except SkillkitError as error:
            # The user may have got the successor from another source.
            if ids.extract_name(old.skill.replaced_by) not in present:
                successors[each.entry.id] = error
    return successors
