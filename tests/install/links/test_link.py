import os
import shutil

import pytest

from tests.support.skills import snapshot, write_files, write_skill


@pytest.fixture
def linked(project):
    project.add("ui/resize")
    project.run("link")
    return project


def links(project, folder=".agents/skills"):
    return snapshot(project.root / folder)


def causes(project, *arguments):
    [skill, *_] = project.json("doctor", *arguments, code=None)["skills"]
    return {agent: (verdict["sight"], verdict["cause"]) for agent, verdict in skill["agents"].items()}


@pytest.mark.needs_symlinks
def test_links_are_relative_and_every_command_keeps_them_right(linked, upstream):
    assert links(linked) == {"resize": "../../.agent/skills/ui/resize"}

    assert "skillkit link" not in linked.run("new", "x/fresh", "-t", "minimal").stderr
    linked.run("mv", "resize", "layout/fit")
    linked.run("install", upstream.url)
    linked.run("remove", "fresh", "--force")
    (upstream.skills / "ui-flows").rename(upstream.skills / "moved")
    upstream.commit()
    linked.run("update")

    assert links(linked) == {"fit": "../../.agent/skills/layout/fit", "resize": "../../.agent/skills/moved/resize"}
    assert linked.ids() == ["layout/fit", "moved/resize"]


@pytest.mark.parametrize(
    ("agents", "folders"),
    [
        ("gemini,codex", [".agents"]),
        ("claude-code,copilot", [".claude"]),
        ("claude-code,gemini", [".agents", ".claude"]),
    ],
)
def test_the_fewest_folders_serve_the_agents(project, upstream, agents, folders):
    project.run("install", upstream.url, "-a", agents)

    assert sorted(path.parts[-3] for path in project.root.glob(".*/skills/resize")) == folders
    project.run("doctor")


@pytest.mark.needs_symlinks
def test_remove_undoes_it_and_touches_nothing_else(project):
    project.add("ui/resize")
    project.write({"skillkit.yaml": "# ours\n", ".agents/skills/notes.txt": "Mine"})
    (project.root / ".agents/skills/theirs").symlink_to("../../elsewhere")
    before = project.snapshot()

    project.run("link", "-a", "gemini", "-a", "claude-code")
    project.run("link", "--remove")

    assert project.snapshot() == before
    assert not (project.root / ".claude").exists()


@pytest.mark.needs_symlinks
def test_a_name_that_is_taken_is_reported(project):
    project.add("ui/resize")
    project.add("other")
    project.write({".agents/skills/resize/notes.txt": "Mine"})

    assert "is taken" in project.run("link", code=1).stderr
    assert links(project).keys() == {"other", "resize/notes.txt"}
    assert "is taken" in project.run("mv", "other", "another").stderr


@pytest.mark.needs_symlinks
def test_copies_stay_in_step_and_an_edited_one_is_never_overwritten(project):
    project.add("ui/resize", {".env": "A=1"})
    project.run("link", "--copy", "-a", "gemini")
    copy = project.root / ".agents/skills/resize/SKILL.md"
    project.append("ui/resize/SKILL.md", "Newer.\n")
    assert causes(project) == {"gemini": ("missed", "stale-copy")}
    project.run("link")
    assert copy.read_text().endswith("Newer.\n")
    assert links(project).keys() == {"resize/SKILL.md", "resize/.skillkit-copy.json"}
    assert project.ids() == ["ui/resize"]

    copy.write_text("Edited in the wrong place.")
    for flags in ([], ["--remove"]):
        assert "was edited" in project.run("link", *flags, code=1).stderr
    project.run("link", "--force", "--no-copy")

    assert links(project) == {"resize": "../../.agent/skills/ui/resize"}
    assert "wrong place" in project.backed_up()


def test_a_link_that_git_checked_out_as_text_is_repaired(linked):
    linked.commit()
    clone = linked.clone("clone", "--config", "core.symlinks=false")

    assert causes(clone, "-a", "codex") == {"codex": ("missed", "link-as-text")}
    clone.run("link")

    assert links(clone) == links(linked)


@pytest.mark.needs_symlinks
def test_in_the_shared_folder_nested_skills_get_flat_links_beside_them(project):
    project.write({"skillkit.yaml": "skills-dir: .agents/skills\n"})
    for skill_id in ("ui/nested", "flat"):
        write_skill(project.root / ".agents/skills" / skill_id)
    assert causes(project, "nested", "-a", "gemini,codex,junie") == {
        "codex": ("seen", None),
        "gemini": ("missed", "too-deep"),
        "junie": ("unknown", "too-deep"),
    }

    project.run("link")
    assert os.readlink(project.root / ".agents/skills/nested") == "ui/nested"
    assert (project.ids(), project.rules(), len(project.json("pack")["skills"])) == (["flat", "ui/nested"], [], 2)

    project.run("mv", "ui/nested", "nested")
    project.run("mv", "flat", "deep/flat")
    assert links(project).keys() == {"nested/SKILL.md", "flat", "deep/flat/SKILL.md"}


def test_linking_a_repository_of_skills_keeps_its_categories(upstream):
    upstream.run("link")
    upstream.add("later")

    assert upstream.ids() == ["later", "ui-flows/resize"]


