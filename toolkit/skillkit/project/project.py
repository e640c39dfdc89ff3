"""`Project`: where things are in one project, and what its files say. It reads each file once."""

import os
import re
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from skillkit.agents.table import AGENTS
from skillkit.base import jsonfile, paths
from skillkit.base.credentials import without_credentials
from skillkit.base.errors import IntegrityError, SkillkitError, UsageError
from skillkit.base.symlinks import is_link, target_of
from skillkit.base.tree import digest_of
from skillkit.project import records
from skillkit.project.disk_rules import DiskRules
from skillkit.project.lock import LOCK_FILE, Locked, parse_lock
from skillkit.project.policy import POLICY_FILE, Policy, parse_policy
from skillkit.project.settings import SETTINGS_FILE, Settings, parse_settings
from skillkit.project.skills import LocalSkill, found_below, in_skills_folders
from skillkit.skill import ids
from skillkit.skill.discovery import SKILLS_FOLDERS
from skillkit.skill.exclusions import Reason

_ROOT_MARKS = (SETTINGS_FILE, LOCK_FILE, ".git", *SKILLS_FOLDERS)
_WRITABLE_FOLDERS = SKILLS_FOLDERS[:2]


def home() -> Path:
    return paths.real(os.path.expanduser("~"))


def find_root(start: Path, marks: Sequence[str] = _ROOT_MARKS) -> Path | None:
    """The nearest folder upward that is a project's root. The search never climbs into the home folder."""
    user_home = home()
    for folder in (start, *start.parents):
        if folder == user_home:
            break
        if any(os.path.lexists(folder / mark) for mark in marks):
            return folder
    return None


