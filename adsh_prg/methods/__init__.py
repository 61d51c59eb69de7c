"""Pure array maths: which pseudo-label a pool image gets, and how much it counts."""

from adsh_prg.methods.interface import ByView, Info, Method, PoolScores, Targets, hard_targets
from adsh_prg.methods.prior import with_prior_correction
from adsh_prg.methods.registry import BUNDLED, make

__all__ = [
    "BUNDLED",
    "ByView",
    "Info",
    "Method",
    "PoolScores",
    "Targets",
    "hard_targets",
    "make",
    "with_prior_correction",
]
