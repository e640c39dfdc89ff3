"""General advice is given once in each project, and numbers come with their units."""

import re

LINK = "`skillkit link`"


def test_the_advice_to_link_is_given_once_in_each_project(project, author, upstream):
    upstream.add("other")

    assert LINK in project.run("install", upstream.root, "-s", "resize").stderr
    assert LINK not in project.run("install", upstream.root, "-s", "other").stderr
    assert LINK in author.run("install", upstream.root, "--all").stderr


def test_the_advice_to_link_has_a_command_that_serves_claude_code(project):
    assert "`skillkit link -a claude-code`" in project.run("new", "resize", "-y").stderr


def test_advice_that_was_not_printed_is_still_due(project, upstream):
    upstream.add("quiet")
    upstream.add("json")
    project.run("install", upstream.root, "-s", "quiet", "--quiet")
    project.json("install", upstream.root, "-s", "json")
    project.run("install", upstream.root, "-s", "resize", "--dry-run")

    assert LINK in project.run("install", upstream.root, "-s", "resize").stderr


def test_the_advice_on_uploads_is_given_once(project):
    project.add("one")
    project.add("two")

    assert "--each" in project.run("pack").stderr
    assert "--each" not in project.run("pack").stderr


def test_an_agent_that_ignores_symlinks_is_named_only_when_it_is_chosen(project):
    project.add("one")

    assert "follow symlinks" in project.run("link", "-a", "antigravity").stderr
    assert "follow symlinks" not in project.run("link", "-a", "claude-code").stderr


def test_list_gives_each_size_with_its_unit(project):
    project.add("one", {"references/a.md": "x" * 4000})

    _, skill, total, tokens, *_ = project.run("list").stdout.splitlines()

    assert skill.count(" chars") == 3
    assert total.endswith("4,000 chars")
    assert tokens.endswith("~1,000 tokens")


def test_new_names_the_agents_in_which_a_skill_is_called_by_name(project):
    assert "@resize in Android Studio, /resize in Claude Code" in project.run("new", "ui/resize", "-y").stderr


def test_help_gives_a_numbers_range_in_words(project):
    for command in (["test"], ["eval"], ["search"], ["fleet", "sync"]):
        assert not re.search("x[<>]=", project.run(*command, "--help").stdout)
    assert "[default: 0.5; above 0, at most 1]" in " ".join(project.run("test", "--help").stdout.split())


def test_status_lines_up_the_sources(project, upstream):
    upstream.add("a")
    project.run("install", upstream.root, "--all")

    first, second = project.run("status").stdout.splitlines()

    assert first.index(" from ") == second.index(" from ")
