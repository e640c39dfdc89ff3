"""`skillkit undo` gives back the project as it was, and never at the price of later work."""

import json
import os
import random
import shutil
import stat
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import skillkit
from skillkit import cli
from skillkit.transaction import history
from tests.support.projects import Project, git
from tests.support.skills import SCRIPT, skill_md, snapshot
from tests.transaction.test_faults import rolling_out, syncing, taking_edits

FOLDER = "ui-flows/resize"
SKILL = f"{FOLDER}/SKILL.md"
EDIT = "Ask design first.\n"
MENTION = "takes this back"


def look(project):
    """Every file, symlink and folder with its mode, apart from what only `undo` and the backups use."""
    skipped = (".git", *(f".skillkit/local/{name}" for name in ("history", "backups", ".gitignore", "process.lock")))
    modes = {}
    for path in project.root.rglob("*"):
        name = path.relative_to(project.root).as_posix()
        if not (name.startswith((".git/", ".skillkit/local")) or name == ".skillkit"):
            modes[name] = stat.S_IMODE(path.lstat().st_mode)
    return snapshot(project.root, skip=skipped), modes


def list_commands(project):
    return [entry["command"] for entry in project.json("undo", "--list")["commands"]]


def measure_history(project):
    return sum(path.stat().st_size for path in (project.root / history.HISTORY_FOLDER).rglob("*") if path.is_file())


@pytest.fixture
def updated(project, upstream):
    """A project whose last command changed SKILL.md, and left the skill's script alone."""
    project.run("install", upstream.root)
    upstream.replace(SKILL, "600dp", "840dp")
    project.run("update")
    return project


def test_undoing_the_first_install_leaves_nothing_behind(project, upstream):
    project.run("install", upstream.root, "--all", "--save", "-a", "claude-code")

    document = project.json("undo")

    assert [(skill["id"], skill["action"]) for skill in document["skills"]] == [(FOLDER, "removed")]
    assert os.listdir(project.root) == [".git"]
    assert project.json("undo", code=1)["error"]["message"] == "there is nothing to undo"


def test_each_undo_takes_back_one_more_command_and_says_which(updated):
    assert list_commands(updated) == ["update", "install"]

    assert "undid `update`" in updated.run("undo").stdout
    assert ("600dp" in updated.read(SKILL), updated.states()) == (True, {FOLDER: "clean"})
    assert list_commands(updated) == ["install"]

    assert f"removed {FOLDER}" in updated.run("undo").stdout
    assert list_commands(updated) == []


def test_the_list_has_dates_and_what_each_command_did(updated):
    newest = updated.json("undo", "--list")["commands"][0]
    time = datetime.fromisoformat(newest["time"])

    assert abs(datetime.now(UTC) - time) < timedelta(hours=1)
    first_line = updated.run("undo", "--list").stdout.splitlines()[0]
    assert first_line.split() == [*f"{time:%Y-%m-%d %H:%M}".split(), "update", "updated", FOLDER]


def test_a_dry_run_says_what_it_would_take_back_and_writes_nothing(updated):
    before = snapshot(updated.root, skip=())

    assert f"would revert {FOLDER}" in updated.run("undo", "--dry-run").stdout
    assert snapshot(updated.root, skip=()) == before


@pytest.mark.needs_posix_modes
def test_a_removed_skill_comes_back_with_everything_that_was_in_its_folder(project, upstream):
    project.run("install", upstream.root, "-a", "claude-code")
    folder = project.skills / FOLDER
    project.write({folder / ".env": "A=1", folder / "node_modules/x/SKILL.md": "x", folder / "odd\\name\n": "x"})
    (folder / ".env").chmod(0o600)
    (folder / "empty").mkdir(0o700)
    (folder / "data").symlink_to("../elsewhere")
    before = look(project)

    project.run("remove", "resize", "--force")
    assert project.json("undo")["skills"][0]["action"] == "restored"

    assert look(project) == before
    project.append(SKILL, EDIT)
    assert EDIT not in project.backed_up(), "the restored file is still tied to the backup"


