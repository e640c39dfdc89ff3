"""`fleet sync`: what it commits, where, and what it leaves alone."""

import json
import shutil

import pytest

from tests.support.projects import Project, git
from tests.support.skills import SCRIPT, snapshot
from tests.support.windows import refuse_symlinks_in, without_exec_bits

pytestmark = pytest.mark.needs_git

BRANCH = "skillkit/sync"
SKILL = "ui-flows/resize/SKILL.md"
INSTALLED = f".agent/skills/{SKILL}"
EDIT = "\nAsk design first.\n"


def sync(desk, *arguments, code=0):
    return desk.json("fleet", "sync", *arguments, code=code)["projects"]


def actions(rows):
    return {row["location"]: row["action"] for row in rows}


def skill_actions(row):
    return {skill["id"]: skill["action"] for skill in row["skills"]}


def tip(folder, branch=BRANCH):
    return git(folder, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")


def on_branch(folder, path=INSTALLED, branch=BRANCH):
    return git(folder, "show", f"{branch}:{path}")


def changed(folder):
    return git(folder, "diff", "--name-only", f"main...{BRANCH}").splitlines()


@pytest.fixture
def behind(team, upstream):
    shop = team("shop")
    upstream.release(SKILL, "600dp", "840dp")
    return shop


@pytest.fixture
def hosted(behind, forge):
    """The checkout's remote, as a URL and as a folder."""
    url, folder = forge.host(behind, "shop.git"), forge.folder / "shop.git"
    git(folder, "config", "http.receivePack", "true")
    git(behind.root, "remote", "add", "origin", url)
    return url, folder


@pytest.mark.needs_symlinks
def test_the_commit_is_what_sync_would_make_in_a_checkout(project, upstream, desk):
    upstream.add("testing/review", {"scripts/run": SCRIPT})
    upstream.add("retired")
    upstream.commit()
    project.write({"skillkit.yaml": json.dumps({"skills": [upstream.url]}), "src/main.py": "print()\n"})
    project.run("sync")
    project.append(SKILL, EDIT)
    project.write({"skillkit.yaml": json.dumps({"skills": [upstream.url], "agents": ["claude-code"]})})
    project.commit()
    shutil.rmtree(upstream.skills / "retired")
    upstream.add("fresh", {"scripts/go.sh": SCRIPT})
    upstream.release(SKILL, "600dp", "840dp")

    [row] = sync(desk, "project")

    expected = {"ui-flows/resize": "merged", "testing/review": "unchanged", "fresh": "installed", "retired": "removed"}
    assert (row["action"], row["error"], skill_actions(row)) == ("committed", None, expected)
    proposed = project.clone("proposed", "--branch", BRANCH)
    project.run("sync")
    assert proposed.snapshot() == project.snapshot()


def test_the_commit_message_of_a_rollback_says_what_is_a_downgrade(project, upstream, desk):
    upstream.write({"policy.yaml": "skills:\n  - source: $standards\n"})
    upstream.commit("v1.1.0")
    upstream.add("fresh")
    upstream.release(SKILL, "600dp", "840dp", "v1.2.0")
    project.run("init", "--standards", upstream.url, "--version", "^1")
    project.run("sync")
    project.commit()

    sync(desk, "project", "--version", "1.1.0")

    lines = git(project.root, "log", "-1", "--format=%b", BRANCH).splitlines()
    assert {line for line in lines if line.startswith("- ")} == {
        "- updated: standards (v1.1.0), a downgrade",
        "- updated: ui-flows/resize (v1.1.0), a downgrade",
        "- removed: fresh",
    }


def test_no_working_tree_index_or_default_branch_changes(behind, desk):
    git(behind.root, "switch", "--quiet", "--create", "feature")
    behind.write({"feature.txt": "Half done.\n"})
    behind.commit()
    behind.append(SKILL, "Staged.\n")
    git(behind.root, "add", "--all")
    behind.append(SKILL, "Not staged.\n")
    untouched = (".git/objects", f".git/refs/heads/{BRANCH}", f".git/logs/refs/heads/{BRANCH}")
    before = snapshot(behind.root, skip=untouched)

    assert actions(sync(desk, "clones")) == {"clones/shop": "committed"}

    assert snapshot(behind.root, skip=untouched) == before
    assert git(behind.root, "rev-parse", f"{BRANCH}^") == tip(behind.root, "main")
    assert changed(behind.root) == [INSTALLED, "skillkit.lock"]
    assert "Staged" not in on_branch(behind.root)
    assert git(behind.root, "fsck", "--no-dangling") == ""


def test_a_checked_out_sync_branch_is_left_alone(behind, desk):
    git(behind.root, "switch", "--quiet", "--create", BRANCH)

    [row] = sync(desk, "clones", code=1)

    assert "is checked out" in row["error"]["message"]
    assert tip(behind.root) == tip(behind.root, "main")


@pytest.mark.parametrize("place", ["checkout", "url"])
def test_nothing_leaves_the_machine_without_push(hosted, upstream, desk, place):
    url, remote = hosted
    arguments = ("clones" if place == "checkout" else url, "--trust-folder", upstream.root)
    main = tip(remote, "main")

    [committed] = sync(desk, *arguments)
    assert (committed["action"], committed["pushed"], tip(remote)) == ("committed", False, "")
    assert tip(committed["repository"]) == committed["commit"]

    [pushed] = sync(desk, *arguments, "--push")
    assert (pushed["action"], tip(remote), tip(remote, "main")) == ("pushed", committed["commit"], main)
    assert "840dp" in on_branch(remote)
    assert [row["action"] for row in sync(desk, *arguments, "--push")] == ["unchanged"]


def test_a_second_run_commits_only_what_is_new_and_in_place_of_the_first(behind, upstream, desk):
    [first] = sync(desk, "clones")
    behind.write({"README.md": "The default branch moves on.\n"})
    behind.commit()
    upstream.write({"README.md": "So does the source.\n"})
    upstream.commit()

    [second] = sync(desk, "clones")
    assert (second["action"], tip(behind.root)) == ("unchanged", first["commit"])

    upstream.release(SKILL, "a phone", "a tablet")
    assert actions(sync(desk, "clones")) == {"clones/shop": "committed"}
    assert git(behind.root, "rev-parse", f"{BRANCH}^") == tip(behind.root, "main")

    git(behind.root, "merge", "--quiet", BRANCH)
    [last] = sync(desk, "clones")
    assert (last["action"], last["commit"]) == ("unchanged", None)


@pytest.mark.parametrize("how", [["--message", "Review"], ["--amend", "--no-edit"]], ids=["on-top", "amended"])
def test_someone_elses_commit_stays_on_the_branch(hosted, upstream, desk, tmp_path, how):
    url, remote = hosted
    arguments = ("clones", "--push", "--trust-folder", upstream.root)
    sync(desk, *arguments)
    git(tmp_path, "clone", "--quiet", "--branch", BRANCH, url, "reviewer")
    reviewer = Project(tmp_path / "reviewer")
    reviewer.append(SKILL, EDIT)
    git(reviewer.root, "commit", "--quiet", "--all", *how)
    git(reviewer.root, "push", "--quiet", "--force")
    theirs = tip(remote)

    sync(desk, *arguments)
    assert tip(remote) == theirs

    upstream.release(SKILL, "Measure the window", "Measure the screen")
    sync(desk, *arguments)
    assert git(remote, "rev-parse", f"{BRANCH}^") == theirs
    assert all(text in on_branch(remote) for text in ("840dp", "the screen", EDIT.strip()))


def test_a_push_takes_none_of_the_users_own_commits_along(behind, hosted, upstream, desk):
    behind.write({"private.txt": "Not ready.\n"})
    behind.commit()

    [row] = sync(desk, "clones", "--push", "--trust-folder", upstream.root)

    assert changed(hosted[1]) == [INSTALLED, "skillkit.lock"]
    assert "aren't pushed were left out" in row["warnings"][0]


def commit_on_branch(checkout, name="reviewed.txt"):
    git(checkout.root, "switch", "--quiet", BRANCH)
    checkout.write({name: "Yes.\n"})
    checkout.commit()
    git(checkout.root, "switch", "--quiet", "main")
    return tip(checkout.root)


def follow_hint(checkout, row):
    git(checkout.root, "fetch", "--quiet")
    git(checkout.root, *row["error"]["hint"].split("`")[-2].split()[1:])
    git(checkout.root, "switch", "--quiet", "main")


@pytest.fixture
def reviewer(hosted, upstream, desk, tmp_path):
    """A clone from which someone has pushed a commit on top of skillkit's."""
    sync(desk, hosted[0], "--push", "--trust-folder", upstream.root)
    git(tmp_path, "clone", "--quiet", hosted[0], "reviewer")
    reviewer = Project(tmp_path / "reviewer")
    commit_on_branch(reviewer)
    git(reviewer.root, "push", "--quiet", "origin", BRANCH)
    return reviewer


def test_a_commit_that_the_user_took_off_the_default_branch_is_not_pushed(behind, hosted, upstream, desk):
    behind.write({"private.txt": "Not ready.\n"})
    behind.commit()
    sync(desk, "clones")
    git(behind.root, "reset", "--quiet", "--hard", "HEAD^")

    sync(desk, "clones", "--push", "--trust-folder", upstream.root)

    assert git(hosted[1], "rev-parse", f"{BRANCH}^") == tip(hosted[1], "main")


def test_a_commit_on_the_branch_takes_no_unpushed_ones_of_the_default_branch_along(behind, hosted, upstream, desk):
    arguments = ("clones", "--push", "--trust-folder", upstream.root)
    behind.write({"private.txt": "Not ready.\n"})
    behind.commit()
    sync(desk, "clones")
    mine = commit_on_branch(behind)

    [row] = sync(desk, *arguments, code=1)

    assert (tip(hosted[1]), tip(behind.root)) == ("", mine)
    follow_hint(behind, row)
    sync(desk, *arguments)
    assert changed(hosted[1]) == [INSTALLED, "reviewed.txt", "skillkit.lock"]


@pytest.mark.parametrize("place", ["checkout", "url"])
@pytest.mark.parametrize("refspec", [f"+{BRANCH}^:{BRANCH}", f":{BRANCH}"], ids=["rewound", "deleted"])
def test_a_commit_that_was_taken_off_the_remote_is_not_pushed_back(hosted, reviewer, upstream, desk, place, refspec):
    arguments = ("clones" if place == "checkout" else hosted[0], "--trust-folder", upstream.root)
    upstream.release(SKILL, "Measure the window", "Measure the screen")
    sync(desk, *arguments)
    git(reviewer.root, "push", "--quiet", "origin", refspec)

    sync(desk, *arguments, "--push")

    assert changed(hosted[1]) == [INSTALLED, "skillkit.lock"]


@pytest.mark.parametrize("has_fetched_since", [False, True])
def test_a_dropped_commit_that_only_git_has_seen_is_not_pushed_back(
    hosted, reviewer, upstream, desk, tmp_path, has_fetched_since
):
    git(tmp_path, "clone", "--quiet", hosted[0], "user")
    git(tmp_path / "user", "branch", BRANCH, f"origin/{BRANCH}")
    git(reviewer.root, "push", "--quiet", "origin", f"+{BRANCH}^:{BRANCH}")
    if has_fetched_since:
        git(tmp_path / "user", "fetch", "--quiet")

    sync(desk, "user", "--push", "--trust-folder", upstream.root)

    assert changed(hosted[1]) == [INSTALLED, "skillkit.lock"]
    assert tip(tmp_path / "user", f"{BRANCH}-before-*") == tip(reviewer.root)


def test_the_users_commit_takes_no_dropped_one_along(behind, hosted, reviewer, upstream, desk):
    arguments = ("clones", "--trust-folder", upstream.root)
    sync(desk, *arguments)
    commit_on_branch(behind, "mine.txt")
    git(reviewer.root, "push", "--quiet", "origin", f"+{BRANCH}^:{BRANCH}")
    upstream.release(SKILL, "Measure the window", "Measure the screen")
    sync(desk, *arguments)

    [row] = sync(desk, *arguments, "--push", code=1)

    assert changed(hosted[1]) == [INSTALLED, "skillkit.lock"]
    follow_hint(behind, row)
    sync(desk, *arguments, "--push")
    assert changed(hosted[1]) == [INSTALLED, "mine.txt", "skillkit.lock"]


def test_a_rebased_branch_takes_nothing_along_that_the_default_branch_once_had(behind, hosted, upstream, desk):
    arguments = ("clones", "--push", "--trust-folder", upstream.root)
    sync(desk, "clones")
    behind.write({"private.txt": "Not ready.\n"})
    behind.commit()
    git(behind.root, "rebase", "--quiet", "main", BRANCH)
    git(behind.root, "switch", "--quiet", "main")
    git(behind.root, "reset", "--quiet", "--hard", "HEAD^")

    [row] = sync(desk, *arguments, code=1)

    assert tip(hosted[1]) == ""
    follow_hint(behind, row)
    sync(desk, *arguments)
    assert changed(hosted[1]) == [INSTALLED, "skillkit.lock"]


def test_an_earlier_commit_of_ours_that_was_merged_but_not_pushed_stays_behind(behind, hosted, upstream, desk):
    sync(desk, "clones")
    git(behind.root, "merge", "--quiet", BRANCH)
    upstream.release(SKILL, "Measure the window", "Measure the screen")
    sync(desk, "clones")

    sync(desk, "clones", "--push", "--trust-folder", upstream.root)

    assert git(hosted[1], "rev-parse", f"{BRANCH}^") == tip(hosted[1], "main")


@pytest.mark.parametrize("was_on_main", [False, True])
def test_a_commit_below_ours_stays_on_the_remote_unless_its_default_branch_dropped_it(
    behind, hosted, upstream, desk, was_on_main
):
    behind.write({"mine.txt": "Mine.\n"})
    behind.commit()
    if was_on_main:
        git(behind.root, "push", "--quiet", "origin", "main")
    sync(desk, "clones")
    git(behind.root, "push", "--quiet", "origin", BRANCH, "+main^:main")

    sync(desk, hosted[0], "--push", "--trust-folder", upstream.root)

    assert ("mine.txt" in changed(hosted[1])) is not was_on_main


@pytest.mark.parametrize(
    ("path", "code"), [(INSTALLED, 1), ("skillkit.yaml", 1), ("reviewed.txt", 0)], ids=["skill", "settings", "other"]
)
def test_a_shared_branch_is_not_called_up_to_date_when_the_default_branch_has_outrun_it(behind, desk, path, code):
    sync(desk, "clones")
    mine = commit_on_branch(behind)
    behind.write({path: behind.read(SKILL).replace("600dp", "700dp") if path == INSTALLED else "agents: [gemini]\n"})
    behind.commit()

    run = desk.run("fleet", "sync", "clones", code=code)

    assert (f"main has changed {path}" in run.text, tip(behind.root)) == (bool(code), mine)


def test_a_branch_that_went_on_after_a_squash_gets_no_commit_that_would_conflict(behind, upstream, desk):
    sync(desk, "clones")
    git(behind.root, "merge", "--quiet", "--squash", BRANCH)
    behind.commit()
    mine = commit_on_branch(behind)
    upstream.release(SKILL, "840dp", "900dp")

    [row] = sync(desk, "clones", code=1)

    assert (row["error"]["hint"].startswith("merge main into it"), tip(behind.root)) == (True, mine)
    git(behind.root, "switch", "--quiet", BRANCH)
    git(behind.root, "merge", "--quiet", "--no-edit", "main")
    git(behind.root, "switch", "--quiet", "main")
    sync(desk, "clones")
    git(behind.root, "merge", "--quiet", BRANCH)
    assert "900dp" in behind.read(SKILL)


@pytest.mark.parametrize("is_merged", [False, True])
def test_the_users_commit_outlives_the_remotes_branch_unless_it_was_merged(behind, hosted, upstream, desk, is_merged):
    arguments = ("clones", "--push", "--trust-folder", upstream.root)
    sync(desk, *arguments)
    mine = commit_on_branch(behind)
    sync(desk, *arguments)
    if is_merged:
        git(behind.root, "merge", "--quiet", "--squash", BRANCH)
        behind.commit()
    git(behind.root, "push", "--quiet", "origin", "main", f":{BRANCH}")
    upstream.release(SKILL, "Measure the window", "Measure the screen")

    [row] = sync(desk, *arguments)

    holders = git(behind.root, "branch", "--format=%(refname:short)", "--contains", mine).split()
    assert holders == ([] if is_merged else [f"{BRANCH}-before-{mine[:7]}"])
    assert [each.split()[-3] for each in row["warnings"]] == holders


def test_a_commit_that_waits_on_a_shared_branch_is_pushed_only_if_this_run_would_make_it(
    hosted, reviewer, upstream, desk
):
    upstream.release(SKILL, "Measure the window", "Measure the screen")
    [first] = sync(desk, "clones")
    upstream.write({"README.md": "The source moves on.\n"})
    upstream.commit()
    [second] = sync(desk, "clones")
    assert (second["action"], second["commit"]) == ("unchanged", first["commit"])

    [untrusted] = sync(desk, "clones", "--push", code=1)

    assert "--trust-folder" in untrusted["error"]["hint"]
    assert tip(hosted[1]) == tip(reviewer.root)


def test_a_reworded_commit_is_someone_elses(behind, upstream, desk):
    sync(desk, "clones")
    git(behind.root, "switch", "--quiet", BRANCH)
    git(behind.root, "commit", "--quiet", "--amend", "-m", "SHOP-12 " + git(behind.root, "log", "-1", "--format=%B"))
    git(behind.root, "switch", "--quiet", "main")
    reworded = tip(behind.root)
    upstream.release(SKILL, "Measure the window", "Measure the screen")

    sync(desk, "clones")

    assert git(behind.root, "rev-parse", f"{BRANCH}^") == reworded


@pytest.mark.parametrize(
    "command",
    [("-c", "sequence.editor=echo break >>", "rebase", "--interactive", "main"), ("bisect", "start", "HEAD", "main")],
    ids=["rebase", "bisect"],
)
def test_a_branch_that_git_will_come_back_to_is_left_alone(behind, upstream, desk, tmp_path, command):
    sync(desk, "clones")
    mine = commit_on_branch(behind)
    git(behind.root, "worktree", "add", "--quiet", tmp_path / "aside", BRANCH)
    git(tmp_path / "aside", *command)
    upstream.release(SKILL, "Measure the window", "Measure the screen")

    [row] = sync(desk, "clones", code=1)

    assert "in the middle of" in row["error"]["message"]
    assert tip(behind.root) == mine


@pytest.mark.parametrize("where", ["checkout", "remote"])
def test_a_branch_in_the_way_of_the_name_is_pointed_out(behind, hosted, upstream, desk, where):
    git(behind.root if where == "checkout" else hosted[1], "branch", "skillkit", "main")

    [row] = sync(desk, "clones", "--push", "--dry-run", "--trust-folder", upstream.root, code=1)

    assert f"has a branch skillkit, so git can't make {BRANCH}" in row["error"]["message"]


def test_a_conflicting_skill_is_left_out_and_named_while_the_rest_go_ahead(team, upstream, desk):
    only = team("only")
    upstream.add("testing/review")
    upstream.commit()
    both = team("both")
    for each in (only, both):
        each.replace(SKILL, "600dp", "700dp")
        each.commit()
    upstream.replace("testing/review/SKILL.md", "600dp", "840dp")
    upstream.release(SKILL, "600dp", "840dp")

    run = desk.run("fleet", "sync", "clones", code=1)

    assert run.stdout.count("left out ui-flows/resize") == 2
    assert "--conflict" not in run.text
    assert changed(both.root) == [".agent/skills/testing/review/SKILL.md", "skillkit.lock"]
    assert (
        json.loads(on_branch(both.root, "skillkit.lock"))["skills"]["ui-flows/resize"] == both.lock["ui-flows/resize"]
    )
    [row] = sync(desk, "clones/only", code=1)
    assert (row["action"], row["error"]["code"], tip(only.root)) == ("conflict", "conflict", "")


def test_a_broken_repository_is_a_row_and_the_rest_go_ahead(behind, team, forge, desk):
    broken = team("broken")
    broken.write({"skillkit.lock": "{"})
    broken.commit()
    Project(desk.root / "clones/plain").commit()

    rows = sync(desk, f"{forge.url}/gone.git", "typo", "clones", code=3)

    assert actions(rows) == {
        f"{forge.url}/gone.git": "failed",
        "typo": "failed",
        "clones/broken": "failed",
        "clones/plain": "unchanged",
        "clones/shop": "committed",
    }
    assert [bool(row["error"]) for row in rows] == [True, True, True, False, False]


@pytest.mark.parametrize("is_pinned", [True, False], ids=["the skill can be restored", "only its link is dropped"])
def test_a_project_with_a_missing_skill_gets_no_commit_if_its_sync_fails(team, desk, is_pinned):
    shop = team("shop")
    shop.run("link", "-a", "claude-code")
    shop.write({"skillkit.yaml": (shop.root / "skillkit.yaml").read_text("utf-8") + "standards: ./standards\n"})
    shop.write({"standards/policy.yaml": "{}\n"})
    if is_pinned:
        shop.run("sync")
    for folder in (".claude", ".agent", "standards"):
        shutil.rmtree(shop.root / folder)
    shop.commit()

    assert actions(sync(desk, "clones", code=3)) == {"clones/shop": "failed"}
    assert not tip(shop.root)


def test_a_committed_undo_history_does_not_hide_why_a_sync_failed(team, desk):
    shop = team("shop")
    shop.write({"skillkit.yaml": "standards: ./gone\n"})
    git(shop.root, "add", "--force", ".skillkit/local")
    shop.commit()

    [row] = sync(desk, "clones", code=3)

    assert "./gone doesn't exist" in row["error"]["message"]


def test_a_monorepos_projects_share_one_commit(project, upstream, desk):
    for folder in ("", "apps/web/", "apps/broken/"):
        project.write({f"{folder}skillkit.yaml": "{}\n"})
        project.run("-C", project.root / folder, "install", upstream.url)
    project.write({"apps/broken/skillkit.lock": "{"})
    project.commit()
    upstream.release(SKILL, "600dp", "840dp")

    run = desk.run("fleet", "sync", "project", "--json", code=1)

    expected = {"project": "committed", "project/apps/web": "committed", "project/apps/broken": "failed"}
    assert actions(json.loads(run.stdout)["projects"]) == expected
    assert changed(project.root) == [INSTALLED, f"apps/web/{INSTALLED}", "apps/web/skillkit.lock", "skillkit.lock"]
    assert "-C" not in run.stderr
    message = git(project.root, "log", "-1", "--format=%b", BRANCH)
    assert message.startswith("- left out: the project in apps/broken, whose sync failed\n")


@pytest.mark.needs_symlinks
def test_a_link_that_is_left_out_is_named_rather_than_its_skill(behind, desk):
    behind.write({"skillkit.yaml": "agents: [claude-code]\n", ".claude/skills/resize/notes.md": "Ours.\n"})
    behind.commit()

    said = desk.run("fleet", "sync", behind.root, code=1).text

    assert "updated ui-flows/resize" in said
    assert "left out .claude/skills/resize" in said
    assert git(behind.root, "log", "-1", "--format=%b", BRANCH).startswith("- left out: .claude/skills/resize\n")


def test_the_hint_about_a_taken_name_says_where_to_follow_it(behind, desk):
    behind.write({"skillkit.yaml": "agents: [claude-code]\n", ".claude/skills/resize/notes.md": "Ours.\n"})
    behind.commit()

    assert "hint: in a checkout of that project, move that" in desk.run("fleet", "sync", behind.root, code=1).stderr


def test_the_hint_about_an_edited_copy_says_where_to_follow_it(behind, desk):
    behind.run("link", "--agent", "claude-code", "--copy")
    behind.write({".claude/skills/resize/notes.md": "Ours.\n"})
    behind.commit()

    assert "hint: in a checkout of that project, take the edit" in desk.run("fleet", "sync", behind.root, code=1).stderr


@pytest.mark.parametrize("current", ["", "apps/web/"])
def test_a_monorepos_project_that_the_commit_leaves_alone_is_unchanged(project, upstream, desk, current):
    for folder in ("", "apps/web/"):
        project.write({f"{folder}skillkit.yaml": "{}\n"})
        if folder != current:
            project.run("-C", project.root / folder, "install", upstream.url)
    project.commit()
    upstream.release(SKILL, "600dp", "840dp")

    rows = sync(desk, "project")

    expected = [("unchanged", False), ("committed", True)]
    assert [(row["action"], bool(row["commit"])) for row in rows] == (expected[::-1] if current else expected)


def test_another_base_gets_a_branch_of_its_own(behind, desk):
    git(behind.root, "branch", "release/1")
    git(behind.root, "tag", "v1")

    rows = sync(desk, "clones/shop", "clones/shop#release/1", "clones/shop#v1", code=1)

    assert [(row["branch"], row["base"]) for row in rows[:2]] == [
        (BRANCH, "main"),
        (f"{BRANCH}-release/1", "release/1"),
    ]
    assert "has no branch v1" in rows[2]["error"]["message"]


def test_a_base_that_was_never_pushed_is_not_called_missing(behind, hosted, desk):
    git(behind.root, "branch", "local")

    assert "is not on its remote" in sync(desk, "clones/shop#local", code=1)[0]["error"]["message"]


def test_when_sees_files_that_are_never_fetched(project, upstream, forge, desk):
    upstream.add("testing/review")
    upstream.commit()
    source = forge.host(upstream, "skills.git")
    wanted = {"resize": "**/build.gradle", "review": "**/*.rs"}
    declared = [{"source": source, "select": [name], "when": [pattern]} for name, pattern in wanted.items()]
    project.write({"skillkit.yaml": json.dumps({"skills": declared}), "app/build.gradle": "plugins {}\n"})
    project.commit()

    [row] = sync(desk, forge.host(project, "shop.git"))

    assert skill_actions(row) == {"ui-flows/resize": "installed"}
    unfetched = git(row["repository"], "rev-list", "--objects", "--missing=print", BRANCH)
    assert "?" + git(project.root, "rev-parse", "HEAD:app/build.gradle") in unfetched


def test_a_relative_source_is_still_right_in_the_commit(team, upstream, desk):
    shop = team("shop", "../../upstream")
    upstream.release(SKILL, "600dp", "840dp")

    sync(desk, "clones")

    assert [path.name for path in shop.root.parent.iterdir()] == ["shop"]
    git(shop.root, "merge", "--quiet", BRANCH)
    assert "840dp" in shop.read(SKILL)
    shop.run("sync", "--check")


def test_a_missing_skill_is_put_back_unless_git_ignores_it(team, upstream, desk):
    lost, ignoring = team("lost"), team("ignoring")
    ignoring.write({".gitignore": ".agent/skills/\n"})
    for each in (lost, ignoring):
        git(each.root, "rm", "--quiet", "-r", ".agent")
        each.commit()

    rows = sync(desk, "clones")
    assert actions(rows) == {"clones/ignoring": "unchanged", "clones/lost": "committed"}
    assert [skill_actions(row)["ui-flows/resize"] for row in rows] == ["unchanged", "restored"]

    upstream.release(SKILL, "600dp", "840dp")
    [row] = sync(desk, "clones/ignoring")
    assert (skill_actions(row), changed(ignoring.root)) == ({"ui-flows/resize": "updated"}, ["skillkit.lock"])
    assert row["skills"][0]["capabilities"] == []


@pytest.mark.needs_symlinks
def test_the_commit_is_the_same_without_symlinks_and_exec_bits(project, upstream, desk, monkeypatch):
    upstream.add("retired")
    upstream.commit()
    project.write({"skillkit.yaml": json.dumps({"skills": [upstream.url], "agents": ["claude-code"]})})
    project.run("sync")
    project.commit()
    shutil.rmtree(upstream.skills / "retired")
    upstream.add("fresh", {"scripts/tool": "echo no shebang\n"})
    (upstream.skills / "fresh/scripts/tool").chmod(0o755)
    upstream.release(SKILL, "600dp", "840dp")
    sync(desk, "project")
    expected = git(project.root, "ls-tree", "-r", BRANCH)
    git(project.root, "branch", "-D", BRANCH)

    refuse_symlinks_in("/", monkeypatch)
    with without_exec_bits(monkeypatch):
        sync(desk, "project")

    assert git(project.root, "ls-tree", "-r", BRANCH) == expected


def test_a_dry_run_predicts_the_run_and_writes_nothing(hosted, upstream, desk, tmp_path, empty_the_cache):
    empty_the_cache()
    before = snapshot(tmp_path, skip=())

    for place in ("clones", hosted[0]):
        [row] = sync(desk, place, "--push", "--trust-folder", upstream.root, "--dry-run")
        assert (row["action"], skill_actions(row)) == ("pushed", {"ui-flows/resize": "updated"})

    assert snapshot(tmp_path, skip=()) == before


def test_strict_leaves_out_a_skill_with_a_safety_error(behind, upstream, desk):
    upstream.write({"skills/ui-flows/resize/references/notes.md": "Measure.\U000e0041\U000e0042\U000e0043\n"})
    upstream.commit()

    [row] = sync(desk, "clones", "--strict", code=1)

    assert (row["action"], skill_actions(row), tip(behind.root)) == ("failed", {"ui-flows/resize": "refused"}, "")


def test_a_push_that_fails_is_never_called_unchanged(behind, desk):
    rows = [*sync(desk, "clones", "--push", code=1), *sync(desk, "clones", "--push", code=1)]

    assert [(row["action"], row["commit"]) for row in rows] == [
        (each, tip(behind.root)) for each in ("committed", "failed")
    ]


def test_a_rejected_push_gives_the_servers_reason_and_no_progress(hosted, upstream, desk):
    git(hosted[1], "config", "receive.hideRefs", "refs/heads/skillkit")

    [row] = sync(desk, "clones", "--push", "--trust-folder", upstream.root, code=3)

    assert row["error"]["message"] == (
        f"git can't push to {hosted[0]}: ! [remote rejected] {row['commit']} -> {BRANCH} (deny updating a hidden ref)"
    )


def test_shards_split_the_list(behind, team, upstream, desk):
    team("blog")

    assert [list(actions(sync(desk, "clones", "--shard", part))) for part in ("1/2", "2/2")] == [
        ["clones/blog"],
        ["clones/shop"],
    ]


def test_the_users_files_are_never_pushed_for_a_repository_that_names_them(hosted, desk):
    url, remote = hosted
    sync(desk, "clones")  # This commit has the files, and stays on the user's disk.

    for place in ("clones", url):
        [row] = sync(desk, place, "--push", code=1)
        assert (row["error"]["code"], tip(remote)) == ("untrusted-source", "")


@pytest.mark.needs_symlinks
@pytest.mark.parametrize("link", [".agent", ".claude", ".skillkit"])
def test_a_symlink_in_the_commit_leads_nothing_out_or_in(project, upstream, desk, tmp_path, link):
    outside = Project(tmp_path / "outside")
    outside.add("private", body="The merger is on Monday.\n")
    project.write({"skillkit.yaml": json.dumps({"skills": [upstream.url], "agents": ["claude-code"]})})
    (project.root / link).symlink_to(outside.root / ".agent")
    project.commit()
    before = outside.snapshot()

    run = desk.run("fleet", "sync", "project", code=1)

    assert outside.snapshot() == before
    assert "Monday" not in run.text + git(project.root, "log", "--all", "--patch")


@pytest.mark.needs_posix
def test_nothing_from_a_repository_runs(behind, hosted, upstream, desk, tmp_path):
    script = f"#!/bin/sh\necho $0 >> {tmp_path}/ran\ncat\n"
    hooks = ("pre-commit", "post-checkout", "pre-push", "reference-transaction", "post-index-change")
    behind.write({".gitattributes": "*.txt filter=x\n", "a.txt": "a\n"})
    behind.write({".agent/skills/notes.txt": "Not a skill.\n", **{f"hooks/{name}": script for name in hooks}})
    behind.commit()
    git(behind.root, "push", "--quiet", "origin", "main")
    git(behind.root, "config", "core.hooksPath", behind.root / "hooks")
    for key in ("core.fsmonitor", "filter.x.smudge", "filter.x.clean"):
        git(behind.root, "config", key, behind.root / "hooks/pre-commit")

    [row] = sync(desk, "clones", "--push", "--trust-folder", upstream.root)

    assert row["action"] == "pushed"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("command", ["status --check", "sync --push"])
def test_a_url_that_nobody_has_pushed_to_fails_nothing_unless_a_ref_is_asked_for(desk, tmp_path, command):
    git(tmp_path, "init", "--bare", "unused.git")
    url = (tmp_path / "unused.git").as_uri()

    [row] = desk.json("fleet", *command.split(), url)["projects"]
    assert (row["error"], row["skills"]) == (None, [])
    assert git(tmp_path / "unused.git", "for-each-ref") == ""

    [row] = desk.json("fleet", *command.split(), f"{url}#main", code=1)["projects"]
    assert row["error"]["code"] == "not-found"
