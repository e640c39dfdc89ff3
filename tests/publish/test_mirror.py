"""An organisation installs other people's skills, patches them, and offers them to its teams."""

import json
import shutil

import pytest

from tests.support.pages import Page
from tests.support.projects import Project, git
from tests.support.skills import snapshot

SKILL = "ui-flows/resize/SKILL.md"
PATCH = "3. Check the result on a phone, and ask the design team."


@pytest.fixture
def mirror(tmp_path, upstream):
    """A project that installed `resize`, patched it, and accepted the patch."""
    mirror = Project(tmp_path / "mirror")
    mirror.run("install", upstream.url, "--version", "^1")
    patch(mirror, "3. Check the result on a phone.", PATCH)
    return mirror


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture(params=["catalogue", "repository", "export"])
def offered(request, mirror, site):
    """The source from which teams get the mirror's skills."""
    if request.param == "repository":
        mirror.commit("v1.0.0")
        return mirror.url
    mirror.run("publish" if request.param == "catalogue" else "export", site, "--include-installed")
    return site


def patch(mirror, old, new):
    mirror.replace(SKILL, old, new)
    mirror.run("accept", "resize")


def list_versions(site):
    [entry] = json.loads((site / ".well-known/agent-skills/index.json").read_bytes())["skills"]
    return [release["version"] for release in entry["versions"]]


def test_installed_skills_are_published_only_when_asked_for(mirror, site):
    mirror.add("review")

    without = mirror.run("publish", site, "--json")
    with_them = mirror.json("publish", site, "--include-installed")

    assert [skill["id"] for skill in json.loads(without.stdout)["skills"]] == ["review"]
    assert (
        "left out 1 installed skill: ui-flows/resize; to publish installed skills too, add --include-installed"
        in without.stderr
    )
    assert [skill["id"] for skill in with_them["skills"]] == ["ui-flows/resize", "review"]


@pytest.mark.parametrize("command", ["publish", "export"])
def test_an_edit_that_was_not_accepted_or_a_missing_skill_stops_it(mirror, site, command):
    mirror.append(SKILL, "A draft.\n")
    assert "skillkit accept ui-flows/resize" in mirror.run(command, site, "--include-installed", code=1).stderr

    shutil.rmtree(mirror.skills / "ui-flows")
    assert "skillkit install" in mirror.run(command, site, "--include-installed", code=1).stderr
    assert not site.exists()


def test_a_team_gets_the_patch_and_sees_where_the_skill_first_came_from(upstream, mirror, offered, project):
    commit = git(upstream.root, "rev-parse", "HEAD")
    described = f"{upstream.url} at v1.0.0 ({commit[:7]}), patched"
    assert described in project.run("show", offered, "-s", "resize").stdout

    project.run("install", offered, "-s", "resize")

    [status] = project.json("status")["skills"]
    assert snapshot(project.root / status["path"]) == snapshot(mirror.skills / "ui-flows/resize")
    assert (status["first_source"]["location"], status["first_source"]["pin"]) == (upstream.url, commit)
    assert described in project.run("status").stdout
    assert described in project.run("show", "resize").stdout


def test_a_mirror_of_a_mirror_names_the_first_source_on_its_site(upstream, mirror, author, site):
    mirror.commit()
    author.run("install", mirror.url)

    author.run("publish", site, "--include-installed")

    facts = Page(site / "skills/resize/index.html").one("dl").words
    assert upstream.url in facts
    assert git(upstream.root, "rev-parse", "--short=7", "HEAD") in facts
    assert facts.endswith("Patchedyes")


def test_a_damaged_lock_in_a_mirror_does_not_stop_an_install(mirror, project):
    mirror.write({"skillkit.lock": "{"})

    project.run("install", mirror.root)

    assert PATCH in project.read(SKILL)


def test_a_changed_patch_is_a_new_release_and_so_is_taking_it_back(upstream, mirror, site, project, empty_the_cache):
    mirror.run("publish", site, "--include-installed")
    project.run("install", site, "-s", "resize", "--version", "^1")
    project.commit()
    behind = project.clone("behind")

    patch(mirror, "design team", "platform team")
    assert mirror.json("publish", site, "--include-installed")["skills"][0]["version"] == "1.0+mirror.2"
    assert mirror.json("publish", site, "--include-installed")["written"] == []
    assert "1.0+mirror.2" in project.run("update").stdout
    assert "platform team" in project.read(SKILL)
    assert project.json("outdated")["skills"][0]["wanted"] == "1.0+mirror.2"

    patch(mirror, "platform team", "design team")
    mirror.run("publish", site, "--include-installed")
    project.run("update")
    assert PATCH in project.read(SKILL)

    upstream.release(SKILL, '"1.0"', '"1.1"', "v1.1.0")
    mirror.run("update")
    mirror.run("publish", site, "--include-installed")
    assert list_versions(site) == ["1.0", "1.0+mirror.2", "1.0+mirror.3", "1.1"]

    empty_the_cache()
    shutil.rmtree(behind.skills)
    behind.run("install")
    assert PATCH in behind.read(SKILL)


