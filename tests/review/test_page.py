"""The page in Chromium. Each test has a server of its own, in this process."""

import re
import threading

import frozen
import pytest
import tiny
from frozen import colour_of
from page import Page
from tabs import PHONE, Held, expect, saved

from adsh_prg import Project

pytestmark = pytest.mark.browser
MARKUP = "<img src=x> red"


def test_the_command_goes_from_a_bare_folder_to_a_corrected_model(tmp_path, open_tab):
    frozen.fit(home := frozen.write_project(tmp_path))
    with tiny.started(["review", home / "run", "--no-browser"]) as server:
        tab = open_tab(
            next(x[0] for line in server.stdout if (x := re.search(r"http\S+", line))), ""
        )
        expect(tab("#first-steps")).to_be_visible()
        expect(tab("#retrain")).to_be_disabled()
        for name in tab.titles()[:12]:
            tab.type(f"l{colour_of(name)}\n")
        expect(tab("#retrain")).to_have_text("Train (12)")
        assert all(label == colour_of(f"{name}.png") for name, label in saved(home).items())
        tab("#search input").fill("green1")
        tab.press("Enter")
        tab.is_at("green10")
        tab.type("lblue\nt")  # a mistake
        tab("#adopt").click()
        expect(tab("#score")).to_contain_text("13 cross-validated photos in all 3 classes")

        tab("#views").get_by_text("Mix-ups").click()
        tab("#mix-ups button", has_text="blue, taken for green").click()
        tab.is_at("green10")
        tab("#views").get_by_text("Doubtful").click()
        expect(tab(".current")).to_contain_text(re.compile(r"✓ bluegreen\?doubt \d+%"))
        tab.press("Enter")
        expect(tab.card("green10")).to_contain_text("✓ green")
        tab("#classes .name", has_text="red").click()
        tab("#rename").click()
        tab.type(f"{MARKUP}\n")
        expect(tab("#title")).to_have_text(MARKUP)
        with tab.page.expect_download() as download:
            tab("#files").get_by_text("All labels").click()
        assert f"red19.png,{MARKUP}," in download.value.path().read_text()

        before = tab(".current").get_attribute("title")
        tab.press("e")
        server.kill()
        server.wait()
        tab.type("112")
        expect(tab("#saved")).to_have_text("Not saved")
        tab("#problem button").click(trial=True)  # so nothing covers it
        expect(tab("#viewer-path")).to_have_text(before)


def test_a_new_model_moves_nothing_until_it_is_asked_to(home, open_tab, monkeypatch):
    tab = open_tab(home, "#view=next")
    before = tab.titles()
    frozen.fit(home, frozen.write_labels(home / "labels.csv", blue=12, green=2, red=12))
    for name in before[2:6]:
        tab.card(name[:-4]).locator(".tick").click()
    expect(tab("#offer")).to_be_visible()
    may_fit, fit = threading.Event(), Project.fit
    monkeypatch.setattr(Project, "fit", lambda project: may_fit.wait(60) and fit(project))
    tab.press("t")
    expect(tab("#retrain")).to_be_disabled()
    may_fit.set()
    expect(tab("#retrain")).to_be_enabled()
    expect(tab("#score")).to_contain_text("by 6 cross-validated")
    assert tab.titles() == before
    tab.press("2")
    expect(tab("#saved")).to_have_text("Saved")
    assert saved(home) == {name[:-4]: "green" for name in before[2:6]}
    tab.press("n")
    expect(tab("#score")).to_contain_text("26 cross-validated")
    expect(tab("#offer")).to_be_hidden()
    expect(tab.card(before[2][:-4])).to_have_count(0)


