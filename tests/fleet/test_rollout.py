"""`fleet sync --standards` and `--version`: onboarding, canaries and rollbacks, on several repositories at once."""

import json
import threading

import pytest

from skillkit.fleet.proposal.target import TargetRemote
from tests.fleet.test_sync import BRANCH, EDIT, SKILL, actions, changed, on_branch, sync, tip
from tests.support.projects import Project, git

pytestmark = pytest.mark.needs_git

ADAPT = "ui-flows/adapt/SKILL.md"


@pytest.fixture
def platform(upstream):
    """One repository with standards and skills. v1.1.0 has `resize`, and v2.0.0 renames it to `adapt`."""
    upstream.write({"policy.yaml": "skills:\n  - source: $standards\n"})
    upstream.commit("v1.1.0")
    upstream.run("mv", "resize", "ui-flows/adapt")
    upstream.release(ADAPT, "600dp", "840dp", "v2.0.0")
    return upstream


@pytest.fixture
def make_app(tmp_path):
    """Makes a checkout in `clones/` that has code, and no files of skillkit's."""

    def make(name):
        app = Project(tmp_path / "clones" / name)
        app.write({"src/main.py": "print()\n"})
        app.commit()
        return app

    return make


def merge(app):
    git(app.root, "merge", "--quiet", "--ff-only", BRANCH)


def host(forge, app):
    url = forge.host(app, f"{app.root.name}.git")
    git(forge.folder / f"{app.root.name}.git", "config", "http.receivePack", "true")
    return url


@pytest.mark.parametrize("kind", ["url", "path"])
def test_onboarding_commits_what_init_and_sync_would_write(make_app, platform, desk, kind):
    shop, by_hand = make_app("shop"), make_app("by-hand")
    by_hand.run("init", "--standards", platform.url if kind == "url" else "../../upstream", "--version", "^1")
    by_hand.run("sync")

    [row] = sync(desk, "clones/shop", "--standards", platform.url if kind == "url" else "upstream", "--version", "^1")

    assert (row["action"], row["managed"], row["downgrade"]) == ("committed", True, False)
    assert git(shop.root, "status", "--porcelain") == ""
    merge(shop)
    by_hand.commit()
    assert git(shop.root, "rev-parse", "HEAD^{tree}") == git(by_hand.root, "rev-parse", "HEAD^{tree}")
    assert shop.ids() == ["ui-flows/resize"]


def test_a_canary_is_rolled_back_with_its_edit(make_app, platform, desk):
    shop, bank = make_app("shop"), make_app("bank")
    sync(desk, "clones", "--standards", platform.url, "--version", "^1")
    merge(shop), merge(bank)
    shop.write({"skillkit.yaml": (shop.root / "skillkit.yaml").read_text() + "# Ours.\n"})
    shop.commit()

    [row] = sync(desk, "clones/shop", "--version", "^2")
    assert (row["standards"]["version"], row["downgrade"]) == ("v2.0.0", False)
    assert git(shop.root, "rev-list", "--count", f"main..{BRANCH}") == "1"
    merge(shop)
    shop.append(ADAPT, EDIT)
    shop.commit()

    said = desk.run("fleet", "sync", "clones", "--version", "^1", "--dry-run").stdout
    assert "would update standards to v1.1.0 (a downgrade, was v2.0.0)" in said
    assert "would merge v1.1.0 into ui-flows/resize (a downgrade, was v2.0.0" in said
    assert "local edits are kept" in said
    rows = sync(desk, "clones", "--version", "^1")

    assert [(row["action"], row["downgrade"]) for row in rows] == [("unchanged", False), ("committed", True)]
    merge(shop)
    assert (shop.ids(), shop.read(SKILL)) == (["ui-flows/resize"], bank.read(SKILL) + EDIT)
    assert "# Ours." in (shop.root / "skillkit.yaml").read_text()


def test_onboarding_again_keeps_a_projects_range(make_app, platform, desk):
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^1")
    merge(shop)
    make_app("new")

    rows = sync(desk, "clones", "--standards", platform.url)

    assert actions(rows) == {"clones/new": "committed", "clones/shop": "unchanged"}
    assert [row["standards"]["version"] for row in rows] == ["v2.0.0", "v1.1.0"]


