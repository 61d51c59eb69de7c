"""Runs of two stages."""

import dataclasses
import shutil
import signal
import threading

import numpy as np
import onnxruntime
import pytest
import tiny
import weights
from tiny import TWO_STAGES

from adsh_prg import locks
from adsh_prg.config import load_config
from adsh_prg.config.loading import to_fields
from adsh_prg.data.dataset import UNLABELED, Examples, in_memory
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import Occupied, UserError
from adsh_prg.inference.export import write_export
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.reporting import run_report
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.pretraining_folder import PretrainingFolder
from adsh_prg.sweeps.planning import Shard, plan
from adsh_prg.sweeps.running import run_sweep
from adsh_prg.training import run
from adsh_prg.training.assembly import automatic, pace
from adsh_prg.training.assembly.pretraining import Pretraining
from adsh_prg.training.monitoring import countdown

POOLED = {"model.name": "pooled", "model.depth": 1, "optimizer.name": "muon"}
POOLED |= {"optimizer.learning_rate": 0.01, "optimizer.schedule": "linear"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("finished")
    tiny.train(workdir, TWO_STAGES)
    return workdir


def assert_same_stages(workdir, expected):
    tiny.assert_same_run(workdir, expected)
    ours, theirs = map(PretrainingFolder.of_run, (workdir, expected))
    tiny.assert_identical(ours.backbone(), theirs.backbone())
    assert (ours.metrics(), ours.read("handover")) == (theirs.metrics(), theirs.read("handover"))


@pytest.mark.slow
def test_each_stage_has_its_own_log_and_the_report_shows_both(finished, tmp_path):
    lines = PretrainingFolder.of_run(finished).metrics()
    assert [line["step"] for line in lines] == list(range(1, 17))
    assert lines[0]["loss"] == pytest.approx(np.log(31), abs=0.5)
    assert lines[-1]["learning_rate"] == pytest.approx(0.02 / 16 / 0.97)
    assert [line["step"] for line in RunFolder(finished).metrics()] == [5, 10, 15, 20]
    handover = PretrainingFolder.of_run(finished).read("handover")
    assert handover["spread_known"] == sum(handover["spread_counts"]) == 50
    assert handover["balanced_accuracy"] > 0.2
    page = run_report.write(shutil.copytree(finished, tmp_path / "copy")).read_text()
    for said in ("Pretraining: step 16 of 16", "<h2>Pretraining", "<h2>Learning curves"):
        assert said in page
    assert f"Of the 50 whose true class is known, {handover['spread_right'] / 50:.1%}" in page


# What a kill leaves at each point, as what is missing from a finished run.
SECOND_STAGE = ["summary.json", "metrics.jsonl", "checkpoints", "pretrain/handover.json"]
KILLED = {
    "in the first stage": [*SECOND_STAGE, "pretrain/backbone.npz", "pretrain/checkpoints/16"],
    "before the backbone": [*SECOND_STAGE, "pretrain/backbone.npz"],
    "between the stages": SECOND_STAGE,
    "in the second stage": ["summary.json", "checkpoints/20"],
}


@pytest.mark.slow
@pytest.mark.parametrize("when", KILLED)
def test_a_run_resumes_from_any_point(finished, tmp_path, when):
    copy = shutil.copytree(finished, tmp_path / "copy")
    for path in (copy / name for name in KILLED[when]):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    tiny.train(copy, TWO_STAGES)
    assert_same_stages(copy, finished)


@pytest.mark.slow
def test_a_run_that_is_stopped_and_killed_in_each_stage_ends_as_one_that_was_not(tmp_path):
    fields = {**TWO_STAGES, "pretrain.steps": 600, "steps": 200, "checkpoint_every": 40}
    fields["eval_every"] = 100
    workdir = tmp_path / "broken"
    arguments, first_stage = tiny.train_arguments(workdir, fields), workdir / "pretrain"
    with tiny.started(arguments) as process:
        tiny.wait_for_step(process, first_stage, 24)
        process.send_signal(signal.SIGTERM)
        assert "stopped at pretraining step" in tiny.finish(process, 75)
    for reached in (
        lambda: any(line["step"] > 300 for line in RunFolder(first_stage).metrics()),
        (first_stage / "backbone.npz").exists,
        lambda: any(line["step"] > 40 for line in RunFolder(workdir).metrics()),
    ):
        with tiny.started(arguments) as process:
            tiny.wait_until(process, reached)
    assert "Resuming from step" in tiny.command(arguments)
    tiny.command(tiny.train_arguments(tmp_path / "straight", fields))
    assert_same_stages(workdir, tmp_path / "straight")


@pytest.mark.slow
def test_one_device_and_two_hosts_with_four_agree(tmp_path):
    def arguments(name):
        # Without activations the features are tiny, and a head that is fitted to them is unstable.
        return tiny.train_arguments(tmp_path / name, TWO_STAGES | {"finetune.head_start": "random"})

    tiny.command(arguments("one"), module="linear")
    first, second = (
        arguments(name) + flags
        for name, flags in zip(("four", "elsewhere"), tiny.cluster_flags(), strict=True)
    )
    with tiny.started(first, 2, "linear") as primary, tiny.started(second, 2, "linear") as peer:
        tiny.finish(primary)
        tiny.finish(peer)
    assert not (tmp_path / "elsewhere").exists()
    one, four = (PretrainingFolder.of_run(tmp_path / name) for name in ("one", "four"))
    # Without activations the last bias has no gradient, and Adam makes steps of its rounding.
    for name in (name for name in one.backbone() if name.endswith(("kernel", "scale", "var"))):
        np.testing.assert_allclose(
            four.backbone()[name], one.backbone()[name], 1e-3, 1e-3, err_msg=name
        )
    assert four.read("handover")["spread_counts"] == one.read("handover")["spread_counts"]
    for stage, tolerance in (("pretrain", 1e-4), (".", 0.05)):
        losses = [
            [line["loss"] for line in RunFolder(tmp_path / name / stage).metrics()]
            for name in ("one", "four")
        ]
        np.testing.assert_allclose(*losses, rtol=tolerance)


@pytest.mark.slow
def test_the_backbone_rests_on_no_label_and_on_no_scored_image(tmp_path):
    digits = load_dataset("digits")
    images, labels = np.array(digits.train.inputs[:120]), np.array(digits.train.labels[:120])
    fields = {**TWO_STAGES, "split.protocol": "given", "split.pool_shape": "all", "steps": 1}

    def backbone(name, train, test, **further):
        dataset = in_memory(train, test, digits.class_names)
        tiny.train(tmp_path / name, fields | further, dataset)
        return PretrainingFolder.of_run(tmp_path / name).backbone()

    first = backbone("first", Examples(images, labels), digits.test, **{"split.holdout": 0.2})
    pool = RunFolder(tmp_path / "first").read("split")["pool"]
    assert len(pool) < 100
    other_labels = np.where(np.arange(len(pool)) < 20, np.arange(len(pool)) % 10, UNLABELED)
    others = {"seed": 7, "pretrain.seed": 0, "split.holdout": 0}
    second = backbone("second", Examples(images[pool], np.int32(other_labels)), None, **others)
    tiny.assert_identical(second, first)


def digest_of(fields):
    return Pretraining.of(tiny.build(TWO_STAGES | fields)).digest(None)


def test_only_what_changes_the_backbone_changes_its_digest():
    idle = {"method": "fixmatch", "optimizer.learning_rate": 1, "pretrain.handover": 0.1}
    idle |= {"seed": 3, "pretrain.seed": 0, "split.seed": 0, "steps": 7, "calibration_size": 0}
    assert digest_of(idle) == digest_of({})
    changes = {"pretrain.seed": 1, "split.seed": 1, "model.width": 2, "augment.flip": True}
    changes |= {"pretrain.jitter": 0, "dtype": "bfloat16"}
    assert len({digest_of({}), *(digest_of({name: x}) for name, x in changes.items())}) == 7


def test_an_epoch_draws_no_image_twice():
    pretraining = Pretraining.of(tiny.build(TWO_STAGES))
    steps = len(pretraining.rows) // 16
    first, second = np.reshape([pretraining.draw(step) for step in range(2 * steps)], (2, -1))
    assert len(set(first)) == len(set(second)) == 16 * steps
    assert first.tolist() != second.tolist()


@pytest.mark.slow
def test_a_sweep_pretrains_once_and_each_run_stands_alone(finished, tmp_path):
    runs = plan(tiny.tiny_config(TWO_STAGES), "adsh_prg,supervised", "0", [])
    run_sweep(runs, tmp_path, Shard())
    (shared,) = (tmp_path / "pretrain").iterdir()
    assert list(tmp_path.glob("**/pretrain/**/checkpoints")) == [shared / "checkpoints"]
    shutil.rmtree(tmp_path / "pretrain")
    assert_same_stages(tmp_path / "adsh_prg-0", finished)
    assert PretrainingFolder.of_run(tmp_path / "supervised-0").backbone()


@pytest.mark.slow
def test_a_run_waits_for_the_one_that_pretrains_for_it(finished, tmp_path, caplog):
    done = PretrainingFolder.of_run(finished)
    shared = PretrainingFolder(tmp_path / "shared" / done.read("pretraining")["digest"])
    fields = {**TWO_STAGES, "pretrain.folder": tmp_path / "shared"}
    waiting = threading.Thread(target=tiny.train, args=(tmp_path / "run", fields), daemon=True)
    with shared.locked():
        waiting.start()
        while waiting.is_alive() and "waiting for the run" not in caplog.text:
            waiting.join(0.05)
        shared.copy_results(done)
    waiting.join()
    assert not (shared.path / "checkpoints").exists()
    assert_same_stages(tmp_path / "run", finished)


@pytest.mark.slow
def test_the_recipes_network_exports_to_onnx(tmp_path):
    tiny.train(tmp_path / "run", {**TWO_STAGES, **POOLED, "refit": True})
    trained = TrainedRun.open(tmp_path / "run")
    write_export(trained.predictor, tmp_path / "model.onnx")
    images = np.array(trained.data()[0].test.inputs[:5])
    found = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"inputs": images})[0]
    np.testing.assert_allclose(found, next(trained.predictor.probabilities(images)), atol=1e-4)


