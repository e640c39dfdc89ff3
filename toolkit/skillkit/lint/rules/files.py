"""Rules about a skill's files: their names, their modes, their syntax and whether scripts can run."""

from collections.abc import Iterator
from functools import partial

from skillkit.base import limits, paths
from skillkit.base.findings import Severity
from skillkit.base.tree import File
from skillkit.lint.rule_decorators import Problem, RuleGroup, rule
from skillkit.lint.subject import Subject
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import is_lfs_pointer


def _find_scripts(skill: Subject) -> Iterator[tuple[str, File]]:
    """Yield the files that may be scripts. Code in assets/ and other folders is often a template, so it is skipped."""
    for path, file in skill.tree.items():
        if (path.startswith("scripts/") or "/" not in path) and file.size <= limits.SKILL_MD_BYTES:
            yield path, file


@rule("nested-skill", RuleGroup.FORMAT, Severity.WARNING)
def holds_no_other_skill(skill: Subject) -> Iterator[Problem]:
    """A skill should not contain another SKILL.md. Most agents take it for an ordinary file of the outer skill, but
    some load it as a separate skill.
    """
    for path in skill.tree:
        if path.endswith("/" + SKILL_MD):
            hint = "move it beside this skill, or give the file another name"
            yield Problem(1, f"{path} is a skill inside the skill {skill.folder_name}", hint, path)


@rule("script-not-executable", RuleGroup.RESOURCES, Severity.WARNING, fixes=True)
def shebang_has_exec_bit(skill: Subject) -> Iterator[Problem]:
    """A script with a `#!` line should be executable, or it can't be run directly. Only scripts/ and the files beside
    SKILL.md are checked.
    """
    for path, file in _find_scripts(skill):
        if file.executable or not file.has_shebang:
            continue
        if skill.contents.lacks_modes:
            hint = f"run `git add --chmod=+x` on {path}"
            yield Problem(1, f"{path} has a #! line but is not executable in git", hint, path)
        else:
            fix = partial(skill.tree.with_files, {path: file.with_executable(True)})
            yield Problem(1, f"{path} has a #! line but is not executable", f"run chmod +x on {path}", path, fix)


@rule("script-crlf", RuleGroup.RESOURCES, Severity.WARNING, fixes=True)
def shebang_ends_in_lf(skill: Subject) -> Iterator[Problem]:
    """A `#!` line must end in LF. With CRLF, the system looks for a program whose name ends in a carriage return.
    Only scripts/ and the files beside SKILL.md are checked.
    """
    for path, file in _find_scripts(skill):
        if file.read_head(2) == b"#!" and file.read_head(512).partition(b"\n")[0].endswith(b"\r"):
            fix = partial(skill.with_file, path, file.read().replace(b"\r\n", b"\n"))
            hint = "save it with LF line ends, and keep them with eol=lf in .gitattributes"
            yield Problem(1, f"{path} has a #! line that ends in CRLF", hint, path, fix)


# The next rules import their parsers only when they run, since `install` loads this module but doesn't run them.


@rule("python-syntax", RuleGroup.RESOURCES, Severity.WARNING)
def python_parses(skill: Subject) -> Iterator[Problem]:
    """A Python script must have valid syntax, and so must its inline metadata (PEP 723). It is parsed by the Python
    that runs skillkit, and is skipped with a note if that fails and its `#!` line, its `requires-python` or the skill's
    `compatibility` names a newer one.
    """
    from skillkit.lint.syntax import find_syntax_errors

    return find_syntax_errors(skill, "Python")


@rule("shell-syntax", RuleGroup.RESOURCES, Severity.WARNING)
def shell_parses(skill: Subject) -> Iterator[Problem]:
    """A bash or sh script must have valid syntax. It is parsed by `bash -n`, which executes nothing. On a machine
    without bash it is skipped with a note.
    """
    from skillkit.lint.syntax import find_syntax_errors

    return find_syntax_errors(skill, "bash")


@rule("data-syntax", RuleGroup.RESOURCES, Severity.WARNING)
def data_parses(skill: Subject) -> Iterator[Problem]:
    """A JSON, YAML or TOML file must have valid syntax. Like the other syntax rules, this reads scripts/, assets/ and
    the files beside SKILL.md. It ignores an error that a placeholder such as `{{ name }}` or `<NAME>` may have caused,
    and skips a file whose path has a word such as `fixtures` or `invalid`.
    """
    from skillkit.lint.syntax import find_syntax_errors

    return find_syntax_errors(skill, "JSON", "YAML", "TOML")


@rule("undeclared-import", RuleGroup.RESOURCES, Severity.WARNING)
def imports_are_declared(skill: Subject) -> Iterator[Problem]:
    """A package that a Python script imports should be named in inline metadata (PEP 723), in a requirements file, in
    `compatibility`, or where the skill's text says what to install. Otherwise the script fails on the next machine. An
    import whose failure the script handles is optional.
    """
    from skillkit.lint.scripts import find_undeclared_imports

    return find_undeclared_imports(skill)


@rule("script-waits-for-input", RuleGroup.RESOURCES, Severity.WARNING)
def scripts_ask_nothing(skill: Subject) -> Iterator[Problem]:
    """A Python or shell script should not ask questions, as `input()` and `read -p` do, since an agent can't answer
    them. Reading piped data is fine, and so is a script that tests for a terminal or has a flag such as `--yes`.
    """
    from skillkit.lint.scripts import find_questions

    return find_questions(skill)


@rule("file-not-portable", RuleGroup.RESOURCES, Severity.ERROR)
def names_work_everywhere(skill: Subject) -> Iterator[Problem]:
    """File names must work on every system. Names that differ only in letter case are one file on macOS and Windows,
    and Windows forbids names such as `aux.md` and `a:b.md`.
    """
    seen: dict[str, str] = {}
    for path in (*sorted(skill.folders), *skill.tree):
        if problem := paths.find_windows_name_problem(path.rpartition("/")[2]):
            yield Problem(1, f"{path} breaks on Windows: its name {problem}", "rename it", path)
        twin = seen.setdefault(paths.fold_name(path), path)
        if twin != path:
            yield Problem(1, f"{path} and {twin} are the same name on macOS and Windows", "rename one", path)


@rule("file-not-storable", RuleGroup.RESOURCES, Severity.ERROR)
def files_can_be_stored(skill: Subject) -> Iterator[Problem]:
    """A symlink is packed as a copy, so it must lead to something inside the project. A name must be valid UTF-8,
    without backslashes or control characters."""
    for path, fault in skill.contents.faults.items():
        yield Problem(1, f"{path} {fault.reason}", f"{fault.remedy}, or name it in .skillignore", path)


@rule("lfs-pointer", RuleGroup.RESOURCES, Severity.ERROR)
def holds_no_lfs_pointer(skill: Subject) -> Iterator[Problem]:
    """A file must not be a Git LFS pointer, which is a short text that git leaves in place of a large file that wasn't
    downloaded.
    """
    for path, file in skill.tree.items():
        if is_lfs_pointer(file):
            yield Problem(1, f"{path} is a Git LFS pointer, not the file itself", "run `git lfs pull`", path)
