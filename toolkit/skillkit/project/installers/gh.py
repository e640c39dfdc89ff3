"""The records of `gh skill`, which are keys in the `metadata` of each SKILL.md."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from skillkit.base import limits
from skillkit.base.tree import File
from skillkit.base.yamltree import Table, YamlError
from skillkit.project.installers import record
from skillkit.project.installers.folders import AgentSkillFolder
from skillkit.project.installers.record import InstallerRecord, Reading, Tool
from skillkit.project.project import Project
from skillkit.skill.document import SKILL_MD, Document, parse_document

TOOL = Tool("gh skill", "gh skill update")
KEYS = frozenset(
    {"github-owner", "github-path", "github-pinned", "github-ref", "github-repo", "github-sha", "github-tree-sha"}
    | {"local-path"}
)

_ANY_RELEASE = "*"


def read_records(project: Project, folders: Sequence[AgentSkillFolder]) -> Reading:
    reading = Reading()
    for folder in folders:
        document = _read_if_installed_by_gh(project, folder.path / SKILL_MD)
        if document and (
            document.unreadable or _get_metadata(document, "github-repo") or _get_metadata(document, "local-path")
        ):
            shown = project.show(folder.path / SKILL_MD)
            reading.records[folder.path] = record.parse_or_error(partial(_parse_record, document), shown)
    return reading


def remove_records(project: Project, folders: Sequence[AgentSkillFolder]) -> dict[Path, bytes | None]:
    files = [folder.path / SKILL_MD for folder in folders]
    return {path: strip_record(File.from_bytes(path.read_bytes())).read() for path in files}


def strip_record(file: File) -> File:
    """Return a SKILL.md without gh's keys. A key that can't be deleted safely stays."""
    metadata = parse_document(file).find_node("metadata")
    if not isinstance(metadata, Table) or metadata.flow:
        return file
    for key, _ in metadata.pairs:
        if key.text in KEYS:
            with suppress(YamlError):
                file = file.with_content(parse_document(file).without_key(("metadata", key.text)))
    return file


def _read_if_installed_by_gh(project: Project, path: Path) -> Document | None:
    """Return the parsed SKILL.md at `path` if its frontmatter mentions gh's keys, and otherwise None.

    A SKILL.md without those keys is not parsed, to save time, since `status` calls this for every skill.
    """
    with suppress(OSError):
        front = project.storage.read_head(path, limits.YAML_BYTES).partition(b"\n---")[0]
        if b" github-repo:" in front or b" local-path:" in front:
            return parse_document(
                File.from_bytes(project.storage.read_head(path, limits.YAML_BYTES + limits.SKILL_MD_BYTES))
            )
    return None


def _parse_record(document: Document) -> InstallerRecord:
    if flaw := document.unreadable:
        raise ValueError(flaw.message)
    repository = _get_metadata(document, "github-repo")
    if repository is None:
        return InstallerRecord(TOOL, record.make_local_source(_get_metadata(document, "local-path") or ""))
    if owner := _get_metadata(document, "github-owner"):  # Early versions of gh kept the owner in a key of its own.
        repository = f"https://github.com/{owner}/{repository}"
    installed_ref, pinned = _get_metadata(document, "github-ref") or "", _get_metadata(document, "github-pinned")
    folder = _get_metadata(document, "github-path")
    # Unless a skill is pinned, gh updates it to the latest release, or to the branch of a repository without any.
    follows_releases = not pinned and installed_ref.startswith("refs/tags/")
    short_ref = record.require_safe_ref(installed_ref.removeprefix("refs/tags/").removeprefix("refs/heads/"))
    return InstallerRecord(
        TOOL,
        record.make_git_source(repository.removesuffix("/").removesuffix(".git") + ".git"),
        folder=None if folder is None else record.require_safe_folder(folder),
        ref=None if follows_releases else record.require_safe_ref(pinned) or short_ref,
        range=_ANY_RELEASE if follows_releases else None,
        installed_ref=short_ref,
        tree_id=_get_metadata(document, "github-tree-sha"),
    )


def _get_metadata(document: Document, key: str) -> str | None:
    return document.get_text(f"metadata.{key}")