@pytest.mark.slow
def test_adapters_pretrain_and_hand_over_only_what_trains(tmp_path):
    fields = {"model.pretrained": str(weights.write_dinov2(tmp_path / "dino", depth=1))}
    fields |= {"finetune.input_size": 14, "augment.num_operations": 0, "report": False}
    fields |= {**TWO_STAGES, "steps": 1, "optimizer.learning_rate": 1e-9}
    digits = load_dataset("digits")
    dataset = dataclasses.replace(digits, train=digits.train.subset(np.arange(60)))
    run.train(load_config("adapters", fields), tmp_path / "run", dataset)
    backbone = PretrainingFolder.of_run(tmp_path / "run").backbone()
    params = {name: x for name, x in backbone.items() if name.startswith("weights.params")}
    assert len(params) == 4
    final = tiny.final_arrays(tmp_path / "run")
    for name, learnt in params.items():
        assert np.abs(learnt).max() > 1e-3  # An adapter's second matrix starts at zero.
        np.testing.assert_allclose(final[name.replace("weights", "live")], learnt, atol=1e-6)


@pytest.mark.slow
def test_a_users_network_keeps_its_share_of_the_minutes_when_its_folder_is_lost(
    tmp_path, monkeypatch
):
    fields = {"model.name": "own_parts:with_features", "pretrain.batch_size": 16, "steps": None}
    fields |= {"pretrain.steps": None, "pretrain.share": 0.75, "minutes": 1}
    fields["checkpoint_dir"] = tmp_path / "bucket"
    monkeypatch.setattr(pace, "seconds_a_step", lambda *_: 2.4)  # 3 s, with what else a run does
    assert tiny.train(tmp_path / "run", fields)["step"] == 5
    assert PretrainingFolder.of_run(tmp_path / "run").metrics()[-1]["step"] == 15
    expected = tiny.final_arrays(tmp_path, tmp_path / "bucket")

    for lost in ("run", "bucket/pretrain/15", "bucket/5"):
        shutil.rmtree(tmp_path / lost)
    monkeypatch.setattr(pace, "seconds_a_step", lambda *_: 1.0)
    tiny.train(tmp_path / "run", fields)
    tiny.assert_identical(tiny.final_arrays(tmp_path, tmp_path / "bucket"), expected)


