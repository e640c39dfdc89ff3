"""Agents whose folders depend on their version or on the environment."""

import json
import re

import pytest

from skillkit.agents.all_agents import AGENTS, COMMON_AGENTS
from tests.support.skills import snapshot, write_skill


@pytest.mark.parametrize("folder", [".agent/skills", ".skills"])
def test_doctor_says_which_versions_of_android_studio_see_a_skill(project, folder):
    write_skill(project.root / folder / "ui/resize")

    text = project.run("doctor", "-a", "android-studio", code=1).stdout

    assert "android-studio can't see ui/resize\n  why: Android Studio now looks for skills in .agents/skills;" in text
    assert f"only its versions before Quail look in {folder}\n" in text
    assert "this agent doesn't read" not in text


@pytest.mark.parametrize("outside", [False, True], ids=["in the home folder", "outside it"])
@pytest.mark.parametrize(
    ("agent", "variable", "below"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "skills"),
        ("copilot", "COPILOT_HOME", "skills"),
        ("gemini", "GEMINI_CLI_HOME", ".agents/skills"),
    ],
)
def test_own_skills_are_linked_where_a_variable_sends_the_agent(
    project, upstream, home, tmp_path, monkeypatch, agent, variable, below, outside
):
    config = (tmp_path if outside else home) / "profiles/work"
    project.run("install", "-g", upstream.root, "-a", agent)
    monkeypatch.setenv(variable, str(config))
    project.run("doctor", "-g", code=1)

    project.run("link", "-g")

    assert (config / below / "resize/SKILL.md").is_file()
    project.run("doctor", "-g")
    project.run("remove", "-g", "resize")
    assert snapshot(config) == {}


def test_an_edited_copy_outside_the_home_folder_is_backed_up_inside_it(project, upstream, home, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    project.run("install", "-g", upstream.root)
    project.run("link", "-g", "--copy", "-a", "claude-code")
    (tmp_path / "config/skills/resize/notes.md").write_text("Mine")
    project.run("status", "-g", "--check", code=1)

    project.run("link", "-g", "--force")

    assert [path.read_text() for path in home.glob(".skillkit/local/backups/**/notes.md")] == ["Mine"]


def test_a_project_ignores_the_variables_and_its_links_stay_inside_it(project, upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    project.run("install", upstream.root, "-a", "claude-code")
    assert (project.root / ".claude/skills/resize/SKILL.md").is_file()

    project.write({".skillkit/links.json": json.dumps({"version": 1, "links": {"../config/x": "y"}})})

    assert "is not safe" in project.run("link", code=1).stderr


@pytest.mark.parametrize(
    ("agent", "folder"),
    [
        ("kiro", ".kiro/skills"),
        ("cline", ".cline/skills"),
        ("qwen-code", ".qwen/skills"),
        ("trae", ".trae/skills"),
        ("zed", ".agents/skills"),
        (".acme/agent/skills", ".acme/agent/skills"),
    ],
)
def test_an_agent_is_linked_by_its_name_or_by_its_folder(project, upstream, agent, folder):
    project.add("review")
    project.run("link", "-a", agent)

    project.run("install", upstream.url)

    assert (project.root / folder / "resize/SKILL.md").is_file()
    assert project.json("doctor")["agents"] == [agent]
    assert project.ids() == ["review", "ui-flows/resize"]
    project.run("link", "--remove")
    assert not (project.root / folder).exists()


@pytest.mark.parametrize(
    "folder", [".git/skills", ".GIT/skills", ".agent/skills", "../skills", ".a/../../skills", "src"]
)
def test_a_folder_that_links_do_not_belong_in_is_no_agent(project, folder):
    project.add("review")
    assert "such as .acme/skills" in project.run("link", "-a", folder, code=2).stderr

    project.write({"skillkit.yaml": f"agents: [{folder}]\n"})

    assert "skillkit.yaml" in project.run("link", code=1).stderr


@pytest.mark.parametrize("options", [[], ["-g"]])
def test_every_agent_can_be_linked_at_once(project, upstream, options):
    project.run("install", *options, upstream.url, "-a", ",".join(AGENTS))

    [skill] = project.json("doctor", *options)["skills"]

    assert skill["agents"].keys() == AGENTS.keys()


def test_a_rarer_agent_is_shown_only_where_it_is_used(project):
    project.add("review")
    assert project.json("doctor", code=1)["agents"] == list(COMMON_AGENTS)
    project.write({".kiro/steering/product.md": "Our product.\n"})

    assert set(project.json("doctor", code=1)["agents"]) == {*COMMON_AGENTS, "kiro"}
    note = "not linked for claude-code, kiro; to change that, run this again with -a claude-code -a kiro\n"
    assert note in project.run("link").stderr


def test_a_rarer_agents_folder_is_checked_only_once_the_project_chooses_it(project):
    project.add("review")
    project.write({f"{folder}.kiro/skills/broken/SKILL.md": "No frontmatter.\n" for folder in ("", "app/")})
    assert project.findings() == []

    project.run("link", "-a", "kiro")

    assert {finding["path"] for finding in project.findings()} == {".kiro/skills/broken/SKILL.md"}


@pytest.mark.needs_symlinks
@pytest.mark.parametrize("command", ["link", "install"])
def test_symlinks_for_antigravity_come_with_the_offer_of_copies(project, upstream, command):
    project.add("testing/review")

    run = project.run(command, *([upstream.url] if command == "install" else []), "-a", "antigravity")

    for text in (run.stderr, project.run("doctor").stdout):
        assert "Antigravity is reported not to follow symlinks" in text
        assert "link --copy" in text
    assert "symlinks" not in project.run("link", "--copy").text + project.run("doctor").text


def test_doctor_tells_namesakes_apart_and_offers_only_a_fix_that_works(project):
    write_skill(project.root / ".agents/skills/a")
    project.write({".claude/skills/a/SKILL.md": "---\nname: a\n---\nBody.\n"})

    said = project.run("doctor", "-a", "claude-code", code=1).text

    assert re.search(r"(?m)^\.claude/skills/a +NO", said)
    assert "add a description" in said
    assert "--fix" not in said
