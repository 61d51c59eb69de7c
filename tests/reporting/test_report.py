import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import tiny

from adsh_prg.reporting import run_report
from adsh_prg.runs.folder import RunFolder

AWKWARD = ["<script>alert(1)</script>", "$x^{$", "_under", "猫", "a\x01b", *"56789"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("finished")
    tiny.train(workdir)
    return workdir


@pytest.fixture
def folder(finished, tmp_path):
    copy = shutil.copytree(finished, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    return RunFolder(copy)


def figure_texts(folder):
    texts = {}
    for path in folder.path.glob("figures/*.svg"):
        texts[path.stem] = [node.text for node in ElementTree.parse(path).findall(".//{*}text")]
    return texts


def test_the_page_holds_every_figure_and_class_names_stay_text(folder):
    record = folder.read("config")
    record["run"]["class_names"] = AWKWARD
    folder.write("config", record)
    page = run_report.write(folder.path).read_text()
    texts = figure_texts(folder)
    assert set(texts) == {
        *("recall", "counts", "curves", "threshold", "acceptance", "pseudo-label-error", "views"),
        *("pseudo_label_confusion", "transitions", "guidance", "confusion", "precision-recall"),
    }
    assert re.findall('(?:src|href)="([^,"]*)', page) == ["data:image/svg+xml;base64"] * len(texts)
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert {"$x^{$", "_under", "猫", "a b"} <= set(texts["threshold"])
    assert f"{folder.read('summary')['balanced_accuracy']:.1%}" in page


def test_a_run_without_pool_labels_claims_no_pseudo_label_error(folder):
    folder.write("split", {**folder.read("split"), "pool_counts": None, "pool_known": 0})
    assert "true classes are unknown" in run_report.write(folder.path).read_text()
    assert not [stem for stem in figure_texts(folder) if "pseudo" in stem]


def test_a_run_that_has_only_begun_has_a_report(folder):
    for name in ("summary.json", "arrays.npz", "views.npz"):
        (folder.path / name).unlink()
    folder.metrics_path.write_text(folder.metrics_path.read_text().splitlines()[0] + '\n{"ste')
    assert (
        "Not finished: step 5 of 20. There is no score yet."
        in run_report.write(folder.path).read_text()
    )


def test_the_saved_views_differ_from_the_clean_images(folder):
    views = folder.read_arrays("views")
    assert views["strong"].shape == views["clean"].shape == (12, 8, 8, 1)
    assert not np.array_equal(views["weak"], views["clean"])


@pytest.mark.slow
def test_the_report_shows_faded_guidance_and_what_each_recall_is_scored_on(tmp_path):
    summary, folder = tiny.train(tmp_path, {"fade": 0.5}), RunFolder(tmp_path)
    run_report.write(tmp_path)
    texts = figure_texts(folder)
    assert texts["faded_guidance"].count("1") >= 100
    assert {"scored on", str(sum(summary["confusion_matrix"][0]))} <= set(texts["recall"])
