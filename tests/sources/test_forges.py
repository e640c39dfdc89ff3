"""The addresses that people copy from forges. git's `insteadOf` and loopback servers stand in for the forges."""

import json
import shutil

import pytest

from skillkit.project.project import Project
from skillkit.sources.parse_address import parse_address
from tests.support.archives import zip_bytes
from tests.support.projects import git
from tests.support.skills import skill_md, snapshot, write_files

GITHUB = "https://github.com/acme/skills"
GITLAB = "https://git.acme.test/lab/acme/apps/skills"
GITEA = "https://git.acme.test/tea/acme/skills"
CLOUD = "https://bitbucket.org/acme/skills"
CENTER = "https://git.acme.test/stash/projects/ACME/repos/skills"
CENTER_GIT = "https://git.acme.test/stash/scm/acme/skills.git"
AZURE = "https://dev.azure.com/acme/My%20Apps/_git/skills"
STUDIO = "https://acme.visualstudio.com/DefaultCollection/Apps/_git/skills"
ITEMS = "https://dev.azure.com/acme/My%20Apps/_apis/git/repositories/skills/items"
FOLDER = "skills/ui-flows/resize"

# An address, and the ref and folder that it shows. `{commit}` is the first commit.
PAGES = [
    (f"{GITHUB}?tab=readme-ov-file#usage", None, ""),
    (f"{GITHUB}/tree/feature/x/skills", "feature/x", "skills"),
    (f"{GITHUB}/blob/{{commit}}/{FOLDER}/SKILL.md?plain=1#L3", "{commit}", FOLDER),
    (f"{GITHUB}/commit/{{commit}}", "{commit}", ""),
    (f"{GITHUB}/releases/tag/v1.0.0", "v1.0.0", ""),
    (f"{GITHUB}/releases/latest", "v1.0.0", ""),
    (f"https://raw.githubusercontent.com/acme/skills/refs/heads/feature/x/{FOLDER}/SKILL.md", "feature/x", FOLDER),
    (f"{GITLAB}/-/blob/twin/{FOLDER}/SKILL.md?ref_type=heads", "refs/heads/twin", FOLDER),
    (f"{GITLAB}/-/tags/twin", "twin", ""),
    (f"{GITEA}/src/branch/feature/x/skills", "feature/x", "skills"),
    (f"{GITEA}/raw/tag/v1.0.0/{FOLDER}/SKILL.md", "v1.0.0", FOLDER),
    (f"{CLOUD}/src/main/{FOLDER}/", "main", FOLDER),
    (f"{CENTER}/browse/skills?at=refs%2Fheads%2Ffeature%2Fx", "feature/x", "skills"),
    (f"{CENTER}/browse/{FOLDER}/SKILL.md", None, FOLDER),
    (f"{AZURE}?path=%2Fskills&version=GBfeature%2Fx&_a=contents", "feature/x", "skills"),
    (f"{STUDIO}#v1.0.0", "v1.0.0", ""),
]

