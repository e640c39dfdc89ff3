"""git changes the lock of a checkout whose skills it ignores, or tracks, and skillkit still knows what is on disk."""

import json
import random
import shutil
from pathlib import Path

import pytest

from tests.support.projects import Upstream, git
from tests.support.syncing import actions, declare, entry, synced

RESIZE, ROTATE, ADAPT = "ui/resize", "ui/rotate", "ui/adapt"
RECORD = ".skillkit/local/installed.json"
EDIT = "\nAsk design first.\n"
EVERYTHING = ".agent/\n.agents/\n.claude/\n"


@pytest.fixture
def library(tmp_path):
    repository = Upstream(tmp_path / "library")
    repository.add(RESIZE)
    repository.add(ROTATE, body="\n# Rotate\n\nKeep the scroll position.\n")
    repository.commit("v1.0.0")
    return repository


class Team:
    """`lead` syncs and commits, and `mine` is a clone that has installed v1.0.0."""

    def __init__(self, lead, library, ignored=EVERYTHING, **settings):
        self.lead, self.library = lead, library
        lead.write({".gitignore": ignored})
        declare(lead, entry(library, version="^1"), agents=["claude-code"], **settings)
        lead.run("sync")
        lead.commit()
        self.mine = lead.clone("mine")
        self.mine.write({".skillkit/local/.gitignore": "*\n"})  # So that even an idle install writes the record.
        self.mine.run("install")

    def pull(self, tag="v1.1.0"):
        """Release what the library has now, let the lead sync it, and pull that commit."""
        self.library.commit(tag)
        self.lead.run("sync")
        self.lead.commit()
        git(self.mine.root, "pull", "--quiet", "--ff-only")

    def pull_a_change_and_a_retirement(self):
        self.library.replace(f"{RESIZE}/SKILL.md", "600dp", "840dp")
        shutil.rmtree(self.library.skills / ROTATE)
        self.pull()

    def rename_upstream(self):
        self.library.run("mv", "resize", ADAPT)


@pytest.fixture
def team(project, library):
    return Team(project, library)


def text(project, skill_id=RESIZE):
    return project.read(f"{skill_id}/SKILL.md")


def linked(project):
    return sorted(path.name for path in (project.root / ".claude/skills").iterdir())


def forget(project):
    """Make the checkout look as an earlier release left it."""
    (project.root / RECORD).unlink()


def is_clean_in_git(project):
    return git(project.root, "status", "--porcelain") == ""


@pytest.mark.parametrize("command", ["install", "sync"])
@pytest.mark.parametrize("loss", ["nothing", "record", "cache", "both"])
def test_after_a_pull_unedited_skills_catch_up_with_the_lock(team, command, loss, empty_the_cache):
    mine = team.mine
    team.pull_a_change_and_a_retirement()
    if loss in ("record", "both"):
        forget(mine)
    if loss in ("cache", "both"):
        empty_the_cache()
    assert mine.states() == {RESIZE: "pending", ROTATE: "leftover"}
    assert "the disk has v1.0.0, and the lock v1.1.0" in mine.run("status").stdout
    assert "skillkit" in mine.run("status", "--check", code=1).stderr
    assert actions(mine.json("sync", "--check", code=1)) == {RESIZE: "behind", ROTATE: "behind"}
    assert mine.run("diff").stdout == ""
    assert "no local edits" in mine.run("contribute", "resize", code=1).stderr

    expected = {RESIZE: "updated", ROTATE: "removed"}
    assert actions(mine.json(command, "--dry-run")) == expected
    assert actions(mine.json(command)) == expected

    assert "840dp" in text(mine)
    assert (mine.states(), linked(mine)) == ({RESIZE: "clean"}, ["resize"])
    assert is_clean_in_git(mine)
    mine.run("sync", "--check")


@pytest.mark.parametrize("command", ["install", "sync", "update"])
@pytest.mark.parametrize("loss", ["nothing", "both"])
def test_an_edit_is_merged_from_the_version_that_was_on_disk(team, command, loss, empty_the_cache):
    mine = team.mine
    mine.append(f"{RESIZE}/SKILL.md", EDIT)
    team.pull_a_change_and_a_retirement()
    if loss == "both":
        forget(mine)
        empty_the_cache()
    shown = mine.run("diff").stdout
    assert "+Ask design first." in shown
    assert "840dp" not in shown

    assert actions(mine.json(command))[RESIZE] == "merged"

    assert "840dp" in text(mine)
    assert text(mine).count(EDIT) == 1
    assert mine.states()[RESIZE] == "modified"
    assert is_clean_in_git(mine)


