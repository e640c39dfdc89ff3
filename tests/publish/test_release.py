"""`release`: versions follow content."""

import shutil

import pytest

from skillkit.base.errors import SkillkitError
from skillkit.base.tree import File, Tree
from skillkit.publish.release import Bump, find_next_version
from skillkit.skill.document import set_metadata
from tests.support.projects import Project, git
from tests.support.skills import write_skill

pytestmark = pytest.mark.needs_git

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture
def edited(upstream):
    """Since v1.1.0, `resize` has changed and `steady` hasn't."""
    upstream.add("steady")
    upstream.commit("v1.1.0")
    upstream.replace(SKILL, "600dp", "840dp")
    return upstream


def versions(project, *arguments, code=0):
    return {skill["id"]: skill["version"] for skill in project.json("release", *arguments, code=code)["skills"]}


def test_only_a_changed_skill_is_raised_and_only_once(edited):
    before = edited.snapshot()
    assert "its version is still 1.0" in edited.run("release", "--check", code=1).stderr
    assert versions(edited, "--dry-run") == {"ui-flows/resize": "1.0.1"}
    assert edited.snapshot() == before
    text = edited.read(SKILL)

    for _ in range(2):
        assert versions(edited) == {"ui-flows/resize": "1.0.1"}

    assert edited.read(SKILL) == text.replace('"1.0"', '"1.0.1"')
    assert edited.snapshot().keys() == before.keys()
    edited.run("release", "--check")


def test_raising_a_version_ends_with_a_reminder_to_commit_and_tag(edited):
    assert "git tag" not in edited.run("release", "--check", code=1).stderr
    assert "git tag" not in edited.run("release", "--dry-run").stderr

    released = edited.run("release")

    assert "git tag" in released.stderr
    assert "git tag" not in released.stdout


def test_a_larger_bump_replaces_a_smaller_one_but_not_the_reverse(edited):
    raised = [versions(edited, "--bump", bump)["ui-flows/resize"] for bump in ("minor", "major", "patch")]

    assert raised == ["1.1", "2.0", "2.0"]


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        (None, ["1.0", "1.0", "1.0"]),
        ("1", ["2", "1.1", "1.0.1"]),
        ("1.9", ["2.0", "1.10", "1.9.1"]),
        ("v1.2.3+linux", ["v2.0.0", "v1.3.0", "v1.2.4"]),
        ("1.3.0-rc.1", ["2.0.0", "1.3.0", "1.3.0"]),
        ("2025.1.15", [None, None, None]),
        ("draft", [None, None, None]),
    ],
)
def test_the_next_version(version, expected):
    assert [find_next_version(version, bump) for bump in Bump] == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", 'metadata:\n  version: "2.0"\n'),
        ("metadata:\n", 'metadata:\n  version: "2.0"\n'),
        ("metadata: {}\n", 'metadata: {version: "2.0"}\n'),
        ("metadata: {a: b}  # c\n", 'metadata: {version: "2.0", a: b}  # c\n'),
        ("metadata:\n    a: |\n      b\n# c\nd: e\n", 'metadata:\n    a: |\n      b\n    version: "2.0"\n# c\nd: e\n'),
        ("metadata:\n  version: 1.10  # c\n", 'metadata:\n  version: "2.0"  # c\n'),
        ("metadata:\n  version:\n", 'metadata:\n  version: "2.0"\n'),
    ],
)
def test_setting_a_version_changes_nothing_else(before, after, newline):
    def skill(front):
        text = f"---\nname: x\ndescription: Use when: asked.\n{front}---\nBody.\n"
        return Tree({"SKILL.md": File.from_bytes(text.replace("\n", newline).encode())})

    assert set_metadata(skill(before), "version", "2.0")["SKILL.md"].read() == skill(after)["SKILL.md"].read()


def test_metadata_that_is_no_mapping_is_left_alone():
    tree = Tree({"SKILL.md": File.from_bytes(b"---\nname: x\ndescription: y\nmetadata: [a]\n---\n")})

    with pytest.raises(SkillkitError, match="can't be set safely"):
        set_metadata(tree, "version", "2.0")


def test_the_summary_has_what_is_new_changed_moved_and_removed(edited):
    edited.add("old")
    edited.commit("v1.2.0")
    edited.append(SKILL, "More.\n")
    git(edited.root, "commit", "--all", "--message", "Thank @everyone, and close #1")
    edited.run("mv", "steady", "basics/steady")
    edited.run("remove", "old", "--force")
    edited.add("fresh")

    assert edited.run("release").stdout.replace("\u200b", "|") == (
        "## New\n\n- `fresh 1.0`\n\n"
        "## Changed\n\n- `basics/steady 1.0`, was `steady`\n"
        "- `ui-flows/resize 1.0.1`, was `1.0`: `SKILL.md` modified\n  - `Thank @|everyone, and close #|1`\n\n"
        "## Removed\n\n- `old`\n"
    )


def test_an_installed_skill_is_not_listed_as_removed(project, upstream):
    project.add("own")
    project.add("old")
    project.run("install", str(upstream.root), "--all")
    project.commit("v1.0.0")
    project.run("remove", "resize", "old", "--force")

    assert project.json("release")["removed"] == ["old"]


