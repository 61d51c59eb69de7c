"""The train state and the step, as pure functions. No devices, files or config."""

from adsh_prg.core.learner import Learner
from adsh_prg.core.state import Batch, Report, TrainState, View, Views

__all__ = ["Batch", "Learner", "Report", "TrainState", "View", "Views"]