def test_sync_goes_straight_to_a_version_that_is_newer_than_the_pulled_lock(team):
    team.mine.append(f"{RESIZE}/SKILL.md", EDIT)
    team.pull_a_change_and_a_retirement()
    team.library.release(f"{RESIZE}/SKILL.md", "a phone", "a tablet", "v1.2.0")

    synced(team.mine)

    assert all(words in text(team.mine) for words in ("840dp", "a tablet", EDIT))


def test_contribute_offers_only_the_real_edit(team):
    team.mine.append(f"{RESIZE}/SKILL.md", EDIT)
    team.pull_a_change_and_a_retirement()

    offered = team.mine.run("contribute", "resize", "--dry-run").stdout

    assert "+Ask design first." in offered
    assert "600dp" not in offered


def test_a_conflict_waits_for_a_choice(team):
    mine = team.mine
    mine.replace(f"{RESIZE}/SKILL.md", "600dp", "700dp")
    team.pull_a_change_and_a_retirement()

    assert actions(mine.json("install", code=1)) == {RESIZE: "conflict", ROTATE: "removed"}
    assert mine.states() == {RESIZE: "pending"}
    assert "700dp" in text(mine)

    mine.run("install", "--conflict", "theirs")
    assert mine.states() == {RESIZE: "clean"}
    assert "700dp" in mine.backed_up()


def test_a_pending_skill_can_be_removed_but_not_accepted_or_moved(team):
    mine = team.mine
    team.pull_a_change_and_a_retirement()

    for command in (("accept", "resize"), ("mv", "resize", "fit")):
        assert "not yet at the version in the lock" in mine.run(*command, code=1).stderr
    mine.run("remove", "resize", "rotate")

    assert (mine.states(), mine.ids()) == ({}, [])


def test_an_edited_leftover_is_kept_and_comes_back_with_its_branch(team):
    mine = team.mine
    mine.append(f"{ROTATE}/SKILL.md", EDIT)
    team.pull_a_change_and_a_retirement()

    assert "no longer in the lock, but was kept" in mine.run("install").stderr
    assert "+Ask design first." in mine.run("diff", "rotate").stdout
    mine.run("status", "--check")
    mine.run("remove", "rotate", code=1)

    git(mine.root, "switch", "--quiet", "--detach", "HEAD~")
    mine.run("install")
    assert mine.states() == {RESIZE: "clean", ROTATE: "modified"}


def test_sync_on_an_older_branch_takes_over_a_leftover_that_it_would_install(team):
    mine = team.mine
    team.library.add("ui/fold")
    team.pull()
    mine.run("install")
    mine.append("ui/fold/SKILL.md", EDIT)
    git(mine.root, "switch", "--quiet", "--create", "older", "HEAD~")

    synced(mine)

    assert mine.states()["ui/fold"] == "modified"
    assert EDIT in text(mine, "ui/fold")


@pytest.mark.parametrize("command", ["install", "sync"])
@pytest.mark.parametrize("has_record", [True, False])
def test_an_edit_follows_a_rename_there_and_back(team, command, has_record, empty_the_cache):
    mine = team.mine
    mine.append(f"{RESIZE}/SKILL.md", EDIT)
    original = text(mine)
    team.rename_upstream()
    team.pull()
    empty_the_cache()
    if not has_record:
        forget(mine)

    assert actions(mine.json(command)) == {ADAPT: "merged"}
    assert (mine.ids(), linked(mine)) == ([ADAPT, ROTATE], ["adapt", "rotate"])
    assert EDIT in text(mine, ADAPT)
    assert is_clean_in_git(mine)

    git(mine.root, "switch", "--quiet", "--detach", "HEAD~")
    assert "still on disk as ui/adapt" in mine.run("status").stdout
    mine.run("install")
    assert (text(mine), linked(mine)) == (original, ["resize", "rotate"])


