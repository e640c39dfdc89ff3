"""Redirected output, and wildcards that no shell has expanded."""

import os
import subprocess

import pytest

from tests.support.skills import write_skill


def test_output_to_the_null_device_is_no_failure(project):
    project.add("x")

    assert project.spawn("list", stdout=subprocess.DEVNULL).wait() == 0


def test_input_from_the_null_device_is_nobody_to_ask(project):
    project.add("x")

    process = project.spawn("remove", "x", stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    assert (process.communicate()[0].split()[0], process.returncode) == ("refused", 1)


def test_piped_output_is_utf_8_with_lf(project):
    project.add("x", description="Use when żółw or 龜 matters.")

    output, _ = project.spawn("list", encoding=None).communicate()

    assert "żółw or 龜".encode() in output
    assert b"\r" not in output


def test_a_wildcard_in_a_source_is_expanded(project, author):
    author.add("x")
    author.run("pack")
    pattern = os.path.join("..", "author", "dist", "*.skill")

    project.run("show", pattern)
    project.run("install", pattern)

    assert project.ids() == ["x"]


def test_a_source_that_matches_several_files_is_not_guessed_at(project):
    project.write({"dist/a.skill": "", "dist/b.skill": ""})

    assert "b.skill" in project.run("install", "dist/?.skill", code=2).stderr


@pytest.mark.parametrize("folder", ["skills", "[old]"])
def test_check_takes_every_match(project, folder):
    for name in ("a1", "a2", "b"):
        write_skill(project.root / folder / name)

    assert project.json("check", f"{folder}/a*")["checked"] == 2
