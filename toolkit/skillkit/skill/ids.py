"""Skill names, categories and ids (`ui-flows/resize-components`)."""

import hashlib
import re
import unicodedata
from pathlib import Path

from skillkit.base import limits, paths
from skillkit.base.errors import ErrorCode, SkillkitError

NAME_CHARS = 64
NAME_RULE = f"1 to {NAME_CHARS} lowercase letters, digits and single inner hyphens"

_DIGEST_CHARS = 8
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
# Letters that Unicode doesn't decompose into an ASCII letter and an accent.
_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "þ": "th"})


def is_valid_name(name: str) -> bool:
    return len(name) <= NAME_CHARS and _NAME.fullmatch(name) is not None


def slugify(text: str) -> str:
    """Return the valid name that is closest to `text`. It is empty if `text` has no Latin letter or digit."""
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_LETTERS)).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", letters))[:NAME_CHARS].strip("-")


def derive_name(text: str) -> str:
    """Return a valid skill name for `text`, which may be in any alphabet, or `""` if it has no letter or digit.

    If non-Latin letters have to be dropped, a digest of `text` is appended to keep the name unique.
    """
    latin = unicodedata.normalize("NFKD", text.casefold().translate(_LETTERS))
    if all(character.isascii() for character in latin if character.isalnum()):
        return slugify(text)
    digest = hashlib.sha256(unicodedata.normalize("NFC", text).encode(errors="replace")).hexdigest()[:_DIGEST_CHARS]
    return f"{slugify(text)[: NAME_CHARS - _DIGEST_CHARS - 1].rstrip('-') or 'skill'}-{digest}"


def extract_name(id_or_link: str) -> str:
    """Return a skill's name, given its id or the path of a link to it."""
    return id_or_link.rpartition("/")[2]


def extract_category(skill_id: str) -> str:
    return skill_id.rpartition("/")[0]


def find_home(folder: Path, skill_id: str) -> Path:
    """Return the skills folder that holds a skill, given the skill's own folder and its id."""
    return folder.parents[skill_id.count("/")]


def is_safe_id(skill_id: str) -> bool:
    """Return whether an id from a source or a lock is safe to use as a path. Its categories need not be valid names."""
    return (
        paths.is_safe(skill_id)
        and is_valid_name(extract_name(skill_id))
        and "/." not in "/" + skill_id
        and skill_id.count("/") <= limits.FOLDER_DEPTH
    )


def normalize_word(word: str) -> str:
    """Return an id, name or category that the user typed, with forward slashes and without a slash at its end."""
    return word.replace("\\", "/").removesuffix("/")


def parse_id(text: str) -> str:
    """Validate an id that the user typed. The rules are stricter than those of `is_safe_id`."""
    parts = normalize_word(text).split("/")
    limits.check_depth("/".join(parts))
    for index, part in enumerate(parts):
        if not is_valid_name(part):
            kind = "skill name" if index == len(parts) - 1 else "category"
            suggestion = "/".join(filter(None, map(slugify, parts))) if slugify(parts[-1]) else "category/my-skill"
            message = f"{part!r} is not a valid {kind}: use {NAME_RULE}"
            raise SkillkitError(message, f"try {suggestion}", code=ErrorCode.INVALID_NAME)
        if paths.find_windows_name_problem(part):
            message = f"{part!r} is the name of a device on Windows, where no folder can have it"
            raise SkillkitError(message, f"try {part}-skill", code=ErrorCode.INVALID_NAME)
    return "/".join(parts)
