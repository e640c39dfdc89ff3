import hashlib
import json
import os
import zipfile

import pytest

from tests.support.archives import unzipped, zip_bytes
from tests.support.projects import Project
from tests.support.skills import GITHUB_TOKEN, PRIVATE_KEY, SCRIPT, skill_md, snapshot, write_skill


def packed(project, *arguments):
    return project.root / project.json("pack", *arguments)["path"]


def test_the_main_job_ends_with_the_same_bytes_in_the_same_category(author, project):
    author.run("new", "ui-flows/resize-components")
    run = author.run("pack")
    archive = author.root / "dist/resize-components-1.0.skill"

    installed = project.run("install", archive)

    assert snapshot(project.skills) == snapshot(author.skills)
    assert hashlib.sha256(archive.read_bytes()).hexdigest() in run.stdout
    assert "brings scripts" in installed.stdout
    assert "skillkit link" in installed.stderr.splitlines()[-1]


def test_the_same_content_gives_the_same_bytes(author, project, monkeypatch):
    files = {"b.txt": "b", "Ż.txt": "z", "a/run.sh": SCRIPT}
    author.add("ui/x", files)
    folder = project.add("ui/x", dict(reversed(files.items())))
    for path in (path for path in folder.rglob("*") if path.is_file()):
        os.utime(path, (0, 0))
        path.chmod(path.stat().st_mode & 0o700)

    project.spawn("pack", env=os.environ | {"TZ": "Asia/Tokyo", "LC_ALL": "C"}, umask=0o077).communicate()

    assert (project.root / "dist/x-1.0.skill").read_bytes() == packed(author).read_bytes()
    modes = {info.filename: info.external_attr >> 16 for info in zipfile.ZipFile(packed(author)).infolist()}
    assert (modes["x/a/run.sh"], modes["x/b.txt"]) == (0o100755, 0o100644)


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no control character in a name")
def test_the_file_in_which_finder_keeps_a_folders_icon_is_left_out(author, project):
    author.add("x", {"Icon\r": "", "Icon": "content"})

    author.run("pack")
    project.run("install", author.root)

    assert unzipped(packed(author)).keys() == {"x/SKILL.md", "x/Icon", "x/.skillkit.json"}
    assert snapshot(project.skills / "x").keys() == {"SKILL.md", "Icon"}


@pytest.mark.needs_symlinks
def test_secrets_and_litter_are_left_out_and_reported_by_pack_and_install(author, project):
    litter = [".env", ".env.local", "prod.env", "id_rsa", ".DS_Store", "a.md~", "draft.log"]
    content = [".env.example", "__init__.py", "metadata.json", "id_rsa.pub", "cert.pem", "keep.log", "environment.md"]
    files = dict.fromkeys([*litter, *content, ".git/config", "s/__pycache__/a.pyc"], "x")
    folder = author.add("x", files | {"deploy.pem": PRIVATE_KEY, ".skillignore": "*.log\n!keep.log\n"})
    (folder / "innocent.txt").symlink_to(".env")
    expected = {*content, "SKILL.md", ".skillignore"}

    reports = [author.run("pack").stdout, project.run("install", author.root).stdout]

    assert unzipped(packed(author)).keys() == {f"x/{name}" for name in (*expected, ".skillkit.json")}
    assert snapshot(project.skills / "x").keys() == expected
    assert all(name in report for report in reports for name in (*litter, ".git", "deploy.pem", "innocent.txt"))


@pytest.mark.parametrize(
    ("arguments", "name", "ids"),
    [
        ([], "author.skill", ["ui/a", "ui/b", "c", "d"]),
        (["ui"], "ui.skill", ["ui/a", "ui/b"]),
        (["a", ".agent/skills/ui/b"], "ui.skill", ["ui/a", "ui/b"]),
        (["a", "-o", "out/"], "a.skill", ["ui/a"]),
        (["b", "-o", "x.zip"], "x.zip", ["ui/b"]),
        (["c"], "c-1.0.skill", ["c", "d"]),
    ],
)
def test_what_is_packed_and_what_it_is_called(author, project, arguments, name, ids):
    author.add("ui/a", version=None)
    author.add("ui/b")
    author.add("c", metadata="requires-skills: d")
    author.add("d", metadata="requires-skills: c")

    archive = packed(author, *arguments)
    project.run("install", archive)

    assert archive.name == name
    assert project.ids() == sorted(ids)


def test_errors_stop_it_unless_told_otherwise_and_a_secret_even_then(author):
    author.add("x", body="[a](gone.md)")
    assert author.json("pack", code=1)["findings"][0]["rule"] == "broken-link"
    assert not (author.root / "dist").exists()
    author.run("pack", "--no-check")

    author.add("x", body=GITHUB_TOKEN)
    author.write({"skillkit.yaml": "policy: {rules: {secret: warning}}"})
    assert "secret" in author.run("pack", "--no-check", code=1).stderr
    author.add("x", body=GITHUB_TOKEN, metadata="skillkit-ignore: secret")
    author.run("pack")


def test_many_ignored_secrets_do_not_hide_another(author):
    files = {"fixtures.txt": f"{GITHUB_TOKEN}\n" * 300, "notes.txt": f"Sign in with\n{GITHUB_TOKEN}\n"}
    author.add("x", files, metadata="skillkit-ignore: secret:fixtures.txt")

    assert "notes.txt:2" in author.run("pack", code=1).stderr


def test_an_archive_inside_the_skill_never_holds_itself(tmp_path):
    solo = Project(tmp_path / "solo")
    solo.write({"SKILL.md": skill_md("solo")})

    for arguments in ([], [], ["-o", "dist/other.zip"], ["-o", "dist/other.zip"]):
        assert unzipped(packed(solo, *arguments)).keys() == {"solo/SKILL.md", "solo/.skillkit.json"}