def test_another_spelling_of_the_standards_keeps_a_projects_range(make_app, platform, forge, desk):
    shop, url = make_app("shop"), forge.host(platform, "platform.git")
    sync(desk, "clones", "--standards", url, "--version", "^1")
    merge(shop)

    [row] = sync(desk, "clones", "--standards", url.removesuffix(".git"))

    assert row["standards"]["version"] == "v1.1.0"


def test_a_path_that_is_spelt_otherwise_keeps_a_projects_range(make_app, platform, desk):
    shop = make_app("shop")
    shop.write({"skillkit.yaml": 'standards: {source: ./../../upstream/, version: "^1"}\n'})
    shop.commit()

    [row] = sync(desk, "clones", "--standards", "upstream")

    assert row["standards"]["version"] == "v1.1.0"


def test_a_range_that_no_release_is_in_changes_nothing(make_app, platform, desk):
    shop = make_app("shop")
    run = desk.run("fleet", "sync", "clones", "--standards", platform.url, "--version", "^3", code=1)
    assert ("no tag" in run.stderr, tip(shop.root)) == (True, "")

    shop.run("init", "--standards", platform.url)
    shop.commit()
    [row] = sync(desk, "clones", "--version", "^3", code=1)
    assert (row["action"], tip(shop.root)) == ("failed", "")


def test_a_range_alone_onboards_nobody(make_app, team, desk):
    make_app("bare"), team("shop")

    bare, shop = sync(desk, "clones", "--version", "^1")

    assert (bare["managed"], bare["action"], shop["action"]) == (False, "unchanged", "unchanged")
    assert "--version was not used" in shop["warnings"][0]


def test_a_plain_sync_says_that_it_leaves_out_a_proposed_range(make_app, platform, desk):
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^1")
    merge(shop)
    sync(desk, "clones", "--version", "^2")

    [again], [plain] = sync(desk, "clones", "--version", "^2"), sync(desk, "clones")

    assert (again["action"], again["warnings"]) == ("unchanged", [])
    assert f"an earlier run proposed the standards {platform.url} ^2" in plain["warnings"][0]


def test_a_rollback_fails_while_the_branch_still_proposes_the_release(make_app, platform, desk):
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^1")
    merge(shop)
    sync(desk, "clones", "--version", "^2")

    [row] = sync(desk, "clones", "--version", "^1", code=1)
    assert row["action"] == "failed"
    assert f"still proposes the standards {platform.url} ^2" in row["error"]["message"]

    git(shop.root, "branch", "-D", BRANCH)
    [row] = sync(desk, "clones", "--version", "^1")
    assert (row["action"], row["warnings"]) == ("unchanged", [])


@pytest.mark.parametrize("kind", ["url", "path"])
def test_a_mirror_can_pin_the_standards_that_declare_it(make_app, upstream, desk, kind):
    mirror, standards = make_app("mirror"), make_app("standards")
    mirror.run("install", upstream.url)
    mirror.append(SKILL, EDIT)
    mirror.run("accept", "resize")
    mirror.commit()
    git(mirror.root, "remote", "add", "origin", mirror.root.as_uri())
    standards.write({"policy.yaml": f"skills: ['{mirror.root.as_uri() if kind == 'url' else '../mirror'}']\n"})
    standards.commit()

    sync(desk, "clones/mirror", "--standards", "clones/standards")
    merge(mirror)
    upstream.release(SKILL, "600dp", "840dp")
    mirror.run("sync")
    mirror.commit()

    assert EDIT in mirror.read(SKILL)
    assert "840dp" in mirror.read(SKILL)
    [row] = desk.json("fleet", "status", "clones/mirror", "--check")["projects"]
    assert [skill["state"] for skill in row["skills"]] == ["accepted"]


@pytest.mark.parametrize(("word", "rules"), [("resize", ["policy-skip"]), ("ui-flows", [])])
def test_the_fleet_shows_a_skip_that_makes_sync_fail(make_app, upstream, desk, word, rules):
    shop = make_app("shop")
    shop.write({"skillkit.yaml": f"skills: [{{source: '{upstream.url}', required: true}}]\nskip: [{word}]\n"})
    shop.run("sync", code=1 if rules else 0)
    shop.commit()

    [row] = desk.json("fleet", "status", "clones")["projects"]

    assert [finding["rule"] for finding in row["skills"][0]["findings"]] == rules


