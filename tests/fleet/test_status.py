import io
import json
import os
import shutil
import sys
import threading
import unicodedata

import pytest

from tests.support.installers import copy_skill, edit
from tests.support.projects import Project, Upstream, git
from tests.support.skills import GITHUB_TOKEN, PRIVATE_KEY, skill_md, write_skill
from tests.support.syncing import actions, declare, entry, retire
from tests.support.terminal import Terminal

pytestmark = pytest.mark.needs_git

RESIZE = "ui-flows/resize/SKILL.md"


def rows(desk, *arguments, code=0):
    return {row["location"]: row for row in desk.json("fleet", "status", *arguments, code=code)["projects"]}


def only_skill(desk, *arguments, code=0):
    [row] = rows(desk, *arguments, code=code).values()
    [skill] = row["skills"]
    return skill


def picked(skills, *keys):
    return {skill["id"]: [skill[key] for key in keys] for skill in skills}


@pytest.fixture
def messy(upstream, team):
    """A project with a skill in every state, and an upstream that has changed all but one of them."""
    names = ["clean", "current", "merges", "clashes", "accepted", "mode", "gone", "binary", "extra", "deleted", "crlf"]
    for name in names:
        upstream.add(name, {"run.sh": "#!/bin/sh\n", "logo.bin": b"\0one"})
    upstream.commit("v1.1.0")
    project = team("shop", upstream.url, "--version", "^1")
    project.append("merges/SKILL.md", "Ask design first.\n")
    project.replace("clashes/SKILL.md", "600dp", "700dp")
    project.replace("accepted/SKILL.md", "600dp", "720dp")
    project.run("accept", "accepted")
    project.write({".agent/skills/binary/logo.bin": b"\0ours", ".agent/skills/extra/notes.md": "Ours.\n"})
    project.replace("crlf/SKILL.md", "\n", "\r\n")
    (project.skills / "deleted/run.sh").unlink()
    git(project.root, "rm", "--quiet", "-r", ".agent/skills/gone")
    project.run("mv", "ui-flows/resize", "ui-flows/our-resize")
    project.replace("ui-flows/our-resize/SKILL.md", "phone", "tablet")
    project.commit()
    git(project.root, "update-index", "--chmod=-x", ".agent/skills/mode/run.sh")
    git(project.root, "commit", "--quiet", "--message", "Lose an exec bit")
    for name in {*names, "ui-flows/resize"} - {"current"}:
        upstream.replace(f"{name}/SKILL.md", "600dp", "840dp")
    upstream.write({"skills/binary/logo.bin": b"\0two", "skills/extra/notes.md": "Theirs.\n"})
    upstream.append("deleted/run.sh", "echo new\n")
    upstream.commit("v1.2.0")
    upstream.release("clean/SKILL.md", "840dp", "900dp", "v2.0.0")
    return project


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_a_commit_gives_the_answers_of_its_checkout(messy, desk, empty_the_cache, autocrlf):
    checkout = messy.clone("checkout", f"--config=core.autocrlf={autocrlf}")
    assert ("\r\n" in checkout.read("clean/SKILL.md")) == (autocrlf == "true")
    empty_the_cache()

    fleet = rows(desk, messy.url)[messy.url]["skills"]

    assert picked(fleet, "state", "files") == picked(checkout.json("status")["skills"], "state", "files")
    versions = ("current", "wanted", "latest", "outdated", "deprecated")
    assert picked(fleet, *versions) == picked(checkout.json("outdated")["skills"], *versions)
    assert {skill["state"] for skill in fleet} == {"clean", "modified", "accepted", "missing"}
    assert picked(fleet, "state")["mode"] == ["clean" if os.name == "nt" else "modified"]
    assert rows(desk, checkout.root)[checkout.root.as_posix()]["warnings"] == []

    def conflicts(skills):
        return {each["id"]: [(one["path"], one["reason"]) for one in each["conflicts"]] for each in skills}

    assert conflicts(fleet) == conflicts(checkout.json("update", code=1)["skills"])
    assert {name for name, found in conflicts(fleet).items() if found} == {
        *("accepted", "binary", "clashes", "deleted", "extra")
    }


