import contextlib
import os
import re
import shutil

import frozen
import pytest
import tiny
from frozen import colour_of, rows_of

pytestmark = pytest.mark.browser
MARKUP = "<img src=x> red"


@contextlib.contextmanager
def opened(home, **options):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "install Chromium, or name it in $CHROMIUM"
    review = ["review", home / "run", "--no-browser"]
    with tiny.started(review) as server, sync_playwright() as playwright:
        url = next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line)))
        page = playwright.chromium.launch(executable_path=chromium).new_page(**options)
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request))
        page.goto(url)
        yield page, expect, server
        assert not faults


def card(page, name):
    return page.locator(f'.card[title="{name}.png"]')


def saved(home):
    return {row["path"]: row["label"] for row in rows_of(home / "run/review.csv")}


def test_from_a_bare_folder_to_corrected_labels_and_a_retrained_model(tmp_path):
    home = frozen.write_project(tmp_path)
    frozen.fit(home)
    with opened(home) as (page, expect, server):
        expect(page.locator("#score")).to_contain_text("No model yet")
        expect(page.locator("#retrain")).to_be_disabled()
        expect(page.locator(".card")).to_have_count(60)
        for number in range(3):
            name = colour_of(page.locator(".current").get_attribute("title"))
            page.keyboard.press("l")
            page.keyboard.type(f"{name}\n")
            expect(page.locator("#quick button")).to_have_count(number + 1)
        assert set(saved(home).values()) == set(frozen.COLOURS)

        page.get_by_role("button", name="All photos").click()
        for name in frozen.COLOURS:
            card(page, f"{name}00").click()
            card(page, f"{name}04").click(modifiers=["Shift"])
            page.locator("#quick").get_by_text(name).click()
            expect(card(page, f"{name}04")).to_contain_text(f"✓ {name}")
        key = page.locator("#quick button", has_text="blue").locator("kbd").inner_text()
        card(page, "green02").click()
        page.keyboard.press(key)  # a mistake
        page.keyboard.press("x")
        expect(card(page, "green03")).to_contain_text("Set aside")
        page.keyboard.press("z")
        expect(card(page, "green03")).to_contain_text("✓ green")

        page.locator("#retrain").click()
        expect(page.locator("#retrain")).to_be_disabled()
        card(page, "red09").dblclick()
        expect(page.locator("#viewer")).to_contain_text("red09.png")
        page.keyboard.press("Escape")
        expect(page.locator("#score")).to_contain_text("balanced accuracy")

        page.get_by_role("button", name="Doubtful labels").click()
        expect(page.locator("#title")).to_have_text("Doubtful labels")
        expect(page.locator(".current")).to_contain_text("✓ blue or green?")
        page.keyboard.press("Enter")
        expect(card(page, "green02")).to_have_text(re.compile("✓ green$"))
        page.locator("#classes").get_by_text("red", exact=True).click()
        page.locator("#rename").click()
        page.keyboard.type(f"{MARKUP}\n")
        expect(page.locator("#title")).to_have_text(MARKUP)
        page.locator("#retrain").click()
        expect(page.locator("#score")).to_contain_text("→ 100%")
        expect(page.locator(".card")).to_have_count(20)

        server.kill()
        page.keyboard.press("Backspace")
        expect(page.locator("#saved")).to_have_text("Not saved")
        expect(page.locator("#problem")).to_contain_text("cannot be reached")
    assert all(label.endswith(colour_of(path)) for path, label in saved(home).items())


def test_a_phone_labels_by_touch_and_hears_of_a_failed_training(tmp_path):
    home = frozen.write_project(tmp_path)
    labels = frozen.write_labels(home / "labels.csv", blue=3, green=2)
    frozen.fit(home, labels)
    phone = {"viewport": {"width": 375, "height": 700}, "has_touch": True}
    with opened(home, **phone) as (page, expect, _):
        page.locator("#menu").tap()
        page.get_by_role("button", name="All photos").tap()
        expect(page.locator(".current")).to_have_attribute("title", "blue00.png")
        for name in ("red01", "red02"):
            card(page, name).locator(".tick").tap()
        page.locator("#pick").tap()
        page.keyboard.type("red\n")
        expect(page.locator("#saved")).to_have_text("Saved")
        assert saved(home) == {"red01.png": "red", "red02.png": "red"}
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        labels.unlink()
        page.locator("#retrain").tap()
        expect(page.locator("#problem")).to_contain_text("labels.csv")
