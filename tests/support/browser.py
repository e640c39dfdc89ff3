"""Headless Chromium."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PHONE_WIDTH = 360

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def start_browser(profile):
    """None if Chromium or its driver is not installed."""
    browser, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not browser or not driver:
        return None
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox doesn't start as root.
    for flag in (*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def visible(browser, selector):
    """The text of each element that a reader can see."""
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter((element) => element.checkVisibility()).map((element) => element.innerText.trim())"""
    return browser.execute_script(script, selector)


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def wait_for(browser, selector):
    return WebDriverWait(browser, 60, poll_frequency=0.05).until(lambda _: visible(browser, selector))


def use_a_phone(browser):
    phone = {"width": PHONE_WIDTH, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)


def page_width(browser):
    return browser.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"]["width"]
