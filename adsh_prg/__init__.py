"""Image classifiers from a few skewed labels and a large unlabelled pool."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adsh_prg.classifier import Classifier

__all__ = ["Classifier"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Keeps JAX and scikit-learn out of `import adsh_prg`."""
    if name != "Classifier":
        raise AttributeError(f"module 'adsh_prg' has no attribute {name!r}")
    from adsh_prg.classifier import Classifier

    return Classifier
