"""Wrote format_1/ and what it holds in expected.json. It runs only against commit 2edb108:

PYTHONPATH=CHECKOUT:CHECKOUT/tests python write_format_1.py format_1
"""

import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import jax
import linear
import numpy as np
import tiny
from adsh_prg.prediction.export import write_export
from adsh_prg.run_folder import RunFolder
from adsh_prg.training.checkpoints import to_arrays
from adsh_prg.training.optimizer import Optimizer
from adsh_prg.training.recorder import Recorder
from adsh_prg.training.trained import TrainedRun
from PIL import Image
from sklearn.datasets import make_blobs

from adsh_prg import Classifier, cli, sweeps
from adsh_prg.config import load_config, to_fields
from adsh_prg.data.sources import load_dataset
from adsh_prg.defaults import default_config
from adsh_prg.errors import Stopped
from adsh_prg.training import run

ONCE = {**tiny.TINY, "checkpoint_every": 100}
FOLDER = {"steps": 20, "batch_size": 8, "threshold": 0.5, "checkpoint_every": 100, "report": False}
RUNS = {
    "finished": ("digits_mnar", ONCE),
    "stopped": ("digits_mnar", {**ONCE, "prior_correction": True, "fade": 0.9}),
    "own_method": ("digits_mnar", {**ONCE, "method": "examples.freematch:freematch"}),
    "photo_run": (
        "folder",
        {**FOLDER, "data.source": "photos", "model.pretrained": "", "model.depth": 2}
        | {"model.width": 1, "method_options.window": 3},
    ),
    "vector_run": ("folder", {**FOLDER, "data.source": "set.npz", "model.depth": 1}),
}
STOPPED_AT = 15


def write_data():
    """Later releases read the 16-bit files and eval/ differently."""
    digits = load_dataset("digits").train
    for label, name in enumerate(("zero", "one", "two")):
        for number, image in enumerate(digits.inputs[digits.labels == label][:9, ..., 0]):
            path = Path("photos", "train" if number < 7 else "eval", name, f"{number}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image.astype(np.uint16) * 150 if number % 2 else image).save(path)
    x, y = make_blobs(90, 4, centers=3, random_state=0)
    np.savez("set.npz", x_train=x * [1, 100, 1, 0.01], y_train=np.where(np.arange(90) < 30, y, -1))


def train_until(config, workdir, step):
    advance, steps = Recorder.advance, iter(range(1, 100))

    def counted(self):
        advance(self)
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGTERM)

    with mock.patch.object(Recorder, "advance", counted):
        try:
            run.train(config, workdir)
        except Stopped:
            return


def describe(name, base, fields):
    config = load_config(base, fields)
    train_until(config, name, None if name == "finished" else STOPPED_AT)
    opened = TrainedRun.open(name)
    probs = next(opened.model.probabilities(opened.data()[0].train.inputs[:4]))
    with tempfile.TemporaryDirectory() as scratch:
        summary = run.train(config, shutil.copytree(name, Path(scratch, name)))
    return {
        "config": base,
        "fields": fields,
        "evaluation": opened.evaluate(),
        "probabilities": probs.tolist(),
        "final_loss": summary["loss"],
    }


def losses():
    linear.remove_activations()
    jax.clear_caches()
    found = {}
    for method in tiny.METHODS:
        with tempfile.TemporaryDirectory() as scratch:
            tiny.train(scratch, {"method": method, "log_every": 1, "eval_every": 20})
            found[method] = [line["loss"] for line in RunFolder(scratch).metrics()]
    return {"fields": tiny.TINY, "by_method": found}


def fine_tuning_states():
    """A pretrained run is too large to keep, so these are the names in its optimiser's state."""
    params = {layer: {"kernel": np.ones((1, 1))} for layer in ("conv1", "layer4_0_conv1", "head")}
    found = {}
    for name in ("sgd", "adam"):
        fields = {**default_config().optimizer, "name": name}
        rule = Optimizer(9, **fields, body_rate=0.1, frozen_layers=("conv1",)).transformation()
        found[name] = list(to_arrays({"optimizer": rule.init(params)}))
    return found


def surface():
    commands = cli._parser()._subparsers._group_actions[0].choices
    flags = {
        name: [word for action in parser._actions for word in action.option_strings]
        for name, parser in commands.items()
    }
    return {"flags": flags, "fields": to_fields(default_config())}


def main():
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    jax.config.update("jax_traceback_in_locations_limit", 0)  # An export would hold paths.
    run.with_absolute_paths = lambda data: {}
    write_data()
    expected = {"runs": {name: describe(name, *given) for name, given in RUNS.items()}}
    plan = sweeps.plan(load_config("digits_mnar", ONCE), "fixmatch,simpro", "0", [])
    sweeps.run_sweep(plan, Path("sweep"), sweeps.Shard())
    write_export(TrainedRun.open("finished").model, Path("finished.jax"))
    data = np.load("set.npz")
    classifier = Classifier(steps=30, overrides={"model.depth": 1, "model.width": 1})
    classifier.fit(data["x_train"], data["y_train"]).save("classifier.model")
    expected["classifier"] = classifier.predict_proba(data["x_train"][:4]).tolist()
    expected |= {"fine_tuning": fine_tuning_states(), "surface": surface(), "losses": losses()}
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
