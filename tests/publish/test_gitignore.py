import shutil

import pytest

from tests.support.projects import git
from tests.support.skills import snapshot, write_files

SIGNED_IN = {".gitignore": ".login/\n*.log\n", ".login/session": "hush-hush\n", "run.log": "ran\n"}


def packed(project, *arguments):
    return project.json("pack", "--dry-run", *arguments)["skills"][0]


@pytest.mark.parametrize("has_git", [True, False])
def test_what_the_skills_gitignore_names_is_not_packed_published_or_installed(author, project, has_git):
    author.add("mail", SIGNED_IN)
    if has_git:
        author.commit()
    else:
        shutil.rmtree(author.root / ".git")

    assert packed(author)["files"] == [".gitignore", "SKILL.md"]
    assert ".login (named in .gitignore)" in author.run("publish", "site").text
    assert b"hush-hush" not in (author.root / "site/skills/mail/index.html").read_bytes()
    assert "run.log (named in .gitignore)" in project.run("install", author.skills / "mail").text
    assert list(snapshot(project.skills / "mail")) == [".gitignore", "SKILL.md"]


def test_a_tracked_file_stays_and_its_untracked_neighbour_does_not(author):
    folder = author.add("mail", SIGNED_IN | {".login/README": "Sessions go here.\n"})
    author.commit()
    assert ".login/README" not in packed(author)["files"]

    git(author.root, "add", "--force", folder / ".login/README")

    assert ".login/README" in packed(author)["files"]
    assert list(packed(author)["left_out"]) == [".login/session", "run.log"]


@pytest.mark.parametrize("line", ["!dist/", "!dist/app.js", "!/dist/*.js"])
def test_skillignore_brings_a_file_back(author, line):
    author.add("mail", {".gitignore": "dist/\n*.log\n", ".skillignore": line, "dist/app.js": "", "run.log": ""})

    assert packed(author)["files"] == [".gitignore", ".skillignore", "SKILL.md", "dist/app.js"]


@pytest.mark.parametrize(
    ("top", "inner"),
    [
        ("*.txt\n", "!b.txt\n"),
        ("data/\n!data/b.txt\n", ""),
        ("data/*\n!data/b.txt\n", ""),
        ("data/**\n!data/b.txt\n", ""),
        ("*\n!*/\n!*.md\n!b.txt\n", ""),
        ("\ufeff/a.txt\r\n# c.txt\r\n", "/c.txt\r\n"),
        ("bad\\\n[z-a]\n!\ndeep\n", ""),
    ],
)
def test_the_patterns_mean_what_they_mean_to_git(author, top, inner):
    files = dict.fromkeys(["a.txt", "data/a.txt", "data/b.txt", "data/c.txt", "data/deep/c.txt"], "")
    folder = author.add("mail", files | {".gitignore": top, "data/.gitignore": inner})

    assert packed(author)["files"] == sorted(git(folder, "ls-files", "--others", "--exclude-standard").splitlines())


@pytest.mark.needs_symlinks
def test_a_symlink_does_not_carry_an_ignored_file_out(author):
    (author.add("mail", SIGNED_IN) / "notes.txt").symlink_to(".login/session")

    assert packed(author)["left_out"]["notes.txt"] == "named in .gitignore"


def test_an_outer_gitignore_only_warns(author):
    folder = author.add("mail", {"build/a.js": "", "build/b.js": "", "build/c.js": "", ".skillignore": "!build/b.js"})
    author.write({".gitignore": "build/\n"})
    git(author.root, "add", "--force", folder / "build/c.js")

    result = author.json("pack")

    assert "build/a.js" in result["skills"][0]["files"]
    assert result["warnings"][0].startswith(
        "these files are included, though .gitignore tells git to ignore them: .agent/skills/mail/build/a.js;"
    )
    assert author.json("publish", "site")["warnings"] == result["warnings"]


def test_an_installed_skill_keeps_its_locked_files_and_yours_are_no_edit(upstream, project, author):
    folder = upstream.add("mail", {".gitignore": "*.log\n", "example.log": "An example.\n"})
    git(upstream.root, "add", "--force", folder)
    upstream.commit()
    project.run("install", upstream.url, "-s", "mail")
    write_files(project.skills / "mail", {"run.log": "Mine.\n"})
    upstream.release("mail/SKILL.md", "600dp", "840dp")

    assert project.states() == {"mail": "clean"}
    project.run("update")

    assert project.read("mail/run.log") == "Mine.\n"
    assert packed(project)["files"] == [".gitignore", "SKILL.md", "example.log"]
    author.run("install", project.skills / "mail")
    assert author.read("mail/example.log") == "An example.\n"


def test_pack_stops_if_git_cannot_say_what_is_tracked(author):
    author.add("mail", SIGNED_IN)
    author.write({".git/index": "damaged"})

    said = author.run("pack", code=1).stderr

    assert "can't say whether it is tracked" in said
    assert "get `git status` to work" in said


def test_git_runs_twice_however_many_skills_there_are(author, tmp_path, monkeypatch):
    for name in ("mail", "chat", "calendar"):
        author.add(name, SIGNED_IN)
    author.commit()
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))

    author.run("pack")

    assert (tmp_path / "trace").read_text().count("built-in: git") == 2
