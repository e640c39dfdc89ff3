"""Reading a project's declarations, to find the one skill that it wants under each name."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import Tree
from skillkit.project.declaration import Declaration
from skillkit.project.declared import Skip, find_skip
from skillkit.project.origin import Origin
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.sources.builds import BuildPreference
from skillkit.sources.declared import select_declared
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.parse_address import parse_files_address
from skillkit.sources.skill import SourceSkill, mark_name_collisions
from skillkit.sources.source import Snapshot

_MISTAKES_IN_A_DECLARATION = (ErrorCode.NO_VERSION, ErrorCode.USAGE)


@frozen
class Wanted:
    """A skill that a declaration selects, and its source at the declared range. Its files are not loaded yet."""

    skill: SourceSkill
    snapshot: Snapshot
    declaration: Declaration

    @property
    def is_named(self) -> bool:
        """Whether the declaration asks for this skill by name, and not for its category or its whole source."""
        names = {self.skill.name, *self.skill.renamed_from}
        return any(ids.extract_name(word) in names for word in self.declaration.select)

    @property
    def is_constrained(self) -> bool:
        """Whether the declaration gives a range or a ref."""
        return bool(self.snapshot.range or self.snapshot.origin.ref)

    def may_be_left_out(self, failure: SkillkitError, satisfied: Collection[Declaration]) -> bool:
        """Return whether a failure to install this skill deserves only a warning.

        That is so if the skill has no version in the range, was not selected by name, and its declaration is among
        the `satisfied` ones, which gave the project at least one other skill.
        """
        return failure.code is ErrorCode.NO_VERSION and self.declaration in satisfied and not self.is_named


@dataclass(eq=False, repr=False)
class Declared:
    """What a project's declarations select.

    `wanted` has the skills by name, without those that the project skips. `replaced` gives the successor of each
    retired skill. `disputed` are the names that declarations disagree about, and those skills are left as they are.
    Each of the `problems` is an error with the id or the source that it is about.
    """

    wanted: dict[str, Wanted] = field(default_factory=dict)
    snapshots: list[Snapshot] = field(default_factory=list)
    replaced: dict[str, str] = field(default_factory=dict)
    skips: list[Skip] = field(default_factory=list)
    disputed: set[str] = field(default_factory=set)
    problems: list[tuple[str, SkillkitError]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_declared(fetcher: Fetcher, declarations: Sequence[Declaration]) -> Declared:
    """Read the declarations' sources, and return the skills that the declarations select.

    If a declaration fails, its error is added to the result's `problems`, and the other declarations are still read.
    """
    declared = Declared()
    by_name: dict[str, list[Wanted]] = {}
    for declaration in declarations:
        try:
            for wanted in _read_declaration(fetcher, declaration, declared):
                by_name.setdefault(wanted.skill.name, []).append(wanted)
        except SkillkitError as error:
            declared.problems.append((declaration.shown, point_to_declaration(declaration, error)))
    for name, selections in by_name.items():
        skill = selections[0].skill
        if skip := find_skip(fetcher.project, skill.id, (each.declaration for each in selections), skill.renamed_from):
            declared.skips.append(skip)
            if skip.is_allowed:
                continue
        try:
            declared.wanted[name] = _reconcile(fetcher, selections) if len(selections) > 1 else selections[0]
        except SkillkitError as error:
            declared.disputed.add(name)
            declared.problems.append((skill.id, error))
    return declared


def point_to_declaration(declaration: Declaration, error: SkillkitError) -> SkillkitError:
    """Return the error, reworded to point to the declaration's file and line instead of to an option of `install`.

    This applies to errors about usage, a version, a missing source or an unknown skill. Others are returned unchanged.
    """
    if error.code in _MISTAKES_IN_A_DECLARATION:
        return SkillkitError(error.message, f"correct the declaration at {declaration.place}", code=error.code)
    if error.code is ErrorCode.NOT_FOUND:
        hint = Hint(f"it is declared at {declaration.place}; ", error.hint)
        return SourceError(error.message, hint, code=error.code)
    if error.code is ErrorCode.UNKNOWN_SKILL:
        return SkillkitError(f"{declaration.place}: {error.message}", error.hint, code=error.code)
    return error


def _read_declaration(fetcher: Fetcher, declaration: Declaration, declared: Declared) -> list[Wanted]:
    """Return the skills that one declaration selects, and add its warnings and problems to `declared`."""
    if declaration.follows_standards:
        snapshot, name = _open_standards_source(fetcher, declaration), None
    else:
        snapshot, name = fetcher.open_typed(declaration.source, declaration.version)
    preference = BuildPreference((), fetcher.list_installed_builds(snapshot))
    selection = select_declared(snapshot, replace(declaration, select=(name,)) if name else declaration, preference)
    declared.snapshots.append(snapshot)
    declared.replaced |= selection.replaced
    declared.warnings += [*selection.warnings, *(skipped.message for skipped in snapshot.skipped)]
    declared.problems += [(declaration.shown, point_to_declaration(declaration, error)) for error in selection.problems]
    declared.problems += [(declaration.shown, error) for error in _find_unreadable_installed_skills(fetcher, snapshot)]
    own = _find_skills_offered_here(fetcher, snapshot.origin, selection.skills)
    return [Wanted(skill, snapshot, declaration) for skill in selection.skills if skill.name not in own]


def _open_standards_source(fetcher: Fetcher, declaration: Declaration) -> Snapshot:
    """Open the whole repository of the project's standards, at the release that `sync` pins the standards to."""
    project, standards = fetcher.project, fetcher.project.settings.standards
    if standards is None:
        hint = Hint(
            "run ", Command("init", "--standards", "SOURCE"), ", or give that declaration the skills' own source"
        )
        raise SkillkitError(f"{declaration.place} names {declaration.source}, but this project has no standards", hint)
    if declaration.version:
        message = f"{declaration.place} gives a version, but {declaration.source} follows the standards' range"
        raise SkillkitError(message, "delete that version, or name the repository in place of $standards")
    source = fetcher.make_source(parse_files_address(standards.source, project, start=project.root))
    release = source.read_files(lambda volume, folder: Tree(), standards.version)
    origin = replace(release.origin, path="") if release.origin.is_repository else release.origin
    # Without a range or a ref, standards are read at their highest release, but skills at the newest commit. The range
    # `*` makes the skills come from that release too.
    return fetcher.reopen(origin, standards.version or ("*" if release.tag and not origin.ref else None))


