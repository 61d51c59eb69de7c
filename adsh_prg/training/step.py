"""One training step: augment, weak logits, method, loss, optimiser, average."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from adsh_prg.augment.views import Views
from adsh_prg.methods import Method, Targets
from adsh_prg.models.network import Network
from adsh_prg.training.devices import AXIS, example_keys, gather, own_positions
from adsh_prg.training.optimizer import Optimizer
from adsh_prg.training.state import Tally, TrainState, Weights

# The views that go through the network together, and so share batch statistics. A pass that
# holds only the weak view feeds no loss, and costs no backward pass.
PASSES = {
    "separate": (("weak",), ("labeled", "strong")),
    "joint": (("labeled", "weak", "strong"),),
    "each": (("weak",), ("labeled",), ("strong",)),
}
STEP_STREAM, REFRESH_STREAM = range(2)


class Batch(NamedTuple):
    """One device's part of B labelled and U pool examples."""

    inputs: Any  # [B, ...] uint8 images or float vectors
    labels: Any  # [B]
    pool_inputs: Any  # [U, ...]
    pool_indices: Any  # [U] positions in the pool
    pool_truth: Any  # [U] hidden labels or −1, for the tally alone


def random_key(seed: jax.Array, stream: int, step: jax.Array | int = 0) -> jax.Array:
    key = jax.random.key(seed, impl="threefry2x32")
    return jax.random.fold_in(jax.random.fold_in(key, stream), step)


def _towards(new: Any, old: Any, rate: jax.Array) -> Any:
    """Unlike `optax.incremental_update`, it leaves a frozen value exactly as it is."""
    return jax.tree.map(lambda new, old: old + rate * (new - old), new, old)


@dataclasses.dataclass(frozen=True)
class Learner:
    """The fixed parts of a run, with the pure functions that make and advance its state."""

    network: Network
    method: Method
    views: Views
    optimizer: Optimizer
    forward: str = "separate"
    unlabeled_weight: float = 1.0
    ema_decay: float = 0.999
    bn_momentum: float = 0.999

    def init(self, seed: jax.Array, weights: Weights) -> TrainState:
        return TrainState(
            step=jnp.zeros((), jnp.int32),
            seed=seed,
            live=weights,
            average=weights,
            optimizer=self.optimizer.transformation().init(weights.params),
            method=self.method.init(),
            tally=Tally.empty(self.network.num_classes),
        )

    def step(self, state: TrainState, batch: Batch) -> TrainState:
        """Runs under pmap. Every device returns the same state."""
        views = self.augment(state, batch)
        gradients, (losses, batch_stats, method_state, targets) = jax.grad(self.loss, has_aux=True)(
            state.live.params, state, batch, views
        )
        gradients, losses = jax.lax.pmean((gradients, losses), AXIS)
        return self.apply(state, gradients, batch_stats)._replace(
            method=method_state, tally=state.tally.add(losses, targets, gather(batch.pool_truth))
        )

    def augment(self, state: TrainState, batch: Batch) -> dict[str, jax.Array]:
        labeled, weak, strong = jax.random.split(random_key(state.seed, STEP_STREAM, state.step), 3)

        def view(kind: Any, key: jax.Array, inputs: jax.Array) -> jax.Array:
            return state.live.normalization.view(kind, example_keys(key, len(inputs)), inputs)

        views = {"labeled": view(self.views.weak, labeled, batch.inputs)}
        if self.method.uses_pool:
            views["weak"] = view(self.views.weak, weak, batch.pool_inputs)
            views["strong"] = view(self.views.strong, strong, batch.pool_inputs)
        return views

    def loss(
        self, params: Any, state: TrainState, batch: Batch, views: dict[str, jax.Array]
    ) -> tuple[jax.Array, tuple[jax.Array, Any, Any, Targets]]:
        """This device's mean loss, with its parts, the batch statistics and the method's output."""
        logits, batch_stats = self._logits(state.live._replace(params=params), views)
        weak_logits = gather(jax.lax.stop_gradient(logits["weak"]))
        method_state, targets = self.method.update(
            state.method, weak_logits, gather(batch.pool_indices), state.step
        )
        labeled_loss = optax.softmax_cross_entropy_with_integer_labels(
            logits["labeled"] + targets.labeled_offset, batch.labels
        ).mean()
        own = own_positions(len(batch.pool_indices))
        pool_losses = targets.weights[own] * optax.softmax_cross_entropy(
            logits["strong"] + targets.pool_offset, targets.probs[own]
        )
        pool_loss = pool_losses.sum() / max(1, len(own))
        total = targets.labeled_weight * labeled_loss + self.unlabeled_weight * pool_loss
        losses = jnp.stack([total, labeled_loss, pool_loss])
        return total, (losses, batch_stats, method_state, targets)

    def apply(self, state: TrainState, gradients: Any, batch_stats: Any) -> TrainState:
        """Moves the weights, their average and the running statistics."""
        live, taken = state.live, state.step + 1
        updates, optimizer = self.optimizer.transformation().update(
            gradients, state.optimizer, live.params
        )
        params = optax.apply_updates(live.params, updates)
        # Both rates start high, so that the initial values do not linger in a short run.
        stats_rate = (1 - self.bn_momentum) / (1 - self.bn_momentum ** taken.astype(jnp.float32))
        average_rate = jnp.maximum(1 - self.ema_decay, 9 / (9 + taken.astype(jnp.float32)))
        running = _towards(batch_stats, live.batch_stats, jnp.minimum(stats_rate, 1))
        averaged = _towards(params, state.average.params, average_rate)
        return state._replace(
            step=taken,
            live=live._replace(params=params, batch_stats=running),
            average=state.average._replace(params=averaged),
            optimizer=optimizer,
        )

    def _logits(
        self, weights: Weights, views: dict[str, jax.Array]
    ) -> tuple[dict[str, jax.Array], Any]:
        """The logits of each view, and the statistics of the first pass."""
        nothing = jnp.zeros((0, self.network.num_classes))
        logits, statistics = {"weak": nothing, "strong": nothing}, []
        for names in PASSES[self.forward] if self.method.uses_pool else [("labeled",)]:
            used = jax.lax.stop_gradient(weights) if names == ("weak",) else weights
            inputs = [views[name] for name in names]
            joined, batch_stats = used.training_pass(self.network, jnp.concatenate(inputs))
            ends = np.cumsum([len(part) for part in inputs])
            logits.update(zip(names, jnp.split(joined, ends[:-1]), strict=True))
            statistics.append(batch_stats)
        return logits, statistics[0]
