import json
import shutil

import pytest

from tests.support.skills import snapshot

SKILL = "ui-flows/resize/SKILL.md"


@pytest.fixture
def emptied(project, upstream):
    project.run("install", upstream.url)
    project.complete_snapshot = project.snapshot()
    shutil.rmtree(project.skills)
    return project


def edit_lock(project, change):
    path = project.root / "skillkit.lock"
    document = json.loads(path.read_text())
    change(document["skills"], document["skills"]["ui-flows/resize"])
    path.write_text(json.dumps(document))


@pytest.mark.needs_git
def test_restore_gives_the_locked_content_after_upstream_moved_on(emptied, upstream, empty_the_cache):
    upstream.release(SKILL, "600dp", "840dp")
    empty_the_cache()
    assert emptied.states() == {"ui-flows/resize": "missing"}

    emptied.run("install")

    assert emptied.snapshot() == emptied.complete_snapshot


def test_restore_leaves_an_edited_skill_alone(emptied):
    emptied.run("install")
    emptied.append(SKILL, "Mine.\n")

    assert "left alone" in emptied.run("install").stdout
    assert emptied.read(SKILL).endswith("Mine.\n")


@pytest.mark.needs_git
def test_offline_works_from_the_cache_alone(emptied, upstream, empty_the_cache):
    shutil.rmtree(upstream.root)
    emptied.run("install", "--offline")
    assert emptied.snapshot() == emptied.complete_snapshot

    shutil.rmtree(emptied.skills)
    empty_the_cache()
    assert "not in the cache" in emptied.run("install", "--offline", code=3).stderr


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-30] + bytes(30)])
def test_a_damaged_cache_is_noticed_and_fetched_again(emptied, tmp_path, damage):
    for path in (tmp_path / "cache").rglob("*"):
        if path.is_file():
            path.chmod(0o644)
            path.write_bytes(damage(path.read_bytes()))

    emptied.run("install")

    assert emptied.snapshot() == emptied.complete_snapshot


def test_a_cache_that_cannot_be_written_costs_only_speed(project, upstream, tmp_path):
    (tmp_path / "cache").write_text("in the way")

    assert "SKILLKIT_CACHE_DIR" in project.run("install", upstream.url).stderr
    assert snapshot(project.skills) == snapshot(upstream.skills)


@pytest.mark.parametrize("kind", ["folder", "archive"])
def test_content_that_no_longer_matches_its_pin_is_refused(project, upstream, empty_the_cache, kind):
    upstream.run("pack", "-o", "x.skill")
    project.run("install", upstream.root / ("x.skill" if kind == "archive" else ""))
    shutil.rmtree(project.skills)
    empty_the_cache()
    upstream.append(SKILL, "Changed.\n")
    upstream.run("pack", "-o", "x.skill")

    assert "no longer has the content that skillkit.lock pins" in project.run("install", code=4).stderr
    assert project.ids() == []


def test_a_wrong_hash_in_the_lock_is_refused(emptied):
    edit_lock(emptied, lambda skills, entry: entry["files"]["SKILL.md"].update(sha256="0" * 64))

    emptied.run("install", code=4)


@pytest.mark.parametrize(
    "change",
    [
        lambda skills, entry: skills.update({"../../escape": entry}),
        lambda skills, entry: skills.update({".git/hooks": entry}),
        lambda skills, entry: skills.update({"ui-flows": entry}),
        lambda skills, entry: entry["files"].update({"../x": entry["files"]["SKILL.md"]}),
        lambda skills, entry: entry["source"].update(location="--upload-pack=touch x"),
        lambda skills, entry: entry["source"].update(location="ext::sh -c touch% x"),
        lambda skills, entry: entry["source"].update(path="../.."),
        lambda skills, entry: entry.update(pin="--all"),
        lambda skills, entry: entry.update(digest="sha256:../../x"),
    ],
)
def test_a_lock_is_validated_like_any_other_input(emptied, change):
    edit_lock(emptied, change)

    assert "skillkit.lock can't be read" in emptied.run("install", code=1).stderr


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text.replace('  "skills"', '<<<<<<< HEAD\n  "skills"'), "line 2 is a merge conflict marker"),
        (lambda text: text[:200], "cut off"),
        (lambda text: '{"vers', "at line 1 (Unterminated string)"),
        (lambda text: "", "cut off"),
        (lambda text: text.replace('"version": 1\n', '"version": 3\n'), "upgrade skillkit"),
    ],
)
def test_a_lock_that_cannot_be_read_is_refused_and_left_as_it_is(emptied, upstream, damage, said):
    path = emptied.root / "skillkit.lock"
    path.write_text(damage(path.read_text()))
    before = emptied.snapshot()

    for command in (["install"], ["install", upstream.url], ["update"], ["status"], ["remove", "resize"]):
        assert said in emptied.run(*command, code=1).stderr
    assert emptied.snapshot() == before


def test_a_missing_skill_can_be_removed_from_the_lock(emptied):
    emptied.run("remove", "resize")

    assert emptied.lock == {}


def test_removing_a_missing_skill_keeps_the_record_of_its_namesake(emptied):
    lock = (emptied.root / "skillkit.lock").read_text()
    emptied.run("remove", "resize")
    emptied.run("new", "ours/resize", "-d", "Use when resizing.")
    emptied.write({"skillkit.lock": lock})  # As after a merge with a branch that installed the other skill.

    emptied.run("remove", "ui-flows/resize")

    assert (emptied.root / ".skillkit/generated/resize.json").exists()
