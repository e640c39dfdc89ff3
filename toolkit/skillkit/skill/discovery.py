"""Finding the skills in a volume, and the category of each."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import field, replace

from skillkit.base import limits, paths
from skillkit.base.errors import LimitError
from skillkit.base.frozen import frozen
from skillkit.base.volume import BadLinkError, EntryKind, Volume
from skillkit.skill.document import SKILL_MD, is_near_miss
from skillkit.skill.exclusions import COPY_MARKER, Reason
from skillkit.skill.ids import extract_name

SKILLS_FOLDERS = (".agent/skills", ".skills", ".agents/skills", ".claude/skills")

UNREADABLE = "can't be read"
TOO_DEEP = f"is over {limits.FOLDER_DEPTH} folders deep"

_NEVER_SEARCHED = frozenset({".git", "node_modules", "__MACOSX", ".venv", ".skillkit"})
# Agents keep further checkouts of a repository in these folders.
_WORKTREE_FOLDERS = ("/.claude/worktrees", "/.worktrees")
# `link` never makes a copy in these folders. So a folder there that has a copy's marker is a skill of its own, which
# somebody started from a copy.
_NEVER_COPIED_INTO = (".agent/skills/", ".skills/")
# If the start of a search is itself a skill, these folders in it are still searched for more skills.
_BESIDE_A_ROOT_SKILL = frozenset({"skills", ".skills", ".agent", ".agents", ".claude"})


@frozen
class FoundSkill:
    """A skill that a search found. `folder` is the path that led to it, and `real_folder` has its symlinks resolved."""

    folder: str
    real_folder: str
    file_name: str = SKILL_MD
    exclude: Mapping[str, Reason] = field(default_factory=dict)
    is_link: bool = False  # Whether the SKILL.md itself is a symlink.
    is_exported: bool = False  # Whether it is a copy that `export` wrote.
    is_inside_another: bool = False  # Whether it lies among another skill's files; see `discover_inside`.


def discover(
    volume: Volume,
    starts: Iterable[str],
    *,
    root_may_hold_skills: bool = True,
    skipped: dict[str, str] | None = None,
    own_links: Collection[str] = (),
) -> list[FoundSkill]:
    """Return the skills at or below each folder in `starts`. Skills with a misnamed SKILL.md come last.

    Each real folder is returned once. A SKILL.md inside another skill is just a file of the outer skill. But with
    `root_may_hold_skills`, a skill that is itself one of the `starts` has its folders such as `skills` and `.claude`
    searched too. A copy that `export` wrote is left out if its original is found. The symlinks that
    skillkit made, `own_links`, are followed last, so that a skill is found where the user put it.

    A folder that is unreadable or too deep is an error. If `skipped` is given and no skills are expected in that
    folder, it is added to `skipped` with the reason instead.
    """
    search = _SkillSearch(volume, skipped)
    for start in starts:
        search.begin(start, root_may_hold_skills)
    search.follow_links(own_links)
    holding_skills = paths.list_parent_folders(found.folder for found in search.skills) | (
        {""} if search.skills else set()
    )
    near_misses: dict[str, FoundSkill] = {}
    for miss in search.near_misses:
        is_in_another = any(folder in near_misses for folder in (miss.folder, *paths.list_parents(miss.folder), ""))
        if miss.folder not in holding_skills and not is_in_another:
            near_misses[miss.folder] = miss
    return [*_drop_exported_copies(volume, search.skills), *near_misses.values()]


def discover_inside(volume: Volume, outer: FoundSkill) -> list[FoundSkill]:
    """Return the skills that lie among the files of the skill `outer`, as in a repository that is a skill itself.

    Symlinks are not followed. A folder that can't be searched is passed over, since reading `outer` reports it.
    """
    search = _SkillSearch(volume, skipped={})
    for name, kind in sorted(volume.list_entries(outer.real_folder).items()):
        if kind is EntryKind.FOLDER and name not in _NEVER_SEARCHED and name not in _BESIDE_A_ROOT_SKILL:
            with suppress(PermissionError, LimitError):
                search.begin(paths.join(outer.folder, name), root_may_hold_skills=False)
    return [replace(found, is_inside_another=True) for found in search.skills]


def _drop_exported_copies(volume: Volume, skills: list[FoundSkill]) -> list[FoundSkill]:
    """Mark the skills that are copies which `export` wrote, and drop each copy whose original was found too."""
    from skillkit.skill.export_record import find_exported_skills

    exported = find_exported_skills(volume, [found.real_folder for found in skills])
    if not exported:
        return skills
    originals = {extract_name(found.folder) for found in skills if found.real_folder not in exported}
    marked = [replace(found, is_exported=found.real_folder in exported) for found in skills]
    return [found for found in marked if not (found.is_exported and extract_name(found.folder) in originals)]


def expects_skills(folder: str) -> bool:
    """Return whether a folder is a skills folder, is inside one, or usually holds one, as `.claude` does."""
    parts = folder.split("/")
    return "skills" in parts or ".skills" in parts or f"{parts[-1]}/skills" in SKILLS_FOLDERS


def derive_category(folder: str, skills_folders: Collection[str] = ()) -> str:
    """Return a skill's category: the folders between it and the nearest skills folder or the root.

    Folders whose names start with a dot don't count.
    """
    parts: list[str] = []
    for parent in paths.list_parents(folder):
        name = parent.rpartition("/")[2]
        if name in ("skills", ".skills") or parent in skills_folders:
            break
        if not name.startswith("."):
            parts.append(name)
    return "/".join(reversed(parts))


class _SkillSearch:
    def __init__(self, volume: Volume, skipped: dict[str, str] | None) -> None:
        self.skills: list[FoundSkill] = []
        self.near_misses: list[FoundSkill] = []
        self._volume = volume
        self._skipped = skipped
        self._starts: set[str] = set()
        self._seen: set[str] = set()
        self._links: deque[str] = deque()

    def begin(self, start: str, root_may_hold_skills: bool) -> None:
        self._starts.add(start)
        real = self._resolve_folder(start)
        if real is None:
            return
        first = len(self.skills)
        self._walk(start, real)
        if root_may_hold_skills and len(self.skills) > first and self.skills[first].folder == start:
            for name, kind in sorted(self._volume.list_entries(real).items()):
                if name in _BESIDE_A_ROOT_SKILL and kind is EntryKind.FOLDER:
                    self._walk(paths.join(start, name), paths.join(real, name))
            others = [found.folder.removeprefix(start).lstrip("/") for found in self.skills[first + 1 :]]
            self.skills[first] = replace(self.skills[first], exclude=dict.fromkeys(others, Reason.OTHER_SKILL))

    def follow_links(self, own_links: Collection[str]) -> None:
        """Search the symlinked folders.

        This is done last, so that a skill which also has a link to it is found at its real path.
        """
        real_skills = {found.real_folder for found in self.skills}
        self._links = deque(sorted(self._links, key=own_links.__contains__))
        while self._links:
            link = self._links.popleft()
            real = self._resolve_folder(link)
            if real is None or not real_skills.isdisjoint(paths.list_parents(real)):
                continue
            # Don't follow a link to a folder above itself, since that could search the whole disk.
            if real.strip("./") and not paths.is_within(link, real):
                self._walk(link, real)

    def _resolve_folder(self, path: str) -> str | None:
        try:
            real, kind = self._volume.follow(path)
        except BadLinkError:
            return None
        return real if kind is EntryKind.FOLDER else None

    def _walk(self, start: str, real_start: str) -> None:
        queue = deque([(start, real_start)])
        while queue:
            folder, real = queue.popleft()
            if real in self._seen:
                continue
            self._seen.add(real)
            try:
                limits.check_depth(folder.removeprefix(start))
                queue += self._visit(folder, real, is_start=folder == start)
            except (PermissionError, LimitError) as error:
                if self._skipped is None or folder in self._starts or expects_skills(folder):
                    raise
                self._skipped[folder] = TOO_DEEP if isinstance(error, LimitError) else UNREADABLE

    def _visit(self, folder: str, real: str, *, is_start: bool) -> list[tuple[str, str]]:
        """Record the skill in a folder. If the folder is not a skill, return the folders to search next."""
        entries = self._volume.list_entries(real)
        if COPY_MARKER in entries and not is_start and not folder.startswith(_NEVER_COPIED_INTO):
            return []
        if entries.get(SKILL_MD) in (EntryKind.FILE, EntryKind.LINK):
            self.skills.append(FoundSkill(folder, real, is_link=entries[SKILL_MD] is EntryKind.LINK))
            return []
        is_worktree = ".git" in entries and not is_start and f"/{folder}".rpartition("/")[0].endswith(_WORKTREE_FOLDERS)
        return [] if is_worktree or "pyvenv.cfg" in entries else self._list_inner_folders(folder, real, entries)

    def _list_inner_folders(self, folder: str, real: str, entries: Mapping[str, EntryKind]) -> list[tuple[str, str]]:
        inner = []
        for name, kind in sorted(entries.items()):
            if name in _NEVER_SEARCHED:
                continue
            if kind is EntryKind.FOLDER:
                inner.append((paths.join(folder, name), paths.join(real, name)))
            elif kind is EntryKind.LINK:
                self._links.append(paths.join(folder, name))
            elif kind is EntryKind.FILE and is_near_miss(name) and self._is_meant_as_skill(folder, real, name):
                self.near_misses.append(FoundSkill(folder, real, name))
        return inner

    def _is_meant_as_skill(self, folder: str, real: str, name: str) -> bool:
        """Return whether a file is a misnamed SKILL.md, rather than an ordinary page such as docs/skills.md."""
        if name.lower() == "skill.md" and "skills/" in folder:
            return True
        head = self._volume.read(paths.join(real, name)).read_head(4096)
        has_frontmatter = head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"---")
        # A GitHub issue template has a name too, but has `about` where a skill has `description`.
        return has_frontmatter and b"\nname:" in head and b"\nabout:" not in head
