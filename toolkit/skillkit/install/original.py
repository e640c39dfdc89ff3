"""An installed skill as it was installed: for restoring it, showing edits, and as the base of a merge."""

from contextlib import suppress
from functools import cache

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError
from skillkit.base.tree import HAS_EXEC_BITS, File, Tree
from skillkit.merge.trees import Base
from skillkit.project.drift import Installed
from skillkit.project.lock import LOCK_FILE, Locked
from skillkit.project.origin import SourceKind
from skillkit.skill.document import SKILL_MD, with_name
from skillkit.sources.address import Address
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.offer import SourceSkill

_MOST_REVISIONS = 200


def locked_files(fetcher: Fetcher, entry: Locked, *, use_cache: bool = True) -> Tree:
    """Exactly the locked content, from the cache or else from the pinned source."""
    upstream = (use_cache and fetcher.cache.get(entry.digest, fetcher.spool)) or _from_source(fetcher, entry)
    fetcher.cache.put(upstream)
    hashes = {path: (file.sha256, file.executable) for path, file in upstream.items()}
    locked = {path: (file_hash.sha256, file_hash.executable) for path, file_hash in entry.files.items()}
    if entry.is_renamed:
        locked[SKILL_MD] = hashes[SKILL_MD]
    if hashes != locked:
        message = f"the files that {LOCK_FILE} lists for {entry.id} don't match its pin"
        raise IntegrityError(message, f"restore {LOCK_FILE} from git, or remove the skill and install it again")
    return as_installed(upstream, entry.name, entry.upstream_name)


def as_installed(upstream: Tree, name: str, upstream_name: str) -> Tree:
    return upstream if name == upstream_name else with_name(upstream, name)


def _from_source(fetcher: Fetcher, entry: Locked) -> Tree:
    for offer in _pinned_offers(fetcher, entry):
        if offer.problem and offer.problem.exit_code > 1:
            raise offer.problem
        tree = offer.tree
        if not HAS_EXEC_BITS and tree.keys() == entry.files.keys():
            tree = Tree({path: file.with_executable(entry.files[path].executable) for path, file in tree.items()})
        if tree.digest == entry.digest:
            return tree
    message = f"{entry.id} in {entry.origin} no longer matches its pin in {LOCK_FILE}"
    raise IntegrityError(
        message, f"if the change is expected, take it with `skillkit update {entry.name}`", code=ErrorCode.DIGEST
    )


def _pinned_offers(fetcher: Fetcher, entry: Locked) -> list[SourceSkill]:
    if entry.origin.kind is SourceKind.CATALOGUE:
        offer = fetcher.catalogue(Address(entry.origin)).pinned(entry.upstream_name, entry.pin)
        return [offer.downloaded()] if offer else []
    if entry.origin.kind is SourceKind.GIT:
        snapshot = fetcher.open_commit(entry.origin, entry.pin)
    else:
        snapshot = fetcher.open(Address(entry.origin))
    return snapshot.named(entry.upstream_name) if snapshot.pin in (None, entry.pin) else []


def base_of(fetcher: Fetcher, installed: Installed) -> Base:
    """A file's base is looked for only once it is needed: in the cache, the source, then the project's history."""

    @cache
    def whole() -> Tree:
        with suppress(SkillkitError):
            return locked_files(fetcher, installed.entry)
        return Tree()

    def content(path: str) -> File | None:
        local, file_hash = installed.contents.tree.get(path), installed.entry.files[path]
        if local and file_hash.same_content(local):
            return local.with_executable(file_hash.executable)
        return whole().get(path) or _from_history(installed, path)

    return Base(installed.entry.files, content)


def _from_history(installed: Installed, path: str) -> File | None:
    from skillkit.base import git

    file_hash = installed.entry.files[path]
    folder = next(folder for folder in (installed.folder, *installed.folder.parents) if folder.is_dir())
    pathspec = ":(literal)" + paths.relative(installed.folder / path, folder)
    options = ("--all", "--follow", "--raw", "--no-abbrev", "--format=", f"--max-count={_MOST_REVISIONS}")
    rows = [row.split() for row in git.ask("log", *options, "--", pathspec, cwd=folder).splitlines()]
    for blob in dict.fromkeys(blob for row in rows for blob in row[2:4] if blob.strip("0")):
        file = File.of(git.run("cat-file", "blob", blob, cwd=folder).stdout, executable=file_hash.executable)
        if file_hash.same_content(file):
            return file
    return None
