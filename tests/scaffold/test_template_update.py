import json
import shutil

import pytest
from filelock import FileLock

from tests.support.skills import skill_md, snapshot, write_files
from tests.support.templates import SKILL_JINJA, template


def test_moving_to_another_template_keeps_the_skills_content(project):
    project.run("new", "x", "-t", "migration", "-d", "Migrates. Use when asked.")
    project.replace("x/SKILL.md", "Migrates.", "Migrates Coil.")
    before = snapshot(project.skills / "x")

    assert project.json("template", "update", "x", "-t", "review")["skills"][0]["action"] == "adopted"

    assert snapshot(project.skills / "x") == before  # Nothing in it refers to the new template's checklist.
    assert json.loads((project.root / ".skillkit/generated/x.json").read_text())["template"]["name"] == "review"
    project.run("template", "update", "--check")


def test_a_new_template_file_conflicts_with_your_ignored_one(project, tmp_path):
    project.run("new", "x", "-t", template(tmp_path))
    write_files(project.skills / "x", {".skillignore": "config.json\n", "config.json": '"mine"\n'})
    template(tmp_path, files={"config.json": '"theirs"\n'})

    assert project.json("template", "update", code=1)["skills"][0]["conflicts"][0]["path"] == "config.json"
    assert project.read("x/config.json") == '"mine"\n'

    project.run("template", "update", "--conflict", "theirs")
    assert project.read("x/config.json") == '"theirs"\n'
    assert "mine" in project.backed_up()


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        ("m:\n  a:\n    x: 0\n", "m:\n  a:\n    x: 0\n    y: 2\n"),
        ("m:\n    a:\n        x: 0\n", "m:\n    a:\n        x: 0\n        y: 2\n"),
        ("m: {a: {x: 0}}\n", "m:\n  a:\n    x: 0\n    y: 2\n"),
        ("m: {a: {x: 0, y: 0}}\n", "m: {a: {x: 0, y: 0}}\n"),
        ("m:\n", "m:\n  a:\n    x: 1\n    y: 2\n"),
        ("m: {}\n", "m:\n  a:\n    x: 1\n    y: 2\n"),
        ("m:\n    a:\n", "m:\n    a:\n      x: 1\n      y: 2\n"),
    ],
)
def test_retrofitting_adds_missing_keys_at_any_depth(project, tmp_path, ours, expected):
    page = "---\nname: x\ndescription: Does it. Use when asked.\n{}---\nSteps.\n"
    write_files(project.skills / "x", {"SKILL.md": page.format(ours)})
    write_files(tmp_path / "deep", {"SKILL.md.jinja": page.format("m:\n  a:\n    x: 1\n    y: 2\n")})

    project.run("template", "update", "x", "-t", tmp_path / "deep")

    assert project.read("x/SKILL.md") == page.format(expected)


def test_retrofitting_leaves_your_ignored_file_alone(project, tmp_path):
    project.add("x", {".skillignore": "config.json\n", "config.json": '"mine"\n'})

    project.run("template", "update", "x", "-t", template(tmp_path, files={"config.json": '"theirs"\n'}))

    assert project.read("x/config.json") == '"mine"\n'


@pytest.mark.needs_symlinks
def test_a_new_template_file_never_replaces_your_symlink(project, tmp_path):
    project.run("new", "x", "-t", template(tmp_path))
    (project.skills / "x/notes.md").symlink_to("SKILL.md")
    template(tmp_path, files={"notes.md": "Notes.\n"})

    assert "x/notes.md is in the way" in project.run("template", "update", code=1).stderr
    assert (project.skills / "x/notes.md").is_symlink()


def test_a_template_that_is_gone_fails_only_its_own_skills(project, tmp_path):
    project.run("new", "a", "-t", template(tmp_path))
    project.run("new", "b", "-t", "minimal")
    shutil.rmtree(tmp_path / "template")

    assert [skill["action"] for skill in project.json("template", "update", code=3)["skills"]] == [
        "refused",
        "unchanged",
    ]


def test_templates_are_fetched_before_the_project_is_locked(project, author):
    author.write({"copier.yml": "", "SKILL.md.jinja": SKILL_JINJA})
    author.commit("v1.0.0")
    project.run("new", "x", "-t", author.url)
    author.write({"SKILL.md.jinja": SKILL_JINJA + "Newer.\n"})
    author.commit("v2.0.0")
    (project.root / ".skillkit/local").mkdir(exist_ok=True)

    with FileLock(project.root / ".skillkit/local/process.lock"):
        run = project.spawn("template", "update")
        assert any("waiting" in line for line in run.stderr)
        shutil.rmtree(author.root)
    run.communicate()

    assert project.read("x/SKILL.md").endswith("Newer.\n")


DEPLOYS = """\
deploys: {type: bool, default: true}
region: {type: str, default: nowhere, when: "{{ deploys }}"}
zone: {type: str, default: none, when: "{{ region != 'nowhere' }}"}
team: {type: str, default: all}
"""


def test_a_question_that_is_no_longer_asked_gets_its_default(project, tmp_path):
    source = template(tmp_path, DEPLOYS, "{{ region }} {{ zone }} {{ team }}\n")
    project.run("new", "x", "-t", source, "--data", "region=eu", "--data", "zone=b", "--data", "team=pay")
    project.run("template", "update", "--data", "team=ui")
    assert project.read("x/SKILL.md").endswith("eu b ui\n")

    project.run("template", "update", "--data", "deploys=false")

    assert project.read("x/SKILL.md").endswith("nowhere none ui\n")
    record = json.loads((project.root / ".skillkit/generated/x.json").read_text())
    assert record["answers"].keys().isdisjoint(["region", "zone"])


@pytest.mark.parametrize("default", ["", ", default: us"])
def test_a_recorded_answer_that_is_now_invalid_is_never_replaced_in_silence(project, tmp_path, default):
    project.run("new", "x", "-t", template(tmp_path, "region: {type: str}", "{{ region }}\n"), "--data", "region=eu")
    template(tmp_path, f"region: {{type: str, choices: [us, asia]{default}}}", "{{ region }}\n")

    assert project.json("template", "update", code=1)["skills"][0]["error"]["code"] == "invalid-answer"
    assert project.read("x/SKILL.md").endswith("eu\n")


def test_a_nested_projects_skill_is_sent_to_that_project(project):
    project.add("own")
    project.write({"app/skillkit.yaml": "", "app/.agent/skills/x/SKILL.md": skill_md("x")})

    run = project.run("template", "update", "app/.agent/skills/x", code=1)

    assert "run the command in the project that it belongs to" in run.stderr


def test_an_installed_skill_is_sent_to_update(project, tmp_path):
    write_files(tmp_path / "x", {"SKILL.md": skill_md("x")})
    project.run("install", str(tmp_path / "x"))

    assert "it was installed, so use `skillkit update`" in project.run("template", "update", "x", code=1).stderr


@pytest.mark.parametrize("command", [("template", "update"), ("sync",)])
@pytest.mark.parametrize(
    ("answer", "code"),
    [("name=y", 2), ("description=", 1), ("description=" + "a" * 1025, 1)],
    ids=["name", "empty", "long"],
)
def test_an_update_refuses_the_answers_that_new_refuses(project, command, answer, code):
    project.write({"skillkit.yaml": "version: 1\n"})
    project.run("new", "x", "-d", "Migrates. Use when asked.")
    before = project.snapshot()

    project.run(*command, "--data", answer, code=code)

    assert project.snapshot() == before
