"""Setting or deleting one key under `metadata` in a SKILL.md, with every other byte as it was."""

from skillkit.base import yamltree
from skillkit.base.errors import SkillkitError
from skillkit.base.tree import Tree
from skillkit.skill.document import SKILL_MD, read_document


def set_metadata(tree: Tree, key: str, value: str) -> Tree:
    """Return a skill's files with `metadata.KEY` set to the text `value`."""
    document = read_document(tree)
    try:
        edited = document.with_value(("metadata", key), yamltree.quote_scalar(value))
    except yamltree.YamlError:
        message = f"metadata.{key} can't be set safely in the {SKILL_MD} of {document.name or 'this skill'}"
        raise SkillkitError(message, f"set it by hand, to {value}") from None
    return tree.with_files({SKILL_MD: tree[SKILL_MD].with_content(edited)})


def delete_metadata(tree: Tree, key: str) -> Tree:
    """Return a skill's files without `metadata.KEY`. If that was its last key, `metadata` is deleted too."""
    document = read_document(tree)
    if document.find_node(f"metadata.{key}") is None:
        return tree
    try:
        edited = document.without_key(("metadata", key))
    except yamltree.YamlError:
        message = f"metadata.{key} can't be changed safely in the {SKILL_MD} of {document.name or 'this skill'}"
        raise SkillkitError(message, "change it by hand") from None
    return tree.with_files({SKILL_MD: tree[SKILL_MD].with_content(edited)})
