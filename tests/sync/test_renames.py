"""A skill is renamed upstream, and its installed copies follow with their edits."""

import re
import shutil

import pytest

from tests.support.projects import git
from tests.support.syncing import actions, declare, entry, first_command, rename_silently, retire, synced

EDIT = "Ask design first.\n"


@pytest.fixture
def user(project, library):
    """A project that has the category `ui-flows`, with an edit in `resize`."""
    declare(project, entry(library, select=["ui-flows"]), agents=["claude-code"])
    project.run("sync")
    project.append("ui-flows/resize/SKILL.md", EDIT)
    return project


def rename(library, old, new, tag=None):
    library.run("mv", old, new)
    library.commit(tag)


def use_copies(project, library):
    declare(project, entry(library, select=["ui-flows"]), agents=["claude-code"], **{"link-mode": "copy"})
    project.run("sync")


def earlier_names(library, skill_id):
    found = re.search(r'renamed-from: "(.*)"', library.read(f"{skill_id}/SKILL.md"))
    return found[1] if found else None


@pytest.mark.needs_git
def test_mv_records_only_the_names_that_others_may_have(library):
    original = library.read("ui-flows/resize/SKILL.md")
    library.add("draft")
    library.run("mv", "draft", "sketch")
    assert earlier_names(library, "sketch") is None

    library.run("mv", "resize", "layout/")
    library.run("mv", "resize", "layout/never-committed")
    library.run("mv", "never-committed", "layout/resize")
    assert library.read("layout/resize/SKILL.md") == original

    rename(library, "resize", "layout/fit")
    rename(library, "fit", "layout/adapt")
    assert earlier_names(library, "layout/adapt") == "resize fit"
    library.run("check")


def test_mv_extends_a_list_and_corrects_replaced_by(author):
    author.add("fit", metadata="renamed-from:\n  - resize\n  - scale\nowner: design")
    author.add("old", metadata="deprecated: Use fit.\nreplaced-by: fit")
    author.run("pack", "fit")

    author.run("mv", "fit", "adapt")

    assert earlier_names(author, "adapt") == "resize scale fit"
    assert "owner: design" in author.read("adapt/SKILL.md")
    assert "replaced-by: adapt" in author.read("old/SKILL.md")


@pytest.mark.parametrize("command", ["update", "sync"])
@pytest.mark.parametrize("kind", ["folder", "git", "archive", "catalogue"])
def test_a_rename_arrives_through_every_kind_of_source(project, library, tmp_path, kind, command):
    def share():
        library.commit()
        if kind == "archive":
            library.run("pack", "-o", tmp_path / "skills.skill")
        if kind == "catalogue":
            library.run("publish", tmp_path / "site")
        places = {"folder": library.root, "archive": tmp_path / "skills.skill", "catalogue": tmp_path / "site"}
        return places.get(kind, library.url)

    library.run("pack", "resize", "-o", tmp_path / "so-that-mv-knows-without-git.skill")
    project.run("install", share(), "-s", "resize", "--save")
    project.append("ui-flows/resize/SKILL.md", EDIT)
    library.run("mv", "resize", "layout/adapt")
    library.replace("layout/adapt/SKILL.md", "600dp", "840dp")
    share()
    assert project.json("outdated", code=None)["skills"][0]["outdated"]

    document = synced(project) if command == "sync" else project.json("update")

    assert actions(document) == {"layout/adapt": "merged"}
    assert project.read("layout/adapt/SKILL.md") == library.read("layout/adapt/SKILL.md") + EDIT
    assert project.states() == {"layout/adapt": "modified"}
    assert not (project.skills / "ui-flows").exists()


def test_the_next_archive_follows_a_rename(project, library):
    project.run("install", library.root / library.json("pack", "resize")["path"])
    project.append("ui-flows/resize/SKILL.md", EDIT)
    library.run("mv", "resize", "ui-flows/adapt")

    project.run("install", library.root / library.json("pack", "adapt")["path"])

    assert project.ids() == ["ui-flows/adapt"]
    assert EDIT in project.read("ui-flows/adapt/SKILL.md")


