import json

import jsonschema
import pytest
import yaml

from tests.support.installers import with_skills
from tests.support.skills import GITHUB_TOKEN, skill_md, write_files

POLICY = """\
require: [license, metadata.owner]
licenses: [Apache-2.0, MIT]
categories: [ui-flows, "migrations/*"]
patterns: {metadata.owner: "^@acme/"}
sections: [Steps]
budget: {listing-chars: 500, body-chars: 400}
rules: {description-no-trigger: error, unknown-key: off}
"""
GOOD = {"front": "license: MIT\n", "metadata": 'owner: "@acme/ui"\n'}


@pytest.fixture
def pin(project, tmp_path):
    def pin(policy, settings=""):
        project.write({"skillkit.yaml": settings})
        project.run("init", "--standards", write_files(tmp_path / "standards", {"policy.yaml": policy}))

    return pin


@pytest.mark.parametrize(
    ("skill_id", "fields", "rules"),
    [
        ("migrations/agp/x", {}, []),
        ("ui-flows/x", {"front": "license: MIT\nbanana: 1\n"}, []),
        ("ui-flows/x", {"front": ""}, ["policy-require"]),
        ("ui-flows/x", {"front": "license: GPL-3.0\n"}, ["policy-license"]),
        ("testing/x", {}, ["policy-category"]),
        ("ui-flows/x", {"metadata": "owner: bob\n"}, ["policy-pattern"]),
        ("ui-flows/x", {"body": "```\n## Steps\n```\n"}, ["policy-section"]),
        ("ui-flows/x", {"body": "## steps\n" + "word " * 100}, ["body-too-long"]),
        ("ui-flows/x", {"description": "Use when " + "long " * 100}, ["listing-too-long"]),
        ("ui-flows/x", {"description": "Creates the report."}, ["description-no-trigger"]),
    ],
)
def test_each_key_is_enforced_and_names_its_standards(project, pin, skill_id, fields, rules):
    pin(POLICY)
    project.add(skill_id, **GOOD | fields)

    findings = project.json("check", code=int(bool(rules)))["findings"]

    assert [finding["rule"] for finding in findings] == rules
    assert all("../standards" in finding["standards"] for finding in findings)


def test_a_project_can_tighten_its_standards_but_not_loosen_them(project, pin):
    rules = "{description-no-trigger: off, policy-license: off}"
    pin(POLICY, f"policy:\n  licenses: [GPL-3.0]\n  require: [compatibility]\n  rules: {rules}\n")
    ignoring = GOOD["metadata"] + "skillkit-ignore: policy-license description-no-trigger\n"
    project.add("ui-flows/x", description="Creates the report.", front="license: GPL-3.0\n", metadata=ignoring)

    assert project.rules() == ["description-no-trigger", "policy-license", *["policy-loosened"] * 3, "policy-require"]


def test_a_project_can_lower_the_severity_of_its_own_requirement(project, pin):
    pin("deny: [hook]\n", "policy: {require: [license], rules: {policy-require: warning}}\n")
    project.add("x")

    assert project.rules() == ["policy-require"]


def test_new_and_mv_refuse_a_category_that_is_not_allowed(project, pin):
    pin(POLICY)
    project.add("ui-flows/x", **GOOD)

    assert "did you mean ui-flows?" in project.run("new", "ui-flow/y", code=1).stderr
    assert "not allowed" in project.run("mv", "x", "testing/x", code=1).stderr


def test_installed_skills_are_not_held_to_what_is_asked_of_our_own(project, pin, upstream):
    pin("require: [metadata.owner]\n")
    project.run("install", upstream.url)
    project.append("ui-flows/resize/SKILL.md", "See scripts/measure.sh\n")

    assert project.rules() == []


