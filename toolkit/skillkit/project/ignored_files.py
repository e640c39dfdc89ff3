"""The files that a skill's own .skillignore leaves out. They aren't shared, but an agent here can still run them."""

from dataclasses import replace
from pathlib import Path

from skillkit.base import paths
from skillkit.base.spool import Spool
from skillkit.base.volume import FolderVolume
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.exclusions import Reason


def read_with_ignored_files(contents: Contents, folder: Path, root: Path) -> Contents:
    """Read the skill in `folder` again, including the files that it ignores.

    Its symlinks may lead anywhere below `root`.
    """
    if Reason.IGNORED not in contents.left_out.values():
        return contents
    folder = paths.resolve(folder)
    if not folder.is_relative_to(root):
        root = folder
    whole = read_contents(
        FolderVolume(root, Spool()),
        "" if folder == root else paths.make_relative(folder, root),
        exclude={path: why for path, why in contents.left_out.items() if why is not Reason.IGNORED},
        include=contents.tree,
        use_gitignore=False,
        use_skillignore=False,
    )
    return replace(whole, tree=whole.tree.with_files(contents.tree))