def _find_unreadable_installed_skills(fetcher: Fetcher, snapshot: Snapshot) -> Iterator[SkillkitError]:
    """Yield an error for each skill that `sync` installed, if its folder or catalogue entry upstream can't be read.

    Without the error, the skill would look retired, and `sync` would remove it.
    """
    source = fetcher.get_source(snapshot.origin)
    for skipped in snapshot.skipped:
        for entry in fetcher.project.lock.values():
            folder = entry.upstream_folder or ""
            is_hidden = skipped.name == entry.upstream_name or paths.is_within(folder, skipped.name)
            if is_hidden and entry.is_synced and source.is_same_as(entry.origin):
                yield SkillkitError(skipped.message, "ask the source's owner to correct that")


def _reconcile(fetcher: Fetcher, selections: Sequence[Wanted]) -> Wanted:
    """Return the one skill that satisfies all the declarations that select its name, or raise if they disagree.

    A declaration that gives no range or ref accepts those of the others.
    """
    if not _are_from_one_source(fetcher, selections):
        raise _make_disagreement_error(selections, "from different sources")
    constrained = [each for each in selections if each.is_constrained] or selections
    if len({each.snapshot.origin.ref for each in constrained}) > 1:
        raise _make_disagreement_error(constrained, "at different refs")
    ranges = list(dict.fromkeys(each.snapshot.range for each in constrained if each.snapshot.range))
    if len(ranges) > 1:
        from skillkit.base.versions import intersect_ranges

        return _find_in_all_ranges(fetcher, constrained, intersect_ranges(ranges))
    return _choose_among_namesakes(constrained)


def _are_from_one_source(fetcher: Fetcher, selections: Sequence[Wanted]) -> bool:
    """Return whether all the declarations take a skill from one source.

    Two local sources count as one if one's folder is inside the other's, unless they have different skills at the same
    relative path. For example, the inner source may be a repository with a `skills/review` of its own.
    """
    source = fetcher.get_source(selections[0].snapshot.origin)
    if not all(source.is_same_as(each.snapshot.origin) for each in selections):
        return False
    by_folder: dict[str, list[Wanted]] = {}
    for each in selections:
        by_folder.setdefault(each.skill.folder, []).append(each)
    return not any(_differ_on_disk(one, other) for group in by_folder.values() for one, other in combinations(group, 2))


def _differ_on_disk(one: Wanted, other: Wanted) -> bool:
    """Return whether two skills are in different folders on this disk, and have different files."""
    if one.snapshot.find_folder_on_disk(one.skill) == other.snapshot.find_folder_on_disk(other.skill):
        return False
    return one.snapshot.load([one.skill])[0].tree != other.snapshot.load([other.skill])[0].tree


