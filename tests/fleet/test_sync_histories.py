"""`fleet sync` keeps its promises whatever people do with git. `SKILLKIT_HISTORIES=20` tries 20 longer histories."""

import os

import pytest

from tests.support.histories import History

pytestmark = pytest.mark.needs_git

MORE = int(os.environ.get("SKILLKIT_HISTORIES", "0"))


@pytest.mark.parametrize("seed", range(MORE) if MORE else [2])
def test_a_random_history_breaks_no_promise(tmp_path, monkeypatch, seed):
    history = History(tmp_path, seed, monkeypatch)
    try:
        for _ in range(50 if MORE else 12):
            history.step()
    finally:
        print("\n".join(history.story))
