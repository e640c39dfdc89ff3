"""`adopt --from`: finding the base of a copy that nothing has a record of."""

import shutil

import pytest

from tests.support.git_server import GitServer
from tests.support.installers import changed_lines, copy_skill, edit, with_openskills
from tests.support.projects import git
from tests.support.skills import skill_md, snapshot

pytestmark = pytest.mark.needs_git

SKILL_MD = "ui-flows/resize/SKILL.md"


def test_the_closest_version_is_the_base_and_is_said_to_be_a_guess(upstream, project):
    copied = upstream.release(SKILL_MD, "Measure the window", "Measure the pane")
    place = copy_skill(upstream, project)
    edit(place, "phone", "tablet")
    upstream.release(SKILL_MD, "recreates the activity", "keeps the state")

    assert "the original version of resize is a guess" in project.run("adopt", "resize", "--from", upstream.url).stderr

    assert project.lock["resize"]["pin"] == copied
    assert project.json("status")["skills"][0]["base"] == "guessed"
    assert "the original version for the merge was a guess" in project.run("update").stdout
    assert (place / "SKILL.md").read_text() == upstream.read(SKILL_MD).replace("phone", "tablet")
    assert project.json("status")["skills"][0]["base"] == "known"


def test_an_unedited_copy_from_before_a_move_is_no_guess(upstream, project):
    place = copy_skill(upstream, project, "skills")
    git(upstream.root, "mv", "skills/ui-flows", "skills/layout")
    upstream.release("layout/resize/SKILL.md", "600dp", "840dp")

    assert "guess" not in project.run("adopt", "skills/resize", "--from", upstream.url).text

    assert project.states() == {"resize": "clean"}
    project.run("update")
    assert "840dp" in (place / "SKILL.md").read_text()


def test_of_two_versions_that_are_as_close_the_one_that_shows_the_conflict_is_taken(upstream, project):
    edit(copy_skill(upstream, project), "600dp", "700dp")
    upstream.release(SKILL_MD, "600dp", "840dp")

    project.run("adopt", "resize", "--from", upstream.url)

    assert project.json("update", code=1)["error"]["code"] == "conflict"


def test_the_time_of_an_install_rules_out_later_versions(upstream, project, monkeypatch):
    installed = upstream.release(SKILL_MD, "600dp", "840dp")
    edit(with_openskills(upstream, project), "840dp", "700dp")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z")
    upstream.release(SKILL_MD, "840dp", "900dp")

    project.run("adopt")

    assert project.lock["resize"]["pin"] == installed


def test_without_a_plausible_base_every_difference_conflicts(upstream, project):
    place = project.add("resize", {"mine.md": "Mine"}, body="\nCrop the photo, and then save it as a thumbnail.\n")
    before = snapshot(place)

    assert "similar enough to be the original" in project.run("adopt", "resize", "--from", upstream.url).stderr

    [outcome] = project.json("update", code=1)["skills"]
    assert [each["path"] for each in outcome["conflicts"]] == ["SKILL.md", "mine.md", "scripts/measure.sh"]
    assert snapshot(place) == before
    project.run("update", "--conflict", "ours")
    assert snapshot(place) == before
    assert project.json("update")["skills"][0]["action"] == "unchanged"


def test_a_wrong_source_can_be_corrected(upstream, project, author):
    copy_skill(upstream, project)
    author.add("resize", body="\nCrop the photo, and then save it as a thumbnail.\n")
    project.run("adopt", "resize", "--from", author.root)

    project.run("adopt", "resize", "--from", upstream.url)

    assert project.states() == {"resize": "clean"}
    assert "already installed" in project.run("adopt", "resize", "--from", author.root, code=1).stderr


def test_a_copy_under_another_name(upstream, project):
    place = project.write({".claude/skills/fit/SKILL.md": upstream.read(SKILL_MD)}) / ".claude/skills/fit"
    edit(place, "name: resize", "name: fit")
    assert "no skill named fit" in project.run("adopt", "fit", "--from", upstream.url, code=1).stderr

    project.run("adopt", "fit", "--from", upstream.skills / "ui-flows/resize")

    assert project.json("status")["skills"][0]["files"] == {"scripts/measure.sh": "deleted"}


