"""`export`: what it writes, what it leaves alone, and what the project looks like afterwards."""

import json
import re
import shlex
import shutil
import zipfile
from itertools import count
from pathlib import Path

import pytest

from tests.support import faults
from tests.support.projects import Project, Upstream, git
from tests.support.skills import GITHUB_TOKEN, SCRIPT, skill_md, snapshot, write_files

MARKETPLACE = ".claude-plugin/marketplace.json"
RECORD = ".skillkit-export.json"


@pytest.fixture
def team(project):
    project.add("ui-flows/resize", {"scripts/measure.sh": SCRIPT})
    project.add("testing/review")
    return project


@pytest.fixture
def out(tmp_path):
    return tmp_path / "market"


def read(folder, path):
    return json.loads((folder / path).read_bytes())


def versions(project, *arguments):
    return {plugin["name"]: plugin["version"] for plugin in project.json("export", *arguments)["plugins"]}


def test_an_export_is_one_plugin_of_flat_skills_without_litter(team, out):
    team.add("ui-flows/resize", {".env": "TOKEN=1\n", ".DS_Store": "x"})

    result = team.json("export", out, "--name", "acme")

    files, version = snapshot(out, skip=()), result["plugins"][0]["version"]
    assert [path for path in files if not path.startswith("skills/")] == [
        MARKETPLACE,
        ".claude-plugin/plugin.json",
        RECORD,
        "gemini-extension.json",
    ]
    assert snapshot(out / "skills/resize") == snapshot(team.skills / "ui-flows/resize", skip=(".env", ".DS_Store"))
    assert read(out, MARKETPLACE)["plugins"] == [{"name": "acme", "source": "./"}]
    assert re.fullmatch(r"1\.0\.0\+[0-9a-f]{12}", version)
    assert (
        read(out, ".claude-plugin/plugin.json")["version"] == read(out, "gemini-extension.json")["version"] == version
    )
    assert (result["path"], result["written"]) == ("../market", sorted(files))
    assert [(skill["id"], skill["folder"]) for skill in result["skills"]] == [
        ("ui-flows/resize", "skills/resize"),
        ("testing/review", "skills/review"),
    ]


def test_chosen_skills_bring_those_that_they_require(team, out):
    team.add("ui-flows/adapt", metadata="requires-skills: review")

    team.run("export", out, "adapt")

    assert sorted(path.name for path in (out / "skills").iterdir()) == ["adapt", "review"]


def test_another_tools_install_is_not_taken_for_the_projects_own(team, out):
    record = {"source": "acme/skills", "sourceType": "git", "repoUrl": "https://example.com/acme/skills.git"}
    folder = ".claude/skills/theirs"
    team.write({f"{folder}/SKILL.md": skill_md("theirs"), f"{folder}/.openskills.json": json.dumps(record)})

    assert "another tool installed: theirs" in team.run("export", out).stderr
    assert sorted(path.name for path in (out / "skills").iterdir()) == ["resize", "review"]


def test_an_empty_argument_is_not_the_current_folder(team):
    error = team.json("export", "", code=2)["error"]
    assert error["message"] == "a path or a skill was given as an empty string"


def test_errors_stop_it_unless_ignored_and_secrets_always_do(team, out):
    team.append("testing/review/SKILL.md", "See [this](gone.md).\n")
    assert team.json("export", out, code=1)["error"]["code"] == "check-failed"
    assert not out.exists()
    team.run("export", out, "--ignore-errors")

    team.append("testing/review/SKILL.md", f"Use {GITHUB_TOKEN}\n")
    assert "secret" in team.run("export", out, "--ignore-errors", code=1).stderr


def test_clones_of_one_repository_export_the_same_bytes_anywhere(team, out):
    team.commit()
    clone = team.clone("other-name")
    for each in (team, clone):
        git(each.root, "config", "remote.origin.url", "https://example.com/acme/Team_Skills.git")

    team.run("export", out)
    clone.run("export", "deep/inside")

    assert snapshot(out) == snapshot(clone.root / "deep/inside")
    assert read(out, MARKETPLACE)["name"] == "team-skills"
    assert "unchanged" in team.run("export", out).stdout


@pytest.mark.needs_posix_modes
def test_the_version_follows_bytes_exec_bits_names_and_manifests(team, out):
    script, seen = team.skills / "ui-flows/resize/scripts/measure.sh", [versions(team, out)]
    script.chmod(0o644)
    seen.append(versions(team, out))
    assert snapshot(out)["skills/resize/scripts/measure.sh"] == (SCRIPT.encode(), False)
    script.rename(script.with_name("size.sh"))
    seen.append(versions(team, out))
    team.append("testing/review/SKILL.md", "More.\n")
    seen.append(versions(team, out))
    seen.append(versions(team, out, "--plugin-json"))

    assert len({each["project"] for each in seen}) == 5
    assert read(out, "plugin.json")["$schema"].startswith("https://agent-plugins.org/")
    assert versions(team, out) == seen[3]
    assert not (out / "plugin.json").exists()


