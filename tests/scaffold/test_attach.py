"""`attach SKILL PATH` adds a starter or a copy, and tells the agent about it."""

import json
import os

import pytest

from tests.support.projects import Project
from tests.support.skills import PRIVATE_KEY, skill_md, snapshot, write_files


@pytest.fixture(autouse=True)
def skill(project):
    return project.add("fit", body="# Fit\n\nMeasure first.\n")


def test_each_kind_of_file_gets_a_starter_and_a_line(project):
    result = project.json("attach", "fit", "scripts/measure.py", "--when", "When you need a width.")
    project.run("attach", "fit", "references/error-codes")
    project.run("attach", "fit", "assets/report.schema.json", "--when", "you write a report")

    assert result["files"] == [
        {"path": "SKILL.md", "action": "updated"},
        {"path": "scripts/measure.py", "action": "created"},
    ]
    assert project.read("fit/SKILL.md").endswith(
        "Measure first.\n\n## Resources\n\n"
        "- Run `scripts/measure.py` when you need a width.\n"
        "- TODO: say when to read [references/error-codes.md](references/error-codes.md).\n"
        "- Use [assets/report.schema.json](assets/report.schema.json) when you write a report.\n"
    )
    assert project.read("fit/references/error-codes.md").startswith("# Error codes\n")
    assert json.loads(project.read("fit/assets/report.schema.json"))["title"] == "Report"


@pytest.mark.parametrize(
    ("name", "interpreter"), [("a.py", "python"), ("a.sh", "bash"), ("a.mjs", "node"), ("a.main.kts", "kotlin")]
)
def test_the_suffix_chooses_the_language(project, skill, name, interpreter):
    project.run("attach", "fit", f"scripts/{name}", "--when", "you measure")

    assert interpreter in project.read(f"fit/scripts/{name}").partition("\n")[0]
    assert os.access(skill / "scripts" / name, os.X_OK)
    assert not {"unused-resource", "missing-path", "script-not-executable"} & set(project.rules())


def test_the_line_that_was_added_to_skill_md_is_shown(project):
    arguments = ("attach", "fit", "scripts/a.py", "--when", "you measure")

    assert "added this line" not in project.run(*arguments, "--dry-run").stderr
    assert "added this line to SKILL.md: - Run `scripts/a.py` when you measure.\n" in project.run(*arguments).stderr


def test_no_line_is_shown_if_skill_md_already_mentions_the_file(project):
    project.append("fit/SKILL.md", "Run `scripts/a.py` first.\n")

    assert "added this line" not in project.run("attach", "fit", "scripts/a.py").stderr


def test_check_finds_the_line_that_lacks_an_occasion(project):
    project.run("attach", "fit", "scripts/a.sh")

    assert ("placeholder", ".agent/skills/fit/SKILL.md") in [
        (each["rule"], each["path"]) for each in project.findings()
    ]


def test_the_line_joins_its_section_and_keeps_the_files_form(project, skill):
    body = "# Fit\n\n## Scripts\n\n- Run `x`.\n\n### Old ones\n\nNone.\n"
    (skill / "SKILL.md").write_bytes(skill_md("fit", body=body).replace("\n", "\r\n").encode("utf-8-sig"))

    project.run("attach", "fit", "scripts/a.sh", "--when", "you\n# measure")

    expected = skill_md("fit", body=body.replace("`x`.\n", "`x`.\n- Run `scripts/a.sh` when you # measure.\n"))
    assert (skill / "SKILL.md").read_bytes() == expected.replace("\n", "\r\n").encode("utf-8-sig")


