"""What the step, the checkpoints and the devices rely on in a method."""

from collections.abc import Callable
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.methods.interface import Info, Method, PoolScores, Targets

_INFO = Info(
    num_classes=5,
    pool_size=40,
    label_counts=(4, 9, 2, 1, 1),
    batch_size=8,
    pool_batch_size=16,
    steps=24,
)
_LOGIT_SCALES = (3.0, 0.0, 200.0)  # ordinary, all tied, and saturated


def check_method(factory: Callable[..., Method], **options: Any) -> None:
    """Runs `factory(info, **options)` on made-up logits, and raises AssertionError on a breach.

    The functions must be pure and work under `jax.jit`. The state must keep its structure, shapes
    and types, and stay finite. Targets must be distributions with weights of 0 or more.
    """
    method = factory(_INFO, **options)
    _require(isinstance(method, Method), "the factory must return a Method")
    rng, classes, draws = np.random.default_rng(0), _INFO.num_classes, _INFO.pool_batch_size
    first = state = jax.jit(method.init)()
    update = jax.jit(method.update)
    for step in range(_INFO.steps):
        logits = jnp.asarray(rng.normal(size=(draws, classes)) * _LOGIT_SCALES[step % 3])
        indices = jnp.asarray(rng.integers(_INFO.pool_size, size=draws))
        arguments = (state, logits, indices, jnp.asarray(step))
        eager, (state, targets) = method.update(*arguments), update(*arguments)
        _check_state("update", state, first)
        _check_targets(targets)
        if step % 3 == 0:  # Rounding may break a tie either way.
            message = "update must depend on its arguments alone"
            chex.assert_trees_all_close(
                eager, (state, targets), atol=1e-4, rtol=1e-4, custom_message=message
            )
        if method.refresh and step % 4 == 0:
            probs = jax.nn.softmax(logits)
            state = jax.jit(method.refresh)(
                state, PoolScores(probs.max(1), probs.argmax(1), indices)
            )
            _check_state("refresh", state, first)
    if method.diagnostics:
        found = jax.jit(method.diagnostics)(state)
        is_flat = isinstance(found, dict) and all(isinstance(v, jax.Array) for v in found.values())
        _require(is_flat, "diagnostics must return a dict of arrays")


def _check_state(function: str, state: Any, first: Any) -> None:
    def layout(tree: Any) -> Any:
        return jax.tree.map(lambda leaf: f"{leaf.dtype}{list(leaf.shape)}", tree)

    _require(
        layout(state) == layout(first),
        f"{function} must keep the state's layout {layout(first)}, but gave {layout(state)}",
    )
    _require(_is_finite(state), f"{function} must keep the state finite")


def _check_targets(targets: Targets) -> None:
    _require(isinstance(targets, Targets), "update must return (state, Targets)")
    classes, draws = _INFO.num_classes, _INFO.pool_batch_size
    allowed: list[list[tuple[int, ...]]] = [
        [(draws, classes)],
        [(draws,)],
        [(), (classes,)],
        [(), (classes,)],
        [()],
    ]
    for name, value, shapes in zip(Targets._fields, targets, allowed, strict=True):
        _require(
            np.shape(value) in shapes,
            f"Targets.{name} has shape {np.shape(value)}, not {shapes[-1]}",
        )
        _require(_is_finite(value), f"Targets.{name} must be finite")
    probs, weights = np.asarray(targets.probs), np.asarray(targets.weights)
    _require((weights >= 0).all(), "Targets.weights must be 0 or more")
    is_distribution = (probs >= 0).all() and np.allclose(probs[weights > 0].sum(1), 1, atol=1e-4)
    _require(is_distribution, "each row of Targets.probs must be a distribution")


def _is_finite(tree: Any) -> bool:
    return all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree))


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)
