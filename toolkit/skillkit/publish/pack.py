"""`skillkit pack`: write skills into a zip archive that others can install or upload."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from skillkit.base import disk, limits, paths
from skillkit.base.errors import SkillkitError, UsageError
from skillkit.base.findings import Finding
from skillkit.base.progress import track
from skillkit.base.tree import Extent, File
from skillkit.formats import signature
from skillkit.formats.archive import SUFFIX, list_archive_entries, write_zip
from skillkit.project.installers.find import select_without_foreign
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill
from skillkit.publish.prepare import PreparedSkill, prepare_skills, warn_of_ignored_files
from skillkit.skill import ids
from skillkit.skill.exclusions import MANIFEST, Reason
from skillkit.sources.shared_names import remember_shared

_DEFAULT_FOLDER = "dist"


@dataclass(frozen=True)
class PackRequest:
    """What to pack. `output` is the file or folder that the user typed, and `key` is the SSH key to sign with."""

    skills: Sequence[str] = ()
    output: str | None = None
    check: bool = True
    key: str | None = None


@dataclass(frozen=True)
class Packed:
    """An archive that was written, or with --dry-run would be."""

    path: Path
    size: int
    sha256: str
    skills: Sequence[PreparedSkill]
    findings: Sequence[Finding]
    signature: Path | None = None
    warnings: Sequence[str] = ()


def pack(project: Project, request: PackRequest, *, dry_run: bool = False) -> Packed:
    """Write the chosen skills, and those that they require, into one archive."""
    folder, file_name = _choose_destination(project, request.output)
    skills, findings = _prepare_chosen_skills(project, request, folder, file_name)
    path = folder / (file_name or _choose_file_name(project, skills))
    _require_replaceable(project, path)
    return _write_and_sign(path, project, skills, findings, request, dry_run=dry_run)


def pack_separately(project: Project, request: PackRequest, *, dry_run: bool = False) -> list[Packed]:
    """Write one archive for each skill, as hosted uploads need. Nothing is written unless every skill passes."""
    folder, file_name = _choose_destination(project, request.output)
    if file_name:
        raise UsageError(
            f"--each writes several archives, but -o names the single file {file_name}", "give -o a folder"
        )
    skills, findings = _prepare_chosen_skills(project, request, folder, None)
    by_path: dict[Path, PreparedSkill] = {}
    for each in skills:
        name = make_file_stem(each.skill.name, each.version) + SUFFIX
        if (other := by_path.setdefault(folder / name, each)) is not each:
            raise SkillkitError(
                f"the archives of {other.skill.id} and {each.skill.id} would both be named {name}",
                "pack those skills separately, and name each archive with -o",
            )
    for path in by_path:
        _require_replaceable(project, path)
    return [
        _write_and_sign(path, project, [each], findings, request, dry_run=dry_run) for path, each in by_path.items()
    ]


def _prepare_chosen_skills(
    project: Project, request: PackRequest, folder: Path, file_name: str | None
) -> tuple[list[PreparedSkill], list[Finding]]:
    chosen, real = select_without_foreign(project, request.skills), paths.resolve(folder)
    return prepare_skills(
        project, chosen, check=request.check, exclude=lambda skill: _find_outputs_inside(skill, real, file_name)
    )


def _write_and_sign(
    path: Path,
    project: Project,
    skills: Sequence[PreparedSkill],
    findings: Sequence[Finding],
    request: PackRequest,
    *,
    dry_run: bool,
) -> Packed:
    """Write one archive and its signature. A dry run writes to a temporary file, to learn the size and the digest."""
    key = None if request.key is None else project.resolve_typed_path(request.key)
    signature_path, signed = path.with_name(path.name + signature.SUFFIX), None
    if dry_run:
        with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch, open(Path(scratch, "archive"), "wb") as stream:
            archive = _write_archive(stream, skills)
    else:
        disk.delete_partial_files(path.parent)
        with disk.open_replacement(path) as stream:
            archive = _write_archive(stream, skills)
            signed = signature.sign([archive], key)[0] if key else None
        remember_shared(project, (each.skill.name for each in skills))
    if signed:
        disk.replace_file(signature_path, File.from_bytes(signed))
    warnings = warn_of_ignored_files(project, skills)
    if not (request.key or dry_run) and signature_path.exists():
        warnings.append(f"{project.show(signature_path)} is from an earlier pack; sign again with --sign")
    return Packed(
        path, archive.size, archive.sha256, skills, findings, signature_path if request.key else None, warnings
    )


def make_file_stem(name: str, version: str | None) -> str:
    """Return the name of a skill's archive without its suffix, such as `resize-1.2`."""
    return f"{name}-{re.sub(r'[^A-Za-z0-9._+-]+', '-', version)[:64]}" if version else name