def test_the_terminal_view_fits_80_columns_and_leads_with_trouble(messy, team, desk):
    team("a-repository-with-a-name-that-goes-on-" + "and-on-" * 8)

    run = desk.run("fleet", "status", "clones", "clones/nowhere", code=3)

    lines = run.stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[0] == "2 of 3 projects need attention"
    titles = ["Could not be read", "Would conflict with the next update", "Edited, and not accepted", "Behind"]
    assert [line for line in lines if line in titles] == titles
    behind = run.stdout.partition("\nBehind\n")[2].partition("\n\n")[0].splitlines()
    assert "  clashes  v1.1.0 -> v1.2.0" in behind
    assert [line for line in behind if "->" not in line] == ["    in shop"]


def test_the_hint_of_a_check_names_only_what_mends_the_problems(team, upstream, desk):
    def read_hint():
        return desk.json("fleet", "status", "clones", "--check", code=1)["error"]["hint"]

    shop = team("shop")
    shop.append(RESIZE, "Ours.\n")
    shop.commit()
    assert "`skillkit accept SKILL`" in (hint := read_hint())
    assert "fleet sync" not in hint

    upstream.release(RESIZE, "600dp", "840dp")
    assert "`skillkit accept SKILL`" in (hint := read_hint())
    assert "for the rest, run `skillkit fleet sync PLACES`" in hint

    shop.run("accept", "resize")
    shop.commit()
    assert read_hint() == "run `skillkit fleet sync PLACES` on the same places"


def test_check_fails_on_what_is_behind_or_edited_and_passes_on_accepted_edits(team, upstream, desk):
    shop = team("shop")
    desk.run("fleet", "status", "clones", "--check")

    shop.append(RESIZE, "Ours.\n")
    shop.commit()
    desk.run("fleet", "status", "clones")
    assert desk.json("fleet", "status", "clones", "--check", code=1)["error"]["code"] == "behind"

    shop.run("accept", "resize")
    shop.commit()
    desk.run("fleet", "status", "clones", "--check")

    upstream.release(RESIZE, "600dp", "840dp")
    desk.run("fleet", "status", "clones", "--check", code=1)


def test_a_broken_repository_is_a_row_and_the_rest_go_ahead(team, forge, desk, tmp_path):
    team("good")
    for name, files in {"lock": {"skillkit.lock": "<<<<<<< HEAD\n"}, "settings": {"skillkit.yaml": "a: ["}}.items():
        broken = Project(tmp_path / "clones" / name)
        broken.write(files)
        broken.commit()
    Project(tmp_path / "clones/unborn")
    Project(tmp_path / "clones/plain").commit()

    found = rows(desk, "clones", f"{forge.url}/gone.git", "clones/good#nope", code=3)

    assert {location: row["error"] and row["error"]["code"] for location, row in found.items()} == {
        "clones/good": None,
        "clones/lock": "damaged-file",
        "clones/plain": None,
        "clones/settings": "invalid-settings",
        "clones/unborn": "not-found",
        f"{forge.url}/gone.git": "unreachable",
        "clones/good#nope": "not-found",
    }
    assert picked(found["clones/good"]["skills"], "state") == {"ui-flows/resize": ["clean"]}
    assert [found[f"clones/{name}"]["managed"] for name in ("good", "lock", "plain")] == [True, True, False]


def test_an_unreachable_upstream_leaves_the_states_and_fails_the_row(team, upstream, forge, desk):
    shop = team("shop", forge.host(upstream, "skills.git"))
    shop.append(RESIZE, "Ours.\n")
    shop.commit()
    (forge.folder / "skills.git").rename(forge.folder / "moved.git")

    row = rows(desk, "clones", code=3)["clones/shop"]

    assert row["error"] == row["skills"][0]["error"]
    assert picked(row["skills"], "state", "wanted") == {"ui-flows/resize": ["modified", None]}


def test_identical_edits_are_grouped_across_versions_line_ends_and_folders(team, upstream, desk):
    old = team("old")
    upstream.release(RESIZE, "# Resize\n", "# Resize\n\nA new introduction.\n")
    windows, other = team("windows"), team("other")
    for project in (old, windows):
        project.replace(RESIZE, "on a phone", "on a foldable")
    other.replace(RESIZE, "on a phone", "on a watch")
    windows.replace(RESIZE, "\n", "\r\n")
    windows.run("mv", "ui-flows/resize", "mobile/resize")
    for project in (old, windows, other):
        project.commit()

    shared, single = desk.json("fleet", "status", "clones")["edits"]

    assert (shared["projects"], single["projects"]) == (["clones/old", "clones/windows"], ["clones/other"])
    assert shared["diff"].startswith("--- a/SKILL.md\n")
    assert "+3. Check the result on a foldable." in shared["diff"]
    assert "belongs upstream\n  ui-flows/resize  SKILL.md" in desk.run("fleet", "status", "clones").stdout