@pytest.mark.parametrize("command", ["install", "sync"])
def test_a_new_skill_that_takes_a_freed_name_gets_none_of_the_edits(team, command):
    mine = team.mine
    mine.append(f"{RESIZE}/SKILL.md", EDIT)
    team.library.run("mv", "resize", "ui/stretch")
    team.library.add(RESIZE, description="Use when a photo is too large.", body="\n# Photos\n\nShrink them.\n")
    team.pull()

    mine.run(command)

    assert mine.states() == {RESIZE: "clean", ROTATE: "clean", "ui/stretch": "modified"}
    assert "Shrink them." in text(mine)
    assert EDIT in text(mine, "ui/stretch")
    assert linked(mine) == ["resize", "rotate", "stretch"]


def test_a_renamed_skill_stays_while_its_new_version_cannot_be_fetched(team, empty_the_cache):
    team.rename_upstream()
    team.pull()
    empty_the_cache()
    shutil.rmtree(team.library.root)

    assert "was kept until ui/adapt is installed" in team.mine.run("install", code=3).stderr
    assert team.mine.ids() == [RESIZE, ROTATE]


def test_edits_stay_out_of_another_skill_that_a_teammate_put_in_its_place(team, tmp_path):
    mine, other = team.mine, Upstream(tmp_path / "other")
    other.add(RESIZE, description="Use when a photo is too large.", body="\n# Photos\n\nShrink them.\n")
    mine.append(f"{RESIZE}/SKILL.md", EDIT)
    before = text(mine)
    team.lead.run("install", other.root, "--replace")
    team.lead.commit()
    git(mine.root, "pull", "--quiet")

    assert "still holds another skill" in mine.run("install", code=1).stderr
    assert text(mine) == before


@pytest.mark.parametrize("ignored", [EVERYTHING, ".claude/\n", ".agent/skills/ui/resize/\n.agent/skills/layout/\n", ""])
@pytest.mark.parametrize("mode", ["symlink", "copy"])
def test_links_and_copies_follow_a_move_and_a_retirement(project, library, ignored, mode):
    team = Team(project, library, ignored, **({"link-mode": "copy"} if mode == "copy" else {}))
    library.run("mv", "resize", "layout/")
    shutil.rmtree(library.skills / ROTATE)
    team.pull()

    assert "warning" not in team.mine.run("install").stderr

    assert team.mine.snapshot().keys() == team.lead.snapshot().keys()
    assert (team.mine.root / ".claude/skills/resize/SKILL.md").is_file()
    assert linked(team.mine) == ["resize"]


def test_a_teammates_committed_edit_is_neither_undone_nor_merged_again(project, library):
    team = Team(project, library, ignored="")
    library.replace(f"{RESIZE}/SKILL.md", "600dp", "840dp")
    team.pull()
    team.lead.replace(f"{RESIZE}/SKILL.md", "840dp", "600dp")  # The files are again those in my record.
    team.pull("v1.1.1")

    assert team.mine.states() == {RESIZE: "modified", ROTATE: "clean"}
    assert actions(synced(team.mine)) == {}
    assert "600dp" in text(team.mine)


def test_a_skill_that_the_team_took_out_of_the_lock_and_committed_is_its_own(project, library):
    team = Team(project, library, ignored="")
    project.write({"skillkit.lock": json.dumps({"version": 1, "skills": {RESIZE: project.lock[RESIZE]}})})
    project.commit()
    git(team.mine.root, "pull", "--quiet")

    team.mine.run("install")

    assert team.mine.ids() == [RESIZE, ROTATE]


def test_an_accepted_edit_survives_a_stash_of_the_lock(team):
    mine = team.mine
    mine.append(f"{RESIZE}/SKILL.md", EDIT)
    mine.run("accept", "resize")
    mine.commit()
    team.library.release(f"{RESIZE}/SKILL.md", "600dp", "840dp", "v1.1.0")
    mine.run("sync")

    for arguments, width in ((["stash"], "600dp"), (["stash", "pop"], "840dp")):
        git(mine.root, *arguments)
        assert mine.states()[RESIZE] == "pending"
        mine.run("install")
        assert width in text(mine)
        assert mine.states()[RESIZE] == "accepted"


