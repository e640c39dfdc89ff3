"""The project's lock is never held over the network."""

import shutil
import threading

import pytest

from tests.support.projects import Project

FOLDER = "/.well-known/agent-skills"
PATIENCE = 60


@pytest.fixture
def site(project, author, serve):
    """A catalogue, from which the project has version 1.0 of `slow`."""
    server = serve()
    author.add("slow")
    author.run("publish", server.folder)
    project.run("install", server.url)
    project.add("own")
    return server


def while_downloading(project, server, path, arguments, meanwhile):
    """Run a command, and call `meanwhile` while it waits for `path`. Returns its exit code and its messages."""
    asked, go_on = threading.Event(), threading.Event()

    def stall(request):
        asked.set()
        go_on.wait(PATIENCE)
        request.reply(200, {}, (server.folder / path[1:]).read_bytes())

    server.script[path] = [stall]
    process = project.spawn(*arguments)
    try:
        assert asked.wait(PATIENCE), f"{path} was never asked for"
        meanwhile()
    finally:
        go_on.set()
    return process.wait(PATIENCE), process.stderr.read()


def move_without_waiting(project: Project):
    process = project.spawn("mv", "own", "moved")
    assert "waiting" not in process.communicate(timeout=PATIENCE / 2)[1]
    assert process.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("command", ["update", "install"])
@pytest.mark.parametrize(
    "path", ["slow/slow-1.1.zip", "slow/slow-1.0.zip", "base/base-1.0.zip"], ids=["new", "merge base", "required"]
)
def test_other_commands_run_during_any_download(project, author, site, empty_the_cache, command, path):
    project.append("slow/SKILL.md", "Mine.\n")
    author.add("base")
    author.add("slow", version="1.1", metadata="requires-skills: base")
    author.run("publish", site.folder)
    empty_the_cache()
    arguments = ["update"] if command == "update" else ["install", site.url, "-s", "slow"]

    code, _ = while_downloading(project, site, f"{FOLDER}/{path}", arguments, lambda: move_without_waiting(project))

    assert (code, project.ids()) == (0, ["base", "moved", "slow"])
    assert project.read("slow/SKILL.md") == author.read("slow/SKILL.md") + "Mine.\n"


def test_other_commands_run_while_a_restore_downloads(project, site, empty_the_cache):
    shutil.rmtree(project.skills / "slow")
    empty_the_cache()
    path = f"{FOLDER}/slow/slow-1.0.zip"

    code, _ = while_downloading(project, site, path, ["install"], lambda: move_without_waiting(project))

    assert (code, project.ids()) == (0, ["moved", "slow"])


def test_a_file_saved_during_the_download_is_kept(project, author, site):
    author.add("slow", version="1.1")
    author.run("publish", site.folder)

    def save():
        project.write({".agent/skills/slow/notes.md": "Mine"})

    code, _ = while_downloading(project, site, f"{FOLDER}/slow/slow-1.1.zip", ["update"], save)

    assert (code, project.read("slow/notes.md"), project.lock["slow"]["version"]) == (0, "Mine", "1.1")


def test_a_skill_removed_during_the_download_does_not_come_back(project, author, site):
    author.add("slow", version="1.1")
    author.run("publish", site.folder)
    path = f"{FOLDER}/slow/slow-1.1.zip"

    code, messages = while_downloading(project, site, path, ["update"], lambda: project.run("remove", "slow"))

    assert (code, project.ids(), "run the command again" in messages) == (1, ["own"], True)