# An address, and the repository and page that it is read as.
SHAPES = [
    ("https://www.github.com/acme/skills/tree/main", GITHUB + ".git", "main"),
    ("https://github.com/raw/skills/tree/main/src/x", "https://github.com/raw/skills.git", "main/src/x"),
    ("https://github.com/acme/travel.skill", "https://github.com/acme/travel.skill", None),
    (f"{GITHUB}/raw/main/SKILL.md", GITHUB + ".git", "main"),
    (f"{GITHUB}/zipball/feature/x", GITHUB + ".git", "feature/x"),
    (f"{GITHUB}/archive/refs/tags/v1.0.tar.gz", GITHUB + ".git", "refs/tags/v1.0"),
    ("https://codeload.github.com/acme/skills/legacy.zip/refs/heads/main", GITHUB + ".git", "refs/heads/main"),
    ("https://api.github.com/repos/acme/skills/tarball", GITHUB + ".git", None),
    ("https://raw.hub.acme.test/acme/skills/main/x/SKILL.md", "https://hub.acme.test/acme/skills.git", "main/x"),
    ("https://hub.acme.test/raw/acme/skills/main/x/SKILL.md", "https://hub.acme.test/acme/skills.git", "main/x"),
    ("https://gitlab.com/acme/apps/src/skills", "https://gitlab.com/acme/apps/src/skills", None),
    (f"{GITLAB}/-/raw/main/x/SKILL.md?inline=false", GITLAB + ".git", "main/x"),
    (f"{GITLAB}/-/releases/apps%2Fv1", GITLAB + ".git", "refs/tags/apps/v1"),
    (f"{GITLAB}/-/commit/0123abc", GITLAB + ".git", "0123abc"),
    (f"{GITLAB}/-/archive/main/skills-main.zip?ref_type=heads&path=x", GITLAB + ".git", "refs/heads/main/x"),
    (f"{GITEA}/src/commit/0123abc/my%20skills", GITEA + ".git", "0123abc/my skills"),
    (f"{GITEA}/archive/feature/x.zip", GITEA + ".git", "feature/x"),
    ("https://git.acme.test/tea/api/v1/repos/acme/skills/archive/main.tar.gz", GITEA + ".git", "main"),
    (f"{CLOUD}/commits/tag/v1", CLOUD + ".git", "refs/tags/v1"),
    (f"{CLOUD}/branch/feature/x", CLOUD + ".git", "refs/heads/feature/x"),
    (f"{CLOUD}/get/v1.zip", CLOUD + ".git", "v1"),
    (f"{CENTER}/commits/0123abc", CENTER_GIT, "0123abc"),
    (f"{CENTER}/raw/x/SKILL.md?at=v1", CENTER_GIT, "v1/x"),
    (CENTER.replace("/projects", "/rest/api/latest/projects") + "/archive?at=v1&format=zip", CENTER_GIT, "v1"),
    ("https://git.acme.test/users/ann/repos/skills/browse", "https://git.acme.test/scm/~ann/skills.git", None),
    (f"{AZURE}/commit/0123abc?refName=refs/heads/main", AZURE, "0123abc"),
    (f"{STUDIO}?version=GTv1&path=/x/SKILL.md", STUDIO, "refs/tags/v1/x"),
    (
        f"{ITEMS}?path=/x&versionDescriptor%5BversionType%5D=0&versionDescriptor%5Bversion%5D=main&%24format=zip",
        AZURE,
        "refs/heads/main/x",
    ),
    (f"{ITEMS}?path=/x/SKILL.md&versionDescriptor.version=main", AZURE, "main/x"),
]


@pytest.fixture
def forges(upstream, home):
    """Every ref has a text of its own. git may use no protocol but `file`, so that a wrong address goes nowhere."""
    for branch in ("feature/x", "twin"):
        git(upstream.root, "switch", "--quiet", "--create", branch, "main")
        upstream.release("ui-flows/resize/SKILL.md", "600dp", branch)
    git(upstream.root, "switch", "--quiet", "main")
    git(upstream.root, "tag", "twin")
    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp")
    urls = [GITHUB, *(f"{url}.git" for url in (GITHUB, GITLAB, GITEA, CLOUD)), CENTER_GIT, AZURE, STUDIO]
    with open(home / ".gitconfig", "a") as config:
        config.write('[protocol]\nallow = never\n[protocol "file"]\nallow = always\n')
        config.write(f'[url "{upstream.url}"]\n' + "".join(f"insteadOf = {url}\n" for url in urls))
    return upstream


@pytest.fixture(autouse=True)
def no_downloads_beyond_loopback(monkeypatch, serve, home):
    monkeypatch.setenv("https_proxy", serve(home).url)  # Which refuses to be one.


@pytest.mark.parametrize(("address", "ref", "folder"), PAGES)
def test_a_page_installs_what_it_shows(project, forges, address, ref, folder):
    commit = git(forges.root, "rev-parse", "v1.0.0^{commit}")
    ref = ref and ref.format(commit=commit)

    project.run("install", address.format(commit=commit))

    source = project.lock["ui-flows/resize"]["source"]
    assert (source.get("ref"), source.get("path", "")) == (ref, folder)
    assert project.read("ui-flows/resize/SKILL.md").strip() == git(
        forges.root, "show", f"{ref or 'HEAD'}:{FOLDER}/SKILL.md"
    )
    assert (project.skills / "ui-flows/resize/scripts/measure.sh").exists()


