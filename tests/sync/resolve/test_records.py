"""`resolve` and the settings, the links, the standards' pin and the records of generated skills."""

import json

import pytest

from tests.support.projects import Project, git
from tests.support.templates import template

pytestmark = pytest.mark.needs_git

SKILL = "ui-flows/resize/SKILL.md"
COPY = ".agents/skills/resize/SKILL.md"


def settings_conflict(team, base, theirs, ours):
    if base is not None:
        team.write({"skillkit.yaml": base})
    team.fork()
    team.write({"skillkit.yaml": theirs})
    team.back_to_main()
    team.write({"skillkit.yaml": ours})
    team.clash()


@pytest.mark.needs_symlinks
def test_both_sides_links_are_recorded_and_missing_ones_are_made(team, upstream):
    team.run("link", "-a", "codex")
    team.fork()
    team.run("install", upstream.url, "-s", "alpha")
    team.back_to_main()
    team.run("install", upstream.url, "-s", "beta", "-a", "claude-code")
    team.clash()

    assert team.actions() == {
        ".claude/skills/alpha": "linked",
        ".skillkit/links.json": "resolved",
        "skillkit.lock": "resolved",
    }
    assert len(json.loads((team.root / ".skillkit/links.json").read_bytes())["links"]) == 6
    assert {link["action"] for link in team.json("link")["links"]} == {"unchanged"}


@pytest.fixture
def copied(team, upstream):
    team.run("link", "-a", "codex", "--copy")
    team.fork()
    team.replace(SKILL, "Rotation", "Folding")
    team.run("accept", "resize")
    upstream.release(SKILL, "600dp", "840dp", "v1.2.0")
    return team


def test_a_copy_is_made_again(copied):
    copied.back_to_main()
    copied.run("update")
    copied.clash()

    copied.run("resolve")

    copied.run("status", "--check")
    assert (copied.root / COPY).read_bytes().decode() == copied.read(SKILL)
    assert copied.backed_up() == ""


def test_an_edit_to_a_copy_is_kept(copied):
    copied.write({COPY: copied.read(SKILL).replace("# Resize", "# Only in the copy")})
    copied.back_to_main()
    copied.run("update")
    copied.clash()

    assert "was edited" in copied.run("resolve").stderr
    copied.run("link", "--take-edits")

    assert all(text in copied.read(SKILL) for text in ("Only in the copy", "Folding", "840dp"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("base", ["# Ours.\nskills:\n  - source: gh:acme/base\n", "# Ours.\n", None])
def test_both_sides_declarations_are_joined(team, base, newline):
    start = base if base and "skills" in base else (base or "") + "skills:\n"
    theirs = start + "  # For the tablets.\n  - source: gh:acme/skills\n    select: [alpha]\n"
    ours = start + "  - source: gh:acme/skills\n    select: [beta]  # for now\n"
    settings_conflict(team, *(text and text.replace("\n", newline) for text in (base, theirs, ours)))

    assert "skillkit resolve" in team.run("list", code=1).stderr
    team.run("resolve")

    expected = ours + theirs.removeprefix(start)
    assert (team.root / "skillkit.yaml").read_bytes().decode() == expected.replace("\n", newline)


def test_both_sides_agents_are_joined_beside_other_changes(team):
    settings_conflict(team, "agents: [codex]\n", "agents: [codex, gemini]\ndefaults: {a: b}\n", "agents: [copilot]\n")

    team.run("resolve")

    assert (team.root / "skillkit.yaml").read_text() == "agents: [copilot, gemini]\ndefaults: {a: b}\n"


def test_both_sides_skips_are_joined(team):
    settings_conflict(team, "skip: [alpha]\n", "skip: [alpha, gamma]\n", "skip: [alpha, beta]\n")

    team.run("resolve")

    assert (team.root / "skillkit.yaml").read_text() == "skip: [alpha, beta, gamma]\n"


@pytest.mark.parametrize("line", ["skills-dir: {}\n", "defaults:\n  author: {}\n", "skills:\n  - source: gh:acme/{}\n"])
def test_one_setting_with_two_new_values_needs_a_person(team, line):
    settings_conflict(team, *(line.format(value) for value in "abc"))
    before = team.snapshot()

    assert team.actions(code=1) == {"skillkit.yaml": "conflict"}
    assert team.snapshot() == before


def test_the_setting_with_two_new_values_is_named(team):
    settings_conflict(team, *(f"skills-dir: {value}\n" for value in "abc"))

    assert "both sides changed `skills-dir` in skillkit.yaml" in team.run("resolve", code=1).text


def test_settings_that_would_lose_a_comment_are_not_called_a_disagreement(team):
    settings_conflict(team, *(f"skills-dir: skills  # {comment}\n" for comment in ("Old.", "Ours.", "Theirs.")))

    assert "without losing a value or a comment" in team.run("resolve", code=1).text


@pytest.mark.parametrize("newer_on", ["main", "other"])
def test_the_higher_standards_win_with_their_own_policy(team, tmp_path, newer_on):
    standards = Project(tmp_path / "standards")

    def pin(key, tag):
        standards.write({"policy.yaml": f"require: [{key}]\n"})
        standards.commit(tag)
        team.run("init", "--standards", standards.url) if key == "name" else team.run("template", "update")

    pin("name", "v1.0.0")
    team.fork()
    pin("description", "v2.0.0")
    team.back_to_main()
    pin("license", "v3.0.0")
    team.clash("merge" if newer_on == "main" else "rebase")

    assert "skillkit resolve" in team.run("check", code=1).stderr
    team.run("resolve")

    assert (team.root / ".skillkit/policy.yaml").read_text() == "require: [license]\n"
    team.run("template", "update", "--check")


@pytest.mark.parametrize(("side", "is_behind"), [("ours", False), ("theirs", True)])
def test_the_record_of_a_generated_skill_follows_its_files(team, tmp_path, side, is_behind):
    team.run("new", "x", "-t", template(tmp_path, body="One.\n"), "-d", "Use when asked.")
    team.fork()
    template(tmp_path, body="Two.\n")
    team.run("template", "update")
    team.back_to_main()
    template(tmp_path, body="Three.\n")
    team.run("template", "update")
    team.clash()

    assert team.actions(code=1)[".agent/skills/x/SKILL.md"] == "conflict"
    git(team.root, "checkout", f"--{side}", ".agent/skills/x")
    team.run("resolve")

    team.run("template", "update", "--check", code=int(is_behind))
    team.run("template", "update")
    assert team.read("x/SKILL.md").endswith("---\nThree.\n")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_what_was_typed_into_the_settings_after_the_merge_stopped_is_kept(team, style):
    git(team.root, "config", "merge.conflictStyle", style)
    settings_conflict(team, "agents: [codex]\n", "agents: [codex, gemini]\n", "agents: [codex, copilot]\n")
    typed = "# Ask the platform team.\ndefaults: {a: b}\n"
    team.write({"skillkit.yaml": (team.root / "skillkit.yaml").read_text() + typed})

    team.run("resolve")

    assert (team.root / "skillkit.yaml").read_text() == "agents: [codex, copilot, gemini]\n" + typed


def test_settings_that_one_side_deleted_need_a_person(team):
    team.write({"skillkit.yaml": "defaults: {a: b}\n"})
    team.fork()
    (team.root / "skillkit.yaml").unlink()
    team.back_to_main()
    team.write({"skillkit.yaml": "defaults: {a: c}\n"})
    team.clash()

    assert team.actions(code=1) == {"skillkit.yaml": "conflict"}
    git(team.root, "add", "skillkit.yaml")
    team.run("resolve")
