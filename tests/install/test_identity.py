"""A skill is its source and its folder there. A namesake is never an update."""

import json
import shutil

import pytest

from tests.support.archives import zip_bytes
from tests.support.projects import Upstream
from tests.support.skills import skill_md, write_skill

WEB, DB = "plugins/web/skills/review", "plugins/db/skills/review"


@pytest.fixture
def plugins(tmp_path):
    """Two different skills that both have the id `review`."""
    repository = Upstream(tmp_path / "plugins")
    write_skill(repository.root / WEB, body="Review the pages.\n")
    write_skill(repository.root / DB, body="Review the queries.\n")
    repository.commit()
    return repository


@pytest.fixture(params=["git", "folder"])
def source(request, plugins):
    return plugins.url if request.param == "git" else plugins.root


def move(repository, old, new, body):
    shutil.rmtree(repository.root / old)
    write_skill(repository.root / new, body=body)
    repository.commit()


def forget_folders(project):
    """Make the lock one that was written before it recorded folders."""
    path = project.root / "skillkit.lock"
    lock = json.loads(path.read_text())
    for entry in lock["skills"].values():
        del entry["upstream-folder"]
        entry.pop("namesakes", None)
    path.write_text(json.dumps(lock))


def test_a_namesake_from_the_same_source_is_refused_and_both_can_be_kept(project, plugins, source):
    project.run("install", source, "-s", WEB)

    assert "--as review-2" in project.run("install", source, "-s", DB, code=1).stderr
    project.run("install", source, "-s", DB, "--as", "review-2")
    write_skill(plugins.root / WEB, body="Newer pages.\n")
    write_skill(plugins.root / DB, body="Newer queries.\n")
    plugins.commit()
    project.run("update")

    assert project.read("review/SKILL.md").endswith("Newer pages.\n")
    assert project.read("review-2/SKILL.md").endswith("Newer queries.\n")


@pytest.mark.parametrize("inside", [True, False], ids=["in the project", "in no repository"])
def test_a_namesake_from_a_folder_beside_it_is_refused(project, tmp_path, inside):
    vendor = (project.root if inside else tmp_path) / "vendor"
    project.add("own")
    project.run("install", write_skill(vendor / "acme/review", body="Acme's.\n"))
    write_skill(vendor / "other/review", body="Another.\n")
    before = project.snapshot()

    for arguments in ([vendor / "other/review"], [vendor, "-s", "vendor/other/review" if inside else "other/review"]):
        assert "--as" in project.run("install", *arguments, code=1).stderr

    assert project.snapshot() == before


def test_the_same_folder_reached_from_above_is_an_update(project, tmp_path):
    folder = write_skill(tmp_path / "vendor/review", body="Old.\n")
    project.run("install", folder)
    write_skill(folder, body="New.\n")

    project.run("install", folder.parent)

    assert project.read("review/SKILL.md").endswith("New.\n")


def test_a_namesake_in_the_same_archive_is_refused(project, tmp_path):
    archive = tmp_path / "plugins.zip"
    files = {f"{folder}/SKILL.md": skill_md("review", body=folder) for folder in (WEB, DB)}
    archive.write_bytes(zip_bytes(files | {"README.md": ""}))
    project.run("install", archive, "-s", WEB)

    project.run("install", archive, "-s", DB, code=1)

    assert project.read("review/SKILL.md").endswith(WEB)


@pytest.mark.needs_git
@pytest.mark.parametrize("pointed", [False, True], ids=["chosen with -s", "pointed at"])
def test_a_deleted_skill_is_not_replaced_by_its_namesake(project, plugins, source, pointed):
    if pointed:
        project.run("install", f"{plugins.root / WEB}{'#main' if source == plugins.url else ''}")
    else:
        project.run("install", source, "-s", WEB)
    shutil.rmtree(plugins.root / WEB)
    plugins.commit()

    assert f"--follow {DB}" in project.run("update", code=1).stderr
    project.run("outdated", code=1)
    project.run("install", source, code=1)

    assert project.read("review/SKILL.md").endswith("Review the pages.\n")


