"""Finds a project's photos and labels after they have moved together with its run folder."""

import os
from pathlib import Path
from typing import Any

from adsh_prg.features.settings import encoder_names
from adsh_prg.runs.record import Record


def relocated(record: Record, folder: Path) -> Record:
    """The record of a run that is in `folder` by now, with its encoder's revision pinned.

    A path moves along if it now lies beside `folder` as it lay beside the run then.
    """
    if "@" in record.encoder_name:  # so that an upload to the Hub never strands a model
        record = record.with_fields({"encoder.name": record.encoder_name})
    then, now = record.folder, os.path.abspath(folder)
    if then in ("", now):
        return record
    is_copy = Path(then, "config.json").exists()

    def followed(path: str) -> str:
        if not os.path.isabs(path):  # a name, such as that of an encoder on the Hub
            return path
        # If the run has moved and this path has not, a namesake beside the run is another thing.
        if os.path.exists(path) and not is_copy:
            return path
        try:
            beside = os.path.normpath(os.path.join(now, os.path.relpath(path, then)))
        except ValueError:  # Windows has no relative path to another drive.
            return path
        return beside if os.path.exists(beside) else path

    inputs = record.inputs
    moved: dict[str, Any] = {
        "data.source": followed(inputs.data.source),
        "data.further": tuple(map(followed, inputs.data.further)),
        "data.labels": tuple(map(followed, inputs.data.labels)),
        "data.corrections": followed(inputs.data.corrections),
        "split.labeled": followed(record.split_settings.labeled),
        "data.cache_dir": followed(inputs.data.cache_dir),
        "encoder.name": ",".join(map(followed, encoder_names(inputs.encoder.name))),
    }
    return record.with_fields(moved)
