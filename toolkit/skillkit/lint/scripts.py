"""Finding what would stop an agent that runs a skill's script: an undeclared package, or a prompt for input.

A wrong finding costs more than a missed one, so every doubtful case is left alone. Building a syntax tree is slow, so a
pattern first decides whether a script needs one.
"""

import ast
import posixpath
import re
import sys
import warnings
from collections.abc import Iterator

from skillkit.base import limits
from skillkit.base.text import find_line_number
from skillkit.lint.rule_decorators import Problem
from skillkit.lint.subject import Subject, decode_leniently
from skillkit.lint.syntax import detect_language, read_inline_metadata
from skillkit.skill.document import SKILL_MD

_TEST_FILE = re.compile(r"(^|/)(tests?/|test_|conftest\.py)|_test\.\w+$")


def _read_scripts(skill: Subject) -> Iterator[tuple[str, str, str]]:
    """Yield the path, language and text of each Python or bash script in scripts/ or beside SKILL.md.

    Tests are left out, since an agent doesn't run them.
    """
    for path, file in skill.tree.items():
        is_script = path.startswith("scripts/") or ("/" not in path and path != SKILL_MD)
        if is_script and file.size <= limits.SKILL_MD_BYTES and not _TEST_FILE.search(path):
            language = detect_language(path, file)
            if language in ("Python", "bash"):
                yield path, language, decode_leniently(file)


def _walk_python(text: str) -> Iterator[ast.AST]:
    """Yield a script's nodes, apart from those under `if TYPE_CHECKING`. A script with a syntax error has none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            unvisited: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    while unvisited:
        node = unvisited.pop()
        if isinstance(node, ast.If) and _get_last_name(node.test) == "TYPE_CHECKING":
            continue
        yield node
        unvisited += reversed(list(ast.iter_child_nodes(node)))


def _get_last_name(node: ast.AST) -> str | None:
    """Return `b` for the expressions `b` and `a.b`."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


# Imports

# The modules that later versions of Python added are standard too.
_STANDARD_MODULES = sys.stdlib_module_names | {"__main__", "annotationlib", "compression", "profiling"}
# A package's name usually contains its module's name, as PyYAML contains `yaml`. These are the exceptions.
_PACKAGES_BY_MODULE = {
    "botocore": "boto3",
    "bs4": "beautifulsoup",
    "cv2": "opencv",
    "fitz": "pymupdf",
    "gi": "pygobject",
    "googleapiclient": "google-api-python-client",
    "mpl_toolkits": "matplotlib",
    "MySQLdb": "mysqlclient",
    "pkg_resources": "setuptools",
    "pythoncom": "pywin32",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "vertexai": "google-cloud-aiplatform",
    "win32api": "pywin32",
    "win32com": "pywin32",
}
_IMPORT_LINE = re.compile(r"\n[ \t]*+(?:from ([\w.]+) import|import ([\w., ]+))")
_REQUIREMENTS_FILE = re.compile(
    r"requirements.*\.(txt|in)$|(^|/)(pyproject\.toml|Pipfile|environment\.ya?ml|setup\.\w+)$"
)
_ABOUT_DEPENDENCIES = re.compile(r"(?i)install|requi[rs]|depend|\bneeds?\b|package|librar|module|set ?up|--with\b")
_INSTALL_COMMAND = re.compile(r"(?i)(?:install|requires|requirements|dependencies|--with)\b.*(?:\n.+){0,5}")


def find_undeclared_imports(skill: Subject) -> Iterator[Problem]:
    """Yield a problem for each third-party module that a Python script imports and that nothing declares."""
    declared_by_skill = None
    for path, language, text in _read_scripts(skill):
        # A script that extends the search path may import from anywhere.
        if language != "Python" or not _may_import_third_party(text) or "sys.path" in text:
            continue
        if declared_by_skill is None:
            declared_by_skill, own_modules = _read_requirements(skill), _list_own_modules(skill)
        declared = declared_by_skill + _simplify(_read_script_requirements(text))
        for module, line in _list_required_modules(text).items():
            names = (module, _PACKAGES_BY_MODULE.get(module, module))
            if module in own_modules or any(_simplify(name) in declared for name in names):
                continue
            if not _is_module_of_project(skill, module):
                message = f"{path} imports {module}, which is not part of Python and is declared nowhere"
                hint = "name its package in a `# /// script` block, in requirements.txt or in `compatibility`"
                yield Problem(line, message, hint, path)


