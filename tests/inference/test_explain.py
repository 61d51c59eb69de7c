import frozen
import numpy as np
import pytest
import tiny
from PIL import Image

from adsh_prg import Project
from adsh_prg.errors import UserError
from adsh_prg.inference.heat_map import heat_map


@pytest.mark.parametrize("seed", range(8))
def test_the_peak_is_on_the_object_that_the_evidence_rests_on(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 100, (90, 120, 3), np.uint8)
    top, left = rng.integers(0, 70), rng.integers(0, 96)
    pixels[top : top + 20, left : left + 24, 0] = 255
    heat = heat_map(pixels, lambda images: np.sum(np.array(images)[..., 0] == 255, axis=(1, 2)))
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert top <= row < top + 20
    assert left <= column < left + 24


def test_each_photo_gets_a_map_and_no_file_is_replaced_unasked(tmp_path):
    home = frozen.write_project(tmp_path)
    frozen.fit(home, frozen.write_labels(home / "labels.csv", blue=3, green=3, red=3))
    (new := home / "new").mkdir()
    pixels = np.full((60, 90, 3), frozen.COLOURS["blue"], np.uint8)
    pixels[:30, :45] = frozen.COLOURS["red"]
    Image.fromarray(pixels).save(new / "a.png")
    (new / "broken.png").write_text("no picture")
    project = Project(home / "run")
    table = project.explain(new, home / "maps", label="red")
    assert table.fillna("").values.tolist() == [
        ["a.png", "red", str(home / "maps/a.png.why.jpg")],
        ["broken.png", "", ""],
    ]
    brightness = np.asarray(Image.open(table.file[0]).resize((2, 2), Image.Resampling.BOX)).sum(2)
    assert brightness.argmax() == 0
    for output, label, message in [
        ("maps", None, "--overwrite"),
        ("new/x", None, "inside"),
        ("x", "pink", "no class"),
    ]:
        with pytest.raises(UserError, match=message):
            project.explain(new, home / output, label)
    tiny.call(["explain", home / "run", new, f"--output={home / 'maps'}", "--overwrite"])