def test_a_release_of_the_standards_is_reported_once(make_app, platform, desk):
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^1")
    merge(shop)

    [row] = desk.json("fleet", "status", "clones")["projects"]
    assert (row["standards"]["newer"], row["skills"][0]["newer"]) == ("v2.0.0", None)


def test_a_conflict_under_a_new_range_says_to_merge_the_branch_first(make_app, platform, desk):
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^1")
    merge(shop)
    shop.replace(SKILL, "600dp", "720dp")
    shop.commit()

    assert f"hint: merge {BRANCH}" in desk.run("fleet", "sync", "clones", "--version", "^2", code=None).stderr

    merge(shop)
    shop.run("sync", "--conflict", "ours")
    assert "720dp" in shop.read(ADAPT)


def test_the_commit_message_names_a_skill_that_was_left_out(make_app, platform, desk):
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^1")
    assert "skillkit sync" not in git(shop.root, "log", "-1", "--format=%b", BRANCH)
    merge(shop)
    shop.replace(SKILL, "600dp", "720dp")
    shop.commit()

    sync(desk, "clones", "--version", "^2", code=1)

    message = git(shop.root, "log", "-1", "--format=%b", BRANCH)
    assert message.startswith("- left out: ui-flows/resize, whose update conflicts with this repository's edits\n")
    assert "merge this commit and run `skillkit sync`" in message


def test_the_check_suggests_fleet_sync_only_for_what_it_can_settle(make_app, platform, desk):
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^1")
    merge(shop)
    shop.replace(SKILL, "600dp", "720dp")
    shop.commit()
    sync(desk, "clones", "--version", "^2", code=1)
    merge(shop)

    hint = desk.json("fleet", "status", "clones", "--check", code=1)["error"]["hint"]
    assert "to settle a conflict, run `skillkit sync`" in hint
    assert "fleet sync" not in hint

    bank = make_app("bank")
    bank.run("init", "--standards", platform.url, "--version", "^1")
    bank.commit()

    hint = desk.json("fleet", "status", "clones", "--check", code=1)["error"]["hint"]
    assert "to settle a conflict" in hint
    assert "fleet sync" in hint


def test_onboarding_does_not_say_that_the_standards_were_updated(make_app, platform, desk):
    make_app("shop")

    report = desk.run("fleet", "sync", "clones", "--standards", platform.url, "--version", "^1").stdout

    assert "the standards are now at v1.1.0" in report
    assert "installed ui-flows/resize at tag v1.1.0" in report
    assert "updated" not in report


def test_a_rollback_that_is_still_to_be_synced_is_not_listed_as_behind(make_app, platform, desk):
    platform.write({"policy.yaml": "skills:\n  - source: $standards\nrequire: [license]\n"})
    platform.commit("v2.1.0")
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^2")
    merge(shop)
    shop.write({"skillkit.yaml": (shop.root / "skillkit.yaml").read_text("utf-8").replace("^2", "^1")})
    shop.commit()

    report = " ".join(desk.run("fleet", "status", "clones").stdout.split())

    assert report.partition("Not rolled back yet")[2].count("v2.1.0 -> v1.1.0 (a downgrade)") == 2
    assert report.count("->") == 2


def test_a_skill_that_a_rollback_left_out_is_shown_once_and_as_a_downgrade(make_app, platform, desk):
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^2")
    merge(shop)
    shop.replace(ADAPT, "840dp", "720dp")
    shop.commit()
    sync(desk, "clones", "--version", "^1", code=1)
    merge(shop)

    report = desk.run("fleet", "status", "clones").stdout

    assert "v2.0.0 -> v1.1.0 (a downgrade)" in report
    assert "1 skill: 1 conflict; standards v1.1.0" in report


def test_a_url_is_onboarded_from_the_standards_that_the_user_named(make_app, platform, forge, make_server, desk):
    url, elsewhere = host(forge, make_app("shop")), make_server().host(platform, "platform.git")

    [row] = sync(desk, url, "--standards", "upstream", "--push", code=1)
    assert "a repository given by URL can't refer to" in row["error"]["message"]

    assert actions(sync(desk, url, "--standards", elsewhere, "--push")) == {url: "pushed"}
    assert f"standards: {elsewhere}" in on_branch(forge.folder / "shop.git", "skillkit.yaml").replace('"', "")


