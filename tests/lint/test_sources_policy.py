import json
import shutil
from pathlib import Path

import pytest

from skillkit.project.project import Project
from skillkit.sources.allowed import allows_source, is_narrower
from skillkit.sources.parse_address import parse_address

ADMITTED = [
    ("gh:acme/*", "gh:acme/skills"),
    ("gh:acme/skills", "gh:Acme/Skills"),
    ("gh:Acme/Skills/UI", "gh:acme/skills/UI"),
    ("gh:acme/*", "git@github.com:acme/skills.git"),
    ("gh:acme/skills", "ssh://git@GitHub.com:22/acme/skills"),
    ("gh:acme/skills.git", "https://github.com/acme/skills/"),
    ("gh:acme/skills", "gh:acme/skills/ui-flows"),
    ("gh:acme/skills/ui-flows", "gh:acme/skills/ui-flows/resize"),
    ("gh:acme/*/ui-flows/*", "gh:acme/skills/ui-flows"),
    ("git@github.com:acme/*", "gh:acme/skills#v1"),
    ("gl:acme/*", "https://gitlab.com/acme/mobile/skills.git"),
    ("HTTPS://*.Acme.test/*", "https://git.acme.test:443/x.git"),
    ("https://git.acme.test/*", "https://ann@git.acme.test/x.zip?download=1"),
    ("https://git.acme.test*", "https://git.acme.test/a/x.git"),
    ("https://git.acme.test:*/a/*", "https://git.acme.test:8443/a/x.git"),
    ("https://skills.acme.test/", "https://skills.acme.test"),
    ("https://skills.acme.test/*", "https://skills.acme.test"),
    ("*://git.acme.test/*", "git://git.acme.test/x.git"),
    ("*.acme.test/*", "https://git.acme.test/x.git"),
    ("*/acme/*", "gl:group/acme/skills"),
    ("*", "git@other.test:x"),
]
REFUSED = [
    ("https://*.acme.test/*", "https://other.test/git.acme.test/x.git"),
    ("https://*.acme.test/*", "https://git.acme.test@other.test/x.git"),
    ("https://*.acme.test/*", "https://other.test?.acme.test/x"),
    ("https://*.acme.test/*", "https://other.test%2F.acme.test/x.git"),
    ("https://*.acme.test/*", "other.test:git.acme.test/x.git"),
    ("*.acme.test/*", "https://other.test/git.acme.test/x.git"),
    ("https://git.acme.test/*", "https://other.test/../git.acme.test/x.git"),
    ("https://git.acme.test/*", "http://git.acme.test/x.git"),
    ("https://git.acme.test/*", "git://git.acme.test/x.git"),
    ("https://git.acme.test/*", "https://git.acme.test:8443/x.git"),
    ("https://git.acme.test", "https://git.acme.test/x.git"),
    ("git@git.acme.test:skills", "bob@git.acme.test:skills"),
    ("git@git.acme.test:skills", "git@git.acme.test:../skills"),
    ("gh:acme/*", "gh:acme-labs/skills"),
    ("gh:acme/*", "gl:acme/skills"),
    ("gh:acme/skills/ui", "gh:acme/skills/UI"),
    ("https://git.acme.test/acme/*", "https://git.acme.test/Acme/x.git"),
    ("gh:acme/skills/ui-flows", "gh:acme/skills"),
    ("gh:acme/skills/ui-flows", "gh:acme/skills/ui-flows-old"),
    ("gh:*/approved", "gh:other/skills/approved"),
    ("vendor/*", "gh:vendor/skills"),
]


def admits(root: Path, pattern, source):
    """Asked without `install`, which would go on to reach these hosts."""
    (root / "skillkit.yaml").write_text(f"policy: {{sources: [{json.dumps(pattern)}]}}")
    project = Project(root)
    return allows_source(project.policies[0], parse_address(source, project).origin, project.root)