@pytest.mark.needs_git
def test_sources_and_licenses_hold_on_install_restore_and_update(project, upstream):
    upstream.release("ui-flows/resize/SKILL.md", "metadata:", "license: MIT\nmetadata:")
    allowing = f'policy: {{sources: ["{upstream.root.parent.as_uri()}/up*"], licenses: [MIT]}}\n'
    project.write({"skillkit.yaml": allowing})
    project.run("install", upstream.url)

    upstream.release("ui-flows/resize/SKILL.md", "MIT", "GPL-3.0")
    assert "GPL-3.0" in project.run("update", code=1).stderr
    (project.skills / "ui-flows/resize").rename(project.root / "elsewhere")
    for policy, said in (("licenses: [Apache-2.0]", "license 'MIT'"), ("sources: []", "source")):
        project.write({"skillkit.yaml": f"policy: {{{policy}}}\n"})
        assert said in project.run("install", code=1).stderr
    for command in (["update"], ["install", upstream.url]):
        assert "is not allowed by" in project.run(*command, code=1).stderr


def test_a_path_cannot_climb_out_of_an_allowed_prefix(project, serve):
    server = serve()
    project.write({"skillkit.yaml": f'policy: {{sources: ["{server.url}/platform/*"]}}\n'})

    for path in ("/platform/../other/x.zip", "/platform/%2e%2e/other/x.zip", "/platform-x/x.zip"):
        assert "not allowed" in project.run("install", server.url + path, code=1).stderr
    assert server.requests == []


def test_rules_can_be_regraded_and_ignored_per_skill(project):
    project.add("a", {"references/x.md": GITHUB_TOKEN}, body="[x](references/x.md) [y](gone.md)")
    project.add("b", metadata="skillkit-ignore: broken-link\n", body="[y](gone.md)")
    project.write({"skillkit.yaml": 'ignore: {a: ["secret:references/*"]}\npolicy: {rules: {broken-link: warning}}\n'})

    assert [(f["skill"], f["rule"], f["severity"]) for f in project.findings()] == [("a", "broken-link", "warning")]
    project.run("check")
    project.run("check", "--strict", code=1)


@pytest.mark.parametrize(
    ("settings", "line", "said"),
    [
        ("skils-dir: x", 2, "did you mean skills-dir?"),
        ("skills-dir: ../outside", 2, "inside the project"),
        ("agents: [gemni]", 2, "did you mean gemini?"),
        ("agents: codex", 2, "must be a list"),
        ("policy:\n  requires: [license]", 3, "did you mean require?"),
        ("policy:\n  rules:\n    secret: eror", 4, "did you mean error?"),
        ("policy:\n  rules:\n    secrets: error", 4, "did you mean secret?"),
        ("policy:\n  budget: {body-chars: '8,000'}", 3, "whole number"),
        ("policy:\n  patterns: {license: '('}", 3, "regular expression"),
        ("policy:\n  signers: [bob]", 3, "public key"),
        ("agents: []\nagents: []", 3, "already set on line 2"),
        ("policy:\n\trequire: []", 3, "not valid YAML"),
        ("version: 2", 2, "upgrade"),
    ],
)
def test_a_bad_setting_is_an_error_with_its_line(project, settings, line, said):
    project.write({"skillkit.yaml": f"# ours\n{settings}\n"})

    stderr = project.run("check", code=1).stderr

    assert f"skillkit.yaml:{line}: " in stderr
    assert said in stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_are_read_and_edited_as_windows_saves_them(project, encoding):
    text = "# żółć\r\nskills-dir: tools\\skills\r\nagents:\r\n  # the team's choice\r\n  - codex\r\ndefaults: {}"
    project.write({"skillkit.yaml": text.encode(encoding)})

    project.run("link", "-a", "gemini")

    edited = "# żółć\r\nskills-dir: tools\\skills\r\n# the team's choice\r\nagents: [codex, gemini]\r\ndefaults: {}"
    assert (project.root / "skillkit.yaml").read_bytes() == edited.encode(encoding)