def test_a_move_is_followed_past_a_namesake_with_the_edits(project, plugins, source):
    project.run("install", source, "-s", WEB)
    project.replace("review/SKILL.md", "matters.", "matters to us.")
    move(plugins, WEB, "plugins/front/skills/review", "Newer pages.\n")

    project.run("update")

    assert project.read("review/SKILL.md") == skill_md(
        "review", "Use when review matters to us.", body="Newer pages.\n"
    )


def test_installing_a_moved_skill_again_is_an_update(project, plugins, source):
    project.run("install", source, "-s", WEB)
    move(plugins, WEB, "skills/front/review", "Newer pages.\n")

    project.run("install", source, "-s", "front/review")

    assert project.ids() == ["front/review"]


def test_when_both_namesakes_move_the_user_says_which_to_follow(project, plugins, source):
    project.run("install", source, "-s", WEB)
    project.write({".agent/skills/review/notes.md": "Mine"})
    move(plugins, WEB, "a/skills/review", "Newer pages.\n")
    move(plugins, DB, "b/skills/review", "Newer queries.\n")
    project.run("update", code=1)

    project.run("update", "--follow", "a/skills/review", code=2)
    assert "one of those folders" in project.run("update", "review", "--follow", "review", code=1).stderr
    project.run("update", "review", "--follow", "a/skills/review")

    assert (project.read("review/SKILL.md")[-13:], project.read("review/notes.md")) == ("Newer pages.\n", "Mine")
    project.run("update")


def test_a_namesake_that_moved_is_not_taken_for_the_deleted_skill(project, plugins, source):
    project.run("install", source, "-s", WEB)
    shutil.rmtree(plugins.root / WEB)
    move(plugins, DB, "skills/review", "Review the queries.\n")

    project.run("update", code=1)

    assert project.read("review/SKILL.md").endswith("Review the pages.\n")


def test_a_namesake_that_appears_later_is_remembered(project, upstream):
    project.run("install", upstream.url)
    upstream.add("images/resize", body="Another skill.\n")
    upstream.commit()
    project.run("update")
    shutil.rmtree(upstream.skills / "ui-flows")
    upstream.commit()

    project.run("update", code=1)

    assert project.ids() == ["ui-flows/resize"]


@pytest.mark.needs_git
def test_a_lock_without_folders_learns_them_from_its_pin(project, plugins):
    project.run("install", f"{plugins.root / WEB}#main")
    forget_folders(project)
    project.run("install", plugins.url, "-s", DB, code=1)
    move(plugins, WEB, "plugins/front/skills/review", "Newer pages.\n")

    project.run("update")

    assert project.read("review/SKILL.md").endswith("Newer pages.\n")
    assert project.lock["review"]["upstream-folder"] == "plugins/front/skills/review"


def test_a_lock_without_folders_updates_from_a_folder_and_takes_no_namesake(project, plugins):
    project.run("install", plugins.root / WEB)
    forget_folders(project)
    write_skill(plugins.root / WEB, body="Newer pages.\n")
    project.run("update")
    forget_folders(project)
    shutil.rmtree(plugins.root / WEB)

    project.run("update", code=1)

    assert project.read("review/SKILL.md").endswith("Newer pages.\n")


def test_an_unrelated_skill_that_arrives_as_ours_is_deleted_is_no_move(project, upstream):
    project.run("install", upstream.url)
    shutil.rmtree(upstream.skills / "ui-flows")
    upstream.add("images/resize", description="Scales photos for the web.", body="Run ImageMagick.\n")
    upstream.commit()

    assert "--follow skills/images/resize" in project.run("update", code=1).stderr

    assert project.ids() == ["ui-flows/resize"]


def test_a_move_that_keeps_the_id_is_reported(project, plugins):
    project.run("install", plugins.url, "-s", WEB)
    move(plugins, WEB, "plugins/front/skills/review", "Newer pages.\n")

    assert "now from plugins/front/skills/review" in project.run("update").stdout
