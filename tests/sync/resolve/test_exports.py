"""Two branches that each export always conflict. `resolve` names that, and `export` settles it."""

import re

import pytest

pytestmark = pytest.mark.needs_git

SKILL = "ui-flows/resize/SKILL.md"


def each_exports(team, *arguments):
    team.add("retired")
    team.run("export", *arguments)
    team.fork()
    team.replace(SKILL, "600dp", "840dp")
    team.add("theirs")
    team.run("export", *arguments)
    team.back_to_main()
    team.replace(SKILL, "600dp", "720dp")
    team.run("remove", "retired", "--force")
    team.run("export", *arguments)
    team.clash()
    team.write({f".agent/skills/{SKILL}": re.sub(r"(?s)<{7}.*>{7}.*?\n", "Neither.\n", team.read(SKILL))})


@pytest.mark.parametrize("arguments", [["plugin"], ["."], ["plugin", "--by-category"]], ids=" ".join)
def test_export_rebuilds_what_two_branches_exported(team, arguments):
    each_exports(team, *arguments)

    assert f"run `skillkit export {arguments[0]}`" in team.run("resolve", code=1).stderr
    team.run("export", *arguments, "--check", code=1)
    exported = team.json("export", *arguments)

    team.run("resolve")
    team.run("export", *arguments, "--check")
    assert [skill["id"] for skill in exported["skills"]] == ["ui-flows/resize", "theirs"]
    assert (team.root / arguments[0] / exported["skills"][0]["folder"] / "SKILL.md").read_text() == team.read(SKILL)


def test_an_edit_to_a_conflicted_export_is_not_lost(team):
    each_exports(team, "plugin")
    copy = "plugin/skills/resize/SKILL.md"
    team.write({copy: (team.root / copy).read_text() + "Typed here by mistake.\n"})
    before = team.snapshot()

    assert copy in team.run("export", "plugin", code=1).stderr
    assert team.snapshot() == before


def test_an_underlined_heading_is_not_a_conflict_marker(team):
    team.append(SKILL, "\nExample\n=======\n\nText.\n")
    each_exports(team, "plugin")

    team.run("export", "plugin")

    assert (team.root / "plugin/skills/resize/SKILL.md").read_text() == team.read(SKILL)
