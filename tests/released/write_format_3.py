"""Wrote format_3/ and what it holds in expected.json. It runs only against commit 1391f1c:

PYTHONPATH=CHECKOUT:CHECKOUT/tests/support python write_format_3.py /example

The projects record that folder, as a user's would, and so the tests open them as moved ones.
"""

import dataclasses
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import frozen
import numpy as np
import tiny

from adsh_prg import Classifier, Project
from adsh_prg.config import load_config
from adsh_prg.config.fields import FIELDS
from adsh_prg.errors import Stopped
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.project.labels import decisions
from adsh_prg.training import run
from adsh_prg.training.monitoring.stopwatch import Stopwatch

QUICK = {**frozen.QUICK, "report": False}
ON_PHOTOS = {"data.source": "photos", "data.labels": "labels.csv", "data.height": 28}
ON_PHOTOS |= {"steps": 20, "batch_size": 4, "report": False, "checkpoint_every": 100}
NETWORKS = {
    "stopped": ("digits_mnar", {**tiny.TINY, "checkpoint_every": 100}),
    "adapters": (
        "adapters",
        {**ON_PHOTOS, "model.pretrained": "encoder", "finetune.input_size": 28}
        | {"split.holdout": 0, "optimizer.learning_rate": 0.01},
    ),
    "on_a_graph": ("frozen", {**ON_PHOTOS, **QUICK, "encoder.name": "encoder", "method": "prg"}),
}
STOPPED_AT = 15


def truth(paths):
    return {path: frozen.colour_of(path) for path in paths}


def write_project():
    """Three rounds with a label file, checks, a renamed class and a photo that is set aside."""
    project = Project("project", "photos", "labels.csv", encoder="encoder", overrides=QUICK)
    project.fit()
    project.label(truth(project.suggest(54, check=True)["path"][:52]))
    project.label(truth(project.suggest(3)["path"]))
    project.fit()
    photos = project.collection().photos
    aside = {photos.find("blue01.png"): decisions.Change(set_aside=True)}
    project.store.decide(photos, lambda draft: decisions.label_photos(draft, aside))
    project.fit()
    project.store.decide(photos, lambda draft: decisions.rename_class(draft, "red", "crimson"))
    project.label({project.suggest(1)["path"][0]: "crimson"})


def describe_project(name):
    project = Project(name)
    return {
        "labels": json.loads(project.labels().to_json(orient="records")),
        "predictions": json.loads(project.predict("photos", True).to_json(orient="records")),
        "evaluation": TrainedRun.open(name).evaluate(),
    }


def train_until(config, workdir, step):
    count_step, steps = Stopwatch.count_step, iter(range(1, 100))

    def counted(self):
        count_step(self)
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGTERM)

    with mock.patch.object(Stopwatch, "count_step", counted):
        try:
            run.train(config, workdir)
        except Stopped:
            return


def describe_network(name, base, fields):
    config = load_config(base, fields)
    train_until(config, name, None if name == "adapters" else STOPPED_AT)
    opened = TrainedRun.open(name)
    probabilities = next(opened.predictor.probabilities(opened.data()[0].train.inputs[:4]))
    with tempfile.TemporaryDirectory() as scratch:
        summary = run.train(config, shutil.copytree(name, Path(scratch, name)))
    return {
        "config": base,
        "fields": fields,
        "evaluation": opened.evaluate(),
        "probabilities": probabilities.tolist(),
        "final_loss": summary["loss"],
    }


def describe_classifier():
    rng, classes = np.random.default_rng(0), np.arange(60) % 3
    vectors = np.float32(rng.normal(size=(3, 8))[classes] + 0.7 * rng.normal(size=(60, 8)))
    classifier = Classifier(config="frozen", overrides={"graph.neighbors": 5})
    classifier.fit(vectors, np.where(np.arange(60) < 9, classes, -1)).save("classifier.model")
    probabilities = classifier.predict_proba(vectors[-6:])
    return {"inputs": vectors[-6:].tolist(), "probabilities": probabilities.tolist()}


def main():
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    frozen.write_photos(Path("photos"), count=24)
    frozen.weights.write_dinov2(Path("encoder"))
    frozen.weights.write_siglip(Path("siglip"))
    frozen.write_labels(Path("labels.csv"), blue=3, green=3, red=2)

    write_project()
    names = {"classes": list(frozen.COLOURS), "encoder": "siglip"}
    Project("names", "photos", **names, overrides={"report": False}).fit()
    trained = {**QUICK, **frozen.SHORT_TRAINING, "method": "prg"}
    Project("trained", "photos", "labels.csv", encoder="encoder", overrides=trained).fit()
    expected = {"projects": {x: describe_project(x) for x in ("project", "names", "trained")}}

    for name, field in FIELDS.items():  # A network run cannot follow its data when both move.
        FIELDS[name] = dataclasses.replace(field, settle=lambda value: value)
    expected["networks"] = {name: describe_network(name, *x) for name, x in NETWORKS.items()}
    expected["classifier"] = describe_classifier()
    for marker in Path().rglob("commit_success.txt"):  # Orbax writes the absolute path into it.
        marker.write_text(marker.read_text().replace(f"{Path.cwd()}/", ""))
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
