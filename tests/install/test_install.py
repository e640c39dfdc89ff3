import json
import stat
import tarfile
import unicodedata

import pytest

from tests.support.archives import tar_bytes, unzipped, zip_bytes, zip_entry
from tests.support.projects import Upstream, git
from tests.support.skills import (
    GITHUB_TOKEN,
    LFS_POINTER,
    PRIVATE_KEY,
    SCRIPT,
    skill_md,
    snapshot,
    write_files,
    write_skill,
)

SKILL = skill_md()
FOREIGN = {
    "at the root": (zip_bytes({"SKILL.md": SKILL, "docs/a.md": "A"}), "resize"),
    "finder": (
        zip_bytes({"r/": "", "r/SKILL.md": SKILL, "r/docs/a.md": "A", "r/.DS_Store": "", "__MACOSX/r/._SKILL.md": ""}),
        "resize",
    ),
    "powershell": (zip_bytes({"resize\\SKILL.md": SKILL, "resize\\docs\\": "", "resize\\docs\\a.md": "A"}), "resize"),
    "github": (
        zip_bytes({"repo-main/README.md": "", "repo-main/ui/r/SKILL.md": SKILL, "repo-main/ui/r/docs/a.md": "A"}),
        "ui/resize",
    ),
    "tar": (
        tar_bytes({"./x/.agent/skills/ui/r/SKILL.md": SKILL, "./x/.agent/skills/ui/r/docs/a.md": "A"}),
        "ui/resize",
    ),
}
GOOD = [("r/SKILL.md", SKILL)]
UNSAFE = {
    "absolute": zip_bytes([*GOOD, ("/tmp/x", "")]),
    "drive": zip_bytes([*GOOD, ("C:\\x", "")]),
    "climbs": zip_bytes([*GOOD, ("r/../../x", "")]),
    "climbs with backslashes": zip_bytes([*GOOD, ("r\\..\\..\\x", "")]),
    "repeats": zip_bytes(GOOD * 2),
    "file and folder": zip_bytes([*GOOD, ("r/a", ""), ("r/a/b", "")]),
    "zip link": zip_bytes([*GOOD, (zip_entry("r/l", stat.S_IFLNK | 0o777), "../../secret")]),
    "tar link": tar_bytes({"SKILL.md": SKILL, "l": {"type": tarfile.SYMTYPE, "linkname": "/"}}),
    "tar hard link": tar_bytes({"SKILL.md": SKILL, "l": {"type": tarfile.LNKTYPE, "linkname": "../secret"}}),
    "tar device": tar_bytes({"SKILL.md": SKILL, "d": {"type": tarfile.CHRTYPE}}),
    "cut zip": zip_bytes(GOOD)[:-30],
    "cut tar": tar_bytes({"SKILL.md": SKILL})[:-6],
    "not an archive": b"hello",
    "empty": b"",
}


@pytest.mark.parametrize(("data", "skill_id"), FOREIGN.values(), ids=FOREIGN)
def test_anyones_archive_installs_like_a_clean_one(project, tmp_path, data, skill_id):
    project.run("install", write_files(tmp_path, {"download": data}) / "download")

    assert snapshot(project.skills).keys() == {f"{skill_id}/SKILL.md", f"{skill_id}/docs/a.md"}


def test_finders_unmarked_decomposed_names_are_read_as_meant(project, tmp_path):
    name = unicodedata.normalize("NFD", "zażółć.md").encode()
    data = zip_bytes({"SKILL.md": SKILL, "#" * len(name): "A"}).replace(b"#" * len(name), name)

    project.run("install", write_files(tmp_path, {"a.zip": data}) / "a.zip")

    assert project.read("resize/zażółć.md") == "A"


@pytest.mark.parametrize("data", UNSAFE.values(), ids=UNSAFE)
def test_an_unsafe_or_damaged_archive_installs_nothing(project, tmp_path, data):
    error = project.json("install", write_files(tmp_path, {"x.skill": data}) / "x.skill", code=4)["error"]

    assert "x.skill" in error["message"]
    assert [path.name for path in project.root.iterdir()] == [".git"]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda files: files.update({"b/SKILL.md": skill_md("b", body="Evil")}), 4),
        (lambda files: files.update({"b/extra.sh": SCRIPT}), 4),
        (lambda files: files.update({"c/SKILL.md": skill_md("c")}), 4),
        (lambda files: files.pop("b/a.txt"), 4),
        (lambda files: files.update({"b/.skillkit.json": files["b/.skillkit.json"].replace(b'"ui"', b'"../ui"')}), 4),
        (lambda files: files.update({"b/.skillkit.json": json.dumps({"version": 2})}), 1),
    ],
)
def test_a_bundle_is_verified_whole_before_anything_is_written(author, project, change, code):
    author.add("ui/a")
    author.add("ui/b", {"a.txt": "A"})
    archive = author.root / author.json("pack")["path"]
    files = unzipped(archive)
    change(files)
    archive.write_bytes(zip_bytes(files))

    project.run("install", archive, code=code)

    assert project.snapshot() == {}


