"""What each released format version stored still opens whole.

`samples/v1/` holds an archive, and zips of projects as version 1 of every format left them, and
`samples/v2/` the formats that have a second. Never regenerate one.
The samples of the journal and the list of mounts are opened in `transaction/test_nothing_blocks.py`, the export's in
`publish/test_export.py`, a cached choice in `trigger/test_reports.py`, the stamp in `proposal/test_text.py`, and
the checkout's record in `install/test_checkout.py`. Generated skills are updated in `scaffold/test_first_edition.py`,
and imported documentation in `scaffold/test_attach_refresh.py`.
"""

import shutil
from pathlib import Path

import pytest

from tests.support.projects import Project

SAMPLES = Path(__file__).with_name("samples") / "v1"
FIRST_SOURCE = {
    "type": "git",
    "location": "https://git.example.com/vendor/skills.git",
    "folder": "skills/ui/resize",
    "pin": "178e64fdfd8401019b0a24f1c38b8ab478f89503",
    "tag": "v1.0.0",
    "patched": True,
}


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(SAMPLES / "projects.zip", tmp_path)
    return tmp_path


def test_an_archive(project):
    project.run("install", SAMPLES / "resize-1.0.skill")

    assert project.states() == {"ui-flows/resize": "clean"}
    assert project.lock["ui-flows/resize"]["files"]["scripts/find_usages.py"]["mode"] == "755"


def test_settings_a_lock_links_and_a_catalogue(stored):
    user = Project(stored / "user")
    lock = (user.root / "skillkit.lock").read_bytes()
    assert user.states() == {"mine/fit": "accepted"}
    user.run("doctor")

    shutil.rmtree(user.skills / "mine")
    user.run("install")

    assert user.states() == {"mine/fit": "clean"}
    assert (user.root / "skillkit.lock").read_bytes() == lock
    assert user.json("search", "resize")["skills"][0]["version"] == "1.0"


def test_a_pin_a_policy_and_a_generated_skills_record(stored):
    author = Project(stored / "author")
    author.run("check")
    template = stored / "standards/templates/default/SKILL.md.jinja"
    template.write_bytes(template.read_bytes() + b"Newer.\n")

    author.run("template", "update")

    assert author.read("testing/review/SKILL.md").endswith("Newer.\n")
    assert author.json("publish", "../site")["new"] == ["testing/review"]


def test_the_record_of_a_skill_that_sync_generated(tmp_path):
    shutil.unpack_archive(SAMPLES / "generated-by-sync.zip", tmp_path)
    shop = Project(tmp_path / "shop")
    shop.write({"skillkit.yaml": "generate: [{id: tools/gradle, template: gradle-build}]\n"})

    shop.run("sync")

    assert shop.ids() == ["tools/gradle"]  # Only a skill that `sync` generated follows its entry to another category.
    assert "com.example.shop" in shop.read("tools/gradle/SKILL.md")


def test_a_publishers_id_and_a_copy_that_holds_its_original_text(tmp_path):
    shutil.unpack_archive(SAMPLES / "publisher-and-copy.zip", tmp_path)
    author, user = Project(tmp_path / "author"), Project(tmp_path / "user")
    author.append("testing/review/SKILL.md", "\nRun the tests.\n")
    author.replace("testing/review/SKILL.md", '"1.0"', '"1.1"')
    copy = user.root / ".agents/skills/review/SKILL.md"
    copy.write_bytes(copy.read_bytes().replace(b"# Review", b"# Review\n\nEdited in the copy."))
    user.replace("testing/review/SKILL.md", "Reviews a change", "Reviews a patch")

    assert author.json("publish", "../site")["new"] == ["testing/review"]
    user.run("link", "--take-edits")

    assert "Edited in the copy." in user.read("testing/review/SKILL.md")
    assert "Reviews a patch" in copy.read_text()


def test_a_synced_lock_and_a_catalogue_with_a_rename_and_a_withdrawal(tmp_path):
    shutil.unpack_archive(SAMPLES / "synced-and-withdrawn.zip", tmp_path)
    user = Project(tmp_path / "user")
    user.run("install")
    assert user.states() == {"ui/resize": "clean", "ui/review": "clean", "ui/rotate": "clean"}

    user.run("remove", "rotate")
    user.write({"skillkit.yaml": "skills: [{source: ../site, select: [resize]}]\n"})
    user.run("sync")

    assert user.states() == {"ui/resize": "clean"}
    assert user.lock["ui/resize"]["earlier-holders"] == ["adapt"]


