"""`skip` and `required`: doing without a declared skill."""

import json

import pytest

from tests.support.projects import Project
from tests.support.syncing import actions, declare, entry, synced
from tests.support.terminal import Terminal


def require(project, library, tmp_path, *, select, skip):
    """Put the project under standards that declare the whole library, and require a part of it."""
    standards = Project(tmp_path / "standards")
    skills = [entry(library), entry(library, select=select, required=True)]
    standards.write({"policy.yaml": json.dumps({"skills": skills})})
    standards.commit("v1.0.0")
    declare(project, standards=standards.url, skip=skip)


@pytest.mark.parametrize("word", ["review", "testing/review", "testing", "testing/"])
def test_a_skipped_skill_is_not_installed(project, library, word):
    declare(project, entry(library), skip=[word])

    assert synced(project)["warnings"] == []
    assert project.ids() == ["ui-flows/insets", "ui-flows/resize"]


def test_skipping_removes_an_unedited_skill_and_keeps_an_edited_one(project, library):
    declare(project, entry(library))
    project.run("sync")
    project.append("ui-flows/resize/SKILL.md", "Ask design first.\n")
    declare(project, entry(library), skip=["review", "resize"])

    document = synced(project)

    assert actions(document) == {"testing/review": "removed"}
    assert "ui-flows/resize is skipped, but was kept, since it has local edits" in document["warnings"][0]


def test_a_skill_stays_skipped_when_it_is_renamed(project, library):
    declare(project, entry(library), skip=["testing/review"])
    library.run("mv", "review", "quality/inspect")
    library.commit("v1.1.0")

    synced(project)

    assert project.ids() == ["ui-flows/insets", "ui-flows/resize"]


def test_a_rename_is_recorded_when_git_is_not_there_to_say_what_was_committed(project, library, monkeypatch):
    declare(project, entry(library.root), skip=["review"])
    monkeypatch.setenv("PATH", "")
    library.run("mv", "review", "quality/inspect")

    synced(project)

    assert project.ids() == ["ui-flows/insets", "ui-flows/resize"]


def test_a_required_skill_is_installed_and_its_skip_is_an_error(project, library, tmp_path):
    require(project, library, tmp_path, select=["testing"], skip=["review", "insets"])

    assert "testing/review can't be skipped, since it is required at" in synced(project, code=1)["error"]["message"]
    assert project.ids() == ["testing/review", "ui-flows/resize"]


def test_skipping_a_category_leaves_its_required_skills(project, library, tmp_path):
    require(project, library, tmp_path, select=["resize"], skip=["ui-flows"])

    assert "ui-flows/resize can't be skipped" in synced(project)["warnings"][0]
    assert project.ids() == ["testing/review", "ui-flows/resize"]


def test_a_skipped_skill_still_comes_if_another_requires_it(project, library):
    library.replace("ui-flows/resize/SKILL.md", "metadata:\n", "metadata:\n  requires-skills: review\n")
    library.commit("v1.1.0")
    declare(project, entry(library), skip=["review"])

    assert synced(project)["warnings"] == ["testing/review is skipped, but ui-flows/resize requires it"]
    assert "testing/review" in project.ids()


def test_a_word_that_skips_nothing_gets_a_warning(project, library):
    declare(project, entry(library), skip=["reveiw"])

    [warning] = synced(project)["warnings"]

    assert "did you mean review?" in warning


def test_saving_a_skipped_skill_says_that_sync_will_remove_it(project, library):
    declare(project, skip=["review"])

    said = project.run("install", library.url, "-s", "review", "--save").stderr

    assert "take it out of `skip`" in said
    assert "keeps it up to date" not in said
    assert "keeps it up to date" in project.run("install", library.url, "-s", "resize", "--save").stderr


def test_remove_suggests_skip_only_where_that_works(project, library, tmp_path):
    require(project, library, tmp_path, select=["review"], skip=[])
    project.run("sync")

    optional, required = project.run("remove", "resize").stderr, project.run("remove", "review").stderr

    assert "will install it again; to do without it, add resize to `skip` in skillkit.yaml" in optional
    assert "is required at" in required
    assert "to `skip`" not in required


@pytest.mark.needs_pty
def test_remove_offers_to_skip_on_a_terminal(project, library):
    project.write({"skillkit.yaml": f"# Ours.\nskills:\n  - {library.url}\n"})
    project.run("sync")

    terminal = Terminal(project, "remove", "ui-flows")
    terminal.answer("Add insets", "y\n")

    assert terminal.finish() == 0
    assert (project.root / "skillkit.yaml").read_text().startswith("# Ours.\n")
    assert actions(synced(project)) == {}
    assert project.ids() == ["testing/review"]


def test_the_fleet_shows_what_a_project_skips(project, library):
    declare(project, entry(library), generate=[{"id": "notes", "template": "minimal"}], skip=["review", "notes"])
    project.run("sync")
    project.commit()

    [row] = project.json("fleet", "status", project.root, "--check")["projects"]

    assert row["skipped"] == ["notes", "testing/review"]
