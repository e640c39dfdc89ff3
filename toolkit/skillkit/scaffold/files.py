"""Reading the files of a template, or of an organisation's templates, from a source's volume."""

from skillkit.base import paths
from skillkit.base.errors import SkillkitError
from skillkit.base.tree import Tree
from skillkit.base.volume import BadLinkError, Volume
from skillkit.skill.contents import read_contents


def read_folder(volume: Volume, folder: str) -> Tree:
    """A folder's files, without caches and other litter. Empty if there is no such folder."""
    try:
        contents = read_contents(volume, volume.follow(folder)[0])
    except BadLinkError:
        return Tree()
    for path, fault in contents.faults.items():
        raise SkillkitError(f"{paths.join(folder, path)} {fault}", "replace it with a plain file")
    return contents.tree
