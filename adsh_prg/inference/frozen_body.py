"""What an adapter run never trains. No checkpoint holds it, so it is read from the weights."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict

from adsh_prg.core import frozen
from adsh_prg.core.network import HEADS
from adsh_prg.errors import UserError
from adsh_prg.models.adapters import is_in_adapter
from adsh_prg.models.weights.pretrained import Pretrained
from adsh_prg.schema import Values


def trains(path: tuple[str, ...]) -> bool:
    return path[0] in HEADS or is_in_adapter(path)


def find_weights(fields: Values) -> Pretrained:
    if fields["finetune.adapter"]:
        return Pretrained.find(fields["finetune.weights"], "finetune.weights")
    return Pretrained.find(fields["model.pretrained"])


def read_body(
    weights: Pretrained, module: nn.Module, input_shape: Sequence[int], digest: str | None = None
) -> Any:
    """The parameters around the adapters. Weights that lack the given `digest` are refused."""
    if digest not in (None, weights.digest):
        raise UserError(
            f"{weights.source} does not hold the weights that this model's adapters were trained "
            "in; give those with --config.finetune.weights"
        )
    image = (1, *input_shape[:2], 3)
    shapes = jax.eval_shape(lambda: module.init(jax.random.key(0), jnp.zeros(image), train=False))
    wanted = flatten_dict({"params": frozen.split(shapes, trains)[1]}, sep=".")
    return unflatten_dict(weights.fill(wanted), ".")["params"]