def test_a_file_that_the_skill_already_mentions_gets_no_second_line(project):
    project.append("fit/SKILL.md", "Run scripts/a.sh.\n")

    assert project.json("attach", "fit", "scripts/a.sh")["files"] == [{"path": "scripts/a.sh", "action": "created"}]


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["scripts/mine.py"], 1, "already exists"),
        (["scripts/MINE.py"], 1, "already exists"),
        (["scripts/mine.py/a.py"], 1, "mine.py is a file"),
        (["scripts/../../a.py"], 2, "not a path inside the skill"),
        (["script/a.py"], 2, "did you mean scripts/a.py?"),
        (["scripts/a.rb"], 2, ".main.kts"),
        (["scripts/aux.py"], 2, "Windows"),
        (["references/SKILL.md"], 2, "a skill of its own"),
        (["assets/settings.txt", "--from", ".env"], 1, "environment file"),
        (["assets/a.txt", "--from", "gone.txt"], 1, "doesn't exist"),
        (["assets/a", "--from", ".", "--include", "*.png"], 1, "check any --include and --exclude"),
        (["references/a", "--include", "*.md"], 2, "add --from"),
        ([], 2, "no destination inside the skill was given"),
        (["--from", "."], 2, "no destination inside the skill was given"),
    ],
)
def test_a_refusal_changes_nothing(project, skill, arguments, code, said):
    write_files(skill, {"scripts/mine.py": "print(1)\n"})
    project.write({".env": "TOKEN=1\n"})
    before = project.snapshot()

    assert said in project.run("attach", "fit", *arguments, code=code).stderr
    assert project.snapshot() == before


