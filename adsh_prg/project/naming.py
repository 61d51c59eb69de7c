"""Class names need an encoder that reads text, which costs a download and another embedding."""

import math

import joblib

from adsh_prg.data.folders.listing import list_folders
from adsh_prg.features.datasets import find_encoders
from adsh_prg.features.settings import encoder_names
from adsh_prg.models.weights import hub
from adsh_prg.progress import logger
from adsh_prg.project.settings import DEFAULT_ENCODER, ENCODERS_FOR_NAMES, Given, Settings
from adsh_prg.runs.record import Record

# For each of `ENCODERS_FOR_NAMES`. The seconds are those of one core of a 2.6 GHz Xeon.
_GIGABYTES, _SECONDS_PER_PHOTO = (1.5, 0.1), (0.47, 0.18)


def with_encoder_for_names(given: Given, now: Given, earlier: Record | None) -> Given:
    """A run with the default encoder switches when it gets its first class names."""
    gets_names = earlier and now.values.get("data.classes") and not earlier.inputs.data.classes
    encoder = given.settings().encoder
    may_switch = encoder.name == DEFAULT_ENCODER and "encoder.name" not in now.values
    if not (gets_names and may_switch and encoder.class_names):
        return given
    logger.info(
        "To read the class names, this run switches its encoder. Its labels and checks stay, and "
        f"its learning curve starts anew. --encoder={DEFAULT_ENCODER} would keep the old one."
    )
    return Given({**given.values, "encoder.name": ENCODERS_FOR_NAMES})


def announce_cost(settings: Settings) -> None:
    """Of what is not in a cache yet."""
    names, data = encoder_names(settings.encoder.name), settings.data
    sizes = zip(names, _GIGABYTES, strict=True)
    if gigabytes := sum(size for name, size in sizes if not hub.is_at_hand(name)):
        logger.info(f"Class names use {' with '.join(names)}: a download of {gigabytes:.1f} GB.")
    listing = list_folders(data.photo_folder, data.further, data.exclude)
    counts = find_encoders(settings).count_missing(listing.root, listing.names)
    seconds = sum(count * each for count, each in zip(counts, _SECONDS_PER_PHOTO, strict=True))
    if seconds:
        minutes = math.ceil(seconds / joblib.cpu_count() / 60)
        logger.info(
            f"Embedding {max(counts):,} photos for the class names takes about {minutes:,} "
            "minute(s) on this CPU's cores."
        )