def test_the_output_never_replaces_a_file_that_is_not_an_archive(author):
    author.add("x")

    author.run("pack", "-o", ".agent/skills/x/SKILL.md", code=1)

    assert author.read("x/SKILL.md") == skill_md("x")


def test_the_output_replaces_a_zip_or_an_earlier_archive_but_not_a_zipped_document(author):
    author.add("x")
    document = zip_bytes([("word/document.xml", "A week of work")])
    author.write({"report.docx": document, "old.zip": document})

    author.run("pack", "-o", "report.docx", code=1)
    for name in ("old.zip", "x.bundle", "x.bundle"):
        assert "x/SKILL.md" in unzipped(packed(author, "-o", name))

    assert (author.root / "report.docx").read_bytes() == document


@pytest.mark.needs_symlinks
def test_a_link_inside_the_repository_is_stored_as_a_copy(author, project, upstream):
    for repository, target in ((author, "../../../docs"), (upstream, "../../docs")):
        repository.write({"docs/guide.md": "Guide"})
        (repository.add("x") / "docs").symlink_to(target)
    upstream.commit()

    for source in (packed(author), author.root, upstream.url):
        project.run("install", source, "-s", "x", "--replace")
        assert snapshot(project.skills / "x")["docs/guide.md"] == (b"Guide", False)


@pytest.mark.needs_symlinks
@pytest.mark.parametrize(
    ("target", "said"), [("gone", "nothing"), ("link", "loop"), ("..", "loop"), ("../../../../home", "leaves")]
)
def test_a_bad_link_is_refused_by_name(author, project, target, said):
    (author.add("x") / "link").symlink_to(target)
    author.commit()

    runs = [
        author.run("pack", "--no-check", code=1),
        *(project.run("install", each, code=1) for each in (author.root, author.url)),
    ]

    assert all("x/link is a symlink" in run.stderr and said in run.stderr for run in runs)
    assert project.snapshot() == {}


def test_each_gives_every_skill_an_archive_that_a_hosted_upload_takes(project):
    project.add("ui/resize", metadata="requires-skills: measure")
    project.add("measure")
    assert "pack resize --each" in project.run("pack", "resize", "-o", "both.skill").stderr
    assert "--each" not in project.run("pack", "measure", "-o", "one.skill").stderr

    archives = project.json("pack", "resize", "--each")["archives"]

    tops = [
        {name.split("/")[0] for name in zipfile.ZipFile(project.root / each["path"]).namelist()} for each in archives
    ]
    assert tops == [{"measure"}, {"resize"}]
    assert (project.root / archives[0]["path"]).read_bytes() == (project.root / "one.skill").read_bytes()


def test_each_writes_nothing_if_one_skill_fails_or_the_output_is_a_file(project):
    project.add("a")
    project.add("b", body="See [this](gone.md).\n")

    project.run("pack", "--each", code=1)
    project.run("pack", "a", "--each", "-o", "dist/a.skill", code=2)

    assert not (project.root / "dist").exists()


def test_each_writes_nothing_if_a_folder_has_the_name_of_a_later_archive(project):
    project.add("a", version="1")
    project.add("b", version="1")
    project.write({"dist/b-1.skill/notes.txt": "Mine.\n"})

    assert "dist/b-1.skill exists and is not an archive" in project.run("pack", "--each", code=1).stderr

    assert [path.name for path in (project.root / "dist").iterdir()] == ["b-1.skill"]


def test_many_skills_are_all_checked_although_processes_share_the_work(project):
    for number in range(200):
        project.add(f"a{number:03}")
    project.add("z", {"scripts/a.py": "def f(:\n"})

    result = project.spawn("pack", "--dry-run", "--json").communicate()[0]

    assert "python-syntax" in [each["rule"] for each in json.loads(result)["findings"]]


@pytest.mark.needs_linux
@pytest.mark.parametrize("command", [["check"], ["pack", "--no-check"], ["audit"]], ids=" ".join)
def test_the_hint_for_a_file_with_an_unsafe_name_is_to_rename_it(project, command):
    project.add("notes", {"a\\b.md": "Text"})

    said = project.run(*command, code=1).text

    assert "rename it" in said
    assert "plain file" not in said


def test_each_names_the_skills_whose_archives_would_collide(project):
    project.add("a", version="1")
    project.add("a-1", version=None)

    assert "the archives of a and a-1 would both be named a-1.skill" in project.run("pack", "--each", code=1).stderr


@pytest.mark.parametrize(
    ("skill_id", "said"),
    [
        (".draft", "its name starts with a dot"),
        (".drafts/x", "its category .drafts has a hidden folder"),
        pytest.param("a\\b/x", "has a character that isn't safe in a path", marks=pytest.mark.needs_posix),
    ],
)
def test_a_skill_whose_folder_cannot_be_shared_is_told_why(project, skill_id, said):
    project.add("other")

    assert said in project.run("pack", project.add(skill_id), "--no-check", code=1).stderr


def test_a_skill_outside_the_skills_folders_brings_the_neighbour_that_it_requires(project):
    project.add("other")
    write_skill(project.root / ".claude/skills/far/b")
    write_skill(project.root / "skills/a", metadata="requires-skills: b")
    write_skill(project.root / "skills/near/b")

    assert [skill["id"] for skill in project.json("pack", "skills/a")["skills"]] == ["a", "near/b"]


def test_a_required_skill_that_is_left_out_is_named(project):
    project.add("a", metadata="requires-skills: gone")

    assert "a requires gone, which is not in this project" in project.run("pack", "--no-check").stderr


def test_an_empty_key_is_refused_rather_than_taken_for_no_key(project):
    project.add("a")

    assert "empty string" in project.run("pack", "--sign", "", code=2).stderr
