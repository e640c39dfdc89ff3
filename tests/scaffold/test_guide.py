"""The guided start of `skillkit new`, on a real pseudo-terminal."""

import pytest

from skillkit.scaffold.guide import Purpose
from tests.support.skills import snapshot
from tests.support.templates import cookiecutter, template
from tests.support.terminal import Terminal

pytestmark = pytest.mark.needs_pty

ENTER, DOWN, UP, TAB, CLEAR, CTRL_C, CTRL_D = "\r", "\x1b[B", "\x1b[A", "\t", "\x15", "\x03", "\x04"
SETTLED = ("-d", "Does it. Use when asked.", "--with", "none")


def description_of(project):
    return project.json("list")["skills"][0]["description"]


def test_a_new_author_is_asked_for_everything(project):
    terminal = Terminal(project, "new")

    terminal.answer("the skill's name?", "fit-to-window" + ENTER)
    terminal.answer("Which category", "layout" + ENTER)
    terminal.wait_for("Any task")
    terminal.answer("(another)", ENTER)
    terminal.answer("What does the skill do?", "adapts a screen" + ENTER)
    terminal.answer("When should it be used?", "When a layout must fit a tablet" + ENTER)
    terminal.answer("Under which licence", ENTER)
    terminal.answer("evals/", f" {DOWN}{DOWN} {DOWN} {ENTER}")  # Untick scripts and assets, and tick evals.

    assert terminal.finish() == 0
    assert project.ids() == ["layout/fit-to-window"]
    assert description_of(project) == "Adapts a screen. Use when a layout must fit a tablet."
    names = {path.name for path in (project.skills / "layout/fit-to-window").iterdir()}
    assert names == {"SKILL.md", "references", "evals"}
    assert set(project.rules()) == {"placeholder", "case-unused"}
    assert "evals.json" in terminal.screen
    assert "skillkit check fit-to-window" in terminal.screen


def test_the_first_question_comes_before_copier_is_imported(project):
    terminal = Terminal(project, "new", PYTHONPROFILEIMPORTTIME="1")

    terminal.wait_for("the skill's name?")
    imported = {line.rpartition("|")[2].strip() for line in terminal.screen.splitlines()}
    terminal.answer("the skill's name?", CTRL_C)

    assert terminal.finish() == 130
    assert "questionary" in imported
    assert imported.isdisjoint({"copier", "cookiecutter", "jinja2", "pydantic"})


def test_a_wrong_answer_is_explained_while_it_is_typed(project):
    terminal = Terminal(project, "new", "-t", "minimal", "--with", "none", "--data", "license=MIT")

    terminal.answer("the skill's name?", "Fit It")
    terminal.answer("try fit-it", CLEAR + "ui/fit" + ENTER)
    terminal.answer("What does the skill do?", "x" * 1000 + ENTER)
    terminal.answer("must have 1 to", CLEAR + "Fits. Use when asked." + ENTER)

    assert terminal.finish() == 0
    assert project.ids() == ["ui/fit"]
    assert "When should it be used?" not in terminal.screen


def test_a_wrong_category_is_answered_with_a_category(project):
    terminal = Terminal(project, "new", "-t", "minimal", *SETTLED, "--data", "license=MIT")

    terminal.answer("the skill's name?", "fold" + ENTER)
    terminal.answer("Which category", "UI Flows")
    terminal.answer("try ui-flows", CLEAR + "ui-flows" + ENTER)

    assert terminal.finish() == 0
    assert "ui-flows/fold" not in terminal.screen.partition("created")[0]
    assert project.ids() == ["ui-flows/fold"]


def test_a_name_that_is_taken_is_not_accepted(project):
    project.add("ui/resize")
    terminal = Terminal(project, "new")

    terminal.answer("the skill's name?", "resize" + ENTER)
    terminal.answer("already used by .agent/skills/ui/resize", CTRL_C)

    assert terminal.finish() == 130


