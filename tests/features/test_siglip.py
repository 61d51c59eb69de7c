import json
from pathlib import Path

import numpy as np
import pytest
import tiny
import weights
from sklearn.datasets import load_sample_images
from sklearn.preprocessing import normalize

from adsh_prg.data.images.frame import Frame
from adsh_prg.errors import UserError
from adsh_prg.features import texts as text_store
from adsh_prg.features.encoders import Encoders
from adsh_prg.models.weights.pretrained import Pretrained

RECORDED = json.loads((tiny.ROOT / "tests/recorded/transformers_siglip.json").read_text())


@pytest.mark.hub
def test_both_towers_give_the_features_of_transformers_at_their_recorded_revision(tmp_path):
    first = Encoders.find([RECORDED["model"]], Frame(), "float32", tmp_path)
    encoders = Encoders.find([first.pinned_name], Frame(), "float32", tmp_path)
    assert len(first.pinned_name.partition("@")[2]) == 40
    images = encoders.load(Path(), load_sample_images().filenames, encoders.frame).inputs
    texts = encoders.texts.of_texts(list(RECORDED["texts"]))
    for found, expected in [(images, RECORDED["images"]), (texts, [*RECORDED["texts"].values()])]:
        assert (normalize(found) * normalize(expected)).sum(1).min() > 0.999


def test_the_text_tower_is_loaded_only_for_a_new_text_that_it_can_read(tmp_path, monkeypatch):
    folder = str(weights.write_siglip(tmp_path / "siglip"))
    texts = Encoders.find([folder], Frame(), "float32", tmp_path).texts
    red, blue, loud = texts.of_texts(["red", "blue", "RED"])
    np.testing.assert_array_equal(loud, red)
    assert not np.allclose(red, blue)
    with pytest.raises(UserError, match="has 17 tokens, and the encoder reads 16"):
        texts.of_texts(["red " * 17])
    monkeypatch.setattr(Pretrained, "text_encoder", None)
    np.testing.assert_array_equal(texts.of_texts(["blue", "red"]), [blue, red])


def test_several_encoders_share_a_frame_in_which_a_released_one_is_unchanged(tmp_path):
    names = [str(weights.write_siglip(tmp_path / "a")), str(weights.write_dinov2(tmp_path / "b"))]
    siglip, dinov2, both = (
        Encoders.find(some, Frame(28, 28), "float32", tmp_path)
        for some in (names[:1], names[1:], names)
    )
    assert [x.frame.resample for x in (siglip, dinov2, both)] == ["bilinear", "bicubic", "bicubic"]
    images = np.stack(load_sample_images().images)
    np.testing.assert_array_equal(both.of_arrays(images)[:, 64:], dinov2.of_arrays(images))


def test_the_models_own_files_say_how_it_pads_and_resizes(tmp_path):
    second, first = (weights.write_siglip(tmp_path / name) for name in ("second", "first"))
    (first / "tokenizer_config.json").write_text('{"pad_token": "red"}')
    (first / "preprocessor_config.json").write_text('{"resample": 3}')
    second, first = (
        Encoders.find([str(x)], Frame(), "float32", x / "cache") for x in (second, first)
    )
    assert (second.frame.resample, first.frame.resample) == ("bilinear", "bicubic")
    padded_by_hand = second.texts.of_texts(["blue" + " red" * 15])
    text_store._loaded.clear()  # It knows a text tower by its weights, which are the same.
    np.testing.assert_allclose(first.texts.of_texts(["blue"]), padded_by_hand, atol=1e-5)


def test_a_tokenizer_that_pads_by_itself_names_the_token(tmp_path):
    plain, padding = (weights.write_siglip(tmp_path / name) for name in ("plain", "padding"))
    content = json.loads((padding / "tokenizer.json").read_text())
    content["padding"] = {"strategy": {"Fixed": 16}, "direction": "Right", "pad_type_id": 0}
    content["padding"] |= {"pad_id": 4, "pad_token": "red", "pad_to_multiple_of": None}
    (padding / "tokenizer.json").write_text(json.dumps(content))
    found = []
    for folder, text in ((plain, "blue" + " red" * 15), (padding, "blue")):
        text_store._loaded.clear()
        encoders = Encoders.find([str(folder)], Frame(), "float32", folder / "cache")
        found.append(encoders.texts.of_texts([text]))
    np.testing.assert_allclose(*found, atol=1e-5)
