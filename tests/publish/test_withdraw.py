"""`publish --withdraw` and `--delete`."""

import json
import shutil

import pytest

from tests.support.pages import Page
from tests.support.projects import Project
from tests.support.skills import snapshot, write_files

INDEX = ".well-known/agent-skills/index.json"


@pytest.fixture
def site(author, project, tmp_path):
    """A catalogue of `resize`, and of `review` 1.0 and 1.1. The project has installed `review` 1.0."""
    folder = tmp_path / "site"
    author.add("ui/resize")
    author.add("testing/review", body="First.\n")
    author.run("publish", folder)
    project.run("install", folder, "-s", "review")
    author.add("testing/review", version="1.1", body="Second.\n")
    author.run("publish", folder)
    return folder


@pytest.fixture
def restore(project, empty_the_cache):
    def run(code=0):
        shutil.rmtree(project.skills, ignore_errors=True)
        empty_the_cache()
        return project.run("install", code=code)

    return run


def traces(site, name):
    return sorted(path.relative_to(site).as_posix() for path in site.rglob(f"{name}*"))


def test_a_withdrawn_skill_stays_only_for_existing_locks_and_publish_says_so(author, project, site, restore, tmp_path):
    author.run("remove", "review", "--force")

    said = author.run("publish", site, "--withdraw", "review").text

    assert "existing locks" in said
    assert "--delete review" in said
    assert traces(site, "review") == [
        *(f".well-known/agent-skills/review{each}" for each in ("", "/review-1.0.zip", "/review-1.1.zip")),
        *(f"downloads/review{each}" for each in ("", "/review-1.0.skill", "/review-1.1.skill")),
    ]
    assert "review" not in (site / "index.html").read_text("utf-8")
    Project(tmp_path / "newcomer").run("install", site, "-s", "review", code=1)
    assert author.json("publish", site)["written"] == []
    restore()
    assert project.read("testing/review/SKILL.md").endswith("First.\n")


def test_a_lock_made_from_a_download_restores_after_its_skill_is_withdrawn(author, project, site, restore):
    project.run("install", site / "downloads/resize/resize-1.0.skill")
    author.run("remove", "resize", "--force")

    author.run("publish", site, "--withdraw", "resize")
    restore()

    assert "ui/resize" in project.ids()


@pytest.mark.parametrize("version", ["1.1", "1.1.0"])
def test_a_withdrawn_version_cannot_come_back_with_other_content(author, site, version):
    author.run("remove", "review", "--force")
    author.run("publish", site, "--withdraw", "review")
    author.add("testing/review", version=version, body="Third.\n")

    assert author.json("publish", site, code=1)["error"]["code"] == "version-exists"


def test_a_withdrawn_skill_can_come_back_in_another_category(author, site):
    author.run("remove", "resize", "--force")
    author.run("publish", site, "--withdraw", "resize")
    author.add("layout/resize")

    assert author.json("publish", site)["new"] == ["layout/resize"]


@pytest.mark.parametrize("is_offered_again", [False, True])
def test_one_withdrawn_version_can_be_deleted(author, project, site, restore, is_offered_again):
    author.run("remove", "review", "--force")
    author.run("publish", site, "--withdraw", "review")
    if is_offered_again:
        author.add("testing/review", version="2.0")

    author.run("publish", site, "--delete", "review@1.1")

    assert traces(site, "review-1.1") == []
    assert "review-1.1" not in (site / INDEX).read_text("utf-8")
    restore()
    assert project.read("testing/review/SKILL.md").endswith("First.\n")


@pytest.mark.parametrize("flag", ["--withdraw", "--delete"])
def test_removing_a_skill_that_a_published_one_requires_is_warned_of(author, site, flag):
    author.add("release", metadata="requires-skills: review")
    author.run("publish", site)
    author.run("remove", "release", "review", "--force")

    assert author.json("publish", site, flag, "review")["warnings"] == [
        "release requires review, which the catalogue no longer offers, so whoever installs release won't get review"
    ]


@pytest.mark.parametrize("target", ["review", "review@1.0"])
def test_taking_a_withdrawn_name_gives_no_right_to_delete_its_earlier_releases(author, site, tmp_path, target):
    author.run("remove", "review", "--force")
    author.run("publish", site, "--withdraw", "review")
    other = Project(tmp_path / "other")
    other.add("review", version="5.0")
    other.run("publish", site)
    other.run("remove", "review", "--force")

    assert other.json("publish", site, "--delete", target, code=1)["error"]["code"] == "name-taken"


def test_an_index_keeps_its_version_and_gains_a_key_only_while_something_is_withdrawn(author, site):
    before = (site / INDEX).read_bytes()
    author.run("remove", "resize", "--force")

    author.run("publish", site, "--withdraw", "resize")
    assert json.loads((site / INDEX).read_bytes())["skillkit"].keys() == {"version", "withdrawn"}
    author.add("ui/resize")
    author.run("publish", site)

    assert (site / INDEX).read_bytes() == before
    assert json.loads(before)["skillkit"] == {"version": 1}


