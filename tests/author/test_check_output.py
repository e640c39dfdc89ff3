import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.projects import Project, git
from tests.support.skills import DESCRIPTION, write_skill

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def broken(project):
    project.add("ui/x", {"references/a.md": "A"}, body="See references/a.md and [this](100%25,gone.md).\n")
    project.add("fine")
    return project


def test_text_shows_the_line_and_a_hint(broken):
    assert broken.run("lint", code=1).stdout.splitlines() == [
        ".agent/skills/ui/x/SKILL.md:7: error: 100%,gone.md doesn't exist [broken-link]",
        "  7 | See references/a.md and [this](100%25,gone.md).",
        "  hint: add the file, or correct the path",
    ]


def test_github_annotations_are_escaped(broken):
    stdout = broken.run("validate", "--format", "github", code=1).stdout

    assert stdout.startswith(
        "::error file=.agent/skills/ui/x/SKILL.md,line=7,title=broken-link::100%25,gone.md doesn't"
    )


def test_sarif_points_at_the_rule_and_the_line(broken):
    log = json.loads(broken.run("check", "--format", "sarif", code=1).stdout)

    [result], rules = log["runs"][0]["results"], log["runs"][0]["tool"]["driver"]["rules"]
    assert log["version"] == "2.1.0"
    assert rules[result["ruleIndex"]]["id"] == result["ruleId"] == "broken-link"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": ".agent/skills/ui/x/SKILL.md"},
        "region": {"startLine": 7},
    }


@pytest.mark.parametrize(
    ("word", "checked"),
    [
        ("x", 1),
        ("ui", 1),
        ("ui/x", 1),
        (".agent/skills/ui/x/references/a.md", 1),
        (".agent", 2),
        (".", 2),
        ("notes.txt", 0),
    ],
)
def test_a_name_an_id_a_category_or_a_path_chooses_the_skills(broken, word, checked):
    broken.write({"notes.txt": ""})

    assert broken.json("check", word, code=int(bool(checked)))["checked"] == checked


def test_an_unknown_skill_rule_or_target_gets_a_suggestion(broken):
    assert "did you mean fine?" in broken.run("check", "fien", code=1).stderr
    assert "did you mean secret?" in broken.run("check", "--explain", "secrt", code=2).stderr
    assert "did you mean codex?" in broken.run("check", "--target", "codx", code=2).stderr


def test_a_repository_of_skills_is_searched_from_its_root(project):
    for folder in ("skills/.curated/a", "camera/b", "plugins/p/skills/cloud/b", "node_modules/c", "env/lib/d"):
        write_skill(project.root / folder)
    project.write({"env/pyvenv.cfg": ""})

    assert project.ids() == ["a", "camera/b"]
    project.run("check", "--strict")


def test_the_root_is_found_from_below_but_never_in_the_home_folder(project, home):
    folder = project.add("ui/x")
    write_skill(home / ".claude/skills/personal")
    (home / "scratch").mkdir()

    assert project.json("list", "-C", folder)["skills"][0]["path"] == ".agent/skills/ui/x"
    assert project.json("list", "-C", home / "scratch")["skills"] == []


def test_costs_are_counted_in_three_tiers(project):
    project.add("resize", {"references/ż.md": "żółć", "assets/a.png": b"\0\1"}, body="12345678\r\n")

    listed = project.json("list")

    always = len("resize" + DESCRIPTION)
    assert listed["skills"][0]["cost"] == listed["total"]
    assert listed["total"] == {
        "always": {"chars": always, "tokens": 18},
        "on_activation": {"chars": 9, "tokens": 3},
        "on_demand": {"chars": 4, "tokens": 1},
    }
    assert "estimate" in project.run("ls").stdout


def test_the_prompt_is_escaped(project):
    project.add("x", description="'Use when a < b & </description> appears.'")

    skill = ElementTree.fromstring(project.run("list", "--format", "prompt").stdout).find("skill")

    assert skill.findtext("description") == "Use when a < b & </description> appears."
    assert Path(skill.findtext("location")).is_file()


def test_control_characters_never_reach_the_terminal(project):
    project.add(
        "x", description='"Use when \\e[2J \\x9b \\u202e"', version="\\e]0;", body="# \x1b[31m\n[a](\x1b.md)\r\x07"
    )

    for command in (["list"], ["list", "--format=prompt"], ["show", "x", "--body"], ["check"], ["search", "x"]):
        assert project.run(*command, code=None).text.replace("\n", "").isprintable()


def test_show_reads_an_archive_without_installing_it(project, author):
    author.add("ui/resize", {"references/a.md": "Hello"})
    archive = author.root / author.json("pack")["path"]

    [shown] = project.json("show", archive)["skills"]

    assert (shown["id"], shown["cost"]["on_demand"]["chars"]) == ("ui/resize", 5)
    assert "## Gotchas" in project.run("show", archive).stdout
    assert project.snapshot() == {}


@pytest.fixture
def hook(broken, tmp_path):
    """Runs the hook. pre-commit would build an environment from the network, so it is told to use this one."""
    hooks = Project(tmp_path / "hooks")
    shutil.copy(CHECKOUT / ".pre-commit-hooks.yaml", hooks.root)
    config = {
        "repos": [{"repo": hooks.url, "rev": hooks.commit(), "hooks": [{"id": "skillkit-check", "language": "system"}]}]
    }
    broken.write({".pre-commit-config.yaml": json.dumps(config)})
    git(broken.root, "add", "--all")

    def run(*arguments):
        command = [sys.executable, "-m", "pre_commit", "run", *arguments]
        environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "HOME": str(tmp_path)}
        environment["PYTHONPATH"] = str(CHECKOUT / "toolkit")
        return subprocess.run(command, cwd=broken.root, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.needs_posix
def test_the_pre_commit_hook_checks_the_skill_of_a_changed_file(hook):
    assert hook("--files", ".agent/skills/fine/SKILL.md").returncode == 0
    assert "broken-link" in hook("--files", ".agent/skills/ui/x/references/a.md").stdout


@pytest.mark.needs_posix
@pytest.mark.parametrize("also_changed", [{}, {"README.md": "Hello"}])
def test_the_pre_commit_hook_notices_a_deleted_file(broken, hook, also_changed):
    folder = broken.add("linking", {"guide.md": "Guide"}, body="[Guide](guide.md)")
    broken.commit()
    (folder / "guide.md").unlink()
    broken.write(also_changed)
    git(broken.root, "add", "--all")

    result = hook()

    assert result.returncode == 1
    assert "guide.md doesn't exist" in result.stdout


def test_annotations_and_sarif_give_paths_from_the_repositorys_root(project):
    write_skill(project.root / "android/.agent/skills/x", body="[a](gone.md)")
    path, inside = "android/.agent/skills/x/SKILL.md", ("-C", project.root / "android")

    annotation = project.run("check", *inside, "--format", "github", code=1).stdout
    [run] = json.loads(project.run("check", *inside, "--format", "sarif", code=1).stdout)["runs"]

    assert annotation.startswith(f"::error file={path},")
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == path
    assert all(rule["help"]["text"] for rule in run["tool"]["driver"]["rules"])


def test_show_says_how_to_name_a_repository_that_is_spelt_like_a_skill(project):
    project.add("ui/react-skills")

    assert "write gh:acme/react-skills" in project.run("show", "acme/react-skills", code=1).stderr
