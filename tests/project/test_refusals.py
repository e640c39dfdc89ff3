"""A refusal gives the reason that applies."""

import json
import re

import pytest

from skillkit.base.errors import SkillkitError
from skillkit.project.name_index import NameIndex
from skillkit.project.project import Project


def test_a_policy_that_allows_no_category(project):
    project.write({"skillkit.yaml": "policy: {categories: []}\n"})

    run = project.run("new", "ui/resize", "-d", "Resize a window. Use when a layout breaks.", code=1)

    assert "`categories` is an empty list" in run.stderr


def test_a_skill_named_like_a_category_that_is_only_planned(project):
    names = NameIndex(Project(project.root))
    names.claim("ui/resize", "choose another id")

    with pytest.raises(SkillkitError, match="also puts a skill in the category ui"):
        names.claim("ui", "choose another id")


def test_a_file_in_place_of_a_category(upstream, project):
    project.write({".agent/skills/ui-flows": "notes\n"})

    refusal = project.run("install", upstream.url, code=1).stderr

    assert ".agent/skills/ui-flows is not a folder" in refusal
    project.run("install", upstream.url, "--as", re.search(r"--as (\S+)", refusal)[1].replace("CATEGORY", "layout"))


def test_a_folder_that_exists_is_reported_before_the_skill_around_it(upstream, project):
    project.add("ui-flows", {"resize/notes.md": "Mine.\n"})

    assert project.json("install", upstream.url, code=1)["error"]["code"] == "exists"


@pytest.mark.parametrize("folder", [".git/skills", ".skillkit"])
def test_a_skills_folder_inside_a_reserved_folder(project, folder):
    project.write({"skillkit.yaml": f"skills-dir: {folder}\n"})

    assert f"is in {folder.partition('/')[0]}/" in project.run("list", code=1).stderr


def test_an_unsafe_ref_in_the_lock(upstream, project):
    project.run("install", upstream.url)
    lock = json.loads((project.root / "skillkit.lock").read_bytes())
    lock["skills"]["ui-flows/resize"]["source"]["ref"] = "-x"
    project.write({"skillkit.lock": json.dumps(lock)})

    assert "the source's ref '-x' is not safe" in project.run("status", code=1).stderr


def test_an_alias_in_apms_lock(project):
    project.write({"apm.lock.yaml": "lockfile_version: &one '1'\nagain: *one\n"})

    assert "it has the YAML alias *one" in project.run("adopt", code=None).text
