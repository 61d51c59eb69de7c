"""How much each patch adds to a class, through the last attention of an encoder's class token.

That is the attention times its gradient (Chefer, Gur and Wolf, ICCV 2021), for one block.
"""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.inference.predictor import Predictor, logits_from

_PATCH = 14  # of DINOv2


class AttentionMaps:
    """For a model on the features of DINOv2, and maybe of further encoders."""

    def __init__(self, predictor: Predictor, place: int) -> None:
        assert predictor.store
        members = predictor.store.members
        self._predictor, self._encoder = predictor, members[place]
        self._start = sum(encoder.size for encoder in members[:place])
        self._features, variables = self._encoder.program()
        self._probabilities, constants = predictor.program("float32")
        self._constants = jax.device_put((variables, constants))
        self._gradient = jax.jit(jax.grad(self._log_odds))

    @classmethod
    def of(cls, predictor: Predictor) -> "AttentionMaps | None":
        """None for other models: SigLIP keeps what it sees in patches far from the object."""
        members = predictor.store.members if predictor.store else ()
        networks = [encoder.weights.network for encoder in members]
        is_whole_photo = "dinov2" in networks and predictor.frame.fit == "stretch"
        return cls(predictor, networks.index("dinov2")) if is_whole_photo else None

    def __call__(self, pixels: np.ndarray, inputs: np.ndarray, label: int) -> np.ndarray:
        """[rows, columns], for a photo in the encoder's frame and its features `inputs`."""
        rows, columns = (max(1, round(side / _PATCH)) for side in pixels.shape[:2])
        gates = np.ones(1 + rows * columns, np.float32)
        gradient = self._gradient(gates, self._constants, pixels, inputs, label)
        return np.asarray(gradient)[1:].reshape(rows, columns)

    def _log_odds(
        self, gates: jax.Array, constants: Any, pixels: jax.Array, inputs: jax.Array, label: Any
    ) -> jax.Array:
        """Where each token's value in the last block is multiplied by its gate."""
        last = f"block{self._encoder.weights.depth - 1:02}"

        def gate_values(call: Any, arguments: Any, options: Any, context: Any) -> Any:
            result = call(*arguments, **options)
            if (context.module.name, context.method_name) != (last, "projections"):
                return result
            query, key, value = result
            return query, key, value * gates[:, None].astype(value.dtype)

        with nn.intercept_methods(gate_values):
            (own,) = self._features(constants[0], pixels[None])
        inputs = inputs.at[self._start : self._start + len(own)].set(own)
        logits = logits_from(self._probabilities(constants[1], inputs[None])[0])
        return logits[label] - jax.nn.logsumexp(logits, where=jnp.arange(len(logits)) != label)
