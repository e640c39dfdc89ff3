"""Rules about the links and paths in a skill's Markdown."""

import os
import posixpath
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import chain, islice

from skillkit.base import paths
from skillkit.base.errors import find_closest_word
from skillkit.base.findings import Severity
from skillkit.base.text import UndecodableError, decode
from skillkit.base.tree import Tree
from skillkit.lint.rule_decorators import Problem, RuleGroup, rule
from skillkit.lint.subject import Subject
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import Reason
from skillkit.skill.markdown import Link, Markdown

RESOURCE_FOLDERS = ("scripts", "references", "assets")

_BARE_PATHS = [
    re.compile(folder + r"[/\\][\w./\\-]{0,200}\w\.[A-Za-z]\w{0,9}(?![\w/*{<$-])") for folder in RESOURCE_FOLDERS
]
# Chinese and Japanese put no space between a path and the next word.
_TEXT_AFTER_EXTENSION = re.compile(r"(\.[A-Za-z][A-Za-z0-9]*)[\u3040-\u9fff][^./\\]*$")
_WINDOWS_SCRIPT = re.compile(r"(?i)\w\.(bat|cmd|ps1)\b")
_IN_A_HOME = re.compile(r"(?:/Users/|/home/|[A-Z]:\\Users\\)[\w.-]+[/\\][^\s`'\")]+")
_COMMENT = re.compile(r"(?s)(?<!`)<!--.*?(?:-->|\Z)")
_MOST_SUGGESTIONS = 200  # Looking for a similar name is slow, and no more links than this are reported.
_MOST_COMPARED = 500
_LONGEST_COMMAND = 500


def _exists_in(skill: Subject, path: str) -> bool:
    return path in skill.tree or path == "." or path in skill.folders


def _leaves_skill(path: str) -> bool:
    return path == ".." or path.startswith("../")


def _find_unresolved_links(skill: Subject) -> Iterator[tuple[str, Markdown, Link]]:
    """Yield the links whose target is not in the skill.

    A link may be relative to its page's folder or to the skill's root. Links in code are skipped.
    """
    for path, page in skill.pages.items():
        folder = path.rpartition("/")[0]
        for link in page.links:
            # Most links are a plain path from the skill's root, and this test is the quickest.
            if link.path in skill.tree:
                continue
            is_resolved = _exists_in(skill, link.resolve_target(folder)) or _exists_in(skill, link.resolve_target(""))
            if not is_resolved and page.is_prose_link(link):
                yield path, page, link


def _skip_commented_links(page: Markdown, links: list[Link]) -> Iterator[Link]:
    """Yield the links that are outside HTML comments. A link in a code block is always kept."""
    if not links:
        return
    comments = [match.span() for match in _COMMENT.finditer(page.text, page.start)]
    for link in links:
        index = bisect_right(comments, link.start, key=lambda span: span[0])
        is_between_marks = index > 0 and link.start < comments[index - 1][1]
        # `is_in_code` is true inside a real comment. It isn't if the `<!--` was only quoted in a code span.
        if not (is_between_marks and page.is_in_code(link.start) and not page.is_in_code_block(link.start)):
            yield link


def _find_unresolved_paths(skill: Subject) -> Iterator[Link]:
    """Yield the paths, such as `scripts/x.py`, that the body mentions as plain text and that the skill doesn't have."""
    text, found = skill.body.text, []
    for pattern in _BARE_PATHS:
        for match in pattern.finditer(text, skill.body.start):
            if match[0] in skill.tree:
                continue
            path = _TEXT_AFTER_EXTENSION.sub(r"\1", match[0])
            if _exists_in(skill, posixpath.normpath(path)):
                continue
            before = text[max(match.start() - 4, 0) : match.start()].removesuffix("./").removesuffix(".\\")
            in_link = before.endswith(("](", "](<", "]: ", '="')) or text.startswith(("](", "`]("), match.end())
            if not in_link and not re.search(r"[\w./\\@}-]\Z", before):
                found.append(Link(match.start(), match.start() + len(path), path))
    return _skip_commented_links(skill.body, found)


