"""The files that a skill's own .skillignore leaves out. They aren't shared, but an agent here can still run them."""

from pathlib import Path

from skillkit.base.spool import Spool
from skillkit.base.symlinks import is_link
from skillkit.base.tree import Tree
from skillkit.base.volume import FolderVolume
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.exclusions import Reason


def with_ignored_files(folder: Path, contents: Contents) -> Tree:
    tree, spool = contents.tree, Spool()
    for path, reason in contents.left_out.items():
        if reason is not Reason.IGNORED:
            continue
        if (folder / path).is_file():
            tree = tree.with_files({path: spool.from_path(str(folder / path))})
        elif (folder / path).is_dir() and not is_link(folder / path):
            inner = read_contents(FolderVolume(folder / path, spool), "")
            tree = tree.with_files(with_ignored_files(folder / path, inner).under(path))
    return tree
