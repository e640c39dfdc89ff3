"""A repository may install its own skills, and the installed copies don't compete with the originals."""

import shutil

import pytest

from tests.support.projects import Project
from tests.support.skills import skill_md

pytestmark = pytest.mark.needs_git

ORIGINAL = "skills/ui-flows/resize"
SKILL_MD = "ui-flows/resize/SKILL.md"


class App(Project):
    def _init(self):
        """Make no repository, since an app is a folder in another one."""


def make_app(upstream, folder, skills_dir=".agent/skills"):
    """Return a project in a folder of `upstream`, which has declared and installed all of upstream's skills."""
    app = App(upstream.root / folder)
    app.skills = app.root / skills_dir
    app.write({"skillkit.yaml": f"version: 1\nskills-dir: {skills_dir}\n"})
    app.run("install", upstream.root, "--all", "--save")
    return app


@pytest.mark.parametrize("folder", [".", "apps/shop"])
@pytest.mark.parametrize("skills_dir", [".agent/skills", "vendor/agent"])
def test_sync_merges_a_change_to_the_original_with_an_edit_to_the_copy(upstream, folder, skills_dir):
    app = make_app(upstream, folder, skills_dir)
    app.append(SKILL_MD, "\nEdited here.\n")
    upstream.write({f"{ORIGINAL}/references/new.md": "New upstream.\n"})

    app.run("sync")

    assert app.read(SKILL_MD).endswith("Edited here.\n")
    assert app.read("ui-flows/resize/references/new.md") == "New upstream.\n"


def test_one_apps_edit_does_not_stop_another_apps_sync(upstream):
    shop, bank = make_app(upstream, "shop"), make_app(upstream, "bank")
    shop.append(SKILL_MD, "\nOnly for the shop.\n")
    upstream.append(SKILL_MD, "\nFor all.\n")

    bank.run("sync")

    assert bank.read(SKILL_MD) == upstream.read(SKILL_MD)


@pytest.mark.parametrize("choice", [["--all"], ["-s", "resize"], ["-s", "toolbox"]])
def test_another_project_gets_the_original(project, upstream, choice):
    upstream.add("toolbox", metadata="requires-skills: resize")
    make_app(upstream, ".").append(SKILL_MD, "\nEdited in the copy.\n")
    upstream.commit()

    project.run("install", upstream.url, *choice)

    assert project.read(SKILL_MD) == upstream.read(SKILL_MD)


def test_list_shows_the_folders_of_an_original_and_its_edited_copy(project, upstream):
    make_app(upstream, "shop").append(SKILL_MD, "\nOnly for the shop.\n")

    listing = project.run("install", upstream.root, "--list").stdout

    assert f"(in {ORIGINAL})" in listing
    assert "(in shop/.agent/skills/ui-flows/resize)" in listing
    assert "same name" not in listing


def test_a_copy_is_installed_when_its_folder_is_named_and_is_then_followed(project, upstream):
    shop = make_app(upstream, "shop")
    project.run("install", upstream.root, "-s", "shop/.agent/skills/ui-flows/resize")
    shop.append(SKILL_MD, "\nOnly for the shop.\n")

    project.run("update")

    assert project.read(SKILL_MD) == shop.read(SKILL_MD)


def test_a_copy_is_taken_if_the_choice_does_not_match_its_original(project, upstream):
    shop = make_app(upstream, "shop")
    shop.run("mv", "resize", "frontend/resize")
    shop.append("frontend/resize/SKILL.md", "Edited in the copy.")

    project.run("install", upstream.root, "-s", "frontend")

    assert project.read("frontend/resize/SKILL.md").endswith("Edited in the copy.")


def test_a_namesake_that_is_not_a_copy_is_still_refused(project, upstream):
    make_app(upstream, ".")
    upstream.write({f"samples/{SKILL_MD}": skill_md("resize", "Use when asked.", body="Another skill.")})

    [outcome, *_] = project.json("install", upstream.root, "--all", code=1)["skills"]

    assert outcome["error"]["code"] == "collision"


def test_a_broken_original_does_not_displace_its_copy(project, upstream):
    shop = make_app(upstream, "shop")
    upstream.write({f"{ORIGINAL}/SKILL.md": "The frontmatter is gone.\n"})

    project.run("install", upstream.root, "--all", code=1)

    assert project.read(SKILL_MD) == shop.read(SKILL_MD)


def test_skills_whose_locks_each_name_the_other_as_the_original_are_refused(project, upstream):
    shop, bank = make_app(upstream, "shop"), make_app(upstream, "bank")
    shutil.rmtree(upstream.skills)
    for app, other in [(shop, "bank"), (bank, "shop")]:
        app.append(SKILL_MD, f"\nNot for the {other}.\n")
        lock = app.root / "skillkit.lock"
        lock.write_text(lock.read_text().replace(f'"{ORIGINAL}"', f'"{other}/.agent/{ORIGINAL}"'))

    assert "different skills with the same name" in project.run("install", upstream.root, "--all", code=1).stderr


def test_of_an_original_and_an_identical_copy_the_shallower_is_taken(project, author):
    author.write({"packages/ui/skills/resize/SKILL.md": skill_md()})
    make_app(author, ".")

    project.run("install", author.root, "--all")

    assert project.lock["resize"]["upstream-folder"] == ".agent/skills/resize"