def _make_link_fix(skill: Subject, path: str, link: Link, written: str) -> Callable[[], Tree] | None:
    """Return a fix that rewrites one link's path, or None if saving the page would change any other byte."""
    try:
        text, encoding = decode(skill.tree[path].read())
    except UndecodableError:
        return None
    # The fix uses `page`, a string that all the page's fixes share. With `text`, each fix would hold its own copy.
    page = skill.pages[path].text
    if text != page:
        return None
    return lambda: skill.with_file(path, encoding.encode(page[: link.start] + written + page[link.end :]))


def _find_reason_left_out(skill: Subject, path: str) -> Reason | None:
    """Return why a file in the skill's folder is left out of the skill, or None if there is no such file."""
    left_out = skill.contents.left_out
    if path in left_out:
        return left_out[path]
    reason = next((left_out[folder] for folder in paths.list_parents(path) if folder in left_out), None)
    # A folder that is left out was never listed, so only the disk can say what is in it.
    if reason in (None, Reason.EMPTY) or (skill.folder and not os.path.lexists(skill.folder / path)):
        return None
    return reason


def _explain_broken_link(
    skill: Subject, path: str, link: Link, severity: Severity | None = None, *, suggest: bool
) -> Problem:
    """Return why a link leads nowhere: its letter case, a file that is left out, or a missing file."""
    line, folder = skill.pages[path].find_line_number(link.start), posixpath.dirname(path)
    target = link.resolve_target(folder)
    other_case = skill.paths_ignoring_case.get(paths.fold_name(target), [])
    if len(other_case) == 1:
        written = ("./" if link.written.startswith("./") else "") + link.redirect(other_case[0], folder)[2]
        message = f"{link.path} differs from {other_case[0]} in letter case, so it is missing on Linux"
        return Problem(line, message, f"write {written}", path, _make_link_fix(skill, path, link, written), severity)
    if reason := _find_reason_left_out(skill, target):
        message = f"{link.path} is left out of archives and installs ({reason})"
        hint = "refer to a file that is packed and installed with the skill"
        return Problem(line, message, hint, path, severity=Severity.WARNING)
    known = islice(chain(skill.tree, skill.folders), _MOST_COMPARED)
    match = find_closest_word(target, known, cutoff=0.85) if suggest else None
    hint = f"did you mean {paths.find_path_between(folder, match)}?" if match else "add the file, or correct the path"
    return Problem(line, f"{link.path} doesn't exist", hint, path, severity=severity)


@rule("broken-link", RuleGroup.RESOURCES, Severity.ERROR, fixes=True)
def links_resolve(skill: Subject) -> Iterator[Problem]:
    """A link must lead to a file that exists, with the same letter case. This is an error in SKILL.md, and a warning in
    other pages, which are often copied from websites. A link to a file that is left out of archives is a warning too.
    Links in code and links with variables are skipped.
    """
    broken = (
        (path, link)
        for path, page, link in _find_unresolved_links(skill)
        if not link.is_absolute
        and not _is_field_of_a_form(page, link)
        and "\\" not in link.path
        and not _leaves_skill(link.resolve_target(posixpath.dirname(path)))
    )
    for number, (path, link) in enumerate(broken):
        severity = None if path == SKILL_MD else Severity.WARNING
        yield _explain_broken_link(skill, path, link, severity, suggest=number < _MOST_SUGGESTIONS)


def _is_field_of_a_form(page: Markdown, link: Link) -> bool:
    """Return whether a supposed link is really a label and a value, as in the line `[Severity]: High`."""
    return page.text.endswith("]: ", 0, link.start) and not re.search(r"/|\.\w", link.path)


@rule("missing-path", RuleGroup.RESOURCES, Severity.WARNING, fixes=True)
def bare_paths_resolve(skill: Subject) -> Iterator[Problem]:
    """A path in SKILL.md that leads into scripts/, references/ or assets/ should exist, even if it is not written as a
    link. It may be an example, so this only warns.
    """
    seen = set()
    for link in _find_unresolved_paths(skill):
        if "\\" not in link.written and link.written not in seen:
            seen.add(link.written)
            yield _explain_broken_link(skill, SKILL_MD, link, suggest=len(seen) <= _MOST_SUGGESTIONS)


