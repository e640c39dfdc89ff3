"""Projects and locks from skillkit 0.1.0, which knew nothing of renames, successors or trigger cases."""

import json
import re

import pytest

from tests.support.projects import Upstream
from tests.support.syncing import actions, synced

pytestmark = pytest.mark.needs_git

EDIT = "Ask design first.\n"
IMAGES = {"description": "Use when an image is too large.", "body": "\nScale the bitmap.\n\nKeep its ratio.\n\nSave.\n"}
KINDS = ["folder", "git", "archive", "catalogue"]


@pytest.fixture
def library(tmp_path):
    repository = Upstream(tmp_path / "library")
    repository.add("resize")
    repository.commit()
    return repository


def share(library, kind):
    """Make the library's skills available, and return the source."""
    library.commit()
    archive, site = library.root.parent / "skills.skill", library.root.parent / "site"
    if kind == "archive":
        library.run("pack", "-o", archive)
    if kind == "catalogue":
        library.run("publish", site)
    return {"folder": library.root, "git": library.url, "archive": archive, "catalogue": site}[kind]


def install_early(project, source):
    """Install and edit `resize`, and leave in the lock only the keys that 0.1.0 writes or keeps."""
    project.run("install", source, "-s", "resize")
    project.append("resize/SKILL.md", EDIT)
    keys = ("source", "upstream-id", "range", "pin", "tag", "version", "signer", "digest", "files", "accepted")
    entry = {key: value for key, value in project.lock["resize"].items() if key in keys}
    project.write({"skillkit.lock": json.dumps({"version": 1, "skills": {"resize": entry}})})


@pytest.mark.parametrize("kind", KINDS)
def test_a_skill_is_not_taken_for_the_one_that_had_its_name_before(project, library, kind):
    library.run("mv", "resize", "adapt")
    library.add("resize", **IMAGES)
    install_early(project, share(library, kind))
    library.add("resize", version="1.1", **IMAGES)
    share(library, kind)

    assert actions(synced(project)) == {"resize": "merged"}

    assert project.read("resize/SKILL.md") == library.read("resize/SKILL.md") + EDIT
    assert project.lock["resize"]["earlier-holders"] == ["adapt"]


@pytest.mark.parametrize("is_name_reused", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_later_rename_is_followed(project, library, kind, is_name_reused):
    install_early(project, share(library, kind))
    library.run("mv", "resize", "adapt")
    if is_name_reused:
        library.add("resize", version="2.0", **IMAGES)
    share(library, kind)

    assert actions(synced(project)) == {"adapt": "merged"}

    assert project.read("adapt/SKILL.md") == library.read("adapt/SKILL.md") + EDIT


@pytest.mark.parametrize("chosen", ["resize", "adapt"])
def test_the_user_chooses_if_neither_history_nor_text_tells(project, library, chosen):
    library.run("mv", "resize", "adapt")
    library.add("resize")
    install_early(project, library.root)
    library.add("resize", version="1.1")
    library.replace("adapt/SKILL.md", '"1.0"', '"1.1"')
    before = project.snapshot()

    error = project.json("sync", code=1)["error"]
    assert (error["code"], project.snapshot()) == ("ambiguous", before)

    project.run(*re.search(rf"`skillkit ([^`]*/{chosen})`", error["hint"])[1].split())
    assert project.read(f"{chosen}/SKILL.md") == library.read(f"{chosen}/SKILL.md") + EDIT
    assert actions(synced(project)) == {}


def test_git_history_tells_apart_skills_that_read_alike(project, library):
    library.run("mv", "resize", "adapt")
    library.add("resize")
    install_early(project, share(library, "git"))
    library.add("resize", version="1.1")
    library.commit()

    assert actions(synced(project)) == {"resize": "merged"}


def test_an_early_lock_is_behind_only_once_its_source_has_moved_on(project, library):
    install_early(project, library.url)
    project.run("sync", "--check")

    library.commit("v1.1.0")
    library.release("resize/SKILL.md", "600dp", "840dp")
    project.run("sync", "--check", code=1)


@pytest.mark.parametrize(
    ("metadata", "files", "rule"),
    [
        ("renamed-from: Old_Name", {}, "renamed-from-invalid"),
        ("replaced-by: the skill in the design repository", {}, "replaced-by-invalid"),
        ("deprecated: Old.\nreplaced-by: elsewhere", {}, "replaced-by-invalid"),
        ("deprecated: Old.\nreplaced-by: other", {}, "replaced-by-cycle"),
        ("", {"evals/eval_queries.json": '{"queries": ["Fit this."]}'}, "cases-invalid"),
    ],
)
def test_keys_and_files_that_were_free_stop_nothing_unless_the_policy_says_so(author, metadata, files, rule):
    author.add("resize", files, metadata=metadata)
    author.add("other", metadata="deprecated: Old.\nreplaced-by: resize")

    assert rule in author.rules()
    author.run("check")
    author.run("pack")
    author.run("publish", "../site")

    author.write({"skillkit.yaml": f"policy:\n  rules: {{{rule}: error}}\n"})
    author.run("check", code=1)
