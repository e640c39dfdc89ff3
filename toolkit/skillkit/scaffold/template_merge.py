"""Merging a template's changes into a generated skill that its author may have edited."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.tree import File, Tree
from skillkit.merge.conflicts import Choices
from skillkit.merge.trees import Base, Merged, merge
from skillkit.project.records import GenerationRecord
from skillkit.scaffold import retrofit
from skillkit.scaffold.render import Rendered
from skillkit.scaffold.template import is_shipped_starter
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, read_document


class Renders(NamedTuple):
    """The template's earlier output, which is the base of the merge, and its new output."""

    base: Tree
    theirs: Tree


def select_sides(record: GenerationRecord, rendered: Rendered, ours: Contents) -> Renders:
    """Return the template's earlier and new output, without the files that must not be merged.

    Two kinds of file are left out: those in `_skip_if_exists` that the skill already has, and skillkit's own starter
    files that the author has changed. A file in `_skip_if_exists` that the skill lacks stays in the new output, so the
    merge adds it.
    """
    existing = [path for path in rendered.skip_if_exists if path in ours.tree or _find_obstacle(ours, path)]
    rewritten = [
        path
        for path in record.render.keys() & rendered.tree.keys() & ours.tree.keys()
        if is_shipped_starter(rendered.tree[path]) and not record.render[path].hash.has_same_content(ours.tree[path])
    ]
    base, theirs = record.render.without(rendered.skip_if_exists), rendered.tree.without(existing)
    return Renders(base.without(rewritten), theirs.without(rewritten))


def merge_renders(renders: Renders, ours: Contents, choices: Choices, *, shown: str, is_retrofitted: bool) -> Merged:
    """Merge the template's changes into the skill.

    Files of the base that the skill lacks stay absent. The exception is a retrofitted skill, which began without this
    template: it gets such a file once a new section refers to it.
    """
    base, theirs = renders
    if is_retrofitted and SKILL_MD in base:
        base, theirs = retrofit.put_our_body_in_renders(ours.tree, base, theirs)
    deleted = [path for path in base if path not in ours.tree]  # They stay deleted, even if the template changed them.
    base, theirs = base.without(deleted), theirs.without(deleted)
    for path in theirs:
        if obstacle := _find_obstacle(ours, path):
            message = (
                f"the template adds {path}, and your {shown}/{obstacle} is in the way, so the skill was left alone"
            )
            raise SkillkitError(
                message, "move your file out of the way, and run the command again", code=ErrorCode.CONFLICT
            )
    base, our_files = _carry_over_new_name(base, ours.tree, theirs)
    result = merge(Base.from_tree(base), our_files, theirs, choices)
    if not is_retrofitted or result.conflicts:
        return result
    # A file that was left out when the skill was retrofitted is needed once a new section refers to it.
    absent = Tree(
        {path: renders.theirs[path] for path in deleted if path in renders.theirs and not _find_obstacle(ours, path)}
    )
    grown = result.tree.with_files(retrofit.select_newly_mentioned(absent, ours.tree, result.tree))
    return result._replace(tree=retrofit.drop_unused_additions(grown, ours.tree))


def _carry_over_new_name(base: Tree, ours: Tree, theirs: Tree) -> tuple[Tree, Tree]:
    """Return `base` and `ours` with the skill's new name in the lines where the template wrote its old name.

    After `mv`, the template renders a title such as "# Build app" with the new name. The merge would take that for a
    change of subject, and so for a conflict with whatever the author wrote below the title.
    """
    names = {name for tree in (base, theirs) if (name := read_document(tree).name)}
    if len(names) < 2:
        return base, ours
    spellings = ("[-_ ]?".join(map(re.escape, name.split("-"))) for name in sorted(names, key=len, reverse=True))
    either_name = re.compile(rf"(?i)\b(?:{'|'.join(spellings)})\b".encode())
    texts = [path for path, file in base.items() if path in theirs and path in ours and not file.is_binary]
    renamed = {path: lines for path in texts if (lines := _pair_renamed_lines(base[path], theirs[path], either_name))}

    def rename(tree: Tree) -> Tree:
        return tree.with_files({path: _replace_lines(tree[path], lines) for path, lines in renamed.items()})

    return rename(base), rename(ours)


def _pair_renamed_lines(old: File, new: File, either_name: re.Pattern[bytes]) -> dict[bytes, bytes]:
    """Map each line of `old` to its counterpart in `new`, for the lines that differ only in the skill's name."""
    old_lines, new_lines = set(old.read().splitlines()), set(new.read().splitlines())
    added = {either_name.sub(b"\0", line): line for line in sorted(new_lines - old_lines)}
    return {line: added[key] for line in old_lines - new_lines if (key := either_name.sub(b"\0", line)) in added}


def _replace_lines(file: File, replacements: Mapping[bytes, bytes]) -> File:
    return file.with_content(re.sub(rb"[^\r\n]+", lambda line: replacements.get(line[0], line[0]), file.read()))


def retrofit_to_template(
    record: GenerationRecord | None, render: Tree, ours: Contents, required_sections: Sequence[str]
) -> Merged:
    """Add a template's missing keys, sections and files to a skill that was not generated from it.

    `record` is from the skill's previous template, if it had one. Its files that the author deleted stay deleted.
    """
    deleted = {path for path in record.render if path not in ours.tree} if record else set()
    unwanted = [path for path in render if path in deleted or _find_obstacle(ours, path)]
    return Merged(retrofit.add_missing_parts(ours.tree, render.without(unwanted), required_sections), ())


def _find_obstacle(ours: Contents, path: str) -> str | None:
    """Return the path of anything that is in the way of writing `path`, such as a symlink at or above it, or None.

    The skill's own files don't count.
    """
    return next(
        (each for each in (path, *paths.list_parents(path)) if each in ours.left_out or each in ours.faults), None
    )
