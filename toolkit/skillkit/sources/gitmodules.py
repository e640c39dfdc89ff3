"""The submodules that a `.gitmodules` file declares, and those of them that a folder or an archive lacks."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from skillkit.base import limits, paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.volume import BadLinkError, EntryKind, Volume
from skillkit.skill.exclusions import Reason
from skillkit.sources.skill import SourceSkill

GITMODULES = ".gitmodules"

# One statement in the syntax of git's config files. A backslash at the end of a line continues a value.
_STATEMENT = r"""(?asx)
    \[ (?P<section>[\w.-]+) (?: [ \t]+ "(?P<name>(?>[^"\\\n]|\\[^\n])*+)" )? \]
    | (?P<key>[\w-]++) [ \t]* = (?>[ \t] | \\\n | "")*+
      (?P<value>(?> [ \t]*+ (?:"(?>[^"\\\n]|\\.)*+" | \\. | [^"\\#;\s]) )*+)
    | \S [^\n]*  # A comment, or the rest of a line that can't be read.
"""
_ESCAPES = {"\n": "", "n": "\n", "t": "\t", "b": "\b"}


def read_gitmodules(volume: Volume, folder: str = "") -> dict[str, str]:
    """Return the URL of each submodule of the repository in `folder`, by the submodule's path in it."""
    if volume.list_entries(folder).get(GITMODULES) is not EntryKind.FILE:
        return {}
    return _parse_gitmodules(volume.read(paths.join(folder, GITMODULES)).read_head(limits.MIB))


def find_absent_submodules(volume: Volume, shown: str, hint: str) -> dict[str, SkillkitError]:
    """Map each submodule's folder to an error, if that folder exists but is empty."""
    return {
        folder: SkillkitError(f"the submodule {folder} is empty in {shown}", hint, code=ErrorCode.NOT_FOUND)
        for folder in _find_empty_submodules(volume, "")
    }


def keep_outside_skills(
    absent: Mapping[str, SkillkitError], start: str, skill_folders: Collection[str]
) -> dict[str, SkillkitError]:
    """Return the missing submodules below `start` that are not inside a skill, and so could hold more skills."""
    return {
        folder: error
        for folder, error in absent.items()
        if paths.is_within(folder, start) and not any(paths.is_within(folder, each) for each in skill_folders)
    }


def mark_incomplete_skills(skills: Sequence[SourceSkill], absent: Mapping[str, SkillkitError]) -> list[SourceSkill]:
    """Return the skills, marking each one that contains an absent submodule with that problem."""

    def mark(skill: SourceSkill) -> SourceSkill:
        left_out = skill.contents.left_out if skill.contents else {}
        for path, why in left_out.items():
            if why is Reason.EMPTY and (error := absent.get(paths.join(skill.folder, path))):
                return replace(skill, problem=skill.problem or error)
        return skill

    return [mark(skill) for skill in skills] if absent else list(skills)


def _find_empty_submodules(volume: Volume, repository: str) -> Iterator[str]:
    # An entry for a removed submodule names no folder, and is skipped.
    with suppress(SkillkitError, PermissionError):
        for path in filter(paths.is_safe, read_gitmodules(volume, repository)):
            folder = paths.join(repository, path)
            if not _is_plain_folder(volume, folder):
                continue
            if volume.list_entries(folder).keys() <= {".git"}:
                yield folder
            else:
                yield from _find_empty_submodules(volume, folder)


def _parse_gitmodules(data: bytes) -> dict[str, str]:
    """Return the URL that a `.gitmodules` file gives for each submodule, by the submodule's path.

    git isn't asked to read the file, since a folder or an archive can be installed without git.
    """
    text = data.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n")
    sections: dict[str, dict[str, str]] = {}
    section = ""
    for found in re.finditer(_STATEMENT, text):
        if found["section"]:
            name = re.sub(r"\\(.)", r"\1", found["name"] or "")
            section = found["section"].lower() + (f".{name}" if name else "")
        elif found[0].startswith("["):
            section = ""  # The keys below an unreadable header must not overwrite those of the section before.
        elif found["key"] and section.partition(".")[0] == "submodule":
            sections.setdefault(section, {})[found["key"].lower()] = _unquote(found["value"])
    return {each["path"].rstrip("/"): each.get("url", "") for each in sections.values() if "path" in each}


def _unquote(value: str) -> str:
    """Return a value without its quotes, and with each escape replaced by what it stands for."""
    return re.sub(r'(?s)"|\\(.)', lambda found: _ESCAPES.get(found[1], found[1] or ""), value)


def _is_plain_folder(volume: Volume, path: str) -> bool:
    try:
        return volume.follow(path) == (path, EntryKind.FOLDER)
    except BadLinkError:
        return False
