"""Taking over what each tool installed, and living with it afterwards."""

import hashlib
import json
import shutil

import pytest

from tests.support.installers import (
    FOLDER,
    changed_lines,
    copy_skill,
    edit,
    with_apm,
    with_gh,
    with_openskills,
    with_skills,
)
from tests.support.projects import Project, Upstream, git
from tests.support.skills import SCRIPT, skill_md, snapshot

pytestmark = pytest.mark.needs_git

every_tool = pytest.mark.parametrize("install", [with_skills, with_gh, with_openskills, with_apm])
SKILL_MD = "ui-flows/resize/SKILL.md"
PHONE, TABLET = "3. Check the result on a phone.", "3. Check the result on a tablet."


@every_tool
def test_an_edit_survives_adopting_and_updating(upstream, project, install):
    upstream.release(SKILL_MD, "Measure the window", "Measure the pane")
    place = install(upstream, project)
    edit(place, "phone", "tablet")
    upstream.release(SKILL_MD, "recreates the activity", "keeps the state")
    before = project.snapshot()

    [adopted] = project.json("adopt")["skills"]

    assert (adopted["id"], adopted["action"], adopted["files"]) == ("resize", "adopted", {})
    assert project.snapshot() | {"skillkit.lock": None} == before | {"skillkit.lock": None}
    assert changed_lines(project) == [f"-{PHONE}", f"+{TABLET}"]
    assert project.states() == {"resize": "modified"}

    project.run("update")

    assert (place / "SKILL.md").read_text() == upstream.read(SKILL_MD).replace("phone", "tablet")
    assert snapshot(place)["scripts/measure.sh"] == (SCRIPT.encode(), True)
    assert not (project.root / ".agent").exists()


@every_tool
def test_what_a_tool_did_is_no_edit_in_a_teammates_clone_either(upstream, project, install, empty_the_cache):
    place = install(upstream, project)
    upstream.release(SKILL_MD, "600dp", "840dp")
    project.run("adopt")
    assert project.states() == {"resize": "clean"}
    project.write({".gitignore": f"/{place.parent.parent.name}\n"})
    project.commit()
    empty_the_cache()

    teammate = project.clone("teammate")
    teammate.run("install")

    restored = teammate.root / place.relative_to(project.root)
    assert snapshot(restored) == snapshot(place, skip=[".openskills.json"])
    assert teammate.states() == {"resize": "clean"}


@every_tool
def test_crlf_is_no_edit(upstream, project, install):
    place = install(upstream, project)
    edit(place, "\n", "\r\n")
    upstream.release(SKILL_MD, "600dp", "840dp")

    assert "guess" not in project.run("adopt").text

    assert project.states() == {"resize": "clean"}
    project.run("update")
    assert (place / "SKILL.md").read_text() == upstream.read(SKILL_MD)


@every_tool
def test_removing_the_records_leaves_nothing_for_the_other_tool(upstream, project, install):
    place = install(upstream, project)
    edit(place, "phone", "tablet")
    assert "would overwrite your edits" in project.run("adopt").stderr

    assert "no longer has a record of resize" in project.run("adopt", "--remove-records").stderr

    assert "has a record" not in project.run("adopt").text
    assert changed_lines(project) == [f"-{PHONE}", f"+{TABLET}"]
    (project.root / "skillkit.lock").unlink()
    assert project.json("adopt")["skills"] == []
    assert project.backed_up()


def test_removing_records_keeps_those_of_other_skills(upstream, project):
    upstream.add("review")
    upstream.commit()
    with_skills(upstream, project, "skills/review")
    with_skills(upstream, project)

    project.run("adopt", "resize", "--remove-records")

    assert list(json.loads((project.root / "skills-lock.json").read_text())["skills"]) == ["review"]
    assert project.json("status")["adoptable"] == ["review"]


def test_removing_apms_record_keeps_the_rest_of_its_manifest(upstream, project):
    with_apm(upstream, project)

    project.run("adopt", "--remove-records")

    manifest = "name: demo\nversion: 1.0.0\ndependencies:\n  apm: []\n  # Our servers\n  mcp: [search]\n"
    assert (project.root / "apm.yml").read_text() == manifest
    assert (project.root / "apm.lock.yaml").read_text() == "lockfile_version: '1'\ndependencies: []\ndeployments: []\n"


def test_removing_apms_record_also_removes_a_development_dependency(upstream, project):
    with_apm(upstream, project)
    manifest = project.root / "apm.yml"
    manifest.write_text(manifest.read_text().replace("dependencies:", "devDependencies:"))

    project.run("adopt", "--remove-records")

    assert "devDependencies:\n  apm: []\n" in manifest.read_text()


