"""The manual's workflow for GitHub Pages. tests/interop/test_forge_programs.py lints it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.manual import pages_workflow
from tests.support.projects import git


@pytest.fixture
def steps():
    return yaml.safe_load(pages_workflow())["jobs"]["publish"]["steps"]


def test_the_upload_keeps_well_known(steps):
    [upload] = (step for step in steps if step.get("uses") == "actions/upload-pages-artifact@v5")

    assert upload["with"] == {"path": "${{ runner.temp }}/site", "include-hidden-files": True}


@pytest.mark.needs_posix
def test_each_run_builds_on_the_last_ones_catalogue(steps, author, project, tmp_path):
    [script] = (step["run"] for step in steps if step.get("name") == "Publish")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    for run, version in enumerate(("1.0", "2.0", "2.0")):
        author.add("ui/resize", version=version)
        variables = {"GITHUB_SHA": author.commit(), "RUNNER_TEMP": str(tmp_path / f"temp-{run}"), "PATH": path}
        environment = os.environ | variables | {"URL": "https://skills.example.com"}
        subprocess.run(["bash", "-ec", script], cwd=author.clone(f"run-{run}").root, env=environment, check=True)

    assert git(author.root, "rev-list", "--count", "catalogue") == "2"
    assert not (tmp_path / "temp-2/site/.agent").exists()
    project.run("install", tmp_path / "temp-2/site", "-s", "resize", "--version", "^1")
    assert project.lock["ui/resize"]["version"] == "1.0"
