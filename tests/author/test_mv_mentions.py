"""`mv` repairs or names the mentions of a skill in AGENTS.md and its like."""

import pytest

from tests.support.skills import write_skill


def read(project, path):
    return (project.root / path).read_bytes().decode()


def test_calls_and_links_are_repaired_and_undo_takes_that_back(project):
    project.add("a")
    text = "\ufeffUse @a. See [the steps](.agent/skills/a/SKILL.md#steps).\r\nNot me@a, @a-b, @a/b or ../a word.\r\n"
    project.write({"AGENTS.md": text, ".cursor/rules/ui.mdc": "Read ../../.agent/skills/a/SKILL.md"})
    before = project.snapshot()

    assert "AGENTS.md" in project.run("mv", "a", "ui/b", "--dry-run").stderr
    assert project.snapshot() == before
    assert project.json("mv", "a", "ui/b")["warnings"] == []

    assert read(project, "AGENTS.md") == text.replace("@a.", "@b.").replace("skills/a", "skills/ui/b")
    assert read(project, ".cursor/rules/ui.mdc") == "Read ../../.agent/skills/ui/b/SKILL.md"
    project.run("undo")
    assert project.snapshot() == before


@pytest.mark.parametrize("mention", ["Run /a now.", "Use `a`.", "The a skill.", "```\n@a\n```", ".claude/skills/a/"])
def test_a_doubtful_mention_is_named_and_left_alone(project, mention):
    project.add("a")
    project.write({"CLAUDE.md": mention})

    assert "still mentioned at CLAUDE.md:" in project.run("mv", "a", "b").stderr
    assert read(project, "CLAUDE.md") == mention


@pytest.mark.needs_git
def test_other_pages_and_nested_projects_are_only_named(project):
    project.add("a")
    write_skill(project.root / "web/.agent/skills/a")
    project.write(dict.fromkeys(("README.md", "lib/AGENTS.md", "web/AGENTS.md"), "Hello.\nUse @a.\n"))

    warnings = project.run("mv", "a", "b").stderr

    assert "README.md:2" in warnings
    assert "web/AGENTS.md:2" in warnings
    assert read(project, "README.md") == read(project, "web/AGENTS.md") == "Hello.\nUse @a.\n"
    assert read(project, "lib/AGENTS.md") == "Hello.\nUse @b.\n"


@pytest.mark.needs_symlinks
def test_a_symlink_stays_one_and_a_file_outside_the_project_is_only_named(project, tmp_path):
    project.add("a")
    project.write({"AGENTS.md": "Use @a.\n"})
    (tmp_path / "shared.md").write_text("Use @a.\n")
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (project.root / "GEMINI.md").symlink_to(tmp_path / "shared.md")

    assert "GEMINI.md:1" in project.run("mv", "a", "b").stderr

    assert (project.root / "CLAUDE.md").is_symlink()
    assert (read(project, "CLAUDE.md"), read(project, "GEMINI.md")) == ("Use @b.\n", "Use @a.\n")


def test_a_file_in_an_old_encoding_is_named_and_keeps_its_bytes(project):
    project.add("a")
    project.write({"AGENTS.md": b"Caf\xe9: use @a.\n"})

    assert "AGENTS.md:1" in project.run("mv", "a", "b").stderr
    assert (project.root / "AGENTS.md").read_bytes() == b"Caf\xe9: use @a.\n"


@pytest.mark.parametrize("start", ["", "./"])
def test_a_link_that_leads_down_from_the_page_is_repaired(project, start):
    write_skill(project.root / ".claude/skills/a")
    project.write({".claude/CLAUDE.md": f"See [the steps]({start}skills/a/SKILL.md).\n"})

    assert project.json("mv", "a", "ui/")["warnings"] == []
    assert read(project, ".claude/CLAUDE.md") == f"See [the steps]({start}skills/ui/a/SKILL.md).\n"


def test_an_ignore_entry_with_the_old_name_is_named_once(project):
    project.add("a")
    project.write({"skillkit.yaml": "ignore:\n  a: [placeholder]\n"})

    assert project.run("mv", "a", "b").stderr.count("still names a") == 1


def test_code_that_starts_with_the_name_is_named_and_left_alone(project):
    project.add("tailwind")
    project.write({"AGENTS.md": "Call `@tailwind`.\nWrite `@tailwind base;` first.\n"})

    assert "AGENTS.md:2" in project.run("mv", "tailwind", "styling").stderr

    assert read(project, "AGENTS.md") == "Call `@styling`.\nWrite `@tailwind base;` first.\n"


@pytest.mark.parametrize("root", ["$CLAUDE_PROJECT_DIR", '"$CLAUDE_PROJECT_DIR"', r"\"${GEMINI_PROJECT_DIR}\""])
def test_a_path_from_a_hooks_variable_is_repaired_and_a_similar_file_is_not(project, root):
    project.add(
        "a", {"scripts/run.sh": "true"}, body=f"Run {root}/.agent/skills/a/scripts/run.sh. See .agent/skills/a.md"
    )

    project.run("mv", "a", "b")

    assert f"Run {root}/.agent/skills/b/scripts/run.sh. See .agent/skills/a.md" in project.read("b/SKILL.md")


def test_the_cases_of_a_renamed_skill_still_expect_it(project):
    cases = '{"skill_name": "%s", "evals": [{"question": "Fit resize", "expected_skill": "ui/%s"}]}'
    project.add("ui/resize", {"evals/evals.json": cases % ("resize", "resize")})

    project.run("mv", "resize", "ui/fit")

    assert project.read("ui/fit/evals/evals.json") == cases % ("fit", "fit")


@pytest.mark.needs_git
def test_a_script_and_a_skill_that_still_use_the_old_name_are_named(project):
    project.add("resize", {"scripts/x.sh": "#!/bin/sh\n"})
    project.add("review", body="First call @resize.\n")
    project.add("other", body="Modes: `crop`, `resize`.\n")
    project.write({"near.sh": ".agent/skills/resize-all/x.sh\n", "x.bin": b"\0 .agent/skills/resize"})
    project.write({"ci.sh": "set -e\n$ROOT/.agent/skills/resize/scripts/x.sh\n", "app.js": "fetch('/resize')\n"})

    said = project.run("mv", "resize", "fit").stderr

    assert "mentioned in ci.sh;" in said
    assert "mentioned at .agent/skills/review/SKILL.md:" in said
    assert said.count("correct it by hand") == 2
