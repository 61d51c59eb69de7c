"""Image classifiers from a few skewed labels and a large unlabelled pool."""

__version__ = "0.1.0"
