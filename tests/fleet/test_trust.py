"""A repository's lock and settings are written by its team, and read with the rights of whoever runs the fleet."""

import json

import pytest

from tests.support.git_server import basic
from tests.support.projects import Project, git
from tests.support.skills import write_skill

pytestmark = pytest.mark.needs_git

SECRET = basic("ci", "s3cret")
ANSWERS_ANYONE = "!f() { echo username=ci; echo password=s3cret; }; f"


def point_at(project, kind, location):
    lock = json.loads((project.root / "skillkit.lock").read_bytes())
    for entry in lock["skills"].values():
        entry["source"] = {"type": kind, "location": location}
        entry["pin"] = entry["pin"] if kind == "git" else entry["digest"]
    project.write({"skillkit.lock": json.dumps(lock)})
    project.commit()


def error_of(desk, *arguments):
    [row] = desk.json("fleet", "status", *arguments, code=None)["projects"]
    return row["error"]


def authorizations(server):
    assert server.requests
    return {headers["Authorization"] for _, headers in server.requests} - {None}


def test_a_remote_repository_may_not_name_the_users_files(team, upstream, forge, desk):
    shop, folder = team("shop"), upstream.root.as_posix()
    named = [("git", upstream.url), ("git", folder), ("folder", folder), ("folder", "../../../../upstream")]
    named += [("folder", "ab:/../../../../../upstream"), ("archive", f"{folder}/x.skill"), ("catalogue", folder)]

    for number, (kind, location) in enumerate(named):
        point_at(shop, kind, location)
        error = error_of(desk, forge.host(shop, f"{number}.git"))
        assert (error["code"], "files on your disk" in error["message"]) == ("untrusted-source", True), location
        assert ("needs a checkout" in error["hint"]) == location.startswith("../")

    assert error_of(desk, f"{forge.url}/0.git", "--trust-folder", "upstream") is None


@pytest.mark.parametrize("setting", ["skills: ['{}']", "standards: '{}'"])
def test_nor_may_its_settings(project, upstream, forge, desk, setting):
    project.write({"skillkit.yaml": setting.format(upstream.root.as_posix())})
    project.commit()

    said = desk.run("fleet", "status", forge.host(project, "shop.git"), code=1).stdout

    assert "--trust-folder" in said
    assert "resize" not in said


def test_a_lock_may_not_name_a_transport_of_its_own(team, desk):
    point_at(team("shop"), "git", "helper://127.0.0.1/skills")

    assert error_of(desk, "clones")["code"] == "untrusted-source"


@pytest.mark.needs_symlinks
def test_a_symlink_in_a_commit_leads_to_nothing_on_the_disk(team, desk, tmp_path):
    write_skill(tmp_path / "private/ui-flows/resize", body="The merger is on Monday.\n")
    links = {
        "folder": (".agent/skills", tmp_path / "private"),
        "climbing": (".agent/skills", "../../../private"),
        "file": (".agent/skills/ui-flows/resize/SKILL.md", tmp_path / "private/ui-flows/resize/SKILL.md"),
        "lock": ("skillkit.lock", tmp_path / "private/ui-flows/resize/SKILL.md"),
    }
    for name, (path, target) in links.items():
        project = team(name)
        git(project.root, "rm", "--quiet", "-r", path)
        (project.root / path).parent.mkdir(exist_ok=True)
        (project.root / path).symlink_to(target)
        project.commit()

    run = desk.run("fleet", "status", "clones", "--json", code=1)

    assert "Monday" not in run.text
    found = {row["location"]: [skill["state"] for skill in row["skills"]] for row in json.loads(run.stdout)["projects"]}
    assert found == {
        "clones/climbing": ["missing"],
        "clones/file": ["modified"],
        "clones/folder": ["missing"],
        "clones/lock": [],
    }


@pytest.mark.needs_posix
def test_nothing_in_a_checkouts_git_settings_runs(team, upstream, forge, desk, tmp_path):
    shop, mark = team("shop", forge.host(upstream, "skills.git")), tmp_path / "ran"
    shop.replace("ui-flows/resize/SKILL.md", "600dp", "700dp")
    shop.write({".gitattributes": "* filter=x diff=x\n", ".agent/skills/ui-flows/resize/.gitignore": "*\n"})
    shop.commit()
    script = f"#!/bin/sh\ntouch {mark}\n"
    hooks = ("reference-transaction", "post-checkout", "post-index-change", "pre-auto-gc")
    shop.write({".git/run": script} | {f".git/hooks/{name}": script for name in hooks})
    keys = "core.fsmonitor core.askPass core.alternateRefsCommand filter.x.clean filter.x.smudge diff.x.textconv"
    for key in (*keys.split(), "credential.helper", "uploadpack.packObjectsHook", "core.sshCommand"):
        git(shop.root, "config", key, str(shop.root / ".git/run"))
    forge.authorization = SECRET

    said = shop.json("fleet", "status", ".", "--trust-host", forge.url, code=3)

    assert said["projects"][0]["skills"][0]["state"] == "modified"
    assert not mark.exists()


