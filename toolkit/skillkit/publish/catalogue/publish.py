"""`skillkit publish`: write a static catalogue, which any file host can serve."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from skillkit.base import disk, paths
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, UsageError
from skillkit.base.findings import Finding
from skillkit.base.progress import show_notice, track
from skillkit.base.text import count, join_truncated
from skillkit.base.tree import Extent, File
from skillkit.formats import signature
from skillkit.formats.archive import SUFFIX
from skillkit.formats.index import INDEX_PATH
from skillkit.git.sparse import require_checked_out
from skillkit.project.installers.find import select_without_foreign
from skillkit.project.project import Project
from skillkit.publish.catalogue.archives import delete_files, list_with_signatures
from skillkit.publish.catalogue.entries import CatalogueBuilder
from skillkit.publish.catalogue.publisher import identify_publisher, save_id
from skillkit.publish.catalogue.site import layout
from skillkit.publish.catalogue.site.layout import DOWNLOADS
from skillkit.publish.catalogue.site.pages import SiteOptions
from skillkit.publish.prepare import (
    PreparedSkill,
    prepare_skills,
    require_a_skill,
    require_reviewed_installs,
    warn_of_ignored_files,
)
from skillkit.skill import ids
from skillkit.sources.shared_names import remember_shared
from skillkit.transaction.process_lock import lock_file

# A file with this ending is never packed. If a killed run leaves it behind, the next run removes it.
_LOCK_FILE = ".publish-lock.skillkit-tmp"

_INDEX_SIGNATURE = INDEX_PATH + signature.SUFFIX


@dataclass(frozen=True)
class PublishRequest:
    """What to publish, withdraw and delete. Each item of `delete` is a name, or NAME@VERSION.

    `url` is where the catalogue will be served. The pages need it to show install commands without JavaScript.
    """

    folder: str
    key: str | None = None
    title: str | None = None
    url: str | None = None
    withdraw: Sequence[str] = ()
    trust: bool = False
    take_over: Sequence[str] = ()
    delete: Sequence[str] = ()
    include_installed: bool = False

    @property
    def deleted_names(self) -> list[str]:
        return [each for each in self.delete if "@" not in each]

    @property
    def deleted_versions(self) -> list[tuple[str, str]]:
        parts = (each.partition("@") for each in dict.fromkeys(self.delete))
        return [(name, version) for name, at, version in parts if at]

    @property
    def leaving(self) -> list[str]:
        """The names that the catalogue stops offering."""
        return [*self.withdraw, *self.deleted_names]


@dataclass(frozen=True)
class Published:
    """What `publish` did. `written` and `removed` are files, by their paths in the catalogue.

    `fresh` are the skills that have a new version. `kept` are those that stay in the catalogue though this run didn't
    publish them, and `from_others` are those among them that other projects published. `new_id_file` is set if this run
    stored a new id for the project.
    """

    folder: Path
    skills: Sequence[PreparedSkill]
    fresh: Sequence[str]
    written: Sequence[str]
    findings: Sequence[Finding]
    kept: Sequence[str]
    warnings: Sequence[str]
    from_others: Sequence[str] = ()
    new_id_file: Path | None = None
    removed: Sequence[str] = ()


def publish(project: Project, request: PublishRequest, *, dry_run: bool = False) -> Published:
    """Bring the catalogue in the requested folder up to date with the project's skills."""
    if request.url and not re.match(r"(?i)https?://[^/\s]|file://", request.url):
        hint = "give the whole address, such as https://skills.example.com"
        raise UsageError(f"--url {request.url} is not an address that starts with https:// or http://", hint)
    folder = project.resolve_typed_path(request.folder)
    require_checked_out(folder)
    skills, findings = _prepare_offered_skills(project, request)
    warnings = warn_of_ignored_files(project, skills)
    with hold_catalogue_lock(folder, dry_run=dry_run):
        publisher = identify_publisher(project)
        builder = CatalogueBuilder(folder, project.show(folder), publisher, request.take_over)
        for name in request.withdraw:
            builder.withdraw(name)
        fresh = builder.add_all(
            own=[each for each in skills if not each.required_by],
            required=[each for each in skills if each.required_by],
        )
        archives = _delete_from_index(builder, request)
        builder.warn_of_lost_requirements(request.leaving)
        files = builder.build_files(SiteOptions(request.title or "Skills", request.url))
        pages = layout.list_obsolete_files(folder, builder.list_names().union(request.leaving), files)
        changed = {path: file for path, file in files.items() if not _has_content(folder / path, file)}
        stale_signatures = [] if request.key else _list_stale_signatures(folder, changed)
        removed = sorted({*pages, *list_with_signatures(folder, archives), *stale_signatures})
        _require_usable_folders(project, folder, changed)
        _require_nothing_overwritten(project, folder, changed, builder)
        signatures = _plan_signatures(project, folder, files, request.key)
        if request.key and not request.trust:
            builder.warnings += _check_old_signature(project, folder, signatures, builder.list_unverified_archives())
        changed |= signatures
        new_id_file = None
        if not dry_run:
            # The id is saved first. Otherwise an interrupted run could publish skills under an id that is then lost.
            if save_id(project, publisher):
                new_id_file = project.publisher_path
            _write_files(folder, changed)
            # Deleting comes last, so that the index never lists an archive that is gone.
            delete_files(folder, removed)
            remember_shared(project, (each.skill.name for each in skills if not each.required_by))
    kept = builder.list_kept_skills()
    from_others = [each for each in kept if builder.belongs_to_another(ids.extract_name(each))]
    warnings += builder.warnings
    return Published(
        folder=folder,
        skills=[replace(each, version=builder.versions.get(each.skill.name, each.version)) for each in skills],
        fresh=sorted(fresh, key=ids.extract_name),
        written=sorted(changed),
        findings=findings,
        kept=kept,
        warnings=warnings,
        from_others=from_others,
        new_id_file=new_id_file,
        removed=removed,
    )


