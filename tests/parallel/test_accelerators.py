"""What can be checked of GPUs, TPUs and clusters without one."""

import math
import re
import types
from pathlib import Path

import jax
import numpy as np
import optax
import pytest
import tiny
from jax.sharding import AbstractMesh, AxisType, PartitionSpec

from adsh_prg import core, methods, process
from adsh_prg.augment.views import ImageViews
from adsh_prg.cli import program
from adsh_prg.models.backbones import WideResNet
from adsh_prg.models.scaling import Standard
from adsh_prg.parallel import cluster, hardware


@pytest.fixture(scope="module")
def traced_step():
    """`cifar10_mnar`'s, on eight devices."""
    method = methods.make("adsh_prg", methods.Info(10, 50_000, (1,) * 10, 64, 448, 1000))
    module, views = WideResNet(10, np.dtype("bfloat16"), "devices"), ImageViews()
    learner = core.Learner(module, method, optax.sgd(0.1), views, axis_name="devices")
    images, numbers = np.zeros((448, 32, 32, 3), np.uint8), np.zeros(448, np.int32)
    scaling = Standard(*np.ones((2, 3), np.float32))
    state = jax.eval_shape(learner.init, jax.random.key(0), images[:1], None, scaling)
    split = jax.shard_map(
        learner.step,
        mesh=AbstractMesh((8,), ("devices",), (AxisType.Auto,)),
        in_specs=(PartitionSpec(), PartitionSpec("devices")),
        out_specs=PartitionSpec(),
        check_vma=False,
    )
    return jax.jit(split).trace(state, core.Batch(images[:64], numbers[:64], images, numbers))


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_step_lowers_with_few_collectives(traced_step, platform):
    text = traced_step.lower(lowering_platforms=(platform,)).as_text()
    # Each of 25 BatchNorms has two forward passes and a backward one. The gradient is one more.
    assert text.count("stablehlo.all_reduce") == 3 * 25 + 1
    assert text.count("stablehlo.all_gather") <= 5
    assert "stablehlo.while" not in re.sub(r"(?s)func.func private @threefry.*?\n  }", "", text)
    gathered = re.findall(r"stablehlo.gather.* -> tensor<([\dx]+)xui8>", text)
    pixels = sum(math.prod(map(int, shape.split("x"))) for shape in gathered)
    assert (pixels == 0) == (platform == "tpu")


@pytest.mark.parametrize(
    ("platform", "capability", "expected"),
    [
        ("gpu", "7.5", False),
        ("gpu", "8.0", True),
        ("gpu", "12.0", True),
        ("gpu", "gfx942", True),
        ("tpu", None, True),
        ("cpu", None, False),
    ],
)
def test_bfloat16_is_chosen_only_where_it_is_native(platform, capability, expected):
    facts = {"compute_capability": capability} if capability else {}
    assert hardware.has_bfloat16(types.SimpleNamespace(platform=platform, **facts)) == expected


@pytest.mark.parametrize(
    ("platforms", "visible", "warns"), [(None, "0", True), ("cpu", "0", False), (None, "", False)]
)
def test_a_gpu_that_jax_does_not_use_gets_a_warning(monkeypatch, caplog, platforms, visible, warns):
    config = types.SimpleNamespace(values={"jax_platforms": platforms})
    on_cpu = types.SimpleNamespace(config=config, default_backend=lambda: "cpu")
    monkeypatch.setattr(hardware, "jax", on_cpu)
    monkeypatch.setattr(hardware, "_NVIDIA_DEVICES", [__file__])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    hardware.warn_of_idle_gpu()
    assert ("cuda12" in caplog.text) == warns


