"""What is left of a run for prediction: averaged weights, and how to read inputs and outputs."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import flax.traverse_util
import numpy as np
from ml_collections import ConfigDict

from adsh_prg.data.arrays import check_shape, converted
from adsh_prg.data.dataset import Inputs
from adsh_prg.data.images import Frame
from adsh_prg.errors import UserError
from adsh_prg.models.network import Network
from adsh_prg.training.checkpoints import Arrays
from adsh_prg.training.devices import replicate
from adsh_prg.training.experiment import make_network
from adsh_prg.training.inference import probabilities
from adsh_prg.training.state import Normalization, Weights


@dataclasses.dataclass(frozen=True)
class Model:
    config: ConfigDict
    class_names: Sequence[str]
    input_shape: Sequence[int]
    arrays: Arrays  # the leaves of `Weights`, by path

    @property
    def network(self) -> Network:
        return make_network(self.config, len(self.class_names))

    @functools.cached_property
    def weights(self) -> Weights:
        tree = flax.traverse_util.unflatten_dict(self.arrays, ".")
        normalization = Normalization(**tree["normalization"])
        return replicate(Weights(tree["params"], tree["batch_stats"], normalization))

    @property
    def frame(self) -> Frame:
        """Resizes as training did."""
        if len(self.input_shape) == 1:
            raise UserError(f"this model reads rows of {self.input_shape[0]} features, not images")
        height, width, channels = self.input_shape
        return Frame(height, width, channels, self.config.data.fit)

    def probabilities(self, inputs: Inputs) -> Iterator[np.ndarray]:
        """Batches of [B, K], for inputs of the model's own shape and type."""
        return probabilities(self.network, self.weights, inputs, np.arange(len(inputs)))

    def probabilities_of_array(self, name: str, inputs: np.ndarray) -> Iterator[np.ndarray]:
        """As `probabilities`, for an array as a user has it."""
        shape = check_shape(name, inputs)
        if len(shape) == 1 and shape != tuple(self.input_shape):
            raise UserError(
                f"{name} has {shape[0]} features, but the model reads {tuple(self.input_shape)}"
            )
        if inputs.ndim == 3 and inputs.shape[2] == 3 and self.frame.width != 3:
            raise UserError(f"{name} looks like one colour image; add a first axis with [None]")
        for chunk in converted(name, inputs, self.frame if len(shape) > 1 else Frame()):
            yield from self.probabilities(chunk)
