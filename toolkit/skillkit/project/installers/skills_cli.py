"""The records of the `skills` CLI: `skills-lock.json` in a project, and `.skill-lock.json` for the user.

Neither file has a commit, so the installed version is recognised by a hash of its files.
"""

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from skillkit.base import jsonfile
from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.jsonfile import expect, read_optional_text
from skillkit.base.tree import Tree
from skillkit.project.installers import record
from skillkit.project.installers.folders import AgentSkillFolder
from skillkit.project.installers.record import InstallerRecord, Reading, Tool
from skillkit.project.origin import is_remote
from skillkit.project.project import Project

TOOL = Tool("skills", "skills update")

_NEWEST_PROJECT_VERSION, _NEWEST_USER_VERSION = 1, 3
_NEVER_WRITES_TO = (".agent/skills", ".skills")
_GIT_TREE_CHARS = 40
# The order of JavaScript's `localeCompare`, in which all of these come before digits and letters.
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


def read_records(project: Project, folders: Sequence[AgentSkillFolder]) -> Reading:
    reading, path = Reading(), _find_lock(project)
    if not project.storage.exists(path):
        return reading
    shown = project.show(path)
    by_name: dict[str, list[AgentSkillFolder]] = {}
    for folder in folders:
        if folder.home not in _NEVER_WRITES_TO:
            by_name.setdefault(folder.id, []).append(folder)
    with reading.catch_problems(shown):
        document = jsonfile.parse(record.read_file(project, path))
        version = expect(document.get("version"), int, "version")
        if version > (_NEWEST_USER_VERSION if project.is_global else _NEWEST_PROJECT_VERSION):
            names = document["skills"] if isinstance(document.get("skills"), dict) else ()
            error = record.make_newer_format_error(shown, version)
            reading.records |= {each.path: error for name in names for each in by_name.get(_make_folder_name(name), ())}
            raise error
        for name, entry in expect(document.get("skills"), dict, "skills").items():
            if places := by_name.get(_make_folder_name(name)):
                found = record.parse_or_error(partial(_parse_record, entry), f"{name} in {shown}")
                reading.records |= _assign_record(project, places, found)
            elif not project.is_global:  # The user's lock also lists what `gh skill` installed in any project.
                reading.absent[_make_folder_name(name) or name] = shown
    return reading


def _assign_record(
    project: Project, namesakes: Sequence[AgentSkillFolder], found: InstallerRecord | SkillkitError
) -> dict[Path, InstallerRecord | SkillkitError]:
    """Map each folder that has the skill's name to the record `found`, unless the skill came from one of those folders.

    The tool's lock identifies a skill only by its name. An author who installed her own skill to try it has both the
    original and the installed copy under that name. The original is then left out, and the copy is mapped to an error.
    """
    own = [folder for folder in namesakes if isinstance(found, InstallerRecord) and _is_source(project, folder, found)]
    if own:
        message = f"{own[0].name} was installed from this project's own {project.show(own[0].path)}"
        found = SkillkitError(
            message, Hint("delete the installed copy, and let agents see the original with ", Command("link"))
        )
    return {folder.path: found for folder in namesakes if folder not in own}


def _is_source(project: Project, folder: AgentSkillFolder, found: InstallerRecord) -> bool:
    """Return whether `folder` is the original that the skill was installed from, rather than an installed copy.

    That is possible only if the source in the record `found` is a folder in this project.
    """
    storage = project.storage
    source = storage.follow(project.root / found.source)
    if not (storage.is_folder(source) and source.is_relative_to(project.root)):
        return False
    if source == project.root:
        # The source then contains the installed copies too. Those are in the agents' folders, such as `.claude/skills`.
        return not folder.home.startswith(".")
    return storage.follow(folder.path).is_relative_to(source)


