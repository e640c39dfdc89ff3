"""Installing the skills that another skill names in `metadata.requires-skills`."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from skillkit.base.errors import SkillkitError
from skillkit.install.candidate import Candidate
from skillkit.install.identity import make_candidate
from skillkit.install.planner import InstallPlanner
from skillkit.project.checkout import Checkout, open_checkout
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.sources.builds import choose_matching_builds
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.skill import mark_name_collisions

# Maps each required name to its candidate, or to the error from fetching it. A name that the source lacks is left out.
Required = Mapping[str, Candidate | SkillkitError]


def fetch_required(fetcher: Fetcher, candidates: Iterable[Candidate]) -> Required:
    """Fetch the skills that the candidates require and the project lacks, and what those require in turn."""
    queue = list(candidates)
    required: dict[str, Candidate | SkillkitError] = {}
    if not any(candidate.skill.requires for candidate in queue):
        return required
    present = _list_names(fetcher.project, open_checkout(fetcher.project))
    present |= {candidate.skill.name for candidate in queue}
    for candidate in queue:
        for name in candidate.skill.requires:
            if name in present or name in required:
                continue
            try:
                if needed := _fetch_required_skill(fetcher, candidate, name):
                    required[name] = needed
                    queue.append(needed)
            except SkillkitError as error:
                required[name] = error
    return required


def plan_required(
    planner: InstallPlanner,
    candidates: Sequence[Candidate],
    required: Required,
    *,
    is_synced: bool = False,
    generated: Collection[str] = (),
) -> None:
    """Plan to install the skills that the candidates require. A required skill that is installed stays as it is.

    `generated` names the skills that `sync` is about to generate, which count as present.
    """
    queue = [candidate for candidate in candidates if candidate.skill.requires]
    if not queue:
        return
    present = _list_names(planner.project, planner.checkout) | {candidate.skill.name for candidate in candidates}
    present |= {ids.extract_name(outcome.id) for outcome in planner.plan.outcomes} | set(generated)
    for candidate in queue:
        for name in candidate.skill.requires:
            if name in present:
                continue
            present.add(name)
            needed = required.get(name)
            if needed is None:
                planner.plan.warnings.append(f"{candidate.skill.id} requires {name}, which is not in its source")
                continue
            try:
                if isinstance(needed, SkillkitError):
                    raise needed
                if needed.skill.name != name and needed.skill.name in present:
                    continue  # The required skill was renamed, and is installed under its new name.
                present.add(needed.skill.name)
                planner.add(needed, needed.skill.id, f"required by {candidate.skill.name}", is_synced=is_synced)
                queue.append(needed)
            except SkillkitError as error:
                planner.plan.refuse(name, name, error)


def _list_names(project: Project, checkout: Checkout) -> set[str]:
    """Return the names of the skills that the project has.

    A skill that is on disk but has left the lock doesn't count.
    """
    installed = {name for entry in project.lock.values() for name in (entry.name, entry.upstream_name)}
    strays = {stray.folder for stray in checkout.strays}
    return installed | {skill.name for skill in project.skills if skill.folder not in strays}


def _fetch_required_skill(fetcher: Fetcher, candidate: Candidate, name: str) -> Candidate | None:
    """Return the skill in the candidate's source that has this name or was renamed from it, or else None."""
    # A range for one skill's version doesn't apply to the skills that it requires.
    snapshot = candidate.snapshot
    if snapshot.range != snapshot.shared_range:
        snapshot = fetcher.reopen(snapshot.origin, snapshot.shared_range)
    if not snapshot.find_named(name):
        whole = fetcher.open_whole_source(snapshot)
        near = whole.narrow(candidate.skill.folder)
        snapshot = near if near.find_named(name) else whole
    if not snapshot.find_named(name) and len(new_names := {each.name for each in snapshot.find_renamed(name)}) == 1:
        [name] = new_names
    if not snapshot.find_named(name):
        for error in snapshot.unsearched.values():
            raise error
        return None
    fetcher.admit(snapshot.origin)
    released = snapshot.resolve_required(snapshot.find_named(name)[0])
    if released.find_named(name):
        snapshot = released
    builds = choose_matching_builds(candidate.skill, snapshot.load(snapshot.find_named(name)))
    return make_candidate(fetcher, snapshot, mark_name_collisions(builds)[0])
