"""Finding syntax errors in a skill's scripts and data files, with each language's own parser. Nothing is executed."""

import json
import os
import re
import subprocess
import symtable
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import decode_source
from typing import NamedTuple

import yaml

from skillkit.base import limits
from skillkit.base.jsonfile import describe_syntax_error
from skillkit.base.programs import find_program
from skillkit.base.text import collapse_to_line, find_line_number
from skillkit.base.tree import File
from skillkit.lint.rule_decorators import Problem
from skillkit.lint.subject import Subject, decode_leniently

_LANGUAGES_BY_SUFFIX = {
    ".py": "Python",
    ".sh": "bash",
    ".bash": "bash",
    ".json": "JSON",
    ".yaml": "YAML",
    ".yml": "YAML",
    ".toml": "TOML",
}
_BASH_SECONDS = 10
_MOST_DOTS_IN_A_TOML_KEY = 200  # The parser's memory grows with the square of this number.

# These files are allowed to be invalid: templates, inputs of tests, and the JSON dialects that have comments.
_MAY_BE_INVALID = re.compile(
    r"(?i)\.(j2|jinja2?|tmpl|tpl|template|in)$|(^|[/_.-])(fixtures?|testdata|invalid|malformed|broken)[/_.-]"
    r"|([tj]sconfig|devcontainer|eslintrc|\.vscode/)[^/]*\.json$"
)
# These stand for a value in any language: `{{ name }}`, `{% if %}`, `<% name %>`, `<YOUR_NAME>` and `@NAME@`.
_PLACEHOLDER = r"\{\{[^{}\n]{1,200}\}\}|\{%[-+ ]|<%[=\- ]|<[A-Za-z][\w .:/|-]{0,80}(?<! )>|@[A-Z_]+@"
# These mean something in a script, but not in data: `${NAME}`, `$NAME`, `{name}`, `__NAME__`, `%s` and `...`.
_DATA_PLACEHOLDER = rf"{_PLACEHOLDER}|\$[{{(A-Z]|\{{\w+\}}|__[A-Z]|%[sd(]|\.\.\.|…"
_QUOTED = r"\"(?>[^\"\\\n]|\\.)*+\""

# Finds `return` or a similar keyword at the top level, or in a top-level block that is not a function or a class.
_MAY_RETURN_OUTSIDE_FUNCTION = (
    r"\n(?:(?:if|elif|else|for|while|with|try|except|finally)\b.*+\n(?:[ \t#].*+\n|\n)*?[ \t]++)?"
    r"(?:return|await|yield|break|continue)\b"
)


class SyntaxFault(NamedTuple):
    line: int
    message: str


class NoParserError(Exception):
    """This machine has no parser that can judge a file. The message says why."""


def detect_language(path: str, file: File) -> str | None:
    """Return a file's language, from its `#!` line or else its suffix, or None if skillkit has no parser for it."""
    if file.read_head(2) == b"#!":
        first_line = file.read_head(200).partition(b"\n")[0]
        if b"python" in first_line or b"uv run" in first_line:
            return "Python"
        if not path.endswith(".py"):  # A Python file may start as a shell script that launches Python.
            return "bash" if re.search(rb"[/ ](ba|da)?sh(\s|$)", first_line) else None
    return _LANGUAGES_BY_SUFFIX.get(path[path.rfind(".") :].lower())


def find_syntax_errors(skill: Subject, *languages: str) -> Iterator[Problem]:
    """Yield the first syntax error of each script or asset in these languages.

    A file that can't be judged is named in the skill's `notes`.
    """
    for path, file in skill.tree.items():
        if "/" in path and not path.startswith(("scripts/", "assets/")):
            continue
        language = detect_language(path, file)
        if language is None or language not in languages:
            continue
        try:
            fault = _parse(language, file)
            if fault is None or _MAY_BE_INVALID.search(path) or _is_template(decode_leniently(file), fault, language):
                continue
            hint = "correct the file"
            if language == "Python":
                _require_suitable_python(skill, file)
                hint = "correct the script; if it is written for a newer Python, say which in its requires-python"
            yield Problem(fault.line, f"{path} doesn't parse as {_name_parser(language)}: {fault.message}", hint, path)
        except NoParserError as error:
            skill.notes.append(f"the syntax of {skill.shown}/{path} was not checked, because {error}")


