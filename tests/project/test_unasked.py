"""What a project does when nothing is said."""

import codecs
import logging

import frozen
import numpy as np
import pytest
import tiny

from adsh_prg import Project
from adsh_prg.data import derived
from adsh_prg.errors import UserError
from adsh_prg.features import copies
from adsh_prg.probe.graph import Graph
from adsh_prg.project import fitting, naming


@pytest.fixture
def home(tmp_path):
    frozen.write_labels(tmp_path / "labels.csv", blue=2, red=2)
    return frozen.write_project(tmp_path)


def test_class_names_switch_the_encoder_and_only_new_work_is_announced(
    tmp_path, monkeypatch, caplog
):
    home = frozen.write_project_with_text(tmp_path, monkeypatch)
    both = f"{home / 'siglip'},{home / 'encoder'}"
    monkeypatch.setattr(naming, "DEFAULT_ENCODER", str(home / "encoder"))
    for module in (naming, fitting):
        monkeypatch.setattr(module, "ENCODERS_FOR_NAMES", both)
    caplog.set_level(logging.INFO, "adsh_prg")
    own = {"data.cache_dir": home / "cache", "data.height": 0}
    frozen.fit(home, [frozen.write_labels(home / "labels.csv", blue=2, red=2)], overrides=own)

    assert Project(home / "run", classes=list(frozen.COLOURS)).fit()["labeled_counts"] == [2, 0, 2]
    assert "switches its encoder" in caplog.text
    assert "Embedding 60 photos for the class names" in caplog.text
    caplog.clear()
    named = {"encoder.name": both, "data.classes": list(frozen.COLOURS)}
    frozen.fit(home, workdir="other", overrides=own | named)
    assert "Embedding" not in caplog.text
    assert "download" not in caplog.text


def test_tables_to_fill_in_tell_excel_of_their_accents(home):
    frozen.fit(home, [home / "labels.csv"])
    for marked in (False, True):
        project = Project(home / "run")
        project.label({"green00.png": "grün" if marked else "green"})
        project.fit()
        for command in ("suggest", "audit"):
            tiny.call([command, home / "run", f"--output={home / command}.csv", "--overwrite"])
        for name in ("suggest.csv", "audit.csv", "run/review.csv"):
            assert (home / name).read_bytes().startswith(codecs.BOM_UTF8) == marked, name
    files = [home / "labels.csv", home / "run/review.csv"]
    assert "grün" in frozen.fit(home, files, "other")["class_names"]


def test_masks_are_settled_once_and_before_any_embedding(home):
    for file in sorted((home / "photos").glob("red0*")):
        file.with_stem(f"{file.stem}_mask").write_bytes(file.read_bytes())
    own = {"data.cache_dir": home / "cache"}
    with pytest.raises(UserError, match=r"(?s)as masks do.*--config\.data\.meant='\*_mask\.\*'"):
        frozen.fit(home, overrides=own)
    assert not (home / "run/known_photos.npz").exists()
    frozen.fit(home, [home / "labels.csv"], overrides=own | {"data.meant": ["*_mask.*"]})
    assert Project(home / "run").fit()["class_names"] == ["blue", "red"]


def test_a_large_project_keeps_its_graph_and_its_copies_between_processes(home, monkeypatch):
    own = {"data.cache_dir": home / "cache"}
    frozen.fit(home, [home / "labels.csv"], overrides=own)
    expected = Project(home / "run").audit()
    monkeypatch.setattr(derived, "LEAST_EXAMPLES", 10)
    for _ in range(2):
        copies._known.clear()
        np.testing.assert_array_equal(Project(home / "run").audit(), expected)
        (file,) = home.glob("cache/graphs/*")
        whole = file.read_bytes()
        file.write_bytes(whole[:100])  # One that is damaged is derived again.
    file.write_bytes(whole)
    copies._known.clear()
    monkeypatch.setattr(Graph, "build", None)
    monkeypatch.setattr(copies, "near_copies", None)
    np.testing.assert_array_equal(Project(home / "run").audit(), expected)
