"""A few images as the network sees them, for the report."""

import jax
import numpy as np

from adsh_prg.training.assembly.experiment import Experiment

_COUNT = 12


def sample_views(experiment: Experiment) -> dict[str, np.ndarray]:
    images = experiment.dataset.train.inputs[experiment.seen_rows(_COUNT, "samples")]
    if images.ndim == 2:
        return {}
    views = experiment.learner.views

    def drawn(images: jax.Array) -> dict[str, jax.Array]:
        weak, strong = jax.random.split(jax.random.key(0), (2, len(images)))
        made = {"weak": views.weak(weak, images), "strong": views.strong(strong, images)}
        return {name: view.clip(0, 255).astype(np.uint8) for name, view in made.items()}

    return {"clean": images, **jax.device_get(jax.jit(drawn)(images))}
