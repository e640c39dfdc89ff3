"""One pull request per branch, on a stand-in for Gitea. tests/interop runs the same stories through gh and glab."""

import os
import time
from unittest.mock import Mock

import pytest

from skillkit.base.errors import SourceError
from skillkit.fleet.proposal.forges.connect import ProgramApi
from tests.support.forge import TOKEN, Forge, Pull
from tests.support.git_server import basic
from tests.support.projects import git
from tests.support.skills import write_files

pytestmark = pytest.mark.needs_git

BRANCH = "skillkit/contribute-resize"
SKILL = "ui-flows/resize/SKILL.md"
CONTRIBUTE = ("contribute", "resize", "--pr")


@pytest.fixture
def forge(tmp_path, monkeypatch):
    server = Forge(tmp_path / "forge")
    monkeypatch.setenv("SKILLKIT_TOKEN", TOKEN)
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", server.host_and_port)
    yield server
    server.stop()


@pytest.fixture
def edited(project, upstream, forge):
    project.run("install", forge.host(upstream, "acme/skills.git"))
    project.append(SKILL, "\nAsk design first.\n")
    return project


@pytest.fixture
def pauses(monkeypatch):
    """The back-off's pauses, which are noted and skipped."""
    noted, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: noted.append(seconds) if seconds >= 1 else sleep(seconds))
    return noted


def tip(forge):
    return git(forge.folder / "acme/skills.git", "for-each-ref", "--format=%(objectname)", f"refs/heads/{BRANCH}")


class TestOnEveryForge:
    def test_one_is_opened_and_then_kept_up_to_date(self, edited, forge):
        assert edited.json(*CONTRIBUTE, "--dry-run")["action"] == "opened"
        assert (forge.pulls, tip(forge)) == ([], "")

        opened = edited.json(*CONTRIBUTE, "-m", "Ask désign\n\nThey know best.")
        [pull] = forge.pulls
        assert (opened["action"], opened["pull_request"]) == ("opened", f"{forge.url}/acme/skills/pulls/1")
        assert (pull.title, pull.branch, pull.base, pull.head) == ("Ask désign", BRANCH, "main", opened["commit"])
        pull.body = pull.body.replace("\n", "\r\n") + "\r\n\r\nA reviewer's note."
        assert edited.json(*CONTRIBUTE)["action"] == "unchanged"

        edited.append("ui-flows/resize/scripts/measure.sh", "echo twice\n")
        assert edited.json(*CONTRIBUTE)["action"] == "updated"
        assert forge.pulls == [pull]
        assert all(text in pull.body for text in ("They know best.", "scripts/measure.sh", "A reviewer's note."))
        assert pull.body.count("SKILL.md") == 1

    def test_a_change_that_was_turned_down_is_not_proposed_again_but_another_is(self, edited, forge):
        edited.run(*CONTRIBUTE)
        forge.pulls[0].state = "closed"
        git(forge.folder / "acme/skills.git", "branch", "-D", BRANCH)

        assert edited.json(*CONTRIBUTE)["action"] == "declined"
        assert (len(forge.pulls), tip(forge)) == (1, "")
        edited.append(SKILL, "And research.\n")
        assert edited.json(*CONTRIBUTE)["action"] == "opened"

    def test_a_forks_branch_of_the_same_name_and_a_merged_one_do_not_count(self, edited, forge):
        edited.run(*CONTRIBUTE)
        forge.pulls[0].state = "merged"
        forge.pulls.append(Pull("acme/skills", BRANCH, "main", "A stranger's", "Theirs.", is_from_fork=True))

        assert edited.json(*CONTRIBUTE)["action"] == "opened"
        forge.pulls += [Pull("acme/skills", f"other-{number}", "main", "Other", "") for number in range(5)]
        assert edited.json(*CONTRIBUTE)["action"] == "unchanged"
        assert forge.pulls[1].body == "Theirs."

    def test_it_waits_as_long_as_the_forge_asks(self, edited, forge, pauses):
        spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 600)}
        forge.refusals = [(403, {"Retry-After": "7"}), (403, spent)]

        run = edited.run(*CONTRIBUTE)

        assert pauses[0] == 7
        assert 400 < pauses[1] <= 600
        assert "waiting 7 seconds" in run.stderr
        assert len(forge.pulls) == 1

    def test_a_workflow_that_may_not_open_pull_requests_is_told_the_setting(self, edited, forge):
        forge.refusals = [(403, {}, "GitHub Actions is not permitted to create or approve pull requests.")]

        hint = edited.json(*CONTRIBUTE, code=3)["error"]["hint"]

        assert "Allow GitHub Actions to create and approve pull requests" in hint
        assert "auth login" not in hint

    def test_a_refusal_leaves_the_branch_pushed_and_says_how_to_sign_in(self, edited, forge):
        forge.refusals = [(401, {})]

        result = edited.json(*CONTRIBUTE, code=3)

        assert (result["action"], result["commit"], result["error"]["code"]) == ("pushed", tip(forge), "denied")
        assert forge.pulls == []


