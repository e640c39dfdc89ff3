"""Getting an installed skill's files as they were installed, to restore it, to show its edits or to merge an update."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from skillkit.base import paths
from skillkit.base.diff import FileChangeKind, find_drift
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import File, Tree
from skillkit.git.sparse import is_checked_out
from skillkit.install.candidate import Candidate
from skillkit.project.checkout import Checkout
from skillkit.project.drift import InstalledSkill, inspect_installed
from skillkit.project.lock import LOCK_FILE, LockEntry
from skillkit.project.origin import Origin, pin_from_json
from skillkit.skill.document import SKILL_MD, set_name
from skillkit.skill.first_source import FirstSource
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Source

_MOST_REVISIONS = 200


def fetch_locked_files(fetcher: Fetcher, entry: LockEntry, *, use_cache: bool = True, is_base: bool = False) -> Tree:
    """Return exactly the files that the lock records, from the cache or else from the pinned source.

    If the source is a folder, its git history is searched too, but only for an adopted skill or with `is_base`.
    `is_base` says that the files will serve only as the base of a merge.
    """
    upstream = fetcher.cache.get(entry.digest) if use_cache else None
    if upstream is None:
        if entry.adoption and entry.adoption.copied_from:
            upstream = _fetch_from_first_source(fetcher, entry, entry.adoption.copied_from, is_base=is_base)
        else:
            upstream = _fetch_from_source(fetcher, entry, searches_history=is_base or entry.place is not None)
        fetcher.cache.put(upstream)
    return _verify_locked_files(entry, upstream)


def find_locked_skill_md(fetcher: Fetcher, entry: LockEntry) -> File | None:
    """Return the SKILL.md of the locked version, if the project or the cache has it.

    The cache has upstream's file, whose `name` differs if the user renamed the skill.
    """
    with suppress(OSError, SkillkitError):
        volume = fetcher.project.storage.open_volume(fetcher.project.get_folder(entry.id), fetcher.spool)
        file = volume.read(SKILL_MD)
        if entry.files[SKILL_MD].has_same_content(file):
            return file
    return (fetcher.cache.get(entry.digest) or Tree()).get(SKILL_MD)


def cache_candidates(fetcher: Fetcher, candidates: Iterable[Candidate | SkillkitError]) -> None:
    """Cache the skills that are about to be installed.

    Later merges need them as the base, and a folder keeps no history.
    """
    skills = (candidate.skill for candidate in candidates if isinstance(candidate, Candidate))
    fetcher.cache.put_all(skill.tree for skill in skills if skill.contents and not skill.problem)


def apply_installed_name(upstream: Tree, name: str, upstream_name: str) -> Tree:
    """Return upstream's files, with the `name` in SKILL.md changed to the name under which the skill is installed."""
    return upstream if name == upstream_name else set_name(upstream, name)


class Originals:
    """Holds edited skills' files as they were installed, before the edits.

    Call the `fetch` methods before the project is locked. The other methods don't use the network.
    """

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._trees: dict[tuple[str, str], Tree] = {}

    def fetch(self, entry: LockEntry) -> None:
        """Fetch a skill's files as they were installed.

        A failure isn't reported yet, since the project's git history may have the files.
        """
        with suppress(SkillkitError):
            self._trees[entry.name, entry.digest] = fetch_locked_files(self._fetcher, entry, is_base=True)

    def fetch_for_checkout(self) -> None:
        """Fetch the files that are needed to bring pending skills to the locked version.

        Usually no skill is pending.
        """
        for entry in Checkout(self._fetcher.project, self.read_version).list_versions_to_fetch():
            self.fetch(entry)

    def read_file(self, installed: InstalledSkill, path: str) -> File | None:
        """Return one file as it was installed, or None if it can't be found.

        It is taken from the skill itself, an earlier `fetch`, the cache or the project's git history.
        """
        local, locked = installed.contents.tree.get(path), installed.entry.files[path]
        if local and locked.has_same_content(local):
            return local.with_executable(locked.executable)
        return self.read_version(installed.entry).get(path) or _read_from_project_history(installed, path)

    def read_version(self, entry: LockEntry) -> Tree:
        """Return a skill's files as they were installed, or an empty tree if they are neither fetched nor cached."""
        key = entry.name, entry.digest
        if key not in self._trees:
            self._trees[key] = Tree()
            if cached := self._fetcher.cache.get(entry.digest):
                with suppress(SkillkitError):
                    self._trees[key] = _verify_locked_files(entry, cached)
        return self._trees[key]


def _verify_locked_files(entry: LockEntry, upstream: Tree) -> Tree:
    """Return upstream's files with the changes that were made at installation. Raise if they don't match the lock.

    Those changes are the `name` that the user chose and, for an adopted skill, whatever the other tool changed.
    """
    tree = entry.adoption.as_installed(upstream) if entry.adoption else upstream
    actual = {path: (file.sha256, file.executable) for path, file in tree.items()}
    listed = {path: (file_hash.sha256, file_hash.executable) for path, file_hash in entry.files.items()}
    if entry.is_renamed and SKILL_MD in actual:
        listed[SKILL_MD] = actual[SKILL_MD]
    if actual != listed or not _keeps_upstreams_values(entry, upstream):
        message = f"the files that {LOCK_FILE} lists for {entry.id} don't match the version that it pins"
        raise IntegrityError(message, f"restore {LOCK_FILE} from git, or remove the skill and install it again")
    return set_name(tree, entry.name) if entry.is_renamed else tree