def _find_in_all_ranges(fetcher: Fetcher, selections: Sequence[Wanted], version_range: str) -> Wanted:
    """Return the skill at a version in `version_range`, which is the intersection of the declarations' ranges."""
    first = selections[0]
    try:
        snapshot = fetcher.reopen(first.snapshot.origin, version_range)
        named = snapshot.find_named(first.skill.name)
        skills = snapshot.describe([skill for skill in named if skill.folder == first.skill.folder] or named)
        for skill in skills:
            if skill.problem:
                raise skill.problem
            snapshot.get_skill_snapshot(skill).require_version_in_range(skill)
    except SkillkitError as error:
        if error.code is not ErrorCode.NO_VERSION:
            raise
        skills = []
    if not skills:
        raise _make_disagreement_error(selections, "with ranges that have no version in common")
    return _choose_among_namesakes([Wanted(skill, snapshot, first.declaration) for skill in skills])


def _choose_among_namesakes(namesakes: Sequence[Wanted]) -> Wanted:
    """Choose among a source's skills that have the same name, preferring one that has no problem.

    Raises if two that have no problem are not identical copies.
    """
    by_folder = {each.skill.folder: each for each in reversed(namesakes)}
    if len(by_folder) == 1:
        return namesakes[0]
    loaded = [replace(each.snapshot.load([each.skill])[0], folder=folder) for folder, each in by_folder.items()]
    skill = min(mark_name_collisions(loaded), key=lambda skill: skill.problem is not None)
    if skill.problem and skill.problem.code is ErrorCode.COLLISION:
        hint = f"select one of them by its id or folder, at {namesakes[0].declaration.place}"
        raise SkillkitError(skill.problem.message, hint, code=ErrorCode.COLLISION)
    return by_folder[skill.folder]


def _make_disagreement_error(selections: Sequence[Wanted], how: str) -> SkillkitError:
    def describe(declaration: Declaration) -> str:
        return " ".join(filter(None, (declaration.shown, declaration.version, f"at {declaration.place}")))

    declarations = " and ".join(dict.fromkeys(describe(each.declaration) for each in selections))
    message = f"{selections[0].skill.name} is declared {how}, so it was left as it is: {declarations}"
    return SkillkitError(message, "make the declarations agree, or select it in only one", code=ErrorCode.COLLISION)


def _find_skills_offered_here(fetcher: Fetcher, origin: Origin, declared: Sequence[SourceSkill]) -> set[str]:
    """Return the names of the skills that the project itself offers, if `origin` is the project's own repository.

    Otherwise the result is empty. A repository that writes or mirrors the declared skills may use the same standards
    that declare them, and `sync` must not install those skills into the repository that they come from.
    """
    project = fetcher.project
    offered = _list_own_skill_names(project, origin, declared) | _list_mirrored_skill_names(project, origin, declared)
    return offered if offered and _is_own_repository(fetcher, origin) else set()


def _list_own_skill_names(project: Project, origin: Origin, declared: Sequence[SourceSkill]) -> set[str]:
    if project.storage.can_search_for_skills():
        return {skill.name for skill in project.select_own(project.skills)}
    # A commit isn't searched for skills, so look where the source has them.
    installed = {entry.name for entry in project.lock.values()}
    folders = {each.name: project.root / origin.path / each.folder for each in declared if each.name not in installed}
    return {
        name
        for name, folder in folders.items()
        if project.storage.is_folder(folder) and (not project.skills_folders or project.is_in_skills_folder(folder))
    }


def _list_mirrored_skill_names(project: Project, origin: Origin, declared: Sequence[SourceSkill]) -> set[str]:
    """Return the names of the declared skills that this project mirrors, given that `origin` is its own repository.

    A skill counts if the project installed it from another source, into the folder in which `origin` has it.
    """
    from_elsewhere = (entry for entry in project.lock.values() if not entry.origin.is_same_place(origin))
    folders = {project.get_folder(entry.id) for entry in from_elsewhere}
    return {each.name for each in declared if project.root / origin.path / each.folder in folders}


def _is_own_repository(fetcher: Fetcher, origin: Origin) -> bool:
    """Return whether `origin` is the project's own repository, going by its path or by the URL of its remote."""
    root, trust = fetcher.project.root, fetcher.access.trust
    place = (trust.place if trust else None) or root
    if origin.is_remote:
        from skillkit.git.repository import Repository

        url = place if isinstance(place, str) else Repository(place).read_setting("remote.origin.url")
        return origin.is_same_place(replace(origin, location=url))
    if trust and isinstance(trust.place, Path) and root == trust.repository:
        # `fleet sync` works on a copy beside the checkout, and from there a path may lead back to the checkout.
        return origin.location == "." or paths.resolve(root / origin.location) == paths.resolve(trust.place)
    return origin.location == "."
