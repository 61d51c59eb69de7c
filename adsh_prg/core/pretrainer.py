"""One step of contrastive pretraining (SimCLR; Chen et al., ICML 2020). It reads no label."""

import dataclasses
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from adsh_prg.core import frozen, losses, network, running
from adsh_prg.core.batch_axis import BatchAxis
from adsh_prg.core.network import PROJECTOR
from adsh_prg.core.state import Variables, View, step_key
from adsh_prg.models.projector import Projector

_VIEWS, _NETWORK = range(2)  # the random streams


class PretrainState(NamedTuple):
    """All that changes during pretraining, as one immutable tree of arrays."""

    step: jax.Array  # [] steps taken
    key: jax.Array  # [2] uint32; with the step, it decides all randomness
    live: Variables  # the module's, with the projector's parameters among them
    optimizer: Any
    frozen: Any = None  # the parameters that never learn, if `Pretrainer.trains` leaves some out


class PretrainReport(NamedTuple):
    """What happened in one step, over the global batch."""

    loss: jax.Array  # []
    matched: jax.Array  # [] the share of views whose nearest other view is of the same image


@dataclasses.dataclass(frozen=True)
class Pretrainer:
    """Teaches a network to tell which two views are of the same image.

    Attributes:
        module: Called as `module(x, train=...)`. It returns `(logits, features)`.
        view: `(keys [B], inputs [B, ...]) -> inputs`. Each input gets two.
        bn_momentum: As in `Learner`.
        axis_name: The mapped axis that splits the batch, if `step` runs under one. Each view is
            compared with those of the whole batch.
        trains: As in `Learner`.

    Example:
        >>> from adsh_prg.augment.contrastive import ContrastiveViews
        >>> from adsh_prg.models.backbones import ConvNet
        >>> pretrainer = Pretrainer(ConvNet(10, depth=1), optax.adam(1e-3), ContrastiveViews())
        >>> images = jnp.zeros((4, 8, 8, 3), jnp.uint8)
        >>> state = jax.jit(pretrainer.init)(jax.random.key(0), images)
        >>> state, report = jax.jit(pretrainer.step)(state, images)
        >>> print(f"{jnp.exp(report.loss):.1f}")  # Each blank view could be any of 7 others.
        7.0
    """

    module: nn.Module
    optimizer: optax.GradientTransformation
    view: View
    temperature: float = 0.3
    bn_momentum: float = 0.0
    axis_name: str | None = None
    trains: frozen.Trains | None = None

    def init(
        self, key: jax.Array, example_inputs: jax.Array, variables: Variables | None = None
    ) -> PretrainState:
        """Starts from `variables`, which may hold a "normalization", or from the module's own."""
        module_key, projector_key = jax.random.split(key)
        if variables is None:
            variables = dict(self.module.init(module_key, example_inputs, train=False))
        features = jax.eval_shape(self.features, variables, example_inputs)
        projector = Projector().init(projector_key, jnp.zeros(features.shape))["params"]
        variables = {**variables, "params": {**variables["params"], PROJECTOR: projector}}
        live, frozen_params = frozen.split(variables, self._trains)
        state = PretrainState(
            step=jnp.zeros((), jnp.int32),
            key=jax.random.key_data(key)[-2:],
            live=live,
            optimizer=self.optimizer.init(live["params"]),
            frozen=frozen_params,
        )
        return jax.tree.map(jnp.copy, state)  # A state can be donated only if it shares nothing.

    def step(self, state: PretrainState, inputs: jax.Array) -> tuple[PretrainState, PretrainReport]:
        """Under a mapped axis it takes a part of the batch, and all parts return the same."""
        axis, params, taken = BatchAxis(self.axis_name), state.live["params"], state.step + 1
        # Each image's two views stand together, so the order is alike on any number of devices.
        keys = axis.example_keys(step_key(state, _VIEWS), 2 * len(inputs))
        views = network.scaled_view(state.live, self.view, keys, jnp.repeat(inputs, 2, 0))
        gradients, (report, collections) = jax.grad(self._loss, has_aux=True)(params, state, views)
        gradients, collections = axis.mean((gradients, collections))
        updates, optimizer = self.optimizer.update(gradients, state.optimizer, params)
        live = running.with_collections(state.live, collections, self.bn_momentum, taken)
        live["params"] = optax.apply_updates(params, updates)
        return state._replace(step=taken, live=live, optimizer=optimizer), report

    def features(self, variables: Variables, inputs: jax.Array) -> Any:
        """[N, D] of raw inputs, without augmentation."""
        return network.apply(self.module, variables, network.scaled(variables, inputs)).features

    def _loss(
        self, params: Any, state: PretrainState, views: jax.Array
    ) -> tuple[jax.Array, tuple[PretrainReport, Variables]]:
        axis = BatchAxis(self.axis_name)
        variables = frozen.completed({**state.live, "params": params}, state.frozen)
        key = jax.random.fold_in(step_key(state, _NETWORK), axis.part)
        outputs = network.apply(self.module, variables, views, key)
        assert outputs.features is not None
        features = axis.gather(outputs.features)
        projections: Any = Projector().apply({"params": params[PROJECTOR]}, features)
        loss = losses.contrastive_loss(projections, self.temperature)
        return loss, (PretrainReport(loss, losses.matched_share(projections)), outputs.collections)

    def _trains(self, path: tuple[str, ...]) -> bool:
        return self.trains is None or path[0] == PROJECTOR or self.trains(path)
