"""`release`: what counts as a change, and as a raised version."""

import pytest

from tests.support.projects import git

pytestmark = pytest.mark.needs_git

SKILL = "ui-flows/resize/SKILL.md"


def test_a_branch_answers_only_for_its_own_changes(upstream):
    for name in ("raised", "edited"):
        upstream.add(name)
    upstream.commit("v1.1.0")
    git(upstream.root, "branch", "feature")
    upstream.replace("raised/SKILL.md", '"1.0"', '"1.1"')
    upstream.append("edited/SKILL.md", "More.\n")
    upstream.add("new-on-main")
    upstream.commit()
    git(upstream.root, "switch", "--quiet", "feature")
    upstream.run("release", "--check", "--since", "main")
    upstream.replace(SKILL, "600dp", "840dp")

    checked = upstream.json("release", "--check", "--since", "main", code=1)

    assert ([skill["id"] for skill in checked["skills"]], checked["removed"]) == (["ui-flows/resize"], [])
    assert checked["error"]["hint"] == "run `skillkit release --since main`"
    upstream.run("release", "--since", "main")
    upstream.run("release", "--check", "--since", "main")


def test_an_empty_since_is_not_the_last_tag(upstream):
    assert "--since was given as an empty string" in upstream.run("release", "--check", "--since", "", code=2).stderr


@pytest.mark.parametrize("spelling", ["1.0.0", "v1.0", "1"])
def test_another_spelling_of_the_version_is_no_raise(upstream, spelling):
    upstream.replace(SKILL, "600dp", "840dp")
    upstream.replace(SKILL, '"1.0"', f'"{spelling}"')

    upstream.run("release", "--check", code=1)
    assert upstream.json("release")["skills"][0]["version"] == "1.0.1"


def test_a_file_that_git_ignores_is_no_change(upstream):
    upstream.write({".gitignore": "*.log\n"})
    (upstream.skills / "ui-flows/resize/run.log").write_text("Output.\n")
    assert upstream.json("release", "--check")["skills"] == []

    (upstream.skills / "ui-flows/resize/notes.md").write_text("Not yet committed.\n")
    assert upstream.json("release", "--check", code=1)["skills"][0]["files"] == {"notes.md": "added"}


def test_a_version_outside_metadata_does_not_start_again_at_1(upstream):
    upstream.add("old", {"SKILL.md": "---\nname: old\ndescription: Use when asked.\nversion: 3.1.0\n---\nText.\n"})
    upstream.commit("v1.1.0")
    upstream.append("old/SKILL.md", "More.\n")
    before = upstream.snapshot()

    assert "its version 3.1.0 is a top-level key" in upstream.run("release", code=1).stderr
    assert upstream.snapshot() == before
