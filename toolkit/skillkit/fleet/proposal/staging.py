"""Making a git tree of changed files, as `git add` would, but with no working tree and no filter."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

from skillkit.base import disk, paths
from skillkit.base.errors import SkillkitError
from skillkit.base.tree import File, Tree
from skillkit.base.volume import EntryKind
from skillkit.fleet.proposal.files import CommitFiles
from skillkit.fleet.proposal.scratch import ScratchRepository
from skillkit.git.repository import EXECUTABLE_MODE, FILE_MODE, SYMLINK_MODE, TreeEntry, encode_losslessly

# For each path from the repository's root: a file, a symlink's target, or None to delete what is there.
Changes: TypeAlias = Mapping[str, File | str | None]

_RULE_FILES = (".gitignore", ".gitattributes")
_CONVERSIONS = ("filter", "working-tree-encoding")
_OFF = ("unspecified", "unset")
_TEXT_VALUES = ("set", "unset", "auto", "input")


class StagedTree(NamedTuple):
    """The id of a git `tree`, and the new files that were left out of it because of the repository's ignore rules."""

    tree: str
    ignored: list[str]


def stage(scratch: ScratchRepository, start: CommitFiles, changes: Changes) -> StagedTree:
    """Store the tree of the commit `start` with the changes applied.

    The repository's own ignore rules and attributes apply. Those of the user's machine don't, since the commit must be
    the same whoever makes it.
    """
    with tempfile.TemporaryDirectory(prefix="skillkit-") as temporary:
        # git applies these rules only in a working tree, so it gets one that has nothing but the files with rules.
        rules = Path(temporary, "tree")
        disk.write_tree(rules, _collect_rule_files(start, changes))
        new = [path for path in changes if path not in start.listing and changes[path] is not None]
        ignored = scratch.find_ignored(rules, new)
        kept = {path: content for path, content in changes.items() if path not in ignored}
        files = {path: content for path, content in kept.items() if isinstance(content, File)}
        attributes = scratch.read_attributes(rules, files, ("text", "crlf", "eol", *_CONVERSIONS))
    stored = {path: _apply_attributes(start, path, files[path], values) for path, values in attributes.items()}
    _require_storable_paths(start, kept)
    return StagedTree(_write_tree(scratch, start, {**kept, **stored}), sorted(ignored))


def _collect_rule_files(start: CommitFiles, changes: Changes) -> Tree:
    """Return the .gitignore and .gitattributes files that apply to the changed paths, as the commit will have them."""
    folders = {"", *filter(paths.is_safe, paths.list_parent_folders(changes))}
    rule_paths = [paths.join(folder, name) for folder in folders for name in _RULE_FILES]
    unchanged = [path for path in rule_paths if path not in changes and start.kinds.get(path) is EntryKind.FILE]
    start.load(unchanged)
    changed = {path: content for path in rule_paths if isinstance(content := changes.get(path), File)}
    return Tree({path: start.read(path) for path in unchanged} | changed)


def _apply_attributes(start: CommitFiles, path: str, file: File, attributes: Mapping[str, str]) -> File:
    """Return a file with the line ends that git would store. Raises if git would convert it in any other way."""
    for name in _CONVERSIONS:
        if attributes[name] not in _OFF:
            # Stored as it is, the file would be missing from Git LFS, or be in the clear where it should be encrypted.
            message = f"{path} has {name}={attributes[name]} in .gitattributes, which skillkit doesn't apply"
            raise SkillkitError(message, "make this change in a checkout, and commit it with git")
    if not file.may_have_cr:
        return file
    data = file.read()
    # `crlf` is the older name of the attribute `text`. git ignores a value that it doesn't know.
    text = attributes["text"] if attributes["text"] in _TEXT_VALUES else attributes["crlf"]
    if text == "auto":
        converts = _is_text_with_crlf(data) and not _was_committed_with_crlf(start, path)
    else:
        converts = text in ("set", "input") or (text != "unset" and attributes["eol"] in ("lf", "crlf"))
    return file.with_content(data.replace(b"\r\n", b"\n")) if converts else file


def _was_committed_with_crlf(start: CommitFiles, path: str) -> bool:
    return start.kinds.get(path) is EntryKind.FILE and _is_text_with_crlf(start.read(path).read())


def _is_text_with_crlf(data: bytes) -> bool:
    """Return whether the data has a CRLF line end, and is text by git's definition.

    Text has no NUL, no CR on its own, and at most one control character for every 128 printable ones.
    """
    if b"\r\n" not in data or re.search(rb"\0|\r(?!\n)", data):
        return False
    # git ignores a final Ctrl-Z, with which DOS ends a text file.
    characters = data.removesuffix(b"\x1a").translate(None, b"\r\n")
    controls = len(re.findall(rb"[\x01-\x07\x0b\x0e-\x1a\x1c-\x1f\x7f]", characters))
    return controls <= (len(characters) - controls) // 128


def _require_storable_paths(start: CommitFiles, changes: Changes) -> None:
    """Raise if git can't store a changed path, or if one of the path's folders is now a submodule, symlink or file.

    git would silently replace that entry with a folder.
    """
    for path, content in changes.items():
        if content is None:
            continue
        if not paths.is_safe(path) or ".git" in paths.fold_name(path).split("/"):
            cause = "a part named .git" if paths.is_safe(path) else "a character or a part that is not safe in a path"
            raise SkillkitError(f"{path} can't be stored in git, since it has {cause}", "rename it")
        for folder in paths.list_parents(path):
            if folder in start.listing and folder not in changes:
                kind = {EntryKind.OTHER: "submodule", EntryKind.LINK: "symlink"}.get(start.kinds[folder], "file")
                message = f"{path} would be inside {folder}, which is a {kind}"
                raise SkillkitError(message, "make this change in a checkout, and commit it with git")


def _write_tree(scratch: ScratchRepository, start: CommitFiles, changes: Changes) -> str:
    written = {path: content for path, content in changes.items() if content is not None}
    blobs = scratch.write_blobs(
        each.read() if isinstance(each, File) else encode_losslessly(each) for each in written.values()
    )
    entries = {path: TreeEntry(_choose_mode(written[path]), blob) for path, blob in zip(written, blobs, strict=True)}
    return scratch.write_tree(start.commit, {path: entries.get(path) for path in changes})


def _choose_mode(content: File | str) -> str:
    if isinstance(content, str):
        return SYMLINK_MODE
    return EXECUTABLE_MODE if content.executable else FILE_MODE