def _may_import_third_party(text: str) -> bool:
    lists = (source or modules for source, modules in _IMPORT_LINE.findall("\n" + text))
    names = (name.strip().partition(".")[0].partition(" ")[0] for listed in lists for name in listed.split(","))
    return any(name and name not in _STANDARD_MODULES for name in names)


def _list_required_modules(text: str) -> dict[str, int]:
    """Return the non-standard modules that a script can't do without, each with the line that first imports it."""
    modules: dict[str, int] = {}
    optional: set[ast.AST] = set()
    for node in _walk_python(text):
        if node in optional:
            continue
        if _handles_missing_import(node):
            optional.update(ast.walk(node))
        elif isinstance(node, ast.Import):
            for alias in node.names:
                modules.setdefault(alias.name.partition(".")[0], node.lineno)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.setdefault(node.module.partition(".")[0], node.lineno)
    return {module: line for module, line in modules.items() if module not in _STANDARD_MODULES}


def _handles_missing_import(node: ast.AST) -> bool:
    """Return whether a node is a `try` or a `with suppress(...)` that catches the failure of an import."""
    if isinstance(node, ast.Try):
        caught = [handler.type or ast.Name("Exception") for handler in node.handlers]
    elif isinstance(node, ast.With):
        caught = [item.context_expr for item in node.items]
    else:
        return False
    names = {_get_last_name(part) for expression in caught for part in ast.walk(expression)}
    return not names.isdisjoint(("ImportError", "ModuleNotFoundError", "Exception"))


def _read_requirements(skill: Subject) -> str:
    """Return the parts of a skill's text that may declare the packages it needs, normalised for searching.

    In Markdown, only paragraphs about dependencies and single words in backticks count, since `requests` and `yaml` are
    also ordinary words.
    """
    parts = [skill.document.get_text("compatibility") or ""]
    for path, file in skill.tree.items():
        if _REQUIREMENTS_FILE.search(path) and file.size <= limits.SKILL_MD_BYTES:
            parts.append(decode_leniently(file))
    for _, _, text in _read_scripts(skill):  # One script may install, or declare, what another imports.
        parts += [read_inline_metadata(text), *re.findall(r"pip3? install.*", text)]
    front = skill.document.text[: skill.document.body_start]
    texts = [re.sub(r"(?m)^description:.*(\n .*)*", "", front)]
    for text in texts + [page.text[page.start :] for page in skill.pages.values()]:
        heading = previous = ""
        for paragraph in re.split(r"\n\s*\n", text):
            heading = paragraph.partition("\n")[0] if paragraph.startswith("#") else heading
            introduction = previous if previous.rstrip().endswith(":") else ""
            is_relevant = _ABOUT_DEPENDENCIES.search(f"{heading} {introduction} {paragraph}")
            parts += [paragraph] if is_relevant else re.findall(r"`[\w-]+`", paragraph)
            previous = paragraph
    return _simplify("\n".join(parts))


def _read_script_requirements(text: str) -> str:
    """Return what a script says about installing things, in the text before its first import."""
    first_import = _IMPORT_LINE.search("\n" + text)
    return "\n".join(_INSTALL_COMMAND.findall(text[: first_import.start() if first_import else 0]))


def _simplify(text: str) -> str:
    """Return a text in lower case and without separators, so that a package's name matches its module's name."""
    return re.sub(r"[-_.]", "", text.lower())


def _list_own_modules(skill: Subject) -> set[str]:
    return {posixpath.basename(path).partition(".")[0] for path in (*skill.tree, *skill.folders)}


def _is_module_of_project(skill: Subject, module: str) -> bool:
    """Return whether the project around a skill has this module, which the skill's scripts may well use."""
    places = (module, f"{module}.py", f"src/{module}")
    return skill.folder is not None and any((skill.context.root / place).exists() for place in places)


# Questions