def test_keys_act_on_the_enlarged_photo_and_on_the_focused_button(home, open_tab):
    tab = open_tab(home)
    for name in ("blue03", "blue04"):
        tab.card(name).locator(".tick").click()
    tab.card("blue07").dblclick()
    tab.press("3")
    expect(tab("#viewer-path")).to_have_text("blue08.png")
    tab.chip("green").click()
    expect(tab("#viewer-path")).to_have_text("blue09.png")
    tab("#stage img").click()
    assert tab("#stage").evaluate("stage => stage.scrollWidth > 2 * stage.clientWidth")
    tab("#close").focus()
    tab.press("Enter")
    expect(tab("#viewer")).to_be_hidden()
    tab.is_at("blue09")
    assert saved(home) == {"blue07": "red", "blue08": "green"}

    tab.press("Escape")
    tab("#undo").click()
    tab.is_at("blue08")
    tab.press("Enter")
    tab.is_at("blue09")
    assert saved(home) == {"blue07": "red", "blue08": "blue"}


def test_every_click_counts_once(home, open_tab):
    tab = open_tab(home)
    tab.chip("red").dblclick()
    tab.is_at("blue01")
    tab.page.wait_for_timeout(200)
    tab.chip("red").click(click_count=19, delay=125)  # four a second
    tab.is_at("green00")
    assert saved(home) == {f"blue{number:02}": "red" for number in range(20)}
    tab("#aside").dblclick()
    tab.press("ArrowRight")
    tab.is_at("green02")
    expect(tab(".card.aside")).to_have_count(1)

    tab.press("a")
    expect(tab("#chosen")).to_have_text("60 photos")
    tab.press("2")
    expect(tab("#confirmer")).to_contain_text("59 photos")
    tab("#confirmer .primary").click()
    expect(tab("#chosen")).to_have_text("End of this view")
    tab.press("1")
    page = Page(home / "run")
    assert (page.classes(), page.state()["setAside"]) == ({"blue": 0, "green": 59, "red": 0}, 1)


def test_a_photo_out_of_sight_is_shown_before_it_is_labelled(home, open_tab):
    tab = open_tab(home)
    tab("main").evaluate("main => main.scrollTo(0, 1000)")
    tab.press("3")
    expect(tab(".current")).to_be_in_viewport()
    assert not saved(home)
    tab.pause()
    tab.type("l\n")  # No class is marked yet.
    tab.type("rubber\n41")
    tab.is_at("blue03")
    assert saved(home) == {"blue00": "rubber", "blue01": "rubber", "blue02": "blue"}


def test_a_new_class_is_known_at_once_though_a_poll_overtakes_its_answer(home, open_tab):
    tab = open_tab(home)
    states = Held(tab, "state")
    states.wait_for(1)  # a poll
    tab.type("lrubber\n4lrubber\nlru")
    states.wait_for(2)  # the new class's
    states.answer(1)
    states.wait_for(3)  # the next poll
    states.answer(2)
    expect(tab("#options li").last).to_contain_text("rubber")
    tab.press("ArrowDown")
    tab.press("Enter")
    tab.is_at("blue04")
    assert saved(home) == {f"blue{number:02}": "rubber" for number in range(4)}


def test_a_class_that_was_just_undone_is_no_longer_a_match(home, open_tab):
    tab = open_tab(home)
    tab.type("lrubberr\n")
    expect(tab.chip("rubberr")).to_be_visible()
    undone = Held(tab, "undo")
    tab.type("zlrubber\n")
    undone.answer(1)
    expect(tab.card("blue00").locator(".name").first).to_have_text("✓ rubber")
    assert saved(home) == {"blue00": "rubber"}


def test_a_name_typed_while_a_view_loads_is_not_taken_for_keys(home, open_tab):
    tab = open_tab(home)
    orders = Held(tab, "order")
    tab.type("/green1\n2")
    expect(tab("#saved")).to_have_text("Not changed: no photo was chosen")
    tab.page.wait_for_timeout(500)  # Keys that follow at once would be dropped with that one.
    tab.type("lb")
    orders.answer(1)
    tab.is_at("green10")
    tab.type("anana\n")  # As keys, A and Enter would accept every guess.
    expect(tab("#saved")).to_have_text("Saved")
    assert saved(home) == {"green10": "banana"}