def test_by_category_gives_each_top_category_a_plugin_with_its_own_version(team, out):
    team.add("ui-flows/panes/adapt", metadata="requires-skills: review")
    team.add("notes")
    team.run("export", out, "--name", "acme")

    run = team.run("export", out, "--by-category")
    before = versions(team, out, "--by-category")
    team.append("testing/review/SKILL.md", "More.\n")
    after = versions(team, out, "--by-category")

    assert [path for path in snapshot(out) if path.endswith("SKILL.md")] == [
        "plugins/acme/skills/notes/SKILL.md",
        "plugins/testing/skills/review/SKILL.md",
        "plugins/ui-flows/skills/adapt/SKILL.md",
        "plugins/ui-flows/skills/resize/SKILL.md",
    ]
    assert sorted(path.name for path in out.iterdir()) == [".claude-plugin", RECORD, "plugins"]
    assert read(out, MARKETPLACE)["plugins"] == [{"name": name, "source": f"./plugins/{name}"} for name in before]
    assert [name for name in before if before[name] != after[name]] == ["testing"]
    assert "whoever installs ui-flows needs the plugin testing too" in run.stderr
    assert "Gemini CLI reads no marketplace" in run.stderr


def test_what_left_the_project_leaves_the_export_and_other_files_stay(team, out):
    team.add("notes")
    team.run("export", out)
    others = {"README.md": "Hi\n", "skills/review/mine.md": "Mine\n", "skills/own/SKILL.md": skill_md("own")}
    write_files(out, others | {"skills/resize/.env": "A=1\n"})
    for path in ("testing", "notes", "ui-flows/resize/scripts"):
        shutil.rmtree(team.skills / path)

    run = team.run("export", out)

    assert [path for path in snapshot(out) if not path.endswith(".json")] == sorted(
        [*others, "skills/resize/.env", "skills/resize/SKILL.md"]
    )
    assert not (out / "skills/notes").exists()
    assert "removed notes, review" in run.stdout
    assert "skills/own in the plugin too" in run.stderr
    team.run("export", out, "--check")


def test_a_file_may_become_a_folder_and_change_its_case(team, out):
    team.add("notes", {"data": "1\n", "Guide.md": "Read.\n"})
    team.run("export", out)
    shutil.rmtree(team.skills / "notes")
    team.add("notes", {"data/one": "1\n", "guide.md": "Read.\n"})

    team.run("export", out)

    assert snapshot(out / "skills/notes") == snapshot(team.skills / "notes")


@pytest.mark.parametrize("path", ["skills/resize/SKILL.md", "skills/review/SKILL.md", "gemini-extension.json"])
def test_an_edited_file_is_neither_replaced_nor_deleted(team, out, path):
    team.run("export", out)
    write_files(out, {path: "My edit\n"})
    shutil.rmtree(team.skills / "testing")
    before = snapshot(out)

    error = team.json("export", out, code=1)["error"]

    assert (error["code"], path in error["message"], snapshot(out)) == ("edited", True, before)
    (out / path).unlink()
    team.run("export", out)


@pytest.mark.parametrize(
    "path",
    [
        "skills",
        "skills/resize",
        "skills/resize/SKILL.md",
        "skills/resize/scripts",
        "skills/resize/scripts/measure.sh/inner",
        ".claude-plugin",
        ".claude-plugin/plugin.json",
        "gemini-extension.json/inner",
    ],
)
def test_somebody_elses_file_in_the_way_stops_everything(team, out, path):
    write_files(out, {path: "Mine\n"})

    assert team.json("export", out, code=1)["error"]["code"] == "exists"
    assert list(snapshot(out, skip=())) == [path]


@pytest.mark.needs_symlinks
@pytest.mark.parametrize("path", ["skills", "skills/resize", "skills/resize/scripts", MARKETPLACE])
def test_nothing_is_written_through_a_symlink(team, out, tmp_path, path):
    (tmp_path / "elsewhere").mkdir()
    (out / path).parent.mkdir(parents=True)
    (out / path).symlink_to(tmp_path / "elsewhere", target_is_directory=True)

    assert team.json("export", out, code=1)["error"]["code"] == "exists"
    assert snapshot(tmp_path / "elsewhere") == {}


