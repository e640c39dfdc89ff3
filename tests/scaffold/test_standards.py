import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support.projects import Project, git
from tests.support.skills import skill_md, snapshot
from tests.support.templates import template

TEMPLATE = "templates/team/skill/SKILL.md.jinja"
SECURITY = "\n## Security\n\nNever print a credential.\n"


class Standards(Project):
    skills_folder = "."

    def release_v2(self):
        """Adds a required section and a metadata key."""
        self.replace("policy.yaml", "Steps, Support]", "Steps, Support, Security]")
        self.replace("policy.yaml", "[metadata.owner,", "[metadata.tier, metadata.owner,")
        self.append("templates/team/copier.yml", "tier: {type: str, default: silver}\n")
        self.replace(TEMPLATE, "{% block metadata %}\n", "{% block metadata %}\n  tier: {{ tier }}\n")
        self.replace(TEMPLATE, "ask {{ owner }}.\n", "ask {{ owner }}.\n" + SECURITY)
        self.commit("v2.0.0")


@pytest.fixture
def standards(tmp_path):
    repository = Standards(tmp_path / "standards")
    repository.run("template", "new", ".")
    repository.commit("v1.0.0")
    return repository


@pytest.fixture
def adopter(project, standards):
    project.run("init", "--standards", standards.url)
    project.run("new", "ui/resize", "-d", "Resizes. Use when asked.")
    return project


def test_a_release_rolls_out_to_two_projects_with_their_edits_intact(standards, adopter, author, empty_the_cache):
    author.run("init", "--standards", standards.url)
    author.run("new", "testing/review", "--data", "owner=@qa")
    adopter.replace("ui/resize/SKILL.md", "Resizes. Use when asked.", "Resizes panes. Use when asked.")
    adopter.append("ui/resize/SKILL.md", "Ask design first.\n")
    author.replace("testing/review/SKILL.md", "TODO: in a sentence or two", "Reviews code")
    standards.release_v2()
    empty_the_cache()

    for project in (adopter, author):
        before = project.snapshot()
        assert "not up to date" in project.run("template", "update", "--check", code=1).stderr
        assert "+## Security" in project.run("template", "update", "--dry-run").stdout
        assert project.snapshot() == before
        project.run("template", "update")
        project.run("template", "update", "--check")
        project.run("check")

    resize, review = adopter.read("ui/resize/SKILL.md"), author.read("testing/review/SKILL.md")
    assert resize.endswith("Ask design first.\n" + SECURITY)
    assert "Resizes panes." in resize
    assert all(text in review for text in ("Reviews code", "tier: silver", '"@qa"', SECURITY))


def test_check_needs_no_network_and_says_which_standards(standards, adopter, empty_the_cache):
    shutil.rmtree(standards.root)
    empty_the_cache()
    adopter.replace("ui/resize/SKILL.md", "## Support", "## Help")

    [finding] = [each for each in adopter.findings() if each["severity"] == "error"]

    assert finding["rule"] == "policy-section"
    assert f"{standards.url} at v1.0.0" in finding["message"]
    assert "policy-section" in adopter.run("pack", code=1).stderr


@pytest.mark.parametrize("command", ["check", "pack"])
def test_the_standards_address_is_given_once(standards, adopter, command):
    adopter.replace("ui/resize/SKILL.md", "## Support", "## Help")
    adopter.replace("ui/resize/SKILL.md", "## Steps", "## How")

    said = adopter.run(command, code=1).text

    assert said.count("is required (the standards)") == 2
    assert said.count(f"{standards.url} at v1.0.0") == 1


def test_new_uses_the_pinned_template_on_a_fresh_machine(standards, adopter, empty_the_cache):
    standards.release_v2()
    empty_the_cache()

    adopter.run("new", "ui/second")

    assert "## Support" in adopter.read("ui/second/SKILL.md")
    assert "Security" not in adopter.read("ui/second/SKILL.md")
    assert (adopter.skills / "ui/second/scripts/run.py").exists()
    listed = adopter.json("template", "list")
    assert (listed["default"], listed["templates"][0]["origin"], listed["templates"][1]["origin"]) == (
        "team",
        "standards",
        "built-in",
    )