@pytest.mark.needs_symlinks
def test_nothing_is_written_through_a_symlink(project, skill, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (skill / "scripts").symlink_to(tmp_path / "elsewhere")

    project.run("attach", "fit", "scripts/a.py", code=1)

    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.needs_symlinks
@pytest.mark.parametrize("hidden", [".token", ".private/token"])
def test_a_hidden_file_is_not_copied_through_a_symlink(project, skill, tmp_path, hidden):
    kit = write_files(tmp_path / "kit", {"a.txt": "a\n", hidden: "Private.\n"})
    (kit / "notes.txt").symlink_to(hidden)

    result = project.json("attach", "fit", "assets/kit", "--from", kit)

    assert [path.name for path in (skill / "assets/kit").iterdir()] == ["a.txt"]
    assert {"path": "notes.txt", "reason": "a symlink to a hidden file"} in result["left_out"]


@pytest.mark.needs_symlinks
@pytest.mark.parametrize("path", ["assets/settings.txt", "references/settings.txt"])
@pytest.mark.parametrize("link", ["settings.txt", "settings.orig"])
def test_an_environment_file_is_not_attached_through_a_symlink(project, skill, path, link):
    project.write({".env": "TOKEN=1\n"})
    (project.root / link).symlink_to(".env")

    run = project.run("attach", "fit", path, "--from", link, code=1)

    assert f"{link} doesn't belong in a skill (environment file)" in run.stderr
    assert not (skill / path).exists()


@pytest.mark.parametrize(
    "name",
    [
        ".env.orig",
        ".env~",
        ".env.local.orig",
        "prod.env~",
        "prod.env.bak",
        ".env.swp",
        ".env.ORIG",
        "#.env#",
        ".netrc.old~",
    ],
)
def test_a_backup_of_an_environment_file_is_not_attached(project, skill, name):
    project.write({name: "TOKEN=1\n"})

    assert "(environment file)" in project.run("attach", "fit", "assets/settings", "--from", name, code=1).stderr


@pytest.mark.parametrize("name", [".env.example.bak", "environment.old", "notes.txt~"])
def test_a_backup_of_a_file_without_secrets_is_attached(project, skill, name):
    project.write({name: "TOKEN=\n"})

    project.run("attach", "fit", "assets/settings", "--from", name)

    assert (skill / "assets/settings").read_text("utf-8") == "TOKEN=\n"


def test_a_backup_of_a_file_of_secrets_in_a_folder_is_left_out(project, skill):
    project.write({"kit/a.txt.bak": "A\n", "kit/prod.env.bak": "TOKEN=1\n", "kit/release.jks.old": "key\n"})

    result = project.json("attach", "fit", "assets/kit", "--from", "kit")

    assert result["left_out"] == [
        {"path": "prod.env.bak", "reason": "environment file"},
        {"path": "release.jks.old", "reason": "private key"},
    ]
    assert [path.name for path in (skill / "assets/kit").iterdir()] == ["a.txt.bak"]


def test_a_folder_is_not_taken_for_a_backup_of_secrets(project, skill):
    project.write({"kit/conda.env.old/setup.md": "# Setup\n"})

    project.run("attach", "fit", "assets/kit", "--from", "kit", "--include", "*.md")

    assert (skill / "assets/kit/conda.env.old/setup.md").exists()


def test_a_private_key_that_a_page_shows_as_an_image_is_left_out(project, skill):
    project.write({"kit/a.md": "# A\n\n![Logo](logo.png)\n", "kit/logo.png": PRIVATE_KEY})

    result = project.json("attach", "fit", "references/kit", "--from", "kit")

    assert result["left_out"] == [{"path": "logo.png", "reason": "private key"}]
    assert not (skill / "references/kit/logo.png").exists()


@pytest.mark.parametrize("path", ["assets/kit", "references/kit"])
def test_a_private_key_in_a_folder_is_left_out(project, skill, path):
    project.write({"kit/a.md": "# A\n", "kit/deploy.txt": PRIVATE_KEY})

    result = project.json("attach", "fit", path, "--from", "kit")

    assert result["left_out"] == [{"path": "deploy.txt", "reason": "private key"}]
    assert (skill / path / "a.md").exists()
    assert not (skill / path / "deploy.txt").exists()


@pytest.mark.needs_symlinks
def test_a_folder_with_nothing_to_copy_says_why_each_file_was_left_out(project, skill):
    project.write({"kit/prod.env": "TOKEN=1\n", "outside.txt": "a\n"})
    (project.root / "kit/a.txt").symlink_to("../outside.txt")
    (project.root / "kit/b.txt").symlink_to("prod.env")

    run = project.run("attach", "fit", "assets/kit", "--from", "kit", code=1)

    assert "a.txt (a symlink whose target is missing or outside the folder), b.txt (environment file)" in run.stderr


def test_from_copies_into_scripts_and_assets(project, skill, serve):
    server = serve()
    write_files(server.folder, {"tool": "#!/bin/sh\necho 1\n"})
    project.write({"page.html": "<h1>Report</h1>\r\n", "kit/a.bin": b"\0\1", "kit/b.log": "", "kit/prod.env": "A=1"})

    project.run("attach", "fit", "assets/report.html", "--from", "page.html")
    project.run("attach", "fit", "scripts/tool.sh", "--from", f"{server.url}/tool")
    result = project.json("attach", "fit", "assets/kit", "--from", "kit", "--exclude", "*.log")

    assert project.read("fit/assets/report.html") == "<h1>Report</h1>\r\n"
    assert os.access(skill / "scripts/tool.sh", os.X_OK)
    assert [path.name for path in (skill / "assets/kit").iterdir()] == ["a.bin"]
    assert result["left_out"] == [{"path": "prod.env", "reason": "environment file"}]


def test_the_hidden_files_of_a_copied_folder_are_named_and_can_be_copied_one_by_one(project, skill):
    names = ("a.txt", ".aws/credentials", ".editorconfig", ".hg/store", ".DS_Store")
    project.write({f"kit/{name}": "text\n" for name in names})

    result = project.json("attach", "fit", "assets/kit", "--from", "kit")
    project.run("attach", "fit", "assets/kit/.editorconfig", "--from", "kit/.editorconfig")

    assert [each["path"] for each in result["left_out"]] == [".aws", ".editorconfig"]
    assert sorted(snapshot(skill / "assets/kit")) == [".editorconfig", "a.txt"]


def test_a_folder_of_scripts_is_not_something_to_run(project):
    write_files(project.root, {"tools/a.py": "print(1)\n"})

    project.run("attach", "fit", "scripts/tools", "--from", "tools", "--when", "you build")

    assert "- Use the scripts in `scripts/tools` when you build.\n" in project.read("fit/SKILL.md")


def test_a_path_that_is_only_the_folder_is_asked_for_a_name(project):
    write_files(project.root, {"a.py": "print(1)\n"})

    assert "write scripts/NAME" in project.run("attach", "fit", "scripts/", "--from", "a.py", code=2).stderr


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("it fails", "when it fails"),
        ("If it fails.", "if it fails"),
        ("before a release", "before a release"),
        ("to measure a layout", "to measure a layout"),
        ("Use this when you need a width", "when you need a width"),
        ("if A is null", "if A is null"),
        ("TO clause is missing", "when TO clause is missing"),
        ("Gradle fails", "when Gradle fails"),
        ("in doubt", "when in doubt"),
        ("use after free is reported", "when use after free is reported"),
        ("User.save fails", "when User.save fails"),
        ("read access is denied", "when read access is denied"),
    ],
)
def test_the_pointer_is_a_sentence_however_the_occasion_starts(project, skill, typed, written):
    project.run("attach", "fit", "scripts/a.py", "--when", typed)

    assert f"- Run `scripts/a.py` {written}.\n" in project.read("fit/SKILL.md")


