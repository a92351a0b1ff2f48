import re
import shutil

import pytest


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=[*quiet, "--disable-gpu"]
        )
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def window(browser):
    """One page for all tests, and what has gone wrong in it."""
    page, trouble = browser.new_page(viewport={"width": 1300, "height": 900}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or trouble.append(r.url))
    return page, trouble


@pytest.fixture
def visit(window):
    """Go to a view of a report. An error, a dialog or a request from the page fails the test."""
    page, trouble = window

    def open_file(file, view="summary", *, charts=True):
        if not charts:  # Starting Plotly takes seconds, and the page works without it.
            html = re.sub(r'<script [^>]*id="plotly">[^<]*</script>', "", file.read_text("utf-8"))
            (file := file.with_stem("no-charts")).write_text(html, "utf-8")
        page.goto(f"{file.as_uri()}#view={view}")
        page.locator(f"section#{view.partition('&')[0]}").wait_for()
        return page

    yield open_file
    found, trouble[:] = list(trouble), []
    assert found == []
