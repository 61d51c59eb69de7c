import logging
import os
import re
import subprocess
import time
from argparse import Namespace
from pathlib import Path

import pytest
import tiny

from adsh_prg.cli import flags, program
from adsh_prg.cli.commands import sweep as sweep_command
from adsh_prg.config.loading import to_fields
from adsh_prg.errors import Occupied, UserError
from adsh_prg.runs.folder import RunFolder
from adsh_prg.sweeps import planning, running, slurm, submitting
from adsh_prg.sweeps.job_array import JobArray
from adsh_prg.sweeps.submitting import run_task

AWKWARD = "it's 100%a $(touch ran) `touch ran`"
STEPS = 150


def sweep(workdir, *more, fields=None):
    """The command, in this process."""
    arguments = ["sweep", *tiny.train_arguments(workdir, fields)[1:], "--methods=supervised", *more]
    ordinary, overrides = flags.split_overrides(arguments)
    sweep_command.run(program._parser().parse_args(ordinary, Namespace(overrides=overrides)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--slurm"], "needs Slurm's sbatch, which is not on the PATH"),
        (["--slurm", "--shard=0/2"], "leave out --shard"),
        (["--slurm=--comment='open"], "No closing quotation"),
        (["--slurm=-a 0-3"], "numbers its own tasks"),
        (["--slurm=--array"], "cannot be read"),
        (["--slurm=--wrap=true"], "takes no --wrap"),
        (["--slurm=-M other"], "takes no --clusters"),
        (["--slurm=--cluster=other"], "takes no --clusters"),
    ],
)
def test_what_cannot_be_submitted_leaves_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=message):
        sweep(tmp_path / "sweep", *arguments)
    assert not (tmp_path / "sweep").exists()


def test_another_cluster_cannot_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("SBATCH_CLUSTERS", "other")
    with pytest.raises(UserError, match="SBATCH_CLUSTERS"):
        slurm.SbatchOptions.parse("")


def test_a_sweep_is_split_to_the_sites_limits(tmp_path, monkeypatch, caplog):
    sizes = []

    def sbatch(command):
        size = int(re.search(r"--array=0-(\d+)", " ".join(command))[1]) + 1
        if size > 2 or sum(sizes) + size > 5:
            return subprocess.CompletedProcess(command, 1, "", "QOSMaxSubmitJobPerUserLimit")
        sizes.append(size)
        return subprocess.CompletedProcess(command, 0, f"{len(sizes)}\n", "")

    monkeypatch.setattr(slurm, "_run", sbatch)
    runs = planning.plan(tiny.tiny_config(), "fixmatch", "0,1,2,3,4,5,6,7", [])
    jobs, count = submitting._submit_what_fits(runs, tmp_path, slurm.SbatchOptions.parse(""))
    assert (jobs, count, sizes) == (["1", "2", "3"], 5, [2, 2, 1])
    assert "QOSMaxSubmitJobPerUserLimit" in caplog.text


def test_options_are_split_as_a_shell_would_and_never_run():
    options = slurm.SbatchOptions.parse("""-p gpu --array=%4 --comment="a b; $(c)" -c4""")
    assert options == (["-p", "gpu", "--comment=a b; $(c)", "-c4"], "%4")


def test_a_task_gets_its_run_as_it_was_planned(tmp_path, monkeypatch):
    (tmp_path / AWKWARD).mkdir()
    monkeypatch.chdir(tmp_path / AWKWARD)
    monkeypatch.setattr("sys.executable", "echo")
    config = tiny.tiny_config({"split.strangers": "8,9", "method_options.strength": 2})
    runs = planning.plan(config, "simpro", "0,1", [])
    array = JobArray.write(Path("sweep"), runs)
    ((entry, submitted),) = array.runs([1])
    assert (entry, to_fields(submitted)) == (runs[1][0], to_fields(runs[1][1]))
    assert submitted.split.seed is None

    environment = {**os.environ, "SLURM_ARRAY_TASK_ID": "1"}
    said = subprocess.check_output(["sh", array.script], env=environment, cwd=tmp_path, text=True)
    assert said == f"-m adsh_prg sweep-task {array.path} 1 --trust-code\n"
    assert not list(tmp_path.rglob("ran"))


def test_a_failing_task_fails_and_leaves_a_later_commands_plan(tmp_path):
    runs = planning.plan(tiny.tiny_config({"split.head_labels": 900}), "fixmatch", "0,1,2", [])
    running.write_plan(runs, tmp_path, "fixmatch")
    with pytest.raises(UserError, match=r"fixmatch-0: FAILED: .*needs 905 images"):
        run_task(*runs[0], tmp_path)
    assert "0, 1 failed, 2 unfinished" in (tmp_path / "table.md").read_text()


