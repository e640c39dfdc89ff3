"""`fleet sync --pr`: one pull request per repository, and what it says."""

import json

import pytest

from tests.fleet.proposal import test_pull_requests as on_a_forge
from tests.support.projects import Project, git
from tests.support.skills import GITHUB_TOKEN, SCRIPT
from tests.support.terminal import Terminal

pytestmark = pytest.mark.needs_git

forge, pauses = on_a_forge.forge, on_a_forge.pauses

SKILL = "ui-flows/resize/SKILL.md"
TEMPLATE = "---\nname: {{ name }}\ndescription: Use when testing.\n---\n\n# Steps\n\nOne.\n\n# End\n\nDone.\n"


@pytest.fixture
def run(desk, forge, tmp_path):
    """Syncs projects by their URLs on the forge, and returns the rows."""

    def run(*projects, code=0):
        for each in projects:
            if not (forge.folder / f"acme/{each.root.name}.git").exists():
                forge.host(each, f"acme/{each.root.name}.git")
        urls = [f"{forge.url}/acme/{each.root.name}.git" for each in projects]
        return desk.json("fleet", "sync", *urls, "--pr", "--trust-folder", tmp_path, code=code)["projects"]

    return run


def section(pull, heading):
    [found] = [each for each in pull.body.split("\n### ") if each.startswith(heading)]
    return found


def test_each_repository_gets_one_which_later_runs_update(team, upstream, forge, run, pauses):
    teams = team("shop"), team("blog")
    upstream.release(SKILL, "600dp", "840dp")
    forge.refusals = [(429, {"Retry-After": "9"})]

    rows = run(*teams)
    assert [(row["action"], row["pull_request"]) for row in rows] == [
        ("opened", f"{forge.url}/acme/shop/pulls/1"),
        ("opened", f"{forge.url}/acme/blog/pulls/2"),
    ]
    assert pauses == [9]
    assert [row["action"] for row in run(*teams)] == ["unchanged"] * 2

    upstream.release(SKILL, 'version: "1.0"', 'version: "1.1"')
    assert [row["action"] for row in run(*teams)] == ["updated"] * 2
    assert [(pull.branch, pull.base, "`1.1`" in pull.body) for pull in forge.pulls] == [
        ("skillkit/sync", "main", True)
    ] * 2


def test_it_says_when_a_skill_goes_back_to_an_earlier_version(project, upstream, forge, run):
    upstream.release(SKILL, "600dp", "840dp", "v2.0.0")
    project.write({"skillkit.yaml": json.dumps({"skills": [{"source": upstream.url, "version": "^2"}]})})
    project.run("sync")
    project.write({"skillkit.yaml": json.dumps({"skills": [{"source": upstream.url, "version": "^1"}]})})
    project.commit()

    [row] = run(project)

    assert row["downgrade"]
    assert "**This is a downgrade.** `skillkit fleet sync` takes `ui-flows/resize` back" in forge.pulls[0].body


def test_a_commit_that_changes_no_skill_neither_updates_one_nor_brings_one_back(team, upstream, forge, run):
    upstream.add("unversioned", version=None)
    upstream.commit()
    teams = team("shop"), team("blog")
    upstream.release("unversioned/SKILL.md", "600dp", "840dp")
    run(*teams)
    forge.pulls[1].state = "closed"

    upstream.write({"README.md": "Our skills.\n"})
    upstream.commit()

    assert [row["action"] for row in run(*teams)] == ["unchanged", "declined"]


def test_it_says_what_changed_what_was_kept_and_what_conflicted(team, upstream, forge, run):
    upstream.add("testing/review")
    upstream.add("idle")
    upstream.commit()
    shop = team("shop")
    shop.append("ui-flows/resize/scripts/measure.sh", "echo ours\n")
    shop.replace("testing/review/SKILL.md", "600dp", "700dp")
    shop.commit()
    upstream.write({"skills/ui-flows/resize/references/sizes.md": "# Sizes\n"})
    upstream.replace("testing/review/SKILL.md", "600dp", "840dp")
    upstream.release(SKILL, "600dp", "840dp")

    run(shop, code=1)

    [pull] = forge.pulls
    merged, left_out = section(pull, "Merged: `ui-flows/resize`"), section(pull, "Left out: `testing/review`")
    assert "Edits kept in `scripts/measure.sh`" in merged
    assert "Modified `SKILL.md`" in merged
    assert "Added `references/sizes.md`" in merged
    assert all(text in left_out for text in ("`SKILL.md`", "700dp", "840dp"))
    assert "idle" not in pull.body


