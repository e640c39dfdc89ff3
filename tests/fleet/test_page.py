import os
import re
import subprocess
from dataclasses import replace

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from skillkit.fleet.page import write_page
from skillkit.fleet.rows import FleetReport, ProjectRow, SkillRow, StandardsRow
from tests.support.browser import PHONE_WIDTH, find, page_width, start_browser, use_a_phone, visible, wait_for
from tests.support.installers import with_skills
from tests.support.projects import Upstream, git
from tests.support.skills import GITHUB_TOKEN, PRIVATE_KEY

pytestmark = pytest.mark.needs_git

RESIZE = "ui-flows/resize/SKILL.md"
MARKUP = "</pre></script><img src=x onerror=\"document.title='changed'\">"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    driver = start_browser(tmp_path_factory.mktemp("profile"))
    if driver is None:
        pytest.skip("Chromium and chromedriver are not installed")
    yield driver
    driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    chromium.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    return chromium


@pytest.fixture
def show(desk, browser, tmp_path):
    """Writes the page for `clones/`, and opens it."""

    def open_page():
        desk.run("fleet", "status", "clones", "--html", "fleet.html")
        browser.get((tmp_path / "fleet.html").as_uri())

    return open_page


def edit_and_commit(project, old, new):
    project.replace(RESIZE, old, new)
    project.commit()


def test_the_page_filters_its_matrix_shows_diffs_as_text_and_fits_a_phone(upstream, team, desk, browser, tmp_path):
    upstream.add("review")
    upstream.commit()
    team("bank")
    upstream.release("review/SKILL.md", "600dp", "840dp")
    shop = team("shop&lt;")
    shop.append("ui-flows/resize/SKILL.md", f"{MARKUP}\nSafe\u202etext\n")
    shop.commit()
    team("wear")
    desk.run("fleet", "status", "clones", "clones/<b>gone", "--html", "fleet.html", code=3)

    browser.get((tmp_path / "fleet.html").as_uri())

    def matrix():
        return visible(browser, "thead th")[1:], visible(browser, "tbody th")

    assert matrix() == (["ui-flows\nresize", "review"], ["<b>gone unknown", "shop&lt;", "bank", "wear"])
    behind = browser.find_element(By.CSS_SELECTOR, "button[value=behind]")
    behind.click()
    assert matrix() == (["review"], ["bank"])
    behind.click()
    browser.find_element(By.ID, "words").send_keys("shop RESIZE", Keys.ENTER)
    assert matrix() == (["ui-flows\nresize"], ["shop&lt;"])

    browser.find_element(By.LINK_TEXT, "edited").click()
    assert visible(browser, ".diff .added") == [f"+{MARKUP}", "+Safe\\u202etext"]
    assert browser.find_elements(By.CSS_SELECTOR, "img, b, [src], link[href]:not([href^='data:'])") == []
    assert browser.find_element(By.CSS_SELECTOR, "thead th").value_of_css_property("position") == "sticky"

    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    )
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360


def test_a_changed_line_that_looks_like_a_file_header_is_drawn_as_a_change(upstream, team, desk, tmp_path):
    upstream.add("query", {"assets/report.sql": "-- note\nSELECT 1;\n"})
    upstream.commit()
    shop = team("shop")
    shop.replace("query/assets/report.sql", "-- note", "++ counter")
    shop.commit()

    desk.run("fleet", "status", "clones", "--html", "fleet.html")

    page = (tmp_path / "fleet.html").read_text("utf-8")
    assert '<span class="removed">--- note</span><span class="added">+++ counter</span>' in page
    assert '<span class="file">--- a/assets/report.sql</span>' in page


def test_a_skill_that_is_behind_conflicts_or_is_missing_has_its_next_command(upstream, team, show, browser):
    behind, conflicts = team("behind"), team("conflicts")
    edit_and_commit(conflicts, "600dp", "700dp")
    upstream.release(RESIZE, "600dp", "840dp")
    missing = team("missing")
    git(missing.root, "rm", "--quiet", "-r", ".agent")
    missing.commit()
    show()

    for project, flag, code in ((conflicts, "conflict", 1), (missing, "missing", 0), (behind, "behind", 0)):
        find(browser, f"tr[data-name={project.root.name}]").find_element(By.LINK_TEXT, flag).click()
        command = visible(browser, ":target code")[0]
        find(browser, ":target button").click()
        assert browser.execute_script("return getSelection().toString()") == command
        said = project.run(*command.removeprefix("skillkit ").split(), code=code).text
        assert "conflict" in said if code else "840dp" in project.read(RESIZE)

    find(browser, "#legend summary").click()
    assert visible(browser, "#legend dt") == ["conflict", "missing", "edited", "behind"]
    assert all(visible(browser, "#legend dd"))