@pytest.mark.parametrize(("address", "repository", "page"), SHAPES)
def test_the_repository_behind_each_shape(tmp_path, address, repository, page):
    readings = parse_address(address, Project(tmp_path)).readings

    assert next((each.url, each.page) for each in readings if each.origin.kind == "git") == (repository, page)


def test_a_sub_path_may_look_like_part_of_a_page(project, upstream, git_server):
    url = git_server.host(upstream, "tools/code/src/acme/skills.git")

    project.run("install", url.removesuffix(".git") + "/src/branch/main/skills")

    assert project.lock["ui-flows/resize"]["source"] == {
        "type": "git",
        "location": url,
        "ref": "main",
        "path": "skills",
    }


@pytest.mark.parametrize("name", ["skills", "skills.git"])
def test_the_spelling_that_the_hint_gives_works_on_a_plain_git_server(project, upstream, git_server, name):
    url = git_server.host(upstream, name)

    project.run("install", f"{url}/-/tree/v1.0.0/{FOLDER}")

    assert project.lock["ui-flows/resize"]["source"] == {
        "type": "git",
        "location": url,
        "ref": "v1.0.0",
        "path": FOLDER,
    }


def test_a_catalogue_in_a_folder_named_like_a_page_is_still_one(project, author, git_server):
    author.add("x")
    author.run("publish", git_server.folder / "team/docs/src/site")

    project.run("install", git_server.url + "/team/docs/src/site")

    assert project.lock["x"]["source"]["type"] == "catalogue"


def test_a_repository_may_be_named_like_an_archive(project, upstream, git_server):
    project.run("install", git_server.host(upstream, "acme/travel.skill"))

    assert snapshot(project.skills) == snapshot(upstream.skills)


@pytest.mark.parametrize("download", ["zipball/main", "archive/main.zip", "get/main.zip"])
def test_a_download_is_an_archive_and_a_private_one_comes_through_git(project, author, upstream, git_server, download):
    address = git_server.host(upstream, "acme/skills.git").removesuffix(".git") + "/" + download
    archive = zip_bytes({"skills-main/skills/other/SKILL.md": skill_md("other")})
    git_server.script["/acme/skills/" + download] = [(200, {}, archive)]

    author.run("install", address)
    said = project.run("install", address).stderr

    assert author.lock["other"]["source"]["type"] == "archive"
    assert project.lock["ui-flows/resize"]["source"]["ref"] == "main"
    assert "skills.git#main as a git repository" in said


def test_the_page_of_a_committed_archive_installs_the_archive(project, git_server):
    page = b"<!DOCTYPE html>"
    files = {"blob/main/x.skill": page, "raw/main/x.skill": zip_bytes({"SKILL.md": skill_md()})}
    write_files(git_server.folder / "acme/skills", files)

    project.run("install", git_server.url + "/acme/skills/blob/main/x.skill")

    assert project.ids() == ["resize"]


@pytest.mark.parametrize(
    "address", ["/acme/skills/releases/download/v1/x.zip", "/api/v3/repos/acme/skills/releases/assets/7"]
)
def test_a_private_github_release_asset_installs_and_restores(project, serve, monkeypatch, empty_the_cache, address):
    github, storage = serve(), serve()
    write_files(storage.folder, {"blob": zip_bytes({"SKILL.md": skill_md()})})
    release = json.dumps({"assets": [{"id": 6, "name": "y.zip"}, {"id": 7, "name": "x.zip"}]}).encode()

    def asset(request):
        wants_bytes = request.headers["Accept"] == "application/octet-stream"
        request.reply(*((302, {"Location": storage.url + "/blob"}) if wants_bytes else (200, {}, b"{}")))

    api = "/api/v3/repos/acme/skills/releases"
    github.script = {f"{api}/tags/v1": [(200, {}, release)] * 2, f"{api}/assets/7": [asset] * 2}
    monkeypatch.setenv("SKILLKIT_TOKEN", "s3cr3t")
    monkeypatch.setenv("SKILLKIT_TOKEN_HOST", "127.0.0.1")

    project.run("install", github.url + address)
    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")

    assert project.lock["resize"]["source"] == {"type": "archive", "location": github.url + address}
    assert {headers["Authorization"] for _, headers in github.requests} == {"Bearer s3cr3t"}
    assert {headers["Authorization"] for _, headers in storage.requests} == {None}


