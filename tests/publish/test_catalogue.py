import hashlib
import json
import shutil

import pytest

from tests.support.archives import tar_bytes, unzipped
from tests.support.projects import Project
from tests.support.skills import SCRIPT, skill_md, snapshot, write_files

FOLDER = ".well-known/agent-skills"
SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"


class Publisher(Project):
    def publish(self, *arguments, code=0):
        return self.run("publish", self.site, *arguments, code=code)

    def release(self, version, *arguments, **fields):
        self.add(
            "ui/resize",
            {"scripts/a.sh": SCRIPT},
            version=version,
            body=f"Run scripts/a.sh\n\nVersion {version}\n",
            **fields,
        )
        return self.publish(*arguments)

    @property
    def index(self):
        return json.loads((self.site / FOLDER / "index.json").read_text())


@pytest.fixture
def publisher(tmp_path, serve):
    repository = Publisher(tmp_path / "publisher")
    repository.server = serve()
    repository.site, repository.site_url = repository.server.folder / "team", repository.server.url + "/team"
    repository.add("testing/review")
    repository.release("1.0")
    return repository


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def test_the_index_follows_the_discovery_format(publisher):
    entry = publisher.index["skills"][0]
    archive = publisher.site / FOLDER / entry["url"]

    assert publisher.index["$schema"] == SCHEMA
    assert (entry["name"], entry["type"], entry["category"], entry["version"]) == ("resize", "archive", "ui", "1.0")
    assert entry["digest"] == digest(archive.read_bytes())
    assert unzipped(archive).keys() == {"SKILL.md", "scripts/a.sh"}
    assert "resize/SKILL.md" in unzipped(publisher.site / "downloads/resize/resize-1.0.skill")


def test_every_skill_that_needs_a_new_version_is_named_at_once(publisher):
    skills = [f"ui/fit-{number}" for number in range(7)]
    for skill in skills:
        publisher.add(skill, version="2.0")
    publisher.publish()
    for skill in skills:
        publisher.append(f"{skill}/SKILL.md", "Changed.\n")

    error = publisher.json("publish", publisher.site, code=1)["error"]

    assert error["message"].endswith(": " + ", ".join(f"{skill} 2.0" for skill in skills))


def test_a_version_never_changes_and_earlier_ones_stay(publisher):
    write_files(publisher.site, {"CNAME": "mine", "index.html": "my home page"})
    publisher.publish()
    before = snapshot(publisher.site)
    assert publisher.json("publish", publisher.site)["written"] == []

    publisher.append("ui/resize/SKILL.md", "Changed.\n")
    assert "raise metadata.version" in publisher.publish(code=1).stderr
    assert snapshot(publisher.site) == before

    for version in ("1.10", "1.9", "2.0-rc.1"):
        publisher.release(version)
    entry = publisher.index["skills"][0]
    assert [release["version"] for release in entry["versions"]] == ["1.0", "1.9", "1.10", "2.0-rc.1"]
    assert entry["version"] == "1.10"
    assert [(publisher.site / name).read_text() for name in ("CNAME", "index.html")] == ["mine", "my home page"]


def test_only_own_skills_are_published_and_unversioned_ones_go_by_digest(publisher, project, upstream):
    publisher.run("install", upstream.url, "--as", "borrowed")
    publisher.add("plain", version=None)
    publisher.publish()
    project.run("install", publisher.site_url + "/index.html", "-s", "plain")
    publisher.append("plain/SKILL.md", "More.\n")
    publisher.publish()

    project.run("update")

    assert [entry["name"] for entry in publisher.index["skills"]] == ["plain", "resize", "review"]
    assert project.read("plain/SKILL.md").endswith("More.\n")
    assert "no version" in project.run("install", publisher.site_url, "-s", "plain", "--version", "*", code=1).stderr


def test_install_outdated_update_and_restore_download_only_what_they_need(publisher, project, empty_the_cache):
    project.run("install", publisher.site_url, "-s", "resize", "--version", "^1")
    assert publisher.server.paths == [f"/team/{FOLDER}/index.json", f"/team/{FOLDER}/resize/resize-1.0.zip"]
    assert snapshot(project.skills / "ui") == snapshot(publisher.skills / "ui")
    project.replace("ui/resize/SKILL.md", "Run ", "Always run ")
    publisher.release("1.1")
    publisher.release("2.0", metadata="deprecated: use fit")
    empty_the_cache()

    [versions] = project.json("outdated")["skills"]
    assert (versions["current"], versions["wanted"], versions["latest"], versions["deprecated"]) == (
        "1.0",
        "1.1",
        "2.0",
        "use fit",
    )
    assert "deprecated: use fit" in project.run("update").stderr
    assert project.read("ui/resize/SKILL.md").endswith("Always run scripts/a.sh\n\nVersion 1.1\n")

    publisher.server.requests.clear()
    project.run("update")
    assert publisher.server.paths == [f"/team/{FOLDER}/index.json"]
    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")
    assert "Version 1.1" in project.read("ui/resize/SKILL.md")