@pytest.mark.parametrize(("suffix", "flags"), [("#v1.0.0", []), ("", ["--version", "^1"])])
def test_a_ref_or_range_holds_the_pin_back(standards, project, suffix, flags):
    standards.release_v2()
    project.write({"skillkit.yaml": "# ours\nagents: []  # none yet\n"})

    project.run("init", "--standards", standards.url + suffix, *flags)

    assert project.json("template", "update", "--check")["standards"] == {"action": "unchanged", "version": "v1.0.0"}
    assert (project.root / "skillkit.yaml").read_text().startswith("# ours\nagents: []  # none yet\nstandards:")


def test_init_says_when_it_drops_the_projects_range(standards, project):
    standards.release_v2()
    init = ("init", "--standards", standards.url)
    assert "range" not in project.run(*init, "--version", "^1").stderr
    assert "range" not in project.run("init").stderr

    run = project.run(*init)

    assert "v2.0.0" in run.stdout
    assert "drops the range ^1" in run.stderr
    assert "range" not in project.run(*init).stderr


def test_standards_in_a_folder_of_a_repository_follow_its_releases(standards, project):
    git(project.root, "config", "--global", f"url.{standards.url}.insteadOf", "https://github.com/acme/platform.git")
    standards.write({"android/policy.yaml": "sections: [First]\n"})
    standards.commit("v1.1.0")
    project.run("init", "--standards", "gh:acme/platform/android")
    standards.write({"android/policy.yaml": "sections: [Released]\n"})
    standards.commit("v1.2.0")
    standards.write({"android/policy.yaml": "sections: [Draft]\n"})
    standards.commit()

    project.run("template", "update")

    assert (project.root / ".skillkit/policy.yaml").read_text() == "sections: [Released]\n"


def test_standards_in_a_plain_folder_work_without_git(standards, project):
    for repository in (standards, project):
        shutil.rmtree(repository.root / ".git")
    project.run("init", "--standards", "../standards")
    project.run("new", "x")
    standards.replace(TEMPLATE, "stop and tell", "pause and tell")

    project.run("template", "update")

    assert "pause and tell" in project.read("x/SKILL.md")
    assert "standards: ../standards\n" in (project.root / "skillkit.yaml").read_text()


def test_starter_files_stay_deleted_and_an_edited_file_is_never_dropped(standards, project):
    folder = "templates/team/skill/references/"
    standards.write({folder + "gone.md": "one\n", folder + "edited.md": "one\n", folder + "untouched.md": "one\n"})
    standards.commit("v1.1.0")
    project.run("init", "--standards", standards.url)
    project.run("new", "x")
    (project.skills / "x/references/gone.md").unlink()
    project.append("x/references/edited.md", "mine\n")
    standards.write({folder + "gone.md": "two\n"})
    for name in ("edited.md", "untouched.md"):
        (standards.root / folder / name).unlink()
    standards.commit("v1.2.0")

    assert "you edited it and upstream deleted it" in project.run("template", "update", code=1).stderr
    project.run("template", "update", "--check", code=1)
    project.run("template", "update", "--conflict", "ours")

    assert sorted(path.name for path in (project.skills / "x/references").iterdir()) == ["conventions.md", "edited.md"]
    assert project.read("x/references/edited.md") == "one\nmine\n"


def test_a_new_question_takes_data_and_a_missing_answer_names_the_flag(standards, adopter):
    standards.release_v2()
    standards.replace("templates/team/copier.yml", ", default: silver", "")
    standards.commit("v2.1.0")

    assert "--data tier=VALUE" in adopter.run("template", "update", code=2).stderr
    adopter.run("template", "update", "--data", "tier=gold")

    assert "tier: gold" in adopter.read("ui/resize/SKILL.md")


def test_a_moved_skill_is_still_updated(standards, adopter):
    adopter.run("mv", "resize", "layout/fit")
    adopter.run("template", "update", "--check")
    standards.release_v2()

    adopter.run("template", "update")

    assert "name: fit\n" in adopter.read("layout/fit/SKILL.md")
    assert SECURITY in adopter.read("layout/fit/SKILL.md")


