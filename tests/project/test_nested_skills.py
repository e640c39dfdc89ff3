"""A monorepo whose root has no skills folder finds its nested projects' skills, but doesn't own them."""

import pytest

from tests.support.skills import write_files, write_skill


@pytest.fixture(params=[".agent/skills", "for-agents"])
def monorepo(request, project, tmp_path):
    """The root has the skill `greet`. The nested project `app` installed `resize`, and generated `ops/deploy`."""
    write_skill(project.root / "skills/greet")
    project.write({"app/skillkit.yaml": f"skills-dir: {request.param}\n"})
    project.run("-C", project.root / "app", "install", write_skill(tmp_path / "resize"))
    project.run("-C", project.root / "app", "new", "ops/deploy", "-t", "minimal", "-y")
    return project


@pytest.mark.parametrize(
    "arguments",
    [
        ("mv", "resize", "other"),
        ("mv", "deploy", "other"),
        ("remove", "resize", "--force"),
        ("attach", "deploy", "references/notes.md"),
        ("template", "update", "deploy", "-t", "minimal"),
    ],
    ids=" ".join,
)
def test_a_command_that_would_bypass_the_nested_lock_or_records_is_sent_there(monorepo, arguments):
    before = monorepo.snapshot()

    run = monorepo.run(*arguments, code=1)

    assert "belongs to the nested project app" in run.stderr
    assert "add -C app" in run.stderr
    assert monorepo.snapshot() == before
    monorepo.run("-C", monorepo.root / "app", *arguments)


def test_a_category_with_a_nested_projects_skill_does_not_move(monorepo):
    (category,) = [each.rpartition("/")[0] for each in monorepo.ids() if each.endswith("/deploy")]

    assert "belongs to the nested project app" in monorepo.run("mv", category, "other", code=1).stderr


LINK = ("link", "--copy", "-a", "claude-code")
IMPORT = ("attach", "solo", "references/a.md", "--from", "../page.md")


@pytest.mark.parametrize(
    ("recorded_by", "arguments"),
    [
        (LINK, ("mv", "solo", "duo")),
        (LINK, ("remove", "solo", "--force")),
        (IMPORT, ("mv", "solo", "duo")),
        (IMPORT, ("attach", "solo", "--refresh")),
    ],
    ids=lambda arguments: arguments[0],
)
@pytest.mark.parametrize(("nested", "skill"), [("solo", "solo"), ("app", "app/inner/skills/solo")])
def test_a_link_or_an_import_is_enough_even_if_the_project_is_the_skill_or_another_is_nearer(
    project, nested, skill, recorded_by, arguments
):
    write_skill(project.root / skill)
    write_files(project.root, {"page.md": "# A page\n", f"{nested}/skillkit.yaml": ""})
    project.run("-C", project.root / nested, *recorded_by)
    write_files(project.root, {"app/inner/skillkit.lock": '{"version": 1, "skills": {}}'})

    assert f"belongs to the nested project {nested}," in project.run(*arguments, code=1).stderr


def test_the_roots_record_of_a_skill_with_the_same_name_does_not_count(project, tmp_path):
    write_skill(project.root / "tools/resize")
    project.write({"app/skillkit.yaml": "skills-dir: skills\n"})
    project.run("template", "update", "tools/resize", "-t", "minimal")
    project.run("-C", project.root / "app", "install", write_skill(tmp_path / "resize", body="Another skill.\n"))

    assert "app/skills/resize belongs to the nested project app" in project.run("template", "update").stderr
    assert "nested project app" in project.run("remove", "app/skills/resize", "--force", code=1).stderr


def test_split_is_sent_there_too(monorepo):
    run = monorepo.run("split", "resize", "--section", "Steps", "--when", "it is needed", code=1)

    assert "belongs to the nested project app" in run.stderr


