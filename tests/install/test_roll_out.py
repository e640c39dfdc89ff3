"""What a platform team meets when it rolls skills out with `install` and `update`."""

import pytest

from tests.support.projects import Upstream
from tests.support.terminal import Terminal

pytestmark = pytest.mark.needs_git

RESIZE = "ui-flows/resize/SKILL.md"


@pytest.fixture
def other(tmp_path):
    repository = Upstream(tmp_path / "other")
    repository.add("review")
    repository.commit("v1.0.0")
    return repository


@pytest.fixture
def two_sources(project, upstream, other):
    for source, skill in ((upstream, RESIZE), (other, "review/SKILL.md")):
        project.run("install", source.url, "--version", "^1")
        source.append(skill, "Second edition.\n")
        source.commit("v2.0.0")
    return project


@pytest.fixture
def drafted(project, upstream):
    """A project that follows ^1, whose source has an unreleased draft."""
    project.run("install", upstream.url, "--version", "^1")
    upstream.append(RESIZE, "A draft.\n")
    upstream.commit()
    return project


def test_installing_again_says_that_the_range_is_dropped_and_points_to_sync(drafted, upstream):
    run = drafted.run("install", upstream.url, "--all")

    assert "ui-flows/resize will no longer follow ^1" in run.stderr
    assert "skillkit sync" in run.stderr
    assert "range" not in drafted.lock["ui-flows/resize"]


def test_the_advice_on_a_dropped_range_keeps_it_and_declares_the_source(drafted, upstream):
    [warning] = drafted.json("install", upstream.url, "--all", "--dry-run")["warnings"]
    assert 'add --version "^1". Add --save too' in warning

    assert not drafted.json("install", upstream.url, "--all", "--version", "^1", "--save")["warnings"]
    drafted.run("sync", "--check")
    assert "A draft." not in drafted.read(RESIZE)


def test_a_dropped_ref_is_a_warning_too(project, upstream):
    project.run("install", upstream.url + "#v1.0.0")

    [warning] = project.json("install", upstream.url, "--all")["warnings"]

    assert "no longer follow #v1.0.0" in warning


@pytest.mark.needs_pty
@pytest.mark.parametrize(("answer", "code", "has_draft"), [("n", 1, False), ("y", 0, True)])
def test_a_terminal_asks_before_the_range_is_dropped(drafted, upstream, answer, code, has_draft):
    terminal = Terminal(drafted, "install", upstream.url, "--all")

    terminal.answer("Go ahead?", answer + "\r")

    assert terminal.finish() == code
    assert "no longer follow ^1" in terminal.screen.partition("Go ahead?")[0]
    assert ("A draft." in drafted.read(RESIZE)) is has_draft


def test_a_report_never_sets_a_tag_against_a_version(drafted, upstream):
    [dropped] = drafted.json("install", upstream.url, "--all")["skills"]
    [tagged] = drafted.json("update", "--version", "^1")["skills"]

    assert (dropped["version"], dropped["detail"]) == ("1.0", "no longer at the tag v1.0.0")
    assert (tagged["version"], tagged["detail"]) == ("v1.0.0", "was not at a release tag")


def test_outdated_marks_a_tag_that_stands_beside_something_else(project, upstream):
    upstream.replace(RESIZE, '  version: "1.0"\n', "  owner: us\n")
    upstream.commit()
    project.run("install", upstream.url)

    assert "tag v1.0.0" in project.run("outdated").stdout
    assert project.json("outdated")["skills"][0]["latest"] == "v1.0.0"


@pytest.mark.parametrize("spelling", ["{url}", "{url}/", "{url}#main"])
def test_a_range_can_be_kept_to_one_source(two_sources, upstream, spelling):
    result = two_sources.json("update", "--source", spelling.format(url=upstream.url), "--version", "^2")

    assert {skill_id: entry["tag"] for skill_id, entry in two_sources.lock.items()} == {
        "review": "v1.0.0",
        "ui-flows/resize": "v2.0.0",
    }
    assert result["notes"] == [f"the version range ^2 applies to the skills from {upstream.url} (ui-flows/resize)"]


def test_a_range_for_several_sources_names_them(two_sources, upstream, other):
    said = two_sources.run("update", "--version", "^2", "--dry-run").stderr

    sources = f"{other.url} (review) and {upstream.url} (ui-flows/resize)"
    assert f"^2 applies to the skills from {sources}; to apply it to only one source" in said


def test_outdated_selects_by_source(two_sources, other):
    assert [skill["id"] for skill in two_sources.json("outdated", "--source", other.url)["skills"]] == ["review"]


def test_a_source_folder_selects_only_the_skills_from_it(project, upstream):
    upstream.add("web/style")
    for category in ("ui-flows", "web"):
        project.run("install", upstream.skills / category)

    found = project.json("outdated", "--source", f"{upstream.skills / 'web'}/")["skills"]

    assert [skill["id"] for skill in found] == ["web/style"]


def test_a_skill_that_is_newer_than_the_tag_is_not_called_gone(project, upstream):
    upstream.add("fresh")
    upstream.commit()
    project.run("install", upstream.url, "-s", "fresh")

    assert "fresh is not in v1.0.0 of" in project.run("update", "--version", "1.0.0", code=1).stderr


def test_a_source_that_nothing_came_from_is_an_error(project, upstream, other):
    project.run("install", upstream.url)

    assert f"their sources are {upstream.url}" in project.run("update", "--source", other.url, code=1).stderr


@pytest.mark.parametrize(("kind", "has_cache"), [("url", True), ("url", False), ("root", True)])
def test_update_mentions_a_new_skill_once(project, upstream, empty_the_cache, kind, has_cache):
    source = getattr(upstream, kind)
    upstream.add("passed-over")
    upstream.commit()
    project.run("install", source, "-s", "resize")
    upstream.add("fresh")
    upstream.add("for-maintainers", metadata="internal: true")
    upstream.commit()
    if not has_cache:
        empty_the_cache()

    foreseen, first = project.json("update", "--dry-run")["notes"], project.json("update")["notes"]
    upstream.append(RESIZE, "More.\n")
    upstream.commit()

    assert first == foreseen
    assert [note.rpartition(": ")[2] for note in first] == ["fresh"]
    assert project.json("update")["notes"] == []
