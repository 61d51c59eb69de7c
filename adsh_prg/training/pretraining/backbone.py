"""What pretraining leaves: the weights, and which images they find alike. It rests on no label."""

from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import numpy as np

from adsh_prg.core import PretrainState, frozen
from adsh_prg.core.network import HEADS, PROJECTOR
from adsh_prg.core.state import Variables
from adsh_prg.data.randomness import stream
from adsh_prg.models.projector import Projector
from adsh_prg.parallel import cluster
from adsh_prg.probe.neighbors import Neighbors, nearest_others
from adsh_prg.progress import logger
from adsh_prg.runs.checkpoints import Arrays, to_arrays, within
from adsh_prg.training.assembly.features import features_of
from adsh_prg.training.assembly.pretraining import Pretraining
from adsh_prg.training.calibration import calibrator

NEIGHBORS = 15
_MOST_LINKED = 50_000  # The search for neighbours is quadratic in it.
_CALIBRATION_SIZE, _PROJECTED_AT_ONCE = 1024, 16_384


class Backbone(NamedTuple):
    """Images are counted by their position in `Pretraining.rows`."""

    weights: Arrays  # by path: the variables that trained, without any head
    projections: np.ndarray  # [images, 128] float16, of unit length
    sample: np.ndarray  # [M] the images among which neighbours are sought
    neighbors: Neighbors  # [M, NEIGHBORS] of each of those, among them

    @classmethod
    def of_state(
        cls, pretraining: Pretraining, state: PretrainState, check_stop: Callable[[], None]
    ) -> Self:
        experiment, count = pretraining.experiment, len(pretraining.rows)
        logger.info(f"Finding the neighbours of {count:,} images.")
        order = stream(experiment.config.pretrain.seed, "neighbours").permutation(count)
        calibration_rows = pretraining.rows[order[:_CALIBRATION_SIZE]]
        batch_size = experiment.config.pretrain.batch_size
        live = calibrator(experiment, calibration_rows, batch_size)(state.live)
        variables = frozen.completed(live, state.frozen)

        # The projector normalises over what it is given, so each part is a large random sample.
        projections = np.zeros((count, Projector.outputs), np.float16)
        for part in np.array_split(order, -(-count // _PROJECTED_AT_ONCE)):
            features = features_of(experiment, variables, pretraining.rows[part], check_stop)
            projections[part] = _projected(variables, features)
        sample = np.sort(order[:_MOST_LINKED])
        params = {name: tree for name, tree in live["params"].items() if name not in HEADS}
        weights = to_arrays({**live, "params": params})
        neighbors = nearest_others(projections[sample].astype(np.float32), NEIGHBORS)
        # Hosts may round differently, and must all go on with the same.
        own = cls(weights, projections, sample, neighbors)
        return cls.of_arrays(cluster.share_arrays(own.arrays()))

    def arrays(self) -> Arrays:
        return to_arrays(self)

    @classmethod
    def of_arrays(cls, arrays: Arrays) -> Self:
        neighbors = Neighbors(**within(arrays, "neighbors"))
        return cls(within(arrays, "weights"), arrays["projections"], arrays["sample"], neighbors)


def _projected(variables: Variables, features: np.ndarray) -> np.ndarray:
    params = jax.device_get(variables["params"][PROJECTOR])
    return np.asarray(jax.jit(Projector().apply)({"params": params}, features))
