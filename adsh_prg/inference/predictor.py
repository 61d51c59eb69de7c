"""All that a trained model is: preprocessing, network, head and class names."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import unflatten_dict
from PIL import Image

from adsh_prg import plugins
from adsh_prg.core import frozen, network
from adsh_prg.data.dataset import Inputs
from adsh_prg.data.folders.image_store import Decoded
from adsh_prg.data.images.files import decode_chunks, framed
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.sources.arrays import check_shape, converted, pixel_scale
from adsh_prg.errors import UserError
from adsh_prg.features.datasets import find_encoders
from adsh_prg.features.encoders import Encoders
from adsh_prg.features.known import KnownPhotos, ProjectStore
from adsh_prg.inference import frozen_body
from adsh_prg.methods import Info, Method
from adsh_prg.methods.registry import Factory
from adsh_prg.methods.settings import MethodSettings
from adsh_prg.models.scaling import Scaling, Whitened, restored
from adsh_prg.parallel.devices import replicate
from adsh_prg.parallel.passes import Pass
from adsh_prg.probe.head import Head, softmax
from adsh_prg.probe.model import Probe
from adsh_prg.probe.names import NameScores
from adsh_prg.progress import progress_bar
from adsh_prg.runs.checkpoints import Arrays, from_arrays, to_arrays, variables_of, within
from adsh_prg.runs.record import Record
from adsh_prg.runs.saved import SavedRun

_MOST_AT_ONCE = 2**17  # examples
_PROBABILITIES_AT_ONCE = 2**21  # examples × classes
_NEVER = -1e30  # the logit of a deleted class


def logits_from(probabilities: Any) -> Any:
    """NumPy arrays stay such."""
    return probabilities.__array_namespace__().log(probabilities + 1e-37)


@dataclasses.dataclass(frozen=True)
class Predictor:
    record: Record
    arrays: Arrays  # the averaged variables by path, and under "method." a hook's state
    factory: Factory | None = None  # in place of the record's `method`
    # What each of the model's classes is called by now. Equal names merge, and an empty one goes.
    renamed: Sequence[str] | None = None
    known: KnownPhotos | None = None  # photos that need no embedding

    @classmethod
    def of(cls, run: SavedRun, factory: Factory | None = None) -> Self:
        arrays = within(run.checkpoint.arrays, "average")
        if run.record.method_info:
            arrays |= {k: v for k, v in run.checkpoint.arrays.items() if k.startswith("method")}
        arrays |= {f"{network.REFIT}.{name}": array for name, array in run.refit().items()}
        return cls(run.record, arrays, factory)

    def __reduce__(self) -> Any:
        """A copy leaves the compiled program and the devices' arrays behind."""
        trusted = plugins.trusted_among(self.record.fields)
        return _copied, (trusted, self.record, self.arrays, self.factory, self.renamed)

    @functools.cached_property
    def class_names(self) -> list[str]:
        if self.renamed is None:
            return self.record.class_names
        return list(dict.fromkeys(filter(None, self.renamed)))

    @functools.cached_property
    def as_trained(self) -> "Predictor":
        """Before any class was merged or deleted."""
        return self if self._merging is None else dataclasses.replace(self, renamed=None)

    def merged(self, values: Any) -> Any:
        """Sums values [..., the model's classes] into [..., `class_names`]."""
        if self._merging is None:
            return values
        with jax.default_matmul_precision("highest"):
            return values @ self._merging

    @property
    def input_shape(self) -> tuple[int, ...]:
        return tuple(self.record.input_shape)

    @functools.cached_property
    def scaling(self) -> Scaling:
        return restored(within(self.arrays, "normalization"))

    @functools.cached_property
    def store(self) -> Encoders | None:
        """Of the encoder, for a model that reads its features."""
        if not self.record.encoder:
            return None
        settings = self.record.inputs
        store = find_encoders(settings)
        if store.identity != self.record.encoder:
            raise UserError(
                f"encoder.name {settings.encoder.name} is not the encoder that this model was "
                "trained on; give that one with --config.encoder.name"
            )
        return store

    @property
    def frame(self) -> Frame:
        """Resizes as training did."""
        if self.store:
            return self.store.frame
        if len(self.input_shape) == 1:
            raise UserError(f"this model reads rows of {self.input_shape[0]} features, not images")
        height, width, channels = self.input_shape
        data = self.record.inputs.data
        return Frame(height, width, channels, data.fit, data.window)

    def program(self, dtype: str | None = None) -> tuple[Callable[[Any, Any], jax.Array], Any]:
        """`(constants, inputs) -> probabilities`, and its constants. It leaves out an encoder."""
        module, method = self._module(dtype), self._method()
        own = {
            name: array
            for name, array in self.arrays.items()
            if not name.startswith(("method", "names.", "frozen."))
        }
        state = method and from_arrays({"method": jax.eval_shape(method.init)}, self.arrays)

        def probabilities(constants: Any, inputs: jax.Array) -> jax.Array:
            variables, state = constants
            logits = network.predict(module, method, variables, state, inputs)
            if self.name_scores:
                logits += self.name_scores.logits(inputs)
            return self._probabilities_of(logits, jax.nn.softmax)

        variables = frozen.completed(variables_of(own), self._frozen_body)
        return probabilities, (variables, state and state["method"])

    @property
    def complete_arrays(self) -> Arrays:
        """With the frozen weights around any adapters, so that a file of them needs no other."""
        return self.arrays | to_arrays({"frozen": self._frozen_body})

    def whole_program(
        self, further: Callable[[jax.Array, jax.Array], Any] | None = None
    ) -> tuple[Callable[[jax.Array], Any], jax.ShapeDtypeStruct]:
        """`raw inputs -> probabilities` in float32, with any encoder, for any batch size.

        With `further(the model's own inputs, probabilities)`, it gives a pair of outputs.
        """
        probabilities, constants = self.program("float32")
        shape, features = self.input_shape, lambda inputs: inputs
        if self.store:
            shape, features = self.store.frame.shape, self.store.float32_program()

        def classify(raw: jax.Array) -> Any:
            inputs = features(raw)
            found = probabilities(constants, inputs)
            return (found, further(inputs, found)) if further else found

        kind = np.uint8 if len(shape) > 1 else np.float32
        return classify, jax.ShapeDtypeStruct((*jax.export.symbolic_shape("batch"), *shape), kind)

    def probabilities(self, inputs: Inputs) -> Iterator[np.ndarray]:
        """Batches of [B, K], for inputs of the model's own shape and type."""
        if self._probe is None:
            yield from self._scorer(inputs)
            return
        for start in range(0, len(inputs), self._chunk_length):
            logits = self._probe.logits(inputs[start : start + self._chunk_length])
            yield self._probabilities_of(logits, softmax)

    def logits(self, inputs: Inputs) -> np.ndarray:
        """[N, K], whose softmax is the probabilities."""
        return logits_from(np.concatenate(list(self.probabilities(inputs))))

    def guesses(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """[N] each: the likeliest class, and its probability."""
        parts = [(probs.argmax(1), probs.max(1)) for probs in self.probabilities(inputs)]
        classes, confidences = map(np.concatenate, zip(*parts, strict=True))
        return classes, confidences

    def probabilities_of_array(self, name: str, inputs: np.ndarray) -> Iterator[np.ndarray]:
        """As `probabilities`, for an array as a user has it."""
        for chunk in self.inputs_of_array(name, inputs):
            yield from self.probabilities(chunk)

    def inputs_of_array(self, name: str, inputs: np.ndarray) -> Iterator[np.ndarray]:
        shape = check_shape(name, inputs)
        if len(shape) == 1 and shape != self.input_shape:
            raise UserError(
                f"{name} has {shape[0]} features, but the model reads {self.input_shape}"
            )
        if inputs.ndim == 3 and inputs.shape[2] == 3 and self.frame.width != 3:
            raise UserError(f"{name} looks like one colour image; add a first axis with [None]")
        frame, store = (self.frame, self.store) if len(shape) > 1 else (Frame(), None)
        scale = pixel_scale(name, inputs, frame, self.record.pixel_scale)
        for chunk in converted(name, inputs, frame, scale):
            for start in range(0, len(chunk), self._chunk_length):
                part = chunk[start : start + self._chunk_length]
                yield store.of_arrays(part) if store else part

    def inputs_of_images(self, images: Sequence[Image.Image]) -> np.ndarray:
        pixels = np.stack([framed(image, self.frame) for image in images])
        return self.store.of_arrays(pixels) if self.store else pixels

    def inputs_of_files(self, root: Path, names: Sequence[str]) -> Iterator[Decoded]:
        """A chunk of the files at a time, in order."""
        if encoders := self.store:
            for start in range(0, len(names), self._chunk_length):
                part = names[start : start + self._chunk_length]
                if self.known:
                    yield ProjectStore.of(self.known, encoders).features(root, part)
                else:
                    yield encoders.load(root, part, self.frame)
            return
        with progress_bar(len(names), "image") as bar:
            for chunk in decode_chunks((root / name for name in names), self.frame):
                yield Decoded.of(chunk)
                bar.update(len(chunk))

    def _probabilities_of(self, logits: Any, softmax: Callable[[Any], Any]) -> Any:
        logits = logits / self.record.temperature
        if self._merging is not None:
            logits = logits + np.where(self._merging.any(1), 0, _NEVER).astype(np.float32)
        return self.merged(softmax(logits))

    @functools.cached_property
    def _merging(self) -> np.ndarray | None:
        """None while each of the model's classes is still one of its own."""
        if self.renamed is None or len(self.renamed) == len(self.class_names):
            return None
        return (np.array(self.renamed)[:, None] == np.array(self.class_names)).astype(np.float32)

    @property
    def _chunk_length(self) -> int:
        return min(_MOST_AT_ONCE, _PROBABILITIES_AT_ONCE // len(self.record.class_names))

    @functools.cached_property
    def _frozen_body(self) -> Any:
        if saved := within(self.arrays, "frozen"):
            return unflatten_dict(saved, ".")
        if not self.record.architecture.adapter:
            return None
        weights, digest = frozen_body.find_weights(self.record.fields), self.record.frozen_weights
        return frozen_body.read_body(weights, self._module(), self.input_shape, digest)

    @functools.cached_property
    def name_scores(self) -> NameScores | None:
        """If it learnt from its classes' names."""
        arrays = within(self.arrays, "names")
        return NameScores(**arrays) if arrays else None

    @functools.cached_property
    def _probe(self) -> Probe | None:
        """A probe runs in NumPy, with nothing to compile."""
        if not self.record.is_probe:
            return None
        assert isinstance(self.scaling, Whitened)
        return Probe(self.scaling, Head(**within(self.arrays, "params.head")), self.name_scores)

    @functools.cached_property
    def _scorer(self) -> Callable[[Inputs], Iterator[np.ndarray]]:
        probabilities, constants = self.program()
        mapped = Pass(lambda constants, inputs, rows: probabilities(constants, inputs))
        return functools.partial(mapped, replicate(constants))

    def _module(self, dtype: str | None = None) -> nn.Module:
        record = self.record
        plugins.require_trusted({"model.name": record.architecture.name})
        return record.architecture.module(len(record.class_names), dtype or record.inputs.dtype)

    def _method(self) -> Method | None:
        if not (given := self.record.method_info):
            return None
        if self.factory is None:
            plugins.require_trusted({"method": self.record.fields["method"]})
        info = Info(**{**given, "label_counts": tuple(given["label_counts"])})
        settings = MethodSettings.of(self.record.fields, self.factory)
        return settings.corrected(settings.plain(info), info)


def _copied(trusted: Sequence[str], *arguments: Any) -> Predictor:
    """Code that one of joblib's workers has trained with is trusted in its parent too."""
    plugins.trust(*trusted)
    return Predictor(*arguments)