@pytest.mark.parametrize("withdrawn", ["no", "yes", "by an older skillkit"])
def test_delete_leaves_no_trace(author, site, restore, withdrawn):
    author.run("remove", "review", "--force")
    if withdrawn != "no":
        author.run("publish", site, "--withdraw", "review")
    if withdrawn == "by an older skillkit":
        write_files(site, {INDEX: json.dumps(json.loads((site / INDEX).read_bytes()) | {"skillkit": {"version": 1}})})

    said = author.run("publish", site, "--delete", "review").text

    assert "locks can't restore" in said
    assert traces(site, "review") == []
    assert "review" not in (site / INDEX).read_text("utf-8")
    assert "review" in restore(code=4).stderr


def test_one_version_can_be_deleted(author, project, site, restore):
    removed = author.json("publish", site, "--delete", "review@1.0")["removed"]

    assert removed == [".well-known/agent-skills/review/review-1.0.zip", "downloads/review/review-1.0.skill"]
    assert traces(site, "review-1.0") == []
    assert "First." not in Page(site / "skills/review/index.html").text
    restore(code=4)
    assert project.ids() == []


def test_deleting_takes_signatures_along_and_spares_other_files(author, project, site, make_key):
    key, signer = make_key()
    author.run("publish", site, "--sign", key)
    author.run("remove", "review", "--force")
    write_files(site, {"downloads/review/review-notes.skill": "Mine"})
    before = snapshot(site)
    author.run("publish", site, "--delete", "review", code=1)
    assert snapshot(site) == before

    author.run("publish", site, "--delete", "review", "--sign", key)

    assert traces(site, "review") == ["downloads/review", "downloads/review/review-notes.skill"]
    project.write({"skillkit.yaml": f"policy:\n  signers: ['{signer}']\n"})
    project.run("install", site, "-s", "resize")


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["--delete", "review@1.0", "--dry-run"], 0, "would delete review@1.0"),
        (["--delete", "review"], 1, "still in this project"),
        (["--delete", "review@1.1"], 1, "latest version"),
        (["--delete", "review@7"], 1, "its versions are 1.1, 1.0"),
        (["--delete", "review@"], 1, "review has no version ''"),
        (["--delete", "reveiw"], 1, "did you mean review?"),
        (["--delete", "../agent-skills/review"], 1, "../agent-skills/review"),
        (["--delete", "review@1.0", "--delete", "*"], 1, "*"),
    ],
)
def test_a_dry_run_or_a_refusal_deletes_nothing(author, site, arguments, code, said):
    before = snapshot(site)

    assert said in author.run("publish", site, *arguments, code=code).text
    assert snapshot(site) == before


def test_another_projects_skill_takes_a_flag_to_delete_even_when_withdrawn(author, site, tmp_path):
    other = Project(tmp_path / "other")
    other.add("notes")
    assert other.json("publish", site, "--delete", "review@1.0", code=1)["error"]["code"] == "name-taken"
    author.run("remove", "review", "--force")
    author.run("publish", site, "--withdraw", "review")

    assert other.json("publish", site, "--delete", "review", code=1)["error"]["code"] == "name-taken"
    other.run("publish", site, "--delete", "review", "--take-over", "review")

    assert traces(site, "review") == []


def test_a_projects_last_skills_can_be_removed(author, site):
    author.run("remove", "review", "resize", "--force")

    author.run("publish", site, "--withdraw", "resize", "--delete", "review")

    assert json.loads((site / INDEX).read_bytes())["skills"] == []
    assert not (site / "skills").exists()


def test_a_lost_earlier_version_is_reported_with_the_way_to_delete_it(author, site):
    (site / ".well-known/agent-skills/review/review-1.0.zip").unlink()

    assert "--delete review@1.0" in author.run("publish", site).stderr
    assert "It was not compared with 1.0." in Page(site / "skills/review/index.html").words
    author.run("publish", site, "--delete", "review@1.0")

    assert "missing" not in author.run("publish", site).stderr


def test_a_refusal_to_delete_says_whether_the_version_is_the_latest_or_the_projects(author, site):
    author.add("testing/review", body="First.\n")

    assert "since it is the latest version\n" in author.run("publish", site, "--delete", "review@1.1", code=1).stderr
    assert "it is the version in this project" in author.run("publish", site, "--delete", "review@1.0", code=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"skillkit":', '"other":', "was not written by skillkit, so"),
        ('"name": "resize"', '"name": "Resize"', "the entry Resize is not valid"),
        ('"resize/resize-1.0.zip"', '"../x.zip"', "the archive '../x.zip' is not a path inside the catalogue"),
    ],
)
def test_an_index_that_is_left_alone_says_what_is_wrong_with_it(author, site, old, new, said):
    text = json.dumps(json.loads((site / INDEX).read_bytes()))
    write_files(site, {INDEX: text.replace(old, new)})

    assert said in author.run("publish", site, code=1).stderr
