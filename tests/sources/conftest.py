import pytest

from tests.support.git_server import GitServer


@pytest.fixture
def git_server(tmp_path):
    server = GitServer(tmp_path / "git-server")
    yield server
    server.stop()
