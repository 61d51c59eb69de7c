import json
import re
import shlex

import jax
import numpy as np
import pytest
import tiny
import weights

from adsh_prg.cli.flags import split_overrides
from adsh_prg.config.checks import check_config
from adsh_prg.config.loading import bundled_configs, load_config, updated
from adsh_prg.core import Batch
from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.runs.formats import upgraded
from adsh_prg.runs.record import Record
from adsh_prg.training import resuming
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.resolution import resolve
from adsh_prg.training.scoring import Scorer

# Classes, images in the smallest class, and the image's shape.
STAND_INS = {
    "cifar100": (100, 500, (32, 32, 3)),
    "mini": (100, 500, (84, 84, 3)),
    "stl10": (10, 500, (32, 32, 3)),
    "svhn": (10, 4659, (32, 32, 3)),
    "digits": (10, 120, (8, 8, 1)),
    "fashion": (10, 6000, (28, 28, 1)),
    "frozen": (10, 10, (16,)),
}


@pytest.fixture
def without_the_hub(tmp_path):
    """The overrides that a config of this name needs."""
    tiny_weights = {"model.pretrained": str(weights.write_dinov2(tmp_path / "dino"))}
    return lambda name: tiny_weights if "adapters" in name else {}


def build(name, overrides=None, steps=1000):
    classes, count, shape = STAND_INS.get(name.partition("_")[0], (10, 5000, (32, 32, 3)))
    labels = np.arange(classes * count, dtype=np.int32) % classes
    zero = np.uint8(0) if len(shape) > 1 else np.float32(0)
    examples = Examples(np.broadcast_to(zero, (len(labels), *shape)), labels)
    dataset = Dataset(examples, examples, tuple(map(str, range(classes))), "")
    config = load_config(name, overrides)
    check_config(config)
    return resolve(updated(config, {"steps": steps or config.steps}), dataset=dataset)


@pytest.mark.parametrize("name", bundled_configs())
def test_every_config_builds_and_its_step_traces(name, without_the_hub):
    experiment = build(name, without_the_hub(name))
    inputs, info = experiment.dataset.train.inputs, experiment.info
    state = start.shapes(experiment)
    labeled, pool = (np.zeros(n, np.int32) for n in (info.batch_size, info.pool_batch_size))
    batch = Batch(inputs[labeled], labeled, inputs[pool], pool)
    after, _ = jax.eval_shape(experiment.learner.step, state, batch)
    assert jax.tree.map(np.shape, after) == jax.tree.map(np.shape, state)


def test_every_command_in_the_papers_table_gives_a_possible_split(without_the_hub):
    commands = re.findall(
        r"\| `--config=(\w+)(.*?)` \|", (tiny.ROOT / "docs/papers.md").read_text()
    )
    assert len(commands) > 10
    for name, flags in commands:
        others, overrides = split_overrides(shlex.split(flags))
        assert not others
        assert min(build(name, without_the_hub(name) | overrides).info.label_counts) >= 1


def test_the_main_job_has_the_recommended_setting_and_the_papers_recipe_has_none_of_it():
    names = "method", "prior_correction", "fade", "refit"
    assert [load_config("cifar10_mnar")[name] for name in names] == ["adsh_prg", True, 0.5, True]
    for paper in ("cifar10_prg", "cifar100_prg", "mini_imagenet_prg"):
        assert [load_config(paper)[name] for name in names] == ["prg", False, 0, False]


@pytest.mark.parametrize("name", ["cifar10_mnar", "cifar10_fast"])
def test_a_stored_run_keeps_the_values_that_its_config_had(name):
    stored = json.loads((tiny.ROOT / f"tests/released/configs/{name}.json").read_text())
    record = Record.parse(upgraded("config", stored, stored["format_version"], name), name)
    resumed = resuming.continued(record, load_config(name), (), name)
    assert (resumed.refit, resumed.pretrain.steps) == (stored["refit"], 0)


def test_mini_imagenet_has_the_authors_1219_labels():
    assert sum(build("mini_imagenet_prg").info.label_counts) == 1219


def test_the_prg_config_has_the_authors_head_and_evaluation():
    experiment = build("cifar10_prg", {"model.depth": 10})
    state = start.fresh(experiment).state
    variables = state.average
    head = np.abs(variables["params"]["head"]["kernel"])
    assert head.max() == pytest.approx(128**-0.5, rel=0.01)
    assert Scorer(experiment, lambda: None).calibrated(state, 0).average is state.average
    ones, rule = jax.tree.map(np.ones_like, variables["params"]), experiment.learner.optimizer
    updates, _ = rule.update(jax.tree.map(np.zeros_like, ones), rule.init(ones), ones)
    assert updates["head"]["bias"].all()
    assert not updates["NormAct_0"]["bias"].any()


@pytest.mark.parametrize(
    ("fields", "period"),
    [
        ({"steps": 20}, 333),  # 10 × (50,000 + 1,024) / (3 × 512)
        ({"steps": 20, "method": "supervised"}, 2658),
        ({}, 4096),
    ],
)
def test_automatic_evaluation_adds_at_most_a_tenth(fields, period):
    assert build("cifar10_mnar", fields, steps=None).config.eval_every == period