def test_a_skills_dir_that_holds_a_project_does_not_own_its_skills(project, tmp_path):
    project.write({"skillkit.yaml": "skills-dir: packages\n", "packages/app/skillkit.yaml": "skills-dir: skills\n"})
    project.run("-C", project.root / "packages/app", "install", write_skill(tmp_path / "resize"))

    assert "belongs to the nested project packages/app" in project.run("mv", "resize", "other", code=1).stderr


def test_a_copy_that_the_nested_project_adopted_does_not_move(project, tmp_path):
    source = write_skill(tmp_path / "resize")
    project.write({"app/skillkit.yaml": ""})
    for folder in (".agents", ".claude"):
        write_skill(project.root / "app" / folder / "skills/resize")
    project.run("-C", project.root / "app", "adopt", "resize", "--from", source, "-y", "--no-link")
    write_files(project.root, {"app/.agents/skills/resize/notes.md": "An edit.\n"})

    run = project.run("mv", "app/.claude/skills/resize", "other", code=1)

    assert "belongs to the nested project app" in run.stderr


def test_moving_the_roots_skill_does_not_edit_a_nested_projects_skill(monorepo, tmp_path):
    source = write_skill(tmp_path / "needy", body="Read [greet](../../../skills/greet/SKILL.md) first.\n")
    monorepo.write({"lib/skillkit.yaml": "skills-dir: skills\n"})
    monorepo.run("-C", monorepo.root / "lib", "install", source)

    run = monorepo.run("mv", "greet", "hello")

    assert "lib/skills/needy may refer to what moved" in run.stderr
    assert (monorepo.root / "lib/skills/needy/SKILL.md").read_bytes() == (source / "SKILL.md").read_bytes()


def test_the_root_still_updates_a_skill_that_it_generated_when_a_nested_project_links_it(project):
    write_skill(project.root / "app/skills/one")
    project.write({"app/skillkit.yaml": ""})
    project.run("template", "update", "one", "-t", "minimal")
    project.run("-C", project.root / "app", "link", "--copy", "-a", "claude-code")

    project.run("template", "update", "one")

    assert "one" in project.run("template", "update", "--check").stdout.split()


def test_a_project_that_is_a_skill_is_not_removed_even_in_a_dry_run(project):
    write_skill(project.root / "solo", {"skillkit.yaml": ""})

    run = project.run("-C", project.root / "solo", "remove", "solo", "--force", "--dry-run", code=1)

    assert "is the project's root" in run.stderr


def test_a_skill_that_the_nested_project_has_no_record_of_still_moves(monorepo):
    write_skill(monorepo.root / "app/skills/one")

    monorepo.run("mv", "one", "uno")

    assert (monorepo.root / "app/skills/uno/SKILL.md").is_file()


def test_a_damaged_nested_lock_protects_its_skills_but_does_not_stop_the_roots_sync(monorepo, tmp_path):
    source = write_skill(tmp_path / "format").as_posix()
    monorepo.write({"app/skillkit.lock": "junk", "skillkit.yaml": f"skills: ['{source}']\n"})

    assert "app/skillkit.lock" in monorepo.run("mv", "resize", "other", code=1).stderr
    monorepo.run("sync")

    assert (monorepo.skills / "format/SKILL.md").is_file()


def test_with_a_skills_dir_the_root_leaves_nested_skills_out(monorepo):
    monorepo.write({"skillkit.yaml": "skills-dir: skills\n"})

    assert monorepo.ids() == ["greet"]


def test_the_roots_record_is_not_used_for_a_nested_projects_namesake(project):
    write_skill(project.root / "review")
    nested = write_skill(project.root / "app/.agent/skills/review", body="Review the app.\n")
    project.write({"app/skillkit.yaml": "version: 1\n"})
    project.run("template", "update", "./review", "-t", "minimal")
    before = project.snapshot()

    assert "belongs to the nested project app" in project.run("template", "update").stderr
    assert "add -C app" in project.run("mv", nested, "other", code=1).stderr

    assert project.snapshot() == before
    project.run("mv", "./review", "other")
