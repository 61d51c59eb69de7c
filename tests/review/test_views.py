"""What the page is told about a model."""

import csv
import io
import json
import shutil

import frozen
import onnx
import pytest
from frozen import colour_of
from page import Page
from PIL import Image

from adsh_prg import Project


@pytest.fixture
def home(tmp_path):
    return frozen.write_project(tmp_path)


def page_with(home, **counts):
    frozen.fit(home, frozen.write_labels(home / "labels.csv", **counts))
    return Page(home / "run")


def test_a_score_is_compared_only_over_the_same_classes(home):
    page = page_with(home, blue=4, green=4, red=1)
    assert page.state()["score"]["examples"] == "8 cross-validated photos in 2 of 3 classes"
    page.label(blue09="blue")
    assert page.retrain()["classes"][0]["recall"]["before"] == 1
    page.label(red09="red")
    state = page.retrain()
    assert {entry["recall"]["before"] for entry in state["classes"]} == {None}


def test_each_class_has_counts_and_an_interval_by_groups_or_the_reason_for_none(home):
    rows = [f"blue{n:02}.png,blue,site{n % 2}" for n in range(12)] + ["red00.png,red,"]
    rows += [f"green{n:02}.png,green,one" for n in range(4)]
    (home / "labels.csv").write_text("\n".join(["path,label,group", *rows]))
    frozen.fit(home, home / "labels.csv")
    page = Page(home / "run")
    page.label(red05="pink")
    recall, precision = page.classes("recall")["blue"], page.classes("precision")["blue"]
    assert (recall["right"], recall["of"], precision) == (12, 12, {"right": 12, "of": 12})
    assert recall["interval"] == pytest.approx([0.3424, 1], abs=1e-4)  # Wilson's for 2 of 2
    assert page.classes("unscored") == {
        "blue": "",
        "green": "its labels are from one group",
        "pink": "not in the model until you retrain",
        "red": "the model had only one label",
    }
    assert page.classes("predicted") == {"blue": 8, "green": 16, "pink": 0, "red": 18}


def test_a_wrong_label_is_doubted_and_mixed_up_until_it_is_confirmed(home):
    page = page_with(home, blue=6, green=6)
    page.label(green15="blue")
    assert page.retrain()["mixUps"] == [{"name": "blue", "other": "green", "count": 1, "of": 7}]
    assert list(page.view("confused", "blue", "green")) == ["green15.png"]
    (doubted,) = page.view("doubtful").values()
    assert (doubted["guess"], doubted["doubt"] > 0.9) == ("green", True)
    page.label(green15="blue")
    page.retrain()
    assert not page.view("doubtful")
    assert not Page(home / "run").view("doubtful")


def test_a_cluster_of_strays_comes_first_and_photos_can_be_found(home):
    frozen.write_photos(home / "photos", {"white": (250,) * 3}, 12)
    page = page_with(home, blue=3, green=3, red=3)
    unfamiliar = list(page.view("unfamiliar"))
    assert set(map(colour_of, unfamiliar[:12])) == {"white"}
    assert len(unfamiliar) == 72 - 9
    assert list(page.view("search", "TE1")) == ["white10.png", "white11.png"]
    first, *others = page.view("similar", "white03.png")
    assert (first, set(map(colour_of, others[:11]))) == ("white03.png", {"white"})


def test_retrain_counts_what_the_model_lacks_and_shows_its_warnings(home):
    page = page_with(home, blue=3, red=3)
    page.label(blue00="blue", blue01="red", green00="green", green01="green")
    page.change("red00.png", setAside=True)
    page.post("rename-class", old="blue", name="navy")
    assert page.state()["changes"] == Page(home / "run").state()["changes"] == 4
    (home / "photos/green01.png").unlink()
    state = page.retrain()
    assert state["changes"] == 0
    assert any("gone" in text and "green01.png" in text for text in state["notices"])
    page.change("red00.png", setAside=False)
    assert "red00.png" in page.view("class", "red")


def test_a_fit_elsewhere_arrives_and_the_earlier_guesses_stay_for_those_who_show_them(home):
    page = page_with(home, blue=3, red=3)
    ids = [page.post("find", path="green09.png")["id"]]
    frozen.fit(home, frozen.write_labels(home / "labels.csv", blue=3, green=3, red=3))
    page.wait_until(lambda state: state["generation"] == 2)
    old, new = (
        page.post(f"photos?generation={n}", ids=ids, view="all")[0]["guess"] for n in (1, 2)
    )
    assert new == "green" != old