def test_required_skills_come_along_whatever_their_version(publisher, project):
    publisher.release("3.0", metadata="requires-skills: review")

    project.run("install", publisher.site, "-s", "resize", "--version", "^3")

    assert project.ids() == ["testing/review", "ui/resize"]


def test_an_altered_download_installs_nothing(publisher, project):
    (publisher.site / FOLDER / "review/review-1.0.zip").write_bytes(b"PK altered")

    assert "digest" in project.run("install", publisher.site_url, "--all", code=4).stderr
    assert project.snapshot() == {}


def test_an_update_never_goes_lower_unasked(publisher, project):
    old_index = (publisher.site / FOLDER / "index.json").read_bytes()
    publisher.release("2.0")
    project.run("install", publisher.site_url, "-s", "resize")
    (publisher.site / FOLDER / "index.json").write_bytes(old_index)

    for command in (["update"], ["install", publisher.site_url, "-s", "resize"]):
        assert "lower version" in project.run(*command, code=1).stderr
    project.run("update", "--allow-downgrade")

    assert project.lock["ui/resize"]["version"] == "1.0"


def test_a_name_is_looked_up_in_the_configured_catalogues(publisher, project, author):
    author.add("review")
    author.run("publish", "site")
    project.write({"skillkit.yaml": f"catalogues: ['{publisher.site_url}', ../author/site]\n"})

    project.run("install", "resize")

    assert project.ids() == ["ui/resize"]
    assert "ambiguous" in project.run("install", "review", code=1).stderr
    assert "did you mean resize?" in project.run("install", "resise", code=1).stderr
    assert [hit["id"] for hit in project.json("search", "review")["skills"]] == ["review", "testing/review"]


def test_search_ranks_by_name_then_keywords_then_description(project, author):
    author.add("notes", description="Use when a gradle build needs notes.")
    author.add("builder", metadata="keywords: [gradle]")
    author.add("gradle-upgrade")
    author.add("gradle")
    author.add("unrelated")

    for hits in (author.json("search", "Gradle"), project.json("search", "gradle", "--in", author.root)):
        assert [hit["id"] for hit in hits["skills"]] == ["gradle", "gradle-upgrade", "builder", "notes"]
    assert author.json("search", "upgrading", "gradle")["skills"][0]["id"] == "gradle-upgrade"


def test_other_peoples_catalogues_work_in_both_formats(project, serve):
    server, single, tarball = (
        serve(),
        skill_md("single").encode(),
        tar_bytes({"./SKILL.md": skill_md("tarred"), "./a.sh": SCRIPT}),
    )
    entries = [
        {
            "name": "single",
            "type": "skill-md",
            "description": "d",
            "url": "/new/s.md",
            "digest": digest(single),
            "extra": 1,
        },
        {
            "name": "tarred",
            "type": "archive",
            "description": "d",
            "url": "t.tar.gz",
            "digest": digest(tarball),
            "versions": 3,
        },
        {"name": "future", "type": "hologram", "description": "d", "url": "x", "digest": digest(b"")},
    ]
    old = {"skills": [{"name": "old", "description": "d", "files": ["SKILL.md", "a b.md"]}]}
    write_files(
        server.folder,
        {
            f"new/{FOLDER}/index.json": json.dumps({"$schema": SCHEMA, "skills": entries}),
            f"new/{FOLDER}/t.tar.gz": tarball,
            "new/s.md": single,
            "old/.well-known/skills/index.json": json.dumps(old),
            "old/.well-known/skills/old/SKILL.md": skill_md("old"),
            "old/.well-known/skills/old/a b.md": "A",
        },
    )

    assert "hologram" in project.run("install", f"{server.url}/new/{FOLDER}/index.json", "--all").stderr
    project.run("install", f"{server.url}/old/")
    write_files(server.folder, {"old/.well-known/skills/old/a b.md": "B"})
    project.run("update")

    assert project.ids() == ["old", "single", "tarred"]
    assert project.read("old/a b.md") == "B"


@pytest.mark.parametrize("url", ["../../../secret.md", "file:///etc/hostname"])
def test_an_index_cannot_point_at_the_readers_own_files(project, tmp_path, url):
    secret = skill_md("x").encode()
    entry = {"name": "x", "type": "skill-md", "description": "d", "url": url, "digest": digest(secret)}
    write_files(
        tmp_path, {"secret.md": secret, f"site/{FOLDER}/index.json": json.dumps({"$schema": SCHEMA, "skills": [entry]})}
    )

    assert "outside" in project.run("install", tmp_path / "site", code=4).stderr


