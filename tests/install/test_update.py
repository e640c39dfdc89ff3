import shutil

import pytest

from skillkit.base.shell import format_command_line
from tests.support.projects import git
from tests.support.skills import SCRIPT, snapshot

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture
def installed(project, upstream):
    project.run("install", upstream.url)
    return project


@pytest.fixture
def clashing(installed, upstream):
    upstream.add("other")
    upstream.commit()
    installed.run("install", upstream.url, "-s", "other")
    installed.replace(SKILL, "600dp", "700dp")
    installed.append(SKILL, "Mine.\n")
    upstream.append("other/SKILL.md", "Newer.\n")
    upstream.replace(SKILL, "# Resize", "# Resizing")
    upstream.release(SKILL, "600dp", "840dp")
    return installed


def test_a_teammates_clone_with_autocrlf_and_an_empty_cache_merges_all_three_changes(
    installed, upstream, empty_the_cache
):
    installed.commit()
    clone = installed.clone("clone", "--config", "core.autocrlf=true")
    empty_the_cache()
    assert "\r\n" in clone.read(SKILL)
    clone.run("status", "--check")
    clone.replace(SKILL, "Resizes UI components.", "Resizes our panes.")
    clone.replace(SKILL, "Measure the window.", "Measure twice.")
    upstream.replace(SKILL, '"1.0"', '"1.1"')
    upstream.release(SKILL, "600dp", "840dp", "v1.1.0")

    clone.run("update")

    text = clone.read(SKILL)
    assert all(change in text for change in ("Resizes our panes.", "Measure twice.", "840dp", '"1.1"'))
    assert text.count("\n") == text.count("\r\n")


@pytest.mark.parametrize("kind", ["folder", "archive"])
def test_every_kind_of_source_merges(project, upstream, kind):
    def source():
        return upstream.root if kind == "folder" else upstream.root / upstream.json("pack")["path"]

    project.run("install", source())
    project.append(SKILL, "Ask design first.\n")
    upstream.replace(SKILL, '"1.0"', '"1.1"')
    upstream.replace(SKILL, "600dp", "840dp")

    project.run(*(["update"] if kind == "folder" else ["install", source()]))

    assert project.read(SKILL) == upstream.read(SKILL) + "Ask design first.\n"


def test_the_base_comes_from_the_projects_history_or_else_it_is_a_conflict(project, upstream, empty_the_cache):
    project.run("install", upstream.root)
    project.commit()
    project.append(SKILL, "Mine.\n")
    project.commit()
    upstream.replace(SKILL, "600dp", "840dp")
    upstream.append("ui-flows/resize/scripts/measure.sh", "echo more\n")
    empty_the_cache()
    (upstream.root / ".git").rename(upstream.root.parent / "history")  # That has the base too.
    (project.root / ".git").rename(project.root / "hidden")

    assert "is not available" in project.run("update", code=1).stderr
    (project.root / "hidden").rename(project.root / ".git")
    project.run("update")

    assert project.read(SKILL) == upstream.read(SKILL) + "Mine.\n"


def test_a_conflict_leaves_that_skill_untouched_and_the_others_go_ahead(clashing):
    before, entry = clashing.read(SKILL), clashing.lock["ui-flows/resize"]

    stderr = clashing.run("update", code=1).stderr

    assert "700dp" in stderr
    assert "840dp" in stderr
    assert (clashing.read(SKILL), clashing.lock["ui-flows/resize"]) == (before, entry)
    assert clashing.read("other/SKILL.md").endswith("Newer.\n")


@pytest.mark.parametrize(
    ("choice", "code", "present", "absent"),
    [
        ("ours", 0, ["700dp"], "840dp"),
        ("theirs", 0, ["840dp"], "700dp"),
        ("markers", 1, ["<<<<<<<", "700dp", "840dp"], "600dp"),
    ],
)
def test_a_conflict_is_settled_as_asked_and_the_rest_is_still_merged(clashing, choice, code, present, absent):
    run = clashing.run("update", "--conflict", choice, code=code)

    text = clashing.read(SKILL)
    assert all(part in text for part in (*present, "Mine.", "# Resizing"))
    assert absent not in text
    assert ("700dp" in clashing.backed_up()) == ("backed up to" in run.stderr) == (choice == "theirs")
    assert ("conflict-markers" in clashing.rules()) == (choice == "markers")
    assert ("still has conflict markers" in clashing.run("update").stderr) == (choice == "markers")