def test_a_diff_is_shown_as_written_and_only_real_secrets_are_masked(team, show, browser, desk):
    as_written = [
        "See https://wiki.test/search?keywords=a&lang=en&author=ann&key=name and ssh://git@wiki.test/x.git.",
        "Call https://ci:$PASSWORD@api.test/v1?token=${TOKEN}&page=2",
        "A key starts with `-----BEGIN RSA PRIVATE KEY-----`, so never paste one.",
        "Ask",
        "security first.",
    ]
    masked = {
        "https://ann:s3cret@wiki.test/a?access_token=opensesame&lang=en": (
            "https://ann:********@wiki.test/a?access_token=********&lang=en"
        ),
        "https://maps.test/?key=9f86d081884c7d659a2f": "https://maps.test/?key=********",
        f"Use {GITHUB_TOKEN}.": "Use ghp_********.",
    }
    shop = team("shop")
    shop.append(RESIZE, "\n".join([*as_written, *masked, PRIVATE_KEY.strip(), "After the key.\n"]))
    shop.commit()
    show()

    find(browser, ".edit summary").click()

    lines = [line.removeprefix("+") for line in visible(browser, ".diff .added")]
    header, *key = PRIVATE_KEY.splitlines()
    assert lines == [*as_written, *masked.values(), header, *["********"] * len(key), "After the key."]
    assert "\n+".join(lines) in desk.json("fleet", "status", "clones")["edits"][0]["diff"]


def test_the_same_change_in_different_code_blocks_is_two_edits(upstream, team, desk):
    block = "\n```sh\nset -e\ncd app\nmake\nmake test\n```\n"
    upstream.append(RESIZE, f"\n## Debug\n{block}\n## Release\n{block}")
    upstream.commit()
    for name, heading in {"a": "Debug", "b": "Release", "c": "Release"}.items():
        edit_and_commit(team(name), f"{heading}\n{block}", f"{heading}\n{block.replace('make test', 'make check')}")

    edits = desk.json("fleet", "status", "clones")["edits"]

    assert [edit["projects"] for edit in edits] == [["clones/b", "clones/c"], ["clones/a"]]


def test_the_address_opens_on_what_was_shown_even_without_javascript(team, show, browser):
    for name in ("bank", "shop"):
        edit_and_commit(team(name), "600dp", f"{name} size")
    team("wear")
    show()
    browser.find_element(By.LINK_TEXT, "edited").click()
    assert "+" in wait_for(browser, ".diff .added")[0]

    browser.find_elements(By.CSS_SELECTOR, ".edit summary")[1].click()
    find(browser, "#words").send_keys("sho")
    find(browser, "button[value=edited]").click()
    address = browser.current_url

    def open_again():
        browser.get("about:blank")
        browser.get(address)
        [line] = wait_for(browser, ".diff .added")
        assert "shop size" in line

    open_again()
    assert (visible(browser, "tbody th"), visible(browser, "[aria-pressed=true]")) == (["shop"], ["edited 2"])
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    open_again()
    assert visible(browser, "#filters") == []


def test_a_long_version_fits_urgent_columns_come_first_and_a_filter_counts(browser, tmp_path):
    def make_row(number):
        skills = [SkillRow(f"s{each:02}", f"s{each:02}", "clean", "gh:acme/s", current="v1") for each in range(20)]
        skills[0] = replace(skills[0], current="1.0.0-alpha+" + "0123456789" * 4 + "f", wanted="2", is_outdated=True)
        skills[-1] = replace(skills[-1], conflicts={"SKILL.md": "both changed it"} if number < 12 else {})
        standards = StandardsRow("gh:acme/standards", "v1", "v2", is_outdated=True)
        return ProjectRow(f"app-{number}", f"app-{number}", is_managed=True, standards=standards, skills=skills)

    write_page(FleetReport([make_row(number) for number in range(30)]), tmp_path / "fleet.html")
    browser.get((tmp_path / "fleet.html").as_uri())

    assert visible(browser, "thead th")[:5] == ["Project", "s19", "Standards", "s00", "s01"]
    assert find(browser, "th[data-name=s00]").size["width"] < 220
    use_a_phone(browser)
    conflict = browser.find_element(By.LINK_TEXT, "conflict").rect
    assert conflict["x"] + conflict["width"] < PHONE_WIDTH == page_width(browser)
    find(browser, "button[value=conflict]").click()
    assert visible(browser, "#count") == ["12 of 30 projects"]
    assert (
        browser.execute_script(
            "const box = arguments[0]; return box.scrollHeight - box.clientHeight", find(browser, ".matrix")
        )
        == 0
    )


