"""What Windows refuses to rename or delete: files that are open, and files that are read-only."""

import os
import stat

import pytest

from skillkit.base import disk
from tests.support.windows import in_use_error

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture
def behind(project, upstream):
    project.run("install", upstream.root)
    upstream.replace(SKILL, "600dp", "840dp")
    return project


def keep_in_use(folder, monkeypatch, *, tries):
    rename, left = os.rename, iter(range(tries, 0, -1))

    def refusing(source, destination):
        if os.path.normpath(source) == str(folder) and next(left, 0):
            raise in_use_error(source)
        rename(source, destination)

    monkeypatch.setattr(disk, "exchange", lambda first, second: False)
    monkeypatch.setattr(os, "rename", refusing)


def test_a_virus_scanner_is_waited_for(behind, monkeypatch):
    keep_in_use(behind.skills / "ui-flows/resize", monkeypatch, tries=2)

    behind.run("update")

    assert "840dp" in behind.read(SKILL)


def test_a_skill_that_stays_in_use_is_left_as_it_was(behind, monkeypatch):
    keep_in_use(behind.skills / "ui-flows/resize", monkeypatch, tries=100)
    before = behind.snapshot()

    assert "close any program" in behind.run("update", code=1).stderr
    assert behind.snapshot() == before


@pytest.mark.needs_windows
def test_a_lock_that_another_program_has_open_undoes_the_update(behind):
    before = behind.snapshot()

    with open(behind.root / "skillkit.lock", "rb"):
        assert "close any program" in behind.run("update", code=1).stderr

    assert behind.snapshot() == before
    behind.run("update")


def test_read_only_files_block_no_update_and_stay_read_only(behind):
    secret = behind.write({".agent/skills/ui-flows/resize/.env": "A=1"}) / ".agent/skills/ui-flows/resize/.env"
    for path in (secret, behind.skills / SKILL, behind.root / "skillkit.lock"):
        path.chmod(stat.S_IREAD)

    assert "warning" not in behind.run("update").stderr

    assert "840dp" in behind.read(SKILL)
    assert not secret.stat().st_mode & stat.S_IWRITE
