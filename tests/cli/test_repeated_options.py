"""No command drops a repeated option in silence."""

from contextlib import suppress

import click
import pytest

from skillkit.base.errors import SkillkitError
from tests.support.commands import all_commands

SINGLE_OPTIONS = [
    (context.command, option)
    for context in all_commands()
    for option in context.command.params
    if isinstance(option, click.Option) and not option.multiple and (not option.is_flag or option.secondary_opts)
]


def test_every_option_that_takes_one_value_warns_of_two(capsys):
    assert len(SINGLE_OPTIONS) > 40
    for command, option in SINGLE_OPTIONS:
        first, last = option.opts[0], option.opts[-1]
        repeated = [first, option.secondary_opts[0]] if option.is_flag else [first, "1", last, "2"]

        with suppress(click.UsageError, SkillkitError):  # The values need not suit the option.
            command.make_context(command.name, list(repeated))

        assert "only the last one is used" in capsys.readouterr().err, (command.name, repeated)


def test_the_last_value_is_used_as_it_always_was(project):
    run = project.run("new", "x", "-t", "minimal", "-y", "-q", "-d", "First.", "-d", "Second.")

    assert "-d/--description takes one value" in run.stderr
    assert "Second." in project.read("x/SKILL.md")


def test_the_same_value_may_be_given_twice(project):
    project.run("new", "x", "-t", "minimal", "--template=minimal", "-y", "-y", "--data", "a=1", "--data", "a=1")
    project.run("split", "x", "--section", "Gone", "--section", "Gone", code=1)

    assert project.ids() == ["x"]


def test_two_answers_to_one_question_are_warned_of(project):
    assert "gives 'a' several values" in project.run("new", "x", "--data", "a=1", "--data", "a=2").stderr


@pytest.mark.parametrize(
    "arguments", [["-C", "pay", "list"], ["list", "-C", "pay"], ["-C", "pay", "list", "-C", "pay"]]
)
def test_a_second_directory_starts_from_the_first(project, arguments):
    project.write({"pay/.agent/skills/refund/SKILL.md": "---\nname: refund\ndescription: Refunds.\n---\n"})

    assert [skill["id"] for skill in project.json(*arguments)["skills"]] == ["refund"]
