import contextlib
import os
import shutil
import threading

import frozen
import pytest
from tabs import DESKTOP, Tab, expect

from adsh_prg import Project
from adsh_prg.review.server import serving
from adsh_prg.review.session import Session


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "install Chromium, or name it in $CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def home(tmp_path):
    frozen.write_project(tmp_path)
    frozen.fit(tmp_path, frozen.write_labels(tmp_path / "labels.csv", blue=2, green=2, red=2))
    return tmp_path


@pytest.fixture
def open_tab(browser):
    """Of a run folder, which gets a new server, or of an address."""
    faults = []
    with contextlib.ExitStack() as held:

        def open_tab(where, address="#view=all", options=DESKTOP):
            url = where
            if not isinstance(where, str):
                server, url = held.enter_context(serving(Session(Project(where / "run")), 0))
                threading.Thread(target=server.serve_forever, daemon=True).start()
                held.callback(server.shutdown)
            page = held.enter_context(browser.new_context(**options)).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on(
                "request",
                lambda sent: url in sent.url or sent.url.startswith("blob:") or faults.append(sent),
            )
            page.goto(url + address)
            expect(page.locator(".current img[src], #need:visible").first).to_be_attached()
            return Tab(page)

        yield open_tab
    assert not faults