_PYTHON_PROMPTS = re.compile(
    r"(getpass\.)?getpass|input|(click|typer)\.(prompt|confirm)|(Int|Float)?Prompt\.ask|Confirm\.ask|questionary\.\w+"
)
_PYTHON_PROMPT_CLUES = ("input(", "getpass(", ".prompt(", ".confirm(", ".ask(")
# A script that looks for a terminal, or has a flag for doing without one, was written with unattended use in mind.
_CAN_RUN_UNATTENDED = re.compile(
    r"isatty|(\[|test) (! )?-t [012]|tty -s|--(yes|force|no-?input|no-prompt|(non-?|no-)?interactive)\b"
)
# What the shell doesn't run as commands: escapes, comments, quoted text and here-documents.
_SHELL_TEXT = re.compile(
    r"""\\.|(?<![^\s;])#[^\n]*+|'[^']*+'?|"(?>[^"\\]|\\.)*+"?"""
    r"""|(?<!<)<<-? *+['"\\]?([A-Za-z_]\w*+).*?(?:\n\t*+\1(?!\w)|\Z)""",
    re.DOTALL,
)
_SHELL_QUESTION = re.compile(
    r"(?m)(?P<start>^[ \t]*+|(?:;|&&|\|\||\b(?:then|do|else|if|while|until)) ++)(?:IFS=\S*+ )?"
    r"(?:select \w+ in\b|read(?P<arguments>(?: [^\n;&|]*+)?)(?![^\n;&|]))"
)


def find_questions(skill: Subject) -> Iterator[Problem]:
    """Yield a problem for the first place where each script waits for somebody to type an answer."""
    for path, language, text in _read_scripts(skill):
        text = text.replace("\r\n", "\n")
        line = next(_find_python_questions(text) if language == "Python" else _find_shell_questions(text), None)
        if line and not _CAN_RUN_UNATTENDED.search(text):
            message = f"{path} waits for somebody to type an answer, which an agent can't do"
            yield Problem(
                line, message, "take the answer as an argument, and fail with a message if it is missing", path
            )


def _find_python_questions(text: str) -> Iterator[int]:
    """Yield the number of each line that asks the user for input, with `input()`, `click.prompt()` or the like."""
    if not any(clue in text for clue in _PYTHON_PROMPT_CLUES):
        return
    for node in _walk_python(text):
        if not isinstance(node, ast.Call):
            continue
        owner = _get_last_name(node.func.value) or "?" if isinstance(node.func, ast.Attribute) else None
        name = ".".join(filter(None, (owner, _get_last_name(node.func))))
        reads_piped_lines = name == "input" and not node.args and "EOFError" in text
        if _PYTHON_PROMPTS.fullmatch(name) and not reads_piped_lines and f"def {name}(" not in text:
            yield node.lineno


def _find_shell_questions(text: str) -> Iterator[int]:
    """Yield the number of each line with a `select`, or with a `read` that asks a person rather than reading data."""
    if "read" not in text and "select" not in text:
        return
    code = _SHELL_TEXT.sub(lambda match: re.sub(r"[^\n]", "_", match[0]), text)
    for match in _SHELL_QUESTION.finditer(code):
        if match["arguments"] is None or _is_read_a_question(match, text):
            yield find_line_number(code, match.start())


def _is_read_a_question(read: re.Match[str], text: str) -> bool:
    arguments = read["arguments"]
    options = "".join(re.findall(r" -([a-zA-Z]+)", arguments))
    if not set(options).isdisjoint("tud"):  # -t has a timeout, -u reads another stream, and -d reads a whole document.
        return False
    if "<" in arguments:
        return "/dev/tty" in arguments
    if "p" in options or "s" in options:
        return True
    # Inside a loop or a function, a plain `read` often takes redirected data, unless a question was just printed.
    before = text[max(read.start() - 300, 0) : read.start()].rstrip()
    follows_question = re.search(r"""(echo|printf) .*[?:\])>] ?["']$""", before) is not None
    is_at_top_level = not read["start"] and not before.endswith(("|", "{", "(", "do"))
    return (follows_question and "while" not in read["start"]) or is_at_top_level