def test_the_categories_on_offer_are_the_projects_and_the_policys(project, tmp_path):
    project.write({"skillkit.yaml": "policy: {categories: [testing, 'ui*']}"})
    project.add("ui-flows/resize")
    project.add("forbidden/old")
    terminal = Terminal(project, "new", "-t", template(tmp_path), *SETTLED)

    terminal.answer("the skill's name?", "fit" + ENTER)
    terminal.wait_for("ui-flows")
    terminal.answer("(a new one)", DOWN + ENTER)

    assert terminal.finish() == 0
    assert "testing/fit" in project.ids()
    assert "forbidden" not in terminal.screen
    assert "(none)" not in terminal.screen


def test_another_template_can_be_one_of_the_projects_skills(project):
    project.add("resize", body="Measure first.\n")
    terminal = Terminal(project, "new", "fit", *SETTLED)

    terminal.answer("(another)", UP * 2 + ENTER)  # The list wraps around, and `android` is above `default`.
    terminal.answer("Which skill or template?", "resize" + ENTER)

    assert terminal.finish() == 0
    assert "Measure first." in project.read("fit/SKILL.md")


def test_nothing_is_asked_that_the_command_line_says(project):
    terminal = Terminal(project, "new", "x", "-t", "default", *SETTLED, "--data", "license=MIT")

    assert terminal.finish() == 0
    assert list(snapshot(project.skills / "x")) == ["SKILL.md"]


def test_a_migration_is_described_by_what_was_typed(project):
    terminal = Terminal(project, "new", "m", "-t", "migration")

    for question, keys in [
        ("What does the skill do?", ""),
        ("When should it be used?", ""),
        ("Under which licence", ""),
        ("Which library", "Room"),
        ("What replaces it?", ""),
        ("From which version?", "2"),
        ("To which version?", "3"),
        ("Which folders", ""),
    ]:
        terminal.answer(question, keys + ENTER)

    assert terminal.finish() == 0
    assert all(f" {word}" in description_of(project) for word in ("Room", "2", "3"))
    assert "TODO" not in description_of(project)


def test_typing_replaces_a_default_and_enter_takes_it_and_tab_edits_it(project, tmp_path):
    config = "a: {default: the library, help: First}\nb: {default: kept, help: Second}\nc: {default: v, help: Third}"
    terminal = Terminal(project, "new", "x", "-t", template(tmp_path, config, "{{ a }}|{{ b }}|{{ c }}"), *SETTLED)

    terminal.answer("First", "Room" + ENTER)
    terminal.answer("Second", ENTER)
    terminal.answer("Third", TAB + "2" + ENTER)

    assert terminal.finish() == 0
    assert project.read("x/SKILL.md").endswith("Room|kept|v2")


def test_every_kind_of_copier_question_is_asked(project, tmp_path):
    config = """
count: {type: int, help: How many, validator: "{% if count > 3 %}at most three{% endif %}"}
fast: {type: bool, help: Is it fast, default: false}
tier: {type: str, help: Which tier, choices: {Silver: s, Gold: g, Lead: l}, default: g}
tags: {type: str, help: Which tags, multiselect: true, choices: [one, two], default: [two]}
token: {type: str, help: The token, secret: true, default: hush}
notes: {type: str, help: Any notes, multiline: true}
skipped: {type: str, help: Never, when: "{{ not fast }}", default: none}
"""
    body = "{{ count + 1 }} {{ fast }} {{ tier }} {{ tags | join('+') }} {{ token }} {{ skipped }} {{ notes }}"
    terminal = Terminal(project, "new", "x", "-t", template(tmp_path, config, body), *SETTLED)

    terminal.answer("How many", "4" + ENTER)
    terminal.answer("at most three", CLEAR + "2" + ENTER)
    terminal.answer("Is it fast", "y" + ENTER)
    terminal.answer("Which tier", DOWN + ENTER)
    terminal.answer("Which tags", " " + ENTER)
    terminal.answer("The token", "sesame" + ENTER)
    terminal.answer("Any notes", f"a{ENTER}b\x1b{ENTER}")

    assert terminal.finish() == 0
    assert project.read("x/SKILL.md").endswith("3 True l one+two sesame none a\nb")
    assert not any(word in terminal.screen for word in ("sesame", "hush", "Never"))


