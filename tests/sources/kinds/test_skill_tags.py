"""Repositories that release each skill under tags of its own."""

import shutil

import pytest

from tests.support.projects import git
from tests.support.skills import skill_md, snapshot

pytestmark = pytest.mark.needs_git


def release(upstream, skill_id, tag, **fields):
    upstream.add(skill_id, {"release.txt": tag}, version=None, **fields)
    return upstream.commit(tag)


def tags_in(project):
    return {skill_id: entry.get("tag") for skill_id, entry in project.lock.items()}


@pytest.fixture
def monorepo(upstream):
    """It has no tag for the whole repository, and unreleased work on its default branch."""
    git(upstream.root, "tag", "--delete", "v1.0.0")
    for skill_id, tag in [
        ("ui-flows/resize", "resize-v1.2.0"),
        ("review", "review-v1.9.0"),
        ("ui-flows/resize", "resize-v1.10.0"),
        ("ui-flows/resize", "resize-v2.0.0"),
        ("review", "unreleased"),
    ]:
        release(upstream, skill_id, tag)
    return upstream


@pytest.mark.parametrize(
    "prefix",
    [
        "resize-v",
        "resize-",
        "resize@",
        "resize/v",
        "resize--v",
        "resize_v",
        "@acme/resize@",
        "skills/ui-flows/resize/v",
    ],
)
def test_version_uses_the_skills_own_tags(project, upstream, prefix):
    for tag in (f"{prefix}1.2.0", f"{prefix}1.3.0-rc.1", f"{prefix}2.0.0", "auto-resize-v1.5.0", "resize-all-v1.6.0"):
        release(upstream, "ui-flows/resize", tag)

    project.run("install", upstream.url, "--version", "^1")

    assert project.read("ui-flows/resize/release.txt") == f"{prefix}1.2.0"


def test_each_skill_gets_its_own_commit_and_restores_and_updates_by_its_own_tags(project, monorepo, empty_the_cache):
    project.run("install", monorepo.url, "--all", "--version", "^1")
    installed = snapshot(project.skills)
    assert tags_in(project) == {"ui-flows/resize": "resize-v1.10.0", "review": "review-v1.9.0"}
    assert project.read("review/release.txt") == "review-v1.9.0"
    release(monorepo, "review", "review@1.11.0")
    monorepo.commit("v1.50.0")

    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")
    assert snapshot(project.skills) == installed
    rows = {each["id"]: (each["wanted"], each["latest"]) for each in project.json("outdated")["skills"]}
    assert rows["review"] == ("review@1.11.0", "review@1.11.0")
    assert rows["ui-flows/resize"] == ("resize-v1.10.0", "resize-v2.0.0")
    project.run("update")
    assert tags_in(project) == {"ui-flows/resize": "resize-v1.10.0", "review": "review@1.11.0"}
    project.run("update", "resize", "--version", "^2")
    assert project.read("ui-flows/resize/release.txt") == "resize-v2.0.0"


def test_a_skill_with_no_tag_in_the_range_is_refused_with_its_own_versions(project, monorepo):
    run = project.run("install", monorepo.url, "--all", "--version", "^2", code=1)

    assert "matches ^2 for review" in run.stderr
    assert "its versions are review-v1.9.0\n" in run.stderr
    assert tags_in(project) == {"ui-flows/resize": "resize-v2.0.0"}


def test_a_checkout_and_a_folder_in_it_use_the_tags_too(project, monorepo):
    project.run("install", monorepo.skills / "review", "--version", "^1")

    assert project.read("review/release.txt") == "review-v1.9.0"


def test_a_skill_that_has_moved_since_its_tag_is_found_there(project, monorepo):
    git(monorepo.root, "mv", "skills/review", "skills/ui-flows/review")
    monorepo.commit()

    project.run("install", monorepo.url, "-s", "review", "--version", "^1")

    assert tags_in(project) == {"review": "review-v1.9.0"}


def test_a_withdrawn_tag_neither_lowers_a_skill_nor_moves_it_to_the_repositorys_tags(project, monorepo):
    project.run("install", monorepo.url, "-s", "resize", "--version", "^1")
    monorepo.commit("v1.50.0")

    git(monorepo.root, "tag", "--delete", "resize-v1.10.0")
    assert "--allow-downgrade" in project.run("update", code=1).stderr
    git(monorepo.root, "tag", "--delete", "resize-v1.2.0")
    assert "no tag" in project.run("update", code=1).stderr
    assert tags_in(project) == {"ui-flows/resize": "resize-v1.10.0"}


def test_a_lock_on_the_repositorys_tags_stays_there_until_a_range_leaves_them(project, upstream):
    project.run("install", upstream.url, "--version", "^1")
    release(upstream, "ui-flows/resize", "v1.1.0")
    release(upstream, "ui-flows/resize", "resize-v1.5.0")

    for command in (["update"], ["update", "--version", "^1"], ["install", upstream.url, "--version", "^1"]):
        project.run(*command)
        assert tags_in(project) == {"ui-flows/resize": "v1.1.0"}
    project.run("update", "--version", "^1.5")
    assert tags_in(project) == {"ui-flows/resize": "resize-v1.5.0"}


def test_a_skill_without_tags_of_its_own_follows_the_repositorys(project, upstream):
    release(upstream, "review", "review-v1.4.0")

    project.run("install", upstream.url, "--all", "--version", "^1")

    assert tags_in(project) == {"ui-flows/resize": "v1.0.0", "review": "review-v1.4.0"}


def test_a_required_skill_comes_at_its_own_newest_release_or_else_from_the_same_commit(project, monorepo):
    monorepo.add("plain")
    release(monorepo, "audit", "audit-v5.0.0", metadata="requires-skills: review plain")

    project.run("install", monorepo.url, "-s", "audit", "--version", "^5")

    assert tags_in(project) == {"audit": "audit-v5.0.0", "plain": "audit-v5.0.0", "review": "review-v1.9.0"}
    release(monorepo, "review", "review-v2.0.0")
    project.run("update")
    assert tags_in(project) == {"audit": "audit-v5.0.0", "plain": "audit-v5.0.0", "review": "review-v2.0.0"}


def test_many_skills_at_commits_of_their_own_need_few_open_files(project, upstream):
    resource = pytest.importorskip("resource")
    for number in range(24):
        release(upstream, f"s{number}", f"s{number}-v1.0.0")

    def limit_open_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    project.spawn("install", upstream.url, "--all", "--version", "^1", preexec_fn=limit_open_files).communicate()

    assert len(project.ids()) == 25


def test_a_sample_inside_a_tagged_skill_comes_along_as_its_files(project, author):
    author.write({"SKILL.md": skill_md("resize"), "examples/sample/SKILL.md": skill_md("sample")})
    author.commit("resize-v1.0.0")

    project.run("install", author.url, "--version", "^1")

    assert tags_in(project) == {"resize": "resize-v1.0.0"}