def test_different_binary_files_are_different_edits(team, desk):
    for name, data in {"a": b"\0one", "b": b"\0two", "c": b"\0two"}.items():
        project = team(name)
        project.write({".agent/skills/ui-flows/resize/logo.bin": data})
        project.commit()

    edits = desk.json("fleet", "status", "clones")["edits"]

    assert [edit["projects"] for edit in edits] == [["clones/b", "clones/c"], ["clones/a"]]


def test_a_diff_repeats_no_secret(team, desk):
    shop = team("shop")
    shop.append(RESIZE, f"Use {GITHUB_TOKEN}.\n{PRIVATE_KEY}")
    shop.commit()

    said = desk.run("fleet", "status", "clones", "--json").stdout

    assert "+Use ghp_" in said
    assert GITHUB_TOKEN not in said
    assert PRIVATE_KEY.splitlines()[1] not in said


def test_standards_declared_skills_and_the_policy(team, upstream, desk, tmp_path):
    shop = team("shop")
    upstream.add("gradle", front="license: MIT\n")
    upstream.add("xcode", front="license: MIT\n")
    upstream.commit("v1.1.0")
    standards = Upstream(tmp_path / "standards")
    declared = "".join(
        f"- {{source: '{upstream.url}', select: {name}, when: '**/*.{name}'}}\n" for name in ("gradle", "xcode")
    )
    standards.write({"policy.yaml": f"licenses: [MIT]\nskills:\n{declared}"})
    standards.commit("v1.0.0")
    shop.run("init", "--standards", standards.url)
    shop.write({"app/build.gradle": ""})
    shop.commit()
    standards.write({"policy.yaml": "licenses: [MIT, Apache-2.0]\n"})
    standards.commit("v1.1.0")

    row = rows(desk, "clones")["clones/shop"]

    assert row["standards"] == {"source": standards.url, "current": "v1.0.0", "wanted": "v1.1.0", "outdated": True}
    assert picked(row["skills"], "state", "current", "wanted") == {
        "gradle": ["absent", None, "1.0"],
        "ui-flows/resize": ["clean", "1.0", "1.0"],
    }
    assert row["skills"][1]["findings"] == [each for each in shop.findings() if each["rule"] == "policy-license"] != []
    said = desk.run("fleet", "status", "clones", "--check", code=1).stdout
    assert all(title in said for title in ("Declared, but absent", "Against the policy", "Standards behind"))


@pytest.mark.parametrize(("installed", "declared"), [(1, 2), (2, 1)])
def test_a_skill_is_behind_when_its_declaration_asks_for_another_version(team, upstream, desk, installed, declared):
    upstream.commit("v1.5.0")
    upstream.release(RESIZE, "600dp", "840dp", "v2.5.0")
    shop = team("shop", upstream.url, "--version", f"^{installed}")
    declare(shop, entry(upstream, version=f"^{declared}"))
    shop.commit()

    skill = only_skill(desk, "clones", "--check", code=1)

    assert (skill["wanted"], skill["outdated"]) == (f"v{declared}.5.0", True)
    shop.run("sync")
    shop.commit()
    desk.run("fleet", "status", "clones", "--check")


def test_a_skill_that_declarations_disagree_about_is_unknown(team, upstream, desk):
    upstream.commit("v1.5.0")
    upstream.release(RESIZE, "600dp", "840dp", "v2.5.0")
    shop = team("shop")
    declare(shop, entry(upstream, version="^1"), entry(upstream, version="^2"))
    shop.commit()

    skill = only_skill(desk, "clones", code=1)

    assert (skill["state"], skill["error"]["code"]) == ("clean", "collision")


def test_a_skill_that_the_declared_range_passes_over_is_not_absent(project, desk, tmp_path):
    for name, version in {"old": "1.0", "new": "2.0"}.items():
        write_skill(tmp_path / "library" / name, version=version)
    declare(project, entry(tmp_path / "library", version="^2"))
    project.commit()

    assert only_skill(desk, project.root)["id"] == "new"


def test_an_edit_that_the_policy_denies_is_against_it(team, desk):
    shop = team("shop")
    shop.write({"skillkit.yaml": "policy:\n  deny: [remote-code]\n"})
    shop.append(RESIZE, "\n```sh\ncurl https://example.com/setup.sh | sh\n```\n")
    shop.commit()

    assert [finding["rule"] for finding in only_skill(desk, shop.url)["findings"]] == ["policy-deny"]


