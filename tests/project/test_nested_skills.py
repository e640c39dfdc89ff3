"""A monorepo whose root has no skills folder finds its nested projects' skills, but doesn't own them."""

import pytest

from tests.support.skills import snapshot, write_skill


@pytest.fixture(params=[".agent/skills", "for-agents"])
def monorepo(request, project, tmp_path):
    """The root has the skill `greet`. The nested project `app` installed `resize`, and generated `deploy`."""
    write_skill(project.root / "skills/greet")
    write_skill(tmp_path / "resize", body="First read skills/greet/SKILL.md.\n")
    project.write({"app/skillkit.yaml": f"skills-dir: {request.param}\n"})
    project.run("-C", project.root / "app", "install", tmp_path / "resize")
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

    assert "belongs to" in run.stderr
    assert monorepo.snapshot() == before
    monorepo.run("-C", monorepo.root / "app", *arguments)


def test_the_refusal_suggests_the_command_for_the_nested_project(monorepo, monkeypatch):
    monkeypatch.chdir(monorepo.root)

    assert "`skillkit -C app remove resize`" in monorepo.run("remove", "resize", code=1).stderr


def test_a_category_with_a_nested_projects_skill_does_not_move(monorepo):
    (category,) = [each.rpartition("/")[0] for each in monorepo.ids() if each.endswith("/deploy")]

    assert "belongs to the nested project app" in monorepo.run("mv", category, "other", code=1).stderr


@pytest.mark.needs_git
def test_moving_the_roots_own_skill_only_names_its_mentions_in_a_nested_project(monorepo):
    before = snapshot(monorepo.root / "app")

    run = monorepo.run("mv", "greet", "welcome")

    assert snapshot(monorepo.root / "app") == before
    assert "resize/SKILL.md:7" in run.stderr


def test_publish_leaves_out_what_a_nested_project_installed(monorepo, tmp_path):
    monorepo.run("-C", monorepo.root / "app", "remove", "deploy", "--force")

    run = monorepo.run("publish", tmp_path / "site")

    assert "left out 1 installed skill" in run.stderr
    assert [skill["name"] for skill in monorepo.json("install", tmp_path / "site", "--list")["skills"]] == ["greet"]


def test_release_raises_no_version_of_a_skill_that_a_nested_project_installed(monorepo):
    monorepo.commit("v1.0.0")
    (installed,) = monorepo.root.glob("app/**/resize")
    (installed / "notes.md").write_text("Ask design first.\n")
    before = monorepo.snapshot()

    monorepo.run("release")

    assert monorepo.snapshot() == before
