"""An ordinary skill as a template: `new -t SKILL` and `template new --from SKILL`."""

import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkit.base.tree import File, Tree
from skillkit.project.records import TemplateRef
from skillkit.scaffold.render import render
from skillkit.scaffold.template import Template
from tests.support.skills import snapshot, write_files

PAGE = """\
---
name: cache-builds  # The folder's name.
description: >-
  Caches {{ builds }}: all of them.
  Use when CI is slow.
license: MIT
---

# Caching CI builds

The key is `${{ runner.os }}`, and `${#keys[@]}` counts {% for x in y %}.
Write {% raw %}this{% endraw %} in Jinja. See assets/page.html.jinja and assets/{{id}}.txt.
"""
SKILL = {
    "SKILL.md": PAGE,
    "assets/page.html.jinja": "{{ user.name }}\r\n",
    "assets/{{id}}.txt": b"\0\xff{{",
    "copier.yml.txt": "a: 1",
    "~notes.md": "Notes.",
}


@pytest.fixture
def original(tmp_path):
    return write_files(tmp_path / "elsewhere/cache-builds", SKILL)


def test_a_skill_is_copied_under_a_new_name_as_the_authors_own(project, original):
    project.run("new", "ci/speed-up", "-t", original, "-d", "Speeds up. Use when: slow.")

    made = snapshot(project.skills / "ci/speed-up")
    assert made.pop("SKILL.md")[0].decode() == (
        "---\nname: speed-up  # The folder's name.\n"
        'description: "Speeds up. Use when: slow."\nlicense: MIT\n---\n\n# Speed up\n'
        + PAGE.partition("# Caching CI builds\n")[2]
    )
    assert made == {path: file for path, file in snapshot(original).items() if path != "SKILL.md"}
    assert [path for path in project.snapshot() if not path.startswith((".agent/", ".skillkit/local"))] == []


def test_a_copy_does_not_inherit_the_template_of_a_deleted_namesake(project, original):
    project.run("new", "speed-up")
    shutil.rmtree(project.skills / "speed-up")

    project.run("new", "speed-up", "-t", original)

    assert project.json("template", "update")["skills"] == []


def test_a_copied_description_is_marked_for_rewriting(project, original):
    project.run("new", "speed-up", "-t", original)

    assert project.json("list")["skills"][0]["description"].startswith("TODO: rewrite")
    assert "placeholder" in project.rules()


def test_a_repositorys_template_folder_brings_the_repositorys_licence(project, upstream):
    upstream.write({"LICENSE.txt": "Ours.", "template/SKILL.md": "---\nname: {{skill}}\ndescription: [Fill in]\n---\n"})
    upstream.commit("v2.0.0")

    project.run("new", "a", "-t", upstream.root / "template", "-d", "Does it.")

    assert project.read("a/SKILL.md") == '---\nname: a\ndescription: "Does it."\n---\n'
    assert project.read("a/LICENSE.txt") == "Ours."
    assert "ui-flows/resize" in project.run("new", "b", "-t", upstream.url, code=1).stderr


def test_an_unpacked_download_brings_the_licence_file_that_the_skill_names(project, tmp_path):
    page = "---\nname: a\ndescription: B.\nlicense: Complete terms in LICENSE.txt.\n---\n"
    files = {"LICENSE.txt": "Terms.", "COPYING": "Another project's.", "ui/a/SKILL.md": page}

    project.run("new", "b", "-t", write_files(tmp_path / "download", files) / "ui/a")

    assert list(snapshot(project.skills / "b")) == ["LICENSE.txt", "SKILL.md"]


def test_a_skill_may_come_from_git_an_archive_or_the_project(project, upstream, author):
    upstream.write({"LICENSE": "The repository's.", "skills/ui-flows/resize/LICENSE.md": "The skill's."})
    upstream.commit("v2.0.0")
    author.add("ui/packed")
    author.run("pack", "packed")
    (archive,) = (author.root / "dist").glob("*.skill")
    project.write({"LICENSE": "The project's."})

    project.run("new", "a", "-t", upstream.url)
    project.run("new", "b", "-t", archive)
    project.run("new", "c", "-t", "b")

    assert list(snapshot(project.skills / "a")) == ["LICENSE.md", "SKILL.md", "scripts/measure.sh"]
    assert list(snapshot(project.skills / "c")) == ["SKILL.md"]
    assert not (project.root / "skillkit.lock").exists()


def test_a_copy_neither_passes_for_the_original_nor_calls_it_in_silence(project, tmp_path):
    page = (
        "---\nname: old\ndescription: Old.\nmetadata:\n  renamed-from: older\n  github-repo: acme/skills\n  a: b\n---\n"
        "An old way. See https://example.com/old.\nRun .claude/skills/old/run.sh\n"
    )
    source = write_files(tmp_path / "old", {"SKILL.md": page, "evals/evals.json": '{"skill_name": "old", "evals": []}'})

    run = project.run("new", "fresh", "-t", source)

    assert "metadata:\n  a: b\n---" in project.read("fresh/SKILL.md")
    assert json.loads(project.read("fresh/evals/evals.json"))["skill_name"] == "fresh"
    assert "still refers to old in SKILL.md:8\n" in run.stderr


def test_a_template_that_calls_its_original_by_name_says_so(project):
    project.add("base", body="# Base\n\nCall it as @base.\n")
    project.add("plain")

    assert "templates/base/skill/SKILL.md.jinja:" in project.run("template", "new", ".", "--from", "base").stderr
    assert "will refer to" not in project.run("template", "new", ".", "--from", "plain").stderr