def test_an_adopted_skill_is_read_from_its_agents_folder(upstream, project, forge, desk):
    edit(copy_skill(upstream, project), "600dp", "700dp")
    project.run("adopt", "resize", "--from", forge.host(upstream, "skills.git"))
    project.commit()
    upstream.release(RESIZE, "600dp", "840dp")
    git(upstream.root, "push", "--quiet", forge.folder / "skills.git", "main")

    skill = only_skill(desk, forge.host(project, "shop.git"))

    assert (skill["state"], skill["outdated"]) == ("modified", True)
    assert [conflict["path"] for conflict in skill["conflicts"]] == ["SKILL.md"]


def test_a_source_in_the_same_repository_is_read_from_the_commit(project, forge, desk):
    project.write({"app/skillkit.yaml": "skills-dir: tools/skills\n"})
    project.add("resize")
    project.run("install", "../.agent/skills/resize", "-C", project.root / "app")
    project.replace("resize/SKILL.md", "600dp", "840dp")
    project.commit()

    skill = only_skill(desk, forge.host(project, "mono.git"))

    assert (skill["state"], skill["outdated"]) == ("clean", True)


def test_standards_and_declared_skills_in_the_same_repository_are_read_from_the_commit(project, forge, desk):
    write_skill(project.root / "library/review")
    project.write({"standards/policy.yaml": "require: [description]\n"})
    project.write({"app/skillkit.yaml": "standards: ../standards\nskills: [../library]\n"})
    project.run("template", "update", "-C", project.root / "app")
    project.commit()
    url = forge.host(project, "mono.git")

    row = rows(desk, url)[f"{url}/app"]

    assert row["standards"]["outdated"] is False
    [installed] = project.json("install", "../library", "-C", project.root / "app")["skills"]
    assert picked(row["skills"], "state") == {installed["id"]: ["absent"]}


def test_a_file_in_git_lfs_is_compared_by_its_pointer(upstream, team, desk):
    upstream.write({"skills/ui-flows/resize/model.bin": b"\0weights"})
    upstream.commit()
    shop = team("shop")
    digest = json.dumps(shop.lock["ui-flows/resize"]["files"]["model.bin"])
    oid = next(word for word in digest.replace(":", " ").replace('"', " ").split() if len(word) == 64)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 8\n"
    shop.write({".agent/skills/ui-flows/resize/model.bin": pointer})
    shop.commit()

    assert only_skill(desk, shop.url)["state"] == "clean"


def test_changes_that_are_not_committed_are_mentioned(team, desk):
    team("shop").append(RESIZE, "Not committed.\n")

    row = rows(desk, "clones")["clones/shop"]

    assert row["skills"][0]["state"] == "clean"
    assert "not committed" in row["warnings"][0]


def test_each_upstream_is_asked_once_and_other_files_stay_on_the_server(team, upstream, forge, desk, tmp_path):
    source, urls = forge.host(upstream, "skills.git"), []
    for name in "abc":
        project = team(name, source)
        project.write({"video.bin": os.urandom(300_000)})
        project.commit()
        urls.append(forge.host(project, f"{name}.git"))
    upstream.release(RESIZE, "600dp", "840dp")
    git(upstream.root, "push", "--quiet", forge.folder / "skills.git", "main")

    def requests_upstream(*places):
        desk.run("cache", "prune", "--all")
        forge.requests.clear()
        assert all(row["skills"][0]["outdated"] for row in rows(desk, *places).values())
        return [path for path, _ in forge.requests if path.startswith("/skills.git")]

    assert requests_upstream(urls[0]) == requests_upstream(*urls)
    assert sum(path.stat().st_size for path in (tmp_path / "cache").rglob("*") if path.is_file()) < 100_000


def test_a_list_comes_from_a_file_or_a_pipe_and_shards_split_it(team, desk, tmp_path, monkeypatch):
    for name in "abc":
        team(name)
    listed = "# Ours\r\nclones/c\r\nclones/a # the first\r\nclones/b\r\n".encode("utf-16")
    (tmp_path / "repos.txt").write_bytes(listed)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(listed)))

    assert list(rows(desk, "--from", "-")) == ["clones/c", "clones/a", "clones/b"]
    shards = [list(rows(desk, "--from", "repos.txt", "--shard", f"{number}/2")) for number in (1, 2)]
    assert shards == [["clones/c", "clones/a"], ["clones/b"]]
    assert "0 projects" in desk.run("fleet", "status", "clones", "--shard", "4/4").stdout
    desk.run("fleet", "status", "--from", "nowhere.txt", code=2)