@contextmanager
def hold_catalogue_lock(folder: Path, *, dry_run: bool) -> Iterator[None]:
    """Keep other publishers out of a catalogue's folder, even those on other machines if it is on a network disk.

    The lock file is deleted afterwards, since the folder gets served or committed.
    """
    if dry_run:
        yield
        return
    with disk.create_provisional_folder(folder), lock_file(folder / _LOCK_FILE):
        try:
            yield
        finally:
            # The file must be deleted while the lock is still held. A process that was waiting for it then sees that
            # it is gone, and tries again. On Windows, filelock deletes the file itself.
            if os.name != "nt":
                (folder / _LOCK_FILE).unlink(missing_ok=True)


def _prepare_offered_skills(
    project: Project, request: PublishRequest
) -> tuple[Sequence[PreparedSkill], Sequence[Finding]]:
    """Read and check the skills to publish. Raise if one of them is to be withdrawn or deleted."""
    offered = select_without_foreign(project, [])
    if request.include_installed:
        require_reviewed_installs(project, project.lock.values())
    own = offered if request.include_installed else project.select_own(offered)
    skills, findings = prepare_skills(project, own) if own else ([], [])
    published = {each.skill for each in skills}  # An installed skill is among them if another skill requires it.
    if installed := [skill.id for skill in offered if skill not in published and project.find_lock_entry(skill)]:
        listed = f"{count(len(installed), 'installed skill')}: {join_truncated(installed)}"
        show_notice(f"left out {listed}; to publish installed skills too, add --include-installed")
    if not (request.withdraw or request.delete):  # A project's last skill can be withdrawn too.
        require_a_skill(own)
    for each in skills:
        if each.skill.name in request.leaving:
            message = f"{each.skill.id} can't be taken out of the catalogue while it is still in this project"
            raise SkillkitError(message, "remove it from the project first, or it would be published again")
    return skills, findings


def _delete_from_index(builder: CatalogueBuilder, request: PublishRequest) -> list[str]:
    """Take what the request deletes out of the index, and return the archives that it no longer lists."""
    archives = []
    for name, version in request.deleted_versions:
        archives += builder.delete_version(name, version)
    for name in dict.fromkeys(request.deleted_names):
        archives += builder.delete(name)
    return archives


def _write_files(folder: Path, changed: Mapping[str, File]) -> None:
    for inner in {(folder / path).parent for path in changed}:
        disk.delete_partial_files(inner)
    for path in track(sorted(changed, key=_rank_for_writing), "Writing"):
        disk.replace_file(folder / path, changed[path])


def _require_usable_folders(project: Project, folder: Path, changed: Iterable[str]) -> None:
    """Raise if the catalogue would be written into a skill, or if a file is where it needs a folder."""
    skill_folders, real = {paths.resolve(skill.folder) for skill in project.skills}, paths.resolve(folder)
    inner_folders = sorted(paths.list_parent_folders(changed))
    for used in (*real.parents, real, *(real / inner for inner in inner_folders)):
        if used in skill_folders:
            message = f"the catalogue's files would be inside a skill, {project.show(used)}"
            raise SkillkitError(message, "publish to a folder of its own, such as site")
    for inner in inner_folders:
        if os.path.lexists(folder / inner) and not (folder / inner).is_dir():
            raise _make_in_the_way_error(project.show(folder / inner))


