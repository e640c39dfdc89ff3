"""Which skills a check covers, and under whose policy and lock."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.projects import SKILLKIT, Project
from tests.support.skills import snapshot, write_skill

BROKEN = "[a](gone.md)"
PAY = "feature/pay"


def found(project, *arguments):
    return [(finding["path"].removesuffix("/SKILL.md"), finding["rule"]) for finding in project.findings(*arguments)]


def test_each_skill_is_held_to_its_own_projects_policy(project, tmp_path):
    for name, key in (("a", "license"), ("b", "compatibility")):
        other = Project(tmp_path / name)
        other.write({"skillkit.yaml": f"policy: {{require: [{key}]}}"})
        other.add("x")

    assert [(finding["path"], finding["message"]) for finding in project.findings("../a", "../b")] == [
        ("../a/.agent/skills/x/SKILL.md", "license is required (the policy in ../a/skillkit.yaml)"),
        ("../b/.agent/skills/x/SKILL.md", "compatibility is required (the policy in ../b/skillkit.yaml)"),
    ]


@pytest.mark.needs_symlinks
def test_fix_leaves_another_projects_installed_skills_alone(project, author, upstream):
    upstream.release("ui-flows/resize/SKILL.md", '"1.0"', "1.10")
    author.run("install", upstream.url)
    author.add("own", version=None, metadata="version: 1.10\n")
    (project.root / ".claude").mkdir()
    (project.root / ".claude/skills").symlink_to(author.skills / "ui-flows")

    project.run("check", "--fix", "../author")
    project.run("check", "--fix")

    assert author.states() == {"ui-flows/resize": "clean"}
    assert '"1.10"' in author.read("own/SKILL.md")


def test_an_existing_path_is_a_path(project):
    write_skill(project.root / "lib/skills/one", body=BROKEN)
    write_skill(project.root / "lib/other/two")

    assert found(project, "lib") == [("lib/skills/one", "broken-link")]
    assert [skill["name"] for skill in project.json("list", "lib")["skills"]] == ["two", "one"]
    project.run("pack", "lib", code=1)


def test_a_folder_without_skills_does_not_hide_a_category(project):
    project.add("testing/x")
    project.write({"testing/test_app.py": ""})

    assert project.json("check", "testing")["checked"] == 1
    project.run("pack", "testing")


@pytest.mark.parametrize("folder", ["skills", ".github/skills", ".cursor/skills"])
def test_every_agents_folder_is_checked_but_not_released(project, folder):
    write_skill(project.root / ".claude/skills/release")
    write_skill(project.root / folder / "resize", body=BROKEN)

    assert found(project) == found(project, "resize") == [(f"{folder}/resize", "broken-link")]
    assert project.json("check", code=1)["folders"] == [".claude/skills", folder]
    assert f"looked for skills in .claude/skills and {folder}" in project.run("check", code=1).stderr.replace(
        ",", " and"
    )
    assert [skill["id"] for skill in project.json("pack")["skills"]] == ["release"]


def test_identical_copies_for_several_agents_are_one_skill(project):
    for folder in (".agents", ".claude", ".cursor"):
        write_skill(project.root / folder / "skills/x")
    assert project.rules() == project.rules(".cursor/skills/x") == []

    write_skill(project.root / ".cursor/skills/x", body="Other steps.")
    assert project.rules() == ["name-duplicate"] * 2


def test_identical_copies_in_one_folder_are_duplicates(project):
    project.add("a/x")
    project.add("b/x")

    assert project.rules() == ["name-duplicate"] * 2


@pytest.mark.parametrize("options", [[], ["--copy"]])
def test_what_link_made_is_not_checked_again(project, options):
    project.add("ui/x")
    project.run("link", "-a", "claude-code", *options)

    assert project.json("check", "--strict")["checked"] == 1


def test_a_repository_may_install_the_skill_that_it_is_writing(project):
    write_skill(project.root / "skills/x")
    project.skills.mkdir(parents=True)
    project.run("install", "./skills/x")
    write_skill(project.root / "skills/x", body="Newer steps.")

    assert project.rules() == []


@pytest.mark.parametrize("has_git", [True, False])
def test_nested_projects_are_covered_but_not_ignored_or_vendored_ones(project, has_git):
    project.write({".gitignore": "build/\n", "skillkit.yaml": "policy: {require: [license]}"})
    project.add("x", {"assets/demo/skillkit.yaml": "not: settings"}, front="license: MIT\n", body="assets/demo/")
    for folder in (PAY, "build/copy", "vendor/lib", "web/node_modules/lib"):
        write_skill(project.root / folder / ".claude/skills/x")
    write_skill(project.root / "feature/cart/.cursor/skills/x")
    write_skill(Project(project.root / "submodule").skills / "x")
    if not has_git:
        shutil.rmtree(project.root / ".git")

    assert found(project) == [
        ("feature/cart/.cursor/skills/x", "policy-require"),
        (f"{PAY}/.claude/skills/x", "policy-require"),
    ]


def test_a_nested_project_is_bound_by_the_sources_around_it(project, upstream):
    project.write(
        {"skillkit.yaml": "policy: {sources: [approved/*]}", f"{PAY}/skillkit.yaml": "policy: {sources: ['*']}"}
    )
    write_skill(project.root / "approved/x")
    inside = ("-C", project.root / PAY)

    assert (
        "not allowed by the policy in ../../skillkit.yaml" in project.run("install", upstream.url, *inside, code=1).text
    )
    project.run("install", "../../approved/x", *inside)


def test_a_policy_ends_at_the_repositorys_edge(project):
    project.write({"skillkit.yaml": "policy: {require: [license]}"})
    submodule = Project(project.root / "submodule")
    submodule.add("x")

    assert submodule.rules() == []


def test_only_the_outer_project_can_waive_its_policy(project):
    outer = "policy: {require: [license], rules: {unknown-key: error}}\n"
    inner = "policy: {rules: {policy-require: off, unknown-key: warning}}\nignore: {x: [policy-require, unknown-key]}"
    project.write({"skillkit.yaml": outer, f"{PAY}/skillkit.yaml": inner})
    write_skill(project.root / PAY / ".claude/skills/x", front="banana: 1\n")

    assert [(finding["rule"], finding["severity"]) for finding in project.findings()] == [
        ("policy-require", "error"),
        ("unknown-key", "error"),
        *[("policy-loosened", "warning")] * 2,
    ]
    project.write({"skillkit.yaml": outer + "ignore: {x: [policy-require, unknown-key]}"})
    assert project.rules() == ["policy-loosened"] * 2


def test_fix_at_the_root_reads_a_nested_projects_lock(project, upstream):
    upstream.release("ui-flows/resize/SKILL.md", '"1.0"', "1.10")
    project.write({f"{PAY}/skillkit.yaml": ""})
    project.run("install", upstream.url, "-C", project.root / PAY)
    before = snapshot(project.root / PAY / ".agent")

    assert project.json("check", "--fix")["checked"] == 1
    assert snapshot(project.root / PAY / ".agent") == before


def test_a_skills_dir_in_a_subfolder_stays_the_outer_projects(project, upstream):
    upstream.release("ui-flows/resize/SKILL.md", '"1.0"', "1.10")
    project.write({"skillkit.yaml": "skills-dir: android/.agent/skills"})
    project.run("install", upstream.url)

    assert project.rules() == project.rules("android") == []


@pytest.mark.needs_git
def test_a_deep_ignored_folder_does_not_matter(project, upstream):
    project.write({".gitignore": "build/\n", "build/" + "a/" * 40 + "Main.class": ""})

    assert project.json("check")["skipped"] == []
    project.run("install", upstream.url)


@pytest.fixture
def run_unprivileged(project):
    """Root can read any folder, so there the command runs without that privilege."""
    prefix = ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if os.geteuid() == 0 else ()
    if prefix and (not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("root can't give up its right to read everything")

    def run(*words, program=SKILLKIT):
        return subprocess.run([*prefix, *program, *words], cwd=project.root, capture_output=True, text=True)

    return run


@pytest.mark.needs_posix_modes
def test_an_unreadable_unrelated_folder_is_only_noted(project, upstream, run_unprivileged):
    (project.root / "pgdata").mkdir(mode=0)

    for result in (run_unprivileged("check"), run_unprivileged("install", upstream.url), run_unprivileged("check")):
        assert result.returncode == 0, result.stderr
    assert "pgdata can't be read" in result.stderr


@pytest.mark.needs_posix_modes
@pytest.mark.parametrize("folder", ["skills/ui", ".cursor/skills", ".claude", f"{PAY}/.claude"])
def test_an_unreadable_folder_for_skills_fails_the_check(project, run_unprivileged, folder):
    project.add("x")
    (project.root / folder).mkdir(mode=0, parents=True)

    result = run_unprivileged("check")

    assert result.returncode == 1
    assert folder in result.stderr


@pytest.mark.needs_posix_modes
def test_an_unreadable_category_in_a_repository_of_skills_is_not_left_out_of_a_pack(project, run_unprivileged):
    for folder in ("camera/a", "ui/b"):
        write_skill(project.root / folder)
    project.commit()
    (project.root / "camera").chmod(0)

    result = run_unprivileged("pack")
    (project.root / "camera").chmod(0o755)

    assert result.returncode == 1
    assert "camera holds a skill, and can't be read" in result.stderr


def test_a_nested_skill_may_require_one_of_the_outer_project(project):
    project.add("shared")
    write_skill(project.root / PAY / ".claude/skills/x", metadata="requires-skills: shared gone")

    assert [finding["message"] for finding in project.findings()] == [
        "the skill requires gone, which is not in this project"
    ]


def test_status_at_the_root_covers_a_nested_project_and_its_copies(project, upstream):
    project.write({f"{PAY}/skillkit.yaml": ""})
    project.run("install", upstream.url)
    project.run("install", upstream.url, "-C", project.root / PAY)
    project.run("link", "-a", "claude-code", "--copy", "-C", project.root / PAY)
    project.run("status", "--check")

    project.write({f"{PAY}/.agent/skills/ui-flows/resize/notes.md": "Ours"})

    report = project.json("status", "--check", code=1)
    assert [(each["project"], each["state"]) for each in report["skills"]] == [(".", "clean"), (PAY, "modified")]
    assert [(each["path"], each["state"]) for each in report["copies"]] == [(f"{PAY}/.claude/skills/resize", "stale")]
    assert f"modified ui-flows/resize in {PAY}" in project.run("status").stdout
    project.run("status", "--check", "resize")


@pytest.mark.needs_posix_modes
def test_a_file_that_cannot_be_read_fails_the_check_but_not_that_of_other_skills(project, run_unprivileged):
    project.add("closed", {"run.log": "Another user's"})
    project.add("open", body=BROKEN)
    (project.skills / "closed/run.log").chmod(0)

    result = run_unprivileged("check")

    assert result.returncode == 1
    assert "run.log: Permission denied" in result.stderr
    assert "broken-link" in result.stdout


@pytest.mark.needs_posix_modes
def test_a_skill_that_cannot_be_read_does_not_pass_the_check_in_python(project, run_unprivileged):
    project.add("closed", {"run.log": "Another user's"})
    (project.skills / "closed/run.log").chmod(0)

    result = run_unprivileged("-c", "import skillkit; skillkit.check_skills()", program=[sys.executable])

    assert "SkillkitError" in result.stderr
    assert "run.log: Permission denied" in result.stderr


def test_fix_reports_its_repairs_and_findings_though_a_copy_cannot_follow(project):
    project.add("x", version=None, metadata="version: 1.10\n")
    project.add("y", body=BROKEN)
    project.run("link", "--copy", "-a", "claude-code")
    project.write({".claude/skills/x/notes.md": "Mine"})

    report = project.json("check", "--fix", code=1)

    assert [each["id"] for each in report["fixed"]] == ["x"]
    assert "broken-link" in {finding["rule"] for finding in report["findings"]}
    assert report["error"]["code"] == "edited"


def test_status_takes_a_nested_projects_paths_and_its_hints_lead_there(project, upstream):
    project.write({f"{PAY}/skillkit.yaml": ""})
    project.run("install", upstream.url)
    project.run("install", upstream.url, "-C", project.root / PAY)
    project.run("link", "-a", "claude-code", "--copy", "-C", project.root / PAY)
    project.write({f"{PAY}/.claude/skills/resize/notes.md": "Ours"})

    for words in (["feature"], [PAY], [f"{PAY}/.agent/skills/ui-flows/resize"], [PAY, f"{PAY}/.agent"]):
        report = project.json("status", "--check", *words, code=1)
        assert [each["project"] for each in report["skills"]] == [PAY]
        assert report["error"]["hint"].startswith(f"in {PAY}, take the edit")
    assert [each["project"] for each in project.json("status", "resize", PAY)["skills"]] == [".", PAY]

    project.write({f"{PAY}/skillkit.lock": "<<<<<<<"})
    assert f"`git checkout HEAD -- {PAY}/skillkit.lock`" in project.run("status", code=1).stderr


def test_projects_that_are_test_data_can_be_excluded_from_outside(project):
    project.add("x")
    write_skill(project.root / "tests/data/a/.claude/skills/broken", body=BROKEN)
    project.write({"tests/data/b/skillkit.lock": "cut off", "tests/skillkit.yaml": "exclude-projects: [data]"})
    project.run("status", code=1)

    (project.root / "tests/skillkit.yaml").unlink()
    project.write({"skillkit.yaml": "exclude-projects: [tests/data/]"})

    assert [each["path"] for each in project.json("check", "--strict")["skipped"]] == ["tests/data"]
    project.run("status", "--check")
    assert found(project, "tests/data/a") == [("tests/data/a/.claude/skills/broken", "broken-link")]


@pytest.mark.needs_symlinks
@pytest.mark.parametrize("words", [[], [".claude/skills"], [".claude"]])
@pytest.mark.parametrize("installer", [".", PAY])
def test_a_link_to_an_installed_skill_does_not_make_it_our_own(project, upstream, installer, words):
    upstream.replace("ui-flows/resize/SKILL.md", '"1.0"', "1.10")
    project.write({f"{PAY}/skillkit.yaml": ""})
    project.run("install", upstream.root, "-C", project.root / installer)
    (project.root / ".claude/skills").mkdir(parents=True)
    (project.root / ".claude/skills/resize").symlink_to(f"../../{installer}/.agent/skills/ui-flows/resize")
    project.write({"skillkit.yaml": "policy: {sources: ['gh:acme/*']}"})

    assert [rule for _, rule in found(project, "--fix", *words)] == ["policy-source"]
    project.run("status", "--check")


MARKETPLACE = (
    '{"plugins": [{"name": "wiki", "source": "./plugins/wiki"}, {"name": "data", "source": "./plugins/data"}]}'
)


@pytest.mark.parametrize(
    "manifests",
    [
        {f"plugins/{name}/.claude-plugin/plugin.json": f'{{"name": "{name}"}}' for name in ("wiki", "data")},
        {".claude-plugin/marketplace.json": MARKETPLACE},
        {".claude-plugin/marketplace.json": "\ufeff" + MARKETPLACE + "\r\n"},
    ],
)
def test_two_plugins_may_each_have_a_skill_of_one_name(project, manifests):
    for name in ("wiki", "data"):
        write_skill(project.root / f"plugins/{name}/skills/init", body=f"Sets up the {name}.\n")
    assert project.rules() == ["name-duplicate"] * 2

    project.write(manifests)

    assert project.rules() == []
    assert "same name" in project.run("pack", code=1).stderr  # An archive has no plugins to tell them apart.
    project.run("pack", "plugins/wiki/skills/init")

    write_skill(project.root / "plugins/wiki/skills/old/init", body="Older.\n")
    assert project.rules() == ["name-duplicate"] * 2