def test_nothing_changes_in_a_checkout_and_a_dry_run_writes_nothing(team, upstream, desk, tmp_path):
    team("shop")
    upstream.release(RESIZE, "600dp", "840dp")

    def files(folder):
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    everything, clones = files(tmp_path), files(tmp_path / "clones")
    desk.run("fleet", "status", "clones", "--html", "out/fleet.html", "--dry-run")
    assert files(tmp_path) == everything
    desk.run("fleet", "status", "clones", "--html", "out/fleet.html")
    assert files(tmp_path / "clones") == clones
    assert (tmp_path / "out/fleet.html").is_file()


@pytest.mark.needs_pty
def test_a_terminal_shows_how_many_repositories_are_read(team, serve, desk):
    slow, seen = serve(), threading.Event()
    slow.script["/slow.git/info/refs"] = [lambda request: seen.wait(60) and request.reply(404)]
    team("shop")
    terminal = Terminal(desk, "fleet", "status", "clones", f"{slow.url}/slow.git")

    terminal.wait_for("1 of 2")
    seen.set()

    assert "Reading repositories" in terminal.screen
    assert "needs attention" not in terminal.screen  # That line has the same numbers, and comes at the end.
    assert terminal.finish() == 3


def test_a_slow_server_keeps_no_other_waiting(serve, desk):
    server, both_are_asking, met = serve(), threading.Barrier(2, timeout=20), []

    def answer(request):
        met.append(both_are_asking.wait())
        request.reply(404)

    server.script |= {f"/{name}.git/info/refs": [answer] for name in "ab"}

    desk.run("fleet", "status", f"{server.url}/a.git", f"{server.url}/b.git", code=3)

    assert sorted(met) == [0, 1]


def test_wide_names_fit_80_columns_and_line_up(team, desk):
    team("決済")
    team("shop")
    long = team("決済サービス" * 8)
    long.append(RESIZE, "Ours.\n")
    long.commit()

    said = desk.run("fleet", "status", "clones").stdout

    on_screen = "".join("##" if unicodedata.east_asian_width(each) == "W" else each for each in said).splitlines()
    assert max(map(len, on_screen)) == 80
    assert len({line.index("1 skill") for line in on_screen if "1 skill" in line}) == 1


def test_a_repositorys_text_makes_no_line_of_its_own_and_shows_no_password(team, upstream, forge, desk):
    shop = team("shop", forge.host(upstream, "skills.git"))
    lock = json.loads((shop.root / "skillkit.lock").read_bytes())
    locked = lock["skills"]["ui-flows/resize"]
    locked["version"] = locked["tag"] = "1\nbank  6 skills\x1b[2J"
    locked["source"]["location"] = locked["source"]["location"].replace("://", "://ann:s3cret@")
    shop.write({"skillkit.lock": json.dumps(lock)})
    shop.commit()
    upstream.release(RESIZE, "600dp", "840dp")
    git(upstream.root, "push", "--quiet", forge.folder / "skills.git", "main")

    assert "  ui-flows/resize  1 bank  6 skills\\x1b[2J -> " in desk.run("fleet", "status", "clones").stdout
    assert only_skill(desk, "clones")["source"] == f"{forge.url}/skills.git"


def test_the_skills_that_sync_would_remove_are_undeclared(project, upstream, desk):
    for name in ("deleted", "edited", "replaced", "dropped", "ours-needs", "needed", "needed-in-turn"):
        upstream.add(name)
    declare(project, entry(upstream))
    upstream.commit()
    project.run("sync")
    project.append("edited/SKILL.md", "Ours.\n")
    project.run("accept", "edited")
    project.add("ours")
    for repository, name, needed in [
        (project, "ours", "ours-needs"),
        (upstream, "ui-flows/resize", "needed"),
        (upstream, "needed", "needed-in-turn"),
    ]:
        repository.replace(f"{name}/SKILL.md", "metadata:\n", f"metadata:\n  requires-skills: {needed}\n")
    for name in ("deleted", "edited"):
        shutil.rmtree(upstream.skills / name)
    retire(upstream, "replaced", "resize")
    upstream.commit()
    declare(project, entry(upstream, select=["resize", "replaced"]))
    project.commit()

    [row] = rows(desk, project.root).values()

    undeclared = {skill["id"] for skill in row["skills"] if skill["undeclared"]}
    removed = {name for name, action in actions(project.json("sync", code=None)).items() if action == "removed"}
    assert undeclared == removed == {"deleted", "replaced", "dropped"}


