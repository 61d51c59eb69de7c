import shutil

import frozen
import pytest


@pytest.fixture(scope="session")
def _small_project(tmp_path_factory):
    home = tmp_path_factory.mktemp("small")
    frozen.write_photos(home / "photos", count=6)
    frozen.weights.write_dinov2(home / "encoder")
    labels = frozen.write_labels(home / "labels.csv", blue=2, red=2)
    frozen.fit(home, labels, overrides={"report": False})
    return home


@pytest.fixture
def small(_small_project, tmp_path):
    """18 photos, and in run/ a model from the four labels in `frozen.FROM_FILE`."""
    return shutil.copytree(_small_project, tmp_path / "home")