@rule("backslash-path", RuleGroup.RESOURCES, Severity.WARNING, fixes=True)
def paths_use_slashes(skill: Subject) -> Iterator[Problem]:
    """Paths should use forward slashes, which work everywhere. Backslashes separate folders only on Windows, so they
    are fine in a command that runs a .bat, .cmd or .ps1 file, and in a block of `bat` or `cmd` code.
    """
    links = (
        (path, link) for path, _, link in _find_unresolved_links(skill) if "\\" in link.path and not link.is_absolute
    )
    bare = (
        (SKILL_MD, link)
        for link in _find_unresolved_paths(skill)
        if "\\" in link.path and not _is_for_windows(skill, link)
    )
    for path, link in chain(links, bare):
        forward = Link(link.start, link.end, re.sub(r"\\+", "/", link.written))
        fix = (
            _make_link_fix(skill, path, link, forward.written)
            if _exists_in(skill, forward.resolve_target(posixpath.dirname(path)))
            else None
        )
        line = skill.pages[path].find_line_number(link.start)
        yield Problem(line, f"{link.written} has backslashes", f"write {forward.written}", path, fix)


def _is_for_windows(skill: Subject, link: Link) -> bool:
    """Return whether a path names a Windows script, or names one of the skill's files in a Windows command."""
    if _WINDOWS_SCRIPT.search(link.written):
        return True
    before = skill.body.text[max(link.start - _LONGEST_COMMAND, 0) : link.start]
    is_argument = _WINDOWS_SCRIPT.search(re.split(r"[\n`|]|[.,] ", before)[-1]) is not None
    is_in_batch_code = skill.body.find_code_language(link.start) in ("bat", "batch", "cmd")
    return (is_argument or is_in_batch_code) and _exists_in(skill, re.sub(r"\\+", "/", link.written))


@rule("absolute-path", RuleGroup.RESOURCES, Severity.WARNING)
def paths_are_relative(skill: Subject) -> Iterator[Problem]:
    """SKILL.md should not link to an absolute path, or mention a path that leads through somebody's home folder into
    scripts/, references/ or assets/. Such a path works on only one machine.
    """
    found = {
        link.start: link.written
        for path, _, link in _find_unresolved_links(skill)
        if path == SKILL_MD and link.is_absolute
    }
    text = skill.body.text
    if "/home/" in text or "Users" in text:
        in_a_home = [Link(*match.span(), match[0]) for match in _IN_A_HOME.finditer(text, skill.body.start)]
        for link in _skip_commented_links(skill.body, in_a_home):
            if re.search(r"[/\\](scripts|references|assets)[/\\]", link.written):
                found.setdefault(link.start, link.written.rstrip(".,"))
    for start, written in found.items():
        yield Problem(
            skill.body.find_line_number(start),
            f"{written} is an absolute path",
            "make it relative to the skill's folder",
        )


@rule("link-leaves-skill", RuleGroup.RESOURCES, Severity.WARNING)
def links_stay_inside(skill: Subject) -> Iterator[Problem]:
    """A link out of the skill's folder breaks once the skill is packed or installed alone."""
    for path, page, link in _find_unresolved_links(skill):
        target = link.resolve_target(posixpath.dirname(path))
        if not link.is_absolute and _leaves_skill(target):
            gone = skill.folder is not None and not os.path.exists(os.path.join(skill.folder, target))
            message = f"{link.path} is outside the skill" + (", and doesn't exist" if gone else "")
            hint = "copy the file in, or name the other skill in metadata.requires-skills"
            yield Problem(page.find_line_number(link.start), message, hint, path)


@rule("stale-path", RuleGroup.RESOURCES, Severity.WARNING)
def project_paths_exist(skill: Subject) -> Iterator[Problem]:
    """One of the project's own skills should not cite a path that git once tracked and that is gone. The hint has the
    new path if git saw a rename. A path is not reported if it never existed, since it may be an example, or if git now
    ignores it, since it may be generated. Pages that `attach` imported are skipped. The last 5,000 commits are read, so
    a shallow clone finds less.
    """
    from skillkit.lint.stale_paths import find_stale_paths

    return find_stale_paths(skill, skipped_paths=RESOURCE_FOLDERS)
