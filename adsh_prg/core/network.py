"""Calls any Linen module as `module(x, train=...)`. It returns logits, or (logits, features)."""

import functools
from typing import Any, NamedTuple, Protocol

import flax.linen as nn
import jax
import jax.numpy as jnp

from adsh_prg.core.state import Variables, View
from adsh_prg.errors import UserError
from adsh_prg.methods import Method
from adsh_prg.methods.interface import call
from adsh_prg.models.heads import HEAD, apply_head
from adsh_prg.models.network import Network

SECOND_HEAD = "second_head"  # its place among the module's own parameters
METHOD_PARAMETERS = "of_method"  # likewise
PROJECTOR = "contrastive_projector"  # likewise
HEADS = (HEAD, SECOND_HEAD, METHOD_PARAMETERS, PROJECTOR)  # no pretrained weights have these
REFIT = "refit"  # a finished run's further head, beside the collections


class Normalization(Protocol):
    """A tree of arrays that scales raw inputs for the module. Training never changes it."""

    def __call__(self, inputs: jax.Array) -> jax.Array: ...

    def view(self, view: View, keys: jax.Array, inputs: jax.Array) -> jax.Array:
        """Scales a view of raw inputs, or takes a view of scaled ones, as suits the data."""


class Outputs(NamedTuple):
    logits: jax.Array  # [B, K]
    second_logits: jax.Array | None  # [B, K]
    features: jax.Array | None  # [B, D]
    collections: Variables  # as a training pass left them


def scaled(variables: Variables, inputs: jax.Array) -> jax.Array:
    return variables["normalization"](inputs) if "normalization" in variables else inputs


def scaled_view(variables: Variables, view: View, keys: jax.Array, inputs: jax.Array) -> jax.Array:
    if "normalization" in variables:
        return variables["normalization"].view(view, keys, inputs)
    return view(keys, inputs)


def apply(
    module: nn.Module, variables: Variables, inputs: jax.Array, key: jax.Array | None = None
) -> Outputs:
    """For scaled inputs. With a `key` it is a training pass."""
    own = {name: tree for name, tree in variables.items() if name not in ("normalization", REFIT)}
    train = key is not None
    # Flax derives any stream that it is not given from "params".
    rngs = {} if key is None else {"dropout": key, "params": jax.random.fold_in(key, 1)}
    mutable = [name for name in own if name != "params" and train]
    result, collections = module.apply(own, inputs, train=train, rngs=rngs, mutable=mutable)
    logits, features = result if isinstance(result, tuple) else (result, None)
    second_logits = None
    if head := own["params"].get(SECOND_HEAD):
        second_logits = apply_head(head, features)
    return Outputs(logits.astype(jnp.float32), second_logits, features, dict(collections))


def forward(
    module: nn.Module,
    variables: Variables,
    key: jax.Array | None,
    inputs: jax.Array,
    train: bool = False,
) -> jax.Array:
    """A method's extra pass. Without a `key` of its own, a training pass has a fixed one."""
    if not train:
        return apply(module, variables, inputs).logits
    return apply(module, variables, inputs, jax.random.key(0) if key is None else key).logits


def predict(
    module: nn.Module, method: Method | None, variables: Variables, state: Any, inputs: jax.Array
) -> jax.Array:
    """The logits of raw inputs, through the method's hook if it has one. `state` is its own."""
    inputs = scaled(variables, inputs)
    outputs = apply(module, variables, inputs)
    logits = outputs.logits
    if method and method.predict:
        logits = call(
            method.predict,
            state,
            logits,
            second_logits=outputs.second_logits,
            inputs=inputs,
            forward=functools.partial(forward, module, variables, None),
            features=outputs.features,
            parameters=variables["params"].get(METHOD_PARAMETERS),
            apply_head=apply_head,
        )
    if head := variables.get(REFIT):
        logits = (logits + apply_head(head, outputs.features)) / 2
    return logits


def with_second_head(
    module: nn.Module, variables: Variables, key: jax.Array, inputs: jax.Array
) -> Variables:
    head = _new_head(module, variables, key, inputs)
    return {**variables, "params": {**variables["params"], SECOND_HEAD: head}}


def with_method_parameters(
    module: nn.Module, method: Method, variables: Variables, key: jax.Array, inputs: jax.Array
) -> Variables:
    """A user's network may have any head, so a new linear one stands in for it."""
    if not method.init_parameters:
        return variables
    params, (head_key, own_key) = variables["params"], jax.random.split(key)
    is_bundled = isinstance(module, Network)
    head = params[HEAD] if is_bundled else _new_head(module, variables, head_key, inputs)
    own = call(method.init_parameters, own_key, head=head)
    return {**variables, "params": {**params, METHOD_PARAMETERS: own}}


def require_features(features: Any, method_does: str) -> None:
    if features is None or features.ndim != 2:
        raise UserError(
            f"the method {method_does}, so the network must return (logits, features), "
            "with one vector of features for each example"
        )


def _new_head(module: nn.Module, variables: Variables, key: jax.Array, inputs: jax.Array) -> Any:
    shapes = jax.eval_shape(lambda: apply(module, variables, scaled(variables, inputs)))
    require_features(shapes.features, "has a second head or parameters")
    return nn.Dense(shapes.logits.shape[1]).init(key, jnp.zeros(shapes.features.shape))["params"]
