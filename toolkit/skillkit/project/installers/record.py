"""What another installer recorded about a skill, in one form for all installers. The values are untrusted input."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from skillkit.base import limits, paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import Tree
from skillkit.project.origin import Origin, SourceKind, is_plain_argument, is_remote
from skillkit.project.project import Project

_MOST_BYTES = 16 * limits.MIB


class Tool(NamedTuple):
    """Another installer. `overwrites` is its command that would replace an edited skill."""

    name: str
    overwrites: str


@frozen
class InstallerRecord:
    """Where another tool got a skill from, and any clues to the version that it installed."""

    tool: Tool
    source: str  # Spelt as `install` takes it.
    folder: str | None = None  # The skill's folder in the source, or a folder above it.
    ref: str | None = None  # The branch or tag that updates follow.
    range: str | None = None  # The range of releases that updates follow.
    installed_ref: str | None = None  # Where the installed version was taken from, if that may differ from `ref`.
    is_commit: bool = False  # Whether `installed_ref` is the exact commit that was installed.
    tree_id: str | None = None  # git's id of the installed folder.
    has_hash: Callable[[Tree], bool] | None = None  # Tells whether some files have the hash that the tool recorded.
    installed_at: float | None = None  # In seconds since 1970. No later version can be the installed one.
    leaves_out: Callable[[str], bool] | None = None  # Tells whether the tool skipped a file when it copied the skill.

    @property
    def origin(self) -> Origin:
        """The record's source as an `Origin`, to match against a policy's `sources`.

        Only its location and folder are reliable.
        """
        location = strip_credentials(self.source.removeprefix("git+"))
        return Origin(SourceKind.GIT if is_remote(location) else SourceKind.FOLDER, location, self.folder or "")

    @property
    def names_a_version(self) -> bool:
        """Whether the record identifies one exact version."""
        return bool(self.is_commit or self.tree_id or self.has_hash)

    def apply_to_other_commits(self) -> "InstallerRecord":
        """Return the record to use when comparing the skill with commits other than the recorded one.

        A record with a commit assumes that the tool left out every file that the record doesn't list. But another
        commit may have new files, which the tool never saw. So in the result, no file counts as left out.
        """
        return replace(self, leaves_out=None) if self.is_commit else self


class OtherInstall(NamedTuple):
    """A skill that another tool installed. Its `origin` is None if the record can't be read, and `fault` says why."""

    tool: str
    origin: Origin | None
    fault: SkillkitError | None = None


@dataclass
class Reading:
    """What was found in the files of one or more installers."""

    # By the skill's folder. A damaged record is kept as an error, since it still shows that the tool owns the folder.
    records: dict[Path, InstallerRecord | SkillkitError] = field(default_factory=dict)
    # The tool that each of the `records` belongs to, when the reading is of several tools.
    tools: dict[Path, Tool] = field(default_factory=dict)
    # The files that can't be read, by the path that is shown to the user.
    problems: dict[str, SkillkitError] = field(default_factory=dict)
    # The names of the skills that have a record but no folder, each with the file that lists it.
    absent: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def catch_problems(self, shown: str) -> Iterator[None]:
        """Catch a failure in the block, and record it as a problem with reading the file `shown`."""
        try:
            yield
        except (ValueError, OSError) as reason:
            self.problems[shown] = make_damaged_error(shown, reason)
        except SkillkitError as error:
            self.problems[shown] = error


def parse_or_error(parse: Callable[[], InstallerRecord], shown: str) -> InstallerRecord | SkillkitError:
    """Return the record that `parse` makes, or an error about `shown` if it fails."""
    try:
        return parse()
    except (ValueError, OSError) as reason:
        return make_damaged_error(shown, reason)


def make_damaged_error(shown: str, reason: Exception) -> SkillkitError:
    """Return the error for a record that can't be read."""
    why = reason.strerror if isinstance(reason, OSError) else reason
    hint = Hint("repair it, or name the source yourself: ", Command("adopt", "SKILL", "--from", "SOURCE"))
    return SkillkitError(f"{shown} can't be read: {why}", hint, code=ErrorCode.DAMAGED_FILE)


def make_newer_format_error(shown: str, version: object) -> SkillkitError:
    """Return the error for a file whose format is too new."""
    message = f"{shown} has format version {version}, which is newer than this skillkit reads"
    hint = Hint("upgrade skillkit, or name the source yourself: ", Command("adopt", "SKILL", "--from", "SOURCE"))
    return SkillkitError(message, hint, code=ErrorCode.NEWER_FORMAT)


def read_file(project: Project, path: Path) -> bytes:
    """Return a file's bytes. Raises `ValueError` if it is too large, or is something like a pipe that may never end."""
    if not project.storage.is_file(path):
        raise ValueError("it is not a file")
    data = project.storage.read_head(path, _MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ValueError(f"it is over the limit of {limits.format_size(_MOST_BYTES)}")
    return data


def make_git_source(url: str) -> str:
    """Return a git URL in the form that `install` takes, so that it is not mistaken for a web page or a catalogue."""
    if not is_remote(require_safe_text(url)):
        return make_local_source(url)
    return f"git+{url}" if url.lower().startswith(("http://", "https://")) else url


def make_local_source(path: str) -> str:
    """Return a path in the form that `install` takes.

    Otherwise a missing `acme/skills` would be mistaken for a GitHub repository.
    """
    return path if os.path.isabs(require_safe_text(path)) or path.startswith(".") else f"./{path}"


def require_safe_text(text: str) -> str:
    """Return a source or ref unchanged, or raise `ValueError` if it can't safely be passed to git."""
    if not is_plain_argument(text):
        raise ValueError(f"{strip_credentials(text)[:80]!r} is not a safe source or ref")
    return text


def require_safe_ref(ref: str | None) -> str | None:
    return require_safe_text(ref) if ref else None


def require_safe_folder(folder: str) -> str:
    """Return a folder in a source with forward slashes, or raise `ValueError` if it leads outside the source."""
    folder = folder.replace("\\", "/").removeprefix("./").removesuffix("/")
    if folder not in ("", ".") and not paths.is_safe(folder):
        raise ValueError(f"the path {folder[:80]!r} is not safe")
    return "" if folder == "." else folder