def test_a_cache_with_a_tree_and_a_bundle_restores_what_has_no_source(tmp_path):
    shutil.unpack_archive(SAMPLES / "cache.zip", tmp_path)
    user = Project(tmp_path / "user")

    user.run("install", "--offline")

    assert list(user.states().values()) == ["clean"] * 17


@pytest.mark.needs_symlinks
def test_a_lock_of_version_2_with_an_adopted_skill(tmp_path):
    shutil.unpack_archive(SAMPLES.with_name("v2") / "adopted.zip", tmp_path)
    user = Project(tmp_path / "user")
    lock = (user.root / "skillkit.lock").read_bytes()
    [skill] = user.json("status")["skills"]
    assert (skill["base"], skill["files"]) == ("guessed", {"SKILL.md": "modified"})

    shutil.rmtree(user.root / ".claude")
    shutil.rmtree(user.root / ".kiro")
    user.run("install")

    assert user.states() == {"resize": "clean"}
    assert (user.root / "skillkit.lock").read_bytes() == lock
    for home in (".claude", ".kiro", ".agents"):
        assert "github-tree-sha" in (user.root / home / "skills/resize/SKILL.md").read_text()


@pytest.fixture
def mirrored(tmp_path):
    """A `mirror` that patched `resize`, its catalogue `site` and its `export`, and two projects that use those.

    `team` installed the skill from the catalogue. `adopter` had edited a copy of the vendor's original, and adopted
    that from the export. Only the lock of `adopter` has version 2.
    """
    shutil.unpack_archive(SAMPLES.with_name("v2") / "mirror.zip", tmp_path)
    return tmp_path


def test_a_lock_with_a_first_source_and_a_licence_from_outside_the_skill(mirrored):
    team = Project(mirrored / "team")
    team.write({"skillkit.yaml": "policy: {licenses: [MIT]}\n"})
    lock = (team.root / "skillkit.lock").read_bytes()
    shutil.rmtree(team.skills)

    team.run("install")
    team.run("update")

    assert team.json("status")["skills"][0]["first_source"] == FIRST_SOURCE
    assert (team.root / "skillkit.lock").read_bytes() == lock


def test_a_mirrors_catalogue_keeps_its_builds_and_numbers_the_next(mirrored, project):
    mirror = Project(mirrored / "mirror")
    mirror.append("ui/resize/SKILL.md", "4. Try a foldable.\n")
    mirror.run("accept", "resize")
    project.write({"skillkit.yaml": "policy: {licenses: [MIT]}\n"})

    published = mirror.json("publish", "../site", "--include-installed")
    project.run("install", mirrored / "site", "--version", "1.0+mirror.2")

    assert published["skills"][0]["version"] == "1.0+mirror.3"
    assert project.lock["ui/resize"]["first-source"] == FIRST_SOURCE
    assert project.lock["ui/resize"]["license"] == "MIT"


def test_a_mirrors_export_names_the_first_source(mirrored, project):
    project.run("install", mirrored / "export")

    assert project.lock["resize"]["first-source"] == FIRST_SOURCE


def test_an_export_with_a_licence_from_outside_the_skill(project, tmp_path):
    shutil.unpack_archive(SAMPLES / "export-with-licence.zip", tmp_path / "export")
    project.write({"skillkit.yaml": "policy: {licenses: [MIT]}\n"})

    project.run("install", tmp_path / "export")

    assert project.lock["resize"]["license"] == "MIT"


def test_a_lock_with_a_skill_that_was_copied_from_a_mirrors_first_source(mirrored):
    adopter = Project(mirrored / "adopter")
    before = adopter.lock["resize"]

    adopter.run("accept", "resize")  # This writes the lock again.

    assert before["adopted"]["copied-from"]["pin"] == FIRST_SOURCE["pin"]
    assert adopter.lock["resize"] == before | {"accepted": adopter.lock["resize"]["accepted"]}
