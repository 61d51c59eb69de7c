"""The states and steps of both stages, as pure functions. No devices, files or config."""

from adsh_prg.core.learner import Learner
from adsh_prg.core.pretrainer import Pretrainer, PretrainReport, PretrainState
from adsh_prg.core.state import Batch, Report, TrainState, View, Views

__all__ = [
    "Batch",
    "Learner",
    "PretrainReport",
    "PretrainState",
    "Pretrainer",
    "Report",
    "TrainState",
    "View",
    "Views",
]
