import sys
from types import SimpleNamespace

import pytest
import tiny

from adsh_prg.config.checks import check_config
from adsh_prg.errors import Stopped, UserError
from adsh_prg.runs.checkpoints import Checkpoints
from adsh_prg.runs.folder import RunFolder
from adsh_prg.training.monitoring.callback import Callback
from adsh_prg.training.monitoring.countdown import Countdown
from adsh_prg.training.monitoring.recorder import Outlets, Recorder


class Tracker:
    """It notes what it gets, and fails while it is down."""

    def __init__(self):
        self.run_ids, self.steps, self.calls, self.is_down = [], [], 0, False

    def start(self, config, run_id):
        self._answer()
        self.run_ids.append(run_id)
        config.clear()
        return self.receive

    def receive(self, line):
        self._answer()
        self.steps.append(line.pop("step"))

    def _answer(self):
        self.calls += 1
        if self.is_down:
            sys.exit("no connection")


@pytest.fixture
def tracker(monkeypatch):
    tracker = Tracker()
    module = SimpleNamespace(start=tracker.start, other=tracker.start, silent=lambda config: None)
    module.greedy = lambda config, token: None
    monkeypatch.setitem(sys.modules, "tracking", module)
    return tracker


def log_until(step):
    return [{"step": number} for number in range(1, step + 1)]


def test_each_line_arrives_once_although_a_resume_logs_some_again(tracker, tmp_path):
    config, lines = {"steps": 5}, log_until(3)
    Callback("tracking:start", RunFolder(tmp_path), config).catch_up(lines)
    resumed = Callback("tracking:start", RunFolder(tmp_path), config)
    for step in range(1, 6):
        resumed.catch_up(log_until(step))
    assert tracker.steps == [1, 2, 3, 4, 5]
    assert (config, lines) == ({"steps": 5}, log_until(3))

    Callback("tracking:other", RunFolder(tmp_path), config).catch_up(log_until(2))
    assert tracker.steps[5:] == [1, 2]
    assert tracker.run_ids[0] == tracker.run_ids[1] != tracker.run_ids[2]


def test_what_a_failing_callback_missed_comes_later(tracker, tmp_path, caplog):
    callback = Callback("tracking:start", RunFolder(tmp_path), {})
    for step, is_down in enumerate([True, True, False, True, False], 1):
        tracker.is_down = is_down
        callback.catch_up(log_until(step))
    assert tracker.steps == [1, 2, 3, 4, 5]
    assert caplog.text.count("failed with SystemExit: no connection") == 3

    tracker.is_down, tracker.calls = True, 0
    for step in range(6, 12):
        callback.catch_up(log_until(step))
    assert (tracker.calls, caplog.text.count("gets no more lines")) == (3, 1)
    tracker.is_down = False
    Callback("tracking:start", RunFolder(tmp_path), {}).catch_up(log_until(11))
    assert tracker.steps == list(range(1, 12))


def test_a_factory_that_returns_no_function_is_named(tracker, tmp_path, caplog):
    Callback("tracking:silent", RunFolder(tmp_path), {}).catch_up([])
    assert "must return a function that takes a line, not None" in caplog.text


def test_only_the_first_process_has_a_callback(tracker, tmp_path, monkeypatch):
    outlets = Outlets(RunFolder(tmp_path), Checkpoints(tmp_path), 2, "tracking:start", {})
    for is_primary in (False, True):
        monkeypatch.setattr("adsh_prg.parallel.cluster.is_primary", lambda x=is_primary: x)
        Recorder(outlets, 0, Countdown(20, 0)).close()
        assert len(tracker.run_ids) == is_primary


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tracking", "must be module:factory"),
        ("no_such_module:start", "cannot import it"),
        ("tracking:absent", "has no function 'absent'"),
        ("tracking:greedy", "must take the config.*'token'"),
    ],
)
def test_a_wrong_callback_is_refused_with_the_config(tracker, name, message):
    with pytest.raises(UserError, match=f"callback .*{message}"):
        check_config(tiny.tiny_config({"callback": name}))


@pytest.mark.slow
def test_mlflow_holds_one_run_with_the_whole_log_after_a_stop(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.chdir(tmp_path)  # where its default store is
    from mlflow import MlflowClient

    def only_run():
        (run,) = client.search_runs([client.get_experiment_by_name("adsh_prg").experiment_id])
        return run

    def stop_after_step_15(*_):
        if len(folder.metrics()) == 3:
            raise Stopped

    client, folder = MlflowClient(), RunFolder(tmp_path / "run")
    fields = {"callback": "examples.mlflow_callback:MlflowCallback"}
    with monkeypatch.context() as patched:
        # Nothing is saved there, so the run goes back to step 10, as after a crash.
        patched.setattr(Countdown, "advance", stop_after_step_15)
        patched.setattr("adsh_prg.training.monitoring.monitor.Monitor.on_stop", lambda *_: None)
        with pytest.raises(Stopped):
            tiny.train(folder.path, fields)
    assert only_run().info.status == "KILLED"
    summary = tiny.train(folder.path, {**fields, "checkpoints_kept": 2})

    run, lines = only_run(), folder.metrics()
    assert (run.info.status, run.data.params["split.gamma"]) == ("FINISHED", "5.0")
    losses = client.get_metric_history(run.info.run_id, "loss")
    assert [(x.step, x.value) for x in losses] == [(x["step"], x["loss"]) for x in lines]
    assert run.data.metrics["balanced_accuracy"] == summary["balanced_accuracy"]
    assert run.data.metrics["by_class/threshold/9"] == lines[-1]["threshold"][9]
