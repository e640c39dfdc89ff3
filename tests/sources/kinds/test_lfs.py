"""Skills with files in Git LFS."""

import hashlib
import json
import shutil
import subprocess
from contextlib import closing

import pytest
from identify.vendor.licenses import LICENSES

from tests.support.git_host import GitHost
from tests.support.projects import Project, Upstream, git
from tests.support.skills import snapshot

needs_git_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")

LOGO = "ui-flows/resize/assets/logo.png"
PICTURE = b"\x89PNG" + bytes(range(256)) * 20


@pytest.fixture
def host(tmp_path):
    with closing(GitHost(tmp_path)) as server:
        yield server


def store(host, repository, path, content, size=None):
    """Commit a pointer, and put its content on the server."""
    digest = hashlib.sha256(content).hexdigest()
    host.objects[digest] = content
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {size or len(content)}\n"
    repository.write({f"{repository.skills_folder}/{path}": pointer})
    repository.commit()
    return digest


def downloads(host):
    return [path.removeprefix("/objects/") for path, _ in host.requests if path.startswith("/objects/")]


@needs_git_lfs
def test_only_a_chosen_skills_files_are_fetched_and_they_restore_later(project, upstream, host, empty_the_cache):
    upstream.add("other")
    store(host, upstream, "other/model.bin", b"model")
    logo = store(host, upstream, LOGO, PICTURE)

    listed = project.json("install", host.url_of(upstream), "--list")
    assert (downloads(host), [skill.get("error") for skill in listed["skills"]]) == ([], [None, None])
    project.run("install", host.url_of(upstream), "-s", "resize")

    installed = snapshot(project.skills)
    assert (downloads(host), installed[LOGO]) == ([logo], (PICTURE, False))
    store(host, upstream, LOGO, b"new")
    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")
    assert snapshot(project.skills) == installed
    project.run("update")
    assert project.read(LOGO) == "new"


@needs_git_lfs
def test_an_unchanged_file_is_not_downloaded_for_each_commit(project, upstream, host):
    logo = store(host, upstream, LOGO, PICTURE)
    project.run("install", host.url_of(upstream))
    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp")

    project.run("update")

    assert (downloads(host), snapshot(project.skills)[LOGO][0]) == ([logo], PICTURE)


@needs_git_lfs
@pytest.mark.parametrize("as_url", [True, False])
def test_a_submodule_on_this_disk_gives_its_own_files(project, upstream, tmp_path, as_url):
    library = Upstream(tmp_path / "library")
    git(library.root, "lfs", "install", "--local")
    git(library.root, "lfs", "track", "*.png", "SKILL.md")
    library.add("review", {"logo.png": PICTURE})
    library.commit()
    git(upstream.root, "-c", "protocol.file.allow=always", "submodule", "add", "../library", "vendor")
    upstream.commit()

    project.run("install", upstream.url if as_url else f"{upstream.root}#main", "-s", "review")

    assert snapshot(project.skills) == snapshot(library.skills)


@needs_git_lfs
@pytest.mark.parametrize("is_typed", [True, False])
def test_the_users_sign_in_is_used_and_no_lfsconfig_redirects_it(project, upstream, host, home, tmp_path, is_typed):
    host.login = "me:s3cret"
    if not is_typed:
        (home / ".git-credentials").write_text(host.url.replace("://", "://me:s3cret@") + "\n")
        git(home, "config", "--global", "credential.helper", "store")
    with closing(GitHost(tmp_path, "other:word")) as other:
        upstream.write({".lfsconfig": f"[lfs]\nurl = {other.url}/lfs\n"})
        project.write({".lfsconfig": f"[lfs]\nurl = {other.url}/lfs\n"})
        git(project.root, "config", "lfs.url", f"{other.url}/lfs")
        store(host, upstream, LOGO, PICTURE)

        process = project.spawn("install", host.url_of(upstream, host.login if is_typed else None))
        output = "".join(process.communicate())

    assert process.returncode == 0, output
    assert (other.requests, snapshot(project.skills)[LOGO][0]) == ([], PICTURE)
    assert "s3cret" not in output + json.dumps(project.lock)
    assert not (project.root / ".git/hooks").exists()


@needs_git_lfs
@pytest.mark.parametrize("fault", ["missing", "altered"])
def test_a_file_that_is_missing_or_altered_refuses_only_its_skill(project, upstream, host, fault):
    upstream.add("other")
    store(host, upstream, "other/model.bin", b"model")
    logo = store(host, upstream, LOGO, PICTURE)
    host.objects[logo] = PICTURE[::-1]
    if fault == "missing":
        del host.objects[logo]

    run = project.run("install", host.url_of(upstream), "--all", code=3)

    assert f"skills/{LOGO} is in Git LFS" in run.stderr
    assert (project.ids(), project.read("other/model.bin")) == (["other"], "model")


@needs_git_lfs
def test_a_pointer_that_understates_its_size_installs_nothing(project, upstream, host):
    store(host, upstream, LOGO, PICTURE, size=10)

    assert project.run("install", host.url_of(upstream), code=None).code in (3, 4)
    assert project.ids() == []


@needs_git_lfs
@pytest.mark.parametrize(("sizes", "limit"), [([201], "200 MiB for one file"), ([190] * 3, "500 MiB for one skill")])
def test_the_limits_are_checked_before_any_download(project, upstream, host, sizes, limit):
    for number, size in enumerate(sizes):
        store(host, upstream, f"{LOGO}{number}", bytes([number]), size * 2**20)

    assert limit in project.run("install", host.url_of(upstream), code=1).stderr
    assert downloads(host) == []


@pytest.mark.needs_posix
def test_without_git_lfs_the_file_is_named_and_the_other_skills_install(project, upstream, host, tmp_path, monkeypatch):
    upstream.add("other")
    store(host, upstream, LOGO, PICTURE)
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(programs))
    if not subprocess.run(["git", "lfs", "version"], capture_output=True, check=False).returncode:
        pytest.skip("git-lfs is part of this git")

    run = project.run("install", host.url_of(upstream), "--all", code=1)

    assert f"skills/{LOGO} is in Git LFS, and git-lfs was not found" in run.stderr
    assert project.ids() == ["other"]


@needs_git_lfs
def test_a_large_file_does_not_cost_a_skill_its_licence(project, upstream, host):
    upstream.add("ui-flows/resize", front="license: See LICENSE\n")
    upstream.write({"LICENSE": dict(LICENSES)["Apache-2.0"]})
    store(host, upstream, LOGO, PICTURE)
    project.write({"skillkit.yaml": "policy: {licenses: [Apache-2.0]}\n"})

    project.run("install", host.url_of(upstream))

    assert snapshot(project.skills)[LOGO][0] == PICTURE


@needs_git_lfs
def test_a_large_file_in_a_mirror_is_not_taken_for_an_edit(project, author, upstream, host):
    upstream.write({f"skills/{LOGO}": PICTURE})
    upstream.commit()
    author.run("install", upstream.url)
    author.commit()
    plain = Project(project.root.with_name("plain"))
    plain.run("install", author.url)
    store(host, author, LOGO, PICTURE)

    project.run("install", host.url_of(author))

    assert project.lock["ui-flows/resize"]["first-source"] == plain.lock["ui-flows/resize"]["first-source"]
