"""The host that skillkit checks, shows and records is the host that it connects to."""

import pytest

from skillkit.git.urls import parse_url
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.project import Project
from skillkit.sources.allowed import allows_source
from skillkit.sources.parse_address import parse_address
from tests.support.archives import zip_bytes
from tests.support.skills import skill_md, write_skill

MISLEADING_OVER_SSH = [
    "ssh://127.0.0.2%2f@127.0.0.1:1/a.git",
    "ssh://[127.0.0.2]@127.0.0.1:1/a.git",
    "ssh://127.0.0.1:1?@127.0.0.2:1/a.git",
    "ssh://git@127.0.0.1:1/a@[127.0.0.2]:1/a.git",
    "ssh://git@127.0.0.1:1/a%40%5B127.0.0.2%5D:1/a.git",
    "ssh://127.0.0.1:1?%40127.0.0.2:1/a.git",
    "ssh://%5B127.0.0.2%5D@127.0.0.1:1/a.git",
]


@pytest.mark.parametrize(
    "url",
    [
        *MISLEADING_OVER_SSH,
        "ssh://ann:SECRET@[127.0.0.2]@127.0.0.1:1/a.git",
        "git@127.0.0.1:a@[127.0.0.2]:a.git",
        "git://127.0.0.2%2F@127.0.0.1:1/a.git",
        "git+https://127.0.0.2?@127.0.0.1:1/a.git",
        "git+https://127.0.0.2:1?@127.0.0.1:1/a.git",
        "ssh://127.0.0.2:SECRET/REST@127.0.0.1:1/a.git",
        "git+https://127.0.0.2:SECRET/REST@127.0.0.1:1/a.git",
    ],
)
def test_a_url_with_an_unclear_host_is_refused_and_not_shown(project, url):
    run = project.run("install", url, code=2)

    assert "host is unclear" in run.stderr
    assert "SECRET" not in run.stderr


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("git+https://ann:a%2Fb%3F@host.test/a.git", "https://host.test/a.git"),
        ("git+https://CORP\\ann@host.test/a.git", "https://host.test/a.git"),
        ("git+https://host.test:8443/@scope/a.git", "https://host.test:8443/@scope/a.git"),
        ("git+https://host.test/a@[1].git", "https://host.test/a@[1].git"),
        ("git+https://[::1]/@scope/a.git", "https://[::1]/@scope/a.git"),
        ("ssh://ann%40acme.test@[::1]:22/a.git", "ssh://ann%40acme.test@[::1]:22/a.git"),
    ],
)
def test_an_unusual_login_or_path_is_accepted_if_the_host_is_clear(project, url, stored):
    assert parse_address(url, Project(project.root)).origin.location == stored


@pytest.mark.parametrize("url", MISLEADING_OVER_SSH)
def test_such_a_url_from_a_lock_or_a_submodule_is_neither_allowed_nor_trusted(project, url):
    project.write({"skillkit.yaml": "policy:\n  sources: ['ssh://127.0.0.1:1/*']\n"})
    (policy,) = Project(project.root).policies

    assert allows_source(policy, Origin(SourceKind.GIT, "ssh://git@127.0.0.1:1/a.git"), project.root)
    assert not allows_source(policy, Origin(SourceKind.GIT, url), project.root)
    assert not parse_url(url).has_unambiguous_host


def test_attach_does_not_download_from_a_host_that_hides_before_the_allowed_one(project, serve):
    allowed, other = serve(), serve()
    project.write({"skillkit.yaml": f"policy:\n  sources: ['{allowed.url}/*']\n"})
    write_skill(project.skills / "resize")
    url = f"{other.url}?@{allowed.url.removeprefix('http://')}/page.md"

    run = project.run("attach", "resize", "references/page.md", "--from", url, code=2)

    assert "host is unclear" in run.stderr
    assert other.paths == []


@pytest.mark.parametrize("is_redirected", [False, True])
def test_a_backslash_in_the_login_does_not_send_a_download_or_its_token_elsewhere(
    project, serve, monkeypatch, is_redirected
):
    named, other = serve(), serve()
    (named.folder / "x.zip").write_bytes(zip_bytes({"SKILL.md": skill_md()}))
    monkeypatch.setenv("SKILLKIT_TOKEN", "s3cr3t")
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", named.url)
    url = f"{other.url}\\@{named.url.removeprefix('http://')}/x.zip"
    named.script["/moved.zip"] = [(302, {"Location": url})]

    project.run("install", named.url + "/moved.zip" if is_redirected else url)

    assert other.paths == []
    assert named.paths[-1] == "/x.zip"
