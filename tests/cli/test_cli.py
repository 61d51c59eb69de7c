import json
import struct
import subprocess
import sys
from unittest import mock

import pytest
from tensorboardX.proto.event_pb2 import Event
from tiny import command, train_arguments

from adsh_prg.cli import program
from adsh_prg.cli.commands import fit
from adsh_prg.runs.folder import RunFolder


def read_events(folder):
    (path,) = folder.glob("events.out.tfevents.*")
    content, events = path.read_bytes(), []
    while content:
        (length,) = struct.unpack("<Q", content[:8])
        events.append(Event.FromString(content[12 : 12 + length]))
        content = content[16 + length :]
    return {e.step: {v.tag: v.simple_value for v in e.summary.value} for e in events[1:]}


def test_train_writes_the_run_folder_and_evaluate_agrees(tmp_path):
    arguments = [a for a in train_arguments("") if not a.startswith("--workdir")]
    output = command([*arguments, "--profile"], cwd=tmp_path)
    assert "46 in 10 classes (0: 10, 1: 8," in output
    assert "\r" not in output
    assert output.splitlines()[-1].split()[:2] == ["9", "2"]

    folder = RunFolder(tmp_path / "runs/digits_mnar-adsh_prg-0")
    assert len(list(folder.path.glob("profile/**/*.xplane.pb"))) == 1
    summary, last = folder.read("summary"), folder.metrics()[-1]
    assert (summary["step"], summary["scored_split"], summary["scored_count"]) == (20, "test", 539)
    assert summary["loss"] == last["loss"]
    assert summary["steps_per_second"] > 0
    assert len(folder.read("split")["labeled"]) == sum(summary["labeled_counts"])
    assert [len(last[name]) for name in ("threshold", "acceptance", "precision")] == [10] * 3
    events = read_events(folder.path)
    assert list(events) == [5, 10, 15, 20]
    assert events[20]["threshold/9"] == pytest.approx(last["threshold"][9])
    assert events[20]["learning_rate"] == pytest.approx(last["learning_rate"])

    evaluated = json.loads(command(["evaluate", folder.path, "--json"]))
    assert evaluated.items() <= summary.items()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.method=fixmach", "unknown method 'fixmach'"),
        ("--config.data.source=nowhere", "nowhere does not exist"),
        ("--config.split.head_labels=900", "class '0' needs 905 images"),
        ("--config.steps=0", "steps must be from 1"),
        ("--config=missing.py", "no config 'missing.py'"),
        ("--num-processes=2", "go together"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, flag, message):
    (line,) = command([*train_arguments(tmp_path / "run"), flag], code=1).splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert not (tmp_path / "run").exists()


def test_importing_the_library_changes_no_global_setting():
    program = """
import logging, os, signal, jax
def settings():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return dict(os.environ), dict(jax.config.values), handlers, logging.root.handlers[:]
before = settings()
import adsh_prg.cli, adsh_prg.training.run
after = settings()
assert (before[0], *before[2:]) == (after[0], *after[2:])
assert before[1].items() <= after[1].items()
assert not jax._src.xla_bridge.backends_are_initialized()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_bug_on_one_of_several_hosts_keeps_its_traceback(monkeypatch, capsys):
    monkeypatch.setattr(program._COMMANDS["train"], "run", lambda options: 1 / 0)
    monkeypatch.setattr(program, "process", mock.Mock())
    monkeypatch.setattr(program, "signal", mock.Mock())
    monkeypatch.setattr(program, "os", mock.Mock(_exit=sys.exit))
    with pytest.raises(SystemExit, match="1"):
        program.main(["train", "--config=digits_mnar", "--coordinator=127.0.0.1:1"])
    assert "in <lambda>" in capsys.readouterr().err


def test_fit_names_its_run_after_a_link_unless_it_has_one_under_the_targets_name(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real").mkdir()
    (tmp_path / "photos").symlink_to("real")
    assert fit._named_after("photos/").as_posix() == "runs/photos"
    (tmp_path / "runs/real").mkdir(parents=True)
    assert fit._named_after("photos/").as_posix() == "runs/real"
