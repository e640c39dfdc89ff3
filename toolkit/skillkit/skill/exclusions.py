"""Recognising files in a skill's folder that are not part of the skill: secrets, caches, and what editors leave."""

import enum
import re
from functools import lru_cache

from skillkit.base.tree import File

MANIFEST = ".skillkit.json"
COPY_MARKER = ".skillkit-copy.json"
IGNORE_FILE = ".skillignore"
GITIGNORE = ".gitignore"


class Reason(enum.StrEnum):
    """Why something was left out."""

    VERSION_CONTROL = "version control"
    CACHE = "cache"
    LITTER = "editor or OS litter"
    ENVIRONMENT = "environment file"
    PRIVATE_KEY = "private key"
    IGNORED = "named in .skillignore"
    GIT_IGNORED = "named in .gitignore"
    SKILLKIT = "skillkit's own file"
    OTHER_SKILL = "another skill"
    OUTPUT = "an archive of this skill"
    SPECIAL = "not a regular file"
    SYMLINK = "symlink"
    EMPTY = "empty folder"
    INSTALLER = "another installer's record"


SECRET_REASONS = (Reason.ENVIRONMENT, Reason.PRIVATE_KEY)

OPENSKILLS_RECORD = ".openskills.json"
# These files are left out when a project's skill is read. In a source they are kept, since they are listed in locks
# from earlier releases of skillkit.
INSTALLERS_FILES = {OPENSKILLS_RECORD: Reason.INSTALLER}

_BY_NAME = {
    Reason.VERSION_CONTROL: r"\.(git|hg|svn|bzr|jj)",
    Reason.CACHE: r"__pycache__|node_modules|\.(venv|tox|nox|cache|gradle|ipynb_checkpoints|(mypy|pytest|ruff)_cache)"
    r"|.*\.py[co]",
    Reason.LITTER: r"\.ds_store|__macosx|\._.*|thumbs\.db|desktop\.ini|\.idea|\.vscode|.*(~|\.sw[op]|\.orig|\.rej)"
    r"|\.#.*|#.*#|.*:zone\.identifier|icon\r",
    Reason.ENVIRONMENT: r"(?!(.*[._-])?(example|sample|template|dist)(\.|$))(\.env([._-].*)?|.*\.env)"
    r"|\.(envrc|netrc|pypirc|git-credentials)",
    Reason.PRIVATE_KEY: r"id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.*\.(p12|pfx|jks|keystore|ppk)",
    Reason.SKILLKIT: r"\.skillkit|\.skillkit(-copy)?\.json|\..*\.skillkit-tmp",
}
_NAMES = "|".join(f"(?P<{reason.name}>{pattern})" for reason, pattern in _BY_NAME.items())
# What an editor, a merge or a person adds to the name of a file's backup, as in `#.env#`, `.env~` and `.env.bak`.
_BACKUP_MARKS = r"^#|([#~]|\.(bak|backup|old|orig|rej|save|sw[op]))+$"
_KEY_FILE = rb"\s*-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----\s+([\w-]+: .*\s+)*[A-Za-z0-9+/]{40}"


@lru_cache(maxsize=1024)  # The same few names come up in every skill.
def find_reason_by_name(name: str) -> Reason | None:
    """Return why a file or folder with this name is left out of every skill, or None if it isn't."""
    match = re.fullmatch(_NAMES, name, re.IGNORECASE)
    return Reason[match.lastgroup] if match and match.lastgroup else None


def find_reason_by_path(path: str) -> Reason | None:
    """Return why a path is left out of every skill, going by its own name and its folders' names, or None."""
    return next(filter(None, map(find_reason_by_name, path.split("/"))), None)


def find_secret_by_name(name: str) -> Reason | None:
    """Return the kind of secret that a file with this name holds, or None. A backup of such a file counts too."""
    reason = find_reason_by_name(re.sub(_BACKUP_MARKS, "", name, flags=re.IGNORECASE))
    return reason if reason in SECRET_REASONS else None


def is_private_key(file: File) -> bool:
    """Return whether a file starts with a private key, whatever its name. The linter finds keys inside other text."""
    return b"-----".startswith(file.read_head(64).lstrip()[:5]) and re.match(_KEY_FILE, file.read_head(512)) is not None


def is_lfs_pointer(file: File) -> bool:
    return file.size < 1024 and file.read_head(64).startswith(b"version https://git-lfs.github.com/spec/")