def test_focus_is_visible_on_an_edit_and_a_warning_can_be_read_by_touch(team, show, browser):
    shop = team("shop")
    edit_and_commit(shop, "600dp", "700dp")
    shop.append(RESIZE, "Not committed.\n")
    show()

    browser.find_element(By.LINK_TEXT, "warning").click()
    assert "changes that are not committed" in visible(browser, ":target")[0]

    browser.find_elements(By.CSS_SELECTOR, ".commands button")[-1].send_keys(Keys.TAB)
    summary = browser.switch_to.active_element
    assert summary == find(browser, ".edit summary")
    ring = [summary.value_of_css_property(f"outline-{each}") for each in ("style", "width", "offset")]
    assert ring == ["solid", "2px", "-2px"]  # Its box cuts off whatever is drawn outside it.


def test_namesakes_from_two_sources_have_a_column_and_an_edit_each(upstream, team, show, browser, tmp_path):
    other = Upstream(tmp_path / "elsewhere")
    other.add("ui-flows/resize")
    other.commit()
    for name, source in {"bank": upstream.url, "shop": other.url, "wear": f"{upstream.url}#main"}.items():
        edit_and_commit(team(name, source), "600dp", "700dp")

    show()

    assert [text.rpartition("/")[2] for text in visible(browser, "thead .source")] == ["elsewhere", "upstream"]
    assert visible(browser, ".edit summary .muted") == ["bank, wear", "shop"]


def test_the_inventory_lists_every_kind_of_skill_and_follows_the_filter(upstream, team, show, browser):
    upstream.add("pdf")
    upstream.commit("v1.3.0")
    bank, shop = (team(name, f"{upstream.url}#v1.0.0") for name in ("bank", "shop"))
    with_skills(upstream, shop, "skills/pdf", source="else/where", sourceType="github", sourceUrl=None)
    shop.write({"skillkit.yaml": f"policy:\n  sources: ['{upstream.url}']\n"})
    for project in (bank, shop):
        project.add("deploy")
        project.commit()

    show()

    assert [" ".join(text.split()) for text in visible(browser, "#stock li")] == [
        "deploy written in the project 1.0 bank, shop",
        f"ui-flows/resize {upstream.url}#v1.0.0, installed by skillkit v1.0.0 (version 1.0) bank, shop",
        "pdf gh:else/where, installed by skills 1.0 shop",
    ]
    assert visible(browser, "#hand-copies strong") == ["deploy"]
    find(browser, "#words").send_keys("pdf")
    assert visible(browser, "#stock strong") == ["pdf"]
    assert [text.split() for text in visible(browser, "tbody tr")] == [["shop", "pdf", "policy", "2", "skills"]]


def test_the_inventory_lists_the_highest_version_first(upstream, team, show, browser):
    for name, tag in (("bank", "v1.9.0"), ("shop", "v1.10.0")):
        upstream.write({"CHANGES.md": tag})
        upstream.commit(tag)
        team(name, upstream.url, "--version", "^1")

    show()

    assert [text.split()[0] for text in visible(browser, "#stock dt")] == ["v1.10.0", "v1.9.0"]


def test_the_inventory_reads_the_version_in_a_skills_own_tag(tmp_path, browser):
    def make_row(version):
        tag = f"resize-v{version}"
        skill = SkillRow("resize", "resize", "clean", "gh:acme/s", version=version, tag=tag, current=tag)
        return ProjectRow(f"app-{version}", f"app-{version}", is_managed=True, skills=[skill])

    write_page(FleetReport([make_row("1.9.0"), make_row("1.10.0")]), tmp_path / "fleet.html")
    browser.get((tmp_path / "fleet.html").as_uri())

    assert visible(browser, "#stock dt") == ["resize-v1.10.0", "resize-v1.9.0"]


def test_the_page_tells_namesakes_apart_and_finds_a_skill_by_its_installed_name(upstream, team, show, browser):
    upstream.add("ios/resize")
    upstream.commit("v1.3.0")
    bank = team("bank", f"{upstream.url}#v1.0.0")
    bank.run("install", upstream.url + "#v1.3.0", "-s", "ios/resize", "--as", "ios/fit")
    bank.commit()
    team("shop", f"{upstream.url}#v1.0.0")

    show()

    assert visible(browser, "#stock strong") == ["ui-flows/resize", "ios/resize"]
    find(browser, "#words").send_keys("fit")
    assert visible(browser, "tbody th") == ["bank"]


@pytest.mark.needs_posix
def test_the_page_is_dated_and_is_written_even_if_the_pipe_closes(team, desk, tmp_path):
    team("shop")
    (tmp_path / "fleet.html").write_text("The old page.")
    reader, writer = os.pipe()
    os.close(reader)

    with desk.spawn("fleet", "status", "clones", "--html", "fleet.html", stdout=writer, stderr=subprocess.DEVNULL):
        os.close(writer)

    assert re.search(r"\d{4}-\d\d-\d\d at \d\d:\d\d UTC</time>", (tmp_path / "fleet.html").read_text("utf-8"))
