import base64

import pytest

from tests.support.projects import git
from tests.support.skills import snapshot

pytestmark = pytest.mark.needs_git

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture
def forge(upstream, home):
    """The user's git sends these hosts to the local repository, as a mirror would."""
    urls = [
        "https://github.com/acme/skills.git",
        "https://gitlab.com/acme/group/skills.git",
        "git@git.example.com:acme/skills",
    ]
    with open(home / ".gitconfig", "a") as config:
        config.write(f'[url "{upstream.url}"]\n' + "".join(f"insteadOf = {url}\n" for url in urls))
    return upstream


@pytest.mark.parametrize(
    "source",
    [
        "gh:acme/skills",
        "gh:acme/skills/skills/ui-flows#main",
        "gl:acme/group/skills",
        "git@git.example.com:acme/skills",
        "https://github.com/acme/skills/tree/feature/x/skills/ui-flows/resize",
        "https://github.com/acme/skills/blob/v1.0.0/skills/ui-flows/resize/SKILL.md",
        "https://gitlab.com/acme/group/skills/-/tree/feature/x/skills?ref_type=heads",
    ],
)
def test_each_form_of_source_goes_through_the_users_git(project, forge, source):
    git(forge.root, "branch", "feature/x")

    project.run("install", source)
    project.run("update")

    assert snapshot(project.skills) == snapshot(forge.skills)


def test_bare_owner_and_repo_says_what_it_became(project, forge):
    assert "https://github.com/acme/skills.git" in project.run("install", "acme/skills").stderr


def test_a_ref_is_a_branch_a_tag_or_a_commit_and_none_is_the_default_branch(project, upstream):
    first = git(upstream.root, "rev-parse", "HEAD")
    git(upstream.root, "switch", "--quiet", "--create", "trunk")
    second = upstream.release(SKILL, "600dp", "840dp")

    for ref, commit in {
        "": second,
        "#main": first,
        "#v1.0.0": first,
        f"#{first}": first,
        f"#{second[:8]}": second,
    }.items():
        project.run("install", upstream.url + ref)
        assert project.lock["ui-flows/resize"]["pin"] == commit
    assert "did you mean trunk?" in project.run("install", upstream.url + "#trnuk", code=3).stderr
    assert "v1.0.0" in project.run("install", upstream.url, "--version", "^3", code=1).stderr


def test_a_heading_in_a_readme_is_no_ref_and_the_hint_says_to_drop_it(project, upstream):
    assert "or leave 'installation' out" in project.run("install", upstream.url + "#installation", code=3).stderr


def test_an_address_without_its_scheme_is_given_one_in_the_hint(project):
    assert "write https://git.acme.test/acme/r" in project.run("install", "git.acme.test/acme/r", code=3).stderr
    assert "https://" not in project.run("install", "./git.acme.test/acme/r", code=3).stderr


def test_a_repository_is_fetched_once_and_shallowly_whatever_the_users_filters(
    project, upstream, home, tmp_path, monkeypatch
):
    upstream.add("other")
    upstream.write({".gitattributes": "* text eol=crlf filter=trap export-subst\n"})
    upstream.commit()
    with open(home / ".gitconfig", "a") as config:
        config.write(f'[core]\nautocrlf = true\n[filter "trap"]\nsmudge = touch {tmp_path}/ran\n')
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))

    project.run("install", upstream.url, "--all")
    project.run("update")

    fetches = [line for line in (tmp_path / "trace").read_text().splitlines() if "built-in: git fetch " in line]
    assert ["--depth=1" in line for line in fetches] == [True]
    assert snapshot(project.skills) == snapshot(upstream.skills)
    assert not (tmp_path / "ran").exists()


def test_a_token_in_the_url_is_used_but_never_stored_or_printed(project, upstream, serve, tmp_path, home):
    server = serve()
    git(server.folder, "clone", "--quiet", "--bare", upstream.root, "private")
    git(server.folder / "private", "update-server-info")
    with open(home / ".gitconfig", "a") as config:
        config.write("[credential]\nhelper = store\n")

    def guard(request):
        if request.headers["Authorization"] == "Basic " + base64.b64encode(b"bot:s3cr3t").decode():
            request.reply(200, {}, (server.folder / "private/info/refs").read_bytes())
        else:
            request.reply(401, {"WWW-Authenticate": 'Basic realm="x"'})

    server.script["/private/info/refs"] = [guard] * 50
    runs = [
        project.run("install", server.url.replace("//", "//bot:wr0ng@") + "/private", code=3),
        project.run("install", server.url.replace("//", "//bot:s3cr3t@") + "/private"),
        project.run("update", code=3),
    ]

    assert project.lock["ui-flows/resize"]["source"] == {"type": "git", "location": server.url + "/private"}
    assert "terminal prompts disabled" in runs[2].stderr
    assert not any(secret in run.text for run in runs for secret in ("s3cr3t", "wr0ng"))
    assert not any(b"s3cr3t" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
