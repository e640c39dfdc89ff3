"""Locks, archives and catalogues come out the same on a disk that has no exec bits."""

import json
import shutil
import zipfile

import pytest

from tests.support.projects import git
from tests.support.skills import SCRIPT, snapshot
from tests.support.templates import template
from tests.support.windows import without_exec_bits

TOOL = "an executable with no first line to say so\n"


@pytest.fixture
def on_windows(monkeypatch):
    return lambda: without_exec_bits(monkeypatch)


def executables_in(archive):
    with zipfile.ZipFile(archive) as opened:
        return [info.filename for info in opened.infolist() if info.external_attr >> 16 == 0o100755]


def packed(project):
    project.run("pack", "-o", "out.skill")
    return project.root / "out.skill"


def executables_locked(project, key="files"):
    return [path for entry in project.lock.values() for path, file in entry[key].items() if file["mode"] == "755"]


def test_a_generated_script_is_packed_as_executable(project, on_windows):
    with on_windows():
        project.run("new", "x")

        assert executables_in(packed(project)) == ["x/scripts/run.py"]


def test_the_lock_has_nothing_of_the_system_in_it(project, author):
    author.add("ui/x", {"scripts/run.sh": SCRIPT, "Żółw.md": "z", "a/b.md": "b"})

    project.run("install", author.root)

    entry = project.lock["ui/x"]
    assert (entry["source"]["location"], entry["upstream-folder"]) == ("../author", ".agent/skills/ui/x")
    assert [(path, file["mode"]) for path, file in entry["files"].items()] == [
        ("SKILL.md", "644"),
        ("a/b.md", "644"),
        ("scripts/run.sh", "755"),
        ("Żółw.md", "644"),
    ]
    assert b"\r" not in (project.root / "skillkit.lock").read_bytes()


def test_the_templates_record_gives_the_bit_of_a_file_with_no_shebang(project, on_windows):
    project.run("new", "x")
    path = project.root / ".skillkit/generated/x.json"
    record = json.loads(path.read_bytes())
    record["render"]["assets/report.md"]["mode"] = "755"
    path.write_text(json.dumps(record))

    with on_windows():
        assert "x/assets/report.md" in executables_in(packed(project))


def test_a_templates_executable_keeps_its_bit_outside_scripts(project, tmp_path, on_windows):
    with on_windows():
        project.run("new", "x", "-t", template(tmp_path, files={"bin/run.jinja": SCRIPT}))

    assert json.loads((project.root / ".skillkit/generated/x.json").read_bytes())["render"]["bin/run"]["mode"] == "755"


@pytest.mark.needs_git
def test_an_archive_is_the_same_from_a_checkout_with_crlf_and_no_modes(author, on_windows):
    folder = author.add("x", {"tool": TOOL, "assets/sample.sh": SCRIPT, "run.bat": "echo\r\n"})
    author.write({".gitattributes": "*.bat text eol=crlf\n"})
    git(author.root, "config", "core.filemode", "false")
    git(author.root, "add", "--all")
    git(author.root, "add", "--chmod=+x", folder / "tool")
    git(author.root, "add", "--chmod=-x", folder / "assets/sample.sh")
    author.commit()
    linux, windows = author.clone("linux"), author.clone("windows", "--config", "core.autocrlf=true")
    assert "\r\n" in windows.read("x/SKILL.md")

    with on_windows():
        archive = packed(windows)

    assert archive.read_bytes() == packed(linux).read_bytes()
    assert executables_in(archive) == ["x/tool"]


@pytest.mark.needs_git
@pytest.mark.needs_posix_modes
def test_an_archive_is_the_same_where_every_file_is_777(author):
    folder = author.add("x", {"scripts/run.sh": SCRIPT})
    expected = packed(author).read_bytes()
    git(author.root, "config", "core.filemode", "false")
    for path in folder.rglob("*"):
        path.chmod(0o777)

    assert packed(author).read_bytes() == expected


@pytest.mark.needs_git
@pytest.mark.needs_symlinks
def test_a_symlink_that_git_checked_out_as_text_is_not_packed_as_that(author, on_windows):
    (author.add("x", {"a.md": "Text"}) / "b.md").symlink_to("a.md")
    author.commit()
    windows = author.clone("windows", "--config", "core.symlinks=false")

    with on_windows():
        said = windows.run("pack", code=1).text

    assert "core.symlinks is off" in said
    assert "turn core.symlinks on" in said