def test_a_cookiecutter_template_asks_only_what_the_id_and_the_description_leave_open(project, tmp_path):
    terminal = Terminal(project, "new", "fit-tablets", "-t", cookiecutter(tmp_path))

    terminal.answer("What does the skill do?", "Fits" + ENTER)
    terminal.answer("When should it be used?", ENTER)
    terminal.answer("skill_name", ENTER)
    terminal.answer("Which tier is it in?", DOWN + ENTER)
    terminal.answer("strict", "y" + ENTER)
    terminal.answer("Which folders", ENTER)

    assert terminal.finish() == 0
    assert project.read("fit-tablets/SKILL.md").endswith("# Fit tablets\n\nIt is gold and strict.\n")
    assert description_of(project).startswith("Fits. Use when (TODO:")
    assert "skill_slug" not in terminal.screen


@pytest.mark.parametrize(("key", "code"), [(CTRL_C, 130), (CTRL_D, 2)])
def test_stopping_at_a_templates_question_leaves_nothing_behind(project, tmp_path, key, code):
    (scratch := tmp_path / "scratch").mkdir()
    source, before = template(tmp_path, "team: {type: str, help: Whose}"), sorted(project.root.rglob("*"))
    terminal = Terminal(project, "new", "x", "-t", source, *SETTLED, TMPDIR=str(scratch))

    terminal.answer("Whose", key)

    assert terminal.finish() == code
    assert sorted(project.root.rglob("*")) == before
    assert list(scratch.iterdir()) == []
    assert "Traceback" not in terminal.screen


@pytest.mark.parametrize("options", [["-y"], ["--json"]])
def test_a_terminal_that_may_not_ask_needs_the_id(project, options):
    terminal = Terminal(project, "new", *options)

    assert terminal.finish() == 2
    assert "ID is missing" in terminal.screen


@pytest.mark.parametrize(
    ("typed", "sentence"),
    [
        ("If the build is red", "Use when the build is red."),
        ("Before a release", "Use before a release."),
        ("for any Room entity", "Use for any Room entity."),
        ("Inkscape fails", "Use when Inkscape fails."),
        ("Use this skill to check code", "Use this skill to check code."),
        ("use on pull requests", "Use on pull requests."),
        ("When The user asks", "Use when the user asks."),
        ("run on save is enabled", "Use when run on save is enabled."),
        ("you run go test ./...", "Use when you run go test ./..."),
        ("Only when asked", "Use only when asked."),
        ("At the end of a task", "Use at the end of a task."),
        ("at least one test fails", "Use when at least one test fails."),
    ],
)
def test_the_occasion_becomes_a_sentence_however_it_starts(typed, sentence):
    assert Purpose("Checks it", typed).description == f"Checks it. {sentence}"


@pytest.mark.parametrize(
    "task", ["Picks the chart to use for a data set", "Finds use after free bugs", "Finds code to re-use in new apps"]
)
def test_the_word_use_inside_a_task_does_not_say_when(task):
    assert Purpose(task, "asked to").description == f"{task}. Use when asked to."


def test_a_description_that_is_skipped_is_a_todo_even_if_the_template_requires_one(project, tmp_path):
    terminal = Terminal(project, "new", "x", "--with", "none", "-t", template(tmp_path, "description: {type: str}\n"))

    terminal.answer("What does the skill do?", ENTER)
    terminal.answer("When should it be used?", ENTER)

    assert terminal.finish() == 0
    assert description_of(project).startswith("TODO:")


def test_a_cookiecutter_variable_without_a_default_cannot_be_skipped(project, tmp_path):
    files = {
        "cookiecutter.json": '{"skill_slug": "a", "owner": null}',
        "{{cookiecutter.skill_slug}}/SKILL.md": "---\nname: a\ndescription: b\n---\nAsk {{ cookiecutter.owner }}.\n",
    }
    terminal = Terminal(project, "new", "x", *SETTLED, "-t", cookiecutter(tmp_path, files))

    terminal.answer("owner", ENTER)
    terminal.answer("needs an answer", "design" + ENTER)

    assert terminal.finish() == 0
    assert "Ask design." in project.read("x/SKILL.md")
