"""Choosing among skills when another tool installed some of them."""

import pytest

from tests.support.installers import with_gh


@pytest.mark.parametrize("word", ["resize", "acme/resize", "acme/resize/", ".agents/skills/acme/resize"])
def test_another_tools_skill_is_packed_when_it_is_named(upstream, project, word):
    with_gh(upstream, project, home=".agents/skills/acme")

    assert "left out" not in project.run("pack", word).text


def test_another_tools_skill_is_left_out_of_its_category(upstream, project):
    with_gh(upstream, project, home=".agents/skills/acme")

    assert "left out 1 skill that another tool installed: acme/resize" in project.run("pack", "acme", code=None).text
