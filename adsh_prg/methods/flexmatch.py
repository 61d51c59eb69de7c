"""FlexMatch (Zhang et al., NeurIPS 2021): lower thresholds for the classes that are less learnt."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adsh_prg.methods.interface import Info, Method, Targets, hard_targets
from adsh_prg.methods.memory import UNSEEN, repeats


class FlexmatchState(NamedTuple):
    bank: jax.Array  # [M] last confident class of each pool image, or UNSEEN
    counts: jax.Array  # [K + 1] of the bank's entries, with UNSEEN last


def flexmatch(info: Info, threshold: float = 0.95) -> Method:
    """The pseudo-label t = argmax p, accepted where max p ≥ τ · β_t / (2 − β_t).

    A bank keeps each pool image's last class with max p ≥ τ. With n_k of its entries k and u still
    empty, β_k = n_k / max(u, max n). Of an image's confident draws in a batch, the first is kept.

    Paper: https://arxiv.org/abs/2110.08263

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, logits = flexmatch(info), jnp.log(jnp.array([[0.97, 0.03], [0.6, 0.4]]))
        >>> state, before = method.update(method.init(), logits, jnp.arange(2), 0)
        >>> _, after = method.update(state, logits, jnp.arange(2), 1)
        >>> before.weights.tolist(), after.weights.tolist()
        ([1.0, 1.0], [1.0, 0.0])
    """

    def init() -> FlexmatchState:
        counts = jnp.zeros(info.num_classes + 1, jnp.int32).at[UNSEEN].set(info.pool_size)
        return FlexmatchState(jnp.full(info.pool_size, UNSEEN, jnp.int32), counts)

    def thresholds(state: FlexmatchState) -> jax.Array:
        learnt = state.counts[:-1] / state.counts.max()
        return threshold * learnt / (2 - learnt)

    def update(
        state: FlexmatchState, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[FlexmatchState, Targets]:
        probs = jax.nn.softmax(weak_logits)
        confidence, labels = probs.max(-1), probs.argmax(-1).astype(jnp.int32)
        targets = hard_targets(labels, confidence >= thresholds(state)[labels], info.num_classes)

        is_confident = confidence >= threshold
        writes = is_confident & ~repeats(jnp.where(is_confident, indices, UNSEEN))
        bank = state.bank.at[jnp.where(writes, indices, info.pool_size)].set(labels, mode="drop")
        moved = writes.astype(jnp.int32)
        counts = state.counts.at[labels].add(moved).at[state.bank[indices]].add(-moved)
        return FlexmatchState(bank, counts), targets

    return Method(init, update, diagnostics=lambda state: {"threshold": thresholds(state)})
