import pytest

from tests.support.projects import Upstream


@pytest.fixture
def library(tmp_path):
    """A repository with two skills in `ui-flows` and one in `testing`, tagged v1.0.0."""
    repository = Upstream(tmp_path / "library")
    repository.add("ui-flows/resize")
    repository.add("ui-flows/insets", body="\n# Insets\n\nDraw behind the system bars.\n")
    repository.add("testing/review", body="\n# Review\n\nRead every changed line.\n")
    repository.commit("v1.0.0")
    return repository
