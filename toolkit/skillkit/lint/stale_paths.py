"""Finding the paths in a skill that its project once had and has no longer."""

import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from skillkit.base import paths
from skillkit.git.removals import Removals
from skillkit.git.working_tree import find_ignored_files
from skillkit.lint.rule_decorators import Problem
from skillkit.lint.subject import Subject
from skillkit.skill.document import SKILL_MD

# A path has a slash. It is not the end of a URL or of a path with a variable, nor the start of a pattern.
_PATH = re.compile(r"(?<![\w./\\:~}>*-])[\w.][\w.+-]*+/[\w./+-]*+(?![{<$*])")
_FILE_NAME_IN_CODE = re.compile(r"`([\w-]*+\.[\w.-]++)`")


def find_stale_paths(skill: Subject, skipped_paths: Collection[str]) -> Iterator[Problem]:
    """Yield a problem for each path that a page mentions and that the project once had but no longer has.

    Only the first mention on a page is reported, and `skipped_paths` are never reported.
    """
    if skill.locked or skill.folder is None:
        return
    for page_path, page in skill.pages.items():
        for written in _list_cited_paths(page.text[page.start :], is_main_page=page_path == SKILL_MD):
            path = _resolve_gone_path(skill, skill.folder, page_path, written)
            if path is None or path in skipped_paths or page_path in skill.imported_files:
                continue
            if hint := _suggest_repair(skill.context.removals, path, page.text):
                mention = _find_mention(written, page.text, page.start)
                line = page.find_line_number(mention.start() if mention else page.start)
                yield Problem(line, f"{written} was in this project once, but is gone", hint, page_path)


def _find_mention(path: str, text: str, start: int = 0) -> re.Match[str] | None:
    """Return the first mention of a path. A part of a longer path is not one."""
    return re.compile(rf"(?<![\w./-])(\.\.?/)*{re.escape(path)}(?![\w-]|[./]\w)").search(text, start)


def _resolve_gone_path(skill: Subject, folder: Path, page_path: str, written: str) -> str | None:
    """Return a `written` path as a path in the project, or None unless the project once had it and no longer does."""
    if written in skill.tree:
        return None
    root, path = skill.context.root, posixpath.normpath(written)
    from_page = posixpath.normpath(f"{page_path}/../{path}")
    if path in skill.tree or path in skill.folders or from_page in skill.tree or from_page in skill.folders:
        return None
    if path.startswith("../"):
        path = posixpath.normpath(posixpath.join(paths.make_relative(folder, root), from_page))
    return path if skill.context.removals.is_gone(path) and folder.is_relative_to(root) else None


def _list_cited_paths(text: str, *, is_main_page: bool) -> list[str]:
    """Return the words of a page that may be paths in the project.

    A single name, such as `setup.py` or `docs/`, counts only in SKILL.md. Other pages are often copied from general
    manuals, where such a name doesn't refer to this project.
    """
    # Searching only the words that have a slash is many times faster than searching the text.
    words = [word for line in text.split("\n") if "/" in line for word in line.split() if "/" in word]
    cited = [path.rstrip(".") for path in _PATH.findall(" ".join(words))]
    if is_main_page:
        return list(dict.fromkeys(cited + _FILE_NAME_IN_CODE.findall(text)))
    return [path for path in dict.fromkeys(cited) if "/" in path.removeprefix("./").rstrip("/")]


def _suggest_repair(removals: Removals, path: str, text: str) -> str | None:
    """Return what to do about a path that is gone, or None if the page has a good reason to cite it."""
    if "/" not in path and any(present.endswith("/" + path) for present in removals.present):
        return None  # The name stands for a file of that name in any folder.
    if find_ignored_files(removals.folder, [path, path + "/"]):
        return None  # git ignores the path, so it is generated now or each developer has their own.
    new_path = removals.find_new_path(path)
    if new_path is None:
        return "correct the path, or remove what the skill says about it"
    # A page that has both paths describes the move.
    return None if _find_mention(new_path, text) else f"git saw it move to {new_path}; write that instead"
