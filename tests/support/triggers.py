"""Trigger cases, and stand-ins for the agents that run them."""

import json
import shlex
import sys
from pathlib import Path

from tests.support.skills import write_files
from tests.support.system import IS_WINDOWS

PROGRAMS = {
    "claude-code": "claude",
    "codex": "codex",
    "copilot": "copilot",
    "gemini": "gemini",
    "opencode": "opencode",
}


def cases(should=(), should_not=()):
    """A skill's file of cases."""
    kinds = ((should, True), (should_not, False))
    entries = [{"query": query, "should_trigger": wanted} for queries, wanted in kinds for query in queries]
    return {"evals/eval_queries.json": json.dumps(entries, indent=2)}


def by_query(report, *keys):
    """Some values of each query in the JSON of `test`."""
    queries = (query for skill in report["skills"] for query in skill["queries"])
    return {query["query"]: tuple(query[key] for key in keys) for query in queries}


class StandIns:
    """Agent programs in `folder/bin`. They pick no skill until they are told to."""

    def __init__(self, folder):
        self.folder = folder
        self._script = {"queries": {}, "withheld": [], "sandbox": ""}
        for name in ("bin", "runs", "turns"):
            (folder / name).mkdir(parents=True)
        self.set()

    def install(self, *agents):
        for program in map(PROGRAMS.get, agents):
            command = [sys.executable, "-IS", str(Path(__file__).with_name("stand_in_agent.py")), str(self.folder)]
            if IS_WINDOWS:  # A shim, as npm makes them.
                words = " ".join(f'"{word}"' for word in command)
                write_files(self.folder, {f"bin/{program}.cmd": f"@{words} {program} %*\r\n"})
            else:
                write_files(self.folder, {f"bin/{program}": f'#!/bin/sh\nexec {shlex.join(command)} {program} "$@"\n'})

    def on(self, query, *steps, **step):
        """What the runs of a query do. Several steps take turns."""
        self.set(queries=self._script["queries"] | {query: steps or [step]})

    def set(self, **settings):
        self._script |= settings
        (self.folder / "script.json").write_text(json.dumps(self._script))

    @property
    def runs(self):
        return [json.loads(path.read_bytes()) for path in sorted((self.folder / "runs").iterdir())]