def _parse(language: str, file: File) -> SyntaxFault | None:
    if file.size > limits.SKILL_MD_BYTES:
        raise NoParserError(f"it is over {limits.format_size(limits.SKILL_MD_BYTES)}")
    try:
        return _PARSERS[language](file)
    except (ValueError, LookupError):
        return SyntaxFault(1, "it can't be read as text")
    except (RecursionError, MemoryError):
        return SyntaxFault(1, "it nests too deeply")


def _name_parser(language: str) -> str:
    """Return the language's name for a message.

    For Python and bash it includes the version, since a newer version may accept more syntax.
    """
    if language == "Python":
        return f"Python {sys.version_info.major}.{sys.version_info.minor}"
    return f"bash {_find_bash().version}" if language == "bash" else language


def _is_template(text: str, fault: SyntaxFault, language: str) -> bool:
    """Return whether a syntax error may be caused by a template's placeholder, such as `{{ name }}`.

    A placeholder counts if it is on the error's line or the line before, unless it is in double quotes, where it
    disturbs no parser. `{{`, `{%` or `<%` at the start of any line counts too, since it may stand for a whole block.
    """
    placeholder = _PLACEHOLDER if language in ("Python", "bash") else _DATA_PLACEHOLDER
    lines = text.split("\n")
    nearby = [line[:2000] for line in lines[: fault.line] if line.strip()][-2:]
    if any(re.search(placeholder, re.sub(_QUOTED, "", line)) for line in nearby):
        return True
    return re.search(r"(?m)^[ \t]*+(\{\{|\{%|<%)", text) is not None


# Python


def read_inline_metadata(text: str) -> str:
    """Return the TOML of a script's `# /// script` block, which PEP 723 defines, or an empty string."""
    block = re.search(r"(?m)^# /// script\r?\n((?>#(?! ///).*\n)*+)# ///", text)
    return re.sub(r"(?m)^# ?", "", block[1]) if block else ""


def _parse_python(file: File) -> SyntaxFault | None:
    try:
        source = decode_source(file.read())
        with warnings.catch_warnings(action="ignore"):
            # Building the symbol table is the cheapest way to run the whole parser. Only the slower compiler notices a
            # `return` outside a function.
            if re.search(_MAY_RETURN_OUTSIDE_FUNCTION, "\n" + source):
                compile(source, "script", "exec", dont_inherit=True)
            else:
                symtable.symtable(source, "script", "exec")
    except SyntaxError as error:
        return SyntaxFault(error.lineno or 1, error.msg)
    if "# /// script" in source and (fault := _parse_toml(File.from_bytes(read_inline_metadata(source).encode()))):
        line = find_line_number(source, source.index("# /// script")) + fault.line
        return SyntaxFault(line, f"its `# /// script` block is not valid TOML ({fault.message})")
    return None


def _require_suitable_python(skill: Subject, file: File) -> None:
    """Raise if a script is meant for a newer Python than this one, whose parser then can't judge it.

    The version may be in the script's `#!` line or `requires-python`, or in the skill's `compatibility`.
    """
    text = decode_leniently(file)
    statements = (text.partition("\n")[0], read_inline_metadata(text), skill.document.get_text("compatibility") or "")
    minors = [int(minor) for minor in re.findall(r"(?i)python[ \"'=>~(]{0,9}3\.(\d\d)", "\n".join(statements))]
    if minors and max(minors) > sys.version_info.minor:
        raise NoParserError(f"it needs Python 3.{max(minors)} and skillkit runs on {_name_parser('Python')}")