def test_a_skill_that_is_too_deep_to_read_does_not_hide_an_update_of_another(project, author):
    author.add("a")
    author.add("b")
    project.run("install", author.root, "--all")
    project.write({".agent/skills/a/" + "d/" * 40 + "file": ""})
    author.append("b/SKILL.md", "More.\n")

    assert [skill["action"] for skill in project.json("update")["skills"]] == ["unchanged", "updated"]


def test_accept_names_the_files_that_still_have_markers(clashing):
    clashing.run("update", "--conflict", "markers", code=1)

    assert (
        "delete the markers, in .agent/skills/ui-flows/resize/SKILL.md"
        in clashing.run("accept", "resize", code=1).stderr
    )


def test_status_accept_and_diff_follow_an_edit(installed, upstream):
    installed.write({".agent/skills/ui-flows/resize/.env": "A=1"})
    installed.run("status", "--check")
    installed.append(SKILL, "Mine.\n")

    assert installed.json("status", "--check", code=1)["skills"][0]["files"] == {"SKILL.md": "modified"}
    assert "\n+Mine.\n" in installed.run("diff").stdout
    installed.run("accept", "resize")
    installed.run("status", "--check")

    upstream.release(SKILL, "600dp", "840dp")
    installed.run("update")
    assert installed.states() == {"ui-flows/resize": "accepted"}
    assert installed.read("ui-flows/resize/.env") == "A=1"


@pytest.mark.needs_posix_modes
def test_a_lost_exec_bit_is_an_edit_even_after_accept(installed):
    installed.append(SKILL, "Mine.\n")
    installed.run("accept", "resize")
    (installed.skills / "ui-flows/resize/scripts/measure.sh").chmod(0o644)
    assert installed.states() == {"ui-flows/resize": "modified"}


def test_looking_ahead_writes_nothing_and_calls_out_new_powers(installed, upstream, tmp_path):
    upstream.append("ui-flows/resize/scripts/measure.sh", "rm -rf build\n")
    upstream.release(SKILL, "metadata:", "allowed-tools: Bash\nmetadata:")
    before = snapshot(tmp_path, skip=())

    outputs = [installed.run(*command).stdout for command in (["diff", "--upstream"], ["update", "--dry-run"])]

    for text in (
        "+rm -rf build",
        "script scripts/measure.sh is modified",
        "allowed-tools changes from nothing to Bash",
    ):
        assert all(text in output for output in outputs)
    assert "update available" in installed.run("outdated", "--check", code=1).stdout
    assert snapshot(tmp_path, skip=()) == before


@pytest.mark.needs_git
def test_a_range_follows_tags_and_outdated_shows_what_lies_beyond(project, upstream):
    project.run("install", upstream.url, "--version", "^1.0")
    for tag in ("v1.2.0", "v1.10.0", "v1.11.0-rc.1", "v2.0.0"):
        upstream.append(SKILL, tag + "\n")
        upstream.commit(tag)

    [versions] = project.json("outdated")["skills"]
    assert (versions["current"], versions["wanted"], versions["latest"]) == ("v1.0.0", "v1.10.0", "v2.0.0")
    project.run("update")
    assert project.read(SKILL).endswith("v1.10.0\n")
    assert not project.json("outdated")["skills"][0]["outdated"]
    project.run("update", "--version", "^2")
    assert project.lock["ui-flows/resize"]["range"] == "^2"


@pytest.mark.parametrize("source", ["url", "folder"])
def test_upstreams_new_category_is_followed_unless_the_user_placed_the_skill(project, upstream, source):
    source = upstream.url if source == "url" else upstream.skills / "ui-flows/resize"
    project.run("install", source)
    project.run("install", source, "--as", "mine/fit")
    project.append(SKILL, "Mine.\n")
    git(upstream.root, "mv", "skills/ui-flows", "skills/layout")
    upstream.add("newcomer")
    upstream.commit()

    assert "newcomer" in project.run("update").stderr

    assert project.states() == {"layout/resize": "modified", "mine/fit": "clean"}
    assert project.read("layout/resize/SKILL.md").endswith("Mine.\n")
    assert not (project.skills / "ui-flows").exists()


def test_a_skill_that_upstream_deleted_is_reported_and_kept(installed, upstream):
    shutil.rmtree(upstream.skills)
    upstream.commit()
    before = installed.snapshot()

    assert "no longer in" in installed.run("update", code=1).stderr
    assert installed.snapshot() == before


