"""Coloured photos and a tiny encoder, on which `fit` takes a moment."""

import contextlib
import csv

import numpy as np
import weights
from PIL import Image

from adsh_prg import Project
from adsh_prg.features.texts import TextStore
from adsh_prg.project.fitting import TooFewLabels
from adsh_prg.project.settings import Given
from adsh_prg.review.server import make_app
from adsh_prg.review.session import Session
from adsh_prg.runs.results.text import describe_scores
from adsh_prg.runs.summary import Summary

COLOURS = {"blue": (40, 40, 200), "green": (40, 200, 40), "red": (200, 40, 40)}
QUICK = {"data.height": 28, "folds": 2, "graph.neighbors": 5}

FROM_FILE = {"blue00.png": "blue", "blue01.png": "blue", "red00.png": "red", "red01.png": "red"}


def write_photos(root, colours=COLOURS, count=20):
    root.mkdir(parents=True, exist_ok=True)
    for name, colour in colours.items():
        rng = np.random.default_rng([*colour, count])
        for number in range(count):
            pixels = rng.normal(rng.normal(colour, 12), 8, (28, 28, 3)).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(root / f"{name}{number:02}.png")
    return root


def write_project(home):
    write_photos(home / "photos")
    weights.write_dinov2(home / "encoder")
    return home


def write_project_with_text(home, monkeypatch):
    """With a tiny SigLIP too, whose texts are replaced by the look of their colours."""

    def of_texts(store, texts):
        colours = [
            next((x for name, x in COLOURS.items() if name in text), (99,) * 3) for text in texts
        ]
        vectors = store.encoder(np.uint8(colours)[:, None, None] + np.zeros((32, 32, 3), np.uint8))
        return 30 * vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    monkeypatch.setattr(TextStore, "of_texts", of_texts)
    weights.write_siglip(home / "siglip")
    return write_project(home)


def write_labels(file, **counts):
    rows = [f"{name}{n:02}.png,{name}" for name, count in counts.items() for n in range(count)]
    file.write_text("\n".join(["path,label", *rows, ""]))
    return file


def fields(home):
    return {**QUICK, "encoder.name": home / "encoder", "data.source": home / "photos"}


def fit(home, labels=(), workdir="run", overrides=None):
    """As the command does it, with just these label files. None if there is no model yet."""
    given = {**fields(home), "data.labels": labels, **(overrides or {})}
    with contextlib.suppress(TooFewLabels):
        return Project.without_reading(home / workdir, Given.read(given)).fit()


def given(run):
    """The labels that train, by path."""
    rows = Project(run).labels().query("source in ['given', 'reviewed']")
    return dict(zip(rows.path, rows.label, strict=True))


def said_of(summary):
    """What the command prints of the content of a summary.json."""
    return describe_scores(Summary._from_json(summary))


def page_of(run):
    """A client of the review server, whose routes are below /secret/."""
    return make_app(Session(Project(run)), "secret").test_client()


def flags(home):
    return [f"--config.{name}={x}" for name, x in fields(home).items() if name != "data.source"]


def rows_of(file):
    with open(file, encoding="utf-8-sig", newline="") as opened:
        return list(csv.DictReader(opened))


def colour_of(path):
    return path.rpartition("/")[2][:-6]