def test_a_refresh_takes_no_photo_from_a_change_that_is_under_way(home, open_tab):
    tab = open_tab(home, options={"viewport": {"width": 390, "height": 500}})
    tab("main").evaluate("main => main.scrollTo(0, main.scrollHeight)")
    expect(tab.card("red19")).to_be_visible()
    photos = Held(tab, "photos")
    tab.type("a2")
    photos.wait_for(1)  # for those in the middle, which were never shown
    Project(home / "run").label({"red19.png": "blue"})
    photos.wait_for(2)  # The refresh has forgotten the first photos, which are far away.
    photos.answer(1)
    expect(tab("#confirmer")).to_contain_text("60 photos")


def test_selections_grow_and_shrink(home, open_tab):
    tab = open_tab(home)
    tab.card("blue01").click()
    tab.card("blue03").click(modifiers=["Control"])
    expect(tab.selected()).to_have_count(2)
    for key in ("Right", "Right", "Right", "Left"):
        tab.press(f"Shift+Arrow{key}")
    expect(tab.selected()).to_have_count(4)
    tab.card("blue09").locator(".zoom").click()
    expect(tab("#viewer-path")).to_have_text("blue09.png")
    expect(tab.selected()).to_have_count(0)


def test_keys_place_and_undo_outlive_a_reload_and_another_tab(home, open_tab):
    tab = open_tab(home, "#view=all&photo=red15.png")
    for name in ("zebra", "ant", "mole"):
        tab("#add-class").click()
        tab.type(f"{name}\n")
    expect(tab.chip("mole")).to_have_text("6mole")
    tab.press("5")
    tab.is_at("red16")
    other = open_tab(home, "#view=class&name=ant")
    other("#rename").click()
    other.type("yak\n")
    expect(other("#title")).to_have_text("yak")
    other.press("1")
    expect(other.card("red15")).to_contain_text("✓ blue")

    tab.page.reload()
    tab.is_at("red16")
    expect(tab(".current")).to_be_in_viewport()
    expect(tab("#quick")).to_have_text("1blue2green3red4zebra5yak6mole")
    tab.press("z")
    expect(tab("#confirmer")).to_contain_text("red15.png")
    tab.press("Enter")
    expect(tab("#confirmer")).to_be_hidden()
    tab("#undo").click()
    expect(tab("#confirmer")).to_contain_text("red15.png")
    tab("#confirmer .primary").click()
    expect(tab.card("red15")).not_to_contain_text("✓ blue")
    assert not saved(home)


def test_classes_are_merged_and_deleted_and_a_doubt_is_settled(home, open_tab):
    Project(
        home / "run", labels=frozen.write_labels(home / "labels.csv", blue=5, green=5, red=5)
    ).fit()
    Project(home / "run").label({"green15.png": "blue"})
    tab = open_tab(home, "#view=doubtful")
    tab.press("k")
    expect(tab("#saved")).to_have_text("Saved")
    tab.page.reload()
    expect(tab("#empty")).to_contain_text("No label is in doubt")
    tab("#classes").get_by_text("green").first.click()
    tab("#merge").click()
    tab.type("bl")
    tab.press("Tab")
    tab.press("Enter")
    expect(tab("#title")).to_have_text("blue")
    tab("#delete").click()
    expect(tab("#confirmer")).to_contain_text("11 labels")
    tab("#confirmer .primary").click()
    expect(tab("#quick")).to_have_text("3red")


def test_a_key_right_after_a_confirmation_comes_after_its_action(home, open_tab):
    tab = open_tab(home, "#view=class&name=red")
    tab.press("1")
    expect(tab("#saved")).to_have_text("Saved")
    labelled = saved(home)
    tab("#delete").click()
    # In one go, since a browser may handle a key before the dialog's close event.
    tab("#confirmer .primary").evaluate(
        """async (button) => {
            await button.click();
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "z", bubbles: true }));
        }"""
    )
    expect(tab("#saved")).to_have_text("undo: delete the class 'red'")
    assert saved(home) == labelled


