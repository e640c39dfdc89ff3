"""`Project`: where things are in one project, and what its files say."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.agents.all_agents import list_searched_folders
from skillkit.base import jsonfile, paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.spool import Spool
from skillkit.base.symlinks import is_link, read_link_target
from skillkit.base.tree import compute_digest
from skillkit.project.lock import LOCK_FILE, LockEntry, parse_lock
from skillkit.project.policy import POLICY_FILE, Policy, parse_policy
from skillkit.project.settings import SETTINGS_FILE, Settings, parse_settings
from skillkit.project.skills import LocalSkill, search_repository, search_skills_folders
from skillkit.project.storage import DISK, Storage
from skillkit.skill import ids
from skillkit.skill.discovery import SKILLS_FOLDERS
from skillkit.skill.exclusions import Reason

if TYPE_CHECKING:
    from skillkit.project import records
    from skillkit.project.disk_rules import DiskRules
    from skillkit.project.plain_copies import PlainCopy


_ROOT_MARKS = (SETTINGS_FILE, LOCK_FILE, ".git", *SKILLS_FOLDERS)
_WRITABLE_FOLDERS = SKILLS_FOLDERS[:2]

# A command reads the lock again at each stage, and usually finds the same bytes.
_parse_lock_once = lru_cache(maxsize=1)(parse_lock)


def find_root(start: Path, marks: Sequence[str] = _ROOT_MARKS, storage: Storage = DISK) -> Path | None:
    """Return the nearest folder at or above `start` that has one of the `marks` of a project's root, or None.

    The search stops at the home folder, which is never returned.
    """
    user_home = paths.locate_home()
    for folder in (start, *start.parents):
        if folder == user_home:
            break
        if storage.has_any(folder, marks):
            return folder
    return None


class Project:
    """One project's paths and files.

    Properties such as `settings`, `lock` and `skills` are cached, so call `reopen` to see later changes.

    The home folder is the user's global project, which keeps its settings and lock out of sight in `.skillkit/`.

    If `storage` is a commit, the project can read its own files and its installed skills, but can't be searched or
    changed.
    """

    def __init__(
        self, root: Path, cwd: Path | None = None, *, opened_from: "Project | None" = None, storage: Storage = DISK
    ) -> None:
        self.storage = storage
        self.root = storage.resolve(root)
        self.cwd = cwd or self.root
        self.is_global = storage.is_home(self.root)
        self.state_dir = self.root / ".skillkit"
        self.local_dir = self.state_dir / "local"
        self.work_dir = self.local_dir / "work"
        self.relink_path = self.local_dir / "relink"
        self.pin_path = self.state_dir / "standards.json"
        self.policy_path = self.state_dir / POLICY_FILE
        self.publisher_path = self.state_dir / "publisher.json"
        self.links_path = self.state_dir / "links.json"
        files = self.state_dir if self.is_global else self.root
        self.settings_path = files / SETTINGS_FILE
        self.lock_path = files / LOCK_FILE
        self._root_prefix = os.path.join(self.root, "")
        self._opened_from = opened_from
        self._others: dict[Path, Project] = {}
        self._next_standards: Policy | None = None

    @classmethod
    def find(cls, start: str | os.PathLike[str] = ".", *, is_global: bool = False) -> "Project":
        """Open the project around `start`, or `start` itself if there is none. `is_global` opens the global project."""
        try:
            cwd = paths.resolve(os.fspath(start))
        except FileNotFoundError:
            hint = 'if an update replaced it, enter it again with `cd "$PWD"`'
            raise SkillkitError("the current folder no longer exists", hint, code=ErrorCode.FILE_SYSTEM) from None
        if not cwd.is_dir():
            raise UsageError(f"{start} is not a folder", "name a folder that exists")
        return cls(paths.locate_home() if is_global else find_root(cwd) or cwd, cwd)

    def reopen(self) -> "Project":
        """Return a new `Project` for the same folder, so that its files are read again."""
        return self.with_standards(self._next_standards)

    def with_standards(self, policy: Policy | None) -> "Project":
        """Return the project as it will be once a plan has pinned standards with this policy.

        Its files are read afresh.
        """
        project = Project(self.root, self.cwd, opened_from=self._opened_from, storage=self.storage)
        project._next_standards = policy
        return project

    def open_other(self, root: Path) -> "Project":
        """Return the project at `root`, which must have its symlinks resolved.

        Each project is opened only once, and its messages show paths from the same folder as this project's.
        """
        if self._opened_from:
            return self if root == self.root else self._opened_from.open_other(root)
        if root != self.root and root not in self._others:
            self._others[root] = Project(root, self.cwd, opened_from=self, storage=self.storage)
        return self._others.get(root, self)

    @cached_property
    def enclosing(self) -> tuple["Project", ...]:
        """The projects around this one, nearest first, as far as the root of its repository."""
        if self.is_global or self.root == self.root.parent or self.storage.exists(self.root / ".git"):
            return ()
        root = find_root(self.root.parent, storage=self.storage)
        return (self.open_other(root), *self.open_other(root).enclosing) if root else ()

    @property
    def is_interrupted(self) -> bool:
        """Whether a command is changing the project now, or died while it did."""
        return self.work_dir.exists() or self.relink_path.exists()

    def resolve_typed_path(self, typed: str | os.PathLike[str]) -> Path:
        """Return the absolute form of a path that the user typed. An empty path is refused, and doesn't mean `.`."""
        if typed == "":
            hint = "if the value comes from a shell variable, check that the variable is set"
            raise UsageError("a path or a skill was given as an empty string", hint)
        return Path(os.path.normpath(self.cwd / os.path.expanduser(typed)))

    def show(self, path: Path) -> str:
        """Return a path for messages: relative to the root if it is in the project, or else to the current folder.

        The global project shows absolute paths. A project from `open_other` shows paths as the one that opened it does.
        """
        if self._opened_from:
            return self._opened_from.show(path)
        if self.is_global:
            return path.as_posix()
        text = str(path)
        # This shortcut avoids `Path`, which is slow when it is used for every skill.
        if text.startswith(self._root_prefix) and ".." not in text:
            return text.removeprefix(self._root_prefix).replace(os.sep, "/") or "."
        return paths.make_relative(path, self.root if path.is_relative_to(self.root) else self.cwd)

    @cached_property
    def prefix(self) -> str:
        """The prefix that turns a path relative to this project's root into the path to show in a message."""
        shown = self.show(self.root)
        return "" if shown == "." else shown.removesuffix("/") + "/"

    def from_repository_root(self, shown: str) -> str:
        """Convert a path that `show` returned to one from the repository's root, as GitHub and GitLab expect.

        Outside a repository it is unchanged.
        """
        path = Path(os.path.normpath((self.cwd if shown.startswith("../") else self.root) / shown))
        if self._repository is None or not path.is_relative_to(self._repository):
            return shown
        return paths.make_relative(path, self._repository)

    @cached_property
    def _repository(self) -> Path | None:
        return find_root(self.root, [".git"])

    def read(self, path: Path) -> bytes | None:
        return self.storage.read(path)

    @cached_property
    def settings(self) -> Settings:
        data = self.read(self.settings_path)
        return Settings() if data is None else parse_settings(data, self.show(self.settings_path))

    @cached_property
    def lock(self) -> dict[str, LockEntry]:
        data = self.read(self.lock_path)
        return {} if data is None else dict(_parse_lock_once(data, self.show(self.lock_path)))

    @cached_property
    def links(self) -> dict[str, str]:
        """The links and copies that skillkit made, by their paths from the root, each with the path to its skill."""
        if (data := self.read(self.links_path)) is None:
            return {}
        from skillkit.project import records

        return records.parse_links(data, self.show(self.links_path), self.parse_link_path)

    @cached_property
    def stored_pin(self) -> "records.StandardsPin | None":
        from skillkit.project import records

        data = self.read(self.pin_path)
        return None if data is None else records.parse_standards_pin(data, self.show(self.pin_path))

    @cached_property
    def standards_pin(self) -> "records.StandardsPin | None":
        """The pinned version of the standards that the settings name. Raises if they are named but not yet pinned."""
        wanted = self.settings.standards
        if wanted and (self.stored_pin is None or self.stored_pin.requested != strip_credentials(wanted.source)):
            message = f"the settings name the standards {wanted.source}, but no version of them is pinned yet"
            raise SkillkitError(message, Hint("run ", self._template_update))
        return self.stored_pin if wanted else None

    @property
    def _template_update(self) -> Command:
        command = Command("template", "update")
        return command.aim_at_project(self.root) if self._opened_from else command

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
        """The standards' policy and then the project's own, without those of the projects around it."""
        return tuple(
            policy.apply_to_repository(self.storage.find_repository_url(self.root)) if policy.mirrors else policy
            for policy in self._read_declared_policies()
        )

    def _read_declared_policies(self) -> tuple[Policy, ...]:
        own = (self.settings.policy,) if self.settings.policy else ()
        if self._next_standards:
            return (self._next_standards, *own)
        if not (pin := self.standards_pin):
            return own
        data, shown = self.read(self.policy_path) or b"", self.show(self.policy_path)
        policy = parse_policy(data, shown, str(pin))
        if hash_policy(data) != pin.policy:
            hint = Hint(
                "run ", self._template_update, f" to restore it; a project's own policy goes in {SETTINGS_FILE}"
            )
            raise IntegrityError(f"{shown} has changed since it was copied from the standards {pin}", hint)
        return (policy, *own)

    @cached_property
    def required_agents(self) -> frozenset[str]:
        """The agents that the project's standards or its own policy name.

        The stored copy of the standards' policy is used even if the pin is out of date, which is good enough for
        linking.
        """
        standards = self._next_standards
        if standards is None and self.settings.standards and (data := self.read(self.policy_path)):
            standards = parse_policy(data, self.show(self.policy_path), self.settings.standards.source)
        return frozenset(agent for policy in (standards, self.settings.policy) if policy for agent in policy.agents)

    @property
    def agents(self) -> list[str]:
        """All the agents that skills are linked for."""
        return sorted({*self.settings.agents, *self.required_agents})

    def generation_record_path(self, name: str) -> Path:
        """Return the file that records how the skill `name` was generated."""
        return self.state_dir / "generated" / f"{name}.json"

    def read_generation_record(self, name: str) -> "records.GenerationRecord | None":
        """Return the record of how a skill was generated, or None if it wasn't."""
        from skillkit.project import records

        data = self.read(self.generation_record_path(name))
        return None if data is None else records.parse_generated(data, self.show(self.generation_record_path(name)))

    @cached_property
    def skills_dir(self) -> Path:
        """Where new and installed skills go."""
        existing = (folder for folder in _WRITABLE_FOLDERS if self.storage.is_folder(self.root / folder))
        return self.root / (self.settings.skills_dir or next(existing, _WRITABLE_FOLDERS[0]))

    @cached_property
    def disk_rules(self) -> "DiskRules":
        from skillkit.project.disk_rules import DiskRules

        return DiskRules(self.skills_dir)

    @cached_property
    def skills_folders(self) -> list[str]:
        """The folders that skills are read from: the one that the settings name, and then the usual ones that exist.

        The list is empty if the project is searched from its root instead.
        """
        configured = [self.settings.skills_dir] if self.settings.skills_dir else []
        existing = [folder for folder in SKILLS_FOLDERS if self.storage.is_folder(self.root / folder, strict=True)]
        return list(dict.fromkeys(configured + [folder for folder in existing if not self._holds_only_links(folder)]))

    def _holds_only_links(self, folder: str) -> bool:
        """Return whether a folder contains only the links and copies that `link` made.

        Such a folder doesn't count as a skills folder. If it did, a repository that keeps its skills elsewhere would
        seem to have none after `link`.
        """
        if not any(path.startswith(folder + "/") for path in self.links):
            return False
        names = self.storage.open_volume(self.root / folder, Spool()).list_entries("")
        return all(f"{folder}/{name}" in self.links or name.startswith(".") for name in names)

    def is_in_skills_folder(self, path: Path) -> bool:
        return os.path.join(path, "").startswith(self._skills_prefixes)

    @cached_property
    def _skills_prefixes(self) -> tuple[str, ...]:
        return tuple(os.path.join(self.root / folder, "") for folder in self.skills_folders)

    @cached_property
    def search(self) -> "SkillSearch":
        return SkillSearch(self)

    @property
    def skills(self) -> list[LocalSkill]:
        """Every skill that the project manages, sorted by id. That includes any whose SKILL.md is misnamed."""
        return self.search.managed_skills

    def find_skills_home(self, skill: LocalSkill) -> Path:
        """Return the folder that a skill's id is relative to."""
        return ids.find_home(skill.folder, skill.id) if skill.folder != self.root else self.root

    @cached_property
    def _homes(self) -> list[Path]:
        others = [self.root / folder for folder in _WRITABLE_FOLDERS if folder in self.skills_folders]
        return list(dict.fromkeys([self.skills_dir, *others]))

    def get_folder(self, skill_id: str) -> Path:
        """Return the folder where an installed skill is, or would go.

        That may be outside `skills_dir`, if the skill was adopted or the setting has changed.
        """
        if (entry := self.lock.get(skill_id)) and entry.place and entry.place.home:
            return self.root / entry.place.home / skill_id
        if len(self._homes) == 1:
            return self.skills_dir / skill_id
        folders = (folder / skill_id for folder in self._homes)
        real = (each for each in folders if self.storage.is_folder(each) and not self.storage.is_link(each))
        return next(real, self.skills_dir / skill_id)

    def locate_adopted(self, entry: LockEntry) -> Path:
        """Return the folder of an adopted skill. Its entry need not be in the lock yet."""
        home = entry.place.home if entry.place else None
        return (self.root / home if home else self.skills_dir) / entry.id

    def find_plain_copies(self, entry: LockEntry) -> "list[PlainCopy]":
        """Return the unmarked copies that another tool made of an adopted skill."""
        from skillkit.project.plain_copies import read_plain_copies

        return read_plain_copies(self.root, self.locate_adopted(entry), entry)

    def find_lock_entry(self, skill: LocalSkill) -> LockEntry | None:
        """Return the skill's lock entry, or None if there is none or the installed skill is in another folder."""
        entry = self.lock.get(skill.id)
        return entry if entry and self.get_folder(skill.id) == skill.folder else None

    def parse_link_path(self, value: object) -> str:
        """Validate and return a path from the root, as `links.json`, a journal or the history stores it.

        The path may start with `../` only in the global project, where an agent's folder may be outside the home
        folder.
        """
        if self.is_global and isinstance(value, str) and (climb := re.match(r"(\.\./)+", value)):
            return climb[0] + jsonfile.read_safe_path(value[climb.end() :])
        return jsonfile.read_safe_path(value)

    def list_links_to(self, name: str) -> list[str]:
        """Return the paths, from the root, at which skillkit linked or copied the skill with this name."""
        return [path for path in self.links if ids.extract_name(path) == name]

    def is_own_link(self, path: Path) -> bool:
        """Return whether `path` is a link that skillkit made, and still has the recorded target."""
        return is_link(path) and self.links.get(paths.make_relative(path, self.root)) == read_link_target(path)

    def is_in_nested_project(self, folder: Path) -> bool:
        """Return whether a skill's folder lies in another project that is inside this one."""
        return folder.parent.is_relative_to(self.root) and find_root(folder.parent) not in (self.root, None)

    def select_own(self, skills: Iterable[LocalSkill]) -> list[LocalSkill]:
        """Return the skills that are not in the lock. That includes generated skills, and other tools' installs."""
        return [skill for skill in skills if not self.find_lock_entry(skill)]


