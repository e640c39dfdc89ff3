"""Offering a local edit to the skill's source."""

from itertools import product

import pytest

from tests.support.projects import Project, Upstream, git
from tests.support.skills import GITHUB_TOKEN, PRIVATE_KEY, SCRIPT, skill_md, snapshot

pytestmark = pytest.mark.needs_git

BRANCH = "skillkit/contribute-resize"
SKILL = "ui-flows/resize/SKILL.md"
EDIT = "\nAsk design first.\n"


def changed(upstream, branch=BRANCH):
    return git(upstream.root, "diff", "--name-status", f"main...{branch}").splitlines()


def lines_changed(upstream):
    diff = git(upstream.root, "diff", "--unified=0", f"main...{BRANCH}").splitlines()
    return [line for line in diff if line[0] in "+-" and line[:3] not in ("+++", "---")]


def branches(upstream):
    return git(upstream.root, "branch", "--format=%(refname:short)").split()


@pytest.fixture
def edited(project, upstream):
    project.run("install", upstream.url)
    project.append(SKILL, EDIT)
    return project


@pytest.mark.parametrize("mention", ["", " (`<<<<<<< yours`)", " (<<<<<<< yours)"])
def test_the_markers_of_an_unfinished_merge_are_not_offered(edited, upstream, mention):
    edited.replace(SKILL, "600dp", "700dp")
    upstream.release(SKILL, "600dp", f"840dp{mention}")
    edited.run("update", "--conflict", "markers", code=1)

    assert "still has conflict markers" in edited.run("contribute", "resize", "--push", code=1).stderr
    assert BRANCH not in branches(upstream)


@pytest.mark.parametrize("attribute", ["text=auto", "text"])
@pytest.mark.parametrize(
    ("committed", "edit"),
    [
        (None, b"a\r\nc\r\n"),
        (b"a\r\nb\r\n", b"a\r\nc\r\n"),
        (b"a\rx\r\nb\r\n", b"a\r\nc\r\n"),
        (None, b"%PDF\rc\r\n"),
        (None, b"\1\2\r\nc\r\n"),
        (None, b"a\r\nc\r\n\x1a"),
    ],
)
def test_line_ends_are_stored_as_git_would_store_them(project, upstream, attribute, committed, edit):
    notes = "ui-flows/resize/notes.bat"  # A new batch file is offered with the line ends that it has.
    if committed:
        upstream.write({f"skills/{notes}": committed})
        upstream.commit()
    upstream.write({".gitattributes": f"* {attribute}\n"})
    git(upstream.root, "add", ".gitattributes")
    git(upstream.root, "commit", "-m", "Normalise line ends")
    project.run("install", upstream.url)
    project.write({f".agent/skills/{notes}": edit})

    project.run("contribute", "resize", "--push")

    upstream.write({f"skills/{notes}": edit})
    git(upstream.root, "add", f"skills/{notes}")
    ours, gits = (git(upstream.root, "rev-parse", f"{ref}:skills/{notes}") for ref in (BRANCH, ""))
    assert ours == gits


def test_every_mix_of_line_end_attributes_is_applied_as_git_applies_it(project, upstream):
    text, crlf = (["", name, f"-{name}", f"{name}=auto", f"{name}=input", f"{name}=odd"] for name in ("text", "crlf"))
    mixes = [" ".join(mix) for mix in product(text, crlf, ["", "eol", "eol=lf", "eol=crlf", "eol=odd"])]
    contents = {"text": b"a\r\nb\r\n", "binary": b"\1\2\r\nb\r\n"}
    files = {
        f"ui-flows/resize/{number}-{kind}.bat": contents[kind] for number in range(len(mixes)) for kind in contents
    }
    upstream.write({".gitattributes": "".join(f"{number}-*.bat {mix}\n" for number, mix in enumerate(mixes))})
    upstream.commit()
    project.run("install", upstream.url)
    project.write({f".agent/skills/{path}": content for path, content in files.items()})

    project.run("contribute", "resize", "--push")

    upstream.write({f"skills/{path}": content for path, content in files.items()})
    git(upstream.root, "add", "skills")
    assert git(upstream.root, "diff", "--cached", "--name-only", BRANCH).split() == []


