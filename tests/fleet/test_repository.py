import pytest

from skillkit.fleet.fleet import Fleet
from skillkit.fleet.places import Shard, find_places
from skillkit.project.drift import inspect_installed
from tests.support.projects import git

pytestmark = pytest.mark.needs_git


def states(cwd, *words):
    return {
        repository.format_location(project): [
            inspect_installed(project, entry).state for entry in project.lock.values()
        ]
        for _, repository in Fleet(find_places(words, cwd), Shard()).fetch_repositories()
        for project in repository.list_projects()
    }


@pytest.fixture
def monorepo(project, upstream):
    for folder in ("apps/shop", "apps/bank", "node_modules/x", "tests/fixtures/old"):
        project.write({f"{folder}/skillkit.yaml": "version: 1\n"})
        project.run("install", upstream.url, "-C", project.root / folder)
    project.write({"skillkit.yaml": "exclude-projects: [tests/fixtures]\n"})
    project.write({"apps/bank/.agent/skills/ui-flows/resize/notes.md": "Ours.\n"})
    project.commit()
    return project


def test_each_project_of_a_monorepo_is_read_from_the_commit(monorepo, forge, tmp_path):
    url = forge.host(monorepo, "mono.git")

    assert states(tmp_path, url) == {url: [], f"{url}/apps/bank": ["modified"], f"{url}/apps/shop": ["clean"]}


def test_a_folder_in_a_checkout_stands_for_the_projects_below_it(monorepo, tmp_path):
    assert states(tmp_path, "project/apps") == {"project/apps/bank": ["modified"], "project/apps/shop": ["clean"]}
    assert states(tmp_path, "project/apps/shop") == {"project/apps/shop": ["clean"]}


def test_a_checkout_is_read_at_its_head_or_at_a_ref(team, tmp_path):
    shop = team("shop")
    git(shop.root, "switch", "--quiet", "--create", "topic")
    shop.append("ui-flows/resize/SKILL.md", "Ours.\n")
    shop.commit()

    assert states(tmp_path, "clones/shop", "clones/shop#main") == {
        "clones/shop": ["modified"],
        "clones/shop#main": ["clean"],
    }