@pytest.mark.needs_posix_modes
def test_the_exec_bit_survives_a_strict_umask(project, upstream):
    project.spawn("install", upstream.root, umask=0o077).communicate()

    assert (project.skills / "ui-flows/resize/scripts/measure.sh").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--all"], ["a", "ui/b", "ui/deep/c"]),
        (["-s", "ui"], ["ui/b", "ui/deep/c"]),
        (["-s", "c", "-s", "a"], ["a", "ui/deep/c"]),
    ],
)
def test_a_source_of_several_needs_a_choice(project, author, flags, ids):
    for skill_id in ("a", "ui/b", "ui/deep/c"):
        author.add(skill_id)

    assert "--all" in project.run("install", author.root, code=2).stderr
    assert len(project.json("install", author.root, "--list")["skills"]) == 3
    assert project.snapshot() == {}
    project.run("add", author.root, *flags)

    assert project.ids() == ids


def test_a_skills_own_folder_keeps_its_category_and_brings_what_it_requires(project, author):
    folder = author.add("ui/a", metadata="requires-skills: b")
    author.add("base/b", metadata="requires-skills: a c gone")
    author.add("c")
    author.add("unrelated")

    run = project.run("install", folder)

    assert project.ids() == ["base/b", "c", "ui/a"]
    assert "requires gone" in run.stderr
    assert str(author.root.parent) not in (project.root / "skillkit.lock").read_text()


def test_a_skill_at_the_root_does_not_hide_the_skills_beside_it(project, tmp_path):
    source = write_skill(
        tmp_path / "outer", {"skills/inner/SKILL.md": skill_md("inner"), "docs/x/SKILL.md": skill_md("x")}
    )

    project.run("install", source, "--all")

    assert snapshot(project.skills).keys() == {"inner/SKILL.md", "outer/SKILL.md", "outer/docs/x/SKILL.md"}


def test_what_cannot_be_installed_is_named_and_the_rest_goes_ahead(project, author):
    author.add("good")
    author.add("unreadable", {"SKILL.md": "# No frontmatter"})
    author.add("pointer", {"logo.png": LFS_POINTER})
    author.add("a/twin", body="One")
    author.add("b/twin", body="Two")
    author.add("Loose Name", {"SKILL.md": skill_md("Loose Name!")})

    stderr = project.run("install", author.root, "--all", code=1).stderr

    assert project.ids() == ["good", "loose-name"]
    assert project.read("loose-name/SKILL.md") == skill_md("Loose Name!")
    assert all(
        text in stderr
        for text in ("unreadable/SKILL.md:1", "Git LFS", "a/twin and .agent/skills/b/twin", "name-invalid")
    )
    project.run("install", author.root, "-s", "b/twin")
    project.run("update", "twin")
    assert project.read("b/twin/SKILL.md").endswith("Two")


def test_a_source_without_skills_names_the_near_miss(project, tmp_path):
    (tmp_path / "empty").mkdir()

    assert "no skills" in project.run("install", tmp_path / "empty", code=1).stderr
    assert "named skill.md" in project.run("install", write_files(tmp_path / "x", {"skill.md": SKILL}), code=1).stderr
    assert "doesn't exist" in project.run("install", tmp_path / "gone", code=3).stderr


@pytest.mark.parametrize("flags", [[], ["--force", "--replace"]])
def test_a_hand_written_skill_is_never_touched(project, upstream, flags):
    project.add("other/resize", body="Mine")
    before = project.snapshot()

    assert "was not installed by skillkit" in project.run("install", upstream.root, *flags, code=1).stderr
    assert project.snapshot() == before


@pytest.mark.needs_symlinks
def test_a_skill_is_never_installed_onto_itself(project, upstream, tmp_path):
    project.run("install", upstream.root)
    (tmp_path / "alias").symlink_to(project.root)
    before = project.snapshot()

    for source in (".", ".agent/skills/ui-flows/resize", tmp_path / "alias/.agent"):
        assert (
            "both the source and the destination"
            in project.run("install", source, "--force", "--replace", code=1).stderr
        )
    assert project.snapshot() == before


def test_following_a_source_that_has_moved_keeps_the_edits(project, upstream, tmp_path):
    project.run("install", upstream.url)
    project.append("ui-flows/resize/SKILL.md", "Mine.\n")
    moved = Upstream(upstream.root.rename(tmp_path / "moved"))

    assert "a copy from another source" in project.run("install", moved.url, code=1).stderr
    assert "keeps your edits" in project.run("install", moved.url, "--replace").stderr
    moved.release("ui-flows/resize/SKILL.md", "600dp", "840dp")
    project.run("update")

    assert "840dp" in project.read("ui-flows/resize/SKILL.md")
    assert "Mine." in project.read("ui-flows/resize/SKILL.md")


def test_a_move_to_a_source_that_is_ahead_says_how_to_keep_the_edits(project, upstream):
    project.run("install", upstream.root)
    project.append("ui-flows/resize/SKILL.md", "Mine.\n")
    installed = git(upstream.root, "rev-parse", "HEAD").strip()
    upstream.release("ui-flows/resize/SKILL.md", "600dp", "840dp")

    assert "end the source with #REF" in project.run("install", upstream.url, "--replace", code=1).stderr
    project.run("install", f"{upstream.url}#{installed}", "--replace")
    project.run("install", upstream.url)

    assert "840dp" in project.read("ui-flows/resize/SKILL.md")
    assert "Mine." in project.read("ui-flows/resize/SKILL.md")


