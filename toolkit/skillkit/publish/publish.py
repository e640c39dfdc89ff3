"""`skillkit publish`: a static catalogue, which any file host can serve."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from skillkit.base import disk, paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.findings import Finding
from skillkit.base.progress import track
from skillkit.base.spool import Spool
from skillkit.base.tree import Extent, File, digest_of
from skillkit.formats import signature
from skillkit.formats.archive import SUFFIX
from skillkit.formats.index import INDEX_PATH
from skillkit.project.project import Project
from skillkit.publish import site
from skillkit.publish.gather import Outgoing, gather
from skillkit.publish.releases import CatalogueBuilder
from skillkit.publish.signing import audit_old_signature, plan_signatures
from skillkit.sources.cache import cache_dir
from skillkit.transaction.process_lock import holding


@dataclass(frozen=True)
class Request:
    """`url` is where the catalogue will be served, for the install commands that its pages show without JavaScript."""

    folder: str
    key: str | None = None
    title: str | None = None
    url: str | None = None
    withdraw: Sequence[str] = ()
    trust: bool = False


@dataclass(frozen=True)
class Published:
    """`fresh` names the skills that have a new version, `kept` those no longer in the project, and `written` files."""

    folder: Path
    skills: Sequence[Outgoing]
    fresh: Sequence[str]
    written: Sequence[str]
    findings: Sequence[Finding]
    kept: Sequence[str]
    warnings: Sequence[str]


def publish(project: Project, request: Request, *, dry_run: bool = False) -> Published:
    folder = project.path(request.folder)
    own = project.own(project.skills)
    for skill in own:
        if skill.name in request.withdraw:
            raise SkillkitError(f"{skill.id} is still in this project", "remove it first, or it is published again")
    skills, findings = gather(project, own)
    with _exclusive(folder, dry_run=dry_run):
        builder = CatalogueBuilder(folder, project.show(folder))
        for name in request.withdraw:
            builder.withdraw(name)
        fresh = [each.skill.id for each in track(skills, "Packing") if builder.add(each)]
        files = builder.files(site.Options(request.title or "Skills", request.url))
        changed = {path: file for path, file in files.items() if not _holds(folder / path, file)}
        _require_room(project, folder, changed, builder)
        signatures = plan_signatures(project, folder, files, request.key)
        if request.key and not request.trust:
            builder.warnings += audit_old_signature(project, folder, signatures, builder.unverified())
        changed |= signatures
        for path in () if dry_run else track(sorted(changed, key=_writing_order), "Writing"):
            disk.sweep((folder / path).parent)
            disk.replace_file(folder / path, changed[path])
        for name in () if dry_run else request.withdraw:
            site.drop_page(folder, name)
    return Published(folder, skills, fresh, sorted(changed), findings, builder.kept(), builder.warnings)


def _require_room(project: Project, folder: Path, changed: Iterable[str], builder: CatalogueBuilder) -> None:
    """Nothing is written into a skill, or over a file that skillkit didn't write."""
    skill_folders, real = {paths.real(skill.folder) for skill in project.skills}, paths.real(folder)
    for path in changed:
        shown, is_archive = project.show(folder / path), path.endswith((".zip", SUFFIX))
        if not skill_folders.isdisjoint((real / path).parents):
            raise SkillkitError(f"{shown} would be inside a skill", "publish to a folder of its own, such as site")
        is_foreign = not builder.wrote(path) if is_archive else path != INDEX_PATH and site.is_foreign(folder / path)
        if is_foreign and os.path.lexists(folder / path):
            message = f"{shown} is not part of the catalogue, so nothing was published"
            raise SkillkitError(message, "move it away, or publish to another folder", code=ErrorCode.EXISTS)


def _writing_order(path: str) -> tuple[int, str]:
    """Readers go by the index, so all that it refers to is there before it is."""
    return {INDEX_PATH + signature.SUFFIX: 1, INDEX_PATH: 2}.get(path, 0), path


@contextmanager
def _exclusive(folder: Path, *, dry_run: bool) -> Iterator[None]:
    """Several projects may publish to one catalogue. The lock is kept out of it, since all of it gets served."""
    if dry_run:
        yield
        return
    locks = cache_dir() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with holding(locks / digest_of(os.fsencode(paths.real(folder))).removeprefix("sha256:")):
        yield


def _holds(path: Path, file: File) -> bool:
    is_same_size = path.is_file() and path.stat().st_size == file.size
    return is_same_size and Spool().from_extent(Extent(str(path)), file.size).sha256 == file.sha256
