"""Resolving conflicts from the command line, on a terminal and from Python."""

import pytest

import skillkit
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.merge.trees import Base, merge
from tests.support.merging import merge_texts, tree
from tests.support.terminal import Terminal

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture
def two_additions(project, upstream):
    project.run("install", upstream.url)
    project.replace(SKILL, "phone.\n", "phone.\n4. Ask design.\n")
    upstream.release(SKILL, "phone.\n", "phone.\n4. Try a tablet.\n")
    return project


@pytest.fixture
def two_clashes(two_additions, upstream):
    two_additions.replace(SKILL, "600dp", "700dp")
    upstream.release(SKILL, "600dp", "840dp")
    return two_additions


def test_both_keeps_two_additions_and_says_what_was_merged(two_additions):
    assert "--conflict both" in two_additions.run("update", code=1).stderr

    run = two_additions.run("update", "--conflict", "both")

    assert "4. Ask design.\n5. Try a tablet.\n" in two_additions.read(SKILL)
    assert "merged with local edits: SKILL.md" in run.stdout
    assert "`skillkit diff ui-flows/resize`" in run.stdout
    assert "+4. Ask design." in two_additions.run("diff", "ui-flows/resize").stdout
    assert two_additions.backed_up() == ""


def test_how_to_read_a_merge_is_said_only_to_a_person_and_once_it_is_written(two_additions):
    dry_run = two_additions.run("update", "--conflict", "both", "--dry-run").stdout
    (skill,) = two_additions.json("update", "--conflict", "both")["skills"]

    assert "merged with local edits: SKILL.md" in dry_run
    assert "read the result" not in dry_run
    assert (skill["merged"], skill["callouts"]) == (["SKILL.md"], [])


def test_a_generated_skill_is_not_sent_to_skillkit_diff(project):
    project.run("template", "new", "house")
    template = project.root / "house/templates/team/skill/SKILL.md.jinja"
    project.run("new", "review", "-t", project.root / "house/templates/team", "--data", "owner=@us", "-y")
    project.append("review/SKILL.md", "\n## Mine\n\nAsk design.\n")
    template.write_text(template.read_text().replace("stop and tell", "tell"))

    stdout = project.run("template", "update").stdout

    assert "merged with local edits: SKILL.md" in stdout
    assert "read the result in .agent/skills/review; `git diff`" in stdout


def test_the_api_keeps_both(two_additions):
    (change,) = skillkit.update_skills(conflict="both", project=two_additions.root)

    assert change.error is None
    assert "4. Ask design.\n5. Try a tablet.\n" in two_additions.read(SKILL)


def test_both_leaves_a_skill_with_any_other_conflict_untouched(two_clashes):
    before = two_clashes.snapshot()

    (skill,) = two_clashes.json("update", "--conflict", "both", code=1)["skills"]

    assert two_clashes.snapshot() == before
    assert "both" not in skill["error"]["hint"]
    assert (skill["merged"], [conflict["path"] for conflict in skill["conflicts"]]) == ([], ["SKILL.md"])


@pytest.mark.needs_pty
def test_the_word_that_the_prompt_shows_keeps_your_side(two_clashes):
    terminal = Terminal(two_clashes, "update")

    terminal.answer("y[o]urs", "yours\n")
    terminal.answer("[b]oth", "b\n")

    assert terminal.finish() == 0
    assert "700dp" in two_clashes.read(SKILL)


@pytest.mark.needs_pty
def test_a_terminal_asks_about_each_clash_and_backs_up_what_an_answer_discards(two_clashes):
    terminal = Terminal(two_clashes, "update")

    terminal.answer("[s]kip", "b\n")
    assert "700dp" in terminal.screen
    assert "[b]oth" not in terminal.screen
    terminal.answer("answer with one of", "theirs\n")
    terminal.answer("[b]oth", "b\n")

    assert terminal.finish() == 0
    text = two_clashes.read(SKILL)
    assert "840dp" in text
    assert "4. Ask design.\n5. Try a tablet.\n" in text
    assert "700dp" in two_clashes.backed_up()


@pytest.mark.needs_pty
def test_enter_skips_the_skill_whatever_was_answered_before(two_clashes):
    before = two_clashes.snapshot()
    terminal = Terminal(two_clashes, "update")

    terminal.answer("[s]kip", "t\n")
    terminal.answer("[b]oth", "\n")

    assert terminal.finish() == 1
    assert two_clashes.snapshot() == before


@pytest.mark.needs_pty
@pytest.mark.parametrize("options", [["-y"], ["--conflict", "skip"], ["--dry-run"]])
def test_a_terminal_does_not_ask_when_told_what_to_do(two_clashes, options):
    terminal = Terminal(two_clashes, "update", *options)

    assert terminal.finish() == 1
    assert "[s]kip" not in terminal.screen


@pytest.mark.parametrize("prefix", ["", "\0"], ids=["text", "binary"])
def test_an_answer_applies_only_to_the_content_that_was_shown(prefix):
    base, ours, theirs = (prefix + text for text in ("a\n", "b\n", "c\n"))
    (clash,) = merge_texts(base, ours, theirs, "f").conflicts[0].clashes

    def choice_for(our_text):
        choices = Choices(answers={clash: OnConflict.THEIRS})
        result = merge(Base.from_tree(tree({"f": base})), tree({"f": our_text}), tree({"f": theirs}), choices)
        return result.conflicts[0].clashes[0].choice

    assert choice_for(ours) is OnConflict.THEIRS
    assert choice_for(ours + "saved meanwhile\n") is OnConflict.SKIP
