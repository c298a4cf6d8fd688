"""Chromium, for tests of pages. A test module imports the fixtures `chromium` and `page`."""

import pytest

from support import program

# Chromium would otherwise call its makers, whatever the page does.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
DESKTOP = {"width": 1200, "height": 800}
PHONE = {"width": 375, "height": 667}


# Not for the session: while Playwright runs, its event loop keeps out `asyncio.run`.
@pytest.fixture(scope="module")
def chromium():
    path = program("chromium")
    from playwright.sync_api import sync_playwright  # `make test-floors` runs without it

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    context = chromium.new_context(viewport=DESKTOP)
    yield context.new_page()
    context.close()
