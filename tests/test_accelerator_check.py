import numpy as np
import pytest
import tiny
import weights


@pytest.mark.slow
def test_the_rehearsal_runs_every_part_and_keeps_each_result(tmp_path):
    cifar, labels = tmp_path / "cifar.npz", np.arange(42) % 2
    images = np.random.default_rng(0).integers(0, 256, (42, 8, 8, 3), np.uint8)
    np.savez(cifar, x_train=images, y_train=labels, x_test=images[:2], y_test=labels[:2])
    flags = [f"--output={tmp_path}/out", f"--weights={weights.write_dinov2(tmp_path / 'dino')}"]
    tiny.hide_optional_packages(tmp_path)
    check = {"module": "benchmarks.accelerator", "cwd": tmp_path}
    assert "finds no accelerator" in tiny.command([cifar, *flags], code=1, **check)
    output = tiny.command([cifar, *flags, "--rehearse"], **check)
    for said in (
        "| yes |",
        "| ms a step",
        "with adapters",
        "| photos a second",
        "| `cifar10_gpu` | 8 + 8 |",
    ):
        assert said in output
    assert list(tmp_path.glob("out/cifar10_mnar/profile/**/*.xplane.pb"))
    assert len(list(tmp_path.glob("out/*.md"))) == 6
    repeated = tiny.command([cifar, *flags, "--rehearse"], **check)
    assert repeated.count("| `cifar10_gpu` | 8 + 8 |") == 1
