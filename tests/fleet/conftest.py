import pytest

from tests.support.git_server import GitServer
from tests.support.projects import Project


@pytest.fixture
def make_server(tmp_path):
    servers = []

    def start():
        servers.append(GitServer(tmp_path / f"forge-{len(servers)}"))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def forge(make_server):
    return make_server()


@pytest.fixture
def team(tmp_path, upstream):
    """Makes a checkout in `clones/` that has installed a source's skills and committed them."""

    def make(name, source=None, *options):
        project = Project(tmp_path / "clones" / name)
        project.run("install", source or upstream.url, "--all", *options)
        project.commit()
        return project

    return make


@pytest.fixture
def desk(tmp_path):
    """Runs commands in the folder that holds `clones/`, which is no repository."""
    desk = Project(tmp_path / "desk")
    desk.root = tmp_path
    return desk
