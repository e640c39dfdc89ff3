"""Real public skills, from the folder that SKILLKIT_CORPUS names."""

import re
import shutil

import pytest

from tests.support.projects import Upstream
from tests.support.skills import snapshot

COUNTS = {"android": 19, "google": 89, "expo": 21, "awesome-copilot": 44}

# Each edit is a pattern, whose first match in SKILL.md is replaced, and has one MINE or THEIRS.
OUR_EDITS = [
    (r"\Z", "Ask MINE first.\n"),
    (r"\Z", "ask MINE first"),
    (r"\Z", "\nAsk MINE first.\n"),
    (r"\Z", "- Ask MINE first\n"),
    (r"\Z", "\n## Our team\n\nAsk MINE first.\n"),
    (r"(?m)^(- |1\. )", r"\1Ask MINE first.\n\1"),
    (r"(?m)^(- |1\. )", r"\1With MINE: "),
]
THEIR_EDITS = {
    "a new version": (r"metadata:\n", "metadata:\n  version: 2.0.0-THEIRS\n"),
    "a word in the last sentence": (r"(?s)(.*\n[^\n]*?[a-z]{3}) ", r"\1 THEIRS "),
    "a section at the end": (r"\Z", "\n## What is new\n\nRead THEIRS.\n"),
}


def edit(path, pattern, replacement):
    path.write_bytes(re.sub(pattern, replacement, path.read_bytes().decode(), count=1).encode())


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_every_skill_installs_and_none_has_an_error(project, corpus, name, count):
    project.run("install", corpus / name, "--all")

    assert list(project.states().values()) == ["clean"] * count
    assert project.json("check", corpus / name)["checked"] == count


@pytest.mark.parametrize(("turn", "their_edit"), list(enumerate(THEIR_EDITS.values())), ids=THEIR_EDITS)
def test_edited_skills_update_with_every_edit_in_place(project, corpus, tmp_path, turn, their_edit):
    upstream = Upstream(tmp_path / "android")
    shutil.copytree(corpus / "android", upstream.skills)
    upstream.commit()
    project.run("install", upstream.url, "--all")
    expected = {}
    for number, skill_id in enumerate(project.ids(), turn):
        ours = project.skills / skill_id / "SKILL.md"
        edit(ours, *OUR_EDITS[number % len(OUR_EDITS)])
        edit(upstream.skills / skill_id / "SKILL.md", *their_edit)
        expected[skill_id] = ours.read_text(encoding="utf-8")
    upstream.commit()

    project.run("update")

    assert len(expected) == COUNTS["android"]
    for skill_id, edited in expected.items():
        merged, theirs = project.read(f"{skill_id}/SKILL.md"), upstream.read(f"{skill_id}/SKILL.md")
        assert merged.count("MINE") == merged.count("THEIRS") == 1, skill_id
        assert set(merged.split()) == set(edited.split()) | set(theirs.split()), skill_id


def test_a_bundle_of_categorised_skills_arrives_with_identical_paths_and_bytes(author, project, corpus):
    skills = shutil.copytree(corpus / "android", author.root / ".skills", ignore=lambda folder, names: ["LICENSE.txt"])

    project.run("install", author.root / author.json("pack")["path"])

    assert snapshot(project.skills) == snapshot(skills)
    assert len(project.ids()) == COUNTS["android"]


def test_a_catalogue_served_on_loopback_installs_the_same_as_its_source(author, project, corpus, serve):
    server = serve()
    shutil.copytree(corpus / "google/skills", author.skills)
    author.run("publish", server.folder)

    project.run("install", server.url, "--all")

    assert len(project.ids()) == COUNTS["google"]
    assert snapshot(project.skills).items() <= snapshot(author.skills).items()
    assert (
        project.json("search", "bigquery", "basics", "--in", server.url)["skills"][0]["id"] == "cloud/bigquery-basics"
    )