def test_upstreams_own_mention_of_a_marker_does_not_stop_a_contribution(edited, upstream):
    upstream.release(SKILL, "600dp", "600dp, or look for <<<<<<< yours")
    edited.run("update")

    edited.run("contribute", "resize", "--push")

    assert BRANCH in branches(upstream)


def test_an_edit_goes_onto_upstreams_newest_commit_and_comes_back_clean(edited, upstream):
    edited.write({".agent/skills/ui-flows/resize/scripts/new.sh": SCRIPT})
    (edited.skills / "ui-flows/resize/scripts/measure.sh").unlink()
    newest = upstream.release(SKILL, "600dp", "840dp")
    before = edited.snapshot()

    result = edited.json("contribute", "resize", "--push")

    assert (result["action"], result["branch"], result["pushed"]) == ("pushed", BRANCH, True)
    assert result["files"] == {"SKILL.md": "modified", "scripts/measure.sh": "deleted", "scripts/new.sh": "added"}
    assert git(upstream.root, "rev-parse", f"{BRANCH}^") == newest
    assert edited.snapshot() == before
    git(upstream.root, "merge", "--quiet", BRANCH)
    assert "840dp" in upstream.read(SKILL)
    assert upstream.read(SKILL).endswith(EDIT)
    assert "already has these edits" in edited.run("contribute", "resize").stderr
    edited.run("update")
    assert edited.states() == {"ui-flows/resize": "clean"}
    assert snapshot(edited.skills) == snapshot(upstream.skills)


def test_without_push_the_commit_waits_in_the_cache_and_is_the_one_that_is_pushed(edited, upstream):
    run = edited.run("contribute", "resize", "-m", "Ask design\n\nThey know best.")
    again = edited.json("contribute", "resize")

    assert branches(upstream) == ["main"]
    assert f"in {again['repository']}, and is not pushed" in run.stdout
    assert (again["action"], again["pushed"]) == ("unchanged", False)
    assert "+Ask design first." in git(again["repository"], "show", BRANCH)
    edited.run("contribute", "resize", "--push")
    assert git(upstream.root, "log", "-1", "--format=%H %s", BRANCH) == f"{again['commit']} Ask design"


def test_a_later_edit_or_message_replaces_the_earlier_commit(edited, upstream):
    edited.run("contribute", "resize", "--push")
    edited.replace(SKILL, "Ask design", "Ask research")
    edited.run("contribute", "resize", "--push")
    edited.run("contribute", "resize", "--push", "-m", "Ask research")

    assert git(upstream.root, "log", "--format=%s", f"main..{BRANCH}") == "Ask research"
    assert lines_changed(upstream) == ["+", "+Ask research first."]


def test_another_projects_offer_stays_on_the_branch(edited, author, upstream):
    author.run("install", upstream.url)
    author.replace(SKILL, "600dp", "720dp")
    theirs = author.json("contribute", "resize", "--push")["commit"]

    edited.run("contribute", "resize", "--push")

    assert git(upstream.root, "rev-parse", f"{BRANCH}^") == theirs
    edited.replace(SKILL, "600dp", "900dp")
    said = edited.run("contribute", "resize", "--push", code=1).stderr
    assert f"conflict with the edits on the branch {BRANCH}" in said


def test_it_goes_under_upstreams_name_and_folder(project, upstream):
    upstream.release(SKILL, "name: resize", 'name: "resize"')
    project.run("install", upstream.url, "--as", "mine/fit")
    project.replace("mine/fit/SKILL.md", "Resizes UI", "Fits UI")
    git(upstream.root, "mv", "skills/ui-flows", "skills/layout")
    upstream.commit()

    assert "empty string" in project.run("contribute", "fit", "--to", "", code=2).stderr
    project.run("contribute", "fit", "--to", upstream.root)

    assert changed(upstream) == ["M\tskills/layout/resize/SKILL.md"]
    assert [line[:13] for line in lines_changed(upstream)] == ["-description:", "+description:"]
    git(upstream.root, "merge", "--quiet", BRANCH)
    project.run("update")
    assert project.states() == {"mine/fit": "clean"}


