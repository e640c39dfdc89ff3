"""Merging texts without a project."""

from skillkit.base.tree import File, Tree
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.merge.trees import Base, merge


def tree(files):
    return Tree(
        {path: File.from_bytes(text.encode(), executable=text.startswith("#!")) for path, text in files.items()}
    )


def merge_texts(base, ours, theirs, path="SKILL.md", on_conflict=OnConflict.SKIP):
    return merge(Base.from_tree(tree({path: base})), tree({path: ours}), tree({path: theirs}), Choices(on_conflict))


def merged(base, ours, theirs, path="SKILL.md", on_conflict=OnConflict.SKIP):
    """The merged text, or None if a conflict is left that would make an update skip the skill."""
    result = merge_texts(base, ours, theirs, path, on_conflict)
    if any(clash.choice is OnConflict.SKIP for conflict in result.conflicts for clash in conflict.clashes):
        return None
    return result.tree[path].read().decode()
