"""Copier templates that weren't written for skillkit, and where a template may be."""

import pytest

from tests.support.skills import snapshot, write_files
from tests.support.templates import COOKIECUTTER, SKILL_JINJA, template

IN_A_FOLDER = {
    "copier.yml": "skill_name: {type: str}\npurpose: {type: str, help: What is it for}\n",
    "{{ skill_name }}/SKILL.md.jinja": "---\nname: {{ skill_name }}\ndescription: >\n  {{ purpose }}\n---\n",
    "{{ skill_name }}/references/a.md.jinja": "{{ skill_name }}: {{ purpose }}\n",
}


def description_of(project):
    return project.json("list")["skills"][0]["description"]


def test_a_template_may_render_into_a_folder_and_call_its_variables_anything(project, tmp_path):
    source = write_files(tmp_path / "t", {**IN_A_FOLDER, "README.md": "About the template."})

    assert "(What is it for)\nhint: add -d TEXT" in project.run("new", "ui/fit", "-t", source, code=2).stderr
    run = project.run("new", "ui/fit", "-t", source, "-d", "Fits.")

    assert list(snapshot(project.skills / "ui/fit")) == ["SKILL.md", "references/a.md"]
    assert project.read("ui/fit/references/a.md") == "fit: Fits.\n"
    assert "left out: README.md" in run.stderr


def test_its_variables_follow_the_skill_through_a_move_and_an_update(project, tmp_path):
    source = write_files(tmp_path / "t", IN_A_FOLDER)
    project.run("new", "fit", "-t", source, "-d", "Fits.")
    project.run("mv", "fit", "grow")
    write_files(source, {"{{ skill_name }}/b.md.jinja": "{{ skill_name }}: {{ purpose }}"})

    project.run("template", "update")

    assert project.read("grow/b.md") == "grow: Fits."


@pytest.mark.parametrize(
    "frontmatter",
    [
        "name: {{ name }}\ndescription: Does things.",
        "name: my-skill",
        "name: {{ name }}\ndescription: {{ description }}",
        'name: {{ name }}\ndescription: "{{ description }}"',
    ],
)
def test_the_id_and_the_description_always_reach_the_skill(project, tmp_path, frontmatter):
    description = '[Draft] Use when: a "quoted" #word'
    source = template(tmp_path, files={"SKILL.md.jinja": f"---\n{frontmatter}\nlicense: MIT # Kept.\n---\nOne.\n"})

    project.run("new", "x", "-t", source, "-d", description)
    template(tmp_path, files={"SKILL.md.jinja": f"---\n{frontmatter}\nlicense: MIT # Kept.\n---\nTwo.\n"})
    project.run("template", "update")

    assert description_of(project) == description
    assert "license: MIT # Kept.\n" in project.read("x/SKILL.md")
    assert project.read("x/SKILL.md").endswith("Two.\n")
    assert set(project.rules()) <= {"description-no-trigger", "body-too-short"}


def test_a_template_may_add_words_to_the_description(project, tmp_path):
    page = "---\nname: {{ name }}\ndescription: {{ description }} Only for Android.\n---\n"

    project.run("new", "x", "-t", template(tmp_path, files={"SKILL.md.jinja": page}), "-d", "Fits.")

    assert description_of(project) == "Fits. Only for Android."


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("on: push\nos: ${{ runner.os }}\n", "assets/ci.yml.jinja:2: 'runner' is undefined"),
        ("a\nb\necho ${#list}\n", "assets/ci.yml.jinja:3: Missing end of comment tag"),
    ],
)
def test_text_that_looks_like_jinja_is_found_by_file_and_line(project, tmp_path, content, said):
    error = project.json("new", "x", "-t", template(tmp_path, files={"assets/ci.yml.jinja": content}), code=1)["error"]

    assert said in error["message"]
    assert "{% raw %}" in error["hint"]


@pytest.mark.parametrize(
    ("config", "files", "said"),
    [
        ("a: 1\nb: {default: '{{ nobody.knows }}'}", {}, "copier.yml:2: 'nobody' is undefined"),
        ("", {"a.md.jinja": b"one\ncaf\xe9\n"}, "a.md.jinja:2: the file is not UTF-8"),
        ("", {"{{ a b }}.md": ""}, "{{ a b }}.md:1: expected token"),
        ("_exclude: [/SKILL.md]", {"a/SKILL.md": "", "b/SKILL.md": ""}, "several skills, in a, b"),
    ],
)
def test_other_errors_name_their_place_too(project, tmp_path, config, files, said):
    assert said in project.run("new", "x", "-t", template(tmp_path, config, files=files), code=1).stderr


def test_text_that_jinja_would_drop_in_silence_gets_a_warning(project, tmp_path):
    run = project.run("new", "x", "-t", template(tmp_path, body="{% if maybe %}a{% endif %}\nHello {{ user }}\n"))

    assert "SKILL.md.jinja:6: 'user' is undefined" in run.stderr
    assert "maybe" not in run.stderr


def test_a_template_renders_what_its_author_saved(project, tmp_path):
    saved = {
        "scripts/run.bat": b"@echo off\r\necho NAME\r\n",
        "assets/marked.csv": b"\xef\xbb\xbfNAME,\xc5\xbc\n",
        "assets/no-final-newline.txt": b"NAME",
        "assets/spaces.md": b"\n\tNAME  \n\x0c\xe2\x80\xa8\n\n\n",
        ".skillignore": b"evals/\nNAME.log\n",
        "evals/notes.md": b"NAME\n",
        ".gitignore": b"*.txt\nNAME\n",
    }
    files = {f"{path}.jinja": content.replace(b"NAME", b"{{ name }}") for path, content in saved.items()}
    copied = {"assets/logo.png": b"\x89PNG\r\n\0{{ name }}", "assets/ci.yml": b"${{ runner.os }}\r\n", "empty": b""}

    project.run("new", "x", "-t", template(tmp_path, files=files | copied))

    made = {path: content for path, (content, _) in snapshot(project.skills / "x").items() if path != "SKILL.md"}
    assert made == {path: content.replace(b"NAME", b"x") for path, content in saved.items()} | copied


