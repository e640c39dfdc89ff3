"""A temporary working tree that has only the files of a commit that `sync` may read or replace.

The thousands of other files are never fetched. skillkit writes the files itself, so that none of git's filters runs and
no symlink leads out of the tree.
"""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from skillkit.base import disk, paths, symlinks
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, render_hint
from skillkit.base.tree import HAS_EXEC_BITS, File, Tree
from skillkit.base.volume import BadLinkError, EntryKind
from skillkit.fleet.proposal.branch import Branch
from skillkit.fleet.proposal.files import CommitFiles
from skillkit.fleet.proposal.staging import Changes
from skillkit.git.repository import decode_losslessly
from skillkit.project.lock import LOCK_FILE
from skillkit.project.origin import Origin, is_remote
from skillkit.project.project import Project
from skillkit.project.settings import SETTINGS_FILE
from skillkit.skill.document import is_near_miss
from skillkit.transaction.links.copies import is_copy
from skillkit.transaction.plan import Plan

# A path with one of these names in it is skillkit's own, or lies in some agent's folder for skills.
_NEEDED_NAMES = frozenset({LOCK_FILE, SETTINGS_FILE, ".skillkit", "skills", ".skills"})


# Choosing the files


def load_project_files(files: CommitFiles) -> None:
    """Fetch a commit's settings, locks, `.skillkit/` files and symlinks in one request.

    They show which other files `sync` will need.
    """
    own = (path for path in files.listing if path.endswith((LOCK_FILE, SETTINGS_FILE)) or ".skillkit/" in path)
    files.load([*own, *_list_symlinks(files)])


def list_needed_files(files: CommitFiles, root: Path, projects: Sequence[Project], others: Iterable[Path]) -> set[str]:
    """Return the paths of the commit's files that `sync` needs for `projects`, and of every file in `others`.

    `others` are folders. They and the projects' roots are absolute paths, in which `root` stands for the commit's root.
    """
    skills = {path.rpartition("/")[0] for path in files.listing if is_near_miss(path.rpartition("/")[2])}
    named = [
        path
        for project in projects
        for path in (*_find_skills_dir(project), *_list_template_folders(project), *_list_local_sources(project))
    ]
    named += others
    folders = skills | {paths.make_inner_path(path, root) for path in named if path.is_relative_to(root)}
    links = _list_symlinks(files)
    # `.claude` may be a symlink to any folder, and so may a skills folder or a skill.
    followed = [path for path in links if _is_needed(path, folders) or path.rpartition("/")[2].startswith(".")]
    folders |= set(_follow_symlinks(files, [*followed, *folders]))
    in_the_way = files.listing.keys() & paths.list_parent_folders(folders)
    return {*links, *in_the_way, *(path for path in files.listing if _is_needed(path, folders))}


def _list_local_sources(project: Project) -> list[Path]:
    """Return the folders of the sources that a project names by a path."""
    return [Path(os.path.normpath(project.root / text)) for text in _list_sources(project) if not is_remote(text)]


def has_local_source(project: Project) -> bool:
    """Return whether a project names a source on this disk.

    A `file:` URL counts too, since standards at such a URL may declare skills by their paths.
    """
    return any(not is_remote(text) or text.startswith("file:") for text in _list_sources(project))


def _list_sources(project: Project) -> Iterator[str]:
    """Yield every source that a project names.

    Stop silently if the project can't be read, since `sync` reports that.
    """
    with suppress(SkillkitError):
        settings = project.settings
        written = [*settings.catalogues, *(each.source for each in settings.skills if not each.follows_standards)]
        written += [settings.standards.source] if settings.standards else []
        yield from (text.partition("#")[0] for text in written)
        yield from _format_locations(entry.origin for entry in project.lock.values())
        yield from _format_locations(_list_template_origins(project))
        from_policies = (each for policy in project.declared_policies for each in policy.skills)
        yield from (each.source.partition("#")[0] for each in from_policies if not each.follows_standards)
        yield from (word for word in _list_template_words(project) if any(sign in word for sign in "/\\:"))


def _list_template_folders(project: Project) -> Iterator[Path]:
    """Yield the folders of the project in which a template that `generate` names may be."""
    with suppress(SkillkitError):
        for word in _list_template_words(project):
            yield from (Path(os.path.normpath(project.root / folder / word)) for folder in ("", "templates"))


def _list_template_words(project: Project) -> Iterator[str]:
    yield from (each.template.partition("#")[0] for each in project.settings.generate)
    yield from (each.template.partition("#")[0] for policy in project.declared_policies for each in policy.generate)


def _list_template_origins(project: Project) -> Iterator[Origin]:
    for file in project.storage.list_files_below(project.generation_record_path("any").parent):
        record = project.read_generation_record(file.removesuffix(".json"))
        if record and record.template.origin:
            yield record.template.origin


def _format_locations(origins: Iterable[Origin]) -> Iterator[str]:
    return (paths.join(each.location, each.path) for each in origins if each.has_location)


def _find_skills_dir(project: Project) -> Iterator[Path]:
    with suppress(SkillkitError):
        yield project.skills_dir


def _list_symlinks(files: CommitFiles) -> list[str]:
    return [path for path, kind in files.kinds.items() if kind is EntryKind.LINK]


def _follow_symlinks(files: CommitFiles, starts: Iterable[str]) -> Iterator[str]:
    for start in starts:
        with suppress(BadLinkError):
            yield files.follow(start)[0]


