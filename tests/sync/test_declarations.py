"""Reading `skills`, and judging `when`."""

import shutil

import pytest

from skillkit.base.spool import Spool
from skillkit.base.volume import FolderVolume
from skillkit.project.declaration import Declaration, matches_when
from skillkit.project.declared import list_declarations
from skillkit.project.own_files import list_committed_files
from skillkit.project.project import Project
from tests.support.skills import write_files

ANDROID = 'skills:\n  - {source: gh:acme/android, when: ["**/build.gradle*"]}\n'


def sources_of(project):
    return [declaration.source for declaration in list_declarations(Project(project.root))]


def test_a_project_has_its_standards_declarations_and_its_own(project, tmp_path):
    write_files(tmp_path / "standards", {"policy.yaml": "skills:\n  - source: gh:acme/all\n    version: ^2\n"})
    project.write({"skillkit.yaml": "skills:\n  - gh:team/a\n  - {source: gh:team/b, select: review}\n"})
    project.run("init", "--standards", tmp_path / "standards")

    assert list_declarations(Project(project.root)) == [
        Declaration("gh:acme/all", version="^2", place=".skillkit/policy.yaml:2"),
        Declaration("gh:team/a", place="skillkit.yaml:2"),
        Declaration("gh:team/b", ("review",), place="skillkit.yaml:3"),
    ]


@pytest.mark.parametrize(
    ("when", "path", "applies"),
    [
        (["**/build.gradle*"], "build.gradle", True),
        (["**/build.gradle*"], "feature/pay/build.gradle.kts", True),
        (["package.json"], "web/package.json", False),
        (["./package.json"], "package.json", True),
        (["src/*.kt"], "src/main/App.kt", False),
        (["android"], "android/App.kt", True),
        (["pom.xml", "**/*.kt"], "src/App.kt", True),
        (["**/*.kt", "!samples/**"], "samples/App.kt", False),
    ],
)
def test_when_is_a_list_of_globs_from_the_root(when, path, applies):
    assert matches_when(when, [path]) is applies


@pytest.mark.parametrize("has_git", [True, False])
def test_build_output_and_skills_own_files_dont_make_a_project_android(project, has_git):
    if not has_git:
        shutil.rmtree(project.root / ".git")
    project.add("gradle", {"assets/build.gradle": ""})
    project.write({"skillkit.yaml": ANDROID, ".gitignore": "out/\n", "out/build.gradle": ""})
    project.write({"node_modules/x/build.gradle": "", ".claude/skills/half/build.gradle": ""})
    assert sources_of(project) == []

    project.write({"app/build.gradle.kts": ""})
    assert sources_of(project) == ["gh:acme/android"]


@pytest.mark.needs_git
def test_a_file_that_was_deleted_no_longer_counts(project):
    project.write({"skillkit.yaml": ANDROID, "build.gradle": ""})
    project.commit()
    (project.root / "build.gradle").unlink()

    assert sources_of(project) == []


def test_a_volume_gives_the_files_of_one_project_in_it(project):
    project.write({"app/build.gradle": "", "app/tools/x/SKILL.md": "", "app/tools/x/pom.xml": "", "web/index.js": ""})

    assert list_committed_files(FolderVolume(project.root / "app", Spool())) == ["build.gradle"]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("{select: [a]}", "`source` is missing under `skills`"),
        ("{source: x, select: []}", "`select` is an empty list"),
        ("{source: x, when: []}", "`when` is an empty list"),
        ("{source: x, select: }", "`select` has no value"),
        ("{source: x, version: ~}", "`version` has no value"),
        ("{source: x, when: null}", "`when` has no value"),
        ("{source: x, version: ''}", "`version` must be one piece of text"),
        ("{source: x, version: newest}", "is not a version range"),
        ("{source: x, when: ['*.{kt,java}']}", "list each pattern"),
        ("{source: x, when: ['app\\build.gradle']}", "has a backslash"),
        ("{source: x, selct: [a]}", "did you mean select"),
    ],
)
def test_a_mistake_is_reported_with_its_line(project, entry, said):
    project.write({"skillkit.yaml": f"skills:\n  - {entry}\n"})

    text = project.run("list", code=1).text

    assert "skillkit.yaml:2" in text
    assert said in text
