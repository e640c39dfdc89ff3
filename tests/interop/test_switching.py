"""A real installer puts a skill in place, somebody edits it, and skillkit takes it over."""

import pytest

from tests.interop.installers import Gh, OpenSkills, Skills
from tests.support.installers import changed_lines, edit
from tests.support.peers import UnavailableError
from tests.support.projects import Upstream
from tests.support.skills import BODY, SCRIPT, snapshot

# All that gh writes differently: comments, quotes, order, flow and folded styles, numbers, dates and nothing at all.
FRONTMATTER = """\
---
name: resize
# Keep this short.
description: >
  Resizes UI components: panes, lists and "cards".
  Use when a layout must adapt 🚀.
license: 'MIT'
allowed-tools: [Read, "Bash(git diff:*)"]
user-invocable: True
compatibility:
metadata:
  version: 1.10
  reviewed: 2026-01-31
  draft: no
  step10: b
  step9: "#a"
  Owner: {team: design}
---
"""
FILES = {"scripts/measure.sh": SCRIPT, "metadata.json": "{}\n", "_a.md": "A\n", "a-b.md": "B\n", "a/é.md": "C\n"}


@pytest.fixture(params=[Skills, Gh, OpenSkills])
def tool(request, tmp_path):
    try:
        return request.param(tmp_path)
    except UnavailableError as error:
        pytest.skip(f"{request.param.__name__} can't be run: {error}")


@pytest.fixture
def upstream(tmp_path):
    repository = Upstream(tmp_path / "skills.git")
    repository.add("resize", {"SKILL.md": FRONTMATTER + BODY, **FILES})
    repository.commit("v0.9.0")
    repository.release("resize/SKILL.md", "Measure the window", "Measure the pane", "v1.0.0")
    return repository


@pytest.mark.parametrize("scope", [[], ["-g"]], ids=["project", "user"])
def test_an_edit_and_an_update_both_arrive(tool, upstream, project, scope):
    tool.add(project, upstream, is_global=bool(scope))
    root = tool.user if scope else project.root
    place = next(path.parent for path in sorted(root.glob(".*/skills/resize/SKILL.md")))
    edit(place, "phone", "tablet")
    upstream.release("resize/SKILL.md", "recreates the activity", "keeps the state", "v1.1.0")
    before = snapshot(place)

    adopted = project.run(*scope, "adopt")

    assert ("guess" in adopted.text) == isinstance(tool, OpenSkills)
    assert snapshot(place) == before
    assert changed_lines(project, *scope) == ["-3. Check the result on a phone.", "+3. Check the result on a tablet."]

    project.run(*scope, "update")

    upstream.replace("resize/SKILL.md", "phone", "tablet")
    assert snapshot(place, skip=[".openskills.json"]) == snapshot(upstream.skills / "resize")


def test_an_unedited_skill_is_clean_with_or_without_its_record(tool, upstream, project):
    tool.add(project, upstream)
    upstream.release("resize/SKILL.md", "600dp", "840dp", "v1.1.0")

    assert "guess" not in project.run("adopt").text
    assert project.states() == {"resize": "clean"}
    project.run("adopt", "--remove-records")
    assert project.states() == {"resize": "clean"}