def test_an_address_that_is_nothing_known_says_what_was_tried_and_how_to_spell_it(project, git_server):
    said = project.run("install", git_server.url + "/acme/skills/wiki", code=3).stderr
    assert all(words in said for words in ("catalogue", "git repository", "git+URL#REF", "URL/-/tree/REF/FOLDER"))

    assert "URL/-/tree/REF/FOLDER" in project.run("install", GITHUB + "/issues/3", code=2).stderr


def test_a_policy_judges_the_repository_and_folder_that_are_fetched(project, forges):
    project.write({"skillkit.yaml": "policy: {sources: ['gh:acme/skills/skills/ui-flows']}"})

    project.run("install", f"https://raw.githubusercontent.com/acme/skills/feature/x/{FOLDER}/SKILL.md")
    for address in (f"{GITHUB}/tree/main/skills", f"{GITHUB}/tree/main/other/skills/ui-flows"):
        assert project.json("install", address, code=1)["error"]["code"] == "policy"


def test_a_host_that_the_policy_does_not_allow_is_not_contacted(project, git_server):
    project.write({"skillkit.yaml": f"policy: {{sources: ['{git_server.url}/acme/*']}}"})

    for path in ("/other/r/tree/main/acme/x", "/other/r/zipball/main", "/other/r/raw/main/SKILL.md", "/other/r"):
        assert "not allowed" in project.run("install", git_server.url + path, code=1).stderr

    assert git_server.paths == []


@pytest.mark.parametrize(
    "address",
    [f"{AZURE}?path=/standards&version=GBmain", f"{GITEA}/src/branch/main/standards", f"{CENTER}/browse/standards"],
)
def test_standards_and_templates_take_the_same_addresses(project, author, forges, address):
    author.run("template", "new", forges.root / "standards")
    forges.commit("v1.1.0")

    project.run("init", "--standards", address)
    project.run("template", "update")
    author.run("new", "x", "-y", "-t", address.replace("standards", "standards/templates/team"))

    assert "team" in project.run("template", "list").stdout
    assert author.ids() == ["x"]


def test_standards_may_be_given_as_a_download(project, author, forges):
    author.run("template", "new", forges.root / "standards")
    forges.commit()

    project.run("init", "--standards", f"{GITLAB}/-/archive/main/skills-main.zip?path=standards")

    assert "team" in project.run("template", "list").stdout


@pytest.mark.parametrize("wrapper", ["", "standards-1.0/"])
def test_standards_and_templates_may_be_a_releases_assets(project, author, git_server, empty_the_cache, wrapper):
    author.run("template", "new", "standards")
    assets = "acme/standards/releases/download/v1"
    for name, folder in {"all": "standards", "one": "standards/templates/team"}.items():
        files = {wrapper + path: data for path, (data, _) in snapshot(author.root / folder).items()}
        write_files(git_server.folder / assets, {f"{name}.zip": zip_bytes(files)})

    project.run("init", "--standards", f"{git_server.url}/{assets}/all.zip")
    empty_the_cache()
    project.run("new", "x", "-y", "-t", "team")
    project.run("new", "y", "-y", "-t", f"{git_server.url}/{assets}/one.zip")
    project.run("template", "update")

    assert project.ids() == ["x", "y"]


def test_a_private_page_without_credentials_leads_with_gits_refusal(project, upstream, git_server):
    git_server.authorization = "Bearer s3cr3t"
    url = git_server.host(upstream, "acme/skills.git")

    said = project.run("install", url.removesuffix(".git") + "/src/branch/main", code=3).stderr

    assert said.startswith(f"error: git can't read {url}: could not read Username")
