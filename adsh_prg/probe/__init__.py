"""The model on frozen features. Arrays go in and come out: no config, files or devices.

A `Graph` links each example to its nearest neighbours. `fit_probe` spreads a few labels along those
links, and fits a linear head to the result. Here two labels classify two clusters:

>>> import numpy as np
>>> truth = np.arange(200) % 2
>>> features = np.random.default_rng(0).normal(8 * truth[:, None], 1, (200, 4)).astype(np.float32)
>>> graph = Graph.build(features, np.arange(200), seed=0)
>>> probe = fit_probe(graph, np.array([0, 1]), truth[:2], num_classes=2, spreading=Spreading())
>>> bool((probe.logits(features).argmax(1) == truth).all())
True
"""

from adsh_prg.probe.folds import Folds, cross_validate
from adsh_prg.probe.graph import Graph
from adsh_prg.probe.head import Head, fit_head
from adsh_prg.probe.model import Probe, fit_probe
from adsh_prg.probe.spreading import Spreading, spread_labels

__all__ = [
    "Folds",
    "Graph",
    "Head",
    "Probe",
    "Spreading",
    "cross_validate",
    "fit_head",
    "fit_probe",
    "spread_labels",
]