def test_a_secret_in_a_template_is_left_out_with_a_note(project, tmp_path):
    run = project.run("new", "x", "-t", template(tmp_path, files={".env": "KEY=1", ".env.example": "KEY="}))

    assert list(snapshot(project.skills / "x")) == [".env.example", "SKILL.md"]
    assert "left out the template's .env" in run.stderr


def test_the_projects_own_templates_have_names(project):
    project.write({"templates/ours/copier.yml": "_description: Our own", "templates/pages/index.html": "{{ user }}"})
    project.write({"templates/ours/SKILL.md.jinja": SKILL_JINJA + "One.\n", "app/main.py": ""})

    project.run("-C", project.root / "app", "new", "x", "-t", "ours")
    project.write({"templates/ours/SKILL.md.jinja": SKILL_JINJA + "Two.\n"})
    project.run("template", "update")

    assert project.read("x/SKILL.md").endswith("Two.\n")
    listed = {each["name"]: each["description"] for each in project.json("template", "list")["templates"]}
    assert (listed["ours"], "pages" in listed) == ("Our own", False)
    assert "did you mean ours?" in project.run("new", "y", "-t", "our", code=1).stderr


def test_a_word_in_a_templates_prose_is_not_a_question(project, tmp_path):
    source = template(tmp_path, body="Name the package. {{ team }}")

    run = project.run("new", "x", "-t", source, "--data", "package=a", "--data", "team=b")

    assert ("no question 'package'" in run.stderr, "no question 'team'" in run.stderr) == (True, False)


def test_an_update_says_that_the_version_is_the_templates(project, author):
    for tag in ("v0.1.0", "v0.2.0"):
        author.write({"copier.yml": "", "SKILL.md.jinja": SKILL_JINJA + tag})
        author.commit(tag)
        run = project.run("template", "update") if project.ids() else project.run("new", "a", "-t", author.url)

    assert "updated a at template version v0.2.0 (" in run.stdout
    assert "unchanged a at template version v0.2.0\n" in project.run("template", "update").stdout


@pytest.mark.parametrize("files", [COOKIECUTTER, IN_A_FOLDER])
def test_the_only_template_in_a_repository_is_rendered_and_not_copied_as_a_skill(project, author, files):
    write_files(author.root / "templates/house", files)
    author.write({"README.md": "Our template.\n"})
    author.commit()

    run = project.run("new", "fit", "-t", author.url, "-d", "Fits. Use when asked.")

    assert "from the template" in run.text
    assert "{{" not in project.read("fit/SKILL.md")
    assert "unchanged fit" in project.run("template", "update").text


def test_a_folder_of_several_templates_and_skills_names_them(project, tmp_path):
    write_files(tmp_path / "all/cookie", COOKIECUTTER)
    write_files(tmp_path / "all/copier", IN_A_FOLDER)
    write_files(tmp_path / "all/plain", {"SKILL.md": "---\nname: plain\n---\n", "assets/cookiecutter.json": "{}"})

    error = project.json("new", "fit", "-t", tmp_path / "all", code=1)["error"]

    assert "holds 2 templates and 1 skill" in error["message"]
    assert error["hint"].endswith(": cookie, copier, plain")


def test_the_path_of_a_templates_configuration_stands_for_the_template(project, tmp_path):
    write_files(tmp_path / "cookie", COOKIECUTTER)

    project.run("new", "fit", "-t", tmp_path / "cookie/cookiecutter.json")

    assert "It is silver." in project.read("fit/SKILL.md")


def test_every_missing_answer_is_named_at_once(project, tmp_path):
    config = "team: {help: Whose is it}\ntier: {default: gold}\nsign: {type: bool}\nkey: {when: '{{ sign }}'}\n"

    error = project.json("new", "fit", "-t", template(tmp_path, config), code=2)["error"]

    assert error["message"].endswith("needs answers for team (Whose is it), sign")
    assert error["hint"] == "add --data team=VALUE --data sign=VALUE"


def test_an_update_asks_for_a_description_with_a_flag_that_it_has(project, tmp_path):
    project.run("new", "fit", "-t", template(tmp_path))
    template(tmp_path, "description: {type: str}\n")

    assert "--data description=VALUE" in project.run("template", "update", code=None).stderr


def test_a_page_with_jinja_but_without_the_suffix_is_reported(project, tmp_path):
    page = "---\nname: x\ndescription: Fits. Use when asked.\n---\nAsk {{ team }}.\n"
    source = write_files(tmp_path / "forgot", {"copier.yml": "team: {default: design}\n", "SKILL.md": page})

    assert "rename that file to SKILL.md.jinja" in project.run("new", "fit", "-t", source).stderr
    assert "rename that file to SKILL.md.jinja" in project.run("template", "test", source, code=None).stderr


def test_a_typo_in_an_update_gets_only_a_generated_skill_as_its_suggestion(project, tmp_path):
    project.add("resize")
    project.run("new", "rotate", "-t", template(tmp_path))

    assert project.json("template", "update", "resise", code=1)["error"]["hint"] == "choose from rotate"


def test_a_description_that_nobody_gave_is_a_todo(project, tmp_path):
    project.run("new", "fit", "-t", template(tmp_path, "description: {type: str, default: ''}\n"))

    assert description_of(project).startswith("TODO:")
