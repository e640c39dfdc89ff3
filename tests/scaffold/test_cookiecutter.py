"""Cookiecutter templates, rendered by the real library."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.skills import snapshot, write_files
from tests.support.templates import COOKIECUTTER, cookiecutter

TOP = "{{cookiecutter.skill_slug}}"
PAGE = COOKIECUTTER[f"{TOP}/SKILL.md"]


def with_settings(**settings):
    return {"cookiecutter.json": json.dumps(json.loads(COOKIECUTTER["cookiecutter.json"]) | settings)}


def test_the_id_and_the_description_reach_variables_of_other_names(project, tmp_path, home):
    source = cookiecutter(tmp_path, {f"{TOP}/assets/{TOP}.txt": "{{ cookiecutter.summary }}"})

    run = project.run("new", "ui/fit-tablets", "-t", source, "-d", "Use when: a [list] #1.", "--data", "strict=yes")

    assert project.read("ui/fit-tablets/SKILL.md") == (
        '---\nname: fit-tablets\ndescription: "Use when: a [list] #1."\n---\n\n'
        "# Fit tablets\n\nIt is silver and strict.\n"
    )
    assert project.read("ui/fit-tablets/assets/fit-tablets.txt") == "Use when: a [list] #1."
    assert "warning" not in run.stderr
    assert [path.name for path in home.iterdir()] == [".gitconfig"]


def test_the_files_are_those_that_cookiecutter_itself_makes(project, tmp_path):
    files = {
        f"{TOP}/run.bat": "echo {{ cookiecutter.__shout }}\r\nexit\r\n",
        f"{TOP}/assets/ci.yml": "os: ${{ runner.os }}\n",
        f"{TOP}/assets/logo.png": b"\x89PNG\r\n\x1a\n\0\0{{ x }}",
        f"{TOP}/table.txt": "{{ cookiecutter.ports | jsonify }} {{ cookiecutter.skill_name | slugify }}",
        f"{TOP}/{{% if cookiecutter.strict %}}strict.md{{% endif %}}": "Strict.",
    }
    ports = {"a": "{{ cookiecutter.tier }}"}
    settings = with_settings(_copy_without_render=["*.yml"], __shout="{{ cookiecutter.tier | upper }}", ports=ports)
    source = cookiecutter(tmp_path, files | settings)
    theirs = [sys.executable, "-m", "cookiecutter", "--no-input", "-o", tmp_path / "out", source, "skill_name=Fit it"]
    subprocess.run(theirs, check=True)

    project.run("new", "fit-it", "-t", source)

    assert snapshot(project.skills / "fit-it") == snapshot(tmp_path / "out/fit-it")


def test_it_comes_from_git_from_an_archive_and_from_the_projects_templates(project, author, tmp_path):
    author.write(COOKIECUTTER)
    author.commit("v1.0.0")
    archive = shutil.make_archive(tmp_path / "cookie", "zip", tmp_path, cookiecutter(tmp_path).name)
    write_files(project.root / "templates/ours", COOKIECUTTER)

    for name, source in {"a": author.url, "b": archive, "c": "ours"}.items():
        project.run("new", name, "-t", source)

    assert project.ids() == ["a", "b", "c"]


@pytest.mark.parametrize("command", [["template", "update"], ["sync"]])
def test_standards_may_hold_one_and_its_changes_are_merged(project, author, command):
    write_files(author.root / "templates/house", COOKIECUTTER)
    author.commit("v1.0.0")
    author.run("template", "test", ".")
    project.run("init", "--standards", author.url)
    project.run("new", "fit", "-t", "house", "-d", "Fits. Use when asked.", "--data", "tier=gold")
    project.replace("fit/SKILL.md", "Fits.", "Fits well.")
    author.write({f"templates/house/{TOP}/SKILL.md": PAGE + "\nAsk {{ cookiecutter.team }}.\n"})
    write_files(author.root / "templates/house", with_settings(team="design"))
    author.commit("v1.1.0")

    project.run(*command)

    assert "Fits well." in project.read("fit/SKILL.md")
    assert project.read("fit/SKILL.md").endswith("It is gold.\n\nAsk design.\n")


def test_a_templates_own_name_and_category_survive_an_update(project, tmp_path):
    settings = {"name": "My Skill", "slug": "{{ cookiecutter.name | slugify }}", "category": ["tool", "guide"]}
    page = "---\nname: {{ cookiecutter.slug }}\ndescription: B.\n---\n"
    page += "{{ cookiecutter.name }}, {{ cookiecutter.category }}"
    files = {"cookiecutter.json": json.dumps(settings), "{{cookiecutter.slug}}/SKILL.md": page}
    project.run("new", "ui/fit-it", "-t", write_files(tmp_path / "t", files))
    write_files(tmp_path / "t", {"{{cookiecutter.slug}}/notes.md": "Newer."})

    project.run("template", "update")

    assert project.read("ui/fit-it/SKILL.md").endswith("Fit it, tool")
    assert project.read("ui/fit-it/notes.md") == "Newer."


def test_hooks_run_only_with_trust_and_cannot_break_the_json(project, tmp_path):
    hook = "print('noise'); open('ran.txt', 'w').write('{{ cookiecutter.skill_slug }}')"
    source = cookiecutter(tmp_path, {"hooks/post_gen_project.py": hook, "hooks/pre_prompt.py": "print('noise')"})

    assert project.json("new", "x", "-t", source, code=1)["error"]["code"] == "untrusted-template"
    stdout, _ = project.spawn("new", "x", "-t", source, "--trust", "--json").communicate()

    assert json.loads(stdout)["skills"][0]["action"] == "created"
    assert project.read("x/ran.txt") == "x"


def test_hooks_do_not_inherit_the_repository_of_a_git_hook(project, tmp_path, monkeypatch):
    hook = "import os, sys; sys.exit('GIT_INDEX_FILE' in os.environ)"
    source = cookiecutter(tmp_path, {"hooks/pre_prompt.py": hook, "hooks/post_gen_project.py": hook})
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.root / ".git/index"))

    project.run("new", "x", "-t", source, "--trust")

    assert "GIT_INDEX_FILE" in os.environ


def test_a_failing_hook_is_an_error_without_a_traceback(project, tmp_path):
    source = cookiecutter(tmp_path, {"hooks/pre_gen_project.py": "raise SystemExit('no such team')"})

    run = project.spawn("new", "x", "-t", source, "--trust")
    _, stderr = run.communicate()

    assert (run.returncode, "no such team" in stderr, "Traceback" in stderr) == (1, True, False)
    assert project.snapshot() == {}


def test_extensions_are_loaded_only_with_trust(project, tmp_path):
    extension = "from cookiecutter.utils import simple_filter\n@simple_filter\ndef shout(text): return text.upper()\n"
    files = {"local_extensions.py": extension, f"{TOP}/SKILL.md": PAGE + "{{ 'loud' | shout }}"}
    source = cookiecutter(tmp_path, files | with_settings(_extensions=["local_extensions.shout"]))

    assert "--trust" in project.run("new", "x", "-t", source, code=1).stderr
    project.run("new", "x", "-t", source, "--trust")

    assert project.read("x/SKILL.md").endswith("LOUD")
    assert "local_extensions" not in sys.modules


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({f"{TOP}/assets/ci.yml": "a: 1\nos: ${{ runner.os }}\n"}, f"{TOP}/assets/ci.yml:2: 'runner' is undefined"),
        ({f"{TOP}/run.sh": "a\nb\necho ${#list}\n"}, f"{TOP}/run.sh:3: Missing end of comment tag"),
        ({f"{TOP}/a.md": "{{ ''.__class__.__mro__ }}"}, f"{TOP}/a.md:1: access to attribute '__class__'"),
        ({f"{TOP}/{{{{ cookiecutter.out }}}}": "", **with_settings(out="../../x")}, "outside the skill"),
        ({"cookiecutter.json": '{\n"a": 1,\nb}'}, "cookiecutter.json:3"),
        ({"cookiecutter.json": '{\n"a": "{{ nobody }}"}'}, "cookiecutter.json:2: 'nobody' is undefined"),
        ({"cookiecutter.json": "[]"}, "must be a JSON object"),
    ],
)
def test_a_broken_template_is_explained(project, tmp_path, files, said):
    assert said in project.run("new", "x", "-t", cookiecutter(tmp_path, files), code=1).stderr
    assert project.snapshot() == {}


def test_wrong_and_missing_answers_name_the_flag(project, tmp_path):
    source = cookiecutter(tmp_path, with_settings(team=None))

    assert "--data team=VALUE" in project.run("new", "x", "-t", source, code=2).stderr
    for answer in ("tier=lead", "strict=perhaps"):
        error = project.json("new", "x", "-t", source, "--data", answer, code=1)["error"]
        assert (error["code"], answer.partition("=")[0] in error["hint"]) == ("invalid-answer", True)


def test_the_library_is_imported_only_for_such_a_template(project, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")

    _, imports = project.spawn("new", "x").communicate()

    assert (" copier" in imports, "cookiecutter" in imports) == (True, False)
