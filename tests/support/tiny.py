"""A run small enough for tests, in this process or in real ones."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np

from adsh_prg.config import load_config
from adsh_prg.runs.folder import RunFolder

ROOT = Path(__file__).parents[2]
# A pool of about 100 and a window of 4 batches, so that 20 steps exercise all of a method.
TINY = {
    "steps": 20,
    "report": False,
    "batch_size": 8,
    "unlabeled_ratio": 2,
    "threshold": 0.22,
    "unlabeled_weight": 0.1,
    "calibration_size": 48,
    "log_every": 5,
    "eval_every": 10,
    "checkpoint_every": 10,
    "refresh.every": 4,
    "refresh.sample_size": 77,
    "prg.window": 4,
    "model.depth": 2,
    "optimizer.name": "sgd",
    "optimizer.learning_rate": 0.1,
    "optimizer.weight_decay": 5e-4,
    "split.protocol": "long_tail",
    "split.head_labels": 10,
    "split.gamma": 5,
    "split.pool_shape": "uniform",
    "split.pool_head": 5,
}
# After TINY's steps a network may still predict only the head class, which moves no threshold.
LEARNING = {"steps": 60, "optimizer.learning_rate": 0.5, "threshold": 0.4}
LEARNING |= {"eval_every": 30, "checkpoint_every": 30}
TWO_STAGES = {"pretrain.steps": 16, "pretrain.batch_size": 16, "pretrain.view_scale": 0.75}
ACCEPT_ALL_AT_FIRST = ("flexmatch", "freematch", "softmatch", "cdmad", "finessl")


def tiny_config(overrides=None):
    return load_config("digits_mnar", {**TINY, **(overrides or {})})


def train(workdir, overrides=None, dataset=None):
    from adsh_prg.training import run

    return run.train(tiny_config(overrides), workdir, dataset).to_json()


def build(overrides=None):
    from adsh_prg.training.assembly.resolution import resolve

    return resolve(tiny_config(overrides))


def final_arrays(workdir, checkpoint_dir=""):
    from adsh_prg.runs.checkpoints import Checkpoints

    return Checkpoints(Path(workdir), str(checkpoint_dir)).newest().arrays


def assert_identical(arrays, expected):
    assert {name: array.tobytes() for name, array in arrays.items()} == {
        name: array.tobytes() for name, array in expected.items()
    }


def assert_same_run(workdir, expected):
    assert_identical(final_arrays(workdir), final_arrays(expected))
    assert (workdir / "metrics.jsonl").read_text() == (expected / "metrics.jsonl").read_text()


def assert_same_training(*workdirs):
    """Everything but the sums that only the log reads."""
    states = (final_arrays(workdir).items() for workdir in workdirs)
    assert_identical(*({k: v for k, v in state if not k.startswith("tally")} for state in states))


def assert_method_was_exercised(workdir):
    """Otherwise a comparison of two runs would compare only their labelled losses."""
    rates = [line["mask_rate"] for line in RunFolder(workdir).metrics() if "mask_rate" in line]
    config = RunFolder(workdir).read("config")
    method, threshold = config["method"], config["threshold"]
    if method != "supervised":
        assert np.mean(rates) > 0
        assert np.mean(rates) < 1 or method in ACCEPT_ALL_AT_FIRST
    for name, array in final_arrays(workdir).items():
        if name.endswith("transitions"):
            assert array.any()
        if name.endswith("batches_seen"):
            assert array > TINY["prg.window"]
        if name.endswith("thresholds"):
            assert (array < np.float32(threshold)).any()


def train_arguments(workdir, overrides=None):
    fields = {**TINY, **(overrides or {})}
    flags = [f"--config.{name}={value}" for name, value in fields.items()]
    return ["train", "--config=digits_mnar", f"--workdir={workdir}", *flags]


@contextlib.contextmanager
def started(arguments, devices=1, module="adsh_prg", cwd=None):
    environment = {
        **os.environ,
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": str(devices),
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests/support")]),
    }
    with subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        env=environment,
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process, code=0):
    output, _ = process.communicate(timeout=400)
    assert process.returncode == code, output
    assert "Traceback" not in output, output
    return output


def command(arguments, code=0, **options):
    with started(arguments, **options) as process:
        return finish(process, code)


def call(arguments):
    """Runs a command in this process, and leaves its signals and its logging alone."""
    from adsh_prg.cli import program

    with mock.patch.object(program, "process"), mock.patch.object(program, "signal"):
        program.main(list(map(str, arguments)))


def hide_optional_packages(cwd):
    """From a command that runs in this folder."""
    for name in ("pi_heif", "tifffile", "imagecodecs", "openpyxl", "flask"):
        (cwd / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")


def cluster_flags(count=2):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    shared = [f"--coordinator={address}", f"--num-processes={count}"]
    return [[*shared, f"--process-id={number}"] for number in range(count)]


def wait_until(process, condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.002)


def wait_for_step(process, workdir, step):
    wait_until(process, lambda: any(line["step"] >= step for line in RunFolder(workdir).metrics()))
