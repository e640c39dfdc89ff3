"""How much of a repository is fetched, and how much of it the cache keeps."""

import random
import shutil

import pytest

from tests.support.projects import git
from tests.support.skills import snapshot

pytestmark = pytest.mark.needs_git

SKILL = "ui-flows/resize/SKILL.md"
LARGE = 500_000
# The user's git sends this address to the local repository, which skillkit then knows only as a server.
SERVER = "https://git.example.com/skills.git"


def noise(seed):
    return random.Random(seed).randbytes(LARGE)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def large(upstream, home):
    """Beside the skill there is a large file, and another skill with a large asset."""
    upstream.write({"media/film.bin": noise(1)})
    upstream.add("other", {"assets/model.bin": noise(2)})
    upstream.commit()
    with open(home / ".gitconfig", "a") as config:
        config.write(f'[url "{upstream.url}"]\ninsteadOf = {SERVER}\n')
    return upstream


@pytest.fixture
def filtering(large):
    git(large.root, "config", "uploadpack.allowFilter", "true")
    return large


@pytest.fixture
def traced(tmp_path, monkeypatch):
    """A function that gives the git commands run since it was last called."""
    trace = tmp_path / "trace"
    trace.touch()
    monkeypatch.setenv("GIT_TRACE", str(trace))

    def commands():
        lines = trace.read_text().splitlines()
        trace.write_text("")
        return [line.partition("built-in: git ")[2].split()[0] for line in lines if "built-in: git " in line]

    return commands


@pytest.mark.needs_symlinks
def test_a_server_that_can_filter_sends_only_the_chosen_skills_files(project, filtering, tmp_path):
    filtering.write({"docs/guide.md": "Guide", "docs/more.md": "More"})
    (filtering.skills / "ui-flows/resize/docs").symlink_to("../../../docs")
    filtering.commit()

    project.run("install", SERVER, "-s", "resize")

    assert project.read("ui-flows/resize/docs/more.md") == "More"
    assert size_of(tmp_path / "cache") < LARGE / 10
    project.run("install", SERVER, "-s", "other")
    assert (project.skills / "other/assets/model.bin").read_bytes() == noise(2)


def test_many_skills_take_no_more_requests_than_one(project, filtering, traced, empty_the_cache):
    for number in range(6):
        filtering.add(f"many/s{number}", {"notes.md": f"Notes {number}"})
    filtering.commit()
    project.run("install", SERVER, "-s", "many")
    installed = snapshot(project.skills)
    assert traced().count("fetch") == 3  # The folders, each SKILL.md, and the chosen skills' files.

    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")

    assert (traced().count("fetch"), snapshot(project.skills)) == (2, installed)


def test_a_server_that_filters_but_gives_no_single_file_is_asked_for_the_whole_commit(project, filtering, home):
    with open(home / ".gitconfig", "a") as config:
        config.write("[protocol]\nversion = 0\n")

    project.run("install", SERVER, "--all")

    assert snapshot(project.skills) == snapshot(filtering.skills)


def test_a_repository_on_this_disk_is_read_where_it_is(project, large, tmp_path, traced):
    project.run("install", large.url, "-s", "resize")

    assert project.read(SKILL) == large.read(SKILL)
    assert (traced().count("fetch"), size_of(tmp_path / "cache") < LARGE / 10) == (1, True)


def test_a_large_file_is_not_kept_again_for_each_commit(project, large, tmp_path):
    project.run("install", SERVER, "-s", "resize")
    first = size_of(tmp_path / "cache")

    for number in range(3):
        large.append(SKILL, f"Change {number}.\n")
        large.commit()
        project.run("update")

    assert project.read(SKILL) == large.read(SKILL)
    assert size_of(tmp_path / "cache") - first < LARGE / 10


@pytest.mark.parametrize("command", ["update", "outdated"])
def test_with_no_new_commit_only_the_refs_are_asked_for(project, upstream, traced, empty_the_cache, command):
    project.run("install", upstream.url)
    empty_the_cache()
    traced()

    project.run(command)

    assert [name for name in traced() if name != "upload-pack"] == ["ls-remote"]


def test_a_repository_with_sha256_ids_installs(project, tmp_path, upstream):
    shutil.rmtree(upstream.root / ".git")
    git(upstream.root, "init", "--quiet", "--object-format=sha256")
    commit = upstream.commit()

    project.run("install", upstream.url)

    assert project.lock["ui-flows/resize"]["pin"] == commit


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:100] + bytes(len(data) - 120) + data[-20:]])
def test_damaged_objects_in_the_cache_are_fetched_again(project, author, large, tmp_path, damage):
    project.run("install", SERVER, "-s", "resize")
    for pack in (tmp_path / "cache").rglob("*.pack"):
        pack.chmod(0o644)
        pack.write_bytes(damage(pack.read_bytes()))
    large.release(SKILL, "600dp", "840dp")

    author.run("install", SERVER, "--all")

    assert snapshot(author.skills) == snapshot(large.skills)


def test_an_export_in_the_repository_is_not_fetched_for_the_sake_of_its_record(project, author, filtering, tmp_path):
    author.add("exported", {"assets/model.bin": noise(3)})
    author.run("export", filtering.root / "dist")
    filtering.commit()

    project.run("install", SERVER, "-s", "resize")

    assert size_of(tmp_path / "cache") < LARGE / 10


def test_a_subproject_is_not_fetched_for_the_sake_of_its_lock(project, filtering, tmp_path):
    filtering.write({"app/skillkit.lock": '{"version": 1, "skills": {}}\n', "app/film.bin": noise(3)})
    filtering.write({"app/skills/notes/SKILL.md": "---\nname: notes\ndescription: Takes notes.\n---\n"})
    filtering.commit()

    project.run("install", SERVER, "-s", "notes")

    assert size_of(tmp_path / "cache") < LARGE / 10