def test_on_an_installed_skill_it_is_an_edit_that_undo_takes_back(project, upstream):
    project.run("install", upstream.url)
    before = project.snapshot()

    project.run("attach", "resize", "scripts/a.py")
    assert project.states() == {"ui-flows/resize": "modified"}

    project.run("undo")
    assert project.snapshot() == before


def test_standards_replace_and_add_starters_at_their_pin(project, tmp_path):
    standards = Project(tmp_path / "standards")
    starters = {
        "scripts/script.py": "#!/usr/bin/env python3\n# Acme's\n",
        "scripts/script.rb": "puts 1\n",
        "assets/a-note.md": "A note.\n",
        "assets/decision.md.jinja": "# {{ title }}\n",
        "assets/bad.txt.jinja": "{{ title.__class__.__mro__ }}",
    }
    standards.write({"policy.yaml": "", **{f"templates/_starters/{path}": text for path, text in starters.items()}})
    standards.commit("v1.0.0")
    project.run("init", "--standards", standards.url)
    standards.write({"templates/_starters/scripts/script.rb": "puts 2\n"})
    standards.commit("v1.1.0")

    for path in ("scripts/a.py", "scripts/a.rb", "scripts/a.sh", "assets/decision.md"):
        project.run("attach", "fit", path)

    assert project.read("fit/scripts/a.py").endswith("# Acme's\n")
    assert project.read("fit/scripts/a.rb") == "puts 1\n"
    assert "--help" in project.read("fit/scripts/a.sh")
    assert project.read("fit/assets/decision.md") == "# Decision\n"
    assert project.json("attach", "fit", "assets/bad.txt", code=1)["error"]["code"] == "template"


@pytest.mark.parametrize(
    "path", ["scripts/a.py", "scripts/a.sh", "scripts/a.js", "scripts/a.main.kts", "assets/a.json"]
)
def test_check_finds_nothing_in_a_starter_but_its_todos(project, skill, path):
    project.run("attach", "fit", path, "--when", "you measure")

    assert [(each["rule"], each["path"], each["message"]) for each in project.findings()] == [
        ("placeholder", f".agent/skills/fit/{path}", "2 placeholders left to fill in")
    ]
    (skill / path).write_bytes((skill / path).read_bytes().replace(b"TODO: ", b""))
    project.run("check", "--strict")


def test_a_search_for_todos_a_comment_and_a_code_template_are_no_placeholders(project, skill):
    script = 'import sys\n\n# TODO: make this faster.\nprint(sys.argv[1].count("TODO: "))\n'
    write_files(skill, {"scripts/count.py": script, "assets/Screen.kt": "// TODO: add the fields.\n"})

    assert "placeholder" not in project.rules()
    project.append("fit/scripts/count.py", 'LIBRARY = "TODO: name the library"\n')
    assert [each["line"] for each in project.findings() if each["rule"] == "placeholder"] == [5]