@pytest.mark.slow
def test_without_file_locks_runs_still_share_a_pretraining(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "can_lock", lambda folder: False)
    tiny.train(tmp_path / "run", {**TWO_STAGES, "pretrain.folder": tmp_path / "shared"})
    assert list(tmp_path.glob("shared/*/backbone.npz"))
    assert_same_stages(tmp_path / "run", finished)


def test_a_sweep_keeps_the_length_of_a_run_that_began_before_its_config_changed(finished, tmp_path):
    shutil.copytree(finished, tmp_path / "adsh_prg-0")
    config = tiny.tiny_config({**TWO_STAGES, "steps": 7})
    assert [entry.steps for entry, _ in plan(config, None, "0,1", [], (), tmp_path)] == [20, 7]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model.name": "own_parts:plain"}, r"to return \(logits, features\)"),
        ({"model.name": "own_parts:with_features"}, "cannot read views of 6 × 6 pixels"),
        ({"pretrain.batch_size": 128}, r"is 128, and there are only \d\d images"),
        ({"model.name": "own_parts:plain", "finetune.head_start": "means"}, "bundled networks"),
        ({"encoder.name": "never/read"}, "encoder.name replaces them by features"),
        ({"pretrain.folder": "gs://bucket/x"}, "pretrain.folder must be a local folder"),
        ({"pretrain.share": 0.5}, "set only one of the two"),
    ],
)
def test_what_cannot_pretrain_is_refused_before_any_work(tmp_path, fields, message):
    with pytest.raises(UserError, match=message):
        tiny.train(tmp_path / "run", TWO_STAGES | fields)
    assert not (tmp_path / "run").exists()