def test_standards_in_the_repository_itself_are_named_from_its_root(make_app, desk):
    shop = make_app("shop")
    shop.write({"tools/standards/policy.yaml": "require: [license]\n"})
    shop.commit()

    sync(desk, "clones/shop", "--standards", "clones/shop/tools/standards")

    assert "./tools/standards" in on_branch(shop.root, "skillkit.yaml")
    assert on_branch(shop.root, ".skillkit/policy.yaml") == "require: [license]"


def test_repositories_are_pushed_side_by_side_and_reported_in_order(make_app, platform, forge, desk, monkeypatch):
    urls = [host(forge, make_app(f"app-{number}")) for number in range(4)]
    push, meeting = TargetRemote.push, threading.Barrier(3, timeout=60)

    def push_together(remote, *arguments):
        if remote.shown != urls[0]:  # The first repository goes alone.
            meeting.wait()
        push(remote, *arguments)

    monkeypatch.setattr(TargetRemote, "push", push_together)
    places = [*urls[:2], f"{forge.url}/missing.git", *urls[2:]]

    rows = sync(desk, *places, "--standards", platform.url, "--push", code=None)

    assert list(actions(rows).items()) == [(url, "pushed" if url in urls else "failed") for url in places]
    assert all(f".agent/skills/{ADAPT}" in changed(forge.folder / f"app-{number}.git") for number in range(4))


def test_two_places_in_one_repository_take_turns(make_app, platform, forge, desk):
    first, mono = make_app("first"), make_app("mono")
    mono.write({f"{folder}/skillkit.yaml": json.dumps({"standards": platform.url}) for folder in ("a", "b")})
    mono.commit()
    git(mono.root, "remote", "add", "origin", host(forge, mono))

    rows = sync(desk, host(forge, first), "clones/mono/a", "clones/mono/b", "--push", "--trust-folder", platform.root)

    assert [row["action"] for row in rows] == ["unchanged", "pushed", "pushed"]
    assert {"a/skillkit.lock", "b/skillkit.lock"} <= set(changed(forge.folder / "mono.git"))


@pytest.mark.parametrize("is_hosted", [False, True], ids=["a checkout", "a URL"])
def test_a_repository_needs_attention_while_its_onboarding_is_not_merged(make_app, platform, forge, desk, is_hosted):
    shop = make_app("shop")
    place = host(forge, shop) if is_hosted else "clones"
    assert desk.run("fleet", "status", place).stdout.startswith("Nothing needs attention")
    sync(desk, place, "--standards", platform.url, *(["--push", "--trust-folder", platform.root] if is_hosted else []))

    report = desk.run("fleet", "status", place, "--check", "--html", "fleet.html", "--csv", "fleet.csv").stdout

    assert report.startswith("1 of 1 project needs attention\n")
    assert f"merge the branch {BRANCH}\n    in shop\n" in report
    assert desk.json("fleet", "status", place)["projects"][0]["unmerged_branch"] == BRANCH
    assert f"merge the branch {BRANCH}" in (desk.root / "fleet.html").read_text("utf-8")
    assert '"unmerged"' in (desk.root / "fleet.csv").read_text("utf-8")
    if not is_hosted:
        merge(shop)
        assert desk.run("fleet", "status", place).stdout.startswith("Nothing needs attention")


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ("edited", "SKILL.md (it is skipped, but the project still has it)"),
        ("accepted", "Skipped ui-flows/resize (but the project still has it)"),
        ("clean", "To be removed by the next sync ui-flows/resize skipped"),
    ],
)
def test_a_skipped_skill_that_the_project_still_has_is_listed_once(make_app, platform, desk, state, said):
    shop = make_app("shop")
    sync(desk, "clones", "--standards", platform.url, "--version", "^1")
    merge(shop)
    if state != "clean":
        shop.append(SKILL, EDIT)
    if state == "accepted":
        shop.run("accept", "resize")
    shop.write({"skillkit.yaml": (shop.root / "skillkit.yaml").read_text("utf-8") + "skip: [resize]\n"})
    shop.commit()

    report = " ".join(desk.run("fleet", "status", "clones").stdout.split())

    assert said in report
    assert report.count("ui-flows/resize") == 1
    assert desk.run("fleet", "status", "clones", "--skill", "resize").stdout.split("\nshop ")[1].count("resize") == 1
    assert desk.json("fleet", "status", "clones")["projects"][0]["skipped"] == ["ui-flows/resize"]