def test_a_catalogue_keeps_the_old_name_for_locks_and_ranges_only(project, library, tmp_path, empty_the_cache):
    site = tmp_path / "site"
    library.run("publish", site)
    declare(project, entry(site, select=["ui-flows"], version="^1"))
    project.run("sync")
    library.run("mv", "resize", "ui-flows/adapt")
    library.replace("ui-flows/adapt/SKILL.md", '"1.0"', '"2.0"')
    library.run("publish", site)

    assert "resize" not in [skill["name"] for skill in project.json("install", site, "--list")["skills"]]
    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")
    assert actions(synced(project)) == {}

    declare(project, entry(site, select=["ui-flows"]))
    assert actions(synced(project)) == {"ui-flows/adapt": "updated"}


def test_a_catalogue_carries_a_replacement_and_marks_internal_skills(project, library, tmp_path):
    library.run("publish", tmp_path / "site")
    declare(project, entry(tmp_path / "site", select=["ui-flows"]))
    project.run("sync")
    library.add("ui-flows/draft", metadata="internal: true")
    retire(library, "ui-flows/resize", "review")
    library.replace("ui-flows/resize/SKILL.md", '"1.0"', '"1.1"')
    library.run("publish", tmp_path / "site")

    assert actions(synced(project)) == {"testing/review": "installed", "ui-flows/resize": "removed"}


def test_a_catalogue_ignores_a_claim_to_another_projects_name(project, library, author, tmp_path):
    library.run("publish", tmp_path / "site")
    project.run("install", tmp_path / "site", "-s", "resize")
    author.add("grab", metadata="renamed-from: resize")
    author.run("publish", tmp_path / "site")
    library.replace("ui-flows/resize/SKILL.md", '"1.0"', '"1.1"')
    library.run("publish", tmp_path / "site")

    assert actions(project.json("update")) == {"ui-flows/resize": "updated"}


@pytest.mark.needs_git
def test_several_renames_are_followed_at_once_and_the_links_with_them(user, library):
    user.run("accept", "resize")
    rename(library, "resize", "ui-flows/fit")
    rename(library, "fit", "ui-flows/adapt")

    assert actions(synced(user)) == {"ui-flows/adapt": "merged"}
    assert user.states()["ui-flows/adapt"] == "accepted"
    assert sorted(path.name for path in (user.root / ".claude/skills").iterdir()) == ["adapt", "insets"]


@pytest.mark.needs_git
def test_an_old_name_in_select_still_works_and_is_pointed_out(project, library):
    rename(library, "resize", "layout/adapt")
    rename(library, "review", "quality/")
    declare(project, entry(library, select=["ui-flows/resize", "testing/review"]))

    document = synced(project)

    assert project.ids() == ["layout/adapt", "quality/review"]
    assert "skillkit.yaml:3 selects ui-flows/resize, which is now layout/adapt" in document["warnings"]


@pytest.mark.needs_git
def test_a_rename_out_of_the_declared_category_takes_only_the_unedited_away(user, library):
    rename(library, "resize", "layout/adapt")
    rename(library, "insets", "layout/bars")
    rename(library, "review", "ui-flows/")

    expected = {"layout/adapt": "merged", "ui-flows/insets": "removed", "ui-flows/review": "installed"}
    assert actions(synced(user)) == expected


@pytest.mark.needs_git
def test_the_users_own_choice_of_name_or_category_is_kept(user, library):
    user.run("mv", "resize", "mine/")
    user.run("mv", "insets", "ui-flows/my-insets")
    rename(library, "resize", "ui-flows/adapt")
    rename(library, "insets", "ui-flows/bars")

    synced(user)

    assert user.states() == {"mine/adapt": "modified", "ui-flows/my-insets": "clean"}