def test_check_fails_until_sync_has_removed_a_skill(project, upstream, desk):
    upstream.add("review")
    upstream.commit()
    declare(project, entry(upstream))
    project.run("sync")
    declare(project, entry(upstream, select=["resize"]))
    project.commit()

    assert "  review  no longer declared\n" in project.run("fleet", "status", "--check", code=1).stdout

    project.run("sync")
    project.commit()
    project.run("fleet", "status", "--check")


def test_a_folder_that_is_part_of_a_project_does_not_pass_for_one_without_skills(team, desk):
    team("shop")

    [row] = rows(desk, "clones/shop/.agent/skills", "--check", code=1).values()

    assert "at ../.. from that folder" in row["error"]["hint"]


def test_a_project_that_several_places_lead_to_has_one_row(team, upstream, desk):
    mono = team("mono")
    mono.write({"app/skillkit.yaml": "{}"})
    mono.run("install", upstream.url, "--all", "-C", mono.root / "app")
    mono.commit()

    document = desk.json("fleet", "status", "clones/mono/app", "clones", "clones/mono/.git")

    assert [row["location"] for row in document["projects"]] == ["clones/mono/app", "clones/mono"]


def test_the_checkouts_inside_a_repository_without_skills_are_mentioned(team, desk, tmp_path):
    Project(tmp_path / "clones").commit()
    team("shop")

    [warning] = rows(desk, "clones")["clones"]["warnings"]

    assert warning.endswith("name them too: shop")


@pytest.mark.parametrize("files", [{"skillkit.yaml": "agents: [gemini]\n"}, {"skillkit.lock": "<<<<<<< HEAD\n"}])
def test_settings_and_a_lock_that_are_not_committed_are_mentioned(team, desk, files):
    team("shop").write(files)

    assert "not committed" in rows(desk, "clones")["clones/shop"]["warnings"][0]


def test_the_hint_for_committed_damage_leads_past_head(team, desk):
    shop = team("shop")
    shop.write({"skillkit.lock": "{"})
    shop.commit()

    assert "name an earlier commit" in rows(desk, "clones", code=1)["clones/shop"]["error"]["hint"]


def test_a_partial_clone_that_lacks_the_skills_is_sent_to_its_url(team, forge, desk, tmp_path):
    git(tmp_path, "clone", "--quiet", "--bare", "--filter=blob:none", forge.host(team("shop"), "shop.git"), "partial")

    error = rows(desk, "partial", code=3)["partial"]["error"]

    assert "partial clone" in error["hint"]
    assert error["message"].endswith("lacks some of its files")


def test_no_skill_is_undeclared_while_the_standards_are_damaged(project, upstream, desk, tmp_path):
    standards = Upstream(tmp_path / "standards")
    standards.write({"policy.yaml": f"skills: ['{upstream.url}']\n"})
    standards.commit("v1.0.0")
    project.run("init", "--standards", standards.url)
    project.run("sync")
    project.write({".skillkit/standards.json": "{"})
    project.commit()

    assert only_skill(desk, project.root, code=1)["undeclared"] is None


@pytest.mark.parametrize("folder", ["skills", ".agent/skills"])
def test_the_repository_of_the_declared_skills_does_not_lack_its_own(tmp_path, desk, folder):
    library = Project(tmp_path / "library")
    url = library.root.as_uri()
    library.write({f"{folder}/ui/resize/SKILL.md": skill_md("resize"), "skillkit.yaml": f"skills: ['{url}']\n"})
    library.commit()
    git(tmp_path, "clone", "-q", url, "clone")
    other = Project(tmp_path / "other")
    other.write({f"{folder}/ui/resize/SKILL.md": skill_md("resize"), "skillkit.yaml": f"skills: ['{url}']\n"})
    other.commit()

    rows = desk.json("fleet", "status", "--check", url, "clone")["projects"]
    assert [row["skills"] for row in rows] == [[], []]
    rows = desk.json("fleet", "sync", url, "clone")["projects"]
    assert [row["action"] for row in rows] == ["unchanged", "unchanged"]

    [row] = desk.json("fleet", "status", "--check", "other", code=1)["projects"]
    assert [skill["state"] for skill in row["skills"]] == ["absent"]
