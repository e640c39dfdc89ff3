"""Progress on a terminal. Nothing is drawn, and rich isn't imported, until a command has run for a second."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from skillkit.base.limits import format_size
from skillkit.base.progress import DISPLAY_THREAD, Unit
from skillkit.base.text import make_printable

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

_PATIENCE_SECONDS = 1.0
_FRAME_SECONDS = 0.1


class _Task:
    def __init__(self, label: str, total: int | None, unit: Unit) -> None:
        self.label = label
        self.total = total
        self.unit = unit
        self.done = 0
        self.is_announced = False

    def advance(self, amount: int) -> None:
        self.done += amount

    @property
    def is_countable(self) -> bool:
        """Whether the task gets a bar, which it does if it has a total or counts bytes.

        Any other task, such as a run of git, may be waiting at a password prompt that a bar would hide.
        """
        return self.total is not None or self.unit == "bytes"


class Display:
    """Draws the running tasks from a thread of its own, and keeps messages from mixing with the bars."""

    def __init__(self, tell: Callable[[str], None], is_visible: bool) -> None:
        self._tell = tell
        self._tasks: list[_Task] = []
        self._live: Live | None = None
        self._lock = threading.RLock()
        self._closed = threading.Event()
        if is_visible:
            threading.Thread(target=self._animate, name=DISPLAY_THREAD, daemon=True).start()
            if hasattr(os, "register_at_fork"):
                # A worker that was forked in the middle of a frame would inherit the locks that drawing holds.
                lock = self._lock
                os.register_at_fork(before=lock.acquire, after_in_parent=lock.release)

    @contextmanager
    def show_task(self, label: str, total: int | None, unit: Unit) -> Iterator[Callable[[int], None]]:
        task = _Task(make_printable(label), total, unit)
        with self._lock:
            self._tasks.append(task)
        try:
            yield task.advance
        finally:
            with self._lock:
                self._tasks.remove(task)
                if not self._tasks:
                    self._erase()

    @contextmanager
    def hide(self) -> Iterator[None]:
        with self._lock:
            self._erase()
            yield

    def show_notice(self, message: str) -> None:
        with self.hide():
            self._tell(message)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._erase()

    def _animate(self) -> None:
        time.sleep(_PATIENCE_SECONDS)
        while not self._closed.wait(_FRAME_SECONDS):
            with self._lock:
                for task in self._tasks:
                    if not task.is_countable and not task.is_announced:
                        task.is_announced = True
                        self.show_notice(f"{task.label[0].lower()}{task.label[1:]} ...")
                if self._tasks and all(task.is_countable for task in self._tasks) and not self._closed.is_set():
                    self._draw()

    def _draw(self) -> None:
        from rich.console import Console
        from rich.live import Live

        if self._live is None:
            console = Console(stderr=True)
            self._live = Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._live.start()
        self._live.update(self._make_bars(), refresh=True)

    def _make_bars(self) -> "Table":
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        table = Table.grid(padding=(0, 1))
        for task in self._tasks:
            amounts = [amount for amount in (task.done, task.total) if amount is not None]
            counted = " of ".join(map(format_size if task.unit == "bytes" else "{:,}".format, amounts))
            table.add_row(Text(task.label), ProgressBar(task.total, task.done, width=30), counted)
        return table

    def _erase(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None
