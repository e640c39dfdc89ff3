"""The real gh, glab and actionlint, with an empty environment and no network but loopback."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skillkit
from tests.support import peers
from tests.support.manual import pages_workflow

CHECKOUT = Path(__file__).parents[2]
VERSIONS = {"gh": "2.102.0", "glab": "1.91.0", "actionlint": "1.7.12", "shellcheck": "0.10.0"}


def run_sandboxed(programs, home, *command, cwd):
    ip = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin")
    if not ip:
        pytest.skip("ip (iproute2) is needed to bring the sandbox's loopback up")
    try:
        sandbox = (*peers.without_network(), "sh", "-c", '"$0" link set lo up && exec "$@"', ip)
        installed = [peers.from_conda_forge(name, f"={VERSIONS[name]}", name) for name in programs]
    except peers.UnavailableError as error:
        pytest.skip(str(error))
    environment = peers.bare_environment(home, [str(Path(each.executable).parent) for each in installed])
    environment |= {"PYTHONPATH": str(Path(skillkit.__file__).parents[1]), "GLAB_SEND_TELEMETRY": "false"}
    result = subprocess.run([*sandbox, *command], cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_pull_requests_through_gh_and_glab(home, tmp_path):
    options = ("-q", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/inner")
    command = (sys.executable, "-B", "-m", "pytest", *options, "tests/interop/through_programs.py")

    assert "skipped" not in run_sandboxed(["gh", "glab"], home, *command, cwd=CHECKOUT)


@pytest.mark.parametrize("options", [[], ["--install-from", "git+https://git.example.com/skillkit.git@v1"]])
def test_actionlint_and_shellcheck_accept_the_github_workflow(project, home, options):
    project.run("init", "--ci", "github", *options)

    assert run_sandboxed(["actionlint", "shellcheck"], home, "actionlint", cwd=project.root) == ""


def test_actionlint_and_shellcheck_accept_the_manuals_pages_workflow(project, home):
    project.write({".github/workflows/catalogue.yml": pages_workflow()})

    assert run_sandboxed(["actionlint", "shellcheck"], home, "actionlint", cwd=project.root) == ""
