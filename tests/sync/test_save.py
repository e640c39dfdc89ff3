"""`install --save` adds to the project's own list."""

import re

import pytest

from skillkit.base.errors import SkillkitError
from skillkit.project.declaration import Declaration
from skillkit.project.declare import add_declaration
from tests.support.skills import write_skill
from tests.support.syncing import actions, synced


def test_what_is_saved_is_kept_up_by_sync_until_it_is_struck_out(project, library):
    project.write({"skillkit.yaml": "# Ours.\nversion: 1\n"})

    project.run("install", library.root, "-s", "ui-flows", "--save", "-a", "claude-code")

    assert (project.root / "skillkit.yaml").read_text() == (
        "# Ours.\nversion: 1\nagents: [claude-code]\nskills:\n  - source: ../library\n    select: [ui-flows]\n"
    )
    library.add("ui-flows/fold")
    assert actions(synced(project)) == {"ui-flows/fold": "installed"}
    project.write({"skillkit.yaml": "version: 1\n"})
    synced(project)
    assert project.ids() == []


def test_a_refused_install_and_a_dry_run_save_nothing(project, library):
    project.run("install", library.url, "--all", "--save", "--dry-run")
    project.add("resize")

    assert "left as it is" in project.run("install", library.url, "--all", "--save", code=1).text
    assert not (project.root / "skillkit.yaml").exists()


@pytest.mark.parametrize("obstacle", ["a name that is taken", "an empty submodule"])
def test_sync_keeps_the_skills_of_an_install_that_could_not_be_saved(project, library, obstacle):
    if obstacle == "a name that is taken":
        project.add("resize")
    else:
        library.write({".gitmodules": '[submodule "more"]\n\tpath = more\n\turl = ../more\n'})
        (library.root / "more").mkdir()
    assert "left as it is" in project.run("install", library.root, "--all", "--save", code=1).text

    project.write({"skillkit.yaml": "version: 1\n"})
    synced(project)

    assert "testing/review" in project.ids()


def test_credentials_are_not_saved(project, library, serve):
    server = serve()
    library.run("publish", server.folder)

    project.run("install", server.url.replace("//", "//ann:hunter2@"), "-s", "resize", "--save")

    assert "hunter2" not in (project.root / "skillkit.yaml").read_text()
    assert actions(synced(project)) == {}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("skills:  # None yet.\n", ("s", ("a",)), "skills:  # None yet.\n  - source: s\n    select: [a]\n"),
        ("skills: []\ndefaults: {}", ("s",), "skills:\n  - source: s\ndefaults: {}"),
        ("skills: [t]  # Ours.\n", ("s", (), "^1"), 'skills: [t, {source: s, version: "^1"}]  # Ours.\n'),
        (
            "skills:\n- source: t  # Ours.\n# Links.\nagents: [codex]\n",
            ("s", ("a",)),
            "skills:\n- source: t  # Ours.\n- source: s\n  select: [a]\n# Links.\nagents: [codex]\n",
        ),
        (
            "skills:\n  - source: s\n    select: [a]  # Ours.\n",
            ("s", ("a", "b", "c")),
            "skills:\n  - source: s\n    select: [a, b, c]  # Ours.\n",
        ),
        (
            "skills:\n  - source: s\n    select:\n      - a  # Ours.\n",
            ("s", ("b",)),
            "skills:\n  - source: s\n    select:\n      - a  # Ours.\n      - b\n",
        ),
        ("skills:\n  - s  # All.\n", ("s", ("a",)), "skills:\n  - s  # All.\n"),
        (
            "skills:\n  - source: s  # Ours.\n    version: ^1  # Stable.\n",
            ("s", (), "^2"),
            'skills:\n  # Ours.\n  - {source: s, version: "^2"}  # Stable.\n',
        ),
        (
            "skills:\n  - {source: s, select: [a, b]}\n",
            ("s", ("b",), "^2"),
            'skills:\n  - {source: s, select: [a]}\n  - source: s\n    select: [b]\n    version: "^2"\n',
        ),
    ],
)
def test_comments_and_layout_are_kept(before, new, after, newline):
    edited = add_declaration(before.replace("\n", newline).encode(), Declaration(*new))

    assert edited.decode() == after.replace("\n", newline)


