"""Repositories as their maintainers really lay them out."""

import json
import shutil

import pytest

from tests.support.projects import Upstream, git
from tests.support.skills import skill_md, snapshot, write_skill


def body_of(project, skill_id):
    return project.read(f"{skill_id}/SKILL.md").rpartition("---\n")[2]


@pytest.fixture
def foreign(tmp_path):
    repository = Upstream(tmp_path / "foreign")
    for name in ("数据分析", "翻译", "PDF 合并", "PDF 拆分", "Обзор"):
        repository.write({f"skills/{name}/SKILL.md": skill_md(name, "Use when asked.", body=name)})
    repository.commit()
    return repository


def test_names_in_any_script_get_distinct_ids_that_are_the_same_everywhere(project, author, foreign):
    run = project.run("install", foreign.url, "--all")
    author.run("install", foreign.root, "-s", "翻译")

    assert sorted(skill_id.rpartition("-")[0] for skill_id in project.ids()) == ["pdf", "pdf", *["skill"] * 3]
    [translation] = author.ids()
    assert body_of(project, translation) == "翻译"
    assert f"翻译 is installed as {translation}" in run.stderr
    project.run("update")


def test_the_hint_for_a_derived_name_works_and_updates_go_on(project, foreign):
    [hint] = [
        line
        for line in project.run("install", foreign.url, "-s", "翻译").stderr.splitlines()
        if "`skillkit mv" in line and "installed as" in line
    ]
    project.run(*hint.split("`")[1].replace("NAME", "translate").split()[1:])
    foreign.append("翻译/SKILL.md", " Newer.")
    foreign.commit()

    project.run("update")

    assert (project.ids(), body_of(project, "translate")) == (["translate"], "翻译 Newer.")


def test_a_lock_that_calls_such_a_skill_just_skill_still_restores(project, foreign, empty_the_cache):
    project.run("install", foreign.url, "-s", "翻译")
    [entry] = project.lock.values()
    del entry["upstream-folder"]
    project.write({"skillkit.lock": json.dumps({"version": 1, "skills": {"skill": entry}})})
    shutil.rmtree(project.skills)
    empty_the_cache()

    project.run("install")
    assert body_of(project, "skill") == "翻译"
    project.run("update")
    assert [body_of(project, skill_id) for skill_id in project.ids()] == ["翻译"]


@pytest.fixture
def built(tmp_path):
    """One skill, with a build for each of three agents."""
    repository = Upstream(tmp_path / "built")
    for folder in ("skills/design", ".claude/skills", ".cursor/skills", ".agents/skills"):
        write_skill(repository.root / folder / "polish", body=folder)
    repository.commit()
    return repository


@pytest.mark.parametrize(
    ("flags", "folder"),
    [
        ([], "skills/design"),
        (["--all"], "skills/design"),
        (["-s", "polish"], "skills/design"),
        (["-a", "claude-code"], ".claude/skills"),
        (["-s", "polish", "-a", "cursor"], ".cursor/skills"),
        (["-a", "gemini"], "skills/design"),
        (["-a", "cursor,claude-code"], "skills/design"),
        (["-s", ".cursor/skills/polish"], ".cursor/skills"),
    ],
)
def test_the_canonical_build_is_installed_unless_an_agent_or_a_folder_is_named(project, built, flags, folder):
    assert f"is from {folder}/polish" in project.run("install", built.url, *flags).stderr

    project.run("install", built.url, "--all")
    project.run("update")

    assert [body_of(project, skill_id) for skill_id in project.ids()] == [folder]


def test_with_no_canonical_build_the_shared_one_is_taken_or_else_the_user_chooses(project, author, built):
    shutil.rmtree(built.skills)
    project.run("install", built.root)
    shutil.rmtree(built.root / ".agents")

    assert "with -a" in author.run("install", built.root, "--all", code=1).stderr
    assert (body_of(project, "polish"), author.ids()) == (".agents/skills", [])


@pytest.mark.parametrize(
    ("home", "folder"),
    [("skills", "skills/design"), (".cursor/skills", ".cursor/skills"), (".gemini/skills", "skills/design")],
)
def test_a_required_skill_comes_in_the_build_of_the_skill_that_requires_it(project, built, home, folder):
    built.write({f"{home}/ship/SKILL.md": skill_md("ship", metadata="requires-skills: polish")})

    project.run("install", built.root, "-s", "ship")

    assert [body_of(project, skill_id) for skill_id in project.ids() if skill_id != "ship"] == [folder]


def test_a_required_skill_keeps_its_category_beside_an_identical_mirror(project, upstream):
    shutil.copytree(upstream.skills / "ui-flows", upstream.root / ".claude/skills")
    upstream.write({".claude/skills/ship/SKILL.md": skill_md("ship", metadata="requires-skills: resize")})

    project.run("install", upstream.root, "-s", "ship")

    assert project.ids() == ["ship", "ui-flows/resize"]


def test_list_shows_the_folder_of_each_build(project, built):
    listed = project.json("install", built.url, "--list")["skills"]

    assert [skill.get("error") for skill in listed] == [None] * 4
    assert all(f"(in {skill['path']})" in project.run("install", built.url, "--list").stdout for skill in listed)


