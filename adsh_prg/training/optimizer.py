"""The papers' optimisers and schedule."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
import optax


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
    body_rate: float = 1.0  # of all layers but the head, as a share of the head's
    frozen_layers: tuple[str, ...] = ()  # how their names start

    def rate(self, step: Any) -> jax.Array:
        """The base rate, times cos(7πk / 16T) if the schedule is "cosine", after a linear rise."""
        rate = self.learning_rate * jnp.minimum(1, (step + 1) / max(1, self.warmup * self.steps))
        if self.schedule == "cosine":
            rate *= jnp.cos(7 * math.pi / 16 * (step / self.steps))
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
        return "head" if layer == "head" else "body"

    def _descent(self) -> optax.GradientTransformation:
        """Nesterov SGD with an L2 penalty, or Adam with decoupled decay."""
        decay = optax.add_decayed_weights(self.weight_decay, self._is_decayed)
        if self.name == "sgd":
            direction = optax.chain(decay, optax.trace(self.momentum, nesterov=True))
        else:
            direction = optax.chain(optax.scale_by_adam(b1=self.momentum), decay)
        return optax.chain(direction, optax.scale_by_learning_rate(self.rate))

    def _is_decayed(self, params: Any) -> Any:
        return jax.tree.map(lambda param: self.decayed == "all" or param.ndim > 1, params)