def _keeps_upstreams_values(entry: LockEntry, upstream: Tree) -> bool:
    """Return whether the frontmatter that the lock stores for an adopted skill has the same values as upstream's.

    The lock stores that frontmatter because another tool rewrote it. Without this check, somebody could edit the lock
    to add a key, such as a hook, to the skill.
    """
    if not (entry.adoption and entry.adoption.frontmatter):
        return True
    from skillkit.project.installers.gh_frontmatter import has_same_values

    rewritten = entry.adoption.frontmatter.items()
    return all(path in upstream and has_same_values(upstream[path], text) for path, text in rewritten)


def _load_possible_versions(source: Source, entry: LockEntry, *, searches_history: bool) -> Iterator[SourceSkill]:
    yield from source.load_locked(entry)
    # A repository has the very commit that is pinned, so its other commits don't matter.
    if (
        searches_history
        and entry.origin.is_path
        and not entry.origin.is_repository
        and entry.upstream_folder is not None
    ):
        yield from (version.load() for version in source.list_versions([entry.upstream_folder]))


def _fetch_from_source(fetcher: Fetcher, entry: LockEntry, *, searches_history: bool) -> Tree:
    fetcher.admit(entry.origin)
    for skill in _load_possible_versions(fetcher.get_source(entry.origin), entry, searches_history=searches_history):
        if skill.problem and skill.problem.exit_code > 1:
            raise skill.problem
        tree = skill.tree
        if skill.contents and skill.contents.lacks_modes and tree.keys() == entry.files.keys():
            tree = Tree({path: file.with_executable(entry.files[path].executable) for path, file in tree.items()})
        if tree.digest == entry.digest:
            return tree
    message = f"{entry.id} in {entry.origin} no longer has the content that {LOCK_FILE} pins"
    hint = Hint("if the change is expected, take it with ", Command("update", entry.name))
    raise IntegrityError(message, hint, code=ErrorCode.DIGEST)


def _fetch_from_first_source(fetcher: Fetcher, entry: LockEntry, source: FirstSource, *, is_base: bool) -> Tree:
    """Fetch an adopted skill's locked files from its first source, although its updates come from a mirror.

    The policy may forbid the first source. With `is_base` the policy is ignored, since the files will serve only as the
    base of a merge. Otherwise they may be installed, so the policy applies.
    """
    origin, pin = parse_first_source(source)
    reader = make_inspecting_fetcher(fetcher) if is_base else fetcher
    entry = replace(entry, origin=origin, pin=pin, upstream_folder=source.folder)
    return _fetch_from_source(reader, entry, searches_history=True)


def parse_first_source(source: FirstSource) -> tuple[Origin, str]:
    """Return the origin and the pin that a mirror gives as a skill's first source.

    Raise unless they are safe to fetch from, since the mirror isn't trusted.
    """
    try:
        origin = Origin.from_json(source.to_json())
        return origin, pin_from_json(source.pin, origin.kind)
    except ValueError as reason:
        raise SkillkitError(
            f"the mirror names a source that can't be used: {reason}", "tell the mirror's owner"
        ) from None


def make_inspecting_fetcher(fetcher: Fetcher) -> Fetcher:
    """Return a fetcher that the policy doesn't limit, for files that will only be compared."""
    return Fetcher(fetcher.project, replace(fetcher.access, inspect_only=True))


def _read_from_project_history(installed: InstalledSkill, path: str) -> File | None:
    if installed.storage.find_working_tree(installed.folder) is None:
        return None
    from skillkit.git.repository import TrustedRepository

    file_hash = installed.entry.files[path]
    folder = next(folder for folder in (installed.folder, *installed.folder.parents) if folder.is_dir())
    repository = TrustedRepository(folder)
    for blob in repository.list_file_versions(paths.make_relative(installed.folder / path, folder), _MOST_REVISIONS):
        try:
            file = File.from_bytes(repository.read_blob(blob), executable=file_hash.executable)
        except SkillkitError:
            continue  # A partial clone may lack this blob.
        if file_hash.has_same_content(file):
            return file
    return None


def fetch_merge_base(fetcher: Fetcher, originals: Originals, entry: LockEntry, candidate: Candidate) -> None:
    """Fetch a skill's files as they were installed, if the merge will need them as its base.

    The merge needs them only if the user and upstream both changed the same file.
    """
    if candidate.has_locked_files(entry) or not is_checked_out(fetcher.project.get_folder(entry.id)):
        return
    theirs, ours = find_drift(entry.files, candidate.skill.tree), inspect_installed(fetcher.project, entry).changes
    if any(
        change is FileChangeKind.MODIFIED and theirs.get(path) is FileChangeKind.MODIFIED
        for path, change in ours.items()
    ):
        originals.fetch(entry)
        # The source may have moved since it was locked, or the lock's path to it may be wrong for this clone.
        if not originals.read_version(entry) and candidate.snapshot.origin != entry.origin:
            originals.fetch(replace(entry, origin=candidate.snapshot.origin))