def _is_needed(path: str, folders: set[str]) -> bool:
    has_needed_name = not _NEEDED_NAMES.isdisjoint(path.split("/"))
    return has_needed_name or not folders.isdisjoint(("", path, *paths.list_parents(path)))


# The working copy


class WorkingCopy:
    """The `needed` files of a commit, written to the folder `root`."""

    def __init__(self, root: Path, files: CommitFiles, needed: Collection[str]) -> None:
        self.root = root
        self._files = files
        self._before: dict[str, File | str] = {}
        self._executables: dict[str, bool] = {}
        self._symlinks: dict[str, str] = {}
        files.load(needed)
        # Symlinks come last, so that no file is written through one.
        for path in sorted(needed, key=lambda path: (files.kinds[path] is EntryKind.LINK, path)):
            self._write_file(path)

    def record_modes_and_links(self, project: Project, plan: Plan) -> None:
        """Record which of a plan's files are executable or are symlinks, since a disk on Windows can't show that."""
        folder = paths.make_inner_path(project.root, self.root)
        for outcome in plan.outcomes:
            for path, file in (outcome.after or Tree()).items():
                self._executables[paths.join(folder, outcome.path, path)] = file.executable
        for place, target in () if project.settings.copy else project.links.items():
            path = paths.join(folder, place)
            if is_copy(self.root / path) and not self._files.list_entries(path):
                self._symlinks[path] = target

    def list_changes(self) -> Changes:
        """Return each file or symlink that differs from the commit, with None for one that was deleted."""
        after = dict(self._read_folder(""))
        changes: dict[str, File | str | None] = dict.fromkeys(self._before.keys() - after.keys())
        for path, content in after.items():
            if path in self._files.listing and path not in self._before:
                raise SkillkitError(
                    f"the repository's file {path} is in the way of a skill that has to be written",
                    "move that file and commit the change, or run " + render_hint(Command("sync")) + " in a checkout",
                )
            if content != self._before.get(path):
                changes[path] = content
        return changes

    def remove_root_from_message(self, error: SkillkitError) -> None:
        """Replace the temporary folder's path in an error, which may go into a pull request, with a dot."""
        for root in (str(self.root), self.root.as_posix()):
            error.message, error.hint = error.message.replace(root, "."), error.hint.replace(root, ".")

    def _write_file(self, path: str) -> None:
        place, kind = self.root / path, self._files.kinds[path]
        if not paths.is_safe(path) or paths.resolve(place.parent) != place.parent:
            cause = "it lies behind a symlink" if paths.is_safe(path) else "its name is not safe in a path"
            message = f"{path} can't be written on this system, since {cause}"
            raise SkillkitError(message, "rename it", code=ErrorCode.BAD_FILE)
        place.parent.mkdir(parents=True, exist_ok=True)
        if kind is EntryKind.OTHER:
            place.mkdir()  # A submodule.
            return
        file = self._files.read(path)
        if kind is EntryKind.LINK and _stays_inside(path, target := decode_losslessly(file.read())):
            with suppress(OSError):
                symlinks.create(place, target, is_folder=(place.parent / target).is_dir())
        if symlinks.is_link(place):
            self._before[path] = symlinks.read_link_target(place)
        else:
            disk.write_file(place, file, mode=file.mode)  # A symlink becomes its text, as git writes it on Windows.
            self._before[path] = file

    def _read_folder(self, folder: str) -> Iterator[tuple[str, File | str]]:
        for name in os.listdir(self.root / folder):
            path = paths.join(folder, name)
            place = self.root / path
            if path == ".git" or f"/{path}".endswith("/.skillkit/local"):
                continue
            if path in self._symlinks:
                was_text = self._before.get(path) == File.from_bytes(self._symlinks[path].encode())
                yield path, self._before[path] if was_text else self._symlinks[path]
            elif symlinks.is_link(place):
                yield path, symlinks.read_link_target(place)
            elif place.is_dir():
                yield from self._read_folder(path)
            else:
                file = File.from_bytes(place.read_bytes())
                yield path, file.with_executable(self._is_executable(path, file))

    def _is_executable(self, path: str, file: File) -> bool:
        if HAS_EXEC_BITS:
            return bool(os.stat(self.root / path).st_mode & 0o100)
        before = self._before.get(path)
        return self._executables.get(path, before.executable if isinstance(before, File) else file.has_shebang)


@contextmanager
def open_working_copy(branch: Branch, needed: Collection[str], beside: Path | None) -> Iterator[WorkingCopy]:
    """Create a working copy of the commit that a branch starts from, and delete it afterwards.

    If `beside` is a checkout, the copy is made next to it, so that a path such as `../skills` leads to the same place.
    """
    files = branch.files
    with tempfile.TemporaryDirectory(prefix=".skillkit-", dir=beside.parent if beside else None) as temporary:
        root = paths.resolve(temporary)
        with branch.scratch.open_sparse_worktree(root, files.commit, files.listing.keys() - set(needed)):
            yield WorkingCopy(root, files, needed)


def _stays_inside(link: str, target: str) -> bool:
    """Return whether a symlink's target is sure to be inside the working copy.

    The target may have `..` only at its start, and may not climb above the root. A chain of such links stays inside.
    """
    parts = [part for part in target.rstrip("/").split("/") if part != "."]
    climb = parts.count("..")
    below = "/".join(parts[climb:])
    is_plain = not below or (paths.is_safe(below) and ".git" not in paths.fold_name(below).split("/"))
    return is_plain and "" not in parts and climb <= link.count("/") and parts[:climb] == [".."] * climb
