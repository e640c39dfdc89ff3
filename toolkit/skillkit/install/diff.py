"""`skillkit diff`: local edits, or what an update would bring. It writes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from skillkit.base.diff import Change, drift, unified
from skillkit.base.errors import SkillkitError, SourceError
from skillkit.base.text import join_truncated
from skillkit.base.tree import Tree
from skillkit.install.original import as_installed, base_of
from skillkit.install.safety import new_powers
from skillkit.install.upstream import newest_allowed, per_source
from skillkit.project.drift import inspect
from skillkit.project.lock import Locked
from skillkit.project.project import Project
from skillkit.project.selection import select_installed
from skillkit.sources.fetcher import Access, Fetcher


@dataclass(frozen=True, slots=True)
class Difference:
    id: str
    changes: Mapping[str, Change] = field(default_factory=dict)
    text: str = ""
    callouts: Sequence[str] = ()
    error: SkillkitError | None = None


def diff(project: Project, words: Sequence[str], access: Access, *, upstream: bool = False) -> list[Difference]:
    """From each skill as it was installed, to the local files or to what an update would bring."""
    fetcher = Fetcher(project, replace(access, read_only=True))
    results = per_source(select_installed(project, words), lambda entry: _difference(project, fetcher, entry, upstream))
    differences = [
        Difference(entry.id, error=each) if isinstance(each, SkillkitError) else each for entry, each in results
    ]
    return [each for each in differences if each.changes or each.callouts or each.error]


def _difference(project: Project, fetcher: Fetcher, entry: Locked, upstream: bool) -> Difference:
    installed, callouts = inspect(project, entry), []
    target = installed.contents.tree
    if upstream:
        offer = newest_allowed(project, fetcher, entry).offer.downloaded()
        if offer.problem:
            raise offer.problem
        target = as_installed(offer.tree, entry.name, offer.name)
        callouts += [f"upstream moved it to {offer.id}"] if offer.id != entry.upstream_id else []
    changed, base = drift(entry.files, target), base_of(fetcher, installed)
    originals = {path: base.content(path) for path in changed if path in entry.files}
    lost = [path for path, file in originals.items() if file is None]
    before = Tree({path: file for path, file in originals.items() if file})
    after = Tree({path: target[path] for path in changed if path in target and path not in lost})
    message = (
        f"{entry.id}: the installed version of {join_truncated(lost)} is not in the cache, the source or git history"
    )
    error = SourceError(message, f"make {entry.origin} reachable at the locked version") if lost else None
    callouts += new_powers(before, after) if upstream else []
    return Difference(entry.id, changed, unified(before, after, project.show(installed.folder)), callouts, error)
