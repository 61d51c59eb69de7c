"""A project decides with its first model whether subfolders are classes, and keeps to that."""

from adsh_prg.data.dataset import Dataset
from adsh_prg.data.splits.lineage import paths_among
from adsh_prg.progress import logger
from adsh_prg.project.settings import Settings
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.record import Record


def earlier_choice(settings: Settings, last_run: RunFolder) -> str:
    """Where nothing is decided yet, a model that learnt from loose photos alone settles it."""
    lineage = last_run.read("lineage") if settings.data.subfolders == "auto" else None
    learnt = paths_among(lineage["own"]["trained"]) if lineage else set()
    if learnt and not any("/" in path for path in learnt):
        return "ignored"
    return settings.data.subfolders


def decided(settings: Settings, dataset: Dataset) -> Settings:
    if settings.data.subfolders != "auto" or not dataset.train.names:
        return settings
    return settings.with_data(subfolders="classes" if dataset.has_class_folders else "ignored")


def warn_of_new_classes(dataset: Dataset, earlier: Record) -> None:
    if not (dataset.has_class_folders and earlier.has_model):
        return
    folders = {part for path in dataset.train.names or () for part in path.split("/")[:-1]}
    if new := sorted(folders.intersection(dataset.class_names) - set(earlier.class_names)):
        logger.warning(
            f"the subfolder(s) {', '.join(new)} are new classes, since this run's subfolders are "
            "classes. Photos without labels belong in unlabeled/, or in a further folder"
        )