def test_an_identical_mirror_does_not_take_the_category_away(project, upstream):
    shutil.copytree(upstream.skills / "ui-flows", upstream.root / ".claude/skills")

    project.run("install", upstream.root, "-s", "resize")

    assert snapshot(project.skills) == snapshot(upstream.skills)


def test_naming_an_agent_does_not_move_a_skill_to_its_identical_mirror(project, author, upstream):
    shutil.copytree(upstream.skills / "ui-flows", upstream.root / ".claude/skills")
    project.run("install", upstream.root, "--all")

    project.run("install", upstream.root, "--all", "-a", "claude-code")
    author.run("install", upstream.root, "-s", "resize", "-a", "claude-code")

    assert project.ids() == author.ids() == ["ui-flows/resize"]


def test_a_mirror_is_taken_when_its_folder_is_named_and_then_kept(project, upstream):
    shutil.copytree(upstream.skills / "ui-flows", upstream.root / ".claude/skills")

    project.run("install", upstream.root, "-s", ".claude/skills/resize/", "-a", "claude-code")
    assert project.ids() == ["resize"]
    project.run("install", upstream.root, "--all", "-a", "claude-code")
    assert project.ids() == ["resize"]


def test_another_build_takes_the_installed_ones_place_only_with_replace(project, built):
    project.run("install", built.url)

    assert "--replace" in project.run("install", built.url, "-a", "cursor", code=1).stderr
    project.run("install", built.url, "-a", "cursor", "--replace")

    assert [body_of(project, skill_id) for skill_id in project.ids()] == [".cursor/skills"]


def test_no_hint_suggests_the_few_latin_letters_of_a_name(project, foreign):
    run = project.run("install", foreign.url, "-s", "PDF 合并")

    assert "use Latin letters" in run.stderr
    assert "use pdf" not in run.stderr


def test_an_internal_skill_is_marked_and_all_says_that_it_took_one(project, upstream):
    upstream.add("cut-release", metadata="internal: true")

    listed = project.json("install", upstream.root, "--list")["skills"]

    assert {skill["id"]: skill["internal"] for skill in listed} == {"cut-release": True, "ui-flows/resize": False}
    assert "cut-release (internal)" in project.run("install", upstream.root, "--list").stdout
    assert "cut-release is marked as internal" in project.run("install", upstream.root, "--all").stderr
    assert project.ids() == ["cut-release", "ui-flows/resize"]


def test_a_folder_that_is_renamed_to_its_skills_name_gets_a_warning(project, upstream):
    upstream.write({"skills/pdf_tools/SKILL.md": skill_md("pdf")})

    [warning] = project.json("install", upstream.root, "--all")["warnings"]

    assert "pdf has the folder name 'pdf_tools'" in warning


def test_a_skill_is_found_by_its_name_wherever_the_frontmatter_gives_it(project, upstream):
    upstream.write({"skills/a/SKILL.md": "---\ndescription: >\n  name: a\nname: 'b'\n---\n"})

    project.run("install", upstream.root, "-s", "b")

    assert project.ids() == ["b"]


@pytest.fixture
def suite(author):
    """A repository that is a skill itself, and has more skills in the folders below its root."""
    inner = {f"{name}/SKILL.md": skill_md(name) for name in ("review", "ship")}
    author.write({"SKILL.md": skill_md("suite"), "mirror/suite/SKILL.md": skill_md("suite", body="Old.\n"), **inner})
    author.commit()
    return author


@pytest.mark.parametrize("kind", ["repository", "folder", "archive"])
def test_the_skills_inside_a_root_skill_are_listed_and_can_be_chosen(project, suite, tmp_path, kind):
    git(suite.root, "archive", "--prefix=suite-main/", "-o", tmp_path / "suite.zip", "HEAD")
    source = {"repository": suite.url, "folder": suite.root, "archive": tmp_path / "suite.zip"}[kind]

    assert [skill["id"] for skill in project.json("install", source, "--list")["skills"]] == ["review", "ship", "suite"]
    project.run("install", source, "-s", "review")

    assert project.ids() == ["review"]


@pytest.mark.parametrize("choice", [[], ["--all"], ["-s", "suite"], ["-s", "*"]])
def test_taking_the_outer_skill_says_what_it_contains(project, suite, choice):
    assert "suite contains 2 other skills (review, ship)" in project.run("install", suite.url, *choice).stderr

    assert project.ids() == ["suite"]
    assert (project.skills / "suite/ship/SKILL.md").is_file()


def test_a_skill_from_inside_another_is_updated_and_restored(project, suite, empty_the_cache):
    project.run("install", suite.url, "-s", "review")
    suite.write({"review/SKILL.md": skill_md("review", body="Newer.\n")})
    suite.commit()

    project.run("update")
    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")

    assert project.read("review/SKILL.md").endswith("Newer.\n")


@pytest.mark.needs_git
def test_a_worktree_inside_a_repository_is_not_part_of_it(project, author):
    write_skill(author.root / "skills/a")
    author.commit()
    git(author.root, "worktree", "add", ".claude/worktrees/w")
    write_skill(author.root / ".claude/worktrees/w/skills/draft")

    project.run("install", author.root, "--all")

    assert project.ids() == author.ids() == ["a"]
    project.run("install", author.root / ".claude/worktrees/w", "-s", "draft")