def copy_and_edit(upstream, project):
    shutil.copytree(upstream.skills, project.skills)
    project.replace(SKILL, "Rotation recreates", "Folding recreates")


def test_a_copy_of_the_original_gets_the_mirrors_patch_and_keeps_its_edit(
    upstream, mirror, offered, project, empty_the_cache
):
    copy_and_edit(upstream, project)
    project.write({"skillkit.yaml": f'policy: {{sources: ["../site", "{mirror.url}"]}}\n'})
    upstream.release(SKILL, "600dp", "840dp")  # The mirror has not taken this.

    project.run("adopt", "resize", "--from", offered)
    empty_the_cache()
    assert "design team" not in project.run("diff").stdout
    project.run("update")

    text = project.read(SKILL)
    assert PATCH in text
    assert "Folding recreates" in text
    assert "600dp" in text
    assert "adopted" not in project.lock["ui-flows/resize"]


def test_a_copy_of_the_mirrors_version_needs_no_other_base(mirror, offered, project):
    copy_and_edit(mirror, project)

    project.run("adopt", "resize", "--from", offered)

    assert "copied-from" not in project.lock["ui-flows/resize"]["adopted"]


def test_without_the_original_the_patch_is_a_conflict_and_not_the_teams_deletion(upstream, offered, project):
    copy_and_edit(upstream, project)
    upstream.root.rename(upstream.root.with_name("gone"))

    assert "can't tell the mirror's changes from your edits" in project.run("adopt", "resize", "--from", offered).text
    assert "conflict" in project.run("update", code=None).text
    assert "Folding recreates" in project.read(SKILL)


def test_a_skill_is_not_restored_from_a_first_source_that_the_policy_forbids(
    upstream, mirror, site, project, empty_the_cache
):
    mirror.run("publish", site, "--include-installed")
    copy_and_edit(upstream, project)
    project.write({"skillkit.yaml": 'policy: {sources: ["../site"]}\n'})
    project.run("adopt", "resize", "--from", site)
    shutil.rmtree(project.skills)
    empty_the_cache()

    assert "is not allowed" in project.run("install", code=1).text


@pytest.fixture
def standards(tmp_path, upstream):
    """Standards that give every project `resize`, though only a mirror may install it from upstream."""
    standards, mirror = Project(tmp_path / "standards"), (tmp_path / "mirror").as_uri()
    mirrors = {mirror: [upstream.url], "gh:acme/mirror": [upstream.url]}
    policy = {"sources": ["gh:acme/*"], "mirrors": mirrors, "skills": [{"source": upstream.url}]}
    standards.write({"policy.yaml": json.dumps(policy)})
    standards.commit("v1.0.0")
    return standards


def test_the_standards_allow_a_mirror_the_sources_that_they_deny_to_others(standards, upstream, project):
    project.run("init", "--standards", standards.url, code=None)
    assert "is not allowed by the standards" in project.run("install", upstream.url, code=1).stderr

    git(project.root, "remote", "add", "origin", "git@github.com:Acme/mirror.git")
    project.run("install", upstream.url)
    project.run("check")

    git(project.root, "remote", "set-url", "origin", "https://github.com/acme/mirror-of-mine")
    assert project.rules() == ["policy-source"]


def test_the_fleet_knows_the_mirror_too(standards, mirror, project):
    mirror.run("init", "--standards", standards.url)
    mirror.commit()
    mirror.clone("cloned").run("check")
    other = Project(shutil.copytree(mirror.root, mirror.root.with_name("other"), symlinks=True))

    for command in (["status"], ["sync", "--dry-run"]):
        assert "not allowed" not in project.run("fleet", *command, mirror.url).text
        assert "not allowed" in project.run("fleet", *command, other.url, code=None).text


@pytest.mark.parametrize("kind", ["catalogue", "repository"])
def test_the_original_is_found_when_the_mirror_installed_it_from_a_folder(upstream, author, tmp_path, kind):
    author.run("install", upstream.root)
    patch(author, "3. Check the result on a phone.", PATCH)
    author.commit()
    author.run("publish", "site", "--include-installed")
    team = Project(tmp_path / "teams/pay")
    copy_and_edit(upstream, team)

    team.run("adopt", "resize", "--from", author.root / "site" if kind == "catalogue" else author.url)
    team.run("update")

    assert PATCH in team.read(SKILL)
    assert "Folding recreates" in team.read(SKILL)


def test_an_installed_skill_that_is_published_because_it_is_required_is_not_called_left_out(project, author, tmp_path):
    author.add("base")
    author.add("other")
    project.run("install", author.root, "--all")
    project.add("mine", metadata="requires-skills: base")

    assert "left out 1 installed skill: other;" in project.run("publish", tmp_path / "site").stderr