# Shell


class _Bash(NamedTuple):
    program: str
    version: str


def _parse_bash(file: File) -> SyntaxFault | None:
    # `extglob` is on, since `-n` doesn't run the `shopt` with which a script would turn it on.
    # CRLF and a byte-order mark are removed, since they are not syntax errors.
    script = decode_leniently(file).replace("\r\n", "\n").encode()
    result = _run_bash(_find_bash().program, "-n", "-O", "extglob", stdin=script)
    errors = re.findall(r"(?m)^.*?: line (\d+): (?!warning)(.*)", result.stderr.decode(errors="replace"))
    if errors:
        line, message = errors[0]
        return SyntaxFault(min(int(line), script.rstrip().count(b"\n") + 1), collapse_to_line(message, 200))
    if result.returncode:
        raise NoParserError(f"bash exited with {result.returncode} and named no line")
    return None


def _find_bash() -> _Bash:
    """Return the bash on the PATH, or raise."""
    program = find_program("bash")
    if program is None or not (version := _ask_bash_version(str(program))):
        raise NoParserError("bash is not installed")
    return _Bash(str(program), version)


@cache
def _ask_bash_version(program: str) -> str | None:
    """Return bash's version, or None if the program is only a stub, as it is on Windows without WSL."""
    version = re.search(rb"version (\d+\.\d+)", _run_bash(program, "--version").stdout)
    return version[1].decode() if version else None


def _run_bash(*command: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Run bash without the user's environment, which could name a start-up file or translate the messages."""
    environment = {"LC_ALL": "C", "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    try:
        return subprocess.run(
            command, input=stdin, capture_output=True, env=environment, timeout=_BASH_SECONDS, check=False
        )
    except OSError as error:
        raise NoParserError(f"bash could not be started ({error.strerror})") from None
    except subprocess.TimeoutExpired:
        raise NoParserError(f"bash took more than {_BASH_SECONDS} seconds") from None


# Data


def _parse_json(file: File) -> SyntaxFault | None:
    try:
        json.loads(decode_leniently(file), parse_int=str)
    except json.JSONDecodeError as error:
        return SyntaxFault(error.lineno, describe_syntax_error(error))
    return None


def _parse_yaml(file: File) -> SyntaxFault | None:
    """Return the first syntax error in a YAML file, or None.

    The values are not built, so any tag is allowed and no alias is expanded.
    """
    depth, too_deep = 0, NoParserError(f"it nests more than {limits.YAML_DEPTH} levels deep")
    try:
        for event in yaml.parse(decode_leniently(file), getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.YAML_DEPTH:
                raise too_deep
    except yaml.MarkedYAMLError as error:
        if "maximum nesting depth" in (error.problem or ""):  # Some builds of libyaml read ahead to their own limit.
            raise too_deep from None
        is_unclosed = error.context in ("while scanning a quoted scalar", "while scanning a simple key")
        mark = error.context_mark if is_unclosed else error.problem_mark
        return SyntaxFault(mark.line + 1 if mark else 1, " ".join(filter(None, (error.problem, error.context))))
    except yaml.YAMLError:
        return SyntaxFault(1, "it has a control character")
    return None


def _parse_toml(file: File) -> SyntaxFault | None:
    import tomllib

    text = decode_leniently(file)
    if any(line.partition("=")[0].count(".") > _MOST_DOTS_IN_A_TOML_KEY for line in text.split("\n")):
        raise NoParserError(f"a key nests more than {_MOST_DOTS_IN_A_TOML_KEY} levels deep")
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        return SyntaxFault(
            int(line[1]) if line else find_line_number(text, len(text.rstrip())), collapse_to_line(message, 200)
        )
    return None


_PARSERS: dict[str, Callable[[File], SyntaxFault | None]] = {
    "Python": _parse_python,
    "bash": _parse_bash,
    "JSON": _parse_json,
    "YAML": _parse_yaml,
    "TOML": _parse_toml,
}
