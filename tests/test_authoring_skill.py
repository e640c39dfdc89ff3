"""The built-in skill teaches agents commands that exist."""

import re
from itertools import takewhile

import pytest

# People run these once, by hand, or the hint of another command names them.
NOT_TAUGHT = {"accept", "cache", "completion", "init", "link", "outdated", "publish", "schema", "search", "status"}


@pytest.fixture
def examples(project):
    """The words of each command in the skill."""
    project.run("install", "skillkit-authoring")
    return [line.split() for line in re.findall(r"`skillkit ([^`]+)`", project.read("skillkit-authoring/SKILL.md"))]


def test_each_command_and_option_that_it_teaches_exists(project, examples):
    for words in examples:
        command = takewhile(lambda word: word.isalpha() and word.islower(), words)
        options = set(re.findall(r"(?<=\s)--?[\w-]+", project.run(*command, "--help").stdout))

        assert {word for word in words if word.startswith("-")} <= options, words


def test_it_teaches_every_command_that_an_agent_needs(project, examples):
    commands = set(re.findall(r"(?m)^  ([a-z]+)  ", project.run("--help").stdout))

    assert commands - {words[0] for words in examples} == NOT_TAUGHT