def test_update_from_an_unchanged_folder_leaves_a_lock_from_linux_alone(project, upstream, on_windows):
    upstream.write({"skills/ui-flows/resize/tool": SCRIPT})
    with on_windows():
        project.run("install", upstream.root)
        # This leaves the lock as Linux writes it for an executable whose first line gives no clue.
        upstream.write({"skills/ui-flows/resize/tool": TOOL})
        project.run("update")
        assert executables_locked(project) == ["scripts/measure.sh", "tool"]
        before = project.snapshot()

        assert [skill["action"] for skill in project.json("update")["skills"]] == ["unchanged"]
        project.run("outdated", "--check")

    assert project.snapshot() == before


@pytest.mark.needs_git
def test_a_lock_that_has_crlf_and_no_exec_bits_still_restores(project, upstream, on_windows, empty_the_cache):
    """Earlier versions of skillkit wrote such locks on Windows."""
    upstream.add("x", {"tool": TOOL})
    upstream.replace("x/SKILL.md", "\n", "\r\n")
    with on_windows():
        project.run("install", upstream.root, "-s", "x")
        installed = project.snapshot()
        git(upstream.root, "-c", "core.autocrlf=true", "add", "--chmod=+x", "skills/x")
        shutil.rmtree(project.skills)
        empty_the_cache()

        project.run("install")

    assert project.snapshot() == installed


def test_names_from_macos_are_packed_and_locked_as_git_stores_them(project, author, monkeypatch):
    author.add("x", {"cafe\u0301.md": "Text"})
    for module in ("publish.prepare", "sources.kinds.folder"):
        monkeypatch.setattr(f"skillkit.{module}.DECOMPOSES_NAMES", True)

    project.run("install", author.root)

    assert "caf\u00e9.md" in project.lock["x"]["files"]
    with zipfile.ZipFile(packed(author)) as archive:
        assert "x/caf\u00e9.md" in archive.namelist()


def test_accept_and_a_merge_keep_the_locks_modes(project, upstream, on_windows):
    with on_windows():
        project.run("install", upstream.root)
        project.append("ui-flows/resize/scripts/measure.sh", "echo mine\n")
        project.run("accept", "resize")
        assert executables_locked(project, "accepted") == ["scripts/measure.sh"]
        upstream.replace("ui-flows/resize/SKILL.md", "600dp", "840dp")

        project.run("update")

    assert executables_locked(project) == executables_locked(project, "accepted") == ["scripts/measure.sh"]


def test_republishing_a_catalogue_changes_nothing_for_the_sake_of_modes_or_line_ends(author, on_windows):
    author.add("x", {"scripts/run.sh": SCRIPT})
    author.run("publish", "site")
    before = snapshot(author.root / "site")
    author.replace("x/SKILL.md", "\n", "\r\n")

    with on_windows():
        author.run("publish", "site")
        assert snapshot(author.root / "site") == before

        author.append("x/SKILL.md", "More.\r\n")
        assert "different files" in author.run("publish", "site", code=1).stderr


@pytest.mark.needs_git
def test_the_command_in_the_note_gives_a_teammate_on_linux_a_clean_skill(project, upstream, on_windows):
    git(project.root, "config", "core.filemode", "false")
    script = ".agent/skills/ui-flows/resize/scripts/measure.sh"
    with on_windows():
        assert f'`git add --chmod=+x "{script}"`' in project.run("install", upstream.root).stderr
    git(project.root, "add", "--chmod=+x", script)
    project.commit()

    project.clone("teammate").run("status", "--check")


@pytest.mark.needs_git
def test_check_finds_a_script_that_git_has_without_its_bit(project, on_windows):
    folder = project.add("x", {"scripts/run.sh": SCRIPT}, body="Run scripts/run.sh.\n")
    git(project.root, "add", "--chmod=-x", folder / "scripts/run.sh")

    with on_windows():
        [finding] = project.findings()

    assert (finding["rule"], "git add --chmod=+x" in finding["hint"]) == ("script-not-executable", True)
