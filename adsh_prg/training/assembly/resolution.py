"""A network run's choices, which also depend on earlier runs and on the speed of a step."""

from ml_collections import ConfigDict

from adsh_prg.config.automatic import pretrains
from adsh_prg.config.choices import Choices
from adsh_prg.config.loading import to_fields
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.folders.survey import Overrule
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.errors import UserError
from adsh_prg.methods.registry import Factory
from adsh_prg.runs.record import Record
from adsh_prg.training.assembly import fit_parent, pace
from adsh_prg.training.assembly.experiment import Experiment


class Resolution(Choices):
    """
    Args:
        earlier: The record of this same run, if it has started before.
        parent: The record of the run in `config.init_from`.
        inherited: Which examples that run learnt from and held out.
        dataset: Used in place of `config.data.source`.
        factory: Used in place of `config.method`.
    """

    def __init__(
        self,
        config: ConfigDict,
        earlier: Record | None = None,
        parent: Record | None = None,
        inherited: Lineage | None = None,
        dataset: Dataset | None = None,
        factory: Factory | None = None,
        needs_labels: bool = True,
        overrule: Overrule | None = None,
    ) -> None:
        config, kept = (earlier.as_started(config), earlier.choices) if earlier else (config, {})
        previous = earlier or parent
        continued = to_fields(previous.config) if previous else {}
        super().__init__(config, dataset, needs_labels, overrule, kept, continued)
        self._inherited, self._factory = inherited or Lineage(), factory
        self._parent_had_encoder = bool(parent and not earlier and parent.facts.get("encoder"))

    def experiment(self) -> Experiment:
        if self["encoder.name"] and pretrains(self):  # before every image is embedded
            raise UserError(
                "pretraining needs images, and encoder.name replaces them by features; "
                "use --config=adapters, or set pretrain.steps=0"
            )
        return self._built(self.resolved())

    @property
    def needs_holdout(self) -> bool:
        return bool(self._inherited.held_out) or super().needs_holdout

    def measure_steps(self) -> int:
        return pace.steps_for(self._trial())

    def measure_pretraining_steps(self) -> int:
        return pace.pretraining_steps_for(self._trial())

    def _trial(self) -> Experiment:
        """With a stand-in for each length that is still to be measured."""
        trial = self.supposing("steps", pace.TRIAL_STEPS)
        if pretrains(self):
            trial = trial.supposing("pretrain.steps", pace.TRIAL_STEPS)
        return self._built(trial.resolved())

    def _built(self, config: ConfigDict) -> Experiment:
        inherited = self._inherited
        if self._parent_had_encoder and not self.dataset.holds_vectors:
            inherited = fit_parent.known_by_pixels(inherited, config, self.dataset)
        return Experiment.build(config, self.dataset, inherited, self._factory)
