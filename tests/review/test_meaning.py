"""In Chromium: an action means what the user saw, and no two places disagree."""

import collections
import random
import re

import frozen
import pytest
from frozen import colour_of
from PIL import Image
from tabs import PHONE, Held, expect, saved

from adsh_prg import Project
from adsh_prg.runs.journal.file import Journal

pytestmark = pytest.mark.browser

# Delays each request, and notes what was shown as the target whenever a label is sent.
WATCHING = """(seed) => {
    const [send, sent] = [window.fetch, []];
    const random = () => (seed = (seed * 48271) % 2147483647);
    const pause = () => new Promise((go) => setTimeout(go, random() % 50));
    window.fetch = async (address, options) => {
        const cards = [...document.querySelectorAll('.card.current, .card[aria-selected="true"]')];
        const enlarged = document.querySelector("#viewer[open] #viewer-path")?.textContent;
        const shown = enlarged ? [enlarged] : cards.map((card) => card.title);
        await pause();
        const response = await send(address, options);
        const revision = Number(response.headers.get("X-Revision"));
        if (address.startsWith("api/label") && revision) sent.push([revision, shown]);
        await pause();
        return response;
    };
    return sent;
}"""
KEYS = [*"112233zykx e", "Enter", "Enter", "Backspace", "Escape", "Shift+ArrowRight"]
KEYS += [f"Arrow{side}" for side in ("Left", "Right", "Right", "Down", "Up")]


@pytest.mark.parametrize("seed", [1, 2])
def test_under_random_keys_in_two_tabs_each_label_is_on_the_target(home, open_tab, seed):
    rng, first = random.Random(seed), open_tab(home)
    tabs = [first, open_tab(first.page.url.partition("#")[0])]
    sent = [tab.page.evaluate_handle(WATCHING, seed + 7 * at) for at, tab in enumerate(tabs)]
    for _ in range(70):
        tab = rng.choice(tabs)
        if tab("#confirmer").is_visible():
            tab.page.evaluate(
                "at => document.querySelectorAll('#confirmer button')[at].click()", rng.randrange(2)
            )
            tab.pause()
        for key in rng.choices(KEYS, k=rng.randint(1, 4)):
            tab.press(key)
        tab.page.wait_for_timeout(rng.choice([0, 30, 200]))
    for tab in tabs:
        expect(tab("#saved")).not_to_have_text("Saving…")
    entries = Journal(home / "run").read().entries
    steps = [step for each in sent for step in each.json_value()]
    assert len(steps) > 15
    for revision, shown in steps:
        assert {record.path for record in entries[revision - 1].photos.values()} <= set(shown)


def test_a_typed_name_means_itself(home, open_tab):
    tab = open_tab(home)
    tab.type("lnot recyclable\nlrecyclable\nlRED\n")
    tab.is_at("blue03")
    assert saved(home) == {"blue00": "not recyclable", "blue01": "recyclable", "blue02": "red"}
    tab("#add-class").click()
    tab.type("BLUE\n")
    expect(tab("#saved")).to_have_text("There is a class “blue” already")


def test_there_is_one_target_and_an_undo_or_an_arrow_moves_all_of_it(home, open_tab):
    tab = open_tab(home)
    tab.press("3")
    tab.card("blue04").locator(".tick").click()
    expect(tab(".current")).to_have_count(0)
    expect(tab("#chosen")).to_have_text("blue04.png")
    tab.type("z2")
    tab.is_at("blue01")
    tab.card("blue04").locator(".tick").click()
    tab.press("ArrowRight")
    tab.press("3")
    tab.is_at("blue06")
    assert saved(home) == {"blue00": "green", "blue05": "red"}
    tab.type("zzy")
    expect(tab("#saved")).to_have_text("redo: label blue00.png 'green'")
    assert saved(home) == {"blue00": "green"}


def test_a_refused_or_cancelled_key_takes_those_behind_it_along(home, open_tab):
    Project(home / "run").label({"red19.png": "red"})
    tab = open_tab(home)
    tab("main").evaluate("main => main.scrollTo(0, 1000)")
    tab.type("33", delay=60)
    expect(tab("#saved")).to_have_text("Not changed: it was out of sight")
    tab.pause()
    states = Held(tab, "state")
    states.wait_for(1)  # a poll
    tab.type("z3")
    states.answer(2)
    tab("#confirmer button").first.click()
    expect(tab("#saved")).to_have_text("Not changed: cancelled")
    assert saved(home) == {"red19": "red"}


def test_a_name_that_was_typed_behind_a_cancelled_question_labels_nothing(home, open_tab):
    Project(home / "run", classes=list(frozen.COLOURS), encoder=home / "encoder").fit()
    tab = open_tab(home)
    tab.type("lgren\n")
    expect(tab("#confirmer")).to_contain_text("none of your classes")
    tab.type("lred\nlblue\nlgreen\n")
    expect(tab("#saved")).to_contain_text("Not changed: it was typed behind")
    assert not saved(home)


def test_what_another_tab_has_just_changed_needs_a_word_again(home, open_tab):
    tab = open_tab(home, "#view=all&photo=green05.png")
    polls = Held(tab, "state")
    polls.wait_for(1)
    Project(home / "run").label({"green05.png": "red"})
    tab.press("Enter")
    polls.answer(2)
    expect(tab("#confirmer")).to_contain_text("green05.png is labelled “red” by now")
    tab("#confirmer button").first.click()

    other = open_tab(home, "#view=class&name=green")
    other("#delete").click()
    other("#confirmer .primary").click()
    expect(other.chip("green")).to_have_count(0)
    tab.press("ArrowRight")
    tab.press("Enter")
    polls.answer(3)
    expect(tab("#confirmer")).to_contain_text("“green” has been deleted")
    assert "green06" not in saved(home)