@pytest.mark.needs_git
def test_an_unreachable_source_is_never_up_to_date(installed, upstream):
    shutil.rmtree(upstream.root)

    for command in (["update"], ["outdated"], ["diff", "--upstream"]):
        assert "does not appear to be a git repository; Could not" in installed.run(*command, code=3).stderr


def test_a_newly_required_skill_comes_along(installed, upstream):
    upstream.add("base")
    upstream.release(SKILL, "metadata:\n", "metadata:\n  requires-skills: base\n")

    installed.run("update")

    assert installed.ids() == ["base", "ui-flows/resize"]
    assert "still required by ui-flows/resize" in installed.run("remove", "base").stderr


@pytest.mark.needs_symlinks
def test_a_users_file_in_the_way_of_a_new_one_is_backed_up(installed, upstream):
    (installed.skills / "ui-flows/resize/notes.md").symlink_to("SKILL.md")
    upstream.write({"skills/ui-flows/resize/notes.md": "Theirs"})
    upstream.commit()

    assert "backed up to" in installed.run("update").stderr
    assert installed.read("ui-flows/resize/notes.md") == "Theirs"


def test_remove_deletes_the_skill_its_entry_and_its_empty_category(installed):
    installed.run("rm", "resize")

    assert (list(installed.skills.iterdir()), installed.lock) == ([], {})


def test_removing_a_users_work_needs_force_and_can_be_undone_from_the_backup(installed):
    installed.append(SKILL, "Mine.\n")
    installed.add("own", {"a.sh": SCRIPT, ".env": "A=1"})
    before = snapshot(installed.skills)

    assert "--force" in installed.run("uninstall", "resize", "own", code=1).stderr
    assert snapshot(installed.skills) == before
    backups = installed.json("remove", "resize", "own", "--force")["backups"]

    assert not list(installed.root.rglob("SKILL.md"))
    for backup, skill_id in zip(backups, ["ui-flows/resize", "own"], strict=True):
        folder = shutil.move(installed.root / backup, installed.skills / skill_id)
        (folder / "SKILL.md.bak").rename(folder / "SKILL.md")
    assert snapshot(installed.skills) == before


@pytest.mark.needs_git
def test_a_tag_that_changes_no_skill_is_not_outdated(project, upstream):
    project.run("install", upstream.url, "--version", "^1")
    upstream.write({"README.md": "About these skills."})
    upstream.commit("v1.1.0")

    [versions] = project.json("outdated", "--check")["skills"]

    assert (versions["outdated"], versions["latest"]) == (False, "v1.1.0")
    assert project.json("update")["skills"][0]["action"] == "unchanged"


@pytest.mark.parametrize("kind", ["catalogue", "git", "folder"])
def test_a_skill_with_only_its_env_file_left_is_missing_and_update_restores_it(project, upstream, kind):
    upstream.run("publish", "../site")
    project.run("install", {"catalogue": "../site", "git": upstream.url, "folder": upstream.root}[kind])
    shutil.rmtree(project.skills)
    project.write({".agent/skills/ui-flows/resize/.env": "A=1"})
    assert project.states() == {"ui-flows/resize": "missing"}

    assert project.json("update")["skills"][0]["action"] == "restored"

    assert project.states() == {"ui-flows/resize": "clean"}
    assert project.read("ui-flows/resize/.env") == "A=1"


@pytest.mark.parametrize("pattern", ["config.json", "local/"])
def test_an_ignored_file_of_ours_conflicts_with_one_that_upstream_adds(installed, upstream, pattern):
    path = "ui-flows/resize/" + ("config.json" if pattern == "config.json" else "local/config.json")
    installed.write({".agent/skills/ui-flows/resize/.skillignore": pattern, f".agent/skills/{path}": '"ours"\n'})
    upstream.write({f"skills/{path}": '"theirs"\n'})
    upstream.commit()

    [skill] = installed.json("update", code=1)["skills"]

    assert (skill["action"], installed.read(path)) == ("conflict", '"ours"\n')
    installed.run("update", "--conflict", "theirs")
    assert (installed.read(path), '"ours"' in installed.backed_up()) == ('"theirs"\n', True)


@pytest.mark.parametrize("command", ["update", "outdated", "diff"])
def test_a_command_for_one_project_says_that_it_leaves_out_those_inside(project, upstream, command):
    project.write({"feature/pay/skillkit.yaml": ""})
    project.run("-C", project.root / "feature/pay", "install", upstream.url)

    assert "add -C feature/pay" in project.run(command).stderr


