"""The workflows that `init --ci` writes."""

import json
import sys

import pytest
import yaml

from tests.support.skills import write_files

SOURCE = "git+https://git.example.com/tools/skillkit.git@v1"
GITHUB, GITLAB = ".github/workflows/skillkit.yml", ".gitlab-ci.yml"


def read(project, path):
    return yaml.safe_load((project.root / path).read_bytes())


@pytest.fixture
def installed_from(tmp_path, monkeypatch):
    """Sets what pip recorded when it installed skillkit."""

    def record(document):
        files = {"METADATA": "Name: skillkit-toolkit\nVersion: 0.1.0\n", "direct_url.json": json.dumps(document)}
        write_files(tmp_path / "site/skillkit_toolkit-0.1.0.dist-info", files)
        monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *sys.path])

    return record


def test_github_checks_pull_requests_and_syncs_on_a_schedule(project):
    project.run("init", "--ci", "github", "--install-from", SOURCE)

    workflow = read(project, GITHUB)
    check, sync = (
        "\n".join(step.get("run", "") for step in workflow["jobs"][job]["steps"]) for job in ("check", "sync")
    )
    assert {"pull_request", "schedule"} <= workflow[True].keys()  # YAML reads `on` as true.
    assert workflow["env"] == {"SKILLKIT_SOURCE": SOURCE}
    assert "skillkit check --format github\nskillkit status --check" in check
    assert "skillkit fleet sync . --pr" in sync
    assert "permissions" not in workflow["jobs"]["check"]


def test_gitlab_gets_the_same_jobs(project):
    project.run("init", "--ci", "gitlab", "--install-from", SOURCE)

    jobs = read(project, GITLAB)
    assert jobs[".skillkit"]["variables"] == {"SKILLKIT_SOURCE": SOURCE}
    assert jobs["skillkit-check"]["script"] == ["skillkit check", "skillkit status --check"]
    assert jobs["skillkit-sync"]["script"][-1] == 'skillkit fleet sync "$CI_PROJECT_URL.git" --pr'


@pytest.mark.parametrize(("service", "path"), [("github", GITHUB), ("gitlab", GITLAB)])
def test_a_workflow_is_never_overwritten(project, service, path):
    project.run("init", "--ci", service, "--dry-run")
    assert project.snapshot() == {}
    project.run("init", "--ci", service)
    assert f"unchanged {path}" in project.run("init", "--ci", service).stdout
    project.write({path: (project.root / path).read_text("utf-8") + "# Mine.\n"})
    before = project.snapshot()

    assert project.json("init", "--ci", service, code=1)["error"]["code"] == "exists"
    assert project.snapshot() == before


def test_a_gitlab_project_with_a_pipeline_gets_a_file_to_include(project):
    project.write({GITLAB: "build:\n  script: make\n"})

    run = project.run("init", "--ci", "gitlab")

    assert read(project, GITLAB) == {"build": {"script": "make"}}
    assert "skillkit-check" in read(project, ".gitlab/skillkit.yml")
    assert "include: .gitlab/skillkit.yml" in run.stderr


@pytest.mark.parametrize(
    ("record", "source"),
    [
        (
            {"url": "https://bot:hunter2@example.com/kit.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}},
            "git+https://example.com/kit.git@abc123",
        ),
        (
            {"url": "https://example.com/kit.whl", "archive_info": {"hashes": {"sha256": "abc"}}},
            "https://example.com/kit.whl#sha256=abc",
        ),
        ({"url": "file:///src/kit", "dir_info": {}}, "${{ vars.SKILLKIT_SOURCE }}"),
        ({"url": "file:///src/kit", "vcs_info": {"vcs": "git", "commit_id": "abc"}}, "${{ vars.SKILLKIT_SOURCE }}"),
    ],
)
def test_skillkit_comes_from_where_this_one_did_or_else_from_a_variable(project, installed_from, record, source):
    installed_from(record)

    run = project.run("init", "--ci", "github")

    assert read(project, GITHUB)["env"]["SKILLKIT_SOURCE"] == source
    assert ("until you set SKILLKIT_SOURCE" in run.stderr) == source.startswith("$")


@pytest.mark.parametrize(
    "source",
    ["skillkit", "skillkit-toolkit==0.1", "https://a:hunter2@x.com/a.whl", "https://x.com/${{ secrets.A }}", "-e ."],
)
def test_a_name_credentials_or_an_expression_is_no_source(project, source):
    run = project.run("init", "--ci", "github", f"--install-from={source}", code=2)

    assert "hunter2" not in run.text
    assert project.snapshot() == {}


def test_a_nested_project_is_sent_to_the_repositorys_root(project):
    project.write({"apps/pay/skillkit.yaml": ""})

    run = project.run("-C", project.root / "apps/pay", "init", "--ci", "github", code=2)

    assert "skillkit -C ../.. init --ci github" in run.stderr