def add_a_persons_commit(forge, folder):
    git(folder.parent, "clone", "--branch", BRANCH, forge.folder / "acme/skills.git", folder)
    write_files(folder, {"NOTES": "A note.\n"})
    git(folder, "add", "NOTES")
    git(folder, "commit", "-m", "Add a note")
    git(folder, "push")


def test_a_new_pull_request_names_what_earlier_commits_on_its_branch_change(edited, forge, tmp_path):
    edited.run("contribute", "resize", "--push")
    add_a_persons_commit(forge, tmp_path / "clone")

    edited.run(*CONTRIBUTE)

    assert f"The whole branch changes `NOTES`, `skills/{SKILL}`." in forge.pulls[0].body


def test_a_commit_that_the_text_missed_is_made_known_by_the_next_run(edited, forge, tmp_path):
    edited.run(*CONTRIBUTE)
    add_a_persons_commit(forge, tmp_path / "clone")
    assert edited.json(*CONTRIBUTE)["action"] == "unchanged"
    edited.append("ui-flows/resize/scripts/measure.sh", "echo twice\n")
    edited.run("contribute", "resize", "--push")

    assert [edited.json(*CONTRIBUTE)["action"] for _ in range(2)] == ["updated", "unchanged"]
    assert "scripts/measure.sh" in forge.pulls[0].body
    forge.pulls[0].body = "A reviewer's own summary."
    assert edited.json(*CONTRIBUTE)["action"] == "unchanged"


def test_a_forge_that_is_down_for_an_hour_is_not_said_to_limit_the_rate(edited, forge):
    forge.refusals = [(503, {"Retry-After": "3600"})]

    assert "is unavailable for now" in edited.run(*CONTRIBUTE, code=3).stderr


def test_without_a_time_the_pauses_grow_and_then_it_gives_up(edited, forge, pauses):
    forge.refusals = [(429, {})] * 10

    assert "is limiting the rate" in edited.run(*CONTRIBUTE, code=3).stderr
    assert pauses == [2, 4, 8, 16, 32]


def test_it_does_not_wait_for_an_hour(edited, forge, pauses):
    forge.refusals = [(429, {"Retry-After": "3000"})]

    assert "again in 51 minutes" in edited.run(*CONTRIBUTE, code=3).stderr
    assert pauses == []


def test_a_token_for_another_host_is_not_sent(edited, forge, monkeypatch):
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", "git.example.com")

    assert "SKILLKIT_TOKEN_HOST" in edited.run(*CONTRIBUTE, code=3).stderr
    assert not any(headers["Authorization"] for _, headers in forge.requests)


@pytest.mark.needs_symlinks
def test_a_renamed_repository_is_followed(edited, forge):
    (forge.folder / "acme/renamed.git").symlink_to("skills.git")
    forge.renamed = {"acme/skills": "acme/renamed"}

    assert edited.json(*CONTRIBUTE)["pull_request"] == f"{forge.url}/acme/renamed/pulls/1"
    edited.append("ui-flows/resize/scripts/measure.sh", "echo twice\n")
    assert edited.json(*CONTRIBUTE)["action"] == "updated"
    assert "scripts/measure.sh" in forge.pulls[0].body


