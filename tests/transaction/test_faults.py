"""Whatever goes wrong part-way, each skill is wholly old or wholly new, and no edit is lost."""

import itertools
import json
import os
import shutil
import signal
import time

import pytest

from skillkit.base import disk
from tests.support import faults
from tests.support.mounts import in_a_mount_namespace
from tests.support.projects import SKILLKIT
from tests.support.skills import skill_md, snapshot, walk, write_files

SKILL = "ui-flows/resize/SKILL.md"
EDIT = "Ask design first.\n"


def edited(project, upstream):
    project.run("install", upstream.root, "-a", "gemini")
    project.append(SKILL, EDIT)
    project.write({".agent/skills/ui-flows/resize/.env": "A=1"})


def installing(project, upstream):
    upstream.add("other")
    return ["install", upstream.root, "--all"]


def updating(project, upstream):
    edited(project, upstream)
    upstream.replace(SKILL, "600dp", "840dp")
    upstream.append("ui-flows/resize/scripts/measure.sh", "echo more\n")
    return ["update"]


def removing(project, upstream):
    edited(project, upstream)
    return ["remove", "resize", "--force"]


def moving(project, upstream):
    project.add("other", body="[r](../ui-flows/resize/SKILL.md)")
    edited(project, upstream)
    return ["mv", "resize", "layout/fit"]


def syncing(project, upstream):
    """One folder is given up by a renamed skill, and taken by a new one."""
    project.run("install", upstream.root, "--all", "--save")
    project.append(SKILL, EDIT)
    upstream.run("pack")
    upstream.run("mv", "resize", "ui-flows/adapt")
    upstream.add("ui-flows/resize", body="Scale the bitmap.\n")
    return ["sync"]


def rolling_out(project, upstream):
    upstream.write({"templates/default/SKILL.md.jinja": skill_md("{{ name }}", "Use when."), "policy.yaml": ""})
    upstream.commit()
    project.run("init", "--standards", upstream.url + "#main")
    project.run("new", "x")
    project.append("x/SKILL.md", EDIT)
    upstream.write({"templates/default/SKILL.md.jinja": skill_md("{{ name }}", "Use if."), "templates/default/a": "A"})
    upstream.commit()
    return ["template", "update"]


def taking_edits(project, upstream):
    project.run("install", upstream.root)
    project.run("link", "--copy", "-a", "gemini")
    project.write({".agents/skills/resize/notes.md": EDIT})
    return ["link", "--take-edits"]


def undoing(project, upstream):
    project.run(*updating(project, upstream))
    project.run("mv", "resize", "layout/fit")
    return ["undo"]


def packing(project, upstream):
    project.add("x", version=None)
    project.run("pack")
    project.append("x/SKILL.md", EDIT)
    return ["pack"]


def publishing(project, upstream):
    project.add("x")
    project.run("publish", "site")
    project.add("x", version="1.1")
    return ["publish", "site"]


def units(files):
    """Each skill's files as one unit, and every other file as its own."""
    folders = [path.removesuffix("SKILL.md") for path in files if path.endswith("/SKILL.md")]
    grouped = {}
    for path, content in files.items():
        if not path.endswith(".skillkit-tmp"):
            grouped.setdefault(next((folder for folder in folders if path.startswith(folder)), path), {})[path] = (
                content
            )
    return grouped


def require_whole_units(project, old, new):
    now, before, after = units(project.snapshot()), units(old), units(new)
    for unit in {*now, *before, *after}:
        assert now.get(unit) in (before.get(unit), after.get(unit)), unit
    for index in project.root.glob("site/.well-known/agent-skills/index.json"):
        assert all((index.parent / entry["url"]).is_file() for entry in json.loads(index.read_text())["skills"])


def list_history(project):
    return [entry["command"] for entry in project.json("undo", "--list")["commands"]]


def describe_exactly(project):
    """Return all that is in the project, with skillkit's local files, empty folders and modes."""
    modes = {path: entry.stat(follow_symlinks=False).st_mode for path, entry in walk(project.root)}
    return snapshot(project.root, skip=()), modes


