"""The line that a command prints for a skill says what became of the skill, in the order of a sentence."""

import shutil

import pytest

from skillkit.cli.report import phrase_action
from skillkit.transaction.plan import Action

pytestmark = pytest.mark.needs_git

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture
def outdated(project, upstream):
    """A project that has v1.0.0 of a skill whose source is at v1.1.0."""
    project.run("install", upstream.url, "--version", "^1")
    upstream.release(SKILL, "600dp", "840dp", "v1.1.0")
    return project


def test_a_dry_run_says_what_it_would_do(outdated):
    assert outdated.run("sync", "--dry-run").stdout.startswith("would update ui-flows/resize v1.1.0 (was v1.0.0)\n")
    assert "would remove ui-flows/resize\n" in outdated.run("undo", "--dry-run").stdout


def test_a_tag_is_called_a_tag_when_a_skill_arrives(project, upstream):
    assert "would install ui-flows/resize 1.0 in " in project.run("install", upstream.url, "--dry-run").stdout
    install = ("install", upstream.url, "--version", "^1")
    assert project.json(*install, "--dry-run")["skills"][0]["version"] == "v1.0.0"

    assert project.run(*install).stdout.startswith("installed ui-flows/resize at tag v1.0.0 in ")

    shutil.rmtree(project.root / ".agent/skills")
    assert project.run("install").stdout.startswith("restored ui-flows/resize at tag v1.0.0 in ")


def test_no_change_is_reported_as_done_in_a_dry_run():
    without_would = {action for action in Action if not phrase_action(action, dry_run=True).startswith("would ")}

    assert without_would == {Action.UNCHANGED, Action.BEHIND, Action.CONFLICT}


@pytest.mark.parametrize("command", [["update"], ["sync"], ["sync", "--check"], ["sync", "--dry-run"]], ids=" ".join)
def test_a_skill_that_a_conflict_left_untouched_is_not_shown_at_the_new_version(outdated, command):
    outdated.replace(SKILL, "600dp", "720dp")

    said = outdated.run(*command, code=1).stdout

    assert said == "conflict in ui-flows/resize (v1.1.0 can't be merged, so the skill stays as it is)\n"


def test_a_skill_that_got_conflict_markers_is_shown_at_the_new_version(outdated):
    outdated.replace(SKILL, "600dp", "720dp")

    said = outdated.run("sync", "--conflict", "markers", code=1).stdout

    assert said.startswith("conflict in ui-flows/resize v1.1.0 (was v1.0.0")


def test_a_skill_that_is_behind_is_not_shown_at_the_new_version(outdated):
    assert outdated.run("sync", "--check", code=1).stdout == "behind ui-flows/resize (should be at v1.1.0)\n"


def test_a_skill_that_is_to_be_removed_is_given_no_version_to_be_at(project, upstream):
    project.run("install", upstream.url, "--version", "^1", "--save")
    project.write({"skillkit.yaml": (project.root / "skillkit.yaml").read_text("utf-8") + "skip: [resize]\n"})

    assert project.run("sync", "--check", code=1).stdout == "behind ui-flows/resize (skipped)\n"


def test_errors_with_the_same_hint_share_it(upstream):
    upstream.add("review")
    upstream.commit("v1.1.0")
    upstream.append(SKILL, "More.\n")
    upstream.append("review/SKILL.md", "More.\n")

    said = upstream.run("release", "--check", code=1).stderr

    assert [line.partition(":")[0] for line in said.splitlines()] == ["error", "error", "hint"]


def test_fleet_sync_says_what_it_would_do_and_what_it_did(outdated):
    outdated.commit()

    planned, done = outdated.run("fleet", "sync", "--dry-run").stdout, outdated.run("fleet", "sync").stdout

    assert planned.startswith("would make a commit for .\n  would update ui-flows/resize to v1.1.0")
    assert done.startswith("made a commit for .\n  updated ui-flows/resize to v1.1.0")
