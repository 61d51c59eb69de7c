"""What a network takes from a run of `fit` in `init_from`, which read an encoder's features."""

from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from adsh_prg.data.dataset import Dataset
from adsh_prg.data.folders.image_store import Decoded
from adsh_prg.data.images.files import decode_chunks
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.splits.lineage import Lineage, content_mark, paths_among
from adsh_prg.errors import UserError
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.progress import logger
from adsh_prg.runs.saved import SavedRun


def known_by_pixels(inherited: Lineage, config: ConfigDict, dataset: Dataset) -> Lineage:
    """That run knows its labelled photos by their features, which this one never computes."""
    root = Path(SavedRun.open(config.init_from).record.inputs.data.source)
    paths = [root / name for name in sorted(paths_among(inherited.trained))]
    height, width, channels = dataset.train.inputs.shape[1:]
    frame = Frame(height, width, channels, config.data.fit, config.data.window)
    chunks = decode_chunks(paths, frame)
    marks = [content_mark(pixels) for chunk in chunks for pixels in Decoded.of(chunk).inputs]
    if len(marks) < max(1, len(paths)):
        logger.warning(
            f"init_from: not all that {config.init_from} learnt from can be read as photos in "
            f"{root}; if this run scores on any of that, its score is too high"
        )
    return inherited._replace(trained=sorted({*inherited.trained, *marks}))


def probabilities(config: ConfigDict, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """[rows, K], matched by class name. It reads the images in its own way, from its cache."""
    parent = TrainedRun.open(config.init_from)
    predictor, train = parent.predictor, dataset.train
    if train.names:
        root, names = Path(config.data.source), [train.names[row] for row in rows]
        chunks = [decoded.inputs for decoded in predictor.inputs_of_files(root, names)]
    else:
        chunks = list(predictor.inputs_of_array("data.source", train.inputs[rows]))
    theirs = np.concatenate(list(predictor.probabilities(np.concatenate(chunks))))
    numbers = parent.class_numbers()
    theirs_for_ours = np.array([numbers.get(name, -1) for name in dataset.class_names])
    same_name = np.arange(len(predictor.class_names))[:, None] == theirs_for_ours
    if not same_name.any():
        raise UserError(f"init_from {config.init_from} has none of this data's classes")
    return (theirs @ same_name).astype(np.float32)