def test_other_plugins_and_edits_in_the_marketplace_are_kept(team, out):
    theirs = {"name": "linter", "source": {"source": "github", "repo": "acme/linter"}}
    listing = {"name": "shop", "owner": {"name": "Platform"}, "plugins": [theirs]}
    write_files(out, {MARKETPLACE: json.dumps(listing)})
    assert "claude plugin install ui-flows@shop" in team.run("export", out, "--by-category").stdout
    listing = read(out, MARKETPLACE)
    listing["plugins"][2]["tags"] = ["ui"]
    write_files(out, {MARKETPLACE: json.dumps(listing)})
    team.run("export", out, "--by-category", "--check")

    assert team.json("export", out, "testing", "--by-category", code=1)["error"]["code"] == "edited"
    team.run("export", out, "ui-flows", "--by-category")

    ours = {"name": "ui-flows", "source": "./plugins/ui-flows", "tags": ["ui"]}
    assert read(out, MARKETPLACE) == {**listing, "plugins": [theirs, ours]}
    assert team.json("export", out, "--name", "linter", code=1)["error"]["code"] == "name-taken"


def test_an_export_keeps_its_name_until_it_is_given_another(team, out):
    team.run("export", out, "--name", "acme")
    team.run("export", out, "--check")

    team.run("export", out, "--name", "acme-ui")
    team.run("export", "fresh", "--name", "acme-ui")

    assert snapshot(out) == snapshot(team.root / "fresh")


def test_another_project_does_not_replace_an_export_by_accident(team, author, out):
    team.run("export", out, "--name", "acme")
    author.add("notes")

    assert "--name acme" in author.json("export", out, code=1)["error"]["hint"]
    assert "removed resize, review" in author.run("export", out, "--name", "acme").stdout


def test_a_name_that_agents_refuse_is_never_written(tmp_path, out):
    project = Project(tmp_path / "agent-skills")
    project.add("resize")

    reserved = ("agent-skills", "healthcare", "inline", "claude-plugins-acme", "acme-official-claude", "openai-bundled")
    for name in (*reserved, "My Skills", "", "nul"):
        assert project.json("export", out, "--name", name, code=2)["error"]["code"] == "invalid-name"
    assert "a device on Windows" in project.run("export", out, "--name", "nul", code=2).stderr
    assert project.json("export", out)["marketplace"] == "our-agent-skills"


def test_check_and_dry_run_write_nothing(team, out):
    assert team.json("export", out, "--check", code=1)["error"]["code"] == "behind"
    team.run("export", out, "--dry-run")
    assert not out.exists()
    team.run("export", out)
    team.run("export", out, "--check")
    team.append("testing/review/SKILL.md", "More.\n")
    before = snapshot(out, skip=())

    assert "skills/review/SKILL.md" in team.run("export", out, "--check", code=1).stderr
    assert "skills/review/SKILL.md" in team.json("export", out, "--dry-run")["written"]
    assert snapshot(out, skip=()) == before


def test_an_export_that_git_checked_out_with_crlf_is_neither_stale_nor_edited(team, out):
    team.run("export", out)
    write_files(out, {path: data.replace(b"\n", b"\r\n") for path, (data, _) in snapshot(out).items()})

    team.run("export", out, "--check")
    team.append("testing/review/SKILL.md", "More.\n")
    team.run("export", out)

    assert (out / "skills/review/SKILL.md").read_bytes().decode() == team.read("testing/review/SKILL.md")


@pytest.mark.parametrize(
    ("path", "text", "code"),
    [
        (RECORD, "<<<<<<< ours\n", "damaged-file"),
        (RECORD, '{"version": 2}', "newer-format"),
        (RECORD, '{"version": 1, "name": "a", "plugins": {}, "manifests": {}, "skills": {"src": {}}}', "damaged-file"),
        (MARKETPLACE, '{"name": "shop", "plugins": ["a"]}', "damaged-file"),
    ],
)
def test_a_damaged_file_is_named_and_left_as_it_is(team, out, path, text, code):
    write_files(out, {path: text})

    error = team.json("export", out, code=1)["error"]

    assert (error["code"], path in error["message"], list(snapshot(out))) == (code, True, [path])


@pytest.mark.parametrize("arguments", [["."], ["plugin"], [".", "--by-category"]], ids=" ".join)
@pytest.mark.parametrize("home", [".agent/skills", "library"])
def test_an_export_inside_the_project_is_not_taken_for_more_skills(project, author, home, arguments):
    project.skills = project.root / home
    project.add("ui-flows/resize")
    project.add("testing/review")
    ids = project.ids()
    project.run("export", *arguments)
    project.append("ui-flows/resize/SKILL.md", "Not exported yet.\n")

    assert (project.ids(), project.json("check")["checked"], project.findings()) == (ids, 2, [])
    assert sorted(skill["id"] for skill in project.json("pack")["skills"]) == ids
    author.run("install", project.root, "--all")
    assert author.ids() == ids

    shutil.rmtree(project.skills / "testing")
    assert project.ids() == ids[1:]
    assert "removed review" in project.run("export", *arguments).stdout


