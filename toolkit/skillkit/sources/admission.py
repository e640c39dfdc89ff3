"""What may be fetched and installed: the policies' `sources`, `licenses` and `signers`, and no plain http."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from skillkit.base.credentials import without_credentials
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.base.tree import File
from skillkit.formats.signers import SignerLine
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.policy import Policy
from skillkit.project.project import Project
from skillkit.sources.allowed import allows_source

_SIGNED_KINDS = (SourceKind.ARCHIVE, SourceKind.CATALOGUE, SourceKind.FILE)


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_encryption(url: str, *, allow_http: bool) -> None:
    if allow_http or not url.lower().startswith("http://"):
        return
    with suppress(ValueError):
        if is_loopback(urlsplit(url).hostname or ""):
            return
    message = f"{without_credentials(url)} is plain http, which anyone on the way can alter"
    raise SkillkitError(message, "use https, or add --allow-http", code=ErrorCode.PLAIN_HTTP)


def is_exempt(origin: Origin) -> bool:
    """The built-in skills come with the tool, so no policy's `sources` or `licenses` applies to them."""
    return origin.kind is SourceKind.BUILT_IN


def can_be_signed(origin: Origin) -> bool:
    return origin.kind in _SIGNED_KINDS


def require_allowed_source(project: Project, origin: Origin) -> None:
    for policy in project.policies:
        if not allows_source(policy, origin, project.root):
            hint = f"install from {join_truncated(policy.sources)}" if policy.sources else "it allows none"
            raise SkillkitError(f"the source {origin} is not allowed by {policy.origin}", hint, code=ErrorCode.POLICY)


def require_allowed_license(project: Project, skill_id: str, licence: str | None) -> None:
    for policy in project.policies:
        if not policy.allows_license(licence):
            has = f"the license {licence}" if licence else "no license"
            message = f"{skill_id} has {has}, which is not allowed by {policy.origin}"
            raise SkillkitError(
                message,
                f"the allowed licenses are {join_truncated(policy.licenses or ['none'])}",
                code=ErrorCode.POLICY,
            )


def needs_signature(project: Project, origin: Origin) -> bool:
    return can_be_signed(origin) and any(each.signers for each in project.policies)


def verified_signer(project: Project, file: File, read_signature: Callable[[], bytes | None], shown: str) -> str | None:
    """Who signed `file`, where a policy asks. Every policy that lists signers must list that one."""
    lists = [policy.signers for policy in project.policies if policy.signers]
    if not lists:
        return None
    from skillkit.formats.signature import verify

    signature = read_signature()
    signers = [verify(file, signature, signers, shown) for signers in lists]
    return signers[0]


def require_listed_signer(project: Project, skill_id: str, signer: str | None) -> None:
    """Check the signer that the lock records, which is all that can be checked offline."""
    if policies_without_signer(project.policies, signer):
        message = f"{skill_id} was not signed by any of the policy's signers when it was locked"
        raise IntegrityError(message, "run it without --offline, to check the signature", code=ErrorCode.SIGNATURE)


def policies_without_signer(policies: Sequence[Policy], signer: str | None) -> list[Policy]:
    """The policies that list signers, but not this one. Two policies may know one key by different names."""
    keys = {line.key for policy in policies for line in _lines_of(policy) if signer and line.is_for(signer)}
    return [policy for policy in policies if policy.signers and not _lists(policy, signer, keys)]


def _lists(policy: Policy, signer: str | None, keys: set[str]) -> bool:
    """An authority's key vouches only for the names on its line."""
    if signer is None:
        return False
    return any(line.is_for(signer) or (line.key in keys and not line.is_authority) for line in _lines_of(policy))


def _lines_of(policy: Policy) -> list[SignerLine]:
    return [line for line in map(SignerLine.parse, policy.signers) if line.covers_skills]