def hash_policy(data: bytes) -> str:
    return compute_digest(data.replace(b"\r\n", b"\n"))


class SkillSearch:
    """Finds the skills that a project manages, and those that it only checks.

    Each search runs once, when it is first needed.

    A project with no skills folder is a repository of skills, and is searched from its root.
    """

    def __init__(self, project: Project) -> None:
        self._project = project

    @property
    def managed_skills(self) -> list[LocalSkill]:
        skills, _ = self._managed_and_skipped
        return skills

    @property
    def skipped(self) -> dict[Path, str]:
        """The folders that a search from the root had to pass over, each with the reason."""
        _, skipped = self._managed_and_skipped
        return skipped

    @cached_property
    def checked_skills(self) -> list[LocalSkill]:
        """The skills that `check` covers: the managed skills, and then those in other folders, such as an agent's own.

        `link` and `publish` leave out the latter, and `pack` takes one only if it is given the path.
        """
        if not self._unmanaged_folders:
            return self.managed_skills
        known = {skill.real_folder for skill in self.managed_skills}
        others = search_skills_folders(self._project.root, self._unmanaged_folders, self._project.prefix)
        others = [
            skill for skill in others if skill.real_folder not in known and skill.folder not in self._unedited_copies
        ]
        return [*self.managed_skills, *others]

    @property
    def checked_folders(self) -> list[str]:
        """The folders that `checked_skills` come from. `""` stands for the project's root."""
        return [""] if self._starts_at_root else [*self._project.skills_folders, *self._unmanaged_folders]

    @property
    def _starts_at_root(self) -> bool:
        return not self._project.skills_folders and not self._project.is_global

    @cached_property
    def _managed_and_skipped(self) -> tuple[list[LocalSkill], dict[Path, str]]:
        project = self._project
        skipped: dict[Path, str] = {}
        if self._starts_at_root:
            skills = [self._drop_links(skill) for skill in search_repository(project.root, "", project.prefix, skipped)]
        else:
            skills = search_skills_folders(project.root, project.skills_folders, project.prefix, project.links)
        # The lock's name in capitals exists only if there is a lock and the disk ignores letter case.
        if os.path.lexists(project.lock_path.with_name(LOCK_FILE.upper())):
            with suppress(SkillkitError):  # A damaged lock is reported by the commands that need it.
                skills = self._apply_locked_spelling(skills)
        with suppress(SkillkitError):
            skills = self._add_adopted(skills)
        return sorted(skills, key=lambda skill: skill.id), skipped

    def _add_adopted(self, skills: list[LocalSkill]) -> list[LocalSkill]:
        """Add the adopted skills, which may be in any agent's folder, and drop their unedited copies."""
        project = self._project
        adopted = [entry for entry in project.lock.values() if entry.place]
        if not adopted:
            return skills
        homes = {entry.place.home for entry in adopted if entry.place and entry.place.home}
        elsewhere = search_skills_folders(project.root, sorted(homes - set(project.skills_folders)), project.prefix)
        elsewhere = [skill for skill in elsewhere if project.find_lock_entry(skill)]
        real = {skill.real_path for skill in elsewhere}
        others = [
            skill for skill in skills if skill.real_path not in real and skill.folder not in self._unedited_copies
        ]
        return [*others, *elsewhere]

    @cached_property
    def _unedited_copies(self) -> set[Path]:
        """The folders in which another tool left a copy of an adopted skill, and which nobody has edited."""
        with suppress(SkillkitError):
            entries = (entry for entry in self._project.lock.values() if entry.place)
            return {
                each.folder
                for entry in entries
                for each in self._project.find_plain_copies(entry)
                if not each.is_edited
            }
        return set()

    def _apply_locked_spelling(self, skills: Iterable[LocalSkill]) -> list[LocalSkill]:
        """Return the skills with their ids in the same letter case as in the lock.

        On a disk that ignores case, the skill `UI/b` is in the folder `ui/` if that folder existed first.
        """
        locked_ids = {paths.fold_name(skill_id): skill_id for skill_id in self._project.lock}
        result = []
        for skill in skills:
            skill_id = locked_ids.get(paths.fold_name(skill.id), skill.id)
            folder = self._project.get_folder(skill_id)
            differs_only_in_case = skill_id != skill.id and folder.is_dir() and folder.samefile(skill.folder)
            result.append(replace(skill, id=skill_id, folder=folder) if differs_only_in_case else skill)
        return result

    def _drop_links(self, skill: LocalSkill) -> LocalSkill:
        """Return the skill with the links and copies that `link` made added to its `exclude`.

        Only a skill at the project's root is changed, since its folder contains those links and copies.
        """
        if skill.folder != self._project.root:
            return skill
        return replace(skill, exclude={**skill.exclude, **dict.fromkeys(self._project.links, Reason.OTHER_SKILL)})

    @cached_property
    def _unmanaged_folders(self) -> list[str]:
        """The folders that are checked but not managed: those that agents read, and `skills/`.

        A repository often keeps the skills that it offers to others in `skills/`.
        """
        project = self._project
        folders = set(list_searched_folders(project.settings.agents, is_global=project.is_global))
        if not project.is_global and not self._starts_at_root:
            folders.add("skills")
        unmanaged = sorted(folders - set(project.skills_folders))
        return [folder for folder in unmanaged if project.storage.is_folder(project.root / folder, strict=True)]
