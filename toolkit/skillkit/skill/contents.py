"""Reading one skill's files from a volume. `pack` and `install` both use this, so they leave out the same files."""

from collections.abc import Collection, Mapping
from dataclasses import field
from typing import TYPE_CHECKING

from skillkit.base import limits, paths
from skillkit.base.frozen import frozen
from skillkit.base.tree import File, Tree
from skillkit.base.volume import BadLinkError, EntryKind, FolderVolume, Volume
from skillkit.git.sparse import require_folder_checked_out
from skillkit.git.working_tree import UnknownTrackingError
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import (
    GITIGNORE,
    IGNORE_FILE,
    Reason,
    find_reason_by_name,
    find_reason_by_path,
    is_private_key,
)

if TYPE_CHECKING:
    from skillkit.skill.ignore_files import GitIgnores, SkillIgnore


@frozen
class Fault:
    """Why a file can't be stored, and what the skill's author can do about it.

    `reason` is worded to follow the file's path in a message.
    """

    reason: str
    remedy: str


@frozen
class Contents:
    """A skill's files, and a record of what else is in its folder."""

    tree: Tree
    left_out: Mapping[str, Reason] = field(default_factory=dict)
    faults: Mapping[str, Fault] = field(default_factory=dict)
    """The files that can't be stored."""
    links: Collection[str] = ()
    """The symlinks that were followed. Each target was read as if it were at the symlink's path."""
    lacks_modes: bool = False
    """Whether the exec bits were inferred, because the disk doesn't store them."""

    @property
    def has_users_files(self) -> bool:
        """Whether the folder holds a file, such as a `.env`, that is neither part of the skill nor a cache."""
        return bool(self.faults) or any(why not in (Reason.CACHE, Reason.EMPTY) for why in self.left_out.values())

    @property
    def reported(self) -> dict[str, str]:
        """The left-out paths that are worth telling the user about."""
        unremarkable = (Reason.EMPTY, Reason.SKILLKIT, Reason.OTHER_SKILL)
        return {path: why.value for path, why in self.left_out.items() if why not in unremarkable}

    def is_linked(self, path: str) -> bool:
        return any(paths.is_within(path, link) for link in self.links)


def read_contents(
    volume: Volume,
    folder: str,
    *,
    exclude: Mapping[str, Reason] | None = None,
    include: Collection[str] = (),
    follow_links: bool = True,
    use_gitignore: bool = True,
    use_skillignore: bool = True,
) -> Contents:
    """Read a skill. The paths in `exclude` are left out. Those in `include` are kept, even if excluded or ignored.

    Raises if git has checked out only a part of the skill, so that no caller mistakes the absent files for deleted
    ones.
    """
    if isinstance(volume, FolderVolume):
        require_folder_checked_out(volume, folder)
    reader = _ContentsReader(volume, folder, exclude or {}, include, follow_links, use_gitignore, use_skillignore)
    reader.walk(folder, "", (folder,))
    return Contents(Tree(reader.files), reader.left_out, reader.faults, tuple(reader.links))