def test_a_secret_in_a_conflict_is_masked(team, upstream, forge, run):
    upstream.add("testing/review")
    upstream.commit()
    shop = team("shop")
    shop.replace(SKILL, "600dp", f"700dp {GITHUB_TOKEN}")
    shop.commit()
    upstream.replace("testing/review/SKILL.md", "600dp", "840dp")
    upstream.release(SKILL, "600dp", "840dp")

    run(shop, code=1)

    assert "700dp" in forge.pulls[0].body
    assert GITHUB_TOKEN not in forge.pulls[0].body


def test_only_new_scripts_and_grants_are_called_out(team, upstream, forge, run):
    upstream.add("testing/review", {"scripts/old.sh": SCRIPT}, front="allowed-tools: Read\n")
    upstream.commit()
    shop = team("shop")
    upstream.add("testing/review", {"scripts/new.sh": SCRIPT}, front="allowed-tools: Read Bash(git:*)\n")
    upstream.release(SKILL, "600dp", "840dp")

    run(shop)

    [pull] = forge.pulls
    new = [line for line in pull.body.splitlines() if "**New" in line]
    assert len(new) == 2
    assert all(line in section(pull, "Updated: `testing/review`") for line in new)
    assert all(text in "".join(new) for text in ("scripts/new.sh", "Bash(git:*)"))
    assert not any(text in pull.body for text in ("old.sh", "measure.sh", "`Read`"))


def test_a_templates_new_script_is_called_out_and_its_tasks_never_run(project, forge, run, tmp_path):
    standards = Project(tmp_path / "standards")
    standards.write({"policy.yaml": "{}\n", "templates/team/copier.yml": "name: {type: str}\n"})
    standards.write({"templates/team/SKILL.md.jinja": TEMPLATE})
    standards.commit("v1.0.0")
    project.run("init", "--standards", standards.url)
    project.run("new", "mine", "-t", "team", "-y")
    project.append("mine/SKILL.md", "Ask design first.\n")
    project.commit()
    standards.write({"templates/team/scripts/lint.sh": SCRIPT})
    standards.commit("v1.1.0")

    run(project)

    [pull] = forge.pulls
    assert all(text in section(pull, "Merged: `mine`") for text in ("**New script**", "scripts/lint.sh", "Edits kept"))
    assert "1.1.0" in section(pull, "Updated: `standards`")

    tasks = json.dumps([["git", "init", str(tmp_path / "ran")]])
    standards.write({"templates/team/copier.yml": f"name: {{type: str}}\n_tasks: {tasks}\n"})
    standards.commit("v1.2.0")
    run(project, code=1)
    assert "--trust" in section(pull, "Left out: `mine`")
    assert not (tmp_path / "ran").exists()


def test_a_skills_text_mentions_nobody_and_closes_nothing(team, upstream, forge, run):
    upstream.add("testing/review")
    upstream.commit()
    shop = team("shop")
    shop.replace(SKILL, "600dp", "700dp")
    shop.commit()
    upstream.write({"skills/testing/review/scripts/@everyone closes #1.sh": SCRIPT})
    upstream.release(SKILL, "600dp", "```\n/close\n@everyone fixes #2\n<!-- /skillkit -->")

    run(shop, code=1)

    [pull] = forge.pulls
    said = pull.body + git(forge.folder / "acme/shop.git", "log", "-1", "--format=%B", "skillkit/sync")
    assert "everyone" in said
    assert not any(text in said for text in ("@everyone", "#1", "#2", "\n/close"))
    assert said.count("<!-- /skillkit -->") == 1


