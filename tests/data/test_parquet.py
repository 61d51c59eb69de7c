import hashlib
import http.server
import json
import threading

import frozen
import huggingface_hub
import numpy as np
import pandas
import pytest
from page import Page
from PIL import Image
from shards import write_shard

from adsh_prg import Project
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError

IMAGES = np.random.default_rng(0).integers(0, 256, (20, 8, 8, 3), np.uint8)
NAMES = ["zebra", "unused", "ant"]


@pytest.fixture
def folder(tmp_path):
    data = tmp_path / "set/data"
    write_shard(data / "train-00000-of-00002.parquet", IMAGES[:4], [0, 2, -1, None], NAMES)
    write_shard(data / "train-00001-of-00002.parquet", IMAGES[4:8], [2, 2, 0, 0], NAMES)
    write_shard(data / "unlabeled-00000-of-00001.parquet", IMAGES[8:10], [0, 0], NAMES)
    write_shard(data / "validation-00000-of-00001.parquet", IMAGES[10:12], [2, 0], NAMES)
    write_shard(data / "test-00000-of-00001.parquet", IMAGES[12:], [-1] * 8, NAMES)
    return data.parent


def assert_is_the_set(dataset):
    assert dataset.class_names == ("zebra", "ant")
    assert dataset.train.labels.tolist() == [0, 1, -1, -1, 1, 1, 0, 0, -1, -1]
    np.testing.assert_array_equal(dataset.train.inputs, IMAGES[:10])
    np.testing.assert_array_equal(dataset.test.inputs, IMAGES[10:12])


def test_shards_give_their_parts_and_the_schema_its_classes(folder, caplog):
    Image.fromarray(IMAGES[0]).save(folder / "illustration.png")
    assert_is_the_set(load_dataset(str(folder)))
    assert "its test part lacks labels" in caplog.text


def test_one_file_may_have_words_or_numbers_for_labels(tmp_path):
    for number, (labels, names) in enumerate(
        [(["b", "a", ""], ("a", "b")), ([10, 9, -1], ("9", "10"))]
    ):
        dataset = load_dataset(
            str(write_shard(tmp_path / f"test{number}.parquet", IMAGES[:3], labels))
        )
        assert (dataset.class_names, dataset.train.labels.tolist()) == (names, [1, 0, -1])


def test_a_folder_of_photos_stays_one_beside_a_table_of_embeddings(tmp_path):
    for name in ("a", "b"):
        frozen.write_photos(tmp_path / name, {name: (len(name), ord(name), 0)}, 2)
    (tmp_path / "embeddings.parquet").write_text("anything")
    assert load_dataset(str(tmp_path)).class_names == ("a", "b")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda x: x.write_text("PAR1 and no more"), "damaged, or is no Parquet file"),
        (lambda x: write_shard(x, IMAGES[:2], [0, 1]).write_bytes(x.read_bytes()[:-9]), "damaged"),
        (lambda x: write_shard(x, IMAGES[:2], [[0, 1], [1]]), "an image has one class here"),
        (
            lambda x: write_shard(x, IMAGES[:2], [0, 3], NAMES),
            "row 1 has the label 3, of 3 classes",
        ),
        (
            lambda x: write_shard(x, IMAGES[:2], [0, 1], ["a", "a"]),
            "two classes that are called 'a'",
        ),
        (lambda x: write_shard(x, [IMAGES[0], b"text"], [0, 1]), "row 1 cannot be read"),
        (lambda x: write_shard(x, [IMAGES[0], b""], [0, 1]), "row 1 holds no image"),
        (lambda x: pandas.DataFrame({"a": [1]}).to_parquet(x), "no column of images"),
    ],
)
def test_a_damaged_or_foreign_file_is_named(tmp_path, write, message):
    write(file := tmp_path / "data.parquet")
    with pytest.raises(UserError, match=message):
        load_dataset(str(file))


def test_a_project_fits_and_shows_such_images(tmp_path):
    home = frozen.write_project(tmp_path)
    files = sorted((home / "photos").iterdir())
    labels = [at // 20 if at % 20 < 2 else -1 for at in range(60)]
    source = write_shard(
        home / "colours.parquet", [x.read_bytes() for x in files], labels, list(frozen.COLOURS)
    )
    project = Project(home / "run", source, encoder=home / "encoder", overrides=frozen.QUICK)
    project.label({"train/0000059.png": "red"})
    assert project.fit()["labeled_counts"] == [2, 2, 3]
    assert list(project.predict(["train/0000030.png"]).label) == ["green"]
    assert Page(home / "run").client.get("/secret/photo/small/30").mimetype == "image/jpeg"


def test_a_set_on_the_hub_is_downloaded_once(folder, tmp_path, monkeypatch):
    """Against a stand-in on loopback."""
    files, commit = {f"data/{x.name}": x.read_bytes() for x in folder.glob("data/*")}, "0" * 40

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            about = {"id": "some/set", "sha": commit, "siblings": [{"rfilename": x} for x in files]}
            content = files.get(self.path.partition(f"{commit}/")[2], json.dumps(about).encode())
            self.send_response(200 if "some/set" in self.path else 404)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        api = huggingface_hub.HfApi(endpoint=f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(huggingface_hub, "dataset_info", api.dataset_info)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", api.hf_hub_download)
        assert_is_the_set(load_dataset("hf:some/set", cache_dir=str(tmp_path)))
        with pytest.raises(UserError, match="offers no Parquet files as hf:no/such"):
            load_dataset("hf:no/such")
        server.shutdown()
    assert_is_the_set(load_dataset("hf:some/set", cache_dir=str(tmp_path)))
    with pytest.raises(UserError, match="hf download other/set --repo-type dataset"):
        load_dataset("hf:other/set")


def test_a_shard_that_is_damaged_or_missing_is_never_passed_over(folder):
    Image.fromarray(IMAGES[0]).save(folder / "banner.png")
    shard = folder / "data/train-00001-of-00002.parquet"
    shard.write_bytes(shard.read_bytes()[:100])
    with pytest.raises(UserError, match="is damaged"):
        load_dataset(str(folder))
    shard.unlink()
    with pytest.raises(UserError, match="only 1 of the 2 files"):
        load_dataset(str(folder))


def test_labels_and_columns_follow_the_rules_for_a_folder(tmp_path):
    labels, parts = ["a", "b", "no_label", "a"], ["train", "train", "train", "test"]
    file = str(write_shard(tmp_path / "set.parquet", IMAGES[:4], labels, split=parts))
    with pytest.raises(UserError, match="split_column=split"):
        load_dataset(file)
    dataset = load_dataset(file, split_column="split")
    assert (dataset.train.labels.tolist(), dataset.test.labels.tolist()) == ([0, 1, -1], [0])
    file = str(write_shard(tmp_path / "odd.parquet", IMAGES[:3], ["a", "b", "a;b"]))
    with pytest.raises(UserError, match="lists 'a' and 'b'"):
        load_dataset(file)
    assert len(load_dataset(file, meant=["a;b"]).class_names) == 3
    with pytest.raises(UserError, match="are no names"):
        load_dataset(str(write_shard(tmp_path / "names.parquet", IMAGES[:1], [0], names=5)))
