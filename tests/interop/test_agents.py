"""Real agents list what `link` exposes, and `doctor` knows what they will list."""

import pytest

from tests.support.skills import SCRIPT

LAYOUTS = {
    "symlinks": (".agent/skills", ()),
    "copies": (".agent/skills", ("--copy",)),
    "symlinks-in-place": (".agents/skills", ()),
    "copies-in-place": (".agents/skills", ("--copy",)),
}


def keep_skills_in(project, folder):
    if folder != project.skills_folder:
        project.write({"skillkit.yaml": f"skills-dir: {folder}\n"})
        project.skills = project.root / folder


def assert_lists(agent, project, names):
    """The agent lists exactly these, once each, and `doctor` says so too."""
    assert agent.listed(project) == names
    skills = project.json("doctor", "-a", agent.name, code=None)["skills"]
    sights = {skill["id"].rpartition("/")[2]: skill["agents"][agent.name]["sight"] for skill in skills}
    assert sights == dict.fromkeys(sights, "missed") | dict.fromkeys(names, "seen")


@pytest.mark.parametrize(("folder", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_nested_skill_is_listed_once_until_it_is_removed(agent, project, folder, options):
    keep_skills_in(project, folder)
    project.add("ui-flows/resize", {"scripts/measure.sh": SCRIPT})
    project.add("review")
    unlinked = {"gemini": ["review"], "copilot": ["resize", "review"]}[agent.name] if folder == ".agents/skills" else []
    assert_lists(agent, project, unlinked)

    project.run("link", "-a", agent.name, *options)
    assert_lists(agent, project, ["resize", "review"])

    project.run("mv", "resize", "layout/panes/adapt")
    assert_lists(agent, project, ["adapt", "review"])

    project.run("remove", "adapt", "--force")
    assert_lists(agent, project, ["review"])


def test_new_and_installed_skills_are_listed_until_the_links_are_removed(agent, project, upstream):
    project.run("install", upstream.url, "-a", agent.name)
    project.run("new", "testing/review", "-d", "Reviews a change. Use when asked for a review.", "-y")
    assert_lists(agent, project, ["resize", "review"])

    project.run("link", "--remove")
    assert_lists(agent, project, [])