def fault_at_every_step(project, arguments, fault, *, is_atomic=True):
    saved = shutil.copytree(project.root, project.root.with_name("saved"), symlinks=True)
    old = project.snapshot()
    project.run(*arguments)
    new, history = project.snapshot(), list_history(project)
    proven = []
    for step in itertools.count():
        shutil.rmtree(project.root)
        shutil.copytree(saved, project.root, symlinks=True)

        code = faults.run_with_fault(project, arguments, step, fault)

        if code == faults.NOT_REACHED:
            break
        assert code in {faults.fail: (0, 1), faults.interrupt: (130,), faults.die: (-signal.SIGKILL,)}[fault], step
        assert code or project.snapshot() == new, f"exit 0 after a failure at step {step}"
        if is_atomic:
            require_whole_units(project, old, new)
        project.run("status")
        if (recovered := describe_exactly(project)) in proven:
            continue  # Most faults are rolled back to the very same state, from which the rest has already passed.
        proven.append(recovered)
        if arguments[0] not in ("pack", "publish"):
            assert project.snapshot() in (old, new), step
        if project.snapshot() != new:
            project.run(*arguments)
        assert (project.snapshot(), list_history(project)) == (new, history), step
        assert not list((project.root / ".skillkit").rglob("SKILL.md"))
        assert not (project.root / ".skillkit/local/work").exists()
        if arguments[0] == "remove":
            assert EDIT in project.backed_up()
        elif arguments[0] in ("install", "update", "mv", "sync", "template", "undo"):
            assert project.backed_up() == "", f"a backup of what nobody edited, at step {step}"
    return step


@pytest.mark.needs_fork
@pytest.mark.parametrize("fault", [faults.fail, faults.interrupt, faults.die])
@pytest.mark.parametrize(
    "story", [installing, updating, removing, moving, syncing, rolling_out, taking_edits, undoing, packing, publishing]
)
def test_a_fault_at_each_step_in_turn(project, upstream, story, fault):
    # A folder that changes hands is empty between two renames.
    assert fault_at_every_step(project, story(project, upstream), fault, is_atomic=story is not syncing) >= 3


@pytest.mark.needs_fork
def test_recovery_also_holds_where_folders_cannot_be_swapped_in_one_step(project, upstream, monkeypatch):
    monkeypatch.setattr(disk, "exchange", lambda first, second: False)  # As on macOS and Windows.

    assert fault_at_every_step(project, updating(project, upstream), faults.die, is_atomic=False) > 10


def die_once(project, arguments, is_far_enough):
    saved = shutil.copytree(project.root, project.root.with_name("saved"), symlinks=True)
    for step in itertools.count():
        assert faults.run_with_fault(project, arguments, step, faults.die) == -signal.SIGKILL
        if is_far_enough():
            return
        shutil.rmtree(project.root)
        shutil.copytree(saved, project.root, symlinks=True)


@pytest.mark.needs_fork
def test_an_edit_made_between_the_crash_and_the_recovery_is_backed_up(project, upstream):
    die_once(project, updating(project, upstream), lambda: "840dp" in project.read(SKILL))
    project.append(SKILL, "Typed after the crash.\n")
    os.utime(project.skills / SKILL, (0, 0))  # Only the content can tell.

    assert "backed up to" in project.run("status").stderr
    assert "Typed after the crash." in project.backed_up()


@pytest.mark.needs_fork
def test_a_folder_put_in_a_skills_place_after_a_crash_before_the_swap_stays_there(project, upstream):
    journal = project.root / ".skillkit/local/work/journal.json"
    die_once(project, updating(project, upstream), journal.exists)
    folder = project.skills / "ui-flows/resize"
    folder.rename(project.root / "elsewhere")
    write_files(folder, {"SKILL.md": "Mine"})

    project.run("status")

    assert (snapshot(folder), project.backed_up()) == ({"SKILL.md": (b"Mine", False)}, "")


