"""A scikit-learn estimator over the same training code as the command line."""

import json
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from adsh_prg.config import from_fields, load_config, to_fields
from adsh_prg.config_checks import check_config
from adsh_prg.data.arrays import check_shape, check_unsigned, converted
from adsh_prg.data.dataset import UNLABELED, Examples, in_memory
from adsh_prg.data.images import Frame
from adsh_prg.errors import Stopped, UserError
from adsh_prg.files import replacing
from adsh_prg.run_folder import FORMAT_VERSION, check_version
from adsh_prg.training import run
from adsh_prg.training.model import Model
from adsh_prg.training.trained import TrainedRun


class Classifier(ClassifierMixin, BaseEstimator):
    """Learns from labelled and unlabelled examples together.

    X holds images ([N, H, W] or [N, H, W, 1 or 3], from 0 to 255 or from 0 to 1) or feature
    vectors ([N, features]). Labels are numbers or text, with −1 for unlabelled.

    Args:
        method: As `config.method`. The `folder` config adds prior correction to any method.
        steps: The run's length, or None to fit it to the hardware.
        seed: Decides the weights, the batches and the views.
        overrides: Other fields of the `folder` config, by dotted name.
        workdir: A run folder to keep, in which an interrupted `fit` resumes.
    """

    def __init__(
        self,
        method: str = "adsh_prg",
        steps: int | None = 2000,
        seed: int = 0,
        overrides: Mapping[str, Any] | None = None,
        workdir: str | Path | None = None,
    ) -> None:
        self.method = method
        self.steps = steps
        self.seed = seed
        self.overrides = overrides
        self.workdir = workdir

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        fields = {"method": self.method, "steps": self.steps, "seed": self.seed, "split.holdout": 0}
        config = load_config("folder", {**fields, **(self.overrides or {})})
        check_config(config)
        inputs, data = _as_array(X), config.data
        check_shape("X", inputs)
        classes, labels = _encode(y, len(inputs))
        frame = Frame(data.height or data.width, data.width or data.height, data.channels, data.fit)
        examples = Examples(np.concatenate(list(converted("X", inputs, frame))), labels)
        dataset = in_memory(examples, None, [str(name) for name in classes])
        with tempfile.TemporaryDirectory() as scratch:
            try:
                run.train(config, self.workdir or scratch, dataset)
            except Stopped as stop:
                raise KeyboardInterrupt(str(stop)) from None
            self._model = TrainedRun.open(self.workdir or scratch).model
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """[N, K], with the columns in the order of `classes_`."""
        check_is_fitted(self)
        return np.concatenate(list(self._model.probabilities_of_array("X", _as_array(X))))

    def predict(self, X: ArrayLike) -> np.ndarray:
        positions = self.predict_proba(X).argmax(1)
        return self.classes_[positions]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the labelled examples."""
        inputs = _as_array(X)
        classes, labels = _encode(y, len(inputs))
        known = labels != UNLABELED
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        # A run folder keeps its classes as text.
        truth = classes.astype(str) if self.classes_.dtype.kind == "U" else classes
        return super().score(inputs[known], truth[labels[known]], weights)

    def save(self, path: str | Path) -> None:
        """Writes one file of plain arrays and JSON."""
        check_is_fitted(self)
        header = {
            "format_version": FORMAT_VERSION,
            "parameters": {**self.get_params(), "workdir": None},
            "config": to_fields(self._model.config),
            "classes": self.classes_.tolist(),
            "input_shape": self._model.input_shape,
        }
        arrays: dict[str, Any] = {"header": json.dumps(header, default=str), **self._model.arrays}
        with replacing(Path(path)) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Opens a file that `save` wrote, or a run folder, whose classes are text."""
        if Path(path).is_dir():
            model = TrainedRun.open(path).model
            loaded = cls(model.config.method, model.config.steps, model.config.seed)
            loaded._model, loaded.classes_ = model, np.array(model.class_names)
            return loaded
        try:
            with open(path, "rb") as file:
                arrays = dict(np.load(file))
            header = json.loads(str(arrays.pop("header")))
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{path} is damaged, or was not written by Classifier.save") from error
        check_version(header["format_version"], path)
        loaded, names = cls(**header["parameters"]), [str(name) for name in header["classes"]]
        loaded._model = Model(from_fields(header["config"]), names, header["input_shape"], arrays)
        loaded.classes_ = np.array(header["classes"])
        return loaded


def _as_array(inputs: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(inputs)
        return array.astype(float) if array.dtype == object else array  # a table of mixed columns
    except (ValueError, TypeError) as error:
        raise UserError(f"X must be a dense array of numbers: {error}") from error


def _encode(y: ArrayLike, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each example's position among them."""
    values = np.asarray(y, object)  # Otherwise NaN in a list of text would become "nan".
    if values.shape not in ((count,), (count, 1)):
        raise UserError(f"y has shape {values.shape}, but X has {count} examples")
    check_unsigned("y", np.asarray(y))
    items = [item.item() if isinstance(item, np.generic) else item for item in values.ravel()]
    for row, item in enumerate(items):
        if not (
            (isinstance(item, str) and item) or (isinstance(item, int | float) and item % 1 == 0)
        ):
            raise UserError(
                f"y[{row}] is {item!r}; use whole numbers or text, and -1 for unlabelled"
            )
    # In an array of text, NumPy turns −1 into text too.
    known = np.array([item not in (UNLABELED, "-1", "-1.0") for item in items])
    classes, positions = np.unique(values.ravel()[known].tolist(), return_inverse=True)
    labels = np.full(count, UNLABELED, np.int32)
    labels[known] = positions
    return classes, labels