def test_a_run_that_starts_from_another_does_not_pretrain_again(finished, tmp_path):
    with pytest.raises(UserError, match="would undo what the run in init_from has learnt"):
        tiny.train(tmp_path, {**TWO_STAGES, "init_from": finished})


@pytest.mark.parametrize(
    ("shape", "fields", "share"),
    [
        ((5000, 4, 4, 1), {}, 0.5),
        ((4999, 4, 4, 1), {}, 0),
        ((5000, 16), {}, 0),
        ((5000, 4, 4, 1), {"steps": 10}, 0),
        ((5000, 4, 4, 1), {"pretrain.steps": 0}, 0),
        ((5000, 4, 4, 1), {"method": "supervised"}, 0),
        ((5000, 4, 4, 1), {"init_from": "earlier"}, 0),
        ((5000, 4, 4, 1), {"model.pretrained": "timm/resnet18.a1_in1k"}, 0),
    ],
)
def test_folder_pretrains_only_from_scratch_on_thousands_of_images(shape, fields, share):
    examples = Examples(np.zeros(shape, np.uint8), np.arange(shape[0], dtype=np.int32) % 2)
    config = load_config("folder", {"data.source": "set.npz", **fields})
    given = to_fields(config) | {"split.pool_shape": "all"}
    chosen = automatic.by_data(given, automatic.ACCELERATOR, in_memory(examples, None, "ab"), False)
    assert chosen["pretrain.share"] == share


def test_vectors_cannot_pretrain(tmp_path):
    vectors = Examples(np.eye(40, dtype=np.float32), np.arange(40, dtype=np.int32) % 2)
    config = load_config("folder", {**TWO_STAGES, "steps": 5})
    with pytest.raises(UserError, match="pretraining needs images"):
        run.train(config, tmp_path / "run", in_memory(vectors, None, "ab"))
    assert not (tmp_path / "run").exists()


def test_a_users_files_in_the_stages_folder_are_left_alone(tmp_path):
    (tmp_path / "pretrain").mkdir()
    (tmp_path / "pretrain/backbone.npz").write_text("mine")
    with pytest.raises(Occupied, match=r"would replace its backbone\.npz"):
        tiny.train(tmp_path, TWO_STAGES)
    assert [path.name for path in tmp_path.rglob("*")] == ["pretrain", "backbone.npz"]


def test_another_pretraining_is_never_taken_for_the_runs_own(finished, tmp_path):
    shutil.copytree(finished / "pretrain", tmp_path / "pretrain")
    with pytest.raises(Occupied, match="pretraining of another pool, network or setting"):
        tiny.train(tmp_path, {**TWO_STAGES, "pretrain.seed": 1})
    assert not (tmp_path / "config.json").exists()


@pytest.mark.parametrize(
    ("steps", "later_work", "said"),
    [(43_000, 0, None), (129_610, 0, "about 3.0 days"), (43_210, 43_200, "about 2.0 days")],
)
def test_a_run_of_over_a_day_says_so_once(monkeypatch, caplog, steps, later_work, said):
    counting = countdown.Countdown(steps, 0, later_work=later_work)
    for step in range(30):
        monkeypatch.setattr(countdown.time, "monotonic", lambda step=step: 100 + 2.0 * step)
        counting.advance()
    assert caplog.text.count("cifar10_fast") == (1 if said else 0)
    assert not said or said in caplog.text