def test_the_schemas_agree_with_the_validator(project):
    policy, settings = (json.loads(project.run("schema", which).stdout) for which in ("policy", "settings"))

    jsonschema.validate(yaml.safe_load(POLICY), policy)
    jsonschema.validate({"version": 1, "standards": "../x", "policy": yaml.safe_load(POLICY)}, settings)
    for wrong in ({"requires": []}, {"rules": {"secrets": "error"}}, {"budget": {"body-chars": 0}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, policy)


def test_a_skill_named_from_outside_its_project_is_still_held_to_its_policy(project, author):
    author.write({"skillkit.yaml": "policy: {require: [license]}"})

    assert project.rules(author.add("x")) == ["policy-require"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"skillkit.yaml": "agents: &none []\ncatalogues: *none\n"}, "link"),
        ({"skillkit.yaml": "policy: {patterns: {a: '(?a)(?u)x'}}"}, "check"),
        ({".agent/skills/x/.skillignore": "[b-A]"}, "pack"),
    ],
)
def test_an_odd_file_is_refused_and_not_a_crash(project, files, command):
    project.add("x")
    project.write(files)

    assert "hint:" in project.run(command, code=1).stderr


def test_a_damaged_record_gives_no_skill_the_exemption_of_an_own_skill(project, upstream):
    upstream.append("ui-flows/resize/SKILL.md", "Today is !`date`.\n")
    with_skills(upstream, project, source=1, sourceUrl=1)
    project.write({"skillkit.yaml": "policy: {deny: [auto-command], exempt: [{skill: resize, kinds: [auto-command]}]}"})

    assert "policy-deny" in project.rules()
    assert "[denied]" in project.run("audit").stdout

    (project.root / "skills-lock.json").unlink()
    assert "policy-deny" not in project.rules()


@pytest.mark.parametrize("value", ["null", "~", '" "'])
def test_a_required_key_needs_a_real_value(project, pin, value):
    pin("require: [metadata.owner]\n")
    project.add("x", metadata=f"owner: {value}\n")

    assert "policy-require" in project.rules()


@pytest.mark.parametrize(("licence", "rules"), [("(MIT OR 0BSD)", []), ("MIT OR GPL-3.0", ["policy-license"])])
def test_a_license_expression_is_allowed_if_all_its_parts_are(project, pin, licence, rules):
    pin("licenses: [0BSD, MIT]\n")
    project.add("x", front=f"license: {licence}\n")

    assert project.rules() == rules


@pytest.mark.parametrize(("source", "rules"), [("../vendor/x", []), ("../other", ["policy-loosened"])])
def test_a_nested_projects_source_is_compared_as_a_path_from_the_outer_root(project, source, rules):
    project.write(
        {"skillkit.yaml": "policy: {sources: [vendor/*]}", "app/skillkit.yaml": f"policy:\n  sources: [{source}]"}
    )
    project.write({"app/.agent/skills/x/SKILL.md": skill_md("x")})

    assert project.rules() == rules


def test_turning_off_the_rule_behind_min_cases_is_called_loosening(project, pin):
    pin("min-cases: {should-trigger: 1}\n", "policy: {rules: {policy-cases: off}}\n")
    project.add("x")

    assert "policy-loosened" in project.rules()


def test_a_license_in_another_letter_case_loosens_nothing(project, pin):
    pin("licenses: [Apache-2.0, MIT]\n", "policy: {licenses: [mit, MIT OR Apache-2.0]}\n")
    project.add("x", front="license: MIT\n")

    assert project.rules() == []


@pytest.mark.parametrize("policy", ["licenses: [MIT]", "sources: []", "signers: [SIGNER]"])
def test_the_hint_to_remove_a_skill_names_the_project(project, author, make_key, policy):
    author.add("x")
    project.run("install", author.root / author.json("pack")["path"])
    project.write({"skillkit.yaml": f"policy: {{{policy.replace('SIGNER', json.dumps(make_key()[1]))}}}"})

    assert "run `skillkit -C " in author.run("-C", project.root, "check", code=1).stdout


@pytest.mark.parametrize(
    ("key", "hint"),
    [("licenses", "the policy allows no license"), ("categories", "the policy's `categories` is empty")],
)
def test_an_empty_list_is_not_offered_as_a_choice(project, key, hint):
    project.add("x", front="license: MIT\n")
    project.write({"skillkit.yaml": f"policy: {{{key}: []}}"})

    assert [hint in finding["hint"] for finding in project.findings()] == [True]
