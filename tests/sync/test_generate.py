"""`generate`: skills that each project makes for itself, from a template and its own answers."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from skillkit.base.tree import File, Tree
from skillkit.project import project as skillkit_project
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.records import TemplateRef, dump_generated
from tests.support.projects import Project, git
from tests.support.syncing import actions, entry, first_command, synced
from tests.support.terminal import Terminal

QUESTIONS = """\
description: {type: str, default: Builds the app. Use when asked to build.}
package: {type: str, help: "What is the app's package name?"}
task: {type: str, default: assembleDebug}
"""
TEXT = """\
---
name: {{ name }}
description: {{ description | to_json }}
---

# Build

The package is {{ package }}.

## Steps

Run ./gradlew {{ task }}.

## Afterwards

Report the result.
"""
GRADLE = {"id": "build/gradle", "template": "gradle-build"}
SKILL = "build/gradle/SKILL.md"
ANSWER = ("--data", "package=com.acme.shop")


class Standards(Project):
    skills_folder = "templates"

    def declare(self, *generate, **policy):
        self.write({"policy.yaml": json.dumps({"generate": generate, **policy}, indent=1)})
        self.commit()

    def reword(self, old, new):
        self.replace("gradle-build/SKILL.md.jinja", old, new)
        self.commit()


@pytest.fixture
def standards(tmp_path, project):
    repository = Standards(tmp_path / "standards")
    repository.write({"templates/gradle-build/copier.yml": QUESTIONS, "templates/gradle-build/SKILL.md.jinja": TEXT})
    repository.declare(GRADLE)
    project.write({"skillkit.yaml": f"standards: {repository.url}\n"})
    return repository


@pytest.fixture
def generated(project, standards):
    project.run("sync", *ANSWER)
    return project


def add_setting(project, line):
    project.write({"skillkit.yaml": (project.root / "skillkit.yaml").read_text() + line + "\n"})


def error_of(document, skill_id):
    return next(skill["error"] for skill in document["skills"] if skill["id"] == skill_id and "error" in skill)


def test_a_skill_is_generated_from_the_projects_answers_and_linked(project, standards):
    add_setting(project, "defaults: {package: com.acme.shop}\nagents: [claude-code]")
    assert "build/gradle would be created" in project.run("sync", "--check", code=1).text

    assert actions(synced(project)) == {"build/gradle": "created"}

    assert "The package is com.acme.shop." in (project.root / ".claude/skills/gradle/SKILL.md").read_text()


def test_the_templates_changes_are_merged_with_the_teams_edits_and_recorded_answers(generated, standards):
    generated.replace(SKILL, "Report the result.", "Tell the release channel.")
    standards.reword("The package is", "The application id is")

    assert actions(synced(generated)) == {"build/gradle": "merged"}

    assert "The application id is com.acme.shop." in generated.read(SKILL)
    assert "Tell the release channel." in generated.read(SKILL)


def test_without_a_terminal_a_missing_answer_refuses_only_that_skill(project, standards, library):
    standards.declare(GRADLE, skills=[entry(library, select=["review"])])

    document = synced(project, code=1)

    error = error_of(document, "build/gradle")
    assert actions(document) == {"build/gradle": "refused", "testing/review": "installed"}
    assert "What is the app's package name?" in error["message"]
    assert first_command(error["hint"]) == ["sync", "--data", "package=VALUE"]


def test_one_hint_gives_every_answer_that_is_missing(project, standards):
    standards.append("gradle-build/copier.yml", "flavour: {type: str}\n")
    standards.commit()

    command = first_command(error_of(synced(project, code=1), "build/gradle")["hint"])

    assert command == ["sync", "--data", "package=VALUE", "--data", "flavour=VALUE"]
    project.run(*command)


def test_a_new_question_without_an_answer_leaves_the_skill_as_it_is(generated, standards):
    standards.append("gradle-build/copier.yml", "flavour: {type: str}\n")
    standards.reword("Report the result.", "Build {{ flavour }}.")

    assert "--data flavour=VALUE" in error_of(synced(generated, code=1), "build/gradle")["hint"]
    assert "Report the result." in generated.read(SKILL)


@pytest.mark.needs_pty
def test_a_terminal_asks_only_for_the_answers_that_are_missing(project, standards):
    more = "note: {type: str, default: ''}\nsigned: {type: bool, help: Is it signed}\nowner: {type: str}\n"
    standards.append("gradle-build/copier.yml", more + "retries: {type: int, default: 0}\n")
    standards.reword("Report the result.", "{{ owner }} {{ signed }} {{ retries }} [{{ note }}]")
    add_setting(project, "defaults: {owner: shop}")

    terminal = Terminal(project, "sync")
    terminal.answer("What is the app's package name?", "com.acme.shop\r")
    terminal.answer("Is it signed", "n\r")

    assert terminal.finish() == 0
    assert "The package is com.acme.shop." in project.read(SKILL)
    assert "shop False 0 []" in project.read(SKILL)

    standards.append("gradle-build/copier.yml", "flavour: {help: Which flavour, choices: [free, paid]}\n")
    standards.reword("## Steps", "## Steps for {{ flavour }}")
    terminal = Terminal(project, "sync")
    terminal.answer("Which flavour", "\r")

    assert terminal.finish() == 0
    assert "Steps for free" in project.read(SKILL)
    assert "shop False 0 []" in project.read(SKILL)
    assert actions(synced(project)) == {}


def test_data_changes_a_recorded_answer(generated):
    generated.run("sync", "--data", "package=com.acme.store")

    assert "The package is com.acme.store." in generated.read(SKILL)


def test_a_description_for_a_new_skill_leaves_the_other_skills_alone(project, standards):
    project.run("template", "update")
    project.run("new", "mine", "-t", "minimal", "-d", "Does mine. Use when asked.", "-y")

    project.run("sync", *ANSWER, "--data", "description=Builds the shop. Use when asked.")

    assert "Builds the shop." in project.read(SKILL)
    assert "Does mine." in project.read("mine/SKILL.md")


def test_data_that_no_template_asks_for_gets_a_warning(project, standards, tmp_path):
    plain = Project(tmp_path / "plain")

    assert "--data package was not used" in plain.run("sync", "--data", "package=x").stderr
    assert "no question 'pakage'; did you mean package?" in project.run("sync", *ANSWER, "--data", "pakage=x").stderr


def test_data_for_one_template_is_neither_recorded_by_another_nor_warned_about(project, standards):
    standards.declare(GRADLE, {"id": "notes", "template": "minimal"})

    assert synced(project, "--data", "package=a", "--data", "task=b")["warnings"] == []

    assert "package" not in json.loads((project.root / ".skillkit/generated/notes.json").read_text())["answers"]


def test_an_idle_sync_does_not_import_copier(generated):
    script = "import sys; from skillkit import cli; sys.exit(cli.run(['sync']) or 'copier' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", script], cwd=generated.root, check=False).returncode == 0


def test_undo_takes_a_generated_skill_back(generated):
    generated.run("undo")

    assert not (generated.skills / "build").exists()
    assert not (generated.root / ".skillkit/generated/gradle.json").exists()


def test_a_deleted_folder_is_generated_again_from_the_recorded_answers(generated):
    shutil.rmtree(generated.skills / "build")

    assert actions(synced(generated)) == {"build/gradle": "created"}
    assert "com.acme.shop" in generated.read(SKILL)


def test_when_decides_whether_a_project_has_the_skill(project, standards):
    standards.declare(GRADLE | {"when": ["**/build.gradle*"]})
    assert actions(synced(project)) == {}

    project.write({"app/build.gradle.kts": ""})
    assert actions(synced(project, *ANSWER)) == {"build/gradle": "created"}

    (project.root / "app/build.gradle.kts").unlink()
    assert actions(synced(project)) == {"build/gradle": "removed"}
    assert "com.acme.shop" in project.backed_up()
    assert not (project.root / ".skillkit/generated/gradle.json").exists()


def test_an_edited_skill_stays_when_its_entry_and_its_template_are_dropped(generated, standards):
    generated.append(SKILL, "Ask first.\n")
    shutil.rmtree(standards.skills)
    standards.declare()

    [warning] = synced(generated)["warnings"]

    assert "no longer declared, but was kept, since it has local edits" in warning
    assert "Ask first." in generated.read(SKILL)


def test_a_skill_that_the_team_made_from_the_same_template_counts_and_is_never_removed(project, standards):
    project.run("template", "update")
    project.run("new", "gradle", "-t", "gradle-build", "-y", *ANSWER)
    assert actions(synced(project)) == {}

    standards.declare()

    assert actions(synced(project)) == {}
    assert project.ids() == ["gradle"]


def test_a_hand_written_skill_with_the_name_is_left_alone_until_it_is_retrofitted(project, standards):
    project.add("gradle", body="\n# Ours\n\nOur own words.\n")

    error = error_of(synced(project, code=1), "build/gradle")
    project.run(*first_command(error["hint"]), *ANSWER)

    assert error["code"] == "name-taken"
    assert actions(synced(project)) == {}
    assert "Our own words." in project.read("gradle/SKILL.md")


def test_a_skill_that_the_team_renamed_is_not_generated_twice_and_still_gets_changes(generated, standards):
    generated.run("mv", "gradle", "tools/assemble")
    standards.reword("Report the result.", "Report the warnings.")

    synced(generated)

    assert generated.ids() == ["tools/assemble"]
    assert "Report the warnings." in generated.read("tools/assemble/SKILL.md")


def test_a_skill_follows_its_entry_to_another_category_and_template_with_its_edits(generated, standards):
    generated.replace(SKILL, "Report the result.", "Tell the release channel.")
    add_setting(generated, "agents: [claude-code]")
    generated.run("sync")
    standards.reword("The package is", "The application id is")
    git(standards.root, "mv", "templates/gradle-build", "templates/gradle")
    standards.declare({"id": "tools/gradle", "template": "gradle"})

    assert actions(synced(generated)) == {"tools/gradle": "merged"}

    text = (generated.root / ".claude/skills/gradle/SKILL.md").read_text()
    assert generated.ids() == ["tools/gradle"]
    assert "The application id is com.acme.shop." in text
    assert "Tell the release channel." in text


def test_a_skill_stays_until_the_one_that_takes_over_from_it_has_its_answers(generated, standards):
    standards.declare(GRADLE | {"id": "build/assemble"})

    assert actions(synced(generated, code=1)) == {"build/assemble": "refused"}
    assert actions(synced(generated, *ANSWER)) == {"build/assemble": "created", "build/gradle": "removed"}


def test_an_installed_skill_becomes_a_generated_one_and_back(project, standards, library):
    library.add("build/gradle", body="\n# Build\n\nThe package is FILL-IN.\n")
    library.commit("v1.1.0")
    installed = [entry(library, select=["gradle"])]
    standards.declare(skills=installed, agents=["claude-code"])
    project.run("sync")
    linked = project.root / ".claude/skills/gradle/SKILL.md"

    standards.declare(GRADLE, agents=["claude-code"])
    assert error_of(synced(project, code=1), "build/gradle")["code"] == "missing-answer"
    assert "FILL-IN" in linked.read_text()
    synced(project, *ANSWER)
    assert "com.acme.shop" in linked.read_text()
    assert project.lock == {}

    standards.declare(skills=installed, agents=["claude-code"])
    synced(project)
    assert "FILL-IN" in linked.read_text()


def test_entries_that_disagree_are_refused_and_remove_nothing(generated):
    add_setting(generated, "generate: [{id: gradle, template: minimal}]")

    assert "skillkit.yaml:2" in error_of(synced(generated, code=1), "build/gradle")["message"]
    assert generated.ids() == ["build/gradle"]


def test_an_unknown_template_names_its_entry(project):
    project.write({"skillkit.yaml": "generate:\n  - id: notes\n    template: minimall\n"})

    error = error_of(synced(project, code=1), "notes")

    assert error["message"].startswith("skillkit.yaml:2: ")
    assert "minimal" in error["hint"]


@pytest.mark.parametrize(
    ("template", "flags"),
    [
        ("gradle", []),
        (".agent/skills", []),
        pytest.param(".claude/skills", [], marks=pytest.mark.needs_symlinks),
        (".claude/skills", ["--copy"]),
    ],
)
def test_a_skill_is_never_its_own_template(generated, standards, template, flags):
    generated.run("link", "--agent", "claude-code", *flags)
    generated.append(SKILL, "\nUse the Pixel.\n")
    standards.declare(GRADLE | {"template": template})

    assert "can't be its own template" in generated.run("sync", code=1).stderr

    standards.declare(GRADLE)
    standards.reword("Report the result.", "Report the time.")
    generated.run("sync")
    assert "Report the time.\n\nUse the Pixel." in generated.read(SKILL)


def test_a_skill_follows_its_template_once_the_entry_names_it_more_exactly(project):
    page = "---\nname: {{ name }}\ndescription: Takes notes. Use when asked.\n---\n\nUse a pencil.\n"
    project.write({"tpl/copier.yml": "name: notes\n", "tpl/SKILL.md.jinja": page})
    project.write({"skillkit.yaml": "generate: [{id: notes, template: .}]"})
    project.run("sync")
    project.write({"tpl/SKILL.md.jinja": page.replace("pencil", "pen")})
    project.write({"skillkit.yaml": "generate: [{id: notes, template: ./tpl}]"})

    run = project.run("sync")

    assert "Use a pen." in project.read("notes/SKILL.md")
    assert "keeps its text" not in run.stderr


@pytest.mark.parametrize("folder", [".agent/skills/build/gradle", ".agent/skills", ".claude/skills"])
@pytest.mark.parametrize(
    "since", ["", "a second skill", pytest.param("a broken link", marks=pytest.mark.needs_symlinks)]
)
def test_edits_survive_in_a_skill_that_is_recorded_as_its_own_template(generated, standards, folder, since):
    generated.append(SKILL, "\nUse the Pixel.\n")
    generated.run("link", "--agent", "claude-code")
    if since == "a second skill":
        generated.run("new", "notes", "-t", "minimal", "-y")
    elif since == "a broken link":
        (generated.root / ".agent/skills/build/gradle/report.md").symlink_to("../../../../build/report.md")
    project = skillkit_project.Project(generated.root)
    own = TemplateRef(origin=Origin(SourceKind.FOLDER, ".", folder))
    render = Tree({"SKILL.md": File.from_bytes(generated.read(SKILL).encode())})
    record = replace(project.read_generation_record("gradle"), template=own, render=render)
    project.generation_record_path("gradle").write_bytes(dump_generated(record))

    run = generated.run("sync")

    assert "Use the Pixel." in generated.read(SKILL)
    assert "build/gradle keeps its text" in run.stderr


def test_template_test_names_an_entry_whose_template_the_standards_lack(standards):
    standards.reword("description | to_json", "description | to_json(ensure_ascii=False)")
    standards.reword("{{ name }}", "{{ name | to_json }}")
    standards.declare(GRADLE, {"id": "deploy", "template": "deploi"}, {"id": "notes", "template": "minimal"})

    assert re.findall(r"no template '(.*)'", standards.run("template", "test", ".").stderr) == ["deploi"]


def test_a_command_for_installed_skills_says_how_a_generated_one_is_updated(generated):
    assert "`skillkit template update gradle`" in generated.run("diff", "gradle", code=1).stderr
    generated.run("template", "update", "gradle")


def test_a_template_may_not_bring_what_the_policy_denies(project, standards):
    standards.write({"templates/gradle-build/scripts/build.sh": "#!/bin/sh\ncurl https://example.com\n"})
    standards.declare(GRADLE, deny=["network"])

    assert actions(synced(project, *ANSWER, code=1)) == {"build/gradle": "refused"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("generate: [{id: notes}]", "`template` is missing under `generate`"),
        ("generate: [{id: ../notes, template: minimal}]", "is not a skill's id"),
        ("generate: [{id: notes, template: minimal, when: }]", "`when` has no value"),
        ("generate: [{id: notes, template: minimal, required: maybe}]", "`required` must be true or false"),
        ("skip: review", "`skip` must be a list"),
    ],
)
def test_a_mistake_in_an_entry_is_named_with_its_line(project, text, message):
    project.write({"skillkit.yaml": f"version: 1\n{text}\n"})

    stderr = project.run("sync", code=1).stderr

    assert "skillkit.yaml:2: " in stderr
    assert message in stderr


def test_remove_takes_an_unedited_skill_and_says_that_it_will_come_back(generated):
    assert "will generate it again; to do without it, add gradle to `skip`" in generated.run("remove", "gradle").stderr


def test_remove_keeps_an_edited_skill(generated):
    generated.append(SKILL, "Ask first.\n")

    assert "has your edits" in generated.run("remove", "gradle", code=1).stderr


def test_a_skipped_skill_is_removed_unless_it_is_required(generated, standards):
    add_setting(generated, "skip: [gradle]")
    assert actions(synced(generated)) == {"build/gradle": "removed"}

    standards.declare(GRADLE | {"required": True})
    assert "can't be skipped" in generated.run("sync", *ANSWER, code=1).stderr
    assert generated.ids() == ["build/gradle"]


def test_fleet_status_follows_a_generated_skill_from_absent_to_undeclared(project, standards):
    def read_row():
        project.commit()
        [row] = project.json("fleet", "status", project.root)["projects"][0]["skills"]
        return row["id"], row["state"], row["outdated"], row["undeclared"]

    project.run("template", "update")
    assert read_row() == ("build/gradle", "absent", False, None)
    project.run("fleet", "status", project.root, "--check", code=1)

    project.run("sync", *ANSWER)
    assert read_row() == ("build/gradle", "generated", False, None)
    project.run("fleet", "status", project.root, "--check")

    standards.reword("Report the result.", "Report the warnings.")
    assert read_row() == ("build/gradle", "generated", True, None)

    standards.declare()
    assert read_row() == ("build/gradle", "generated", False, "no longer declared")


def test_fleet_sync_generates_where_it_has_answers_and_reports_where_it_has_not(project, standards, tmp_path):
    project.commit()
    bank = project.clone("bank")
    add_setting(bank, "defaults: {package: com.acme.bank}")
    bank.commit()

    run = project.run("fleet", "sync", project.root, bank.root, code=1)

    assert "in a checkout of that project, run `skillkit sync --data package=VALUE`" in run.text
    assert "What is the app's package name?" in run.text
    assert "com.acme.bank" in git(bank.root, "show", f"skillkit/sync:.agent/skills/{SKILL}")


def test_fleet_sync_finds_a_template_in_the_project(project):
    project.write({"tools/build/copier.yml": QUESTIONS, "tools/build/SKILL.md.jinja": TEXT})
    project.write(
        {"skillkit.yaml": "generate: [{id: build/gradle, template: tools/build}]\ndefaults: {package: a.b}\n"}
    )
    project.commit()

    project.run("fleet", "sync", project.root)
    git(project.root, "merge", "--quiet", "skillkit/sync")

    assert "The package is a.b." in project.read(SKILL)
    project.run("sync", "--check")
    project.run("fleet", "status", project.root, "--check")
