"""PRG (Duan et al., ICCV 2023): pseudo-labels guided by how predictions move between classes.

Shapes: K classes, U pool images in a batch, M in the pool, W batches in the window.
"""

import dataclasses
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

from adsh_prg.methods.fixmatch import confident_targets
from adsh_prg.methods.interface import Info, Method, Targets
from adsh_prg.methods.memory import UNSEEN, repeats

__all__ = ["count_transitions", "guidance_matrix", "prg", "prg_last", "rectify"]

_LEAST_FLOOR = 1e-12  # keeps H′ finite


class PrgState(NamedTuple):
    """The window keeps each batch's moves rather than its counts: W · U numbers, not W · K²."""

    bank: jax.Array  # [M] last predicted class of each pool image, or UNSEEN
    transitions: jax.Array  # [K, K] C, summed over the window
    class_mass: jax.Array  # [K] L, summed over the window, before its floor
    window_moves: jax.Array  # [W, 2, U] previous and current class of each draw
    window_mass: jax.Array  # [W, K] each batch's part of L
    batches_seen: jax.Array  # []


def count_transitions(previous: jax.Array, current: jax.Array, num_classes: int) -> jax.Array:
    """Counts the moves i → j with i ≠ j, as [K, K]. A `previous` of −1 counts nothing."""
    previous, current = jnp.asarray(previous), jnp.asarray(current)
    chex.assert_rank([previous, current], 1)
    chex.assert_equal_shape([previous, current])
    chex.assert_type([previous, current], int)
    moved = (previous != UNSEEN) & (previous != current)
    counts = jnp.zeros((num_classes, num_classes), jnp.int32)
    return counts.at[previous, current].add(moved.astype(jnp.int32))


def guidance_matrix(
    transitions: jax.Array,
    class_mass: jax.Array,
    alpha: jax.Array | float,
    *,
    empty_row: str = "uniform",
) -> jax.Array:
    """H′_ij = H_ij / (L_j / ΣL), where H is C with unit row sums and then H_ii = α / (K − 1).

    Args:
        transitions: [K, K] C.
        class_mass: [K] L. A class without mass counts as one prediction.
        alpha: Weight of staying in a class.
        empty_row: A row of H without transitions is "uniform", 1 / (K − 1) throughout, or holds
            only its "diagonal", as in the authors' code.

    Returns:
        [K, K] H′.
    """
    transitions = jnp.asarray(transitions, jnp.float32)
    class_mass = jnp.asarray(class_mass, jnp.float32)
    chex.assert_rank(class_mass, 1)
    num_classes = len(class_mass)
    chex.assert_shape(transitions, (num_classes, num_classes))

    totals = transitions.sum(-1, keepdims=True)
    walk = transitions / jnp.where(totals > 0, totals, 1)
    walk = jnp.where(jnp.eye(num_classes, dtype=bool), alpha / (num_classes - 1), walk)
    if {"uniform": True, "diagonal": False}[empty_row]:
        walk = jnp.where(totals > 0, walk, 1 / (num_classes - 1))
    class_mass = jnp.where(class_mass > 0, class_mass, 1)
    return walk * (class_mass.sum() / class_mass)


def rectify(probs: jax.Array, guidance: jax.Array, rows: jax.Array) -> jax.Array:
    """q = normalise(H′[row] ∘ p), as [U, K]. A row of −1, or a product of 0, leaves p as it is."""
    probs, guidance, rows = map(jnp.asarray, (probs, guidance, rows))
    chex.assert_rank([probs, guidance, rows], [2, 2, 1])
    chex.assert_equal_shape_prefix([probs, rows], 1)
    chex.assert_type([probs, rows], [float, int])
    scaled = guidance[rows] * probs
    totals = scaled.sum(-1, keepdims=True)
    guided = (rows != UNSEEN)[:, None] & (totals > 0)
    return jnp.where(guided, scaled / jnp.where(guided, totals, 1), probs)


