"""Running an outside scanner on a copy of a skill. Only the user can name a scanner; a project's files can't."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from skillkit.base import disk, limits
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.findings import Finding, Severity
from skillkit.base.programs import find_program
from skillkit.base.progress import show_task
from skillkit.base.text import collapse_to_line
from skillkit.base.tree import Tree
from skillkit.formats.sarif import InvalidSarifError, SarifResult, read_results
from skillkit.lint.secrets import mask_secrets
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
from skillkit.sources.transport import read_timeout

_FOLDER = "{dir}"
_REPORT = "{sarif}"
_TIMEOUT_VARIABLE = "SKILLKIT_SCANNER_TIMEOUT"
_DEFAULT_TIMEOUT = 300
_REPORT_BYTES = 64 * limits.MIB
_MESSAGE_CHARS = 300
_EXAMPLE = "--scanner 'skill-scanner scan --format sarif'"


class Scanner:
    """An outside program that reports on a skill in SARIF.

    `command` is split into words and run without a shell. Raises `UsageError` if there is no such program.
    """

    def __init__(self, command: str) -> None:
        program, *arguments = _split_command(command)
        found = find_program(os.path.expanduser(program))
        if found is None:
            message = f"the scanner {program} was not found, or is not executable"
            raise UsageError(message, "put it on your PATH or give its whole path, and check its permissions")
        self._name = os.path.basename(program)
        self._words = [str(found), *map(_make_file_absolute, arguments)]
        if not any(_FOLDER in word for word in arguments):
            self._words.append(_FOLDER)
        self._timeout = read_timeout(_TIMEOUT_VARIABLE, _DEFAULT_TIMEOUT)
        # Results are kept, since a plan is made again after the user has answered questions.
        self._results: dict[tuple[str, str], list[SarifResult]] = {}

    def scan(self, skill_id: str, shown: str, tree: Tree) -> list[Finding]:
        """Return the scanner's findings for one skill. Raises `SkillkitError` if its report is not complete."""
        key = (skill_id, tree.digest)
        if key not in self._results:
            with show_task(f"Scanning {skill_id}"), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as stage:
                self._results[key] = self._scan(Path(stage), skill_id, tree)
        found = (
            _make_finding(result, skill_id, shown, tree) for result in self._results[key] if result.level != "none"
        )
        return list(dict.fromkeys(found))

    def _scan(self, stage: Path, skill_id: str, tree: Tree) -> list[SarifResult]:
        copy, empty, report = stage / "skills" / ids.extract_name(skill_id), stage / "run", stage / "report.sarif"
        copy.parent.mkdir()
        empty.mkdir()
        disk.write_tree(copy, tree)
        words = [word.replace(_FOLDER, str(copy)).replace(_REPORT, str(report)) for word in self._words]
        stdout = stage / "stdout" if any(_REPORT in word for word in self._words) else report
        try:
            # It starts in an empty folder, so neither the skill nor the project can supply its settings or modules.
            status = _run(words, empty, stdout, stage / "stderr", self._timeout)
        except subprocess.TimeoutExpired:
            reason = f"was stopped after {self._timeout:g} seconds"
            raise self._make_error(skill_id, reason, f"raise {_TIMEOUT_VARIABLE}") from None
        except OSError as error:
            raise self._make_error(skill_id, f"could not start: {error.strerror}", "check that it runs") from None
        try:
            return _read_report(report, status)
        except InvalidSarifError as error:
            reason = _shorten(f"{_describe_exit(status)} and {error}" if status else str(error))
            hint = f"check that the scanner runs, and writes SARIF to stdout or to {_REPORT}, as with {_EXAMPLE}"
            raise self._make_error(skill_id, reason + _quote_last_error(stage / "stderr"), hint) from None

    def _make_error(self, skill_id: str, reason: str, hint: str) -> SkillkitError:
        return SkillkitError(f"{skill_id} was not scanned: {self._name} {reason}", hint, code=ErrorCode.SCANNER)


def _split_command(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""  # A backslash separates folders there.
    try:
        words = list(lexer)
    except ValueError:
        raise UsageError("the scanner's command has an unclosed quote", f"write it like {_EXAMPLE}") from None
    if not words:
        raise UsageError("the scanner's command is empty", f"write it like {_EXAMPLE}")
    return words


def _make_file_absolute(word: str) -> str:
    """Return the argument as an absolute path if it names a file, since the scanner starts in another folder."""
    path = os.path.expanduser(word)
    return os.path.abspath(path) if ("." in word or os.path.dirname(word)) and os.path.isfile(path) else word


def _run(words: list[str], folder: Path, stdout: Path, stderr: Path, timeout: float) -> int:
    with (
        stdout.open("wb") as out,
        stderr.open("wb") as err,
        subprocess.Popen(
            words, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
        ) as process,
    ):
        try:
            return process.wait(timeout)
        except BaseException:
            from skillkit.base.process_tree import stop_with_children

            stop_with_children(process)
            raise


def _read_report(report: Path, status: int) -> list[SarifResult]:
    if report.is_file() and report.stat().st_size > _REPORT_BYTES:
        raise InvalidSarifError(f"wrote a report of more than {limits.format_size(_REPORT_BYTES)}")
    results = read_results(report.read_bytes() if report.is_file() else b"")
    # Many scanners exit with 1 when they find anything. Another status may mean that the report is only partial.
    is_explained = (status == 1 and results) or any(result.level == "error" for result in results)
    if status and not is_explained:
        raise InvalidSarifError("reported no finding that explains that exit code")
    return results


def _describe_exit(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"exited with {status}"


def _quote_last_error(stderr: Path) -> str:
    """Return the last line that the scanner wrote to stderr, in brackets, to add to a message."""
    with stderr.open("rb") as stream:
        stream.seek(max(stderr.stat().st_size - 4 * limits.KIB, 0))
        lines = stream.read().decode(errors="replace").strip().splitlines()
    return f" ({_shorten(lines[-1])})" if lines else ""


def _shorten(text: str) -> str:
    """Return text from the scanner as one short line, with any secrets masked."""
    return collapse_to_line(mask_secrets(text[: 10 * _MESSAGE_CHARS]), _MESSAGE_CHARS)


def _make_finding(result: SarifResult, skill_id: str, shown: str, tree: Tree) -> Finding:
    is_error = result.level == "error"
    return Finding(
        rule=collapse_to_line(f"{result.tool}:{result.rule}", 80),
        severity=Severity.ERROR if is_error else Severity.WARNING,
        path=f"{shown}/{_match_reported_path(tree, result.path, ids.extract_name(skill_id))}".removeprefix("./"),
        line=result.line,
        message=_shorten(result.message),
        hint=f"read that line in the version that was scanned; the scanner's level for it is {result.level}",
        skill=skill_id,
    )


def _match_reported_path(tree: Tree, reported: str, name: str) -> str:
    """Return the skill's file that a path in a scanner's report refers to, or else SKILL.md.

    The reported path may be relative to any folder, so this takes its longest ending that is one of the skill's files.
    """
    parts = (reported.partition(f"/skills/{name}/")[2] or reported).split("/")[-limits.FOLDER_DEPTH - 1 :]
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((ending for ending in endings if ending in tree), SKILL_MD)
