"""What the built-in templates generate."""

import itertools
import json
import re
import subprocess
import sys

import pytest
import skills_ref

from skillkit.scaffold.template import list_built_in_names, load_built_in
from tests.support.skills import snapshot, write_files
from tests.support.starters import STARTERS
from tests.support.system import IS_WINDOWS

AWKWARD = "- starts like a list --- and has a \\n backslash"


def list_folder_choices():
    for name in list_built_in_names():
        folders = load_built_in(name).questions.get("folders", {}).get("choices", [])
        for size in range(len(folders)):
            for chosen in itertools.combinations(folders, size):
                yield pytest.param(name, chosen, id="-".join([name, *chosen]))


def generate(project, name, **answers):
    """Generate the skill `x`, and return its description and its body."""
    project.run("new", "x", "-t", name, "-y", *(f"--data={key}={value}" for key, value in answers.items()))
    return project.json("list")["skills"][0]["description"], project.read("x/SKILL.md").split("\n---\n")[1]


def assert_it_mentions_exactly_its_files(folder):
    mentioned = set(re.findall(r"(?:scripts|references|assets)/[\w.]+\w", (folder / "SKILL.md").read_text()))
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    assert mentioned == present - {"SKILL.md"}


def test_the_templates_on_offer(project):
    names = [each["name"] for each in project.json("template", "list")["templates"]]

    assert names == ["android", "default", "guide", "migration", "minimal", "review", "runbook"]


@pytest.mark.parametrize("name", list_built_in_names())
def test_each_template_passes_the_reference_validator_and_our_own(project, name):
    project.run("new", "a/plain", "-t", name)
    project.run("new", "a/off", "-t", name, "-d", AWKWARD, "--data", "license=MIT")

    assert skills_ref.validate(project.skills / "a/plain") == []
    assert skills_ref.read_properties(project.skills / "a/off").description == AWKWARD
    assert set(project.rules()) <= {"placeholder", "description-no-trigger"}
    assert_it_mentions_exactly_its_files(project.skills / "a/plain")


@pytest.mark.parametrize("name", list_built_in_names())
def test_check_counts_every_todo(project, name):
    description, body = generate(project, name)

    messages = [each["message"] for each in project.findings() if each["path"].endswith("SKILL.md")]
    assert description.startswith("TODO:")
    assert messages == ["description is still a placeholder", f"{body.count('TODO:')} placeholders left to fill in"]


@pytest.mark.parametrize(("name", "folders"), list(list_folder_choices()))
def test_skill_md_mentions_only_the_chosen_folders(project, name, folders):
    _, body = generate(project, name, folders=json.dumps(folders))

    made = {path.name for path in (project.skills / "x").iterdir() if path.is_dir()}
    needed_by_the_script = {"references"} if (name, folders) == ("migration", ("scripts",)) else set()
    assert made == {*folders, *needed_by_the_script}
    assert_it_mentions_exactly_its_files(project.skills / "x")
    for section in body.split("\n## "):
        numbers = re.findall(r"(?m)^(\d)\. ", section)
        assert numbers == [str(number) for number in range(1, len(numbers) + 1)]


@pytest.mark.parametrize(
    ("answers", "route"),
    [
        ({"library": "Room", "from_version": "2", "to_version": "3"}, "from Room 2 to Room 3"),
        ({"library": "kapt", "replacement": "KSP"}, "from kapt to KSP"),
        ({"library": "kapt", "replacement": "KSP", "to_version": "2"}, "from kapt to KSP 2"),
    ],
)
def test_a_migration_goes_between_versions_or_between_tools(project, answers, route):
    description, body = generate(project, "migration", **answers)

    assert description.startswith(f"Migrates code {route}. Use when")
    assert f"\nMove a codebase {route}, with" in body


@pytest.mark.parametrize(
    "answers", [{"library": "Room"}, {"library": "Room", "to_version": "3"}, {"replacement": "KSP"}], ids=str
)
def test_a_migration_that_lacks_an_answer_is_marked(project, answers):
    description, body = generate(project, "migration", **answers)

    assert description.startswith("TODO:")
    assert all(answer in description for answer in answers.values())
    assert "\nTODO: complete this sentence. Move a codebase" in body
    assert "description is still a placeholder" in project.run("check", "--strict", code=1).text


@pytest.mark.parametrize(
    ("name", "answers", "said"),
    [
        ("android", {"gradle_task": ":app:lintDebug"}, "1. Run `./gradlew :app:lintDebug`."),
        ("android", {"gradle_task": "./gradlew check"}, "1. Run `./gradlew check`."),
        ("guide", {"library": "Room", "library_version": "2.10"}, "This guide describes Room 2.10."),
        ("review", {"team": "the payments team"}, "Review a change as the payments team would."),
        ("runbook", {"escalate_to": "#build-help"}, "take that to #build-help."),
        ("default", {"description": "Resizes. Use when a layout must adapt."}, "- Use this skill when a layout must"),
    ],
)
def test_an_answer_takes_the_place_of_a_todo(project, author, name, answers, said):
    _, unanswered = generate(author, name)
    _, body = generate(project, name, **answers)

    assert said in body
    assert body.count("TODO:") < unanswered.count("TODO:")


@pytest.mark.parametrize("name", ["default", "android", "minimal"])
@pytest.mark.parametrize(
    ("description", "excluded"),
    [
        ("Resizes. Use when a layout must adapt. Not for images.", "Not for images."),
        ("Resizes. Not for images. Use when a layout must adapt.", "Not for images."),
        ("Resizes. Use when a layout must adapt. Don't use it for images.", "Don't use it for images."),
    ],
)
def test_what_a_description_rules_out_gets_a_list_item_of_its_own(project, name, description, excluded):
    _, body = generate(project, name, description=description)

    assert f"## When to use\n\n- Use this skill when a layout must adapt.\n- {excluded}\n\n## " in body


def test_the_default_script_is_the_starter_that_attach_adds(project):
    project.run("new", "x", "-y")
    script = project.skills / "x/scripts/run.py"

    run = subprocess.run([sys.executable, script], cwd=project.root, capture_output=True, text=True, check=True)

    assert json.loads(run.stdout) == {"path": str(project.root.resolve())}
    assert script.read_bytes() == (STARTERS / "scripts/script.py").read_bytes()
    assert IS_WINDOWS or script.stat().st_mode & 0o777 == 0o755


def test_a_later_answer_fills_its_todo_and_keeps_the_chosen_folders(project):
    generate(project, "runbook", description="Mends builds. Use when CI is red.")
    project.run("new", "y", "-y", "--data", "folders=[assets]")
    before = snapshot(project.skills / "y")

    project.run("template", "update", "--data", "escalate_to=the build team")

    assert "take that to the build team." in project.read("x/SKILL.md")
    assert "Use this skill when CI is red." in project.read("x/SKILL.md")
    assert snapshot(project.skills / "y") == before


@pytest.mark.parametrize("name", list_built_in_names())
def test_a_teams_template_can_extend_each_one(project, tmp_path, name):
    skill = '{% extends "_base/skill/SKILL.md.jinja" %}{% block sections %}Ask {{ text(author) }}.{% endblock %}'
    files = {"copier.yml": f"!include _base/{name}/copier.yml\n", "skill/SKILL.md.jinja": skill}

    _, body = generate(project, write_files(tmp_path / "team", files), author="us")

    assert "## When to use" in body
    assert body.endswith('Ask "us".')
    assert_it_mentions_exactly_its_files(project.skills / "x")