def remove_records(project: Project, folders: Sequence[AgentSkillFolder]) -> dict[Path, bytes | None]:
    """Return new content for the tool's lock, without these skills.

    If a project's lock would be empty, the content is None, which means that the file should be deleted.
    """
    path, names = _find_lock(project), {folder.id for folder in folders}
    document = jsonfile.parse(record.read_file(project, path))
    document["skills"] = {
        name: each for name, each in document["skills"].items() if _make_folder_name(name) not in names
    }
    if not (document["skills"] or project.is_global):
        return {path: None}
    return {path: (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")}


def _find_lock(project: Project) -> Path:
    if not project.is_global:
        return project.root / "skills-lock.json"
    state = os.environ.get("XDG_STATE_HOME")
    moved = Path(state, "skills/.skill-lock.json") if state else None
    return moved if moved and moved.exists() else project.root / ".agents/.skill-lock.json"


def _make_folder_name(name: str) -> str:
    """Return the name of the folder that the tool installs a skill of this name into."""
    return re.sub(r"[^a-z0-9._]+", "-", name.lower()).strip(".-")


def _parse_record(value: object) -> InstallerRecord:
    entry: Mapping[str, Any] = expect(value, dict, "its entry")
    digest = read_optional_text(entry, "computedHash") or read_optional_text(entry, "skillFolderHash") or ""
    is_tree = len(digest) == _GIT_TREE_CHARS
    skill_path = read_optional_text(entry, "skillPath")
    return InstallerRecord(
        TOOL,
        _parse_source(entry),
        folder=record.require_safe_folder(skill_path).rpartition("/")[0] if skill_path else None,
        ref=record.require_safe_ref(read_optional_text(entry, "ref") or read_optional_text(entry, "pinnedRef")),
        tree_id=digest if is_tree else None,
        has_hash=partial(_has_hash, digest) if digest and not is_tree else None,
        leaves_out=_leaves_out,
    )


def _parse_source(entry: Mapping[str, Any]) -> str:
    source, url = expect(entry.get("source"), str, "source"), read_optional_text(entry, "sourceUrl")
    match kind := expect(entry.get("sourceType"), str, "sourceType"):
        case "github" | "gitlab" if not (url or is_remote(source)):
            return record.require_safe_text(("gh:" if kind == "github" else "gl:") + source)
        case "github" | "gitlab" | "git":
            return record.make_git_source(url or source)
        case "local":
            return record.make_local_source(source)
        case "node_modules":
            return record.make_local_source(f"node_modules/{record.require_safe_folder(source)}")
        case "well-known":
            address = record.require_safe_text(read_optional_text(entry, "sourceBaseUrl") or url or source)
            return address if is_remote(address) else f"https://{address}"
    raise ValueError(f"skillkit doesn't know the sourceType {kind[:80]!r}")


def _leaves_out(path: str) -> bool:
    """Return whether the tool skips this file when it installs a skill."""
    *folders, name = path.split("/")
    return name == "metadata.json" or "metadata.json" in folders or "__pypackages__" in folders


def _has_hash(digest: str, tree: Tree) -> bool:
    """Return whether `digest` is the tool's hash of these files.

    The tool hashes its own clone, which may have CRLF line ends on Windows. For a catalogue it hashes only the files
    that it installed. All three forms are tried.
    """
    names = sorted((path for path in tree if "node_modules" not in path.split("/")[:-1]), key=_make_locale_sort_key)
    as_stored, with_crlf, as_copied = hashlib.sha256(), hashlib.sha256(), hashlib.sha256()
    for path in names:
        data = tree[path].read()
        as_stored.update(path.encode() + data)
        with_crlf.update(path.encode() + (data if b"\0" in data or b"\r" in data else data.replace(b"\n", b"\r\n")))
        if not _leaves_out(path):
            as_copied.update(path.encode() + data)
    return digest in (as_stored.hexdigest(), with_crlf.hexdigest(), as_copied.hexdigest())


def _make_locale_sort_key(path: str) -> tuple[list[int], str, list[bool]]:
    """Return a key that sorts as `localeCompare` does: by letters, then by accents, then small letters first."""
    decomposed = unicodedata.normalize("NFD", path)
    letters = [character for character in decomposed.lower() if not unicodedata.combining(character)]
    ranks = [_PUNCTUATION.index(each) if each in _PUNCTUATION else len(_PUNCTUATION) + ord(each) for each in letters]
    return ranks, decomposed.lower(), [character.isupper() for character in decomposed]
