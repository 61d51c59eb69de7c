"""The optimisers and their schedules."""

import dataclasses
import math
from typing import Any, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from ml_collections import ConfigDict

from adsh_prg.core.network import HEADS
from adsh_prg.training.assembly.muon import muon

_PRETRAINING: dict[str, Any] = {
    "schedule": "linear",
    "warmup": 0.03,
    "momentum": 0.9,
    "weight_decay": 0.1,
    "decayed": "kernels",
    "adam_rate": 0.003,
}


@dataclasses.dataclass(frozen=True)
class Optimizer:
    """The fields of `config.optimizer`, the length of the run, and what fine-tuning adds."""

    steps: int
    name: str
    learning_rate: float
    schedule: str
    warmup: float
    momentum: float
    weight_decay: float
    decayed: str
    adam_rate: float
    body_rate: float = 1.0  # of all layers but the head, as a share of the head's
    frozen_layers: tuple[str, ...] = ()  # how their names start

    @classmethod
    def of(cls, config: ConfigDict, module: nn.Module) -> Self:
        return cls(config.steps, **config.optimizer, **_tuning(config, module))

    @classmethod
    def for_pretraining(cls, config: ConfigDict, module: nn.Module) -> Self:
        """It reads none of `config.optimizer`, so that runs which differ there can share it."""
        pretrain = config.pretrain
        fixed = _PRETRAINING | _tuning(config, module)
        return cls(pretrain.steps, pretrain.optimizer, pretrain.learning_rate, **fixed)

    def rate(self, step: Any) -> jax.Array:
        """After a linear rise, "cosine" follows cos(7πk / 16T), and "linear" falls to 0 at T."""
        rate = self.learning_rate * jnp.minimum(1, (step + 1) / max(1, self.warmup * self.steps))
        if self.schedule == "cosine":
            rate *= jnp.cos(7 * math.pi / 16 * (step / self.steps))
        if self.schedule == "linear":
            rate *= jnp.minimum(1, (1 - step / self.steps) / (1 - self.warmup))
        return rate

    def transformation(self) -> optax.GradientTransformation:
        if self.body_rate == 1 and not self.frozen_layers:
            return self._descent()
        parts = {
            "head": self._descent(),
            "body": optax.chain(self._descent(), optax.scale(self.body_rate)),
            "frozen": optax.set_to_zero(),
        }
        return optax.partition(parts, lambda params: {name: self._part(name) for name in params})

    def _part(self, layer: str) -> str:
        if layer.startswith(self.frozen_layers):
            return "frozen"
        return "head" if layer in HEADS else "body"

    def _descent(self) -> optax.GradientTransformation:
        """Nesterov SGD with an L2 penalty, Adam with decoupled decay, or Muon beside that Adam."""
        if self.name == "adam":
            return self._adam(self.rate)
        if self.name == "muon":
            share = self.adam_rate / self.learning_rate
            adam = self._adam(lambda step: share * self.rate(step))
            return optax.partition({"muon": muon(self.rate, self.momentum), "adam": adam}, _rules)
        penalty = optax.add_decayed_weights(self.weight_decay, self._is_decayed)
        return optax.chain(penalty, optax.sgd(self.rate, self.momentum, nesterov=True))

    def _adam(self, rate: optax.Schedule) -> optax.GradientTransformation:
        return optax.adamw(
            rate, self.momentum, weight_decay=self.weight_decay, mask=self._is_decayed
        )

    def _is_decayed(self, params: Any) -> Any:
        def is_decayed(path: Any, param: jax.Array) -> bool:
            in_head = self.decayed == "kernels_and_head" and path[0].key in HEADS
            return self.decayed == "all" or param.ndim > 1 or in_head

        return jax.tree.map_with_path(is_decayed, params)


def _tuning(config: ConfigDict, module: nn.Module) -> dict[str, Any]:
    if not config.model.pretrained:
        return {}
    return {"body_rate": config.finetune.body_rate, "frozen_layers": module.frozen_layers}


def _rules(params: Any) -> Any:
    """Muon suits the kernels of hidden layers, and neither heads nor embeddings nor biases."""

    def rule(path: Any, param: jax.Array) -> str:
        is_kernel = path[-1].key == "kernel" and param.ndim > 1
        return "muon" if is_kernel and path[0].key not in HEADS else "adam"

    return jax.tree.map_with_path(rule, params)