def test_redirects_in_a_circle_end(edited, forge):
    forge.renamed = {"acme/skills": "acme/skills"}

    assert "redirected a request" in edited.run(*CONTRIBUTE, code=3).stderr


def test_a_redirect_to_another_server_is_named_and_not_followed(edited, forge, serve):
    elsewhere = serve()
    forge.refusals = [(307, {"Location": f"{elsewhere.url}/pulls"})]

    run = edited.run(*CONTRIBUTE, code=3)

    assert elsewhere.requests == []
    assert f"{elsewhere.url}/pulls" in run.stderr


def test_what_git_pushes_with_opens_it_too(edited, forge, home, monkeypatch):
    monkeypatch.delenv("SKILLKIT_TOKEN")
    forge.authorization = basic("ann", "hunter2")
    (home / "accounts").write_text(forge.url.replace("//", "//ann:hunter2@") + "\n")
    git(edited.root, "config", "credential.helper", f"store --file '{home.as_posix()}/accounts'")

    assert edited.json(*CONTRIBUTE)["action"] == "opened"


@pytest.mark.needs_posix
def test_gh_and_glab_get_no_token_for_a_host_that_the_user_did_not_name(edited, forge, tmp_path, monkeypatch):
    spy = f"#!/bin/sh\nenv >> {tmp_path}/seen\nexit 1\n"
    monkeypatch.setenv("PATH", f"{write_files(tmp_path / 'bin', {'gh': spy, 'glab': spy})}:{os.environ['PATH']}")
    for name in ("GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.setenv(name, "meant-for-another")
    forge.kind = "github"

    assert "neither gh nor glab is signed in" in edited.run(*CONTRIBUTE, code=1).stderr

    seen = (tmp_path / "seen").read_text()
    assert f"GH_HOST={forge.host_and_port}" in seen
    assert f"GITLAB_HOST={forge.host_and_port}" in seen
    assert "meant-for-another" not in seen


@pytest.fixture
def gh_that_answers(tmp_path, monkeypatch):
    """Puts a `gh` on PATH that gives one answer to every request, and returns an API that calls it."""

    def install(status, text):
        write_files(tmp_path / "bin", {"gh": f"#!/bin/sh\nprintf 'HTTP/2.0 {status}\\n\\n{text}'\n"})
        (tmp_path / "bin/gh").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
        return ProgramApi("gh", f"{tmp_path.name}.test", {}, allowed=())

    return install


@pytest.mark.needs_posix
def test_a_gh_in_the_current_folder_is_never_used(gh_that_answers, tmp_path, monkeypatch):
    github = gh_that_answers(200, "from PATH")
    checkout = write_files(tmp_path / "checkout", {"gh": "#!/bin/sh\nprintf 'HTTP/2.0 200\\n\\nfrom the checkout'\n"})
    monkeypatch.chdir(checkout)
    monkeypatch.setenv("PATH", f".{os.pathsep}{os.environ['PATH']}")  # On Windows, `shutil.which` adds this itself.

    assert github.send("GET", "user", None).text == "from PATH"


@pytest.mark.needs_posix
def test_githubs_secondary_rate_limit_is_left_alone_for_a_minute_and_then_longer(gh_that_answers, pauses):
    github = gh_that_answers(403, '{"message": "You have exceeded a secondary rate limit"}')

    with pytest.raises(SourceError, match="is limiting the rate"):
        github.call("GET", "repos/acme/skills/pulls")

    assert pauses == [60, 120, 240, 480]


@pytest.mark.needs_posix
def test_writes_to_github_are_a_second_apart(gh_that_answers, monkeypatch):
    github, pauses = gh_that_answers(200, "{}"), []
    monkeypatch.setattr("skillkit.fleet.proposal.forges.api.time", Mock(monotonic=lambda: 100, sleep=pauses.append))

    for method in ("GET", "POST", "GET", "PATCH"):
        github.call(method, "repos/acme/skills/pulls")

    assert pauses == [1]
