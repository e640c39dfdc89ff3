"""The `.skill` archive: a reproducible zip in which each skill has a top-level folder and a manifest."""

import stat
from collections.abc import Iterable, Iterator
from typing import IO

from skillkit.base import jsonfile, limits, paths
from skillkit.base.errors import ErrorCode, IntegrityError
from skillkit.base.tree import File, Tree
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import MANIFEST, find_reason_by_name, find_reason_by_path

FORMAT_VERSION = 1
SUFFIX = ".skill"
EARLIEST_ZIP_DATE = (1980, 1, 1, 0, 0, 0)

_UNIX = 3
_MANIFEST_BYTES = 8 * limits.MIB
_HINT = "download or pack the archive again"


def write_zip(stream: IO[bytes], files: Iterable[tuple[str, File]]) -> None:
    """Write a zip whose bytes depend only on the files' order, paths, content and exec bits, and on zlib's version."""
    import zipfile

    with zipfile.ZipFile(stream, "w") as archive:
        for path, file in files:
            info = zipfile.ZipInfo(path, EARLIEST_ZIP_DATE)
            info.create_system = _UNIX
            info.external_attr = (stat.S_IFREG | file.mode) << 16
            info.compress_type = zipfile.ZIP_DEFLATED
            info.file_size = file.size
            with archive.open(info, "w") as entry:
                for chunk in file.read_chunks():
                    entry.write(chunk)


def list_archive_entries(skill_id: str, tree: Tree) -> Iterator[tuple[str, File]]:
    """Yield the path and the file of each entry that one skill has in an archive, starting with its manifest."""
    files = {path: {"sha256": file.sha256, "mode": f"{file.mode:o}"} for path, file in tree.items()}
    manifest = jsonfile.dump({"version": FORMAT_VERSION, "category": ids.extract_category(skill_id), "files": files})
    name = ids.extract_name(skill_id)
    yield f"{name}/{MANIFEST}", File.from_bytes(manifest)
    for path, file in tree.items():
        yield f"{name}/{path}", file


def read_packed_skills(archive: Tree, shown: str) -> dict[str, Tree]:
    """Verify an archive that skillkit packed, and return its skills by id. Return `{}` if it has no manifest."""
    folders: dict[str, dict[str, File]] = {}
    for path, file in archive.items():
        name, _, inner = path.partition("/")
        folders.setdefault(name, {})[inner] = file
    if not any(MANIFEST in files for files in folders.values()):
        return {}
    return dict(_verify_skill(name, files, shown) for name, files in folders.items() if not find_reason_by_name(name))


def _verify_skill(name: str, files: dict[str, File], shown: str) -> tuple[str, Tree]:
    """Check one folder's files against its manifest, and return the skill's id and files."""
    if MANIFEST not in files:
        raise IntegrityError(f"{shown} was altered: it contains {name}, which is not a skill with a manifest", _HINT)
    file, where = files.pop(MANIFEST), f"{name}/{MANIFEST} in {shown}"
    if file.size > _MANIFEST_BYTES:
        raise IntegrityError(
            f"{where} is over the limit of {limits.format_size(_MANIFEST_BYTES)}", _HINT, code=ErrorCode.LIMIT
        )
    with jsonfile.read_versioned(
        file.read(), where, version=FORMAT_VERSION, hint=_HINT, error=IntegrityError
    ) as manifest:
        hashes = jsonfile.hashes_from_json(manifest.get("files"))
        category = jsonfile.expect(manifest.get("category"), str, "category")
        if not ids.is_safe_id(paths.join(category, "name")):
            raise ValueError(f"the category {category!r} is not safe")
        if SKILL_MD not in hashes:
            raise ValueError(f"it lists no {SKILL_MD}")
    for path, file_hash in hashes.items():
        if path not in files or files[path].sha256 != file_hash.sha256:
            how = "doesn't match its SHA-256" if path in files else "is missing"
            raise IntegrityError(f"{shown} was altered: {name}/{path} {how}", _HINT)
    for path in files:
        # Unzipping and zipping again may add files such as .DS_Store, and drop exec bits. So such files are ignored,
        # and the exec bits come from the manifest.
        if path not in hashes and not find_reason_by_path(path):
            raise IntegrityError(f"{shown} was altered: {name}/{path} is not in the manifest", _HINT)
    tree = Tree({path: files[path].with_executable(file_hash.executable) for path, file_hash in hashes.items()})
    return paths.join(category, name), tree