def test_an_own_skill_is_listed_as_removed_although_a_copy_is_installed(project):
    project.add("own")
    project.run("install", write_skill(project.root / "skills/old"))
    project.append("../../skills/old/SKILL.md", "More.\n")
    project.commit("v1.0.0")
    shutil.rmtree(project.root / "skills")

    assert project.json("release")["removed"] == ["old"]


def test_a_renamed_skill_goes_on_from_its_version(upstream):
    upstream.run("mv", "resize", "ui-flows/fit")

    result = upstream.json("release")

    assert ([each["version"] for each in result["skills"]], result["removed"]) == (["1.0.1"], [])


def test_line_ends_and_files_that_are_never_shared_are_no_change(upstream):
    upstream.replace(SKILL, "\n", "\r\n")
    upstream.write({"skills/ui-flows/resize/.env": "KEY=1\n"})

    assert versions(upstream, "--check") == {}


@pytest.mark.needs_posix_modes
def test_an_exec_bit_is_a_change(upstream):
    (upstream.skills / "ui-flows/resize/scripts/measure.sh").chmod(0o644)

    upstream.run("release", "--check", code=1)


def test_a_skills_own_tag_comes_before_the_repositorys_and_other_branches_tags_do_not_count(edited):
    git(edited.root, "switch", "--create", "next")
    edited.commit("v9.0.0")
    git(edited.root, "switch", "main")
    assert versions(edited, "--check") == {}

    edited.append(SKILL, "More.\n")
    edited.commit("resize-v1.0.0")

    assert versions(edited, "--check") == {}
    assert versions(edited, "--since", "HEAD~1") == {"ui-flows/resize": "1.0.1"}


def test_a_clone_without_tags_never_passes(edited):
    edited.commit()
    shallow = Project(edited.root.parent / "shallow")
    git(shallow.root, "pull", "--depth=1", "--no-tags", edited.url, "main")

    assert "git fetch --unshallow --tags" in shallow.run("release", "--check", code=1).stderr
    assert "not a tag, branch or commit" in shallow.run("release", "--since", "v1.1.0", code=2).stderr


@pytest.mark.parametrize(
    ("new", "said"), [('version: "0.9"', "now has the lower version 0.9"), ("owner: us", "now has no version")]
)
def test_a_version_that_went_down_is_an_error(edited, new, said):
    edited.replace(SKILL, 'version: "1.0"', new)

    assert said in edited.run("release", code=1).stderr


def test_installed_skills_are_not_released_and_copies_follow(project, upstream):
    project.run("install", upstream.url)
    project.add("own")
    project.run("link", "-a", "codex", "--copy")
    project.commit("v1.0.0")
    project.append(SKILL, "Mine.\n")
    project.append("own/SKILL.md", "More.\n")

    assert versions(project) == {"own": "1.0.1"}
    assert '"1.0.1"' in (project.root / ".agents/skills/own/SKILL.md").read_text()
    project.run("release", "resize", code=1)


def test_a_project_in_a_monorepo(project):
    project.write({"app/skillkit.yaml": ""})
    app = ("-C", project.root / "app")
    project.add("same")
    project.commit("v0.1.0")
    project.run(*app, "new", "inner", "-t", "minimal")
    assert [skill["previous"] for skill in project.json(*app, "release")["skills"]] == [None]
    project.commit("v1.0.0")
    project.write({"app/.agent/skills/inner/notes.md": "Notes.\n"})

    assert [skill["version"] for skill in project.json(*app, "release")["skills"]] == ["1.0.1"]
    assert versions(project) == {}


def test_check_with_a_bump_suggests_a_command_that_satisfies_it(edited):
    edited.run("release", "--bump", "minor")

    error = edited.json("release", "--check", "--bump", "major", code=1)["error"]

    assert "its version 1.1 is lower than 2.0, which --bump major asks for" in error["message"]
    assert "`skillkit release --bump major`" in error["hint"]
    edited.run("release", "--bump", "major")
    edited.run("release", "--check", "--bump", "major")


def test_a_skill_in_another_project_is_not_said_to_be_installed(edited, author):
    assert "in another project" in edited.run("release", author.add("notes"), code=1).stderr


def test_check_of_one_skill_suggests_releasing_only_that_skill(edited):
    assert "`skillkit release resize`" in edited.json("release", "resize", "--check", code=1)["error"]["hint"]


@pytest.mark.parametrize(
    ("tag", "new_id"), [("resize-v1.0", "ui/scale"), ("ui-flows/resize-v1.0", "ui/resize")], ids=["name", "category"]
)
def test_a_skills_own_tags_follow_it_when_it_is_moved(project, tag, new_id):
    project.add("ui-flows/resize")
    project.add("review")
    project.commit("review-v1.0")
    project.commit(tag)
    project.commit("packages/resize/v3.0")
    project.run("mv", "resize", new_id)
    project.append(f"{new_id}/SKILL.md", "More.\n")

    assert f"{new_id} has changed since {tag}" in project.run("release", "--check", code=1).stderr


@pytest.mark.parametrize("tags", [("resize-v1.0", "v2.0"), ("v2.0", "packages/scale/v3.0")], ids=["stale", "unrelated"])
def test_a_tag_with_a_former_name_does_not_hide_the_repositorys_release(project, tags):
    project.add("resize")
    project.commit(tags[0])
    project.run("mv", "resize", "scale")
    project.commit(tags[1])
    project.append("scale/SKILL.md", "More.\n")

    assert "scale has changed since v2.0" in project.run("release", "--check", code=1).stderr
