"""A word that is suggested for a misspelt skill works, and `remove` takes a category."""

import re

import pytest


@pytest.fixture
def mixed(project, upstream):
    """Two installed skills and one of the project's own in `ui-flows`, and two more of its own that share a name."""
    upstream.add("ui-flows/rotate")
    project.run("install", upstream.root, "--all")
    for skill_id in ("ui-flows/mine", "alpha/review", "beta/review"):
        project.add(skill_id)
    return project


@pytest.mark.parametrize("word", ["ui-flows", "ui-flows/", ".agent/skills/ui-flows"])
def test_a_category_can_be_removed(mixed, word):
    actions = {skill["id"]: skill["action"] for skill in mixed.json("remove", word, code=1)["skills"]}
    assert actions == {"ui-flows/mine": "refused", "ui-flows/resize": "removed", "ui-flows/rotate": "removed"}

    mixed.run("remove", word, "--force")

    assert (mixed.ids(), mixed.lock) == (["alpha/review", "beta/review"], {})


@pytest.mark.parametrize("word", [".", ".agent", ".agent/skills", "/"])
def test_a_folder_above_the_categories_removes_nothing(mixed, word):
    before = mixed.snapshot()

    mixed.run("remove", word, "--force", code=1)

    assert mixed.snapshot() == before


COMMANDS = ["remove --dry-run", "accept", "diff", "show", "check", "split --section Steps", "status", "outdated"]


@pytest.mark.parametrize("command", [*COMMANDS, "update --dry-run", "contribute --dry-run", "pack", "list", "audit"])
def test_every_suggested_word_is_accepted(mixed, command):
    suggestions = set()
    for typo in ("ui-flow/", "ui-flos", "resze", "reviw", "mnie", "alpa"):
        hint = mixed.json(*command.split(), typo, code=None).get("error", {}).get("hint", "")
        suggestions.update(re.findall(r"did you mean (.*)\?", hint))

    assert suggestions
    for word in sorted(suggestions):
        error = mixed.json(*command.split(), word, code=None).get("error", {})
        assert error.get("code") not in ("unknown-skill", "ambiguous", "not-installed"), word


def test_a_command_that_needs_one_skill_lists_those_in_a_category(mixed):
    error = mixed.json("split", "alpha/", "--section", "Steps", code=1)["error"]

    assert ("is a category" in error["message"], error["hint"]) == (True, "choose from alpha/review")


def test_a_command_about_installed_skills_does_not_deny_that_the_projects_own_exist(project):
    project.add("alpha/review")

    assert "no skill in alpha was installed" in project.run("update", "alpha", code=1).stderr
    assert "has no skills" not in project.run("update", "other", code=1).stderr
