"""FixMatch with ReMixMatch's distribution alignment (Berthelot et al., ICLR 2020), to uniform.

adsh-prg train --config=digits_mnar --config.method=examples.alignment:aligned
"""

import jax
import jax.numpy as jnp

from adsh_prg.methods import Info, Method, Targets, hard_targets


def aligned(info: Info, threshold: float = 0.95, momentum: float = 0.99) -> Method:
    """Divides p by its moving average, so that every class gets its share of pseudo-labels."""

    def init() -> jax.Array:
        return jnp.ones(info.num_classes) / info.num_classes

    def update(
        average: jax.Array, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[jax.Array, Targets]:
        average = momentum * average + (1 - momentum) * jax.nn.softmax(weak_logits).mean(0)
        probs = jax.nn.softmax(weak_logits - jnp.log(average + 1e-6))
        return average, hard_targets(probs.argmax(-1), probs.max(-1) >= threshold, info.num_classes)

    return Method(init, update, diagnostics=lambda average: {"class_probs": average})
