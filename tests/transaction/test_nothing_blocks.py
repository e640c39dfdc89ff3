"""Mounts, files that can't be deleted and a recovery that fails don't stop what they have nothing to do with."""

import json
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest

import skillkit
from tests.support.mounts import in_a_mount_namespace
from tests.support.projects import SKILLKIT, Project

FOLDER = "ui-flows/resize"
SKILL = f"{FOLDER}/SKILL.md"
SAMPLES = Path(__file__).parents[1] / "samples"


def run_script(project, script):
    """`sk` in the script is skillkit. It stops at the first command that fails."""
    result = in_a_mount_namespace(f'set -e; sk() {{ {shlex.join(SKILLKIT)} "$@"; }}; cd {project.root}\n{script}')
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("mount", ["mount --bind {0} {0}", "mount -t tmpfs tmpfs {0}"])
@pytest.mark.parametrize("folder", [".claude", ".agent/skills"])
def test_a_folder_may_be_a_mount_of_its_own(project, upstream, folder, mount):
    run_script(
        project,
        f"""
        mkdir -p {folder}; {mount.format(folder)}
        sk install {upstream.root} -a claude-code
        echo Mine >> .agent/skills/{SKILL}; echo New > {upstream.skills}/{FOLDER}/new.md
        sk update
        grep -q Mine .claude/skills/resize/SKILL.md; grep -q New .claude/skills/resize/new.md
        sk remove resize --force
        test -z "$(ls -A {folder})"
        """,
    )

    assert "Mine" in project.backed_up()


def test_a_crash_on_another_mount_is_undone(project, upstream):
    project.run("install", upstream.root)
    upstream.replace(SKILL, "600dp", "840dp")
    before = project.snapshot()
    crash = "import os, skillkit.cli as c, skillkit.transaction.journal as j; j.Journal.commit = lambda _: os._exit(0)"

    result = run_script(
        project,
        f"""
        mount --bind .agent/skills .agent/skills
        {SKILLKIT[0]} -c '{crash}; c.run(["update"])'
        grep -q 840dp .agent/skills/{SKILL}
        sk status --check
        """,
    )

    assert "undid" in result.stderr
    assert (project.snapshot(), project.backed_up()) == (before, "")


def test_a_cache_that_cannot_be_deleted_is_a_warning_and_blocks_nothing(project, upstream):
    project.run("install", upstream.root)
    project.write({f".agent/skills/{FOLDER}/__pycache__/a.pyc": "a"})
    upstream.replace(SKILL, "600dp", "840dp")

    # A read-only mount stands in for a folder that root owns, which a test can't make.
    result = run_script(
        project,
        f"""
        mount --bind -o ro .agent/skills/{FOLDER}/__pycache__ .agent/skills/{FOLDER}/__pycache__
        sk update; sk status --check; sk mv resize fit
        """,
    )

    assert result.stderr.count("can't be deleted") == 1
    assert "840dp" in project.read("fit/SKILL.md")
    assert not list((project.root / ".skillkit").rglob("SKILL.md"))


@pytest.fixture
def interrupted(request, tmp_path):
    """A project in which skillkit was killed just before it committed an update."""
    with zipfile.ZipFile(SAMPLES / getattr(request, "param", "v1") / "interrupted.zip") as sample:
        sample.extractall(tmp_path / "interrupted")
    return Project(tmp_path / "interrupted")


@pytest.mark.parametrize("interrupted", ["v1", "v2"], indirect=True)
def test_a_journal_of_each_version_is_undone(interrupted):
    interrupted.append("resize/SKILL.md", "Typed after the crash.\n")

    assert "undid" in interrupted.run("status", "--check").stderr

    assert "600dp" in interrupted.read("resize/SKILL.md")
    assert "Typed after the crash." in interrupted.backed_up()


def test_a_journal_of_version_1_is_finished_with_its_links(interrupted):
    work = interrupted.root / ".skillkit/local/work"
    (work / "journal.json").rename(work / "done.json")
    interrupted.write({"skillkit.yaml": "agents: [gemini]\n", ".skillkit/local/relink": ""})

    interrupted.run("status", "--check")

    assert "840dp" in (interrupted.root / ".agents/skills/resize/SKILL.md").read_text()
    assert interrupted.run("status").stderr == ""


def test_a_list_of_mounts_of_version_1_leads_to_their_work_folders(interrupted):
    work = ".agent/.skillkit-work-0123abcd"
    mounts = (SAMPLES / "v1/mounts.json").read_bytes()
    interrupted.write({".skillkit/local/work/mounts.json": mounts, f"{work}/.gitignore": "*\n"})

    interrupted.run("status", "--check")

    assert not (interrupted.root / work).exists()


def test_a_read_only_checkout_can_be_read_though_it_cannot_be_recovered(interrupted):
    result = run_script(interrupted, 'mount --bind -o ro . . ; cd "$PWD"; sk list; sk status; ! sk remove resize')

    assert "recovery failed" in result.stderr
    assert "resize" in result.stdout


@pytest.mark.parametrize(
    "files",
    [
        {"journal.json": "{"},
        {"journal.json": {"version": 2, "folders": [], "renames": [["a"]]}},
        {"journal.json": {"version": 2, "folders": [], "renames": [["../a", 0, "", None, 0, None, False, None, []]]}},
        {"journal.json": {"version": 2, "folders": [], "renames": [["a", 1, "", None, 0, None, False, None, []]]}},
        {"mounts.json": {"version": 1, "folders": [".agent"]}},
    ],
)
def test_a_damaged_journal_stops_only_the_commands_that_write(project, files):
    project.add("x")
    work = project.root / ".skillkit/local/work"
    project.write({work / name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()})

    assert "recovery failed" in project.run("list").stderr
    assert [skill.id for skill in skillkit.list_skills(project=project.root)] == ["x"]
    error = project.json("mv", "x", "y", code=1)["error"]

    assert (error["code"], "delete that folder" in error["hint"]) == ("damaged-file", True)
    shutil.rmtree(work)
    project.run("mv", "x", "y")


@pytest.mark.parametrize("command", ["update", "remove resize --force"])
def test_a_volume_that_is_mounted_in_a_skill_is_never_emptied(project, upstream, tmp_path, command):
    project.run("install", upstream.root)
    upstream.replace(SKILL, "600dp", "840dp")
    volume, place = tmp_path / "volume", f".agent/skills/{FOLDER}/my data"
    volume.mkdir()
    (volume / "results.csv").write_text("1,2")

    result = run_script(
        project,
        f"""
        mkdir '{place}'; mount --bind {volume} '{place}'
        if sk {command}; then exit 1; fi
        sk status; umount '{place}'; sk {command}
        """,
    )

    assert f"{place} is a mount" in result.stderr
    assert (volume / "results.csv").read_text() == "1,2"
