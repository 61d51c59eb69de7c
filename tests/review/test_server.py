import io
import shutil

import frozen
import pytest
from PIL import Image

from adsh_prg.errors import Occupied


@pytest.fixture
def home(tmp_path):
    frozen.write_project(tmp_path)
    frozen.fit(tmp_path, frozen.write_labels(tmp_path / "labels.csv", blue=2))
    return tmp_path


def client_of(home):
    return frozen.page_of(home / "run")


def post(client, route, code=200, **body):
    response = client.post(f"/secret/api/{route}", json=body)
    assert response.status_code == code, response.json
    return response.json


def label(client, number, name, aside=False, code=200):
    return post(client, "label", code, changes=[{"id": number, "label": name, "setAside": aside}])


def classes_of(client):
    return {x["name"]: x["labels"] for x in client.get("/secret/api/state").json["classes"]}


def test_only_the_token_and_this_host_reach_the_runs_own_photos(home):
    client = client_of(home)
    assert Image.open(io.BytesIO(client.get("/secret/photo/small/0").data)).size == (28, 28)
    for path in ("/", "/api/state", "/wrong/api/state", "/é/photo/small/0"):
        assert client.get(path).status_code == 403
    assert client.get("/secret/api/state", headers={"Host": "example.org"}).status_code == 400
    for path in ("photo/small/60", "photo/small/../../labels.csv", "page/../server.py"):
        assert client.get(f"/secret/{path}").status_code in (400, 404)
    assert client.post("/secret/api/add-class", data='{"name": "x"}').status_code == 415
    assert "needs 'id'" in post(client, "label", 400, changes=[3])["error"]
    assert "visible characters" in label(client, 0, "a\0b", code=400)["error"]


def test_two_servers_lose_nothing_and_fit_reads_what_they_wrote(home):
    first, second, own = client_of(home), client_of(home), (home / "labels.csv").read_text()
    name = '=<b>"grün", 1'
    label(first, 20, name)
    label(second, 21, name.upper())
    label(first, 0, "blue", aside=True)
    post(second, "rename-class", old="blue", name="navy")
    assert "merge" in post(second, "rename-class", 400, old="navy", name=name)["error"]
    assert classes_of(second) == {name: 2, "navy": 1}

    summary = frozen.fit(home, home / "labels.csv")
    assert (summary["class_names"], summary["labeled_counts"]) == ([name, "navy"], [2, 1])
    assert (home / "labels.csv").read_text() == own
    later = client_of(home)
    (photo,) = post(later, "photos", ids=post(later, "order", view="aside", name=""), view="")
    assert (photo["path"], photo["label"], photo["setAside"]) == ("blue00.png", "navy", True)
    members = post(later, "photos", ids=post(later, "order", view="class", name="navy"), view="")
    assert sum(frozen.colour_of(photo["path"]) == "blue" for photo in members) == 19


def test_a_decomposed_name_takes_its_newest_label(home):
    (home / "photos/red19.png").rename(home / "photos/ze\u0301.png")
    for name in ("old", "new"):
        label(client_of(home), 59, name)
    client = client_of(home)
    label(client, 0, "wrong")
    label(client, 0, "blue")
    rows = frozen.rows_of(home / "run/review.csv")
    assert [list(row.values())[:3] for row in rows] == [
        ["blue00.png", "blue", ""],
        ["z\xe9.png", "new", ""],
    ]
    assert classes_of(client_of(home)) == {"blue": 2, "new": 1, "old": 0, "wrong": 0}


def test_a_correction_holds_for_copies_and_never_for_another_folder(home):
    shutil.copy(home / "photos/blue00.png", home / "photos/blue02.png")
    frozen.write_labels(home / "labels.csv", blue=3)
    label(client_of(home), 0, "navy")
    assert classes_of(client_of(home)) == {"blue": 1, "navy": 2}
    other = {"data.source": frozen.write_photos(home / "other", count=3)}
    with pytest.raises(Occupied, match="labels the photos of"):
        frozen.fit(home, home / "labels.csv", overrides=other)
