"""Wrote format_2/ and what it holds in expected.json. It runs only against commit 0685665:

PYTHONPATH=CHECKOUT:CHECKOUT/tests/support python write_format_2.py format_2
"""

import dataclasses
import json
import os
import sys
from pathlib import Path

import frozen
import numpy as np
import tiny
from adsh_prg.inference.collection import Collection
from adsh_prg.training.fit import fit

from adsh_prg import Classifier, cli
from adsh_prg.config import load_config
from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import to_fields
from adsh_prg.data.labels.corrections import Correction
from adsh_prg.defaults import default_config
from adsh_prg.inference.predict import Unknown, write_predictions
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.review.session import Session
from adsh_prg.training import run

FIT = {**frozen.QUICK, "encoder.name": "encoder", "data.source": "photos", "report": False}
LABELLED = {**FIT, "data.labels": "labels.csv"}
REFIT = {**tiny.TINY, "refit": True, "checkpoint_every": 100}
# A new class, a label that overrules labels.csv, one that is taken away, and a photo set aside.
REVIEWED = {
    "red00.png": Correction("red"),
    "red01.png": Correction("red"),
    "green07.png": Correction("green"),
    "blue03.png": Correction(""),
    "blue02.png": Correction("blue", set_aside=True),
}
AFTER_THE_LAST_FIT = {"red02.png": Correction("red")}


def review(workdir, corrections):
    collection = Collection.open(workdir)
    rows = {collection.names.index(path): change for path, change in corrections.items()}
    Session(collection, {}).label(rows)
    Path(workdir, ".review.lock").unlink(missing_ok=True)


def describe(name):
    opened = TrainedRun.open(name)
    write_predictions(opened.predictor, ["photos"], Path("p.csv"), Unknown.of(opened.folder, 0.95))
    rows = frozen.rows_of("p.csv")
    Path("p.csv").unlink()
    return {"evaluation": opened.evaluate(), "predictions": rows}


def surface():
    commands = cli.program._parser()._subparsers._group_actions[0].choices
    flags = {name: sorted(parser._option_string_actions) for name, parser in commands.items()}
    return {"flags": flags, "fields": to_fields(default_config())}


def main():
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    for name, field in FIELDS.items():  # Paths stay relative, so that the folder can be copied.
        FIELDS[name] = dataclasses.replace(field, settle=lambda value: value)
    frozen.write_photos(Path("photos"), count=8)
    frozen.weights.write_dinov2(Path("encoder"))
    labels = frozen.write_labels(Path("labels.csv"), blue=4, green=3)
    labels.write_text(labels.read_text() + "green07.png,blue\n")

    fit(load_config("frozen", FIT), Path("unlabelled"))
    review("unlabelled", {"red00.png": Correction("red"), "blue00.png": Correction("blue")})
    fit(load_config("frozen", LABELLED), Path("reviewed"))
    review("reviewed", REVIEWED)
    fit(load_config("frozen", LABELLED), Path("reviewed"))
    fit(load_config("frozen", {**LABELLED, "method": "prg"}), Path("prg"))
    expected = {"fit_runs": {name: describe(name) for name in ("reviewed", "prg")}}
    review("reviewed", AFTER_THE_LAST_FIT)

    run.train(load_config("digits_mnar", REFIT), "refit")
    opened = TrainedRun.open("refit")
    probabilities = next(opened.predictor.probabilities(opened.data()[0].test.inputs[:4]))
    expected["refit"] = {
        "fields": REFIT,
        "evaluation": opened.evaluate(),
        "probabilities": probabilities.tolist(),
    }

    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    vectors = np.float32(rng.normal(size=(3, 8))[truth] + 0.7 * rng.normal(size=(60, 8)))
    classifier = Classifier(config="frozen", steps=60)
    classifier.fit(vectors, np.where(np.arange(60) < 9, truth, -1)).save("classifier.model")
    expected["classifier"] = {
        "inputs": vectors[-6:].tolist(),
        "probabilities": classifier.predict_proba(vectors[-6:]).tolist(),
    }
    for marker in Path().rglob("commit_success.txt"):  # Orbax writes the absolute path into it.
        marker.write_text(marker.read_text().replace(f"{Path.cwd()}/", ""))
    Path("expected.json").write_text(json.dumps(expected | {"surface": surface()}) + "\n")


if __name__ == "__main__":
    main()