@pytest.mark.parametrize(
    ("narrower", "wider"),
    [
        ("gh:acme/tools", "gh:acme/*"),
        ("git@github.com:acme/tools", "https://github.com/acme/*"),
        ("gh:acme/tools/skills/a", "gh:acme/tools"),
        ("gh:acme/tools/skills/a", "gh:acme/tools/skills"),
        ("gh:acme/tools", "gh:acme/tools*"),
        ("https://acme.test/x.zip?v=1", "https://acme.test/*.zip"),
        ("vendor/a", "vendor/*"),
    ],
)
def test_an_entry_that_allows_less_is_narrower_and_not_the_other_way_round(narrower, wider):
    assert is_narrower(narrower, wider)
    assert not is_narrower(wider, narrower)


@pytest.mark.parametrize(
    ("entry", "other"),
    [
        ("gl:acme/tools/other", "gl:acme/tools"),
        ("gh:acme/tools/../../other/x", "gh:acme/tools"),
        ("https://github.com/acme/tools/releases/download/*", "gh:acme/tools"),
    ],
)
def test_a_longer_path_that_may_name_another_source_is_not_narrower(entry, other):
    assert not is_narrower(entry, other)


@pytest.mark.parametrize(("pattern", "source"), ADMITTED)
def test_a_source_is_admitted_however_either_is_spelt(tmp_path, pattern, source):
    assert admits(tmp_path, pattern, source)


@pytest.mark.parametrize(("pattern", "source"), REFUSED)
def test_a_source_that_only_looks_allowed_is_refused(tmp_path, pattern, source):
    assert not admits(tmp_path, pattern, source)


@pytest.mark.parametrize("pattern", ["vendor/acme", "./vendor/*", "vendor\\acme", ".\\vendor\\*"])
def test_a_folder_is_admitted_with_either_separator(tmp_path, pattern):
    (tmp_path / "vendor/acme").mkdir(parents=True)
    (tmp_path / "other/acme").mkdir(parents=True)

    assert admits(tmp_path, pattern, "./vendor/acme")
    assert not admits(tmp_path, pattern, "./other/acme")


@pytest.mark.parametrize(
    ("policy", "rule"), [("licenses: [MIT]", "policy-license"), ('sources: ["gh:acme/*"]', "policy-source")]
)
def test_a_tightened_policy_reports_each_installed_skill_but_no_built_in_one(project, upstream, policy, rule):
    upstream.add("review", front="license: GPL-3.0\n", metadata=f"skillkit-ignore: {rule}\n")
    upstream.commit()
    project.run("install", upstream.url, "--all")
    project.run("install", "skillkit-authoring")
    assert len(project.lock) == 3

    project.write({"skillkit.yaml": f"policy: {{{policy}}}"})

    findings = project.json("check", code=1)["findings"]
    assert [(each["skill"], each["rule"]) for each in findings] == [("review", rule), ("ui-flows/resize", rule)]


@pytest.mark.parametrize("policy", ["licenses: [MIT]", 'sources: ["gh:acme/*"]'])
def test_a_built_in_skill_is_installed_and_restored_whatever_the_policy_allows(project, policy):
    project.write({"skillkit.yaml": f"policy: {{{policy}}}"})

    project.run("install", "skillkit-authoring")
    shutil.rmtree(project.skills)
    project.run("install")

    assert project.states() == {"skillkit-authoring": "clean"}


def test_an_installed_archive_needs_a_signer_that_is_listed_today(project, author, make_key):
    (key, ours), (_, theirs) = make_key(), make_key("other")
    author.add("x")
    archive = author.root / author.json("pack", "--sign", key)["path"]

    def rules_with(signer):
        project.write({"skillkit.yaml": f"policy: {{signers: [{json.dumps(signer)}]}}"})
        return project.rules()

    project.run("install", archive)
    assert rules_with(ours) == ["policy-signer"]

    project.run("remove", "x")
    project.run("install", archive)
    assert rules_with(ours) == []
    assert rules_with(ours.replace("platform@example.com", '"*@example.com"')) == []
    assert rules_with(theirs) == ["policy-signer"]