@pytest.mark.needs_posix_modes
def test_an_update_that_only_changed_an_exec_bit_is_undone(project, upstream):
    project.run("install", upstream.root)
    before = look(project)
    (upstream.skills / FOLDER / "scripts/measure.sh").chmod(0o644)
    project.run("update")
    assert look(project)[1] != before[1]

    project.run("undo")

    assert look(project) == before


def edit(project):
    project.append(SKILL, EDIT)
    return SKILL


def delete(project):
    (project.skills / SKILL).unlink()
    return SKILL


def pull_a_lock(project):
    (project.root / "skillkit.lock").write_text((project.root / "skillkit.lock").read_text() + "\n")
    return "skillkit.lock"


@pytest.mark.parametrize("change", [edit, delete, pull_a_lock])
def test_a_later_change_stops_undo_which_names_the_file(updated, change):
    path = change(updated)
    before = look(updated)

    error = updated.json("undo", code=1)["error"]

    assert (error["code"], path in error["message"], "undo --force" in error["hint"]) == ("edited", True, True)
    assert (look(updated), list_commands(updated)) == (before, ["update", "install"])


def test_other_line_ends_are_no_change(updated):
    for path in (updated.skills / SKILL, updated.root / "skillkit.lock"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))

    updated.run("undo")

    assert "600dp" in updated.read(SKILL)


def test_a_skill_that_git_has_not_checked_out_is_not_taken_for_one_that_is_already_gone(project, upstream):
    project.run("install", upstream.root)
    project.commit()
    git(project.root, "sparse-checkout", "set", "--cone", "docs")

    assert "checked out" in project.run("undo", "--force", code=1).stderr
    assert list(project.lock) == [FOLDER]


def test_force_backs_the_later_change_up_first(updated):
    edit(updated)

    [backup] = updated.json("undo", "--force")["backups"]

    assert EDIT in (updated.root / backup / "SKILL.md.bak").read_text()
    assert ("600dp" in updated.read(SKILL), updated.states()) == (True, {FOLDER: "clean"})


def test_force_names_a_moved_file_that_it_cannot_bring_back(project):
    project.add("one", {"notes.md": "Notes.\n", "__pycache__/a.pyc": ""})
    project.run("mv", "one", "c/one")
    (project.skills / "c/one/notes.md").unlink()
    shutil.rmtree(project.skills / "c/one/__pycache__")

    [warning] = project.json("undo", "--force")["warnings"]

    assert "one/notes.md can't be moved back" in warning


@pytest.mark.needs_posix
def test_a_current_folder_that_is_gone_is_named_as_the_cause(project, monkeypatch, capsys):
    folder = project.root / "gone"
    folder.mkdir()
    monkeypatch.chdir(folder)
    folder.rmdir()

    assert cli.run(["undo"]) == 1
    assert "the current folder no longer exists" in capsys.readouterr().err


def test_later_work_on_files_that_the_command_left_alone_stays(updated):
    updated.append(f"{FOLDER}/scripts/measure.sh", "echo mine\n")
    updated.write({updated.skills / FOLDER / "notes.md": EDIT})

    updated.run("undo")

    assert "600dp" in updated.read(SKILL)
    assert updated.read(f"{FOLDER}/scripts/measure.sh").endswith("echo mine\n")
    assert updated.read(f"{FOLDER}/notes.md") == EDIT


def test_a_file_added_to_a_new_skill_stops_undo_but_a_cache_does_not(project):
    project.run("new", "ui/x", "-t", "minimal")
    project.write({project.skills / "ui/x" / path: "x" for path in (".env", "__pycache__/a.pyc", ".DS_Store")})

    assert project.json("undo", code=1)["error"]["message"].startswith(".agent/skills/ui/x/.env changed")

    (project.skills / "ui/x/.env").unlink()
    project.run("undo")
    assert not project.skills.exists()


def test_a_folder_that_the_command_made_stays_if_it_has_been_used_since(project):
    project.run("new", "ui/x", "-t", "minimal")
    project.add("ui/mine")

    project.run("undo")

    assert project.ids() == ["ui/mine"]