@pytest.mark.needs_fork
def test_a_backup_that_cannot_be_made_is_an_error_that_says_the_change_was_made(project, upstream):
    arguments = removing(project, upstream)
    project.write({".skillkit/local/backups": "A file is in the way."})

    assert "the change was made, but" in project.run(*arguments, code=1).stderr
    assert project.states() == {}

    (project.root / ".skillkit/local/backups").unlink()
    project.run("status")
    assert EDIT in project.backed_up()


@pytest.mark.needs_fork
def test_recovery_can_itself_be_killed_at_any_step(project, upstream):
    arguments = updating(project, upstream)
    old = project.snapshot()
    die_once(project, arguments, lambda: project.lock != json.loads(old["skillkit.lock"][0])["skills"])

    for step in itertools.count():
        if faults.run_with_fault(project, ["status"], step, faults.die) == faults.NOT_REACHED:
            break

    assert step > 2
    assert project.snapshot() == old


@pytest.mark.needs_posix
@pytest.mark.parametrize(("sent", "code"), [(9, -9), (signal.SIGINT, 130)], ids=["SIGKILL", "SIGINT"])
def test_a_real_signal_never_leaves_the_project_damaged_or_locked(project, upstream, sent, code):
    for number in range(300):
        upstream.add(f"many/s{number}", {f"references/{page}.md": "x" for page in range(5)})
    process = project.spawn("install", upstream.root, "--all")
    while process.poll() is None and not (project.root / ".skillkit/local/work/1.new").exists():
        time.sleep(0.001)

    process.send_signal(sent)

    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    project.run("install", upstream.root, "--all")
    assert snapshot(project.skills) == snapshot(upstream.skills)


@pytest.mark.needs_posix
@pytest.mark.parametrize("story", [installing, updating, packing, publishing])
def test_a_full_disk_changes_no_skill(project, upstream, tmp_path, story):
    arguments = story(project, upstream)
    for folder in (upstream.skills / "ui-flows/resize", *project.skills.glob("x")):
        write_files(folder, {"big.bin": os.urandom(600_000)})
    (tmp_path / "small").mkdir()
    old = project.snapshot()
    script = f"""
        mount -t tmpfs -o size=1m tmpfs {tmp_path}/small && cd {tmp_path}/small && cp -a {project.root}/. . || exit
        head -c $(( $(df -B1 --output=avail . | tail -1) - 100000 )) /dev/zero > .git/filler
        "$@"; echo "exit $?"; rm -r .git/filler {project.root}; cp -a . {project.root}
    """

    result = in_a_mount_namespace(script, *SKILLKIT, *arguments)

    assert (result.stdout.splitlines()[-1], "No space left" in result.stderr) == ("exit 1", True)
    assert project.snapshot() == old
    project.run(*arguments)


@pytest.mark.needs_posix_modes
@pytest.mark.parametrize("story", [updating, removing, moving])
def test_a_read_only_folder_changes_nothing(project, upstream, story):
    arguments = story(project, upstream)
    old, folder = project.snapshot(), project.skills / "ui-flows"

    result = in_a_mount_namespace(
        f'mount --bind -o ro {folder} {folder} && "$@"', *SKILLKIT, "-C", project.root, *arguments
    )

    assert (result.returncode, "hint:" in result.stderr) == (1, True)
    assert project.snapshot() == old
    project.run(*arguments)


@pytest.mark.slow
def test_six_installs_at_once_are_all_in_the_lock_of_each_project_that_shares_the_cache(project, author, upstream):
    names = [f"s{number}" for number in range(6)]
    for name in names:
        upstream.add(f"shared/{name}")
    upstream.commit()

    processes = [
        each.spawn("install", upstream.url, "-s", name, "-a", "gemini") for name in names for each in (project, author)
    ]

    assert [(process.communicate()[1].count("error"), process.returncode) for process in processes] == [(0, 0)] * 12
    for each in (project, author):
        assert each.states() == {f"shared/{name}": "clean" for name in names}
        assert sorted(os.listdir(each.root / ".agents/skills")) == names
