from tests.support.templates import cookiecutter, template


def test_the_questions_have_their_computed_defaults_and_the_files_their_final_names(project, tmp_path):
    config = """
team: {type: str, help: "Whose is it?"}
tier: {type: str, choices: {Gold: g, Silver: s}, default: s}
badge: "{{ tier | upper }}"
derived: {default: a, when: false}
"""
    source = template(tmp_path, config, files={"assets/{{ tier }}.md.jinja": ""})

    shown = project.json("template", "show", source)

    assert shown["questions"] == [
        {"name": "team", "help": "Whose is it?", "default": None, "choices": []},
        {"name": "tier", "help": "", "default": "s", "choices": ["g", "s"]},
        {"name": "badge", "help": "", "default": "S", "choices": []},
    ]
    assert shown["files"] == ["SKILL.md", "assets/s.md"]
    text = project.run("template", "show", source).stdout
    assert all(each in text for each in ("Whose is it?", "needs an answer", "default: s; choices: g, s", "assets/s.md"))
    assert project.snapshot() == {}


def test_built_in_and_cookiecutter_templates_are_shown_alike(project, tmp_path):
    built_in, other = (project.json("template", "show", each) for each in ("migration", cookiecutter(tmp_path)))

    assert {"library", "description"} <= {each["name"] for each in built_in["questions"]}
    tier = {"name": "tier", "help": "Which tier is it in?", "default": "silver", "choices": ["silver", "gold"]}
    assert tier in other["questions"]
    assert (other["kind"], other["files"]) == ("cookiecutter", ["SKILL.md"])


def test_showing_a_template_never_runs_its_code(project, tmp_path):
    source = template(tmp_path, f"_tasks: [[mkdir, '{tmp_path / 'ran'}']]\nteam: web")

    shown = project.json("template", "show", source)

    assert not (tmp_path / "ran").exists()
    assert (shown["questions"][0]["default"], shown["files"]) == ("web", ["SKILL.md.jinja", "copier.yml"])
    assert "would run its own code" in shown["warnings"][0]


def test_an_unknown_name_gets_a_suggestion(project):
    assert "did you mean minimal?" in project.run("template", "show", "minmal", code=1).stderr


def test_a_number_that_json_lacks_is_given_as_text(project, tmp_path):
    folder = template(tmp_path, "most: {type: float, default: .inf, choices: [1.5, .inf]}")

    [question] = project.json("template", "show", folder)["questions"]

    assert (question["default"], question["choices"]) == ("Infinity", [1.5, "Infinity"])


def test_a_type_that_is_not_a_word_is_not_reported_as_a_bug_in_skillkit(project, tmp_path):
    said = project.run("template", "test", template(tmp_path, "team: {type: [str]}"), code=1).text

    assert "bug in skillkit" not in said