def test_an_earlier_release_of_a_catalogue(project, author, tmp_path):
    author.add("resize")
    author.run("publish", tmp_path / "site")
    edit(project.add("resize"), "phone", "tablet")
    author.write({".agent/skills/resize/SKILL.md": skill_md(version="1.1").replace("600dp", "840dp")})
    author.run("publish", tmp_path / "site")

    assert project.json("adopt", "resize", "--from", tmp_path / "site")["skills"][0]["version"] == "1.0"

    assert len(changed_lines(project)) == 2


@pytest.mark.parametrize(("is_gone", "code", "said"), [(True, 0, "is a guess"), (False, 4, "doesn't match the digest")])
def test_an_earlier_release_that_is_gone_or_damaged(project, author, tmp_path, is_gone, code, said):
    author.add("resize")
    author.run("publish", tmp_path / "site")
    [archive] = (tmp_path / "site/.well-known").rglob("*.zip")
    project.add("resize")
    author.write({".agent/skills/resize/SKILL.md": skill_md(version="1.1").replace("600dp", "840dp")})
    author.run("publish", tmp_path / "site")
    archive.unlink()
    if not is_gone:
        archive.write_text("Something else")

    assert said in project.run("adopt", "resize", "--from", tmp_path / "site", code=code).stderr


def test_the_policys_signers_apply(project, author, tmp_path, make_key):
    author.add("resize")
    author.run("publish", tmp_path / "site")
    project.add("resize")
    project.write({"skillkit.yaml": f"policy:\n  signers: ['{make_key()[1]}']\n"})

    assert project.json("adopt", "resize", "--from", tmp_path / "site", code=4)["error"]["code"] == "signature"


def test_the_requests_do_not_grow_with_the_history(upstream, project, tmp_path):
    edit(copy_skill(upstream, project), "phone", "tablet")
    for number in range(12):
        upstream.append(SKILL_MD, f"Rule {number}.\n")
        upstream.commit()
    server = GitServer(tmp_path / "server")

    try:
        project.run("adopt", "resize", "--from", server.host(upstream, "skills.git"))
    finally:
        server.stop()

    assert project.lock["resize"]["pin"] == git(upstream.root, "rev-parse", "v1.0.0^{commit}")
    assert sum("/info/refs" in path for path, _ in server.requests) <= 6


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["resize"], 1, "skillkit adopt resize --from SOURCE"),
        (["resiez"], 1, "resize"),
        (["--from", "."], 2, "name them"),
        (["resize", "--from", "."], 1, "has no skill named resize"),
    ],
)
def test_what_is_missing_is_asked_for(upstream, project, arguments, code, said):
    copy_skill(upstream, project)

    assert said in project.run("adopt", *arguments, code=code).stderr


def test_an_edited_copy_of_a_chinese_skill_finds_its_original(upstream, project):
    body = "先测量窗口的宽度再选择合适的布局并且检查每一个组件\n\n然后在平板电脑上运行测试并记录所有出现的问题和原因\n"
    upstream.add("kuandu", body=body)
    upstream.commit()
    project.add("kuandu", body=body.replace("宽度", "高度").replace("平板", "台式"))

    assert "similar enough" not in project.run("adopt", "kuandu", "--from", upstream.url).stderr


def test_a_copy_in_a_category_that_cannot_be_kept_up_to_date_is_named(project, upstream):
    for home in (".agents/skills", ".claude/skills"):
        shutil.copytree(upstream.skills / "ui-flows/resize", project.root / home / "ui/resize")

    said = project.run("adopt", "resize", "--from", upstream.url).stderr

    assert ".claude/skills/ui/resize is a copy of ui/resize that will get no updates" in said


@pytest.mark.needs_symlinks
def test_a_skill_that_is_named_through_a_symlinked_folder_is_not_its_own_copy(project, upstream):
    shutil.copytree(upstream.skills / "ui-flows/resize", project.root / ".agents/skills/resize")
    (project.root / ".claude").mkdir()
    (project.root / ".claude/skills").symlink_to("../.agents/skills", target_is_directory=True)

    project.run("adopt", ".claude/skills/resize", "--from", upstream.url)

    assert project.lock["resize"]["place"] == {"home": ".agents/skills"}
