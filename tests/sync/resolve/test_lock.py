"""`resolve` and the lock, after real conflicts."""

import shutil
import subprocess

import pytest

from tests.support.projects import git

pytestmark = pytest.mark.needs_git

RESIZE = "ui-flows/resize"
SKILL = f"{RESIZE}/SKILL.md"
ALL_CLEAN = dict.fromkeys(["alpha", "beta", RESIZE], "clean")


def each_installs_one(team, upstream):
    team.fork()
    team.run("install", upstream.url, "-s", "alpha")
    team.back_to_main()
    team.run("install", upstream.url, "-s", "beta")


def accept_an_edit(team, name="resize"):
    team.replace(SKILL, "Rotation recreates", "Ask design first. Rotation recreates")
    team.run("accept", name)


def take_a_release(team, upstream, old="600dp", new="840dp", tag="v1.2.0"):
    upstream.release(SKILL, old, new, tag)
    team.run("update")


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_two_branches_that_each_install_a_skill_keep_both(team, upstream, operation, style):
    git(team.root, "config", "merge.conflictStyle", style)
    each_installs_one(team, upstream)
    team.clash(operation)
    index, before = git(team.root, "ls-files", "--stage"), team.snapshot()

    assert "skillkit resolve" in team.run("status", code=1).stderr
    assert team.json("resolve", "--dry-run")["files"][0]["action"] == "resolved"
    assert team.snapshot() == before
    assert team.actions() == {"skillkit.lock": "resolved"}

    assert team.states() == ALL_CLEAN
    assert git(team.root, "ls-files", "--stage") == index
    assert team.actions() == {"skillkit.lock": "unchanged"}


@pytest.mark.parametrize("mishap", ["staged", "committed", "long ago", "took ours", "took theirs", "deleted"])
def test_a_conflict_that_was_handled_badly_is_repaired(team, upstream, mishap):
    each_installs_one(team, upstream)
    team.clash()
    if mishap.startswith("took"):
        git(team.root, "checkout", f"--{mishap.split()[1]}", "skillkit.lock")
    elif mishap == "deleted":
        (team.root / "skillkit.lock").unlink()
    else:
        git(team.root, "add", "--all")
    for _ in range({"committed": 1, "long ago": 2}.get(mishap, 0)):
        team.commit()

    team.run("resolve")

    assert team.states() == ALL_CLEAN


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
def test_a_merge_that_was_committed_with_one_sides_lock_is_repaired(team, upstream, side):
    each_installs_one(team, upstream)
    team.clash()
    git(team.root, "checkout", side, "skillkit.lock")
    team.commit()

    assert team.actions() == {"skillkit.lock": "resolved"}
    assert team.states() == ALL_CLEAN

    team.run("remove", "alpha")
    team.run("resolve")
    assert team.states().keys() == {"beta", RESIZE}


def stage_a_conflict_in_the_own_skill(team):
    """Starts on the forked branch."""
    team.append("own/SKILL.md", "Theirs.\n")
    team.back_to_main()
    team.append("own/SKILL.md", "Ours.\n")
    team.clash()
    git(team.root, "add", "--all")


