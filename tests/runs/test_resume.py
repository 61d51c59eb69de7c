import logging
import shutil

import numpy as np
import pytest
import tiny

from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.methods import BUNDLED
from adsh_prg.runs.folder import RunFolder
from adsh_prg.training import run


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("finished")
    tiny.train(workdir)
    return workdir


def snapshot(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def save_digits(path, changed_pixel=None):
    digits = load_dataset("digits")
    images = np.array(digits.train.inputs)
    if changed_pixel is not None:
        images.flat[changed_pixel] += 1
    test = {"x_test": digits.test.inputs, "y_test": digits.test.labels}
    np.savez(path, x_train=images, y_train=digits.train.labels, **test)
    return path


def test_repeating_a_finished_run_changes_nothing(finished):
    before = snapshot(finished)
    assert tiny.train(finished) == RunFolder(finished).read("summary")
    assert snapshot(finished) == before


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            {"threshold": 0.5, "seed": 3},
            "seed was 0 and is now 3; threshold was 0.22 and is now 0.5",
        ),
        ({"split.seed": 1}, "split.seed was 0 and is now 1"),
        ({"steps": 10}, "steps was 20 and is now 10"),
        ({"steps": 30, "method": "prg"}, "method was 'adsh_prg' and is now 'prg'"),
    ],
)
def test_a_change_that_affects_the_result_is_refused(finished, change, named):
    before = snapshot(finished)
    with pytest.raises(UserError, match=named):
        tiny.train(finished, change)
    assert snapshot(finished) == before


def test_data_is_known_by_content_so_it_and_the_run_may_move(finished, tmp_path):
    moved = shutil.copytree(finished, tmp_path / "moved")
    assert tiny.train(moved, {"data.source": save_digits(tmp_path / "same.npz")})["step"] == 20
    with pytest.raises(UserError, match="the data's content"):
        tiny.train(moved, {"data.source": save_digits(tmp_path / "other.npz", changed_pixel=0)})


def test_raising_steps_continues_and_says_what_happens_to_the_rate(finished, tmp_path, caplog):
    longer = shutil.copytree(finished, tmp_path / "longer")
    with caplog.at_level(logging.INFO, "adsh_prg"):
        assert tiny.train(longer, {"steps": 40})["step"] == 40
    # 0.1 · cos(7π/32) and 0.1 · cos(7π/16)
    assert "rate at step 20 is 0.0773 where it was 0.0195" in caplog.text
    assert [line["step"] for line in RunFolder(longer).metrics()] == list(range(5, 41, 5))


@pytest.mark.slow
def test_checkpoints_elsewhere_outlive_the_run_folder(tmp_path):
    fields = {"checkpoint_dir": tmp_path / "bucket", "optimizer.schedule": "constant"}
    tiny.train(tmp_path / "run", {**fields, "steps": 10})
    assert not (tmp_path / "run/checkpoints").exists()
    shutil.rmtree(tmp_path / "run")
    with pytest.raises(UserError, match="seed was 0"):
        tiny.train(tmp_path / "run", {**fields, "seed": 1})
    tiny.train(tmp_path / "run", fields)
    assert RunFolder(tmp_path / "run").metrics()[0]["step"] == 10
    tiny.train(tmp_path / "straight", {"optimizer.schedule": "constant"})
    tiny.assert_identical(
        tiny.final_arrays(tmp_path, tmp_path / "bucket"), tiny.final_arrays(tmp_path / "straight")
    )


def test_streaming_gives_the_same_bits_as_resident_data(finished, tmp_path):
    tiny.train(tmp_path, {"device_budget_gb": 0})
    tiny.assert_same_run(tmp_path, finished)


def test_logging_and_saving_more_often_changes_no_weight(finished, tmp_path):
    tiny.train(tmp_path, {"eval_every": 3, "checkpoint_every": 7})
    tiny.assert_same_training(tmp_path, finished)


def test_a_newer_format_is_refused(finished, tmp_path):
    newer = RunFolder(shutil.copytree(finished, tmp_path / "newer"))
    newer.write("config", {**newer.read("config"), "format_version": 99})
    with pytest.raises(UserError, match="format version 99"):
        tiny.train(newer.path)


@pytest.mark.slow
@pytest.mark.parametrize("method", BUNDLED)
def test_every_method_resumes_exactly_and_predicts_from_its_folder(tmp_path, method):
    summary = tiny.train(tmp_path / "straight", {"method": method})
    resumed = shutil.copytree(tmp_path / "straight", tmp_path / "resumed")
    shutil.rmtree(resumed / "checkpoints/20")
    (resumed / "summary.json").unlink()
    tiny.command(tiny.train_arguments(resumed, {"method": method}))
    tiny.assert_same_run(resumed, tmp_path / "straight")
    assert TrainedRun.open(resumed).evaluate().to_json().items() <= summary.items()


def test_a_run_goes_on_from_its_own_config_and_is_compared_with_typed_flags(tmp_path, caplog):
    tiny.train(tmp_path, {"method": "supervised", "steps": 10})
    edited = tiny.tiny_config({"optimizer.learning_rate": 0.7, "steps": 12})
    with pytest.raises(UserError, match=r"learning_rate was 0\.1 and is now 0\.7"):
        run.plan(edited, tmp_path, typed=["optimizer.learning_rate"])
    config = run.plan(edited, tmp_path, typed=["steps"]).experiment.config
    assert (config.method, config.optimizer.learning_rate, config.steps) == ("supervised", 0.1, 12)
    assert "goes on with its own method, optimizer.learning_rate" in caplog.text
