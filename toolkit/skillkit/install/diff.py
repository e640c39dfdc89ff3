"""`skillkit diff`: local edits, or what an update would bring. It writes nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from skillkit.base.capabilities import Capability
from skillkit.base.diff import Diff, FileChangeKind, find_drift, make_diff
from skillkit.base.errors import SkillkitError, SourceError
from skillkit.base.text import join_truncated
from skillkit.base.tree import Tree
from skillkit.install.original import Originals, apply_installed_name
from skillkit.install.status import select_compared
from skillkit.install.upstream import fetch_newest_allowed, run_per_source
from skillkit.lint.capabilities.find import describe_risky_changes, find_new_capabilities
from skillkit.project.checkout import Checkout
from skillkit.project.drift import InstalledSkill, InstalledState
from skillkit.project.lock import LockEntry
from skillkit.project.nested import report_nested_projects
from skillkit.project.project import Project
from skillkit.project.selection import select_installed
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.transaction.links.copies import ComparedCopy, CopyState, compare_copies


@dataclass(frozen=True, slots=True)
class Difference:
    """How one skill differs from the version that was installed, or the error that prevented the comparison."""

    id: str
    changes: Mapping[str, FileChangeKind] = field(default_factory=dict)
    diff: Diff = field(default_factory=Diff)
    callouts: Sequence[str] = ()
    error: SkillkitError | None = None
    capabilities: Sequence[Capability] = ()


@dataclass(frozen=True, slots=True)
class DiffReport:
    """The skills and copies that differ or couldn't be compared. Unchanged ones are left out."""

    skills: Sequence[Difference]
    copies: Sequence[ComparedCopy] = ()


def diff(project: Project, words: Sequence[str], access: SourceAccess, *, upstream: bool = False) -> DiffReport:
    """Compare each skill as it was installed with its local files or, with `upstream`, with what an update brings."""
    if not words:
        report_nested_projects(project)
    fetcher = Fetcher(project, replace(access, read_only=True))
    originals = Originals(fetcher)
    originals.fetch_for_checkout()
    checkout = Checkout(project, originals.read_version)
    if upstream:
        compare = partial(_compare_upstream, fetcher, checkout)
        return DiffReport(_list_differences(fetcher, select_installed(project, words), compare))
    compared = select_compared(project, words)
    skills = _list_differences(fetcher, compared.entries, partial(_compare_checkout, fetcher, checkout))
    copies = [copy for copy in compare_copies(project, compared.copies) if copy.state is not CopyState.CLEAN]
    return DiffReport(skills, copies)


def _list_differences(
    fetcher: Fetcher, entries: Sequence[LockEntry], compare: Callable[[LockEntry], Difference]
) -> list[Difference]:
    differences = []
    for entry, result in run_per_source(fetcher, entries, compare):
        if isinstance(result, SkillkitError):
            differences.append(Difference(entry.id, error=result))
        elif result.changes or result.callouts:
            differences.append(replace(result, id=entry.id))
    return differences


def _compare_checkout(fetcher: Fetcher, checkout: Checkout, entry: LockEntry) -> Difference:
    return compare_local_edits(fetcher, checkout.inspect(entry))


def compare_local_edits(fetcher: Fetcher, installed: InstalledSkill) -> Difference:
    """Return how a skill's files differ from the version that was installed."""
    return _compare_with_installed(fetcher, installed, installed.contents.tree, with_capabilities=False)


def _compare_upstream(fetcher: Fetcher, checkout: Checkout, entry: LockEntry) -> Difference:
    candidate = fetch_newest_allowed(fetcher, entry)
    skill = candidate.skill
    if skill.contents is None or (entry.adoption and candidate.has_locked_files(entry)):
        return Difference(entry.id)
    target = apply_installed_name(skill.tree, entry.choose_written_name(entry.name, skill.name), skill.name)
    difference = _compare_with_installed(fetcher, checkout.inspect(entry), target, with_capabilities=True)
    callouts = [] if skill.id == entry.upstream_id else [f"upstream moved it to {skill.id}"]
    if candidate.is_lower_than(entry):
        callouts.append(f"{candidate.label} is a lower version, which `update` takes only with --allow-downgrade")
    return replace(difference, callouts=[*callouts, *difference.callouts])


def _compare_with_installed(
    fetcher: Fetcher, installed: InstalledSkill, target: Tree, *, with_capabilities: bool
) -> Difference:
    """Return how `target` differs from the files that were installed."""
    entry, originals = installed.entry, Originals(fetcher)
    changed = find_drift(entry.files, target)
    needed = [path for path in changed if path in entry.files]
    if installed.state is InstalledState.MISSING or not installed.changes.keys().isdisjoint(needed):
        originals.fetch(entry)
    before = Tree({path: file for path in needed if (file := originals.read_file(installed, path))})
    lost = [path for path in needed if path not in before]
    after = Tree({path: target[path] for path in changed if path in target and path not in lost})

    error = None
    if lost:
        files = join_truncated(lost)
        message = f"{entry.id}: the installed version of {files} is not in the cache, the source or git history"
        error = SourceError(message, f"make {entry.origin} reachable at the locked version")
    edits = make_diff(before, after, fetcher.project.show(installed.folder))
    if not with_capabilities:
        return Difference(entry.id, changed, edits, error=error)
    # The unchanged files are compared too, since a network host is not new if one of them already names it.
    whole_before = target.without(changed).with_files(before)
    new = find_new_capabilities(whole_before, target)
    return Difference(entry.id, changed, edits, describe_risky_changes(whole_before, target, new), error, new)
