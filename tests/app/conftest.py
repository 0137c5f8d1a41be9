import os
import re
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 240_000  # ms; a job may share two cores with other tests
expect.set_options(timeout=PATIENCE / 4)


class App:
    """`steelflow app` as a process on the test's workspace."""

    def __init__(self, spawn):
        self.spawn, self.port, self.process = spawn, 0, None

    def start(self, *command, **environment):
        command = command or ("steelflow",)
        self.process = self.spawn(*command, "app", "--no-browser", "--port", self.port, **environment)
        line = self.process.stdout.readline()
        found = re.search(r"http://127\.0\.0\.1:(\d+)", line)
        assert found, line + self.process.stdout.read()
        self.url, self.port = found[0], int(found[1])
        return self

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == 0
        assert "Traceback" not in (output := self.process.stdout.read()), output


@pytest.fixture
def app(spawn):
    served = App(spawn)
    yield served
    if served.process and served.process.poll() is None:
        served.stop()


@pytest.fixture
def new_tab(app):
    """Open tabs of one Chromium. None may meet a script error, or ask for anything off loopback."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    faults = []

    def only_loopback(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with ExitStack() as stack:
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=chromium)
        context = stack.enter_context(browser.new_context(viewport={"width": 1280, "height": 900}))
        context.set_default_timeout(PATIENCE)
        context.route(lambda url: not url.startswith(f"{app.url}/"), only_loopback)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))

        def open_tab(path="/"):
            tab = context.new_page()
            tab.goto(app.url + path)
            return tab

        yield open_tab
    assert not faults


@pytest.fixture
def fits():
    """Check that a page needs no scrolling sideways in a narrow window, and that every field has a name.

    STEELFLOW_SCREENSHOTS names a folder for a picture of each page that is checked.
    """

    def check(tab, name):
        unnamed = "input:not([type=hidden]), select, textarea"
        assert not tab.eval_on_selector_all(
            unnamed,
            "all => all.filter(each => !each.labels.length && !each.ariaLabel).map(each => each.name)",
        )
        expect(tab.locator("img.stale")).to_have_count(0)
        tab.wait_for_function("() => [...document.images].every(each => each.complete && each.naturalWidth)")
        for width in (420, 1280):
            tab.set_viewport_size({"width": width, "height": 900})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            if folder := os.environ.get("STEELFLOW_SCREENSHOTS"):
                tab.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=True)

    return check


@pytest.fixture
def download():
    def save(tab, name):
        with tab.expect_download() as arriving:
            tab.get_by_role("link", name=name).click()
        return arriving.value.path()

    return save


@pytest.fixture
def workbook(download):
    return lambda tab, name="Download as xlsx": pd.read_excel(download(tab, name), engine="openpyxl")


@pytest.fixture
def finished():
    """Wait until a job's page shows its result."""

    def wait(tab):
        tab.locator("#job-done, #fault").wait_for()
        assert tab.locator("#job-done").count(), tab.locator("#fault").inner_text()

    return wait
