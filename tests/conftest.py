import gc
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.projects import Project, Upstream
from tests.support.server import Server
from tests.support.skills import SCRIPT
from tests.support.system import NEEDS

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    # A shell makes its background jobs ignore Ctrl-C. The commands that tests interrupt would inherit that, and hang.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):  # They would also inherit the hang-up that `nohup` ignores.
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
    # Collect garbage as rarely as the command line does. Each full collection walks every collected test.
    gc.set_threshold(200_000)
    config.addinivalue_line("markers", "slow: under Wine, run only when asked for")
    for marker, (_, need) in NEEDS.items():
        config.addinivalue_line("markers", f"{marker}: skipped without {need}")


def pytest_collection_modifyitems(items):
    # The tests that fork go first. A fork is quicker while the process is small, and no worker is left with them last.
    items.sort(key=lambda item: not item.get_closest_marker("needs_fork"))
    for item in items:
        for marker, (is_met, need) in NEEDS.items():
            if not is_met and item.get_closest_marker(marker):
                item.add_marker(pytest.mark.skip(reason=f"needs {need}"))


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Every test has a home folder, a cache and a git identity of its own, and no proxy."""
    return isolate_environment(tmp_path, monkeypatch)


@pytest.fixture
def home(private_home):
    """The test's home folder. A test parameter named `home` replaces this fixture, so it must not do the isolating."""
    return private_home


def isolate_environment(tmp_path, monkeypatch):
    """Make a home folder and a cache in `tmp_path`, point the environment at them, and return the home folder."""
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text("[user]\nname = Test Author\nemail = author@example.com\n")
    for name in list(os.environ):
        if name.startswith(
            ("GIT_", "XDG_", "SSH_", "SKILLKIT_TOKEN", "SKILLKIT_SCANNER", "CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in {"HOME": folder, "USERPROFILE": folder, "SKILLKIT_CACHE_DIR": tmp_path / "cache"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("SKILLKIT_DEBUG", "1")
    return folder


@pytest.fixture
def empty_the_cache(tmp_path):
    return lambda: shutil.rmtree(tmp_path / "cache", ignore_errors=True)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def author(tmp_path):
    """Another project, whose own skills get packed or published."""
    return Project(tmp_path / "author")


@pytest.fixture(scope="session")
def upstream_original(tmp_path_factory):
    """The folder that `upstream` is copied from, since a copy is much quicker than five git commands."""
    folder = tmp_path_factory.mktemp("original")
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate_environment(folder, monkeypatch)
        repository = Upstream(folder / "upstream")
        repository.add("ui-flows/resize", {"scripts/measure.sh": SCRIPT})
        repository.commit("v1.0.0")
    return repository.root


@pytest.fixture
def upstream(tmp_path, upstream_original):
    """A git repository with one skill, `ui-flows/resize`, tagged v1.0.0."""
    return Upstream(shutil.copytree(upstream_original, tmp_path / "upstream", copy_function=shutil.copy))


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(folder=None, tls=None):
        folder = folder or tmp_path / f"served-{len(servers)}"
        folder.mkdir(exist_ok=True)
        servers.append(Server(folder, tls))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def make_key(tmp_path):
    """Makes an SSH key, and returns its path and its line for a policy's `signers`."""
    if not shutil.which("ssh-keygen"):
        pytest.skip("ssh-keygen is not installed")

    def make(name="platform", kind="ed25519"):
        path = tmp_path / f"{name}.key"
        subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", path], check=True)
        return path, f"{name}@example.com {Path(f'{path}.pub').read_text().strip()}"

    return make


@pytest.fixture
def corpus():
    if not os.environ.get("SKILLKIT_CORPUS"):
        pytest.skip("SKILLKIT_CORPUS doesn't name a folder of public skills")
    return Path(os.environ["SKILLKIT_CORPUS"]).resolve()
