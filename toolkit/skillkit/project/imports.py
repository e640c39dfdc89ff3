"""The record of the documentation that was imported into a skill, which `attach --refresh` reads.

The record lies in `.skillkit/imported/`, outside the skill. So it is committed with the project, but is never packed
or installed, and somebody else's skill can't name a source for skillkit to read.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skillkit.base import jsonfile, limits
from skillkit.base.jsonfile import expect, read_optional_text
from skillkit.base.tree import File, FileHash
from skillkit.project.origin import is_readable_location
from skillkit.project.project import Project
from skillkit.project.records import compress_text, decompress_text

FORMAT_VERSION = 1


class ImportedFile(NamedTuple):
    """A file as it was imported, before any edit.

    `source_path` is its path in the source, and is None for the index page that skillkit writes for a folder. `packed`
    is its compressed text, which is the base for merging. If `packed` is None, a file that both sides changed is a
    conflict. `sha256` is `""` if, after a git merge, it is unknown which version was imported.
    """

    sha256: str
    source_path: str | None
    packed: str | None

    @classmethod
    def pack(cls, file: File, source_path: str | None) -> "ImportedFile":
        packed = None if file.is_binary else compress_text(file)
        return cls(file.sha256, source_path, packed)

    @property
    def hash(self) -> FileHash:
        return FileHash(self.sha256, executable=False)

    def unpack(self) -> File | None:
        """Return the file as it was imported, or None if its text is missing or damaged."""
        data = decompress_text(self.packed or "", limits.SKILL_MD_BYTES)
        if data is None:
            return None
        file = File.from_bytes(data)
        return file if file.sha256 == self.sha256 else None


class Import(NamedTuple):
    """One file, folder or web page that was imported.

    `source` is a URL without credentials, or a path relative to the project's root. An imported folder has an
    `index_page`, which lists the other pages. `index_page` and the keys of `files` are paths in the skill.
    """

    source: str
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    index_page: str | None
    files: Mapping[str, ImportedFile]


def locate_records(project: Project, skill_name: str) -> tuple[Path, Path]:
    """Return the files in `.skillkit/` that may record a skill's template and its imported pages."""
    return project.generation_record_path(skill_name), locate_imports(project, skill_name)


def locate_imports(project: Project, skill_name: str) -> Path:
    return project.state_dir / "imported" / f"{skill_name}.json"


def read_imports(project: Project, skill_name: str) -> dict[str, Import]:
    """Return a skill's imports, by their paths in the skill."""
    path = locate_imports(project, skill_name)
    data = project.read(path)
    return {} if data is None else parse_imports(data, project.show(path))


def parse_imports(data: bytes, shown: str) -> dict[str, Import]:
    hint = jsonfile.restore_hint(shown)
    with jsonfile.read_versioned(data, shown, version=FORMAT_VERSION, hint=hint, is_resolvable=True) as document:
        imports = expect(document.get("imports"), dict, "imports")
        return {_parse_path(path): _parse_import(expect(raw, dict, path)) for path, raw in imports.items()}


def _parse_import(raw: Mapping[str, Any]) -> Import:
    source = expect(raw.get("source"), str, "source")
    if not is_readable_location(source):
        raise ValueError(f"the source {source!r} is not a path or a URL")
    include, exclude = (
        tuple(expect(pattern, str, "a pattern") for pattern in jsonfile.read_optional_list(raw, key))
        for key in ("include", "exclude")
    )
    files = {
        _parse_path(path): ImportedFile(
            expect(expect(file, dict, path).get("sha256"), str, "sha256"),
            read_optional_text(file, "from"),
            read_optional_text(file, "text"),
        )
        for path, file in expect(raw.get("files"), dict, "files").items()
    }
    return Import(source, include, exclude, _parse_path(raw["index"]) if "index" in raw else None, files)


def _parse_path(value: object) -> str:
    path = jsonfile.read_safe_path(value)
    if not path.startswith("references/"):
        raise ValueError(f"the path {path!r} is not in references/")
    return path


def dump_imports(imports: Mapping[str, Import]) -> bytes:
    """Return the record as JSON with one line for each file, so that git merges changes to different pages."""
    document = {path: _dump_import(each) for path, each in imports.items()}
    return jsonfile.dump({"version": FORMAT_VERSION, "imports": document})


def _dump_import(record: Import) -> dict[str, Any]:
    files = {
        path: {"sha256": file.sha256, **jsonfile.drop_empty({"from": file.source_path, "text": file.packed})}
        for path, file in record.files.items()
    }
    options = {"include": list(record.include), "exclude": list(record.exclude), "index": record.index_page}
    return {"source": record.source, "files": files, **jsonfile.drop_empty(options)}
