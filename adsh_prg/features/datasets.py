"""Loads a run's data. With an encoder, images give way to their features."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from adsh_prg.data.cache import cache_root
from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.data.folders.survey import FindDecisions
from adsh_prg.data.sources import has_photos, load_dataset
from adsh_prg.data.splits.strangers import with_strangers
from adsh_prg.features.copies import with_near_copies
from adsh_prg.features.encoders import Encoders
from adsh_prg.features.known import KnownPhotos, Origin, ProjectStore
from adsh_prg.features.settings import InputSettings, encoder_names


def find_encoders(settings: InputSettings) -> Encoders:
    names, data = encoder_names(settings.encoder.name), settings.data
    return Encoders.find(names, data.frame, settings.dtype, cache_root(data.cache_dir))


def load_data(
    settings: InputSettings,
    strangers: Sequence[str] = (),
    *,
    needs_labels: bool = True,
    learns_names: bool = False,
    find_decisions: FindDecisions | None = None,
    known: KnownPhotos | None = None,
    **options: Any,
) -> Dataset:
    """Reads `data.source`.

    Args:
        strangers: The classes whose images are only in the pool.
        needs_labels: Whether data with fewer than two classes is refused.
        learns_names: Whether the model can learn a class from its name alone.
        find_decisions: Has the last word on a folder's labels.
        known: Photos that need no embedding.
        options: Further arguments of `load_dataset`. A `store` is used in place of the encoders.
    """
    arguments = {**vars(settings.data), "needs_labels": needs_labels, **options}
    arguments["find_decisions"] = find_decisions
    if not (settings.encoder.name and has_photos(settings.data.source)):
        return prepared(settings, load_dataset(**arguments), strangers)
    store = arguments.pop("store", None) or _store_for(settings, known)
    origin = store.origin if isinstance(store, ProjectStore) else Origin.of(store)
    arguments.update(zip(("height", "width", "channels"), origin.frame.shape, strict=True))
    names_count = learns_names and settings.encoder.class_names and origin.reads_text
    dataset = load_dataset(**arguments, store=store, names_count=names_count)
    return with_strangers(_marked(settings, dataset, origin), strangers)


def _store_for(settings: InputSettings, known: KnownPhotos | None) -> Encoders | ProjectStore:
    encoders = find_encoders(settings)
    return ProjectStore.of(known, encoders) if known else encoders


def prepared(settings: InputSettings, dataset: Dataset, strangers: Sequence[str] = ()) -> Dataset:
    """As `load_data`, for arrays that are read already."""
    if dataset.holds_vectors or not settings.encoder.name:
        return with_strangers(dataset, strangers)
    encoders = find_encoders(settings)

    def features(part: Examples) -> Examples:
        return dataclasses.replace(part, inputs=encoders.of_arrays(part.inputs))

    train, test = features(dataset.train), features(dataset.test) if dataset.test else None
    embedded = dataclasses.replace(dataset, train=train, test=test)
    return with_strangers(_marked(settings, embedded, Origin.of(encoders)), strangers)


def _marked(settings: InputSettings, dataset: Dataset, origin: Origin) -> Dataset:
    dataset = dataclasses.replace(dataset, encoder=origin.identity, encoder_name=origin.pinned_name)
    if not settings.encoder.near_copies:
        return dataset
    return with_near_copies(dataset, cache_root(settings.data.cache_dir))