def test_sync_makes_a_deleted_lock_again_and_keeps_the_edits(team):
    team.mine.append(f"{RESIZE}/SKILL.md", EDIT)
    team.pull_a_change_and_a_retirement()
    (team.mine.root / "skillkit.lock").unlink()

    assert "skillkit sync" in team.mine.run("install", code=1).stderr
    assert f"{ROTATE} was kept" in team.mine.run("sync").stderr

    assert "840dp" in text(team.mine)
    assert EDIT in text(team.mine)
    assert team.mine.states() == {RESIZE: "modified", ROTATE: "leftover"}


def test_undo_takes_back_the_record_too(team):
    team.pull_a_change_and_a_retirement()
    team.mine.run("install")

    team.mine.run("undo")

    assert team.mine.states() == {RESIZE: "pending", ROTATE: "leftover"}


@pytest.mark.parametrize("has_record", [True, False])
def test_a_skill_that_you_create_where_an_installed_one_was_is_your_own(project, library, has_record):
    team = Team(project, library, ignored="")
    team.pull_a_change_and_a_retirement()
    if not has_record:
        forget(team.mine)

    team.mine.run("new", ROTATE, "-y")

    assert team.mine.states() == {RESIZE: "clean"}


@pytest.mark.parametrize("has_record", [True, False])
def test_your_own_skills_catch_up_with_a_lock_from_another_machine(project, upstream, home, has_record):
    skill = home / ".agent/skills/ui-flows/resize/SKILL.md"
    project.run("install", "-g", upstream.url)
    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp", "v1.1.0")
    project.run("install", upstream.url)
    shutil.copy(project.root / "skillkit.lock", home / ".skillkit/skillkit.lock")
    if not has_record:  # There is no git history here, so only the cache knows the old version.
        (home / RECORD).unlink()

    assert [each["state"] for each in project.json("status", "-g")["skills"]] == ["pending"]
    project.run("install", "-g")

    assert "840dp" in skill.read_text()


def test_without_a_record_an_edit_is_not_taken_for_a_version_that_was_never_here(team, author):
    mine = team.mine
    mine.replace(f"{RESIZE}/SKILL.md", "600dp", "840dp")
    forget(mine)
    # Upstream takes the same edit, which reaches the cache and a branch that is fetched but not checked out.
    team.library.release(f"{RESIZE}/SKILL.md", "600dp", "840dp", "v1.1.0")
    team.lead.run("sync")
    team.lead.commit()
    git(mine.root, "fetch", "--quiet")

    mine.run("install")

    assert mine.states()[RESIZE] == "modified"
    assert "840dp" in text(mine)


def test_a_record_that_cannot_be_read_is_named_and_can_be_deleted(team):
    team.mine.write({RECORD: '{"version": 1, "skil'})
    assert "delete that file" in team.mine.run("install", code=1).stderr

    team.mine.write({RECORD: '{"version": 99, "skills": {}}'})
    assert "upgrade skillkit" in team.mine.run("install", code=1).stderr


def test_the_stored_sample_of_the_record_opens(project):
    sample = Path(__file__).parents[1] / "samples/v1/installed.json"
    project.add(RESIZE)
    project.write({RECORD: sample.read_bytes(), "skillkit.lock": '{"version": 1, "skills": {}}'})

    assert project.states() == {RESIZE: "leftover"}


def test_a_release_that_changes_only_the_readme_leaves_nothing_behind(project, library):
    library.write({"policy.yaml": json.dumps({"skills": [entry(library, version="^1")]})})
    library.commit("v1.0.1")
    project.run("init", "--standards", library.url)
    project.run("sync")
    project.commit()
    library.write({"README.md": "Our skills.\n"})
    library.commit("v1.1.0")

    for command in (("sync",), ("outdated",), ("fleet", "status", project.root)):
        project.run(*command, "--check")
    project.run("sync")

    assert is_clean_in_git(project)


@pytest.mark.parametrize("keys", [{}, {"version": "^1"}], ids=["folder", "repository"])
def test_a_source_that_is_declared_by_its_absolute_path_works_at_any_depth(project, library, keys, empty_the_cache):
    declare(project, entry(str(library.root), **keys))
    project.run("sync")
    project.append(f"{RESIZE}/SKILL.md", EDIT)
    project.commit()
    deeper = project.clone("work/deeper")
    deeper.run("sync", "--check")
    library.release(f"{RESIZE}/SKILL.md", "600dp", "840dp", "v1.1.0")
    empty_the_cache()

    synced(deeper)

    assert "840dp" in text(deeper)
    assert EDIT in text(deeper)