class _ContentsReader:
    def __init__(
        self,
        volume: Volume,
        folder: str,
        exclude: Mapping[str, Reason],
        include: Collection[str],
        follow_links: bool,
        use_gitignore: bool,
        use_skillignore: bool,
    ) -> None:
        self.files: dict[str, File] = {}
        self.left_out: dict[str, Reason] = {}
        self.faults: dict[str, Fault] = {}
        self.links: list[str] = []
        self._volume = volume
        self._folder = folder
        self._exclude = exclude
        self._include = {SKILL_MD, *include, *paths.list_parent_folders(include)}
        self._follow_links = follow_links
        self._use_gitignore = use_gitignore
        self._use_skillignore = use_skillignore
        self._skillignore: SkillIgnore | None = None
        self._gitignores: GitIgnores | None = None
        self._size = self._visited = 0

    def walk(self, real_folder: str, folder: str, above: tuple[str, ...]) -> None:
        """Read a folder and everything in it.

        `real_folder` is its path in the volume, and `folder` is its path in the skill. `above` has the real folders
        that led here, so that a symlink to one of them is recognised as a loop.
        """
        limits.check_depth(folder + "/")
        entries = self._volume.list_entries(real_folder)
        if folder and folder not in self._include and (not entries or "pyvenv.cfg" in entries):
            self.left_out[folder] = Reason.CACHE if entries else Reason.EMPTY
            return
        self._read_ignore_files(real_folder, folder, entries)
        for name, kind in sorted(entries.items()):
            path = f"{folder}/{name}" if folder else name
            real = f"{real_folder}/{name}" if real_folder else name
            try:
                if reason := self._find_reason_to_leave_out(real, path, name, kind):
                    self.left_out[path] = reason
                elif not paths.is_safe(path):
                    flaw = "has a backslash, a control character or invalid UTF-8 in its name"
                    self.faults[path] = Fault(flaw, "rename it")
                else:
                    self._add_entry(real, path, kind, above)
            except UnknownTrackingError as error:
                doubt = f"is named in {GITIGNORE}, and git can't say whether it is tracked ({error})"
                self.faults[path] = Fault(doubt, "get `git status` to work in that folder")

    def _read_ignore_files(self, real_folder: str, folder: str, entries: Mapping[str, EntryKind]) -> None:
        if self._use_skillignore and not folder and IGNORE_FILE in entries:
            from skillkit.skill.ignore_files import SkillIgnore

            self._skillignore = SkillIgnore(self._volume, paths.join(real_folder, IGNORE_FILE))
        if not folder and SKILL_MD not in entries:
            self._use_gitignore = False  # A template's .gitignore is meant for the skills that it makes.
        # .gitignore applies only on disk. Every file in a commit or an archive was put there on purpose.
        if self._use_gitignore and entries.get(GITIGNORE) is EntryKind.FILE and isinstance(self._volume, FolderVolume):
            from skillkit.skill.ignore_files import GitIgnores

            self._gitignores = self._gitignores or GitIgnores(self._volume, self._folder)
            self._gitignores.add(folder, paths.join(real_folder, GITIGNORE))

    def _find_reason_to_leave_out(self, real: str, path: str, name: str, kind: EntryKind) -> Reason | None:
        if kind is EntryKind.LINK and not self._follow_links:
            return Reason.SYMLINK
        if path in self._include:
            return None
        if self._skillignore and self._skillignore.matches(_mark_folder(path, kind)):
            return Reason.IGNORED
        if reason := self._exclude.get(path) or find_reason_by_name(name):
            return reason
        return Reason.GIT_IGNORED if self._is_git_ignored(real, path, kind) else None

    def _is_git_ignored(self, real: str, path: str, kind: EntryKind) -> bool:
        if self._gitignores is None or path in self._include:
            return False
        if self._skillignore and self._skillignore.brings_back(_mark_folder(path, kind)):
            return False
        return self._gitignores.leave_out(_mark_folder(path, kind), real)

    def _add_entry(self, real: str, path: str, kind: EntryKind, above: tuple[str, ...]) -> None:
        # Folders need their own limit, since symlinks can multiply them without adding a single file.
        self._visited += 1
        if self._visited > limits.ARCHIVE_ENTRIES:
            raise limits.make_limit_error(self._folder or "the skill", f"{limits.ARCHIVE_ENTRIES:,} entries")
        if kind is EntryKind.LINK:
            self._add_link(real, path, above)
        elif kind is EntryKind.FOLDER:
            self.walk(real, path, (*above, real))
        elif kind is EntryKind.FILE:
            self._add_file(self._volume.read(real), path)
        else:
            self.left_out[path] = Reason.SPECIAL

    def _add_link(self, link: str, path: str, above: tuple[str, ...]) -> None:
        try:
            target, kind = self._volume.follow(link)
            if kind is EntryKind.FOLDER and any(paths.is_within(folder, target) for folder in above):
                raise BadLinkError(BadLinkError.LOOP)
        except BadLinkError as error:
            self.faults[path] = Fault(f"is a symlink that {error}", "replace it with a plain file")
            return
        if reason := self._find_reason_to_leave_out_link(target, kind):
            self.left_out[path] = reason
        else:
            self.links.append(path)
            self._add_entry(target, path, kind, above)

    def _find_reason_to_leave_out_link(self, target: str, kind: EntryKind) -> Reason | None:
        """Return why a symlink must be left out because of its target, or None.

        A link with a harmless name may lead to a `.env`.
        """
        if reason := find_reason_by_path(target):
            return reason
        is_inside = paths.is_within(target, self._folder)
        if is_inside and self._is_git_ignored(target, paths.find_path_between(self._folder, target), kind):
            return Reason.GIT_IGNORED
        return None

    def _add_file(self, file: File, path: str) -> None:
        if path not in self._include and is_private_key(file):
            self.left_out[path] = Reason.PRIVATE_KEY
            return
        self.files[path] = file
        self._size += file.size
        if len(self.files) > limits.SKILL_FILES:
            raise limits.make_limit_error(self._folder or "the skill", f"{limits.SKILL_FILES:,} files for one skill")
        if self._size > limits.SKILL_BYTES:
            raise limits.make_limit_error(
                self._folder or "the skill", f"{limits.format_size(limits.SKILL_BYTES)} for one skill"
            )


def _mark_folder(path: str, kind: EntryKind) -> str:
    """Add a slash to a folder's path, since that is how ignore patterns tell a folder from a file."""
    return path + "/" if kind is EntryKind.FOLDER else path
