"""One ranking, in `skillkit search` and in the site's search box."""

import random
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from skillkit.publish.catalogue.ranking import SearchIndex
from skillkit.publish.catalogue.search import Hit
from tests.support.browser import find, visible, wait_for

SKILLS = {
    "archive/a-pdf-checker": "Checks a PDF against PDF/A, and lists each PDF fault. Use when a PDF is archived.",
    "documents/pdf": "Use when documents of that kind must be read, split or merged into one file.",
    "documents/forms": "Completes forms. Use when a PDF has fields.",
    "android/agp-9": "Use when a project upgrades to version 9 of the Android Gradle Plugin.",
    "android/gradle-cache": "Use when builds are slow.",
    "languages/go-modules": "Use when dependencies of a Go program change.",
    "languages/dotnet": "Use when writing C# or F#.",
    "languages/native": "Use when writing C++.",
    "cloud/storage": "Use when Google buckets need a good algorithm for categories.",
    "travel/trams": "Use when planning a trip po Łodzi, or to the Straße in Zürich.",
    "quality/screen-readers": "Use when checking accessibility.",
    "quality/test-driven-development": "Use when a failing check comes before the code.",
    "travel/tokyo": "Use when 東京の電車を調べる.",
}
# Each query, with the names that it finds, in order.
FOUND = {
    "pdf": ["pdf", "a-pdf-checker", "forms"],
    "merge pdf files": ["pdf"],
    "upgrading android gradle plugin": ["agp-9", "gradle-cache"],
    "how do I complete a form?": ["forms"],
    "go": ["go-modules"],
    "goo": ["storage"],
    "rithm": [],
    "lodzi": ["trams"],
    "STRASSE zurich": ["trams"],
    "c#": ["dotnet"],
    "c++": ["native"],
    "電車": ["tokyo"],
    "constructor": [],
    "accesibility": ["screen-readers"],
    "acessibilty": ["screen-readers"],
    "grdale": ["gradle-cache", "agp-9"],
    "tdd": ["test-driven-development"],
}


@pytest.fixture
def site(author, serve):
    server = serve()
    for skill_id, description in SKILLS.items():
        author.add(skill_id, description=f"'{description}'")
    author.run("publish", server.folder)
    return server


def shown(browser):
    return visible(browser, "#results .card h3")


def search_box(browser, query):
    """Put a whole query in the box, and return the ids of the cards that appear."""
    script = """const box = document.getElementById("search");
        box.value = arguments[0];
        box.dispatchEvent(new Event("input"));
        return [...document.querySelectorAll("#results .card")].map((card) => card.dataset.id);"""
    return browser.execute_script(script, query)


def search_command(project, site, query):
    return [hit["id"] for hit in project.json("search", query, "--in", site.url)["skills"]]


def test_search_goes_by_stems_whole_words_and_starts_and_some_words_may_be_absent(site, project):
    found = {query: [each.rpartition("/")[2] for each in search_command(project, site, query)] for query in FOUND}

    assert found == FOUND


def test_the_site_lists_what_the_command_does(site, project, browser):
    browser.get(site.url)

    for query in (*FOUND, *SKILLS):
        assert search_box(browser, query) == search_command(project, site, query), query


def test_an_exact_name_comes_before_an_id_with_the_same_words(author):
    author.add("ui/test", description="Use when a UI test fails.", metadata="keywords: [ui, test]")
    author.add("ui-test", description="Use when checking screens.")

    assert [hit["id"] for hit in author.json("search", "ui-test")["skills"]] == ["ui-test", "ui/test"]


def test_a_format_is_not_taken_for_a_form(author):
    author.add("forms", description="Completes forms.")
    author.add("style", description="Use when code needs formatting.")

    assert [hit["id"] for hit in author.json("search", "formats")["skills"]] == ["style"]


def test_a_deprecated_skill_comes_after_its_equal(author):
    author.add("lint-a", description="Use when linting.", metadata="deprecated: use lint-b")
    author.add("lint-b", description="Use when linting.")

    assert [hit["id"] for hit in author.json("search", "lint")["skills"]] == ["lint-b", "lint-a"]


def test_the_query_survives_reload_and_back(site, browser):
    browser.get(site.url)
    find(browser, "#search").send_keys("merge pdf")
    assert browser.current_url == f"{site.url}/?q=merge+pdf"

    browser.refresh()
    assert shown(browser)[0] == "pdf"
    find(browser, "#search").send_keys(Keys.ENTER)
    wait_for(browser, ".prose")
    assert visible(browser, "h1") == ["pdf"]
    browser.back()

    assert wait_for(browser, "#results .card h3")[0] == "pdf"
    assert find(browser, "#search").get_property("value") == "merge pdf"