def test_an_id_never_shows_or_labels_another_picture(home):
    page = page_with(home, blue=3, red=3)
    moved, replaced = (page.post("find", path=f"green0{n}.png")["id"] for n in (0, 1))
    before = page.client.get(f"/secret/photo/small/{moved}")
    (home / "photos/green00.png").rename(home / "photos/a.png")
    frozen.write_photos(home / "other", count=2)
    shutil.copy(home / "other/red01.png", home / "photos/green01.png")
    assert page.client.get(f"/secret/photo/small/{replaced}").status_code == 404
    page.wait_until(lambda state: state["generation"] == 2)
    assert page.client.get(f"/secret/photo/small/{moved}").data == before.data
    assert page.post("photos", ids=[moved], view="all")[0]["path"] == "a.png"
    assert (
        "replaced" in page.post("label", 400, changes=[{"id": replaced, "label": "red"}])["error"]
    )


def test_the_report_the_labels_and_the_model_are_served_under_present_names(home):
    page = page_with(home, blue=3, red=3)
    page.post("rename-class", old="blue", name="navy")
    page.label(red09="navy")
    assert "3 of 3" in page.client.get("/secret/report.html").text
    table = page.client.get("/secret/labels.csv").text
    assert "red09.png,navy,reviewed," in table
    assert "blue09.png,navy,predicted,0." in table
    model = onnx.load(io.BytesIO(page.client.get("/secret/model.onnx").data))
    metadata = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert metadata["class_names"] == ["navy", "red"]


def test_test_images_wait_for_their_classes_follow_a_renaming_and_take_no_label(home):
    for name, colour in frozen.COLOURS.items():
        frozen.write_photos(home / "set/test" / name, {name: colour}, 3)
    shutil.move(home / "photos", home / "set/unlabeled")
    frozen.write_photos(home / "set/train/blue", {"blue": frozen.COLOURS["blue"]}, 2)
    frozen.fit(home, overrides={"data.source": home / "set"})
    page = Page(home / "run")
    page.change("unlabeled/red00.png", label="red")
    page.post("rename-class", old="blue", name="navy")
    assert page.retrain()["score"]["examples"] == "6 test photos in all 2 classes"
    assert "test image" in page.change("test/red/red00.png", 400, label="navy")["error"]
    assert "test images" in page.post("delete-class", 400, name="navy")["error"]
    assert "test images" in page.post("add-class", 400, name="blue")["error"]


def downloaded(page, query=""):
    return list(csv.DictReader(page.client.get(f"/secret/labels.csv?{query}").text.splitlines()))


def test_a_page_keeps_its_model_everywhere_however_many_follow(home):
    page = page_with(home, blue=3, red=3)
    before, table = page.state(generation=1), downloaded(page, "generation=1")
    for number in range(4):
        page.label(**{f"green0{number}": "green"})
        page.retrain()
    kept = page.state(generation=1)
    assert (kept["score"], kept["mixUps"]) == (before["score"], before["mixUps"])
    assert kept["score"] != kept["newestScore"]
    assert downloaded(page, "generation=1")[24:] == table[24:]
    assert ">green<" not in page.client.get("/secret/report.html?generation=1").text
    assert ">green<" in page.client.get("/secret/report.html").text


@pytest.mark.parametrize(
    "step", [("merge-class", {"name": "red", "into": "blue"}), ("delete-class", {"name": "red"})]
)
def test_the_cards_the_counts_and_the_download_agree_once_classes_change(home, step):
    frozen.write_photos(home / "photos", {"mixed": (120, 120, 120)}, 10)
    page = page_with(home, blue=3, green=3, red=3)
    page.post("draw-checks", count=10)
    page.post(step[0], **step[1])
    rows = {x["path"]: x for x in downloaded(page) if x["source"] == "predicted"}
    cards = {path: x for path, x in page.view("all").items() if x["guess"] and not x["label"]}
    assert cards.keys() == rows.keys()
    for path, card in cards.items():
        assert card["guess"] == rows[path]["label"]
        assert card["confidence"] == pytest.approx(float(rows[path]["confidence"]), abs=1e-4)
    assert sum(page.classes("predicted").values()) == len(rows)
    assert "before classes were merged or deleted" in page.state()["score"]["examples"]


