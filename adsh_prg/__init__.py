"""Image classifiers from a few skewed labels and a large unlabelled pool."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adsh_prg.classifier import Classifier
    from adsh_prg.project.project import Project

__all__ = ["Classifier", "Project"]
__version__ = "0.1.0"

_MODULES = {"Classifier": "adsh_prg.classifier", "Project": "adsh_prg.project.project"}


def __getattr__(name: str) -> Any:
    """Keeps JAX and scikit-learn out of `import adsh_prg`."""
    if name not in _MODULES:
        raise AttributeError(f"module 'adsh_prg' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
