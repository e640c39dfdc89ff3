"""A file that git has not checked out is not a deleted file."""

import subprocess

import pytest

from tests.support.projects import git

SKILLS = ".agent/skills"
RESIZE, MIGRATE = f"{SKILLS}/ui-flows/resize", f"{SKILLS}/db/migrate"


def without_the_skill(root, *options):
    git(root, "sparse-checkout", "set", *options, f"{SKILLS}/db", ".skillkit", ".claude", "plugin", "src")


def without_one_file(root):
    git(root, "sparse-checkout", "set", "--no-cone", "/*", f"!/{RESIZE}/scripts/")


def without_the_skill_md(root):
    git(root, "update-index", "--skip-worktree", f"{RESIZE}/SKILL.md")
    (root / RESIZE / "SKILL.md").unlink()


def with_a_split_index(root):
    without_the_skill(root)
    git(root, "update-index", "--split-index")


WAYS = {
    "cone": without_the_skill,
    "sparse index": lambda root: without_the_skill(root, "--sparse-index"),
    "split index": with_a_split_index,
    "one file": without_one_file,
    "skip-worktree": without_the_skill_md,
}
each_way = pytest.mark.parametrize("leave_out_resize", WAYS.values(), ids=WAYS)


@pytest.fixture
def team(upstream, project):
    """A project that syncs two skills, links them, and has an accepted edit in `resize`."""
    upstream.add("db/migrate")
    upstream.commit("v1.1.0")
    project.write({"skillkit.yaml": f"agents: [claude-code]\nskills:\n  - source: {upstream.url}\n", "src/app.py": ""})
    project.run("sync")
    project.append("ui-flows/resize/SKILL.md", "Ask design first.\n")
    project.run("accept", "resize")
    project.commit()
    return project


@pytest.fixture
def library(author):
    """A project with two skills of its own, exported and tagged."""
    author.add("ui-flows/resize", {"scripts/measure.sh": "#!/bin/sh\n"})
    author.add("db/migrate")
    author.run("export", "plugin", "--name", "acme")
    author.commit("v1.0.0")
    return author


def list_changes(project):
    """Return what git calls changed, once every file is checked out again."""
    git(project.root, "sparse-checkout", "disable")
    return git(project.root, "status", "--porcelain")


@each_way
def test_commands_leave_the_skill_alone_and_name_it(team, leave_out_resize):
    leave_out_resize(team.root)
    before = team.snapshot()

    for command in ("sync", "sync --check", "install", "update", "link", "status --check", "check", "list", "audit"):
        text = team.run(*command.split()).text
        assert "resize" in text, command
        assert "checked out" in text.replace("-", " "), command

    assert team.states() == {"db/migrate": "clean", "ui-flows/resize": "not-checked-out"}
    assert team.snapshot() == before


@each_way
def test_sync_updates_the_other_skills_and_refuses_that_one(team, upstream, leave_out_resize):
    upstream.replace("db/migrate/SKILL.md", "600dp", "840dp")
    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp", "v1.2.0")
    entry = team.lock["ui-flows/resize"]
    leave_out_resize(team.root)

    assert "git has not checked out" in team.run("sync", code=1).stderr

    assert "840dp" in team.read("db/migrate/SKILL.md")
    assert team.lock["ui-flows/resize"] == entry
    assert "resize" not in list_changes(team)


@pytest.mark.parametrize("command", ["sync", "update"])
def test_a_release_that_leaves_that_skill_as_it_was_is_no_failure(team, upstream, command):
    upstream.release("db/migrate/SKILL.md", "600dp", "840dp", "v1.2.0")
    without_the_skill(team.root)

    team.run(command)

    assert "840dp" in team.read("db/migrate/SKILL.md")
    assert "resize" not in list_changes(team)


def test_a_new_version_of_that_skill_is_shown_and_does_not_hold_up_the_others(team, upstream):
    upstream.replace("db/migrate/SKILL.md", "600dp", "840dp")
    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp", "v1.2.0")
    without_the_skill(team.root)

    assert "unknown" not in team.run("outdated").stdout
    assert "git has not checked out" in team.run("install", upstream.url, "--all", code=1).stderr

    assert "840dp" in team.read("db/migrate/SKILL.md")


@pytest.mark.parametrize("leave_out_resize", [without_the_skill, without_one_file])
def test_a_command_about_that_skill_stops(team, upstream, leave_out_resize):
    leave_out_resize(team.root)
    before = team.snapshot()

    for command in (
        "remove resize --force",
        "remove resize --force --dry-run",
        "accept resize",
        "diff resize",
        "contribute resize",
        "mv resize other",
        "mv ui-flows screens",
        "split resize --section Steps",
        "check resize",
        "show resize",
        "pack resize",
        f"install {upstream.url} --skill resize --force",
    ):
        assert "git has not checked out" in team.run(*command.split(), code=1).stderr, command

    assert team.snapshot() == before