def ask(*command):
    return subprocess.check_output(command, text=True).strip()


def queue():
    return ask("squeue", "--noheader", "--array", "--partition=ordinary", "--format=%i").split()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        logs = "\n".join(path.read_text() for path in Path().rglob("*.log"))
        assert time.monotonic() < deadline, logs
        time.sleep(0.3)


@pytest.fixture
def submit(tmp_path, monkeypatch, caplog):
    """Returns what the command said."""
    if not os.environ.get("ADSH_PRG_PRIVATE_SLURM"):
        pytest.fail("this submits jobs, so it runs only under `make test-slurm`")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{tiny.ROOT}{os.pathsep}{tiny.ROOT / 'tests/support'}")
    caplog.set_level(logging.INFO, "adsh_prg")

    def submit(*arguments, **fields):
        caplog.clear()
        fields |= {"steps": STEPS, "log_every": 1, "eval_every": STEPS, "checkpoint_every": STEPS}
        sweep(AWKWARD, *arguments, fields={"callback": "gate:slow_while_closed", **fields})
        return caplog.text

    yield submit
    ask("scancel", "--partition=ordinary")
    wait_until(lambda: not queue())


def job_in(said):
    return re.search(r"Submitted job array (\d+)", said)[1]


@pytest.mark.slurm
def test_a_repeated_command_submits_only_what_is_not_queued(submit, monkeypatch):
    with pytest.raises(UserError, match=r"sbatch gave no job: .*invalid partition"):
        submit("--slurm=--partition=absent")
    assert not list(Path(AWKWARD).glob("slurm/*"))

    first = job_in(submit("--seeds=0,1", "--slurm=--hold --array=%1 --job-name='a b'"))
    with monkeypatch.context() as patched:
        patched.setenv("SQUEUE_STATES", "running")
        said = submit("--seeds=0,1", "--slurm")
    assert "0 finished, 2 queued or running, 0 submitted now" in said
    assert f"squeue --array --jobs={first}\n" in said
    with pytest.raises(Occupied, match=f"queued with threshold=0.22.*scancel {first}"):
        submit("--seeds=0,1", "--slurm", threshold=0.5)

    ask("scancel", f"{first}_0")
    monkeypatch.setattr(slurm, "MOST_TASKS", 2)
    assert "1 queued or running, 3 submitted now" in submit("--seeds=0,1,2,3", "--slurm=--hold")
    arrays = [RunFolder(path).read("tasks")["tasks"] for path in Path(AWKWARD).glob("slurm/*")]
    assert sorted([x["entry"]["seed"] for x in tasks] for tasks in arrays) == [[0, 1], [0, 2], [3]]
    assert len(queue()) == 4


@pytest.mark.slurm
def test_a_task_outlives_preemption_and_its_time_limit_and_not_a_cancellation(submit):
    def wait_for_training(task, starts):
        def has_trained():
            log = next(Path(AWKWARD).glob(f"slurm/*/{task}.log"), None)
            parts = log.read_text().split("\nfolder ") if log else []
            return len(parts) == starts + 1 and parts[-1].count("\nstep ") > 1

        wait_until(has_trained)

    def state_of(task):
        return ask("squeue", "--noheader", f"--jobs={job}_{task}", "--format=%T")

    Path("closed").touch()
    job = job_in(submit("--seeds=0,1", "--slurm=--time=60"))
    wait_for_training(0, starts=1)
    ask("scancel", f"{job}_0")

    wait_for_training(1, starts=1)
    ask("sbatch", "--partition=urgent", "--output=/dev/null", "--wrap=true")
    wait_for_training(1, starts=2)
    ask("scontrol", "update", f"JobId={job}_1", "TimeLimit=2")
    wait_until(lambda: state_of(1) == "PENDING")
    ask("scontrol", "update", f"JobId={job}_1", "TimeLimit=60")
    Path("closed").unlink()
    wait_until(lambda: not queue())

    cancelled, finished = (x.read_text() for x in sorted(Path(AWKWARD).glob("slurm/*/*.log")))
    assert "stopped at step" in cancelled
    assert "Traceback" not in cancelled + finished
    assert (finished.count("Resuming from step"), finished.count("Requeueing")) == (2, 1)
    steps = list(range(1, STEPS + 1))
    assert [line["step"] for line in RunFolder(f"{AWKWARD}/supervised-1").metrics()] == steps
    assert list(map(int, Path("supervised-1.steps").read_text().split())) == steps
    assert "1, 1 unfinished" in Path(AWKWARD, "table.md").read_text()

    said = submit("--seeds=0,1", "--slurm=--hold")
    assert "1 finished, 0 queued or running, 1 submitted now" in said
    assert "as table and comparison" in submit("--seeds=1", "--slurm")
    assert not list(Path().rglob("ran"))