@pytest.mark.needs_git
def test_a_rename_onto_a_taken_name_waits_for_the_user(user, library):
    user.add("adapt")
    user.run("link")
    rename(library, "resize", "ui-flows/adapt")
    before = user.snapshot()

    assert "skillkit mv" in synced(user, code=1)["error"]["hint"]
    assert user.snapshot() == before

    user.run("mv", "adapt", "my-adapt")
    assert actions(synced(user)) == {"ui-flows/adapt": "merged"}


@pytest.mark.needs_git
def test_a_new_skill_that_reuses_the_name_gets_none_of_the_edits(user, library):
    rename(library, "resize", "ui-flows/adapt")
    library.add("ui-flows/resize", description="Use when an image is too large.", body="Scale the bitmap.\n")
    library.commit()

    assert actions(synced(user)) == {"ui-flows/adapt": "merged", "ui-flows/resize": "installed"}
    assert EDIT in user.read("ui-flows/adapt/SKILL.md")
    assert user.read("ui-flows/resize/SKILL.md") == library.read("ui-flows/resize/SKILL.md")
    assert "Scale the bitmap" in (user.root / ".claude/skills/resize/SKILL.md").read_text()

    # The new skill is never taken for the one that had its name, however that is renamed again.
    library.replace("ui-flows/resize/SKILL.md", "bitmap", "image")
    rename(library, "adapt", "ui-flows/fit")
    assert actions(synced(user)) == {"ui-flows/fit": "merged", "ui-flows/resize": "updated"}


@pytest.mark.needs_git
def test_install_does_not_merge_a_new_skill_into_the_one_that_had_its_name(user, library):
    rename(library, "resize", "ui-flows/adapt")
    library.add("ui-flows/resize", body="Scale the bitmap.\n")
    library.commit()

    assert user.json("install", library.url, "-s", "resize", code=1)["error"]["code"] == "name-taken"


@pytest.mark.needs_git
def test_one_skill_takes_the_name_that_another_gives_up(user, library):
    rename(library, "resize", "ui-flows/scale")
    rename(library, "insets", "ui-flows/resize")

    synced(user)

    assert user.states() == {"ui-flows/resize": "clean", "ui-flows/scale": "modified"}
    assert "system bars" in user.read("ui-flows/resize/SKILL.md")


@pytest.mark.needs_git
def test_two_skills_that_swap_names_need_one_mv(user, library):
    library.run("mv", "resize", "ui-flows/spare")
    library.run("mv", "insets", "ui-flows/resize")
    rename(library, "spare", "ui-flows/insets")

    assert set(actions(synced(user, code=1)).values()) == {"refused"}

    user.run("mv", "insets", "ui-flows/spare")
    synced(user)
    assert EDIT in user.read("ui-flows/insets/SKILL.md")


@pytest.mark.needs_git
def test_two_claims_to_one_name_are_the_users_to_settle(user, library):
    rename(library, "resize", "ui-flows/adapt")
    library.add("ui-flows/scale", metadata="renamed-from: resize")
    library.commit()

    error = user.json("update", code=1)["error"]

    assert error["code"] == "ambiguous"
    user.run(*first_command(error["hint"]))
    assert EDIT in user.read("ui-flows/adapt/SKILL.md")


@pytest.mark.parametrize("command", ["update", "sync"])
def test_a_silent_rename_is_suggested_with_a_command_that_follows_it(user, library, command):
    rename_silently(library, "ui-flows/resize", "ui-flows/adapt")
    library.release("ui-flows/adapt/SKILL.md", "600dp", "840dp")

    error = user.json(command, code=1)["error"]

    assert "may have been renamed to ui-flows/adapt" in error["message"]
    user.run(*first_command(error["hint"]))
    assert user.read("ui-flows/adapt/SKILL.md") == library.read("ui-flows/adapt/SKILL.md") + EDIT
    assert actions(synced(user)) == {}
    assert user.ids() == ["ui-flows/adapt", "ui-flows/insets"]


