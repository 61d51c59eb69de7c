"""Pure array maths: which pseudo-label a pool image gets, and how much it counts."""

from adsh_prg.methods.interface import Info, Method, PoolScores, Targets, hard_targets

__all__ = ["Info", "Method", "PoolScores", "Targets", "hard_targets"]
