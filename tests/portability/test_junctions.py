"""A junction is a link: nothing is read, copied, renamed or deleted through one that a symlink would stop."""

import pytest

from skillkit.base import symlinks
from skillkit.base.user_cache import cache_dir
from tests.support.skills import skill_md, snapshot, write_files
from tests.support.windows import Junctions

# Wine has no junctions, and the stand-in for other systems is made of symlinks.
pytestmark = pytest.mark.needs_real_system

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture
def junctions(monkeypatch):
    return Junctions(monkeypatch)


@pytest.fixture
def library(tmp_path):
    """Somebody's work outside the project, which no test may change."""
    folder = write_files(tmp_path / "library", {"index.js": "mine", "SKILL.md": skill_md("library")})
    before = snapshot(folder)
    yield folder
    assert snapshot(folder) == before


@pytest.mark.parametrize("place", ["node_modules/library", "library"])
def test_update_takes_a_junction_along_and_leaves_its_folder_alone(project, upstream, junctions, library, place):
    project.run("install", upstream.root)
    link = project.skills / "ui-flows/resize" / place
    junctions.create(link, library)
    upstream.replace(SKILL, "600dp", "840dp")

    project.run("update")

    assert "840dp" in project.read(SKILL)
    assert symlinks.is_link(link)
    assert link.samefile(library)
    assert project.states() == {"ui-flows/resize": "clean"}


def test_a_backup_renames_nothing_behind_a_junction(project, upstream, junctions, library):
    project.run("install", upstream.root)
    junctions.create(project.skills / "ui-flows/resize/library", library)

    assert "backed up to" in project.run("remove", "resize").stderr


def test_pack_does_not_follow_a_junction_out_of_the_project(project, junctions, library):
    junctions.create(project.add("x") / "library", library)

    assert "leaves the project" in project.run("pack", code=1).text


def test_a_skill_with_a_junction_to_it_counts_once(project, junctions):
    junctions.create(project.root / ".claude/skills/x", project.add("ui/x"))

    assert project.ids() == ["ui/x"]
    assert [link["action"] for link in project.json("link", "-a", "claude-code")["links"]] == ["unchanged"]


def test_update_does_not_write_through_a_junction_in_a_skills_place(project, upstream, junctions, tmp_path):
    project.run("install", upstream.root)
    elsewhere = (project.skills / "ui-flows/resize").rename(tmp_path / "elsewhere")
    junctions.create(project.skills / "ui-flows/resize", elsewhere)
    upstream.replace(SKILL, "600dp", "840dp")

    assert "is a symlink" in project.run("update", code=1).stderr
    assert "600dp" in (elsewhere / "SKILL.md").read_text()


def test_pruning_the_cache_deletes_a_junction_and_not_its_folder(project, junctions, library):
    link = cache_dir() / "repositories/moved"
    junctions.create(link, library)

    project.run("cache", "prune")

    assert not link.exists()
