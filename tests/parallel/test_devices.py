"""The result depends on the config alone, not on how many devices or processes run it."""

import shutil
import signal

import jax
import numpy as np
import pytest
import tiny
from tiny import cluster_flags, command, finish, started, train_arguments

from adsh_prg.methods import BUNDLED
from adsh_prg.models.batch_norm import NormAct
from adsh_prg.runs.folder import RunFolder

METHODS = [*BUNDLED, "own_methods:everything"]
TOLERANCE = 1e-4  # absolute and relative; integers must be equal


def assert_close(arrays, expected):
    for name, array in expected.items():
        tolerance = TOLERANCE if array.dtype.kind == "f" else 0
        np.testing.assert_allclose(arrays[name], array, tolerance, tolerance, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    "methods", [METHODS[at : at + 4] for at in range(0, len(METHODS), 4)], ids=",".join
)
def test_one_device_four_devices_and_two_processes_agree(tmp_path, methods):
    probe = {"module": "replica_probe"}
    command([tmp_path / "one", ",".join(methods)], **probe)
    command([tmp_path / "four", ",".join(methods)], devices=4, **probe)
    first, second = ([tmp_path / "hosts", ",".join(methods), *flags] for flags in cluster_flags())
    with started(first, 2, **probe) as primary, started(second, 2, **probe) as peer:
        finish(primary)
        finish(peer)

    for method in methods:
        summary = RunFolder(tmp_path / "one" / method).read("summary")
        expected = tiny.final_arrays(tmp_path / "one" / method)
        tiny.assert_method_was_exercised(tmp_path / "one" / method)
        for layout in (tmp_path / "four", tmp_path / "hosts"):
            replicas = [dict(np.load(path)) for path in layout.glob(f"{method}-*.npz")]
            assert len(replicas) == 4
            for replica in replicas:
                tiny.assert_identical(replica, replicas[0])
            assert_close(replicas[0], expected)
            theirs = RunFolder(layout / method).read("summary")
            assert theirs["confusion_matrix"] == summary["confusion_matrix"]


def test_batch_norm_with_its_relu_has_the_same_gradient_on_a_split_batch():
    x, weights = np.random.default_rng(0).normal(size=(2, 8, 3, 3, 5)).astype(np.float32)
    variables = NormAct(0.1).init(jax.random.key(0), x, False)

    def gradient(axis_name, x, weights):
        def loss(x):
            y, _ = NormAct(0.1, axis_name).apply(variables, x, True, mutable="batch_stats")
            return (y * weights).sum()

        return jax.grad(loss)(x)

    on_parts = jax.vmap(lambda *part: gradient("parts", *part), axis_name="parts")
    split = on_parts(x.reshape(4, 2, 3, 3, 5), weights.reshape(4, 2, 3, 3, 5))
    np.testing.assert_allclose(split.reshape(x.shape), gradient(None, x, weights), atol=1e-5)


@pytest.mark.slow
def test_a_checkpoint_moves_between_device_and_process_counts(tmp_path):
    linear = {"module": "linear"}
    constant = {"optimizer.schedule": "constant"}
    command(train_arguments(tmp_path / "straight", constant), **linear)
    command(train_arguments(tmp_path / "moved", {**constant, "steps": 7}), **linear)
    # The second host has no shared disk, and both stream their share of each batch.
    fields = {**constant, "steps": 14, "device_budget_gb": 0}
    first, second = (
        train_arguments(tmp_path / name, fields) + flags
        for name, flags in zip(("moved", "elsewhere"), cluster_flags(), strict=True)
    )
    with started(first, 2, **linear) as primary, started(second, 2, **linear) as peer:
        assert "Resuming from step 7" in finish(primary)
        assert "step" not in finish(peer)
    assert not (tmp_path / "elsewhere").exists()
    command(train_arguments(tmp_path / "moved", constant), **linear)
    assert_close(tiny.final_arrays(tmp_path / "moved"), tiny.final_arrays(tmp_path / "straight"))