def test_the_way_to_a_nested_project_starts_from_the_current_folder(project, upstream):
    project.write({"my app/skillkit.yaml": "", "docs/index.md": "", "skillkit.yaml": ""})
    project.run("-C", "my app", "install", upstream.url)

    assert f"add {format_command_line(['-C', '../my app'])}" in project.run("-C", "docs", "outdated").stderr


def test_a_binary_conflict_is_unresolved_while_upstreams_version_is_beside_it(project, author):
    author.add("a", {"assets/i.bin": b"\0old"})
    project.run("install", author.root, "--all", "--save")
    project.write({".agent/skills/a/assets/i.bin": b"\0ours"})
    author.add("a", {"assets/i.bin": b"\0theirs"})
    project.run("update", "--conflict", "markers", code=1)

    for command in (["sync", "--check"], ["accept", "a"]):
        assert "delete .agent/skills/a/assets/i.bin.upstream" in project.run(*command, code=1).stderr

    project.write({".agent/skills/a/assets/i.bin.upstream": "The user's own notes.\n"})
    project.run("accept", "a")
    project.run("sync", "--check")


def test_a_binary_conflict_is_unresolved_even_if_upstreams_version_needed_a_longer_name(project, author):
    author.add("a", {"assets/i.bin": b"\0old"})
    project.run("install", author.root, "--all")
    project.write({".agent/skills/a/assets/i.bin": b"\0ours", ".agent/skills/a/assets/i.bin.upstream": "Notes.\n"})
    author.add("a", {"assets/i.bin": b"\0theirs"})
    project.run("update", "--conflict", "markers", code=1)

    assert "delete .agent/skills/a/assets/i.bin.upstream.upstream" in project.run("accept", "a", code=1).stderr


def test_a_skill_without_its_skill_md_cannot_be_accepted(project, upstream):
    project.run("install", upstream.url)
    (project.skills / "ui-flows/resize/SKILL.md").unlink()

    assert "has no SKILL.md" in project.run("accept", "resize", code=1).stderr


@pytest.mark.needs_git
def test_a_reinstall_that_conflicts_brings_no_required_skill_and_keeps_its_range(project, upstream):
    project.run("install", upstream.url, "--version", "^1")
    project.replace("ui-flows/resize/SKILL.md", "600dp", "700dp")
    upstream.add("base")
    upstream.add("ui-flows/resize", metadata="requires-skills: base")
    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp", "v2.0.0")

    said = project.run("install", upstream.url, "-s", "resize", code=1).stderr

    assert project.ids() == ["ui-flows/resize"]
    assert "no longer follow" not in said


@pytest.mark.needs_git
def test_a_diff_says_when_upstream_has_gone_back_to_a_lower_version(project, upstream):
    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp", "v1.1.0")
    project.run("install", upstream.url, "--version", "^1")
    git(upstream.root, "tag", "--delete", "v1.1.0")

    assert "v1.0.0 is a lower version" in project.run("diff", "--upstream").text


@pytest.mark.needs_git
def test_a_refused_downgrade_names_the_tags_if_they_are_what_went_down(project, upstream):
    upstream.release("ui-flows/resize/SKILL.md", "version:", "edition:", "v1.1.0")
    project.run("install", upstream.url, "--version", "^1")
    git(upstream.root, "tag", "--delete", "v1.1.0")

    said = project.run("update", code=1).stderr

    assert "was left at v1.1.0" in said
    assert "the lower version v1.0.0" in said


def test_removing_a_skill_that_was_installed_under_another_name_warns_of_what_requires_it(project, author):
    author.add("a", metadata="requires-skills: b")
    author.add("b")
    project.run("install", author.root, "-s", "b", "--as", "b2")
    project.run("install", author.root, "-s", "a")

    assert "b2 is still required by a" in project.run("remove", "b2").stderr


def test_a_choice_that_had_to_cover_more_than_its_conflict_says_so(project, upstream):
    path = "ui-flows/resize/notes.md"
    a, b, c = (f"\n## {name}\n\nAll about {name}.\n" for name in ("Oak", "Ash", "Elm"))
    upstream.write({f"skills/{path}": f"# Notes\n{a}{b}{c}"})
    upstream.commit()
    project.run("install", upstream.url)
    project.replace(path, a + b + c, c + b)
    upstream.release(path, "about Oak", "about old Oak")

    assert "also dropped" not in project.run("update", "--conflict", "ours", "--dry-run").text
    said = project.run("update", "--conflict", "theirs").text

    assert "also dropped more of the other side's changes, which would have broken notes.md" in " ".join(said.split())
    assert project.read(path) == upstream.read(path)