def test_a_photo_that_is_brought_back_is_in_every_ranking(home):
    page = page_with(home, blue=3, red=3)
    page.change("green00.png", setAside=True)
    page.retrain()
    page.change("green00.png", setAside=False)
    assert "green00.png" in page.view("unfamiliar").keys() & page.view("similar", "green01.png")


@pytest.mark.parametrize("change", [{"label": ""}, {"setAside": True}, {"setAside": False}])
def test_any_decision_settles_a_photo_that_has_changed(home, change):
    page = page_with(home, blue=3, red=3)
    page.label(green00="green")
    page.change("green01.png", setAside=True)
    for name in ("green00", "green01"):
        Image.open(file := home / f"photos/{name}.png").rotate(90).save(file)
    page = Page(home / "run")
    assert [(x["guess"], x["wasAside"]) for x in page.view("held").values()] == [
        ("green", False),
        ("", True),
    ]
    assert "green01.png" not in Project(home / "run").collection().names
    assert "2 photo(s) have changed" in page.state()["notices"][0]
    for name in ("green00", "green01"):
        page.change(f"{name}.png", **change)
    assert (page.state()["notices"], Page(home / "run").view("held")) == ([], {})


def test_a_doubt_goes_with_the_label_that_it_was_about(home):
    page = page_with(home, blue=6, green=6)
    page.label(green15="blue")
    assert page.retrain()["doubtful"] == 1
    ids = page.post("order", view="doubtful")
    page.label(green15="pink")
    assert "doubt" not in page.post("photos", ids=ids, view="doubtful")[0]
    assert page.state()["doubtful"] == 0


def test_photos_are_found_as_people_type_or_paste_and_classes_take_any_script(home):
    (home / "photos/red03.png").rename(home / "photos/Café.png")
    page = page_with(home, blue=3, red=3)
    for typed in ("cafe", f'"{home}/photos/Café.png"', "C:\\photos\\café.png", "C*.png"):
        assert list(page.view("search", typed)) == ["Café.png"]
    for name in ("\u0645\u06cc\u200c\u0631\u0648\u062f", "\U0001f469\u200d\U0001f52c"):
        assert page.post("add-class", name=name) == {"name": name, "isNew": True}


def test_a_need_gets_its_checks_its_photos_to_look_at_and_its_downloads(home):
    frozen.write_photos(home / "photos", count=50)
    frozen.write_photos(home / "photos", {"mixed": (120, 40, 120)}, 20)
    page = page_with(home, blue=3, green=3, red=3)
    need = {"precision": 0.9, "recall": 0.9, "found": page.classes("number")["red"]}
    decision = page.state(**need)["decision"]
    assert (decision["isKept"], decision["missingChecks"] >= 22) == (False, True)
    assert "accepted" not in downloaded(page, "precision=0.9")[0]
    page.post("draw-checks", count=100)
    checks = {path: colour_of(path).replace("mixed", "red") for path in page.view("checks")}
    Project(home / "run").label(checks)
    assert (
        page.state()["advice"][0] == "Retrain to use the 100 check(s) that you have labelled since."
    )
    page.retrain()

    query = "&".join(f"{name}={value}" for name, value in need.items())
    rows = [row for row in downloaded(page, query) if row["source"] == "predicted"]
    expected = Project(home / "run").predict([x["path"] for x in rows], False, 0.9, {"red": 0.9})
    assert [row["accepted"] == "yes" for row in rows] == list(expected.accepted)
    assert [row["flagged"] for row in rows] == list(expected.flagged.fillna(""))
    said = " ".join(page.state(**need)["decision"]["sentences"])
    assert f"That accepts {expected.accepted.sum()} of {len(rows)}" in said
    photos = page.post("photos", ids=page.post(f"order?{query}", view="look"), view="look")
    assert {x["path"] for x in photos} == set(expected.path[~expected.accepted])
    model = onnx.load(io.BytesIO(page.client.get(f"/secret/model.onnx?{query}").data))
    assert [output.name for output in model.graph.output] == [
        "probabilities",
        "accepted",
        "flagged",
    ]
