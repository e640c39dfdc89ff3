"""Real public skills, from the folder that SKILLKIT_CORPUS names."""

import shutil

import pytest

from tests.support.skills import snapshot

COUNTS = {"android": 19, "google": 89, "expo": 21, "awesome-copilot": 44}


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_every_skill_installs_and_none_has_an_error(project, corpus, name, count):
    project.run("install", corpus / name, "--all")

    assert list(project.states().values()) == ["clean"] * count
    assert project.json("check", corpus / name)["checked"] == count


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
