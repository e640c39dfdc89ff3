"""Skills in submodules, skills that are submodules, and submodules inside skills."""

import json
import random
import shutil
from contextlib import closing

import pytest

from skillkit.sources.kinds.git.submodules import _add_login_of_parent
from tests.support.git_host import GitHost
from tests.support.projects import Project, Upstream, git
from tests.support.skills import skill_md, snapshot


def record(parent, path, url, commit):
    """Commit a submodule that is not initialised, as a plain clone has it."""
    (parent.root / path).mkdir(parents=True, exist_ok=True)
    git(parent.root, "config", "--file", ".gitmodules", f"submodule.{path}.path", path)
    git(parent.root, "config", "--file", ".gitmodules", "--", f"submodule.{path}.url", url)
    git(parent.root, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    return parent.commit()


@pytest.fixture
def library(tmp_path, upstream):
    """A repository with the skill `review`, which upstream has at `vendor/library`."""
    repository = Upstream(tmp_path / "library")
    repository.add("review", {"notes.md": "First\n"})
    record(upstream, "vendor/library", "../library", repository.commit())
    return repository


@pytest.fixture
def scripts(tmp_path, upstream):
    """A repository that upstream has inside its skill `resize`."""
    repository = Project(tmp_path / "scripts")
    repository.write({"run.sh": "#!/bin/sh\necho first\n"})
    record(upstream, "skills/ui-flows/resize/shared", "../scripts", repository.commit())
    return repository


def test_every_layout_installs_at_the_recorded_commit_and_restores_after_upstream_moves_on(
    project, upstream, library, scripts, tmp_path, empty_the_cache
):
    whole = Project(tmp_path / "whole")
    whole.write({"SKILL.md": skill_md("whole")})
    record(whole, "inner", scripts.url, git(scripts.root, "rev-parse", "HEAD"))
    record(upstream, "skills/whole", "../whole", whole.commit())
    library.release("review/notes.md", "First", "Second")

    project.run("install", upstream.url, "--all")

    installed = snapshot(project.skills)
    assert project.read("review/notes.md") == "First\n"
    assert installed["whole/inner/run.sh"] == installed["ui-flows/resize/shared/run.sh"]
    assert installed["whole/inner/run.sh"] == (b"#!/bin/sh\necho first\n", True)
    record(upstream, "vendor/library", "../library", library.commit())
    shutil.rmtree(project.skills)
    empty_the_cache()
    project.run("install")
    assert snapshot(project.skills) == installed
    project.run("update")
    assert project.read("review/notes.md") == "Second\n"


def test_a_lock_that_left_a_submodule_out_of_a_skill_still_restores(project, upstream, request, empty_the_cache):
    project.run("install", upstream.url)
    installed = snapshot(project.skills)
    shutil.rmtree(request.getfixturevalue("scripts").root)
    lock = json.loads((project.root / "skillkit.lock").read_text())
    lock["skills"]["ui-flows/resize"]["pin"] = git(upstream.root, "rev-parse", "HEAD")
    del lock["skills"]["ui-flows/resize"]["upstream-folder"]
    project.write({"skillkit.lock": json.dumps(lock)})
    shutil.rmtree(project.skills)
    empty_the_cache()

    project.run("install")

    assert snapshot(project.skills) == installed


@pytest.mark.parametrize(
    ("options", "code", "installed"),
    [
        (["--all"], 3, ["ui-flows/resize"]),
        (["-s", "resize"], 0, ["ui-flows/resize"]),
        (["-s", "resize", "-s", "review"], 3, ["ui-flows/resize"]),
        (["-s", "review"], 3, []),
        (["--list"], 0, []),
    ],
)
def test_an_unreachable_submodule_is_named_and_fails_only_what_may_be_in_it(
    project, upstream, library, options, code, installed
):
    shutil.rmtree(library.root)

    run = project.run("install", upstream.url, *options, code=code)

    assert "the submodule vendor/library" in run.text
    assert project.ids() == installed


def test_a_skill_is_refused_whole_when_its_submodule_is_unreachable(project, upstream, library, scripts):
    shutil.rmtree(scripts.root)

    run = project.run("install", upstream.url, "--all", code=3)

    assert run.text.count("error: the submodule skills/ui-flows/resize/shared") == 1
    assert project.ids() == ["review"]


@pytest.mark.parametrize("command", ["install", "update"])
def test_an_installed_skills_lost_submodule_is_named(project, upstream, library, empty_the_cache, command):
    project.run("install", upstream.url, "-s", "review")
    for folder in (library.root, project.skills):
        shutil.rmtree(folder)
    empty_the_cache()

    assert "the submodule vendor/library" in project.run(command, code=3).stderr


def test_the_policys_sources_cover_submodules(project, upstream, library):
    project.write({"skillkit.yaml": f"policy:\n  sources:\n    - {upstream.url}\n"})

    run = project.run("install", upstream.url, "--all", code=1)

    assert f"{library.url} is not allowed" in run.stderr
    assert project.ids() == ["ui-flows/resize"]


def test_a_policy_that_comes_later_covers_an_installed_skills_submodule(project, upstream, library):
    project.run("install", upstream.url, "--all")
    project.run("update")
    project.write({"skillkit.yaml": f"policy:\n  sources:\n    - {upstream.url}\n"})

    assert project.rules().count("policy-source") == 1
    assert f"{library.url} is not allowed" in project.run("update", code=1).stderr
    shutil.rmtree(project.skills)
    project.run("install", code=1)
    assert project.ids() == ["ui-flows/resize"]


@pytest.mark.needs_symlinks
@pytest.mark.parametrize(
    ("folder", "fetched"), [("skills", {"upstream.git"}), ("vendor/library/skills", {"upstream.git", "library"})]
)
def test_only_the_submodules_on_the_way_to_a_folder_are_fetched(
    project, upstream, library, tmp_path, empty_the_cache, folder, fetched
):
    (upstream.root / "latest").symlink_to("vendor/other/skills")
    record(upstream, "vendor/other", "../other", library.clone("other").commit())
    (tmp_path / "upstream.git").symlink_to("upstream/.git")

    with closing(GitHost(tmp_path)) as host:
        project.run("install", f"{host.url}/upstream/-/tree/main/{folder}")
        shutil.rmtree(project.skills)
        empty_the_cache()
        project.run("install")

    assert {path.split("/")[1] for path, _ in host.requests} == fetched


def test_listing_a_submodule_leaves_its_large_files_on_the_server(project, upstream, library, tmp_path):
    library.write({"film.bin": random.Random(1).randbytes(500_000)})
    git(library.root, "config", "uploadpack.allowFilter", "true")
    record(upstream, "vendor/library", "../library", library.commit())

    project.run("install", upstream.url, "--all")

    assert project.read("review/notes.md") == "First\n"
    assert sum(path.stat().st_size for path in (tmp_path / "cache").rglob("*.pack")) < 50_000


def test_a_namesake_in_a_submodule_is_not_taken_for_a_deleted_skill(project, upstream, library):
    library.add("resize", body="Another skill.\n")
    record(upstream, "vendor/library", "../library", library.commit())
    project.run("install", upstream.url, "-s", "ui-flows/resize")
    shutil.rmtree(upstream.skills)
    upstream.commit()

    assert "--follow vendor/library/skills/resize" in project.run("update", code=1).stderr


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("--upload-pack=true", "not an https or ssh URL"),
        ("ext::true", "not an https or ssh URL"),
        ("ssh://-oBatchMode=yes/x", "not an https or ssh URL"),
        ("{library}", "on your disk"),
        ("file://{library}", "on your disk"),
        ("../../../../library", "leads above the root"),
        ("", "no URL"),
    ],
)
def test_a_remote_repository_cannot_name_just_any_submodule(project, upstream, library, tmp_path, url, cause):
    record(upstream, "vendor/library", url.format(library=library.root), library.commit())

    with closing(GitHost(tmp_path)) as host:
        run = project.run("install", host.url_of(upstream), "--all", code=1)

    assert cause in run.stderr
    assert project.ids() == ["ui-flows/resize"]


