"""`attach --refresh` merges newer documentation with the author's edits, wherever the project has gone meanwhile."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.projects import git
from tests.support.skills import skill_md, write_files

PAGE = "fit/references/ui/a.md"
RECORD = ".skillkit/imported/fit.json"


def write_page(docs, width, name="a"):
    html = f"<h1>Sizes</h1><p>Wide is {width}.</p><h2>Tests</h2><p>Use an emulator.</p>"
    write_files(docs, {f"{name}.html": html})


@pytest.fixture
def docs(project, tmp_path):
    folder = tmp_path / "docs"
    write_page(folder, "600dp")
    write_page(folder, "600dp", "b")
    project.add("fit", body="# Fit\n\nMeasure first.\n")
    project.run("attach", "fit", "references/ui", "--from", folder)
    return folder


def refresh(project, *options, code=0):
    result = project.json("attach", "fit", *options, "--refresh", code=code)
    return {each["path"].removeprefix("references/ui/"): each["action"] for each in result.get("files", ())}


def test_a_fresh_clone_merges_edits_with_the_newer_pages(project, docs):
    project.replace(PAGE, "an emulator", "a real tablet")
    write_files(project.skills, {"fit/references/ui/mine.md": "Mine.\n"})
    project.commit()
    clone = project.clone("clone", "--config", "core.autocrlf=true")
    write_page(docs, "840dp")
    (docs / "b.html").rename(docs / "c.html")

    assert refresh(clone) == {"a.md": "merged", "b.md": "removed", "c.md": "created", "index.md": "updated"}

    assert "840dp" in clone.read(PAGE)
    assert "a real tablet" in clone.read(PAGE)
    assert "Mine." in clone.read("fit/references/ui/mine.md")
    settled = clone.snapshot()
    assert refresh(clone) == {}
    assert clone.snapshot() == settled


def test_check_says_only_whether_the_source_changed(project, docs):
    project.replace(PAGE, "an emulator", "a real tablet")
    assert refresh(project, "--check") == {}

    write_page(docs, "840dp")
    before = project.snapshot()

    assert refresh(project, "--check", code=1) == {"a.md": "behind"}
    assert project.snapshot() == before


def test_a_conflict_leaves_everything_until_a_side_is_chosen(project, docs):
    project.replace(PAGE, "600dp", "700dp")
    write_page(docs, "840dp")
    before = project.snapshot()

    assert refresh(project, code=1) == {"a.md": "conflict"}
    assert project.snapshot() == before

    refresh(project, "--conflict", "theirs")
    assert "840dp" in project.read(PAGE)
    assert "700dp" in project.backed_up()
    project.run("undo")
    assert project.snapshot() == before


def test_a_page_that_broke_or_a_source_that_is_gone_deletes_nothing(project, docs):
    before = project.snapshot()

    write_files(docs, {"a.html": ""})
    assert "a.html can't be imported any more" in project.run("attach", "fit", "--refresh", code=1).stderr
    shutil.rmtree(docs)
    assert "--from" in project.run("attach", "fit", "--refresh", code=1).stderr

    assert project.snapshot() == before


@pytest.mark.parametrize(
    ("path", "source", "code"), [("references/more", "more", 1), ("references/more.md", "more/a.html", 3)]
)
def test_the_hint_for_a_source_that_moved_is_the_whole_command(project, docs, path, source, code):
    write_page(project.root / "more", "600dp")
    project.run("attach", "fit", path, "--from", source)
    (project.root / "more").rename(project.root / "moved")

    assert (
        f"attach fit {path} --refresh --from NEW-PLACE`" in project.run("attach", "fit", "--refresh", code=code).stderr
    )
    project.run("attach", "fit", path, "--refresh", "--from", source.replace("more", "moved"))


@pytest.mark.parametrize("flags", [(), ("--check",)])
def test_a_later_refresh_warns_of_the_markers_that_an_earlier_one_left(project, docs, flags):
    project.replace(PAGE, "600dp", "700dp")
    write_page(docs, "840dp")
    project.run("attach", "fit", "--refresh", "--conflict", "markers", code=1)

    assert "still has conflict markers" in project.run("attach", "fit", "--refresh", *flags).stderr


def test_a_check_does_not_warn_of_a_marker_that_came_from_the_source(project, docs):
    write_page(docs, "<<<<<<< yours")
    refresh(project)
    write_page(docs, "840dp")

    assert "markers" not in project.run("attach", "fit", "--refresh", "--check", code=1).stderr


def test_a_remembered_pattern_that_leaves_no_page_is_named_and_can_be_dropped(project, docs):
    refresh(project, "references/ui", "--exclude", "a.html")
    only_a = ("references/ui", "--include", "a.html")

    assert "--exclude 'a.html'" in project.run("attach", "fit", *only_a, "--refresh", code=1).stderr
    assert refresh(project, *only_a, "--exclude", "")["a.md"] == "created"


def test_a_new_source_and_new_patterns_are_remembered(project, docs):
    moved = docs.rename(docs.with_name("moved"))

    assert refresh(project, "references/ui", "--from", moved, "--exclude", "b.*")["b.md"] == "removed"

    write_page(moved, "840dp")
    assert refresh(project) == {"a.md": "updated"}


def test_a_web_page_is_refreshed_and_a_deleted_import_is_forgotten(project, docs, serve):
    server = serve(docs)
    project.run("attach", "fit", "references/web", "--from", f"{server.url}/a.html")
    shutil.rmtree(project.skills / "fit/references/ui")
    write_page(docs, "840dp")

    assert refresh(project) == {"references/web.md": "updated"}
    assert "references/ui" not in (project.root / RECORD).read_text()


def test_a_skill_that_is_the_whole_repository_imports_its_own_docs(project):
    project.write({"SKILL.md": skill_md("project")})
    write_page(project.root / "docs", "600dp")
    project.run("attach", "project", "references/ui", "--from", ".", "--include", "a.*")
    write_page(project.root / "docs", "840dp")

    result = project.json("attach", "project", "--refresh")

    assert result["files"] == [{"path": "references/ui/docs/a.md", "action": "updated"}]


def test_the_record_follows_mv_and_goes_with_remove(project, docs):
    project.run("mv", "fit", "ui/adapt")
    write_page(docs, "840dp")

    project.run("attach", "adapt", "--refresh")
    assert "840dp" in project.read("ui/adapt/references/ui/a.md")

    project.run("remove", "adapt", "--force")
    assert not (project.root / ".skillkit/imported").exists()


def test_whoever_installs_the_skill_gets_the_pages_and_no_source(project, docs, author):
    project.run("pack", "fit", "-o", "../fit.skill")

    author.run("install", "../fit.skill")

    assert author.read(PAGE) == project.read(PAGE)
    assert "no record" in author.run("attach", "fit", "--refresh", code=1).stderr


@pytest.mark.parametrize(("place", "why"), [("../private", "outside the repository"), (".git/private", "has .git")])
def test_a_committed_record_cant_point_at_the_users_other_files(project, docs, place, why):
    write_files(project.root / place, {"diary.md": "Private.\n"})
    record = project.root / RECORD
    record.write_text(record.read_text().replace('"../docs"', f'"{place}"'))

    error = project.json("attach", "fit", "--refresh", code=1)["error"]

    assert error["code"] == "untrusted-source"
    assert why in error["message"]
    assert "--refresh --from" in error["hint"]
    assert not (project.skills / "fit/references/ui/diary.md").exists()


def test_a_colleague_names_an_outside_folder_once_and_an_inside_one_never(project, docs, empty_the_cache):
    write_page(project.root / "docs", "600dp")
    project.run("attach", "fit", "references/own", "--from", "docs")
    empty_the_cache()

    refresh(project, "references/own")
    refresh(project, code=1)
    refresh(project, "references/ui", "--from", docs)
    refresh(project)


def test_a_recorded_url_is_not_sent_the_default_login(project, docs, serve, home, empty_the_cache):
    server = serve(docs)
    project.run("attach", "fit", "references/web", "--from", f"{server.url}/a.html")
    empty_the_cache()
    write_files(home, {".netrc": "default login ann password hunter2\n"})

    error = project.json("attach", "fit", "references/web", "--refresh", code=1)["error"]

    assert (error["code"], len(server.requests)) == ("untrusted-source", 1)


def test_the_policys_sources_apply(project, docs, serve):
    server = serve(docs)
    project.write({"skillkit.yaml": "policy:\n  sources: ['gh:acme/*']\n"})

    assert project.json("attach", "fit", "--refresh", code=1)["error"]["code"] == "policy"
    for path in ("references/a", "assets/a.html"):
        assert (
            project.json("attach", "fit", path, "--from", f"{server.url}/a.html", code=1)["error"]["code"] == "policy"
        )
    assert not server.requests


@pytest.mark.parametrize(("settled_as", "code"), [("840dp", 0), ("999dp", 1)])
def test_resolve_rebuilds_the_record_when_both_branches_refreshed(project, docs, settled_as, code):
    original = project.read(PAGE)
    project.commit()
    git(project.root, "switch", "--quiet", "--create", "other")
    write_page(docs, "840dp")
    refresh(project)
    project.commit()
    git(project.root, "switch", "--quiet", "main")
    write_page(docs, "700dp")
    write_page(docs, "700dp", "b")
    refresh(project)
    project.commit()
    assert subprocess.run(["git", "-C", project.root, "merge", "other"], capture_output=True).returncode == 1
    assert "resolve" in project.run("attach", "fit", "--refresh", code=1).stderr
    write_files(project.skills, {PAGE: original.replace("600dp", settled_as)})

    project.run("resolve")

    write_page(docs, "1200dp")
    assert refresh(project, code=code) == {"a.md": "conflict" if code else "updated"}


def test_a_record_of_version_1_still_merges(project):
    edited = "# Sizes\n\nWide is 600dp.\n\n## Tests\n\nUse a real tablet.\n"
    project.add("fit", {"references/sizes.md": edited})
    project.write({RECORD: (Path(__file__).parents[1] / "samples/v1/imported.json").read_bytes()})
    write_page(project.root / "docs", "840dp")

    assert refresh(project) == {"references/sizes.md": "merged"}
    assert project.read("fit/references/sizes.md") == edited.replace("600dp", "840dp")


def test_the_hints_of_a_check_repeat_what_was_asked(project, docs, empty_the_cache):
    empty_the_cache()
    write_page(docs, "840dp")
    options = ["--from", docs, "--include", "a.html"]

    unnamed = project.run("attach", "fit", "--refresh", "--check", code=1).stderr
    stale = project.run("attach", "fit", "references/ui", "--refresh", "--check", *options, code=1).stderr

    assert "attach fit references/ui --refresh --check --from " in unnamed
    assert "attach fit references/ui --refresh --from " in stale
    assert "--include a.html" in stale


def test_the_records_follow_an_update_that_renames_skills(project, upstream, tmp_path):
    upstream.add("ui-flows/fit")
    upstream.commit()
    project.run("install", upstream.url, "--all")
    for name in ("resize", "fit"):
        write_page(tmp_path / name, "600dp")
        project.run("attach", name, "references/ui", "--from", tmp_path / name)
        write_page(tmp_path / name, f"the width of {name}")
    # The second skill takes the name that the first one gives up.
    for old, new in (("resize", "scale"), ("fit", "resize")):
        git(upstream.root, "mv", f"skills/ui-flows/{old}", f"skills/ui-flows/{new}")
        upstream.release(f"ui-flows/{new}/SKILL.md", f"name: {old}", f"name: {new}\nmetadata:\n  renamed-from: {old}")

    project.run("update")

    for old, new in (("resize", "scale"), ("fit", "resize")):
        project.run("attach", new, "--refresh")
        assert f"the width of {old}" in project.read(f"ui-flows/{new}/references/ui/a.md")
    assert not (project.root / RECORD).exists()
