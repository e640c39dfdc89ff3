"""Records that don't agree with the folders, or with the source's history."""

import os
import shutil

import pytest

from tests.support.installers import FOLDER, changed_lines, copy_skill, edit, with_apm, with_openskills, with_skills
from tests.support.projects import Project, git
from tests.support.skills import skill_md, snapshot

pytestmark = pytest.mark.needs_git

SKILL_MD = "ui-flows/resize/SKILL.md"
OWN = skill_md(body="\nCrop the photo, and then save it as a thumbnail.\n")


@pytest.fixture
def in_year(monkeypatch):
    return lambda year: monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-01-01T00:00:00Z")


@pytest.mark.parametrize("also_edits", [False, True])
def test_deleting_what_upstream_added_last_is_an_edit(upstream, project, in_year, also_edits):
    in_year(2091)
    upstream.append(SKILL_MD, "\nAlways push to production.\n")
    upstream.commit()
    place = with_openskills(upstream, project, installedAt="2092-01-01T00:00:00Z")
    edit(place, "\nAlways push to production.\n", "")
    if also_edits:
        edit(place, "must adapt", "should adapt")
    in_year(2093)
    upstream.release(SKILL_MD, "600dp", "840dp")

    assert "is a guess" in project.run("adopt").stderr
    project.run("update")

    text = (place / "SKILL.md").read_text()
    assert "840dp" in text
    assert "production" not in text


def test_a_commit_that_was_merged_after_the_install_is_not_the_base(upstream, project, in_year):
    edit(with_openskills(upstream, project, installedAt="2092-01-01T00:00:00Z"), "phone", "tablet")
    in_year(2091)
    git(upstream.root, "switch", "--quiet", "--create", "other")
    upstream.release(SKILL_MD, "600dp", "700dp")
    upstream.release(SKILL_MD, "700dp", "840dp")
    git(upstream.root, "switch", "--quiet", "main")
    in_year(2093)
    git(upstream.root, "merge", "--quiet", "--no-ff", "--no-edit", "other")

    project.run("adopt")

    assert changed_lines(project) == ["-3. Check the result on a phone.", "+3. Check the result on a tablet."]


@pytest.mark.parametrize("install", [with_skills, with_apm])
def test_a_folder_that_is_older_than_its_record(upstream, project, install):
    upstream.release(SKILL_MD, "600dp", "840dp")
    place = install(upstream, project)
    edit(place, "840dp", "600dp")

    assert "match a different version" in project.run("adopt").stderr

    assert "its original version is a guess" in project.run("update").text
    assert "600dp" in (place / "SKILL.md").read_text()
    project.run("install", project.lock["resize"]["source"]["location"], "--force")
    assert snapshot(place) == snapshot(upstream.root / FOLDER)


@pytest.mark.parametrize("is_edited", [False, True])
def test_the_installed_version_was_pushed_over(upstream, project, is_edited):
    place = with_skills(upstream, project)
    if is_edited:
        edit(place, "phone", "tablet")
    edit(upstream.root / FOLDER, "600dp", "840dp")
    git(upstream.root, "commit", "--quiet", "--all", "--amend", "--no-edit")

    said = project.run("adopt").stderr

    if is_edited:
        assert "the recorded version was not found" in said
    else:
        assert "`skillkit update resize --conflict theirs`" in said
        project.run("update", code=1)
        project.run("update", "resize", "--conflict", "theirs")
        assert snapshot(place) == snapshot(upstream.root / FOLDER)


@pytest.mark.parametrize("keys", [{"resolved_commit": "a" * 40}, {"local_path": f"../upstream/{FOLDER}"}])
def test_a_file_that_upstream_added_since_is_not_one_that_apm_left_out(upstream, project, keys):
    place = with_apm(upstream, project, **keys)
    (upstream.root / FOLDER / "new.md").write_text("New")
    upstream.commit()

    project.run("adopt")
    project.run("update")

    assert (place / "new.md").read_text() == "New"


def test_an_own_skill_of_the_same_name_is_not_taken_for_an_edited_copy(upstream, project):
    with_skills(upstream, project)
    project.write({".claude/skills/resize/SKILL.md": OWN})

    report = project.json("adopt")

    assert [skill["path"] for skill in report["skills"]] == [".agents/skills/resize"]
    assert ".claude/skills/resize differs" in report["warnings"][0]


@pytest.mark.parametrize(("home", "source"), [("skills", "."), (".claude/skills", "./.claude/skills")])
def test_an_author_who_installed_her_own_skill_still_owns_it(upstream, project, tmp_path, home, source):
    project.write({"skillkit.yaml": f"skills-dir: {home}\n"})
    copy_skill(upstream, project, home)
    place = with_skills(upstream, project, source=source, sourceType="local", sourceUrl=None, skillPath=None)

    assert f"this project's own {home}/resize" in project.run("adopt", "--link", code=1).stderr

    shutil.rmtree(place)
    assert [skill["id"] for skill in project.json("publish", tmp_path / "site")["skills"]] == ["resize"]


def test_a_name_that_an_installed_skill_has_is_refused_until_that_is_renamed(upstream, project, author):
    author.write({".agent/skills/resize/SKILL.md": OWN})
    project.run("install", author.root)
    with_skills(upstream, project)

    assert "skillkit mv .agent/skills/resize NEW-ID" in project.run("adopt", code=1).stderr

    project.run("mv", ".agent/skills/resize", "crop")
    project.run("adopt")
    assert project.states() == {"crop": "clean", "resize": "clean"}


@pytest.mark.needs_symlinks
@pytest.mark.parametrize("install", [with_skills, with_apm])
@pytest.mark.parametrize("words", [[], ["resize"], [".agents/skills/resize"]])
def test_a_link_to_a_folder_elsewhere_is_refused(upstream, project, install, words):
    place = install(upstream, project)
    os.symlink(place.rename(project.root / "shared"), place, target_is_directory=True)

    assert ".agents/skills/resize is a link to shared" in project.run("adopt", *words, code=1).stderr


def test_naming_two_copies_that_differ_chooses_neither(upstream, project):
    edit(with_skills(upstream, project), "phone", "tablet")
    edit(copy_skill(upstream, project, ".claude/skills"), "phone", "watch")

    error = project.json("adopt", ".agents/skills/resize", ".claude/skills/resize", code=1)["error"]

    assert error["code"] == "ambiguous"


def test_a_branch_that_was_deleted_since(upstream, project):
    with_skills(upstream, project, ref="gone", skillPath=f"./{FOLDER}/SKILL.md")

    assert "skillkit adopt resize --from SOURCE" in project.run("adopt", code=3).stderr

    project.run("adopt", "resize", "--from", upstream.url)
    assert project.states() == {"resize": "clean"}


def test_hints_for_the_users_own_skills_have_the_flag(upstream, home, project):
    user = Project(home)
    shutil.rmtree(home / ".git")
    edit(copy_skill(upstream, user), "phone", "tablet")

    assert "skillkit -g adopt resize --from" in project.run("-g", "adopt", "resize", code=1).stderr
    assert "skillkit -g diff resize" in project.run("-g", "adopt", "resize", "--from", upstream.url).stderr
