"""The `skills` CLI installs from what `publish` writes."""

import shutil

import pytest

from tests.support.projects import Project
from tests.support.skills import SCRIPT, snapshot


def contents(folder):
    """Without exec bits, which the `skills` CLI drops from any catalogue."""
    return {path: content for path, (content, _) in snapshot(folder, skip=[".skillkit.json"]).items()}


def own_skills(author):
    return {skill["name"]: contents(author.root / skill["path"]) for skill in author.json("list")["skills"]}


def installed(project):
    return {folder.name: contents(folder) for folder in (project.root / ".agents/skills").iterdir()}


@pytest.mark.parametrize("sub_path", ["", "/team/skills"], ids=["root", "sub-path"])
def test_a_catalogue_installs_whole(skills_cli, author, project, tmp_path, sub_path):
    author.add("ui-flows/resize", {"scripts/measure.sh": SCRIPT, "references/größe.md": "# Größe\n"})
    author.add("unversioned", version=None)
    author.run("new", "testing/review", "-d", "Reviews a change. Use when asked for a review.", "-y")
    author.run("publish", f"{tmp_path}/site{sub_path}")

    skills_cli.add(project, tmp_path / "site", sub_path=sub_path)

    assert sorted(installed(project)) == ["resize", "review", "unversioned"]
    assert installed(project) == own_skills(author)


def test_one_skill_installs_at_its_newest_version(skills_cli, author, project, tmp_path):
    author.add("testing/review")
    for version in ("1.9", "1.10"):
        author.add("ui-flows/resize", version=version)
        author.run("publish", tmp_path / "site")

    skills_cli.add(project, tmp_path / "site", "resize")

    assert installed(project) == {"resize": contents(author.skills / "ui-flows/resize")}


def test_a_catalogue_of_public_skills_installs_whole(corpus, skills_cli, project, tmp_path):
    author = Project(shutil.copytree(corpus / "google", tmp_path / "google"))
    author.run("publish", tmp_path / "site")

    skills_cli.add(project, tmp_path / "site")

    assert installed(project) == own_skills(author)
