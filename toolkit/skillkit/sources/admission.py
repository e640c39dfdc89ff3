"""What may be fetched and installed: the policies' `sources`, `licenses` and `signers`, and no plain http."""

import posixpath
from collections.abc import Callable
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from skillkit.base import paths
from skillkit.base.credentials import without_credentials
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.base.tree import File
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.project import Project


def require_encryption(url: str, *, allow_http: bool) -> None:
    if allow_http or not url.lower().startswith("http://"):
        return
    import ipaddress

    try:
        host = urlsplit(url).hostname or ""
        if host == "localhost" or ipaddress.ip_address(host).is_loopback:
            return
    except ValueError:
        pass
    message = f"{without_credentials(url)} is plain http, which anyone on the way can alter"
    raise SkillkitError(message, "use https, or add --allow-http", code=ErrorCode.PLAIN_HTTP)


def require_allowed_source(project: Project, origin: Origin) -> None:
    for policy in project.policies:
        if policy.sources is None:
            continue
        if not any(
            fnmatchcase(form, _pattern(each)) for form in _spellings(project, origin) for each in policy.sources
        ):
            hint = f"install from {join_truncated(policy.sources)}" if policy.sources else "it allows none"
            raise SkillkitError(f"the source {origin} is not allowed by {policy.origin}", hint, code=ErrorCode.POLICY)


def _pattern(pattern: str) -> str:
    return pattern.removeprefix("./").rstrip("/")


def _spellings(project: Project, origin: Origin) -> list[str]:
    """The ways in which a policy may name a source. `..` is resolved first, or it would slip past a prefix."""
    if origin.is_remote:
        start, separator, rest = origin.location.partition("://" if "://" in origin.location else ":")
        url = start + separator + posixpath.normpath(unquote(rest.partition("?")[0]).replace("\\", "/"))
        forms = [url, url.removesuffix(".git"), url.removesuffix(".git") + ".git"]
    else:
        path = paths.real(project.root / origin.location / origin.path)
        roots = {path, paths.real(project.root / origin.location)}
        forms = [form for root in roots for form in (root.as_posix(), paths.relative(root, project.root))]
    return [*forms, *(form + "/" for form in forms)]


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
    return origin.kind in (SourceKind.ARCHIVE, SourceKind.CATALOGUE) and any(each.signers for each in project.policies)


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
    """Offline, the lock's word on who signed is all there is."""
    listed = next((policy.signers for policy in project.policies if policy.signers), ())
    if not any(signer in line.split()[0].split(",") for line in listed):
        message = f"{skill_id} was not signed by any of the policy's signers when it was locked"
        raise IntegrityError(message, "run it without --offline, to check the signature", code=ErrorCode.SIGNATURE)