def test_a_phone_labels_by_touch_and_never_behind_its_menu(home, open_tab):
    tab = open_tab(home, options=PHONE)
    tab("#menu").tap()
    expect(tab.chip("red")).to_be_hidden()
    tab.press("1")
    expect(tab("#classes .range").first).to_have_attribute("aria-label", "recall 34% to 100%")
    tab.page.wait_for_timeout(200)  # Two taps within DOUBLE_CLICK_MS count as one.
    tab("#menu").tap()
    for name in ("blue04", "blue05"):
        tab.card(name).locator(".tick").tap()
    tab("#pick").tap()
    tab.type("pink\n")
    expect(tab.chip("pink")).to_be_visible()
    assert saved(home) == {"blue04": "pink", "blue05": "pink"}
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 390

    (home / "labels.csv").unlink()
    tab("#retrain").tap()
    expect(tab("#problem")).to_contain_text("labels.csv")


def test_many_classes_are_filtered_and_tab_marks_a_match(home, open_tab):
    names = [f"red{number:02}.png" for number in range(2, 20)]
    Project(home / "run").label({name: f"big cat {name[3:5]}" for name in names})
    Project(home / "run").fit()
    tab = open_tab(home)
    tab("#class-filter").fill("cat 1")
    expect(tab("#classes li")).to_have_count(10)
    tab("#class-filter").fill("")
    tab("#class-order").select_option("predicted")
    expect(tab("#classes li").first).to_contain_text("blue")
    tab("#pick").click()
    tab.type("cat")
    expect(tab("#options li")).to_have_count(19)
    tab.press("Tab")
    tab.press("Enter")
    tab.is_at("blue01")
    assert saved(home)["blue00"].startswith("big cat")

    tab.page.goto(tab.page.url.partition("#")[0] + "report.html")
    table = tab("section", has_text="Recall per class")
    table.get_by_placeholder("Filter").fill("cat 1")
    table.get_by_role("button", name="class").dblclick()
    expect(table.locator("tbody tr:visible").first).to_contain_text("big cat 19")


def test_checks_are_drawn_and_labelled_blind_and_then_give_the_score(home, open_tab):
    tab = open_tab(home)
    expect(tab("#score")).to_contain_text("as a rough guide")
    tab("#views").get_by_text("Checks").click()
    expect(tab("#empty")).to_have_text("No check has been drawn yet.")
    tab("#draw-checks").click()
    tab("#confirmer .primary").click()
    expect(tab(".current")).to_contain_text("No labelcheck")
    expect(tab("#accept")).to_be_disabled()
    expect(tab("#draw-checks")).to_be_hidden()
    tab.press("Enter")
    expect(tab("#saved")).to_have_text("Not changed: give this check its class")
    tab.pause()
    keys = {"blue": "1", "green": "2", "red": "3"}
    tab.type("".join(keys[colour_of(path)] for path in Page(home / "run").view("checks")))
    expect(tab("#totals")).to_contain_text("6 labels, 50 checks", timeout=120_000)  # 50 saves
    expect(tab("#score")).to_contain_text("Retrain to use the 50 check")
    Project(home / "run").label(dict.fromkeys(Project(home / "run").suggest(1).path, "red"))
    tab.press("t")
    tab("#adopt").click()
    expect(tab("#score")).to_contain_text("check photos in all 3")
    expect(tab("#rounds li")).to_have_text([re.compile("^6 labels"), re.compile("^7 labels")])
    expect(tab("#score")).to_contain_text("The last round")


def test_words_find_photos_and_a_new_class_shows_its_own(tmp_path, monkeypatch, open_tab):
    home = frozen.write_project_with_text(tmp_path, monkeypatch)
    options = {"classes": "blue,red", "encoder": home / "siglip"}
    Project(home / "run", home / "photos", **options, overrides={"data.height": 32}).fit()
    tab = open_tab(home)
    tab("#words input").fill("<b>something red")
    tab.press("Enter")
    expect(tab("#title")).to_have_text("Showing “<b>something red”")
    expect(tab(".current")).to_have_attribute("title", re.compile("^red"))
    tab("#add-class").click()
    tab.type("green\n")
    expect(tab("#title")).to_have_text("green")
    expect(tab(".current")).to_have_attribute("title", re.compile("^green"))
    tab.press("Enter")
    expect(tab(".labelled")).to_contain_text("✓ green")
    tab.press("t")
    tab("#adopt").click()
    expect(tab("#classes li", has_text="green")).to_contain_text("19 predicted")
