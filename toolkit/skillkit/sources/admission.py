"""Checking a source against a policy's `sources`, `licenses` and `signers`, and refusing plain http."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, Tree
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.policy import Policy
from skillkit.project.project import Project

if TYPE_CHECKING:
    from skillkit.formats.signers import SignerLine


_SIGNED_KINDS = (SourceKind.ARCHIVE, SourceKind.CATALOGUE, SourceKind.FILE)


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_encryption(url: str, *, allow_http: bool) -> None:
    """Raise if `url` is plain http, unless it points at this machine or the user allowed it."""
    if allow_http or not url.lower().startswith("http://"):
        return
    with suppress(ValueError):
        if is_loopback(urlsplit(url).hostname or ""):
            return
    message = f"{strip_credentials(url)} is plain http, so anyone on the network could read or alter the traffic"
    raise SkillkitError(message, "use https, or add --allow-http", code=ErrorCode.PLAIN_HTTP)


def is_exempt(origin: Origin) -> bool:
    """Return whether a source is exempt from a policy's `sources` and `licenses`.

    The built-in skills come with skillkit, so those rules don't apply to them.
    """
    return origin.kind is SourceKind.BUILT_IN


def can_be_signed(origin: Origin) -> bool:
    return origin.kind in _SIGNED_KINDS


def require_allowed_source(project: Project, origin: Origin) -> None:
    """Raise unless every policy of the project allows skills from `origin`."""
    if not project.policies:
        return
    from skillkit.sources.allowed import allows_source

    for policy in project.policies:
        if not allows_source(policy, origin, project.root):
            hint = (
                f"use a source that matches {join_truncated(policy.sources)}"
                if policy.sources
                else "its `sources` list is empty, so ask its owner to add this source"
            )
            raise SkillkitError(f"the source {origin} is not allowed by {policy.label}", hint, code=ErrorCode.POLICY)


def require_allowed_license(
    project: Project, origin: Origin, skill_id: str, written: str | None, tree: Tree, outside_licence: str | None
) -> None:
    """Raise unless every policy of the project allows the skill's `license`, or the licence in the file it names."""
    if is_exempt(origin):
        return
    for policy in project.policies:
        if policy.allows_license(written):
            continue
        from skillkit.skill.licence import identify_licence

        licence = identify_licence(written, tree, outside_licence)
        if not policy.allows_license(licence):
            has = f"the license {licence!r}" if licence else "no license"
            message = f"{skill_id} has {has}, which is not allowed by {policy.label}"
            hint = f"the allowed licenses are {join_truncated(policy.licenses or ['none'])}"
            raise SkillkitError(message, hint, code=ErrorCode.POLICY)


def needs_signature(project: Project, origin: Origin) -> bool:
    return can_be_signed(origin) and any(each.signers for each in project.policies)


def verify_signer(project: Project, file: File, read_signature: Callable[[], bytes | None], shown: str) -> str | None:
    """Verify the signature of `file` and return its signer, or return None if no policy lists signers.

    Every policy that lists signers must list this one.
    """
    lists = [policy.signers for policy in project.policies if policy.signers]
    if not lists:
        return None
    from skillkit.formats.signature import verify

    signature = read_signature()
    signers = [verify(file, signature, signers, shown) for signers in lists]
    return signers[0]


def require_listed_signer(project: Project, skill_id: str, signer: str | None) -> None:
    """Raise if a policy requires a signature and doesn't list the signer that the lock records.

    This is the check for offline use, when the signature itself can't be verified.
    """
    for policy in find_policies_without_signer(project.policies, signer):
        recorded = f"the signer {signer}" if signer else "no signer"
        message = f"{skill_id} must be signed by someone whom {policy.label} lists, but the lock records {recorded}"
        raise IntegrityError(
            message, "run the command without --offline, to check the signature", code=ErrorCode.SIGNATURE
        )


def find_policies_without_signer(policies: Sequence[Policy], signer: str | None) -> list[Policy]:
    """Return the policies that require a signature but don't list this signer.

    A policy that lists the signer's key under another name counts as listing the signer.
    """
    keys = {
        line.key for policy in policies for line in _parse_signers(policy) if signer and line.matches_signer(signer)
    }
    return [policy for policy in policies if policy.signers and not _lists_signer(policy, signer, keys)]


def _lists_signer(policy: Policy, signer: str | None, keys: set[str]) -> bool:
    """Return whether a policy lists `signer`, either by name or by one of the signer's `keys`.

    A certificate authority's key doesn't count as such a match, since it vouches only for the names on its own line.
    """
    if signer is None:
        return False
    return any(
        line.matches_signer(signer) or (line.key in keys and not line.is_authority) for line in _parse_signers(policy)
    )


def _parse_signers(policy: Policy) -> "list[SignerLine]":
    """Return the lines of a policy's `signers` that allow signing skills."""
    from skillkit.formats.signers import SignerLine

    return [line for line in map(SignerLine.parse, policy.signers) if line.covers_skills]
