"""Methods that misbehave, or that use the parts of `Targets` which are neutral by default."""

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
