import json

import numpy as np
import pytest
import tiny

from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.training.assembly.resolution import resolve
from benchmarks.long import display
from benchmarks.long.tasks import TASKS, config_of


@pytest.mark.parametrize(("name", "labels"), [("cadr", 72), ("long_tail", 1236)])
def test_the_fashion_tasks_draw_their_pool_forty_times_over(name, labels):
    classes = np.arange(60_000, dtype=np.int32) % 10
    examples = Examples(np.broadcast_to(np.uint8(0), (60_000, 24, 24, 1)), classes)
    dataset = Dataset(examples, examples, tuple("0123456789"), "")
    config = config_of(TASKS[name], "prg", 0, {})
    info = resolve(config, dataset=dataset).info
    assert sum(info.label_counts) == labels
    assert config.steps * info.pool_batch_size >= 40 * info.pool_size


def test_a_gain_is_paired_by_seed(capsys):
    def runs(*scores):
        summaries = [{"balanced_accuracy": score} for score in scores]
        return [display.Run(each | {"median_of_last_20": each}, [], {}) for each in summaries]

    display.print_scores({"fixmatch": runs(0.5, 0.6, 0.7), "prg": runs(0.57, 0.68, 0.79)})
    # Gains of 7, 8 and 9: Student's interval is 8 ± 4.303 / √3.
    assert "| `prg` | 68.0 ± 11.0 | 68.0 ± 11.0 | +8.0 (+5.5 to +10.5) |" in capsys.readouterr().out


@pytest.mark.slow
def test_the_benchmark_reports_its_runs_and_does_not_repeat_them(tmp_path):
    fields = {"data.source": "digits", "data.height": 8, "split.pool_head": 20, "steps": 40}
    flags = [f"--workdir={tmp_path}", "--tasks=cadr", "--rows=prg", "--seeds=0"]
    flags.append(f"--fields={json.dumps(fields)}")
    output = tiny.command(flags, module="benchmarks.long")
    summary = tmp_path / "cadr/prg-0/summary.json"
    score, written = json.loads(summary.read_text())["balanced_accuracy"], summary.stat().st_mtime
    assert f"| `prg` | {100 * score:.1f}" in output
    assert "Fashion-MNIST, cadr 20" in (tmp_path / "curves.svg").read_text()
    assert tiny.command(flags, module="benchmarks.long") == output
    assert summary.stat().st_mtime == written
