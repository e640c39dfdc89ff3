"""Whatever the user's own git can reach from the project, skillkit can, and it never waits for ever."""

import os
import random
import shutil
import time
from pathlib import Path

import pytest

from tests.support.git_server import basic
from tests.support.projects import git
from tests.support.skills import GITHUB_TOKEN, snapshot, write_files

pytestmark = pytest.mark.needs_git


@pytest.fixture
def private(git_server, upstream):
    git_server.authorization = basic("alice", "s3cr3t")
    return git_server.host(upstream, "r.git")


def files_with(text, folder):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


# The last three names start like a GitLab token, or are as long as one.
@pytest.mark.parametrize("user", ["alice", "glen-smith", "global-ci", "ChristopherJohnson85"])
def test_a_user_name_picks_the_helpers_account_now_and_later_but_stays_out_of_the_lock(
    project, private, git_server, home, user
):
    git_server.authorization = basic(user, "s3cr3t")
    logins = ("bob:other", f"{user}:s3cr3t")
    accounts = [private.replace("//", f"//{login}@").removesuffix("/r.git") for login in logins]
    git(home, "config", "--global", "credential.helper", f"store --file '{home.as_posix()}/accounts'")

    for command in (["install", private.replace("//", f"//{user}@")], ["update"]):
        (home / "accounts").write_text("\n".join(accounts) + "\n")
        project.run(*command)

    assert project.lock["ui-flows/resize"]["source"]["location"] == private


def test_a_teammate_whose_git_has_no_credentials_hears_how_to_give_them(project, private, home, empty_the_cache):
    project.run("install", private.replace("//", "//alice:s3cr3t@"))
    git(home, "config", "--global", "credential.helper", "!f() { echo password=s3cr3t; }; f")
    empty_the_cache()

    hint = project.run("update", code=3).stderr.partition("hint: ")[2]
    assert "credential helper" in hint
    git(project.root, *hint.split("`")[1].replace("NAME", "alice").split()[1:])

    project.run("update")


@pytest.mark.parametrize(
    ("user", "password"), [(GITHUB_TOKEN, ""), ("t0k3n", ""), ("bot", "p'w%$d\\n"), ("", "s3cr3t")], ids=range(4)
)
def test_a_secret_in_the_url_is_neither_stored_nor_printed(
    project, private, git_server, home, tmp_path, user, password
):
    git(home, "config", "--global", "credential.helper", "store")
    url = private.replace("//", f"//{user}:{password.replace('%', '%25')}@".replace(":@", "@"))

    refused = project.run("install", url, code=3)
    git_server.authorization = basic(user, password)
    accepted = project.run("install", url)

    assert (password or user) not in refused.text + accepted.text
    assert files_with(password or user, tmp_path) == []


@pytest.mark.parametrize(("user", "password"), [(GITHUB_TOKEN, ""), ("bot", "s3cr3t")], ids=["token", "password"])
def test_a_secret_in_the_url_is_on_no_command_line(project, private, git_server, tmp_path, monkeypatch, user, password):
    git_server.authorization = basic(user, password)
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))

    project.run("install", private.replace("//", f"//{user}:{password}@".replace(":@", "@")))

    trace = (tmp_path / "trace").read_text()
    assert "git fetch" in trace
    assert (password or user) not in trace


@pytest.mark.parametrize("place", ["project", "includeIf", "global"])
@pytest.mark.parametrize("way", ["header", "helper", "insteadOf"])
def test_the_settings_that_apply_in_the_project_serve_every_fetch(
    project, private, upstream, git_server, home, tmp_path, monkeypatch, place, way
):
    key, value = {
        "header": (f"http.{git_server.url}/.extraheader", "Authorization: " + basic("alice", "s3cr3t")),
        "helper": ("credential.helper", "!f() { echo 'username=alice'; echo password=s3cr3t; }; f"),
        "insteadOf": (f"url.{upstream.url}.insteadOf", private),
    }[way]
    file = {"project": project.root / ".git/config", "includeIf": home / "work", "global": home / ".gitconfig"}[place]
    git(home, "config", "--file", file, key, value)
    git(home, "config", "--global", f"includeIf.gitdir:{project.root.as_posix()}/.path", "work")
    git(project.root, "config", "http.postBuffer", "2000000")  # So that the project's settings always differ.
    monkeypatch.chdir(home)

    project.run("install", private)

    assert snapshot(project.skills) == snapshot(upstream.skills)
    assert files_with(value, tmp_path / "cache") == []


@pytest.mark.needs_posix
def test_the_projects_ssh_command_is_used_from_the_projects_folder(project, upstream):
    project.write({"tools/ssh": '#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n'})
    git(project.root, "config", "core.sshCommand", "tools/ssh")

    project.run("install", f"git@git.invalid:{upstream.root}")

    assert snapshot(project.skills) == snapshot(upstream.skills)


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


@pytest.mark.needs_linux
@pytest.mark.parametrize("asker", ["GIT_ASKPASS", "SSH_ASKPASS", "GIT_SSH", "helper"])
def test_a_program_that_never_answers_is_stopped_and_waited_for_once(
    project, private, home, monkeypatch, empty_the_cache, asker
):
    url = "git@git.invalid:r.git" if asker == "GIT_SSH" else private
    project.run("install", private.replace("//", "//alice:s3cr3t@"))
    project.write({"skillkit.lock": (project.root / "skillkit.lock").read_text().replace(private, url)})
    shutil.rmtree(project.skills)
    empty_the_cache()
    write_files(home, {"ask": f"#!/bin/sh\nsleep 600 &\necho $! >> '{home}/asked'\nwait\n"})
    if asker == "helper":
        git(project.root, "config", "credential.helper", str(home / "ask"))
    else:
        monkeypatch.setenv(asker, str(home / "ask"))
    monkeypatch.setenv("SKILLKIT_GIT_TIMEOUT", "1")

    assert "made no progress" in project.run("install", code=3).stderr

    [sleeper] = (home / "asked").read_text().split()
    for _ in range(500):  # A killed process takes a moment to go.
        time.sleep(0.01 if is_running(sleeper) else 0)
    assert not is_running(sleeper)


def test_a_slow_fetch_that_makes_progress_is_not_cut_off(project, upstream, git_server, monkeypatch):
    upstream.add("large", {"assets/film.bin": random.Random(1).randbytes(1_600_000)})
    upstream.commit()
    url = git_server.host(upstream, "r.git")
    git_server.pause = 0.04
    monkeypatch.setenv("SKILLKIT_GIT_TIMEOUT", "2")

    project.run("install", url, "-s", "large")

    assert snapshot(project.skills / "large") == snapshot(upstream.skills / "large")


@pytest.mark.needs_posix
def test_an_old_git_is_named_as_the_cause(project, upstream, tmp_path, monkeypatch):
    script = f"""#!/bin/sh
case "$*" in
*--version) echo "git version 2.26.2" ;;
*--no-write-fetch-head*) echo "error: unknown option" >&2; exit 129 ;;
*) exec '{shutil.which("git")}' "$@" ;;
esac
"""
    monkeypatch.setenv("PATH", str(write_files(tmp_path / "old", {"git": script})), prepend=os.pathsep)

    assert (
        "git 2.29 or newer is needed for this, and yours is 2.26.2" in project.run("install", upstream.url, code=1).text
    )
