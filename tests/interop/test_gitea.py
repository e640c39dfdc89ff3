"""Installing from a real forge, by the addresses that it gives."""

import random
import shutil

import pytest

from tests.interop.gitea import PASSWORD, USER
from tests.support.projects import Upstream, git
from tests.support.skills import snapshot

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture
def signed_in(gitea, project, home):
    """Only the project's own git settings name the credential helper."""
    (home / "accounts").write_text(gitea.url.replace("//", f"//{USER}:{PASSWORD}@").removesuffix("/forge") + "\n")
    git(project.root, "config", "credential.helper", f"store --file '{home}/accounts'")


def test_a_private_repository_through_a_credential_helper(gitea, signed_in, project, author, upstream):
    page = gitea.host(upstream, "private")
    author.run("install", page, code=3)

    project.run("install", page.replace("//", f"//{USER}@") + ".git")
    upstream.release(SKILL, "600dp", "840dp")
    gitea.push(upstream, page)
    project.run("update")

    assert snapshot(project.skills) == snapshot(upstream.skills)
    assert PASSWORD not in (project.root / "skillkit.lock").read_text()


def test_the_address_of_each_page(gitea, signed_in, project, upstream):
    first = git(upstream.root, "rev-parse", "HEAD")
    git(upstream.root, "switch", "--quiet", "--create", "feature/x")
    second = upstream.release(SKILL, "600dp", "840dp")
    gitea.host(upstream, "pages")
    api = f"repos/{USER}/pages"
    gitea.call("PATCH", api, json={"default_branch": "main"})
    file = gitea.call("GET", f"{api}/contents/skills/{SKILL}", params={"ref": "feature/x"})
    [category] = gitea.call("GET", f"{api}/contents/skills", params={"ref": "v1.0.0"})

    for address, commit in [
        (gitea.call("GET", api)["html_url"], first),
        (file["html_url"], second),
        (category["html_url"], first),
        (file["download_url"], second),
        (gitea.call("POST", f"{api}/releases", json={"tag_name": "v1.0.0"})["html_url"], first),
        (gitea.call("GET", f"{api}/git/commits/{second}")["html_url"], second),
    ]:
        project.run("install", address)
        assert project.lock["ui-flows/resize"]["pin"] == commit, address


@pytest.mark.parametrize("form", ["zipball_url", "tarball_url"])
@pytest.mark.parametrize(("private", "kind"), [(False, "archive"), (True, "git")], ids=["public", "private"])
def test_an_archive_download(gitea, signed_in, project, upstream, empty_the_cache, form, private, kind):
    gitea.host(upstream, name := f"{form}-{kind}", private=private)
    [tag] = gitea.call("GET", f"repos/{USER}/{name}/tags")

    project.run("install", tag[form])
    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")

    assert project.lock["ui-flows/resize"]["source"]["type"] == kind
    assert snapshot(project.skills) == snapshot(upstream.skills)


def test_a_private_release_asset_with_a_token(gitea, project, upstream, monkeypatch):
    gitea.host(upstream, "assets")
    archive = upstream.root / upstream.json("pack", "skills/ui-flows/resize")["path"]
    release = gitea.call("POST", f"repos/{USER}/assets/releases", json={"tag_name": "v1.0.0"})
    upload = {"attachment": ("resize.zip", archive.read_bytes())}
    asset = gitea.call("POST", f"repos/{USER}/assets/releases/{release['id']}/assets", files=upload)
    assert "SKILLKIT_TOKEN" in project.run("install", asset["browser_download_url"], code=3).stderr
    token = gitea.call("POST", f"users/{USER}/tokens", json={"name": "ci", "scopes": ["read:repository"]})
    monkeypatch.setenv("SKILLKIT_TOKEN", token["sha1"])
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", "127.0.0.1")

    project.run("install", asset["browser_download_url"])

    assert [skill_id.rpartition("/")[2] for skill_id in project.ids()] == ["resize"]


def test_a_repository_named_like_an_archive(gitea, project, upstream):
    project.run("install", gitea.host(upstream, "travel.skill", private=False))

    assert snapshot(project.skills) == snapshot(upstream.skills)


def test_a_private_submodule(gitea, signed_in, project, upstream, tmp_path):
    recorded, expected = git(upstream.root, "rev-parse", "HEAD"), snapshot(upstream.skills / "ui-flows/resize")
    upstream.release(SKILL, "600dp", "840dp")
    gitea.host(upstream, "inner")
    outer = Upstream(tmp_path / "outer")
    outer.write({".gitmodules": '[submodule "vendor"]\npath = vendor\nurl = ../inner.git\n'})
    (outer.root / "vendor").mkdir()
    git(outer.root, "update-index", "--add", "--cacheinfo", f"160000,{recorded},vendor")
    outer.commit()

    project.run("install", gitea.host(outer, "outer"))

    assert snapshot(project.skills / "ui-flows/resize") == expected


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_a_private_lfs_asset(gitea, signed_in, project, author, upstream, empty_the_cache):
    git(upstream.root, "lfs", "install", "--local")
    git(upstream.root, "lfs", "track", "*.bin")
    upstream.write({"skills/ui-flows/resize/assets/model.bin": random.Random(1).randbytes(100_000)})
    upstream.commit()
    assert git(upstream.root, "show", "HEAD:skills/ui-flows/resize/assets/model.bin").startswith("version https:")
    page = gitea.host(upstream, "lfs")
    project.write({".lfsconfig": f"[lfs]\nurl = {gitea.url}/{USER}/the-projects-own.git/info/lfs\n"})

    author.run("install", page.replace("//", f"//{USER}:{PASSWORD}@"))
    empty_the_cache()
    project.run("install", page)
    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")

    assert snapshot(project.skills) == snapshot(upstream.skills)
