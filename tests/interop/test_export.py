"""Real agents install an export with the commands that it prints."""

import pytest

from tests.support.skills import SCRIPT


@pytest.fixture
def team(project):
    project.add("ui-flows/panes/resize", {"scripts/measure.sh": SCRIPT})
    project.add("review")
    return project


@pytest.mark.parametrize("options", [[], ["--by-category"], ["--plugin-json"]], ids=lambda each: "".join(each) or "one")
def test_an_agent_installs_an_export_and_lists_a_nested_skill_once(fresh_agent, team, author, tmp_path, options):
    exported = team.json("export", tmp_path / "our plugins", "--name", "acme", *options)
    assert fresh_agent.plugin_skills(author.root) == []

    for line in exported["install"][fresh_agent.name]:
        fresh_agent.paste(author.root, line)

    assert fresh_agent.plugin_skills(author.root) == ["resize", "review"]


def test_claude_code_validates_an_export_and_takes_each_change(claude_code, team, author, tmp_path):
    out = tmp_path / "market"
    for line in team.json("export", out, "--name", "acme")["install"]["claude-code"]:
        claude_code.paste(author.root, line)
    claude_code.validate(out)
    script = "skills/resize/scripts/measure.sh"

    # The second change goes back to the first version, so one of the two is to a version that sorts lower.
    for mode in (0o644, 0o755):
        (team.skills / "ui-flows/panes/resize/scripts/measure.sh").chmod(mode)
        team.run("export", out)

        assert (claude_code.update(author.root, "acme@acme") / script).stat().st_mode & 0o100 == mode & 0o100