@pytest.mark.parametrize(
    ("arguments", "preallocates"),
    [(["predict", "run", "x", "--output=x"], "false"), (["train", "--config=x"], None)],
)
def test_only_long_commands_reserve_the_card(monkeypatch, arguments, preallocates):
    monkeypatch.setattr(process, "os", types.SimpleNamespace(environ={}))
    for setting in ("keep_freed_memory", "log_to_console", "hide_abandoned_io"):
        monkeypatch.setattr(process, setting, lambda: None)
    monkeypatch.setattr(program.signal, "signal", lambda *_: None)
    monkeypatch.setattr(program._COMMANDS[arguments[0]], "run", lambda options: None)
    program.main(arguments)
    assert process.os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE") == preallocates


@pytest.mark.parametrize("in_cluster", [False, True])
def test_several_processes_keep_no_compiled_programs(monkeypatch, tmp_path, in_cluster):
    values = {"jax_compilation_cache_dir": None}
    monkeypatch.setattr(
        jax, "config", types.SimpleNamespace(values=values, update=values.__setitem__)
    )
    monkeypatch.setattr(jax.distributed, "is_initialized", lambda: in_cluster)
    process.cache_compilations(tmp_path)
    assert values["jax_compilation_cache_dir"] == (None if in_cluster else str(tmp_path))


def test_xla_keeps_no_cache_of_its_own_inside_ours():
    """Its autotuning cache would be written by every process, even to a read-only folder."""
    assert jax.config.values["jax_compilation_cache_dir"]
    assert jax.config.values["jax_persistent_cache_enable_xla_caches"] == "none"


@pytest.mark.parametrize(("visible", "expected"), [("2", [0]), ("0,1,2,3", None), ("", None)])
def test_a_slurm_task_that_is_bound_to_one_gpu_takes_that_one(monkeypatch, visible, expected):
    asked = {}
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **options: asked.update(options))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    cluster.join("node7:1234", None, None, detect="slurm")
    assert asked["local_device_ids"] == expected


def test_the_coordinator_listens_only_at_its_address(monkeypatch):
    asked = {}
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **options: asked.update(options))
    cluster.join("10.0.0.7:1234", 2, 0)
    assert asked["coordinator_bind_address"] == "10.0.0.7:1234"
    cluster.join("10.0.0.7:1234", 2, 0, bind_address="10.0.0.8:1234")
    assert asked["coordinator_bind_address"] == "10.0.0.8:1234"
    slurm = {"JOB_ID": "5", "STEP_NODELIST": "node[07-09]", "NTASKS": "3"}
    for name, value in (slurm | {"PROCID": "0", "LOCALID": "0"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    cluster.join(None, None, None, detect="slurm")
    assert asked["coordinator_bind_address"].startswith("node07:")


@pytest.mark.parametrize(
    ("command", "tunables", "expected"),
    [
        (["python", __file__, "--config=a"], "a=1", f"a=1:{process.HUGE_PAGES}"),
        (["python", __file__, "--config=a"], "glibc.malloc.hugetlb=0", None),
        (["python", "-m", "ipykernel"], "", None),
    ],
)
def test_training_restarts_once_with_huge_pages(monkeypatch, tmp_path, command, tunables, expected):
    (tmp_path / "mode").write_text("always [madvise] never")
    restarts = []
    monkeypatch.setattr(process, "_HUGE_PAGE_MODE", tmp_path / "mode")
    monkeypatch.setattr("os.execve", lambda *call: restarts.append(call[2]["GLIBC_TUNABLES"]))
    monkeypatch.setattr("sys.argv", [__file__, "--config=a"])
    monkeypatch.setattr("sys.orig_argv", command)
    monkeypatch.setenv("GLIBC_TUNABLES", tunables)
    process.restart_with_huge_pages()
    assert restarts == ([expected] if expected else [])


@pytest.mark.slow
def test_many_runs_in_one_process_do_not_use_up_its_memory_maps(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "_MANY_MAPS", 0)
    counts = []
    for number in range(3):
        tiny.train(tmp_path / str(number))
        counts.append(len(Path("/proc/self/maps").read_text().splitlines()))
    assert counts[2] - counts[1] < 200  # A run's programs take about 750.