@pytest.mark.slow
def test_two_hosts_refit_the_head_that_one_device_does(tmp_path):
    linear, refit = {"module": "linear"}, {"refit": True}
    command(train_arguments(tmp_path / "one", refit), **linear)
    first, second = (train_arguments(tmp_path / "two", refit) + flags for flags in cluster_flags())
    with started(first, 2, **linear) as primary, started(second, 2, **linear) as peer:
        finish(primary)
        finish(peer)
    one, two = (RunFolder(tmp_path / name).read("summary") for name in ("one", "two"))
    assert RunFolder(tmp_path / "two").read_arrays("refit")
    assert two["accuracy"] == pytest.approx(one["accuracy"], abs=0.02)


def test_a_batch_that_the_devices_do_not_divide_is_refused(tmp_path):
    output = command(train_arguments(tmp_path / "run"), code=1, devices=3)
    assert output == "error: batch_size 8 does not divide among 3 devices; use a multiple of 3\n"


ENDLESS = {"steps": 10**6, "eval_every": 10**6, "checkpoint_every": 10**6, "log_every": 50}


@pytest.mark.slow
@pytest.mark.parametrize(("victim", "number"), [(1, signal.SIGTERM), (0, signal.SIGINT)])
def test_a_signal_to_one_host_stops_all_at_one_step(tmp_path, victim, number):
    first, second = (train_arguments(tmp_path, ENDLESS) + flags for flags in cluster_flags())
    with started(first) as primary, started(second) as peer:
        tiny.wait_for_step(primary, tmp_path, 50)
        (primary, peer)[victim].send_signal(number)
        outputs = [finish(process, 75) for process in (primary, peer)]
    step = tiny.final_arrays(tmp_path)["step"]
    assert all(f"stopped at step {step};" in output for output in outputs)


@pytest.mark.slow
@pytest.mark.parametrize("victim", [0, 1])
def test_a_dead_peer_ends_the_other_process(tmp_path, victim):
    fields = {**ENDLESS, "checkpoint_every": 50}
    first, second = (
        [*train_arguments(tmp_path, fields), *flags, "--peer-timeout=20"]
        for flags in cluster_flags()
    )
    with started(first) as primary, started(second) as peer:
        tiny.wait_for_step(primary, tmp_path, 50)
        (primary, peer)[victim].kill()
        survivor = (peer, primary)[victim]
        survivor.communicate(timeout=120)
    assert survivor.returncode not in (0, 75)
    assert tiny.final_arrays(tmp_path)["step"] >= 50


@pytest.mark.slow
def test_hosts_with_different_configs_are_refused(tmp_path):
    first, second = (
        train_arguments(tmp_path, {"seed": seed}) + flags
        for seed, flags in enumerate(cluster_flags())
    )
    with started(first) as primary, started(second) as peer:
        assert "seed was 0 and is now 1" in finish(peer, 1)
        primary.communicate(timeout=200)
    assert primary.returncode


@pytest.mark.slow
def test_processes_that_fill_one_cache_together_leave_one_good_entry(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (4000, 32, 32, 3), np.uint8)
    np.savez(tmp_path / "set.npz", x_train=images, y_train=np.arange(4000) % 2)
    arguments = [
        "prepare",
        "--config=digits_mnar",
        f"--config.data.source={tmp_path / 'set.npz'}",
        f"--config.data.cache_dir={tmp_path / 'cache'}",
        "--config.data.height=31",
    ]
    with started(arguments) as first, started(arguments) as second:
        assert "4,000 training" in finish(first)
        assert "4,000 training" in finish(second)
    (entry,) = (tmp_path / "cache/npz").glob("[!.]*")
    together = np.load(entry / "train_inputs.npy")
    shutil.rmtree(entry)
    command(arguments)
    np.testing.assert_array_equal(together, np.load(entry / "train_inputs.npy"))