def test_a_built_in_template_is_merged_after_skillkit_is_upgraded(project):
    project.run("new", "x", "-t", "minimal")
    record = project.root / ".skillkit/generated/x.json"
    older = record.read_text().replace("## Gotchas", "## Traps")  # As an older release would have rendered it.
    record.write_text(older.replace(older.split('"inputs": "')[1][:71], "sha256:" + "0" * 64))
    project.replace("x/SKILL.md", "## Gotchas", "## Traps")
    project.append("x/SKILL.md", "Mine.\n")

    project.run("template", "update", "--check", code=1)
    project.run("template", "update")

    assert "## Gotchas" in project.read("x/SKILL.md")
    assert project.read("x/SKILL.md").endswith("Mine.\n")


def test_retrofitting_adds_what_is_missing_and_later_only_new_sections(standards, project):
    project.run("init", "--standards", standards.url)
    project.add(
        "ui/resize", {"references/conventions.md": "Mine.\n"}, version="3.0", front="# keep me\n", body="Fit.\n"
    )
    original = project.read("ui/resize/SKILL.md")

    assert "-t NAME" in project.run("template", "update", "resize", code=1).stderr
    project.run("template", "update", "resize", "-t", "team")

    added = '  author: "Test Author"\n  version: "3.0"\n  owner: "@platform"\n'
    adopted = project.read("ui/resize/SKILL.md")
    assert adopted.startswith(original.replace('  version: "3.0"\n', added))
    assert re.findall("(?m)^## (.*)", adopted) == ["When to use", "Steps", "Support"]
    assert not [rule for rule in project.rules() if rule.startswith(("policy-", "unused-", "missing-", "broken-"))]
    assert project.read("ui/resize/references/conventions.md") == "Mine.\n"
    assert (project.skills / "ui/resize/scripts/run.py").exists()
    assert not (project.skills / "ui/resize/assets").exists()

    standards.replace(TEMPLATE, "stop and tell", "pause and tell")
    standards.release_v2()
    project.run("template", "update")

    assert project.read("ui/resize/SKILL.md") == adopted.replace("  owner:", "  tier: silver\n  owner:") + SECURITY


def test_retrofitting_gives_a_heading_for_a_section_that_the_template_lacks(project):
    project.write({"skillkit.yaml": "policy:\n  sections: [Runbook]\n"})
    project.add("x")
    project.replace("x/SKILL.md", "\n", "\r\n")

    project.run("template", "update", "x", "-t", "default")

    assert project.read("x/SKILL.md").endswith(
        "\r\n\r\n## Runbook\r\n\r\nTODO: write this section, which the policy requires.\r\n"
    )
    assert [path.name for path in (project.skills / "x").iterdir()] == ["SKILL.md"]


def test_a_retrofitted_skill_gets_a_file_once_a_new_section_refers_to_it(project, tmp_path):
    files = {"references/keys.md": "Keys.\n"}
    project.add("x")
    project.run("template", "update", "x", "-t", template(tmp_path, files=files))
    assert not (project.skills / "x/references").exists()

    template(tmp_path, body="\n## Keys\n\nSee references/keys.md.\n", files=files | {"assets/unused.md": "Unused.\n"})
    project.run("template", "update")

    assert project.read("x/references/keys.md") == "Keys.\n"
    assert not (project.skills / "x/assets").exists()


@pytest.mark.parametrize("base", ["default", "migration", "minimal", "review"])
def test_a_template_can_extend_any_built_in_one(standards, project, author, base):
    standards.replace("templates/team/copier.yml", "_base/copier.yml", f"_base/{base}/copier.yml")
    author.run("new", "x", "-t", base)

    project.run("new", "x", "-t", standards.root / "templates/team")

    plain, extended = author.read("x/SKILL.md"), project.read("x/SKILL.md")
    assert extended.replace('  owner: "@platform"\n', "").partition("\n## Support")[0] == plain != extended
    assert snapshot(project.skills).keys() == snapshot(author.skills).keys()


def test_extending_a_template_that_is_not_built_in_is_an_error(standards, project):
    standards.replace("templates/team/copier.yml", "_base/copier.yml", "_base/reviw/copier.yml")

    assert "did you mean review?" in project.run("new", "x", "-t", standards.root / "templates/team", code=1).stderr


