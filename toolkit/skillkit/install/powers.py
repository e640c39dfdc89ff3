"""What a skill lets an agent do, and how an update changes that."""

from skillkit.base.diff import changes
from skillkit.base.tree import Tree
from skillkit.skill.document import SKILL_MD, read_document

_SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd")


def scripts_in(tree: Tree) -> list[str]:
    return [
        path
        for path, file in tree.items()
        if path.startswith("scripts/") or path.endswith(_SCRIPT_SUFFIXES) or file.executable or file.head(2) == b"#!"
    ]


def new_powers(before: Tree, after: Tree) -> list[str]:
    """The changes that let an agent do something new: scripts, and `allowed-tools`."""
    changed, scripts = changes(before, after), {*scripts_in(before), *scripts_in(after)}
    callouts = [f"the script {path} is {change}" for path, change in changed.items() if path in scripts]
    if SKILL_MD in changed and SKILL_MD in before:
        old, new = (" ".join(read_document(tree).words("allowed-tools")) or "nothing" for tree in (before, after))
        callouts += [f"allowed-tools changes from {old} to {new}"] if old != new else []
    return callouts
