"""A few images as the network sees them, for the report."""

import functools

import jax
import numpy as np

from adsh_prg.augment.views import Views
from adsh_prg.training.experiment import Experiment

_COUNT = 12


def sample_views(experiment: Experiment) -> dict[str, np.ndarray]:
    images = experiment.dataset.train.inputs[experiment.seen_rows(_COUNT, "samples")]
    if images.ndim == 2:
        return {}
    return jax.device_get(_views(experiment.learner.views, images))


@functools.partial(jax.jit, static_argnums=0)
def _views(views: Views, images: jax.Array) -> dict[str, jax.Array]:
    weak, strong = jax.random.split(jax.random.key(0), (2, len(images)))
    return {
        "clean": images,
        "weak": views.weak(weak, images),
        "strong": views.strong(strong, images),
    }