def test_an_edited_policy_copy_is_refused_and_repaired(adopter):
    adopter.write({".skillkit/policy.yaml": "require: []\n"})

    assert "template update" in adopter.run("check", code=4).stderr
    adopter.run("template", "update")
    adopter.run("check")


def test_standards_that_are_named_but_not_pinned_are_never_skipped(project, standards):
    project.write({"skillkit.yaml": f"standards: {standards.url}\n"})

    assert "no version of them is pinned" in project.run("check", code=1).stderr
    project.run("template", "update")
    project.run("check")


@pytest.mark.parametrize(
    "folder", [".", *sorted((Path(__file__).parents[2] / "templates").glob("[a-z]*/"))], ids=os.path.basename
)
def test_template_test_passes_the_starter_and_the_built_in_templates(standards, folder):
    assert [trial["passed"] for trial in standards.json("template", "test", folder)["templates"]] == [True, True]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"policy.yaml": "sections: [Nowhere]\n"}, "'Nowhere' is required"),
        (
            {"policy.yaml": "", TEMPLATE: skill_md("{{ name | to_json }}", "{{ description or 'Use when.' }}")},
            "awkward",
        ),
        ({"policy.yaml": "rules: {secrte: off}\n"}, "did you mean secret?"),
        ({"policy.yaml": "default-template: taem\n"}, "did you mean team?"),
    ],
)
def test_template_test_fails_on_a_template_that_breaks_its_policy(standards, files, said):
    standards.write(files)

    assert said in standards.run("template", "test", ".", code=1).text


@pytest.mark.parametrize(
    ("description", "passes"),
    [
        ("Builds the app. Use when asked to build it.", True),
        ("{{ (description ~ ' Use when asked.') | to_json(ensure_ascii=False) }}", True),
        ('"{{ description | e }}"', False),
        ("'{{ description }}'", False),
    ],
    ids=["fixed", "extended", "escaped for HTML", "not escaped"],
)
def test_template_test_fails_only_a_description_that_the_template_garbles(standards, description, passes):
    text = f"---\nname: {{{{ name | to_json }}}}\ndescription: {description}\n---\n\nRun the build.\n"
    standards.write({"policy.yaml": "", TEMPLATE: text})

    trials = standards.json("template", "test", ".", code=0 if passes else 1)["templates"]

    assert trials[1]["passed"] is passes


@pytest.mark.parametrize(
    ("choices", "arguments"),
    [
        ("[[Python, py], [Go, go]]", ()),
        ("{Python: null, Go: null}", ()),
        ("[{a: 1}, {b: 2}], type: yaml", ()),
        ("{Python: {value: py, validator: ''}, Go: go}", ()),
        ("\"{{ ['py', 'go'] }}\"", ("--data", "lang=py")),
    ],
    ids=["pairs", "labels alone", "mappings", "with a validator", "computed"],
)
def test_template_test_answers_a_question_with_any_form_of_choices(project, choices, arguments):
    text = skill_md("{{ name | to_json }}", "Builds the app. Use when asked to build it.") + "Run {{ lang }}.\n"
    project.write({"t/copier.yml": f"lang: {{choices: {choices}}}\n", "t/SKILL.md.jinja": text})

    if arguments:
        assert "--data" in project.run("template", "test", "t", code=1).text
    trials = project.json("template", "test", "t", *arguments)["templates"]

    assert [trial["passed"] for trial in trials] == [True, True]


def test_template_test_leaves_the_cases_that_a_policy_requires_to_the_author(standards):
    standards.write({"policy.yaml": "min-cases: {should-trigger: 5, should-not-trigger: 5}\n"})

    assert [trial["passed"] for trial in standards.json("template", "test", ".")["templates"]] == [True, True]


def test_template_new_overwrites_nothing(project):
    project.write({"README.md": "Mine."})

    project.run("template", "new", ".", code=1)

    assert project.snapshot() == {"README.md": (b"Mine.", False)}


@pytest.mark.needs_symlinks
def test_a_policy_that_is_a_broken_symlink_is_not_called_misnamed(project, standards):
    (standards.root / "policy.yaml").unlink()
    (standards.root / "policy.yaml").symlink_to("gone.yaml")
    standards.commit("v1.1.0")

    run = project.run("init", "--standards", standards.url, code=1)

    assert "policy.yaml is a symlink that points to nothing" in run.stderr
