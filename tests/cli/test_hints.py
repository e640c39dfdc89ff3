"""A command that skillkit suggests can be pasted as it is, and acts on the same skills as the run that printed it."""

import ast
import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

import skillkit
from skillkit import cli
from skillkit.base.hints import Command, Hint, render_hint
from tests.support.commands import all_commands
from tests.support.projects import SKILLKIT, Project

SOURCE = Path(skillkit.__file__).parent
# This text is read on a forge or in an editor, where the options of the run that wrote it would mean nothing.
READ_ELSEWHERE = {
    "lint/frontmatter_schema.py",
    "fleet/sync_text.py",
    "fleet/edits.py",
    "project/settings.py",
    "project/policy.py",
}


def walk_source():
    for path in sorted(SOURCE.rglob("*.py")):
        name = path.relative_to(SOURCE).as_posix()
        for node in ast.walk(ast.parse(path.read_bytes())):
            yield name, node


def parse_without_running(arguments, commands):
    """Parse a command's options and arguments, without checking their values."""
    name = max((name for name in commands if tuple(arguments[: len(name)]) == name), key=len)
    context = commands[name]
    values, extra, _ = context.command.make_parser(context).parse_args(arguments[len(name) :])
    assert not extra, f"unexpected {extra}"
    for parameter in context.command.params:
        if parameter.required and not isinstance(values.get(parameter.name), str | list | tuple):
            raise click.MissingParameter(param=parameter)


def test_every_suggested_command_parses():
    commands = {tuple(context.command_path.split()[1:]): context for context in all_commands()}
    parsed, failures = 0, []
    for path, node in walk_source():
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Command" and path != "base/hints.py":
            arguments = [each.value if isinstance(each, ast.Constant) else "VALUE" for each in node.args]
            if isinstance(node.args[-1], ast.Starred) and arguments[0] in ("release", "sync"):
                arguments.pop()  # These are options, and those commands take no plain word there.
            try:
                parse_without_running(arguments, commands)
                parsed += 1
            except (click.UsageError, AssertionError) as error:
                failures.append(f"{path}:{node.lineno}: {arguments}: {error}")
    assert not failures
    assert parsed > 100


def test_no_message_spells_a_command_as_text():
    nodes = list(walk_source())
    docstrings = {node.value for _, node in nodes if isinstance(node, ast.Expr)}
    spelt = [
        f"{path}:{node.lineno}"
        for path, node in nodes
        if isinstance(node, ast.Constant) and node not in docstrings and path not in READ_ELSEWHERE
        if "`skillkit " in str(node.value)
    ]
    assert not spelt


@pytest.mark.needs_posix
def test_a_hint_printed_under_another_directory_works_when_it_is_pasted(tmp_path, upstream, monkeypatch, capsys):
    project = Project(tmp_path / "Ann's app")
    project.run("install", upstream.url, "--all", "--save")
    upstream.add("testing/fuzz")
    upstream.commit()
    monkeypatch.chdir(tmp_path)

    assert cli.run(["-C", "Ann's app", "sync", "--check"]) == 1
    suggested = re.search("hint: run `skillkit (.*)`", capsys.readouterr().err)[1]
    subprocess.run(f"{shlex.join(SKILLKIT)} {suggested}", shell=True, check=True, capture_output=True)

    assert "testing/fuzz" in project.ids()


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
    "command",
    [Command("sync", "--help"), Command("cache", "prune"), Command("sync").aim_at_project(Path("pay").absolute())],
)
def test_a_command_that_has_a_project_or_needs_none_is_left_alone(command):
    hint = Hint("run ", command)
    assert render_hint(hint, ["-g"]) == hint


def test_a_command_stays_data_when_text_is_added_to_its_hint():
    hint = "first " + Hint("run ", Command("accept", "resize")) + ", and commit"
    assert render_hint(hint, ["-g"]) == "first run `skillkit -g accept resize`, and commit"


def test_install_without_a_source_names_the_options_that_need_one(project):
    error = project.json("install", "--offline", "-s", "resize", "--save", code=2)["error"]

    assert error["message"] == "--skill, --save can't be used without a SOURCE"
