import shutil

import pytest

from langgraph_jury.report.summarize import summarize


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    quiet = ["quic", "background-networking", "component-update", "sync"]
    arguments = ["--no-first-run", *(f"--disable-{feature}" for feature in quiet)]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def page(browser):
    """A tab that must ask for nothing but a report, and log no error."""
    context = browser.new_context(offline=True, viewport={"width": 1200, "height": 800})
    tab = context.new_page()
    faults, requests = [], []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("request", lambda request: requests.append(request.url))
    yield tab
    context.close()
    assert faults == []
    assert [url for url in requests if not url.endswith("/report.html")] == []


@pytest.fixture
def open_report(page, tmp_path):
    """Writes the page for rows or a run folder, and opens it at an address."""

    def open_it(source, at="", **options):
        path = tmp_path / "report.html"
        summarize(source, page=path, **options)
        page.goto("about:blank")
        page.goto(path.as_uri() + at)

    return open_it
