"""A folder's files as a plain checkout on Linux has them, so that locks and archives come out the same everywhere.

git may turn LF into CRLF on any system. Windows also has no exec bits, and git there usually turns a symlink into a
file that holds its target. An exec bit then comes from git's index, or else from what skillkit recorded, or else from
a `#!` line.
"""

import codecs
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from skillkit.base.symlinks import is_link
from skillkit.base.text import detect_encoding
from skillkit.base.tree import File, FileHash, Tree
from skillkit.git.working_tree import read_index_entries
from skillkit.project.file_modes import Recorded
from skillkit.skill.contents import Contents, Fault
from skillkit.skill.document import SKILL_MD

DECOMPOSES_NAMES = sys.platform == "darwin"


def make_contents_portable(folder: Path, contents: Contents, recorded: Recorded) -> Contents:
    """Return a skill that was read from `folder`, with the line ends and exec bits that a checkout on Linux would have.

    `contents.lacks_modes` says whether the disk is like Windows's. Elsewhere only the line ends can differ.
    """
    if not contents.lacks_modes:
        tree = _restore_line_ends(folder, contents.tree, recorded)
        return contents if tree is contents.tree else replace(contents, tree=tree)
    links = [path for path, entry in read_index_entries(folder, contents.tree).items() if entry.is_link]
    fault = Fault(
        "is a symlink that git checked out as a plain file, since core.symlinks is off",
        "turn core.symlinks on and check it out again",
    )
    as_text = {path: fault for path in links if not is_link(folder / path)}
    tree = make_tree_portable(folder, contents.tree.without(as_text), recorded)
    return replace(contents, tree=tree, faults={**contents.faults, **as_text})


def make_tree_portable(folder: Path, tree: Tree, recorded: Recorded) -> Tree:
    """Restore the exec bits and line ends of files that were read from a disk without exec bits, as on Windows."""
    staged, files = read_index_entries(folder, tree), {}
    for path, file in _restore_line_ends(folder, tree, recorded).items():
        if (entry := staged.get(path)) and not entry.is_link:
            files[path] = file.with_executable(entry.executable)
        elif path in recorded:
            files[path] = _restore_form(path, file, recorded[path]).with_executable(recorded[path].executable)
        else:
            files[path] = file.with_executable(file.has_shebang)
    return Tree(files)


def compose_names(contents: Contents, recorded: Recorded) -> Contents:
    """Return the contents with file names in Unicode's composed form (NFC). A name in `recorded` stays as it is.

    macOS programs store an accent as a separate character, while git stores the composed name.
    """
    files = {path if path in recorded else normalize("NFC", path): file for path, file in contents.tree.items()}
    return replace(contents, tree=Tree(files))


def restore_recorded_forms(tree: Tree, recorded: Recorded) -> Tree:
    """Return the files with their recorded bytes restored, wherever only the line ends or the encoding have changed.

    A change that repaired a file, such as removing the CR from a script's `#!` line, is kept.
    """
    return tree.with_files({path: _restore_form(path, tree[path], recorded[path]) for path in tree if path in recorded})


def remove_harmful_marks(tree: Tree) -> Tree:
    """Return the files with the byte-order mark removed wherever it would hide frontmatter or a script's `#!` line."""
    repaired = {}
    for path, file in tree.items():
        first_line = b"---" if path == SKILL_MD else b"#!"
        if file.read_head(6).startswith(codecs.BOM_UTF8 + first_line):
            repaired[path] = file.with_content(file.read().removeprefix(codecs.BOM_UTF8))
    return tree.with_files(repaired)


def keep_local_encodings(new: Tree, local: Tree, installed: Mapping[str, FileHash]) -> Tree:
    """Return a skill's `new` files, keeping the encoding of each `local` file that was re-encoded after installation.

    Re-encoding a file is not an edit. The encoding is kept because git's `working-tree-encoding` or some program on
    this machine may need it.
    """
    from skillkit.base.text_forms import convert_to_same_form

    converted = {}
    for path in new.keys() & local.keys() & installed.keys():
        file, known = local[path], installed[path]
        if not known.matches_apart_from_line_ends(file) and known.has_same_content(file):
            converted[path] = new[path].with_content(convert_to_same_form(file.read(), new[path].read()))
    return new.with_files(converted) if converted else new


def restore_recorded_modes(tree: Tree, recorded: Recorded) -> Tree:
    return Tree({path: file.with_executable(recorded.get(path, file).executable) for path, file in tree.items()})


def _restore_form(path: str, file: File, recorded: FileHash | File) -> File:
    original = (recorded.hash if isinstance(recorded, File) else recorded).recover_from(file)
    is_repair = original is not None and _is_broken_by_form(path, original) and not _is_broken_by_form(path, file)
    return file if original is None or is_repair else original


def _is_broken_by_form(path: str, file: File) -> bool:
    """Return whether a file's line ends or encoding stop it from working.

    Repairing such a file counts as a real change, so that the skill's users get the repair.
    """
    head = file.read_head(4096)
    if path == SKILL_MD:
        return not head.startswith(b"---")
    first_line = head.partition(b"\n")[0]
    return first_line.startswith(codecs.BOM_UTF8 + b"#!") or (file.has_shebang and first_line.endswith(b"\r"))


def _restore_line_ends(folder: Path, tree: Tree, recorded: Recorded) -> Tree:
    """Convert CRLF back to LF in the files that have LF in git's index.

    git is asked only if some file may have CRLF.
    """
    suspects = [
        path
        for path, file in tree.items()
        # A file that was recorded with CRLF keeps it, so that the file still matches its recorded hash.
        if _may_have_crlf(file) and not (path in recorded and recorded[path].sha256 == file.sha256)
    ]
    if not suspects:
        return tree
    from skillkit.base.text_forms import convert_to_lf

    converted = [
        path for path, entry in read_index_entries(folder, suspects).items() if entry.has_lf and not entry.is_link
    ]
    return tree.with_files({path: tree[path].with_content(convert_to_lf(tree[path].read())) for path in converted})


def _may_have_crlf(file: File) -> bool:
    return file.may_have_cr and (bool(file.hash.lf_sha256) or detect_encoding(file.read_head(4)).codec != "utf-8")