def test_a_skill_written_where_one_was_removed_is_not_overwritten(updated):
    updated.run("remove", "resize")
    updated.add(FOLDER, {"notes.md": "Mine"}, body=EDIT)

    message = updated.json("undo", code=1)["error"]["message"]

    assert (SKILL in message, f"{FOLDER}/notes.md" in message) == (True, True)


def test_a_file_that_was_edited_after_a_move_goes_back_with_its_edit(project):
    project.add("a", {"notes.md": "Notes.\n"})
    project.run("mv", "a", "ui/b")
    project.append("ui/b/notes.md", EDIT)

    assert "ui/b/notes.md" in project.run("undo", code=1).stderr
    project.run("undo", "--force")

    assert (project.ids(), project.read("a/notes.md")) == (["a"], "Notes.\n" + EDIT)


def test_what_git_has_already_put_back_is_no_obstacle(project, upstream):
    project.run("install", upstream.root)
    project.commit()
    before = look(project)
    project.run("mv", "resize", "layout/fit")
    git(project.root, "checkout", "--", ".")
    git(project.root, "clean", "-fdq")

    project.run("undo")

    assert look(project) == before


def test_after_a_branch_switch_undo_does_not_claim_what_git_took_back(project, upstream):
    project.run("install", upstream.root)
    project.commit()
    upstream.replace(SKILL, "600dp", "840dp")
    project.run("update")
    project.commit()
    git(project.root, "checkout", "-q", "HEAD~")

    assert "already as they had been" in project.run("undo", "--dry-run").stderr
    report = project.json("undo")

    assert (report["skills"], report["files"], list_commands(project)) == ([], [], ["install"])


def test_the_history_stays_out_of_git_and_stores_no_file_that_was_left_alone_or_only_moved(project, upstream):
    upstream.write({upstream.skills / FOLDER / "assets/big.bin": random.Random(0).randbytes(1_000_000)})
    project.run("install", upstream.root)
    upstream.replace(SKILL, "600dp", "840dp")

    for arguments in (["update"], ["mv", "resize", "other/"], ["mv", "resize", "fit"]):
        project.run(*arguments)

    assert measure_history(project) < 50_000
    assert "history" not in git(project.root, "status", "--porcelain", "--untracked-files=all")


def test_the_history_keeps_only_the_newest_commands(project, monkeypatch):
    monkeypatch.setattr(history, "MOST_ENTRIES", 3)
    project.add("s0")
    for number in range(5):
        project.run("mv", f"s{number}", f"s{number + 1}")

    while project.run("undo", code=None).code == 0:
        pass

    assert project.ids() == ["s2"]


def test_a_large_entry_pushes_out_older_ones_but_stays_itself_and_so_do_backups(updated, monkeypatch):
    monkeypatch.setattr(history, "MOST_BYTES", 100_000)
    updated.write({".skillkit/local/backups/20260101-000000-abcd/notes.md": "From an earlier release."})
    updated.add("big", {"assets/big.bin": bytes(200_000)})

    updated.run("remove", "big", "--force")
    assert list_commands(updated) == ["remove"]
    updated.run("remove", "resize")

    assert measure_history(updated) < 100_000
    assert ("From an earlier release." in updated.backed_up(), "name: big" in updated.backed_up()) == (True, True)


def test_a_command_that_changes_nothing_is_not_in_the_history(updated):
    (updated.root / ".skillkit/local/installed.json").unlink()

    for arguments in (["update"], ["install"], ["remove", "resize", "--dry-run"], ["pack"], ["export", "../out"]):
        updated.run(*arguments, code=None)

    assert list_commands(updated) == ["update", "install"]
    assert not (updated.root / "../out/.skillkit").exists()
    updated.run("undo")


def test_only_a_command_that_removes_or_overwrites_mentions_undo(project, upstream):
    upstream.add("other")
    project.add("own", metadata="build: 1.10")

    assert MENTION not in project.run("install", upstream.root, "-s", "resize").text
    assert MENTION not in project.run("install", upstream.root, "-s", "other").text
    assert MENTION not in project.run("remove", "other", "--dry-run").text
    assert f"undo` {MENTION}" in project.run("remove", "other").stderr
    assert f"undo` {MENTION}" in project.run("check", "--fix").stderr