def test_a_zoomed_photo_pans_and_stays_the_target(home, open_tab):
    tab = open_tab(home)
    tab.press("e")
    tab("#zoom-in").click()
    top = tab("#stage").evaluate("stage => stage.scrollTop")
    tab.press("ArrowDown")
    assert tab("#stage").evaluate("stage => stage.scrollTop") > top
    left, mouse = tab("#stage").evaluate("stage => stage.scrollLeft"), tab.page.mouse
    mouse.move(800, 400)
    mouse.down()
    mouse.move(700, 400, steps=4)
    mouse.up()
    assert tab("#stage").evaluate("stage => stage.scrollLeft") == left + 100
    tab.press("3")
    tab.has_saved()
    assert saved(home) == {"blue00": "red"}
    tab.press("w")
    expect(tab("#why-note")).to_have_text("The bright parts speak for")
    expect(tab("#stage img")).to_have_attribute("src", re.compile("^blob:"))


def test_a_deletion_counts_every_label_and_its_undo_leaves_the_target(home, open_tab):
    tab = open_tab(home, "#view=class&name=red&photo=red00.png")
    tab.press("x")
    tab.has_saved()
    tab("#delete").click()
    expect(tab("#confirmer")).to_contain_text("2 labels")
    tab("#confirmer .primary").click()
    expect(tab("#title")).to_have_text("Label next")
    tab("#views").get_by_text("All photos").click()
    tab.is_at("blue00")
    tab.press("z")
    expect(tab.chip("red")).to_be_visible()
    tab.is_at("blue00")

    tab("#add-class").click()
    tab.type("pink\n")
    tab("#classes .name", has_text="pink").click()
    expect(tab("#title")).to_have_text("pink")
    tab("#undo").click()
    expect(tab("#title")).to_have_text("Label next")


def test_a_changed_photo_waits_for_a_decision_and_its_notice_goes_with_that(home, open_tab):
    tab = open_tab(home)
    tab.type("3x")  # The first has a label from a file, which this corrects.
    tab.is_at("blue02")
    for name in ("blue00", "blue01"):
        Image.open(file := home / f"photos/{name}.png").rotate(90).save(file)
    tab.press("t")
    expect(tab("#notices")).to_contain_text("2 photo(s) have changed")
    assert tab("#notices").bounding_box()["y"] >= sum(
        map(tab("main").bounding_box().get, ("y", "height"))
    )
    assert Project(home / "run").fit()["class_names"] == ["green", "red"]
    tab("#views").get_by_text("Held back").click()
    expect(tab.card("blue01")).to_contain_text("Was set aside")
    tab.press("Backspace")
    tab.press("Enter")
    expect(tab("#notices")).to_be_empty()


def test_an_error_goes_once_the_user_has_got_past_it(home, open_tab):
    tab = open_tab(home, "#view=class&name=red")
    for name, check in [("blue", "to_be_visible"), ("crimson", "to_be_hidden")]:
        tab("#rename").click()
        tab.type(f"{name}\n")
        getattr(expect(tab("#problem")), check)()


def test_three_retrains_change_nothing_that_is_shown_or_downloaded(home, open_tab):
    tab = open_tab(home, "#view=all&photo=green05.png")

    def shown():
        with tab.page.expect_download() as download:
            tab("#files").get_by_text("All labels").click()
        rows = frozen.rows_of(download.value.path())[25:35]
        return rows, tab.card("green05").text_content(), tab("#score summary").text_content()

    before = shown()
    for number in range(3):
        Project(home / "run").label({f"green1{number + 5}.png": "red"})
        with tab.page.expect_response("**/api/retrain*"):
            tab("#retrain").click()
        expect(tab("#retrain")).to_have_text("Retrain")
    assert shown() == before
    tab("#adopt").click()
    expect(tab("#score summary")).not_to_have_text(before[2])


def test_a_phone_goes_from_a_need_to_a_table_with_that_promise(home, open_tab):
    tab = open_tab(home, "#view=look", PHONE)
    tab("[name=precision]").fill("90")
    tab.press("Enter")
    expect(tab("#outcome")).to_contain_text("takes 50 more checks")
    tab("#need-draw").tap()
    tab("#confirmer .primary").tap()
    expect(tab(".current")).to_contain_text("check")
    tab(".current .zoom").tap()
    tab.page.go_back()
    expect(tab("#viewer")).to_be_hidden()
    expect(tab("#title")).to_have_text("Checks")

    project = Project(home / "run")
    project.label({path: colour_of(path) for path in project.suggest(50, check=True).path})
    tab("#menu").tap()
    tab("#views").get_by_text("What to accept").tap()
    tab("#need-retrain").tap()
    tab("#need-adopt").tap()
    expect(tab("#outcome")).to_contain_text(
        re.compile(r"right 90% of the time or more. That accepts \d of 4")
    )
    with tab.page.expect_download() as download:
        tab("#need-files a").first.tap()
    marks = collections.Counter(row["accepted"] for row in frozen.rows_of(download.value.path()))
    assert 0 < marks["yes"] <= 4
    tab.page.goto(tab.page.url.partition("#")[0] + "report.html")
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 390