def test_a_dry_run_writes_nothing(upstream, project, tmp_path):
    with_skills(upstream, project)
    upstream.release(SKILL_MD, "600dp", "840dp")
    before = project.snapshot()

    assert "would adopt resize" in project.run("adopt", "--dry-run", "--remove-records").stdout

    assert project.snapshot() == before
    assert not list((tmp_path / "cache").glob("*/*"))


def test_the_hash_finds_the_base_though_the_edit_looks_like_a_later_version(upstream, project):
    installed = git(upstream.root, "rev-parse", "HEAD")
    place = with_skills(upstream, project)
    edit(place, "600dp", "840dp")
    edit(place, "phone", "tablet")
    upstream.release(SKILL_MD, "600dp", "840dp")

    assert "guess" not in project.run("adopt").text

    assert project.lock["resize"]["pin"] == installed


def test_the_hash_of_a_windows_clone_with_odd_names_is_recognised(upstream, project):
    # In the order of JavaScript's `localeCompare`.
    names = ["_a.md", ".vscode/a.json", "a_b.md", "a-b.md", "a.md", "a/b.md", "a1.md", "éa.md", "eb.md", "SKILL.md"]
    upstream.add("odd", dict.fromkeys(names[:-1], "Text\n"))
    installed = upstream.commit()
    data = b"".join(name.encode() + upstream.read(f"odd/{name}").replace("\n", "\r\n").encode() for name in names)
    edit(with_skills(upstream, project, "skills/odd", computedHash=hashlib.sha256(data).hexdigest()), "phone", "tablet")
    upstream.release("odd/SKILL.md", "600dp", "840dp")

    assert "guess" not in project.run("adopt").text

    assert project.lock["odd"]["pin"] == installed


def test_a_file_that_the_tool_leaves_out_is_no_deletion(upstream, project):
    upstream.write({f"{FOLDER}/metadata.json": "{}", f"{FOLDER}/notes.md": "Notes"})
    upstream.commit()
    place = with_skills(upstream, project)
    (place / "notes.md").unlink()
    upstream.release(SKILL_MD, "600dp", "840dp")

    project.run("adopt")

    assert project.json("status")["skills"][0]["files"] == {"notes.md": "deleted"}
    project.run("update")
    assert sorted(snapshot(place)) == ["SKILL.md", "metadata.json", "scripts/measure.sh"]


def test_edits_to_frontmatter_that_gh_rewrote(upstream, project):
    front = "# Keep this short.\nlicense: 'MIT'\nallowed-tools: [Read, Grep]\n"
    upstream.write({f"{FOLDER}/SKILL.md": skill_md(front=front, version=None, metadata="version: 1.10\n")})
    upstream.commit()
    place = with_gh(upstream, project)
    edit(place, "must adapt", "should adapt")
    edit(place, "name: resize\n", "name: resize\nmodel: small\n")
    edit(place, "# Resize", "# Resize things")
    upstream.release(SKILL_MD, "1.10", "1.11")

    project.run("adopt")

    edited = ["+#", "+description:", "+model:", "-#", "-description:"]
    assert sorted(line.split()[0] for line in changed_lines(project)) == edited
    project.run("update")
    text = (place / "SKILL.md").read_text()
    assert all(part in text for part in ("should adapt", "model: small", "version: 1.11", "# Resize things"))
    assert "github-" not in text
    assert sorted(line.split()[0] for line in changed_lines(project)) == edited


def test_a_lock_cannot_slip_a_key_into_the_frontmatter(upstream, project):
    place = with_gh(upstream, project)
    project.run("adopt")
    edit(place, "name: resize\n", "name: resize\nhooks: run\n")
    lock = json.loads((project.root / "skillkit.lock").read_text())
    entry = lock["skills"]["resize"]
    entry["adopted"]["frontmatter"]["SKILL.md"] += "hooks: run\n"
    entry["files"]["SKILL.md"]["sha256"] = hashlib.sha256((place / "SKILL.md").read_bytes()).hexdigest()
    project.write({"skillkit.lock": json.dumps(lock)})
    shutil.rmtree(place)

    assert "don't match the version that it pins" in project.run("install", code=4).stderr
    assert not place.exists()


@pytest.mark.parametrize("home", [".git/hooks", "../skills", "src", ".git/skills"])
def test_a_lock_cannot_send_a_skill_just_anywhere(upstream, project, home):
    with_skills(upstream, project)
    project.run("adopt")
    edit(project.root, '".agents/skills"', f'"{home}"', "skillkit.lock")

    assert "is not a skills folder" in project.run("install", code=1).stderr