@pytest.mark.parametrize(
    ("settings", "select"),
    [
        # Adding to the list that both entries share would select the skill from `t` as well.
        ("skills:\n  - {source: s, select: &both [a]}\n  - {source: t, select: *both}\n", "b"),
        ("skills:\n  - source: s\n    select: &both\n      - a\n  - {source: t, select: *both}\n", "b"),
        # The settings drop the space when they are read, so they would select another category.
        ("skills: []\n", "drafts "),
    ],
)
def test_a_declaration_that_would_be_read_back_differently_is_not_saved(settings, select):
    with pytest.raises(SkillkitError, match="can't safely edit"):
        add_declaration(settings.encode(), Declaration("s", (select,)))


def test_a_folder_with_a_full_width_space_can_be_declared(project, tmp_path):
    project.run("install", write_skill(tmp_path / "notes\u30002024/pdf"), "--save")

    assert "unchanged pdf" in project.run("sync").stdout


OUTDATED = "still declares ui-flows/resize with another source or version"


@pytest.mark.needs_git
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("install URL#v1.0.0 -s resize --save", "install URL#v2.0.0 -s resize --save"),
        ("install URL -s resize --save", "install FORK -s resize --replace --save"),
        ("install URL --all --version ^1 --save", "install URL -s resize --version ^2 --save"),
        ("install URL -s resize --version ^1 --save", "install URL -s resize --version ^2"),
        ("install URL -s resize --version ^1 --save", "update resize --version ^2"),
        ("install URL -s resize --save", "update resize --version ^1"),
    ],
)
def test_a_change_that_sync_would_undo_or_refuse_names_the_declaration(project, library, first, second):
    said, is_kept = change_and_sync(project, library, first, second)

    assert re.search(rf"skillkit.yaml:\d+ {OUTDATED}", said)
    assert not is_kept


@pytest.mark.needs_git
def test_an_update_that_also_renames_the_skill_names_the_declaration(project, upstream):
    project.run("install", upstream.url, "-s", "resize", "--version", "^1", "--save")
    upstream.run("mv", "resize", "ui-flows/adapt")
    upstream.commit("v2.0.0")

    assert "still declares ui-flows/adapt" in project.run("update", "resize", "--version", "^2").stderr


@pytest.mark.needs_git
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("install URL -s resize --version ^1 --save", "install URL -s resize --version ^2 --save"),
        ("install URL --all --save", "install URL -s resize --version ^2 --save"),
        ("install URL -s resize --save", "install URL -s resize --version ^1"),
        ("install URL -s resize --save", "install URL#v1.0.0 -s resize"),
        ("install URL --all --version >=1 --save", "install URL -s resize --version ^1 --save"),
        ("install URL -s insets --version ^1 --save", "install URL -s resize --version ^2"),
    ],
)
def test_a_change_that_sync_keeps_gets_no_warning(project, library, first, second):
    said, is_kept = change_and_sync(project, library, first, second)

    assert OUTDATED not in said
    assert is_kept


def change_and_sync(project, library, *commands):
    """What the last command said, and whether the next `sync` succeeds and keeps the source and the tag of resize."""
    library.release("ui-flows/resize/SKILL.md", "600dp", "840dp", "v2.0.0")
    fork = library.clone("fork")
    for command in commands:
        words = [word.replace("URL", library.url).replace("FORK", fork.url) for word in command.split()]
        said = project.run(*words).stderr
    before = project.lock["ui-flows/resize"]
    code = project.run("sync", code=None).code
    after = project.lock["ui-flows/resize"]
    return said, code == 0 and (after.get("tag"), after["source"]) == (before.get("tag"), before["source"])


@pytest.mark.needs_git
def test_a_skill_of_the_standards_cannot_quietly_be_given_another_range(project, library):
    library.write({"policy.yaml": "skills: [$standards]\n"})
    library.commit("v1.1.0")
    library.release("ui-flows/resize/SKILL.md", "600dp", "840dp", "v2.0.0")
    project.run("init", "--standards", library.url, "--version", "^1")
    synced(project)

    assert OUTDATED in project.run("install", library.url, "-s", "resize", "--version", "^2").stderr


@pytest.mark.needs_git
def test_replacing_a_skill_that_is_declared_by_its_bare_name_names_the_declaration(project, library, tmp_path):
    library.run("publish", tmp_path / "site")
    project.write({"skillkit.yaml": "catalogues: [../site]\n"})
    project.run("install", "resize", "--save")

    assert OUTDATED not in project.run("install", "resize", "--version", "^1").stderr
    assert OUTDATED in project.run("install", library.url, "-s", "resize", "--replace").stderr
