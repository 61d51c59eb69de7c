"""A scikit-learn estimator that trains a network or fits a probe, as the commands do."""

import contextlib
import dataclasses
import functools
import json
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from adsh_prg import plugins
from adsh_prg.config.checks import check_config
from adsh_prg.config.loading import bundled_configs, load_config, to_fields
from adsh_prg.config.method_options import warn_of_unused
from adsh_prg.data.dataset import UNLABELED, Dataset, Examples, in_memory
from adsh_prg.data.sources.arrays import check_shape, check_unsigned, converted, pixel_scale
from adsh_prg.data.sources.settings import DataSettings
from adsh_prg.errors import Stopped, UserError
from adsh_prg.files import replacing
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.methods.registry import Factory
from adsh_prg.project import settings as project_settings
from adsh_prg.project.arrays import fit_arrays
from adsh_prg.runs.formats import FORMAT_VERSION, upgraded
from adsh_prg.runs.record import Record
from adsh_prg.runs.relocation import relocated
from adsh_prg.runs.saved import SavedRun, for_this_machine
from adsh_prg.schema import typed
from adsh_prg.training import run

_NESTED = "overrides__"
_PROBE = "frozen"  # the `config` that does what the command `fit` does
_FOLDER_STEPS = 2000
# How fields start that say where a run's data came from and where its files went.
_OF_ONE_RUN = (
    *("data.source", "data.further", "data.subfolders", "data.labels", "data.corrections"),
    *("data.archive", "data.meant", "split."),
    *("data.path_column", "data.label_column", "data.group_column"),
    *("data.classes", "data.descriptions"),
    *("init_from", "checkpoint_dir", "callback", "finetune.weights"),
    *("pretrain.folder", "pretrain.share"),
)


