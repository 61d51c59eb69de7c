"""The one front of a run of `fit`, for Python, the command line and the page."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.features.copies import with_near_copies
from adsh_prg.features.datasets import load_data
from adsh_prg.files import check_output
from adsh_prg.inference import export, predict
from adsh_prg.inference.batches import Chunk
from adsh_prg.inference.count import count_table
from adsh_prg.inference.drift import warning_of_drift
from adsh_prg.inference.promise import promised_cutoff
from adsh_prg.inference.suggest import check_count, suggestion_table
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.inference.unknown import Unknown
from adsh_prg.project import fitting, inputs, memory, tables
from adsh_prg.project.collection import Collection
from adsh_prg.project.journal_reader import JournalReader
from adsh_prg.project.labels.decisions import Change, label_photos
from adsh_prg.project.labels.model_classes import with_present_names
from adsh_prg.project.labels.store import LabelStore
from adsh_prg.project.probe_run import GraphCache
from adsh_prg.project.settings import Given
from adsh_prg.project.trust import copies, drawing
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.record import Record
from adsh_prg.runs.saved import CHANGEABLE
from adsh_prg.runs.summary import Summary
from adsh_prg.spreadsheet import Table

if TYPE_CHECKING:
    from pandas import DataFrame


class Project:
    """A folder of photos, their labels and the current model, kept in one run folder.

    It opens any run of `adsh-prg fit`, or creates one, which embeds the photos. From its next `fit`
    on, it remembers all that it was given. Each method sees the photos and the labels as they are
    at that moment.

    Args:
        run: The run folder.
        photos: A folder of images, or an .npz. A new project needs it.
        labels: What `--labels` would give: a label file, a list of them, a DataFrame with such a
            file's columns, or a mapping from path to label. They join the earlier ones, and an
            empty list clears those.
        classes: Their names, which then count as labels do. Or with descriptions: a mapping from
            name to description, or a DataFrame or a file with `label` and `description`.
        encoder: A name on the Hugging Face Hub or a folder of weights, or a list of several. For a
            new project with `classes`, the default reads text.
        overrides: Other settings, by dotted name, such as `{"data.fit": "crop"}`.

    Raises:
        adsh_prg.errors.UserError: For bad input, here and in each method.
    """

    folder: Path
    """The run folder."""
    store: LabelStore
    """@private"""
    _given: Given  # since the last `fit`
    _graphs: GraphCache

    def __init__(
        self,
        run: str | os.PathLike[str],
        photos: str | os.PathLike[str] | None = None,
        labels: Any = None,
        *,
        classes: Any = None,
        encoder: str | os.PathLike[str] | Sequence[str] | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        folder = Path(run).expanduser().absolute()
        record = memory.project_record(folder)
        if record is None and photos is None and "data.source" not in (overrides or {}):
            raise UserError(f"{folder} is not a run folder: it has no config.json")
        self._start(
            folder, inputs.given(folder, record, photos, labels, classes, encoder, overrides)
        )
        if record is None:
            fitting.create(self._given, self.folder, self.store)
        elif photos is not None:  # This refuses other photos before anyone labels them.
            memory.next_round(self.folder, record, self._given)

    @classmethod
    def without_reading(cls, run: Path, given: Given) -> Self:
        """@private For the command `fit`, which would otherwise read a new folder twice."""
        project = cls.__new__(cls)
        project._start(run, given)
        return project

    def __repr__(self) -> str:
        summary, state = Summary.read(RunFolder(renewal.current(self.folder))), "no model yet"
        if summary:
            counts = summary.labeled_counts
            state = f"a model of {len(counts):,} classes from {sum(counts):,} labels"
        if summary and summary.scored_split:
            state += f", balanced accuracy {summary.balanced_accuracy:.1%} on {summary.coverage}"
        photos = self._given.values.get("data.source") or self._record().inputs.data.source
        return f"<Project {self.folder} of {photos}: {state}>"

    def label(self, labels: "Mapping[Any, Any] | DataFrame") -> None:
        """Gives photos their labels, which overrule all others. The next `fit` learns from them.

        Args:
            labels: A mapping from path to label, where None takes a label away. Or a DataFrame
                with `path` and `label`, whose rows without a label are passed over. A path is
                below the photos' folder. If any is wrong, no label is saved. Of the table that
                `labels` gave, only the rows that you changed count.
        """
        if inputs.is_frame(labels) and "source" in labels:
            labels = inputs.changed_rows(labels, self.labels())
        wanted, photos = inputs.labels_by_path(labels), self.collection().require_photos()
        changes = {photos.find(path): Change(label, False) for path, label in wanted.items()}
        for at in changes:
            if not photos.is_readable[at]:
                raise UserError(f"{photos.paths[at]} cannot be read, and so cannot be labelled")
        self.store.decide(photos, lambda draft: label_photos(draft, changes))

    def fit(self) -> dict[str, Any]:
        """Fits a new model to the labels, and returns the content of `summary.json`."""
        summary = fitting.fit(self._given, self.folder, self.store, self._graphs)
        self._given = Given()  # The run remembers it now, and others may change it.
        return summary.to_json()

    def predict(
        self, images: Any, unknown: bool = False, precision: float | None = None
    ) -> "DataFrame":
        """A row for each image: `path`, `label`, `confidence`, and each class's probability.

        Args:
            images: A folder, paths, a DataFrame with `path`, PIL images of any sizes, or an
                array. Those without a path are named by their position.
            unknown: Whether to add `familiarity`, and give an unfamiliar image no label.
            precision: Adds `accepted`, which is "yes" for the answers that need no look: at least
                this share of them is right, with 90% confidence. It takes checks or a test set.
        """
        run = self._trained()
        refusing = Unknown.of(run.folder) if unknown else None
        cutoff = None if precision is None else promised_cutoff(run, precision)
        chunks = warning_of_drift(run.folder, run.predictor, self._classified(run, images))
        paths, labels, accepted, numbers = list[str](), [], [], []
        for answers in predict.answers(run.predictor, chunks, refusing, cutoff):
            paths += answers.chunk.names
            labels += answers.labels
            accepted += answers.accepted
            numbers.append(answers.numbers)
        columns: list[Any] = [paths, labels, *np.concatenate(numbers).T]
        if precision is not None:
            columns.append(accepted)
        header = predict.header(run.predictor, refusing, cutoff)
        return _frame(dict(zip(header, columns, strict=True)))

    def count(self, images: Any) -> "DataFrame":
        """How many images each class has: `label`, `count`, and a 95% interval, `low` to `high`.

        Args:
            images: As for `predict`.
        """
        run = self._trained()
        return _frame(count_table(run, self._classified(run, images)))

    def suggest(self, count: int = 100, check: bool = False) -> "DataFrame":
        """What to label next, best first: `path`, an empty `label`, `guess` and `confidence`.

        Args:
            check: Gives checks instead, without a guess. They are drawn at random, and their
                labels judge the model and never train it. Those that still wait for a label come
                again, so label all of them, or from the top.
        """
        check_count(count)
        collection = self.collection()
        if check:
            rows, predictor = self._waiting_checks(collection, count), None
        else:
            rows, predictor = collection.worth_labelling(count), collection.predictor
        train, group_column = collection.dataset.train, collection.settings.data.group_column
        return _frame(suggestion_table(train, rows, count, predictor, group_column))

    def audit(self) -> "DataFrame":
        """The labels, most doubtful first: `path`, `label`, `suggested` and `score`.

        With a score above 0.5, the other labels favour the suggested class.
        """
        return _frame(tables.audit_table(self.collection()))

    def labels(self) -> "DataFrame":
        """Every photo: `path`, `label`, `source`, and for a prediction its `confidence`.

        The source is `given`, `reviewed`, `check`, `predicted` or `set_aside`.
        """
        collection = self.collection()
        current = self.store.current(collection.photos) if collection.photos else None
        return _frame(tables.label_table(collection, current))

    def duplicates(self) -> "DataFrame":
        """The photos that have a near copy: `path`, and a `group` that copies share."""
        dataset = self.collection().dataset
        if dataset.encoder:  # also for a run that does not keep them together
            dataset = with_near_copies(dataset)
        copies.warn_of_misleading_copies(dataset)
        return _frame(copies.duplicate_table(dataset))

    def similar(self, path: str | os.PathLike[str], count: int = 20) -> "DataFrame":
        """The project's photos that are most like one of them: `path`, and the cosine `score`."""
        return _frame(tables.similar_table(self.collection(), os.fspath(path), int(count)))

    def search(self, words: str, count: int = 20) -> "DataFrame":
        """The photos that best show what the words say: `path`, and the cosine `score`."""
        return _frame(tables.search_table(self.collection(), words, int(count)))

    def export(
        self, path: str | os.PathLike[str], overwrite: bool = False, unknown: bool = False
    ) -> None:
        """Writes the model, with its encoder, as an .onnx or a .jax file.

        Args:
            unknown: Whether it also gives `familiarity`, for which it holds features of the
                training photos.
        """
        output, run = check_output(Path(path), overwrite, export.SUFFIXES), self._trained()
        export.write_export(run.predictor, output, Unknown.of(run.folder) if unknown else None)

    def collection(self) -> Collection:
        """@private Reads the photos and the labels again."""
        record = self._record()
        settings = memory.all_given(record, self.folder, self._given).settings()
        run = self._saved_run() if record.has_model else None
        reader = JournalReader(self.store)
        dataset = load_data(
            settings,
            settings.split.strangers,
            needs_labels=False,
            learns_names=True,
            find_decisions=reader,
        )
        if run and dataset.encoder != record.encoder:
            raise UserError(
                f"{self.folder} was made with another encoder than {settings.encoder.name}"
            )
        if run:
            run = with_present_names(run, self.store)
            if run.renamed and not any(run.renamed):  # Every class has been deleted.
                run = None
        return Collection(settings, dataset, run, reader.photos, self._graphs)

    def _waiting_checks(self, collection: Collection, count: int) -> list[int]:
        if collection.photos is None or collection.settings.split.protocol != "given":
            raise UserError(
                "checks need a folder of photos, with split.protocol=given; other data is judged "
                "by its test set, such as x_test and y_test in an .npz"
            )
        photos, rows = collection.photos, {name: row for row, name in enumerate(collection.names)}
        self.store.decide(photos, lambda draft: drawing.draw(draft, collection, self.folder, count))
        paths = (photos.paths[at] for at in self.store.current(photos).waiting_checks)
        return [rows[path] for path in paths if path in rows][:count]

    def _start(self, run: Path, given: Given) -> None:
        self.folder, self.store = run, LabelStore(run)
        self._given, self._graphs = given, GraphCache()
        self._opened: tuple[object, TrainedRun] | None = None

    def _record(self) -> Record:
        if record := memory.project_record(self.folder):
            return record
        raise UserError(f"{self.folder} is not a run folder: it has no config.json")

    def _trained(self) -> TrainedRun:
        return with_present_names(self._saved_run(), self.store)

    def _saved_run(self) -> TrainedRun:
        """Opened again only once another model has taken its place."""
        stamp, opened = renewal.stamp(self.folder), self._opened
        if opened is None or opened[0] != stamp:
            given = self._given.values.items()
            overrides = {name: x for name, x in given if name in CHANGEABLE and x is not None}
            opened = self._opened = stamp, TrainedRun.open(self.folder, overrides)
        return opened[1]

    def _classified(self, run: TrainedRun, images: Any) -> Iterator[Chunk]:
        return inputs.classified(run.predictor, images, Path(run.record.inputs.data.source))


def _frame(table: Table) -> "DataFrame":
    import pandas

    try:
        return pandas.DataFrame(table)
    except UnicodeEncodeError:  # Arrow's strings cannot hold a file name that is not UTF-8.
        with pandas.option_context("mode.string_storage", "python"):
            return pandas.DataFrame(table)