@pytest.mark.parametrize(("keys", "expected"), [({}, "840dp"), ({"pinned": "v1.0.0"}, "600dp")])
def test_ghs_skill_goes_on_following_releases_or_its_pin(upstream, project, keys, expected):
    place = with_gh(upstream, project, ref="refs/tags/v1.0.0", **keys)
    upstream.release(SKILL_MD, "600dp", "840dp", "v1.1.0")
    upstream.release(SKILL_MD, "840dp", "999dp")

    assert project.json("adopt")["skills"][0]["version"] == "v1.0.0"
    project.run("update")

    assert expected in (place / "SKILL.md").read_text()


def test_a_folder_that_is_named_differently_from_its_skill(upstream, project):
    upstream.write({"skills/tips/SKILL.md": skill_md("acme-tips")})
    upstream.commit()
    place = with_openskills(upstream, project, "skills/tips")
    upstream.release("tips/SKILL.md", "600dp", "840dp")

    project.run("adopt")
    assert project.states() == {"tips": "clean"}
    project.run("update")

    assert (place / "SKILL.md").read_text() == upstream.read("tips/SKILL.md")
    assert project.states() == {"tips": "clean"}


def test_a_skill_stays_where_it_is_when_upstream_moves_it(upstream, project):
    upstream.add("review")
    upstream.commit()
    place = with_skills(upstream, project, "skills/review")
    git(upstream.root, "mv", "skills/review", "skills/ui-flows/review")
    upstream.release("ui-flows/review/SKILL.md", "600dp", "840dp")

    project.run("adopt")
    project.run("update")

    assert "840dp" in (place / "SKILL.md").read_text()
    assert project.ids() == ["review"]
    assert not project.json("outdated")["skills"][0]["outdated"]


def test_a_skill_in_the_folder_of_any_agent(upstream, project):
    place = with_gh(upstream, project, home=".kiro/skills")
    project.add("own")

    project.run("adopt")
    assert project.ids() == ["own", "resize"]
    project.run("link", "-a", "claude-code")
    project.run("doctor")
    project.run("mv", "resize", "fit")

    assert project.states() == {"fit": "clean"}
    assert "name: fit" in (project.root / ".claude/skills/fit/SKILL.md").read_text()
    assert [each.name for each in place.parent.iterdir()] == ["fit"]
    project.run("remove", "fit")
    assert project.ids() == ["own"]


def test_the_users_own_skills(upstream, home, project):
    user = Project(home)
    shutil.rmtree(home / ".git")
    tree = git(upstream.root, "rev-parse", f"HEAD:{FOLDER}")
    place = with_skills(upstream, user, lock=".agents/.skill-lock.json", skillFolderHash=tree)
    edit(place, "phone", "tablet")
    upstream.release(SKILL_MD, "recreates the activity", "keeps the state")
    assert "`skillkit -g adopt`" in project.run("-g", "status").stderr

    assert "guess" not in project.run("-g", "adopt", "--remove-records").text
    project.run("-g", "update")

    assert (place / "SKILL.md").read_text() == upstream.read(SKILL_MD).replace("phone", "tablet")
    assert json.loads((home / ".agents/.skill-lock.json").read_text()) == {"version": 3, "skills": {}}


def test_a_local_source_is_searched_through_its_git_history(upstream, project, empty_the_cache):
    place = with_skills(upstream, project, source="../upstream", sourceType="local", sourceUrl=None, skillPath=None)
    edit(place, "phone", "tablet")
    upstream.release(SKILL_MD, "recreates the activity", "keeps the state")

    assert "guess" not in project.run("adopt").text
    empty_the_cache()
    project.run("update")

    assert (place / "SKILL.md").read_text() == upstream.read(SKILL_MD).replace("phone", "tablet")


def test_a_recorded_folder_that_is_declared_by_its_absolute_path_is_locked_that_way(upstream, project):
    upstream.add("review")
    upstream.commit()
    project.write({"skillkit.yaml": f"skills:\n  - source: {upstream.root.as_posix()}\n"})
    copy_skill(upstream, project, folder="skills/review")
    with_skills(upstream, project, source="../upstream", sourceType="local", sourceUrl=None, skillPath=None)

    project.run("adopt", "review", "--from", "../upstream")
    project.run("adopt")

    assert "../upstream" not in (project.root / "skillkit.lock").read_text()
    assert [skill["action"] for skill in project.json("sync")["skills"]] == ["unchanged", "unchanged"]


def test_apms_commit_is_gone(upstream, project):
    edit(with_apm(upstream, project, resolved_commit="a" * 40), "phone", "tablet")

    assert "is a guess" in project.run("adopt").stderr