def test_enter_opens_nothing_in_an_empty_box_or_while_an_input_method_composes(site, browser):
    browser.get(site.url)
    browser.execute_script(
        """window.opened = [];
        addEventListener("click", (event) => (event.preventDefault(), opened.push(event.target.textContent)));"""
    )
    box = find(browser, "#search")

    box.send_keys(Keys.ENTER)
    browser.execute_cdp_cmd("Input.imeSetComposition", {"text": "電車", "selectionStart": 2, "selectionEnd": 2})
    assert shown(browser) == ["tokyo"]
    browser.execute_cdp_cmd("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    assert browser.execute_script("return opened") == []

    browser.execute_cdp_cmd("Input.insertText", {"text": "電車"})
    box.send_keys(Keys.ENTER)
    assert browser.execute_script("return opened") == ["tokyo"]


def test_the_install_command_fits_what_is_shown(site, browser, project):
    browser.get(site.url)
    assert visible(browser, "#install code") == [f"skillkit install {site.url} --all"]
    search_box(browser, "rithm")
    assert visible(browser, "#install, .card") == []
    search_box(browser, "lodzi")
    assert visible(browser, "#install h2") == ["Install this skill"]

    search_box(browser, "gradle")
    project.run(*visible(browser, "#install code")[0].split()[1:])

    assert project.ids() == ["android/agp-9", "android/gradle-cache"]


def test_an_empty_result_says_what_to_try_and_leads_back_to_all_skills(site, browser):
    browser.get(site.url + "/?q=pdf")
    assert visible(browser, "#no-results") == []

    search_box(browser, "rithm")
    assert visible(browser, "#no-results") == ["Try other words for the task, or browse all skills."]
    find(browser, "#no-results a").click()

    assert len(wait_for(browser, "#browse .card")) == len(SKILLS)


def test_search_works_in_a_page_that_was_opened_from_the_disk(site, browser):
    browser.get((site.folder / "index.html").as_uri() + "?q=lodzi")

    assert shown(browser) == ["trams"]


def test_typing_fetches_nothing_and_lays_out_only_the_first_results(author, serve, browser):
    server = serve()
    for number in range(40):
        author.add(f"review-{number}")
    author.run("publish", server.folder)
    browser.get(server.url)
    server.requests.clear()

    find(browser, "#search").send_keys("review")

    assert (visible(browser, "#count"), len(shown(browser)), server.paths) == (["40 skills match"], 30, [])
    assert visible(browser, "#install code")[0].count(" -s ") == 30
    find(browser, "#more").click()
    assert len(shown(browser)) == visible(browser, "#install code")[0].count(" -s ") == 40


def test_both_rankings_agree_on_a_thousand_skills_and_put_an_exact_name_first(site, browser):
    """The names share their words, in any order, and the descriptions repeat them."""
    chance = random.Random(0)
    plain = ["a", "the", "use", "go", "pdf", "test", "tests", "testing", "migrate", "migration", "copies", "9", "s3"]
    vocabulary = plain + " ".join([*SKILLS.values(), "İstanbul ΟΔΟΣ 한국어 हिन्दी ﬁle 𠮷 🙂 it’s"]).split()
    names = sorted({"-".join(chance.choices(plain, k=chance.randint(1, 4))) for _ in range(2500)})[:1000]

    def text(most):
        return " ".join(chance.choices(vocabulary, k=chance.randint(1, most)))

    skills = [Hit(name, text(25), None, [text(2)], chance.choice([None, None, "old"])) for name in names]
    queries = [text(5)[: chance.randint(1, 40)] for _ in range(100)] + names[::50]
    queries += ["".join(chance.sample(word[:3], len(word[:3]))) + word[3:] for word in vocabulary if word.isascii()]
    index = SearchIndex(skills)
    browser.get(site.url)

    script = "const rank = makeRanker(arguments[0]); return arguments[1].map((query) => rank(query).join());"
    in_the_browser = browser.execute_script(script, index.to_json(), queries)

    assert len(names) == 1000
    assert in_the_browser == [",".join(names[each.number] for each in index.rank(query)) for query in queries]
    assert [names[index.rank(name)[0].number] for name in names[::5]] == names[::5]


def test_public_skills_are_found_by_name_and_by_everyday_requests(project, corpus):
    sources = ("android", "google", "expo", "awesome-copilot")
    for source in sources:
        project.run("install", corpus / source, "--all")
    listed = project.json("list")["skills"]
    index = SearchIndex([Hit(skill["id"], skill["description"], None, (), None) for skill in listed])
    lines = Path(__file__).with_name("requests.tsv").read_text("utf-8").splitlines()
    requests = [line.split("\t")[1:] for line in lines if line.startswith("held-out")]

    def best(query, most):
        return [listed[each.number]["name"] for each in index.rank(query)[:most]]

    assert [skill["name"] for skill in listed if best(skill["name"], 1) != [skill["name"]]] == []
    assert sum(name in best(request, 5) for name, request in requests) >= 0.8 * len(requests)
