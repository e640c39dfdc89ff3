"""Reading one commit from several threads, as `fleet status` does for a project that has several sources."""

import threading
from typing import NamedTuple

import pytest

from skillkit.base.spool import Spool
from skillkit.base.tree import File
from skillkit.sources.git.blobs import Blobs
from tests.support.projects import git

pytestmark = pytest.mark.needs_git


class Repository(NamedTuple):
    options: tuple[str, ...]


def test_threads_that_read_one_repository_each_get_their_own_files(project):
    contents = {f"{number}.txt": f"{number}\n".encode() * 5000 for number in range(8)}
    project.write(contents)
    project.commit()
    blob_ids = {path: git(project.root, "rev-parse", f"HEAD:{path}").strip() for path in contents}
    blobs, repository = Blobs(Spool()), Repository((f"--git-dir={project.root / '.git'}",))
    read = {}

    def read_often(path):
        read[path] = [blobs.read(repository, blob_ids[path], path, executable=False) for _ in range(50)]

    threads = [threading.Thread(target=read_often, args=[path], daemon=True) for path in contents]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(timeout=10)  # One whose answer went to another would wait for ever.

    assert read == {path: [File.of(data)] * 50 for path, data in contents.items()}
