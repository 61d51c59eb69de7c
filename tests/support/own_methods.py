"""Methods that misbehave, or that use the parts of `Targets` which are neutral by default."""

import jax
import jax.numpy as jnp

from adsh_prg.methods import Method, hard_targets
from adsh_prg.methods.fixmatch import fixmatch


def nan_from(info, step=12):
    def update(state, logits, indices, now):
        state, targets = fixmatch(info).update(state, logits, indices, now)
        return state, targets._replace(labeled_weight=jnp.where(now >= step, jnp.nan, 1))

    return Method(tuple, update)


def always_first_class(info):
    def update(state, logits, indices, step):
        return state, hard_targets(indices * 0, indices >= 0, info.num_classes)

    return Method(tuple, update)


def windowed(info, window=3, fade=0.25, threshold=0.5):
    """Logs its options."""
    options = {"window": window, "fade": fade, "tau": threshold}
    return fixmatch(info)._replace(diagnostics=lambda state: jax.tree.map(jnp.asarray, options))


def shifted(info):
    def update(state, logits, indices, step):
        state, targets = fixmatch(info).update(state, logits, indices, step)
        return state, targets._replace(pool_offset=jnp.arange(float(info.num_classes)))

    return Method(tuple, update)


def branching(info):
    def update(state, logits, indices, step):
        return fixmatch(info).update(state, logits if step > 5 else -logits, indices, step)

    return Method(tuple, update)


def everything(info, threshold=0.95):
    """Asks for all that a method can, and predicts with its own state."""

    def update(state, logits, indices, step, *, key, labels, has_label, inputs, forward):
        blank = forward(jnp.ones_like(inputs.weak[:1]))[0]
        _, targets = fixmatch(info, threshold).update((), logits - blank, indices, step)
        kept = jax.random.bernoulli(key, 0.8, indices.shape) & ~has_label
        return state.at[labels].add(1), targets._replace(weights=targets.weights * kept)

    def loss(state, targets, step, *, logits, second_logits):
        return jnp.square(logits.weak.mean(0) - second_logits.strong.mean((0, 1))).mean()

    def predict(state, logits, *, inputs, forward):
        return logits - forward(jnp.ones_like(inputs[:1])) - jnp.log1p(state)

    def init():
        return jnp.zeros(info.num_classes)

    asked = {"second_head": True, "strong_views": 2, "weak_gradient": True}
    return Method(init, update, loss=loss, predict=predict, **asked)