def test_errors_read_the_same_on_every_run_and_name_no_temporary_folder(team, upstream, forge, run):
    shop = team("shop")
    shop.write({"skillkit.yaml": json.dumps({"skills": ["./vendor/gone", "../beside"]}), "web/skillkit.lock": "{"})
    shop.write({"api/skillkit.yaml": "standards: ./gone\n", "app/skillkit.yaml": f"skills: ['{upstream.url}']\n"})
    shop.write({"app/.agent": "A file is in the way.\n"})
    shop.commit()
    upstream.release(SKILL, "600dp", "840dp")

    first, second = run(shop, code=None), run(shop, code=None)

    assert [row["error"] for row in first] == [row["error"] for row in second]
    assert (first[0]["action"], second[0]["action"]) == ("opened", "unchanged")
    assert all(row["error"] for row in first)
    assert ".skillkit-" not in forge.pulls[0].body


def test_a_rollback_fails_until_the_releases_pull_request_is_closed(upstream, forge, desk, tmp_path):
    upstream.write({"policy.yaml": "skills: [$standards]\n"})
    upstream.commit("v1.1.0")
    upstream.release(SKILL, "600dp", "840dp", "v2.0.0")
    shop = Project(tmp_path / "shop")
    shop.run("init", "--standards", upstream.url, "--version", "^1")
    shop.run("sync")
    shop.commit()
    command = ("fleet", "sync", forge.host(shop, "acme/shop.git"), "--pr", "--trust-folder", tmp_path, "--version")
    [opened] = desk.json(*command, "^2")["projects"]

    [row] = desk.json(*command, "^1", code=1)["projects"]
    assert row["error"]["message"].startswith(
        f"{opened['pull_request']}, from an earlier run, still proposes the standards"
    )

    forge.pulls[0].state = "closed"
    [row] = desk.json(*command, "^1")["projects"]
    assert (row["action"], row["warnings"]) == ("unchanged", [])


def test_one_that_has_nothing_left_to_propose_is_pointed_out(team, upstream, forge, run):
    shop = team("shop")
    upstream.release(SKILL, "600dp", "840dp")
    [opened] = run(shop)
    shop.run("update")
    shop.commit()
    git(shop.root, "push", "--quiet", f"{forge.url}/acme/shop.git", "main")

    [row] = run(shop)

    assert row["warnings"] == [f"{opened['pull_request']} is still open, though there is now nothing to propose"]


@pytest.mark.parametrize("clone", ["--depth=1", "--filter=blob:none"])
def test_a_scheduled_job_in_a_fresh_partial_checkout_opens_one_and_no_second(team, upstream, forge, tmp_path, clone):
    source = forge.host(upstream, "acme/skills.git")
    shop = team("shop", source)
    shop.commit()
    url = forge.host(shop, "acme/shop.git")
    upstream.release(SKILL, "600dp", "840dp")
    git(upstream.root, "push", "--quiet", source, "main")

    for week, action in enumerate(["opened", "unchanged"]):
        git(tmp_path, "clone", "--quiet", clone, url, f"week-{week}")
        [row] = Project(tmp_path / f"week-{week}").json("fleet", "sync", ".", "--pr")["projects"]
        assert (row["action"], len(forge.pulls)) == (action, 1)
        shop.commit()
        git(shop.root, "push", "--quiet", url, "main")


@pytest.mark.needs_pty
def test_a_row_never_starts_where_the_progress_bar_ends(team, upstream, forge, run, desk):
    shop = team("shop")
    upstream.release(SKILL, "600dp", "840dp")
    run(shop)
    forge.refusals = [(429, {"Retry-After": "2"})]  # A bar appears only when a command is slow.

    arguments = (f"{forge.url}/acme/shop.git", "--pr", "--trust-folder", upstream.root)
    terminal = Terminal(desk, "fleet", "sync", *arguments, NO_COLOR="1")

    assert terminal.finish() == 0
    assert ("0 of 1" in terminal.screen, "unchanged" in terminal.screen) == (True, True)
    assert "0 of 1unchanged" not in terminal.screen