def test_a_repair_in_a_nested_project_is_undone_there(project):
    project.write({"pay/skillkit.yaml": "", "pay/.agent/skills/x/SKILL.md": skill_md("x", metadata="build: 1.10")})
    before = project.snapshot()

    assert f"-C {project.root.as_posix()}/pay undo" in project.run("check", "--fix").stderr.replace("'", "")
    project.run("-C", project.root / "pay", "undo")

    assert project.snapshot() == before


def test_the_users_own_skills_have_a_history_of_their_own(project, upstream, home, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    (tmp_path / "claude").mkdir()
    project.run("-g", "install", upstream.root, "-a", "claude-code")
    assert (tmp_path / "claude/skills/resize/SKILL.md").exists()

    project.run("undo", code=1)
    project.run("-g", "undo")

    assert (os.listdir(home), os.listdir(tmp_path / "claude")) == ([".gitconfig"], [])


def test_a_change_made_through_the_python_api_can_be_undone(project, upstream):
    skillkit.install_skills(str(upstream.root), project=project.root)

    assert "Python API" in project.run("undo").stdout
    assert project.ids() == []


def test_undoing_resolve_brings_the_conflict_back_and_older_commands_can_still_be_listed(project, upstream):
    for name in ("a", "b"):
        upstream.add(name)
    project.commit()
    for name in ("a", "b"):
        git(project.root, "switch", "-qc", name, "main")
        project.run("install", upstream.root, "-s", name)
        project.commit()
    subprocess.run(["git", "merge", "a"], cwd=project.root, capture_output=True, check=False)
    before = look(project)

    project.run("resolve")
    project.run("undo")

    assert (look(project), list_commands(project)) == (before, ["install", "install"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: shutil.rmtree(entry / "files"),
        lambda entry: (entry / "entry.json").write_text("{"),
        lambda entry: (entry / "entry.json").write_text((entry / "entry.json").read_text().replace("/SKILL", "/../x")),
    ],
    ids=["content", "list", "path"],
)
def test_a_damaged_entry_changes_nothing_and_the_hint_says_how_to_go_on(updated, damage):
    entry = max((updated.root / history.HISTORY_FOLDER).iterdir())
    damage(entry)
    before = look(updated)

    error = updated.json("undo", "--force", code=1)["error"]

    assert (error["code"], entry.name in error["hint"], look(updated)) == ("damaged-file", True, before)


def test_a_history_that_somebody_committed_is_never_followed(updated, upstream):
    git(updated.root, "add", "--force", ".skillkit")
    updated.commit()
    clone = updated.clone("clone")
    before = look(clone)

    for command in (["undo", "--force"], ["undo", "--list"], ["remove", "resize"]):
        error = clone.json(*command, code=1)["error"]
        assert (history.HISTORY_FOLDER in error["message"], look(clone)) == (True, before)

    git(clone.root, *error["hint"].split("`")[1].split()[1:])
    clone.run("remove", "resize")
    assert list_commands(clone) == ["remove"]


@pytest.mark.needs_symlinks
def test_a_symlink_in_place_of_the_history_is_not_followed(project, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MOST_ENTRIES", 1)
    (tmp_path / "photos/2024-01").mkdir(parents=True)
    project.write({".skillkit/local/.gitignore": "*\n"})
    (project.root / history.HISTORY_FOLDER).symlink_to(tmp_path / "photos")

    assert "is a symlink" in project.run("new", "resize", "-y", code=1).stderr

    assert os.listdir(tmp_path / "photos") == ["2024-01"]


def test_an_entry_of_a_newer_format_is_left_alone(updated):
    path = max((updated.root / history.HISTORY_FOLDER).iterdir()) / "entry.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))

    assert updated.json("undo", code=1)["error"]["code"] == "newer-format"


def test_a_history_of_version_1_opens(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "samples/v1/history.zip", tmp_path / "sample")
    project = Project(tmp_path / "sample")
    assert list_commands(project) == ["mv", "update", "install"]

    project.run("undo")
    project.run("undo")

    assert (project.states(), "600dp" in project.read("resize/SKILL.md")) == ({"resize": "clean"}, True)


def adopting(project, upstream):
    shutil.copytree(upstream.skills / FOLDER, project.root / ".claude/skills/resize")
    return ["adopt", "resize", "--from", upstream.root]


@pytest.mark.parametrize(
    "story", [syncing, pytest.param(rolling_out, marks=pytest.mark.needs_git), taking_edits, adopting]
)
def test_the_commands_that_need_more_preparation_are_undone_too(project, upstream, story):
    arguments = story(project, upstream)
    before = look(project)
    project.run(*arguments)
    assert look(project) != before

    project.run("undo")

    assert look(project) == before


class RandomUser:
    """Runs random commands, and edits files in between, in a project that installs from a changing source."""

    def __init__(self, project, upstream, seed):
        self.project, self.upstream, self.random = project, upstream, random.Random(seed)
        for name in ("a", "b"):
            upstream.add(f"ui/{name}", {"scripts/run.sh": SCRIPT})
        project.add("own", {"notes.md": "Notes.\n", ".env": "A=1"}, metadata="build: 1.10")
        project.write({"AGENTS.md": "# Rules\n\n## Deploying\n\nDeploy on Tuesdays.\n\n## Other\n\nBe kind.\n"})
        project.commit("v1.0.0")

    def choose_command(self):
        pick, source = self.random.choice, self.upstream.root
        skill, new_id = pick(self.project.ids() or ["a"]), pick(["x", "ui/x", "deep/er/y", "z"])
        agent = pick(["claude-code", "gemini"])
        return pick(
            [
                ["install", source, "-s", pick(["a", "b", "resize"]), *pick([[], ["--save"], ["--force"]])],
                ["install", source, "--all", "-a", agent],
                ["update", "--conflict", pick(["markers", "theirs"])],
                ["update"],
                ["sync"],
                ["remove", skill, "--force"],
                ["mv", skill, pick([new_id, "other/"])],
                ["new", new_id, "-t", "minimal"],
                ["new", "deploying", "--from", "AGENTS.md", "--move", "-d", "Use when deploying."],
                ["split", skill, "--section", pick(["Gotchas", "Steps"])],
                ["check", "--fix"],
                ["link", "-a", agent, *pick([[], ["--copy"]])],
                ["accept", skill],
                ["init", *pick([[], ["--ci", "github"]])],
                ["release"],
                ["export", "out/plugin", "--name", "team"],
                ["test", "--init", skill],
                ["template", "new", "standards"],
            ]
        )

    def change_upstream(self):
        folder = self.upstream.skills / self.random.choice(["ui/a", "ui/b", FOLDER])
        name = self.random.choice(["SKILL.md", "references/more.md", "scripts/run.sh"])
        (folder / name).parent.mkdir(exist_ok=True)
        with open(folder / name, "a", newline="") as stream:
            stream.write(f"\n# Upstream's line {self.random.random()}\n")

    def edit_a_skill(self):
        """Make an edit, and return a function that takes it back."""
        path = self.project.skills / self.random.choice(self.project.ids() or ["none"]) / "SKILL.md"
        if not path.exists():
            return lambda: None
        old = path.read_bytes()
        path.write_bytes(old + f"\nMy line {self.random.random()}\n".encode())
        return lambda: path.write_bytes(old)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_random_commands_and_as_many_undos_give_back_the_first_bytes(project, upstream, seed):
    user, first, done, way_back = RandomUser(project, upstream, seed), look(project), Counter(), []
    while done.total() < 25:
        user.change_upstream()
        if user.random.random() < 0.2:
            way_back.append(user.edit_a_skill())
        before, arguments = look(project), user.choose_command()
        project.run(*arguments, code=None)
        if look(project) != before:
            done[arguments[0]] += 1
            way_back.append((arguments, before))

    for step in reversed(way_back):
        if callable(step):
            step()
        else:
            project.run("undo")
            assert look(project) == step[1], f"after undoing {step[0]}"

    assert (look(project), list_commands(project)) == (first, [])
    assert len(done) >= 8, "too few kinds of command changed anything for this to prove much"