@dataclasses.dataclass(frozen=True)
class Tracker:
    """The label bank and the sliding window, which every PRG variant shares."""

    info: Info
    alpha: float = 1.0
    window: int = 128
    class_mass: str = "count"  # or "probability"
    empty_row: str = "uniform"  # or "diagonal"
    floor: float | None = None  # of L, in predictions per batch
    rivals: int = 9  # H_ii = α / min(K − 1, rivals)

    def init(self) -> PrgState:
        classes, draws = self.info.num_classes, self.info.pool_batch_size
        return PrgState(
            bank=jnp.full(self.info.pool_size, UNSEEN, jnp.int32),
            transitions=jnp.zeros((classes, classes), jnp.int32),
            class_mass=jnp.zeros(classes, jnp.float32),
            window_moves=jnp.full((self.window, 2, draws), UNSEEN, jnp.int32),
            window_mass=jnp.zeros((self.window, classes), jnp.float32),
            batches_seen=jnp.zeros((), jnp.int32),
        )

    def guidance(self, state: PrgState) -> jax.Array:
        # With a tiny floor, a class that is never predicted would attract confident images.
        # The default lets such a class gain U / 10 on an average one, for any K from 10.
        floor = min(1, 10 / self.info.num_classes) if self.floor is None else self.floor
        batches = jnp.clip(state.batches_seen, 1, self.window)
        mass = jnp.maximum(state.class_mass, max(floor, _LEAST_FLOOR) * batches)
        # However many classes there are, one's transitions go to a few. Against those, a diagonal
        # of α / (K − 1) would flip nearly every doubtful label.
        alpha = self.alpha * max(1, (self.info.num_classes - 1) / self.rivals)
        return guidance_matrix(state.transitions, mass, alpha, empty_row=self.empty_row)

    def observe(self, state: PrgState, probs: jax.Array, indices: jax.Array) -> PrgState:
        """Adds a batch to the bank and the window, and drops the oldest batch."""
        classes = self.info.num_classes
        current = probs.argmax(-1).astype(jnp.int32)
        repeated = repeats(indices)
        previous = jnp.where(repeated, UNSEEN, state.bank[indices])
        written = jnp.where(repeated, len(state.bank), indices)

        slot = state.batches_seen % self.window
        oldest_previous, oldest_current = state.window_moves[slot]
        mass = {"count": jax.nn.one_hot(current, classes), "probability": probs}[self.class_mass]
        window_mass = state.window_mass.at[slot].set(mass.sum(0))
        return PrgState(
            bank=state.bank.at[written].set(current, mode="drop"),
            transitions=state.transitions
            + count_transitions(previous, current, classes)
            - count_transitions(oldest_previous, oldest_current, classes),
            class_mass=window_mass.sum(0),
            window_moves=state.window_moves.at[slot].set(jnp.stack([previous, current])),
            window_mass=window_mass,
            batches_seen=state.batches_seen + 1,
        )

    def diagnostics(self, state: PrgState) -> dict[str, jax.Array]:
        return {"transitions": state.transitions, "guidance": self.guidance(state)}


def prg(
    info: Info,
    threshold: float = 0.95,
    alpha: float = 1.0,
    window: int = 128,
    class_mass: str = "count",
    empty_row: str = "uniform",
    floor: float | None = None,
    observe: str = "after",
    rivals: int = 9,
) -> Method:
    """The pseudo-label argmax q, accepted where max q ≥ τ, with q = normalise(H′[argmax p] ∘ p).

    H′ is the `guidance_matrix` of the last `window` batches, so classes with few predictions gain.
    The present batch enters them "after" H′ is computed, as in the paper, or "before".

    Paper: https://arxiv.org/abs/2308.08872

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, logits = prg(info), jnp.log(jnp.array([[0.9, 0.1], [0.6, 0.4]]))
        >>> state, before = method.update(method.init(), logits, jnp.arange(2), 0)
        >>> _, after = method.update(state, logits, jnp.arange(2), 1)
        >>> before.probs.argmax(1).tolist(), after.probs.argmax(1).tolist()
        ([0, 0], [0, 1])
    """
    tracker = Tracker(info, alpha, window, class_mass, empty_row, floor, rivals)
    return _guided(tracker, threshold, observe, rows_from_bank=False)


def prg_last(
    info: Info,
    threshold: float = 0.95,
    alpha: float = 3.0,
    window: int = 128,
    class_mass: str = "count",
    empty_row: str = "uniform",
    floor: float | None = None,
    rivals: int = 9,
) -> Method:
    """As `prg`, with q = normalise(H′[the image's last prediction] ∘ p), or p for an unseen image.

    Paper: https://arxiv.org/abs/2308.08872

    Example:
        >>> info = Info(2, 2, label_counts=(9, 1), batch_size=2, pool_batch_size=2, steps=9)
        >>> method, logits = prg_last(info), jnp.log(jnp.array([[0.9, 0.1], [0.4, 0.6]]))
        >>> state, _ = method.update(method.init(), logits, jnp.arange(2), 0)
        >>> state.bank.tolist()
        [0, 1]
    """
    tracker = Tracker(info, alpha, window, class_mass, empty_row, floor, rivals)
    return _guided(tracker, threshold, "after", rows_from_bank=True)


def _guided(tracker: Tracker, threshold: float, observe: str, rows_from_bank: bool) -> Method:
    def update(
        state: PrgState, weak_logits: jax.Array, indices: jax.Array, step: jax.Array
    ) -> tuple[PrgState, Targets]:
        probs = jax.nn.softmax(weak_logits)
        rows = state.bank[indices] if rows_from_bank else probs.argmax(-1)
        observed = tracker.observe(state, probs, indices)
        guidance = tracker.guidance({"after": state, "before": observed}[observe])
        return observed, confident_targets(rectify(probs, guidance, rows), threshold)

    def diagnostics(state: PrgState) -> dict[str, jax.Array]:
        thresholds = jnp.full(tracker.info.num_classes, threshold)
        return {"threshold": thresholds, **tracker.diagnostics(state)}

    return Method(tracker.init, update, diagnostics=diagnostics)