def _require_nothing_overwritten(
    project: Project, folder: Path, changed: Iterable[str], builder: CatalogueBuilder
) -> None:
    """Raise if one of the `changed` files would replace a file that skillkit didn't write."""
    for path in changed:
        if path == INDEX_PATH or not os.path.lexists(folder / path):
            continue
        is_archive = path.endswith((".zip", SUFFIX))
        is_ours = builder.is_published_archive(path) if is_archive else not layout.is_foreign(folder / path)
        if not is_ours:
            raise _make_in_the_way_error(project.show(folder / path))


def _make_in_the_way_error(shown: str) -> SkillkitError:
    hint = "move it away, or publish to another folder"
    if shown.endswith(".zip"):  # An older skillkit kept no record of the skills that it withdrew.
        hint = f"if it is a withdrawn skill's archive, locks may need it, so raise metadata.version; otherwise {hint}"
    message = f"{shown} is in the way and is not part of the catalogue, so nothing was published"
    return SkillkitError(message, hint, code=ErrorCode.EXISTS)


def _rank_for_writing(path: str) -> tuple[int, str]:
    """Return a sort key that puts the index last, so that a reader never finds an index that lists a missing file."""
    return {_INDEX_SIGNATURE: 1, INDEX_PATH: 2}.get(path, 0), path


def _has_content(path: Path, file: File) -> bool:
    is_same_size = path.is_file() and path.stat().st_size == file.size
    return is_same_size and File.from_extent(Extent(str(path)), file.size).sha256 == file.sha256


def _plan_signatures(project: Project, folder: Path, files: Mapping[str, File], key: str | None) -> dict[str, File]:
    """Return the signature files that have to be written. A signature that is still valid stays as it is."""
    existing = project.read(folder / _INDEX_SIGNATURE)
    if key is None:
        if existing and project.read(folder / INDEX_PATH) != files[INDEX_PATH].read():
            hint = f"add --sign KEY, or delete {_INDEX_SIGNATURE} to stop signing"
            raise SkillkitError("the catalogue is signed, and publishing without a key would break its signature", hint)
        return {}
    signable = [INDEX_PATH, *(path for path in files if path.startswith(DOWNLOADS + "/"))]
    signed = signature.sign([files[path] for path in signable], project.resolve_typed_path(key))
    made = dict(zip(signable, signed, strict=True))

    def is_signed(path: str) -> bool:
        old = project.read(folder / (path + signature.SUFFIX))
        if old is None or old == made[path]:
            return old is not None
        return signature.have_same_key(old, made[path]) and signature.matches_file(files[path], old)

    return {path + signature.SUFFIX: File.from_bytes(made[path]) for path in signable if not is_signed(path)}


def _list_stale_signatures(folder: Path, changed: Iterable[str]) -> list[str]:
    """Return the old signatures of the `changed` downloads, if the catalogue is no longer signed."""
    if (folder / _INDEX_SIGNATURE).exists():
        return []
    signatures = (path + signature.SUFFIX for path in changed if path.startswith(DOWNLOADS + "/"))
    return [path for path in signatures if (folder / path).is_file()]


def _check_old_signature(
    project: Project, folder: Path, signatures: Mapping[str, File], unverified: Sequence[str]
) -> list[str]:
    """Check the index's old signature before it is replaced, and return the warnings.

    The new signature will also cover the `unverified` archives, which this run didn't compare with the project's
    skills. So if there are any, raise if the index was altered after it was signed, and warn if this key never signed
    it.
    """
    if not unverified or _INDEX_SIGNATURE not in signatures:
        return []
    old = project.read(folder / _INDEX_SIGNATURE)
    index = File.from_bytes(project.read(folder / INDEX_PATH) or b"")
    if old and not signature.matches_file(index, old):
        message = (
            "the catalogue's index was altered after it was signed, so these archives in it can't be trusted: "
            f"{join_truncated(unverified)}"
        )
        raise IntegrityError(
            message, "restore the index, or review those archives and add --trust", code=ErrorCode.SIGNATURE
        )
    if old and signature.have_same_key(old, signatures[_INDEX_SIGNATURE].read()):
        return []
    return [
        "the catalogue had not been signed with this key before, "
        f"so your signature now also covers these earlier archives: {join_truncated(unverified, 20)}"
    ]
