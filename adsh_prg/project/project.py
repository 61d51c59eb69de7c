"""The one front of a run of `fit`, for Python, the command line and the page."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from adsh_prg.data.cache import cache_root
from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.labels.corrections import IS_CHECK, YES
from adsh_prg.errors import UserError
from adsh_prg.features.copies import with_near_copies
from adsh_prg.files import check_output
from adsh_prg.inference import export, predict
from adsh_prg.inference.batches import Chunk
from adsh_prg.inference.count import count_table
from adsh_prg.inference.drift import warning_of_drift
from adsh_prg.inference.explain import write_explanations
from adsh_prg.inference.new_labels import evaluate_on
from adsh_prg.inference.promise import Promise, checks_for_recalls
from adsh_prg.inference.suggest import MAX_COUNT, check_count, suggestion_table
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.inference.unknown import Unknown
from adsh_prg.progress import logger
from adsh_prg.project import disputes, fitting, inputs, memory, subfolders, tables
from adsh_prg.project.collection import Collection
from adsh_prg.project.graphs import GraphCache
from adsh_prg.project.labels.decisions import Change, label_photos
from adsh_prg.project.labels.store import LabelStore
from adsh_prg.project.merging import require_copy
from adsh_prg.project.reading import Reading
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
        photos: A folder of images, Parquet or an .npz. A new project needs it. In a list of
            folders, those that the project lacks join it.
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
        photos: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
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
                below the photos' folder. If any is wrong, no label is saved. In a table that
                `labels` gave, a row that you did not change overrules nothing.
        """
        wanted, repeated = inputs.labels_by_path(labels)
        photos = self.collection(labels_only=True).require_photos()
        changes = {photos.find(path): Change(label, False) for path, label in wanted.items()}
        for at in changes:
            if not photos.is_readable[at]:
                raise UserError(f"{photos.paths[at]} cannot be read, and so cannot be labelled")
        current = self.store.current(photos)
        for path, label in repeated.items():
            if (known := photos.at_path(path)) is not None and current.is_untouched(known):
                changes[known] = Change(label)
        self.store.decide(photos, lambda draft: label_photos(draft, changes))

    def merge(self, other: "str | os.PathLike[str] | Project") -> "DataFrame":
        """Adds the labels, classes and checks of another copy of this project.

        Returns what the two disagree on: a `path` or a `class`, and what each has `said`. Those
        photos do not train until someone decides.
        """
        folder = other.folder if isinstance(other, Project) else Path(other).expanduser()
        require_copy(self.folder, self._record(), folder)
        photos = self.collection(labels_only=True).require_photos()
        logger.info(f"{self.store.merge(photos, folder):,} entries of {folder} were new here.")
        current = self.store.follow(photos)
        for text in (*disputes.describe_classes(current), *disputes.describe_photos(current)):
            logger.warning(text)
        return _frame(disputes.dispute_table(current))

    def fit(self) -> dict[str, Any]:
        """Fits a new model to the labels, and returns the content of `summary.json`."""
        summary = fitting.fit(self._given, self.folder, self.store, self._graphs)
        self._given = Given()  # The run remembers it now, and others may change it.
        return summary.to_json()

    def predict(
        self,
        images: Any,
        unknown: bool = False,
        precision: float | None = None,
        recall: Mapping[str, float] | None = None,
    ) -> "DataFrame":
        """A row for each image: `path`, `label`, `confidence`, and each class's probability.

        A promise holds with 90% confidence, and takes checks or a test set.

        Args:
            images: A folder, paths, a DataFrame with `path`, PIL images of any sizes, or an
                array. Those without a path are named by their position.
            unknown: Whether to add `familiarity`, and give an unfamiliar image no label.
            precision: Adds `accepted`, which is True for the answers that need no look: at least
                this share of them is right.
            recall: A share by class, such as `{"defective": 0.95}`. Adds `flagged`, which names
                that class for at least this share of its images, and for some false alarms.
        """
        run = self._trained()
        refusing = Unknown.of(run.folder) if unknown else None
        promise = Promise.of(run, precision, recall)
        chunks = warning_of_drift(run.folder, run.predictor, self._classified(run, images))
        paths, labels, flagged, accepted, numbers = list[str](), [], [], [], []
        for answers in predict.answers(run.predictor, chunks, refusing, promise):
            paths += answers.chunk.names
            labels += answers.labels
            flagged += answers.flagged
            accepted.append(answers.accepted)
            numbers.append(answers.numbers)
        columns: list[Any] = [paths, labels, *np.concatenate(numbers).T]
        if precision is not None:
            columns.append(np.concatenate(accepted))
        if recall:
            columns.append(flagged)
        header = predict.header(run.predictor, refusing, promise)
        return _frame(dict(zip(header, columns, strict=True)))

    def count(self, images: Any) -> "DataFrame":
        """How many images each class has: `label`, `count`, and a 95% interval, `low` to `high`.

        A photo that has a label counts as that says, and the checks correct the rest.

        Args:
            images: As for `predict`.
        """
        run = self._trained()
        return _frame(count_table(run, self._classified(run, images), self.own_labels()))

    def explain(
        self,
        images: Any,
        output: str | os.PathLike[str],
        label: str | None = None,
        overwrite: bool = False,
    ) -> "DataFrame":
        """Writes each image with a heat map, in which the bright parts speak for a class.

        Returns each image's `path`, that class as `label`, and the `file` that was written.

        Args:
            images: A folder, paths, or a DataFrame with `path`.
            output: A folder.
            label: The class. Without it, that is each image's predicted one.
        """
        run = self._trained()
        root, names = inputs.files_of(images, run.record.inputs.data)
        folder = Path(output).expanduser()
        return _frame(write_explanations(run, root, names, folder, label, overwrite))

    def evaluate(
        self, images: str | os.PathLike[str] | None = None, labels: Any = None
    ) -> dict[str, Any]:
        """The model's scores, with the keys of `summary.json`.

        Args:
            images: A folder of new photos. Without it, the scores are on the run's own data.
            labels: Theirs, in any form that a project takes. Without them, subfolders are classes.
        """
        run = self._trained()
        if images is None and labels is not None:
            raise UserError("labels go with images, the folder that they are for")
        if images is None:
            return run.evaluate().to_json()
        with inputs.label_files(labels) as files:
            return evaluate_on(run, Path(images).expanduser(), files, Columns()).to_json()

    def suggest(
        self, count: int = 100, check: bool = False, recall: Mapping[str, float] | None = None
    ) -> "DataFrame":
        """What to label next, best first: `path`, an empty `label`, `guess` and `confidence`.

        Args:
            check: Gives checks instead, without a guess. They are drawn at random, and their
                labels judge the model and never train it. Those that still wait for a label come
                again, so label all of them, or from the top.
            recall: With `check`, it draws about as many as that promise of `predict` still needs,
                in place of `count`.
        """
        check_count(count)
        if recall and not check:
            raise UserError("a recall goes with checks; add --check")
        if recall:
            count = min(checks_for_recalls(self._trained(), recall), MAX_COUNT)
            if not count:
                raise UserError("there are enough checks for that recall already")
        collection = self.collection(draws_checks=True)
        if check:
            rows, predictor = self._waiting_checks(collection, count, not recall), None
        else:
            rows, predictor = collection.worth_labelling(count), collection.predictor
            if photos := collection.photos:
                self.store.note(photos, lambda x: drawing.note_suggestions(x, collection, rows))
        train, group_column = collection.dataset.train, collection.settings.data.group_column
        table = suggestion_table(train, rows, count, predictor, group_column)
        return _frame(table | {IS_CHECK: [YES] * len(rows)} if check else table)

    def audit(self) -> "DataFrame":
        """The labels, most doubtful first: `path`, `label`, `suggested` and `score`.

        With a score above 0.5, the other labels favour the suggested class.
        """
        return _frame(tables.audit_table(self.collection()))

    def labels(self) -> "DataFrame":
        """Every photo: `path`, `label`, `source`, a prediction's `confidence`, and `as_written`.

        The source is `given`, `reviewed`, `check`, `predicted`, `set_aside` or `disputed`.
        `as_written` repeats the label, so that your edits show when the table comes back.
        """
        collection = self.collection(labels_only=True)
        current = self.store.current(collection.photos) if collection.photos else None
        return _frame(tables.label_table(collection, current))

    def duplicates(self) -> "DataFrame":
        """The photos that have a near copy: `path`, and a `group` that copies share."""
        collection = self.collection()
        dataset = collection.dataset
        if dataset.encoder:  # also for a run that does not keep them together
            dataset = with_near_copies(dataset, cache_root(collection.settings.data.cache_dir))
        copies.warn_of_misleading_copies(dataset)
        return _frame(copies.duplicate_table(dataset))

    def similar(self, path: str | os.PathLike[str], count: int = 20) -> "DataFrame":
        """The project's photos that are most like one of them: `path`, and the cosine `score`."""
        return _frame(tables.similar_table(self.collection(), os.fspath(path), int(count)))

    def search(self, words: str, count: int = 20) -> "DataFrame":
        """The photos that best show what the words say: `path`, and the cosine `score`."""
        return _frame(tables.search_table(self.collection(), words, int(count)))

    def export(
        self,
        path: str | os.PathLike[str],
        overwrite: bool = False,
        unknown: bool = False,
        precision: float | None = None,
        recall: Mapping[str, float] | None = None,
        float_input: bool = False,
    ) -> None:
        """Writes the model, with its encoder, as an .onnx or a .jax file.

        Args:
            unknown: Whether it also gives `familiarity`, for which it holds features of the
                training photos.
            precision: As for `predict`. Adds the output `accepted`.
            recall: As for `predict`. Adds the output `flagged`, with a column for each class.
            float_input: Whether its pixels are float32, from 0 to 255 still, and not uint8.
        """
        output, run = check_output(Path(path), overwrite, export.SUFFIXES), self._trained()
        refusing = Unknown.of(run.folder) if unknown else None
        promise = Promise.of(run, precision, recall)
        export.write_export(run.predictor, output, refusing, promise, float_input)

    def collection(self, labels_only: bool = False, draws_checks: bool = False) -> Collection:
        """@private Reads the photos and the labels again.

        Args:
            labels_only: As for a `Reading`.
            draws_checks: Whether photos that have joined bring their checks now.
        """
        record = self._record()
        settings = memory.all_given(record, self.folder, self._given).settings()
        choice = subfolders.earlier_choice(settings, RunFolder(renewal.current(self.folder)))
        settings = settings.with_data(subfolders=choice)
        reading = Reading(settings, self.folder, self.store, record, labels_only)
        dataset, run = reading.dataset, self._trained() if record.has_model else None
        if run and dataset.encoder != record.encoder:
            raise UserError(
                f"{self.folder} was made with another encoder than {settings.encoder.name}"
            )
        if run and run.renamed and not any(run.renamed):  # Every class has been deleted.
            run = None
        if draws_checks and reading.photos:
            dataset = drawing.with_new_checks(
                self.store, reading.photos, dataset, settings.seed, record
            )
        unembedded = reading.store.unembedded if reading.store else ()
        return Collection(settings, dataset, run, reading.photos, self._graphs, unembedded)

    def own_labels(self) -> dict[str, str]:
        """@private As `count_table` takes them. A run whose photos are elsewhere has none."""
        try:
            return self.collection(labels_only=True).labels_by_content()
        except (UserError, OSError) as error:
            logger.warning(f"the counts do without the labels of the run's own photos: {error}")
            return {}

    def _waiting_checks(self, collection: Collection, count: int, tops_up: bool) -> list[int]:
        if collection.photos is None or not collection.settings.split.uses_all_labels:
            raise UserError(
                "checks need a folder of photos, with split.protocol=given; other data is judged "
                "by its test set, such as x_test and y_test in an .npz"
            )
        photos, rows = collection.photos, {name: row for row, name in enumerate(collection.names)}
        self.store.decide(photos, lambda draft: drawing.draw(draft, collection, count, tops_up))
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
        run = self._saved_run()
        with self.store.reading() as state:
            return run.named_as_in(state)

    def _saved_run(self) -> TrainedRun:
        """Opened again only once another model has taken its place."""
        stamp, opened = renewal.stamp(self.folder), self._opened
        if opened is None or opened[0] != stamp:
            given = self._given.values.items()
            overrides = {name: x for name, x in given if name in CHANGEABLE and x is not None}
            opened = self._opened = stamp, TrainedRun.open(self.folder, overrides)
        return opened[1]

    def _classified(self, run: TrainedRun, images: Any) -> Iterator[Chunk]:
        return inputs.classified(run.predictor, images, run.record.inputs.data)


def _frame(table: Table) -> "DataFrame":
    import pandas

    try:
        return pandas.DataFrame(table)
    except UnicodeEncodeError:  # Arrow's strings cannot hold a file name that is not UTF-8.
        with pandas.option_context("mode.string_storage", "python"):
            return pandas.DataFrame(table)
