"""DebiasPL (Wang et al., CVPR 2022): pseudo-labels without the model's bias to some classes."""

import jax
import jax.numpy as jnp

from adsh_prg.methods.fixmatch import confident_targets
from adsh_prg.methods.interface import Info, Method, Targets
from adsh_prg.methods.memory import averaged, safe_log, uniform


def debiaspl(
    info: Info, threshold: float = 0.95, momentum: float = 0.999, strength: float = 0.4
) -> Method:
    """The pseudo-label argmax q, accepted where max q ≥ τ, with q = softmax(z − s · log P).

    Then P ⇐ mean p, and the pool loss adds s · log P to its logits. `strength` is s. This follows
    the authors' code; in USB's port P stays uniform.

    Paper: https://arxiv.org/abs/2201.01490

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, logits = debiaspl(info), jnp.log(jnp.array([[0.9, 0.1], [0.6, 0.4]]))
        >>> _, targets = method.update(jnp.array([0.9, 0.1]), logits, jnp.arange(2), 0)
        >>> targets.probs.argmax(1).tolist()
        [0, 1]
    """

    def update(
        class_probs: jax.Array, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[jax.Array, Targets]:
        debiased = jax.nn.softmax(weak_logits - strength * safe_log(class_probs))
        class_probs = averaged(class_probs, jax.nn.softmax(weak_logits).mean(0), momentum)
        offset = strength * safe_log(class_probs)
        return class_probs, confident_targets(debiased, threshold)._replace(pool_offset=offset)

    def diagnostics(class_probs: jax.Array) -> dict[str, jax.Array]:
        return {"threshold": jnp.full(info.num_classes, threshold), "class_probs": class_probs}

    return Method(lambda: uniform(info), update, diagnostics=diagnostics)