@pytest.mark.needs_git
def test_a_range_holds_a_rename_back(project, library):
    project.run("install", library.url, "-s", "resize", "--version", "^1")
    rename(library, "resize", "ui-flows/adapt", "v2.0.0")

    assert actions(project.json("update")) == {}
    assert actions(project.json("update", "--version", "^2")) == {"ui-flows/adapt": "updated"}


@pytest.mark.needs_git
def test_a_skills_own_tags_go_on_under_its_new_name(project, library):
    git(library.root, "tag", "resize-v1.0.0")
    project.run("install", library.url, "-s", "resize", "--version", "^1")
    rename(library, "resize", "ui-flows/adapt", "adapt-v1.1.0")

    project.run("update")

    assert project.lock["ui-flows/adapt"]["tag"] == "adapt-v1.1.0"


@pytest.mark.needs_git
def test_a_requirement_under_an_old_name_is_met_by_the_renamed_skill(project, library):
    rename(library, "review", "testing/inspect")
    library.release("ui-flows/resize/SKILL.md", "metadata:\n", "metadata:\n  requires-skills: review\n")
    declare(project, entry(library, select=["resize"]))

    assert synced(project)["warnings"] == []
    assert project.ids() == ["testing/inspect", "ui-flows/resize"]


@pytest.mark.parametrize(
    ("metadata", "other", "rules"),
    [
        ("renamed-from: old older", "", []),
        ("renamed-from: Old_Name", "", ["renamed-from-invalid"]),
        ("renamed-from: mine", "", ["renamed-from-invalid"]),
        ("renamed-from: old", "renamed-from: old", ["renamed-from-duplicate"] * 2),
        ("renamed_from: old", "", ["succession-key-misspelt"]),
        ("deprecated: Old.\nreplaced-by: other", "", []),
        ("replaced-by: other", "", ["replaced-by-invalid"]),
        ("deprecated: Old.\nreplaced-by: othr", "", ["replaced-by-invalid"]),
        ("deprecated: Old.\nreplaced-by: mine", "", ["replaced-by-invalid"]),
        ("deprecated: Old.\nreplaced-by: use other", "", ["replaced-by-invalid"]),
        ("deprecated: Old.\nreplaced-by: other", "deprecated: Old.\nreplaced-by: mine", ["replaced-by-cycle"] * 2),
    ],
)
def test_check_validates_the_keys(author, metadata, other, rules):
    author.add("mine", metadata=metadata)
    author.add("other", metadata=other)

    assert author.rules() == rules


@pytest.mark.needs_git
def test_an_edit_is_contributed_to_the_skill_under_its_new_name(user, library):
    rename(library, "resize", "ui-flows/adapt")

    branch = user.json("contribute", "resize", "--to", library.root)["branch"]

    offered = git(library.root, "show", f"{branch}:skills/ui-flows/adapt/SKILL.md")
    assert offered == (library.read("ui-flows/adapt/SKILL.md") + EDIT).strip()


@pytest.mark.needs_git
def test_install_all_follows_a_rename_and_brings_the_new_skill_of_the_old_name(user, library):
    rename(library, "resize", "ui-flows/scale")
    library.add("ui-flows/resize", body="Scale the bitmap.\n")
    library.commit()

    user.run("install", library.url, "--all")

    assert (user.states()["ui-flows/scale"], user.states()["ui-flows/resize"]) == ("modified", "clean")


@pytest.mark.needs_git
def test_a_skill_stays_while_its_new_name_has_no_tag_in_the_range(project, library):
    git(library.root, "tag", "--delete", "v1.0.0")
    for name in ("resize", "insets"):
        git(library.root, "tag", f"{name}-v1.0.0")
    declare(project, entry(library, select=["ui-flows"], version="^1"))
    project.run("sync")
    rename(library, "resize", "ui-flows/adapt", "adapt-v2.0.0")

    assert actions(synced(project)) == {}


