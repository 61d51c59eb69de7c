import jax
import jax.numpy as jnp
import numpy as np
import own_methods
import pytest
import tiny

from adsh_prg.methods import Info, Method, Targets
from adsh_prg.methods.contract import check_method
from adsh_prg.methods.registry import BUNDLED
from adsh_prg.runs.folder import RunFolder
from examples.alignment import aligned
from examples.freematch import freematch, thresholds
from examples.prototypes import prototypes


@pytest.mark.parametrize(
    "factory", [*BUNDLED.values(), aligned, freematch, prototypes, own_methods.everything]
)
def test_every_method_keeps_the_contract(factory):
    check_method(factory)


def uniform(logits):
    return Targets(jax.nn.softmax(logits * 0), jnp.ones(len(logits)))


CALLS = []
BREACHES = {
    "keep the state's layout": lambda state, logits: (state + 0.5, uniform(logits)),
    "must be a distribution": lambda state, logits: (state, uniform(logits)._replace(probs=logits)),
    "weights has shape": lambda state, logits: (state, uniform(logits)._replace(weights=logits)),
    "must be finite": lambda state, logits: (
        state,
        uniform(logits)._replace(probs=jnp.exp(logits) / jnp.exp(logits).sum(1, keepdims=True)),
    ),
    "its arguments alone": lambda state, logits: (
        state + (CALLS.append(0) or len(CALLS)),
        uniform(logits),
    ),
}


@pytest.mark.parametrize("message", BREACHES)
def test_a_breach_is_named(message):
    def update(state, logits, indices, step):
        return BREACHES[message](state, logits)

    with pytest.raises(AssertionError, match=message):
        check_method(lambda info: Method(lambda: jnp.zeros((), jnp.int32), update))


def test_the_examples_thresholds_by_hand():
    method = freematch(Info(2, 2, (1, 1), 2, 2, 1), momentum=0.5)
    logits = jnp.log(jnp.array([[0.9, 0.1], [0.6, 0.4]]))
    state, targets = method.update(method.init(), logits, jnp.arange(2), 0)
    np.testing.assert_allclose(thresholds(state), [0.625, 0.375], rtol=1e-6)
    assert targets.weights.tolist() == [1, 0]


@pytest.mark.slow
def test_the_example_trains_logs_and_resumes_with_no_change_to_the_package(tmp_path):
    fields = {
        "method": "examples.freematch:freematch",
        "method_options.momentum": 0.9,
        "optimizer.schedule": "constant",
    }
    tiny.train(tmp_path, {**fields, "steps": 1})
    tiny.train(tmp_path, fields)
    logged = RunFolder(tmp_path).metrics()[-1]["threshold"]
    assert max(logged) == pytest.approx(tiny.final_arrays(tmp_path)["method.confidence"], abs=1e-6)
    assert max(logged) > 0.11