@pytest.fixture
def stranger(team, upstream, make_server):
    """A server that asks for a password, and that only the lock of `clones/shop` names."""
    server = make_server()
    team("shop", server.host(upstream, "skills.git"))
    server.authorization = SECRET
    server.requests.clear()
    return server


@pytest.mark.needs_posix
@pytest.mark.parametrize("way", ["helper", "header", "askpass"])
def test_credentials_for_any_server_reach_only_those_that_the_user_named(
    stranger, forge, desk, home, monkeypatch, tmp_path, way
):
    if way == "helper":
        git(home, "config", "--global", "credential.helper", ANSWERS_ANYONE)
    elif way == "header":
        git(home, "config", "--global", "http.extraHeader", f"Authorization: {SECRET}")
    else:
        desk.write({"askpass": '#!/bin/sh\ncase "$1" in User*) echo ci;; *) echo s3cret;; esac\n'})
        monkeypatch.setenv("GIT_ASKPASS", str(tmp_path / "askpass"))
    place = forge.host(Project(tmp_path / "clones/shop"), "shop.git")
    forge.authorization = SECRET

    error = error_of(desk, place)

    assert (authorizations(forge), authorizations(stranger)) == ({SECRET}, set())
    assert error_of(desk, place, "--trust-host", error["hint"].split()[-1]) is None


@pytest.mark.needs_posix
@pytest.mark.parametrize("way", ["store", "helper", "header", "netrc"])
def test_credentials_that_are_stored_for_a_server_still_reach_it(stranger, desk, home, way):
    if way == "store":
        git(home, "config", "--global", "credential.helper", "store")
        (home / ".git-credentials").write_text(stranger.url.replace("//", "//ci:s3cret@") + "\n")
    elif way == "helper":
        git(home, "config", "--global", f"credential.{stranger.url}.helper", ANSWERS_ANYONE)
    elif way == "header":
        git(home, "config", "--global", f"http.{stranger.url}.extraHeader", f"Authorization: {SECRET}")
    else:
        (home / ".netrc").write_text("machine 127.0.0.1 login ci password s3cret\ndefault login a password b\n")

    assert error_of(desk, "clones") is None


def test_a_trusted_folder_brings_its_local_submodules(team, upstream, forge, desk, tmp_path):
    shared, folder = Project(tmp_path / "shared"), "skills/ui-flows/resize/shared"
    shared.write({"notes.md": "Notes\n"})
    upstream.write({".gitmodules": f'[submodule "shared"]\npath = {folder}\nurl = ../shared\n'})
    shop = team("shop")
    (upstream.root / folder).mkdir()
    git(upstream.root, "update-index", "--add", "--cacheinfo", f"160000,{shared.commit()},{folder}")
    upstream.commit()

    said = desk.run("fleet", "status", forge.host(shop, "shop.git"), "--trust-folder", "upstream").stdout

    assert "behind" in said


def test_the_default_login_of_netrc_reaches_no_stranger_through_a_submodule(team, upstream, forge, desk, home):
    team("shop")
    folder = "skills/ui-flows/resize/shared"
    upstream.write({".gitmodules": f'[submodule "shared"]\npath = {folder}\nurl = {forge.url}/shared.git\n'})
    (upstream.root / folder).mkdir()
    git(upstream.root, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{folder}")
    upstream.commit()
    (home / ".netrc").write_text("default login ci password s3cret\n")

    said = desk.run("fleet", "status", "clones", code=1).text

    assert forge.requests == []
    assert "--trust-host" in said


def test_the_default_login_of_netrc_reaches_no_stranger(stranger, desk, home):
    (home / ".netrc").write_text("default login ci password s3cret\n")

    assert error_of(desk, "clones")["code"] == "untrusted-source"
    assert stranger.requests == []


def test_the_token_goes_only_to_its_own_host(team, forge, serve, desk, monkeypatch):
    other = serve()
    point_at(team("shop"), "catalogue", other.url)
    monkeypatch.setenv("SKILLKIT_TOKEN", "s3cret")
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", forge.url)

    assert error_of(desk, "clones")["code"] == "not-found"
    assert authorizations(other) == set()


@pytest.mark.needs_posix
def test_ssh_forwards_no_agent_to_a_stranger(team, desk, monkeypatch, tmp_path):
    point_at(team("shop"), "git", "git@127.0.0.1:skills.git")
    desk.write({"ssh": f'#!/bin/sh\necho "$@" >> {tmp_path}/ssh.log\nexit 1\n'})
    monkeypatch.setenv("GIT_SSH_COMMAND", str(tmp_path / "ssh"))

    assert error_of(desk, "clones")["code"] == "unreachable"
    assert (tmp_path / "ssh.log").read_text().startswith("-a ")