def test_an_https_repository_cannot_ask_for_plain_http_even_on_this_machine(project, upstream, library, tmp_path, home):
    with closing(GitHost(tmp_path)) as host:
        git(home, "config", "--global", f"url.{host.url}.insteadOf", host.url.replace("http", "https"))
        record(upstream, "vendor/library", host.url_of(library), library.commit())
        url = host.url_of(upstream).replace("http", "https", 1)

        assert "plain http" in project.run("install", url, "--all", code=1).stderr
        project.run("install", url, "--all", "--allow-http")

    assert "review" in project.ids()


def test_a_broken_namesake_does_not_make_a_skill_both_refused_and_installed(project, upstream, library):
    library.add("ui-flows/resize", {"SKILL.md": "No frontmatter.\n"})
    record(upstream, "vendor/library", "../library", library.commit())

    run = project.run("install", upstream.url, "-s", "resize", code=1)

    assert "installed ui-flows/resize" in run.stdout
    assert "refused ./vendor/library/skills/ui-flows/resize" in run.stdout


def test_a_typed_token_reaches_submodules_on_its_own_host_only(project, upstream, library, scripts, tmp_path):
    with closing(GitHost(tmp_path, "me:s3cret")) as host, closing(GitHost(tmp_path, "other:word")) as other:
        record(upstream, "vendor/library", "../../library/.git", library.commit())
        record(upstream, "skills/ui-flows/resize/shared", other.url_of(scripts), scripts.commit())

        run = project.run("install", host.url_of(upstream, "me:s3cret"), "--all", code=3)

    assert project.ids() == ["review"]
    assert {login for _, login in other.requests} == {""}
    assert "s3cret" not in run.text + json.dumps(project.lock)


@pytest.mark.parametrize(("typed", "expected"), [("alice", "deploy:word"), ("alice:s3cret", "alice:s3cret")])
def test_a_submodules_own_password_gives_way_only_to_a_typed_secret(typed, expected):
    url = _add_login_of_parent("https://deploy:word@a.test/library.git", f"https://{typed}@a.test/app.git")

    assert url == f"https://{expected}@a.test/library.git"


def test_a_folders_empty_submodules_are_reported_until_they_are_initialised(project, upstream, library, scripts):
    upstream.add("plain")

    run = project.run("install", upstream.root, "--all", code=1)

    assert "vendor/library is empty" in run.stderr
    assert "resize/shared is empty" in run.stderr
    assert "git submodule update --init --recursive" in run.stderr
    assert project.ids() == ["plain"]
    git(upstream.root, "-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    project.run("install", upstream.root, "--all")
    assert sorted(project.ids()) == ["plain", "review", "ui-flows/resize"]
