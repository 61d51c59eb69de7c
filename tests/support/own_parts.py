"""A network and views as a user would write them."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from adsh_prg import core


class Plain(nn.Module):
    """Dropout, no BatchNorm, and no layer called "head"."""

    num_classes: int
    with_features: bool = False

    @nn.compact
    def __call__(self, x, train):
        x = nn.Dense(16, bias_init=nn.initializers.constant(0.25))(x.reshape(len(x), -1))
        x = nn.Dropout(0.3, deterministic=not train)(nn.relu(x))
        logits = nn.Dense(self.num_classes, name="last")(x)
        return (logits, x) if self.with_features else logits


class Normed(nn.Module):
    num_classes: int
    axis_name: str | None = None

    @nn.compact
    def __call__(self, x, train):
        norm = nn.BatchNorm(not train, momentum=0.5, axis_name=self.axis_name)
        return nn.Dense(self.num_classes)(norm(x.reshape(len(x), -1)))


def plain(num_classes):
    return Plain(num_classes)


def with_features(num_classes):
    return Plain(num_classes, with_features=True)


def normed(num_classes, axis_name=None):
    return Normed(num_classes, axis_name)


def too_few_classes(num_classes):
    return Plain(2)


def views():
    def noisy(key, x):
        return x + 20 * jax.random.normal(key, x.shape)

    return core.Views(lambda keys, x: x.astype(jnp.float32), jax.vmap(noisy))


def views_of_two_sizes():
    return (lambda keys, x: x), (lambda keys, x: x[:, 1:])