@pytest.mark.needs_git
def test_copies_and_the_users_hidden_files_follow_a_rename_whose_name_is_reused(user, library):
    use_copies(user, library)
    user.write({".agent/skills/ui-flows/resize/.env": "TOKEN=mine\n"})
    rename(library, "resize", "ui-flows/adapt")
    library.add("ui-flows/resize", body="Scale the bitmap.\n")
    library.commit()

    synced(user)

    assert user.read("ui-flows/adapt/.env") == "TOKEN=mine\n"
    assert not (user.skills / "ui-flows/resize/.env").exists()
    for name in ("adapt", "resize"):
        copy = user.root / ".claude/skills" / name / "SKILL.md"
        assert copy.read_bytes().decode() == user.read(f"ui-flows/{name}/SKILL.md")


@pytest.mark.needs_git
def test_a_rename_with_a_conflict_leaves_the_old_skill_and_adds_no_second(user, library):
    user.replace("ui-flows/resize/SKILL.md", "600dp", "700dp")
    library.replace("ui-flows/resize/SKILL.md", "600dp", "840dp")
    rename(library, "resize", "ui-flows/adapt")
    before = user.snapshot()

    document = synced(user, code=1)

    assert user.snapshot() == before
    assert [(each["id"], each["path"]) for each in document["skills"] if each["conflicts"]] == [
        ("ui-flows/resize", ".agent/skills/ui-flows/resize")
    ]
    assert actions(synced(user, "--conflict", "ours")) == {"ui-flows/adapt": "merged"}


@pytest.mark.needs_git
@pytest.mark.parametrize("command", ["update", "sync"])
def test_a_rename_waits_for_the_edits_in_an_agents_copy(user, library, command):
    use_copies(user, library)
    copy = user.root / ".claude/skills/resize/SKILL.md"
    copy.write_bytes(copy.read_bytes() + b"In the copy.\n")
    rename(library, "resize", "ui-flows/adapt")

    error = user.json(command, code=1)["error"]

    assert error["code"] == "edited"
    assert b"In the copy." in copy.read_bytes()
    user.run(*first_command(error["hint"]))
    user.run(command)
    assert user.read("ui-flows/adapt/SKILL.md").endswith(EDIT + "In the copy.\n")


def test_a_silent_rename_is_still_suggested_once_sync_has_installed_the_new_name(user, library):
    rename_silently(library, "ui-flows/resize", "ui-flows/adapt")
    library.release("ui-flows/adapt/SKILL.md", "Resizes UI components", "Adapts Compose components")

    synced(user, code=1)

    assert "--follow skills/ui-flows/adapt" in user.json("update", code=1)["error"]["hint"]


def test_a_skill_that_was_renamed_and_rewritten_can_be_followed_too(user, library):
    shutil.rmtree(library.skills / "ui-flows/resize")
    library.add("ui-flows/adapt", body="\n# Adapt\n\nQuite different.\n")
    library.commit()

    assert "`skillkit update resize --follow NEW-NAME`" in user.json("update", code=1)["error"]["hint"]
    assert "`skillkit update resize --follow NEW-NAME`" in synced(user)["warnings"][0]


@pytest.mark.needs_git
@pytest.mark.parametrize("command", ["update", "sync", "install"])
def test_edits_are_not_merged_into_another_skill_that_was_renamed_to_their_skills_name(user, library, command):
    shutil.rmtree(library.skills / "ui-flows/resize")
    rename(library, "review", "ui-flows/resize")
    before = user.read("ui-flows/resize/SKILL.md")
    arguments = [library.url, "-s", "resize"] if command == "install" else []

    error = user.json(command, *arguments, "--conflict", "theirs", code=1)["error"]

    assert "another skill" in error["message"]
    assert user.read("ui-flows/resize/SKILL.md") == before


def test_a_skill_that_absorbs_another_keeps_its_own_users_edits(user, library):
    library.release("ui-flows/resize/SKILL.md", "metadata:\n", "metadata:\n  renamed-from: stretch\n")

    assert actions(synced(user)) == {"ui-flows/resize": "merged"}
