import os
import shutil

import pytest

from tests.support.skills import snapshot


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def test_dir_prints_where_the_cache_is(project, cache):
    assert project.run("cache", "dir").stdout == f"{cache}\n"
    assert project.json("cache", "dir") == {"path": str(cache)}


@pytest.mark.needs_git
def test_prune_frees_what_came_from_git_and_offline_restore_still_works(project, upstream, cache):
    assert project.json("cache", "prune")["freed"] == 0
    project.run("install", upstream.url)
    shutil.rmtree(project.skills)
    before = snapshot(cache)

    predicted = project.json("cache", "prune", "--dry-run")["freed"]
    assert snapshot(cache) == before
    assert project.json("cache", "prune")["freed"] == predicted > 0

    assert not list(cache.rglob("*.pack"))
    project.run("install", "--offline")
    assert project.json("cache", "prune", "--all")["kept"] == 0
    assert snapshot(cache) == {}


def test_prune_leaves_the_temporary_files_of_a_running_command(project, cache):
    running, abandoned = (cache / "v1/repositories" / name for name in (".skillkit-new", ".skillkit-old"))
    running.mkdir(parents=True)
    abandoned.mkdir()
    os.utime(abandoned, (0, 0))

    project.run("cache", "prune", "--all")

    assert (running.exists(), abandoned.exists()) == (True, False)


@pytest.fixture
def many(project, author):
    """Enough skills to share one file in the cache, installed and then deleted."""
    for number in range(20):
        author.add(f"s{number}")
    project.run("install", author.root, "--all")
    shutil.rmtree(project.skills)
    return author


def test_many_skills_share_one_file_and_restore_from_it_alone(project, many, cache):
    expected = snapshot(many.skills)
    shutil.rmtree(many.root)

    project.run("install")

    stored = [path for path in snapshot(cache) if "/names/" not in path]
    assert (snapshot(project.skills), len(stored)) == (expected, 1)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"[1]\n", lambda data: data.replace(b"600", b"601")]
)
def test_a_damaged_shared_file_is_noticed_and_the_cache_mends(project, many, cache, damage):
    [bundle] = (cache / "v1/bundles").iterdir()
    bundle.write_bytes(damage(bundle.read_bytes()))
    expected = snapshot(many.skills)

    project.run("install")
    shutil.rmtree(many.root)
    shutil.rmtree(project.skills)
    project.run("install")

    assert snapshot(project.skills) == expected
