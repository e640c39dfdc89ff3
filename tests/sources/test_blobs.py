"""Reading one commit from several threads, as `fleet status` does for a project that has several sources."""

import threading

import pytest

from skillkit.base.spool import Spool
from skillkit.base.tree import File
from skillkit.git.bare import BareRepository
from skillkit.git.blobs import ObjectReader
from tests.support.projects import git

pytestmark = pytest.mark.needs_git


def test_threads_that_read_one_repository_each_get_their_own_files(project, tmp_path):
    contents = {f"{number}.txt": f"{number}\n".encode() * 5000 for number in range(8)}
    project.write(contents)
    project.commit()
    reader, repository = ObjectReader(Spool()), BareRepository(tmp_path / "bare", "bare")
    repository.borrow_objects(project.root / ".git/objects")
    entries = repository.list_tree(git(project.root, "rev-parse", "HEAD"))
    read = {}

    def read_often(path):
        read[path] = [reader.read_file(repository, entries[path], path) for _ in range(50)]

    threads = [threading.Thread(target=read_often, args=[path], daemon=True) for path in contents]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(timeout=10)  # One whose answer went to another would wait for ever.

    assert read == {path: [File.from_bytes(data)] * 50 for path, data in contents.items()}
