"""An empty argument usually comes from a shell variable that isn't set, and must not stand for the current folder."""

import shlex

import pytest


@pytest.mark.parametrize(
    "line",
    [
        "accept ''",
        "accept resize ''",
        "check ''",
        "contribute ''",
        "export out ''",
        "fleet sync . --trust-folder ''",
        "pack ''",
        "pack --output ''",
        "publish ''",
        "publish site --sign ''",
        "remove '' --force",
        "template new ''",
        "update ''",
    ],
)
def test_an_empty_path_or_skill_is_a_usage_error(project, upstream, line):
    project.run("install", upstream.url, "--all")
    project.append("ui-flows/resize/SKILL.md", "Ask design first.\n")
    project.add("own")
    before = project.snapshot()

    error = project.json(*shlex.split(line), code=2)["error"]

    assert error["message"] == "a path or a skill was given as an empty string"
    assert project.snapshot() == before


def test_an_empty_option_still_counts_as_left_out(project):
    project.run("-C", "", "new", "resize", "--template", "")

    assert project.ids() == ["resize"]


def test_an_empty_path_does_not_limit_a_list(project):
    project.add("own")

    assert [skill["id"] for skill in project.json("list", "")["skills"]] == ["own"]