def test_a_name_that_was_changed_by_hand_stays_behind(edited, upstream):
    edited.replace(SKILL, "name: resize", "name: ours")

    edited.run("contribute", "resize", "--push")

    assert lines_changed(upstream) == ["+", "+Ask design first."]


@pytest.mark.parametrize("ends", [["\n"], ["\r\n"], ["\n", "\n", "\r\n"]], ids=["lf", "crlf", "mixed"])
@pytest.mark.parametrize("local_end", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_line_ends_stay_as_upstream_has_them(project, upstream, ends, local_end):
    lines = skill_md().splitlines()
    text = "".join(line + ends[number % len(ends)] for number, line in enumerate(lines))
    upstream.write({f"skills/{SKILL}": text})
    upstream.commit()
    project.run("install", upstream.url)
    files = {"SKILL.md": "\n".join([*lines, "Mine.\n"]), "new.md": "New.\n", "scripts/measure.sh": SCRIPT}
    project.write(
        {f".agent/skills/ui-flows/resize/{path}": each.replace("\n", local_end) for path, each in files.items()}
    )

    project.run("contribute", "resize", "--to", upstream.root)

    git(upstream.root, "merge", "--quiet", BRANCH)
    assert upstream.read(SKILL) == f"{text}Mine.{ends[0]}"
    assert (upstream.read("ui-flows/resize/new.md"), upstream.read("ui-flows/resize/scripts/measure.sh")) == (
        "New.\n",
        SCRIPT,
    )
    project.run("update")
    assert project.states() == {"ui-flows/resize": "clean"}


def test_what_pack_leaves_out_stays_behind(edited, upstream):
    extra = {".env": "A=1", "id_deploy": PRIVATE_KEY, "scripts/__pycache__/a.pyc": "", ".DS_Store": ""}
    edited.write({f".agent/skills/ui-flows/resize/{path}": text for path, text in extra.items()})

    result = edited.json("contribute", "resize", "--push")

    assert changed(upstream) == [f"M\tskills/{SKILL}"]
    assert ".env" in result["left_out"]


@pytest.mark.needs_symlinks
def test_a_local_symlink_deletes_nothing_and_an_edit_goes_through_upstreams(project, upstream):
    upstream.write({"shared/terms.md": "Old.\n"})
    (upstream.skills / "ui-flows/resize/terms.md").symlink_to("../../../shared/terms.md")
    upstream.commit()
    project.run("install", upstream.url)
    project.append("ui-flows/resize/terms.md", "New.\n")
    (project.skills / "ui-flows/resize/scripts/measure.sh").unlink()
    (project.skills / "ui-flows/resize/scripts/measure.sh").symlink_to(project.root / "skillkit.lock")

    project.run("contribute", "resize", "--push")

    assert changed(upstream) == ["M\tshared/terms.md"]


def test_a_secret_stops_it_unless_upstream_has_it_already(project, upstream):
    upstream.release(SKILL, "## Gotchas", f"{GITHUB_TOKEN}\n\n## Gotchas")
    project.run("install", upstream.url, "-y")
    project.append(SKILL, EDIT)
    project.run("contribute", "resize", "--dry-run")
    project.append("ui-flows/resize/scripts/measure.sh", f"export GH={GITHUB_TOKEN}\n")

    run = project.run("contribute", "resize", "--push", code=1)

    assert "1 secret would be shared" in run.stderr
    assert "measure.sh:3" in run.stderr
    assert GITHUB_TOKEN not in run.text
    assert branches(upstream) == ["main"]


def test_a_secret_in_the_message_stops_it(edited, upstream):
    run = edited.run("contribute", "resize", "--push", "-m", f"Try it with {GITHUB_TOKEN}", code=2)

    assert GITHUB_TOKEN not in run.text
    assert branches(upstream) == ["main"]


def test_a_checkout_that_has_only_a_copy_of_the_skill_gets_a_warning(edited, upstream, tmp_path):
    other = Project(tmp_path / "other")
    other.run("install", upstream.url)
    other.commit()

    assert edited.json("contribute", "resize", "--to", upstream.root)["warnings"] == []
    assert (
        "check that this repository is the skill's source"
        in edited.run("contribute", "resize", "--to", other.root).stderr
    )


def test_a_new_file_that_upstream_ignores_stops_it(edited, upstream):
    upstream.write({".gitignore": "*.csv\n"})
    upstream.commit()
    edited.write({".agent/skills/ui-flows/resize/assets/sizes.csv": "600,840\n"})

    assert "sizes.csv" in edited.run("contribute", "resize", "--push", code=1).stderr
    assert branches(upstream) == ["main"]


def test_a_conflict_with_upstream_stops_it(edited, upstream):
    edited.replace(SKILL, "600dp", "720dp")
    upstream.release(SKILL, "600dp", "840dp")

    error = edited.json("contribute", "resize", "--push", code=1)["error"]

    assert (error["code"], branches(upstream)) == ("conflict", ["main"])
    assert "skillkit update resize" in error["hint"]


def test_a_source_that_is_not_git_needs_a_checkout(project, upstream, tmp_path):
    upstream.run("pack", "-o", tmp_path / "resize.skill")
    project.run("install", tmp_path / "resize.skill")
    project.append(SKILL, EDIT)

    assert "--to DIR" in project.run("contribute", "resize", code=1).stderr
    project.run("contribute", "resize", "--to", upstream.root)
    assert changed(upstream) == [f"M\tskills/{SKILL}"]


def test_a_folder_of_a_checkout_gets_the_branch_there(project, tmp_path):
    upstream = Upstream(tmp_path / "mono")
    upstream.write({"tools/skillkit.yaml": "", f"tools/skills/{SKILL}": skill_md(), "old/resize/SKILL.md": skill_md()})
    upstream.commit()
    project.run("install", upstream.root / "tools")
    project.append(SKILL, EDIT)

    project.run("contribute", "resize")

    assert changed(upstream) == [f"M\ttools/skills/{SKILL}"]


def test_the_base_is_the_branch_that_the_skill_follows_but_never_a_tag(project, author, upstream):
    git(upstream.root, "branch", "next")
    for each, ref in ((project, "next"), (author, "v1.0.0")):
        each.run("install", f"{upstream.url}#{ref}")
        each.append(SKILL, EDIT)

    assert [each.json("contribute", "resize", "--dry-run")["base"] for each in (project, author)] == ["next", "main"]


def test_a_dry_run_shows_the_diff_and_writes_nothing(edited, upstream, tmp_path):
    before = snapshot(tmp_path, skip=())

    for options in (["--push"], ["--to", upstream.root]):
        assert "+Ask design first." in edited.run("contribute", "resize", "--dry-run", *options).stdout

    assert snapshot(tmp_path, skip=()) == before


def test_what_cannot_be_contributed_is_explained(project, upstream, tmp_path):
    project.add("own")
    project.run("install", upstream.url)
    other = Project(tmp_path / "other")
    other.commit()

    assert "no local edits" in project.run("contribute", "resize", code=1).stderr
    assert project.json("contribute", "own", code=1)["error"]["code"] == "not-installed"
    project.append(SKILL, EDIT)
    assert "is not in a git checkout" in project.run("contribute", "resize", "--to", "../nowhere", code=2).stderr
    assert "ui-flows/resize is not in" in project.run("contribute", "resize", "--to", other.root, code=1).stderr
    assert "not on a server such as GitHub" in project.run("contribute", "resize", "--pr", code=1).stderr
    project.replace(SKILL, "name: resize", "name: [")
    assert "SKILL.md:" in project.run("contribute", "resize", code=1).stderr


def test_a_branch_without_common_history_is_named(edited, upstream):
    git(upstream.root, "branch", BRANCH, git(upstream.root, "commit-tree", "-m", "Unrelated", "HEAD^{tree}"))

    error = edited.json("contribute", "resize", "--push", code=1)["error"]

    assert f"the branch {BRANCH} " in error["message"]
    assert error["message"].endswith("shares no history with main")


def test_a_skill_that_was_installed_from_the_contribution_branch_is_refused(project, upstream):
    git(upstream.root, "branch", BRANCH)
    project.run("install", f"{upstream.url}#{BRANCH}")
    project.append(SKILL, EDIT)

    error = project.json("contribute", "resize", code=1)["error"]

    assert "can't both hold the change and be its target" in error["message"]
    assert "default" not in error["message"] + error["hint"]
