"""Features for use elsewhere."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from adsh_prg.data.folders.listing import list_sources
from adsh_prg.data.folders.problems import listed
from adsh_prg.data.images.files import window_for_files
from adsh_prg.errors import UserError
from adsh_prg.features.datasets import find_encoders
from adsh_prg.features.settings import InputSettings
from adsh_prg.files import replacing
from adsh_prg.parallel import cluster
from adsh_prg.progress import logger


def write_features(
    settings: InputSettings, sources: Sequence[str], output: Path
) -> tuple[int, ...]:
    """An unreadable image gets no row. Returns the features' shape."""
    root, names = list_sources(sources)
    if window := settings.data.window or window_for_files(root, names):
        logger.info("Deep images run from {:g} to {:g} (data.window).".format(*window))
    data = dataclasses.replace(settings.data, window=window)
    store = find_encoders(dataclasses.replace(settings, data=data))
    found = store.load(root, names, store.frame)
    for reasons, outcome in [(found.failures, "get no row"), (found.notes, "may be misread")]:
        if details := [f"{root / names[at]}: {reason}" for at, reason in reasons.items()]:
            logger.warning(listed(f"{len(details):,} image(s) {outcome}", details))
    if len(found.failures) == len(names):
        raise UserError("none of the images could be read")
    is_read = found.rows >= 0
    features = found.inputs if is_read.all() else found.inputs[is_read]
    if cluster.is_primary():
        with replacing(output) as file:
            np.savez(file, paths=np.array(names)[is_read], features=features)
    return features.shape