def test_sync_keeps_a_skill_that_is_no_longer_declared_until_it_is_checked_out(team, upstream):
    without_the_skill(team.root)
    team.write({"skillkit.yaml": f"agents: [claude-code]\nskills:\n  - source: {upstream.url}\n    select: [db]\n"})

    assert "resize" in team.run("sync").text

    assert "ui-flows/resize" in team.lock
    assert list_changes(team) == "M skillkit.yaml"


def test_a_skill_that_is_not_checked_out_keeps_its_name_and_can_be_required(library):
    without_the_skill(library.root)
    library.add("db/backup", metadata='requires-skills: "resize"\n')

    assert "already used" in library.run("new", "other/resize", "--description", "Use when resizing.", code=1).stderr
    assert library.rules("backup") == []
    assert "git has not checked out" in library.run("pack", "backup", code=1).stderr


@each_way
def test_nothing_is_shared_in_part_or_called_removed(library, tmp_path, leave_out_resize):
    leave_out_resize(library.root)
    before = library.snapshot()

    release = library.run("release")
    for command in (["pack"], ["export", "plugin"], ["export", "plugin", "--check"], ["publish", tmp_path / "site"]):
        assert library.json(*command, code=1)["error"]["code"] == "not-checked-out"

    assert "resize" not in release.stdout
    assert "ui-flows/resize" in release.stderr
    assert library.snapshot() == before
    assert not (tmp_path / "site").exists()
    library.run("pack", "migrate")


def test_an_export_or_a_catalogue_outside_the_cone_is_left_alone(library):
    library.run("publish", "site")
    library.commit()
    git(library.root, "sparse-checkout", "set", SKILLS)

    for command in ("export plugin", "export plugin --check", "publish site"):
        assert library.json(*command.split(), code=1)["error"]["code"] == "not-checked-out"

    assert list_changes(library) == ""


@pytest.mark.parametrize("mode", ["", "link-mode: copy\n"])
def test_links_and_copies_outside_the_cone_are_left_alone(team, upstream, mode):
    team.write({"skillkit.yaml": (team.root / "skillkit.yaml").read_text() + mode})
    team.run("sync")
    team.commit()
    upstream.release("db/migrate/SKILL.md", "600dp", "840dp", "v1.2.0")
    git(team.root, "sparse-checkout", "set", SKILLS)

    assert ".claude/skills/migrate" in team.run("sync").stderr

    assert not (team.root / ".claude").exists()
    assert list_changes(team).split() == ["M", f"{MIGRATE}/SKILL.md", "M", "skillkit.lock"]


def test_a_copy_of_a_skill_that_is_not_checked_out_is_kept(team):
    team.run("link", "--copy")
    team.commit()
    without_the_skill(team.root)

    for command in ("link", "sync", "status --check", "doctor"):
        team.run(*command.split())

    assert list_changes(team) == ""


def test_a_lock_that_is_not_checked_out_is_read_and_never_replaced(team, upstream):
    upstream.release("db/migrate/SKILL.md", "600dp", "840dp", "v1.2.0")
    git(team.root, "sparse-checkout", "set", "--no-cone", f"/{SKILLS}/")

    assert team.states() == {"db/migrate": "clean", "ui-flows/resize": "accepted"}
    team.run("install")
    for command in (["sync"], ["sync", "--dry-run"], ["update", "--dry-run"]):
        assert "git has not checked out skillkit.lock" in team.run(*command, code=1).stderr

    assert list_changes(team) == ""


@pytest.mark.parametrize("leave_out_resize", [without_the_skill, without_one_file])
def test_a_folder_source_that_is_sparse_takes_nothing_away(library, project, leave_out_resize):
    project.write({"skillkit.yaml": "skills:\n  - source: ../author\n"})
    project.run("sync")
    before = project.snapshot()
    leave_out_resize(library.root)

    assert "git has not checked out" in project.run("sync", code=1).stderr

    assert project.snapshot() == before


def test_a_sparse_repository_beside_whole_skills_is_not_installed_in_part(author, project):
    author.add("ui-flows/align")
    author.add("ui-flows/resize", {"references/sizes.md": "600dp\n"})
    inner = author.root / RESIZE
    git(inner, "init")
    git(inner, "add", "--all")
    git(inner, "update-index", "--skip-worktree", "references/sizes.md")
    (inner / "references/sizes.md").unlink()

    result = project.run("install", author.root, "--all", code=1)

    assert "git has not checked out references/sizes.md" in result.stderr
    assert not (project.root / RESIZE).exists()


def test_a_nested_project_outside_the_cone_is_named(team):
    team.write({"services/pay/skillkit.yaml": "agents: []\n"})
    team.commit()
    without_the_skill(team.root)

    assert "services/pay is not fully checked out" in team.run("status").stderr


def test_a_file_that_was_really_deleted_is_still_missed(team):
    without_the_skill(team.root)

    (team.root / MIGRATE / "SKILL.md").unlink()

    assert team.states()["db/migrate"] == "missing"


def test_an_ordinary_checkout_does_not_ask_git_what_is_checked_out(team, monkeypatch):
    started, start = [], subprocess.Popen.__init__

    def note_and_start(process, arguments, **options):
        started.append(arguments)
        start(process, arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", note_and_start)

    team.run("status")
    team.run("list")

    assert started == []
