"""A step's losses and gradients on the default device, against float32 on the CPU."""

import argparse
import sys

import jax
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from adsh_prg import core, methods
from adsh_prg.augment.views import ImageViews
from adsh_prg.models.backbones import WideResNet
from adsh_prg.models.network import initial_variables
from adsh_prg.models.scaling import Standard
from adsh_prg.parallel.hardware import has_bfloat16
from benchmarks import worker
from benchmarks.contest import print_table

# The largest relative differences of the loss and of the gradient. A ReLU that rounding switches
# on or off changes the latter far more than the former.
_TOLERANCES = {"TF32": (5e-3, 0.15), "bfloat16": (0.03, 0.35)}
_MOST_OTHER_PIXELS = 0.005  # A warp's coordinates may round to the neighbouring pixel.


def one_step(device: jax.Device, dtype: str, batch: int) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, the change of the parameters, and the strong views."""
    images, labels = worker.random_images(2 * batch, 10)
    info = methods.Info(10, batch, tuple(range(10, 0, -1)), batch, batch, steps=100)
    method = methods.with_prior_correction(methods.make("adsh_prg", info, threshold=0.01), info)
    module, views = WideResNet(10, np.dtype(dtype), depth=10, width=1), ImageViews()
    learner = core.Learner(module, method, optax.sgd(1.0), core.Views(views.weak, views.strong))
    variables = initial_variables(module, images.shape[1:], np.random.RandomState(0))
    inputs = core.Batch(images[:batch], labels[:batch], images[batch:], np.arange(batch))

    def step(variables: dict, inputs: core.Batch) -> tuple[jax.Array, ...]:
        scaling = Standard.fit(lambda: [images])
        state = learner.init(jax.random.key(0), images[:1], variables, scaling)
        moved, report = learner.step(state, inputs)
        before, after = (ravel_pytree(each.live["params"])[0] for each in (state, moved))
        return report.loss, after - before, learner.augment(state, inputs).strong

    with jax.default_device(device):  # in the precision that training has there
        return jax.device_get(jax.jit(step)(variables, inputs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=32)
    batch, device = parser.parse_args().batch, jax.devices()[0]
    loss, change, views = one_step(jax.devices("cpu")[0], "float32", batch)
    dtypes = [] if device.platform == "cpu" else ["float32"]
    if has_bfloat16(device) or device.platform == "cpu":
        dtypes.append("bfloat16")
    rows = []
    for dtype in dtypes:
        # What the factors of a product are rounded to, at the worst.
        rounding = "TF32" if dtype == "float32" and device.platform == "gpu" else "bfloat16"
        own_loss, own_change, own_views = one_step(device, dtype, batch)
        differences = (
            abs(own_loss / loss - 1),
            np.linalg.norm(own_change - change) / np.linalg.norm(change),
            np.mean(np.abs(own_views - views) > 0.05),
        )
        agrees = np.less(differences, (*_TOLERANCES[rounding], _MOST_OTHER_PIXELS)).all()
        rows.append([dtype, *(f"{value:.1e}" for value in differences), "yes" if agrees else "NO"])
    print(f"One WRN-10-1 step on {device.device_kind}, against float32 on the CPU\n")
    print_table(["", "loss", "gradient", "share of other pixels", "agrees"], rows)
    sys.exit(any(row[-1] == "NO" for row in rows))


if __name__ == "__main__":
    main()
