"""Archives with links, with submodules left out, and with names from other locales."""

import json
import os
import shutil
import stat
import struct
import tarfile
import zlib

import pytest

from skillkit.base.tree import File
from tests.support.archives import tar_bytes, zip_bytes, zip_entry, zip_with_raw_names
from tests.support.projects import git
from tests.support.skills import skill_md, snapshot, write_files

LOCALES = [
    ("cp437", "à côté.md"),
    ("cp852", "mały.md"),
    ("cp866", "справка.md"),
    ("cp932", "表ソフト.md"),
    ("gbk", "说明.md"),
    ("gbk", "目录.md"),
    ("cp949", "설명.md"),
    ("big5", "功能.md"),
    ("cp1252", "más.md"),
]


def install(project, data, *options, code=0):
    return project.run("install", write_files(project.root.parent, {"a.zip": data}) / "a.zip", *options, code=code)


def symlink(target):
    return {"type": tarfile.SYMTYPE, "linkname": target}


def tar_with_raw_names(files):
    return tar_bytes({name.decode(errors="surrogateescape"): text for name, text in files.items()})


@pytest.mark.needs_symlinks
@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_a_repositorys_archive_installs_what_the_repository_does(project, author, upstream, tmp_path, kind):
    far = "docs/" + "long-" * 25 + ".md"
    upstream.write({"CLAUDE.md": "Rules", far: "Guide"})
    (upstream.root / "AGENTS.md").symlink_to("CLAUDE.md")
    (upstream.root / "elsewhere").symlink_to("../../elsewhere")
    (upstream.skills / "ui-flows/resize/docs").symlink_to("../../../docs")
    (upstream.skills / "ui-flows/resize/guide.md").symlink_to(f"../../../{far}")
    upstream.commit()
    git(upstream.root, "archive", "--prefix=repo-main/", "--output", tmp_path / f"a.{kind}", "HEAD")

    project.run("install", tmp_path / f"a.{kind}")

    author.run("install", upstream.url)
    assert snapshot(project.skills) == snapshot(author.skills)
    assert snapshot(project.skills)["ui-flows/resize/guide.md"] == (b"Guide", False)


def test_a_hard_link_is_a_copy(project):
    hard_link = {"type": tarfile.LNKTYPE, "linkname": "./tools/run.sh"}

    install(project, tar_bytes({"./tools/run.sh": "#!/bin/sh\n", "./r/SKILL.md": skill_md(), "./r/run.sh": hard_link}))

    assert snapshot(project.skills)["resize/run.sh"] == (b"#!/bin/sh\n", True)


def test_a_link_that_leaves_the_archive_matters_only_in_a_chosen_skill(project):
    data = tar_bytes({"a/SKILL.md": skill_md("a"), "b/SKILL.md": skill_md("b"), "b/key": symlink("../../key")})

    assert "b/key is a link that leaves the archive" in install(project, data, code=4).stderr
    assert project.ids() == []
    install(project, data, "-s", "a")
    assert project.ids() == ["a"]


@pytest.mark.parametrize(
    "data",
    [
        tar_bytes({"SKILL.md": skill_md(), "docs": symlink("."), "docs/a.md": "A"}),
        zip_bytes([("SKILL.md", skill_md()), ("docs/a.md", "A"), (zip_entry("docs", stat.S_IFLNK | 0o777), ".")]),
    ],
    ids=["tar", "zip"],
)
def test_no_entry_is_written_through_a_link(project, data):
    assert "through the link 'docs'" in install(project, data, code=4).stderr


@pytest.mark.parametrize("has_git", [pytest.param(True, marks=pytest.mark.needs_git), False])
def test_the_submodules_that_a_forges_archive_lacks_are_named(project, monkeypatch, has_git):
    if not has_git:
        monkeypatch.setenv("PATH", "")
    modules = "".join(f'[submodule "{path}"]\n\tpath = {path}\n\turl = ../x\n' for path in ("vendor", "b/shared"))
    files = {"a/SKILL.md": skill_md("a"), "b/SKILL.md": skill_md("b"), "b/shared/": "", "vendor/": ""}

    run = install(
        project, zip_bytes({f"r/{path}": text for path, text in {**files, ".gitmodules": modules}.items()}), code=1
    )

    assert "vendor is empty" in run.stderr
    assert "b/shared is empty" in run.stderr
    assert project.ids() == ["a"]


