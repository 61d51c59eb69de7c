"""What a method is: a set of pure functions over its own state, in the style of Optax.

Shapes: K classes; B labelled and U pool images in a global batch; V strong views of each pool
image; N images in a pool pass; D features.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp


class Info(NamedTuple):
    """The facts of a run that a method's factory may depend on."""

    num_classes: int
    pool_size: int
    label_counts: tuple[int, ...]  # in the proportions in which the labelled batches hold them
    batch_size: int
    pool_batch_size: int
    steps: int
    feature_size: int = 0  # D, or 0 if the network returns no vector of features
    head_class: int | None = None  # with the most labels; by default as `label_counts` have it


class Targets(NamedTuple):
    """What the losses of one step are computed against."""

    probs: jax.Array  # [U, K] target distribution of each strong view
    weights: jax.Array  # [U] how much each one counts
    labeled_offset: jax.Array | float = 0.0  # [K] or [B, K], added to the labelled logits
    pool_offset: jax.Array | float = 0.0  # [K] or [U, K], added to the strong logits
    labeled_weight: jax.Array | float = 1.0  # factor on the labelled loss


class PoolScores(NamedTuple):
    """The live model's view of the pool, or of a random sample of it."""

    confidence: jax.Array  # [N] max p
    prediction: jax.Array  # [N] argmax p
    indices: jax.Array  # [N] positions in the pool


class ByView(NamedTuple):
    """The inputs, the features or one head's logits of each view of the global batch."""

    labeled: jax.Array  # [B, ...]
    weak: jax.Array  # [U, ...]
    strong: jax.Array  # [V, U, ...]


class Forward(Protocol):
    def __call__(self, inputs: jax.Array, train: bool = False) -> jax.Array:
        """The first head's logits of inputs that are scaled already. It moves no statistics."""


class Extras(NamedTuple):
    """What `update` and `loss` may ask for, each by a keyword-only parameter of its name.

    No gradient flows through what `update` returns. What nobody asks for is never computed.
    """

    key: jax.Array  # new in each step and for each of the two functions; alike on all devices
    labels: jax.Array  # [B]
    has_label: jax.Array  # [U] whether a pool image is among the labelled ones too
    inputs: ByView  # as the network reads them
    logits: ByView  # the weak ones have a gradient only with `Method.weak_gradient`
    second_logits: ByView | None  # with `Method.second_head`
    forward: Forward  # an extra pass with the live weights
    unlabeled_weight: float  # λ
    features: ByView | None = None  # what the head reads, with `Method.reads_features`
    parameters: Any = None  # the method's own, with `Method.init_parameters`
    # `(head, features [..., D]) -> logits`, for parameters that are shaped as the network's head.
    apply_head: Callable[[Any, jax.Array], jax.Array] | None = None


class Method(NamedTuple):
    """Chooses pseudo-labels and their weights. It sees global batches and no devices.

    Attributes:
        init: `() -> state`, any tree of arrays.
        update: `(state, weak_logits [U, K], indices [U], step, *, extras) -> (state, Targets)`.
        refresh: `(state, PoolScores) -> state`, called on the schedule in `config.refresh`.
        diagnostics: `state -> {name: array}`. Scalars and [K] vectors are logged; the latest
            value of each matrix is kept in the run folder.
        uses_pool: If false, the step draws no pool image and U is 0.
        loss: `(state, targets, step, *, extras) -> scalar`, which is added to the usual loss. It
            gets what `update` has just returned.
        predict: `(state, logits [N, K], *, second_logits, inputs, forward) -> logits`, for the
            averaged weights. It too names only the keywords that it needs, and may also ask for
            `features` [N, D], `parameters` and `apply_head`.
        second_head: Adds a linear head on the network's features.
        strong_views: V. The pool loss is the mean over them.
        weak_gradient: Gives `loss` the weak logits' gradient, at the cost of a backward pass.
        refresh_until: The step from which `refresh` is not worth a pass over the pool.
        corrects_prior: The method has a correction of its own, so prior correction leaves it alone.
        reads_features: Offers the network's features. As with logits, the weak ones have a
            gradient only with `weak_gradient`.
        init_parameters: `(key, *, head) -> {name: array or such a dict}`, the method's own
            trainable parameters. They learn from `loss` at the head's rate, and are averaged and
            saved with the network's. `head` holds the starting parameters of the network's head.
        strong_labeled: Adds a strong view of each labelled image, which doubles B.
    """

    init: Callable[[], Any]
    update: Callable[..., tuple[Any, Targets]]
    refresh: Callable[[Any, PoolScores], Any] | None = None
    diagnostics: Callable[[Any], dict[str, jax.Array]] | None = None
    uses_pool: bool = True
    loss: Callable[..., jax.Array] | None = None
    predict: Callable[..., jax.Array] | None = None
    second_head: bool = False
    strong_views: int = 1
    weak_gradient: bool = False
    refresh_until: float = math.inf
    corrects_prior: bool = False
    reads_features: bool = False
    init_parameters: Callable[..., dict[str, Any]] | None = None
    strong_labeled: bool = False


def call(function: Callable[..., Any], /, *arguments: Any, **offered: Any) -> Any:
    """Passes only those of the `offered` keywords that `function` asks for."""
    parameters = inspect.signature(function).parameters.values()
    if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
        asked = [p.name for p in parameters if p.kind == p.KEYWORD_ONLY]
        offered = {name: offered[name] for name in asked if name in offered}
    return function(*arguments, **offered)


def hard_targets(labels: jax.Array, mask: jax.Array, num_classes: int) -> Targets:
    """One-hot targets that count fully where `mask` holds, and not at all elsewhere."""
    return Targets(jax.nn.one_hot(labels, num_classes), mask.astype(jnp.float32))
