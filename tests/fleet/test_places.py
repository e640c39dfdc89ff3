import pytest

from skillkit.base.errors import UsageError
from skillkit.fleet.places import Shard, find_places, parse_list
from tests.support.projects import Project, git

pytestmark = pytest.mark.needs_git

LIST = """\
# Our repositories
https://git.example.com/acme/shop.git   # the storefront

  git@git.example.com:acme/bank.git#release
"clones/with space"
"""
GH_REPO_LIST = (
    "acme/shop\tThe #1 shop\tprivate\t2025-03-01T10:00:00Z\nacme/.github\t\tpublic, archived\t2024-01-01T00:00:00Z\n"
)


def locations(cwd, *words):
    return [place.location for place in find_places(words, cwd)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_list_is_read_however_it_was_saved(encoding, newline):
    assert parse_list(LIST.replace("\n", newline).encode(encoding), "list") == [
        "https://git.example.com/acme/shop.git",
        "git@git.example.com:acme/bank.git#release",
        "clones/with space",
    ]


def test_the_lines_of_gh_repo_list_are_repositories_on_its_host(monkeypatch):
    monkeypatch.delenv("GH_HOST", raising=False)
    assert parse_list(GH_REPO_LIST.encode(), "stdin") == [
        "https://github.com/acme/shop.git",
        "https://github.com/acme/.github.git",
    ]
    monkeypatch.setenv("GH_HOST", "ghe.example.com")
    assert parse_list(GH_REPO_LIST.encode(), "stdin")[0] == "https://ghe.example.com/acme/shop.git"


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "lists no repositories"),
        (b"# none\n", "lists no repositories"),
        (b'[{"url":"x"}]', "JSON"),
        (b"a\ncaf\xe9\n", "list:2"),
    ],
)
def test_a_list_that_gives_no_places_is_a_usage_error(data, said):
    with pytest.raises(UsageError, match=said):
        parse_list(data, "list")


def test_a_folder_stands_for_the_checkouts_in_it_each_once(tmp_path):
    for name in ("shop", "mobile/bank", "shop/vendored"):
        Project(tmp_path / "clones" / name)
    git(tmp_path / "clones", "init", "--quiet", "--bare", "mirror.git")

    assert locations(tmp_path, "clones/shop", "clones") == ["clones/shop", "clones/mirror.git", "clones/mobile/bank"]


def test_urls_lose_their_credentials_and_their_twins(tmp_path):
    words = ["https://ann:s3cret@git.example.com/acme/shop.git", "https://git.example.com/acme/shop", "gh:acme/bank"]

    assert locations(tmp_path, *words, "acme/bank") == [
        "https://git.example.com/acme/shop.git",
        "https://github.com/acme/bank.git",
    ]


def test_a_place_that_is_no_repository_has_an_error_and_the_rest_remain(tmp_path):
    Project(tmp_path / "clones/shop")
    for name in ("clones/unzipped/skillkit.lock", "repos.txt", "plain/notes.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    places = find_places(["clones", "clones/shpo", "repos.txt", "plain", "ext::sh"], tmp_path)

    assert {place.location: place.error and place.error.code for place in places} == {
        "clones/shop": None,
        "clones/unzipped": "refused",
        "clones/shpo": "not-found",
        "repos.txt": "usage",
        "plain": "not-found",
        "ext::sh": "usage",
    }


def test_shards_are_even_cover_the_list_and_ignore_its_order(tmp_path):
    places = find_places([f"gh:acme/app-{number}" for number in range(10)], tmp_path)

    shards = [Shard(number, 3).select(places) for number in (1, 2, 3)]

    assert [len(shard) for shard in shards] == [4, 3, 3]
    assert {place for shard in shards for place in shard} == set(places)
    assert Shard(2, 3).select(places[::-1]) == shards[1][::-1]


@pytest.mark.parametrize("text", ["0/3", "4/3", "1", "1/0", "a/b", "-1/2"])
def test_a_shard_is_a_part_of_a_whole(text):
    with pytest.raises(UsageError):
        Shard.parse(text)


def test_a_folder_in_a_checkout_has_its_own_projects_beside_the_checkouts_in_it(tmp_path):
    Project(tmp_path / "mono").write({"apps/shop/skillkit.lock": ""})
    Project(tmp_path / "mono/apps/library")

    places = find_places(["mono/apps"], tmp_path)

    assert [(place.location, place.error) for place in places] == [("mono/apps", None), ("mono/apps/library", None)]
