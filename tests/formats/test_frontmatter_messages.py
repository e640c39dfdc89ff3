"""What is said about a faulty frontmatter gives the true reason."""

import pytest

from tests.support.skills import skill_md, write_files


@pytest.mark.parametrize(
    ("description", "said"),
    [("[fill this in]", "the description is not text"), ("~", "the frontmatter has no description")],
)
def test_a_description_that_is_not_text_is_told_from_a_missing_one(project, tmp_path, description, said):
    source = write_files(tmp_path / "resize", {"SKILL.md": skill_md(description=description)})

    assert said in project.run("install", source, code=1).stderr


@pytest.mark.parametrize(
    ("description", "said"),
    [
        ("(Beta) Use when: a layout adapts.", "contains a colon"),
        ("-v prints more. Use when: a layout adapts.", "contains a colon"),
        ("- Use when a layout adapts.", "starts with -"),
        ("`resize` helps. Use when a layout adapts.", "starts with `"),
    ],
)
def test_a_value_that_needs_quotes_is_told_why(project, description, said):
    project.add("resize", {"SKILL.md": skill_md(description=description)})

    assert f"the value of description {said}, so it needs quotes" in [each["message"] for each in project.findings()]
