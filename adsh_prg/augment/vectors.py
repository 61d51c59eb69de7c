"""Views of standardised feature vectors, with one random key per example."""

import dataclasses

import chex
import jax
import jax.numpy as jnp


@dataclasses.dataclass(frozen=True)
class VectorViews:
    noise: float = 0.4  # in standard deviations of each feature
    dropout: float = 0.2  # the share of features that the strong view sets to their mean

    def weak(self, keys: jax.Array, vectors: jax.Array) -> jax.Array:
        """A quarter of the noise."""
        return _perturb(keys, vectors, self.noise / 4, 0.0)

    def strong(self, keys: jax.Array, vectors: jax.Array) -> jax.Array:
        """Noise, then feature dropout."""
        return _perturb(keys, vectors, self.noise, self.dropout)


def _perturb(keys: jax.Array, vectors: jax.Array, noise: float, dropout: float) -> jax.Array:
    chex.assert_shape(vectors, (len(keys), None))
    chex.assert_type(vectors, float)
    if not (noise or dropout):
        return vectors

    def perturb(key: jax.Array, vector: jax.Array) -> jax.Array:
        noise_key, dropout_key = jax.random.split(key)
        noisy = vector + noise * jax.random.normal(noise_key, vector.shape, vector.dtype)
        return jnp.where(jax.random.bernoulli(dropout_key, dropout, vector.shape), 0, noisy)

    return jax.vmap(perturb)(keys, vectors)
