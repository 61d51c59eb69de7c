"""A project's graph reads no label, so it is kept between rounds and between processes."""

from typing import Any

import numpy as np

from adsh_prg.data import derived
from adsh_prg.data.cache import cache_root
from adsh_prg.data.dataset import Dataset, digest
from adsh_prg.probe.graph import Graph
from adsh_prg.project.settings import Settings


class GraphCache:
    """Keeps the last graph in memory, and a large one in the cache too."""

    def __init__(self) -> None:
        self._last: tuple[Any, Graph] | None = None

    def graph(self, settings: Settings, dataset: Dataset, rows: np.ndarray) -> Graph:
        options: dict[str, Any] = {
            "neighbors": settings.graph.neighbors,
            "sample_size": settings.graph.sample_size_for(len(dataset.class_names)),
            "whitening": settings.graph.whitening,
        }
        features = dataset.content_digest, dataset.encoder, settings.dtype
        key, last = (features, digest([rows]), settings.seed, options), self._last
        if last and last[0] == key:
            return last[1]

        def build() -> Graph:
            return Graph.build(dataset.train.inputs, rows, settings.seed, **options)

        if len(rows) < derived.LEAST_EXAMPLES:
            graph = build()
        else:
            folder = cache_root(settings.data.cache_dir) / "graphs"
            arrays = derived.kept(folder, key, lambda: build().arrays)
            graph = Graph.of_arrays(dataset.train.inputs, arrays)
        self._last = key, graph
        return graph
