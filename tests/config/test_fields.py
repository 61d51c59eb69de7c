import pytest
import tiny

from adsh_prg.config.checks import check_config
from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import load_config, to_fields, updated
from adsh_prg.errors import UserError
from adsh_prg.project import settings
from adsh_prg.sweeps.planning import plan

LINKED = """
from adsh_prg.config import load_config

def get_config():
    config = load_config("digits_mnar")
    config.eval_every = config.get_ref("steps") // 5
    config.optimizer.learning_rate = config.get_ref("batch_size").to_float() * 0.001
    config.split.seed = config.get_ref("seed") + 100
    return config
"""


def test_references_between_fields_survive_overrides(tmp_path):
    (tmp_path / "linked.py").write_text(LINKED)
    config = load_config(str(tmp_path / "linked.py"), {"steps": "50", "batch_size": 4})
    assert (config.eval_every, config.optimizer.learning_rate) == (10, 0.004)
    assert to_fields(updated(config, {"eval_every": 3, "steps": 100}))["eval_every"] == 3
    runs = [run for _, run in plan(config, None, "1,2", ["steps=20"])]
    assert [(run.split.seed, run.eval_every) for run in runs] == [(101, 4), (102, 4)]
    assert (config.steps, config.seed) == (50, 0)


def test_a_plain_dict_of_a_few_fields_is_a_config(tmp_path):
    (tmp_path / "few.py").write_text(
        "get_config = lambda: {'steps': 1e3, 'data': {'labels': ['a']}}"
    )
    config = load_config(str(tmp_path / "few.py"))
    assert (config.steps, config.data.labels, config.data.fit) == (1000, ("a",), "stretch")
    assert isinstance(config.steps, int)
    (tmp_path / "few.py").write_text("get_config = lambda: {'stpes': 5}")
    with pytest.raises(UserError, match="did you mean steps"):
        load_config(str(tmp_path / "few.py"))


def test_automatic_values_follow_from_each_other():
    config = tiny.build({"steps": 96, "refresh.every": None, "refresh.sample_size": None}).config
    assert (config.refresh.every, config.refresh.start, config.refresh.sample_size) == (6, 12, 96)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("step", "5", "did you mean steps"),
        ("gamma", "5", "did you mean split.gamma"),
        ("graph.neighbors", "5", "applies to adsh-prg fit"),
        ("steps", "1.5", "steps must be a whole number"),
        ("augment.flip", "maybe", "must be true or false"),
        ("threshold", "nan", "threshold must be above 0"),
        ("augment.operations", "rotate,blur", "'blur' is none of"),
        ("model.depth", "27", "10, 16, 22, 28"),
        ("method", "no_such_module:make", "cannot import it"),
        ("method", "own_methods:absent", "has no function 'absent'"),
    ],
)
def test_a_wrong_field_is_named(name, value, message):
    with pytest.raises(UserError, match=message):
        check_config(load_config("cifar10_mnar", {name: value}))


def test_overrides_take_the_type_of_their_field():
    fields = {"steps": "1e3", "prg.alpha": "2", "augment.flip": "False", "method_options.a": "0.5"}
    config = load_config("cifar10_mnar", fields)
    assert (config.steps, config.prg.alpha, config.augment.flip) == (1000, 2.0, False)
    assert config.method_options.a == 0.5


def test_every_field_is_documented():
    page = (tiny.ROOT / "docs/config.md").read_text()
    assert [name for name in FIELDS | settings.FIELDS if f"`{name}`" not in page] == []
