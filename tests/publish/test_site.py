import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.browser import start_browser
from tests.support.skills import snapshot

ATTACK = "<script>document.title='owned'</script><img src=x onerror=\"document.title='owned'\">"
HOSTILE = f"""
# Resize

{ATTACK}

[one](javascript:document.title='owned') [two](JaVaScRiPt:alert(1)) [three](data:text/html,x) ![logo](assets/a.svg)

Read [the page](assets/a.html).
"""


@pytest.fixture
def site(author, serve):
    server = serve()
    files = {"assets/a.html": ATTACK, "assets/a.svg": f"<svg>{ATTACK}</svg>"}
    description = "'Use when <b onclick=\"x\">panes</b> must adapt.'"
    author.add("ui/resize", files, description=description, metadata="owner: <i>me</i>", body=HOSTILE)
    author.add("testing/review", metadata="keywords: [żółw]")
    author.run("publish", server.folder / "sub/path")
    return server


@pytest.fixture
def browser(tmp_path):
    driver = start_browser(tmp_path / "profile") or pytest.skip("Chromium and chromedriver are not installed")
    yield driver
    driver.quit()


def visible(browser, selector):
    return [element.text for element in browser.find_elements(By.CSS_SELECTOR, selector) if element.is_displayed()]


def test_a_skills_own_pages_and_images_are_never_served(site):
    served = snapshot(site.folder / "sub/path")

    assert sorted(path for path in served if path.endswith((".html", ".svg"))) == [
        "index.html",
        "skills/resize/index.html",
        "skills/review/index.html",
    ]


def test_a_reader_searches_by_keyboard_opens_a_skill_and_hostile_text_is_inert(site, browser):
    browser.get(site.url + "/sub/path/")
    browser.find_element(By.TAG_NAME, "body").send_keys("/")
    search = browser.switch_to.active_element
    search.send_keys("żo")
    assert visible(browser, ".card h3") == ["review"]
    search.send_keys(Keys.BACKSPACE * 2, "panes")
    assert visible(browser, ".card h3") == ["resize"]

    search.send_keys(Keys.ENTER)
    WebDriverWait(browser, 30).until(lambda _: visible(browser, ".copy") and visible(browser, ".prose"))

    assert browser.title == "resize · Skills"
    assert ATTACK in visible(browser, ".prose")[0]
    assert browser.find_elements(By.CSS_SELECTOR, "main :is(script, img, svg, b, i)") == []
    assert visible(browser, ".prose a[href]") == ["the page"]
    assert visible(browser, ".command code") == [f"skillkit install {site.url}/sub/path -s resize"]
    browser.find_element(By.LINK_TEXT, "the page").click()
    WebDriverWait(browser, 30).until(lambda _: visible(browser, "details[open] pre") == [ATTACK])
    assert all(path.startswith("/sub/path/") for path in site.paths)


def test_it_is_readable_on_a_phone_without_javascript(site, browser):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})

    for page, text in (("", "resize"), ("skills/resize/", "Context cost")):
        browser.get(f"{site.url}/sub/path/{page}")
        assert text in visible(browser, "main")[0]
        assert visible(browser, "button, input") == []
        assert browser.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"]["width"] == phone["width"]
