"""Fetching the files of standards and of templates, from a folder or a git repository."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError, UsageError
from skillkit.base.tree import Tree
from skillkit.base.volume import BadLinkError, FolderVolume, Volume
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.project import Project
from skillkit.skill.contents import read_contents
from skillkit.sources.address import Address, parse_address
from skillkit.sources.fetcher import Fetcher

# Takes a volume and the folder in it that the user pointed at.
Reader = Callable[[Volume, str], Tree]


@dataclass(frozen=True)
class Fetched:
    origin: Origin
    tree: Tree
    pin: str
    tag: str | None = None


def address_of(text: str, project: Project, *, base: Path | None = None) -> Address:
    """A local repository with release tags is taken at a tag, like a remote one, and any other folder as it is."""
    address = parse_address(text, project, wants_tags=True, base=base)
    origin = address.origin
    if (
        origin.kind is SourceKind.GIT
        and not origin.is_remote
        and not origin.ref
        and (origin.path or origin.location == ".")
    ):
        return parse_address(text, project, base=base)
    if address.is_guess:
        return address.as_kind(SourceKind.GIT)
    if origin.kind not in (SourceKind.FOLDER, SourceKind.GIT):
        raise UsageError(f"{origin} is not a folder or a git repository", "give one of those")
    return address


def fetch_newest(
    project: Project, fetcher: Fetcher, address: Address, version_range: str | None, reader: Reader
) -> Fetched:
    """The ref asked for, else the highest release tag in the range, else the default branch."""
    if address.origin.kind is SourceKind.FOLDER:
        if version_range:
            raise UsageError(f"{address.origin} has no version tags to match {version_range}", "drop --version")
        root = paths.real(project.root / address.origin.location)
        if not (root / address.origin.path).is_dir():
            raise SourceError(
                f"{address.origin} doesn't exist", "put it back, or name where it is now", code=ErrorCode.NOT_FOUND
            )
        tree = reader(FolderVolume(root, fetcher.spool), address.origin.path)
        return Fetched(address.origin, tree, tree.digest)
    from skillkit.base.versions import Range

    if address.origin.ref and version_range:
        raise UsageError(f"both #{address.origin.ref} and a version range choose a revision", "drop one of them")
    repository, origin = fetcher.repository(address), fetcher.locate(address)
    origin = replace(origin, ref=None) if version_range else origin
    revision = repository.resolve(origin.ref or Range().highest(repository.tags), version_range)
    tree = repository.read(revision, lambda volume: reader(volume, origin.path))
    return Fetched(origin, tree, revision.commit, revision.tag)


def read_folder(volume: Volume, folder: str) -> Tree:
    """A folder's files, less litter. Empty if there is no such folder."""
    try:
        contents = read_contents(volume, volume.follow(folder)[0])
    except BadLinkError:
        return Tree()
    for path, fault in contents.faults.items():
        raise SkillkitError(f"{paths.join(folder, path)} {fault}", "replace it with a plain file")
    return contents.tree
