"""Tabs of the review page in Chromium."""

import time

import frozen

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}


def expect(locator):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect(locator)


class Tab:
    def __init__(self, page):
        self.page, self.press, self.type = page, page.keyboard.press, page.keyboard.type

    def __call__(self, selector, **options):
        return self.page.locator(selector, **options)

    def card(self, name):
        return self(f'.card[title="{name}.png"]')

    def is_at(self, name):
        expect(self(".current")).to_have_attribute("title", f"{name}.png")

    def chip(self, name):
        return self("#quick button", has_text=name)

    def pause(self):
        """Long enough for the next key not to belong to a burst that was dropped."""
        self.page.wait_for_timeout(450)

    def has_saved(self):
        expect(self("#saved")).to_have_text("Saved")

    def titles(self):
        return self(".card").evaluate_all("cards => cards.map((card) => card.title)")

    def selected(self):
        return self('.card[aria-selected="true"]')


class Held:
    """Keeps a tab's requests to one route waiting, so that a test sets the order of the answers."""

    def __init__(self, tab, route):
        self.page = tab.page
        # Playwright's `page.route` can miss a request that is sent just after it returns.
        self.releases = self.page.evaluate_handle(
            """(heldAddress) => {
                const [send, releases] = [window.fetch, []];
                window.fetch = async (address, options) => {
                    const isHeld = address.split("?")[0] === heldAddress;
                    if (isHeld) await new Promise((go) => releases.push(go));
                    return send(address, options);
                };
                return releases;
            }""",
            f"api/{route}",
        )

    def wait_for(self, count):
        deadline = time.monotonic() + 30
        while self.releases.evaluate("releases => releases.length") < count:
            assert time.monotonic() < deadline, f"request {count} never came"
            self.page.wait_for_timeout(20)

    def answer(self, number):
        self.wait_for(number)
        self.releases.evaluate("(releases, at) => releases[at]()", number - 1)


def saved(home):
    return {row["path"][:-4]: row["label"] for row in frozen.rows_of(home / "run/review.csv")}
