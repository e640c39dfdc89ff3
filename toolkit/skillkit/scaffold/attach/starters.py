"""Starter files for scripts, references and assets, and the line in SKILL.md that tells an agent when to use one."""

import posixpath
import re
from collections.abc import Sequence

from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.text import decode, detect_newline
from skillkit.base.tree import File, Tree
from skillkit.project.project import Project
from skillkit.scaffold.standards import TEMPLATES_FOLDER, load_pinned_standards
from skillkit.scaffold.template import read_shared_files
from skillkit.skill.document import SKILL_MD, read_document
from skillkit.skill.markdown import Link, Markdown, simplify_title
from skillkit.skill.occasion import phrase_occasion
from skillkit.sources.fetcher import Fetcher

_STARTERS_FOLDER = "_starters"
_JINJA = ".jinja"
_SAME_LANGUAGE = {".mjs": ".js", ".cjs": ".js", ".bash": ".sh"}
_SECTION = "Resources"
_VERBS = {"scripts": "run", "references": "read"}


def load_starters(project: Project, fetcher: Fetcher) -> list[Tree]:
    """Return the starter files of all the standards that apply to the project, and then the built-in starters.

    The nearest standards come first.
    """
    outer = (load_pinned_standards(each, Fetcher(each, fetcher.access)) for each in project.enclosing)
    binding = filter(None, (load_pinned_standards(project, fetcher), *outer))
    folder = f"{TEMPLATES_FOLDER}/{_STARTERS_FOLDER}"
    return [*(each.tree.take_folder(folder) for each in binding), read_shared_files().take_folder(_STARTERS_FOLDER)]


def add_starter(tree: Tree, path: str, starters: Sequence[Tree], when: str | None = None) -> Tree:
    """Return a skill's files with a new file at `path`, made from a starter, and with a line about it in SKILL.md."""
    name, file = _choose_starter(path, starters)
    if name.endswith(_JINJA):
        file = File.from_bytes(_render_starter(name, file, path).encode())
    return add_pointer(tree.with_files({path: file.with_executable(file.has_shebang)}), path, when)


def _choose_starter(path: str, starters: Sequence[Tree]) -> tuple[str, File]:
    """Return the starter that has the same file name as `path`, or else the first starter with the same suffix."""
    folder, name = path.partition("/")[0], posixpath.basename(path)
    offered = [(starter, file) for each in starters for starter, file in each.take_folder(folder).items()]
    # A suffix starts at the first dot, so that `.main.kts` is one.
    suffixes = [re.sub(r"^[^.]*", "", posixpath.basename(starter).removesuffix(_JINJA)) for starter, _ in offered]
    stem, last_suffix = posixpath.splitext(name)
    spellings = (name, stem + _SAME_LANGUAGE.get(last_suffix, last_suffix))
    by_name = [(starter, file) for starter, file in offered if starter.removesuffix(_JINJA) == name]
    by_suffix = [
        starter
        for spelling in spellings
        for starter, suffix in zip(offered, suffixes, strict=True)
        if suffix and spelling.endswith(suffix)
    ]
    if not (by_name or by_suffix):
        known = ", ".join(sorted(set(filter(None, suffixes))))
        hint = f"end the name in one of {known}, or copy a file of your own with --from"
        raise UsageError(f"skillkit has no starter file for the suffix of {path}", hint)
    return (by_name or by_suffix)[0]


def _render_starter(name: str, file: File, path: str) -> str:
    """Render a starter file, with a `title` variable that is made from the file name in `path`.

    This runs in Jinja's sandbox, since a starter from the standards was written by somebody else.
    """
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    words = re.sub(r"[-_]+", " ", posixpath.basename(path).partition(".")[0])
    try:
        environment = SandboxedEnvironment(keep_trailing_newline=True, undefined=StrictUndefined)
        return environment.from_string(decode(file.read())[0]).render(title=words[:1].upper() + words[1:])
    except Exception as error:  # A template's expressions can raise anything.
        hint = f"correct it in {TEMPLATES_FOLDER}/{_STARTERS_FOLDER}/ of the standards; its only variable is `title`"
        raise SkillkitError(f"the starter {name} can't be rendered: {error}", hint, code=ErrorCode.TEMPLATE) from None


def add_pointer(tree: Tree, path: str, when: str | None, default: str | None = None) -> Tree:
    """Return a skill's files with a line in SKILL.md that says when to use `path`.

    The line goes at the end of the section that is named after the file's folder, or else of the section "Resources",
    which is added if it is missing. Without `when`, a SKILL.md that already mentions the file is left as it is.
    The line's words come from `when`, or from `default` if `when` is not given. With neither, the line is a TODO.
    """
    document = read_document(tree)
    text, newline = document.written, detect_newline(document.written)
    if not when and re.search(rf"(?<![\w-]){re.escape(path)}(?![\w/-]|\.\w)", document.body):
        return tree
    sections = Markdown(text, document.written_body_start).sections
    titles = (path.partition("/")[0], _SECTION.lower())
    found = (each for title in titles for each in sections if each.level > 1 and simplify_title(each.title) == title)
    section = next(found, None)
    # The line goes before any subsection, since inside one it would read as being about that subsection's subject.
    end = next((each.start for each in sections if section and each.start > section.start), len(text))
    above, below = text[:end].rstrip(), text[end:]
    if section is None:
        above += f"{newline * 2}## {_SECTION}"
    continues_list = above.rpartition("\n")[2].startswith(("- ", "  "))
    line = _write_pointer(path, when or default, is_folder=path not in tree)
    text = above + newline * (1 if continues_list else 2) + line + newline + (below and newline + below)
    return tree.with_files({SKILL_MD: tree[SKILL_MD].with_content(document.encoding.encode(text))})


def _write_pointer(path: str, when: str | None, *, is_folder: bool) -> str:
    verb = _VERBS.get(path.partition("/")[0], "use")
    mention = f"`{path}`" if verb == "run" else f"[{path}]({Link(0, 0, '').redirect(path, '')[2]})"
    if verb == "run" and is_folder:
        verb = "use the scripts in"
    if not when:
        return f"- TODO: say when to {verb} {mention}."
    return f"- {verb.capitalize()} {mention} {phrase_occasion(when)}."