def test_a_repository_that_is_only_an_export_can_be_checked_and_installed_from(team, author, out):
    market = Upstream(out)
    team.run("export", out)
    market.commit()

    author.run("install", market.url, "--all")

    assert author.ids() == market.ids() == ["resize", "review"]


@pytest.mark.parametrize("folder", [".agent", ".agent/skills", ".agent/skills/testing/review", ".claude", ".cursor"])
def test_copies_never_go_among_the_projects_skills(team, folder):
    before = team.snapshot()

    team.run("export", folder, code=1)

    assert team.snapshot() == before


def test_a_repository_of_skills_keeps_its_originals(upstream):
    assert "holds the original" in upstream.run("export", ".", code=1).stderr


def test_links_between_skills_are_repaired_and_other_paths_are_named(team, out):
    body = (
        "Read [review](../../testing/review/SKILL.md#steps), ../../testing/review and [docs](../../../../README.md).\n"
    )
    run_it = "Run .agent/skills/ui-flows/resize/scripts/measure.sh\n"
    files = {"references/a.md": "[up](../SKILL.md) [b](../../resize/SKILL.md)\n", "go.sh": "cat ../../testing/review\n"}
    team.add("ui-flows/adapt", files, body=body + run_it)
    team.write({"README.md": "Hi\n"})

    warnings = team.json("export", out)["warnings"]

    exported = {path: data.decode() for path, (data, _) in snapshot(out / "skills/adapt").items()}
    assert exported == {"SKILL.md": team.read("ui-flows/adapt/SKILL.md").replace("../testing/", ""), **files}
    assert [each.split(", so")[0].removeprefix(".agent/skills/ui-flows/adapt/") for each in warnings] == [
        "SKILL.md:8: .agent/skills/ui-flows/resize is a path in this project",
        "SKILL.md:7: ../../../../README.md leads to something that is not exported",
        "go.sh:1: ../../testing/review relies on category folders",
    ]
    assert "leads into another plugin, testing" in team.run("export", out, "--by-category").stderr


@pytest.mark.needs_posix
def test_the_printed_commands_can_be_pasted(team, tmp_path):
    out = tmp_path / "it's $HOME; here"

    lines = team.run("export", out, "--name", "acme").stdout.splitlines()

    commands = [shlex.split(line) for line in lines if line.startswith("  ")]
    assert ["codex", "plugin", "marketplace", "add", str(out)] in commands
    assert ["codex", "plugin", "add", "acme@acme"] in commands
    assert commands[-1] == ["gemini", "extensions", "install", str(out)]


@pytest.mark.needs_fork
@pytest.mark.parametrize("fault", [faults.fail, faults.interrupt, faults.die], ids=lambda fault: fault.__name__)
def test_a_fault_leaves_the_old_export_or_the_new_and_the_next_run_finishes(team, tmp_path, fault):
    # The faults are for paths that start like the project's.
    old, new, out = tmp_path / "old", tmp_path / "new", Path(f"{team.root}-market")
    team.run("export", old)
    team.append("ui-flows/resize/SKILL.md", "More.\n")
    shutil.rmtree(team.skills / "testing")
    team.run("export", new)

    for step in count(0, 4):
        shutil.copytree(old, out)
        if faults.run_with_fault(team, ["export", out], step, fault) == faults.NOT_REACHED:
            break
        assert fault is faults.die or snapshot(out) in (snapshot(old), snapshot(new))
        team.run("export", out)
        assert snapshot(out) == snapshot(new), step
        assert not (out / ".skillkit/local/work").exists()
        shutil.rmtree(out)
    assert step > 20


def test_an_export_of_version_1_is_brought_up_to_date(team, out):
    with zipfile.ZipFile(Path(__file__).parents[1] / "samples/v1/export.zip") as sample:
        sample.extractall(out)
    shutil.rmtree(team.skills / "testing")

    result = team.json("export", out)

    assert (result["marketplace"], result["removed"]) == ("acme", ["skills/review/SKILL.md"])


def test_undo_says_that_it_removes_the_copies_of_a_first_export(team):
    team.run("export", "plugin")

    undone = team.json("undo")["skills"]

    assert [(each["id"], each["action"]) for each in undone] == [
        ("plugin/skills/resize", "removed"),
        ("plugin/skills/review", "removed"),
    ]
