"""Copies count for drift, and an edit that was made in one can be taken into its skill."""

import json
import shutil

import pytest

from tests.support.skills import write_files, write_skill

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture(params=["own", "installed"])
def copied(request, project, upstream):
    if request.param == "own":
        shutil.copytree(upstream.skills, project.skills)
    else:
        project.run("install", upstream.root)
    project.run("link", "--copy", "-a", "gemini,claude-code")
    return project


def edit_copy(project, old, new, folder=".agents"):
    file = project.root / folder / "skills/resize/SKILL.md"
    assert old in file.read_text("utf-8")
    file.write_bytes(file.read_text("utf-8").replace(old, new).encode())


def copy_states(project):
    return [copy["state"] for copy in project.json("status")["copies"]]


def test_an_edited_copy_fails_the_check_and_shows_in_the_diff(copied):
    copied.run("status", "--check")
    edit_copy(copied, "600dp", "720dp")

    for words in ([], ["resize"], ["ui-flows"]):
        assert "link --take-edits" in copied.run("status", "--check", *words, code=1).stderr
        assert "+2. Above 720dp" in copied.run("diff", *words).stdout
    assert copy_states(copied) == ["edited", "clean"]
    assert "link --take-edits" in copied.run("link", code=1).stderr
    assert "link --take-edits" in copied.run("doctor", code=1).stdout


def test_a_stale_copy_fails_the_check_until_it_is_renewed(project):
    project.add("resize")
    project.add("other")
    project.run("link", "--copy", "-a", "gemini")
    project.replace("resize/SKILL.md", "600dp", "720dp")

    assert "copy of a skill is out of date" in project.run("status", "--check", code=1).stderr
    assert "-2. Above 720dp" in project.json("diff")["copies"][0]["diff"]
    project.run("status", "--check", "other")

    project.run("link")
    project.run("status", "--check")


def test_edits_in_the_skill_and_in_each_copy_are_merged_in_a_clone_without_history(copied, empty_the_cache):
    edit_copy(copied, "600dp", "720dp")
    edit_copy(copied, "the activity", "the fragment", ".claude")
    write_files(copied.root / ".claude/skills/resize", {"notes.md": "Notes"})
    (copied.root / ".agents/skills/resize/scripts/measure.sh").unlink()
    copied.replace(SKILL, "# Resize", "# Resizing")
    copied.commit()
    clone = copied.clone("clone")
    empty_the_cache()

    clone.run("link", "--take-edits")

    assert all(text in clone.read(SKILL) for text in ("720dp", "the fragment", "# Resizing"))
    assert sorted(path.name for path in (clone.skills / "ui-flows/resize").rglob("*")) == ["SKILL.md", "notes.md"]
    assert copy_states(clone) == ["clean", "clean"]


@pytest.mark.parametrize(("side", "kept", "dropped"), [("ours", "840dp", "720dp"), ("theirs", "720dp", "840dp")])
def test_a_conflict_leaves_both_alone_until_a_side_is_chosen(copied, side, kept, dropped):
    edit_copy(copied, "600dp", "720dp")
    copied.replace(SKILL, "600dp", "840dp")
    before = copied.snapshot()

    for flags in ([], ["--conflict", "both"]):
        assert copied.json("link", "--take-edits", *flags, code=1)["error"]["code"] == "conflict"
    assert copied.snapshot() == before
    copied.run("link", "--take-edits", "--conflict", side)

    assert (kept in copied.read(SKILL), dropped in copied.backed_up()) == (True, True)
    assert copy_states(copied) == ["clean", "clean"]


def test_two_additions_can_both_be_kept_and_markers_fail_the_command(project):
    project.add("ui-flows/resize", body="- One\n")
    project.run("link", "--copy", "-a", "gemini")
    edit_copy(project, "- One\n", "- One\n- From the copy\n")
    project.append(SKILL, "- From the skill\n")

    project.run("link", "--take-edits", "--conflict", "both")
    assert project.read(SKILL).endswith("- One\n- From the skill\n- From the copy\n")

    edit_copy(project, "One", "Uno")
    project.replace(SKILL, "One", "Eins")
    project.run("link", "--take-edits", "--conflict", "markers", code=1)
    assert "<<<<<<<" in project.read(SKILL)


def test_a_marker_without_the_originals_still_gives_up_an_edit(copied):
    marker = copied.root / ".agents/skills/resize/.skillkit-copy.json"
    marker.write_text(
        json.dumps({key: value for key, value in json.loads(marker.read_text()).items() if key != "originals"})
    )
    edit_copy(copied, "600dp", "720dp")

    assert "-2. Above 600dp" in copied.run("diff").stdout
    copied.run("link", "--take-edits")

    assert "720dp" in copied.read(SKILL)


def test_an_edit_that_was_made_in_both_needs_no_force(copied):
    edit_copy(copied, "600dp", "720dp")
    copied.replace(SKILL, "600dp", "720dp")

    copied.run("link")

    assert copy_states(copied) == ["clean", "clean"]


@pytest.mark.needs_git
def test_a_copy_has_the_installed_files_that_the_skills_gitignore_names(project, upstream):
    upstream.write({"skills/ui-flows/resize/data.json": "{}"})
    upstream.commit()
    upstream.write({"skills/ui-flows/resize/.gitignore": "*.json\n"})
    upstream.commit()
    project.run("link", "--copy", "-a", "gemini")

    project.run("install", upstream.url + "#main")

    assert (project.root / ".agents/skills/resize/data.json").exists()
    project.run("status", "--check")


def test_identical_copies_made_by_hand_are_seen(project):
    for folder in (".claude", ".agents"):
        write_skill(project.root / folder / "skills/resize")

    project.run("doctor", "-a", "gemini,copilot,claude-code")

    write_skill(project.root / ".agents/skills/resize", body="Something else.")
    assert "duplicate name" in project.run("doctor", "-a", "copilot", code=1).stdout


def with_hidden_text(project, *words):
    return [finding["path"] for finding in project.findings(*words) if finding["rule"] == "hidden-unicode"]


def test_check_reads_an_edited_copy_and_never_repairs_it(copied):
    edit_copy(copied, "600dp", "600dp\u202e")
    edited = (copied.root / ".agents/skills/resize/SKILL.md").read_text()

    for words in ([], ["resize"], [".agents/skills"], ["--fix"]):
        assert with_hidden_text(copied, *words) == [".agents/skills/resize/SKILL.md"]
    assert (copied.root / ".agents/skills/resize/SKILL.md").read_text() == edited


def test_check_reads_a_duplicate_of_a_copy_even_with_a_damaged_marker(copied):
    duplicate = shutil.copytree(copied.root / ".claude/skills/resize", copied.root / ".claude/skills/mine")
    write_files(duplicate, {"notes.md": "Hidden\u202e", ".skillkit-copy.json": "<<<<<<<"})

    assert with_hidden_text(copied) == [".claude/skills/mine/notes.md"]


def test_a_skill_that_is_the_whole_project_does_not_hold_its_own_copy(project):
    write_skill(project.root, {"skillkit.yaml": "agents: [claude-code]\nlink-mode: copy\n"})
    before = project.findings()

    project.run("link", "--copy", "-a", "claude-code")

    assert project.findings() == before
    project.run("status", "--check")