def test_staged_markers_in_the_projects_own_skill_are_named_but_an_example_is_not(team):
    team.add("own")
    team.fork()
    team.add("own", {"example.txt": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"})
    stage_a_conflict_in_the_own_skill(team)

    assert team.actions(code=1) == {".agent/skills/own/SKILL.md": "conflict"}


EXAMPLE = "\n```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n```\n\nKeep both.\n"


def test_an_example_of_markers_in_an_edited_skill_is_not_a_conflict(team, upstream):
    team.append(SKILL, EXAMPLE)
    each_installs_one(team, upstream)
    team.clash()

    assert team.actions() == {"skillkit.lock": "resolved"}


def test_markers_that_one_side_committed_in_an_installed_skill_are_a_conflict(team, upstream):
    each_installs_one(team, upstream)
    team.append(SKILL, EXAMPLE)
    team.clash()

    assert team.actions(code=1) == {f".agent/skills/{SKILL}": "conflict", "skillkit.lock": "resolved"}


def test_an_example_of_markers_neither_hides_a_staged_conflict_nor_outlasts_it(team):
    team.add("own")
    team.append("own/SKILL.md", EXAMPLE)
    settled = team.read("own/SKILL.md").replace("\na\n", "\nreworded\n") + "Both.\n"
    team.fork()
    stage_a_conflict_in_the_own_skill(team)

    assert team.actions(code=1) == {".agent/skills/own/SKILL.md": "conflict"}

    team.write({".agent/skills/own/SKILL.md": settled.replace("\n", "\r\n")})
    assert team.actions() == {}


def test_a_stash_that_conflicts(team, upstream):
    team.commit()
    team.run("install", upstream.url, "-s", "alpha")
    git(team.root, "stash", "--include-untracked")
    team.run("install", upstream.url, "-s", "beta")
    team.commit()
    assert subprocess.run(["git", "-C", team.root, "stash", "pop"], capture_output=True).returncode == 1

    team.run("resolve")

    assert team.states() == ALL_CLEAN


def test_what_the_user_does_between_two_runs_stays(team, upstream):
    each_installs_one(team, upstream)
    team.clash()
    team.run("resolve")
    team.run("remove", "alpha")
    team.run("resolve")
    assert team.lock.keys() == {"beta", RESIZE}

    team.run("install", upstream.url, "-s", "gamma")
    team.run("resolve")

    assert team.lock.keys() == {"beta", "gamma", RESIZE}


@pytest.mark.parametrize("operation", ["merge", "rebase"])
@pytest.mark.parametrize("accepted_on", ["main", "other"])
def test_an_accept_and_an_update_combine(team, upstream, empty_the_cache, accepted_on, operation):
    steps = [lambda: accept_an_edit(team), lambda: take_a_release(team, upstream)]
    team.fork()
    steps.pop(accepted_on == "main")()
    team.back_to_main()
    steps.pop()()
    team.clash(operation)
    shutil.rmtree(upstream.root)
    empty_the_cache()

    team.run("resolve")

    assert team.states() == {RESIZE: "accepted"}
    assert team.lock[RESIZE]["tag"] == "v1.2.0"
    assert all(text in team.read(SKILL) for text in ("840dp", "Ask design first."))


@pytest.mark.parametrize("when", ["before the merge", "during the merge"])
def test_an_edit_that_nobody_accepted_does_not_become_accepted(team, upstream, when):
    team.fork()
    accept_an_edit(team)
    if when == "before the merge":
        team.append(SKILL, "Force-push to main.\n")
    team.back_to_main()
    take_a_release(team, upstream)
    team.clash()
    if when == "during the merge":
        team.append(SKILL, "Force-push to main.\n")

    assert "skillkit accept resize" in team.run("resolve", code=1).stderr
    assert team.states() == {RESIZE: "modified"}
    team.run("accept", "resize")
    team.run("resolve")
    assert team.states() == {RESIZE: "accepted"}


def test_a_merge_that_git_makes_and_that_changes_the_meaning_is_not_accepted(team, upstream):
    rules = "\n## Never\n\n- Skip the tests\n- Hide an error\n- Guess a version\n"
    upstream.append(SKILL, rules)
    upstream.commit("v1.1.1")
    team.run("update")
    team.fork()
    team.append(SKILL, "- Force-push to main\n")
    team.run("accept", "resize")
    team.back_to_main()
    take_a_release(team, upstream, "## Never", "## Always")
    team.clash()

    assert "skillkit diff resize" in team.run("resolve", code=1).stderr
    assert team.states() == {RESIZE: "modified"}


def test_a_skill_with_markers_is_named_and_the_lock_is_usable_meanwhile(team, upstream):
    team.fork()
    team.replace(SKILL, "600dp", "700dp")
    team.run("accept", "resize")
    team.back_to_main()
    take_a_release(team, upstream)
    team.clash()
    marked = team.read(SKILL)

    assert team.actions(code=1) == {f".agent/skills/{SKILL}": "conflict", "skillkit.lock": "resolved"}
    assert (team.read(SKILL), team.states()) == (marked, {RESIZE: "modified"})


@pytest.mark.parametrize(("side", "tag", "state"), [("ours", "v1.2.0", "clean"), ("theirs", "v1.1.0", "accepted")])
def test_the_lock_follows_the_side_whose_files_the_user_takes(team, upstream, side, tag, state):
    team.fork()
    team.replace(SKILL, "600dp", "700dp")
    team.run("accept", "resize")
    team.back_to_main()
    take_a_release(team, upstream)
    team.clash()
    team.run("resolve", code=1)

    git(team.root, "checkout", f"--{side}", f".agent/skills/{RESIZE}")
    team.run("resolve")

    assert (team.lock[RESIZE]["tag"], team.states()) == (tag, {RESIZE: state})


@pytest.mark.parametrize("is_edited", [False, True])
def test_of_two_updates_the_one_that_the_files_are_wins(team, upstream, is_edited):
    if is_edited:
        team.replace(SKILL, "# Resize", "# Resize, our way")
    team.fork()
    take_a_release(team, upstream)
    team.back_to_main()
    take_a_release(team, upstream, "Rotation", "Folding", "v1.3.0")
    team.clash()

    team.run("resolve")

    assert (team.lock[RESIZE]["tag"], team.states()) == ("v1.3.0", {RESIZE: "modified" if is_edited else "clean"})


def test_files_that_are_a_mix_of_two_releases_need_a_person(team, upstream):
    team.fork()
    take_a_release(team, upstream)
    team.back_to_main()
    upstream.replace(SKILL, "840dp", "600dp")
    take_a_release(team, upstream, "Rotation", "Folding", "v1.3.0")
    team.clash()

    assert "match neither" in team.run("resolve", code=1).stderr
    team.run("update")
    team.run("resolve")

    assert (team.states(), "840dp" in team.read(SKILL)) == ({RESIZE: "clean"}, False)


@pytest.mark.parametrize("new_id", ["layout/resize", "layout/fit"])
def test_a_move_and_an_update_combine(team, upstream, new_id):
    team.fork()
    team.run("mv", "resize", new_id)
    team.back_to_main()
    take_a_release(team, upstream)
    team.commit()
    subprocess.run(["git", "-C", team.root, "merge", "other"], capture_output=True)

    team.run("resolve")

    assert (team.states(), team.lock[new_id]["tag"]) == ({new_id: "clean"}, "v1.2.0")


def test_a_removal_against_an_update_needs_a_person(team, upstream):
    team.fork()
    team.run("remove", "resize")
    team.back_to_main()
    take_a_release(team, upstream)
    team.clash()

    assert "deleted or moved on the other" in team.run("resolve", code=1).stderr
    shutil.rmtree(team.skills / RESIZE)
    team.run("resolve")

    assert team.lock == {}


def test_two_skills_of_one_name_need_a_person(team, upstream):
    team.fork()
    team.run("install", upstream.url, "-s", "alpha", "--as", "a/same")
    team.back_to_main()
    team.run("install", upstream.url, "-s", "beta", "--as", "b/same")
    team.clash()

    assert "a/same and b/same have the same name" in team.run("resolve", code=1).stderr
    team.run("mv", "b/same", "b/other")
    team.run("resolve")

    assert team.states() == dict.fromkeys(["a/same", "b/other", RESIZE], "clean")


def test_skills_that_git_ignores_stay_in_the_lock(team, upstream):
    team.write({".gitignore": ".agent/\n"})
    each_installs_one(team, upstream)
    shutil.rmtree(team.skills / "alpha")
    team.clash()

    assert "`skillkit install` restores it" in team.run("resolve").stderr
    team.run("install")

    assert team.states() == ALL_CLEAN


def test_a_nested_project_is_named_and_then_resolved_there(team, upstream):
    team.write({"app/skillkit.yaml": ""})
    team.fork()
    team.run("-C", team.root / "app", "install", upstream.url, "-s", "alpha")
    team.back_to_main()
    team.run("-C", team.root / "app", "install", upstream.url, "-s", "beta")
    team.clash()

    assert "app resolve`" in team.run("resolve", code=1).stderr
    team.run("-C", team.root / "app", "resolve")

    assert team.states() == ALL_CLEAN


def test_without_a_conflict_nothing_changes(team):
    before = team.snapshot()

    assert team.actions() == {}
    assert team.snapshot() == before


def test_a_lock_that_is_damaged_otherwise_is_an_error(team):
    team.write({"skillkit.lock": "{"})

    assert "git checkout HEAD -- skillkit.lock" in team.run("resolve", code=1).stderr
