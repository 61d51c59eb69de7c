"""From a config with open fields to an experiment: reads the data, and times a few steps."""

from ml_collections import ConfigDict

from adsh_prg.config.loading import from_fields, settled, to_fields
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.sources.settings import DataSettings
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.errors import UserError
from adsh_prg.features.datasets import load_data, prepared
from adsh_prg.features.settings import InputSettings
from adsh_prg.methods.registry import Factory
from adsh_prg.schema import Values, typed
from adsh_prg.training.assembly import automatic, fit_parent, pace
from adsh_prg.training.assembly.automatic import Hardware
from adsh_prg.training.assembly.experiment import Experiment


def resolve(
    config: ConfigDict,
    earlier: Values | None = None,
    inherited: Lineage | None = None,
    dataset: Dataset | None = None,
    factory: Factory | None = None,
) -> Experiment:
    """Chooses every open field, and builds the experiment.

    Args:
        earlier: The fields of the same run, or else of the one in `config.init_from`.
        inherited: Which examples the run in `config.init_from` learnt from and held out.
        dataset: Used in place of `config.data.source`.
        factory: Used in place of `config.method`.
    """
    pretrains = config.pretrain.steps or config.pretrain.share
    if config.encoder.name and pretrains:  # before every image is embedded
        raise UserError(
            "pretraining needs images, and encoder.name replaces them by features; "
            "use --config=adapters, or set pretrain.steps=0"
        )
    earlier, inherited, hardware = earlier or {}, inherited or Lineage(), Hardware.here()
    fields, data = read_data(config, hardware, earlier, dataset)
    fields = automatic.by_data(fields, hardware, data, bool(inherited.held_out))
    if earlier.get("encoder.name") and not data.holds_vectors:
        inherited = fit_parent.known_by_pixels(inherited, from_fields(fields), data)

    def built(fields: Values) -> Experiment:
        resolved = from_fields(automatic.by_length(fields, data))
        return Experiment.build(resolved, data, inherited, factory)

    trial = {**fields, "steps": pace.TRIAL_STEPS}
    if fields["pretrain.steps"] != 0:
        trial["pretrain.steps"] = pace.TRIAL_STEPS
    if fields["steps"] is None:
        fields["steps"] = pace.steps_for(built(trial))
    if fields["pretrain.steps"] is None:
        fields["pretrain.steps"] = pace.pretraining_steps_for(built(trial))
    return built(fields)


def read_data(
    config: ConfigDict, hardware: Hardware, earlier: Values, given: Dataset | None = None
) -> tuple[Values, Dataset]:
    """The data as that hardware would train on it, with the fields that were chosen for that."""
    fields = automatic.by_hardware(settled(to_fields(config)), hardware, earlier)
    if fields["data.window"] is None:
        window = earlier.get("data.window", ())
        if not window and given is None:
            window = typed(DataSettings, fields, "data.").survey_window()
        fields["data.window"] = tuple(window)
    inputs, strangers = typed(InputSettings, fields), fields["split.strangers"]
    return fields, prepared(inputs, given, strangers) if given else load_data(inputs, strangers)