class RandomHistory:
    """A library that keeps changing, and a clone that edits its skills and jumps between the lead's commits.

    Each skill has a key, which stays the same when it is renamed or moved.
    """

    def __init__(self, project, library, seed):
        self.random, self.library, self.serial = random.Random(seed), library, 0
        shutil.rmtree(library.skills)
        self.skills = {}
        for _ in range(3):
            self.add_skill()
        library.commit("v1.0.1")
        self.ignored = self.random.choice([EVERYTHING, EVERYTHING, ".agent/skills/*/*[02468]/\n.claude/\n"])
        self.team = Team(project, library, self.ignored)
        self.commits = [self.describe_lead()]
        self.edits = {}

    def make_name(self, key):
        self.serial += 1
        return f"skill-{self.serial}-{key}"

    def add_skill(self):
        key = self.serial
        self.skills[key] = f"ui/{self.make_name(key)}"
        self.library.add(self.skills[key], body=f"\n# Skill {key}\n\n## Theirs\n\n- First.\n\n## Ours\n\n- Start.\n")

    def describe_lead(self):
        lead = self.team.lead
        texts = {key: (skill_id, text(lead, skill_id)) for key, skill_id in self.skills.items()}
        return git(lead.root, "rev-parse", "HEAD"), texts

    def release(self):
        key = self.random.choice(sorted(self.skills))
        old, change = self.skills[key], self.random.choice(["edit", "edit", "add", "rename", "move", "retire"])
        if change == "add":
            self.add_skill()
        elif change == "retire" and len(self.skills) > 2:
            shutil.rmtree(self.library.skills / self.skills.pop(key))
        elif change in ("rename", "move"):
            name = self.make_name(key)
            self.skills[key] = f"ui/{name}" if change == "rename" else f"group-{self.serial}/{old.split('/')[1]}"
            self.library.run("mv", old, self.skills[key])
        else:
            self.library.replace(f"{old}/SKILL.md", "- First.\n", f"- First.\n- Step {len(self.commits)}.\n")
        self.library.commit(f"v1.{len(self.commits)}.0")
        self.team.lead.run("sync")
        self.team.lead.commit()
        self.commits.append(self.describe_lead())

    def edit(self, texts):
        """Edit a skill that git ignores. An edit to a tracked one would be git's to carry between commits."""
        keys = [key for key in sorted(texts) if self.ignored == EVERYTHING or key % 2 == 0]
        if keys:
            key = self.random.choice(keys)
            line = f"- Our rule {self.random.randrange(10**6)}.\n"
            self.team.mine.append(f"{texts[key][0]}/SKILL.md", line)
            self.edits[key] = self.edits.get(key, "") + line

    def jump(self):
        commit, texts = self.random.choice(self.commits)
        git(self.team.mine.root, "fetch", "--quiet")
        git(self.team.mine.root, "switch", "--quiet", "--detach", commit)
        return texts


@pytest.mark.parametrize("seed", range(4))
def test_in_a_random_history_each_skill_is_the_locked_version_with_its_edits(project, library, seed, empty_the_cache):
    history = RandomHistory(project, library, seed)
    mine = history.team.mine
    for _ in range(6):
        history.release()
    for _ in range(10):
        for _ in range(history.random.randint(1, 2)):
            texts = history.jump()
        if history.random.random() < 0.2:
            empty_the_cache()

        mine.run("install")

        for key, (skill_id, locked) in texts.items():
            assert text(mine, skill_id) == locked + history.edits.get(key, "")
        on_disk = sorted(int(skill_id.rpartition("-")[2]) for skill_id in mine.ids())
        assert on_disk == sorted({*texts, *history.edits})
        assert linked(mine) == sorted(skill_id.rpartition("/")[2] for skill_id in mine.ids())
        assert git(mine.root, "status", "--porcelain", "skillkit.lock") == ""
        if history.random.random() < 0.5:
            history.edit(texts)