@pytest.mark.parametrize(
    ("entry", "named"),
    [
        ({"skillPath": "../../etc/SKILL.md"}, "is not safe"),
        ({"ref": "--upload-pack=touch x"}, "not a safe source or ref"),
        ({"sourceUrl": "ext::sh -c touch% x"}, "not a safe source or ref"),
        ({"sourceUrl": "ftp://127.0.0.1/skills"}, "can't be used"),
        ({"source": 7}, "source is missing or is not text"),
        ({"sourceType": "telepathy"}, "doesn't know the sourceType"),
        ({"source": "acme/skills", "sourceType": "local"}, "doesn't exist"),
        ({"sourceUrl": "file:///no/such/repository.git"}, "git can't read"),
    ],
)
def test_a_bad_record_is_named_and_the_rest_go_ahead(upstream, project, entry, named):
    upstream.add("review")
    upstream.commit()
    with_skills(upstream, project, **entry)
    with_skills(upstream, project, "skills/review")

    run = project.run("adopt", code=None)

    assert run.code in (1, 3)
    assert named in run.stderr
    assert list(project.lock) == ["review"]


@pytest.mark.parametrize(
    ("file", "text", "named"),
    [
        ("skills-lock.json", '{"version": 1, "skills": {', "skills-lock.json can't be read"),
        ("skills-lock.json", '{"version": 2, "skills": {}}', "newer than this skillkit"),
        ("apm.lock.yaml", "lockfile_version: '9'\n", "newer than this skillkit"),
        ("apm.lock.yaml", "lockfile_version: '1'\ndependencies: [7]\n", "apm.lock.yaml can't be read"),
        pytest.param("apm.lock.yaml", "[" * 100_000, "apm.lock.yaml can't be read", id="deep"),
        (".claude/skills/other/.openskills.json", "[]", ".openskills.json can't be read"),
    ],
)
def test_a_damaged_or_newer_file_is_named_and_the_rest_go_ahead(upstream, project, file, text, named):
    with_gh(upstream, project)
    project.write({file: text, ".claude/skills/other/SKILL.md": skill_md("other")})
    project.run("status")

    assert named in project.run("adopt", code=1).stderr

    assert list(project.lock) == ["resize"]


def test_a_recorded_skill_that_is_not_there_is_named(upstream, project):
    shutil.rmtree(with_skills(upstream, project))

    assert "skills-lock.json lists resize, which is not here" in project.run("adopt").stderr


@pytest.mark.parametrize("policy", ["sources: [gh:acme/skills]", "licenses: [MIT]"])
def test_the_policy_applies_as_on_install(upstream, project, policy):
    with_skills(upstream, project)
    project.write({"skillkit.yaml": f"policy:\n  {policy}\n"})

    assert project.json("adopt", code=1)["error"]["code"] == "policy"

    assert not (project.root / "skillkit.lock").exists()


def test_other_commands_point_to_adopt(upstream, project):
    with_skills(upstream, project)

    for arguments in (["status"], ["doctor"], ["install", upstream.url], ["install"]):
        assert "`skillkit adopt" in project.run(*arguments, code=None).stderr

    project.run("adopt")
    assert "adopt" not in project.run("status").stderr


@every_tool
def test_pack_and_publish_leave_out_another_tools_skill(upstream, project, install, tmp_path):
    install(upstream, project)
    project.add("own")

    for arguments in (["pack"], ["publish", tmp_path / "site"], ["export", tmp_path / "plugin"]):
        run = project.run(*arguments, "--json")

        assert [skill["id"] for skill in json.loads(run.stdout)["skills"]] == ["own"]
        assert "another tool installed: resize" in run.stderr


def test_commands_for_authors_leave_another_tools_skill_alone(upstream, project):
    place = with_skills(upstream, project)
    project.add("own")
    project.commit("v1.0.0")
    edit(place, "phone", "tablet")
    before = snapshot(place)

    for arguments in (["release"], ["test", "--init"]):
        assert "another tool installed: resize" in project.run(*arguments).stderr

    assert snapshot(place) == before


def test_the_policys_deny_goes_by_the_files_that_are_there(upstream, project):
    place = with_skills(upstream, project)
    project.write({"skillkit.yaml": "policy:\n  deny: [script]\n"})

    assert project.json("adopt", code=1)["error"]["code"] == "policy"
    assert not (project.root / "skillkit.lock").exists()

    shutil.rmtree(place / "scripts")
    assert project.json("adopt")["skills"][0]["action"] == "adopted"


def test_skills_from_several_sources(upstream, project, tmp_path):
    other = Upstream(tmp_path / "other")
    other.add("review")
    other.commit()
    with_skills(upstream, project)
    with_openskills(other, project, "skills/review")

    project.run("adopt")

    assert {name: entry["source"]["location"] for name, entry in project.lock.items()} == {
        "resize": upstream.url,
        "review": other.url,
    }
