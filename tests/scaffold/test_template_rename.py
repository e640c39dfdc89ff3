import pytest

from tests.support.templates import template

SKILL = """\
---
name: {{ name }}
description: Builds. Use when asked to build.
---

# {{ name | replace("-", " ") | capitalize }}

TODO: say what this is for.

## Gotchas

None yet.
"""


@pytest.fixture
def release(project, tmp_path):
    """Generates `build-app` and writes its intro. Returns a function that changes the template."""
    project.run("new", "build-app", "-t", template(tmp_path, files={"SKILL.md.jinja": SKILL}))
    project.replace("build-app/SKILL.md", "TODO: say what this is for.", "Our build has three flavours.")
    return lambda old, new: template(tmp_path, files={"SKILL.md.jinja": SKILL.replace(old, new)})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "title"), [("ship-it", "# Ship it"), ("build-app-v2", "# Build app v2"), ("app", "# App")]
)
def test_a_renamed_skill_gets_its_new_title_above_the_authors_intro(project, release, name, title, newline):
    project.replace("build-app/SKILL.md", "\n", newline)
    project.run("mv", "build-app", name)
    release("None yet.", "Caches go stale.")

    project.run("sync")

    body = f"{title}\n\nOur build has three flavours.\n\n## Gotchas\n\nCaches go stale.\n"
    assert project.read(f"{name}/SKILL.md").endswith(body.replace("\n", newline))


def test_a_title_that_the_author_wrote_stays_after_a_rename(project, release):
    project.replace("build-app/SKILL.md", "# Build app", "# Making a release")
    project.run("mv", "build-app", "ship-it")
    release("None yet.", "Caches go stale.")

    project.run("sync")

    assert "# Making a release\n" in project.read("ship-it/SKILL.md")
    assert "Caches go stale." in project.read("ship-it/SKILL.md")


def test_a_title_that_the_template_itself_changed_still_conflicts_with_the_intro(project, release):
    project.run("mv", "build-app", "ship-it")
    release("# {{", "# Never {{")

    assert "renamed or restructured" in project.run("sync", code=1).stderr