def test_an_unknown_schema_is_declined_by_readers_and_by_publish(publisher, project):
    write_files(
        publisher.site, {f"{FOLDER}/index.json": json.dumps({"$schema": SCHEMA.replace("0.2", "0.9"), "skills": []})}
    )

    assert "unknown $schema" in project.run("install", publisher.site_url, code=1).stderr
    publisher.publish(code=1)


def test_publishing_again_repairs_a_damaged_archive(publisher):
    whole = snapshot(publisher.site)
    write_files(publisher.site, {f"{FOLDER}/resize/resize-1.0.zip": "junk"})

    publisher.publish()

    assert snapshot(publisher.site) == whole


@pytest.mark.parametrize(
    "path",
    ["skillkit/site.css", "downloads/x/x-1.0.skill", f"{FOLDER}/x/x-1.0.zip", "skillkit", "skills/x", ".well-known"],
)
def test_a_file_in_the_way_is_never_overwritten(author, path):
    author.add("x")
    author.write({f"site/{path}": "Mine"})

    assert path in author.run("publish", "site", code=1).stderr
    assert snapshot(author.root / "site") == {path: (b"Mine", False)}


def test_a_folder_in_the_way_is_refused_before_anything_is_written(author):
    author.add("x")
    author.write({"site/skillkit/site.css/notes.txt": "Mine"})

    assert "skillkit/site.css is in the way and is not part" in author.run("publish", "site", code=1).stderr
    assert list(snapshot(author.root / "site")) == ["skillkit/site.css/notes.txt"]


def test_a_file_in_the_way_of_a_later_versions_download_is_not_overwritten(author):
    author.add("x")
    author.run("publish", "site")
    author.write({"site/downloads/x/x-2.0.skill": "Mine"})
    author.add("x", version="2.0")

    assert "x-2.0.skill is in the way and is not part" in author.run("publish", "site", code=1).stderr


@pytest.mark.parametrize("path", ["index.html", "catalogue.html"])
@pytest.mark.parametrize(
    "page",
    [
        "<p>See skillkit's catalogue.</p>",
        '<!doctype html>\n<html lang="en">\n<meta name="generator" content="skillkit">\n<title>Fleet</title>',
    ],
    ids=["a mention", "a fleet's page"],
)
def test_another_page_that_names_skillkit_is_neither_replaced_nor_deleted(author, path, page):
    author.add("x")
    author.write({f"site/{path}": page})

    author.run("publish", "site")

    assert (author.root / "site" / path).read_text("utf-8") == page


@pytest.mark.parametrize(("folder", "name"), [("Review", "Review"), ("a b;$(id)", "a b;$(id)"), ("review", "audit")])
def test_a_name_that_could_not_be_installed_is_refused_whatever_the_policy(author, folder, name):
    author.write({f".agent/skills/{folder}/SKILL.md": skill_md(name)})
    author.write({"skillkit.yaml": "policy:\n  rules: {name-invalid: 'off', name-mismatch: 'off'}\n"})

    assert "can't be listed in a catalogue" in author.run("publish", "site", code=1).stderr
    assert not (author.root / "site").exists()


def test_nothing_is_published_into_a_skill(author):
    author.write({"skills/x/SKILL.md": skill_md("x")})

    assert "inside a skill" in author.run("publish", ".", code=1).stderr


def test_a_skill_that_left_the_project_stays_until_it_is_withdrawn(publisher):
    publisher.run("remove", "review", "--force")
    assert publisher.json("publish", publisher.site)["kept"] == ["testing/review"]

    publisher.publish("--withdraw", "review")

    assert [entry["name"] for entry in publisher.index["skills"]] == ["resize"]
    assert not (publisher.site / "skills/review/index.html").exists()


def test_an_empty_argument_is_not_the_current_folder(publisher):
    before = publisher.snapshot()

    assert "empty string" in publisher.run("publish", "", code=2).stderr
    assert publisher.snapshot() == before


def test_a_replaced_download_loses_its_signature_once_signing_has_stopped(author, tmp_path, make_key):
    site = tmp_path / "site"
    author.add("changed", version=None)
    author.add("same", version=None)
    author.run("publish", site, "--sign", make_key()[0])
    (site / FOLDER / "index.json.sig").unlink()
    author.append("changed/SKILL.md", "More.\n")

    author.run("publish", site)

    assert [path.name for path in site.rglob("*.sig")] == ["same.skill.sig"]


def test_a_lower_version_is_pointed_out_even_if_the_skill_has_moved(project, tmp_path):
    project.add("a")
    project.replace("a/SKILL.md", 'version: "1.0"', 'version: "2.0"')
    project.run("publish", tmp_path / "site")
    project.run("remove", "a", "--force")
    project.add("x/a")

    said = project.run("publish", tmp_path / "site").stderr

    assert "x/a takes the place of a" in said
    assert "lower than the catalogue's latest version, 2.0" in said