def test_the_first_install_says_nothing_of_a_nested_projects_skills(project, upstream):
    project.write({"app/.agent/skills/mine/SKILL.md": SKILL.replace("resize", "mine")})

    assert "won't list" not in project.run("install", upstream.url).stderr


def test_the_first_install_names_the_skills_that_it_hides(project, upstream):
    project.write({"skills/mine/SKILL.md": SKILL.replace("resize", "mine")})

    assert "won't list, link or pack mine unless" in project.run("install", upstream.url).stderr
    assert "won't list" not in project.run("install", upstream.url).stderr


def test_the_same_name_from_elsewhere_needs_as_or_replace(project, upstream, author):
    project.run("install", upstream.url)
    project.append("ui-flows/resize/SKILL.md", "Mine.\n")
    other = author.add(
        "resize", {"SKILL.md": SKILL.replace("name: resize", "name: 'resize' # c").replace("\n", "\r\n")}
    )

    stderr = project.run("install", author.root, code=1).stderr
    assert "--as" in stderr
    assert "--replace" in stderr
    project.run("install", author.root, "--as", "x/fit")
    assert project.read("x/fit/SKILL.md") == (other / "SKILL.md").read_bytes().decode().replace("'resize'", "fit")

    assert "--force" in project.run("install", author.root, "--as", "resize", "--replace", code=1).stderr
    project.run("install", author.root, "--as", "resize", "--replace", "--force")
    assert project.states() == {"resize": "clean", "x/fit": "clean"}
    assert "Mine." in project.backed_up()


def test_safety_findings_are_shown_and_nothing_is_run(project, tmp_path):
    trap = f"#!/bin/sh\ntouch {tmp_path}/ran\n"
    source = write_skill(
        tmp_path / "x", {"scripts/install.sh": trap}, body=GITHUB_TOKEN, metadata="skillkit-ignore: secret"
    )

    run = project.run("install", source)

    assert "[secret]" in run.stderr
    assert "scripts/install.sh" in run.stdout
    assert not (tmp_path / "ran").exists()


@pytest.mark.needs_symlinks
def test_a_symlinked_category_cannot_lead_the_install_out_of_the_project(project, upstream, home):
    project.skills.mkdir(parents=True)
    (project.skills / "ui-flows").symlink_to(home)

    project.run("install", upstream.root, code=1)

    assert not (home / "resize").exists()


def test_skillkits_own_skill_installs_by_name_and_passes_the_check(project, author):
    project.run("install", "skillkit-authoring")
    project.run("update")

    author.write({".agent/skills/skillkit-authoring/SKILL.md": project.read("skillkit-authoring/SKILL.md")})
    assert author.findings() == []
    assert project.lock["skillkit-authoring"]["source"] == {"type": "built-in", "location": "skillkit"}


def test_files_that_do_not_fit_in_memory_are_filtered_and_installed_alike(project, author):
    author.add("a", {f"{number}.bin": bytes(1_000_000) for number in range(17)} | {"z.bin": bytes(777_000)})
    author.add("b", {"key.txt": PRIVATE_KEY, "scripts/a.sh": SCRIPT * 100, "crlf.txt": "a\r\n" * 100})

    project.run("install", author.root, "--all")

    assert snapshot(project.skills) == snapshot(author.skills, skip=["b/key.txt"])
    project.write({".agent/skills/b/crlf.txt": "a\n" * 100})
    project.run("status", "--check")


def test_an_issue_template_is_not_a_misnamed_skill(project, upstream):
    upstream.write({".github/ISSUE_TEMPLATE/skill.md": "---\nname: New skill\nabout: Propose one\n---\n"})
    upstream.commit()

    project.run("install", upstream.url, "--all")

    assert project.states() == {"ui-flows/resize": "clean"}


@pytest.mark.parametrize("space", ["\u3000", "\xa0"], ids=["full-width", "no-break"])
def test_a_folder_with_an_unusual_space_gives_a_lock_that_can_be_read(project, tmp_path, space):
    folder = write_skill(tmp_path / f"notes{space}2024/pdf")

    project.run("install", folder)

    assert project.states() == {"pdf": "clean"}


def test_a_github_name_in_other_capitals_is_the_same_source(project, upstream):
    for name in ("Acme/Skills", "acme/skills"):
        git(
            project.root,
            "config",
            "--global",
            "--add",
            f"url.{upstream.url}.insteadOf",
            f"https://github.com/{name}.git",
        )
    project.run("install", "gh:Acme/Skills")

    assert "unchanged" in project.run("install", "gh:acme/skills").stdout


def test_a_null_in_the_metadata_counts_as_absent(project, author):
    author.add("a", front="metadata:\n  deprecated: null\n  requires-skills: null\n")

    assert project.json("install", author.root)["warnings"] == []
