"""Headless Chromium."""

import os
import shutil

from selenium import webdriver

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
