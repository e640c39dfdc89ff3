"""`skillkit publish`: a static catalogue, which any file host can serve."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from skillkit.base import disk, paths
from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding
from skillkit.base.progress import track
from skillkit.base.spool import Spool
from skillkit.base.tree import Extent, File, digest_of
from skillkit.changes.process_lock import holding
from skillkit.formats import signature
from skillkit.formats.index import INDEX_PATH
from skillkit.project.project import Project
from skillkit.publish import site
from skillkit.publish.gather import Outgoing, gather
from skillkit.publish.releases import CatalogueBuilder
from skillkit.sources.cache import cache_dir


@dataclass(frozen=True)
class Request:
    """`url` is where the catalogue will be served, for the install commands that its pages show without JavaScript."""

    folder: str
    key: str | None = None
    title: str | None = None
    url: str | None = None


@dataclass(frozen=True)
class Published:
    """`fresh` names the skills that have a new version; `written` the files that changed."""

    folder: Path
    skills: Sequence[Outgoing]
    fresh: Sequence[str]
    written: Sequence[str]
    findings: Sequence[Finding]


def publish(project: Project, request: Request, *, dry_run: bool = False) -> Published:
    folder = project.path(request.folder)
    own = project.own(project.skills)
    for skill in own:
        if paths.real(folder).is_relative_to(paths.real(skill.folder)):
            raise SkillkitError(f"{request.folder} is inside the skill {skill.id}", "publish to a folder outside it")
    skills, findings = gather(project, own)
    with _exclusive(folder, dry_run=dry_run):
        builder = CatalogueBuilder(folder, project.show(folder))
        fresh = [each.skill.id for each in track(skills, "Packing") if builder.add(each)]
        files = builder.files(site.Options(request.title or "Skills", request.url))
        changed = {path: file for path, file in files.items() if not _holds(folder / path, file)}
        site.require_own_pages(folder, changed, project.show(folder))
        changed = _signatures(project, folder, files, changed, request.key) | changed
        for path in () if dry_run else track(sorted(changed, key=_writing_order), "Writing"):
            disk.sweep((folder / path).parent)
            disk.replace_file(folder / path, changed[path])
    return Published(folder, skills, fresh, sorted(changed), findings)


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


def _signatures(
    project: Project, folder: Path, files: Mapping[str, File], changed: Mapping[str, File], key: str | None
) -> dict[str, File]:
    existing = project.read(folder / (INDEX_PATH + signature.SUFFIX))
    if key is None:
        if existing and INDEX_PATH in changed:
            hint = f"add --sign KEY, or delete {INDEX_PATH}{signature.SUFFIX} to stop signing"
            raise SkillkitError("the catalogue is signed, and publishing without a key would break its signature", hint)
        return {}
    signable = [INDEX_PATH, *(path for path in files if path.startswith(site.DOWNLOADS + "/"))]
    made = dict(zip(signable, signature.sign([files[path] for path in signable], project.path(key)), strict=True))

    def is_signed(path: str) -> bool:
        old = project.read(folder / (path + signature.SUFFIX))
        if old is None or old == made[path]:
            return old is not None
        return signature.same_key(old, made[path]) and signature.holds(files[path], old)

    return {path + signature.SUFFIX: File.of(made[path]) for path in signable if not is_signed(path)}
