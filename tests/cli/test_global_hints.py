"""A command that is suggested after one with -g has -g too, so that it acts on the same skills."""

import pytest

from skillkit.cli.console import Console


def test_notes_and_next_steps_keep_to_the_users_own_skills(project):
    assert "`skillkit -g new CATEGORY/NAME`" in project.run("-g", "list").text
    assert "`skillkit -g check resize`" in project.run("new", "resize", "-t", "minimal", "-y", "-g").text
    assert "`skillkit new CATEGORY/NAME`" in project.run("list").text


def test_an_errors_hint_has_it_as_text_and_as_json(project, upstream):
    project.run("-g", "install", upstream.url, "--all", "--save")
    upstream.add("testing/fuzz")
    upstream.commit()

    assert "hint: run `skillkit -g sync`" in project.run("-g", "sync", "--check", code=1).text
    assert project.json("-g", "sync", "--check", code=1)["error"]["hint"] == "run `skillkit -g sync`"


@pytest.mark.parametrize(
    "hint",
    [
        "run `skillkit -g link`",
        "run `skillkit link -g`",
        "run `skillkit test -C feature/pay resize`",
        "see `skillkit sync --help`",
        "run `skillkit fleet sync`",
        "edit `skillkit.yaml`",
    ],
)
def test_a_command_that_has_a_place_or_needs_none_is_left_alone(hint):
    assert Console(json=False, quiet=False, is_global=True).advice(hint) == hint