def test_a_rust_attribute_is_not_taken_for_a_shebang(project):
    base = write_files(project.add("base"), {"scripts/main.rs": "#![forbid(unsafe_code)]\n"})
    (base / "scripts/main.rs").chmod(0o644)

    project.run("new", "copy", "-t", "base")

    assert not (project.skills / "copy/scripts/main.rs").stat().st_mode & 0o100


def test_a_skill_whose_template_was_renamed_is_told_how_to_follow(project):
    project.add("base")
    project.run("template", "new", ".", "--from", "base")
    project.run("new", "fresh", "-t", "base")
    (project.root / "templates/base").rename(project.root / "templates/house")

    assert "template update SKILL -t NAME" in project.run("sync", code=3).stderr
    project.run("template", "update", "fresh", "-t", "house")
    project.run("sync")


def test_the_folders_of_a_source_with_several_skills_can_be_added_to_its_path(project, upstream):
    upstream.add("pdf")
    upstream.commit()

    refused = project.run("new", "fresh", "-t", f"{upstream.url}/skills", code=1)

    assert "the source: pdf, ui-flows/resize" in refused.stderr
    project.run("new", "fresh", "-t", f"{upstream.url}/skills/pdf")


def test_a_skill_without_frontmatter_is_refused(project, tmp_path):
    source = write_files(tmp_path / "plain", {"SKILL.md": "# Only a title\n"})

    assert "SKILL.md:1: the file doesn't start with frontmatter" in project.run("new", "a", "-t", source, code=1).stderr


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_template_made_from_a_skill_renders_it_again_also_in_copier_alone(project, original, tmp_path, newline):
    write_files(original, {"SKILL.md": PAGE.replace("\n", newline)})
    project.run("template", "new", tmp_path / "house", "--from", original)
    source = tmp_path / "house/templates/cache-builds"

    project.run("new", "cache-builds", "-t", source)
    subprocess.run([sys.executable, "-m", "copier", "copy", "-lq", source, tmp_path / "by-copier"], check=True)

    assert snapshot(project.skills / "cache-builds") == snapshot(original) == snapshot(tmp_path / "by-copier")


@pytest.mark.parametrize("page_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("cases_end", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_the_page_and_the_eval_cases_keep_their_own_line_ends(project, original, tmp_path, page_end, cases_end):
    cases = '{\n  "skill_name":\n    "cache-builds",\n  "evals": []\n}\n'.replace("\n", cases_end)
    write_files(original, {"SKILL.md": PAGE.replace("\n", page_end), "evals/evals.json": cases})
    project.run("template", "new", tmp_path / "house", "--from", original)

    project.run("new", "cache-builds", "-t", tmp_path / "house/templates/cache-builds")

    assert snapshot(project.skills / "cache-builds") == snapshot(original)


def test_its_name_title_and_description_are_questions(project, original):
    project.run("template", "new", ".", "--from", original)

    questions = project.json("template", "show", "cache-builds")["questions"]
    project.run("new", "off", "-t", "cache-builds", "-d", "Other.", "--data", "title=Our way")

    assert {each["name"]: each["default"] for each in questions} == {
        "name": "cache-builds",
        "description": "Caches {{ builds }}: all of them. Use when CI is slow.",
        "title": "Caching CI builds",
    }
    assert project.read("off/SKILL.md").startswith('---\nname: "off"  # The folder\'s name.\ndescription: "Other."\n')
    assert "\n# Our way\n" in project.read("off/SKILL.md")


def test_the_template_joins_existing_standards_and_replaces_nothing(project):
    project.run("template", "new", "house")
    project.add("ui/resize")
    before = snapshot(project.root / "house")

    assert project.json("template", "new", "house", "--from", "resize", "--dry-run")["files"]
    assert snapshot(project.root / "house") == before
    project.run("template", "new", "house", "--from", "resize")

    assert snapshot(project.root / "house").items() > before.items()
    assert "already exists" in project.run("template", "new", "house", "--from", "resize", code=1).stderr
    assert "did you mean resize?" in project.run("template", "new", "house", "--from", "resiz", code=1).stderr
    project.run("template", "test", "house/templates/resize")
    project.run("init", "--standards", "./house")
    assert {"team", "resize"} <= {each["name"] for each in project.json("template", "list")["templates"]}


PIECES = ["{{", "}}", "{%", "%}", "{#", "#}", "{", "-", " raw ", " endraw ", "\n", "\r\n", "\r", " ", "a", "\\", "# "]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_body_survives(body):
    skill = Tree({"SKILL.md": File.from_bytes(f"---\nname: a\ndescription: B.\n---\n{body}".encode())})

    rendered = render(Template(TemplateRef("a", from_standards=True), skill, "1"), {"name": "a"}, {})

    assert rendered.tree["SKILL.md"].read() == skill["SKILL.md"].read()


def test_only_licences_are_taken_for_the_repositorys_licence(project, upstream):
    licences = ["COPYING.LESSER", "LICENSE", "LICENSE-APACHE-2.0.txt", "license-mit", "LICENSE-docs.adoc", "COPYING3"]
    upstream.write(dict.fromkeys((*licences, "license_check.py", "license-header.txt"), "Text."))
    upstream.write({"one/SKILL.md": "---\nname: one\ndescription: Does it.\n---\n", "one/license-policy.md": "Text."})
    upstream.commit("v2.0.0")

    project.run("new", "a", "-t", upstream.root / "one", "-d", "Does it.")

    assert {path.name for path in (project.skills / "a").iterdir()} == {*licences, "SKILL.md", "license-policy.md"}
