"""Where git ignores exec bits, so does skillkit."""

import os
import shutil

import pytest

from tests.support.projects import git

SKILL = "ui-flows/resize/SKILL.md"


def open_up(project):
    for path in project.root.glob(".agent*/**/*"):
        path.chmod(0o777)


@pytest.fixture
def all_777(project, upstream):
    upstream.add("other")
    project.run("install", upstream.root, "--all")
    project.run("link", "--copy", "-a", "gemini")
    git(project.root, "config", "core.filemode", "false")
    open_up(project)
    return project


@pytest.mark.needs_posix_modes
def test_every_file_777_is_clean_only_where_git_ignores_modes(all_777):
    all_777.run("status", "--check")
    assert (all_777.run("diff").stdout, all_777.json("accept", "resize")["skills"][0]["action"]) == ("", "unchanged")

    git(all_777.root, "config", "core.filemode", "true")

    assert set(all_777.states().values()) == {"modified"}


@pytest.mark.needs_posix_modes
def test_the_bits_are_no_edits_to_accept_or_to_merge(all_777, upstream):
    all_777.write({".agent/skills/ui-flows/resize/notes.md": "Mine"})
    open_up(all_777)
    all_777.run("accept", "resize")
    accepted = all_777.lock["ui-flows/resize"]["accepted"]
    assert {path for path, file in accepted.items() if file["mode"] == "755"} == {"scripts/measure.sh"}
    upstream.replace("other/SKILL.md", "600dp", "840dp")
    (upstream.skills / "ui-flows/resize/scripts/measure.sh").rename(upstream.skills / "ui-flows/resize/measure.sh")

    assert [skill["action"] for skill in all_777.json("update")["skills"]] == ["updated", "merged"]

    open_up(all_777)
    all_777.run("status", "--check")


@pytest.mark.needs_posix_modes
def test_git_is_asked_once_and_only_when_a_mode_differs(project, upstream, tmp_path):
    upstream.add("other")
    project.run("install", upstream.root, "--all")
    log = tmp_path / "git.log"
    project.write({"bin/git": f'#!/bin/sh\necho asked >> {log}\nexec {shutil.which("git")} "$@"\n'})
    environment = os.environ | {"PATH": f"{project.root}/bin:{os.environ['PATH']}"}

    project.spawn("status", env=environment).communicate()
    assert not log.exists()
    open_up(project)
    project.spawn("status", env=environment).communicate()

    assert log.read_text() == "asked\n"


@pytest.mark.needs_posix_modes
def test_check_does_not_take_the_bits_for_edits(project, upstream):
    upstream.replace(SKILL, '"1.0"', "1.10")
    project.run("install", upstream.root)
    git(project.root, "config", "core.filemode", "false")
    open_up(project)

    assert project.json("check", "--strict", "--fix")["fixed"] == []
    project.run("status", "--check")