@pytest.mark.parametrize(
    "line",
    [
        "\tpath = my docs\r\n",
        'Path="my docs/" # Shared.\n',
        "path = my docs ; Shared.",
        'path = my" "docs',
        "path = my \\\r\ndocs",
        '[Submodule "a \\"b\\" ]"] path = my docs',
        "[submodule.old]\npath = my docs",
        'url = "unclosed\n= nonsense\npath = my docs',
        "path = my docs\n[not a section]\npath = other",
    ],
)
def test_an_empty_submodule_is_found_without_git_however_its_path_is_written(project, monkeypatch, line):
    monkeypatch.setenv("PATH", "")
    files = {"r/a/SKILL.md": skill_md("a"), "r/my docs/": "", "r/.gitmodules": f'[submodule "docs"]\n{line}'}

    assert "my docs is empty" in install(project, zip_bytes(files)).stderr


@pytest.mark.parametrize("pack", [zip_with_raw_names, tar_with_raw_names])
@pytest.mark.parametrize(("encoding", "name"), LOCALES)
def test_names_are_read_in_the_encoding_in_which_the_skill_mentions_them(project, pack, encoding, name):
    install(project, pack({b"SKILL.md": skill_md(body=f"Read `docs/{name}`.\n"), f"docs/{name}".encode(encoding): "A"}))

    assert project.read(f"resize/docs/{name}") == "A"


@pytest.mark.parametrize("pack", [zip_with_raw_names, tar_with_raw_names])
@pytest.mark.parametrize(("encoding", "name"), LOCALES)
def test_a_name_in_an_unknown_encoding_refuses_only_its_skill(project, pack, encoding, name):
    files = {b"a/SKILL.md": skill_md("a"), b"b/SKILL.md": skill_md("b"), f"b/docs/{name}".encode(encoding): "A"}

    assert "doesn't say which encoding" in install(project, pack(files), code=1).stderr
    assert project.ids() == ["a"]


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp437", "résumé.md"), ("cp850", "Größe.md"), ("utf-8", "«файл».md"), ("utf-8", "目录.md")]
)
def test_names_that_leave_no_doubt_need_no_mention(project, encoding, name):
    install(project, zip_with_raw_names({b"SKILL.md": skill_md(), name.encode(encoding): "A"}))

    assert project.read(f"resize/{name}") == "A"


@pytest.mark.parametrize(
    ("stored", "expected"), [(b"docs/????.md", "docs/файл.md"), (b"docs/renamed.md", "docs/renamed.md")]
)
def test_info_zips_unicode_path_is_used_unless_it_is_stale(project, stored, expected):
    field = struct.pack("<BI", 1, zlib.crc32(b"docs/????.md")) + "docs/файл.md".encode()

    install(
        project,
        zip_with_raw_names({b"SKILL.md": skill_md(), stored: ("A", struct.pack("<HH", 0x7075, len(field)) + field)}),
    )

    assert project.read(f"resize/{expected}") == "A"


@pytest.mark.parametrize("body", ["Read справка.md.\n", "Read nothing.\n"])
def test_a_lock_with_the_garbled_names_of_an_early_version_still_restores(project, empty_the_cache, body):
    raw, text = "справка.md".encode("cp866"), skill_md(body=body)
    install(project, zip_bytes({"SKILL.md": text, raw.decode("cp437"): "A"}))
    installed, data = snapshot(project.skills), zip_with_raw_names({b"SKILL.md": text, raw: "A"})
    lock = json.loads((project.root / "skillkit.lock").read_bytes())
    lock["skills"]["resize"]["pin"] = f"sha256:{File.from_bytes(data).sha256}"
    write_files(project.root.parent, {"a.zip": data, "project/skillkit.lock": json.dumps(lock)})
    shutil.rmtree(project.skills)
    empty_the_cache()

    project.run("install")

    assert snapshot(project.skills) == installed


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no colon in a name")
def test_a_hidden_archive_with_a_colon_in_its_name_is_not_taken_for_a_server(project):
    write_files(project.root, {".v1:a.zip": zip_bytes({"a/SKILL.md": skill_md("a")})})

    project.run("install", "./.v1:a.zip", "--offline")

    assert (
        json.loads((project.root / "skillkit.lock").read_text())["skills"]["a"]["source"]["location"] == "./.v1:a.zip"
    )
