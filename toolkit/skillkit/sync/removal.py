"""Which skills `sync` removes: those that it installed, that have no edits, and that nothing declares or requires.

`fleet status` asks the same functions about a commit.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from skillkit.git.sparse import NotCheckedOutError
from skillkit.install.candidate import Candidate
from skillkit.project.checkout import Checkout
from skillkit.sync.fetch import Upstream
from skillkit.sync.wanted import Declared


def is_no_longer_declared(upstream: Upstream, declared: Declared) -> bool:
    """Return whether sync installed this skill and no declaration selects it now.

    False while any declaration has an error, such as an unreadable source, since that one might select the skill.
    """
    return upstream.entry.is_synced and upstream.wanted is None and not declared.problems


def explain_why_undeclared(upstream: Upstream, declared: Declared) -> str:
    """Return why no declaration selects a skill, as a phrase that completes "the skill is ..."."""
    if any(skip.is_allowed and upstream.entry.upstream_name in skip.names for skip in declared.skips):
        return "skipped"
    successor = declared.replaced.get(upstream.entry.upstream_name)
    return f"replaced by {successor}" if successor else "no longer declared"


def find_removable(checkout: Checkout, declared: Declared, upstreams: Iterable[Upstream]) -> list[Upstream]:
    """Return the skills that `sync` would remove, before it checks whether another skill requires them."""
    undeclared = (each for each in upstreams if is_no_longer_declared(each, declared))
    return [each for each in undeclared if _is_known_to_be_unedited(checkout, each)]


def _is_known_to_be_unedited(checkout: Checkout, upstream: Upstream) -> bool:
    try:
        return not checkout.inspect(upstream.entry).is_edited
    except NotCheckedOutError:
        return False


def find_removals(removable: Sequence[Upstream], requirements: Mapping[str, Collection[str]]) -> list[Upstream]:
    """Return the `removable` skills that no remaining skill requires, directly or indirectly.

    `requirements` maps each skill's id to the names of the skills that it will require once `sync` has updated it.
    """
    removable_ids = {each.entry.id for each in removable}
    required = {name for skill_id, names in requirements.items() if skill_id not in removable_ids for name in names}
    removals = list(removable)
    while needed := [each for each in removals if not required.isdisjoint(_list_names(each))]:
        removals = [each for each in removals if each not in needed]
        for candidate in (each.candidate for each in needed):
            required.update(candidate.skill.requires if isinstance(candidate, Candidate) else ())
    return removals


def _list_names(upstream: Upstream) -> set[str]:
    """Return every name by which another skill may require this one."""
    names = {upstream.entry.name, upstream.entry.upstream_name}
    if isinstance(upstream.candidate, Candidate):
        names |= {upstream.candidate.skill.name, *upstream.candidate.skill.renamed_from}
    return names