class Project:
    """A project as it was when first asked. `reopened` gives a fresh view.

    The home folder is the user's global project, which keeps its settings and lock out of sight in `.skillkit/`.
    """

    def __init__(self, root: Path, cwd: Path | None = None, *, opened_from: "Project | None" = None) -> None:
        self.root = paths.real(root)
        self.cwd = cwd or self.root
        self.is_global = self.root == home()
        self.state_dir = self.root / ".skillkit"
        self.local_dir = self.state_dir / "local"
        self.work_dir = self.local_dir / "work"
        self.relink_path = self.local_dir / "relink"
        self.pin_path = self.state_dir / "standards.json"
        self.policy_path = self.state_dir / POLICY_FILE
        self.links_path = self.state_dir / "links.json"
        files = self.state_dir if self.is_global else self.root
        self.settings_path = files / SETTINGS_FILE
        self.lock_path = files / LOCK_FILE
        self._root_prefix = os.path.join(self.root, "")
        self._opened_from = opened_from
        self._others: dict[Path, Project] = {}

    @classmethod
    def find(cls, start: str | os.PathLike[str] = ".", *, is_global: bool = False) -> "Project":
        cwd = paths.real(os.fspath(start))
        if not cwd.is_dir():
            raise UsageError(f"{start} is not a folder", "name a folder that exists")
        return cls(home() if is_global else find_root(cwd) or cwd, cwd)

    def reopened(self) -> "Project":
        return Project(self.root, self.cwd, opened_from=self._opened_from)

    def at(self, root: Path) -> "Project":
        """The project at another real path, opened once. Its messages give paths as this project's do."""
        if self._opened_from:
            return self if root == self.root else self._opened_from.at(root)
        if root != self.root and root not in self._others:
            self._others[root] = Project(root, self.cwd, opened_from=self)
        return self._others.get(root, self)

    @cached_property
    def enclosing(self) -> tuple["Project", ...]:
        """The projects around this one, nearest first, as far as the root of its repository."""
        if self.is_global or self.root == self.root.parent or os.path.lexists(self.root / ".git"):
            return ()
        root = find_root(self.root.parent)
        return (self.at(root), *self.at(root).enclosing) if root else ()

    @property
    def is_interrupted(self) -> bool:
        """Whether a command is changing the project now, or died while it did."""
        return self.work_dir.exists() or self.relink_path.exists()

    def path(self, typed: str | os.PathLike[str]) -> Path:
        """A path that the user typed."""
        return Path(os.path.normpath(self.cwd / os.path.expanduser(typed)))

    def show(self, path: Path) -> str:
        """A path for messages: from the root if it lies in the project, else from the current folder."""
        if self._opened_from:
            return self._opened_from.show(path)
        if self.is_global:
            return path.as_posix()
        text = str(path)
        if text.startswith(self._root_prefix) and ".." not in text:  # Much quicker, for what is asked of every skill.
            return text.removeprefix(self._root_prefix).replace(os.sep, "/") or "."
        return paths.relative(path, self.root if path.is_relative_to(self.root) else self.cwd)

    @cached_property
    def prefix(self) -> str:
        """What goes before a path from the root to show it."""
        shown = self.show(self.root)
        return "" if shown == "." else shown.removesuffix("/") + "/"

    def from_repository_root(self, shown: str) -> str:
        """A path that `show` gave, as a forge wants it. Outside a repository it stays as it is."""
        path = Path(os.path.normpath((self.cwd if shown.startswith("../") else self.root) / shown))
        if self._repository is None or not path.is_relative_to(self._repository):
            return shown
        return paths.relative(path, self._repository)

    @cached_property
    def _repository(self) -> Path | None:
        return find_root(self.root, [".git"])

    def read(self, path: Path) -> bytes | None:
        try:
            return path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    @cached_property
    def settings(self) -> Settings:
        data = self.read(self.settings_path)
        return Settings() if data is None else parse_settings(data, self.show(self.settings_path))

    @cached_property
    def lock(self) -> dict[str, Locked]:
        data = self.read(self.lock_path)
        return {} if data is None else parse_lock(data, self.show(self.lock_path))

    @cached_property
    def links(self) -> dict[str, str]:
        data = self.read(self.links_path)
        return {} if data is None else records.parse_links(data, self.show(self.links_path), self.safe_place)

    @cached_property
    def stored_pin(self) -> records.StandardsPin | None:
        data = self.read(self.pin_path)
        return None if data is None else records.parse_standards_pin(data, self.show(self.pin_path))

    @cached_property
    def standards_pin(self) -> records.StandardsPin | None:
        """The pin for the standards that the settings name."""
        wanted = self.settings.standards
        if wanted and (self.stored_pin is None or self.stored_pin.requested != without_credentials(wanted.source)):
            raise SkillkitError(f"the standards {wanted.source} are not pinned yet", f"run {self._template_update}")
        return self.stored_pin if wanted else None

    @property
    def _template_update(self) -> str:
        return "`skillkit template update`" + (f" in {self.show(self.root)}" if self._opened_from else "")

    @cached_property
    def policies(self) -> tuple[Policy, ...]:
        """The standards' policy, then the project's own, then those of the projects around it, nearest first."""
        inherited = [
            replace(policy, level=level, root=outer.root)
            for level, outer in enumerate(self.enclosing, start=1)
            for policy in outer.declared_policies
        ]
        return (*self.declared_policies, *inherited)

    @cached_property
    def declared_policies(self) -> tuple[Policy, ...]:
        """The policies that this project's own settings name."""
        own = (self.settings.policy,) if self.settings.policy else ()
        if not (pin := self.standards_pin):
            return own
        data, shown = self.read(self.policy_path) or b"", self.show(self.policy_path)
        policy = parse_policy(data, shown, str(pin))
        if policy_digest(data) != pin.policy:
            hint = f"run {self._template_update} to restore it; a project's own policy goes in {SETTINGS_FILE}"
            raise IntegrityError(f"{shown} is no longer the policy of the standards {pin}", hint)
        return (policy, *own)

    def record_path(self, name: str) -> Path:
        return self.state_dir / "generated" / f"{name}.json"

    def record(self, name: str) -> records.Generated | None:
        data = self.read(self.record_path(name))
        return None if data is None else records.parse_generated(data, self.show(self.record_path(name)))

    @cached_property
    def skills_dir(self) -> Path:
        """Where new and installed skills go."""
        existing = (folder for folder in _WRITABLE_FOLDERS if (self.root / folder).is_dir())
        return self.root / (self.settings.skills_dir or next(existing, _WRITABLE_FOLDERS[0]))

    @cached_property
    def disk_rules(self) -> DiskRules:
        return DiskRules(self.skills_dir)

    @cached_property
    def skills_folders(self) -> list[str]:
        """The folders that skills are read from. None, in a repository of skills."""
        configured = [self.settings.skills_dir] if self.settings.skills_dir else []
        existing = [folder for folder in SKILLS_FOLDERS if _is_folder(self.root / folder)]
        return list(dict.fromkeys(configured + [folder for folder in existing if not self._holds_only_links(folder)]))

    def _holds_only_links(self, folder: str) -> bool:
        """`link` must not turn a repository of skills into a project whose only skills are those links."""
        if not any(path.startswith(folder + "/") for path in self.links):
            return False
        return all(f"{folder}/{name}" in self.links or name.startswith(".") for name in os.listdir(self.root / folder))

    def is_in_skills_folder(self, path: Path) -> bool:
        return os.path.join(path, "").startswith(self._skills_prefixes)

    @cached_property
    def _skills_prefixes(self) -> tuple[str, ...]:
        return tuple(os.path.join(self.root / folder, "") for folder in self.skills_folders)

    @property
    def _is_searched_from_root(self) -> bool:
        return not self.skills_folders and not self.is_global

    @property
    def skills(self) -> list[LocalSkill]:
        """Every skill that the project manages, near misses too, sorted by id."""
        return self._search[0]

    @property
    def unsearched(self) -> dict[Path, str]:
        """The folders that a search from the root had to pass over, each with the reason."""
        return self._search[1]

    @cached_property
    def _search(self) -> tuple[list[LocalSkill], dict[Path, str]]:
        skipped: dict[Path, str] = {}
        if self._is_searched_from_root:
            skills = [self._without_links(skill) for skill in found_below(self.root, "", self.prefix, skipped)]
        else:
            skills = in_skills_folders(self.root, self.skills_folders, self.prefix)
        if os.path.lexists(self.lock_path.with_name(LOCK_FILE.upper())):
            with suppress(SkillkitError):  # A damaged lock is reported by the commands that need it.
                skills = self._spelt_as_locked(skills)
        return sorted(skills, key=lambda skill: skill.id), skipped

    def _spelt_as_locked(self, skills: Iterable[LocalSkill]) -> list[LocalSkill]:
        """On a disk that ignores case, the lock's `UI/b` is in `ui/` if that folder came first."""
        locked_ids = {paths.folded(skill_id): skill_id for skill_id in self.lock}
        spelt = []
        for skill in skills:
            skill_id = locked_ids.get(paths.folded(skill.id), skill.id)
            folder = self.folder_of(skill_id)
            is_respelt = skill_id != skill.id and folder.is_dir() and folder.samefile(skill.folder)
            spelt.append(replace(skill, id=skill_id, folder=folder) if is_respelt else skill)
        return spelt

    def _without_links(self, skill: LocalSkill) -> LocalSkill:
        """A skill that is the whole project has its own links and copies inside it, and they are not its files."""
        if skill.folder != self.root:
            return skill
        return replace(skill, exclude={**skill.exclude, **dict.fromkeys(self.links, Reason.OTHER_SKILL)})

    @cached_property
    def _unmanaged_folders(self) -> list[str]:
        """The other folders that an agent reads, and `skills/`, where a repository keeps what it offers."""
        folders = {folder for agent in AGENTS.values() for folder in agent.folders(is_global=self.is_global)}
        if not self.is_global and not self._is_searched_from_root:
            folders.add("skills")
        return [folder for folder in sorted(folders - set(self.skills_folders)) if _is_folder(self.root / folder)]

    @property
    def checked_folders(self) -> list[str]:
        """The folders that `checked_skills` come from. The empty one is the root."""
        return [""] if self._is_searched_from_root else [*self.skills_folders, *self._unmanaged_folders]

    @cached_property
    def checked_skills(self) -> list[LocalSkill]:
        """`skills`, and then those that are only checked: `link`, `pack` and `publish` don't take them unasked."""
        if not self._unmanaged_folders:
            return self.skills
        known = {skill.real_folder for skill in self.skills}
        others = in_skills_folders(self.root, self._unmanaged_folders, self.prefix)
        return [*self.skills, *(skill for skill in others if skill.real_folder not in known)]

    def home_of(self, skill: LocalSkill) -> Path:
        """The folder that a skill's id is relative to."""
        return ids.home_of(skill.folder, skill.id) if skill.folder != self.root else self.root

    @cached_property
    def _homes(self) -> list[Path]:
        others = [self.root / folder for folder in _WRITABLE_FOLDERS if folder in self.skills_folders]
        return list(dict.fromkeys([self.skills_dir, *others]))

    def folder_of(self, skill_id: str) -> Path:
        """Where an installed skill is, or would go. It may predate a change of skills folder."""
        if len(self._homes) == 1:
            return self.skills_dir / skill_id
        folders = (folder / skill_id for folder in self._homes)
        return next((each for each in folders if each.is_dir() and not is_link(each)), self.skills_dir / skill_id)

    def locked(self, skill: LocalSkill) -> Locked | None:
        """The lock entry that owns a skill's folder."""
        entry = self.lock.get(skill.id)
        return entry if entry and self.folder_of(skill.id) == skill.folder else None

    def safe_place(self, value: object) -> str:
        """A stored path from the root. The user's own links may lie outside the home folder, where an agent's does."""
        if self.is_global and isinstance(value, str) and (climb := re.match(r"(\.\./)+", value)):
            return climb[0] + jsonfile.safe_path(value[climb.end() :])
        return jsonfile.safe_path(value)

    def is_own_link(self, path: Path) -> bool:
        return is_link(path) and self.links.get(paths.relative(path, self.root)) == target_of(path)

    def own(self, skills: Iterable[LocalSkill]) -> list[LocalSkill]:
        return [skill for skill in skills if not self.locked(skill)]


def _is_folder(path: Path) -> bool:
    """Unlike `Path.is_dir` in some versions of Python, this raises when there is no permission to tell."""
    try:
        return stat.S_ISDIR(os.stat(path).st_mode)
    except PermissionError:
        raise
    except OSError:
        return False


def policy_digest(data: bytes) -> str:
    return digest_of(data.replace(b"\r\n", b"\n"))