class Classifier(ClassifierMixin, BaseEstimator):
    """Learns from labelled and unlabelled examples together.

    X holds images ([N, H, W] or [N, H, W, 1 or 3], from 0 to 255 or from 0 to 1) or feature
    vectors ([N, features]). Labels are numbers or text, with −1, NaN or None for unlabelled.

    Args:
        method: As `config.method`, or a factory itself. "auto" is the config's own. "folder"
            adds prior correction and the refit to any.
        steps: The run's length, or None to fit it to the hardware. "auto" is 2,000 for "folder",
            and else the config's own.
        seed: Decides the weights, the batches and the views.
        overrides: Other fields of the config, by dotted name. Each is a nested parameter
            too, such as `overrides__optimizer__learning_rate`.
        workdir: A run folder to keep, in which an interrupted `fit` resumes.
        config: "folder" trains a network, and "frozen" does what the command `fit` does. That
            has no `method` and no `steps`, and its `overrides` are a project's settings.
    """

    def __init__(
        self,
        method: str | Factory = "auto",
        steps: int | str | None = "auto",
        seed: int = 0,
        overrides: Mapping[str, Any] | None = None,
        workdir: str | Path | None = None,
        config: str = "folder",
    ) -> None:
        self.method = method
        self.steps = steps
        self.seed = seed
        self.overrides = overrides
        self.workdir = workdir
        self.config = config

    def set_params(self, **params: Any) -> Self:
        nested = {name: params.pop(name) for name in list(params) if name.startswith(_NESTED)}
        super().set_params(**params)
        for name, value in nested.items():
            field = name.removeprefix(_NESTED).replace("__", ".")
            self.overrides = {**(self.overrides or {}), field: value}
        return self

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        factory = self.method if callable(self.method) else None
        given = {
            "method": plugins.name_of(factory) if factory else self.method,
            "steps": self.steps,
        }
        fields: dict[str, Any] = {name: value for name, value in given.items() if value != "auto"}
        if self.config == "folder":
            fields.setdefault("steps", _FOLDER_STEPS)
        fields |= {"seed": self.seed, "split.holdout": 0, **(self.overrides or {})}
        data, train = (
            _probe(fields) if self.config == _PROBE else _network(self.config, fields, factory)
        )
        inputs, frame = self._validated(X, reset=True), data.frame
        classes, labels = _encode(y, len(inputs))
        scale = pixel_scale("X", inputs, frame)
        examples = Examples(np.concatenate(list(converted("X", inputs, frame, scale))), labels)
        dataset = in_memory(examples, None, [str(name) for name in classes], scale)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                train(dataset, Path(self.workdir or scratch).expanduser())
            except Stopped as stop:
                raise KeyboardInterrupt(str(stop)) from None
            self._predictor = Predictor.of(SavedRun.open(self.workdir or scratch), factory)
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """[N, K], with the columns in the order of `classes_`."""
        check_is_fitted(self, "classes_")
        inputs = self._validated(X, reset=False)
        return np.concatenate(list(self._predictor.probabilities_of_array("X", inputs)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        positions = self.predict_proba(X).argmax(1)
        return self.classes_[positions]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the labelled examples."""
        predicted = self.predict(X)
        classes, labels = _encode(y, len(predicted))
        known = labels != UNLABELED
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        # A run folder keeps its classes as text.
        truth = classes.astype(str) if self.classes_.dtype.kind == "U" else classes
        return accuracy_score(truth[labels[known]], predicted[known], sample_weight=weights)

    def save(self, path: str | Path) -> None:
        """Writes one file of plain arrays and JSON. It replaces only such a file."""
        check_is_fitted(self, "classes_")
        _require_replaceable(Path(path))
        predictor = self._predictor
        name, factory = predictor.record.fields.get("method", ""), predictor.factory
        if factory and predictor.record.method_info and not plugins.finds(name, factory):
            raise UserError(
                f"method {name!r} has a prediction hook, so loading would have to import it; "
                "make it a function at the top level of a module"
            )
        method = name if callable(self.method) else self.method
        header = {
            "format_version": FORMAT_VERSION,
            "parameters": {**self.get_params(deep=False), "method": method, "workdir": None},
            "record": dataclasses.replace(predictor.record, folder="").content,
            "classes": self.classes_.tolist(),
            "feature_names": list(getattr(self, "feature_names_in_", [])),
            "renamed": predictor.renamed,
        }
        arrays: dict[str, Any] = {"header": json.dumps(header, default=str)}
        arrays |= predictor.complete_arrays
        with replacing(Path(path)) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: str | Path, trust_code: bool = False) -> Self:
        """Opens a file that `save` wrote, or a run folder, with its settings.

        A run folder's classes are text. One that names a method, a network, views or a config file
        of its author's own needs `trust_code`, since using it runs that code.
        """
        loaded = cls._read(path)
        stored = {**loaded._predictor.record.fields, "callback": ""}
        later = {"method": loaded.method, **(loaded.overrides or {})}  # for its next `fit`
        for fields in (stored, later):
            if trust_code:
                plugins.trust(*(str(fields.get(name)) for name in plugins.CODE_FIELDS))
            plugins.require_trusted(fields)
        if not trust_code and loaded.config not in bundled_configs():
            raise UserError(
                f"{path} names the config file {loaded.config}, which its next fit would run; if "
                "you trust it, pass trust_code=True"
            )
        return loaded

    @classmethod
    def _read(cls, path: str | Path) -> Self:
        if Path(path).is_dir():
            predictor = TrainedRun.open(path).predictor
            loaded = cls(**_parameters_of(predictor.record))
            return loaded._holding(predictor, predictor.class_names)
        try:
            with open(path, "rb") as file:
                arrays = dict(np.load(file))
            header = json.loads(str(arrays.pop("header")))
            header = upgraded("classifier", header, header["format_version"], path)
            record = for_this_machine(relocated(Record.parse(header["record"], path), Path(path)))
            loaded = cls(**header["parameters"])
        except UserError:
            raise
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{path} is damaged, or was not written by Classifier.save") from error
        if names := header["feature_names"]:
            loaded.feature_names_in_ = np.array(names, object)
        predictor = Predictor(record, arrays, renamed=header["renamed"])
        return loaded._holding(predictor, header["classes"])

    def _holding(self, predictor: Predictor, classes: list[Any]) -> Self:
        self._predictor, self.classes_ = predictor, np.array(classes)
        if len(predictor.input_shape) == 1 and not predictor.record.encoder:
            (self.n_features_in_,) = predictor.input_shape
        return self

    def _validated(self, X: ArrayLike, reset: bool) -> np.ndarray:
        with _as_user_errors():
            # Our own check of the values names the row and the column.
            inputs = check_array(X, allow_nd=True, ensure_all_finite=False, input_name="X")
            if inputs.ndim == 2:  # Images of any size are resized.
                validate_data(self, X, reset=reset, skip_check_array=True)
        check_shape("X", inputs)
        return inputs


Train = Callable[[Dataset, Path], object]  # into a run folder


def _probe(fields: Mapping[str, Any]) -> tuple[DataSettings, Train]:
    given = project_settings.Given.read(fields)
    return given.settings().data, functools.partial(fit_arrays, given)


def _network(
    config_name: str, fields: Mapping[str, Any], factory: Factory | None
) -> tuple[DataSettings, Train]:
    config = load_config(config_name, fields)
    check_config(config, finds_method=factory is None)
    warn_of_unused([config], factory)

    def train(dataset: Dataset, workdir: Path) -> None:
        run.train(config, workdir, dataset, factory=factory, typed=fields)

    return typed(DataSettings, to_fields(config), "data."), train


def _parameters_of(record: Record) -> dict[str, Any]:
    """Those with which `fit` trains as the run did, on the data that it is given."""
    # JSON has turned each tuple into a list.
    fields = {k: tuple(x) if isinstance(x, list) else x for k, x in record.fields.items()}
    if record.kind == "project":
        defaults = project_settings.Settings.of({}).fields
        fields = {name: value for name, value in fields.items() if name in defaults}
        parameters = {"config": _PROBE, "seed": fields.pop("seed")}
        chosen = set(record.automatic)
    else:
        defaults = to_fields(load_config("folder"))
        parameters = {name: fields.pop(name) for name in ("method", "steps", "seed")}
        chosen = {name for name in record.automatic if defaults.get(name) is None}
        if "model.name" in chosen:  # For arrays, another network might be chosen.
            chosen = {name for name in chosen if not name.startswith(("model.", "finetune."))}
        if fields["pretrain.steps"]:  # With the second stage's length given, none would be chosen.
            chosen.discard("pretrain.steps")
    overrides = {
        name: value
        for name, value in fields.items()
        if value != defaults.get(name) and name not in chosen and not name.startswith(_OF_ONE_RUN)
    }
    return {**parameters, "overrides": overrides or None}


def _require_replaceable(path: Path) -> None:
    if not (path.exists() and path.stat().st_size):
        return
    with contextlib.suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        if "header.npy" in archive.namelist():
            return
    raise UserError(f"{path} exists and is no saved classifier; choose another name")


class _WrongType(UserError, TypeError):
    pass


@contextlib.contextmanager
def _as_user_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise (_WrongType if isinstance(error, TypeError) else UserError)(str(error)) from error


def _encode(y: ArrayLike, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each example's position among them."""
    with _as_user_errors():
        # As objects, since otherwise NaN in a list of text would become "nan".
        values = column_or_1d(np.asarray(y, object), warn=True)
    if len(values) != count:
        raise UserError(f"y has {len(values)} labels, but X has {count} examples")
    check_unsigned("y", np.asarray(y))
    items = [item.item() if isinstance(item, np.generic) else item for item in values]
    known = np.array([not _is_missing(item) for item in items])
    for row in np.flatnonzero(known):
        item = items[row]
        if not (item if isinstance(item, str) else isinstance(item, int | float) and item % 1 == 0):
            raise UserError(
                f"Unknown label type: y[{row}] is {item!r}; use whole numbers or text, "
                "and -1, NaN or None for unlabelled"
            )
    classes, positions = np.unique(values[known].tolist(), return_inverse=True)
    labels = np.full(count, UNLABELED, np.int32)
    labels[known] = positions
    return classes, labels


def _is_missing(label: Any) -> bool:
    if isinstance(label, str):
        return label in ("-1", "-1.0")  # In an array of text, NumPy turns −1 into text too.
    return label is None or str(label) in ("-1", "-1.0", "nan", "<NA>")  # The last is pandas's.
