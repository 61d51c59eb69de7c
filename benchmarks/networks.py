"""Which network learns most from a given number of FLOPs, on held-out CIFAR-10 images."""

import argparse
import logging
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from adsh_prg import process
from adsh_prg.config.loading import load_config, to_fields
from adsh_prg.models.architecture import Architecture
from adsh_prg.models.backbones.whitened import decorrelate_patches
from adsh_prg.models.convolution import Conv
from adsh_prg.models.network import Network, Outputs
from adsh_prg.progress import logger
from adsh_prg.training.run import train
from benchmarks.contest import print_table
from benchmarks.long.tasks import TINY_NETWORK

BATCH = 64
PASSES = 3  # The backward pass costs twice the forward one.
NETWORKS = {  # name, depth and width
    "whitened": ("whitened", 3, 1),
    "whitened-wide": ("whitened", 3, 2),
    "airbench": ("benchmarks.networks:airbench", 1, 1),
    "convnet": ("convnet", 4, 1),
    "convnet-wide": ("convnet", 4, 2),
    "wrn-10-1": ("wide_resnet", 10, 1),
}
TRIAL = TINY_NETWORK | {
    "method": "supervised",
    "split.protocol": "given",
    "split.holdout": 0.1,
    "seed": 100,
    "batch_size": BATCH,
    "optimizer.learning_rate": 0.005,
}


class Airbench(Network):
    """The layout of cifar10-airbench's 94% network, at an eighth of its width."""

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> Outputs:
        x = self.norm(decorrelate_patches(images.astype(self.dtype), stride=1), train)
        for features in (8, 32, 32):
            x = self.norm(nn.max_pool(Conv(features)(x), (2, 2), (2, 2)), train)
            x = self.norm(Conv(features)(x), train)
        return self.head(x.max((1, 2)))


def airbench(num_classes: int, dtype: Any, axis_name: str | None) -> Airbench:
    return Airbench(num_classes, dtype, axis_name)


def flops_per_image(fields: dict[str, Any]) -> float:
    # In bfloat16 every convolution is the plain one, so a CPU's shortcuts are not counted.
    network = Architecture.of(to_fields(load_config("cifar10_mnar", fields))).module(10, "bfloat16")
    image = jnp.zeros((1, 32, 32, 3))
    variables = jax.eval_shape(lambda: network.init(jax.random.key(0), image, train=False))
    forward = jax.jit(lambda variables, image: network.apply(variables, image, train=False))
    return forward.lower(variables, image).cost_analysis()["flops"]


def trial(name: str, options: argparse.Namespace) -> list[str]:
    model = dict(zip(("model.name", "model.depth", "model.width"), NETWORKS[name], strict=True))
    fields = TRIAL | model | {"data.source": options.cifar}
    flops = flops_per_image(fields)
    steps = max(1, int(options.teraflops * 1e12 / (PASSES * BATCH * flops)))
    fields |= dict.fromkeys(("steps", "eval_every", "checkpoint_every"), steps)
    summary = train(load_config("cifar10_mnar", fields), options.workdir / f"{name}-{steps}")
    return [name, f"{flops / 1e6:.1f}", f"{steps:,}", f"{100 * summary.balanced_accuracy:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cifar", help="a folder with train/CLASS/* and test/CLASS/*")
    parser.add_argument("--workdir", type=Path, default=Path("runs/networks"))
    parser.add_argument("--teraflops", type=float, default=3, help="for each network")
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    options = parser.parse_args()
    logger.setLevel(logging.ERROR)
    process.keep_freed_memory()
    rows = [trial(name, options) for name in options.networks]
    print_table(["", "MFLOP an image", "steps", "held-out accuracy"], rows)


if __name__ == "__main__":
    main()