def _write_archive(stream: IO[bytes], skills: Sequence[PreparedSkill]) -> File:
    by_skill = (list_archive_entries(each.skill.id, each.contents.tree) for each in track(skills, "Packing"))
    write_zip(stream, chain.from_iterable(by_skill))
    stream.flush()
    return File.from_extent(Extent(stream.name), stream.tell())


def _choose_destination(project: Project, output: str | None) -> tuple[Path, str | None]:
    """Return the folder to write to, and the file's name if the user chose one."""
    if output is None:
        return (project.cwd if project.is_global else project.root) / _DEFAULT_FOLDER, None
    if output == "-" or output.endswith((".tar.gz", ".tgz", ".tar")):
        raise UsageError(
            f"an archive is a zip file, so it can't be written to {output}", f"name a {SUFFIX} or .zip file"
        )
    path = project.resolve_typed_path(output)
    if path.is_dir() or output.endswith(("/", os.sep)) or not (path.suffix or path.exists()):
        return path, None
    return path.parent, path.name


def _choose_file_name(project: Project, skills: Sequence[PreparedSkill]) -> str:
    """Return the archive's name.

    The archive is named after the skill if only one was chosen. Otherwise it is named after the category that the
    chosen skills share, or else after the project.
    """
    chosen = [each for each in skills if not each.required_by]
    if len(chosen) == 1:
        return make_file_stem(chosen[0].skill.name, chosen[0].version) + SUFFIX
    categories = paths.list_parents(chosen[0].skill.id)
    shared = next((name for name in categories if all(paths.is_within(each.skill.id, name) for each in chosen)), "")
    return (ids.slugify(shared or project.root.name) or "skills") + SUFFIX


def _find_outputs_inside(skill: LocalSkill, folder: Path, file_name: str | None) -> Mapping[str, Reason]:
    """Return the output archives that lie inside the skill's own folder, so that they aren't packed into the skill."""
    home = os.path.join(skill.root, skill.inside).rstrip(os.sep)
    if not f"{folder}{os.sep}".startswith(home + os.sep):
        return {}
    names = [file_name, *(path.name for path in folder.glob(f"*{SUFFIX}"))]
    inner = paths.make_relative(folder, Path(home)).removesuffix(".")
    return {paths.join(inner, name + end): Reason.OUTPUT for name in names if name for end in ("", signature.SUFFIX)}


def _require_replaceable(project: Project, path: Path) -> None:
    """Raise if `path` exists and doesn't look like an archive, since -o may have named it by mistake.

    A file whose name ends in `.skill` is not examined. Documents such as `report.docx` are zip files too, so a zip
    that isn't named `.zip` must start with a skill's manifest.
    """
    if (path.suffix == SUFFIX and not path.is_dir()) or not os.path.lexists(path):
        return
    if path.is_file():
        head = b"".join(Extent(str(path)).read_chunks(limits.KIB))
        if not head or (head.startswith(b"PK") and (path.suffix.lower() == ".zip" or MANIFEST.encode() in head)):
            return
    raise SkillkitError(
        f"{project.show(path)} exists and is not an archive of skills, so it was left alone", "choose another -o"
    )
