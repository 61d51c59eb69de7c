"""A training loop of your own: any Linen module, Optax optimiser and views, under `jax.jit`."""

import flax.linen as nn
import jax
import numpy as np
import optax
from sklearn.datasets import load_digits

from adsh_prg import core, methods


class Network(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        x = nn.gelu(nn.Dense(256)(x))
        return nn.Dense(10)(nn.Dropout(0.2, deterministic=not train)(x))


def noise(scale: float) -> core.View:
    return jax.vmap(lambda key, x: x + scale * jax.random.normal(key, x.shape))


inputs, truth = load_digits(return_X_y=True)
pool, test = np.split(inputs.astype(np.float32) / 16, [1200])
labeled, steps, rng = np.arange(30), 600, np.random.default_rng(0)

info = methods.Info(10, len(pool), tuple(np.bincount(truth[labeled])), 32, 128, steps)
method = methods.make("adsh_prg", info, threshold=0.95)
learner = core.Learner(Network(), method, optax.lion(1e-3), core.Views(noise(0.05), noise(0.4)))
state = learner.init(jax.random.key(0), pool[:1])
step, refresh = jax.jit(learner.step), jax.jit(learner.refresh)

for number in range(1, steps + 1):
    rows, drawn = rng.choice(labeled, 32), rng.choice(len(pool), 128)
    state, report = step(state, core.Batch(pool[rows], truth[rows], pool[drawn], drawn))
    if number % 100 == 0:
        state = refresh(state, pool, np.arange(len(pool)))
        accuracy = np.mean(learner.logits(state, test).argmax(1) == truth[len(pool) :])
        print(f"step {number}: loss {report.loss:.3f}, accuracy {accuracy:.1%}")
