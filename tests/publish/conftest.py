import pytest

from tests.support.browser import start_browser


@pytest.fixture(scope="session")
def _chromium(tmp_path_factory):
    driver = start_browser(tmp_path_factory.mktemp("profile"))
    if driver is None:
        pytest.skip("Chromium and chromedriver are not installed")
    yield driver
    driver.quit()


@pytest.fixture
def browser(_chromium):
    """A new tab, so that no history or emulation is left from another test."""
    first = _chromium.current_window_handle
    _chromium.switch_to.new_window("tab")
    yield _chromium
    _chromium.close()
    _chromium.switch_to.window(first)