@pytest.mark.needs_symlinks
def test_doctor_names_each_cause(project):
    project.add("ui/resize")
    assert causes(project, "-a", "codex") == {"codex": ("missed", "wrong-folder")}
    assert "fix: skillkit link -a codex,gemini" in project.run("doctor", "-a", "codex,gemini", code=1).stdout

    project.run("link", "-a", "codex,android-studio")
    assert causes(project) == {"android-studio": ("unknown", "symlink"), "codex": ("seen", None)}
    project.run("doctor")

    (project.skills / "ui").rename(project.skills / "moved")
    assert causes(project)["codex"] == ("missed", "dangling-link")
    project.run("link")
    project.add("twin/resize")
    assert causes(project)["codex"] == ("missed", "duplicate-name")
    shutil.rmtree(project.skills / "twin")
    for number in range(8):
        project.add(f"s{number}", description="x" * 1000)
    project.run("link")
    assert causes(project)["codex"] == ("missed", "over-budget")
    project.add("moved/resize", {"SKILL.md": "No frontmatter"})
    assert causes(project)["codex"] == ("missed", "unreadable")


def test_global_skills_live_in_the_home_folder_with_each_agents_user_folder(project, upstream, home):
    project.run("install", "-g", "../upstream", "-a", "antigravity,claude-code")

    assert (home / ".gemini/config/skills/resize/SKILL.md").is_file()
    assert (home / ".claude/skills/resize/SKILL.md").is_file()
    assert project.json("-g", "status")["skills"][0]["state"] == "clean"
    assert project.snapshot() == {}
    assert all(path.name.startswith(".") for path in home.iterdir())
    project.run("remove", "--global", "resize")
    assert not list(home.rglob("SKILL.md"))


def test_an_edited_copy_that_a_move_leaves_behind_is_a_failure_and_doctor_names_it(project):
    project.add("old")
    project.run("link", "--copy", "-a", "gemini")
    project.write({".agents/skills/old/notes.md": "Mine"})

    project.run("mv", "old", "new", code=1)

    assert project.json("doctor", code=1)["dangling"] == [".agents/skills/old"]


def test_doctor_and_check_take_an_agent_that_the_standards_require_as_linked(project, tmp_path):
    project.add("ui/resize")
    assert len(project.findings("--target", "claude-code")) == 1

    standards = write_files(tmp_path / "standards", {"policy.yaml": "agents: [claude-code]\n"})
    project.run("init", "--standards", standards)
    project.run("link")

    assert project.findings("--target", "claude-code") == []
    assert project.json("doctor")["agents"] == ["claude-code"]


@pytest.mark.needs_symlinks
def test_the_users_own_link_to_a_shared_folder_stays(project):
    project.add("a")
    project.write({".agent/skills/_shared/style.md": "Be brief.\n"})
    project.run("link", "-a", "claude-code")
    (project.root / ".claude/skills/_shared").symlink_to("../../.agent/skills/_shared", target_is_directory=True)

    project.run("link")

    assert (project.root / ".claude/skills/_shared/style.md").exists()


def test_doctor_leaves_manual_skills_out_of_the_budget(project):
    write_skill(project.root / ".claude/skills/pdf")
    for number in range(20):
        front = "disable-model-invocation: true\n"
        write_skill(project.root / f".claude/skills/s{number}", description="x" * 1000, front=front)

    skills = project.json("doctor", "-a", "claude-code")["skills"]

    assert {skill["agents"]["claude-code"]["sight"] for skill in skills} == {"seen"}


def test_doctor_sees_no_duplicate_in_a_folder_that_the_agent_does_not_read(project):
    for folder in (".claude", ".agents"):
        write_skill(project.root / folder / "skills/pdf", body=f"Worded for {folder}.\n")

    skills = project.json("doctor", "-a", "claude-code", code=1)["skills"]

    assert sorted(skill["agents"]["claude-code"]["sight"] for skill in skills) == ["missed", "seen"]


@pytest.mark.needs_symlinks
def test_a_link_to_a_skill_that_is_no_longer_searched_for_goes_with_a_warning(project):
    write_skill(project.root / "skills/a")
    project.run("link", "-a", "claude-code")
    write_skill(project.root / ".claude/skills/mine")

    assert "agents will no longer see skills/a" in project.run("link").stderr


@pytest.mark.needs_symlinks
def test_a_skill_that_the_user_symlinked_in_stays_linked(project, tmp_path):
    write_skill(project.root / ".agents/skills/x")
    (project.root / ".claude/skills").mkdir(parents=True)
    (project.root / ".claude/skills/e").symlink_to(write_skill(tmp_path / "elsewhere/e"))

    for _ in range(2):
        assert "warning" not in project.run("link", "-a", "codex").stderr
        assert (project.root / ".agents/skills/e/SKILL.md").is_file()


def test_the_first_install_keeps_the_link_of_an_adopted_skill(project, author):
    author.add("a")
    author.add("b")
    write_skill(project.root / ".cursor/skills/a")
    project.run("adopt", ".cursor/skills/a", "--from", author.root)
    project.run("link", "-a", "claude-code")

    assert "won't list" not in project.run("install", author.root, "-s", "b").stderr
    assert (project.root / ".claude/skills/a/SKILL.md").is_file()
