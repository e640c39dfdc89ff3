"""Printing results on stdout and messages on stderr. Neither ever carries a skill's control characters."""

import io
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TextIO

import click

from skillkit.base import progress
from skillkit.base.credentials import redact
from skillkit.base.errors import SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Hint, render_hint
from skillkit.base.streams import is_terminal
from skillkit.base.text import make_printable
from skillkit.cli.columns import measure_width
from skillkit.cli.watcher import Display

if TYPE_CHECKING:
    from skillkit.base.diff import DiffLine

DRY_RUN_NOTE = "this was a dry run, and nothing was written"

_STYLES: dict[str, dict[str, Any]] = {
    "good": {"fg": "green"},
    "warn": {"fg": "yellow"},
    "bad": {"fg": "red"},
    "note": {"fg": "cyan"},
    "bold": {"bold": True},
    "dim": {"dim": True},
}
_DIFF_STYLES = {"file": "bold", "hunk": "note", "added": "good", "removed": "bad", "marker": "warn"}
_ASCII = str.maketrans({"├": "|", "└": "`", "│": "|", "─": "-", "█": "#", "░": "."})
_WIDTH_OF_A_PIPE = 1_000_000


@frozen
class Styled:
    text: str
    style: str


Part = str | Styled


def strip_styles(part: Part) -> str:
    return part if isinstance(part, str) else part.text


def error_to_json(error: SkillkitError) -> dict[str, str]:
    # Keep the `Hint` itself unless it has credentials, since `emit` can't add -C and -g to a plain string's commands.
    hint = error.hint if redact(error.hint) == error.hint else redact(error.hint)
    return {"code": error.code, "message": redact(error.message), "hint": hint}


class Console:
    def __init__(self, *, json: bool, quiet: bool, project_options: Sequence[str] = ()) -> None:
        """Set up the output. `project_options` are this run's -C and -g, which are added to suggested commands."""
        self.json = json
        self.quiet = quiet
        self._project_options = project_options
        self.can_ask = not json and is_terminal(sys.stdin) and is_terminal(sys.stderr)
        self._display: Display | None = None
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
                stream.reconfigure(errors="backslashreplace")

    @property
    def width(self) -> int:
        """The column at which long text is cut. Text that goes into a pipe is never cut."""
        if not is_terminal(sys.stdout):
            return _WIDTH_OF_A_PIPE
        return os.get_terminal_size(sys.stdout.fileno()).columns or 80

    def render(self, text: str) -> str:
        """Return the text with this run's -C and -g in each command that it suggests."""
        return render_hint(text, self._project_options)

    def print_result(self, *parts: Part) -> None:
        """Print a line of the output that the user asked for. `-q` keeps it, and `--json` drops it."""
        if not self.json:
            self._write(sys.stdout, parts)

    def print_done(self, *parts: Part) -> None:
        """Print a line about what the command did. Both `-q` and `--json` drop it."""
        if not self.quiet:
            self.print_result(*parts)

    def tell(self, *parts: Part, always: bool = False) -> None:
        """Print a message on stderr. `-q` drops it, unless `always` is set."""
        if always or not self.quiet:
            sys.stdout.flush()
            self._write(sys.stderr, parts)

    def print_note(self, message: str) -> None:
        if not self.json:
            self.tell(Styled("note: ", "note"), redact(self.render(message)))

    def warn(self, message: str) -> None:
        self.tell(Styled("warning: ", "warn"), redact(self.render(message)))

    def print_error(self, *errors: SkillkitError) -> None:
        """Print one or more errors, and below them the hint that they share."""
        for error in errors:
            self.tell(Styled("error: ", "bad"), redact(self.render(error.message)).replace("\n", "\\n"), always=True)
        self.tell(Styled("hint: ", "note"), redact(self.render(errors[0].hint)), always=True)

    def emit(self, document: Mapping[str, Any]) -> None:
        """Print the command's one JSON object, if --json was given. It is ASCII, so any console can take it."""
        if self.json:
            document = self._render_json(document) if self._project_options else document
            sys.stdout.write(json.dumps(document, indent=2 if is_terminal(sys.stdout) else None) + "\n")

    def print_table(self, rows: Sequence[Sequence[Part]], *, right: Sequence[int] = ()) -> None:
        """Print rows with each column padded to its widest cell. The columns numbered in `right` are right-aligned."""
        widths = [max(measure_width(strip_styles(cell)) for cell in column) for column in zip(*rows, strict=True)]
        for row in rows:
            parts: list[Part] = []
            for number, (cell, width) in enumerate(zip(row, widths, strict=True)):
                padding = " " * (width - measure_width(strip_styles(cell)))
                parts += (padding, cell, "  ") if number in right else (cell, padding, "  ")
            while parts and not strip_styles(parts[-1]).strip():
                parts.pop()
            self.print_result(*parts)

    def print_diff(self, lines: Iterable["DiffLine"], *, to_stderr: bool = False) -> None:
        """Print the lines of a diff or a conflict, each in the colour of its kind."""
        for line in lines:
            part = Styled(line.text, _DIFF_STYLES.get(line.kind, ""))
            if to_stderr:
                self.tell(part, always=True)
            else:
                self.print_result(part)

    def adapt_drawing(self, drawing: str) -> str:
        """Return a drawing's lines and bars, in ASCII if the console can't show Unicode."""
        is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
        return drawing if is_unicode else drawing.translate(_ASCII)

    def confirm(self, question: str) -> bool:
        return click.confirm(make_printable(question), default=False, err=True)

    def watch(self) -> None:
        is_visible = is_terminal(sys.stderr) and not self.quiet and os.environ.get("TERM") != "dumb"
        self._display = Display(
            lambda message: self.tell(Styled("note: ", "note"), redact(self.render(message))), is_visible
        )
        progress.watcher.set(self._display)

    def without_progress(self) -> AbstractContextManager[None]:
        """Hide the progress bars for a while, so that a printed line doesn't start where a bar ends."""
        return self._display.hide() if self._display else nullcontext()

    def stop_watching(self) -> None:
        progress.watcher.set(None)
        if self._display:
            self._display.close()

    def _render_json(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: self._render_json(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._render_json(each) for each in value]
        return redact(self.render(value)) if isinstance(value, Hint) else value

    def _write(self, stream: TextIO, parts: Sequence[Part]) -> None:
        parts = [
            Styled(self.render(part.text), part.style) if isinstance(part, Styled) else self.render(part)
            for part in parts
        ]
        if is_terminal(stream) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
            click.echo("".join(map(_colour_part, parts)), stream)
        else:
            stream.write(make_printable("".join(map(strip_styles, parts))) + "\n")


def _colour_part(part: Part) -> str:
    text = make_printable(strip_styles(part))
    return click.style(text, **_STYLES[part.style]) if isinstance(part, Styled) and part.style else text
