"""Applying the policies' `deny` and `exempt` to what a skill can do. A skill can't exempt itself."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skillkit.base.capabilities import Capability, group_by_kind
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin
from skillkit.project.policy import Exemption, Policy

if TYPE_CHECKING:
    from skillkit.project.installers.record import OtherInstall


@frozen
class Provenance:
    """What an exemption is matched against: a skill's name in its source, and that source.

    A skill that was written in this project has no `origin`. A skill that another tool installed has none either if
    that tool's record can't be read, and then `is_source_unknown` is true.
    """

    name: str
    origin: Origin | None = None
    is_source_unknown: bool = False

    @classmethod
    def from_entry(cls, folder_name: str, entry: LockEntry | None, other: "OtherInstall | None" = None) -> "Provenance":
        if entry:
            return cls(entry.upstream_name, entry.origin)
        return cls(folder_name, other.origin, is_source_unknown=other.origin is None) if other else cls(folder_name)


class Denial(NamedTuple):
    capability: Capability
    policy: Policy


def denies_anything(policies: Sequence[Policy]) -> bool:
    return any(policy.deny for policy in policies)


def find_denials(
    policies: Sequence[Policy], root: Path, skill: Provenance, found: Sequence[Capability]
) -> list[Denial]:
    """Return each of the `found` capabilities that a policy denies to this skill, with that policy.

    An exemption applies only to its own policy's `deny`, so a project can't exempt a skill from the standards' `deny`.
    """
    denied = []
    for policy in policies:
        exempt = {kind for each in policy.exempt if _covers(each, policy, root, skill) for kind in each.kinds}
        denied += [Denial(each, policy) for each in found if each.kind in policy.deny and each.kind not in exempt]
    return denied


def make_denial_error(skill_id: str, denied: Sequence[Denial], hint: str) -> SkillkitError:
    """Return the error that refuses a skill.

    It names only the first policy in `denied`, and the first place where each kind that this policy denies occurs.
    """
    policy = denied[0].policy
    groups = group_by_kind(each.capability for each in denied if each.policy is policy)
    listed = ", ".join(f"{kind} at {group[0].place}" for kind, group in groups.items())
    return SkillkitError(
        f"{skill_id} has capabilities that are denied by {policy.label}: {listed}", hint, code=ErrorCode.POLICY
    )


def _covers(exemption: Exemption, policy: Policy, root: Path, skill: Provenance) -> bool:
    """Return whether an exemption applies to a skill. One without a source applies only to the project's own skills."""
    from skillkit.sources.allowed import allows_source

    if exemption.skill != skill.name or skill.is_source_unknown:
        return False
    if exemption.source is None or skill.origin is None:
        return exemption.source is None and skill.origin is None
    return allows_source(replace(policy, sources=(exemption.source,)), skill.origin, root)
