"""One training step: views, logits, method, loss, optimiser, average."""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from adsh_prg.core import frozen, losses, network, running
from adsh_prg.core.batch_axis import BatchAxis, keys_at
from adsh_prg.core.state import Batch, Report, TrainState, Variables, View, Views, step_key
from adsh_prg.methods import ByView, Method, PoolScores
from adsh_prg.methods.interface import Extras, call
from adsh_prg.models.heads import apply_head

# The views that go through the network together, and so share batch statistics. A pass that
# holds only the weak view feeds no loss, and costs no backward pass.
PASSES = {
    "separate": (("weak",), ("labeled", "strong")),
    "joint": (("labeled", "weak", "strong"),),
    "each": (("weak",), ("labeled",), ("strong",)),
}
# The random streams.
_VIEWS, _REFRESH, _NETWORK, _UPDATE, _LOSS, _FURTHER_VIEWS, _LABELED_VIEW = range(7)
_REFRESH_CHUNK = 256


@dataclasses.dataclass(frozen=True)
class Learner:
    """The fixed parts of a run, with the pure functions that make and advance its state.

    Attributes:
        module: Called as `module(x, train=...)`. It returns logits, or `(logits, features)`.
        unlabeled_weight: λ, the factor on the pool loss.
        ema_decay: Of the averaged parameters. It warms up, so that short runs work.
        forward: Which views share a pass; one of `PASSES`.
        bn_momentum: For a module that leaves each batch's own statistics in `batch_stats`, as the
            bundled ones do. Flax's BatchNorm has a momentum of its own, and needs none here.
        axis_name: The mapped axis that splits the batch, if `step` runs under one.
        trains: Whether the parameter at a path, such as `("head", "kernel")`, learns. The others
            stand once in `TrainState.frozen`, with no gradient, optimiser state or average.
    """

    module: nn.Module
    method: Method
    optimizer: optax.GradientTransformation
    views: Views
    unlabeled_weight: float = 1.0
    ema_decay: float = 0.999
    forward: str = "separate"
    bn_momentum: float = 0.0
    axis_name: str | None = None
    trains: frozen.Trains | None = None

    def init(
        self,
        key: jax.Array,
        example_inputs: jax.Array,
        variables: Variables | None = None,
        normalization: network.Normalization | None = None,
    ) -> TrainState:
        """Starts from `variables` if they are given, and otherwise from the module's own."""
        scaling = {} if normalization is None else {"normalization": normalization}
        module_key, head_key = jax.random.split(key)
        if variables is None:
            inputs = network.scaled(scaling, example_inputs)
            variables = dict(self.module.init(module_key, inputs, train=False))
        variables = {**variables, **scaling}
        if self.method.second_head:
            variables = network.with_second_head(self.module, variables, head_key, example_inputs)
        variables = network.with_method_parameters(
            self.module, self.method, variables, head_key, example_inputs
        )
        variables, frozen_params = frozen.split(variables, self.trains)
        state = TrainState(
            step=jnp.zeros((), jnp.int32),
            key=jax.random.key_data(key)[-2:],
            live=variables,
            average=variables,
            optimizer=self.optimizer.init(variables["params"]),
            method=self.method.init(),
            frozen=frozen_params,
        )
        return jax.tree.map(jnp.copy, state)  # A state can be donated only if it shares nothing.

    def step(self, state: TrainState, batch: Batch) -> tuple[TrainState, Report]:
        """Under a mapped axis it takes a part of the batch, and all parts return the same."""
        return self.scored_step(state, batch)[:2]

    def scored_step(self, state: TrainState, batch: Batch) -> tuple[TrainState, Report, PoolScores]:
        """As `step`, with what the weak views scored before the method had its say."""
        if not self.method.uses_pool:
            batch = Batch(batch.inputs, batch.labels, batch.inputs[:0], batch.labels[:0])
        gradients, (report, scores, collections, method_state) = jax.grad(self.loss, has_aux=True)(
            state.live["params"], state, batch, self.augment(state, batch)
        )
        moved = self.apply(state, *self._axis.mean((gradients, collections)))
        return moved._replace(method=method_state), report, scores

    def refresh(
        self, state: TrainState, pool_inputs: jax.Array, pool_indices: jax.Array
    ) -> TrainState:
        """Shows the method how the live weights score the pool, or a sample of it."""
        if self.method.refresh is None:
            return state
        inputs, indices, count = (
            jnp.asarray(pool_inputs),
            jnp.asarray(pool_indices),
            len(pool_inputs),
        )
        size = min(count, _REFRESH_CHUNK)
        chunks = jnp.resize(jnp.arange(count), (-(-count // size), size))
        scored = jax.lax.map(lambda at: self.score_pool(state, inputs[at], indices[at]), chunks)
        confidence, prediction = (part.ravel()[:count] for part in scored)
        scores = PoolScores(confidence, prediction, indices)
        return state._replace(method=self.method.refresh(state.method, scores))

    def logits(self, state: TrainState, inputs: jax.Array) -> jax.Array:
        """Of the averaged weights."""
        variables = frozen.completed(state.average, state.frozen)
        return network.predict(self.module, self.method, variables, state.method, inputs)

    def score_pool(
        self, state: TrainState, inputs: jax.Array, positions: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """max p and argmax p of weak views, whose randomness follows the `positions`."""
        keys = keys_at(step_key(state, _REFRESH), positions)
        views = network.scaled_view(state.live, self.views.weak, keys, inputs)
        variables = frozen.completed(state.live, state.frozen)
        probs = jax.nn.softmax(network.apply(self.module, variables, views).logits)
        return probs.max(-1), probs.argmax(-1)

    def augment(self, state: TrainState, batch: Batch) -> ByView:
        """This part's views, scaled for the network."""
        labeled_key, weak_key, strong_key = jax.random.split(step_key(state, _VIEWS), 3)

        def view(kind: View, key: jax.Array, inputs: jax.Array) -> jax.Array:
            keys = self._axis.example_keys(key, len(inputs))
            return network.scaled_view(state.live, kind, keys, inputs)

        labeled = view(self.views.weak, labeled_key, batch.inputs)
        if self.method.strong_labeled:
            distorted = view(self.views.strong, step_key(state, _LABELED_VIEW), batch.inputs)
            # Each image's two views stand together, so the order is alike on any number of devices.
            labeled = jnp.stack([labeled, distorted], 1).reshape(-1, *labeled.shape[1:])
        if not self.method.uses_pool:
            return ByView(labeled, labeled[:0], labeled[None, :0])
        further = jax.random.split(step_key(state, _FURTHER_VIEWS), self.method.strong_views - 1)
        strong = [view(self.views.strong, key, batch.pool_inputs) for key in (strong_key, *further)]
        weak = view(self.views.weak, weak_key, batch.pool_inputs)
        return ByView(labeled, weak, jnp.stack(strong))

    def loss(
        self, params: Any, state: TrainState, batch: Batch, views: ByView
    ) -> tuple[jax.Array, tuple[Report, PoolScores, Variables, Any]]:
        """The global batch's loss, then the report, scores, collections and the method's state."""
        method, gather = self.method, self._axis.gather
        variables = frozen.completed({**state.live, "params": params}, state.frozen)
        outputs, collections = self._passes(variables, views, step_key(state, _NETWORK))
        logits, labels = outputs["logits"], gather(batch.labels)
        indices, has_label = gather(batch.pool_indices), batch.pool_has_label
        extras = Extras(
            key=step_key(state, _LOSS),
            labels=jnp.repeat(labels, 2) if method.strong_labeled else labels,
            has_label=jnp.zeros(len(indices), bool) if has_label is None else gather(has_label),
            inputs=self._gathered(views),
            logits=logits,
            second_logits=outputs.get("second_logits"),
            forward=functools.partial(
                network.forward, self.module, variables, step_key(state, _NETWORK)
            ),
            unlabeled_weight=self.unlabeled_weight,
            features=outputs.get("features"),
            parameters=params.get(network.METHOD_PARAMETERS),
            apply_head=apply_head,
        )
        offered = extras._replace(key=step_key(state, _UPDATE))._asdict()
        method_state, targets = jax.lax.stop_gradient(
            call(method.update, state.method, logits.weak, indices, state.step, **offered)
        )

        labeled_loss = losses.labeled_loss(logits.labeled, extras.labels, targets)
        pool_loss = losses.pool_loss(logits.strong, targets)
        total = targets.labeled_weight * labeled_loss + self.unlabeled_weight * pool_loss
        if method.loss:
            total += call(method.loss, method_state, targets, state.step, **extras._asdict())
        probs = jax.nn.softmax(logits.weak)
        scores = PoolScores(probs.max(-1), probs.argmax(-1), indices)
        report = Report(total, labeled_loss, pool_loss, targets.probs.argmax(-1), targets.weights)
        return total, (report, scores, collections, method_state)

    def apply(self, state: TrainState, gradients: Any, collections: Variables) -> TrainState:
        """Moves the parameters, their average and the running statistics."""
        params, taken = state.live["params"], state.step + 1
        updates, optimizer = self.optimizer.update(gradients, state.optimizer, params)
        live = running.with_collections(state.live, collections, self.bn_momentum, taken)
        live["params"] = optax.apply_updates(params, updates)
        # The rate starts high, so that the initial values do not linger in a short run.
        rate = jnp.maximum(1 - self.ema_decay, 9 / (9 + taken.astype(jnp.float32)))
        averaged = running.towards(live["params"], state.average["params"], rate)
        average = {**live, "params": averaged}
        return state._replace(step=taken, live=live, average=average, optimizer=optimizer)

    @property
    def _axis(self) -> BatchAxis:
        return BatchAxis(self.axis_name)

    def _gathered(self, parts: ByView) -> ByView:
        return ByView(*map(self._axis.gather, parts, (0, 0, 1)))

    def _passes(
        self, variables: Variables, views: ByView, key: jax.Array
    ) -> tuple[dict[str, ByView], Variables]:
        """The global batch's outputs that the method needs, and the first pass's collections."""
        method, inputs = self.method, views._replace(strong=jnp.concatenate(views.strong))._asdict()
        found: dict[str, dict[str, jax.Array]] = {"logits": {}}  # by output, then by view
        if method.second_head:
            found["second_logits"] = {}
        if method.reads_features:
            found["features"] = {}
        passes, collections = PASSES[self.forward if method.uses_pool else "joint"], []
        keys = jax.random.split(jax.random.fold_in(key, self._axis.part), len(passes))
        for names, pass_key in zip(passes, keys, strict=True):
            is_fixed = names == ("weak",) and not method.weak_gradient
            used = jax.lax.stop_gradient(variables) if is_fixed else variables
            parts = [inputs[name] for name in names]
            outputs = network.apply(self.module, used, jnp.concatenate(parts), pass_key)
            if method.reads_features:
                network.require_features(outputs.features, "reads features")
            starts = np.cumsum([len(part) for part in parts])[:-1]
            for output, by_view in found.items():
                by_view.update(zip(names, jnp.split(getattr(outputs, output), starts), strict=True))
            collections.append(outputs.collections)

        def whole(labeled: jax.Array, weak: jax.Array, strong: jax.Array) -> ByView:
            weak = weak if method.weak_gradient else jax.lax.stop_gradient(weak)
            strong = jnp.stack(jnp.split(strong, len(views.strong)))
            return self._gathered(ByView(labeled, weak, strong))

        return {output: whole(**by_view) for output, by_view in found.items()}, collections[0]
